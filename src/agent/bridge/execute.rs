//! The tool `execute_queue` asks the supervisor for a run, waits for the operator if it must, and reports the outcome.

use std::time::Instant;

use serde_json::{Value, json};

use super::{
    Agent,
    calls::refuse,
    worker::{Awaiting, Called},
};
use crate::{
    cell::Cell,
    messages::{Answer, Command, Outcome, Prompt, PromptKind, Refusal, RunFacts},
    project::Output,
    queue::RunId,
    tools::{LocalTool, ToolOutput},
};

impl Agent {
    pub(super) fn execute_queue(&mut self) -> Called {
        self.run_prompt = self.new_id();
        self.ask_supervisor(LocalTool::ExecuteQueue, Command::RequestRun { prompt: self.run_prompt })
    }

    pub(super) fn run_requested(&self, answer: Answer) -> Called {
        match answer {
            Answer::RunStarted(run) => Called::Waits(Awaiting::Run(run)),
            Answer::OperatorDecides(why) if self.is_outsider => refuse(format!("Nothing was started. {why}")),
            Answer::OperatorDecides(text) => {
                let tool = LocalTool::ExecuteQueue.name().into();
                Called::Waits(Awaiting::Operator(Prompt { id: self.run_prompt, tool, text, kind: PromptKind::Queue }))
            }
            _ => refuse(Refusal::UnexpectedAnswer.to_string()),
        }
    }

    pub(super) fn run_decided(&mut self, started: Result<RunId, Refusal>, now: Instant) {
        if let Some(worker) = self.take_asker(|prompt| prompt.kind == PromptKind::Queue) {
            let called =
                started.map_or_else(|refusal| refuse(refusal.to_string()), |run| Called::Waits(Awaiting::Run(run)));
            self.carry_on(worker, called, now);
        }
    }

    pub(super) fn run_ended(&mut self, run: &RunFacts, now: Instant) {
        if let Some(worker) = self.take_worker(|worker| matches!(worker.awaiting, Awaiting::Run(id) if id == run.id)) {
            self.carry_on(worker, Called::Done(run_output(run, &self.state.plan.target.cell)), now);
        }
    }
}

pub(super) fn run_facts(run: &RunFacts, cell: &Cell) -> Value {
    let error = run.ending.as_ref().and_then(|ending| ending.error.as_deref());
    json!({
        "outcome": run.ending.as_ref().map_or("running", |ending| ending.outcome.name()),
        "link": run.link,
        "completed": run.completed,
        "total": run.total,
        "outputs": Vec::from_iter(run.outputs.iter().map(Output::in_words)),
        "error": error,
        "advice": error.and_then(|error| cell.kind().diagnose(error).advice),
    })
}

fn run_output(run: &RunFacts, cell: &Cell) -> ToolOutput {
    let outcome = run.ending.as_ref().map_or(Outcome::Unknown, |ending| ending.outcome);
    let summary = format!("{}, {} of {} steps", outcome.name(), run.completed, run.total);
    ToolOutput { is_error: outcome != Outcome::Succeeded, ..ToolOutput::new(run_facts(run, cell).to_string(), summary) }
}
