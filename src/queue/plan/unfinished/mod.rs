//! This file deals with runs that broke off: what they did, and how to go on from there.
//!
//! Rows have new ids after a restart, and a queue file may have been edited meanwhile. So a run's steps are
//! recognised by what they do, and by their place as well where the queue is still the same.

mod repetitions;

use std::{collections::BTreeSet, ops::Range, sync::Arc, time::Duration};

use foldhash::HashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    ChosenWell, Continuation, DeadlineKind, Decision, Fork, Next, Plan, PlannedStep, Scope, Target,
    overlapped::Overlap, samples_met::SampleMet,
};
use crate::{
    clock::Uptime,
    deck::{Deck, Handling, Name, Place},
    project::Output,
    queue::{Queue, RunId, StepCount},
    steps::Grip,
};

/// One step of a run: its row, its offset in that row, and the fingerprint of its purpose. A stored format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
struct OutlinedStep(usize, usize, i64);

impl OutlinedStep {
    fn of(step: &PlannedStep) -> Self {
        Self(step.row, step.offset, step.task.purpose())
    }

    fn purpose(self) -> i64 {
        self.2
    }
}

/// What is kept of a plan as its run begins, in case it breaks off. A stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Outline {
    queue_key: i64,
    /// The chosen rows, if only some were chosen.
    only: Option<Vec<usize>>,
    sample: Grip,
    tip: Grip,
    /// The name of the run's sample, and the index of the step that first takes it.
    #[serde(default)]
    named_sample: Option<(Name, usize)>,
    /// The same name, which is kept after the sample has been taken too.
    #[serde(default)]
    sample_name: Option<Name>,
    #[serde(default)]
    wells: Vec<ChosenWell>,
    #[serde(default)]
    places: Vec<Place>,
    /// The steps of each pick or place that has several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    visits: Vec<Range<usize>>,
    /// Each test among the steps, with its branches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    forks: Vec<(usize, Fork)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) overlap: Option<Overlap>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) samples_met: Vec<SampleMet>,
    /// The seconds of each step's `within`, and of each wait's `at_most`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    within: Vec<(usize, f64)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    at_most: Vec<(usize, f64)>,
    /// What the runs that this one continues had completed or left unknown.
    earlier: Vec<OutlinedStep>,
    steps: Vec<OutlinedStep>,
}

/// A run that did not reach its end, and that has been neither continued nor given up.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Unfinished {
    pub id: RunId,
    pub title: String,
    /// The index of the first step on its way that it did not complete.
    pub completed: usize,
    /// The number and the title of the first step that it did not complete, as in "3 (Move to home)".
    pub next_step: String,
    /// How many steps were begun, the completed ones included.
    pub begun: usize,
    /// Whether no result came for those that were begun and not completed.
    pub is_unknown: bool,
    /// A manual control has moved the arm since, so it is no longer where the run left it.
    #[serde(default)]
    pub arm_was_moved: bool,
    pub outline: Arc<Outline>,
    /// The queue file.
    pub queue: Arc<str>,
    /// The waits whose time had begun to count.
    pub clocks: Vec<WaitClock>,
    /// The steps whose `within` had begun to count.
    #[serde(default)]
    pub deadline_clocks: Vec<WaitClock>,
    /// The latest output of each name.
    #[serde(default)]
    pub outputs: Vec<Output>,
    /// The branches that it, and the runs that it continues, have taken.
    #[serde(default)]
    pub decisions: Vec<Decision>,
    #[serde(default)]
    pub deviations: Vec<String>,
}

/// The moment from which one of a run's waits counts.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct WaitClock {
    /// An index into the run's steps.
    pub step: usize,
    /// Milliseconds since 1970.
    pub since: i64,
    /// The same moment as uptime, which changes to the system clock do not affect.
    #[serde(default)]
    pub uptime: Option<Uptime>,
    /// If a restart has made `uptime` useless, this is the time since that restart. At least this much time has passed.
    #[serde(default)]
    pub seconds_since_restart: Option<f64>,
}

impl WaitClock {
    /// Measures by the uptime if possible. The time of day is used only after a restart.
    pub fn elapsed(self) -> Duration {
        self.uptime.and_then(Uptime::elapsed).unwrap_or_else(|| {
            let milliseconds = jiff::Timestamp::now().as_millisecond().saturating_sub(self.since);
            Duration::from_millis(milliseconds.max(0) as u64)
        })
    }
}

