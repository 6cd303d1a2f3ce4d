//! Steps in plain words. A title speaks for some fields; every other field that the cell reads is
//! listed after it, so a value cannot be sent without being shown.

use serde::Deserialize;
use serde_json::Value;

use super::{
    DeclaredStep, Exchange, Field, FieldKind, Link, Motion, MoveTo, Pipetting, Plan, Planner, Repeat, Step, StepType,
    Task, Transfer, VialPipetting, ignored::is_read, plan::PlannedStep, validate::is_blank,
};
use crate::{
    cell::{Direction, VACUUM},
    text, visible,
};

/// Of text that the cell is never sent, such as a question. More would push the other rows out of sight.
const MOST_BYTES_QUOTED: usize = 1000;

#[derive(Debug, Clone, PartialEq)]
pub struct Wording {
    pub verb: String,
    pub object: String,
    pub details: Vec<String>,
}

impl Wording {
    /// Names and messages come from files and models, so nothing in them may break out of the row.
    fn new(verb: &str, object: &str, details: &[String]) -> Self {
        let details = details.iter().map(|detail| visible::in_row(detail)).collect();
        Self { verb: visible::in_row(verb), object: visible::in_row(object), details }
    }

    pub fn title(&self) -> String {
        format!("{} {}", self.verb, self.object).trim_end().to_owned()
    }

    pub fn detail(&self) -> String {
        self.details.join(" · ")
    }
}

/// `row` is an index into the queue's rows.
pub fn describe_row(row: usize, plan: &Plan) -> Wording {
    let (cell, steps, written) = (&plan.target.cell, plan.steps_of(row), &plan.queue.rows[row]);
    let task = written.task_in(cell).unwrap_or_else(|| Task::broken(&written.raw, cell));
    let mut wording = describe_task(&task, plan.steps[steps.clone()].first().filter(|_| !written.expands()), plan);
    if written.is_repeat() {
        wording.details.extend(plan.dropped_steps(row));
    } else if let Some(first) = steps.into_iter().find(|step| plan.steps[*step].joins_next) {
        wording.details.extend(shared_goal(first, plan));
    }
    wording
}

/// `step` is an index into the plan's steps.
pub fn describe_step(step: usize, plan: &Plan) -> Wording {
    let mut wording = describe_task(&plan.steps[step].task, Some(&plan.steps[step]), plan);
    wording.details.extend(shared_goal(step, plan));
    wording
}

/// If this is the first of a rack's moves that go to the cell together: which they are, and what that means for Stop.
fn shared_goal(step: usize, plan: &Plan) -> Option<String> {
    let is_first = plan.steps[step].joins_next && !step.checked_sub(1).is_some_and(|it| plan.steps[it].joins_next);
    let last = step + plan.steps[step..].iter().take_while(|step| step.joins_next).count();
    let is_one_motion = plan.steps[step..=last].iter().all(|step| step.task.step.fuses());
    let exception = if is_one_motion { "" } else { ", or just before or after the pipetting" };
    is_first.then(|| {
        format!(
            "steps {} to {} are one goal: Stop holds only after them{exception}",
            plan.number(step),
            plan.number(last)
        )
    })
}

/// `planned` is the task's place in the plan, if it has one. It tells the fitted tool and where the arm starts.
pub(super) fn describe_task(task: &Task, planned: Option<&PlannedStep>, plan: &Plan) -> Wording {
    let sent = task.fields();
    let unknown = sent.iter().filter(|(name, _)| *name != "task_type" && task.kind.field(name).is_none());
    let unknown = unknown.map(|(name, value)| format!("{name} {value}"));
    match &task.step {
        Step::Declared(step) => return describe_declared(step, &task.kind, planned, plan),
        Step::Broken => {
            let fields: Vec<_> = unknown.map(|field| text::capped(field, 120)).collect();
            return Wording::new(&text::capped(task.kind.title.clone(), 120), "", &fields);
        }
        _ => {}
    }
    let (verb, object, spoken_for) = title(&task.step);
    let tool = planned.map(|step| &*step.hand.tool);
    let mut details = Vec::from_iter(lead(&task.step));
    for field in task.kind.fields.iter().filter(|field| is_read(&task.step, &field.name)) {
        let given = sent.get(&field.name).filter(|value| !is_blank(value));
        if field.name == "z_offset" {
            details.extend(height(given.and_then(Value::as_f64), tool, plan));
            continue;
        }
        let moves_by_default = matches!(field.kind, FieldKind::Pose) || field.name == "forward_distance";
        let Some(value) = given.or(field.default.as_ref().filter(|_| moves_by_default)) else { continue };
        if !spoken_for.contains(&field.name.as_str()) {
            details.extend(detail(field, value, plan));
        } else if let (FieldKind::Pose, Some(name)) = (&field.kind, value.as_str()) {
            details.push(pose_values(name, plan));
        }
    }
    if tool == Some(VACUUM) && matches!(task.step, Step::PickSample(_) | Step::PickSpincoater(_)) {
        details.push("the cell does not check the grip".into());
    }
    details.extend(unknown);
    Wording::new(verb, &object, &details)
}

