//! Every pane is handed a `View`. It holds the snapshot to draw, the client that sends commands to the supervisor, and
//! the window's own state, such as the selection and the open dialog.

use super::{dialogs::Dialog, preferences::Preferences};
use crate::{
    client::Client,
    messages::{Command, Snapshot},
    project::Project,
    queue::{Queue, Row, RowId},
};
use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
};

use crossbeam_channel::{Receiver, Sender};
use eframe::egui::{Context, Response};

/// Where a shortcut can put the keyboard's focus.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Request,
    Approval,
    Inspector,
}

/// What is left to do on the window's thread, once work in the background is done.
pub type FollowUp = Box<dyn FnOnce(&mut View) + Send>;

pub struct View {
    pub state: Arc<Snapshot>,
    pub client: Arc<Client>,
    pub context: Context,
    /// The window's texture format, for the 3D view. None without wgpu, as in tests.
    pub window_format: Option<eframe::wgpu::TextureFormat>,
    /// Whether the last frame showed the camera. If not, a new picture needs no repaint.
    pub watches_camera: Arc<AtomicBool>,
    pub project: Project,

    pub selection: BTreeSet<RowId>,
    /// Within a row that expands, the offset of the step that was clicked or that the timeline is at.
    pub chosen_step: Option<(RowId, usize)>,
    pub dialog: Option<Dialog>,
    /// Whether the middle pane shows the jobs in place of the draft.
    pub shows_jobs: bool,
    pub selects_new_rows: bool,
    pub row_to_reveal: Option<RowId>,
    pub preferences: Preferences,
    pub inspector_replaces_chat: bool,
    /// Where a queue was last opened from or saved to, and that queue.
    pub file: Option<(PathBuf, Arc<Queue>)>,
    /// The draft's `agent_rewrites` count when `file` was opened or saved. If the agent has rewritten the draft since,
    /// Save asks for a name.
    pub rewrites_in_file: u64,
    /// The outcome of the window's own work, such as saving a file.
    pub message: Option<Result<String, String>>,
    /// A counter that rises when the window saves, renames or deletes a file, so that the library is read again.
    pub library_revision: u64,
    /// The place that a shortcut asked to focus, and the number of the frame in which it asked.
    wanted_focus: Option<(Place, u64)>,
    pub follow_ups: (Sender<FollowUp>, Receiver<FollowUp>),
}

impl View {
    pub fn new(client: Arc<Client>, context: Context, project: Project) -> Self {
        let shows_jobs = client.snapshot().jobs.in_line().next().is_some();
        Self {
            state: client.snapshot(),
            preferences: Preferences::load(&project.home),
            client,
            context,
            project,
            window_format: None,
            watches_camera: Arc::default(),
            selection: BTreeSet::new(),
            dialog: None,
            chosen_step: None,
            shows_jobs,
            selects_new_rows: false,
            row_to_reveal: None,
            inspector_replaces_chat: false,
            file: None,
            rewrites_in_file: 0,
            message: None,
            library_revision: 0,
            wanted_focus: None,
            follow_ups: crossbeam_channel::unbounded(),
        }
    }

    pub fn refresh(&mut self) {
        let state = self.client.snapshot();
        if !Arc::ptr_eq(&state.plan.queue, &self.state.plan.queue) {
            let ids = |state: &Snapshot| state.plan.queue.rows.iter().map(|row| row.id).collect::<BTreeSet<_>>();
            if std::mem::take(&mut self.selects_new_rows) {
                self.selection = &ids(&state) - &ids(&self.state);
                self.row_to_reveal = self.selection.first().copied();
                self.chosen_step = None;
            } else if !self.selection.is_empty() {
                self.selection = &ids(&state) & &self.selection;
            }
        }
        // What has just changed comes into view, so that no change goes unseen behind the other tab.
        let is_continued = state.plan.scope.continues.is_some() && state.plan.scope != self.state.plan.scope;
        if is_continued || !Arc::ptr_eq(&state.plan.queue, &self.state.plan.queue) {
            self.shows_jobs = false;
        }
        self.shows_jobs |= state.jobs.protocols.keys().next_back() > self.state.jobs.protocols.keys().next_back();
        self.state = state;
        while let Ok(follow_up) = self.follow_ups.1.try_recv() {
            follow_up(self);
        }
    }

    pub fn send(&self, command: Command) {
        self.client.send(command);
    }

    pub fn go_to(&mut self, place: Place) {
        self.wanted_focus = Some((place, self.context.cumulative_frame_nr()));
        if place != Place::Approval {
            self.inspector_replaces_chat = place == Place::Inspector && self.is_narrow();
        }
        self.context.request_repaint();
    }

    /// Gives `widget` the focus if its place was asked for in the previous frame. The request then lapses, so that the
    /// focus never lands later on a button that starts motion.
    pub fn offer_focus(&self, place: Place, widget: &Response) {
        if self.wanted_focus == Some((place, self.context.cumulative_frame_nr().saturating_sub(1))) {
            widget.request_focus();
        }
    }

    /// Whether the window is too narrow for three panes. The chat and the inspector then share one, so that the queue,
    /// with Approve and Run, keeps its room.
    pub fn is_narrow(&self) -> bool {
        self.context.content_rect().width() <= 900.0
    }

    /// Whether there is anything for the Jobs tab to show. Without that the window has no such tab.
    pub fn has_jobs(&self) -> bool {
        !self.state.jobs.jobs.is_empty() || (self.state.live_run().is_some() && self.state.run_of_draft().is_none())
    }

    pub fn jobs_are_shown(&self) -> bool {
        self.shows_jobs && self.has_jobs()
    }

    /// Returns the selected rows in the queue's order, each with its index.
    pub fn selected_rows(&self) -> impl Iterator<Item = (usize, &Arc<Row>)> {
        let rows = self.state.plan.queue.rows.iter().enumerate();
        rows.filter(|(_, row)| self.selection.contains(&row.id)).take(self.selection.len())
    }

    /// The step within a repeat or a rack row that is selected, as an index into the plan. Commands then act on it
    /// and not on the whole row.
    pub fn inner_step(&self) -> Option<usize> {
        let (row, offset) =
            self.chosen_step.filter(|(row, _)| self.selection.len() == 1 && self.selection.contains(row))?;
        let plan = &self.state.plan;
        let index = plan.queue.position(row).filter(|index| plan.rows[*index].expands())?;
        let mut steps = plan.steps_of(index);
        let first_offset = plan.steps[steps.clone()].first()?.offset;
        steps.nth(offset.checked_sub(first_offset)?)
    }

    /// The step that the preview shows for the selection, as an index into the plan.
    pub fn selected_step(&self) -> Option<usize> {
        self.inner_step().or_else(|| self.state.plan.steps_of(self.selected_rows().next()?.0).next_back())
    }
}
