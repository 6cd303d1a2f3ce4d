//! The runner runs approved plans, each one goal at a time. It is a state machine without I/O: events and the time go in,
//! and requests to the robot and the store come out.
//!
//! It never reports an outcome that the cell did not report, never sends a goal before the store has recorded it, and
//! sends a goal again only as an approved `on_failure` allows.

mod active_goal;
mod aligning;
mod arrival;
mod cell_news;
mod clocks;
mod deadlines;
mod deck;
mod deviations;
mod gripping;
mod outputs;
mod pausing;
mod phase;
mod pictures;
mod readings;
mod recovery;
mod run;
mod sending;
mod turns;
mod waits;

use super::{
    approval::ApprovedJob,
    events::Effect,
    robot::{CellClock, GoalEvent, GoalId, RobotEvent, RobotRequest},
    store::Write,
};
use crate::{
    cell::Cell,
    messages::{CellAndLink, CellState, Entry, Jog, Ledger, Outcome, Progress, Refusal},
    queue::{RunId, WaitClock},
};
use std::{collections::HashMap, time::Instant};

use phase::PauseAlert;
use run::Run;
pub use turns::Sharing;

pub struct Runner {
    shared: Shared,
    /// The run in front, and those that overlap with it.
    run: Option<Run>,
    others: Vec<Run>,
    /// The last run that was not a manual control. It is kept while the latest run is a manual control's.
    before_manual: Option<Progress>,
    next_run: RunId,
    /// The ledger as the store has it, or has been told to write it.
    written_ledger: Ledger,
    /// The runs whose ends have yet to be handed to the core.
    unreported_runs: Vec<RunId>,
    has_run: bool,
    /// The robot is being replaced, and the events that still come are the old one's.
    awaits_new_link: bool,
    tool_left_fitted: Option<String>,
}

/// The part of the runner's state that outlasts a run.
struct Shared {
    cell_and_link: CellAndLink,
    cell: CellState,
    effects: Vec<Effect>,
    /// How fast `wait` steps pass. This is always 1 on a real cell.
    clock_speed: f64,
    /// The time of a physics simulator, which the cell's controllers go by.
    cell_clock: Option<CellClock>,
    goals_made: u64,
    readings: readings::Readings,
    /// Goals given up without a result, with their run and first step.
    abandoned: Vec<(GoalId, RunId, usize)>,
    /// The deviations that have come to runs after they broke off.
    deviations_of_unfinished: HashMap<RunId, Vec<String>>,
}

impl Shared {
    /// How fast the cell's time passes, if that is slower than this computer's. A faster clock shortens no timeout.
    fn clock_rate(&self) -> f64 {
        self.cell_clock.map_or(1.0, |clock| clock.rate.min(1.0))
    }

    /// The time by which the cell's controllers go.
    fn cell_time(&self, now: Instant) -> jiff::Timestamp {
        self.cell_clock.and_then(|clock| clock.time_at(now)).unwrap_or_else(jiff::Timestamp::now)
    }

    fn ask(&mut self, request: RobotRequest) {
        self.effects.push(Effect::Robot(request));
    }

    fn record(&mut self, run: Option<RunId>, entry: Entry) {
        self.effects.push(Effect::Write(Write::Entry(run, entry)));
    }
}

impl Runner {
    pub fn new(cell_and_link: CellAndLink, ledger: Ledger, next_run: RunId, clock_speed: f64) -> Self {
        let shared = Shared {
            cell_and_link,
            cell: CellState { ledger: ledger.clone(), ..CellState::default() },
            effects: Vec::new(),
            clock_speed,
            cell_clock: None,
            goals_made: 0,
            readings: Default::default(),
            abandoned: Vec::new(),
            deviations_of_unfinished: HashMap::new(),
        };
        Self {
            shared,
            run: None,
            others: Vec::new(),
            before_manual: None,
            next_run,
            unreported_runs: Vec::new(),
            has_run: false,
            awaits_new_link: false,
            tool_left_fitted: ledger.tool.clone(),
            written_ledger: ledger,
        }
    }

    pub fn cell(&self) -> &CellState {
        &self.shared.cell
    }

    /// The live run, or else the last one.
    pub fn progress(&self) -> Option<&Progress> {
        self.run.as_ref().map(|run| &run.progress)
    }

    /// Like `progress`, but leaves out manual controls.
    pub fn last_queue_run(&self) -> Option<&Progress> {
        self.progress().filter(|run| !run.is_manual()).or(self.before_manual.as_ref())
    }

