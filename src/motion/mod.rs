//! This module works out where the arm's links are, how it reaches a target, and what it touches. It does no I/O.
//! Joints are in degrees, or in metres if they slide, and frames are in `base_link`.

mod collision;
mod kinematics;
mod line;
mod reach;
mod stations;

pub use collision::{Contact, contacts, fixed_link_at, obstacle_frame, obstacles_at};
pub use kinematics::{frames, joint_line, outside_limits, shorter_way, solve, widest_move};

pub use line::{LineError, TimedPoint, solve_line, timed, tool_frame};
pub use reach::{Reach, TipMove, TipTarget, fixed_point, longest_reach, reach, ways_from_anywhere};
pub use stations::{PlaceError, TaughtStation, pose_as_moved, pose_to_teach, station_around};
