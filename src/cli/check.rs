//! `cellpilot check`, and a plan as text.

use std::sync::Arc;

use serde_json::json;

use super::{Verdict, print, tell};
use crate::{
    queue::{Link, Plan, Queue, Scope, Severity, Target, describe_task},
    text,
};

pub fn check(target: Target, queue: Queue, as_json: bool) -> Verdict {
    target.cell.geometry_notices.iter().for_each(tell);
    let plan = Plan::new(Arc::new(queue), target, Scope::default());
    let is_sound = plan.count(Severity::Error) == 0;
    let goal = is_sound.then(|| plan.goal_json(0..plan.steps.len()));
    if as_json {
        print(json!({"findings": plan.findings, "goal": goal, "digest": plan.digest.map(|digest| digest.to_string())}));
    } else {
        print(review(&plan));
        goal.into_iter().for_each(|goal| print(format_args!("\nGoal: {}", json!(goal))));
    }
    Ok(is_sound)
}

/// All that an approver needs to see.
pub fn review(plan: &Plan) -> String {
    let link = if plan.target.link == Link::Simulator { "SIMULATOR" } else { "LIVE" };
    let mut lines = vec![format!("{} ({link}){}", plan.target.cell.name, plan.starting_with())];
    if plan.digest.is_some() {
        lines.extend(plan.steps.iter().enumerate().map(|(index, step)| {
            let wording = describe_task(&step.task, plan);
            let exact = plan.call(index, None).map(|call| format!("\n        {}", call.message)).unwrap_or_default();
            format!("{:>6}  {}\n        {}{exact}", plan.number(index), wording.title(), wording.detail())
                .trim_end()
                .to_owned()
        }));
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
    lines.push(text::list(counts.map(|(count, noun)| text::count(count, noun)).into_iter().chain(digest)));
    lines.join("\n")
}
