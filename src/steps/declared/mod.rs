//! A project declares these steps in its settings, each for one ROS 2 action or service.
//!
//! A declaration is checked when the settings are read. Here it becomes a kind of step like any other.

mod call;
mod kind;
mod phrases;
mod step;

pub use call::{Call, CallError, DeclaredStep, Sending, WorkedPlace};
pub use kind::kind;
pub use phrases::{examples, understand};
