//! This dialog records that a station has been moved, and shows how it has been moved before.

use eframe::egui::Ui;
use glam::DVec3;

use super::{
    Next, buttons,
    station::{field, send},
};
use crate::{
    cell::Station,
    project::{StationEdit, StationMove},
    sheet::read_number,
    text,
    ui::{
        style::theme::palette,
        view::View,
        widgets::{Button, muted, small, strong},
    },
};

const MOST_SHOWN: usize = 8;

pub struct MoveDialog {
    station: String,
    millimetres: [String; 3],
}

impl MoveDialog {
    pub fn new(station: &Station) -> Self {
        Self { station: station.name.clone(), millimetres: Default::default() }
    }

    pub fn title(&self) -> String {
        format!("The {} has moved", self.station)
    }

    pub(super) fn show(&mut self, ui: &mut Ui, view: &mut View) -> Next {
        let colours = palette(ui);
        ui.spacing_mut().item_spacing.y = 6.0;
        muted(ui, "Say how far, in the directions of the robot's base. A negative number is the other way.");
        for (label, typed) in ["forward by", "left by", "up by"].into_iter().zip(&mut self.millimetres) {
            field(ui, label, typed, "0", "mm");
        }
        let read = |typed: &String| if typed.trim().is_empty() { Some(0.0) } else { read_number(typed, "mm") };
        let typed: Option<Vec<f64>> = self.millimetres.iter().map(read).collect();
        let by = typed
            .map(|mm| DVec3::from_slice(&mm))
            .filter(|mm| *mm != DVec3::ZERO && mm.abs().max_element() <= StationMove::MOST_MM);
        match by {
            Some(mm) => ui.label(small(
                format!("All its places move {}. Whatever goes there must be approved again.", text::way(mm / 1e3)),
                colours.text,
            )),
            None => muted(
                ui,
                format!(
                    "Each must be a length of up to {} mm. Teach a station again that has moved further.",
                    StationMove::MOST_MM
                ),
            ),
        };
        let earlier = Vec::from_iter(view.state.settings.station_moves.iter().filter(|it| it.station == self.station));
        if !earlier.is_empty() {
            ui.label(strong(ui, "Earlier moves"));
        }
        for StationMove { mm, at, by, .. } in earlier.iter().rev().take(MOST_SHOWN) {
            let parts = [text::way(DVec3::from(*mm) / 1e3), text::local_time(at), by.clone()];
            muted(ui, Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(" · "));
        }
        buttons(ui, Button::new("Move the station").solid(colours.accent).enabled(by.is_some()), || {
            let moved = StationMove {
                station: self.station.clone(),
                mm: by.unwrap_or_default().into(),
                at: String::new(),
                by: String::new(),
            };
            send(view, StationEdit::Move(moved))
        })
    }
}
