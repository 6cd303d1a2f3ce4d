//! The steps `pickup_tip` and `pickup_vial` visit a well of a rack.
//!
//! The server does not know them. Each expands to the plain moves that the cell file gives for its rack, as it does
//! in the site's own GUI.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use super::tools::{self, PIPETTOR};
use crate::{
    cell::{Cell, NEXT_WELL, Well},
    deck::Handling,
    steps::{
        Check, Field, FieldChanges, FieldKind, Grip, PartRole, Problem, RawStep, Remedy, Runs, Step, Task,
        built_in::BuiltIn, field::Fraction, form::Layout, problem::missing_field, step::StepPart, words::Title,
    },
    text,
};

/// These are the racks' keys under `vision_targets` in the cell file.
pub const TIP_RACK: &str = "tip_rack";
const VIAL_RACK: &str = "vial_rack";

const TITLE_FIELDS: &[&str] = &["position", "row", "col", "pipettor_operation", "volume_pct"];
const USUAL_FIELDS: &[&str] = &["position", "pipettor_operation", "volume_pct"];

static IN_RACK: PartRole = PartRole {
    check: |check| _ = tools::needs(check, PIPETTOR),
    apply: Some(|_| {}),
    break_in_motion: "the pipetting",
};

static PRESSES_TIP_ON: PartRole =
    PartRole { check: check_press, apply: Some(|held| held.tip = Grip::Holding), ..IN_RACK };

fn check_press(check: &mut Check) {
    tools::needs(check, PIPETTOR);
    match check.held.tip {
        Grip::Holding => check.error("already-holding", "The pipettor already has a tip on. Eject it first."),
        Grip::InDoubt => check.tip_is_in_doubt(),
        Grip::Empty | Grip::Unknown => {}
    }
}

#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct WellChoice {
    /// A label such as `A4`, or `next` for the next unused well. Give this, or `row` and `col`.
    #[schemars(title = "well")]
    pub position: Option<String>,
    /// From 0.
    pub row: Option<u32>,
    /// From 0.
    pub col: Option<u32>,
    /// Another of the cell's racks than the usual one.
    pub rack: Option<String>,
}

/// Fit a tip from the tip rack. Needs the pipettor tool.
#[derive(Debug, Deserialize, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct PickupTip(WellChoice);

/// Dip into a vial of the vial rack, and optionally pipette there. Needs the pipettor tool.
#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct PickupVial {
    #[serde(flatten)]
    pub well: WellChoice,
    /// What to do in the vial.
    #[schemars(title = "operation")]
    pub pipettor_operation: Option<VialPipetting>,
    /// A fraction of the full stroke, 0 to 1.
    #[schemars(title = "volume", extend("default" = 0.5))]
    pub volume_pct: Option<Fraction>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum VialPipetting {
    Suck,
    Expel,
}

impl BuiltIn for PickupTip {
    const NAME: &str = "pickup_tip";
    const TITLE: &str = "Pick up tip";
    const CAN_RECOVER: bool = true;
    const IS_SENT: bool = false;

    fn adjust(field: &mut Field) {
        adjust_well(field, TIP_RACK);
    }

    fn layout(_: &RawStep) -> Layout {
        Layout::showing(USUAL_FIELDS)
    }
}

impl Step for PickupTip {
    fn runs(&self) -> Runs<'_> {
        Runs::AsParts
    }

    fn harmless_errors(&self) -> &'static [&'static str] {
        super::errors::NOT_DETECTED
    }

    fn title(&self) -> Title {
        Title::new(Self::TITLE, self.0.label("from the next unused well"), TITLE_FIELDS)
    }

    fn problems(&self) -> Vec<Problem> {
        Vec::from_iter(self.0.problem())
    }

    fn wants_next_well(&self) -> Option<&str> {
        self.0.is_next().then(|| self.0.rack_or(TIP_RACK))
    }

    fn parts(&self, cell: &Cell, next_well: Option<Well>) -> Result<Vec<StepPart>, Problem> {
        let mut parts = self.0.visit(cell, TIP_RACK, next_well, None)?;
        // The last move is the retreat.
        let press = parts.len() - 2;
        parts[press].role = &PRESSES_TIP_ON;
        if let Some(Handling::Uses { is_spent, .. }) = &mut parts[press].handling {
            *is_spent = true;
        }
        Ok(parts)
    }
}

