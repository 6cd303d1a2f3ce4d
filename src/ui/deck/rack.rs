//! This file draws a rack as a grid of wells. A click on a well says that it is used, or that it is not.

use eframe::egui::{Rect, Role, Sense, Stroke, Ui, WidgetInfo};

use super::{Shown, grid, heading};
use crate::{
    cell::{GridSize, Well},
    deck::{Correction, WellState},
    messages::Command,
    ui::{
        style::theme::palette,
        view::View,
        widgets::{Button, focus_ring, plain},
    },
};

const WIDEST_PITCH: f32 = 22.0;

pub(super) fn show(ui: &mut Ui, view: &View, shown: &Shown, name: &str, size: GridSize) {
    let spent = [WellState::Used, WellState::InDoubt].into_iter().flat_map(|state| shown.deck.wells(name, state));
    let (spent, all) =
        (spent.filter(|well| size.has(*well)).count() as u64, u64::from(size.rows) * u64::from(size.cols));
    let refill = format!("Refill the {}", name.replace('_', " "));
    let refill = (shown.is_now && spent > 0).then(|| Button::new(&refill).quiet());
    if heading(ui, name, &format!("{} of {all} unused", all - spent), refill) {
        view.send(Command::Correct(Correction::Refill { rack: name.into() }));
    }
    grid::show(ui, size, WIDEST_PITCH, |ui, well, rect| draw_well(ui, view, shown, name, well, rect));
}

fn draw_well(ui: &Ui, view: &View, shown: &Shown, rack: &str, well: Well, rect: Rect) {
    let (colours, state) = (palette(ui), shown.deck.well(rack, well));
    let (fill, words) = match state {
        WellState::Unused => (colours.canvas.lerp_to_gamma(colours.good, 0.6), "unused"),
        WellState::Used => (colours.well, "used"),
        WellState::InDoubt => (colours.warning, "in doubt"),
    };
    let sense = if shown.is_now { Sense::click() } else { Sense::hover() };
    let (response, words) =
        (ui.interact(rect, ui.scope_id().with((rack, well)), sense), format!("{well} of {rack}: {words}"));
    response.widget_info(|| WidgetInfo::labeled(if shown.is_now { Role::Button } else { Role::Label }, true, &words));
    let edge = match state != shown.ledger.deck.well(rack, well) {
        true => Stroke::new(2.0, colours.info),
        false => Stroke::new(1.0, if shown.is_now && response.hovered() { colours.strong } else { colours.control }),
    };
    ui.painter().circle(rect.center(), rect.width() * 0.36, fill, edge);
    focus_ring(ui, &response);
    if response.on_hover_text(plain(words)).clicked() {
        view.send(Command::Correct(Correction::SetWell { rack: rack.into(), well, is_used: state != WellState::Used }));
    }
}
