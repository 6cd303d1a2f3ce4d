//! Steps in plain words. A title speaks for some fields; every other field that the cell reads is
//! listed after it, so a value cannot be sent without being shown.

use serde::Deserialize;
use serde_json::Value;

use super::{
    DeclaredStep, Exchange, Field, FieldKind, Link, Motion, MoveTo, Pipetting, Plan, Planner, Repeat, Row, Step,
    StepType, Task, Transfer, VialPipetting, step_type, task::is_read, validate::is_blank,
};
use crate::{cell::Direction, text};

#[derive(Debug, Clone, PartialEq)]
pub struct Wording {
    pub verb: String,
    pub object: String,
    pub details: Vec<String>,
}

impl Wording {
    pub fn title(&self) -> String {
        format!("{} {}", self.verb, self.object).trim_end().to_owned()
    }

    pub fn detail(&self) -> String {
        self.details.join(" · ")
    }
}

pub fn describe_row(row: &Row, plan: &Plan) -> Wording {
    let cell = &plan.target.cell;
    row.task_in(cell).map(|task| describe_task(&task, plan)).unwrap_or_else(|| {
        let name = row.raw.get("task_type").and_then(Value::as_str).unwrap_or("Step");
        let fields = row.raw.iter().filter(|(name, _)| *name != "task_type");
        Wording {
            verb: step_type(name, cell).map_or(name.to_owned(), |kind| kind.title.clone()),
            object: String::new(),
            details: fields.map(|(name, value)| text::capped(format!("{name} {value}"), 120)).collect(),
        }
    })
}

pub fn describe_task(task: &Task, plan: &Plan) -> Wording {
    if let Step::Declared(step) = &task.step {
        return describe_declared(step, &task.kind, plan);
    }
    let (verb, object, spoken_for) = title(&task.step);
    let mut details = Vec::from_iter(lead(&task.step));
    let sent = task.fields();
    for field in task.kind.fields.iter().filter(|field| is_read(&task.step, &field.name)) {
        let given = sent.get(&field.name).filter(|value| !is_blank(value));
        let moves_by_default = matches!(field.kind, FieldKind::Pose) || field.name == "forward_distance";
        let Some(value) = given.or(field.default.as_ref().filter(|_| moves_by_default)) else { continue };
        if !spoken_for.contains(&field.name.as_str()) {
            details.extend(detail(field, value, plan));
        } else if let (FieldKind::Pose, Some(name)) = (&field.kind, value.as_str()) {
            details.push(pose_values(name, plan));
        }
    }
    let unknown = sent.iter().filter(|(name, _)| *name != "task_type" && task.kind.field(name).is_none());
    details.extend(unknown.map(|(name, value)| format!("{name} {value}")));
    Wording { verb: verb.to_owned(), object, details }
}

/// The title has the required values, and the details the rest and the message that they make.
fn describe_declared(step: &DeclaredStep, kind: &StepType, plan: &Plan) -> Wording {
    let (declaration, mut object, mut details) = (&step.declaration, Vec::new(), Vec::new());
    for (field, value) in kind.fields.iter().zip(step.values.values()) {
        match (&field.kind, value.as_str()) {
            _ if !field.required => details.extend(detail(field, value, plan)),
            (FieldKind::Pose, Some(pose)) => {
                object.push(pose.to_owned());
                details.push(pose_values(pose, plan));
            }
            (FieldKind::Choice(_), Some(choice)) => object.push(choice.to_owned()),
            _ => object.extend(detail(field, value, plan)),
        }
    }
    let remarks = [
        (step.is_straight(), "straight in joint space, with no planner"),
        (declaration.is_service(), "a service: Stop cannot cancel it"),
        (plan.target.link == Link::Simulator && step.target_name().is_none(), "not modelled by the simulator"),
    ];
    details.extend(remarks.iter().filter(|(applies, _)| *applies).map(|(_, remark)| remark.to_string()));
    let message = declaration.message_in_words(&step.inputs(&plan.target.cell, &plan.poses, None));
    details.push(format!("calls {}{}{message}", declaration.server(), if message.is_empty() { "" } else { " with " }));
    Wording { verb: kind.title.clone(), object: text::list(object), details }
}

