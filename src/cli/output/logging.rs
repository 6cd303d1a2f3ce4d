//! This file sets up logging. Warnings go to standard error; warnings and the main events also go to a daily file.

use std::{io::IsTerminal, path::Path};

use tracing_appender::rolling::{RollingFileAppender, Rotation};
use tracing_subscriber::{EnvFilter, Layer, fmt, layer::SubscriberExt, util::SubscriberInitExt};

const DAYS_KEPT: usize = 14;

pub fn start(home: &Path) {
    let folder = home.join("logs");
    let builder = RollingFileAppender::builder().rotation(Rotation::DAILY).max_log_files(DAYS_KEPT);
    // Without the folder, the appender complains on standard error as it looks for old files.
    let file = std::fs::create_dir_all(&folder).map_err(|error| error.to_string()).and_then(|()| {
        builder.filename_prefix("cellpilot").filename_suffix("log").build(&folder).map_err(|error| error.to_string())
    });
    let trouble = file.as_ref().err().cloned();
    let chosen = EnvFilter::try_from_env("CELLPILOT_LOG").unwrap_or_else(|_| EnvFilter::new("cellpilot=warn"));
    // The file never gets the libraries' own messages, which could contain an API key.
    let own = EnvFilter::new("cellpilot=info,panic=error,exit=error");
    tracing_subscriber::registry()
        .with(
            fmt::layer()
                .with_ansi(cfg!(unix) && std::io::stderr().is_terminal())
                .with_writer(std::io::stderr)
                .with_filter(chosen),
        )
        .with(
            file.ok().map(|file| {
                fmt::layer().with_ansi(false).log_internal_errors(false).with_writer(file).with_filter(own)
            }),
        )
        .init();
    trouble.into_iter().for_each(|cause| tracing::warn!("there is no log in {}: {cause}", folder.display()));
    tracing::info!("cellpilot {} started", env!("CARGO_PKG_VERSION"));
}
