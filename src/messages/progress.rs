//! This module describes a run's progress as the operator sees it.

use std::{ops::Range, sync::Arc, time::Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::serde_as;

use super::{CellState, Command, JobId, Outcome, StepState, age::Age};
use crate::{
    deck::{Correction, Grip, Place},
    project::{Dispatch, Output},
    queue::{Decision, Offset, Plan, RunId, StepCount, UnderWay},
    schedule::{Time, Work},
    steps::Runs,
    text,
};

/// The progress of one run. `P` is the plan, or `()` in a message, since the plan is sent only once.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Progress<P = Arc<Plan>> {
    pub id: RunId,
    pub job: JobId,
    /// Whether the job is from the list of jobs. Otherwise the run is of the draft as it was approved.
    pub is_of_list: bool,
    /// Whether the run continues if the connection of the operator in control is lost.
    pub is_unattended: bool,
    pub plan: P,
    pub steps: Arc<Vec<StepProgress>>,
    /// The index of the step that is under way or next. Every step before it is done, or in a branch that was not taken.
    pub completed: usize,
    /// The steps under way. Stop and Pause take hold at their end.
    pub current: Range<usize>,
    pub activity: Activity,
    pub stopping: bool,
    pub pausing: bool,
    #[serde(default)]
    pub pause: Pause,
    /// What the operator should know of the step under way, such as a refused cancel or a timeout.
    pub trouble: Option<String>,
    /// The latest feedback of the declared action that is under way, in words.
    #[serde(default)]
    pub feedback: Option<String>,
    /// The share of real time at which a simulator's `/clock` runs, if that stretches the timeouts.
    #[serde(default)]
    pub slow_clock: Option<f64>,
    /// The sum of the jogs during the `align` step that is under way: forward, left and up, in metres.
    #[serde(default)]
    pub jogged: [f64; 3],
    /// The latest output of each name.
    #[serde(default)]
    pub outputs: Vec<Output>,
    /// The branches that it, and the runs that it continues, have taken.
    #[serde(default)]
    pub decisions: Vec<Decision>,
    /// How it, and the runs that it continues, have differed from what was approved.
    #[serde(default)]
    pub deviations: Vec<String>,
    /// The index of the `picture` step whose frame the next question shows.
    #[serde(default)]
    pub picture: Option<usize>,
    /// The deadlines that have begun to count.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deadlines: Vec<RunningDeadline>,
    /// Whether it lets other jobs have the arm at its rests, and whether they may have it now.
    #[serde(default)]
    pub can_overlap: bool,
    #[serde(default)]
    pub is_resting: bool,
    /// The step at which it last let go of the arm, until it has that again.
    #[serde(default)]
    pub rest: Option<usize>,
    #[serde(with = "Age")]
    #[schemars(with = "f64")]
    pub started: Instant,
    pub ending: Option<Ending>,
    pub clock_speed: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunningDeadline {
    /// An index into the plan's deadlines.
    pub index: usize,
    #[serde(with = "Age")]
    #[schemars(with = "f64")]
    pub since: Instant,
}

/// Why a run is paused, or is about to be.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pause {
    /// This number rises with each new cause of a pause. Resume must name it, so that nobody resumes past a cause that
    /// they have not seen.
    pub number: u32,
    /// This is None if only a person's Pause holds the run.
    pub why: Option<String>,
    /// If the run waits for a correction of the ledger, this holds the question for the person at the cell, and the
    /// correction that a yes records.
    pub remedy: Option<(String, Correction)>,
}

