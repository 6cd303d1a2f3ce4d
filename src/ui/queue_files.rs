//! Opening and saving queue files from the window.

use std::path::PathBuf;

use super::view::View;
use crate::{engine::Command, files, queue::Queue};

impl View {
    pub fn show_queue(&mut self, path: PathBuf, queue: Queue) {
        if self.is_locked() {
            return self.message = Some(Err("The queue is locked while it runs.".into()));
        }
        self.send(Command::Load { queue, source: format!("the file {}", path.display()) });
        (self.file, self.message) = (Some(path), None);
    }

    /// If the file cannot be read, the present queue stays.
    pub fn open_queue(&self, path: PathBuf) {
        self.in_background(
            move || files::read_with(&path, Queue::parse).map(|queue| (path, queue)),
            |view, (path, queue)| {
                view.show_queue(path, queue);
            },
        );
    }

    pub fn save_queue(&self, path: PathBuf) {
        let queue = self.state.plan.queue.clone();
        self.in_background(
            move || files::write_atomically(&path, &queue.to_text()).map(|()| path),
            |view, path| {
                view.report_saved(&path);
                view.file = Some(path);
            },
        );
    }

    pub fn report_saved(&mut self, path: &std::path::Path) {
        self.message = Some(Ok(format!("Saved {}", path.display())));
        self.library_revision += 1;
    }
}
