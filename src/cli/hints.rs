//! These helpers word the commands that a message tells the operator to type next.

use crate::queue::{Link, Target};

pub fn how_to_settle(target: &Target) -> String {
    let tool = if target.cell.has_tools() { " --tool NAME" } else { "" };
    format!(
        "Look at the cell. When the arm is at rest, say so with: cellpilot ledger settle{tool}{}",
        link_flag(target)
    )
}

pub fn link_flag(target: &Target) -> &'static str {
    if target.link == Link::Simulator { "" } else { " --ros" }
}
