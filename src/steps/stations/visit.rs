//! This file gives the parts with which a plain arm carries out an errand.

use glam::DVec3;

use super::{
    ArmMove, ArmStart,
    gripper_move::{GripperMove, Purpose},
};
use crate::{
    cell::{Cell, JointLine},
    deck::Place,
    motion::{LineError, PlaceError, TaughtStation, solve_line, station_around},
    project::{ARM_SERVER, Holding},
    steps::{Problem, step::StepPart},
    text,
};

/// A trial stops this far short of its place, and goes no faster than this many mm/s.
pub(super) const TRIAL_GAP_METRES: f64 = 0.005;
const TRIAL_SPEED: f64 = 10.0;

/// The steps that need `[arm]` exist only in a cell that has it.
fn arm_move(cell: &Cell, verb: &'static str, object: impl ToString, points: JointLine) -> ArmMove {
    let settings = cell.arm_settings.clone().expect("the cell has [arm]");
    let (server, title) = (cell.device_servers[ARM_SERVER].clone(), (verb, object.to_string()));
    ArmMove { server, title, points, line_speed: settings.line_speed, settings, leeway: 0.0 }
}

fn part(step: ArmMove) -> StepPart {
    StepPart::of_errand(step.into_task())
}

impl PlaceError {
    pub fn as_problem(&self, place: &Place) -> Problem {
        let code = match self {
            Self::NoDescription | Self::NoPoses | Self::Untaught(_) | Self::FlatGrid => "untaught-place",
            Self::Unreachable | Self::Approach(_) => "unreachable",
        };
        Problem::error(code, format!("{} {self}.", text::capitalised(&place.to_string())))
    }
}

/// The line from a place to where its approach begins.
fn way_out(cell: &Cell, place: &Place) -> Result<JointLine, Problem> {
    let station = place.station(&cell.stations);
    let (station, index) = station
        .zip(station.and_then(|it| it.index_of(&place.to_string())))
        .ok_or_else(|| PlaceError::NoPoses.as_problem(place))?;
    TaughtStation::of(cell, station).and_then(|it| it.way_out(index)).map_err(|cause| cause.as_problem(place))
}

fn line_from(cell: &Cell, start: &[f64], by: DVec3) -> Result<JointLine, Problem> {
    let arm = cell
        .any_arm()
        .ok_or_else(|| Problem::error("unreachable", "A line cannot be solved without a robot description."))?;
    let unusable = |cause: LineError| Problem::error("unreachable", format!("The line {} {cause}.", text::way(by)));
    Ok(solve_line(arm, start, by).map_err(unusable)?.into())
}

/// The arm goes to where the place's approach begins, follows it in, works the gripper, and follows it out again.
pub fn visit_parts(cell: &Cell, place: &Place, takes: bool) -> Result<Vec<StepPart>, Problem> {
    let out = way_out(cell, place)?;
    let way_in: JointLine = out.iter().rev().cloned().collect();
    let gripper = |purpose| GripperMove::task(cell, purpose).map(StepPart::of_errand);
    let checks_grip = matches!(cell.holding(), Some(Holding::Stalled(_))).then_some(Purpose::ChecksGrip);
    let (before, there) = match takes {
        true => (Some(Purpose::OpensForPick), Purpose::Takes(place.clone(), out.clone())),
        false => (checks_grip, Purpose::Puts(place.clone(), out.clone())),
    };
    let mut parts = vec![part(arm_move(cell, "Go to", place, way_in[..1].into()))];
    parts.extend(before.map(gripper).transpose()?);
    parts.extend([
        part(arm_move(cell, "Approach", place, way_in)),
        gripper(there)?,
        part(arm_move(cell, "Back out of", place, out)),
    ]);
    Ok(parts)
}

/// An arm that is known to stand in a station leaves that first, as it does when one trial follows another.
pub fn trial_parts(cell: &Cell, place: &Place, start: Option<ArmStart>) -> Result<Vec<StepPart>, Problem> {
    let (out, mut parts) = (way_out(cell, place)?, Vec::new());
    if let Some((joints, (station, by))) =
        start.and_then(|start| Some((start.joints, station_around(cell, start.joints)?)))
    {
        parts.push(part(arm_move(cell, "Back out of", &station.name, line_from(cell, joints, by)?)));
    }
    let (outside, whole) =
        (&out[out.len() - 1..], place.station(&cell.stations).map_or(DVec3::ZERO, |it| it.way_out()));
    parts.push(part(arm_move(cell, "Go to", place, outside.into())));
    if whole.length() > TRIAL_GAP_METRES {
        let way_in = line_from(cell, &outside[0], whole.normalize() * TRIAL_GAP_METRES - whole)?;
        let step = arm_move(cell, "Approach", place, way_in);
        parts.push(part(ArmMove { line_speed: step.line_speed.min(TRIAL_SPEED), ..step }));
    }
    Ok(parts)
}

pub fn shift_part(cell: &Cell, by: DVec3, start: Option<ArmStart>) -> Result<StepPart, Problem> {
    let unknown = "It is not known where the arm is as this line begins, so it cannot be solved. Put a move before it.";
    let ArmStart { joints, leeway } = start.ok_or_else(|| Problem::error("unknown-start", unknown))?;
    Ok(part(ArmMove { leeway, ..arm_move(cell, "Shift", text::way(by), line_from(cell, joints, by)?) }))
}

pub fn gripper_part(cell: &Cell, closes: bool) -> Result<StepPart, Problem> {
    GripperMove::task(cell, Purpose::Alone { closes }).map(StepPart::of_errand)
}
