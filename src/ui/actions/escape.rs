//! Esc closes an open menu, palette or dialog, and does nothing else. With nothing open it is Stop. Shift+Esc is always
//! Stop.

use eframe::egui::{Event, Key, Popup};

use crate::{
    messages::Command,
    ui::{dialogs, view::View},
};

pub fn has_something_to_close(view: &View) -> bool {
    view.dialog.is_some() || Popup::is_any_open(&view.context)
}

/// Call this before anything else in a frame, so that it works whichever widget has the focus.
pub fn handle(view: &mut View) {
    // A key that is held down repeats. That must not turn the closing of a dialog into Stop.
    let press = |event: &Event| match event {
        Event::Key { key: Key::Escape, pressed: true, repeat, modifiers, .. } if modifiers.shift || !repeat => {
            Some(modifiers.shift)
        }
        _ => None,
    };
    let presses: Vec<bool> = view.context.input(|input| input.events.iter().filter_map(press).collect());
    for is_shifted in presses {
        let is_stop = is_shifted || !has_something_to_close(view);
        if is_stop {
            view.send(Command::Stop);
        }
        if is_stop || !Popup::is_any_open(&view.context) {
            dialogs::close(view);
        }
        Popup::close_all(&view.context);
    }
}
