//! This file draws a rack as a grid of wells. A click on a well says that it is used, or that it is not.

use eframe::egui::{Align2, Rect, Role, Sense, Stroke, Ui, Vec2, WidgetInfo, vec2};

use super::{Shown, heading};
use crate::{
    cell::{GridSize, Well},
    deck::{Correction, WellState},
    messages::Command,
    ui::{
        style::theme::{self, SMALL, palette},
        view::View,
        widgets::{Button, focus_ring, plain},
    },
};

const WIDEST_PITCH: f32 = 22.0;
/// A rack that would need wells smaller than this is shown by its count alone.
const NARROWEST_PITCH: f32 = 7.0;
const MOST_ROWS: u32 = 26;
const LABEL_ROOM: f32 = 16.0;

pub(super) fn show(ui: &mut Ui, view: &View, shown: &Shown, name: &str, size: GridSize) {
    let spent = [WellState::Used, WellState::InDoubt].into_iter().flat_map(|state| shown.deck.wells(name, state));
    let (spent, all) =
        (spent.filter(|well| size.has(*well)).count() as u64, u64::from(size.rows) * u64::from(size.cols));
    let refill = format!("Refill the {}", name.replace('_', " "));
    let refill = (shown.is_now && spent > 0).then(|| Button::new(&refill).quiet());
    if heading(ui, name, &format!("{} of {all} unused", all - spent), refill) {
        view.send(Command::Correct(Correction::Refill { rack: name.into() }));
    }
    let pitch = ((ui.available_width() - LABEL_ROOM) / size.cols as f32).min(WIDEST_PITCH);
    if pitch < NARROWEST_PITCH || size.rows > MOST_ROWS || all == 0 {
        return;
    }
    let grid = vec2(size.cols as f32, size.rows as f32) * pitch;
    let (area, _) = ui.allocate_exact_size(grid + Vec2::splat(LABEL_ROOM), Sense::hover());
    let (font, ink) = (theme::regular(SMALL - 2.0), palette(ui).faint);
    for well in size.wells() {
        let corner = area.min + Vec2::splat(LABEL_ROOM) + vec2(well.col as f32, well.row as f32) * pitch;
        let (rect, label) = (Rect::from_min_size(corner, Vec2::splat(pitch)), well.to_string());
        let (row, column) = label.split_at(1);
        if well.col == 0 && pitch >= 12.0 {
            ui.painter().text(rect.left_center() - vec2(4.0, 0.0), Align2::RIGHT_CENTER, row, font.clone(), ink);
        }
        if well.row == 0 && pitch >= 14.0 {
            ui.painter().text(rect.center_top(), Align2::CENTER_BOTTOM, column, font.clone(), ink);
        }
        draw_well(ui, view, shown, name, well, rect);
    }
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