/// The cell adds `z_offset` to the target's height in `base_link`, and takes 0 to mean the tool's own offset.
fn height(z_offset: Option<f64>, tool: Option<&str>, plan: &Plan) -> Option<String> {
    let in_words =
        |metres: f64| format!("{} {}", text::millimetres(metres.abs()), if metres < 0.0 { "lower" } else { "higher" });
    if let Some(metres) = z_offset.filter(|metres| *metres != 0.0) {
        return Some(format!("{} in base_link", in_words(metres)));
    }
    match tool.and_then(|tool| plan.target.cell.tools.get(tool)) {
        Some(tool) => {
            let metres = tool.z_offset.filter(|metres| *metres != 0.0)?;
            Some(format!("{} in base_link, the tool's default", in_words(metres)))
        }
        None => Some("at the tool's default height".into()),
    }
}

/// The title has the required values, and the details the rest and the message that they make.
fn describe_declared(step: &DeclaredStep, kind: &StepType, planned: Option<&PlannedStep>, plan: &Plan) -> Wording {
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
    details.extend(continuous_joints(step, planned, plan));
    let tolerance = declaration.joint_target.as_ref().map(|target| target.tolerance_degrees);
    details.extend(tolerance.map(|degrees| format!("must end within {degrees}°")));
    let remarks = [
        (step.is_straight(), "straight in joint space, with no planner"),
        (declaration.is_service(), "a service: Stop cannot cancel it"),
        (plan.target.link == Link::Simulator && step.target_name().is_none(), "not modelled by the simulator"),
    ];
    details.extend(remarks.iter().filter(|(applies, _)| *applies).map(|(_, remark)| remark.to_string()));
    let message = declaration.message_in_words(&step.inputs(&plan.target.cell, &plan.poses, None));
    details.push(format!("calls {}{}{message}", declaration.server(), if message.is_empty() { "" } else { " with " }));
    Wording::new(&kind.title, &text::list(object), &details)
}

/// A pose alone does not tell which way a continuous joint turns to reach it.
fn continuous_joints(step: &DeclaredStep, planned: Option<&PlannedStep>, plan: &Plan) -> Vec<String> {
    let cell = &plan.target.cell;
    let way = match step.declaration.takes_shorter_way() {
        Some(true) => "the shorter way",
        Some(false) => "straight to its value",
        None => "either way",
    };
    if let Some(turns) = planned.and_then(|step| step.preview.turns.as_ref()) {
        return turns.iter().map(|(joint, degrees)| format!("{} turns {degrees:+.1}°", cell.joints[*joint])).collect();
    }
    let continuous = (0..cell.joints.len())
        .filter(|joint| step.declaration.way_matters() && cell.is_continuous(*joint) == Some(true));
    continuous.map(|joint| format!("{} turns {way} from where it is", cell.joints[joint])).collect()
}

