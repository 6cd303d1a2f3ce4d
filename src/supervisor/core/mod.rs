//! The core holds the supervisor's parts, and has the one loop in which they meet.
//!
//! An `Input` and the time go in, and `Effect`s come out. Nothing here does I/O or takes long, so the tests can drive
//! it through any order of events. Start with `rules`, which says who may send each command and when it is carried out,
//! and with `consequences`, which says what each event ends. Every run begins in `starting`.

mod commands;
mod consequences;
mod corrections;
mod overlap;
mod pending;
mod proposals;
mod reloading;
mod rules;
mod starting;
mod unfinished;

use std::{sync::Arc, time::Instant};

#[cfg(feature = "internals")]
pub use self::rules::may_send;
use self::{consequences::Event, pending::Pending};
use super::{
    agent_link::{AgentLink, Shown},
    alerts::AlertTracker,
    approval::DraftApproval,
    camera::CameraUse,
    clients::Clients,
    draft::Draft,
    events::{Asker, Effect, Input, JobWork, Lane, PermitRequest, WorkResult},
    jobs::{Jobs, Submissions, Surroundings},
    outbox::Outbox,
    permits::PermitBook,
    robot::RobotEvent,
    runner::Runner,
    store::{Recalled, Write},
    turns::{Starting, Turns},
};
use crate::{
    chat::{Chat, ChatId},
    messages::{AlertKind, Answer, CellAndLink, ForAgent, JobList, Outcome, Peer, Progress, Refusal, Role, Snapshot},
    project::Settings,
    queue::{Link, Queue, Target},
    tools::Mode,
};

pub struct CoreSetup {
    pub target: Target,
    pub settings: Settings,
    pub mode: Mode,
    /// The project that chats are saved under, if they are saved.
    pub chats_of: Option<String>,
    pub clock_speed: f64,
    pub past: Past,
}

/// What the store remembers from earlier starts.
#[derive(Default)]
pub struct Past {
    pub cell: Recalled,
    pub draft: Option<Queue>,
    pub jobs: JobList,
    pub chat: Option<Chat>,
    pub next_chat: ChatId,
}

pub struct Core {
    draft: Draft,
    approval: DraftApproval,
    jobs: Jobs,
    submissions: Submissions,
    permits: PermitBook,
    runner: Runner,
    turns: Turns,
    agent: AgentLink,
    clients: Clients,
    pending: Pending,
    alerts: AlertTracker,
    camera: CameraUse,
    store: StoreState,
    out: Outbox,
}

/// What the store last said of itself.
#[derive(Default)]
struct StoreState {
    error: Option<String>,
    history_revision: u64,
}

