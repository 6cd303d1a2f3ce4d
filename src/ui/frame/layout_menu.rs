//! The top bar's menu of layouts lets the operator choose which panels fill the window.

use super::layout::{Layout, is_worth_watching};
use crate::ui::{actions::Action, style::icon, view::View, widgets};
use eframe::egui::{Button, Popup, Ui};

/// Draws the top bar's menu of layouts, and the way back from any other to all the panels.
pub fn switch(ui: &mut Ui, view: &mut View) {
    let menu = ui.add(widgets::Button::icon_only(icon::LAYOUT, "Layout").quiet().enabled(view.dialog.is_none()));
    Popup::menu(&menu).show(|ui| {
        ui.spacing_mut().button_padding = [8.0, 5.0].into();
        for layout in Layout::ALL {
            let item = Button::selectable(view.layout == layout, layout.label());
            if ui.add(item.shortcut_text(Action::Lay(layout).keys(view))).accessible_name(layout.label()).clicked() {
                view.layout = layout;
            }
        }
    });
    let other = match view.layout {
        Layout::AllPanels if view.state.is_at_work() && is_worth_watching(&view.state) => Layout::Run,
        Layout::AllPanels => return,
        _ => Layout::AllPanels,
    };
    if widgets::Button::new(other.label()).enabled(view.dialog.is_none()).clicked(ui) {
        view.layout = other;
    }
}
