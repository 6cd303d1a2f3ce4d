//! `cellpilot run --sheet` makes a job of each row, gets one approval for all of them, and follows the list to its end.
//!
//! The jobs join the cell's stored list, so those that a failure holds up are still there for `run --continue`.

use serde_json::{Value, json};

use super::{
    job_listing::{review_jobs, sum_up},
    starting::{NotStarted, how_to_approve, leave_running, make_ready, say_end_is_unknown, say_why_not_started},
};
use crate::{
    cli::{
        CommandResult,
        console::{Approving, Closed, Console, needs_person, signals::OwnRuns, tell_of_unknown_tool},
        output::{
            hints::{for_ledger_errors, how_to_go_on_together, how_to_go_on_with_jobs, link_flag},
            print_data,
            review::with_details,
            tell,
        },
    },
    messages::{
        Command, Entry, Job, JobEdit, JobId, JobList, JobsConsent, NewJobs, Outcome, Progress, Readiness, Refusal,
        Snapshot,
    },
    project::Output,
    queue::{JobCheck, JobDetails, RunId},
    text,
    timeline::{TimedJob, samples_at_risk},
    visible,
};

pub fn run_sheet(mut console: Console, new: NewJobs, approving: Approving, as_json: bool) -> CommandResult {
    let mut ids = Vec::new();
    let started = add(&mut console, new).and_then(|added| {
        ids = added;
        approve_and_start(&mut console, &ids, approving, None)
    });
    follow(console, &ids, started, true, approving, as_json)
}

/// Approves and runs the jobs that wait in the list.
pub fn run_waiting(mut console: Console, approving: Approving, as_json: bool) -> CommandResult {
    let mut ids: Vec<JobId> = console.client.snapshot().jobs.in_line().map(|job| job.id).collect();
    ids.sort();
    let ready = console.require_rest().and_then(|()| console.take_control()).map_err(NotStarted::from);
    let started = ready.and_then(|()| approve_and_start(&mut console, &ids, approving, None));
    follow(console, &ids, started, false, approving, as_json)
}

/// Approves and runs the clean-up that a halted list offers, and no other job.
pub fn run_clean_up(mut console: Console, approving: Approving, as_json: bool) -> CommandResult {
    let id = console.client.snapshot().jobs.clean_up_to_offer().map(|job| job.id).ok_or("no clean-up is waiting")?;
    let moved = console
        .require_rest()
        .and_then(|()| console.take_control())
        .and_then(|()| Ok(console.client.ask::<()>(Command::EditJobs(JobEdit::CleanUpNext(id)))?));
    let started =
        moved.map_err(NotStarted::from).and_then(|()| approve_and_start(&mut console, &[id], approving, None));
    follow(console, &[id], started, false, approving, as_json)
}

/// The job of this run and the waiting jobs that were added with it, if those are next in line.
pub fn jobs_added_with(list: &JobList, run: RunId) -> Vec<JobId> {
    let Some(job) = list.job_of_run(run) else { return Vec::new() };
    let mut ids: Vec<JobId> =
        list.in_line().take_while(|next| next.protocol == job.protocol).map(|next| next.id).collect();
    ids.extend((!ids.is_empty()).then_some(job.id));
    ids.sort();
    ids
}

/// Continues with the list, once the rest of a job that broke off has been run.
pub fn go_on_after_rest(mut console: Console, ids: Vec<JobId>, approving: Approving, as_json: bool) -> CommandResult {
    tell(format_args!("The list goes on, with {}.", text::count(ids.len() - 1, "job")));
    let rest = console.run.take().map(|run| run.id);
    let started = approve_and_start(&mut console, &ids, approving, rest);
    follow(console, &ids, started, false, approving, as_json)
}

