//! The step `moveto` moves the arm by a distance, to a position, or to a named pose.
//!
//! A step may give the fields of more than one of these. The server takes the first that is complete, in that order.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use crate::{
    cell::Direction,
    motion::{TipMove, TipTarget},
    steps::{
        Field, Problem, RawStep, Remedy, Runs, Step, Ways,
        built_in::BuiltIn,
        field::{Metres, PoseName},
        form::Layout,
        given,
        words::Title,
    },
    text,
};

/// No cell reaches further, so a larger coordinate was meant as millimetres.
const FARTHEST_METRES: f64 = 5.0;
const WIDEST_DEGREES: f64 = 360.0;
const STRAIGHT_METRES_PER_SECOND: f64 = 0.05;

/// The fields that say where the arm goes.
const PLACES: [&str; 5] = ["target", "direction", "distance", "cartesian_target", "frame_id"];

/// Move the arm: by `direction` and `distance`, else to `cartesian_target`, else to the pose `target`.
#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct MoveTo {
    /// A pose name.
    #[schemars(title = "pose")]
    pub target: Option<PoseName>,
    /// Only `pilz` and `cartesian` give a straight line. Left out, the cell chooses.
    #[schemars(title = "planner")]
    pub planning_type: Option<Planner>,
    /// In the flange frame: forward is along the tool.
    pub direction: Option<Direction>,
    /// Metres.
    pub distance: Option<Metres>,
    /// The tool tip's x, y, z in metres, optionally followed by roll, pitch, yaw in degrees.
    #[schemars(title = "position", extend("x-kind" = "cartesian"))]
    pub cartesian_target: Option<Vec<f64>>,
    /// The frame of `cartesian_target`.
    #[schemars(title = "frame", extend("default" = "base_link"))]
    pub frame_id: Option<String>,
    /// Path constraints, passed to the planner as they are.
    pub constraints: Option<RawStep>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Planner {
    Joint,
    Cartesian,
    Pilz,
    PilzPtp,
    Auto,
}

#[derive(Debug, Clone, Copy)]
enum Motion<'a> {
    Relative(Direction, f64),
    Cartesian(&'a [f64]),
    Named(&'a str),
}

impl MoveTo {
    /// Whether the step's planner keeps to a straight line. With any other planner, even a relative move
    /// may be a curve.
    fn must_be_straight(&self) -> bool {
        matches!(self.planning_type, Some(Planner::Cartesian | Planner::Pilz))
    }

    /// The motion that the cell will make of these fields. It uses the first case that matches.
    fn motion(&self) -> Option<Motion<'_>> {
        match (self.direction, self.distance, &self.cartesian_target, &self.target) {
            (Some(direction), Some(Metres(distance)), ..) if distance != 0.0 => {
                Some(Motion::Relative(direction, distance))
            }
            (.., Some(place), _) if !place.is_empty() => Some(Motion::Cartesian(place)),
            (.., Some(PoseName(name))) => Some(Motion::Named(name)),
            _ => None,
        }
    }

    /// Warns of a direction without a distance, or the reverse. The server then goes to the place called `instead`.
    fn falls_through(&self, instead: &str) -> Option<Problem> {
        let half_given = match (self.direction, self.distance) {
            (Some(direction), _) => format!("\"{direction}\" has no distance"),
            (None, Some(Metres(distance))) if distance != 0.0 => "The distance has no direction".to_owned(),
            _ => return None,
        };
        let clear = Remedy::Set(vec![("direction".into(), Value::Null), ("distance".into(), Value::Null)]);
        let message = format!("{half_given}, so the arm moves to {instead} instead.");
        Some(Problem::warning("falls-through", message).with_fix(format!("Move to {instead}"), clear))
    }
}

pub fn joint_move_to(pose: &str) -> RawStep {
    let fields = [("task_type", "moveto"), ("target", pose), ("planning_type", "joint")];
    fields.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}

impl BuiltIn for MoveTo {
    const NAME: &str = "moveto";
    const TITLE: &str = "Move";
    const CAN_RECOVER: bool = true;

    fn adjust(field: &mut Field) {
        // The site's own GUI sends these two as empty texts.
        field.sends_blank = field.name == "target" || field.name == "planning_type";
        field.takes_planner_states = field.name == "target";
        if field.name == "cartesian_target" {
            field.hint = Some("With no angles, the tool points down and keeps its yaw.");
        }
    }

    fn layout(step: &RawStep) -> Layout {
        let all: &[(&str, &[&str])] = &[
            ("Named", &["target"]),
            ("Relative", &["direction", "distance"]),
            ("Cartesian", &["cartesian_target", "frame_id"]),
        ];
        let has = |name: &str| given(step, name).is_some_and(|value| *value != json!([]));
        let signs = [
            (has("direction") && step.get("distance").and_then(Value::as_f64) != Some(0.0), 1),
            (has("cartesian_target"), 2),
            (has("target"), 0),
            (has("direction") || has("distance"), 1),
        ];
        let given = signs.into_iter().find_map(|(is_so, way)| is_so.then_some(way));
        Layout { ways: Some(Ways { label: "move", all, given }), ..Layout::showing(&["planning_type"]) }
    }
}

