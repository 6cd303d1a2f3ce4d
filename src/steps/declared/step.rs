//! This file gives a declared step its wording and its checks.

use super::{DeclaredStep, Sending};
use crate::{
    cell::{Cell, Well, in_degrees_or_mm},
    deck::{Handling, Place},
    project::{Declaration, Endpoint},
    steps::{
        Check, Field, FieldKind, Grip, HandlingContext, HeldItems, Problem, Runs, STEP_FAILED, Step, Surroundings,
        Task, Wording, problem::unknown_place, with_placeholders_in_text, words::Title,
    },
    text,
};

impl Step for DeclaredStep {
    fn runs(&self) -> Runs<'_> {
        Runs::AsCall(self)
    }

    fn server(&self) -> Option<&std::sync::Arc<Declaration>> {
        Some(&self.declaration)
    }

    fn title(&self) -> Title {
        Title::new(self.declaration.title.clone(), "", &[])
    }

    /// The title holds the required values. The details hold the other values, and the message that is sent.
    fn wording(&self, task: &Task, surroundings: &Surroundings) -> Wording {
        let (declaration, mut object, mut details) = (&self.declaration, Vec::new(), Vec::new());
        for (field, value) in task.known_fields().iter().zip(self.values.values()) {
            match (&field.kind, value.as_str()) {
                _ if !field.required => details.extend(field.detail(value, surroundings)),
                (FieldKind::Pose, Some(pose)) => {
                    object.push(pose.to_owned());
                    details.extend(surroundings.pose_values(pose));
                }
                (FieldKind::Poses, _) => {
                    let names = value.as_array().into_iter().flatten().map(text::plain).collect::<Vec<_>>();
                    object.push(names.join(", then "));
                    details
                        .extend(field.value_in_words(value, surroundings).filter(|words| *words != text::list(&names)));
                }
                (FieldKind::Choice(_), Some(choice)) => object.push(choice.to_owned()),
                _ => object.extend(field.detail(value, surroundings)),
            }
        }
        details.extend(
            (!declaration.outputs.is_empty()).then(|| format!("gives {}", text::list(declaration.outputs.keys()))),
        );
        let place = self.place.as_ref().map(|it| it.place.label(&surroundings.cell.stations));
        details.extend(
            place
                .or(declaration.station.as_ref().map(|station| format!("the {station}")))
                .map(|place| format!("at {place}")),
        );
        details.extend(self.continuous_joints(surroundings));
        details.extend(self.limits_in_words(surroundings.cell));
        let remarks = [
            (self.is_straight(), "straight in joint space, with no planner"),
            (declaration.endpoint() == Endpoint::Service, "a service: Stop cannot cancel it"),
            (declaration.endpoint() == Endpoint::Topic, "a topic: nothing confirms that it was acted on"),
            (
                surroundings.is_simulator && self.target_name().is_none() && declaration.outputs.is_empty(),
                "not modelled by the simulator",
            ),
        ];
        details.extend(remarks.iter().filter(|(applies, _)| *applies).map(|(_, remark)| remark.to_string()));
        let message =
            declaration.message_in_words(&self.inputs(surroundings.cell, surroundings.used_poses, Sending::default()));
        details.push(format!(
            "{} {}{}{message}",
            if declaration.endpoint() == Endpoint::Topic { "publishes to" } else { "calls" },
            declaration.server(),
            if message.is_empty() { "" } else { " with " }
        ));
        Wording::new(&Title { object: text::list(object), ..self.title() }, &details)
    }

    fn is_defined_by(&self, field: &Field) -> bool {
        field.required
    }

    fn check(&self, check: &mut Check) {
        let (cell, tool) = (check.cell, &check.held.tool);
        let arm = cell.arm(tool);
        if let Err(cause) = self.call(cell, check.poses, Sending::default()) {
            check.error("out-of-range", format!("{cause}."));
        }
        if self.seconds() > self.declaration.timeout_seconds && self.declaration.station.is_some() {
            check.error(
                "out-of-range",
                format!("It takes longer than its timeout of {} s.", self.declaration.timeout_seconds),
            );
        }
        let effects = &self.declaration.effects;
        for written in effects.takes.iter().chain(&effects.puts).map(|text| self.filled(text)) {
            if !Place::in_cell(&written, cell).is_in(cell, &[]) {
                check.problems.push(unknown_place(&written, cell));
            }
        }
        if let Some(Err(problem)) = self.used_well(cell) {
            check.problems.push(problem);
        }
        if self.declaration.joint_target.is_some() && self.target_name().is_none() {
            check.error("missing-field", "The step needs at least one pose.");
        }
        if self.declaration.sends_unchecked_trajectory() {
            let message =
                "The step has no joint_target, so its trajectory is checked against no limit and no obstacle.";
            check.problems.push(Problem::warning("unchecked", message).for_a_person());
        }
        let sends_pose = self.declaration.parameters.values().any(|it| it.kind.is_pose());
        if let Some(joint) = cell.joint_in_wrong_unit(tool).filter(|_| sends_pose) {
            let why = match cell.poses_hold_only_angles {
                _ if cell.slides(joint) => "turns, but robot.sliding_joints in the cell file lists it",
                true => "slides, and the orchestrator's poses can hold only angles",
                false => "slides. List it under robot.sliding_joints in the cell file, and give its values in metres",
            };
            check.error("sliding-joint", format!("{} {why}.", cell.joints[joint]));
        }
        if sends_pose && !cell.knows_joint_units {
            let message = "The robot description cannot be read, so it is not known whether a pose holds angles or \
                           lengths. Mend it, or list robot.sliding_joints in the cell file: [] if no joint slides.";
            check.error("sliding-joint", message);
        }
        for (slides, unit) in [(false, "deg/s"), (true, "mm/s")] {
            if self.declaration.top_speed(&self.values, slides).is_some() && !cell.sliding.contains(&slides) {
                let kind = if slides { "slides" } else { "turns" };
                check.warn("not-honoured", format!("The speed in {unit} changes nothing, since no joint {kind}."));
            }
            let speeds = arm.iter().flat_map(|arm| arm.speeds.iter().enumerate());
            let limit =
                speeds.filter(|(joint, _)| cell.slides(*joint) == slides).filter_map(|(_, it)| *it).reduce(f64::min);
            if let Some(limit) = limit.filter(|limit| self.declaration.top_speed(&self.values, slides) > Some(*limit)) {
                let limit = in_degrees_or_mm(limit, slides);
                check.error(
                    "too-fast",
                    format!("The speed is above the {limit:.0} {unit} that the arm's slowest joint allows."),
                );
            }
        }
        let is_unchecked = self.is_straight() && !(arm.is_some() && cell.has_scene);
        if is_unchecked && cell.unchecked_with(tool).is_empty() && check.said_once.insert("unguarded move") {
            let lacking = if arm.is_none() { "robot description" } else { "scene" };
            let message = format!(
                "No planner guards this move or those like it, and there is no {lacking} to check them against."
            );
            check.warn("unchecked", message);
        }
    }

    fn apply(&self, held: &mut HeldItems, _: &Cell) {
        let effects = &self.declaration.effects;
        if effects.takes.is_some() || effects.puts.is_some() {
            held.sample = if effects.puts.is_some() { Grip::Empty } else { Grip::Holding };
        }
    }

    fn handlings(&self, at: &HandlingContext) -> Vec<Handling> {
        let (effects, place) = (&self.declaration.effects, |text| Place::in_cell(&self.filled(text), at.cell));
        let takes = effects.takes.iter().map(|from| Handling::Takes { from: place(from), name: None });
        let puts = effects.puts.iter().map(|to| Handling::Puts(place(to)));
        takes.chain(puts).chain(self.used_well(at.cell).and_then(Result::ok)).collect()
    }

    fn harmless_errors(&self) -> &'static [&'static str] {
        if self.declaration.safe_to_retry { &[STEP_FAILED] } else { &[] }
    }

    fn moves_arm(&self) -> bool {
        self.declaration.moves_arm
    }

    fn end_pose(&self) -> Option<&str> {
        self.target_name()
    }

    fn work_seconds(&self) -> f64 {
        self.seconds()
    }
}

