//! These methods open, append and save queue files for the window. They read and write in the background.

use super::saved::Saved;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    files::{self, FileError},
    messages::{Command, ProjectQuery, SavedQueue},
    queue::Queue,
    ui::{
        desktop::preferences::{DraftFile, Preferences},
        dialogs::Dialog,
        view::View,
    },
};

/// The draft counts as a file's queue if they share a row. Only this many rows at the start of each are compared.
const MOST_ROWS_COMPARED: usize = 100;

impl View {
    pub fn is_unsaved(&mut self) -> bool {
        !self.state.plan.queue.rows.is_empty() && self.saved.differs_from(&self.state.plan.queue)
    }

    /// What the header calls the draft: its file, or else its own name.
    pub fn queue_name(&self) -> Option<String> {
        let has_its_rows = |saved: &Arc<Queue>| {
            let mut first = self.state.plan.queue.rows.iter().take(MOST_ROWS_COMPARED);
            first.any(|row| saved.rows.iter().take(MOST_ROWS_COMPARED).any(|own| own.id == row.id))
        };
        let is_that_queue = self.rewrites_in_file == self.state.draft.agent_rewrites
            && self.saved.queue.as_ref().is_some_and(has_its_rows);
        let file = self.file.as_ref().and_then(|(path, _)| Some(path.file_stem()?.to_string_lossy().into_owned()));
        file.or(self.name_at_server.clone()).filter(|_| is_that_queue).or(self.state.plan.queue.name.clone())
    }

    /// Puts another queue in the draft's place. If the draft is not saved, the operator is asked first.
    pub fn replace_draft(&mut self, replace: impl FnOnce(&mut View) + Send + 'static) {
        if self.is_unsaved() { self.dialog = Some(Dialog::Replace(Some(Box::new(replace)))) } else { replace(self) }
    }

    pub fn new_queue(&mut self) {
        self.replace_draft(|view| {
            view.send(Command::Load { queue: Queue::default(), source: "the operator".into() });
            view.file = None;
            view.name_at_server = None;
        });
    }

    pub fn show_queue(&mut self, path: PathBuf, queue: Queue) {
        let saved = Arc::new(queue.clone());
        self.saved = Saved::of(saved.clone());
        self.send(Command::Load { queue, source: format!("the file {}", path.display()) });
        self.preferences.remember(&path);
        self.rewrites_in_file = self.state.draft.agent_rewrites;
        self.file = Some((path, saved));
        self.name_at_server = None;
        self.message = None;
    }

    /// Finds the file of a draft that was restored after a restart.
    pub fn recall_draft_file(&self) {
        let Some(DraftFile { path, draft }) = self.preferences.draft_file.clone().filter(|_| !self.me.is_remote) else {
            return;
        };
        let client = self.client.clone();
        let recall = move || {
            let state = client.wait_until_settled();
            let is_that_draft = state.plan.queue.content_digest().to_string() == draft;
            let mut saved = files::read_with(&path, Queue::parse).ok().filter(|_| is_that_draft)?;
            // The file's rows take the ids of the draft's, as if it had just been opened.
            let steps = std::mem::replace(&mut saved.rows, state.plan.queue.rows.clone());
            saved.replace_rows(steps.iter().map(|row| row.raw.clone()).collect());
            Some((path, Arc::new(saved), state.draft.agent_rewrites))
        };
        self.in_background(
            move || Ok::<_, FileError>(recall()),
            |view, found| {
                if let Some((path, saved, rewrites)) = found.filter(|_| view.file.is_none()) {
                    (view.saved, view.rewrites_in_file) = (Saved::of(saved.clone()), rewrites);
                    view.file = Some((path, saved));
                }
            },
        );
    }

    /// What the next start needs to find the draft's file again.
    pub fn draft_file(&self) -> Option<DraftFile> {
        let path = self.queue_file().filter(|_| self.rewrites_in_file == self.state.draft.agent_rewrites)?;
        Some(draft_file(path, &self.state.plan.queue))
    }

    /// Makes a queue of the library the draft.
    pub fn open_saved(&self, SavedQueue { name, path, .. }: &SavedQueue) {
        let (read, name, path) = (ProjectQuery::SavedQueue(name.clone()), name.clone(), path.clone());
        let open = move |view: &mut View, queue: Queue| {
            if !view.me.is_remote {
                return view.show_queue(path, queue);
            }
            // The path is one on the server's computer, so it is neither saved to nor remembered here.
            view.saved = Saved::of(Arc::new(queue.clone()));
            view.send(Command::Load { queue, source: format!("the file {}", path.display()) });
            view.rewrites_in_file = view.state.draft.agent_rewrites;
            view.file = None;
            view.name_at_server = Some(name);
            view.message = None;
        };
        self.ask(Command::ReadProject(read), |view, queue: Box<Queue>| view.replace_draft(|view| open(view, *queue)));
    }

    /// Reads a queue file and makes it the draft. If the file cannot be read, the draft stays as it is.
    pub fn open_queue(&self, path: PathBuf) {
        self.in_background(
            move || files::read_with(&path, Queue::parse).map(|queue| (path, queue)),
            |view, (path, queue)| view.replace_draft(|view| view.show_queue(path, queue)),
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
        let (client, home) = (self.client.clone(), self.project.home.clone());
        self.in_background(
            move || {
                // The queue on screen lacks any edit that is still being checked.
                let state = client.wait_until_settled();
                let queue = state.plan.queue.clone();
                // A protocol is saved without the values in its form, so that nobody runs the last sample by mistake.
                files::write_atomically(&path, queue.with_values(Default::default()).to_text())
                    .inspect(|()| Preferences::remember_draft_file(&home, draft_file(&path, &queue)))
                    .map(|()| ((path, queue), state.draft.agent_rewrites))
            },
            move |view, (saved, rewrites)| {
                view.rewrites_in_file = rewrites;
                view.report_saved(&saved.0);
                view.preferences.remember(&saved.0);
                view.saved = Saved::of(saved.1.clone());
                view.file = Some(saved);
            },
        );
    }

    pub fn report_saved(&mut self, path: &Path) {
        self.message = Some(Ok(format!("Saved {}", path.display())));
        self.library_revision += 1;
    }
}

fn draft_file(path: &Path, draft: &Queue) -> DraftFile {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    DraftFile { path, draft: draft.content_digest().to_string() }
}
