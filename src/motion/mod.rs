//! Kinematics and collision. Pure. Joints are in degrees, and frames are in `base_link`.

mod collision;
mod kinematics;
mod reach;

pub use collision::{Contact, contacts, obstacle_frame};
pub use kinematics::{frames, joint_line, outside_limits, shorter_way, solve, widest_turn};

pub use reach::{Reach, TipMove, TipTarget, reach};
