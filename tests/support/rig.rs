//! The supervisor, the agent and an operator's client in the test's process, on the simulator.

use std::sync::{Arc, Mutex};

use cellpilot::internals::*;
use crossbeam_channel::Receiver;
use serde_json::Value;

use super::{Sandbox, demo_target, eventually, queue};

pub struct Rig {
    pub client: Client,
    pub host: Arc<Host>,
    entries: Arc<Mutex<Vec<Entry>>>,
    received: (Receiver<String>, Mutex<Vec<Value>>),
    pub sandbox: Sandbox,
}

pub fn config(sandbox: &Sandbox, speed: f64) -> Config {
    let project = Project::open(&sandbox.home(), Some(&sandbox.project())).unwrap();
    let key = |name: &str| (name == "TEST_KEY").then(|| "secret-key".to_owned());
    Config {
        model: Model::choose(project.settings.model.as_ref(), key).unwrap(),
        servers: project.mcp_servers().unwrap(),
        history_error: None,
        through_json: std::env::var_os("CELLPILOT_THROUGH_JSON").is_some(),
        supervisor: Setup {
            target: target_of(&project),
            mode: Mode::Plan,
            keeps_journal: true,
            keeps_draft: true,
            simulator_tool: Some("epick".into()),
            simulator_speed: speed,
            simulator_log: None,
            project,
        },
    }
}

/// The demo cell, with the project's signals and library.
pub fn target_of(project: &Project) -> Target {
    let library = Arc::new(read_library(&project.queue_folders()));
    let mut target = Target { dispatch: project.settings.dispatch, library, ..demo_target() };
    if !project.settings.signals.is_empty() {
        Arc::make_mut(&mut target.cell).signals = project.settings.signals.clone();
    }
    target
}

pub fn changed(mut config: Config, change: impl FnOnce(&mut Setup)) -> Config {
    change(&mut config.supervisor);
    config
}

/// Starts cellpilot, and connects an operator to it.
pub fn start(config: Config, listener: impl Fn(Event) + Send + 'static) -> (Host, Client) {
    let host = Host::start(config).unwrap();
    let client = host.connect(Role::Operator, "tester", Box::new(listener)).unwrap();
    (host, client)
}

pub fn consent(plan: &Plan) -> Consent {
    Consent {
        is_yes_flag: false,
        is_unattended: false,
        digest: plan.digest.expect("no errors"),
        findings: plan.findings.clone(),
        tool_confirmed: false,
        for_prompt: None,
    }
}

impl Rig {
    pub fn new(sandbox: Sandbox) -> Self {
        Self::from(config(&sandbox, 1000.0), sandbox)
    }

    pub fn from_tool(sandbox: Sandbox, tool: &str) -> Self {
        Self::from(changed(config(&sandbox, 1000.0), |setup| setup.simulator_tool = Some(tool.into())), sandbox)
    }

    pub fn from(config: Config, sandbox: Sandbox) -> Self {
        let entries = Arc::new(Mutex::new(Vec::new()));
        let heard = entries.clone();
        let listener = move |event| {
            if let Event::Recorded(entry, _) = event {
                heard.lock().unwrap().push(entry);
            }
        };
        let (log, received) = crossbeam_channel::unbounded();
        let (host, client) = start(changed(config, |setup| setup.simulator_log = Some(log)), listener);
        Self { client, host: Arc::new(host), entries, received: (received, Mutex::default()), sandbox }
    }

