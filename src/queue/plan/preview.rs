//! The preview follows the arm through a plan, as far as that can be known, and checks where it goes.

use super::step_preview::{Angles, MAX_SOLVED_MOVES, StepPreview};
use super::{
    Follows, Plan,
    check_tags::{Expected, TagChecker},
};
use crate::{
    cell::{Arm, Cell, Poses},
    motion::{
        Contact, Reach, TipMove, TipTarget, contacts, fixed_link_at, fixed_point, frames, joint_line, longest_reach,
        outside_limits, reach, station_around, ways_from_anywhere, widest_move,
    },
    steps::{ArmMove, DeclaredStep, Problem, Task},
};
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

type ToolStartAndStep<'a> = (&'a str, Option<Vec<u64>>, &'a Task);

/// Branches of relative moves can double the places where the arm may be at each fork. Only this many are followed.
const MOST_POSITIONS: usize = 16;

/// Every place where the arm may be: its joints if they are known, and where it should stand after a move to a tag.
#[derive(Clone)]
pub(super) struct Positions<'a>(Vec<(Option<Angles>, Option<Expected<'a>>)>);

impl Positions<'_> {
    pub fn of(Follows { joints, other_joints, .. }: Follows) -> Self {
        Self(
            [joints]
                .into_iter()
                .chain(other_joints.into_iter().map(Some))
                .map(|at| (at.map(Into::into), None))
                .collect(),
        )
    }

    pub fn joints(&self) -> Vec<Option<Vec<f64>>> {
        self.0.iter().map(|(at, _)| at.as_deref().map(<[f64]>::to_vec)).collect()
    }

    pub fn join(&mut self, other: Self) -> Option<Problem> {
        let new = Vec::from_iter(other.0.into_iter().filter(|position| !self.0.contains(position)));
        self.0.extend(new);
        if self.0.len() <= MOST_POSITIONS {
            return None;
        }
        self.0 = vec![(None, None)];
        let cause = format!("The arm may be in more than {MOST_POSITIONS} places after this");
        Some(Problem::warning("unchecked", format!("{cause}, so its next moves are not checked from there.")))
    }
}

pub(super) struct Previewer<'a> {
    cell: &'a Cell,
    /// Where the arm is, on the way that is being previewed.
    at: Option<Angles>,
    /// Previews of named poses, kept by tool, pose and whether the step ends there.
    visits: HashMap<(&'a str, &'a str, bool), Arc<StepPreview>>,
    /// Previews of solved moves, kept because a repeat makes the same moves from the same places.
    moves: HashMap<ToolStartAndStep<'a>, Arc<StepPreview>>,
    unknown: Arc<StepPreview>,
    tags: TagChecker<'a>,
}

impl<'a> Previewer<'a> {
    pub fn new(cell: &'a Cell) -> Self {
        Self {
            cell,
            at: None,
            visits: HashMap::new(),
            moves: HashMap::new(),
            unknown: Arc::default(),
            tags: TagChecker::default(),
        }
    }

    /// Previews a step from each place where the arm may be, and moves those places on.
    pub fn step(
        &mut self,
        task: &'a Task,
        tool: &str,
        poses: &Poses,
        positions: &mut Positions<'a>,
    ) -> Arc<StepPreview> {
        let mut whole: Option<Arc<StepPreview>> = None;
        for (at, expected) in &mut positions.0 {
            (self.at, self.tags.expected) = (at.take(), expected.take());
            let preview = self.step_from_here(task, tool, poses);
            (*at, *expected) = (self.at.take(), self.tags.expected.take());
            match &mut whole {
                Some(whole) if !Arc::ptr_eq(whole, &preview) => Arc::make_mut(whole).join(&preview),
                _ => whole = Some(preview),
            }
        }
        positions.0.dedup();
        whole.unwrap_or_default()
    }

