//! `cellpilot run` loads a queue, or the rest of an unfinished run, gets the operator's approval, and follows the run
//! to its end.

use std::sync::Arc;

use serde_json::json;

use super::{
    Verdict,
    check::review,
    console::{Console, Interrupted},
    hints::how_to_settle,
    ledger::require_unfinished,
    output::{print_data, tell},
};
use crate::{
    host::Config,
    messages::{Command, Entry, Outcome, Refusal, Snapshot},
    queue::{Link, Plan, Queue, RunId},
    steps::Severity,
};

pub enum What {
    /// `source` says where the queue came from, for the history.
    Queue {
        queue: Box<Queue>,
        source: String,
    },
    RestOf {
        run: RunId,
        skips: bool,
    },
}

/// Why no run began.
pub struct NotStarted(pub Outcome, pub String);

impl From<Interrupted> for NotStarted {
    fn from(_: Interrupted) -> Self {
        Self(Outcome::Stopped, "Interrupted.".into())
    }
}

pub fn run(mut config: Config, what: What, yes: bool, as_json: bool) -> Verdict {
    let (simulator_tool, load) = match what {
        What::Queue { queue, source } => (Some(queue.start_tool.clone()), Command::Load { queue: *queue, source }),
        // No tool is set here: the simulator is told later what the run had done, including which tool it had fitted.
        What::RestOf { run, skips } => (None, Command::Continue { run, skips }),
    };
    let target = config.supervisor.target.clone();
    config.supervisor.keeps_journal = true;
    config.supervisor.simulator_tool = simulator_tool;
    let mut console = Console::start(config, as_json)?;
    if let Command::Continue { run, .. } = load {
        require_unfinished(&target, run)?;
    }
    console.send(load);
    let started = approve_and_start(&mut console, yes);
    _ = if started.is_ok() { console.follow_run() } else { console.stop_run() };
    let snapshot = console.close();
    let (outcome, completed, error) = match snapshot.run.as_ref().and_then(|run| Some((run, run.ending.clone()?))) {
        Some((run, ending)) => (ending.outcome, run.completed, ending.error),
        None => {
            let why = started.err().unwrap_or(NotStarted(Outcome::Unknown, "The supervisor failed.".into()));
            let (outcome, why) = say_why_not_started(why, &snapshot);
            (outcome, 0, why)
        }
    };
    if as_json {
        let total = snapshot.run.as_ref().map_or(&snapshot.plan, |run| &run.plan).steps.len();
        print_data(json!(Entry::Ended { outcome, completed, total, error }));
    }
    Ok(outcome == Outcome::Succeeded && snapshot.store_error.is_none())
}

pub fn say_why_not_started(NotStarted(outcome, why): NotStarted, snapshot: &Snapshot) -> (Outcome, Option<String>) {
    tell(format_args!("{why} Nothing was sent."));
    if snapshot.cell.is_settled().is_err() {
        tell(how_to_settle(&snapshot.plan.target));
    }
    (outcome, Some(why))
}

fn approve_and_start(console: &mut Console, yes: bool) -> Result<(), NotStarted> {
    let refused = |why: &dyn ToString| NotStarted(Outcome::Failed, why.to_string());
    let sound_plan = |snapshot: Arc<Snapshot>| {
        let plan = snapshot.plan.clone();
        if plan.digest.is_some() {
            return Ok(plan);
        }
        review(&plan).into_iter().for_each(tell);
        Err(refused(&if plan.count(Severity::Error) > 0 { "The queue has errors." } else { "The queue has no steps." }))
    };
    // The simulator reports its tool once it has taken in what a continued run had done.
    let is_catching_up = |now: &Snapshot| {
        now.plan.target.link == Link::Simulator
            && now.plan.scope.continues.is_some()
            && now.cell.reported_tool.is_none()
    };
    let loaded = console.wait_for(|now| !is_catching_up(now))?;
    loaded.cell.is_settled().map_err(|refusal| refused(&refusal))?;
    if let Some(why) = loaded.notice.as_ref().filter(|_| loaded.plan.queue.rows.is_empty()) {
        return Err(refused(why));
    }
    sound_plan(loaded)?;
    // The plan is checked again, since the robot may have published its description while connecting.
    let plan = sound_plan(console.connect()?)?;
    make_ready(console, &plan, yes)?;
    let snapshot = console.wait_for(|_| true)?;
    let not_approved =
        NotStarted(Outcome::Stopped, "The queue was not approved. Answer at a terminal, or pass --yes.".into());
    let consent = console.consent(&snapshot, yes)?.ok_or(not_approved)?;
    console.send(Command::Approve(consent));
    // If Ctrl-C was pressed while the plan was being printed, this wait notices it before Run is sent.
    console.wait_for(|_| true)?;
    let snapshot = console.begin(Command::Run)?;
    snapshot.notice.as_ref().filter(|_| snapshot.run.is_none()).map_or(Ok(()), |why| Err(refused(why)))
}

/// Sees that the cell would admit the plan. Unless `yes` is set, it asks about another client's goal or a wrong tool.
pub fn make_ready(console: &mut Console, plan: &Plan, yes: bool) -> Result<(), NotStarted> {
    let refused = |why: &dyn ToString| NotStarted(Outcome::Failed, why.to_string());
    if console.connect()?.cell.busy
        && !yes
        && console.confirm("The cell is busy with another client's goal. Cancel that goal?", |now| now.cell.busy)?
    {
        console.send(Command::Stop);
        tell("Waiting for that goal to end.");
        let snapshot = console.wait_for(|snapshot| !snapshot.cell.busy || snapshot.notice.is_some())?;
        snapshot.notice.iter().for_each(tell);
    }
    match console.connect()?.cell.admits(plan, true) {
        Ok(()) => {}
        Err(refusal @ Refusal::WrongTool { .. }) if !yes => {
            let tool = plan.start_tool().to_owned();
            if !console.confirm(&format!("{refusal} Was it changed to {tool} by hand?"), |_| true)? {
                return Err(refused(&refusal));
            }
            console.send(Command::DeclareTool { tool });
        }
        Err(refusal) => return Err(refused(&refusal)),
    }
    Ok(())
}