#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize, JsonSchema)]
pub enum CannotContinue {
    #[error(
        "Run {0} is not an unfinished run of this cell and link. It may have been finished, continued or given up, or begun with another data folder."
    )]
    NotUnfinished(RunId),
    #[error(
        "The cell has changed since run {0}, so its queue no longer gives the same steps. Load it from the history, and choose where to start."
    )]
    CellChanged(RunId),
    #[error("Run {0} has no step after the one at which it broke off. Give it up instead.")]
    NothingLeft(RunId),
}

impl Unfinished {
    pub fn total(&self) -> usize {
        self.outline.steps.len()
    }

    /// The steps of the branches that it did not take.
    fn not_taken(&self) -> Vec<Range<usize>> {
        let holds = |fork: &Fork| Some(self.decisions.iter().find(|it| it.branch.fork == fork.number)?.branch.holds);
        self.outline.forks.iter().filter_map(|(test, fork)| Some(fork.steps(*test, !holds(fork)?))).collect()
    }

    pub fn count(&self) -> StepCount {
        StepCount::without(self.completed, self.total(), self.not_taken())
    }

    /// Those of these steps that lie on its way.
    fn on_way(&self, steps: Range<usize>) -> impl Iterator<Item = OutlinedStep> {
        let not_taken = self.not_taken();
        steps
            .filter(move |step| !not_taken.iter().any(|it| it.contains(step)))
            .filter_map(|step| self.outline.steps.get(step).copied())
    }

    /// Whether any step is left if the one at which it broke off is skipped.
    pub fn has_more_after_skip(&self) -> bool {
        self.first_of_rest(true) < self.total()
    }

    /// How many of its steps are done, or may be. The cell gives one result for several fused steps, so if they broke
    /// off, any of them may be done.
    fn reached(&self) -> usize {
        if self.is_unknown || self.begun > self.completed + 1 { self.begun.max(self.completed) } else { self.completed }
    }

    fn done(&self) -> impl Iterator<Item = OutlinedStep> {
        self.outline.earlier.iter().copied().chain(self.on_way(0..self.reached()))
    }

    /// The moment from which this wait has been counting, if the run had it too and did not complete it.
    pub fn clock_of(&self, wait: &PlannedStep) -> Option<WaitClock> {
        self.find_clock(&self.clocks, wait)
    }

    pub fn deadline_clock_of(&self, step: &PlannedStep) -> Option<WaitClock> {
        self.find_clock(&self.deadline_clocks, step)
    }

    pub fn has_step_at(&self, index: usize, step: &PlannedStep) -> bool {
        self.outline.steps.get(index) == Some(&OutlinedStep::of(step))
    }

    /// If a mark was passed more than once, the later clock counts.
    fn find_clock(&self, clocks: &[WaitClock], step: &PlannedStep) -> Option<WaitClock> {
        let is_of_step = |clock: &&WaitClock| self.has_step_at(clock.step, step);
        clocks.iter().filter(|clock| clock.step >= self.completed).rfind(is_of_step).copied()
    }

    /// The seconds until the first of its deadlines that are counting. It is negative once that has passed.
    pub fn seconds_left(&self) -> Option<f64> {
        let not_taken = self.not_taken();
        let limits = [(&self.outline.within, &self.deadline_clocks), (&self.outline.at_most, &self.clocks)];
        let left = limits.into_iter().flat_map(|(limits, clocks)| {
            let to_come = limits
                .iter()
                .filter(|(step, _)| *step >= self.completed && !not_taken.iter().any(|it| it.contains(step)));
            to_come.filter_map(|(step, seconds)| {
                Some(seconds - clocks.iter().rfind(|it| it.step == *step)?.elapsed().as_secs_f64())
            })
        });
        left.reduce(f64::min)
    }

    pub fn sample(&self) -> Option<&Name> {
        self.outline.sample_name.as_ref()
    }

    /// Whether it is for this sample, or has a step that takes it.
    pub fn concerns(&self, sample: &Name) -> bool {
        self.sample() == Some(sample) || self.outline.samples_met.iter().any(|it| it.is_of(sample))
    }

    pub fn was_in_a_step(&self) -> bool {
        self.begun > self.completed
    }

    /// The row and the offset of each step that this run, or one that it continues, has done.
    pub(super) fn completed_places(&self) -> HashSet<(usize, usize)> {
        self.outline.earlier.iter().copied().chain(self.on_way(0..self.completed)).map(|it| (it.0, it.1)).collect()
    }

    pub(super) fn has_yet_to_take_its_sample(&self) -> bool {
        self.outline.named_sample.as_ref().is_some_and(|(_, step)| *step >= self.completed)
    }

