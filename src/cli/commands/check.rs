//! `cellpilot check` prints a queue's steps, its findings and its exact goal, and runs nothing. `run` and `ask` show a
//! plan with the same listing.

use crate::timeline::TimedJob;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    cli::{
        CommandResult,
        input::filling::Input,
        output::{
            print, print_data,
            review::{distinct, review, with_details},
            tell,
        },
        running::job_listing::{review_jobs, sum_up},
    },
    queue::{Finding, JobDetails, Plan, Queue, Scope, Target},
    steps::Severity,
    visible,
};

pub fn check(target: Target, Input { queue, jobs, .. }: Input, one_at_a_time: bool, as_json: bool) -> CommandResult {
    target.cell.geometry_notices.iter().for_each(tell);
    if let Some(jobs) = jobs {
        return Ok(check_jobs(&target, &queue, &queue.with_set_up_and_clean_up(jobs)?, one_at_a_time, as_json));
    }
    let plan = Plan::new(Arc::new(queue), target, Scope::default());
    let (is_sound, result) = (plan.count(Severity::Error) == 0, as_data(&plan));
    if as_json {
        print_data(result);
    } else {
        review(&plan).into_iter().for_each(print);
        if is_sound {
            print_data(format_args!("\nGoal: {}", visible::one_line(&result["goal"].to_string())));
        }
    }
    Ok(is_sound)
}

fn as_data(plan: &Plan) -> Value {
    let goal = (plan.count(Severity::Error) == 0).then(|| plan.goal_json(0..plan.steps.len()));
    json!({"link": plan.target.link.name(), "findings": plan.findings, "goal": goal, "digest": plan.digest.map(|digest| digest.to_string())})
}

/// Returns whether no job has an error.
fn check_jobs(target: &Target, protocol: &Queue, jobs: &[JobDetails], one_at_a_time: bool, as_json: bool) -> bool {
    let (mut checks, mut results) = (Vec::new(), Vec::new());
    for (plan, job) in target.job_plans(protocol, jobs).zip(jobs) {
        checks.push(plan.job_check());
        results.extend(as_json.then(|| with_details(as_data(&plan), job)));
    }
    let findings: Vec<&Finding> = checks.iter().flat_map(|check| &check.findings).collect();
    if as_json {
        print_data(
            json!({"link": target.link.name(), "findings": distinct(&findings), "goal": null, "digest": null, "jobs": results}),
        );
    } else {
        let checked = Vec::from_iter(jobs.iter().zip(&checks));
        let plan_of = |job: usize| target.job_plan(protocol, &jobs[job], checks[job].start());
        let timed = Vec::from_iter(checked.iter().map(|(job, check)| TimedJob::of(job, check, one_at_a_time)));
        review_jobs(protocol, target, &checked, &plan_of)
            .into_iter()
            .chain(sum_up(target, &checked, &timed))
            .for_each(print);
    }
    findings.iter().all(|finding| finding.severity != Severity::Error)
}
