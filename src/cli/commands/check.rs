//! `cellpilot check` prints a queue's steps, its findings and its exact goal, and runs nothing. `run` and `ask` show a
//! plan with the same listing.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    cli::{
        Verdict,
        input::filling::Input,
        output::{print, print_data, tell},
        running::job_listing::review_jobs,
    },
    queue::{Finding, JobDetails, Link, Plan, Queue, Scope, Target, describe_step},
    steps::Severity,
    text, visible,
};

pub fn check(target: Target, Input { queue, jobs, .. }: Input, as_json: bool) -> Verdict {
    target.cell.geometry_notices.iter().for_each(tell);
    if let Some(jobs) = jobs {
        return Ok(check_jobs(&target, &queue, &jobs, as_json));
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
fn check_jobs(target: &Target, protocol: &Queue, jobs: &[JobDetails], as_json: bool) -> bool {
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
        review_jobs(protocol, target, &jobs.iter().zip(&checks).collect::<Vec<_>>()).into_iter().for_each(print);
    }
    findings.iter().all(|finding| finding.severity != Severity::Error)
}

/// Adds a job's sample, values and notes to what is printed of it.
pub fn with_details(mut result: Value, job: &JobDetails) -> Value {
    result["sample"] = json!(Some(&job.sample).filter(|sample| !sample.is_empty()));
    result["parameters"] = json!(job.values);
    result["notes"] = job.notes.iter().cloned().collect();
    result
}

/// The findings of several jobs, each given once.
pub fn distinct<'a>(findings: &[&'a Finding]) -> Vec<&'a Finding> {
    let mut seen = std::collections::HashSet::new();
    findings.iter().copied().filter(|finding| seen.insert((finding.row, &finding.message))).collect()
}

pub fn step_lines(plan: &Plan) -> Vec<String> {
    let mut lines = Vec::new();
    for step in 0..plan.steps.len() {
        let wording = describe_step(step, plan);
        lines.push(format!("{:>6}  {}", plan.number(step), wording.title()));
        let exact = plan.call(step, None).map(|call| visible::in_row(&call.message.to_string()));
        let details = Some(wording.detail()).filter(|detail| !detail.is_empty()).into_iter().chain(exact);
        lines.extend(details.map(|detail| format!("        {detail}")));
    }
    lines
}

pub fn finding_line(finding: &Finding) -> String {
    let severity = if finding.severity == Severity::Error { "error" } else { "warning" };
    format!("{severity}[{}] {finding}", finding.code)
}

/// Lists all that an approver needs to see, line by line. The last line quotes no text from the queue, so a queue
/// cannot forge it.
pub fn review(plan: &Plan) -> Vec<String> {
    let link = if plan.target.link == Link::Simulator { "SIMULATOR" } else { "LIVE" };
    let mut lines = vec![format!("{} ({link}){}", plan.target.cell.name, plan.starting_with())];
    lines.extend(step_lines(plan));
    lines.extend(plan.findings.iter().map(finding_line));
    let counts = [
        (plan.steps.len(), "step"),
        (plan.count(Severity::Error), "error"),
        (plan.count(Severity::Warning), "warning"),
    ];
    let digest = plan.digest.map(|digest| format!("digest {digest:.12}"));
    let summary = text::list(counts.map(|(count, noun)| text::count(count, noun)).into_iter().chain(digest));
    lines.push(format!("{summary}, for {} ({link})", plan.target.link.in_words()));
    lines
}
