//! These helpers word the commands that a message tells the operator to type next.

use std::sync::OnceLock;

use crate::{
    deck::Correction,
    queue::{Finding, Link, Target},
    steps::Severity,
};

/// The URL that this command was given with `--connect`.
pub static SERVER: OnceLock<String> = OnceLock::new();

pub fn how_to_settle(target: &Target) -> String {
    let tool = if target.cell.has_tools() { " --tool NAME" } else { "" };
    format!(
        "Look at the cell. When the arm is at rest, say so with: cellpilot ledger settle{tool}{}",
        link_flag(target)
    )
}

/// The flag that makes the next command reach the same cell.
pub fn link_flag(target: &Target) -> String {
    match SERVER.get() {
        Some(url) => format!(" --connect {url}"),
        None if target.link == Link::Simulator => String::new(),
        None => " --ros".into(),
    }
}

pub fn how_to_correct(target: &Target) -> String {
    let link = link_flag(target);
    format!(
        "Look, and say what you see: cellpilot ledger put SAMPLE PLACE{link}. `cellpilot ledger --help` has the rest."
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

pub fn how_to_go_on_with_jobs(target: &Target) -> String {
    let link = link_flag(target);
    format!("To run the jobs that wait: cellpilot jobs run{link}. To drop them: cellpilot jobs clear{link}")
}
