//! The tool `change_jobs` proposes other values, another order, holds and removals for the jobs that wait.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    Agent,
    changes::{Proposed, read},
};
use crate::{
    agent::shorthand::read_values,
    messages::{Change, ChangeEdit, Expected, Job, JobEdit, JobId, JobList},
    queue::{JobDetails, Values, accept_value, show_value},
    text,
};

#[derive(Deserialize)]
struct Arguments {
    changes: Vec<JobChange>,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
enum JobChange {
    Set { jobs: Vec<String>, values: Values },
    Hold { jobs: Vec<String> },
    Release { jobs: Vec<String> },
    RunFirst { jobs: Vec<String> },
    RunLast { jobs: Vec<String> },
    Remove { jobs: Vec<String> },
}

/// Finds a waiting job by its name, or by its number in the list, as in "#3".
fn find<'a>(list: &'a JobList, name: &str) -> Result<&'a Job, String> {
    let is_it = |(job, number): &(&Job, usize)| {
        job.is_waiting() && (list.name_of(job).eq_ignore_ascii_case(name.trim()) || name == format!("#{number}"))
    };
    match &Vec::from_iter(list.jobs.iter().zip(1..).filter(is_it))[..] {
        [(job, _)] => Ok(job),
        [] if !list.jobs.iter().any(Job::is_waiting) => {
            Err("No job is waiting. edit_tasks changes the queue's rows.".into())
        }
        [] => {
            let names = text::list(list.jobs.iter().filter(|job| job.is_waiting()).map(|job| list.name_of(job)));
            Err(format!("No job named {name} is waiting. These are: {}.", text::capped(names, 600)))
        }
        several => Err(format!(
            "Several jobs are named {name}. Give one of: {}.",
            text::list(several.iter().map(|(_, number)| format!("#{number}")))
        )),
    }
}

impl Agent {
    /// `request` is the operator's, and becomes the reason for a removal.
    pub(super) fn change_jobs(&self, arguments: Map<String, Value>, request: &str) -> Proposed {
        let (Arguments { changes }, list) = (read(arguments, &["changes"])?, &self.state.jobs);
        let (mut change, mut edits) = (Change::default(), Vec::new());
        let mut details = IndexMap::<JobId, JobDetails>::new();
        // A set-up stays before its jobs, and a clean-up after them.
        let mut order = Vec::from_iter(list.jobs.iter().filter(|job| job.is_waiting()));
        for wanted in changes {
            let (JobChange::Set { jobs, .. }
            | JobChange::Hold { jobs }
            | JobChange::Release { jobs }
            | JobChange::RunFirst { jobs }
            | JobChange::RunLast { jobs }
            | JobChange::Remove { jobs }) = &wanted;
            let jobs = jobs.iter().map(|name| find(list, name)).collect::<Result<Vec<_>, _>>()?;
            let (ids, names) =
                (Vec::from_iter(jobs.iter().map(|job| job.id)), text::list(jobs.iter().map(|job| list.name_of(job))));
            change.expected.extend(jobs.iter().map(|job| Expected::WaitingJob(job.id, job.details.clone())));
            match &wanted {
                _ if jobs.is_empty() => return Err("jobs must name at least one job.".into()),
                JobChange::Set { values, .. } => {
                    for job in jobs {
                        let own = details.entry(job.id).or_insert_with(|| JobDetails::clone(&job.details));
                        change.lines.extend(self.set_values(job, own, values)?);
                    }
                }
                JobChange::Hold { .. } | JobChange::Release { .. } => {
                    let holds = matches!(wanted, JobChange::Hold { .. });
                    edits.extend(ids.iter().map(|id| JobEdit::Hold(*id, holds)));
                    change.lines.push(format!("{} {names}.", if holds { "Hold" } else { "Release" }));
                }
                JobChange::RunFirst { .. } | JobChange::RunLast { .. } => {
                    let is_mixed = order.iter().any(|job| job.details.part.is_some())
                        && order.iter().any(|job| job.protocol != order[0].protocol);
                    if is_mixed || jobs.iter().any(|job| job.details.runs_once()) {
                        return Err("A set-up or a clean-up limits where these jobs can go. The operator can move them in the Jobs tab.".into());
                    }
                    order.retain(|job| !ids.contains(&job.id));
                    let (at, words) = match wanted {
                        JobChange::RunFirst { .. } => (order.iter().position(|job| !job.details.runs_once()), "first"),
                        _ => (order.iter().rposition(|job| !job.details.runs_once()).map(|at| at + 1), "last"),
                    };
                    let at = at.ok_or("There is no other waiting job to go before or after.")?;
                    let before = order.get(at).map(|job| job.id);
                    edits.extend(ids.iter().map(|&job| JobEdit::Move { job, before }));
                    order.splice(at..at, jobs);
                    change.lines.push(format!("Run {names} {words}."));
                }
                JobChange::Remove { .. } => {
                    order.retain(|job| !ids.contains(&job.id));
                    edits.push(JobEdit::RemoveBecause { jobs: ids, why: format!("The agent was asked: {request}") });
                    change.lines.push(format!("Remove {names}, to be recorded as not run."));
                }
            }
        }
        let about = if details.is_empty() {
            "Change the waiting jobs."
        } else {
            "Change the waiting jobs. A job whose values change needs approval again."
        };
        let changed = details.into_iter().map(|(id, details)| JobEdit::Change(id, details));
        change.edits = changed.chain(edits).map(ChangeEdit::Jobs).collect();
        Ok((about.into(), change))
    }

    /// Returns a line for each value.
    fn set_values(&self, job: &Job, details: &mut JobDetails, values: &Values) -> Result<Vec<String>, String> {
        let (protocol, cell) = (&self.state.jobs.protocol_of(job).queue, &self.state.plan.target.cell);
        let parameters = protocol.parameters().map_err(|error| error.to_string())?;
        let set = |(name, value): (String, Value)| {
            let parameter = &parameters[&name];
            let new = accept_value(parameter, &value).map_err(|error| format!("{name} {error}."))?;
            let old = details.values.insert(name.clone(), new.clone()).or(parameter.default.clone());
            let [old, new] = [old.unwrap_or_default(), new].map(|value| show_value(parameter, &value));
            Ok(format!("{}: {name} from {old} to {new}.", self.state.jobs.name_of(job)))
        };
        read_values(values.clone(), protocol, cell)?.into_iter().map(set).collect()
    }
}
