//! This file puts a plan's rows and steps into words.
//!
//! Each step gives its own wording. This file supplies its surroundings, and adds what only the plan knows.

use std::ops::Range;

use indexmap::{IndexMap, IndexSet};

use super::{CountsFrom, JobDetails, Link, Plan, PlannedStep, Queue, Row, show_value};
use crate::{
    cell::{Cell, Well},
    cell_kinds::step_kind,
    deck::{Handling, Name},
    project::ParameterKind,
    steps::{RawStep, Runs, Surroundings, Task, Wording},
    text, visible,
};

/// Puts a row into words. `row` is an index into the queue's rows.
pub fn describe_row(row: usize, plan: &Plan) -> Wording {
    row_in_words(row, plan, false)
}

/// Like `describe_row`, but without what is usual. It is for a list where a click shows all.
pub fn describe_row_briefly(row: usize, plan: &Plan) -> Wording {
    row_in_words(row, plan, true)
}

fn row_in_words(row: usize, plan: &Plan, is_brief: bool) -> Wording {
    let (cell, steps, written) = (&plan.target.cell, plan.steps_of(row), &plan.rows[row]);
    let task = written.task_in(cell).unwrap_or_else(|| Task::broken(&written.raw, cell));
    let mut wording = task.wording(
        &plan.surroundings(plan.steps[steps.clone()].first().filter(|_| !plan.has_inner_steps(row)), is_brief),
    );
    if let Runs::AsProtocol(call) = task.step.runs()
        && let Some((called, values)) = plan.target.library.get(&call.protocol).ok().zip(call.with.as_ref())
        && let Some(lead) = wording.details.first_mut().filter(|_| !values.is_empty())
    {
        // Only the called protocol knows the units.
        let parameters = called.parameters().unwrap_or_default();
        let in_unit = |(name, value)| {
            format!("{name} {}", parameters.get(name).map_or(text::in_words(value), |it| show_value(it, value)))
        };
        *lead = visible::in_row(&text::capped(format!("with {}", text::list(values.iter().map(in_unit))), 1000));
    }
    if written.has_body() {
        wording.details.extend(plan.dropped_steps(row));
    } else if !plan.has_inner_steps(row) {
        steps.clone().for_each(|step| name_wait(&mut wording, step, plan));
        wording.details.extend(steps.into_iter().find_map(|step| start_of_wait(step, plan)));
    } else if let Some(first) = steps.into_iter().find(|step| plan.steps[*step].joins_next) {
        wording.details.extend(shared_goal(first, plan));
    }
    // The steps of a branch or a group each have a line, which names their choices.
    if written.has_body() && !written.is_repeat() {
        return wording;
    }
    let first = wording.details.len().min(usize::from(written.holds_steps()));
    wording.details.splice(
        first..first,
        chosen_wells(plan.steps_of(row), plan).into_iter().chain(chosen_places(plan.steps_of(row), plan)),
    );
    wording
}

/// Puts a step into words. `step` is an index into the plan's steps.
pub fn describe_step(step: usize, plan: &Plan) -> Wording {
    step_in_words(step, plan, false)
}

/// Puts into words a step that is not in the plan's queue.
pub fn describe_new_step(step: &RawStep, plan: &Plan) -> Wording {
    let cell = &plan.target.cell;
    let task = Row::new(step.clone()).task_in(cell).unwrap_or_else(|| Task::broken(step, cell));
    task.wording(&plan.surroundings(None, true))
}

fn step_in_words(step: usize, plan: &Plan, is_brief: bool) -> Wording {
    let mut wording = plan.steps[step].task.wording(&plan.surroundings(Some(&plan.steps[step]), is_brief));
    name_wait(&mut wording, step, plan);
    let PlannedStep { task, on_failure, .. } = &plan.steps[step];
    // A part of a rack step shows the `on_failure` rule of the whole step.
    wording.details.extend(on_failure.as_ref().filter(|_| task.on_failure.is_none()).map(|rule| rule.in_words()));
    let deadline = plan.steps[step].deadline.as_ref().filter(|_| task.within.is_none());
    wording.details.extend(deadline.map(|within| within.in_words()));
    wording.details.extend(branches_of(step, plan));
    wording.details.extend(used_wells(step..step + 1, plan));
    wording.details.extend(chosen_places(step..step + 1, plan));
    wording.details.extend(start_of_wait(step, plan));
    wording.details.extend(shared_goal(step, plan));
    wording
}

