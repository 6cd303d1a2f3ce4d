//! This dialog adds a station to the settings, or edits one that is there. Its places are then taught from the arm.

use std::{ops::RangeInclusive, path::PathBuf};

use eframe::egui::Ui;
use serde_json::json;

use super::{Next, buttons};
use crate::{
    cell::{Approach, Cell, Direction, GridSize, Station},
    messages::{Command, ProjectChange},
    project::StationEdit,
    sheet::read_number,
    text,
    ui::{
        form::inputs,
        style::theme::palette,
        view::View,
        widgets::{self, Button, muted},
    },
};

const MOST_LISTED_PLACES: u32 = 24;

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    OnePlace,
    Several,
    Grid,
}

pub struct StationDialog {
    original: Option<Station>,
    name: String,
    layout: Layout,
    count: String,
    rows: String,
    columns: String,
    approach_mm: String,
    approach: Option<Approach>,
    capacity: String,
    longest_stay: String,
    is_stocked: bool,
    is_removing: bool,
}

pub(super) fn send(view: &View, edit: StationEdit) -> Next {
    view.ask(Command::ChangeProject(ProjectChange::Station(Box::new(edit))), |view, path: PathBuf| {
        view.report_saved(&path)
    });
    Next::Close
}

pub(super) fn field(ui: &mut Ui, label: &str, text: &mut String, hint: &str, unit: &str) {
    let name = text::capitalised(label);
    if let Some(change) = inputs::line(ui, label, |ui| inputs::typed(ui, &name, text.clone(), hint, unit)) {
        *text = change.value;
    }
}

fn whole(typed: &str, what: &str, range: RangeInclusive<u32>) -> Result<u32, String> {
    let number = typed.trim().parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| format!("{what} must be a whole number from {} to {}.", range.start(), range.end()))
}

impl StationDialog {
    pub fn new(original: Option<Station>) -> Self {
        let own = original.clone().unwrap_or(Station { capacity: 1, ..Station::default() });
        let GridSize { rows, cols } = own.grid.unwrap_or(GridSize { rows: 4, cols: 6 });
        Self {
            layout: match (own.grid, own.size()) {
                (Some(_), _) => Layout::Grid,
                (None, 1) => Layout::OnePlace,
                (None, _) => Layout::Several,
            },
            count: own.poses.len().max(2).to_string(),
            rows: rows.to_string(),
            columns: cols.to_string(),
            approach_mm: own.approach_mm.unwrap_or(Station::USUAL_APPROACH_MM).to_string(),
            approach: own.approach,
            capacity: own.capacity.to_string(),
            longest_stay: own.longest_stay_seconds.map(|seconds| seconds.to_string()).unwrap_or_default(),
            is_stocked: own.stocked,
            is_removing: false,
            name: own.name,
            original,
        }
    }

    pub fn title(&self) -> String {
        self.original.as_ref().map_or("Add a station".into(), |station| text::capitalised(&station.name))
    }

