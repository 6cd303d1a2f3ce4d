//! This file works out where a taught station's places are, and the straight line from each to where its approach begins.

use glam::{DAffine3, DQuat, DVec3};
use std::f64::consts::FRAC_1_SQRT_2;

use super::{
    kinematics::{outside_limits, rotation, solve},
    line::{LineError, solve_line, tool_frame},
};
use crate::cell::{Arm, Cell, GridSize, JointLine, Station};

/// A server that runs for months must not keep the lines of every offset that a station has ever had.
const MOST_KEPT: usize = 10_000;
/// A tool that is further than this from a place's approach is not in that place.
const MOST_METRES_ASIDE: f64 = 0.02;

/// Why the arm cannot go to a place. The text follows the place's name.
#[derive(Debug, Clone, thiserror::Error)]
pub enum PlaceError {
    #[error("cannot be solved without a robot description")]
    NoDescription,
    #[error("has no poses or corners, so the arm does not know where it is")]
    NoPoses,
    #[error("has not been taught: the registry has no usable pose {0}")]
    Untaught(String),
    #[error("is in a grid whose corners coincide or lie nearly in a line. Teach them again")]
    FlatGrid,
    #[error("is out of the arm's reach or a joint's limits")]
    Unreachable,
    #[error("has an approach that {0}")]
    Approach(LineError),
}

/// A station whose poses have been looked up.
pub struct TaughtStation<'a> {
    arm: &'a Arm,
    station: &'a Station,
    poses: Vec<(&'a [f64], DAffine3)>,
}

impl<'a> TaughtStation<'a> {
    pub fn of(cell: &'a Cell, station: &'a Station) -> Result<Self, PlaceError> {
        let arm = cell.any_arm().ok_or(PlaceError::NoDescription)?;
        let pose = |name: &String| {
            let joints = cell.poses.get(name).filter(|joints| joints.len() == cell.joints.len());
            joints
                .map(|joints| (&joints[..], tool_frame(arm, joints)))
                .ok_or_else(|| PlaceError::Untaught(name.clone()))
        };
        let poses: Vec<_> = station.taught_poses().iter().map(pose).collect::<Result<_, _>>()?;
        match (station.grid, &poses[..]) {
            (_, []) => Err(PlaceError::NoPoses),
            (Some(grid), [first, along_row, along_column])
                if !spans_grid(grid, [first, along_row, along_column].map(|it| it.1.translation)) =>
            {
                Err(PlaceError::FlatGrid)
            }
            _ => Ok(Self { arm, station, poses }),
        }
    }

    /// The tool's frame at a place, and joints that are near it. Each corner of a grid comes out as it was taught.
    fn target(&self, index: usize) -> (DAffine3, Vec<f64>) {
        let offset = DAffine3::from_translation(self.station.offset());
        let (Some(grid), [(first, origin), along_row, along_column]) = (self.station.grid, &self.poses[..]) else {
            return (offset * self.poses[index].1, self.poses[index].0.to_vec());
        };
        let share = |nth: u32, of: u32| f64::from(nth) / f64::from(of.max(2) - 1);
        let (mut at, mut turn, mut seed) = (origin.translation, DVec3::ZERO, first.to_vec());
        let index = index as u32;
        for ((joints, frame), share) in
            [(along_row, share(index % grid.cols, grid.cols)), (along_column, share(index / grid.cols, grid.rows))]
        {
            let between = rotation(frame) * rotation(origin).inverse();
            at += (frame.translation - origin.translation) * share;
            turn += if between.w < 0.0 { -between } else { between }.to_scaled_axis() * share;
            seed.iter_mut().enumerate().for_each(|(joint, value)| *value += (joints[joint] - first[joint]) * share);
        }
        (offset * DAffine3::from_rotation_translation(DQuat::from_scaled_axis(turn) * rotation(origin), at), seed)
    }

    /// The millimetres from one place of a grid to the next: along a row, and along a column.
    pub fn spacing(&self) -> Option<[f64; 2]> {
        let (GridSize { rows, cols }, [first, ends @ ..]) = (self.station.grid?, &self.poses[..]) else { return None };
        let spacing =
            |end: usize, count: u32| ends[end].1.translation.distance(first.1.translation) * 1e3 / f64::from(count - 1);
        (rows > 1 && cols > 1).then(|| [spacing(0, cols), spacing(1, rows)])
    }