impl Step for MoveTo {
    fn runs(&self) -> Runs<'_> {
        Runs::OnOrchestrator
    }

    fn harmless_errors(&self) -> &'static [&'static str] {
        super::errors::NOT_PLANNED
    }

    fn title(&self) -> Title {
        let (verb, object) = match self.motion() {
            Some(Motion::Relative(way, metres)) if metres < 0.0 => {
                ("Move", format!("{} {}", text::millimetres(-metres), way.opposite()))
            }
            Some(Motion::Relative(way, metres)) => ("Move", format!("{} {way}", text::millimetres(metres))),
            Some(Motion::Cartesian(place)) => {
                let axes = ["x", "y", "z"].iter().zip(place);
                ("Move tip to", text::list(axes.map(|(axis, metres)| format!("{axis} {}", text::millimetres(*metres)))))
            }
            Some(Motion::Named(pose)) => ("Move to", pose.to_owned()),
            None => ("Move", String::new()),
        };
        Title::new(verb, object, &["target", "direction", "distance", "cartesian_target", "frame_id", "planning_type"])
    }

    fn lead(&self) -> Option<String> {
        let planner = match self.planning_type {
            None | Some(Planner::Auto) => "the cell picks the planner",
            Some(Planner::Joint) => "joint move",
            Some(Planner::Cartesian) => "straight line, which may stop up to 10% short",
            Some(Planner::Pilz) => "Pilz straight line",
            Some(Planner::PilzPtp) => "Pilz point to point",
        };
        let frame = self.frame_id.as_deref().unwrap_or("base_link");
        Some(match self.motion()? {
            Motion::Relative(..) if self.must_be_straight() => format!("{planner} · flange frame"),
            Motion::Relative(..) if self.planning_type == Some(Planner::PilzPtp) => {
                format!("{planner}, along a curve · flange frame")
            }
            Motion::Relative(..) => format!("{planner}, so it may be a curve · flange frame"),
            Motion::Cartesian([_, _, _, roll, pitch, yaw]) => {
                format!("{planner} · roll {roll}°, pitch {pitch}°, yaw {yaw}° in {frame}")
            }
            Motion::Cartesian(_) => format!("{planner} · roll 180°, pitch 0°, yaw as it is, in {frame}"),
            Motion::Named(_) => planner.to_owned(),
        })
    }

    fn is_defined_by(&self, field: &Field) -> bool {
        PLACES.contains(&field.name.as_str()) && self.reads(&field.name)
    }

    fn why_ignored(&self, field: &str) -> Option<&'static str> {
        let (its_fields, reason): (&[&str], _) = match self.motion()? {
            Motion::Relative(..) => (&["direction", "distance"], "the direction and distance come first"),
            Motion::Cartesian(_) => (&["cartesian_target", "frame_id"], "cartesian_target comes first"),
            Motion::Named(_) => (&["target"], "the move goes to a pose"),
        };
        let is_place = PLACES.contains(&field);
        (is_place && !its_fields.contains(&field)).then_some(reason)
    }

    fn problems(&self) -> Vec<Problem> {
        match self.motion() {
            None => {
                let needs = "a target, a cartesian_target, or a direction with a distance";
                vec![Problem::error("empty-move", format!("The move has nothing to do. It needs {needs}."))]
            }
            Some(Motion::Relative(..)) => Vec::new(),
            Some(Motion::Named(pose)) => Vec::from_iter(self.falls_through(pose)),
            Some(Motion::Cartesian(place)) => {
                cartesian_problem(place).into_iter().chain(self.falls_through("its cartesian_target")).collect()
            }
        }
    }

    fn end_pose(&self) -> Option<&str> {
        if let Motion::Named(pose) = self.motion()? { Some(pose) } else { None }
    }

    fn tip_move(&self) -> Option<TipMove<'_>> {
        let target = match self.motion()? {
            Motion::Relative(direction, metres) => TipTarget::Relative(direction.axis() * metres),
            Motion::Cartesian(place) => TipTarget::Cartesian { place, frame: self.frame_id.as_deref() },
            Motion::Named(_) => return None,
        };
        Some(TipMove { target, must_be_straight: self.must_be_straight() })
    }

    fn work_seconds(&self) -> f64 {
        match self.motion() {
            Some(Motion::Relative(_, metres)) => 0.5 + metres.abs() / STRAIGHT_METRES_PER_SECOND,
            Some(Motion::Cartesian(_)) => 3.0,
            _ => 0.5,
        }
    }

    fn fuses(&self) -> bool {
        true
    }
}

fn cartesian_problem(place: &[f64]) -> Option<Problem> {
    if ![3, 6].contains(&place.len()) {
        let message = format!("cartesian_target has {}; it needs 3 or 6.", text::count(place.len(), "number"));
        return Some(Problem::error("wrong-length", message));
    }
    if let Some(wide) = place[3..].iter().find(|degrees| degrees.abs() > WIDEST_DEGREES) {
        let message = format!("cartesian_target holds the angle {wide}, but each must be within ±{WIDEST_DEGREES}°.");
        return Some(Problem::error("out-of-range", message));
    }
    let far = place[..3].iter().find(|metres| metres.abs() > FARTHEST_METRES)?;
    let message = format!("cartesian_target holds {far}, which is more than {FARTHEST_METRES} m. It is in metres.");
    Some(Problem::error("out-of-range", message))
}