impl Core {
    pub fn new(CoreSetup { target, settings, mode, chats_of, clock_speed, past }: CoreSetup) -> Self {
        let Recalled { ledger, unfinished, last_run_broke_off, newest_run, newest_job } = past.cell;
        let mut agent = AgentLink::new(settings, mode, chats_of, past.chat, past.next_chat);
        if last_run_broke_off {
            agent.require_asking();
        }
        let mut draft = Draft::new(Target { unfinished: unfinished.into(), deck: ledger.deck.clone(), ..target });
        if let Some(queue) = past.draft.filter(|queue| !queue.rows.is_empty()) {
            draft.restore_saved(queue);
        }
        Self {
            approval: DraftApproval::default(),
            jobs: Jobs::new(past.jobs, newest_job),
            submissions: Submissions::default(),
            permits: PermitBook::default(),
            runner: Runner::new(CellAndLink::of(draft.target()), ledger, newest_run + 1, clock_speed),
            turns: Turns::default(),
            agent,
            clients: Clients::default(),
            pending: Pending::default(),
            alerts: AlertTracker::new(draft.target()),
            camera: CameraUse::default(),
            store: StoreState::default(),
            out: Outbox::new(CellAndLink::of(draft.target())),
            draft,
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        let Shown { mode, settings, choices, state, sheet } = self.agent.shown().clone();
        Snapshot {
            plan: self.draft.plan().clone(),
            draft: self.draft.state(),
            job: self.approval.waiting().map(|job| job.about.id),
            jobs: self.jobs.list().clone(),
            sheet,
            run: self.runner.progress().cloned(),
            other_runs: self.runner.other_runs().cloned().collect(),
            cell: self.runner.cell().clone(),
            readiness: self.runner.cell().readiness(self.draft.plan(), self.jobs.list()),
            alerts: self.alerts.shown().clone(),
            control: self.clients.control().clone(),
            permits: self.permits.shown().clone(),
            mode,
            settings,
            choices,
            agent: state,
            is_catching_up: !self.draft.is_checked() || self.jobs.is_being_checked() || self.agent.is_behind(),
            commands_handled: self.clients.commands_handled(),
            notice: self.out.notice().map(str::to_owned),
            store_error: self.store.error.clone(),
            history_revision: self.store.history_revision,
        }
    }

    /// Says when the core next needs an `Input::Tick`.
    pub fn deadline(&self) -> Option<Instant> {
        [self.runner.deadline(), self.turns.deadline(), self.alerts.deadline(), self.permits.deadline()]
            .into_iter()
            .flatten()
            .min()
    }

    /// Whether the agent has yet to act on something that it was told.
    pub fn agent_is_behind(&self) -> bool {
        self.agent.is_behind()
    }

    /// Whether a run is live, or the list is between two jobs.
    fn is_at_work(&self) -> bool {
        self.runner.is_running() || self.jobs.list().runs_on
    }

    fn require_rest(&self) -> Result<(), Refusal> {
        if self.is_at_work() { Err(Refusal::Running) } else { Ok(()) }
    }

    pub fn handle(&mut self, input: Input, now: Instant) -> Vec<Effect> {
        let queue_before = self.draft.queue().clone();
        // A permit's time may have run out since the last input, and this input could be the one that starts a job.
        self.review_permits(now);
        self.take(input, now);
        self.follow_up(now);
        while let Some((asker, command)) = self.pending.take_next(self.draft.is_checked()) {
            self.carry_out(asker, command, now);
            self.follow_up(now);
        }
        if !Arc::ptr_eq(&queue_before, self.draft.queue()) {
            let cell = self.draft.target().cell.path.clone();
            self.out.write(Write::Draft { cell, queue: self.draft.queue().clone() });
        }
        if let Some((list, last_id)) = self.jobs.take_unsaved() {
            self.out.write(Write::Jobs { of: self.out.cell_and_link(), list, last_id });
        }
        // The runner's effects go first, so that a cancel waits for nothing.
        self.runner.take_effects().into_iter().chain(self.out.take_effects()).collect()
    }

    fn take(&mut self, input: Input, now: Instant) {
        match input {
            Input::Joined(peer) if peer.role == Role::Proposer && !peer.is_remote && self.agent.client().is_none() => {
                self.agent.connect(peer.id, &mut self.out);
            }
            Input::Joined(peer) => self.clients.add(peer),
            Input::Left(peer) if self.agent.is(&peer) => self.agent.disconnect(),
            Input::Left(peer) => self.client_leaves(&peer),
            Input::Request(peer, request) => self.receive(Asker { peer, id: request.id }, request.command, now),
            Input::Robot(event) if self.runner.is_from_dropped_link(&event) => {}
            Input::Robot(RobotEvent::ServiceFailed(why)) if !self.runner.is_running() => {
                self.out.notify(format!("The cell refused: {why}."));
            }
            Input::Robot(RobotEvent::Described(cell)) => {
                self.draft.cell_mut().take_geometry_of(&cell);
                self.react_to(Event::DescriptionChanged);
            }
            Input::Robot(event) => {
                let is_signal = matches!(event, RobotEvent::Signal(..));
                self.runner.robot_event(event, now);
                if is_signal && self.is_an_interlock_open() {
                    self.react_to(Event::InterlockOpen);
                }
            }
            Input::Worked(ticket, result) => self.take_work(ticket, result, now),
            Input::LateAnswer(asker, result) => self.out.push(Effect::Answer(asker, result)),
            Input::SettingsSaved(settings) => {
                self.react_to(Event::SettingsChanged);
                self.agent.use_settings(*settings, &mut self.out);
            }
            Input::Reloaded(asker, reloaded) => {
                let result = self.reload(*reloaded, now);
                self.out.push(Effect::Answer(asker, result));
            }
            Input::StationsChanged(asker, changed) => {
                let answer = self.take_stations(*changed);
                self.out.push(Effect::Answer(asker, Ok(answer)));
            }
            Input::Poses(Ok(poses)) => self.draft.set_registry(poses),
            Input::Poses(Err(error)) => {
                self.out.notify(format!("The poses in use are the last that could be read. {error}"));
            }
            Input::Library(library) => self.draft.set_library(library),
            Input::Stored(goal) => self.runner.stored(goal, now),
            Input::HistoryChanged => self.store.history_revision += 1,
            Input::StoreFailed(error) => {
                self.runner.store_failed(&error, now);
                self.store.error = Some(error);
                self.react_to(Event::JournalFailed);
            }
            Input::StoreMended => {
                self.runner.store_mended();
                self.store.error = None;
            }
            Input::Webhook { name, failure } => self.alerts.set_webhook_failure(name, failure),
            Input::Tick => self.runner.tick(now),
            Input::Panicked => {
                self.runner.stop_after_panic(now);
                self.react_to(Event::Panicked);
            }
            Input::Closing => {
                self.runner.abandon(now);
                self.react_to(Event::Closing);
            }
        }
    }

    /// Does what must follow any change: it acts on a run's end, drops what is outdated and begins the next check.
    fn follow_up(&mut self, now: Instant) {
        loop {
            while let Some((run, outcome)) = self.runner.take_ended_run() {
                self.run_has_ended(&run, outcome);
            }
            if !self.give_turn(now) {
                break;
            }
        }
        // While a run is live, plans do not follow the ledger, so that its rows stay as they were approved.
        if !self.runner.is_running() {
            let deck = &self.runner.cell().ledger.deck;
            self.draft.set_deck(deck);
            self.jobs.set_deck(deck.clone());
        }
        self.approval.withdraw_unless_from(self.draft.revision());
        self.review_permits(now);

        let (cell, is_at_work) = (&self.draft.target().cell, self.is_at_work());
        let around = Surroundings { permits: &self.permits, cell, state: self.runner.cell(), is_at_work };
        self.submissions.follow(&mut self.jobs, &around, &mut self.alerts, &mut self.out);
        let first = self.job_whose_turn_it_is().map(|job| Starting { job, taken_places: Vec::new() });
        let next_job = first.or_else(|| self.job_to_join());
        let target = self.draft.target();
        self.jobs.begin_work(next_job, &self.runner, target, &mut self.out);

        self.alerts.follow(&mut self.runner, self.jobs.list(), target, now, &mut self.out);
        if target.link != Link::Simulator {
            self.camera.follow(self.is_at_work() || self.approval.waiting().is_some(), &mut self.out);
        }
        self.agent.drop_forbidden_request();
        if !self.pending.is_working()
            && let Some(check) = self.draft.next_check()
        {
            self.pending.begin_work(move || WorkResult::Checked(check()), &mut self.out);
        }
    }

    fn is_an_interlock_open(&self) -> bool {
        let mut refusals = self.runner.cell().interlocks(&self.draft.target().cell).filter_map(|(_, refusal)| refusal);
        refusals.any(|refusal| !matches!(refusal, Refusal::InterlockStale { .. }))
    }

    fn client_leaves(&mut self, peer: &Peer) {
        let was_in_control = self.clients.remove(peer, &mut self.out);
        self.camera.set_watching(peer.id, false);
        self.submissions.drop_those_of(peer, &mut self.jobs, &mut self.out);
        if !peer.is_remote {
            return;
        }
        self.react_to(Event::ConnectionEnded(peer.id));
        // Nobody is watching any more, so only a run that was approved as unattended goes on.
        if was_in_control && self.runner.is_attended() {
            let lost = format!("The connection of {} was lost", peer.name);
            self.runner.pause("cellpilot", Some(format!("{lost}.")));
            let why = format!("{lost}, so nothing follows the step that is under way. Connect to go on.");
            self.alerts.raise(AlertKind::NeedsPerson, "Nobody is in control", [why], &mut self.out);
        }
    }

    fn take_work(&mut self, ticket: u64, result: WorkResult, now: Instant) {
        let done = match result {
            WorkResult::Jobs(_) if !self.jobs.finish_work(ticket) => return,
            WorkResult::Jobs(JobWork::Checked(checks)) => return self.jobs.take_checks(checks, &mut self.out),
            WorkResult::Jobs(JobWork::Planned(planned)) => return self.start_listed(planned, now),
            WorkResult::Panicked(Lane::Jobs) => {
                self.react_to(Event::CheckOfListPanicked);
                self.jobs.give_up_checking();
                return self.out.notify(Refusal::Panicked);
            }
            _ if !self.pending.is_latest_work(ticket) => return,
            WorkResult::Checked(plan) => {
                self.draft.take_plan(plan);
                if self.draft.is_checked() && self.approval.carry_over_to(self.draft.plan()).is_err() {
                    let why = "a pose in the registry, a station, a called protocol, the robot's description, the ledger or a warning has changed";
                    self.out.notify(format!("The approval is withdrawn, because {why}."));
                }
                return;
            }
            WorkResult::Panicked(Lane::Draft) => Err(Refusal::Panicked),
            WorkResult::Proposed(draft) => draft.map(|draft| self.take_proposal(*draft)),
            WorkResult::Permit(request) => request.and_then(|request| self.give_permit(*request, now)),
            WorkResult::Continued(rest) => rest.map(|rest| self.take_rest_of_run(*rest, now)),
        };
        if let Some(asker) = self.pending.finish_work() {
            self.clients.answer(asker, done.map(|()| Answer::Done), &mut self.out);
        }
    }

    fn give_permit(&mut self, request: PermitRequest, now: Instant) -> Result<(), Refusal> {
        if let Some(why) = self.why_no_permit_holds() {
            return Err(Refusal::NoPermitNow { why });
        }
        self.permits.give(request, self.draft.target(), self.jobs.last_id(), now, &mut self.out)
    }

    fn review_permits(&mut self, now: Instant) {
        if !self.permits.is_empty() {
            for why in self.permits.review(self.why_no_permit_holds(), self.draft.target(), now, &mut self.out) {
                self.alerts.raise(AlertKind::Ended, "A permit has ended", [why], &mut self.out);
            }
        }
    }

    fn run_has_ended(&mut self, run: &Progress, outcome: Outcome) {
        self.update_unfinished(run, outcome);
        self.jobs.run_ends(run, outcome, !self.runner.is_running());
        if self.runner.is_running() {
            self.predict_deck();
        }
        self.submissions.tell_of_run(run, &mut self.out);
        self.react_to_end_of(run, outcome);
        // The rest of a job runs as the draft. Once it has succeeded, what is left to do is the list, and not that job
        // again.
        if outcome == Outcome::Succeeded && self.jobs.finish_continued_job(run) {
            self.draft.put_away_rest(&run.plan.queue);
        }
        let times = run.step_times();
        if !times.is_empty() {
            self.jobs.learn_step_times(&times, &mut self.draft);
            self.out.write(Write::StepTimes(run.plan.target.clone(), times));
        }
        if !run.is_manual() {
            self.agent.tell(ForAgent::RunEnded(run.facts()), &mut self.out);
        }
    }
}