/// Follows the jobs to their end, and says how they went. If they `are_new` and none has begun, they leave the list
/// again.
pub fn follow(
    mut console: Console,
    ids: &[JobId],
    started: Result<(), NotStarted>,
    are_new: bool,
    approving: Approving,
    as_json: bool,
) -> CommandResult {
    if started.is_ok() && approving.is_unattended {
        return Ok(leave_running(console, as_json));
    }
    _ = if started.is_ok() { console.follow_run() } else { console.stop_run() };
    let mut list = own_part(&console.client.snapshot(), ids);
    let is_untouched = are_new && started.is_err() && console.run.is_none();
    // Finished jobs would only clutter the next window that opens. Their runs are still in the history.
    let is_done =
        console.client.url.is_none() && list.count(Outcome::Succeeded) + list.count(Outcome::Skipped) == ids.len();
    // Jobs from an earlier list stay in it, or it would look as if they had never run.
    let is_removed = !ids.is_empty() && are_new && (is_untouched || is_done);
    if is_removed {
        console.send(Command::EditJobs(JobEdit::TakeBack(ids.to_vec())));
    }
    let Closed { state: snapshot, run, may_have_started, outputs } = console.close();
    if !is_removed {
        list = own_part(&snapshot, ids);
    }
    let jobs = &list.jobs;
    let (outcome, error) = match started {
        Err(why) if run.as_ref().is_none_or(|run| !run.is_of_list) && !may_have_started => {
            say_why_not_started(why, &snapshot)
        }
        _ if may_have_started
            || jobs.iter().any(Job::is_running)
            || (list.runs_on && list.in_line().next().is_some()) =>
        {
            (Outcome::Unknown, say_end_is_unknown())
        }
        _ => ending(&list, run.as_ref()),
    };
    if let Some(how) = how_to_go_on_together(&snapshot).filter(|_| run.is_some()) {
        samples_at_risk(&snapshot).iter().for_each(|words| tell(visible::in_row(words)));
        tell(how);
    } else if !is_removed
        && !ids.is_empty()
        && list.in_line().next().is_some()
        && !list.runs_on
        && !snapshot.run_is_unfinished()
    {
        tell(how_to_go_on_with_jobs(&snapshot));
    }
    if let Some(clean_up) = snapshot.jobs.clean_up_to_offer() {
        let (name, link) = (snapshot.jobs.name_of(clean_up), link_flag(&snapshot.plan.target));
        tell(format_args!(
            "{name} has not run. To run it now, after which no job that broke off can be continued: cellpilot jobs clean-up{link}"
        ));
    }
    if as_json {
        let (completed, total) = (jobs.iter().map(|job| steps(job).0).sum(), jobs.iter().map(|job| steps(job).1).sum());
        let mut result = json!(Entry::Ended { outcome, completed, total, error });
        result["link"] = snapshot.plan.target.link.name().into();
        let with_outputs = |job: &Job| {
            let (mut data, own) = (as_data(job), job.attempt.and_then(|attempt| outputs.get(&attempt.run)));
            data["outputs"] = Output::as_data(own.map_or(&[], |outputs| outputs));
            data
        };
        result["jobs"] = jobs.iter().map(with_outputs).collect();
        print_data(result);
    }
    Ok(outcome == Outcome::Succeeded && snapshot.store_error.is_none())
}

/// Adds the jobs, and returns their ids.
fn add(console: &mut Console, new: NewJobs) -> Result<Vec<JobId>, NotStarted> {
    console.require_rest()?;
    let (state, origin) = (console.client.snapshot(), new.origin.clone());
    let before = &state.jobs;
    if let Some(why) = earlier_work(&state, &new) {
        return Err(NotStarted(Outcome::Failed, why));
    }
    console.take_control()?;
    console
        .client
        .ask::<()>(Command::AddJobs(Box::new(new)))
        .map_err(|it| NotStarted(Outcome::Failed, it.to_string()))?;
    let (list, newest) = (console.client.snapshot().jobs.clone(), before.jobs.iter().map(|job| job.id).max());
    let added = list.jobs.iter().filter(|job| Some(job.id) > newest && list.protocol_of(job).origin == origin);
    Ok(added.map(|job| job.id).collect())
}

