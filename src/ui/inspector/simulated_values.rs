//! This menu gives outputs and signals the values with which to rehearse on the simulator.

use eframe::egui::{Popup, PopupCloseBehavior, Ui};
use indexmap::IndexMap;

use crate::{
    messages::{Command, SimulatedState},
    text,
    ui::{
        form::inputs,
        style::icon,
        view::View,
        widgets::{Button, muted, padded},
    },
};

pub fn menu(ui: &mut Ui, view: &View, simulated: &SimulatedState) {
    let cell = &view.state.plan.target.cell;
    if cell.values().next().is_none() {
        return;
    }
    let button = ui.add(Button::icon_only(icon::SHEET, "Rehearse with values").quiet().enabled(view.may_command()));
    Popup::menu(&button).close_behavior(PopupCloseBehavior::CloseOnClickOutside).width(320.0).show(|ui| {
        padded(6, 6).show(ui, |ui| {
            ui.set_width(320.0);
            ui.spacing_mut().item_spacing.y = 6.0;
            muted(ui, "The simulator gives an output these values in turn, and a signal one value.");
            for (name, unit) in IndexMap::<_, _>::from_iter(cell.values()) {
                let listed = |values: &[_]| text::list(values.iter().map(text::plain));
                let chosen = simulated.rehearsed.get(name).map(|values| listed(values)).unwrap_or_default();
                let typed = inputs::line(ui, name, |ui| {
                    inputs::typed(ui, name, chosen, &listed(cell.simulated_values(name)), unit)
                });
                typed.into_iter().for_each(|change| view.send(Command::Simulate(format!("{name}={}", change.value))));
            }
        })
    });
}
