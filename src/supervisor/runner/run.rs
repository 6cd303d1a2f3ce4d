//! This module takes one run from step to step. What happens while a goal is active is in `active_goal`.

use super::{
    Shared,
    clocks::Clocks,
    deadlines::Deadlines,
    gripping::GripState,
    phase::{PauseAlert, Phase},
    turns::Sharing,
};
use crate::{
    deck::Name,
    messages::{
        Activity, Ending, Entry, JobSource, Outcome, Pause, Progress, Refusal, SERVICE_RUNS_ON, StepProgress,
        StepState, run_title,
    },
    queue::{Link, RunId, StepCount},
    steps::{Call, Runs, Task},
    supervisor::{
        approval::{AboutJob, ApprovedJob, Approver},
        events::Effect,
        robot::RobotRequest,
        store::{NewRun, Write},
    },
};
use std::{
    collections::BTreeSet,
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

/// How long a step waits for the cell to be ready for it. The tool topic can arrive just after the result of a tool
/// change, and joint states can pause.
const GRACE: Duration = Duration::from_secs(2);

pub struct Run {
    pub job: ApprovedJob,
    pub progress: Progress,
    pub(super) phase: Phase,
    /// Whether the operator's confirmation of the tool still counts. It does until the cell names a tool.
    pub(super) vouched: bool,
    /// The cell was asked to pause and has not held yet. The cell keeps such a request for its next goal.
    pub(super) pause_armed: bool,
    /// The interlocks that were open at the last check, so that each opening counts once.
    pub(super) open_interlocks: Vec<String>,
    pub(super) alarm: Option<PauseAlert>,
    /// Why nothing may follow the active goal.
    pub(super) halted: Option<String>,
    /// How often the step under way has been tried again.
    pub(super) retries: u32,
    /// Another run has gone wrong, which is why this one is halted.
    pub(super) is_bystander: bool,
    pub(super) clocks: Clocks,
    pub(super) deadlines: Deadlines,
    pub(super) grip: GripState,
    /// The jog that is being carried out, in place of the `align` step at which the run stands.
    pub(super) jog: Option<Arc<Task>>,
    /// The call that was sent last.
    pub(super) sent: Option<Call>,
    pub(super) samples_moved: BTreeSet<Name>,
    /// When it began, or was last resumed.
    pub(super) unbroken_since: Instant,
}

impl Run {
    pub(super) fn start(id: RunId, job: ApprovedJob, sharing: Sharing, shared: &mut Shared, now: Instant) -> Self {
        let approved = &job.approved;
        let (plan, tool_confirmed) = (approved.plan().clone(), approved.tool_confirmed());
        let (total, digest) = (plan.steps.len(), approved.digest().to_string());
        shared.effects.push(Effect::Write(Write::Begin(NewRun {
            id,
            plan: plan.clone(),
            job: job.about.clone(),
            approved_by: format!("{}{}", approved.by(), if approved.is_unattended() { ", as unattended" } else { "" }),
            approved_at: approved.at(),
        })));
        let can_overlap = sharing != Sharing::Alone && plan.rests().is_some();
        let progress = Progress {
            id,
            job: job.about.id,
            is_of_list: matches!(job.about.source, JobSource::List | JobSource::Script),
            is_unattended: approved.is_unattended(),
            plan,
            steps: Arc::new(vec![StepProgress::default(); total]),
            completed: 0,
            current: 0..0,
            activity: Activity::Preparing,
            stopping: false,
            pausing: false,
            pause: Pause::default(),
            trouble: None,
            feedback: None,
            slow_clock: None,
            jogged: [0.0; 3],
            outputs: Vec::new(),
            decisions: Vec::new(),
            deviations: Vec::new(),
            picture: None,
            deadlines: Vec::new(),
            can_overlap,
            is_resting: can_overlap && sharing == Sharing::FromTheStart,
            rest: None,
            started: now,
            ending: None,
            clock_speed: shared.clock_speed,
        };
        let continues = progress.plan.continued().map(|run| run.id);
        if continues.is_some() {
            shared.record(continues, Entry::TakenOver { by_run: id });
        }
        // Only a person who has looked confirms a tool. With `--yes`, the run relies on the ledger and on the queue.
        let was_seen = tool_confirmed && !matches!(approved.by(), Approver::YesFlag(_));
        let vouched = tool_confirmed && shared.cell.tool().is_none();
        let (clocks, deadlines) = (Clocks::of(&progress.plan), Deadlines::of(&progress.plan));
        let mut run = Self {
            job,
            progress,
            phase: Phase::Idle,
            vouched,
            pause_armed: false,
            open_interlocks: Vec::new(),
            alarm: None,
            halted: None,
            retries: 0,
            is_bystander: false,
            clocks,
            deadlines,
            grip: GripState::default(),
            jog: None,
            sent: None,
            samples_moved: BTreeSet::new(),
            unbroken_since: now,
        };
        let skips = run.progress.plan.continued().and_then(|earlier| earlier.left_out_by(&run.progress.plan));
        let signals = run.progress.plan.target.cell.signals.iter();
        let ros_arguments = match &run.progress.plan.target.link {
            Link::Ros { arguments, .. } => arguments.clone(),
            Link::Simulator => Vec::new(),
        };
        let signal_units = signals.map(|(name, signal)| (name.clone(), signal.unit.clone())).collect();
        run.record(
            shared,
            Entry::Started {
                run: id,
                total,
                digest,
                tool_confirmed: was_seen,
                continues,
                skips,
                signal_units,
                ros_arguments,
            },
        );
        if run.progress.is_manual() {
            run.record(shared, Entry::Manual { moves_arm: run.progress.moves_arm_by_hand() });
        }
        run.note_how_it_continues(shared);
        run.inherit_clocks(shared, now);
        run.inherit_deadlines(shared, now);
        run.inherit_outputs_and_decisions(shared);
        run.advance(shared, now);
        run
    }

    /// What the history calls it.
    pub(super) fn title(&self) -> &str {
        let AboutJob { origin, title, .. } = &self.job.about;
        run_title(origin.request.as_deref(), title.as_deref(), &origin.proposed_by)
    }

    fn end_as_halted(&mut self, reason: String, shared: &mut Shared, now: Instant) {
        self.end(if self.is_bystander { Outcome::Stopped } else { Outcome::Failed }, Some(reason), shared, now);
    }

    pub(super) fn record(&self, shared: &mut Shared, entry: Entry) {
        shared.record(Some(self.progress.id), entry);
    }

    pub(super) fn enter(&mut self, phase: Phase) {
        self.progress.activity = match phase {
            Phase::Waiting { until } => Activity::Waiting { until },
            Phase::AwaitingSignal { until }
            | Phase::AwaitingValue { until, .. }
            | Phase::AwaitingPicture { until, .. } => Activity::AwaitingSignal { until },
            Phase::Asking => Activity::Asking,
            Phase::Paused => Activity::Paused,
            Phase::AwaitingTurn if self.progress.pausing => Activity::Paused,
            Phase::AwaitingTurn => Activity::AwaitingTurn,
            _ => Activity::Preparing,
        };
        self.phase = phase;
    }

    /// Begins the next step, unless the run has to end or pause. No goal is active when this is called.
    pub(super) fn advance(&mut self, shared: &mut Shared, now: Instant) {
        if self.has_backed_out() {
            return self.pick_failed(shared, now);
        }
        let next = self.progress.completed;
        self.progress.current = next..next;
        self.progress.trouble = None;
        self.expect_no_doubt(shared);
        let Some(task) = self.progress.plan.steps.get(next).map(|step| step.task.clone()) else {
            return self.end(Outcome::Succeeded, None, shared, now);
        };
        if self.progress.stopping {
            return self.end(Outcome::Stopped, None, shared, now);
        }
        if self.progress.is_resting && self.halted.is_none() {
            return self.await_turn(shared);
        }
        if let Some(reason) = self.halted.take().or(shared.cell.is_free().err().map(not_sent)) {
            return self.end_as_halted(reason, shared, now);
        }
        // An open interlock does not pause a question, since the operator may need the door open to answer it.
        if !matches!(task.step.runs(), Runs::AsQuestion(_)) {
            self.pause_for_interlock(shared);
        }
        if !self.progress.pausing {
            self.pause_for_ledger(shared);
        }
        if self.progress.pausing {
            self.record(shared, Entry::Paused);
            return self.enter(Phase::Paused);
        }
        if self.fail_if_too_late(shared, now) {
            return;
        }
        match task.step.runs() {
            Runs::AsWait { seconds, .. } => self.begin_wait(seconds, shared, now),
            Runs::AsWaitUntil(wait) => self.begin_wait_until(wait, shared, now),
            Runs::AsCheck(_) | Runs::AsTest(_) => self.begin_test(shared, now),
            Runs::AsPicture { timeout_seconds } => self.begin_picture(timeout_seconds, shared, now),
            Runs::AsQuestion(_) => {
                self.begin_steps(next..next + 1, shared, now);
                self.progress.jogged = [0.0; 3];
                self.enter(Phase::Asking);
            }
            _ if self.admitted(shared).is_ok() => self.record_next_goal(shared, now),
            _ => self.enter(Phase::AwaitingCell { until: now + GRACE }),
        }
    }

    pub(super) fn stop(&mut self, by: &str, shared: &mut Shared, now: Instant) {
        // The cancel goes first: it must not wait for anything. Pressing Stop again repeats it.
        if let Phase::Active(goal) = &self.phase {
            shared.ask(RobotRequest::Cancel(goal.id));
            if goal.is_service() {
                self.progress.trouble = Some(SERVICE_RUNS_ON.into());
            }
        }
        if !std::mem::replace(&mut self.progress.stopping, true) {
            self.shorten_wait_for_acceptance();
            self.follow_pace(shared, now);
        }
        self.record(shared, Entry::StopRequested { by: by.into() });
        match self.phase {
            Phase::Active(_) | Phase::Arriving { .. } => {}
            Phase::Reading { .. } => self.stop_reading(shared, now),
            _ => self.end(Outcome::Stopped, None, shared, now),
        }
    }

    /// Lets an active goal come to its result, and sends nothing after it.
    pub(super) fn halt(&mut self, reason: String, shared: &mut Shared, now: Instant) {
        match self.phase {
            Phase::Active(_) | Phase::Arriving { .. } | Phase::Reading { .. } => {
                self.halted = self.halted.take().or(Some(reason))
            }
            _ => self.end_as_halted(reason, shared, now),
        }
    }

    pub(super) fn answer(&mut self, question: (RunId, usize), yes: bool, by: &str, shared: &mut Shared, now: Instant) {
        let step = self.progress.completed;
        if !matches!(self.phase, Phase::Asking) || question != (self.progress.id, step) {
            return;
        }
        self.record(shared, Entry::Answered { step: step + 1, yes, by: by.into() });
        if yes {
            self.keep_frame_of_question(shared, now);
            self.finish_own_step(shared, now)
        } else {
            self.end(Outcome::Stopped, None, shared, now)
        }
    }

    pub(super) fn finish_own_step(&mut self, shared: &mut Shared, now: Instant) {
        self.complete_up_to(self.progress.completed + 1, shared, now);
        self.advance(shared, now);
    }

    pub(super) fn cell_changed(&mut self, shared: &mut Shared, now: Instant) {
        self.vouched &= shared.cell.tool().is_none();
        if self.has_dropped_sample(shared) {
            self.lose_sample(shared, now);
        }
        if self.progress.ending.is_some() {
            return;
        }
        // An interlock that opens and is met again during a step still means that somebody may have gone in.
        if !matches!(self.phase, Phase::Asking) {
            self.pause_for_interlock(shared);
        }
        match (&self.phase, shared.cell.is_free()) {
            (Phase::Active(_), _) => self.cell_changed_during_goal(shared, now),
            (Phase::Arriving { .. }, free) => {
                self.halted = self.halted.take().or(free.err().map(not_sent));
                self.check_arrival(shared, now);
            }
            // After another client's goal or a restart, the arm is not where the next step expects it.
            (_, Err(refusal)) => self.halt(not_sent(refusal), shared, now),
            (Phase::AwaitingSignal { .. }, _) => self.look_at_signal(shared, now),
            (Phase::AwaitingPicture { .. }, _) => self.look_at_camera(shared, now),
            (Phase::AwaitingCell { .. }, _) if self.admitted(shared).is_ok() => self.advance(shared, now),
            _ => {}
        }
    }

    /// Follows the cell for a run that is not in front. It has at most a goal at a station.
    pub(super) fn cell_changed_during_rest(&mut self, shared: &mut Shared, now: Instant) {
        self.vouched &= shared.cell.tool().is_none();
        self.cell_changed_during_goal(shared, now);
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        match &self.phase {
            Phase::AwaitingCell { until } | Phase::Waiting { until } | Phase::Arriving { until } => Some(*until),
            Phase::AwaitingSignal { until }
            | Phase::AwaitingValue { until, .. }
            | Phase::AwaitingPicture { until, .. }
            | Phase::Reading { until } => Some(*until),
            Phase::Active(goal) => goal.deadline(),
            _ => None,
        }
    }

    pub(super) fn time_is_up(&mut self, shared: &mut Shared, now: Instant) {
        match self.phase {
            Phase::Waiting { .. } if self.progress.is_resting => self.await_turn(shared),
            Phase::Waiting { .. } => self.finish_own_step(shared, now),
            Phase::AwaitingSignal { .. } => self.signal_is_late(shared, now),
            Phase::AwaitingValue { .. } => self.judge(None, shared, now),
            Phase::AwaitingPicture { .. } => self.picture_is_late(shared, now),
            Phase::Reading { .. } => self.stop_reading(shared, now),
            Phase::Active(_) => self.goal_is_late(shared, now),
            Phase::Arriving { .. } => self.fail_to_arrive(shared, now),
            _ => match self.admitted(shared) {
                Ok(()) => self.advance(shared, now),
                Err(refusal) => self.halt(not_sent(refusal), shared, now),
            },
        }
    }

    pub(super) fn begin_steps(&mut self, steps: Range<usize>, shared: &mut Shared, now: Instant) {
        // A sample stays where it is through any further waits and questions, so their time counts too.
        if !self.progress.plan.steps[steps.start].task.step.runs_in_app() {
            self.record_waits(shared, now);
        }
        // Nobody has planned how long a question takes, so an earlier wait's `at_most` counts through it.
        if !matches!(self.progress.plan.steps[steps.start].task.step.runs(), Runs::AsQuestion(_)) {
            self.end_deadlines_of_waits();
        }
        for step in steps.clone() {
            Arc::make_mut(&mut self.progress.steps)[step] =
                StepProgress { state: StepState::Running, started: Some(now), seconds: None };
            self.record(shared, Entry::StepStarted { step: step + 1 });
        }
        self.progress.current = steps;
    }

    pub(super) fn complete_up_to(&mut self, end: usize, shared: &mut Shared, now: Instant) {
        if end > self.progress.completed {
            self.close_steps(self.progress.completed..end, StepState::Done, shared, now);
            for step in self.progress.completed..end {
                self.start_clocks_after(step, shared, now);
                self.start_deadlines_after(step, shared, now);
            }
            self.note_handlings(self.progress.completed..end, shared, now);
            self.progress.completed =
                end + self.progress.steps[end..].iter().take_while(|it| it.state == StepState::NotTaken).count();
            self.drop_past_deadlines();
            // A pick that is tried again goes through its first parts again, which must not give it new retries.
            if self.progress.plan.steps[end - 1].visit.as_ref().is_none_or(|it| it.parts_after == 0)
                && !self.is_backing_out()
            {
                self.retries = 0;
            }
            if self.progress.plan.steps[end - 1].task.step.is_orchestrated() {
                // The tool is noted here, because the cell's own report of it can come after the run has ended.
                shared.cell.ledger.tool =
                    Some(self.progress.plan.held_before(self.progress.completed).tool.to_string());
            }
        }
    }

    pub(super) fn close_steps(&mut self, steps: Range<usize>, state: StepState, shared: &mut Shared, now: Instant) {
        for index in steps.clone() {
            let step = &mut Arc::make_mut(&mut self.progress.steps)[index];
            let timed = step.started.filter(|_| index == steps.start && state != StepState::NotRun);
            let seconds = timed.map(|started| now.saturating_duration_since(started).as_secs_f64());
            step.state = state;
            step.seconds = seconds;
            let was_sent = state.was_begun() && !self.progress.plan.steps[index].task.step.runs_in_app();
            let signals = self.read_signals(index, was_sent, shared);
            self.record(shared, Entry::StepEnded { step: index + 1, state, seconds, signals });
        }
    }

    pub(super) fn end(&mut self, outcome: Outcome, error: Option<String>, shared: &mut Shared, now: Instant) {
        let completed = self.progress.completed;
        match self.phase {
            Phase::Recording { .. } => {
                self.record(shared, Entry::NotSent { step: completed + 1 });
                if self.jog.is_some() {
                    self.close_steps(completed..completed + 1, StepState::Stopped, shared, now);
                }
            }
            Phase::Waiting { .. }
            | Phase::AwaitingSignal { .. }
            | Phase::AwaitingValue { .. }
            | Phase::AwaitingPicture { .. }
            | Phase::AwaitingTurn
            | Phase::Asking
                if self.progress.broke_off_mid_step() =>
            {
                if matches!(self.phase, Phase::Asking) {
                    self.keep_frame_of_question(shared, now);
                }
                self.close_steps(completed..completed + 1, StepState::Stopped, shared, now);
            }
            _ => {}
        }
        self.return_to_start_of_pick(shared);
        let completed = self.progress.completed;
        if outcome == Outcome::Unknown {
            shared.cell.ledger.doubt_outcome(self.progress.id, error.as_deref().unwrap_or_default());
        }
        let broken_off = &self.progress.plan.steps[completed..self.progress.begun()];
        if broken_off.iter().any(|step| step.task.step.changes_tool()) {
            shared.cell.ledger.doubt_tool(self.progress.id);
        }
        self.record_waits(shared, now);
        self.enter(Phase::Idle);
        self.progress.ending = Some(Ending { outcome, error: error.clone(), at: now });
        if matches!(outcome, Outcome::Failed | Outcome::Skipped | Outcome::Unknown) {
            self.keep_frame_of_failure(self.progress.step_reached(), shared, now);
        }
        let StepCount { completed, total } = self.progress.count();
        self.record(shared, Entry::Ended { outcome, completed, total, error });
        self.progress.deadlines.clear();
        // A resting run handles nothing, and what is in the gripper may be another job's.
        if !self.progress.is_resting {
            self.doubt_handlings(shared);
            self.doubt_empty_place(shared);
        }
    }
}

pub(super) fn not_sent(refusal: Refusal) -> String {
    format!("{refusal} Nothing more was sent.")
}
