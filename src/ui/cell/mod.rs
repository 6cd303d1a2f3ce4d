//! These panes deal with the cell directly, apart from any queue.

pub mod camera;
pub mod manual;
