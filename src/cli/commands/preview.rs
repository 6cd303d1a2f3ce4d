//! `cellpilot preview` prints where the arm's tip is after each step and how long the step takes. It runs nothing.

use crate::timeline::{TimedJob, Timeline, why_no_overlap};
use std::{collections::HashMap, sync::Arc};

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
    queue::{Finding, Plan, Scope, Target, branch_name, describe_step},
    steps::{Runs, Severity},
    text,
};

pub fn preview(target: Target, Input { queue, jobs, .. }: Input, one_at_a_time: bool, as_json: bool) -> CommandResult {
    target.cell.geometry_notices.iter().for_each(tell);
    tell(format_args!("{}, on {}", target.cell.name, target.link.in_words()));
    let mut turns = HashMap::new();
    let Some(jobs) = jobs else {
        let plan = Plan::new(Arc::new(queue), target, Scope::default());
        let taken = plan.taken_on_simulator(&mut turns);
        if as_json {
            print_data(as_data(&plan, &taken))
        } else {
            print_steps(&plan, &taken)
        }
        return Ok(plan.count(Severity::Error) == 0);
    };
    let jobs = queue.with_set_up_and_clean_up(jobs)?;
    let (mut results, mut findings, mut checks) = (Vec::new(), Vec::<Finding>::new(), Vec::new());
    for ((plan, job), number) in target.job_plans(&queue, &jobs).zip(&jobs).zip(1..) {
        let taken = plan.taken_on_simulator(&mut turns);
        if as_json {
            results.push(with_details(as_data(&plan, &taken), job));
        } else {
            print(format!("Job {number} {}", job.name()).trim_end());
            print_steps(&plan, &taken);
        }
        checks.push(plan.job_check());
        findings.extend(plan.findings);
    }
    let timed = Vec::from_iter(jobs.iter().zip(&checks).map(|(job, check)| TimedJob::of(job, check, one_at_a_time)));
    let timeline = Timeline::of(&timed, &target.cell);
    if as_json {
        print_data(
            json!({"link": target.link.name(), "findings": distinct(&findings.iter().collect::<Vec<_>>()), "steps": [], "jobs": results, "seconds": timeline.seconds}),
        );
    } else {
        timeline.overlap_in_words().into_iter().chain(why_no_overlap(&checks)).for_each(print);
        print(format_args!("The list takes about {}.", text::duration(timeline.seconds)));
    }
    Ok(findings.iter().all(|finding| finding.severity != Severity::Error))
}

/// The step's time, which is None if it depends on a person or a signal, or if the step has errors.
fn seconds(plan: &Plan, index: usize) -> Option<f64> {
    let step = &plan.steps[index];
    let is_open = matches!(step.task.step.runs(), Runs::AsQuestion(_) | Runs::AsWaitUntil(_) | Runs::Never);
    (!is_open).then_some(step.seconds)
}

fn as_data(plan: &Plan, taken: &[Option<bool>]) -> Value {
    let has_branches = plan.has_branches();
    let steps = plan.steps.iter().enumerate().map(|(index, step)| {
        let (joints, tip) = (step.preview.end.as_deref(), step.preview.tip);
        let mut data =
            json!({"joints_deg": joints, "tip": tip, "seconds": seconds(plan, index), "measured": step.is_measured});
        if has_branches {
            data["branch"] = step.within.as_deref().map(branch_name).into();
            data["taken"] = taken[index].into();
        }
        data
    });
    json!({"link": plan.target.link.name(), "findings": plan.findings, "steps": Value::from_iter(steps)})
}

fn print_steps(plan: &Plan, taken: &[Option<bool>]) {
    for (index, step) in plan.steps.iter().enumerate() {
        let in_millimetres =
            |tip: [f64; 3]| format!("{} mm", text::list(tip.map(|metres| format!("{:.1}", metres * 1e3))));
        let tip = step.preview.tip.map_or("not known".into(), in_millimetres);
        let time = seconds(plan, index).map(text::duration).unwrap_or_default();
        let branch = step.within.as_deref().map(|it| format!("{}: ", branch_name(it))).unwrap_or_default();
        let fate = if taken[index] == Some(false) { " (not taken with the simulator's values)" } else { "" };
        print(format_args!(
            "{:>6}  {time:>10}  tip {tip:28}  {branch}{}{fate}",
            plan.number(index),
            describe_step(index, plan).title()
        ));
    }
    plan.findings.iter().for_each(print);
}