/// Says what has to be dealt with first. A sheet that is run again after a failure would repeat its first rows.
fn earlier_work(state: &Snapshot, new: &NewJobs) -> Option<String> {
    let (list, target) = (&state.jobs, &state.plan.target);
    let (waiting, link) = (list.in_line().count(), link_flag(target));
    let is_in_the_way =
        |job: &&Job| waiting > 0 || list.protocol_of(job).queue.content_digest() == new.protocol.content_digest();
    let broken =
        target.unfinished.iter().rev().find_map(|run| Some((run.id, list.job_of_run(run.id).filter(is_in_the_way)?)));
    match broken {
        Some(_) if let Some(how) = how_to_go_on_together(state) => Some(format!("An earlier list broke off. {how}")),
        Some((run, job)) => {
            let done = list
                .jobs
                .iter()
                .filter(|other| other.protocol == job.protocol && other.state() == Outcome::Succeeded.name());
            let (name, done) = (visible::in_row(&list.name_of(job)), text::count(done.count(), "job"));
            Some(format!(
                "An earlier list broke off at {name}, with {done} done and {waiting} waiting. To go on with it: `cellpilot run --continue {run}{link}`. To drop it: `cellpilot jobs clear{link}`."
            ))
        }
        None => (waiting > 0).then(|| format!("Other jobs are waiting. {}", how_to_go_on_with_jobs(state))),
    }
}

/// The list without the jobs of other clients.
fn own_part(snapshot: &Snapshot, ids: &[JobId]) -> JobList {
    let mut list = JobList::clone(&snapshot.jobs);
    list.jobs.edit(|jobs| jobs.retain(|job| ids.binary_search(&job.id).is_ok()));
    list
}

/// `after` is the run that the jobs are to follow.
pub fn approve_and_start(
    console: &mut Console,
    ids: &[JobId],
    approving: Approving,
    after: Option<RunId>,
) -> Result<(), NotStarted> {
    let Approving { yes, is_unattended, one_at_a_time } = approving;
    let refused = |why: &dyn ToString| NotStarted(Outcome::Failed, why.to_string());
    console.answer_for(OwnRuns::OfJobs(ids.into()));
    console.wait_for(|_| true)?.readiness.doubt.as_ref().map_or(Ok(()), |doubt| Err(refused(doubt)))?;
    let waiting_part = |snapshot: &Snapshot| {
        let mut list = own_part(snapshot, ids);
        list.jobs.edit(|jobs| jobs.retain(Job::is_waiting));
        list
    };
    let connected = console.connect()?;
    let list = waiting_part(&connected);
    let count = list.jobs.len();
    let one_at_a_time = one_at_a_time || list.jobs.iter().any(|job| job.is_alone);
    let first_plan = list.plan_of(list.jobs.front().ok_or_else(|| refused(&Refusal::NoJobs))?, &connected.plan.target);
    // If a run is live, the jobs are approved to follow it. The cell cannot be ready before that run ends, so readiness
    // is checked only when no run is live.
    if connected.live_run().is_none() && list.jobs.iter().all(|job| job.as_seen().is_some()) {
        let obstacle = |ready: &Readiness| {
            ready.doubt.as_ref().or(ready.against_next_job.as_ref()).or(ready.against_steps_of(&first_plan)).cloned()
        };
        make_ready(console, &first_plan, obstacle, yes)?;
    }

    let snapshot = console.wait_for(|_| true)?;
    let (list, target) = (waiting_part(&snapshot), &snapshot.plan.target);
    if list.jobs.len() < count || own_part(&snapshot, ids).jobs.len() < ids.len() {
        return Err(refused(&Refusal::JobsChangedWhileApproving));
    }
    target.cell.geometry_notices.iter().for_each(tell);
    let checked = Vec::from_iter(list.jobs.iter().filter_map(|job| Some((job, job.check.as_deref()?))));
    for jobs in checked.chunk_by(|one, next| one.0.protocol == next.0.protocol) {
        let (protocol, plan_of) =
            (&list.protocol_of(jobs[0].0).queue, |job: usize| snapshot.jobs.plan_of(jobs[job].0, target));
        review_jobs(protocol, target, &details_of(jobs), &plan_of).into_iter().for_each(tell);
    }
    if list.jobs.iter().any(|job| job.rest.is_some()) {
        samples_at_risk(&snapshot).iter().for_each(|words| tell(visible::in_row(words)));
    }
    let timed = |(job, check): &(&Job, &JobCheck)| TimedJob {
        has_begun: job.rest.is_some(),
        ..TimedJob::of(&job.details, check, one_at_a_time && job.rest.is_none())
    };
    sum_up(target, &details_of(&checked), &Vec::from_iter(checked.iter().map(timed))).into_iter().for_each(tell);
    let findings = || list.jobs.iter().flat_map(|job| &job.check).flat_map(|check| &check.findings);
    for_ledger_errors(findings(), target).into_iter().for_each(tell);
    let jobs =
        list.jobs.iter().map(Job::as_seen).collect::<Option<_>>().ok_or_else(|| refused(&"A job has errors."))?;
    let confirmed_tool = snapshot.readiness.needs_tool_confirmed.then(|| first_plan.start_tool().to_owned());
    confirmed_tool.iter().for_each(|tool| tell_of_unknown_tool(&snapshot, tool, yes));
    let yes = yes && !needs_person(findings());
    if !yes && !console.confirm("Approve and run all the jobs?", |_| true)? {
        return Err(NotStarted(Outcome::Stopped, format!("The jobs were not approved. {}", how_to_approve(approving))));
    }
    let consent = JobsConsent { jobs, confirmed_tool, is_yes_flag: yes, is_unattended, one_at_a_time };
    console.client.ask::<()>(Command::ApproveJobs(consent)).map_err(|refusal| refused(&refusal))?;
    // If Ctrl-C was pressed while the jobs were being printed, this wait notices it before they start.
    console.wait_for(|_| true)?;
    // The jobs start regardless of how that run ended only if a person approved them after its end. Otherwise
    // `RunJobsAfter` makes the start depend on that run.
    let after = after.filter(|_| yes || connected.live_run().is_some());
    console.begin(after.map_or(Command::RunJobs, Command::RunJobsAfter)).map_err(|refusal| refused(&refusal))?;
    let snapshot = console.wait_for(|now| now.live_run().is_some() || !now.jobs.runs_on)?;
    snapshot.jobs.halt.as_ref().filter(|_| console.run.is_none()).map_or(Ok(()), |why| Err(refused(why)))
}

