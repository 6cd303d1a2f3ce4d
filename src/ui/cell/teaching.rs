//! This part of the manual controls teaches stations: it adds one, saves its places from the arm, tries them, and records
//! that a station has been moved.

use eframe::egui::Ui;

use crate::{
    cell::{Cell, Station},
    motion::{TaughtStation, pose_to_teach},
    steps::{RawStep, stations::trial_step},
    text,
    ui::{
        dialogs::Dialog,
        form::inputs,
        style::{
            icon,
            theme::{CONTROL_HEIGHT, palette},
        },
        view::View,
        widgets::{self, Button, from_right, muted, small, strong},
    },
};

#[derive(Default)]
pub struct Teaching {
    chosen: Option<String>,
    /// How many stations there were at the last frame. One that has just been added becomes the chosen one.
    count: usize,
}

impl Teaching {
    /// Returns the step that tries a place, if the operator has chosen one.
    pub fn show(&mut self, ui: &mut Ui, view: &mut View, can_save: bool) -> Option<RawStep> {
        let cell = view.state.plan.target.cell.clone();
        let stations = Vec::from_iter(cell.stations.iter().filter(|station| !station.taught_poses().is_empty()));
        if std::mem::replace(&mut self.count, stations.len()) + 1 == stations.len() {
            self.chosen = stations.last().map(|station| station.name.clone());
        }
        let can_change = view.may_command() && !view.state.is_at_work();
        ui.separator();
        ui.horizontal(|ui| {
            ui.label(strong(ui, "Stations"));
            if from_right(ui, |ui| {
                Button::new("Add a station…").icon(icon::ADD).quiet().enabled(can_change).clicked(ui)
            }) {
                view.dialog = Some(Dialog::station(None));
            }
        });
        let Some(station) = stations.iter().find(|it| Some(&it.name) == self.chosen.as_ref()).or(stations.first())
        else {
            muted(ui, "A station is a rack, an oven or a bin. Once it is taught, steps can name its places.");
            return None;
        };
        let names = stations.iter().map(|station| station.name.clone()).collect();
        if let Some(name) = inputs::line(ui, "station", |ui| {
            inputs::pick(ui, "Station", Some(&station.name.as_str().into()), names, None)
        }) {
            self.chosen = Some(text::plain(&name.value));
        }
        taught_places(ui, view, &cell, station, can_save);
        if station.taught_poses().iter().any(|pose| !cell.poses.contains_key(pose)) {
            muted(ui, "Jog until the tool stands where it grips the sample, and save that place.");
        }
        if let Some([along_row, along_column]) = TaughtStation::of(&cell, station).ok().and_then(|it| it.spacing()) {
            muted(
                ui,
                format!("Its places lie {along_row:.1} mm apart in a row, and {along_column:.1} mm in a column."),
            );
        }
        let places = (0..station.size()).map(|index| station.place_name(index)).collect();
        let trial = inputs::line(ui, "try", |ui| inputs::pick(ui, "Try a place", None, places, None));
        ui.horizontal_wrapped(|ui| {
            if Button::new("It has moved…").enabled(can_change).clicked(ui) {
                view.dialog = Some(Dialog::station_move(station));
            }
            let own = view.state.settings.stations.iter().find(|own| own["name"] == *station.name).cloned();
            if own.is_some() && Button::new("Edit…").quiet().enabled(can_change).clicked(ui) {
                view.dialog = Some(Dialog::station(own.and_then(|own| serde_json::from_value(own).ok())));
            }
            if station.offset() != glam::DVec3::ZERO {
                muted(ui, format!("Offset: {}", text::way(station.offset())));
            }
        });
        trial.map(|place| trial_step(&text::plain(&place.value)))
    }
}

fn taught_places(ui: &mut Ui, view: &mut View, cell: &Cell, station: &Station, can_save: bool) {
    let colours = palette(ui);
    // A grid of one row or one column has the same place at two of its corners.
    for (pose, index) in
        indexmap::IndexMap::<_, _>::from_iter(station.taught_poses().iter().zip(station.taught_places()))
    {
        let (place, is_taught) = (station.place_name(index), cell.poses.contains_key(pose));
        ui.horizontal(|ui| {
            ui.set_min_height(CONTROL_HEIGHT);
            widgets::glyph(
                ui,
                if is_taught { icon::DONE } else { icon::QUESTION },
                if is_taught { colours.good } else { colours.warning },
            );
            ui.label(small(if is_taught { "taught" } else { "not taught" }, colours.muted));
            let label = format!("Save as {}…", text::capped(place, 24));
            if from_right(ui, |ui| Button::new(&label).enabled(can_save).clicked(ui))
                && let Some(joints) =
                    view.state.cell.live_joints().and_then(|joints| pose_to_teach(cell, station, joints))
            {
                view.dialog = Some(Dialog::taught_pose(pose, &joints, view));
            }
        });
    }
}
