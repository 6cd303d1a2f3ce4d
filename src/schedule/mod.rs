//! This module decides in which order overlapping jobs use the arm. It knows no steps, no cell and no clock.
//!
//! A job's [`Work`] is stretches, in which it needs the arm, with rests between them. `sequence` works out the times of a
//! given order, `search` fits jobs into an order, and `reorder` finds a new one when the old one has fallen behind. The
//! [`Scheduler`] makes each choice of a run with these, and `forecast` looks ahead over a whole list.

mod forecast;
mod reorder;
mod scheduler;
mod search;
mod sequence;
mod work;

pub use forecast::forecast;
pub use scheduler::{Choice, LOOKAHEAD, Scheduler};
pub use work::{Claim, Lag, MARGIN, Moment, NEVER, Span, Stretch, Time, Usage, Work};
