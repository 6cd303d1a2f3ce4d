//! `cellpilot jobs` lists the cell's jobs. Its subcommands run those that wait, update their poses, or clear the list.

use serde_json::{Value, json};

use crate::{
    cli::{
        CommandResult,
        args::JobsChange,
        console::{Approving, Console, backend::Backend},
        output::{
            hints::{broken_job_run, how_to_go_on_with_jobs, link_flag},
            print, print_data,
            review::finding_line,
            tell,
        },
        running::run_jobs::{as_data, run_clean_up, run_waiting},
    },
    messages::{Command, JobEdit, Snapshot},
    text, visible,
};

pub fn jobs(mut backend: Backend, change: Option<&JobsChange>, one_at_a_time: bool, as_json: bool) -> CommandResult {
    if let Backend::Own(config) = &backend {
        config.history_error.clone().map_or(Ok(()), Err)?;
    }
    if let Some(setup) = backend.setup() {
        setup.keeps_journal = change.is_some();
        // Otherwise the simulator would start with its default tool, and write that tool into the ledger.
        setup.simulator_tool = None;
    }
    let is_run = matches!(change, Some(JobsChange::Run { .. } | JobsChange::CleanUp { .. }));
    let mut console = Console::start(backend, as_json && is_run)?;
    let Ok(state) = console.wait_for(|_| true) else { return Ok(false) };
    let edit = match change {
        None => None,
        Some(JobsChange::Run { yes }) => {
            return run_waiting(console, Approving { yes: *yes, is_unattended: false, one_at_a_time }, as_json);
        }
        Some(JobsChange::CleanUp { yes }) => {
            return run_clean_up(console, Approving { yes: *yes, is_unattended: false, one_at_a_time }, as_json);
        }
        Some(JobsChange::Clear { why }) => {
            let jobs = state.jobs.jobs.iter().filter(|job| !job.is_running()).map(|job| job.id).collect();
            Some(JobEdit::RemoveBecause { jobs, why: why.clone().unwrap_or_default() })
        }
        Some(JobsChange::UpdatePoses) => {
            let poses = state.jobs.outdated_poses(&state.plan.target.cell);
            Some(JobEdit::UseRegistryPoses(poses.into_iter().map(str::to_owned).collect()))
        }
    };
    if let Some(edit) = edit
        && let Err(refusal) =
            console.take_control().and_then(|()| Ok(console.client.ask::<()>(Command::EditJobs(edit))?))
    {
        tell(refusal);
        return Ok(false);
    }
    let Ok(state) = console.wait_for(|_| true) else { return Ok(false) };
    list(&state, as_json);
    Ok(true)
}

fn list(state: &Snapshot, as_json: bool) {
    let (list, target) = (&state.jobs, &state.plan.target);
    if as_json {
        return print_data(
            json!({"link": target.link.name(), "jobs": Value::from_iter(list.jobs.iter().map(as_data))}),
        );
    }
    print(format_args!("{}, on {}: {}", target.cell.name, target.link.in_words(), text::count(list.jobs.len(), "job")));
    for (job, number) in list.jobs.iter().zip(1..) {
        let run = job.attempt.map(|attempt| format!(" (run {})", attempt.run)).unwrap_or_default();
        print(format_args!("{number:>6}  {:14}  {}{run}", job.standing(), visible::in_row(&list.name_of(job))));
        let findings = job.check.iter().filter(|_| job.is_waiting()).flat_map(|check| &check.findings);
        findings.for_each(|finding| print(format_args!("        {}", finding_line(finding))));
    }
    if broken_job_run(state).is_some() {
        tell(how_to_go_on_with_jobs(state));
    }
    if !list.outdated_poses(&target.cell).is_empty() {
        tell(format_args!("To use the registry's poses instead: cellpilot jobs update-poses{}", link_flag(target)));
    }
}
