//! The window remembers the draft as it was last opened or saved, to tell whether it has unsaved changes.

use std::sync::Arc;

use crate::queue::{Queue, Row};

/// The draft as it was last opened or saved.
#[derive(Default)]
pub struct Saved {
    pub queue: Option<Arc<Queue>>,
    /// The draft that was last compared with it, and whether they differ.
    compared: Option<(Arc<Queue>, bool)>,
}

impl Saved {
    pub fn of(queue: Arc<Queue>) -> Self {
        Self { queue: Some(queue), compared: None }
    }

    /// A protocol's values do not count, since they are not saved with it.
    pub fn differs_from(&mut self, draft: &Arc<Queue>) -> bool {
        let is_same = |saved: &Arc<Queue>| {
            let is_same_row = |(one, other): (&Arc<Row>, &Arc<Row>)| Arc::ptr_eq(one, other) || one.raw == other.raw;
            (&saved.name, &saved.start_tool, &saved.poses, &saved.written_parameters, saved.rows.len())
                == (&draft.name, &draft.start_tool, &draft.poses, &draft.written_parameters, draft.rows.len())
                && saved.column_roles().ok() == draft.column_roles().ok()
                && saved.rows.iter().zip(&draft.rows).all(is_same_row)
        };
        self.compared.take_if(|(compared, _)| !Arc::ptr_eq(compared, draft));
        self.compared.get_or_insert_with(|| (draft.clone(), !self.queue.as_ref().is_some_and(is_same))).1
    }
}