    /// A scope of this run's queue that keeps the run's wells, places and branches, and its sample's name.
    pub fn with_its_choices(&self, scope: Scope) -> Scope {
        let sample = self.outline.named_sample.as_ref().map(|(name, _)| name.clone());
        Scope {
            sample,
            wells: self.outline.wells.clone(),
            places: self.outline.places.clone(),
            decisions: self.decisions.clone(),
            ..scope
        }
    }

    /// Makes the run's plan again, in the cell as it is at present. The deck has changed since, and is left out.
    pub fn replan(&self, target: &Target) -> Result<Plan, CannotContinue> {
        let changed = || CannotContinue::CellChanged(self.id);
        let queue = Queue::parse(&self.queue).map_err(|_| changed())?;
        let Outline { only, sample, tip, steps, .. } = &*self.outline;
        let &OutlinedStep(row, offset, _) = steps.first().ok_or_else(changed)?;
        let first = queue.rows.get(row).ok_or_else(changed)?;
        let scope = Scope {
            only: only.as_ref().map(|rows| rows.iter().filter_map(|row| Some(queue.rows.get(*row)?.id)).collect()),
            is_one_step: only.is_some() && steps.len() == 1,
            continues: Some(Continuation { run: self.id, sample: *sample, tip: *tip }),
            ..Scope::starting_at(first, offset)
        };
        let plan =
            Plan::new(Arc::new(queue), Target { deck: Arc::default(), ..target.clone() }, self.with_its_choices(scope));
        if plan.steps.iter().map(OutlinedStep::of).eq(steps.iter().copied()) { Ok(plan) } else { Err(changed()) }
    }

    /// The step with which the run goes on. An empty pick leaves the run at that pick's first part, so to skip such a part
    /// is to skip its whole pick. To skip a test is to skip both its branches.
    fn first_of_rest(&self, skips: bool) -> usize {
        let visit = self.outline.visits.iter().find(|parts| parts.start == self.completed);
        let fork_at = |step| {
            self.outline.forks.binary_search_by_key(&step, |(test, _)| *test).ok().map(|it| &self.outline.forks[it].1)
        };
        let after = |step: usize| {
            Next::of_all((0..self.total()).map(fork_at)).get(step).map_or(self.total(), |next| next.beyond)
        };
        if skips { after(visit.map_or(self.completed, |parts| parts.end - 1)) } else { self.completed }
    }

    /// The scope that covers the rest of `plan`, which must be this run's plan. With `skips`, the step at which the run
    /// broke off is left out.
    pub fn rest(&self, plan: &Plan, skips: bool) -> Result<Scope, CannotContinue> {
        // To test the same value again would fail again, so the step just before that measured it is done again too.
        let tested = plan.steps.get(self.completed).filter(|_| !skips).and_then(|step| step.task.step.tested_value());
        let measures = |step: &usize| {
            let (planned, name) = (&plan.steps[*step], tested.map(|test| test.value.as_str()));
            let is_harmless = !planned.task.moves_arm() && planned.handlings.is_empty() && !planned.is_rest();
            is_harmless
                && planned.next.beyond == self.completed
                && planned.task.step.output_names().any(|it| Some(it) == name)
        };
        let is_on_way =
            |step: &usize| self.begun > self.completed && self.on_way(*step..self.completed).next().is_some();
        let first =
            self.completed.checked_sub(1).filter(is_on_way).filter(measures).unwrap_or(self.first_of_rest(skips));
        let scope = plan.scope_from(first).ok_or(CannotContinue::NothingLeft(self.id))?;
        let sample = self
            .outline
            .named_sample
            .clone()
            .filter(|(_, step)| !(self.completed..self.first_of_rest(skips)).contains(step));
        let taken_before = self.outline.sample_name.clone().filter(|_| self.outline.named_sample.is_none());
        let (continues, sample) =
            (Some(self.continuation(plan, !skips)), sample.map(|(name, _)| name).or(taken_before));
        Ok(Scope { continues, sample, ..self.with_its_choices(scope) })
    }

    /// Whether the rest of this run, which is `plan`, would find the gripper, the tip and the places of the step that
    /// broke off as it needs them on this deck. With `skips`, that step is left out.
    pub fn rest_fits(&self, plan: &Plan, skips: bool, deck: &Deck) -> bool {
        plan.fits_from(self.first_of_rest(skips), self.completed, deck)
    }