    pub fn is_running(&self) -> bool {
        self.progress().is_some_and(|progress| progress.ending.is_none())
    }

    /// The alarm of the live run, while something other than a person keeps it paused.
    pub fn alarm(&self) -> Option<PauseAlert> {
        self.run.as_ref().filter(|_| self.is_running())?.alarm
    }

    /// Whether the history has this run, on any cell or link.
    pub fn run_exists(&self, run: RunId) -> bool {
        (1..self.next_run).contains(&run)
    }

    /// Whether any run has begun since cellpilot started.
    pub fn has_run(&self) -> bool {
        self.has_run
    }

    /// The ledger's tool from before this start, or the tool that a person has settled on since. A new simulator knows
    /// of neither.
    pub fn tool_left_fitted(&self) -> Option<&str> {
        self.tool_left_fitted.as_deref()
    }

    /// Returns a run that has ended, and does so once for each.
    pub fn take_ended_run(&mut self) -> Option<(Progress, Outcome)> {
        let ended = self.runs().filter(|run| self.unreported_runs.contains(&run.progress.id) && !run.is_live());
        let run = ended.min_by_key(|run| run.is_bystander)?.progress.clone();
        self.unreported_runs.retain(|id| *id != run.id);
        let outcome = run.ending.as_ref()?.outcome;
        Some((run, outcome))
    }

    /// Whether a live run needs an operator in control.
    pub fn is_attended(&self) -> bool {
        self.runs().any(|run| run.is_live() && !run.job.approved.is_unattended())
    }