    /// Closes cellpilot, and starts it again on the same folders.
    pub fn restart(self) -> Self {
        self.host.close();
        Self::new(self.sandbox)
    }

    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&Snapshot) -> bool) -> Arc<Snapshot> {
        eventually(what, || self.client.settled().filter(|snapshot| holds(snapshot)))
    }

    pub fn state(&self) -> Arc<Snapshot> {
        self.until("the supervisor settles", |_| true)
    }

    pub fn send(&self, command: Command) -> Arc<Snapshot> {
        self.client.send(command);
        self.state()
    }

    pub fn load(&self, tool: &str, tasks: &[Value]) -> Arc<Snapshot> {
        self.send(Command::Load { queue: queue(tool, tasks), source: "a test".into() })
    }

    pub fn approve(&self) -> Arc<Snapshot> {
        let state = self.state();
        self.send(Command::Approve(Consent { for_prompt: state.queue_prompt(), ..consent(&state.plan) }))
    }

    pub fn start(&self) -> Arc<Snapshot> {
        self.approve();
        self.send(Command::Run)
    }

    #[track_caller]
    pub fn until_run_ends(&self) -> (Outcome, Progress) {
        let state = self.until("the run ends", |state| state.run.as_ref().is_some_and(|run| run.ending.is_some()));
        let run = state.run.clone().unwrap();
        (run.ending.as_ref().unwrap().outcome, run)
    }

    #[track_caller]
    pub fn ask(&self, request: &str) -> Arc<Snapshot> {
        self.send(Command::Say(request.into()));
        self.until_agent_rests()
    }

    #[track_caller]
    pub fn until_agent_rests(&self) -> Arc<Snapshot> {
        self.until("the agent ends its turn or asks", |state| !state.agent.is_busy || state.agent.prompt.is_some())
    }

    pub fn entries(&self) -> Vec<Entry> {
        self.entries.lock().unwrap().clone()
    }

    /// The steps of all the goals that the simulator has received.
    pub fn steps_sent(&self) -> Vec<Value> {
        self.goals().iter().flat_map(|goal| goal["tasks"].as_array().unwrap().clone()).collect()
    }

    /// Adds a job of `protocol` for each of these tags, and returns the ids of all the jobs in the list.
    pub fn add_jobs(&self, protocol: &Queue, tags: &[u32]) -> Vec<JobId> {
        self.send(add_jobs(protocol, tags)).jobs.jobs.iter().map(|job| job.id).collect()
    }

    pub fn approve_jobs(&self) -> Arc<Snapshot> {
        self.send(approve_jobs(&self.state()))
    }

    /// Approves the jobs, runs them, and waits until the list has ended or halted.
    pub fn run_jobs(&self) -> Arc<Snapshot> {
        self.approve_jobs();
        self.send(Command::RunJobs);
        self.until_at_rest()
    }

    pub fn until_at_rest(&self) -> Arc<Snapshot> {
        self.until("the list comes to rest", |state| !state.is_at_work())
    }

    /// Waits for the live run's question, and returns the command that answers yes.
    pub fn until_asked(&self) -> Command {
        let state = self.until("it asks", |state| state.live_run().and_then(Progress::question).is_some());
        state.live_run().map(|run| Command::Answer { question: (run.id, run.completed), yes: true }).unwrap()
    }

    /// What the simulator has received. The journal only says what cellpilot meant to send.
    pub fn goals(&self) -> Vec<Value> {
        let (log, goals) = &self.received;
        let mut goals = goals.lock().unwrap();
        goals.extend(log.try_iter().map(|goal| serde_json::from_str::<Value>(&goal).unwrap()));
        goals.clone()
    }
}

/// The transcript as lines of text.
pub fn transcript(state: &Snapshot) -> String {
    let line = |item: &Arc<ChatItem>| match &**item {
        ChatItem::Call(card) => format!("{} -> {}\n", card.tool, card.result),
        ChatItem::Tools => "[tools]\n".into(),
        ChatItem::Thought { conclusion: text, .. }
        | ChatItem::Request(text)
        | ChatItem::Reply(text)
        | ChatItem::Note(text)
        | ChatItem::Warning(text)
        | ChatItem::Error(text) => {
            format!("{text}\n")
        }
    };
    state.agent.chat.iter().map(line).collect()
}

pub fn rows(state: &Snapshot) -> Vec<Value> {
    state.plan.queue.rows.iter().map(|row| Value::Object(row.raw.clone())).collect()
}

pub fn job_for(tag: u32) -> JobDetails {
    let values = [("tag".to_owned(), tag.into())].into_iter().collect();
    JobDetails { sample: format!("S{tag}"), values, ..JobDetails::default() }
}

pub fn add_jobs(protocol: &Queue, tags: &[u32]) -> Command {
    let origin = Origin { proposed_by: "a test".into(), request: None };
    Command::AddJobs(Box::new(NewJobs {
        protocol: protocol.clone(),
        origin,
        jobs: tags.iter().copied().map(job_for).collect(),
    }))
}

/// Approves every waiting job that has no errors, as it is in `state`.
pub fn approve_jobs(state: &Snapshot) -> Command {
    let jobs = state.jobs.jobs.iter().filter_map(Job::as_seen).collect();
    Command::ApproveJobs(JobsConsent {
        jobs,
        confirmed_tool: None,
        is_yes_flag: false,
        is_unattended: false,
        one_at_a_time: false,
    })
}

pub fn job_states(state: &Snapshot) -> Vec<&'static str> {
    state.jobs.jobs.iter().map(Job::state).collect()
}

pub fn put(sample: &str, place: &str) -> Command {
    Command::Correct(Correction::Put { sample: sample.into(), place: place.into() })
}
