//! This file says what the orchestrator's error texts mean for the person beside the cell.

use crate::{cell_kinds::Diagnosis, steps::NOTHING_GRIPPED};

const MAY_BE_MOVING: &str = "The arm may still be moving. Keep clear until it is at rest, and look at where it is.";
const CONTROLLER: &str = "The controller broke off the motion, often for an emergency stop, a protective stop or the \
    pendant. Clear that on the pendant and look at where the arm is.";

/// Parts of error texts, each with its advice. If an error holds several, the first in this list counts.
const ADVICE: &[(&str, &str)] = &[
    ("TIMEOUT", MAY_BE_MOVING),
    ("TIMED_OUT", MAY_BE_MOVING),
    ("START_STATE_IN_COLLISION", "The planner thinks that the arm is touching something. Jog it clear on the pendant."),
    ("GOAL_IN_COLLISION", "The target lies inside an obstacle of the scene. Check the pose and the fitted tool."),
    ("NO_IK_SOLUTION", "The arm cannot reach the target in that orientation. Check the distance and the offsets."),
    ("VACUUM_LOST", "The sample is not on the cup. Find it, and release the vacuum before gripping again."),
    ("DETECTION_FAILED", "The camera did not find the tag. Check its number, the lighting and the scan pose."),
    ("CACHE_KEY_MISMATCH", "The cell holds a dry run of another goal. Run or discard that where it was made."),
    ("PLANNING_FAILED", "The planner found no path. A retry may find one; otherwise add a pose in between."),
    ("EXECUTION_FAILED", CONTROLLER),
    ("CONTROL_FAILED", CONTROLLER),
    ("Unknown gripper", "The cell does not know this tool. Check that it and cellpilot read the same cell file."),
    ("Unknown task type", "The cell's software does not have this step type. Remove the step, or update the cell."),
];

pub const SIMULATED_ERRORS: &[&str] = &[
    "PLANNING_FAILED",
    "GOAL_IN_COLLISION",
    "NO_IK_SOLUTION",
    "EXECUTION_FAILED",
    "TIMEOUT",
    "DETECTION_FAILED",
    "VACUUM_LOST",
];

/// The server looks for a tag before it approaches, so after this error the arm is still where it looked from.
pub const NOT_DETECTED: &[&str] = &["DETECTION_FAILED"];
/// A pick that finds nothing retreats to its scan pose, as any pick does.
pub const NOT_PICKED: &[&str] = &["DETECTION_FAILED", NOTHING_GRIPPED];
/// The server plans the whole move before it starts, so after these errors the arm has not moved.
pub const NOT_PLANNED: &[&str] = &["PLANNING_FAILED", "GOAL_IN_COLLISION", "NO_IK_SOLUTION"];

pub fn diagnose(error: &str) -> Diagnosis {
    let named = || ADVICE.iter().filter(|(fault, _)| error.contains(fault));
    let of_grip = Diagnosis::of_grip(error);
    let advice = named().next().map(|(_, advice)| *advice).or(of_grip.advice);
    Diagnosis {
        faults: named().map(|(fault, _)| *fault).collect(),
        advice,
        may_be_moving: advice == Some(MAY_BE_MOVING),
        loses_sample: of_grip.loses_sample || error.contains("VACUUM_LOST"),
    }
}
