//! These methods open, append and save queue files for the window. They read and write in the background.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::view::View;
use crate::{files, messages::Command, queue::Queue};

impl View {
    pub fn show_queue(&mut self, path: PathBuf, queue: Queue) {
        self.send(Command::Load { queue: queue.clone(), source: format!("the file {}", path.display()) });
        self.preferences.remember(&path);
        self.rewrites_in_file = self.state.draft.agent_rewrites;
        self.file = Some((path, Arc::new(queue)));
        self.message = None;
    }

    /// Reads a queue file and makes it the draft. If the file cannot be read, the draft stays as it is.
    pub fn open_queue(&self, path: PathBuf) {
        self.in_background(
            move || files::read_with(&path, Queue::parse).map(|queue| (path, queue)),
            |view, (path, queue)| {
                view.show_queue(path, queue);
            },
        );
    }

    pub fn append_queue(&self, path: PathBuf) {
        self.in_background(move || files::read_with(&path, Queue::parse), Self::append);
    }

    pub fn append(&mut self, queue: Queue) {
        let plan = self.state.plan.of(self.state.plan.queue.clone());
        let (fitted, expected) = (&*plan.held_before(plan.steps.len()).tool, queue.start_tool_in(&plan.target.cell));
        let differs = !plan.steps.is_empty() && fitted != expected;
        self.message = differs
            .then(|| Err(format!("The appended steps were written for {expected}, but {fitted} is fitted there.")));
        self.insert_queue(queue, None);
    }

    /// The file that Save writes to. None once the draft has none of that file's rows left, so that a new queue cannot
    /// overwrite an old one.
    pub fn queue_file(&self) -> Option<&Path> {
        let (path, saved) = self.file.as_ref()?;
        let ids: std::collections::HashSet<_> = saved.rows.iter().map(|row| row.id).collect();
        self.state.plan.queue.rows.iter().any(|row| ids.contains(&row.id)).then_some(path)
    }

    pub fn save_queue(&self, path: PathBuf) {
        let client = self.client.clone();
        self.in_background(
            move || {
                // The queue on screen lacks any edit that is still being checked.
                let state = client.wait_until_settled();
                let queue = state.plan.queue.clone();
                // A protocol is saved without the values in its form, so that nobody runs the last sample by mistake.
                files::write_atomically(&path, queue.with_values(Default::default()).to_text())
                    .map(|()| ((path, queue), state.draft.agent_rewrites))
            },
            move |view, (saved, rewrites)| {
                view.rewrites_in_file = rewrites;
                view.report_saved(&saved.0);
                view.preferences.remember(&saved.0);
                view.file = Some(saved);
            },
        );
    }

    pub fn report_saved(&mut self, path: &Path) {
        self.message = Some(Ok(format!("Saved {}", path.display())));
        self.library_revision += 1;
    }
}
