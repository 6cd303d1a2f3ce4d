//! A manual control, such as a jog, is a plan of one step that starts from where the arm stands.

use std::sync::Arc;

use super::{Follows, Plan, Queue, Row, Scope, Target};
use crate::steps::RawStep;

impl Target {
    /// Returns None for a step that expands to others, such as a repeat.
    pub fn manual_plan(&self, step: &RawStep, tool: &str, joints: Option<&[f64]>) -> Option<Plan> {
        let mut queue = Queue::default();
        queue.name = Some("Manual control".into());
        if self.cell.has_tools() {
            queue.start_tool = tool.into();
        }
        queue.rows = vec![Some(Row::new(step.clone())).filter(|row| !row.expands())?];
        let follows = Some(Follows { joints: joints.map(<[f64]>::to_vec), ..Follows::default() });
        Some(Plan::new(Arc::new(queue), self.clone(), Scope { follows, is_manual: true, ..Scope::default() }))
    }
}
