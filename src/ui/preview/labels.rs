//! This file names the stations and the ledger's samples in the 3D view.

use super::places;
use eframe::egui::{Align2, Painter, Pos2, Rect, vec2};
use glam::DVec3;

use crate::{
    deck::Slot,
    messages::Snapshot,
    text,
    ui::style::theme::{self, Palette},
    visible,
};

/// Draws as many labels as fit without overlapping. Stations come first, and then the samples, beginning with those at
/// the stations with the fewest places. `project` gives a point's place on the screen.
pub fn show(painter: &Painter, state: &Snapshot, colours: &Palette, project: impl Fn(DVec3) -> Option<Pos2>) {
    let (cell, mut taken) = (&state.plan.target.cell, Vec::<Rect>::new());
    let size = (painter.clip_rect().height() / 40.0).clamp(11.0, 20.0);
    let mut label = |words: &str, at: Pos2, side: Align2, ink| {
        let galley =
            painter.layout_no_wrap(visible::in_row(&text::capped(words.into(), 30)), theme::regular(size), ink);
        let place = side.anchor_size(at, galley.size() + vec2(8.0, 2.0));
        if !taken.iter().any(|other| other.intersects(place)) {
            painter.rect_filled(place, 4, colours.well.gamma_multiply(0.85));
            painter.galley(place.min + vec2(4.0, 1.0), galley, ink);
            taken.push(place);
        }
    };
    let on_screen = |station| {
        Vec::from_iter(
            places::of_station(cell, station).into_iter().filter_map(|(place, at)| Some((place, project(at)?))),
        )
    };
    let mut stations = Vec::from_iter(cell.stations.iter().map(|station| (station, on_screen(station))));
    for (station, places) in stations.iter().filter(|(_, places)| !places.is_empty()) {
        let below =
            Rect::from_points(&Vec::from_iter(places.iter().map(|(_, at)| *at))).center_bottom() + vec2(0.0, size);
        label(&station.name, below, Align2::CENTER_TOP, colours.text);
    }
    stations.sort_by_key(|(station, _)| station.size());
    // The samples of a grid stand so close that their names would hide them.
    for (place, at) in stations.iter().filter(|(station, _)| station.grid.is_none()).flat_map(|(_, places)| places) {
        let above = *at - vec2(0.0, size / 3.0);
        match state.cell.ledger.deck.at(place) {
            Slot::Has(sample) => label(sample, above, Align2::CENTER_BOTTOM, colours.info),
            Slot::Maybe(samples) => {
                label(&format!("{}?", text::list(samples)), above, Align2::CENTER_BOTTOM, colours.warning)
            }
            Slot::Unknown | Slot::Empty => {}
        }
    }
}
