//! `cellpilot preview` prints where the arm's tip is after each step and how long the step takes. It runs nothing.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    Verdict,
    output::{print, print_data, tell},
};
use crate::{
    queue::{Plan, Queue, Scope, Target, describe_step},
    steps::{Runs, Severity},
    text,
};

pub fn preview(target: Target, queue: Queue, as_json: bool) -> Verdict {
    target.cell.geometry_notices.iter().for_each(tell);
    let plan = Plan::new(Arc::new(queue), target, Scope::default());
    let seconds = |index: usize| {
        Some(plan.steps[index].seconds)
            .filter(|_| !matches!(plan.steps[index].task.step.runs(), Runs::AsQuestion(_) | Runs::Never))
    };
    let steps = plan.steps.iter().enumerate();
    if as_json {
        let steps = steps.map(|(index, step)| {
            let (joints, tip) = (step.preview.end.as_deref(), step.preview.tip);
            json!({"joints_deg": joints, "tip": tip, "seconds": seconds(index), "measured": step.is_measured})
        });
        print_data(json!({"findings": plan.findings, "steps": Value::from_iter(steps)}));
    } else {
        for (index, step) in steps {
            let tip = step.preview.tip.map_or("not known".into(), |tip| {
                format!("{} mm", text::list(tip.map(|metres| format!("{:.1}", metres * 1e3))))
            });
            let time = seconds(index).map(text::duration).unwrap_or_default();
            print(format_args!(
                "{:>6}  {time:>10}  tip {tip:28}  {}",
                plan.number(index),
                describe_step(index, &plan).title()
            ));
        }
        plan.findings.iter().for_each(print);
    }
    Ok(plan.count(Severity::Error) == 0)
}
