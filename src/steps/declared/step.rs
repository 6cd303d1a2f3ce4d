//! This file gives a declared step its wording and its checks.

use super::DeclaredStep;
use crate::{
    project::ParameterKind,
    steps::{Check, Field, FieldKind, Runs, Step, Surroundings, Task, Wording, words::Title},
    text,
};

impl Step for DeclaredStep {
    fn runs(&self) -> Runs<'_> {
        Runs::AsCall(self)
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
                    details.push(surroundings.pose_values(pose));
                }
                (FieldKind::Choice(_), Some(choice)) => object.push(choice.to_owned()),
                _ => object.extend(field.detail(value, surroundings)),
            }
        }
        details.extend(self.continuous_joints(surroundings));
        let tolerance = declaration.joint_target.as_ref().map(|target| target.tolerance_degrees);
        details.extend(tolerance.map(|degrees| format!("must end within {degrees}°")));
        let remarks = [
            (self.is_straight(), "straight in joint space, with no planner"),
            (declaration.is_service(), "a service: Stop cannot cancel it"),
            (surroundings.is_simulator && self.target_name().is_none(), "not modelled by the simulator"),
        ];
        details.extend(remarks.iter().filter(|(applies, _)| *applies).map(|(_, remark)| remark.to_string()));
        let message = declaration.message_in_words(&self.inputs(surroundings.cell, surroundings.used_poses, None));
        details.push(format!(
            "calls {}{}{message}",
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
        if let Err(cause) = self.call(cell, check.poses, None) {
            check.error("out-of-range", format!("{cause}."));
        }
        let sends_pose = self.declaration.parameters.values().any(|it| it.kind == ParameterKind::Pose);
        let drives = arm.iter().flat_map(|arm| &arm.links).filter_map(|link| link.drive.as_ref());
        let sliding = drives.filter(|drive| drive.slides && !drive.mimics).find_map(|drive| drive.joint);
        if let Some(joint) = sliding.filter(|_| sends_pose) {
            check.error("sliding-joint", format!("{} slides, and a pose can hold only angles.", cell.joints[joint]));
        }
        let limit = arm.and_then(|arm| arm.speeds.iter().flatten().copied().reduce(f64::min));
        if let Some((speed, limit)) = self.declaration.top_speed(&self.values).zip(limit)
            && speed > limit
        {
            let message = format!("The speed is above the {limit:.0} deg/s that the arm's slowest joint allows.");
            check.warn("too-fast", message);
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

    fn moves_arm(&self) -> bool {
        self.declaration.moves_arm
    }

    fn end_pose(&self) -> Option<&str> {
        self.target_name()
    }

    fn work_seconds(&self) -> f64 {
        self.declaration.seconds
    }
}

impl DeclaredStep {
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
