//! Where the cell file says where a tag is, this file checks the move to that tag and the relative moves that follow
//! it, such as those within a rack.
//!
//! The camera still decides where the arm really goes. So these checks give findings, but no position for the preview.

use std::sync::Arc;

use foldhash::HashMap;
use glam::{DAffine3, DVec3};

use super::step_preview::{Angles, MAX_SOLVED_MOVES, StepPreview};
use crate::{
    cell::{Arm, Cell, SAMPLE_METRES},
    motion::{Reach, TipMove, TipTarget, contacts, frames, obstacles_at, reach, solve},
    steps::{Problem, Task},
};

/// The tool is meant to touch an obstacle that is this near the tag, since that is the rack or the station itself.
const OWN_OBSTACLE_METRES: f32 = 0.03;

/// Where the arm should stand, and the obstacles that its tool may touch there.
#[derive(Clone, PartialEq)]
pub struct Expected<'a> {
    joints: Angles,
    may_touch: Arc<[&'a str]>,
}

type ToolStartAndStep<'a> = (&'a str, Vec<u64>, &'a Task);

#[derive(Default)]
pub struct TagChecker<'a> {
    pub expected: Option<Expected<'a>>,
    known: HashMap<ToolStartAndStep<'a>, (Option<Expected<'a>>, StepPreview)>,
}

impl<'a> TagChecker<'a> {
    /// Checks a step that moves the arm. `from` is where it looks for its tag from, if that is known.
    pub fn check(
        &mut self,
        cell: &'a Cell,
        tool: &'a str,
        task: &'a Task,
        from: Option<&[f64]>,
    ) -> Option<&StepPreview> {
        let before = self.expected.take();
        if before.is_none() && task.step.aims_at().is_none() {
            return None;
        }
        let arm = cell.arm(tool)?;
        let aim =
            task.step.aims_at().and_then(|(tag, height)| place_of(cell, tag, height.or(cell.tools[tool].z_offset)));
        let shift = task.step.tip_move().filter(|it| matches!(it.target, TipTarget::Relative(_)));
        // If the start is not known, the arm is taken to look from the pose that the cell file gives for the tag.
        let usual =
            || cell.poses.get(cell.scan_pose_for(task.step.aims_at()?.0)?).filter(|it| it.len() == cell.joints.len());
        let start = if aim.is_some() {
            from.or_else(|| usual().map(Vec::as_slice))?
        } else {
            &shift.and(before.as_ref())?.joints[..]
        };
        let key = (tool, start.iter().map(|value| value.to_bits()).collect(), task);
        if self.known.len() >= MAX_SOLVED_MOVES && !self.known.contains_key(&key) {
            return None;
        }
        let (expected, found) = self.known.entry(key).or_insert_with(|| match (aim, shift.zip(before.as_ref())) {
            (Some(place), _) => {
                let may_touch = obstacles_at(arm, DVec3::from_slice(&place), OWN_OBSTACLE_METRES, &cell.scene);
                check_way(cell, arm, go_to(cell, arm, &place, start), may_touch.into(), "At the tag")
            }
            (None, Some((shift, before))) => {
                let way = reach(arm, shift, Some(start), &cell.poses);
                check_way(cell, arm, way, before.may_touch.clone(), "On the way from the tag")
            }
            (None, None) => Default::default(),
        });
        // A pick or a place makes further moves of its own, so the arm's position after it is not known.
        self.expected = expected.clone().filter(|_| task.step.sample_tag().is_none());
        Some(&*found).filter(|found| !found.problems.is_empty())
    }
}

fn place_of(cell: &Cell, tag: u32, height: Option<f64>) -> Option<Vec<f64>> {
    let given = cell.tag_places.iter().find(|place| place.tag == tag).map(|place| place.at.clone());
    let mut place = given.or_else(|| Some((cell.sample_place(tag)? + DVec3::Z * SAMPLE_METRES).to_array().into()))?;
    *place.get_mut(2)? += height.unwrap_or(0.0);
    Some(place)
}

/// If `place` gives no angles, the tip keeps the orientation that it had at the scan pose.
fn go_to(cell: &Cell, arm: &Arm, place: &[f64], start: &[f64]) -> Reach {
    match (arm.tip, place.len()) {
        (None, _) => Reach::Unknown,
        (Some(tip), 3) => {
            let target = DAffine3 { translation: DVec3::from_slice(place), ..frames(arm, start)[tip] };
            solve(arm, tip, target, start).map_or(Reach::Unreachable, Reach::Planned)
        }
        _ => {
            let target = TipTarget::Cartesian { place, frame: None };
            reach(arm, TipMove { target, must_be_straight: false }, Some(start), &cell.poses)
        }
    }
}

fn check_way<'a>(
    cell: &Cell,
    arm: &Arm,
    way: Reach,
    may_touch: Arc<[&'a str]>,
    place: &str,
) -> (Option<Expected<'a>>, StepPreview) {
    let mut found = StepPreview::default();
    let path = match way {
        Reach::Straight(path) => path,
        Reach::Planned(end) => vec![end],
        Reach::Unknown | Reach::MissingFrame(_) => Vec::new(),
        Reach::Unreachable => {
            let message = "If the tag is where the cell file says, no way was found for the arm to make this move.";
            found.problems.push(Problem::warning("unreachable", message));
            Vec::new()
        }
    };
    let is_of_tool = |name: &str| arm.link(name).is_some_and(|link| arm.chain(link).any(|it| it == arm.flange));
    let touched = path.iter().flat_map(|joints| contacts(arm, &frames(arm, joints), &cell.scene));
    for contact in touched.filter(|it| !(may_touch.contains(&it.obstacle.as_str()) && is_of_tool(&it.link))) {
        found.note_contact(contact, place);
    }
    (path.last().map(|joints| Expected { joints: joints.as_slice().into(), may_touch }), found)
}
