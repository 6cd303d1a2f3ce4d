//! This file lists jobs for an approver: the protocol's steps once, and then a line for each job with its values.

use crate::timeline::{TimedJob, Timeline, why_no_overlap};
use std::collections::HashMap;

use crate::{
    cli::output::review::{distinct, finding_line, step_lines},
    queue::{Finding, JobCheck, JobDetails, Link, Plan, Queue, Target, describe_values},
    steps::Severity,
    text, visible,
};

fn badge(target: &Target) -> &'static str {
    if target.link == Link::Simulator { "SIMULATOR" } else { "LIVE" }
}

/// `plan_of` makes the plan of the job at an index.
pub fn review_jobs(
    protocol: &Queue,
    target: &Target,
    jobs: &[(&JobDetails, &JobCheck)],
    plan_of: &dyn Fn(usize) -> Plan,
) -> Vec<String> {
    let (cell, badge) = (&target.cell, badge(target));
    let (mut lines, mut listed) = (Vec::new(), HashMap::new());
    for ((_, job), number) in jobs.iter().zip(1..) {
        if *listed.entry(job.shape).or_insert(number) == number {
            let plan = plan_of(number - 1);
            lines.push(format!("{} ({badge}){}. The steps of job {number}:", cell.name, plan.starting_with()));
            lines.extend(step_lines(&plan));
        }
    }
    let findings = Vec::from_iter(jobs.iter().flat_map(|(_, job)| &job.findings));
    let is_common = |finding: &Finding| {
        finding.is_note || (jobs.len() > 1 && jobs.iter().all(|(_, job)| job.findings.contains(finding)))
    };
    let common = Vec::from_iter(distinct(&findings).into_iter().filter(|it| is_common(it)));
    lines.extend(
        common.iter().map(|it| format!("{}{}", if it.is_note { "" } else { "In every job: " }, finding_line(it))),
    );
    lines.push("The jobs:".into());
    for ((details, job), number) in jobs.iter().zip(1..) {
        let like = (listed.len() > 1).then(|| format!("steps as job {}", listed[&job.shape]));
        let name = Some(text::capped(details.name().to_owned(), 120)).filter(|name| !name.is_empty());
        let values = describe_values(protocol, details, cell)
            .into_iter()
            .chain(job.wells_in_words())
            .chain(job.continues_in_words());
        let parts: Vec<String> =
            name.into_iter().chain(values).chain([text::count(job.steps, "step")]).chain(like).collect();
        lines.push(format!("{number:>6}  {}", visible::in_row(&parts.join(" · "))));
        lines.extend(
            job.findings
                .iter()
                .filter(|it| !common.contains(it))
                .map(|finding| format!("        {}", finding_line(finding))),
        );
    }
    lines
}

/// The last line quotes no text from a file, so a file cannot forge it.
pub fn sum_up(target: &Target, jobs: &[(&JobDetails, &JobCheck)], timed: &[TimedJob]) -> Vec<String> {
    let (link, badge, timeline) = (&target.link, badge(target), Timeline::of(timed, &target.cell));
    let checks = || jobs.iter().map(|(_, check)| *check);
    let mut lines = Vec::from_iter(timeline.overlap_in_words().into_iter().chain(why_no_overlap(checks())));
    if let asking @ 1.. = checks().filter(|job| job.question_after.is_some()).count() {
        lines.push(format!("{} will ask a question, and wait until someone answers it.", text::count(asking, "job")));
    }
    let count = |severity| checks().flat_map(|job| &job.findings).filter(|it| it.severity == severity).count();
    let counts = [
        (jobs.len(), "job"),
        (checks().map(|job| job.steps).sum(), "step"),
        (count(Severity::Error), "error"),
        (count(Severity::Warning), "warning"),
    ];
    let (counts, time) = (counts.map(|(count, noun)| text::count(count, noun)), timeline.seconds);
    lines.push(format!("{}, about {}, for {} ({badge})", text::list(counts), text::duration(time), link.in_words()));
    lines
}