    fn step_from_here(&mut self, task: &'a Task, tool: &str, poses: &Poses) -> Arc<StepPreview> {
        let tool = self.cell.tools.get_key_value(tool).map_or("", |(name, _)| name.as_str());
        let (arm, start) = (self.cell.arm(tool), self.at.take());
        let (stays, before) = (!task.moves_arm(), start.clone());
        let mut preview = match &task.poses[..] {
            _ if stays && start.is_none() => self.unknown.clone(),
            _ if stays => Arc::new(ending_at(arm, start)),
            _ if let Some(step) = task.step.as_arm_move() => self.arm_move(tool, task, step, start),
            _ if let Some(step) = task.step.as_call().filter(|step| step.declaration.way_matters()) => {
                let visits = step.waypoints().map(|pose| self.visit(tool, pose, true, poses)).collect::<Vec<_>>();
                self.joint_move(tool, task, step, start, &visits)
            }
            [] => match arm.zip(task.step.tip_move()) {
                Some((arm, tip_move)) => self.solved_move(arm, tool, task, tip_move, start),
                None => self.unknown.clone(),
            },
            [(_, pose)] => self.visit(tool, pose, task.step.end_pose().is_some(), poses),
            // If such a step has no end pose, the camera or the dock's place decides where it ends.
            _ => {
                let end = task.step.end_pose();
                let on_the_way = task.pose_names().filter(|pose| Some(*pose) != end);
                let visits = on_the_way.chain(end).map(|pose| self.visit(tool, pose, Some(pose) == end, poses));
                joined(&visits.collect::<Vec<_>>())
            }
        };
        if !stays
            && let Some(found) =
                self.tags.check(self.cell, tool, task, preview.path.last().or(before.as_ref()).map(|it| &**it))
        {
            let preview = Arc::make_mut(&mut preview);
            preview.problems.extend_from_slice(&found.problems);
            preview.contacts.extend_from_slice(&found.contacts);
        }
        // A planner would refuse a real collision. This move has no planner, so a person must confirm that the contact
        // is not real.
        let is_unplanned =
            task.step.as_arm_move().is_some() || task.step.as_call().is_some_and(DeclaredStep::is_straight);
        if !preview.contacts.is_empty() && is_unplanned {
            let problems = Arc::make_mut(&mut preview).problems.iter_mut();
            problems.for_each(|problem| problem.needs_person |= problem.code == "collision");
        }
        self.at = preview.end.clone();
        preview
    }

    fn visit(&mut self, tool: &'a str, pose: &'a str, ends_there: bool, poses: &Poses) -> Arc<StepPreview> {
        let cell = self.cell;
        let preview = self.visits.entry((tool, pose, ends_there)).or_insert_with(|| {
            let known = cell.resolve_pose(pose, poses).filter(|joints| joints.len() == cell.joints.len());
            let Some(joints) = known.map(Angles::from) else { return Arc::default() };
            let mut preview = ending_at(cell.arm(tool), ends_there.then(|| joints.clone()));
            if let Some(arm) = cell.arm(tool) {
                preview.problems.extend(outside_limits(arm, &joints).map(|(joint, (low, high))| {
                    let (name, value) = (&cell.joints[joint], cell.exact_value(joint, joints[joint]));
                    let [low, high] = [low, high].map(|limit| cell.rounded_value(joint, limit, 1));
                    Problem::error(
                        "joint-limit",
                        format!("In {pose}, {name} is at {value}, outside its limits of {low} to {high}."),
                    )
                }));
                preview.check(cell, arm, &joints, &format!("At {pose}"));
            }
            preview.path = vec![joints];
            Arc::new(preview)
        });
        preview.clone()
    }

    fn solved_move(
        &mut self,
        arm: &Arm,
        tool: &'a str,
        task: &'a Task,
        tip_move: TipMove,
        start: Option<Angles>,
    ) -> Arc<StepPreview> {
        if start.is_none() && matches!(tip_move.target, TipTarget::Relative(_)) {
            return self.unknown.clone();
        }
        let cell = self.cell;
        self.once(tool, task, start.as_deref(), &StepPreview::default(), || {
            if let Some(problem) = impossible_target(arm, tip_move) {
                return StepPreview { problems: vec![problem], ..StepPreview::default() };
            }
            match reach(arm, tip_move, start.as_deref(), &cell.poses) {
                Reach::Unknown => preview_from_anywhere(cell, arm, tip_move),
                reach => solved_preview(cell, arm, reach),
            }
        })
    }

    fn arm_move(&mut self, tool: &'a str, task: &'a Task, step: &ArmMove, start: Option<Angles>) -> Arc<StepPreview> {
        let (cell, start) = (self.cell, start.filter(|_| !step.is_line()));
        let mut preview = ending_at(cell.arm(tool), Some(step.end().into()));
        preview.path =
            step.points.iter().skip(usize::from(step.is_line())).map(|joints| joints.as_slice().into()).collect();
        preview.is_straight = step.is_line() || start.is_some();
        self.once(tool, task, start.as_deref(), &preview, || {
            let way = start
                .as_ref()
                .map_or_else(|| step.points.to_vec(), |from| joint_line(from, step.end(), &cell.sliding).collect());
            let mut preview = preview.clone();
            preview.problems.extend(start.as_deref().and_then(|from| sweep(cell, from, step.end())));
            cell.arm(tool)
                .into_iter()
                .for_each(|arm| way.iter().for_each(|joints| preview.check(cell, arm, joints, "On the way")));
            preview
        })
    }

