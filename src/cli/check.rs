//! `cellpilot check` prints a queue's steps, its findings and its exact goal, and runs nothing. `run` and `ask` show a
//! plan with the same listing.

use std::sync::Arc;

use serde_json::json;

use super::{
    Verdict,
    output::{print, print_data, tell},
};
use crate::{
    queue::{Link, Plan, Queue, Scope, Target, describe_step},
    steps::Severity,
    text, visible,
};

pub fn check(target: Target, queue: Queue, as_json: bool) -> Verdict {
    target.cell.geometry_notices.iter().for_each(tell);
    let plan = Plan::new(Arc::new(queue), target, Scope::default());
    let is_sound = plan.count(Severity::Error) == 0;
    let goal = is_sound.then(|| plan.goal_json(0..plan.steps.len()));
    if as_json {
        print_data(
            json!({"findings": plan.findings, "goal": goal, "digest": plan.digest.map(|digest| digest.to_string())}),
        );
    } else {
        review(&plan).into_iter().for_each(print);
        goal.into_iter()
            .for_each(|goal| print_data(format_args!("\nGoal: {}", visible::one_line(&json!(goal).to_string()))));
    }
    Ok(is_sound)
}

/// Lists all that an approver needs to see, line by line. The last line quotes no text from the queue, so a queue
/// cannot forge it.
pub fn review(plan: &Plan) -> Vec<String> {
    let link = if plan.target.link == Link::Simulator { "SIMULATOR" } else { "LIVE" };
    let mut lines = vec![format!("{} ({link}){}", plan.target.cell.name, plan.starting_with())];
    for step in 0..plan.steps.len() {
        let wording = describe_step(step, plan);
        lines.push(format!("{:>6}  {}", plan.number(step), wording.title()));
        let exact = plan.call(step, None).map(|call| visible::in_row(&call.message.to_string()));
        let details = Some(wording.detail()).filter(|detail| !detail.is_empty()).into_iter().chain(exact);
        lines.extend(details.map(|detail| format!("        {detail}")));
    }
    lines.extend(plan.findings.iter().map(|finding| {
        let severity = if finding.severity == Severity::Error { "error" } else { "warning" };
        format!("{severity}[{}] {finding}", finding.code)
    }));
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
