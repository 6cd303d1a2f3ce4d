//! These inputs each serve one kind of field: a Cartesian target, a colour, or a well in a rack. This file also draws
//! the switch between a step's ways, which are alternative sets of fields.

use super::{
    Changes, Form,
    inputs::{self, Change},
    parameters::Slot,
};
use crate::{
    cell::Well,
    steps::{FieldKind, RawStep, Unit, Ways},
    ui::{
        style::theme::{self, SMALL, palette},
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

/// Draws one number of a field that holds several. `range` is what a parameter for it may be.
fn part(
    ui: &mut Ui,
    form: &Form,
    name: &str,
    value: Option<&Value>,
    unit: Unit,
    (min, max): (f64, f64),
) -> Option<Change<Value>> {
    let kind = FieldKind::Number { min, max, unit: unit.clone() };
    form.line(ui, Slot { name, label: name, kind: &kind, value }, |ui| {
        inputs::number(ui, name, value, Some(&unit), None)
    })
}

pub fn cartesian(ui: &mut Ui, form: &Form, value: Option<&Value>) -> Option<Change<Value>> {
    let mut numbers = value.and_then(Value::as_array).cloned().unwrap_or_default();
    numbers.resize(6, Value::Null);
    let mut changed = None;
    for (index, axis) in ["x", "y", "z", "roll", "pitch", "yaw"].into_iter().enumerate() {
        let (unit, most) = if index < 3 { (Unit::Metres, 2.0) } else { (Unit::Degrees, 360.0) };
        if let Some(change) = part(ui, form, axis, numbers.get(index), unit, (-most, most)) {
            changed = Some(change.map(|number| numbers[index] = number));
        }
    }

    if numbers[3..].iter().all(Value::is_null) {
        numbers.truncate(3);
    }
    changed.map(|change| change.map(|()| if numbers.iter().all(Value::is_null) { Value::Null } else { numbers.into() }))
}

pub fn colour(ui: &mut Ui, form: &Form, value: Option<&Value>) -> Option<Change<Value>> {
    let mut colour =
        value.filter(|value| value.is_object()).cloned().unwrap_or_else(|| json!({"r": 0.0, "g": 0.0, "b": 0.0}));
    let mut changed = None;
    for (key, name) in [("r", "red"), ("g", "green"), ("b", "blue")] {
        if let Some(change) = part(ui, form, name, value.and_then(|value| value.get(key)), Unit::Fraction, (0.0, 1.0)) {
            changed = Some(change.map(|number| colour[key] = number));
        }
    }
    changed.map(|change| change.map(|()| colour))
}

/// Draws a rack, and returns the label of the well that was clicked.
pub fn wells(ui: &mut Ui, form: &Form, rack: &str, step: &RawStep) -> Option<Value> {
    let Some(rack) = form.cell.racks.get(rack) else {
        muted(ui, format!("The cell file has no {rack}."));
        return None;
    };
    let clicked = grid(ui, rack.rows().min(26), rack.cols().min(48), form.cell.kind().chosen_well(step).1);
    clicked.map(|well| json!(well.to_string()))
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
