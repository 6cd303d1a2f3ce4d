//! A `GripperMove` closes or opens the gripper that `[gripper]` names, through its action or a declared step.

use std::sync::Arc;

use serde_json::json;

use super::{GripTest, NOTHING_GRIPPED, arm_move::gap};
use crate::{
    cell::{Cell, JointLine},
    deck::{Handling, Place},
    project::{Declaration, GripperSettings},
    steps::{
        Check, DeclaredStep, Grip, HandlingContext, HeldItems, Problem, Runs, Sending, SimulatedFailure, Step,
        Surroundings, Task, Wording, World, declared, words::Title,
    },
};

/// Why the gripper is worked.
#[derive(Debug, Clone)]
pub(super) enum Purpose {
    /// A person or a queue has asked for just this.
    Alone {
        closes: bool,
    },
    OpensForPick,
    /// These two happen at the start of the line, which leads out of the place.
    Takes(Place, JointLine),
    Puts(Place, JointLine),
    /// Only by closing again can a gripper that stalls tell that it still holds its sample.
    ChecksGrip,
}

#[derive(Debug)]
pub(super) struct GripperMove {
    call: DeclaredStep,
    purpose: Purpose,
}

impl GripperMove {
    pub fn task(cell: &Cell, purpose: Purpose) -> Result<Arc<Task>, Problem> {
        let closes = matches!(purpose, Purpose::Alone { closes: true } | Purpose::Takes(..) | Purpose::ChecksGrip);
        let call = match cell.device_servers.get(GripperSettings::server_name(closes)) {
            Some(server) => DeclaredStep { place: None, declaration: server.clone(), values: Default::default() },
            None => declared_step(cell, closes)
                .map_err(|cause| Problem::error("missing-field", format!("Under [gripper]: {cause}")))?,
        };
        let step = Self { call, purpose };
        let Title { verb, object, .. } = step.title();
        let title = format!("{verb} {object}");
        let sent = json!({"task_type": if closes { "grip" } else { "release" }, "title": title.trim_end()});
        Ok(Task::of_part(Box::new(step), sent, &title))
    }
}

fn declared_step(cell: &Cell, closes: bool) -> Result<DeclaredStep, String> {
    let step = cell.gripper.as_ref().and_then(|gripper| gripper.declared_step(closes)).unwrap_or_default();
    let declaration =
        step.get("task_type").and_then(|name| cell.declared.get(name.as_str()?)).ok_or("no step is named.")?;
    let task = Task::of_kind(declared::kind(declaration), &step).map_err(|problems| problems[0].message.clone())?;
    task.step.as_call().cloned().ok_or_else(String::new)
}

impl Step for GripperMove {
    fn runs(&self) -> Runs<'_> {
        Runs::AsCall(&self.call)
    }

    fn server(&self) -> Option<&Arc<Declaration>> {
        Some(&self.call.declaration)
    }

    fn title(&self) -> Title {
        match &self.purpose {
            Purpose::Alone { closes: true } => Title::new("Close the gripper", "", &[]),
            Purpose::Alone { closes: false } | Purpose::OpensForPick => Title::new("Open the gripper", "", &[]),
            Purpose::Takes(place, _) => Title::new("Grip", format!("at {place}"), &[]),
            Purpose::Puts(place, _) => Title::new("Release", format!("at {place}"), &[]),
            Purpose::ChecksGrip => Title::new("Check the grip", "", &[]),
        }
    }

    fn wording(&self, _: &Task, surroundings: &Surroundings) -> Wording {
        let declaration = &self.call.declaration;
        let message = declaration.message_in_words(&self.call.inputs(
            surroundings.cell,
            surroundings.used_poses,
            Sending::default(),
        ));
        let call = format!("calls {}{}{message}", declaration.server(), if message.is_empty() { "" } else { " with " });
        Wording::new(&self.title(), &[call])
    }

    fn check(&self, check: &mut Check) {
        self.call.check(check);
    }

    fn apply(&self, held: &mut HeldItems, _: &Cell) {
        held.sample = match self.purpose {
            Purpose::Takes(..) => Grip::Holding,
            Purpose::Puts(..) | Purpose::Alone { closes: false } => Grip::Empty,
            Purpose::Alone { closes: true } if held.sample != Grip::Holding => Grip::Unknown,
            Purpose::Alone { .. } | Purpose::OpensForPick | Purpose::ChecksGrip => held.sample,
        };
    }

    fn handlings(&self, at: &HandlingContext) -> Vec<Handling> {
        let here = || at.near?.place().map(|place| place.at_pose_in(at.cell));
        Vec::from_iter(match &self.purpose {
            Purpose::Takes(place, _) => Some(Handling::Takes { from: place.clone(), name: None }),
            Purpose::Puts(place, _) => Some(Handling::Puts(place.clone())),
            Purpose::Alone { closes: true } => Some(match here() {
                Some(from) if from.station(&at.cell.stations).is_some() => Handling::Takes { from, name: None },
                place => Handling::Grasps(place),
            }),
            Purpose::Alone { closes: false } => Some(Handling::Releases(here())),
            Purpose::OpensForPick | Purpose::ChecksGrip => None,
        })
    }

    fn why_not_from(&self, cell: &Cell, joints: Option<&[f64]>) -> Option<String> {
        let (Purpose::Takes(place, way_out) | Purpose::Puts(place, way_out)) = &self.purpose else { return None };
        let Some(joints) = joints else {
            return Some(format!("the joints are not live, so the tool may not be at {place}"));
        };
        gap(cell, joints, &way_out[0], 2.0).map(|gap| format!("{gap} from {place}"))
    }

    fn grip_test(&self) -> Option<GripTest> {
        match self.purpose {
            Purpose::Takes(..) => Some(GripTest::Finds),
            Purpose::ChecksGrip => Some(GripTest::Keeps),
            Purpose::Alone { .. } | Purpose::OpensForPick | Purpose::Puts(..) => None,
        }
    }

    fn harmless_errors(&self) -> &'static [&'static str] {
        if matches!(self.purpose, Purpose::Takes(..)) { &[NOTHING_GRIPPED] } else { &[] }
    }

    fn moves_arm(&self) -> bool {
        false
    }

    fn grips_or_releases(&self) -> bool {
        true
    }

    fn simulate(&self, world: &mut World) -> Result<(), SimulatedFailure> {
        match &self.purpose {
            Purpose::Takes(place, _) => world.take_from(place),
            Purpose::Puts(place, _) => world.put_at(place),
            Purpose::Alone { closes: false } | Purpose::OpensForPick => world.held = None,
            Purpose::Alone { closes: true } | Purpose::ChecksGrip => {}
        }
        Ok(())
    }
}
