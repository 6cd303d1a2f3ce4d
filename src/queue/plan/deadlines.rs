//! This file lists a plan's deadlines, and checks each against the estimates on the slowest way that leads to it.

use foldhash::HashMap;
use serde::Serialize;

use super::{CountsFrom, Plan, PlannedStep, earlier_steps::Latest, finding::Findings, forks::Branching};
use crate::{
    deck::{Handling, Place},
    steps::{Problem, Runs, Within},
    text,
};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Deadline {
    pub step: usize,
    pub kind: DeadlineKind,
    pub seconds: f64,
    pub counts_from: CountsFrom,
    /// The approver has been told that it has passed, so it no longer holds the step back.
    #[serde(skip)]
    pub is_waived: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum DeadlineKind {
    /// The step must begin by then.
    Within,
    /// The step is a wait, which must end by then.
    AtMost,
    /// The step is a plain wait that counts from an earlier step. If it begins later than this, it lasts too long.
    Wait,
    /// The step takes a sample from this place, whose station limits its stay.
    Stay(Place),
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Origin<'a> {
    Mark(&'a str),
    Place(&'a Place),
}

/// The estimated time so far, and when each origin was passed and at which steps.
#[derive(Clone, Default)]
struct Elapsed<'a> {
    now: f64,
    origins: HashMap<Origin<'a>, (f64, Vec<usize>)>,
}

impl<'a> Elapsed<'a> {
    fn since(&self, mark: &'a str) -> Option<f64> {
        self.origins.get(&Origin::Mark(mark)).map(|(then, _)| self.now - then)
    }

    /// Keeps the longer time since each origin.
    fn join(&mut self, other: Self) {
        for (origin, (then, steps)) in other.origins {
            let then = self.now - (other.now - then);
            let (own, own_steps) = self.origins.entry(origin).or_insert((then, Vec::new()));
            *own = own.min(then);
            own_steps.extend(steps);
            own_steps.sort();
            own_steps.dedup();
        }
    }
}

impl Plan {
    /// The index of the step's deadline of this kind.
    pub fn deadline_of(&self, step: usize, kind: &DeadlineKind) -> Option<usize> {
        let first = self.deadlines.partition_point(|deadline| deadline.step < step);
        (first..self.deadlines.len())
            .take_while(|it| self.deadlines[*it].step == step)
            .find(|it| self.deadlines[*it].kind == *kind)
    }

    /// Whether a deadline counts from the end of this step, which must then be known.
    pub(super) fn starts_deadline(&self, step: usize) -> bool {
        self.deadline_origins.contains(&step)
    }

    /// Works out what each `within` counts from. `named` has, for each step, the earlier step that it names.
    pub(super) fn link_deadlines<'a>(
        &mut self,
        named: impl Iterator<Item = &'a Latest>,
        readable: usize,
        findings: &mut Findings,
    ) {
        for (index, named) in named.enumerate() {
            let (step, Some(Within { since, seconds })) = (&self.steps[index], self.steps[index].deadline.as_deref())
            else {
                continue;
            };
            let steps = Vec::from_iter(named.places.iter().filter_map(|place| self.step_at(*place)));
            let is_left_out = steps.len() < named.places.len();
            let earlier = self.continued().filter(|_| is_left_out).and_then(|run| run.deadline_clock_of(step));
            if !named.is_on_every_way {
                if index < readable {
                    findings.add_for(step, named.lack_of(since));
                }
            } else if steps.is_empty() && earlier.is_none() {
                let message = "The step that this deadline counts from is left out, so the deadline may have passed. Approving lets the step run late.";
                findings.add_for(step, Problem::warning("too-late", message).for_a_person());
            }
            let counts_from = CountsFrom { earlier: earlier.map(|clock| clock.since), steps };
            self.deadlines.push(Deadline {
                step: index,
                kind: DeadlineKind::Within,
                seconds: *seconds,
                counts_from,
                is_waived: false,
            });
        }
    }

    /// Adds the deadlines of the waits and the stays, and checks them all. The steps must have their times.
    pub(super) fn check_deadlines(&mut self, findings: &mut Findings) {
        let mut marks = HashMap::<usize, Vec<&str>>::default();
        let counts_from_mark =
            |(_, step): &(usize, &PlannedStep)| step.deadline.is_some() || !step.counts_from.steps.is_empty();
        for (index, step) in self.steps.iter().enumerate().filter(counts_from_mark) {
            let of_wait = if let Runs::AsWait { since, .. } = step.task.step.runs() { since } else { None };
            let own = self.deadline_of(index, &DeadlineKind::Within).map(|it| &self.deadlines[it].counts_from);
            let of_within = step.deadline.as_ref().map(|within| within.since.as_str()).zip(own);
            for (name, counts_from) in of_wait.map(|name| (name, &step.counts_from)).into_iter().chain(of_within) {
                for origin in &counts_from.steps {
                    let names = marks.entry(*origin).or_default();
                    names.extend((!names.contains(&name)).then_some(name));
                }
            }
        }
        let (mut deadlines, mut elapsed, mut branching) = (Vec::new(), Elapsed::default(), Branching::new());
        for (index, step) in self.steps.iter().enumerate() {
            let mut report = |problem| findings.add_for(step, problem);
            deadlines.extend(self.check_within(index, &elapsed, &mut report));
            deadlines.extend(self.check_wait(index, &mut elapsed, &mut report));
            deadlines.extend(self.check_stays(index, &mut elapsed, &mut report));
            for name in marks.get(&index).into_iter().flatten() {
                elapsed.origins.insert(Origin::Mark(name), (elapsed.now, Vec::new()));
            }
            branching.pass(index, step.fork.as_deref(), &mut elapsed, |_, first, second| second.join(first));
        }
        let limits = deadlines.iter().filter(|it| it.kind != DeadlineKind::Wait);
        self.deadline_origins = limits.flat_map(|it| it.counts_from.steps.iter().copied()).collect();
        self.deadlines = deadlines;
    }

    /// The rest of a run is not refused for this, since its sample has to be fetched all the same.
    fn cannot_be_met(&self, what: &str, estimate: f64, limit: f64) -> Problem {
        let (estimate, limit) = (text::duration(estimate.ceil()), text::duration(limit));
        match self.continued() {
            Some(_) => Problem::warning("deadline", format!("By the estimates, {what} more than the {limit} allowed.")),
            None => Problem::error("deadline", format!("By the estimates, {what} {estimate}, and {limit} is allowed.")),
        }
    }

    fn check_within<'a>(
        &'a self,
        index: usize,
        elapsed: &Elapsed<'a>,
        report: &mut impl FnMut(Problem),
    ) -> Option<Deadline> {
        let (step, name) = (&self.steps[index], &self.steps[index].deadline.as_ref()?.since);
        let mut deadline = self.deadlines[self.deadline_of(index, &DeadlineKind::Within)?].clone();
        let clock = self
            .continued()
            .filter(|_| deadline.counts_from.earlier.is_some())
            .and_then(|run| run.deadline_clock_of(step));
        match elapsed.since(name) {
            Some(estimate) if estimate > deadline.seconds => {
                report(self.cannot_be_met(&format!("the steps since “{name}” take"), estimate, deadline.seconds))
            }
            None if clock.is_some_and(|clock| clock.elapsed().as_secs_f64() + elapsed.now > deadline.seconds) => {
                let message = format!(
                    "This step is overdue: it was to begin within {} s of “{name}”. Approving lets it run late.",
                    deadline.seconds
                );
                report(Problem::warning("too-late", message).for_a_person());
                deadline.is_waived = true;
            }
            _ => {}
        }
        Some(deadline)
    }

    /// Also lets the step's time pass.
    fn check_wait<'a>(
        &'a self,
        index: usize,
        elapsed: &mut Elapsed<'a>,
        report: &mut impl FnMut(Problem),
    ) -> Option<Deadline> {
        let step = &self.steps[index];
        let Some(Runs::AsWait { seconds, since, at_most }) = step.runs_in_app.then(|| step.task.step.runs()) else {
            elapsed.now += step.seconds;
            return None;
        };
        let clock = self.continued().filter(|_| step.counts_from.earlier.is_some()).and_then(|run| run.clock_of(step));
        let counted = clock.map(|clock| clock.elapsed().as_secs_f64() + elapsed.now);
        let estimate = since.and_then(|name| elapsed.since(name));
        elapsed.now += counted.map_or(step.seconds, |counted| (seconds - counted).max(0.0));
        let what = format!("the steps since “{}” take", since.unwrap_or_default());
        match (at_most, estimate) {
            (Some(limit), Some(estimate)) if estimate > limit => report(self.cannot_be_met(&what, estimate, limit)),
            (Some(limit), None) if counted.is_some_and(|counted| counted > limit) => {
                report(Problem::warning("overdue", format!("This wait is overdue: it was to last at most {limit} s.")))
            }
            (None, Some(estimate)) if estimate > seconds => report(Problem::warning(
                "wait-overrun",
                format!("By the estimates, {what} more than the {seconds} s of this wait."),
            )),
            _ => {}
        }
        let (kind, seconds) =
            at_most.map(|limit| (DeadlineKind::AtMost, limit)).or(since.map(|_| (DeadlineKind::Wait, seconds)))?;
        Some(Deadline { step: index, kind, seconds, counts_from: step.counts_from.clone(), is_waived: false })
    }

    fn check_stays<'a>(
        &'a self,
        index: usize,
        elapsed: &mut Elapsed<'a>,
        report: &mut impl FnMut(Problem),
    ) -> Option<Deadline> {
        let mut deadline = None;
        for handling in &self.steps[index].handlings {
            let Some(place) = handling.place() else { continue };
            let Some((station, seconds)) =
                place.station(&self.target.cell.stations).and_then(|it| Some((it, it.longest_stay_seconds?)))
            else {
                continue;
            };
            if matches!(handling, Handling::Puts(_) | Handling::Releases(_)) {
                elapsed.origins.entry(Origin::Place(place)).or_insert((elapsed.now, vec![index]));
                continue;
            }
            let (then, steps) = elapsed.origins.remove(&Origin::Place(place)).unwrap_or((elapsed.now, Vec::new()));
            if elapsed.now - then > seconds {
                report(self.cannot_be_met(
                    &format!("the stay at the {} lasts", station.name),
                    elapsed.now - then,
                    seconds,
                ));
            }
            let (kind, counts_from) = (DeadlineKind::Stay(place.clone()), CountsFrom { earlier: None, steps });
            deadline = Some(Deadline { step: index, kind, seconds, counts_from, is_waived: false });
        }
        deadline
    }
}
