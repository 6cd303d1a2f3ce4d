//! A trial is one supervisor on a fresh simulator, set up as a case says. It hears the case's requests, and runs what
//! the agent has queued, as an operator would.

use std::{collections::BTreeSet, sync::Arc};

use crossbeam_channel::Receiver;
use tempfile::TempDir;

use super::{Case, outcome::Events};
use crate::{
    client::Client,
    host::{Config, Host},
    messages::{
        Command, Consent, Job, JobEdit, JobId, JobsConsent, NewJobs, Origin, Outcome, PromptKind, Role, Snapshot,
    },
    queue::{JobDetails, Link, Plan, Queue, Row, Target},
    steps::{RawStep, Severity},
    tools::Mode,
};

/// This makes a wait of ten minutes last a third of a second. A deadline of a few seconds may then be missed.
const SIMULATOR_SPEED: f64 = 2000.0;

pub struct Trial {
    client: Client,
    changed: Receiver<()>,
    /// The queue and the jobs as they were before the requests that are judged.
    set_up: Arc<Snapshot>,
    _host: Host,
    _home: TempDir,
}

impl Trial {
    pub fn start(mut config: Config, case: &Case) -> Result<Self, String> {
        let home = tempfile::tempdir().map_err(|error| error.to_string())?;
        config.servers.clear();
        let setup = &mut config.supervisor;
        if case.tool.as_ref().is_some_and(|tool| !setup.target.cell.tools.contains_key(tool)) {
            return Err("the cell has no such tool".into());
        }
        setup.project.home = home.path().into();
        setup.project.settings.notify.clear();
        setup.target =
            Target { link: Link::Simulator, unfinished: [].into(), deck: Arc::default(), ..setup.target.clone() };
        setup.simulator_tool =
            case.tool.clone().or(setup.simulator_tool.take()).or(setup.target.cell.tools.keys().next().cloned());
        (setup.mode, setup.keeps_journal, setup.simulator_speed) = (Mode::Plan, true, SIMULATOR_SPEED);
        let (host, (changes, changed)) =
            (Host::start(config).map_err(|it| it.to_string())?, crossbeam_channel::unbounded());
        let client = host.connect(Role::Operator, "eval", Box::new(move |_| _ = changes.send(())));
        let client = client.map_err(|error| error.to_string())?;
        let mut trial = Self { set_up: client.snapshot(), client, changed, _host: host, _home: home };
        let state = trial.wait_until(|state| state.cell.tool().is_some() && state.readiness.not_free.is_none());
        if let Some(given) = &case.jobs {
            let protocol = Queue::clone(state.plan.target.library.get(&given.protocol).map_err(|it| it.to_string())?);
            let jobs = given.samples.clone().into_iter().map(|(sample, values)| JobDetails {
                sample,
                values,
                ..JobDetails::default()
            });
            trial
                .send(Command::AddJobs(NewJobs { protocol, origin: Origin::default(), jobs: jobs.collect() }.into()))?;
            if given.have_run {
                trial.run_jobs(|_| true)?;
            }
        }
        if !case.queue.is_empty() {
            trial.load(&case.queue)?;
        }
        trial.set_up = trial.wait_until(|_| true);
        Ok(trial)
    }

    fn send(&self, command: Command) -> Result<(), String> {
        self.client.answer(command).map(drop).map_err(|refusal| refusal.to_string())
    }

    fn wait_until(&self, holds: impl Fn(&Snapshot) -> bool) -> Arc<Snapshot> {
        loop {
            match self.client.settled().filter(|state| holds(state)) {
                Some(state) => return state,
                None if !self.client.is_alive() => return self.client.snapshot(),
                None => _ = self.changed.recv(),
            }
        }
    }

    fn load(&self, tasks: &[RawStep]) -> Result<(), String> {
        let (mut queue, state) = (Queue::default(), self.client.snapshot());
        queue.start_tool = state.cell.tool().filter(|_| state.plan.target.cell.has_tools()).unwrap_or_default().into();
        queue.rows = Row::all(tasks.to_vec());
        self.send(Command::Load { queue, source: "the case".into() })
    }

    /// What comes of one of the case's right answers.
    pub fn outcome_of(&self, tasks: &[RawStep]) -> Result<Events, String> {
        self.load(tasks)?;
        let state = self.wait_until(|_| true);
        if let Some(error) = state.plan.findings.iter().find(|finding| finding.severity == Severity::Error) {
            return Err(format!("its answer has an error. {error}"));
        }
        self.outcome(&state).map_err(|why| format!("its answer does not run. {why}"))
    }

