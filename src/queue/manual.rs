//! A manual control, such as a jog, is a plan of one step that starts from where the arm stands.

use std::sync::Arc;

use super::{Follows, Plan, Queue, Row, Scope, Target};
use crate::steps::{Errand, RawStep, Runs};

impl Target {
    /// Returns None for a step that is a procedure, such as a repeat or a transfer.
    pub fn manual_plan(&self, step: &RawStep, tool: &str, joints: Option<&[f64]>) -> Option<Plan> {
        let mut queue = Queue::default();
        queue.name = Some("Manual control".into());
        if self.cell.has_tools() {
            queue.start_tool = tool.into();
        }
        let is_short = |row: &Row| match row.task_in(&self.cell).as_ref().map(|task| task.step.runs()) {
            Some(Runs::AsErrand(errand)) => !matches!(errand, Errand::Carry { .. }),
            runs => matches!(runs, Some(Runs::AsCall(_))),
        };
        queue.rows = vec![Some(Row::new(step.clone())).filter(|row| !row.expands() || is_short(row))?];
        let follows = Some(Follows { joints: joints.map(<[f64]>::to_vec), ..Follows::default() });
        Some(Plan::new(Arc::new(queue), self.clone(), Scope { follows, is_manual: true, ..Scope::default() }))
    }
}