impl DeclaredStep {
    /// The tolerances, and the speed of each joint that the step's own values do not give.
    fn limits_in_words(&self, cell: &Cell) -> Vec<String> {
        let Some(target) = &self.declaration.joint_target else { return Vec::new() };
        let speeds = self.top_speeds(cell).unwrap_or_default().into_iter().enumerate();
        let usual = speeds.filter(|(joint, _)| self.declaration.top_speed(&self.values, cell.slides(*joint)).is_none());
        let usual = usual.filter_map(|(joint, speed)| {
            Some(format!("{} at up to {}/s", cell.joints[joint], cell.rounded_value(joint, speed?, 1)))
        });
        let tolerances =
            [(false, format!("{}°", target.tolerance_degrees)), (true, format!("{} mm", target.tolerance_mm))];
        let tolerances =
            tolerances.into_iter().filter(|(slides, _)| cell.sliding.contains(slides)).map(|(_, words)| words);
        usual.chain([format!("must end within {}", tolerances.collect::<Vec<_>>().join(" and "))]).collect()
    }

    fn filled(&self, text: &str) -> String {
        with_placeholders_in_text(text, |name| self.values.get(name))
    }

    fn used_well(&self, cell: &Cell) -> Option<Result<Handling, Problem>> {
        let uses = self.declaration.effects.uses.as_ref()?;
        let (rack, label) = (self.filled(&uses.rack), self.filled(&uses.well));
        let Some(grid) = cell.grids.get(&rack) else {
            return Some(Err(Problem::error("no-rack", format!("The cell file has no grid for the rack {rack}."))));
        };
        Some(match Well::from_label(&label).filter(|well| grid.has(*well)) {
            Some(well) => Ok(Handling::Uses { rack: rack.into(), well, is_spent: true }),
            None => Err(Problem::error("well-outside-rack", format!("\"{label}\" is not a well of the {rack}."))),
        })
    }

    /// Says which way each continuous joint turns, which a pose alone does not tell.
    fn continuous_joints(&self, surroundings: &Surroundings) -> Vec<String> {
        let cell = surroundings.cell;
        let way = match self.declaration.takes_shorter_way() {
            Some(true) => "the shorter way",
            Some(false) => "straight to its value",
            None => "either way",
        };
        if let Some(turns) = surroundings.turns {
            return turns
                .iter()
                .map(|(joint, degrees)| format!("{} turns {degrees:+.1}°", cell.joints[*joint]))
                .collect();
        }
        let continuous = (0..cell.joints.len())
            .filter(|joint| self.declaration.way_matters() && cell.is_continuous(*joint) == Some(true));
        continuous.map(|joint| format!("{} turns {way} from where it is", cell.joints[joint])).collect()
    }
}
