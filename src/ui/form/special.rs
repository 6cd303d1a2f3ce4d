//! These inputs each serve one kind of field: a Cartesian target, a colour, or a well in a rack. This file also draws
//! the switch between a step's ways, which are alternative sets of fields.

use super::{
    Changes, Form,
    inputs::{self, Change},
};
use crate::{
    cell::Well,
    steps::{FieldChanges, RawStep, Unit, Ways, chosen_well, well_fields},
    ui::{
        theme::{self, SMALL, palette},
        widgets::{self, muted},
    },
};
use eframe::egui::{Align2, Rect, Role, Sense, Ui, Vec2, WidgetInfo, vec2};
use serde_json::{Value, json};

/// Draws the switch between a step's ways, and returns the current way's fields and any change. If the step's fields do
/// not show which way it uses, the last one chosen stands. Choosing a way clears the fields of the others.
pub fn ways(ui: &mut Ui, &Ways { label, all: ways, given: known }: &Ways) -> (&'static [&'static str], Changes) {
    let (id, accent) = (ui.scope_id().with("way"), palette(ui).accent);
    let (current, mut chosen) = (known.or(ui.data(|data| data.get_temp(id))).unwrap_or(0).min(ways.len() - 1), None);
    inputs::line(ui, label, |ui| {
        widgets::segments(ui, |ui| {
            for (index, (name, _)) in ways.iter().enumerate() {
                if widgets::segment(ui, name, name, (index == current).then_some(accent)) && index != current {
                    chosen = Some(index);
                }
            }
        });
    });
    if let Some(way) = chosen.or(known.filter(|_| ui.data(|data| data.get_temp::<usize>(id)).is_none())) {
        ui.data_mut(|data| data.insert_temp(id, way));
    }
    let cleared = |chosen: usize| {
        let others = ways.iter().enumerate().filter(|(index, _)| *index != chosen).flat_map(|(_, (_, fields))| *fields);
        Change::whole(others.map(|name| (name.to_string(), Value::Null)).collect())
    };
    (ways[current].1, chosen.map(cleared))
}

pub fn cartesian(ui: &mut Ui, value: Option<&Value>) -> Option<Change<Value>> {
    let mut numbers = value.and_then(Value::as_array).cloned().unwrap_or_default();
    numbers.resize(6, Value::Null);
    let mut changed = None;
    for (index, axis) in ["x", "y", "z", "roll", "pitch", "yaw"].into_iter().enumerate() {
        let unit = if index < 3 { Unit::Metres } else { Unit::Degrees };
        if let Some(change) =
            inputs::line(ui, axis, |ui| inputs::number(ui, axis, numbers.get(index), Some(&unit), None))
        {
            changed = Some(change.map(|number| numbers[index] = number));
        }
    }

    if numbers[3..].iter().all(Value::is_null) {
        numbers.truncate(3);
    }
    changed.map(|change| change.map(|()| if numbers.iter().all(Value::is_null) { Value::Null } else { numbers.into() }))
}

pub fn colour(ui: &mut Ui, value: Option<&Value>) -> Option<Change<Value>> {
    let mut colour =
        value.filter(|value| value.is_object()).cloned().unwrap_or_else(|| json!({"r": 0.0, "g": 0.0, "b": 0.0}));
    let changed = ui.columns(3, |columns| {
        let parts = columns.iter_mut().zip([("r", "red"), ("g", "green"), ("b", "blue")]);
        let changes = parts.filter_map(|(ui, (part, name))| {
            let change = inputs::number(ui, name, value.and_then(|value| value.get(part)), Some(&Unit::Fraction), None);
            muted(ui, name);
            Some(change?.map(|number| colour[part] = number))
        });
        changes.fold(None, |_, change| Some(change))
    });
    changed.map(|change| change.map(|()| colour))
}

pub fn wells(ui: &mut Ui, form: &Form, rack: &str, value: Option<&Value>, step: &RawStep) -> Option<FieldChanges> {
    let pick = |ui: &mut Ui| inputs::pick(ui, "well", value, form.placeholders.clone(), None);
    let placeholder = if form.placeholders.is_empty() { None } else { inputs::line(ui, "well", pick) };
    let Some(rack) = form.cell.racks.get(rack) else {
        muted(ui, format!("The cell file has no {rack}."));
        return None;
    };
    let clicked = grid(ui, rack.rows().min(26), rack.cols().min(48), chosen_well(step));
    clicked.map(|well| json!(well.to_string())).or(placeholder.map(|change| change.value)).map(well_fields)
}

fn grid(ui: &mut Ui, rows: u32, cols: u32, chosen: Option<Well>) -> Option<Well> {
    let (colours, pitch) = (palette(ui), (ui.available_width() / (cols + 1) as f32).min(34.0));
    let (area, _) = ui.allocate_exact_size(vec2((cols + 1) as f32, (rows + 1) as f32) * pitch, Sense::hover());
    let centre = |row: f32, col: f32| area.min + vec2(col + 1.5, row + 1.5) * pitch;
    let heading = |at, text: String| {
        ui.painter().text(at, Align2::CENTER_CENTER, text, theme::regular(SMALL - 1.0), colours.muted)
    };
    (0..cols).for_each(|col| _ = heading(centre(-1.0, col as f32), (col + 1).to_string()));
    (0..rows).zip('A'..).for_each(|(row, letter)| _ = heading(centre(row as f32, -1.0), letter.into()));
    let wells = (0..rows).flat_map(|row| (0..cols).map(move |col| Well { row, col }));
    let clicked = wells.filter(|well| {
        let (at, is_chosen) = (centre(well.row as f32, well.col as f32), chosen == Some(*well));
        let response =
            ui.interact(Rect::from_center_size(at, Vec2::splat(pitch)), ui.scope_id().with(well), Sense::click());
        response.widget_info(|| {
            WidgetInfo::selected(Role::RadioButton, ui.is_enabled(), is_chosen, format!("Well {well}"))
        });
        let edge = if response.hovered() || response.has_focus() { colours.info } else { colours.line };
        ui.painter().circle(at, pitch * 0.38, if is_chosen { colours.accent } else { colours.control }, (1.0, edge));
        if is_chosen {
            ui.painter().circle_filled(at, pitch * 0.12, colours.on_solid);
        }
        response.on_hover_text(well.to_string()).clicked()
    });
    clicked.fold(None, |_, well| Some(well))
}