    pub(super) fn show(&mut self, ui: &mut Ui, view: &mut View) -> Next {
        let colours = palette(ui);
        if self.is_removing {
            muted(
                ui,
                "Steps that name it will have errors. Its poses stay in the registry, and its samples in the ledger.",
            );
            return buttons(ui, Button::new("Remove the station").solid(colours.stop), || {
                send(view, StationEdit::Remove(self.name.clone()))
            });
        }
        ui.spacing_mut().item_spacing.y = 6.0;
        // Poses are taught at particular places, so a station keeps its name and its layout.
        if self.original.is_none() {
            field(ui, "name", &mut self.name, "rack", "");
            self.layout_fields(ui);
        }
        let shown = self.approach.map_or(json!("up"), |approach| json!(approach));
        let directions = Direction::WORDS.iter().map(ToString::to_string).collect();
        if let Some(way) = inputs::line(ui, "way out", |ui| inputs::pick(ui, "Way out", Some(&shown), directions, None))
        {
            self.approach = serde_json::from_value(way.value).ok();
        }
        field(ui, "approach", &mut self.approach_mm, "", "mm");
        muted(ui, "The tool goes in and out along a straight line of this length. It must clear the other samples.");
        field(ui, "capacity", &mut self.capacity, "", "at each place");
        field(ui, "longest stay", &mut self.longest_stay, "no limit", "s");
        ui.checkbox(&mut self.is_stocked, "It begins with a sample at each place");
        self.is_removing = self.original.is_some() && Button::new("Remove…").quiet().clicked(ui);
        let station = self.station(&view.state.plan.target.cell);
        station.as_ref().err().into_iter().for_each(|why| _ = muted(ui, why));
        buttons(ui, Button::new("Save the station").solid(colours.accent).enabled(station.is_ok()), || {
            let mut keys = json!(station.ok()).as_object().cloned().unwrap_or_default();
            keys.retain(|_, value| *value != json!([]));
            send(view, if self.original.is_some() { StationEdit::Replace(keys) } else { StationEdit::Add(keys) })
        })
    }

    fn layout_fields(&mut self, ui: &mut Ui) {
        let accent = palette(ui).accent;
        inputs::line(ui, "places", |ui| {
            widgets::segments(ui, |ui| {
                for (layout, label) in
                    [(Layout::OnePlace, "One"), (Layout::Several, "Several"), (Layout::Grid, "A grid")]
                {
                    if widgets::segment(ui, label, label, (self.layout == layout).then_some(accent)) {
                        self.layout = layout;
                    }
                }
            });
        });
        match self.layout {
            Layout::OnePlace => {}
            Layout::Several => field(ui, "how many", &mut self.count, "", ""),
            Layout::Grid => {
                field(ui, "rows", &mut self.rows, "", "A, B, C…");
                field(ui, "columns", &mut self.columns, "", "1, 2, 3…");
            }
        }
    }

    fn station(&self, cell: &Cell) -> Result<Station, String> {
        let station = self.original.clone().map_or_else(|| self.new_station(), Ok)?;
        let longest_stay = Some(self.longest_stay.trim()).filter(|typed| !typed.is_empty());
        let station = Station {
            approach: self.approach,
            approach_mm: Some(read_number(&self.approach_mm, "mm").ok_or("The approach must be a length.")?),
            capacity: whole(&self.capacity, "The capacity", 1..=Station::MAX_CAPACITY as u32)? as usize,
            longest_stay_seconds: longest_stay
                .map(|typed| read_number(typed, "s").ok_or("The longest stay must be a time."))
                .transpose()?,
            stocked: self.is_stocked,
            ..station
        };
        let others = Vec::from_iter(cell.stations.iter().filter(|_| self.original.is_none()).cloned());
        station.check(&others).map(|()| station).map_err(|cause| text::capitalised(&format!("{cause}.")))
    }

    /// Each pose is named after the place at which it is taught, as `rack_a1` is.
    fn new_station(&self) -> Result<Station, String> {
        let mut station = Station { name: self.name.trim().into(), ..Station::default() };
        match self.layout {
            Layout::OnePlace => station.poses = vec![String::new()],
            Layout::Several => {
                station.poses =
                    vec![String::new(); whole(&self.count, "The number of places", 2..=MOST_LISTED_PLACES)? as usize]
            }
            Layout::Grid => {
                let (rows, cols) = (
                    whole(&self.rows, "The rows", 1..=Station::MAX_GRID.rows)?,
                    whole(&self.columns, "The columns", 1..=Station::MAX_GRID.cols)?,
                );
                (station.grid, station.corners) = (Some(GridSize { rows, cols }), vec![String::new(); 3]);
            }
        }
        let names = station
            .taught_places()
            .into_iter()
            .map(|index| station.place_name(index).to_lowercase().replace(' ', "_"))
            .collect();
        Ok(if station.grid.is_some() {
            Station { corners: names, ..station }
        } else {
            Station { poses: names, ..station }
        })
    }
}