type Title = (&'static str, String, &'static [&'static str]);

/// The fields that say what a built-in step does. The others say how.
pub(super) fn fields_in_title(step: &Step) -> &'static [&'static str] {
    title(step).2
}

fn title(step: &Step) -> Title {
    const WELL: &[&str] = &["position", "row", "col", "pipettor_operation", "volume_pct"];
    let well =
        || step.rack_macro().and_then(|(_, choice)| choice.well()).map(|well| well.to_string()).unwrap_or_default();
    match step {
        Step::MoveTo(step) => move_title(step),
        Step::PickSample(_) if looks_at_coater(step) => ("Pick sample", "where the detector finds it".into(), &[]),
        Step::PlaceSample(_) if looks_at_coater(step) => {
            ("Place sample", "where the detector finds its place".into(), &[])
        }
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
        Step::VisionMoveTo(own) => {
            let verb = if own.detect_only == Some(true) { "Look for" } else { "Find and move to" };
            let object = if looks_at_coater(step) {
                "what the detector finds".into()
            } else {
                format!("tag {}", own.vision.tag())
            };
            (verb, object, &["tag_id", "detect_only"])
        }
        Step::VisionScan(_) => ("Scan", "for tags".into(), &[]),
        Step::PickSpincoater(_) => ("Pick sample", "from the spin coater".into(), &[]),
        Step::PlaceSpincoater(_) => ("Place sample", "on the spin coater".into(), &[]),
        Step::VisionTask(_) if !is_read(step, "tag_id") => ("Vision task", String::new(), &[]),
        Step::VisionTask(step) => ("Vision task", format!("at tag {}", step.vision.tag()), &["tag_id"]),
        Step::Declared(_) | Step::Broken => unreachable!("`describe_task` words these"),
        Step::Wait(wait) => ("Wait", format!("{} s", wait.seconds.0), &["seconds"]),
        Step::Confirm(_) => ("Ask the operator", String::new(), &["message"]),
        Step::Repeat(repeat) => ("Repeat", repeat_title(repeat), &["count", "for_each", "tasks"]),
    }
}

/// The spin coater's detectors go by no tag.
fn looks_at_coater(step: &Step) -> bool {
    let uses_vision = !matches!(step, Step::PickSample(step) | Step::PlaceSample(step) if step.tag().is_none());
    uses_vision && !is_read(step, "tag_id")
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
                None | Some(Planner::Auto) => "the cell picks the planner",
                Some(Planner::Joint) => "joint move",
                Some(Planner::Cartesian) => "straight line, of which the cell accepts 90%",
                Some(Planner::Pilz) => "Pilz straight line",
                Some(Planner::PilzPtp) => "Pilz point to point",
            };
            let frame = step.frame_id.as_deref().unwrap_or("base_link");
            Some(match step.motion()? {
                Motion::Relative(..) if step.must_be_straight() => format!("{planner} · flange frame"),
                Motion::Relative(..) if step.planning_type == Some(Planner::PilzPtp) => {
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
        Step::PickSample(step) | Step::PlaceSample(step) if step.tag().is_some() && step.scan_pose.is_none() => {
            Some("looks from where the arm is, and does not retreat".into())
        }
        Step::VisionMoveTo(step) if step.detect_only == Some(true) => {
            Some("reports the place, and does not go there".into())
        }
        Step::Confirm(confirm) => Some(format!("“{}”", text::capped(confirm.message.clone(), MOST_BYTES_QUOTED))),
        _ => None,
    }
}

fn detail(field: &Field, value: &Value, plan: &Plan) -> Option<String> {
    Some(format!("{} {}", field.label, value_in_words(field, value, plan)?))
}

/// With its unit, and a pose with its angles. None for a value that does not fit the field.
pub(super) fn value_in_words(field: &Field, value: &Value, plan: &Plan) -> Option<String> {
    let pose = |name: &Value| name.as_str().map(|name| format!("{name} ({})", pose_values(name, plan)));
    Some(match &field.kind {
        FieldKind::Cartesian => {
            let numbers = value.as_array()?.iter().filter_map(Value::as_f64).enumerate();
            let numbers = numbers.map(|(index, it)| if index < 3 { text::millimetres(it) } else { format!("{it}°") });
            format!("({})", text::list(numbers))
        }
        FieldKind::Number { unit, .. } => unit.show(value.as_f64()?),
        FieldKind::Pose => pose(value)?,
        FieldKind::Poses => text::list(value.as_array().filter(|names| !names.is_empty())?.iter().filter_map(pose)),
        FieldKind::Flag => (if value == true { "yes" } else { "no" }).to_owned(),
        FieldKind::Colour => format!("red {}, green {}, blue {}", value["r"], value["g"], value["b"]),
        FieldKind::Choice(_)
            if field.name.ends_with("direction")
                && let Ok(way) = Direction::deserialize(value) =>
        {
            way.to_string()
        }
        _ => text::plain(value),
    })
}

fn pose_values(name: &str, plan: &Plan) -> String {
    let cell = &plan.target.cell;
    match (plan.queue.poses.get(name), cell.poses.get(name)) {
        // Such a pose is an error, and its values could be thousands.
        (Some(own), _) if own.len() != cell.joints.len() => {
            format!("the queue's own, of {}", text::count(own.len(), "value"))
        }
        (Some(own), registry) if registry != Some(own) => format!("the queue's own {}", text::degrees(own)),
        (_, Some(registry)) => text::degrees(registry),
        _ if cell.planner_states.contains_key(name) => "a state that the cell's planner knows".into(),
        _ => "unknown pose".into(),
    }
}
