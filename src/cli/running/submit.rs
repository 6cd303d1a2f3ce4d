//! With a proposer's token, `cellpilot run` approves nothing. It submits its jobs to the server one after another, and
//! each runs under a permit or once an operator has approved it.

use std::sync::Arc;

use serde_json::json;

use crate::{
    cli::{
        CommandResult,
        console::{Console, Interrupted, signals::OwnRuns},
        input::filling::Input,
        output::{print_data, review::with_details, tell},
    },
    messages::{Command, Entry, JobId, Outcome, Refusal, Submission, SubmittedState},
    project::Output,
    queue::{JobDetails, Queue, RunId},
};

struct End {
    outcome: Outcome,
    run: Option<RunId>,
    completed: usize,
    total: usize,
    error: Option<String>,
    outputs: Vec<Output>,
}

impl End {
    fn without_run(outcome: Outcome, why: impl ToString) -> Self {
        tell(why.to_string());
        Self { outcome, run: None, completed: 0, total: 0, error: Some(why.to_string()), outputs: Vec::new() }
    }
}

pub fn submit(mut console: Console, Input { queue, jobs, .. }: Input, as_json: bool) -> CommandResult {
    let is_sheet = jobs.is_some();
    let (jobs, mut ends) = (jobs.unwrap_or(vec![JobDetails::default()]), Vec::<End>::new());
    let mut is_interrupted = false;
    for job in &jobs {
        if ends.last().is_none_or(|end| matches!(end.outcome, Outcome::Succeeded | Outcome::Skipped)) {
            // Ctrl-C may have come just as the job before this one ended, with nothing left to stop.
            ends.push(if is_interrupted || console.wait_for(|_| true).is_err() {
                End::without_run(Outcome::Stopped, "Interrupted. The other jobs were not submitted.")
            } else {
                submit_one(&mut console, &queue, job, &mut is_interrupted)
            });
        }
    }
    let link = console.close().state.plan.target.link.name();
    let worst = ends.iter().rfind(|end| end.outcome != Outcome::Succeeded);
    if as_json {
        let (outcome, error) = worst.map_or((Outcome::Succeeded, None), |end| (end.outcome, end.error.clone()));
        let (completed, total) = (ends.iter().map(|end| end.completed).sum(), ends.iter().map(|end| end.total).sum());
        let mut result = json!(Entry::Ended { outcome, completed, total, error });
        result["link"] = link.into();
        let as_data = |(index, job)| match ends.get(index) {
            Some(End { outcome, run: Some(run), completed, total, outputs, .. }) => with_details(
                json!({"outcome": outcome, "completed": completed, "total": total, "run": run, "outputs": Output::as_data(outputs)}),
                job,
            ),
            _ => {
                with_details(json!({"outcome": "not_run", "completed": 0, "total": 0, "run": null, "outputs": {}}), job)
            }
        };
        if is_sheet {
            result["jobs"] = jobs.iter().enumerate().map(as_data).collect();
        } else {
            result["outputs"] = Output::as_data(ends.first().map_or(&[], |end| &end.outputs));
        }
        print_data(result);
    }
    Ok(worst.is_none())
}

fn submit_one(console: &mut Console, queue: &Queue, job: &JobDetails, is_interrupted: &mut bool) -> End {
    let submission = Submission { file: queue.clone().into(), values: job.values.clone(), sample: job.sample.clone() };
    let id: JobId = match console.client.ask(Command::Submit(Box::new(submission))) {
        Ok(id) => id,
        Err(refusal @ Refusal::AnswerLost) => return End::without_run(Outcome::Unknown, refusal),
        Err(refusal) => return End::without_run(Outcome::Failed, refusal),
    };
    console.answer_for(OwnRuns::OfJobs(Arc::new([id])));
    loop {
        match console.next_job_news() {
            Ok(SubmittedState::Waiting { why }) => tell(why),
            Ok(SubmittedState::Running { .. }) => {}
            Ok(SubmittedState::Ended { run, outcome, completed, total, error, outputs, .. }) => {
                return End { outcome, run: Some(run), completed, total, error, outputs };
            }
            Ok(SubmittedState::Dropped { why }) => {
                let outcome = if *is_interrupted { Outcome::Stopped } else { Outcome::Failed };
                return End::without_run(outcome, format!("{why} Nothing was sent."));
            }
            Err(Interrupted) if *is_interrupted || !console.client.is_alive() => {
                return End::without_run(
                    Outcome::Unknown,
                    "How the job ends is not known here. See the server's history.",
                );
            }
            Err(Interrupted) => {
                *is_interrupted = true;
                // The job may have begun since the signal handler checked.
                if console.client.ask::<()>(Command::Retract(id)).is_err() && console.is_at_work() {
                    console.send(Command::Stop);
                }
            }
        }
    }
}