    /// Previews a declared joint move. `visits` are the previews of its poses alone.
    fn joint_move(
        &mut self,
        tool: &'a str,
        task: &'a Task,
        step: &DeclaredStep,
        start: Option<Angles>,
        visits: &[Arc<StepPreview>],
    ) -> Arc<StepPreview> {
        let (cell, end) = (self.cell, joined(visits));
        let stops: Option<Vec<&[f64]>> = visits.iter().map(|visit| visit.end.as_deref()).collect();
        let Some(stops) = stops.filter(|stops| stops.len() + usize::from(start.is_some()) > 1) else { return end };
        self.once(tool, task, start.as_deref(), &end, || {
            let from = start.as_deref().unwrap_or(stops[0]);
            let (ways, mut preview) = (step.ways(cell, from, stops[0]), StepPreview::clone(&end));
            match &ways[..] {
                _ if start.is_none() => {}
                [way] => {
                    preview.is_straight = step.is_straight();
                    // The controller shifts every later stop by the whole turns that it saves on the way to the first.
                    for (point, stop) in preview.path.iter_mut().zip(&stops) {
                        *point = (0..way.len()).map(|joint| way[joint] + (stop[joint] - stops[0][joint])).collect();
                    }
                    let legs = [(from, &way[..])].into_iter().chain(stops.array_windows().map(|[a, b]| (*a, *b)));
                    let turns = legs.flat_map(|(from, to)| from.iter().zip(to).map(|(from, to)| to - from).enumerate());
                    let is_told =
                        |(joint, turn): &(usize, f64)| cell.is_continuous(*joint) == Some(true) && *turn != 0.0;
                    preview.turns = Some(turns.filter(is_told).collect());
                }
                _ => preview.problems.push(unknown_way(cell, from, &ways)),
            }
            if let Some(arm) = cell.arm(tool).filter(|_| step.is_straight()) {
                preview.problems.extend(sweep(cell, from, &ways[0]));
                let legs = ways.iter().map(|way| (from, &way[..])).chain(stops.array_windows().map(|[a, b]| (*a, *b)));
                for joints in legs.flat_map(|(from, to)| joint_line(from, to, &cell.sliding)) {
                    preview.check(cell, arm, &joints, "On the way");
                }
            }
            preview
        })
    }

    fn once(
        &mut self,
        tool: &'a str,
        task: &'a Task,
        start: Option<&[f64]>,
        unsolved: &StepPreview,
        solve: impl FnOnce() -> StepPreview,
    ) -> Arc<StepPreview> {
        let key = (tool, start.map(|joints| joints.iter().map(|angle| angle.to_bits()).collect()), task);
        let solved = self.moves.len();
        let solve = || match solved {
            ..MAX_SOLVED_MOVES => solve(),
            MAX_SOLVED_MOVES => {
                let message = format!("Only the first {MAX_SOLVED_MOVES} different moves are checked along their way.");
                StepPreview {
                    problems: [&unsolved.problems[..], &[Problem::warning("unchecked", message)]].concat(),
                    ..unsolved.clone()
                }
            }
            _ => unsolved.clone(),
        };
        self.moves.entry(key).or_insert_with(|| Arc::new(solve())).clone()
    }
}

impl Plan {
    /// The ends that a move with no planner may go to from the live joints, straight in joint space.
    fn ends_of_joint_move(&self, step: usize, from: &[f64]) -> Option<Vec<Vec<f64>>> {
        let step = &self.steps[step].task.step;
        if let Some(solved) = step.as_arm_move() {
            return (!solved.is_line()).then(|| vec![solved.end().to_vec()]);
        }
        let declared = step.as_call().filter(|step| step.is_straight())?;
        Some(declared.ways(&self.target.cell, from, self.poses.get(declared.waypoints().next()?)?))
    }

    /// What a move with no planner would touch from the live joints, other than the contacts that the approver was shown.
    pub fn unapproved_contact(&self, step: usize, from: &[f64]) -> Option<Contact> {
        let (cell, planned) = (&self.target.cell, &self.steps[step]);
        let arm = cell.arm(&planned.held.tool)?;
        let way: Vec<Vec<f64>> = match self.ends_of_joint_move(step, from) {
            Some(ends) => ends.iter().flat_map(|end| joint_line(from, end, &cell.sliding)).collect(),
            None => planned.task.step.as_arm_move()?.way_from(cell, from).ok()?.split_off(1),
        };
        let mut on_the_way = way.iter().flat_map(|joints| contacts(arm, &frames(arm, joints), &cell.scene));
        on_the_way.find(|contact| !planned.preview.contacts.contains(contact))
    }

