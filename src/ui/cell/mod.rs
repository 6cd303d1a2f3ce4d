//! These panes deal with the cell directly, apart from any queue.

pub mod camera;
pub mod jog;
pub mod manual;
mod teaching;