type Title = (&'static str, String, &'static [&'static str]);

fn title(step: &Step) -> Title {
    const WELL: &[&str] = &["position", "row", "col", "pipettor_operation", "volume_pct"];
    let well =
        || step.rack_macro().and_then(|(_, choice)| choice.well()).map(|well| well.to_string()).unwrap_or_default();
    match step {
        Step::MoveTo(step) => move_title(step),
        Step::PickSample(step) => transfer_title("Pick sample", step),
        Step::PlaceSample(step) => transfer_title("Place sample", step),
        Step::EndEffector(step) => ("Set tool", format!("to {}", step.end_effector_action), &["end_effector_action"]),
        Step::ToolExchange(step) => {
            let (verb, way) = if step.operation == Exchange::Dock { ("Dock", "in") } else { ("Load", "from") };
            (
                verb,
                format!("{} {way} dock {}", step.gripper.0, step.dock_number),
                &["operation", "gripper", "dock_number"],
            )
        }
        Step::Pipettor(step) => {
            let volume = || format!("{} of the stroke", text::percent(step.volume_pct.map_or(0.0, |volume| volume.0)));
            let (verb, object) = match step.operation {
                Pipetting::Suck => ("Draw up", volume()),
                Pipetting::Expel => ("Dispense", volume()),
                Pipetting::EjectTip => ("Eject", "the tip".into()),
                Pipetting::SetLed => ("Set", "the pipettor's LED".into()),
            };
            (verb, object, &["operation", "volume_pct"])
        }
        Step::PickupTip(_) => ("Pick up tip", well(), WELL),
        Step::PickupVial(vial) => match (vial.pipettor_operation, text::percent(vial.volume())) {
            (Some(VialPipetting::Suck), volume) => ("Draw up", format!("{volume} from vial {}", well()), WELL),
            (Some(VialPipetting::Expel), volume) => ("Dispense", format!("{volume} into vial {}", well()), WELL),
            (None, _) => ("Dip into", format!("vial {}", well()), WELL),
        },
        Step::VisionMoveTo(step) => {
            let verb = if step.detect_only == Some(true) { "Look for" } else { "Find and move to" };
            (verb, format!("tag {}", step.vision.tag()), &["tag_id", "detect_only"])
        }
        Step::VisionScan(_) => ("Scan", "for tags".into(), &[]),
        Step::PickSpincoater(_) => ("Pick sample", "from the spin coater".into(), &[]),
        Step::PlaceSpincoater(_) => ("Place sample", "on the spin coater".into(), &[]),
        Step::VisionTask(step) => ("Vision task", format!("at tag {}", step.vision.tag()), &["tag_id"]),
        Step::Declared(_) => unreachable!("`describe_declared` words it"),
        Step::Wait(wait) => ("Wait", format!("{} s", wait.seconds.0), &["seconds"]),
        Step::Confirm(_) => ("Ask the operator", String::new(), &["message"]),
        Step::Repeat(repeat) => ("Repeat", repeat_title(repeat), &["count", "for_each", "tasks"]),
    }
}

fn move_title(step: &MoveTo) -> Title {
    let (verb, object) = match step.motion() {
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
    (verb, object, &["target", "direction", "distance", "cartesian_target", "frame_id", "planning_type"])
}

fn transfer_title(verb: &'static str, step: &Transfer) -> Title {
    match (step.tag(), &step.target_pose) {
        (None, Some(pose)) => (verb, format!("at {}", pose.0), &["use_vision", "target_pose"]),
        (tag, _) => (verb, format!("at tag {}", tag.unwrap_or_default()), &["use_vision", "tag_id"]),
    }
}

fn repeat_title(repeat: &Repeat) -> String {
    let body = text::count(repeat.tasks.len(), "step");
    let Some(lists) = &repeat.for_each else { return format!("{body} {}", text::count(repeat.rounds(), "time")) };
    let each = lists.iter().map(|(name, values)| format!("{name} {}", text::capped(super::show_values(values), 2000)));
    format!("{body} for {}", each.collect::<Vec<_>>().join(" with "))
}

/// The first detail: how the step goes about it.
fn lead(step: &Step) -> Option<String> {
    match step {
        Step::MoveTo(step) => {
            let planner = match step.planning_type {
                None => "the cell picks the planner",
                Some(Planner::Joint) => "joint move",
                Some(Planner::Cartesian) => "straight line",
                Some(Planner::Pilz) => "Pilz straight line",
                Some(Planner::PilzPtp) => "Pilz point to point",
            };
            let frame = step.frame_id.as_deref().unwrap_or("base_link");
            Some(match step.motion()? {
                Motion::Relative(..) => format!("{planner} · flange frame"),
                Motion::Cartesian([_, _, _, roll, pitch, yaw]) => {
                    format!("{planner} · roll {roll}°, pitch {pitch}°, yaw {yaw}° in {frame}")
                }
                Motion::Cartesian(_) => format!("{planner} · roll 180°, pitch 0°, yaw as it is, in {frame}"),
                Motion::Named(_) => planner.to_owned(),
            })
        }
        Step::PickSample(step) | Step::PlaceSample(step) if step.tag().is_some() && step.scan_pose.is_none() => {
            Some("looks from where the arm is".into())
        }
        Step::Confirm(confirm) => Some(format!("“{}”", confirm.message)),
        _ => None,
    }
}

fn detail(field: &Field, value: &Value, plan: &Plan) -> Option<String> {
    let pose = |name: &Value| name.as_str().map(|name| format!("{name} ({})", pose_values(name, plan)));
    let shown = match &field.kind {
        FieldKind::Number { unit, .. } => unit.show(value.as_f64()?),
        FieldKind::Pose => pose(value)?,
        FieldKind::Poses => text::list(value.as_array().filter(|names| !names.is_empty())?.iter().filter_map(pose)),
        FieldKind::Flag => (if value == true { "yes" } else { "no" }).to_owned(),
        FieldKind::Colour => format!("red {}, green {}, blue {}", value["r"], value["g"], value["b"]),
        FieldKind::Choice(_)
            if field.name == "offset_direction"
                && let Ok(way) = Direction::deserialize(value) =>
        {
            way.to_string()
        }
        _ => text::plain(value),
    };
    Some(format!("{} {shown}", field.label))
}

fn pose_values(name: &str, plan: &Plan) -> String {
    let cell = &plan.target.cell;
    match (plan.queue.poses.get(name), cell.poses.get(name)) {
        (Some(own), registry) if registry != Some(own) => format!("the queue's own {}", text::degrees(own)),
        (_, Some(registry)) => text::degrees(registry),
        _ if cell.planner_states.contains_key(name) => "a state that the cell's planner knows".into(),
        _ => "unknown pose".into(),
    }
}
