//! `cellpilot run` loads a queue, or the rest of an unfinished run, gets the operator's approval, and follows the run
//! to its end.

use std::sync::Arc;

use serde_json::json;

use super::run_jobs::{go_on_after_rest, jobs_added_with};
use crate::{
    cli::{
        Unusable, Verdict,
        commands::{check::review, ledger::require_unfinished},
        console::{Approving, Closed, Console, Interrupted, signals::OwnRuns},
        output::{
            hints::{self, how_to_settle},
            print_data, tell,
        },
    },
    messages::{Command, Consent, Entry, Outcome, Progress, Refusal, Snapshot},
    queue::{Plan, Queue, RunId},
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

impl From<Unusable> for NotStarted {
    fn from(why: Unusable) -> Self {
        Self(Outcome::Failed, why.to_string())
    }
}

pub fn run(mut console: Console, what: What, approving: Approving, as_json: bool) -> Verdict {
    let before = console.client.snapshot();
    let load = match what {
        What::Queue { queue, source } => Command::Load { queue: *queue, source },
        What::RestOf { run, skips } => {
            require_unfinished(&before.plan.target, run)?;
            Command::Continue { run, skips }
        }
    };

    let following =
        if let Command::Continue { run, .. } = load { jobs_added_with(&before.jobs, run) } else { Vec::new() };
    let continued = if let Command::Continue { run, skips } = load { Some((run, skips)) } else { None };
    let started = approve_and_start(&mut console, load, approving);
    let is_followed = match started {
        Ok(()) => approving.is_unattended || console.follow_run().is_ok(),
        Err(_) => {
            _ = console.stop_run();
            false
        }
    };
    let has_succeeded = console.run.as_ref().is_some_and(|run| run.completed == run.total() && !run.stopping);
    if is_followed && (has_succeeded || approving.is_unattended) && !following.is_empty() {
        return go_on_after_rest(console, following, approving, as_json);
    }
    if is_followed && approving.is_unattended {
        return Ok(leave_running(console, as_json));
    }

    let Closed { state, run, may_have_started } = console.close();
    let (outcome, completed, error) = match (&run, started) {
        (Some(Progress { ending: Some(end), completed, .. }), _) => (end.outcome, *completed, end.error.clone()),
        (None, Err(why)) if !may_have_started => {
            let (outcome, why) = say_why_not_started(why, &state);
            let is_unfit = outcome == Outcome::Failed && state.plan.digest.is_none();
            continued.filter(|_| is_unfit).into_iter().for_each(|(run, skips)| tell_of_other_ways(run, skips, &state));
            (outcome, 0, why)
        }
        _ => (Outcome::Unknown, run.as_ref().map_or(0, |run| run.completed), say_end_is_unknown()),
    };
    if as_json {
        let total = run.as_ref().map_or(&state.plan, |run| &run.plan).steps.len();
        let mut result = json!(Entry::Ended { outcome, completed, total, error });
        result["link"] = state.plan.target.link.name().into();
        print_data(result);
    }
    Ok(outcome == Outcome::Succeeded && state.store_error.is_none())
}

/// Says what else can be done about a run whose rest cannot be run as it was asked for.
fn tell_of_other_ways(id: RunId, skips: bool, state: &Snapshot) {
    let target = &state.plan.target;
    let Some(run) = target.unfinished.iter().find(|run| run.id == id) else { return };
    if !skips && run.completed + 1 < run.total() {
        tell(format_args!("If step {} was done, add --skip.", run.next_step));
    }
    tell(format_args!(
        "If nothing of run {id} is left to do: cellpilot ledger give-up {id}{}",
        hints::link_flag(target)
    ));
    if state.jobs.in_line().next().is_some() {
        tell(hints::how_to_go_on_with_jobs(target));
    }
}

/// Ends the command while its work goes on at the server.
pub fn leave_running(console: Console, as_json: bool) -> bool {
    let Closed { state, run, .. } = console.close();
    let (link, run) = (state.plan.target.link.name(), run.map(|run| run.id));
    let server = hints::SERVER.get().map_or("URL", String::as_str);
    tell(format_args!("It goes on unattended. To stop it: cellpilot stop --connect {server}"));
    if as_json {
        print_data(json!({"event": "left_running", "link": link, "run": run}));
    }
    true
}

pub fn say_end_is_unknown() -> Option<String> {
    let why = "This command did not see the run end, and it may still be going on. The history will tell.";
    tell(why);
    Some(why.into())
}

pub fn say_why_not_started(NotStarted(outcome, why): NotStarted, snapshot: &Snapshot) -> (Outcome, Option<String>) {
    tell(format_args!("{why} Nothing was sent."));
    if snapshot.cell.is_settled().is_err() {
        tell(how_to_settle(&snapshot.plan.target));
    }
    (outcome, Some(why))
}

fn approve_and_start(console: &mut Console, load: Command, approving: Approving) -> Result<(), NotStarted> {
    console.require_rest()?;
    console.take_control()?;
    let loading = console.client.ask::<()>(load);
    let refused = |why: &dyn ToString| NotStarted(Outcome::Failed, why.to_string());
    let sound_plan = |snapshot: Arc<Snapshot>| {
        let plan = snapshot.plan.clone();
        if plan.digest.is_some() {
            return Ok(plan);
        }
        review(&plan).into_iter().chain(hints::for_ledger_errors(&plan.findings, &plan.target)).for_each(tell);
        Err(refused(&if plan.count(Severity::Error) > 0 { "The queue has errors." } else { "The queue has no steps." }))
    };
    let loaded = console.wait_for(|_| true)?;
    loaded.cell.is_settled().map_err(|refusal| refused(&refusal))?;
    loading.map_err(|refusal| refused(&refusal))?;
    let revision = loaded.draft.revision;
    sound_plan(loaded)?;
    // The plan is checked again, since the robot may have published its description while connecting.
    let plan = sound_plan(console.connect()?)?;
    make_ready(console, &plan, approving.yes)?;
    let snapshot = console.wait_for(|_| true)?;
    // At a server, an agent can change the draft at any time, and --yes is for the queue that was named.
    if snapshot.draft.revision != revision || snapshot.draft.agent_change.is_some() {
        return Err(refused(&Refusal::ChangedWhileApproving));
    }
    let not_approved =
        NotStarted(Outcome::Stopped, format!("The queue was not approved. {}", how_to_approve(approving)));
    let consent = console.consent(&snapshot, approving)?.ok_or(not_approved)?;
    console.wait_for(|_| true)?;
    console.client.ask::<()>(Command::Approve(Consent { for_prompt: None, ..consent })).map_err(|it| refused(&it))?;
    let started = start(console);
    // At a server, an approval that was left behind could be run by an agent.
    if started.is_err() {
        _ = console.client.ask::<()>(Command::WithdrawApproval);
    }
    started
}

fn start(console: &mut Console) -> Result<(), NotStarted> {
    // If Ctrl-C was pressed while the plan was being printed, this wait notices it before Run is sent.
    let job = console.wait_for(|_| true)?.job;
    console.answer_for(OwnRuns::OfJobs(job.into_iter().collect()));
    console.begin(Command::Run).map_err(|refusal| NotStarted(Outcome::Failed, refusal.to_string()))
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
        Err(refusal @ Refusal::WrongTool { .. }) => {
            return Err(refused(&format!("{refusal} {}.", how_to_settle(&plan.target))));
        }
        Err(refusal) => return Err(refused(&refusal)),
    }
    Ok(())
}

pub fn how_to_approve(approving: Approving) -> &'static str {
    if approving.yes { "Answer at a terminal." } else { "Answer at a terminal, or pass --yes." }
}
