//! This file shows the supervisor's alerts as desktop notices. It listens to the connection itself, because a window
//! that is minimised may draw no frames.

use std::{
    cell::Cell,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use notify_rust::Notification;

use crate::{
    client::{Event, Listener},
    messages::{Alert, AlertKind},
};

/// The desktop's own sound for a notice, by the name that each system gives it.
const SOUND: &str = if cfg!(target_os = "macos") {
    "Glass"
} else if cfg!(windows) {
    "Reminder"
} else {
    "dialog-warning"
};

/// Returns a listener that shows each new alert, and passes every event on to `listener`.
pub fn listen(listener: Listener, is_muted: Arc<AtomicBool>) -> Listener {
    let (alerts, inbox) = crossbeam_channel::unbounded();
    // Showing a notice waits for the desktop, and a listener must not wait.
    thread::spawn(move || inbox.iter().for_each(|alert| show(&alert, is_muted.load(Ordering::Relaxed))));
    // This is None until a connection's first state, whose alerts are from before this window was there to be told.
    let shown = Cell::new(None);
    Box::new(move |event| {
        match &event {
            Event::Changed(state) => {
                let last = shown.replace(Some(state.alerts.newest_number())).unwrap_or(u64::MAX);
                state.alerts.after(last).for_each(|alert| _ = alerts.send(alert.clone()));
            }
            Event::Lost if shown.take().is_some() => {
                let (title, detail) = (
                    "The connection to the server is lost".into(),
                    "Stop cannot reach the cell from this window.".into(),
                );
                _ = alerts.send(Alert { number: 0, kind: AlertKind::NeedsPerson, title, detail });
            }
            _ => {}
        }
        listener(event)
    })
}

/// The notice is left to expire by itself, since many desktops put it in the corner where it would cover Stop.
fn show(alert: &Alert, is_muted: bool) {
    let mut notice = Notification::new();
    notice.appname("cellpilot").icon("cellpilot").summary(&alert.title).body(&alert.detail);

    if !is_muted {
        notice.sound_name(SOUND);
    }
    #[cfg(all(unix, not(target_os = "macos")))]
    {
        notice.hint(notify_rust::Hint::SuppressSound(is_muted));
        // Most of these desktops read the body as markup, and it may quote a file or the cell.
        if notify_rust::get_capabilities().is_ok_and(|all| all.iter().any(|it| it == "body-markup")) {
            notice.body(&maud::html!((alert.detail)).into_string());
        }
    }
    if let Err(error) = notice.show() {
        tracing::info!("the desktop did not show a notice: {error}");
    }
}