/// Puts each value of a job into words, as in "anneal 90 s". A pose comes with its angles.
pub fn describe_values(protocol: &Queue, job: &JobDetails, cell: &Cell) -> Vec<String> {
    let parameters = protocol.parameters().unwrap_or_default();
    let described = parameters.iter().filter_map(|(name, parameter)| {
        let value = job.values.get(name).or(parameter.default.as_ref().filter(|_| !job.runs_once()))?;
        let pose = value.as_str().filter(|_| parameter.kind == ParameterKind::Pose);
        let angles = pose.and_then(|pose| protocol.poses.get(pose).or(cell.poses.get(pose)));
        let angles = angles.map(|angles| format!(" ({})", cell.pose_in_words(angles))).unwrap_or_default();
        Some(format!("{name} {}{angles}", show_value(parameter, value)))
    });
    described.collect()
}

/// Names the wells of a row if the plan has chosen any "next" well, since the titles do not show those.
fn chosen_wells(steps: Range<usize>, plan: &Plan) -> Vec<String> {
    if plan.wells.is_empty() { Vec::new() } else { used_wells(steps, plan) }
}

/// Names the places that the plan has chosen for these steps, and the others that an approval covers. A station's offset is
/// given too, since no step shows that.
fn chosen_places(steps: Range<usize>, plan: &Plan) -> Vec<String> {
    const MOST_NAMED: usize = 6;
    let (cell, mut words) = (&plan.target.cell, IndexSet::new());
    for visit in plan.steps[steps].iter().flat_map(|step| &step.visit).filter(|visit| visit.parts_before == 0) {
        let (place, station) = (visit.place.label(&cell.stations), visit.place.station(&cell.stations));
        match station.filter(|_| visit.among.is_some() && !visit.takes) {
            Some(it) => {
                _ = words.insert(format!(
                    "to the first free place of {} to {}, which is now {place}",
                    it.place_name(0),
                    it.label(it.size() - 1)
                ))
            }
            None => words.extend(visit.is_chosen.then(|| format!("from {place}"))),
        }
        let offset = station.and_then(|it| Some((&it.name, it.offset_mm.filter(|mm| *mm != [0.0; 3])?)));
        words.extend(offset.map(|(name, mm)| format!("the {name} is offset by {} mm", text::list(mm))));
    }
    let more = (words.len() > MOST_NAMED).then(|| "and so on".to_owned());
    words.iter().take(MOST_NAMED).map(|words| visible::in_row(words)).chain(more).collect()
}

fn used_wells(steps: Range<usize>, plan: &Plan) -> Vec<String> {
    const MOST_NAMED: usize = 12;
    let mut racks = IndexMap::<_, Vec<_>>::new();
    for handling in plan.handlings(steps) {
        if let Handling::Uses { rack, well, .. } = handling {
            racks.entry(rack).or_default().push(well);
        }
    }
    let in_words = |(rack, wells): (&Name, Vec<&Well>)| match wells[..] {
        [first, .., last] if wells.len() > MOST_NAMED => {
            format!("uses {} wells of the {rack}, first {first} and last {last}", wells.len())
        }
        _ => format!("uses {} of the {rack}", text::list(wells)),
    };
    racks.into_iter().map(|rack| visible::in_row(&in_words(rack))).collect()
}