    /// Says why the step must not be sent, if it would swing the tool out of a station from these joints.
    pub fn sweep_from(&self, step: usize, from: &[f64]) -> Option<String> {
        Some(self.ends_of_joint_move(step, from)?.iter().find_map(|end| sweep(&self.target.cell, from, end))?.message)
    }
}

/// A move in joint space from within a station would go sideways through the samples there.
fn sweep(cell: &Cell, from: &[f64], to: &[f64]) -> Option<Problem> {
    let (station, _) = (widest_move(from, to, &cell.sliding) > 1.0).then(|| station_around(cell, from))??;
    let message = format!(
        "The tool stands in the {}, and a move in joint space would swing it out sideways. Back it off first.",
        station.name
    );
    Some(Problem::error("inside-station", message))
}

/// The preview of a step that passes through several poses, and ends at the last.
fn joined(visits: &[Arc<StepPreview>]) -> Arc<StepPreview> {
    if let [only] = visits {
        return only.clone();
    }
    let mut joined = StepPreview::default();
    for visit in visits {
        joined.end = visit.end.clone();
        joined.tip = visit.tip;
        joined.path.extend_from_slice(&visit.path);
        joined.contacts.extend_from_slice(&visit.contacts);
        joined.problems.extend_from_slice(&visit.problems);
    }
    Arc::new(joined)
}

fn unknown_way(cell: &Cell, from: &[f64], ways: &[Vec<f64>]) -> Problem {
    let joint = (0..from.len()).find(|joint| ways[0][*joint] != ways[1][*joint]).unwrap_or(0);
    let (name, [one, other]) = (&cell.joints[joint], [0, 1].map(|way| ways[way][joint] - from[joint]));
    let message = format!(
        "It is not known which way the controller turns {name}: by {one:+.1}° or by {other:+.1}°. The move is timed for the longer way."
    );
    Problem::warning("unknown-way", message)
}

fn ending_at(arm: Option<&Arm>, end: Option<Angles>) -> StepPreview {
    let tip = arm.zip(end.as_ref()).and_then(|(arm, joints)| Some(frames(arm, joints)[arm.tip?].translation.into()));
    StepPreview { end, tip, ..StepPreview::default() }
}

/// Finds a target that is inside the robot or beyond its reach. These are certain errors, whereas a failed search for
/// joint values proves nothing.
fn impossible_target(arm: &Arm, tip_move: TipMove) -> Option<Problem> {
    let point = fixed_point(arm, tip_move)?;
    if let Some(link) = fixed_link_at(arm, point) {
        return Some(Problem::error("collision", format!("The target lies inside the robot's own {link}.")));
    }
    let is_too_far = longest_reach(arm).is_some_and(|reach| point.length() > reach);
    is_too_far.then(|| Problem::error("unreachable", "The target lies further away than the arm is long."))
}

/// The tip keeps the yaw that it arrives with, which is not known here. So this reports what holds for every yaw.
fn preview_from_anywhere(cell: &Cell, arm: &Arm, tip_move: TipMove) -> StepPreview {
    let ways = ways_from_anywhere(arm, tip_move, &cell.poses);
    let Some(ways) = ways else { return StepPreview::default() };
    let mut previews = ways.into_iter().map(|way| solved_preview(cell, arm, Reach::Planned(way)));
    let Some(first) = previews.next() else { return solved_preview(cell, arm, Reach::Unreachable) };
    let is_always_touched = !first.contacts.is_empty() && previews.all(|other| !other.contacts.is_empty());
    if is_always_touched {
        StepPreview { problems: first.problems, ..StepPreview::default() }
    } else {
        StepPreview::default()
    }
}

fn solved_preview(cell: &Cell, arm: &Arm, reach: Reach) -> StepPreview {
    let (path, is_straight): (Vec<Angles>, _) = match reach {
        Reach::Straight(path) => (path.into_iter().map(Angles::from).collect(), true),
        Reach::Planned(end) => (vec![end.into()], false),
        Reach::Unknown => return StepPreview::default(),
        Reach::MissingFrame(frame) => {
            let message = format!("This move is not checked: the robot description lacks {frame}.");
            return StepPreview { problems: vec![Problem::warning("unchecked", message)], ..StepPreview::default() };
        }
        Reach::Unreachable => {
            let problem = Problem::warning("unreachable", "No way was found for the arm to make this move.");
            return StepPreview { problems: vec![problem], ..StepPreview::default() };
        }
    };
    let mut preview = ending_at(Some(arm), path.last().cloned());
    path.iter()
        .for_each(|joints| preview.check(cell, arm, joints, if is_straight { "On the way" } else { "At the target" }));
    StepPreview { path, is_straight, ..preview }
}