    /// Whether a grid is far from square as it is taught, and would be square with its last two corners exchanged.
    pub fn seems_transposed(&self) -> bool {
        self.spacing().zip(self.station.grid).is_some_and(|([along_row, along_column], GridSize { rows, cols })| {
            let is_within = |ratio: f64, most: f64| (1.0 / most..=most).contains(&ratio);
            let exchanged = along_row / along_column * (f64::from(cols - 1) / f64::from(rows - 1)).powi(2);
            !is_within(along_row / along_column, 1.5) && is_within(exchanged, 1.1)
        })
    }

    /// Where the tool is at each place.
    pub fn positions(&self) -> Vec<DVec3> {
        (0..self.station.size()).map(|index| self.target(index).0.translation).collect()
    }

    /// The line from a place to where its approach begins.
    pub fn way_out(&self, index: usize) -> Result<JointLine, PlaceError> {
        let ((target, seed), by) = (self.target(index), self.station.way_out());
        let key =
            Vec::from_iter(target.to_cols_array().iter().chain(&seed).chain(&by.to_array()).map(|it| it.to_bits()));
        if let Some(line) = self.arm.solved_approaches.lock().get(&key) {
            return Ok(line.clone());
        }
        let joints =
            solve(self.arm, self.arm.tool_link(), target, &seed).filter(|it| outside_limits(self.arm, it).is_none());
        let line: JointLine =
            solve_line(self.arm, &joints.ok_or(PlaceError::Unreachable)?, by).map_err(PlaceError::Approach)?.into();
        let mut kept = self.arm.solved_approaches.lock();
        if kept.len() >= MOST_KEPT {
            kept.clear();
        }
        kept.insert(key, line.clone());
        Ok(line)
    }
}

/// Whether neighbouring places lie at least a millimetre apart, in rows and columns that meet at 45° or more.
fn spans_grid(GridSize { rows, cols }: GridSize, [first, along_row, along_column]: [DVec3; 3]) -> bool {
    let (row, column) = (along_row - first, along_column - first);
    let is_spread = |side: DVec3, count: u32| side.length() >= 0.001 * f64::from(count - 1);
    let is_crossed = row.cross(column).length() >= FRAC_1_SQRT_2 * row.length() * column.length();
    is_spread(row, cols) && is_spread(column, rows) && (is_crossed || rows == 1 || cols == 1)
}

/// The station that the tool has gone more than half way into, and the line's metres from there to its approach's start.
pub fn station_around<'a>(cell: &'a Cell, joints: &[f64]) -> Option<(&'a Station, DVec3)> {
    cell.arm_settings.as_ref()?;
    let tool = tool_frame(cell.any_arm()?, joints).translation;
    cell.stations.iter().find_map(|station| {
        let way_out = station.way_out();
        let left_to_go = |place: DVec3| {
            let share = (tool - place).dot(way_out) / way_out.length_squared();
            let is_inside = (-0.5..0.5).contains(&share) && tool.distance(place + way_out * share) < MOST_METRES_ASIDE;
            is_inside.then_some((station, way_out * (1.0 - share)))
        };
        TaughtStation::of(cell, station).ok()?.positions().into_iter().find_map(left_to_go)
    })
}

fn shifted(cell: &Cell, joints: &[f64], by: DVec3) -> Option<Vec<f64>> {
    if by == DVec3::ZERO || joints.len() != cell.joints.len() {
        return Some(joints.to_vec());
    }
    let arm = cell.any_arm()?;
    solve(arm, arm.tool_link(), DAffine3::from_translation(by) * tool_frame(arm, joints), joints)
}

/// The pose to save for a place at which the arm stands. The station's offset is added to every pose, so it is taken off.
pub fn pose_to_teach(cell: &Cell, station: &Station, joints: &[f64]) -> Option<Vec<f64>> {
    shifted(cell, joints, -station.offset())
}

/// The joints that a pose stands for. If it was taught at a station, it has moved with that station. Returns None if the arm
/// cannot reach it there.
pub fn pose_as_moved(cell: &Cell, name: &str, joints: &[f64]) -> Option<Vec<f64>> {
    let station = cell.stations.iter().find(|station| station.taught_poses().iter().any(|own| own == name));
    shifted(cell, joints, station.map_or(DVec3::ZERO, Station::offset))
}