/// Titles a wait that counts from an earlier step by what it is for, as in "Anneal: 120 s at the hotplate".
fn name_wait(wording: &mut Wording, step: usize, plan: &Plan) {
    let (Runs::AsWait { seconds, since: Some(_), .. }, [origin]) =
        (plan.steps[step].task.step.runs(), &plan.steps[step].counts_from.steps[..])
    else {
        return;
    };
    let stations = &plan.target.cell.stations;
    let put_at =
        plan.steps[*origin].handlings.last().filter(|it| matches!(it, Handling::Puts(_) | Handling::Releases(_)));
    let is_left_there = plan.handlings(*origin + 1..step).next().is_none();
    match put_at.and_then(Handling::place).filter(|_| is_left_there) {
        Some(place) => {
            let name = place.station(stations).map_or(place.label(stations), |station| format!("the {}", station.name));
            wording.object = visible::in_row(&format!("{seconds} s at {name}"));
            if let Some(phase) = plan.phase_of(step) {
                wording.verb = visible::in_row(&format!("{}:", text::name_in_words(phase)));
            }
        }
        None if plan.steps[*origin].task.mark.is_none() => {
            wording.object = format!("until {seconds} s after step {}", plan.number(*origin))
        }
        None => {}
    }
}

fn start_of_wait(step: usize, plan: &Plan) -> Option<String> {
    let CountsFrom { earlier, steps } = &plan.steps[step].counts_from;
    let numbers = text::capped(Vec::from_iter(steps.iter().map(|origin| plan.number(*origin))).join(" or "), 200);
    let since = |milliseconds| {
        format!("has counted since {}, and takes only what is left", text::local_milliseconds(milliseconds))
    };
    earlier.map(since).or((!steps.is_empty()).then(|| format!("counts from the end of step {numbers}")))
}

/// Says which steps follow a test, either way.
fn branches_of(test: usize, plan: &Plan) -> Option<String> {
    let fork = plan.steps[test].fork.as_ref()?;
    let [then, otherwise] = [true, false].map(|holds| match fork.steps(test, holds) {
        steps if steps.is_empty() => "nothing".into(),
        steps if steps.len() == 1 => format!("step {}", plan.number(steps.start)),
        steps => format!("steps {} to {}", plan.number(steps.start), plan.number(steps.end - 1)),
    });
    Some(if fork.then == 0 { format!("otherwise {otherwise}") } else { format!("then {then}, otherwise {otherwise}") })
}

/// Puts into words the written step that these steps stand for, such as a transfer within a branch.
pub fn describe_written(steps: Range<usize>, plan: &Plan) -> Wording {
    let Some(written) = plan.steps[steps.start].in_repeat.as_ref().filter(|_| steps.len() > 1) else {
        let mut wording = step_in_words(steps.start, plan, true);
        // The window has headings for the branches.
        wording.details.retain(|_| plan.steps[steps.start].fork.is_none());
        return wording;
    };
    let mut wording = written.written.wording(&plan.surroundings(None, true));
    wording.details.extend(chosen_places(steps, plan));
    wording
}

/// If this is the first of several steps that go to the cell together, says which they are and what that
/// means for Stop.
fn shared_goal(step: usize, plan: &Plan) -> Option<String> {
    let joins_next = |step: usize| plan.steps[step].joins_next;
    if !joins_next(step) || step.checked_sub(1).is_some_and(joins_next) {
        return None;
    }
    let last = step + plan.steps[step..].iter().take_while(|step| step.joins_next).count();
    let unfused = plan.steps[step..=last].iter().find(|step| !step.task.step.fuses()).and_then(|step| step.role);
    let exception = unfused.map(|role| format!(", or just before or after {}", role.break_in_motion));
    let (first, last, exception) = (plan.number(step), plan.number(last), exception.unwrap_or_default());
    Some(format!("steps {first} to {last} are one goal: Stop holds only after them{exception}"))
}

impl Plan {
    /// The surroundings in which to word a task. `step` is the task's place in the plan, if it has one, and tells the
    /// fitted tool and how the joints turn.
    pub(super) fn surroundings<'a>(&'a self, step: Option<&'a PlannedStep>, is_brief: bool) -> Surroundings<'a> {
        Surroundings {
            step_kind,
            is_brief,
            cell: &self.target.cell,
            own_poses: &self.queue.poses,
            used_poses: &self.poses,
            is_simulator: self.target.link == Link::Simulator,
            tool: step.map(|step| &*step.held.tool),
            turns: step.and_then(|step| step.preview.turns.as_deref()),
        }
    }
}
