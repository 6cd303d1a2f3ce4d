//! `Console` is the supervisor's client in a terminal. It waits for changes of state, asks the operator questions and
//! prints the progress of the command's own runs.

pub mod backend;
pub mod signals;

use std::{
    collections::{BTreeMap, VecDeque},
    io::{self, IsTerminal},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;

use self::{
    backend::Backend,
    signals::{OwnRuns, Responsibility},
};
use super::{
    Unusable,
    output::{hints::how_to_correct, print_data, prompt, tell, terminal},
    running::progress::{explain_end, introduce, progress_line},
};
use crate::{
    cli::output::review::review,
    client::{Client, Event, OnLoss},
    host::Host,
    messages::{
        AlertKind, Alerts, Command, Consent, Entry, HELD_AFTER_STOP, LOST_TRACK, LinkState, Outcome, Progress, Refusal,
        Role, Snapshot, SubmittedState,
    },
    project::{self, Output},
    queue::{Finding, RunId},
    text, visible,
};

enum Heard {
    Event(Event),
    Interrupt,
    Line(String),
}

/// A wait was cut short by Ctrl-C, by a signal to terminate, or because the supervisor has ended or is out of reach.
pub struct Interrupted;

/// The flags that go into an approval.
#[derive(Clone, Copy, Default)]
pub struct Approving {
    pub yes: bool,
    pub is_unattended: bool,
    pub one_at_a_time: bool,
}

/// What was last known when the console closed.
pub struct Closed {
    pub state: Arc<Snapshot>,
    /// The last of the command's own runs.
    pub run: Option<Progress>,
    /// The connection was lost before Run was answered.
    pub may_have_started: bool,
    /// The latest outputs of each of the command's own runs.
    pub outputs: BTreeMap<RunId, Vec<Output>>,
}

pub struct Console {
    /// The supervisor, unless it is a server's.
    host: Option<Host>,
    pub client: Arc<Client>,
    takes_control: bool,
    responsibility: Arc<Mutex<Responsibility>>,
    heard: (Sender<Heard>, Receiver<Heard>),
    prints_events: bool,
    joints_are_stale: bool,
    /// The alerts and the webhooks' failures as they were last reported.
    alerts: Arc<Alerts>,
    /// Journal entries that are held until the snapshot that came with them is handled. A later snapshot may already
    /// show the next job.
    unreported: Vec<(Entry, Option<RunId>)>,
    job_news: VecDeque<SubmittedState>,
    is_reading: bool,
    line: Option<String>,
    outputs: BTreeMap<RunId, Vec<Output>>,
    may_have_started: bool,
    /// The last of the command's own runs. A server's state may have moved on to another client's.
    pub run: Option<Progress>,
    /// Why a server last refused a command that was sent without waiting.
    pub refusal: Option<Refusal>,
    pub every_run_succeeded: bool,
}

impl Console {
    pub fn start(backend: Backend, prints_events: bool) -> Result<Self, Unusable> {
        let heard = crossbeam_channel::unbounded();
        let (events, interrupts) = (heard.0.clone(), heard.0.clone());
        let listener = Box::new(move |event| _ = events.send(Heard::Event(event)));
        let (client, host, takes_control) = match backend {
            Backend::Own(config) => {
                let host = Host::start(*config)?;
                host.stop_on_panic();
                (host.connect(Role::Operator, &project::account(), listener)?, Some(host), false)
            }
            Backend::Server(remote) => (remote.connect(OnLoss::Close, listener)?, None, remote.takes_control),
        };
        let (client, runs) = (Arc::new(client), if host.is_some() { OwnRuns::All } else { OwnRuns::None });
        let responsibility = Arc::new(Mutex::new(Responsibility { runs, is_starting_run: false }));
        signals::handle(Arc::downgrade(&client), responsibility.clone(), move || {
            _ = interrupts.send(Heard::Interrupt)
        })?;
        Ok(Self {
            alerts: if host.is_some() { Arc::default() } else { client.snapshot().alerts.clone() },
            host,
            client,
            takes_control,
            responsibility,
            heard,
            prints_events,
            joints_are_stale: false,
            unreported: Vec::new(),
            job_news: VecDeque::new(),
            is_reading: false,
            line: None,
            outputs: BTreeMap::new(),
            may_have_started: false,
            run: None,
            refusal: None,
            every_run_succeeded: true,
        })
    }

    pub fn send(&self, command: Command) {
        self.client.send(command);
    }

    /// Sets which of a server's runs belong to this command. If the command has its own supervisor, all runs belong to
    /// it.
    pub fn answer_for(&self, runs: OwnRuns) {
        if self.host.is_none() {
            self.responsibility.lock().runs = runs;
        }
    }

    pub fn own_runs(&self) -> OwnRuns {
        self.responsibility.lock().runs.clone()
    }

    pub fn is_at_work(&self) -> bool {
        self.own_runs().are_under_way(&self.client.snapshot())
    }

    /// Fails if the server is running work for another client.
    pub fn require_rest(&self) -> Result<(), Unusable> {
        if self.client.snapshot().is_at_work() { Err(Refusal::Running.into()) } else { Ok(()) }
    }

    /// Gets control of a server. It is taken from another operator only with `--take-control`.
    pub fn take_control(&self) -> Result<(), Unusable> {
        if self.host.is_some() {
            return Ok(());
        }
        let (me, state) = (self.client.me(), self.client.snapshot());
        match state.control.other_holder(&me).filter(|_| me.role == Role::Operator && !self.takes_control) {
            Some(holder) => Err(format!("{} is in control. To take it, pass --take-control.", holder.name).into()),
            None => {
                Ok(self.client.ask(if self.takes_control { Command::TakeControl } else { Command::AskForControl })?)
            }
        }
    }

    /// Sends Run or RunJobs, and waits until it has been carried out or refused.
    pub fn begin(&mut self, command: Command) -> Result<(), Refusal> {
        self.responsibility.lock().is_starting_run = true;
        let answer = self.client.ask(command);
        self.responsibility.lock().is_starting_run = false;
        self.may_have_started = answer == Err(Refusal::AnswerLost);
        answer
    }

    /// Waits for the next change in the state of a job that this command has submitted.
    pub fn next_job_news(&mut self) -> Result<SubmittedState, Interrupted> {
        if self.wait(|console, _| !console.job_news.is_empty()).is_err() && self.client.is_alive() {
            return Err(Interrupted);
        }
        self.job_news.pop_front().ok_or(Interrupted)
    }

    pub fn wait_for(&mut self, is_done: impl Fn(&Snapshot) -> bool) -> Result<Arc<Snapshot>, Interrupted> {
        self.wait(|_, snapshot| is_done(snapshot))
    }

    fn wait(&mut self, is_done: impl Fn(&Self, &Snapshot) -> bool) -> Result<Arc<Snapshot>, Interrupted> {
        while self.client.is_alive() || !self.heard.1.is_empty() {
            if let Some(snapshot) = self.client.settled().filter(|snapshot| is_done(self, snapshot))
                && self.heard.1.is_empty()
                && self.unreported.is_empty()
            {
                return Ok(snapshot);
            }
            match self.heard.1.recv_timeout(Duration::from_secs(1)) {
                Ok(Heard::Event(event)) => self.hear(event),
                Ok(Heard::Line(line)) => {
                    self.line = Some(line);
                    self.is_reading = false;
                }
                Ok(Heard::Interrupt) => break,
                Err(_) => self.report_stale_joints(),
            }
        }
        Err(Interrupted)
    }

    fn hear(&mut self, event: Event) {
        let snapshot = match event {
            Event::Recorded(entry, run) => return self.unreported.push((entry, run)),
            Event::Job(news) => return self.job_news.push_back(news.state),
            Event::Refused(refusal) => return self.refusal = Some(refusal),
            Event::Lost => {
                let why = self.client.loss().unwrap_or_default();
                return tell(format_args!("The connection is lost, and Stop cannot reach the cell from here. {why}"));
            }
            Event::Changed(snapshot) => snapshot,
            _ => self.client.snapshot(),
        };
        if let Some(run) = snapshot.run.as_ref().filter(|run| self.own_runs().has(run)) {
            // An event without its own snapshot uses the client's latest, which can be newer than the events still
            // queued. So an older state must not replace the run that is already known.
            if self.run.as_ref().is_none_or(|known| {
                known.id < run.id || known.ending.is_none() || (known.id != run.id && run.can_overlap)
            }) {
                self.run = Some(run.clone());
            }
        }
        std::mem::take(&mut self.unreported).iter().for_each(|(entry, run)| self.report(entry, *run, &snapshot));
        self.report_stale_joints();
        self.report_alerts();
    }

    /// Prints new alerts, except those of a kind that the progress lines already report.
    fn report_alerts(&mut self) {
        let alerts = self.client.snapshot().alerts.clone();
        let known = std::mem::replace(&mut self.alerts, alerts.clone());
        alerts.after(known.newest_number()).filter(|it| it.kind == AlertKind::Overdue).for_each(|it| tell(&it.detail));
        let is_news = |failure: &String| !known.webhook_failures_in_words().any(|known| known == *failure);
        alerts.webhook_failures_in_words().filter(is_news).for_each(tell);
    }

    fn report_stale_joints(&mut self) {
        let state = self.client.snapshot();
        let is_stale = state.cell.joints.as_ref().is_some_and(|joints| joints.stale_since.is_some());
        if !std::mem::replace(&mut self.joints_are_stale, is_stale) && is_stale {
            let usual = if state.plan.target.cell.has_tools() { ", as it does after a tool change" } else { "" };
            tell(format_args!("Joint data has stopped{usual} ({}).", self.client.ros_network_settings()));
        }
    }

    /// An interlock's publisher can be discovered later than the cell's servers, so it is given a little longer.
    pub fn connect(&mut self) -> Result<Arc<Snapshot>, Interrupted> {
        const DISCOVERY: Duration = Duration::from_secs(5);
        self.wait_for(|snapshot| snapshot.cell.link != LinkState::Connecting)?;
        let connected = Instant::now();
        self.wait_for(|Snapshot { cell, readiness, .. }| {
            let is_unheard = |(_, refusal): &(String, _)| matches!(refusal, Some(Refusal::InterlockStale { .. }));
            let is_awaited = cell.link == LinkState::Ready && readiness.interlocks.iter().any(is_unheard);
            !is_awaited || connected.elapsed() > DISCOVERY
        })
    }

    /// Asks a yes-or-no question. The answer is no if there is no terminal, or if the question stops being open.
    pub fn confirm(&mut self, question: &str, is_open: impl Fn(&Snapshot) -> bool) -> Result<bool, Interrupted> {
        let answer = self.ask(&format!("{question} [y/N]"), is_open)?;
        Ok(answer.is_some_and(|line| ["y", "yes"].contains(&line.trim().to_lowercase().as_str())))
    }

    pub fn ask(&mut self, question: &str, is_open: impl Fn(&Snapshot) -> bool) -> Result<Option<String>, Interrupted> {
        if !io::stdin().is_terminal() {
            tell(format_args!("{question} There is no terminal to ask, so the answer is no."));
            return Ok(None);
        }
        if self.is_reading {
            // An earlier question closed by itself, and its answer may still be on its way.
            tell("\nThat question no longer applies. Press Enter.");
            self.wait(|console, _| !console.is_reading)?;
        }
        // Text that was typed before the question appeared must not count as its answer.
        terminal::discard_typed_input();
        prompt(question);
        let heard = self.heard.0.clone();
        self.line = None;
        self.is_reading = true;
        thread::spawn(move || {
            _ = heard.send(Heard::Line(io::stdin().lines().next().and_then(Result::ok).unwrap_or_default()));
        });
        self.wait(|console, snapshot| console.line.is_some() || !is_open(snapshot))?;
        Ok(self.line.take())
    }

    /// Shows the plan and asks for approval, unless `--yes` has already given it.
    pub fn consent(&mut self, snapshot: &Snapshot, approving: Approving) -> Result<Option<Consent>, Interrupted> {
        let Approving { yes, is_unattended, .. } = approving;
        let plan = &snapshot.plan;
        plan.target.cell.geometry_notices.iter().for_each(tell);
        review(plan).into_iter().for_each(tell);
        let Some(digest) = plan.digest else { return Ok(None) };
        let tool_confirmed = snapshot.readiness.needs_tool_confirmed;
        if tool_confirmed {
            tell_of_unknown_tool(snapshot, plan.start_tool(), yes);
        }
        let yes = yes && !needs_person(&plan.findings);
        let is_given = yes || self.confirm("Approve and run?", |_| true)?;
        Ok(is_given.then_some(Consent {
            is_yes_flag: yes,
            is_unattended,
            digest,
            findings: plan.findings.clone(),
            tool_confirmed,
            for_prompt: snapshot.queue_prompt(),
        }))
    }

    /// Follows the run, or the list of jobs, until it ends. The first interrupt stops the run; a second gives up
    /// waiting for the cell.
    pub fn follow_run(&mut self) -> Result<(), Interrupted> {
        self.answer_questions().or_else(|Interrupted| self.stop_run().and(Err(Interrupted)))
    }

    pub fn stop_run(&mut self) -> Result<(), Interrupted> {
        let (snapshot, own) = (self.wait_for(|_| true)?, self.own_runs());
        if own.are_under_way(&snapshot)
            && (snapshot.jobs.runs_on || snapshot.live_run().is_some_and(|run| !run.stopping))
        {
            self.send(Command::Stop);
        }
        self.wait_for(|snapshot| !own.are_under_way(snapshot)).map(drop)
    }

    fn answer_questions(&mut self) -> Result<(), Interrupted> {
        let (own, me) = (self.own_runs(), self.client.me());
        // Once another operator has taken control, the questions are theirs to answer.
        let open_question = |now: &Snapshot| {
            let run = now.live_run().filter(|run| own.has(run) && now.control.other_holder(&me).is_none())?;
            run.question().map(|_| (run.id, run.completed))
        };
        let mut asked = None;
        loop {
            let open_remedy = move |now: &Snapshot| {
                let run = now.live_run().filter(|run| run.pause.remedy.is_some() && run.can_resume())?;
                Some((run.id, run.pause.number)).filter(|pause| Some(*pause) != asked)
            };
            let is_ours = |now: &Snapshot| {
                now.live_run().is_some_and(|run| own.has(run)) && now.control.other_holder(&me).is_none()
            };
            let snapshot = self.wait_for(|now| {
                !own.are_under_way(now) || open_question(now).is_some() || (is_ours(now) && open_remedy(now).is_some())
            })?;
            if let Some((pause, run)) = open_remedy(&snapshot).filter(|_| is_ours(&snapshot)).zip(snapshot.live_run()) {
                asked = Some(pause);
                self.ask_for_remedy(run, |now| open_remedy(now) == Some(pause))?;
                continue;
            }
            let Some((question, run)) = open_question(&snapshot).zip(snapshot.live_run()) else { return Ok(()) };
            let words = introduce(run, run.question().unwrap_or_default());
            let yes = self.confirm(&words, |now| open_question(now) == Some(question))?;
            if open_question(&self.client.snapshot()) == Some(question) {
                self.send(Command::Answer { question, yes });
            }
        }
    }

    /// Asks the person at the terminal for what the ledger lacks. No other client can correct this command's own
    /// ledger, so a no stops the run, which can be continued later. A server's run just goes on waiting.
    fn ask_for_remedy(&mut self, run: &Progress, is_open: impl Fn(&Snapshot) -> bool) -> Result<(), Interrupted> {
        let Some((question, correction)) = run.pause.remedy.clone() else { return Ok(()) };
        if self
            .confirm(&format!("{} Yes records that, and the robot goes on.", visible::in_row(&question)), &is_open)?
        {
            self.client
                .ask::<()>(Command::Correct(correction))
                .and_then(|()| self.client.ask(run.resume()))
                .unwrap_or_else(tell);
        } else if self.host.is_some() && is_open(&self.client.snapshot()) {
            tell("Without a yes the run cannot go on, so this command presses Stop.");
            self.send(Command::Stop);
        }
        Ok(())
    }

    pub fn close(mut self) -> Closed {
        if let Some(host) = &self.host {
            if self.client.snapshot().cell.goal_unanswered {
                tell("Waiting a little, to cancel the goal if the cell accepts it late.");
            }
            host.close();
        }
        let snapshot = self.client.wait_until_settled();
        while let Ok(heard) = self.heard.1.try_recv() {
            if let Heard::Event(event) = heard {
                self.hear(event);
            }
        }
        let has_succeeded = self.run.as_ref().is_some_and(|run| run.completed == run.total());
        if has_succeeded && snapshot.cell.ledger.deck.has_lost_track() {
            tell(format_args!("{LOST_TRACK} {}", how_to_correct(&snapshot.plan.target)));
        }
        if snapshot.cell.goal_unanswered {
            tell(
                "The cell never answered the goal, so it could still start it. Restart the cell's server before you go near.",
            );
        }
        snapshot.store_error.iter().for_each(|error| tell(format_args!("error: the history is incomplete: {error}")));
        Closed { state: snapshot, run: self.run, may_have_started: self.may_have_started, outputs: self.outputs }
    }

    fn report(&mut self, entry: &Entry, id: Option<RunId>, snapshot: &Snapshot) {
        let run = snapshot.runs().find(|run| Some(run.id) == id).or(snapshot.run.as_ref());
        let is_own_run = run.is_some_and(|run| self.own_runs().has(run));
        if self.host.is_none() && !is_own_run {
            return;
        }
        self.every_run_succeeded &= !matches!(entry, Entry::Ended { outcome, .. } if *outcome != Outcome::Succeeded);
        // The caller prints the outcome, so that it is the last line even if the cell has more to say.
        if self.prints_events && !matches!(entry, Entry::Ended { .. }) {
            let mut event = serde_json::json!(entry);
            // The events of jobs that overlap come mixed.
            if let Some(id) = id.filter(|_| run.is_some_and(|run| run.can_overlap)) {
                event["run"] = id.into();
            }
            print_data(event);
        }
        match entry {
            Entry::Started { run, .. } => _ = self.outputs.insert(*run, Vec::new()),
            Entry::Outputs { outputs, .. } if let Some(latest) = run.and_then(|run| self.outputs.get_mut(&run.id)) => {
                Output::merge(latest, outputs)
            }
            _ => {}
        }
        let Some(run) = run else { return };
        if matches!(entry, Entry::Started { .. })
            && let Some(job) = snapshot.jobs.get(run.job).filter(|_| run.is_of_list)
        {
            let added_with_it = || snapshot.jobs.jobs.iter().filter(|other| other.protocol == job.protocol);
            let (number, count) =
                (added_with_it().take_while(|other| other.id != job.id).count() + 1, added_with_it().count());
            let sample = visible::in_row(&text::capped(job.details.name().to_owned(), 120));
            tell(format!("Job {number} of {count}, as run {}. {sample}", run.id).trim_end());
        }
        let job = snapshot.jobs.get(run.job).filter(|_| run.can_overlap);
        let name = job
            .map(|job| format!("{}: ", visible::in_row(&text::capped(snapshot.jobs.name_of(job), 40))))
            .unwrap_or_default();
        progress_line(entry, run).into_iter().for_each(|line| tell(format_args!("{name}{line}")));
        match entry {
            Entry::Paused | Entry::CancelRefused if run.is_held_after_stop() => tell(HELD_AFTER_STOP),
            Entry::Ended { outcome, error, .. } if *outcome != Outcome::Succeeded => {
                explain_end(run, error.as_deref(), snapshot)
            }
            _ => {}
        }
    }
}

/// Returns true, and tells the operator, if a warning cannot be acknowledged with `--yes`.
pub fn needs_person<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> bool {
    let first = findings.into_iter().find(|finding| finding.needs_person);
    first.inspect(|finding| tell(Refusal::NeedsPerson { finding: finding.to_string() })).is_some()
}

pub fn tell_of_unknown_tool(snapshot: &Snapshot, tool: &str, yes: bool) {
    let grounds = match &snapshot.cell.ledger.tool {
        _ if !yes => format!("Approving confirms that {tool} is fitted."),
        Some(_) => format!("The ledger has {tool}."),
        None => format!("Nor does the ledger, which is new, so the queue's {tool} is taken to be fitted."),
    };
    tell(format_args!("The cell does not know its tool. {grounds}"));
}
