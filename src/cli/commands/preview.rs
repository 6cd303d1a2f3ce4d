//! `cellpilot preview` prints where the arm's tip is after each step and how long the step takes. It runs nothing.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    cli::{
        CommandResult,
        input::filling::Input,
        output::{
            print, print_data,
            review::{distinct, with_details},
            tell,
        },
    },
    queue::{Finding, Plan, Scope, Target, describe_step},
    steps::{Runs, Severity},
    text,
};

pub fn preview(target: Target, Input { queue, jobs, .. }: Input, as_json: bool) -> CommandResult {
    target.cell.geometry_notices.iter().for_each(tell);
    tell(format_args!("{}, on {}", target.cell.name, target.link.in_words()));
    let Some(jobs) = jobs else {
        let plan = Plan::new(Arc::new(queue), target, Scope::default());
        if as_json {
            print_data(as_data(&plan))
        } else {
            print_steps(&plan)
        }
        return Ok(plan.count(Severity::Error) == 0);
    };
    let (mut results, mut findings) = (Vec::new(), Vec::<Finding>::new());
    for ((plan, job), number) in target.job_plans(&queue, &jobs).zip(&jobs).zip(1..) {
        if as_json {
            results.push(with_details(as_data(&plan), job));
        } else {
            print(format!("Job {number} {}", job.sample).trim_end());
            print_steps(&plan);
        }
        findings.extend(plan.findings);
    }
    if as_json {
        print_data(
            json!({"link": target.link.name(), "findings": distinct(&findings.iter().collect::<Vec<_>>()), "steps": [], "jobs": results}),
        );
    }
    Ok(findings.iter().all(|finding| finding.severity != Severity::Error))
}

/// The step's time, which is None if it depends on a person or a signal, or if the step has errors.
fn seconds(plan: &Plan, index: usize) -> Option<f64> {
    let step = &plan.steps[index];
    let is_open = matches!(step.task.step.runs(), Runs::AsQuestion(_) | Runs::AsWaitUntil(_) | Runs::Never);
    (!is_open).then_some(step.seconds)
}

fn as_data(plan: &Plan) -> Value {
    let steps = plan.steps.iter().enumerate().map(|(index, step)| {
        let (joints, tip) = (step.preview.end.as_deref(), step.preview.tip);
        json!({"joints_deg": joints, "tip": tip, "seconds": seconds(plan, index), "measured": step.is_measured})
    });
    json!({"link": plan.target.link.name(), "findings": plan.findings, "steps": Value::from_iter(steps)})
}

fn print_steps(plan: &Plan) {
    for (index, step) in plan.steps.iter().enumerate() {
        let in_millimetres =
            |tip: [f64; 3]| format!("{} mm", text::list(tip.map(|metres| format!("{:.1}", metres * 1e3))));
        let tip = step.preview.tip.map_or("not known".into(), in_millimetres);
        let time = seconds(plan, index).map(text::duration).unwrap_or_default();
        print(format_args!(
            "{:>6}  {time:>10}  tip {tip:28}  {}",
            plan.number(index),
            describe_step(index, plan).title()
        ));
    }
    plan.findings.iter().for_each(print);
}
