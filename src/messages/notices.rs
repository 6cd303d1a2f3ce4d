//! These notices tell the operator when the cell does not do as it was asked during a run.

pub const CANCEL_REFUSED: &str =
    "The cell did not accept the cancel, and may finish all that it has been sent. To stop it sooner, use the pendant.";

pub const HELD_AFTER_STOP: &str = "The cell is holding the rest of the goal, and cellpilot will not release it after \
Stop. If the cell does not cancel the goal, restart the cell's server to end it.";

pub const SERVICE_RUNS_ON: &str = "This step is a service, which cannot be cancelled. Nothing follows it.";

pub fn request_refused(why: &str) -> String {
    format!("The cell refused to pause or resume: {why}. It cannot be held before the end of what it has been sent.")
}