impl PickupVial {
    fn volume(&self) -> f64 {
        self.volume_pct.map_or(0.5, |Fraction(volume)| volume)
    }
}

impl BuiltIn for PickupVial {
    const NAME: &str = "pickup_vial";
    const TITLE: &str = "Go to vial";
    const CAN_RECOVER: bool = true;
    const IS_SENT: bool = false;

    fn adjust(field: &mut Field) {
        adjust_well(field, VIAL_RACK);
    }

    fn layout(_: &RawStep) -> Layout {
        Layout::showing(USUAL_FIELDS)
    }
}

impl Step for PickupVial {
    fn runs(&self) -> Runs<'_> {
        Runs::AsParts
    }

    fn harmless_errors(&self) -> &'static [&'static str] {
        super::errors::NOT_DETECTED
    }

    fn title(&self) -> Title {
        let (volume, well) = (text::percent(self.volume()), self.well.label("that is next unused"));
        let (verb, object) = match self.pipettor_operation {
            Some(VialPipetting::Suck) => ("Draw up", format!("{volume} from vial {well}")),
            Some(VialPipetting::Expel) => ("Dispense", format!("{volume} into vial {well}")),
            None => ("Dip into", format!("vial {well}")),
        };
        Title::new(verb, object, TITLE_FIELDS)
    }

    fn why_ignored(&self, field: &str) -> Option<&'static str> {
        (field == "volume_pct" && self.pipettor_operation.is_none()).then_some("the step has no pipettor_operation")
    }

    fn problems(&self) -> Vec<Problem> {
        Vec::from_iter(self.well.problem())
    }

    fn wants_next_well(&self) -> Option<&str> {
        self.well.is_next().then(|| self.well.rack_or(VIAL_RACK))
    }

    fn parts(&self, cell: &Cell, next_well: Option<Well>) -> Result<Vec<StepPart>, Problem> {
        let pipetting =
            |operation| json!({"task_type": "pipettor", "operation": operation, "volume_pct": self.volume()});
        self.well.visit(cell, VIAL_RACK, next_well, self.pipettor_operation.map(pipetting))
    }
}

impl WellChoice {
    fn well(&self) -> Option<Well> {
        match (self.row, self.col) {
            (Some(row), Some(col)) => Some(Well { row, col }),
            _ => Well::from_label(self.position.as_deref()?),
        }
    }

    fn is_next(&self) -> bool {
        self.position.as_ref().is_some_and(|position| position.trim().eq_ignore_ascii_case(NEXT_WELL))
    }

    fn rack_or<'a>(&'a self, usual: &'a str) -> &'a str {
        self.rack.as_deref().unwrap_or(usual)
    }

    fn label(&self, if_next: &str) -> String {
        self.well().map_or(if_next.into(), |well| well.to_string())
    }

    fn problem(&self) -> Option<Problem> {
        let Some(label) = &self.position else {
            return self.well().is_none().then(|| missing_field("The step", "position, or row and col"));
        };
        if self.is_next() {
            return (self.row.is_some() || self.col.is_some()).then(|| {
                let remedy = Remedy::Set(well_fields(NEXT_WELL.into()));
                let problem = Problem::error("well-conflict", "position says next, but row or col names a well.");
                problem.with_fix("Use the next well", remedy)
            });
        }
        let Some(well) = Well::from_label(label) else {
            return Some(Problem::error(
                "unknown-value",
                format!("position must be a label such as A4, or next, not \"{label}\"."),
            ));
        };
        let numbered = Well { row: self.row.unwrap_or(well.row), col: self.col.unwrap_or(well.col) };
        (numbered != well).then(|| {
            let message = format!("position says {well}, but row and col say {numbered} (they count from 0).");
            let remedy = Remedy::Set(vec![("row".into(), well.row.into()), ("col".into(), well.col.into())]);
            Problem::error("well-conflict", message).with_fix(format!("Use {well}"), remedy)
        })
    }

