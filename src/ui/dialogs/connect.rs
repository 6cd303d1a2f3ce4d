//! This dialog opens another window, on a server. Each window is a process of its own with one cell, so that two cells
//! can never be mixed in one.

use std::{io, path::Path, process};

use eframe::egui::{Margin, TextEdit, Ui};

use super::{Dialog, Next, buttons};
use crate::{
    client::Address,
    ui::{
        desktop::preferences::{Preferences, RecentServer},
        form::inputs::line,
        style::{icon, theme::palette},
        view::View,
        widgets::{Button, list_item, muted, noted, small, text_field},
    },
};

#[derive(Default)]
pub struct ConnectDialog {
    url: String,
    token: String,
    ca: String,
    error: Option<String>,
}

impl ConnectDialog {
    pub fn new(view: &View) -> Self {
        let home = view.project.home.clone();
        view.in_background(
            move || Ok::<_, String>(Preferences::load(&home).recent_servers),
            |view, servers| view.preferences.recent_servers = servers,
        );
        let mut dialog = Self::default();
        view.preferences.recent_servers.first().into_iter().for_each(|server| dialog.choose(server));
        dialog
    }

    fn choose(&mut self, RecentServer { url, ca }: &RecentServer) {
        self.url.clone_from(url);
        self.ca = ca.as_ref().map(|file| file.display().to_string()).unwrap_or_default();
    }

    pub(super) fn show(&mut self, ui: &mut Ui, view: &View) -> Next {
        let colours = palette(ui);
        line(ui, "server", |ui| text_field(ui, &mut self.url, "wss://HOST:7447"));
        let token = TextEdit::singleline(&mut self.token).password(true).margin(Margin::symmetric(9, 6));
        line(ui, "token", |ui| ui.add(token.desired_width(f32::INFINITY)).accessible_name("Token"));
        line(ui, "CA file", |ui| text_field(ui, &mut self.ca, "Only if the site has its own CA"));
        muted(ui, "It opens in a new window. The token is not stored.");
        if !view.preferences.recent_servers.is_empty() {
            muted(ui, "Recent servers");
        }
        for server in &view.preferences.recent_servers {
            let ca = server.ca.as_ref().map_or("No CA file".into(), |file| file.display().to_string());
            if list_item(ui, (icon::HISTORY, colours.muted), &server.url, &ca).clicked() {
                self.choose(server);
            }
        }
        if let Some(error) = &self.error {
            noted(ui, icon::FAILED, colours.error, small(error, colours.error));
        }
        let is_ready = !self.url.trim().is_empty() && !self.token.trim().is_empty();
        buttons(ui, Button::new("Connect").solid(colours.accent).enabled(is_ready), || {
            let [url, token, ca] = [&self.url, &self.token, &self.ca].map(|text| text.trim().to_owned());
            view.in_background(
                move || Ok::<_, String>(open_window(&url, &token, Some(Path::new(&ca)).filter(|_| !ca.is_empty()))),
                |view, opened| match (&mut view.dialog, opened) {
                    (Some(Dialog::Connect(dialog)), Err(error)) => {
                        dialog.error = Some(crate::text::capitalised(&error.to_string()))
                    }
                    (Some(Dialog::Connect(_)), Ok(())) => view.dialog = None,
                    _ => {}
                },
            );
            Next::Stay
        })
    }
}

fn open_window(url: &str, token: &str, ca: Option<&Path>) -> io::Result<()> {
    Address::new(url, token, ca).map_err(io::Error::other)?;
    let mut command = process::Command::new(std::env::current_exe()?);
    // Other users of this computer can read a program's arguments, but not its environment.
    command.args(["--errors-in-window", "--connect", url]).env("CELLPILOT_TOKEN", token).env_remove("CELLPILOT_CA");
    command.envs(ca.map(|file| ("CELLPILOT_CA", file))).stdin(process::Stdio::null());
    let mut window = command.spawn()?;
    std::thread::spawn(move || window.wait());
    Ok(())
}
