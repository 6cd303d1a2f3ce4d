//! This file reads a client's request. It applies the limits that reading a file would have applied.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    messages::{Command, JobEdit, ProjectChange, Refusal, Request},
    queue::{Edit, Queue},
    steps::MAX_STEPS,
    text,
};

/// A job's sample and values go to every window.
const MAX_VALUE_BYTES: usize = 64 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope<'a> {
    id: u64,
    #[serde(borrow)]
    command: &'a RawValue,
}

/// The error has the request's id, if that much could be read.
pub fn read_request(frame: &str) -> Result<Request, (Option<u64>, Refusal)> {
    let malformed = |id, cause: String| (id, Refusal::Malformed { cause: text::capped(cause, 500) });
    let Envelope { id, command } = serde_json::from_str(frame).map_err(|error| malformed(None, error.to_string()))?;
    let command = serde_json::from_str(command.get()).map_err(|error| malformed(Some(id), error.to_string()))?;
    fault_in(&command).map_or(Ok(Request { id, command }), |cause| Err(malformed(Some(id), cause)))
}

fn fault_in(command: &Command) -> Option<String> {
    match command {
        Command::Load { queue, .. } => fault_in_queue(queue),
        Command::AddJobs(new) | Command::ProposeJobs(new) => fault_in_queue(&new.protocol),
        Command::ChangeProject(ProjectChange::SaveQueue { queue, .. }) => fault_in_queue(queue),
        Command::EditJobs(JobEdit::UseProtocol { version, .. }) => fault_in_queue(&version.queue),
        Command::Submit(job) => {
            let bytes = job.sample.len() + serde_json::json!(job.values).to_string().len();
            let limit = MAX_VALUE_BYTES >> 10;
            (bytes > MAX_VALUE_BYTES).then(|| format!("its sample and values pass the limit of {limit} KiB"))
        }
        Command::Edit(edit) | Command::Amend(edit) => too_many(steps_added_by(edit)),
        Command::Propose { proposal: Some(proposal), .. } => too_many(proposal.tasks.len() + proposal.edits.len()),
        _ => None,
    }
}

fn fault_in_queue(queue: &Queue) -> Option<String> {
    let ids: HashSet<_> = queue.rows.iter().map(|row| row.id).collect();
    too_many(queue.rows.len()).or((ids.len() < queue.rows.len()).then(|| "two rows have the same id".into()))
}

fn steps_added_by(edit: &Edit) -> usize {
    match edit {
        Edit::Insert { steps, .. } => steps.len(),
        Edit::All(edits) => edits.iter().map(steps_added_by).sum(),
        _ => 0,
    }
}

fn too_many(steps: usize) -> Option<String> {
    (steps > MAX_STEPS).then(|| format!("it has {steps} steps; the limit is {MAX_STEPS}"))
}
