//! When a thread panics, this hook stops any run in progress and logs the panic.

use std::{
    backtrace::Backtrace,
    cell::Cell,
    panic::{self, UnwindSafe},
};

use parking_lot::RwLock;

type Reaction = Box<dyn Fn() + Send + Sync>;

static REACTION: RwLock<Option<Reaction>> = RwLock::new(None);

thread_local! {
    #[cfg_attr(windows, allow(clippy::missing_const_for_thread_local, reason = "it is const, which clippy misses here"))]
    static IS_EXPECTED: Cell<bool> = const { Cell::new(false) };
}

pub fn install_hook() {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if IS_EXPECTED.get() {
            return;
        }
        // The reaction comes first, since logging waits for the disk.
        REACTION.read().iter().for_each(|react| react());
        tracing::error!(target: "panic", "{info}\n{}", Backtrace::force_capture());
        usual(info);
    }));
}

/// Sets what to do on a panic. `react` runs on the thread that panics, so it must not wait.
pub fn on_panic(react: impl Fn() + Send + Sync + 'static) {
    *REACTION.write() = Some(Box::new(react));
}

/// Runs `work`, and returns None if it panics. This is for a library that is known to panic on a bad file, which is no
/// reason to stop a run.
pub fn contain<T>(work: impl FnOnce() -> T + UnwindSafe) -> Option<T> {
    survive(work).ok()
}

/// Like `contain`, but this logs the panic and returns its text.
pub fn survive<T>(work: impl FnOnce() -> T + UnwindSafe) -> Result<T, String> {
    let was_expected = IS_EXPECTED.replace(true);
    let done = panic::catch_unwind(work);
    IS_EXPECTED.set(was_expected);
    done.map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        tracing::info!("a library panicked: {text:?}");
        text.unwrap_or("a panic").to_owned()
    })
}
