//! Jobs that broke off while they overlapped are continued together, under one approval with the jobs that follow them.

use super::{
    run_jobs::{approve_and_start, follow},
    starting::NotStarted,
};
use crate::{
    cli::{
        CommandResult,
        console::{Approving, Console},
        output::{hints::how_to_go_on_together, tell},
    },
    messages::{Command, JobId, Outcome},
    queue::RunId,
};

/// Each run comes with whether its step that broke off is left out.
pub fn continue_together(
    mut console: Console,
    runs: &[(RunId, bool)],
    approving: Approving,
    as_json: bool,
) -> CommandResult {
    let mut ids = Vec::new();
    let started = return_to_line(&mut console, runs).and_then(|in_line| {
        ids = in_line;
        approve_and_start(&mut console, &ids, approving, None)
    });
    follow(console, &ids, started, false, approving, as_json)
}

/// Returns the ids of the jobs to run, sorted.
fn return_to_line(console: &mut Console, runs: &[(RunId, bool)]) -> Result<Vec<JobId>, NotStarted> {
    let state = console.wait_for(|_| true)?;
    let broken = state.jobs.broken_together(&state.plan.target.unfinished);
    let is_named = |id: RunId| runs.iter().any(|(run, _)| *run == id) || state.jobs.is_in_line_again(id);
    if let Some(run) = broken.iter().find(|run| run.needs_decision() && !is_named(run.id)) {
        how_to_go_on_together(&state).into_iter().for_each(tell);
        return Err(NotStarted(
            Outcome::Failed,
            format!("Run {} broke off too, so it must be named or given up.", run.id),
        ));
    }
    console.require_rest()?;
    console.take_control()?;
    for &(run, skips) in runs {
        console
            .client
            .ask::<()>(Command::Continue { run, skips })
            .map_err(|why| NotStarted(Outcome::Failed, why.to_string()))?;
    }
    let list = console.wait_for(|_| true)?.jobs.clone();
    let protocols = Vec::from_iter(list.in_line().filter(|job| job.rest.is_some()).map(|job| job.protocol));
    let mut ids = Vec::from_iter(list.in_line().take_while(|job| protocols.contains(&job.protocol)).map(|job| job.id));
    ids.sort();
    Ok(ids)
}