    /// Takes the pending effects. A change to the ledger comes with the entries that caused it, so that the store
    /// commits them together.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        if self.written_ledger != self.shared.cell.ledger {
            self.written_ledger = self.shared.cell.ledger.clone();
            // A goal that waits for the disk must wait for this write too.
            let effects = &mut self.shared.effects;
            let index = effects.iter().position(|effect| matches!(effect, Effect::Flush(_))).unwrap_or(effects.len());
            effects.insert(
                index,
                Effect::Write(Write::Ledger(self.shared.cell_and_link.clone(), self.written_ledger.clone())),
            );
        }
        std::mem::take(&mut self.shared.effects)
    }

    fn with_live_run(&mut self, act: impl FnOnce(&mut Run, &mut Shared)) {
        if let Some(run) = self.run.as_mut().filter(|run| run.progress.ending.is_none()) {
            act(run, &mut self.shared);
        }
    }

    fn find(&self, id: RunId) -> Option<&Run> {
        self.runs().find(|run| run.progress.id == id)
    }

    /// What the history calls the run.
    pub fn title(&self, id: RunId) -> &str {
        self.find(id).map_or("", Run::title)
    }

    /// The moments from which the run's waits were counting, and those of its deadlines.
    pub fn clocks(&self, id: RunId) -> (Vec<WaitClock>, Vec<WaitClock>) {
        self.find(id).map(|run| (run.clocks.all().collect(), run.deadlines.clocks.clone())).unwrap_or_default()
    }

    /// What would have ended the run, had it not reached its last step first.
    pub fn why_nothing_may_follow(&self, id: RunId) -> Option<&str> {
        self.find(id)?.halted.as_deref()
    }

    /// Whether the run was halted only because another went wrong.
    pub fn is_bystander(&self, id: RunId) -> bool {
        self.find(id).is_some_and(|run| run.is_bystander)
    }

    /// Starts a run of the job. The caller has checked that no run has the arm, and that the cell admits this one.
    pub fn start(&mut self, job: ApprovedJob, sharing: Sharing, now: Instant) -> Progress {
        assert!(!self.is_running() || (self.is_arm_free() && sharing != Sharing::Alone));
        assert!(self.shared.cell.is_settled().is_ok());
        // Once the cell reports the declared tool and runs with it, the declaration is dropped and the cell's report is
        // trusted again.
        if !self.shared.cell.tool_is_declared() {
            self.shared.cell.ledger.declared = None;
        }
        self.before_manual = self.last_queue_run().filter(|_| job.approved.plan().scope.is_manual).cloned();
        let id = self.next_run;
        self.next_run += 1;
        self.unreported_runs.push(id);
        self.has_run = true;
        self.others.extend(self.run.take());
        self.others.retain(Run::is_live);
        let progress = self.run.insert(Run::start(id, job, sharing, &mut self.shared, now)).progress.clone();
        self.follow_endings(now);
        progress
    }

    /// Stops every live run. If there is none, it cancels whatever another client has running on the cell.
    pub fn stop(&mut self, by: &str, now: Instant) {
        if !self.is_running() {
            self.shared.ask(RobotRequest::CancelAll);
            if self.shared.cell.busy {
                self.shared.record(None, Entry::StopRequested { by: by.into() });
            }
        }
        self.with_every_live_run(|run, shared| run.stop(by, shared, now));
        self.follow_endings(now);
    }

    /// Stops the run after a panic, and keeps any other run from starting.
    pub fn stop_after_panic(&mut self, now: Instant) {
        self.shared.cell.app_has_panicked = true;
        self.with_every_live_run(|run, shared| {
            run.stop("cellpilot, after an internal error", shared, now);
            run.record(shared, Entry::Panicked);
        });
        self.follow_endings(now);
    }

    /// Ends the run when cellpilot closes. It cancels the active goal, and does not wait for the result.
    pub fn abandon(&mut self, now: Instant) {
        self.with_every_live_run(|run, shared| run.stop("cellpilot, as it closed", shared, now));
        self.with_every_live_run(|run, shared| {
            run.give_up("cellpilot was closed before the cell answered.", shared, now)
        });
        self.with_every_live_run(|run, shared| run.fail_to_arrive(shared, now));
        self.follow_endings(now);
    }

    /// `why` is None for a person's own Pause.
    pub fn pause(&mut self, by: &str, why: Option<String>) {
        self.with_live_run(|run, shared| run.pause(by, why, shared));
    }

    /// `answered` names the run and the pause that the sender saw. If it is None, only a person's Pause is taken back.
    pub fn resume(&mut self, answered: Option<(RunId, u32)>, by: &str, now: Instant) -> Result<(), Refusal> {
        let mut result = Ok(());
        self.with_live_run(|run, shared| {
            if answered.is_none_or(|(id, _)| id == run.progress.id) {
                run.unbroken_since = now;
                result = run.resume(answered.map(|(_, pause)| pause), by, shared, now);
            }
        });
        self.follow_endings(now);
        result
    }

    /// Answers a `confirm` step. The caller names the question, so that a second click cannot answer the next one.
    pub fn answer(&mut self, question: (RunId, usize), yes: bool, by: &str, now: Instant) {
        self.with_live_run(|run, shared| run.answer(question, yes, by, shared, now));
    }

    /// Jogs the tool during an `align` step. The caller names the question, so that a late click cannot jog at another.
    pub fn jog(&mut self, question: (RunId, usize), jog: Jog, by: &str, now: Instant) -> Result<(), Refusal> {
        let mut result = Err(aligning::not_asking());
        self.with_live_run(|run, shared| result = run.jog(question, jog, by, shared, now));
        result
    }

    pub fn declare_tool(&mut self, tool: &str, cell: &Cell, by: &str) -> Result<(), Refusal> {
        if self.is_running() {
            return Err(Refusal::Running);
        }
        if self.shared.cell.ledger.tool.as_ref().is_some_and(|fitted| fitted != tool) {
            self.note_tool_change_by_hand(cell);
        }
        let reported = self.shared.cell.reported_tool.clone();
        self.shared.cell.ledger.declare(tool, reported.clone());
        if cell.has_tools() {
            let CellAndLink { cell, link } = self.shared.cell_and_link.clone();
            self.shared
                .record(None, Entry::ToolDeclared { cell, link, tool: tool.to_owned(), reported, by: by.to_owned() });
        }
        self.shared.ask(RobotRequest::ToolChangedByHand(tool.to_owned()));
        Ok(())
    }

    /// A person has looked at the cell, and says that `tool` is fitted and the arm is at rest.
    pub fn settle(&mut self, tool: &str, cell: &Cell, by: &str) -> Result<(), Refusal> {
        if self.is_running() {
            return Err(Refusal::Running);
        }
        self.shared.cell.can_be_settled()?;
        self.declare_tool(tool, cell, by)?;
        self.tool_left_fitted = Some(tool.to_owned());
        self.shared.cell.ledger.deck_doubts_are_seen = true;
        let (CellAndLink { cell, link }, doubts) =
            (self.shared.cell_and_link.clone(), std::mem::take(&mut self.shared.cell.ledger.doubts));
        self.shared.record(None, Entry::Settled { cell, link, tool: tool.to_owned(), doubts, by: by.to_owned() });
        Ok(())
    }

    pub fn forget_last_run(&mut self) {
        self.before_manual = None;
        self.run.take_if(|run| run.progress.ending.is_some());
        self.others.retain(Run::is_live);
    }

    pub fn stored(&mut self, goal: GoalId, now: Instant) {
        self.with_live_run(|run, shared| run.stored(goal, shared, now));
        self.follow_endings(now);
    }

    pub fn store_mended(&mut self) {
        self.shared.cell.journal_is_failing = false;
    }

    pub fn store_failed(&mut self, error: &str, now: Instant) {
        self.shared.cell.journal_is_failing = true;
        let reason = format!("The journal could not be written, so nothing more was sent: {error}.");
        self.with_every_live_run(|run, shared| run.halt(reason.clone(), shared, now));
        self.follow_endings(now);
    }

    /// Forgets what the robot has reported, since a new link will report it afresh. The tool stays, so that the ledger does
    /// not take the same report for news. The signals stay as stale, so that a robot which was held still counts as held.
    pub fn forget_link(&mut self, now: Instant) {
        let CellState { ledger, reported_tool, app_has_panicked, journal_is_failing, mut signals, .. } =
            std::mem::take(&mut self.shared.cell);
        signals.values_mut().for_each(|reading| _ = reading.stale_since.get_or_insert(now));
        self.shared.cell =
            CellState { ledger, reported_tool, app_has_panicked, journal_is_failing, signals, ..CellState::default() };
        self.shared.cell_clock = None;
        self.shared.give_up_stale_readings();
        self.awaits_new_link = true;
    }

    pub fn is_from_dropped_link(&self, event: &RobotEvent) -> bool {
        self.awaits_new_link && !matches!(event, RobotEvent::NewLink)
    }

    pub fn robot_event(&mut self, event: RobotEvent, now: Instant) {
        if let RobotEvent::Goal(id, GoalEvent::Finished(_)) = &event {
            let is_at_station = self.runs().any(|run| run.has_goal_at_station(*id));
            self.shared.cell.joints_predate_result |= !is_at_station;
        }
        match event {
            RobotEvent::Goal(id, event) => match self.shared.abandoned.iter().find(|(goal, ..)| *goal == id) {
                Some(&(_, run, step)) => self.late_news(run, step, id, event),
                None => {
                    if let Some(run) = self.run.iter_mut().chain(&mut self.others).find(|run| run.has_goal(id)) {
                        run.goal_event(id, event, &mut self.shared, now);
                    }
                }
            },
            RobotEvent::SignalIsFresh(name, request) => {
                self.shared.record_reading(&name, request);
                self.with_every_live_run(|run, shared| run.signal_is_fresh(&name, request, shared, now))
            }
            RobotEvent::NewLink => self.awaits_new_link = false,
            RobotEvent::ServiceFailed(why) => self.with_live_run(|run, shared| run.request_refused(why, shared)),
            state => {
                if let RobotEvent::Clock(clock) = state {
                    self.shared.cell_clock = clock;
                }
                cell_news::update(&mut self.shared.cell, state, now);
                self.shared.give_up_stale_readings();
                self.with_live_run(|run, shared| run.cell_changed(shared, now));
                self.others
                    .iter_mut()
                    .filter(|run| run.is_live())
                    .for_each(|run| run.cell_changed_during_rest(&mut self.shared, now));
            }
        }
        self.follow_endings(now);
    }

    fn late_news(&mut self, run: RunId, step: usize, goal: GoalId, event: GoalEvent) {
        self.shared.cell.goal_unanswered &= self.shared.abandoned.last().is_none_or(|(last, ..)| *last != goal);
        let entry = match event {
            GoalEvent::Accepted => return self.shared.record(Some(run), Entry::Accepted { step: step + 1 }),
            GoalEvent::Rejected(_) => Entry::Rejected { step: step + 1 },
            GoalEvent::Finished(result) => active_goal::result_entry(step, &result),
            GoalEvent::Feedback { .. } | GoalEvent::Reported(_) | GoalEvent::CancelRefused => return,
        };
        self.shared.abandoned.retain(|(abandoned, ..)| *abandoned != goal);
        self.shared.record(Some(run), entry);
    }

    /// Says when `tick` next has something to do.
    pub fn deadline(&self) -> Option<Instant> {
        self.runs().filter_map(Run::deadline).min()
    }

    pub fn tick(&mut self, now: Instant) {
        self.with_every_live_run(|run, shared| {
            if run.deadline().is_some_and(|deadline| deadline <= now) {
                run.time_is_up(shared, now);
            }
        });
        self.follow_endings(now);
    }
}