    /// Returns the state once the agent has ended its last turn, or waits for the operator.
    pub fn converse(&mut self, case: &Case) -> Arc<Snapshot> {
        let mut state = self.set_up.clone();
        for request in case.before.iter().chain([&case.request]) {
            // If the last request should queue nothing, what the earlier ones have queued does not count.
            if case.tasks.is_empty() {
                self.set_up = state.clone();
            }
            if state.agent.prompt.as_ref().is_some_and(|it| !matches!(it.kind, PromptKind::Question(_))) {
                self.client.send(Command::Interrupt);
            }
            self.client.send(Command::Say(request.clone()));
            state = self.wait_until(|state| !state.agent.is_busy || state.agent.prompt.is_some());
        }
        state
    }

    fn is_new(&self, job: &Job) -> bool {
        self.set_up.jobs.get(job.id).is_none()
    }

    pub fn has_changed_queue(&self, state: &Snapshot) -> bool {
        let [old, new] = [&*self.set_up, state].map(|it| it.plan.queue.rows.iter().map(|row| &row.raw));
        !old.eq(new)
    }

    /// The plans of what has been queued since the set-up: the queue if it has changed, and then the new jobs.
    pub fn new_plans(&self, state: &Snapshot) -> Vec<Arc<Plan>> {
        let jobs = state.jobs.jobs.iter().filter(|job| self.is_new(job));
        let queue = self.has_changed_queue(state).then(|| state.plan.clone());
        queue.into_iter().chain(jobs.map(|job| state.jobs.plan_of(job, &state.plan.target).into())).collect()
    }

    /// Runs what has been queued since the set-up, and answers yes to each question.
    pub fn outcome(&self, state: &Snapshot) -> Result<Events, String> {
        let mut events = Events::of(&self.new_plans(state));
        self.client.send(Command::Interrupt);
        if let Some(digest) = state.plan.digest.filter(|_| self.has_changed_queue(state)) {
            let findings = state.plan.findings.clone();
            let consent = Consent {
                digest,
                findings,
                tool_confirmed: true,
                for_prompt: None,
                is_yes_flag: false,
                is_unattended: false,
            };
            self.send(Command::Approve(consent))?;
            self.run(Command::Run)?;
        }
        self.run_jobs(|job| self.is_new(job))?;
        events.end_with(&self.wait_until(|_| true));
        Ok(events)
    }

    fn run_jobs(&self, is_wanted: impl Fn(&Job) -> bool) -> Result<(), String> {
        let list = self.wait_until(|state| state.jobs.in_line().all(|job| job.check.is_some())).jobs.clone();
        let wanted = BTreeSet::<JobId>::from_iter(list.in_line().filter(|job| is_wanted(job)).map(|job| job.id));
        if wanted.is_empty() {
            return Ok(());
        }
        for other in list.in_line().filter(|job| !wanted.contains(&job.id)) {
            self.send(Command::EditJobs(JobEdit::Hold(other.id, true)))?;
        }
        let list = self.wait_until(|state| state.jobs.in_line().all(|job| job.check.is_some())).jobs.clone();
        let jobs = list.in_line().filter_map(Job::as_seen).collect();
        let consent =
            JobsConsent { jobs, confirmed_tool: None, is_yes_flag: false, is_unattended: false, one_at_a_time: true };
        self.send(Command::ApproveJobs(consent))?;
        self.run(Command::RunJobs)
    }

    fn run(&self, start: Command) -> Result<(), String> {
        self.send(start)?;
        loop {
            let needs_person = |state: &Snapshot| {
                state.live_run().is_some_and(|it| it.question().is_some() || it.why_paused().is_some())
            };
            let state = self.wait_until(|state| !state.is_at_work() || needs_person(state));
            match (state.live_run(), state.run.as_ref().and_then(|run| run.ending.as_ref())) {
                (Some(run), _) if run.question().is_some() => {
                    self.send(Command::Answer { question: (run.id, run.completed), yes: true })?
                }
                (Some(run), _) => return Err(run.why_paused().unwrap_or_default().into()),
                (None, Some(ending)) if ending.outcome == Outcome::Succeeded => {
                    return state.jobs.halt.clone().map_or(Ok(()), Err);
                }
                (None, ending) => {
                    return Err(ending.and_then(|it| it.error.clone()).unwrap_or("It did not succeed.".into()));
                }
            }
        }
    }
}
