//! `Console` starts the supervisor and is its client in a terminal. It waits for changes of state, asks the operator
//! questions, prints a run's progress, and turns Ctrl-C into Stop and Ctrl-Z into Pause or Resume.

use std::{
    io::{self, IsTerminal},
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use crossbeam_channel::{Receiver, Sender};

use super::{
    Unusable,
    check::review,
    hints::{how_to_settle, link_flag},
    output::{print_data, prompt, tell},
    terminal,
};
use crate::{
    client::{Client, Event},
    host::{Config, Host},
    messages::{
        CANCEL_REFUSED, Command, Consent, Entry, HELD_AFTER_STOP, LinkState, Outcome, Progress, Refusal, Role,
        Snapshot, StepState, request_refused,
    },
    project::{self, ros_whereabouts},
    queue::describe_step,
    steps::advice,
    text, visible,
};

enum Heard {
    Event(Event),
    Interrupt,
    Line(String),
}

/// A wait was cut short by Ctrl-C, by a signal to terminate, or because the supervisor has ended.
pub struct Interrupted;

pub struct Console {
    host: Host,
    /// Whether Run has been sent and not yet answered, so that Ctrl-C can stop it before the run is live.
    is_starting_run: Arc<AtomicBool>,
    client: Arc<Client>,
    heard: (Sender<Heard>, Receiver<Heard>),
    prints_events: bool,
    joints_are_stale: bool,
    /// Journal entries that wait for the snapshot which came with them. A later one may be of the next job.
    unreported: Vec<Entry>,
    is_reading: bool,
    line: Option<String>,
    pub every_run_succeeded: bool,
}

impl Console {
    pub fn start(config: Config, prints_events: bool) -> Result<Self, Unusable> {
        let heard = crossbeam_channel::unbounded();
        let events = heard.0.clone();
        let host = Host::start(config)?;
        host.stop_on_panic();
        let listener = Box::new(move |event| _ = events.send(Heard::Event(event)));
        let client = Arc::new(host.connect(Role::Operator, &project::account(), listener)?);
        let is_starting_run = Arc::<AtomicBool>::default();
        handle_signals(Arc::downgrade(&client), is_starting_run.clone(), heard.0.clone())?;

        Ok(Self {
            host,
            is_starting_run,
            client,
            heard,
            prints_events,
            joints_are_stale: false,
            unreported: Vec::new(),
            is_reading: false,
            line: None,
            every_run_succeeded: true,
        })
    }

    pub fn send(&self, command: Command) {
        self.client.send(command);
    }

    /// Sends Run or RunJobs, and waits until it has been carried out or refused.
    pub fn begin(&mut self, command: Command) -> Result<Arc<Snapshot>, Interrupted> {
        self.is_starting_run.store(true, Ordering::SeqCst);
        self.send(command);
        let snapshot = self.wait_for(|_| true);
        self.is_starting_run.store(false, Ordering::SeqCst);
        snapshot
    }

    pub fn wait_for(&mut self, is_done: impl Fn(&Snapshot) -> bool) -> Result<Arc<Snapshot>, Interrupted> {
        self.wait(|_, snapshot| is_done(snapshot))
    }

    fn wait(&mut self, is_done: impl Fn(&Self, &Snapshot) -> bool) -> Result<Arc<Snapshot>, Interrupted> {
        while self.client.is_alive() {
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
            Event::Recorded(entry) => return self.unreported.push(entry),
            Event::Changed(snapshot) => snapshot,
            _ => self.client.snapshot(),
        };
        std::mem::take(&mut self.unreported).iter().for_each(|entry| self.report(entry, &snapshot));
        self.report_stale_joints();
    }

    fn report_stale_joints(&mut self) {
        let state = self.client.snapshot();
        let is_stale = state.cell.joints.as_ref().is_some_and(|joints| joints.stale_since.is_some());
        if !std::mem::replace(&mut self.joints_are_stale, is_stale) && is_stale {
            let usual = if state.plan.target.cell.has_tools() { ", as it does after a tool change" } else { "" };
            tell(format_args!("Joint data has stopped{usual} ({}).", ros_whereabouts()));
        }
    }

    pub fn connect(&mut self) -> Result<Arc<Snapshot>, Interrupted> {
        self.wait_for(|snapshot| snapshot.cell.link != LinkState::Connecting)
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

    /// Shows the plan and asks for approval, unless `yes` (the `--yes` flag) has already given it.
    pub fn consent(&mut self, snapshot: &Snapshot, yes: bool) -> Result<Option<Consent>, Interrupted> {
        let plan = &snapshot.plan;
        plan.target.cell.geometry_notices.iter().for_each(tell);
        review(plan).into_iter().for_each(tell);
        let Some(digest) = plan.digest else { return Ok(None) };
        let tool_confirmed = snapshot.cell.needs_tool_confirmed();
        if tool_confirmed {
            tell(format_args!(
                "The cell does not know its tool. Approving confirms that {} is fitted.",
                plan.start_tool()
            ));
        }

        let is_given = yes || self.confirm("Approve and run?", |_| true)?;
        Ok(is_given.then_some(Consent {
            is_yes_flag: yes,
            digest,
            warnings: plan.findings.len(),
            tool_confirmed,
            for_prompt: snapshot.queue_prompt(),
        }))
    }

    /// Follows the run, or the list of jobs, until it ends. The first interrupt stops the run; a second gives up waiting for the cell.
    pub fn follow_run(&mut self) -> Result<(), Interrupted> {
        self.answer_questions().or_else(|Interrupted| self.stop_run().and(Err(Interrupted)))
    }

    pub fn stop_run(&mut self) -> Result<(), Interrupted> {
        let snapshot = self.wait_for(|_| true)?;
        if snapshot.jobs.runs_on || snapshot.live_run().is_some_and(|run| !run.stopping) {
            self.send(Command::Stop);
        }
        self.wait_for(|snapshot| !snapshot.is_at_work()).map(drop)
    }

    fn answer_questions(&mut self) -> Result<(), Interrupted> {
        loop {
            let snapshot =
                self.wait_for(|now| !now.is_at_work() || now.live_run().and_then(Progress::question).is_some())?;
            let Some((run, question)) = snapshot.live_run().and_then(|run| Some((run, run.question()?))) else {
                return Ok(());
            };
            let yes = self.confirm(&introduce(run, question), |snapshot| snapshot.live_run().is_some())?;
            self.send(Command::Answer { question: (run.id, run.completed), yes });
        }
    }

    pub fn close(mut self) -> Arc<Snapshot> {
        if self.client.snapshot().cell.goal_unanswered {
            tell("Waiting a little, to cancel the goal if the cell accepts it late.");
        }
        self.host.close();
        let snapshot = self.client.snapshot();
        while let Ok(heard) = self.heard.1.try_recv() {
            if let Heard::Event(event) = heard {
                self.hear(event);
            }
        }
        if snapshot.cell.goal_unanswered {
            tell(
                "The cell never answered the goal, so it could still start it. Restart the cell's server before you go near.",
            );
        }
        snapshot.store_error.iter().for_each(|error| tell(format_args!("error: the history is incomplete: {error}")));
        snapshot
    }

    fn report(&mut self, entry: &Entry, snapshot: &Snapshot) {
        self.every_run_succeeded &= !matches!(entry, Entry::Ended { outcome, .. } if *outcome != Outcome::Succeeded);
        // The caller prints the outcome, so that it is the last line even if the cell has more to say.
        if self.prints_events && !matches!(entry, Entry::Ended { .. }) {
            print_data(serde_json::json!(entry));
        }
        let Some(run) = &snapshot.run else { return };
        if matches!(entry, Entry::Started { .. })
            && let Some(place) = snapshot.jobs.jobs.iter().position(|job| run.is_of_list && job.id == run.job)
        {
            let (list, number) = (&snapshot.jobs, place + 1);
            let sample = visible::in_row(&text::capped(list.jobs[place].details.sample.clone(), 120));
            tell(format!("Job {number} of {}, as run {}. {sample}", list.jobs.len(), run.id).trim_end());
        }
        progress_line(entry, run).into_iter().for_each(tell);
        match entry {
            Entry::Paused | Entry::CancelRefused if run.is_held_after_stop() => tell(HELD_AFTER_STOP),
            Entry::Ended { outcome, error, .. } if *outcome != Outcome::Succeeded => {
                explain_end(run, error.as_deref(), snapshot)
            }
            _ => {}
        }
    }
}

/// Says what a `confirm` step's answer will do, and returns the question to put.
fn introduce(run: &Progress, message: &str) -> String {
    const LONGEST_INLINE: usize = 50;
    const MOST_BYTES_SHOWN: usize = 2000;
    let asked = format!("The queue asks: {}", visible::in_row(&text::capped(message.to_owned(), MOST_BYTES_SHOWN)));
    // A long message goes first, so that the last lines on the screen are cellpilot's own.
    let is_long = message.len() > LONGEST_INLINE || !asked.ends_with(message);
    if is_long {
        tell(&asked);
    }
    let (step, place) = (run.plan.number(run.completed), run.plan.target.link.in_words());
    tell(format_args!("Run {} on {place} is waiting at step {step}. Yes goes on, and no ends the run.", run.id));
    if is_long { "Go on?".into() } else { asked }
}

fn progress_line(entry: &Entry, run: &Progress) -> Option<String> {
    Some(match entry {
        Entry::StepStarted { step } if *step <= run.total() => {
            format!("[{step}/{}] {}", run.total(), describe_step(step - 1, &run.plan).title())
        }
        Entry::StepEnded { step, state, .. } if *state != StepState::Done => {
            format!("[{step}/{}] {}", run.total(), state.name())
        }
        Entry::StopRequested => "Stopping. This is not an emergency stop: the motion under way may finish.".into(),
        Entry::TimedOut { .. } => "The step has overrun its timeout, and is being cancelled.".into(),
        Entry::Retrying { retry, error, .. } => {
            format!("Retry {retry}, as approved, after: {}", visible::in_row(&text::capped(error.clone(), 600)))
        }
        Entry::Panicked => Refusal::Panicked.to_string(),
        Entry::CancelRefused => CANCEL_REFUSED.into(),
        Entry::RequestRefused { why } => visible::in_row(&request_refused(why)),
        Entry::PauseRequested => "Pausing after this step.".into(),
        Entry::Paused if !run.stopping => "Paused. Ctrl-Z resumes.".into(),
        Entry::Resumed => "Resumed.".into(),
        Entry::Ended { outcome, completed, total, .. } => {
            format!("Run {} {}: {completed} of {} completed.", run.id, outcome.name(), text::count(*total, "step"))
        }
        _ => return None,
    })
}

/// Says what went wrong in a run, and what the operator can do next.
fn explain_end(run: &Progress, error: Option<&str>, snapshot: &Snapshot) {
    const MOST_BYTES_SHOWN: usize = 2000;
    if let Some(error) = error {
        tell(format_args!("Cause: {}", visible::in_row(&text::capped(error.to_owned(), MOST_BYTES_SHOWN))));
        advice(error).into_iter().for_each(tell);
    }
    run.wrist(&snapshot.cell).into_iter().for_each(tell);
    if snapshot.cell.is_settled().is_err() {
        tell(how_to_settle(&run.plan.target));
    }
    if snapshot.run_is_unfinished() {
        let (id, link) = (run.id, link_flag(&run.plan.target));
        tell(format_args!(
            "To go on: cellpilot run --continue {id}{link}. To give it up: cellpilot ledger give-up {id}{link}"
        ));
    }
}

/// Installs the handlers for Ctrl-C and Ctrl-Z. They send their commands to the supervisor themselves, since the main
/// thread could be blocked on a full pipe.
fn handle_signals(
    client: Weak<Client>,
    is_starting_run: Arc<AtomicBool>,
    heard: Sender<Heard>,
) -> Result<(), Unusable> {
    // Suspending the process would leave a moving arm with nobody to stop it.
    let held = client.clone();
    terminal::on_suspend(move || {
        let Some(client) = held.upgrade() else { return };
        let is_held = client.snapshot().live_run().is_some_and(Progress::can_resume);
        client.send(if is_held { Command::Resume } else { Command::Pause });
    })?;
    Ok(ctrlc::set_handler(move || {
        // With no run of ours, Stop would cancel another client's goal.
        let has_run = |client: &Arc<Client>| is_starting_run.load(Ordering::SeqCst) || client.snapshot().is_at_work();
        if let Some(client) = client.upgrade().filter(has_run) {
            client.send(Command::Stop);
        }
        _ = heard.send(Heard::Interrupt);
    })?)
}
