//! The parts of a form that belong to one kind of step or field.

use eframe::egui::{Align2, Rect, Role, Sense, Ui, Vec2, WidgetInfo, vec2};
use serde_json::{Value, json};

use super::{
    Changes, Form, given,
    inputs::{self, Change},
    word,
};
use crate::{
    cell::{Cell, RackKind, Well},
    queue::{FieldChanges, RawStep, StepType, Unit},
    ui::{
        theme::{self, SMALL, palette},
        widgets::{self, muted},
    },
};

/// A way for a step to go about its job, and the fields that belong to it.
type Way = (&'static str, &'static [&'static str]);

const MOVES: [Way; 3] = [
    ("Named", &["target"]),
    ("Relative", &["direction", "distance"]),
    ("Cartesian", &["cartesian_target", "frame_id"]),
];
const REPEATS: [Way; 2] = [("Count", &["count"]), ("For each", &["for_each"])];

/// The fields to show without being asked, in order. Draws the switch between ways, where a step has some.
pub fn usual_fields(ui: &mut Ui, kind: &StepType, step: &RawStep) -> (Vec<&'static str>, Changes) {
    let has = |name: &str| given(step, name).is_some_and(|value| value != &json!([]));
    let usual: &[&str] = match kind.name.as_str() {
        "moveto" => {
            let is_relative = has("direction") && step.get("distance").and_then(Value::as_f64) != Some(0.0);
            let known = [
                (is_relative, 1),
                (has("cartesian_target"), 2),
                (has("target"), 0),
                (has("direction") || has("distance"), 1),
            ];
            let (fields, changes) = ways(ui, "move", &MOVES, known.iter().find(|(is, _)| *is).map(|(_, way)| *way));
            return ([fields, &["planning_type"]].concat(), changes);
        }
        "repeat" => {
            let (fields, changes) =
                ways(ui, "repeat", &REPEATS, REPEATS.iter().rposition(|(_, fields)| has(fields[0])));
            return (fields.into(), changes);
        }
        "pick_sample" | "place_sample" if step.get("use_vision") == Some(&json!(false)) => {
            &["use_vision", "approach_pose", "target_pose"]
        }
        "pick_sample" | "place_sample" => &["use_vision", "tag_id", "scan_pose", "z_offset", "detector"],
        "pipettor" => match word(step, "operation") {
            "EJECT_TIP" => &["operation"],
            "SET_LED" => &["operation", "led_color"],
            _ => &["operation", "volume_pct"],
        },
        "pickup_tip" | "pickup_vial" => &["position", "pipettor_operation", "volume_pct"],
        "pick_spincoater" | "place_spincoater" => &["scan_pose", "pickup_pose", "place_pose", "forward_distance"],
        "vision_task" => &["detector", "goal_computer", "terminal_action", "tag_id", "scan_pose"],
        "vision_moveto" => &["tag_id", "z_offset", "detect_only", "detector"],
        _ => &[],
    };
    (usual.into(), None)
}

/// While no field tells the way, the last one chosen stands. Choosing another clears the fields of the rest.
fn ways(ui: &mut Ui, label: &str, ways: &[Way], known: Option<usize>) -> (&'static [&'static str], Changes) {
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

/// What else a change implies, such as a tool's dock.
pub fn follow_on(cell: &Cell, step: &RawStep, field: &str, value: &Value) -> Option<(String, Value)> {
    let (name, implied) = match (word(step, "task_type"), field, value.as_str()) {
        ("tool_exchange", "gripper", Some(tool)) => ("dock_number", json!(cell.tools.get(tool)?.dock_number?)),
        ("tool_exchange", "operation", Some("dock")) => {
            ("approach_pose", json!(cell.in_registry(&cell.procedure.dock_approach)?))
        }
        ("tool_exchange", "operation", Some("load")) => {
            ("approach_pose", json!(cell.in_registry(&cell.procedure.load_approach)?))
        }
        ("pick_sample" | "place_sample", "tag_id", _) => {
            let station = cell.station_at(u32::try_from(value.as_u64()?).ok()?)?;
            let is_own_choice =
                given(step, "scan_pose").is_some_and(|pose| cell.stations.iter().all(|it| *pose != it.scan_pose));
            ("scan_pose", (!is_own_choice).then(|| json!(station.scan_pose))?)
        }
        _ => return None,
    };
    Some((name.to_owned(), implied))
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
    super::hint(ui, "With no angles, the tool points down and keeps its yaw.");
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

pub fn wells(ui: &mut Ui, form: &Form, kind: RackKind, step: &RawStep) -> Option<FieldChanges> {
    let set = |position: Value, well: Option<Well>| {
        let fields = [
            ("row", json!(well.map(|well| well.row))),
            ("col", json!(well.map(|well| well.col))),
            ("position", position),
        ];
        fields.map(|(name, value)| (name.to_owned(), value)).into()
    };
    let placeholder = (!form.placeholders.is_empty()).then(|| {
        inputs::line(ui, "well", |ui| {
            inputs::pick(ui, "well", given(step, "position"), form.placeholders.clone(), None)
        })
    });
    let Some(rack) = form.cell.rack(kind) else {
        muted(ui, format!("The cell file has no {}.", kind.key()));
        return None;
    };
    let number = |name: &str| step.get(name)?.as_f64().map(|number| number as u32);
    let numbered = number("row").zip(number("col")).map(|(row, col)| Well { row, col });
    let clicked =
        grid(ui, rack.rows().min(26), rack.cols().min(48), numbered.or(Well::from_label(word(step, "position"))));
    clicked
        .map(|well| set(json!(well.to_string()), Some(well)))
        .or(placeholder.flatten().map(|change| set(change.value, None)))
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
