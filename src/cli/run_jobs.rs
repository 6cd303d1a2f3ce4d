//! `cellpilot run --sheet` makes a job of each row, gets one approval for all of them, and follows the list to its end.
//!
//! The list is this command's own. The window's stored list is left as it is.

use serde_json::{Value, json};

use super::{
    Verdict,
    check::with_details,
    console::Console,
    job_listing::review_jobs,
    output::{print_data, tell},
    run::{NotStarted, make_ready, say_why_not_started},
};
use crate::{
    host::Config,
    messages::{Command, Entry, Job, JobsConsent, NewJobs, Origin, Outcome, Snapshot},
    queue::{JobDetails, Queue},
    text,
};

pub fn run_jobs(
    mut config: Config,
    protocol: Queue,
    jobs: Vec<JobDetails>,
    source: String,
    yes: bool,
    as_json: bool,
) -> Verdict {
    config.supervisor.keeps_journal = true;
    config.supervisor.simulator_tool = Some(protocol.start_tool.clone());
    let mut console = Console::start(config, as_json)?;
    let origin = Origin { proposed_by: source, request: None };
    console.send(Command::AddJobs(Box::new(NewJobs { protocol, origin, jobs })));
    let started = approve_and_start(&mut console, yes);
    _ = if started.is_ok() { console.follow_run() } else { console.stop_run() };
    let snapshot = console.close();
    let jobs = &snapshot.jobs.jobs;
    let (outcome, error) = match started {
        Err(why) if snapshot.run.is_none() => say_why_not_started(why, &snapshot),
        _ => ending(&snapshot),
    };
    if as_json {
        let (completed, total) = (jobs.iter().map(|job| steps(job).0).sum(), jobs.iter().map(|job| steps(job).1).sum());
        let mut result = json!(Entry::Ended { outcome, completed, total, error });
        result["jobs"] = jobs.iter().map(as_data).collect();
        print_data(result);
    }
    Ok(outcome == Outcome::Succeeded && snapshot.store_error.is_none())
}

fn approve_and_start(console: &mut Console, yes: bool) -> Result<(), NotStarted> {
    let refused = |why: &dyn ToString| NotStarted(Outcome::Failed, why.to_string());
    console.wait_for(|_| true)?.cell.is_settled().map_err(|refusal| refused(&refusal))?;
    let connected = console.connect()?;
    let first = connected.jobs.jobs.first().ok_or_else(|| refused(&connected.notice.clone().unwrap_or_default()))?;
    let first_plan = connected.jobs.plan_of(first, &connected.plan.target);
    if connected.jobs.jobs.iter().all(|job| job.as_seen().is_some()) {
        make_ready(console, &first_plan, yes)?;
    }

    let snapshot = console.wait_for(|_| true)?;
    let (list, target) = (&snapshot.jobs, &snapshot.plan.target);
    let checked: Vec<_> = list.jobs.iter().filter_map(|job| Some((&*job.details, job.check.as_deref()?))).collect();
    target.cell.geometry_notices.iter().for_each(tell);
    review_jobs(&list.protocol_of(&list.jobs[0]).queue, target, &checked).into_iter().for_each(tell);
    let jobs =
        list.jobs.iter().map(Job::as_seen).collect::<Option<_>>().ok_or_else(|| refused(&"A job has errors."))?;
    let confirmed_tool = snapshot.cell.needs_tool_confirmed().then(|| first_plan.start_tool().to_owned());
    if let Some(tool) = &confirmed_tool {
        tell(format_args!("The cell does not know its tool. Approving confirms that {tool} is fitted."));
    }
    if !yes && !console.confirm("Approve and run all the jobs?", |_| true)? {
        let why = "The jobs were not approved. Answer at a terminal, or pass --yes.";
        return Err(NotStarted(Outcome::Stopped, why.into()));
    }
    console.send(Command::ApproveJobs(JobsConsent { jobs, confirmed_tool, is_yes_flag: yes }));
    // If Ctrl-C was pressed while the jobs were being printed, this wait notices it before they start.
    console.wait_for(|_| true)?.notice.as_ref().map_or(Ok(()), |why| Err(refused(why)))?;
    let snapshot = console.begin(Command::RunJobs)?;
    let why = snapshot.jobs.halt.as_ref().or(snapshot.notice.as_ref());
    why.filter(|_| snapshot.run.is_none()).map_or(Ok(()), |why| Err(refused(why)))
}

/// Says how the jobs went. The whole has succeeded only if every job has.
fn ending(snapshot: &Snapshot) -> (Outcome, Option<String>) {
    let list = &snapshot.jobs;
    let count =
        |outcome| list.jobs.iter().filter(|job| job.attempt.is_some_and(|it| it.outcome == Some(outcome))).count();
    let waiting = list.jobs.iter().filter(|job| job.is_waiting()).count();
    let worst = [Outcome::Unknown, Outcome::Failed, Outcome::Stopped, Outcome::Skipped, Outcome::Succeeded];
    let mut tally: Vec<_> = worst.iter().rev().map(|outcome| (count(*outcome), outcome.name())).collect();
    tally.push((waiting, "not run"));
    list.halt.iter().for_each(|why| tell(format_args!("The list halted. {why}")));
    let tally = tally.into_iter().filter(|(count, _)| *count > 0).map(|(count, state)| format!("{count} {state}"));
    tell(format_args!("{}: {}.", text::count(list.jobs.len(), "job"), text::list(tally)));

    let last_error = snapshot.run.as_ref().and_then(|run| run.ending.as_ref()?.error.clone());
    match worst.into_iter().find(|outcome| count(*outcome) > 0) {
        Some(outcome @ (Outcome::Unknown | Outcome::Failed | Outcome::Stopped)) => (outcome, last_error),
        Some(outcome) if waiting == 0 => (outcome, None),
        _ => (Outcome::Stopped, list.halt.clone()),
    }
}

/// How many of the job's steps were completed, and how many it has.
fn steps(job: &Job) -> (usize, usize) {
    job.attempt.map_or((0, job.check.as_ref().map_or(0, |check| check.steps)), |it| (it.completed, it.total))
}

fn as_data(job: &Job) -> Value {
    let ((completed, total), run) = (steps(job), job.attempt.map(|attempt| attempt.run));
    let outcome = if job.is_waiting() { "not_run" } else { job.state() };
    with_details(json!({"outcome": outcome, "completed": completed, "total": total, "run": run}), &job.details)
}