fn details_of<'a>(jobs: &[(&'a Job, &'a JobCheck)]) -> Vec<(&'a JobDetails, &'a JobCheck)> {
    jobs.iter().map(|(job, check)| (&*job.details, *check)).collect()
}

/// Says how the jobs went. The whole has succeeded only if every job has.
fn ending(list: &JobList, last_run: Option<&Progress>) -> (Outcome, Option<String>) {
    let waiting = list.jobs.iter().filter(|job| job.is_waiting()).count();
    let worst = [Outcome::Unknown, Outcome::Failed, Outcome::Stopped, Outcome::Skipped, Outcome::Succeeded];

    list.halt.iter().for_each(|why| tell(format_args!("The list halted. {why}")));
    tell(list.tally());

    let last_error = last_run.and_then(|run| run.ending.as_ref()?.error.clone());
    match worst.into_iter().find(|outcome| list.count(*outcome) > 0) {
        Some(outcome @ (Outcome::Unknown | Outcome::Failed | Outcome::Stopped)) => (outcome, last_error),
        Some(outcome) if waiting == 0 => (outcome, None),
        _ => (Outcome::Stopped, list.halt.clone()),
    }
}

/// How many of the job's steps were completed, and how many it has.
fn steps(job: &Job) -> (usize, usize) {
    job.attempt.map_or((0, job.check.as_ref().map_or(0, |check| check.steps)), |it| (it.completed, it.total))
}

pub fn as_data(job: &Job) -> Value {
    let ((completed, total), run) = (steps(job), job.attempt.map(|attempt| attempt.run));
    let outcome = if job.is_waiting() { "not_run" } else { job.state() };
    with_details(
        json!({"outcome": outcome, "completed": completed, "total": total, "run": run, "deviated": job.attempt.is_some_and(|it| it.has_deviated)}),
        &job.details,
    )
}
