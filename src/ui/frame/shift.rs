//! The top bar shows who is on shift. That name goes on approvals, corrections and notes.

use eframe::egui::{Id, Key, Popup, PopupCloseBehavior, RectAlign, Ui};

use crate::{
    messages::Command,
    text,
    ui::{
        style::icon,
        view::View,
        widgets::{self, Button, muted, padded, plain},
    },
};

const MOST_NAMES_KEPT: usize = 8;

pub fn show(ui: &mut Ui, view: &mut View, is_roomy: bool) {
    let known = view.state.control.clients.iter().find(|client| client.id == view.me.id).unwrap_or(&view.me);
    let (name, label) = (text::capped(known.name.to_string(), 24), format!("On shift: {}", known.name));
    let button = if is_roomy { Button::new(&name).icon(icon::PERSON) } else { Button::icon_only(icon::PERSON, &label) };
    let button = ui.add(button.quiet().enabled(view.dialog.is_none())).accessible_name(label.clone());
    // The menu opens in the direction away from Stop, so that it does not cover it.
    Popup::menu(&button)
        .align(RectAlign::BOTTOM_END)
        .close_behavior(PopupCloseBehavior::CloseOnClickOutside)
        .width(240.0)
        .show(|ui| {
            padded(6, 6).show(ui, |ui| {
                ui.set_width(240.0);
                if view.me.is_remote {
                    muted(
                        ui,
                        format!(
                            "The journal names you {name}, as your token does. The next shift connects with its own."
                        ),
                    );
                } else if let Some(name) = choose(ui, view, button.clicked()) {
                    let names = &mut view.preferences.shift_names;
                    names.retain(|known| *known != name);
                    names.insert(0, name.clone());
                    names.truncate(MOST_NAMES_KEPT);
                    // The name is saved at once, so that a crash does not bring back the previous shift's name.
                    let (preferences, home) = (view.preferences.clone(), view.project.home.clone());
                    std::thread::spawn(move || preferences.save(&home));
                    view.send(Command::SetName(name));
                    ui.close();
                }
            });
        });
}

fn choose(ui: &mut Ui, view: &View, has_just_opened: bool) -> Option<String> {
    muted(ui, "Who is on shift? The name goes on approvals, corrections and notes.");
    let id = Id::unique("shift name");
    let mut typed: String = ui.data(|data| data.get_temp(id)).filter(|_| !has_just_opened).unwrap_or_default();
    let field = widgets::text_field(ui, &mut typed, "Your name");
    widgets::focus_once_shown(ui, &field);
    ui.data_mut(|data| data.insert_temp(id, typed.clone()));
    let is_entered = field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
    let earlier = view.preferences.shift_names.iter().filter(|name| ui.button(plain(*name)).clicked()).last().cloned();
    earlier.or(is_entered.then(|| typed.trim().to_owned())).filter(|name| !name.is_empty())
}