#[serde_as]
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StepProgress {
    pub state: StepState,
    #[serde_as(as = "Option<Age>")]
    pub started: Option<Instant>,
    pub seconds: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Activity {
    /// The run is between steps, or its goal is on the way to the cell.
    Preparing,
    Moving,
    Waiting {
        #[serde(with = "Age")]
        #[schemars(with = "f64")]
        until: Instant,
    },
    /// A `wait_until` step gives up at this time.
    AwaitingSignal {
        #[serde(with = "Age")]
        #[schemars(with = "f64")]
        until: Instant,
    },
    /// Its rest is over, and another job has the arm or goes first.
    AwaitingTurn,
    Asking,
    Paused,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ending {
    pub outcome: Outcome,
    pub error: Option<String>,
    #[serde(with = "Age")]
    #[schemars(with = "f64")]
    pub at: Instant,
}

/// A run in short, for the agent.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunFacts {
    pub id: RunId,
    pub link: String,
    pub completed: usize,
    pub total: usize,
    pub ending: Option<Ending>,
    #[serde(default)]
    pub outputs: Vec<Output>,
}

impl<P> Progress<P> {
    pub fn with_plan<Q>(self, plan: Q) -> Progress<Q> {
        let Self {
            id,
            job,
            is_of_list,
            is_unattended,
            steps,
            completed,
            current,
            activity,
            stopping,
            pausing,
            pause,
            trouble,
            feedback,
            slow_clock,
            jogged,
            outputs,
            decisions,
            deviations,
            picture,
            deadlines,
            can_overlap,
            is_resting,
            rest,
            started,
            ending,
            clock_speed,
            ..
        } = self;
        Progress {
            id,
            job,
            is_of_list,
            is_unattended,
            plan,
            steps,
            completed,
            current,
            activity,
            stopping,
            pausing,
            pause,
            trouble,
            feedback,
            slow_clock,
            jogged,
            outputs,
            decisions,
            deviations,
            picture,
            deadlines,
            can_overlap,
            is_resting,
            rest,
            started,
            ending,
            clock_speed,
        }
    }
}

impl Progress {
    pub fn facts(&self) -> RunFacts {
        RunFacts {
            id: self.id,
            link: self.plan.target.link.name().into(),
            completed: self.count().completed,
            total: self.count().total,
            ending: self.ending.clone(),
            outputs: self.outputs.clone(),
        }
    }

    /// Says how the run has ended.
    pub fn title_of(&self, outcome: Outcome) -> &'static str {
        if outcome == Outcome::Succeeded && !self.deviations.is_empty() {
            "Run ended with a deviation"
        } else {
            outcome.title()
        }
    }

    pub fn is_manual(&self) -> bool {
        self.plan.scope.is_manual
    }

    pub fn moves_arm_by_hand(&self) -> bool {
        self.is_manual() && self.plan.steps.iter().any(|step| step.task.moves_arm())
    }

    pub fn total(&self) -> usize {
        self.plan.steps.len()
    }

    pub fn count(&self) -> StepCount {
        let tests = self.plan.steps.iter().enumerate().take(if self.decisions.is_empty() { 0 } else { self.completed });
        let not_taken = tests
            .filter(|(test, _)| self.steps[*test].state == StepState::Done)
            .filter_map(|(test, step)| Some(step.fork.as_ref()?.steps(test, !self.decision_at(test)?.branch.holds)));
        StepCount::without(self.completed, self.total(), not_taken)
    }

    /// How the test at this step has come out.
    pub fn decision_at(&self, step: usize) -> Option<&Decision> {
        let fork = self.plan.steps.get(step)?.fork.as_ref()?;
        self.decisions.get(self.decisions.binary_search_by_key(&fork.number, |it| it.branch.fork).ok()?)
    }

    /// The first step that is neither done nor under way. A test that is under way still has its branches before it.
    pub fn next_to_begin(&self) -> usize {
        let is_plain = |last: &usize| *last >= self.completed && self.plan.steps[*last].fork.is_none();
        self.current
            .clone()
            .next_back()
            .filter(is_plain)
            .map_or(self.completed, |last| self.plan.steps[last].next.beyond)
    }

    pub fn elapsed_seconds(&self, now: Instant) -> f64 {
        self.ending.as_ref().map_or(now, |ending| ending.at).saturating_duration_since(self.started).as_secs_f64()
    }

    /// Estimates the time left. The estimate leaves out the time that the operator takes to answer.
    pub fn remaining_seconds(&self, now: Instant) -> f64 {
        let later = self.next_to_begin()..self.total();
        self.seconds_to_stopping_point(now) + self.plan.seconds(later) / self.clock_speed
    }

    /// The time until a deadline, which is negative once that has passed. A fast simulator does not bring a deadline nearer,
    /// since it cannot hurry cellpilot's own work between the steps.
    pub fn seconds_left(&self, deadline: &RunningDeadline, now: Instant) -> f64 {
        self.plan.deadlines[deadline.index].seconds / self.clock_speed.min(1.0)
            - now.saturating_duration_since(deadline.since).as_secs_f64()
    }

    /// Whether it continues a run that broke off with the arm, and has not had its turn yet.
    pub fn owes_rest_of_stretch(&self) -> bool {
        self.is_resting && self.rest.is_none() && self.plan.rests().is_some_and(|rests| !rests.begins_resting)
    }

    /// What is left of it for the scheduler, in the cell's time. It is None if the run does not overlap with others.
    pub fn work_left(&self, now: Instant) -> Option<Work> {
        /// A rest that should be over and is not is expected to last this much longer.
        const OVERRUN_SECONDS: f64 = 1.0;
        let since = |then: Instant| now.saturating_duration_since(then).as_secs_f64() * self.clock_speed;
        let counted = |index| self.deadlines.iter().find(|it| it.index == index).map(|it| since(it.since));
        let end_of = |rest: usize| match (self.activity, self.steps[rest].started) {
            (Activity::AwaitingTurn | Activity::Paused, _) | (_, None) => Offset::default(),
            (Activity::Waiting { until }, _) => {
                Offset::exactly((until.saturating_duration_since(now).as_secs_f64() * self.clock_speed).max(0.01))
            }
            (_, Some(started)) => {
                let left = Offset::left_of(self.plan.steps[rest].seconds, since(started));
                Offset { time: left.time.max(Time { expected: 0.0, longest: OVERRUN_SECONDS }), ..left }
            }
        };
        let is_in_rest = |rest: &usize| self.steps[*rest].state == StepState::Running;
        let under_way = UnderWay {
            next: self.rest.filter(is_in_rest).map_or(self.completed, |rest| self.plan.steps[rest].next.beyond),
            rest: self.rest.map(|rest| (rest, end_of(rest))),
            has_arm: !self.is_resting || self.owes_rest_of_stretch(),
            counted: &counted,
        };
        self.can_overlap.then(|| self.plan.work(Some(&under_way)))?
    }

    /// Whether a question or a signal is still to come, whose time the estimates leave out.
    pub fn may_wait_for_others(&self) -> bool {
        let mut rest = self.plan.reachable_from(self.completed).map(|step| &self.plan.steps[step]);
        self.activity == Activity::Paused
            || rest.any(|it| matches!(it.task.step.runs(), Runs::AsQuestion(_) | Runs::AsWaitUntil(_)))
    }

    /// The phase that is under way, with the time that is left of it.
    pub fn phase_in_words(&self, now: Instant) -> Option<String> {
        let name = text::name_in_words(self.plan.phase_of(self.completed)?);
        let later = self.plan.seconds_left_in_phase(self.completed, self.next_to_begin()) / self.clock_speed;
        let left = text::duration((self.seconds_to_stopping_point(now) + later).ceil());
        let is_open_ended =
            matches!(self.activity, Activity::AwaitingSignal { .. } | Activity::Asking | Activity::Paused);
        Some(if is_open_ended { name } else { format!("{name} · about {left} left") })
    }

    pub fn seconds_to_stopping_point(&self, now: Instant) -> f64 {
        if let Activity::Waiting { until } = self.activity {
            return until.saturating_duration_since(now).as_secs_f64();
        }
        let started = self.steps.get(self.completed).and_then(|step| step.started);
        let spent = started.map_or(0.0, |started| now.saturating_duration_since(started).as_secs_f64());
        (self.plan.seconds(self.current.clone()) / self.clock_speed - spent).max(0.0)
    }

    /// Returns how long each completed step took, by timing key. It is empty if steps could share a goal or the clock
    /// was scaled, since such times predict nothing.
    pub fn step_times(&self) -> Vec<(i64, f64)> {
        let is_telling = self.clock_speed == 1.0 && self.plan.target.dispatch == Dispatch::Step;
        let done = self.plan.steps.iter().zip(&self.steps[..self.completed]).filter(|_| is_telling);
        done.filter_map(|(planned, ran)| planned.timing_key.zip(ran.seconds)).collect()
    }

    pub fn can_resume(&self) -> bool {
        !self.stopping && (self.activity == Activity::Paused || self.pausing)
    }

    /// The command that answers the pause as it is shown here.
    pub fn resume(&self) -> Command {
        Command::ResumeFrom { run: self.id, pause: self.pause.number }
    }

    /// Why the run is paused, if the cause is something other than a person's Pause.
    pub fn why_paused(&self) -> Option<&str> {
        self.pause.why.as_deref().filter(|_| self.ending.is_none() && self.can_resume())
    }

    /// Whether the cell is holding a goal that it has been asked to cancel.
    pub fn is_held_after_stop(&self) -> bool {
        self.stopping && self.activity == Activity::Paused && self.ending.is_none()
    }

    /// How many steps have been begun, the completed ones included.
    pub fn begun(&self) -> usize {
        self.completed + self.steps[self.completed..].iter().take_while(|step| step.state.was_begun()).count()
    }

    pub fn question(&self) -> Option<&str> {
        match self.plan.steps.get(self.completed)?.task.step.runs() {
            Runs::AsQuestion(message) if self.activity == Activity::Asking && self.ending.is_none() => Some(message),
            _ => None,
        }
    }

    /// How far the tool may be jogged, while an `align` step asks its question or carries out a jog.
    pub fn alignment(&self) -> Option<(&str, f64)> {
        let step = &self.plan.steps.get(self.completed)?.task.step;
        match step.runs() {
            Runs::AsQuestion(message) if self.broke_off_mid_step() && self.ending.is_none() && !self.stopping => {
                Some((message, step.jog_limit()?))
            }
            _ => None,
        }
    }

    /// Whether the run failed with an error that means that the failed step changed nothing.
    pub fn failed_harmlessly(&self) -> bool {
        let error = self.ending.as_ref().and_then(|ending| ending.error.as_deref()).unwrap_or_default();
        self.begun() == self.completed + 1
            && self.steps[self.completed].state == StepState::Failed
            && self.plan.target.cell.is_harmless(&*self.plan.steps[self.completed].task.step, error)
    }

    /// The step that is under way or next, or else the one that failed. After an empty pick, that comes later than the
    /// step from which the run would go on.
    pub fn step_reached(&self) -> usize {
        let last_taken = || self.steps.iter().rposition(|step| step.state != StepState::NotTaken).unwrap_or(0);
        let step = if self.completed < self.total() { self.completed } else { last_taken() };
        let mut of_visit =
            step..self.total().min(step + 1 + self.plan.steps[step].visit.as_ref().map_or(0, |it| it.parts_after));
        of_visit.find(|step| self.ending.is_some() && self.steps[*step].state == StepState::Failed).unwrap_or(step)
    }

    /// The step that the run has reached, such as "3 of 5". One within a call or a repeat is "2.2 (3 of 5)".
    pub fn step_of_total(&self) -> String {
        let step = self.step_reached();
        let StepCount { completed, total } = self.count();
        let (number, nth) =
            (self.plan.number(step), (completed + 1 + step.saturating_sub(self.completed)).min(total).to_string());
        if number == nth { format!("{nth} of {total}") } else { format!("{number} ({nth} of {total})") }
    }

    /// Whether the first step that did not complete was begun.
    pub fn broke_off_mid_step(&self) -> bool {
        self.steps.get(self.completed).is_some_and(|step| step.state.was_begun())
    }

    /// Describes the fitted tool and what it holds, as far as the cell and the completed steps tell.
    pub fn wrist(&self, cell: &CellState) -> Option<String> {
        let tool = match (cell.reported_tool.as_deref(), cell.tool()) {
            (Some(tool), _) if cell.ledger.tool_in_doubt => {
                format!("not certain, since a tool change broke off; the cell last said {tool}")
            }
            (_, tool) => tool.unwrap_or("not known").to_owned(),
        };
        let before = self.plan.held_before(self.completed).in_words();
        let after = self.plan.held_after(self.completed..self.current.end.max(self.completed + 1)).in_words();
        let error = self.ending.as_ref().and_then(|ending| ending.error.as_deref()).unwrap_or_default();
        let held = match &cell.simulated {
            _ if self.plan.target.cell.kind().diagnose(error).loses_sample => "probably nothing".into(),
            // The simulator knows what it holds, but the window must not give away the answer to a question that it is
            // asking the operator.
            _ if cell
                .ledger
                .deck
                .tip_in_doubt()
                .is_some_and(|own| cell.tool().is_none_or(|fitted| **own == *fitted)) =>
            {
                "perhaps a tip".into()
            }
            _ if cell.ledger.deck.at(&Place::Gripper).grip() == Grip::InDoubt => "perhaps a sample".into(),
            Some(simulated) => simulated.held.clone().unwrap_or("nothing".into()),
            None if self.broke_off_mid_step() && before != after && !self.failed_harmlessly() => {
                format!("either {before} or {after}")
            }
            None => before.into(),
        };
        self.plan.target.cell.has_tools().then(|| format!("Fitted tool: {tool}. Holding: {held}."))
    }
}
