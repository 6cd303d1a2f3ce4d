//! At any time, one button takes the run a stage further. A keyboard shortcut gives that button the focus.

use eframe::egui::Ui;

use crate::ui::{
    view::{FocusTarget, View},
    widgets::Button,
};

/// Adds a button that takes the run a stage further, and that a shortcut can go to. Returns whether it was clicked.
pub fn next_button(ui: &mut Ui, view: &View, button: Button) -> bool {
    let button = ui.add(button.enabled(view.may_command()));
    if button.sense.is_focusable() {
        view.offer_focus(FocusTarget::Approval, &button);
    }
    button.clicked()
}
