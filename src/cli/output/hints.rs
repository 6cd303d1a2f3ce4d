//! These helpers word the commands that a message tells the operator to type next.

use std::{path::Path, sync::OnceLock};

use crate::{
    deck::Correction,
    messages::Snapshot,
    queue::{Finding, Link, RunId, Target, Unfinished},
    steps::Severity,
    visible,
};

/// The URL that this command was given with `--connect`.
pub static SERVER: OnceLock<String> = OnceLock::new();
/// The `--project` and `--cell` that this command was given.
static FILE_FLAGS: OnceLock<String> = OnceLock::new();

pub fn how_to_settle(target: &Target) -> String {
    let tool = if target.cell.has_tools() { " --tool NAME" } else { "" };
    format!(
        "Look at the cell. When the arm is at rest, say so with: cellpilot ledger settle{tool}{}",
        link_flag(target)
    )
}

/// The flags that make the next command reach the same cell.
pub fn link_flag(target: &Target) -> String {
    let files = FILE_FLAGS.get().map_or("", String::as_str);
    match SERVER.get() {
        Some(url) => format!(" --connect {url}"),
        None if target.link == Link::Simulator => files.into(),
        None if let Link::Ros { arguments, .. } = &target.link
            && !arguments.is_empty() =>
        {
            format!(" --ros{files} --ros-args {}", Vec::from_iter(arguments.iter().map(|word| quoted(word))).join(" "))
        }
        None => format!(" --ros{files}"),
    }
}

pub fn note_file_flags(project: Option<&Path>, cell: Option<&Path>) {
    let flag = |(name, path): (&str, Option<&Path>)| Some(format!(" --{name} {}", quoted(&path?.to_string_lossy())));
    FILE_FLAGS.get_or_init(|| [("project", project), ("cell", cell)].into_iter().filter_map(flag).collect());
}

/// Writes a word so that a shell takes it as it is.
pub fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|letter| letter.is_alphanumeric() || "/._-=:".contains(letter));
    if is_plain && !word.is_empty() {
        word.into()
    } else {
        format!("'{}'", visible::in_row(word).replace('\'', r"'\''"))
    }
}

pub fn how_to_give_up(run: RunId, target: &Target) -> String {
    format!("To give it up: cellpilot ledger give-up {run}{}", link_flag(target))
}

pub fn how_to_correct(target: &Target) -> String {
    let link = link_flag(target);
    format!(
        "Look, and say what you see: `cellpilot ledger put SAMPLE PLACE{link}`. `cellpilot ledger --help` has the rest."
    )
}

/// The command that records what a run was waiting for.
pub fn how_to_record(correction: &Correction, target: &Target) -> String {
    let command = match correction {
        Correction::Refill { rack } => format!("refill {rack}"),
        Correction::Clear { .. } => "clear PLACE".into(),
        Correction::Restock { .. } => "restock PLACE".into(),
        _ => return how_to_correct(target),
    };
    format!("When that has been done, say so with: cellpilot ledger {command}{}", link_flag(target))
}

/// Says how to correct the ledger, if one of these errors comes from it.
pub fn for_ledger_errors<'a>(findings: impl IntoIterator<Item = &'a Finding>, target: &Target) -> Option<String> {
    let mut errors = findings.into_iter().filter(|finding| finding.severity == Severity::Error);
    errors.any(|error| error.message.contains("correct the ledger")).then(|| {
        let link = link_flag(target);
        format!(
            "`cellpilot ledger{link}` shows the ledger, and its commands put, clear, restock, tip and well correct it."
        )
    })
}

/// The rest of a job that broke off comes before the jobs that wait, which were planned to follow it.
pub fn how_to_go_on_with_jobs(state: &Snapshot) -> String {
    let link = link_flag(&state.plan.target);
    if let Some(how) = how_to_go_on_together(state) {
        return how;
    }
    let next = match broken_job_run(state) {
        Some(run) => format!("To finish the job that broke off, and go on: `cellpilot run --continue {run}{link}`"),
        None => format!("To run the jobs that wait: `cellpilot jobs run{link}`"),
    };
    format!("{next}. To drop the list: `cellpilot jobs clear{link}`.")
}

/// The latest unfinished run that is of a job of the list.
pub fn broken_job_run(state: &Snapshot) -> Option<RunId> {
    state
        .plan
        .target
        .unfinished
        .iter()
        .rev()
        .map(|run| run.id)
        .find(|run| state.jobs.job_of_run(*run).is_some() && !state.jobs.is_cleaned_up(*run))
}

/// Says how to go on with jobs that broke off while they overlapped, if there are any.
pub fn how_to_go_on_together(state: &Snapshot) -> Option<String> {
    let (target, list) = (&state.plan.target, &state.jobs);
    let runs =
        Vec::from_iter(list.broken_together(&target.unfinished).into_iter().filter(|run| !list.is_cleaned_up(run.id)));
    let choice = |run: &&Unfinished| {
        let (id, title, step) = (run.id, visible::in_row(&run.title), visible::in_row(&run.next_step));
        format!(" That does step {step} of run {id} ({title}) again; if it was done, add --skip={id}.")
    };
    let (ids, link) = (Vec::from_iter(runs.iter().map(|run| run.id.to_string())).join(","), link_flag(target));
    let choices = String::from_iter(runs.iter().filter(|run| run.needs_decision()).map(choice));
    (!runs.is_empty())
        .then(|| format!("To go on with all the jobs that broke off: `cellpilot run --continue {ids}{link}`.{choices}"))
}