    /// The moves to this well and back out of it. `in_well` is a step to do before the retreat.
    fn visit(
        &self,
        cell: &Cell,
        usual_rack: &str,
        next_well: Option<Well>,
        in_well: Option<Value>,
    ) -> Result<Vec<StepPart>, Problem> {
        let key = self.rack_or(usual_rack);
        let unusable = |why: &str| Problem::error("no-rack", format!("The cell's {key} is unusable: {why}."));
        let lacks = if cell.grids.contains_key(key) { "the way to its wells" } else { "it" };
        let rack = cell.racks.get(key).ok_or_else(|| unusable(&format!("the cell file does not describe {lacks}")))?;
        let well = next_well.or(self.well()).ok_or_else(|| unusable("its grid has no wells"))?;
        if well.row >= rack.rows() || well.col >= rack.cols() {
            let message = format!("{well} is outside the {key}, which runs from A1 to {}.", rack.last_well());
            return Err(Problem::error("well-outside-rack", message));
        }
        let mut steps = vec![
            json!({"task_type": "moveto", "target": rack.scan_pose}),
            json!({"task_type": "vision_moveto", "tag_id": rack.marker_id}),
        ];
        let first_move = steps.len();
        for (direction, distance) in rack.moves_to(well).ok_or_else(|| unusable("its grid has no pitch"))? {
            steps.push(json!({
                "task_type": "moveto", "target": "", "planning_type": "cartesian",
                "direction": direction, "distance": distance,
            }));
        }
        if let Some(step) = in_well {
            steps.insert(steps.len() - 1, step);
        }
        let part = |(index, raw)| {
            let task =
                Task::parse(raw, cell).map_err(|problems| unusable(problems[0].message.trim_end_matches('.')))?;
            // The cell plans all the moves of one goal before it makes any, so it never presses down unless it can
            // retreat.
            let joins_next = (first_move..steps.len() - 1).contains(&index);
            // The last part is the retreat, so the one before it is in the well.
            let uses = || Handling::Uses { rack: key.into(), well, is_spent: false };
            Ok(StepPart { task, role: &IN_RACK, joins_next, handling: (index + 2 == steps.len()).then(uses) })
        };
        steps.iter().filter_map(Value::as_object).enumerate().map(part).collect()
    }
}

fn adjust_well(field: &mut Field, rack: &'static str) {
    field.is_set_by_another = field.name == "row" || field.name == "col";
    if field.name == "position" {
        field.kind = FieldKind::Well { rack };
    }
}

/// The rack that a step names as it is written, if that is not the usual one.
pub fn chosen_rack(step: &RawStep) -> Option<&str> {
    step.get("rack")?.as_str()
}

/// The well that a step names as it is written, even if the step has errors.
pub fn chosen_well(step: &RawStep) -> Option<Well> {
    let number = |name: &str| step.get(name)?.as_f64().map(|number| number as u32);
    let numbered = number("row").zip(number("col")).map(|(row, col)| Well { row, col });
    numbered.or_else(|| Well::from_label(step.get("position")?.as_str()?))
}

/// The changes that choose a well. `position` is its label, or a placeholder for one.
pub fn well_fields(position: Value) -> FieldChanges {
    let well = position.as_str().and_then(Well::from_label);
    let (row, col) = (json!(well.map(|well| well.row)), json!(well.map(|well| well.col)));
    vec![("row".into(), row), ("col".into(), col), ("position".into(), position)]
}