    /// Whether `plan` is what `rest` gives.
    pub fn is_continued_by(&self, plan: &Plan, skips: bool) -> bool {
        let next = self.outline.steps.get(self.first_of_rest(skips)).map(|mark| (mark.0, mark.1));
        plan.scope.continues.is_some_and(|it| it.run == self.id)
            && plan
                .steps
                .iter()
                .take(if plan.steps.get(1).is_some_and(|it| it.task.step.tested_value().is_some()) { 2 } else { 1 })
                .any(|it| Some((it.row, it.offset)) == next)
    }

    /// Says which of this run's steps `plan` leaves out as it continues the run, if it leaves any out.
    pub fn left_out_by(&self, plan: &Plan) -> Option<String> {
        let first = plan.steps.first().map(|step| (step.row, step.offset))?;
        let rest = self.on_way(self.completed..self.total());
        match rest.take_while(|mark| (mark.0, mark.1) < first).count() {
            0 => None,
            1 => Some(format!("step {}", self.next_step)),
            count => Some(format!("{count} steps, from step {} on", self.next_step)),
        }
    }

    /// What is held when this run is continued. `retries` says that the step at which it broke off runs again, in which
    /// case that step is taken to have done nothing.
    pub fn continuation(&self, plan: &Plan, retries: bool) -> Continuation {
        let visit = self.outline.visits.iter().find(|parts| parts.start == self.completed && !retries);
        let reached = visit.map_or(self.begun.max(self.completed), |parts| parts.end);
        let (before, after) = (plan.held_before(self.completed), plan.held_after(self.completed..reached));
        let grip = |before, after| if retries || before == after { before } else { Grip::InDoubt };
        Continuation { run: self.id, sample: grip(before.sample, after.sample), tip: grip(before.tip, after.tip) }
    }

    /// The steps of `whole`, a plan of all of this run's queue, that this run and those before it completed.
    pub fn completed_in<'a>(&self, whole: &'a Plan) -> impl Iterator<Item = &'a PlannedStep> {
        let marks: HashSet<_> = self.outline.earlier.iter().copied().chain(self.on_way(0..self.completed)).collect();
        whole.steps.iter().filter(move |step| marks.contains(&OutlinedStep::of(step)))
    }

    /// Whether a run of the same queue that succeeded has left nothing of this one to do.
    pub fn is_finished_by(&self, other: &Outline) -> bool {
        let done: HashSet<_> = other.earlier.iter().chain(&other.steps).collect();
        other.queue_key == self.outline.queue_key
            && self.on_way(self.completed..self.total()).all(|it| done.contains(&it))
    }
}

impl Plan {
    pub fn outline(&self) -> Outline {
        let indices = |only: &BTreeSet<_>| {
            self.queue
                .rows
                .iter()
                .enumerate()
                .filter(|(_, row)| only.contains(&row.id))
                .map(|(index, _)| index)
                .collect()
        };

        let limits =
            |kind| self.deadlines.iter().filter(|it| it.kind == kind).map(|it| (it.step, it.seconds)).collect();
        Outline {
            queue_key: self.queue_key,
            only: self.scope.only.as_ref().map(indices),
            sample: self.held_before(0).sample,
            tip: self.held_before(0).tip,
            named_sample: self.steps.iter().enumerate().find_map(|(index, step)| {
                step.handlings.iter().find_map(|handling| match handling {
                    Handling::Takes { name, .. } => Some((name.clone()?, index)),
                    _ => None,
                })
            }),
            wells: self.wells.clone(),
            places: self.places.clone(),
            visits: self
                .steps
                .iter()
                .enumerate()
                .filter_map(|(index, step)| {
                    let visit = step.visit.as_ref().filter(|it| it.parts_before == 0 && it.parts_after > 0)?;
                    Some(index..index + 1 + visit.parts_after)
                })
                .collect(),
            forks: self
                .steps
                .iter()
                .enumerate()
                .filter_map(|(index, step)| Some((index, **step.fork.as_ref()?)))
                .collect(),
            overlap: self.overlap(),
            samples_met: self.samples_met(),
            within: limits(DeadlineKind::Within),
            at_most: limits(DeadlineKind::AtMost),
            sample_name: self.sample(),
            earlier: self.continued().into_iter().flat_map(Unfinished::done).collect(),
            steps: self.steps.iter().map(OutlinedStep::of).collect(),
        }
    }

    /// The unfinished run that this plan continues.
    pub fn continued(&self) -> Option<&Unfinished> {
        let continues = self.scope.continues?;
        self.target.unfinished.iter().find(|run| run.id == continues.run)
    }
}
