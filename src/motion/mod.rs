//! This module works out where the arm's links are, how it reaches a target, and what it touches. It does no I/O and
//! keeps no state. Joints are in degrees, and frames are in `base_link`.

mod collision;
mod kinematics;
mod reach;

pub use collision::{Contact, contacts, obstacle_frame};
pub use kinematics::{frames, joint_line, outside_limits, shorter_way, solve, widest_turn};

pub use reach::{Reach, TipMove, TipTarget, reach};
