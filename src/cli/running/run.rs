//! `cellpilot run` loads a queue, or the rest of an unfinished run, gets the operator's approval, and follows the run
//! to its end.

use std::sync::Arc;

use serde_json::json;

use super::{
    run_jobs::{go_on_after_rest, jobs_added_with},
    starting::{NotStarted, how_to_approve, leave_running, make_ready, say_end_is_unknown, say_why_not_started},
};
use crate::{
    cli::{
        CommandResult,
        commands::ledger::require_unfinished,
        console::{Approving, Closed, Console, signals::OwnRuns},
        output::{hints, print_data, review::review, tell},
    },
    messages::{Command, Consent, Entry, Outcome, Progress, Refusal, Snapshot},
    project::Output,
    queue::{Queue, RunId},
    steps::Severity,
    timeline::samples_at_risk,
    visible,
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

pub fn run(mut console: Console, what: What, approving: Approving, as_json: bool) -> CommandResult {
    let before = console.client.snapshot();
    let load = match what {
        What::Queue { queue, source } => Command::Load { queue: *queue, source },
        What::RestOf { run, skips } => {
            require_unfinished(&before.plan.target, run)?;
            Command::Continue { run, skips }
        }
    };

    if matches!(load, Command::Continue { .. }) {
        samples_at_risk(&before).iter().for_each(|words| tell(visible::in_row(words)));
    }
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

    let Closed { state, run, may_have_started, .. } = console.close();
    let (outcome, completed, error) = match (&run, started) {
        (Some(run @ Progress { ending: Some(end), .. }), _) => (end.outcome, run.count().completed, end.error.clone()),
        (None, Err(why)) if !may_have_started => {
            let (outcome, why) = say_why_not_started(why, &state);
            let is_unfit = outcome == Outcome::Failed && state.plan.digest.is_none();
            continued.filter(|_| is_unfit).into_iter().for_each(|(run, skips)| tell_of_other_ways(run, skips, &state));
            (outcome, 0, why)
        }
        _ => (Outcome::Unknown, run.as_ref().map_or(0, |run| run.count().completed), say_end_is_unknown()),
    };
    if as_json {
        let total = run.as_ref().map_or(state.plan.steps.len(), |run| run.count().total);
        let mut result = json!(Entry::Ended { outcome, completed, total, error });
        result["outputs"] = Output::as_data(run.as_ref().map_or(&[], |run| &run.outputs));
        result["link"] = state.plan.target.link.name().into();
        print_data(result);
    }
    Ok(outcome == Outcome::Succeeded && state.store_error.is_none())
}

/// Lists the other options when an unfinished run cannot be continued in the way that was asked for.
fn tell_of_other_ways(id: RunId, skips: bool, state: &Snapshot) {
    let target = &state.plan.target;
    let Some(run) = target.unfinished.iter().find(|run| run.id == id) else { return };
    if !skips && run.has_more_after_skip() {
        tell(format_args!("If step {} was done, add --skip.", run.next_step));
    }
    tell(format_args!(
        "If nothing of run {id} is left to do: cellpilot ledger give-up {id}{}",
        hints::link_flag(target)
    ));
    if state.jobs.in_line().next().is_some() {
        tell(format_args!("Then, to run the jobs that wait: cellpilot jobs run{}", hints::link_flag(target)));
    }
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
    loaded.readiness.doubt.as_ref().map_or(Ok(()), |doubt| Err(refused(doubt)))?;
    loading.map_err(|refusal| refused(&refusal))?;
    let revision = loaded.draft.revision;
    sound_plan(loaded)?;
    // The plan is checked again, since the robot may have published its description while connecting.
    let plan = sound_plan(console.connect()?)?;
    make_ready(console, &plan, |ready| ready.against_draft.clone(), approving.yes)?;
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
    // On a server, an agent could run an approval that was left behind, so it is withdrawn.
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
