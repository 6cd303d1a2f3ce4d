//! `cellpilot run`.

use std::{path::Path, sync::Arc};

use serde_json::json;

use super::{
    Verdict,
    check::review,
    console::{Console, Interrupted},
    print, read_queue, tell,
};
use crate::{
    engine::{Command, Config, Snapshot},
    project,
    queue::Severity,
    runner::Refusal,
    store::{Entry, Outcome, Store},
};

/// Why no run began.
struct NotStarted(Outcome, String);

impl From<Interrupted> for NotStarted {
    fn from(_: Interrupted) -> Self {
        Self(Outcome::Stopped, "Interrupted.".into())
    }
}

pub fn run(config: Config, path: &Path, yes: bool, as_json: bool) -> Verdict {
    let queue = read_queue(path)?;
    let (store, simulator_tool) = (Some(Store::open(&config.project.home)?), Some(queue.start_tool.clone()));
    let mut console = Console::start(Config { store, simulator_tool, ..config }, as_json)?;
    console.send(Command::Load { queue, source: format!("the file {}", path.display()) });

    let started = approve_and_start(&mut console, yes);
    _ = if started.is_ok() { console.follow_run() } else { console.stop_run() };
    let snapshot = console.close();
    let (outcome, completed, error) = match snapshot.run.as_ref().and_then(|run| Some((run, run.ending.clone()?))) {
        Some((run, ending)) => (ending.outcome, run.completed, ending.error),
        None => {
            let NotStarted(outcome, why) =
                started.err().unwrap_or(NotStarted(Outcome::Unknown, "The engine failed.".into()));
            tell(format_args!("{why} Nothing was sent."));
            (outcome, 0, Some(why))
        }
    };
    if as_json {
        print(json!(Entry::Ended { outcome, completed, total: snapshot.plan.steps.len(), error }));
    }
    Ok(outcome == Outcome::Succeeded && snapshot.store_error.is_none())
}

fn approve_and_start(console: &mut Console, yes: bool) -> Result<(), NotStarted> {
    let refused = |why: &dyn ToString| NotStarted(Outcome::Failed, why.to_string());
    let sound_plan = |snapshot: Arc<Snapshot>| {
        let plan = snapshot.plan.clone();
        if plan.digest.is_some() {
            return Ok(plan);
        }
        tell(review(&plan));
        Err(refused(&if plan.count(Severity::Error) > 0 { "The queue has errors." } else { "The queue has no steps." }))
    };
    sound_plan(console.wait_for(|_| true)?)?;
    // Again, since the robot may have published its description meanwhile.
    let plan = sound_plan(console.connect()?)?;
    if console.connect()?.cell.busy
        && !yes
        && console.confirm("The cell is busy with another client's goal. Cancel that goal?", |now| now.cell.busy)?
    {
        console.send(Command::Stop);
        tell("Waiting for that goal to end.");
        let snapshot = console.wait_for(|snapshot| !snapshot.cell.busy || snapshot.notice.is_some())?;
        snapshot.notice.iter().for_each(tell);
    }
    match console.connect()?.cell.admits(&plan, true) {
        Ok(()) => {}
        Err(refusal @ Refusal::WrongTool { .. }) if !yes => {
            let (tool, by) = (plan.start_tool().to_owned(), project::account());
            if !console.confirm(&format!("{refusal} Was it changed to {tool} by hand?"), |_| true)? {
                return Err(refused(&refusal));
            }
            console.send(Command::DeclareTool { tool, by });
        }
        Err(refusal) => return Err(refused(&refusal)),
    }
    let snapshot = console.wait_for(|_| true)?;
    let not_approved =
        NotStarted(Outcome::Stopped, "The queue was not approved. Answer at a terminal, or pass --yes.".into());
    let consent = console.consent(&snapshot, yes)?.ok_or(not_approved)?;
    console.send(Command::Approve(consent));
    // Lets a Ctrl-C that came while the plan was printed be heard first.
    console.wait_for(|_| true)?;
    console.send(Command::Run);
    let snapshot = console.wait_for(|_| true)?;
    snapshot.notice.as_ref().filter(|_| snapshot.run.is_none()).map_or(Ok(()), |why| Err(refused(why)))
}
