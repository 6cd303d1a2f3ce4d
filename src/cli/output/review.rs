//! These functions put a plan and its findings into lines, for `check` and for an approval.

use crate::{
    queue::{Finding, JobDetails, Link, Plan, describe_step},
    steps::Severity,
    text, visible,
};
use serde_json::{Value, json};

/// The findings of several jobs, each given once.
pub fn distinct<'a>(findings: &[&'a Finding]) -> Vec<&'a Finding> {
    let mut seen = std::collections::HashSet::new();
    findings.iter().copied().filter(|finding| seen.insert((finding.row, &finding.message))).collect()
}

pub fn step_lines(plan: &Plan) -> Vec<String> {
    let mut lines = Vec::new();
    for step in 0..plan.steps.len() {
        let wording = describe_step(step, plan);
        let indent = "  ".repeat(plan.steps[step].within.as_ref().map_or(0, |branches| branches.len()));
        lines.extend(plan.begins_else(step).then(|| format!("      {indent}Otherwise")));
        lines.push(format!("{:>6}  {indent}{}", plan.number(step), wording.title()));
        // The row already says all that decides a trajectory which cellpilot has solved.
        let exact = plan
            .call(step, None)
            .filter(|_| plan.steps[step].task.step.as_arm_move().is_none())
            .map(|call| visible::in_row(&call.message.to_string()));
        let details = Some(wording.detail()).filter(|detail| !detail.is_empty()).into_iter().chain(exact);
        lines.extend(details.map(|detail| format!("        {indent}{detail}")));
    }
    lines
}

pub fn finding_line(finding: &Finding) -> String {
    let severity = match finding.severity {
        Severity::Error => "error",
        Severity::Warning if finding.is_note => "note",
        Severity::Warning => "warning",
    };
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

/// Adds a job's sample, values and notes to what is printed of it.
pub fn with_details(mut result: Value, job: &JobDetails) -> Value {
    result["sample"] = json!(Some(&job.sample).filter(|sample| !sample.is_empty()));
    if job.runs_once() {
        result["part"] = json!(job.part);
    }
    result["parameters"] = json!(job.values);
    result["notes"] = job.notes.iter().cloned().collect();
    result
}
