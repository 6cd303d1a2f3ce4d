//! Every pane is handed a `View`. It holds the snapshot to draw, the client that sends commands to the supervisor, and
//! the window's own state, such as the selection and the open dialog.

use super::background::Computed;
use super::{
    actions::saved::Saved,
    desktop::preferences::Preferences,
    dialogs::Dialog,
    frame::layout::{self, Layout},
    jobs::timeline::ListForecast,
};

use crate::{
    client::Client,
    deck::Deck,
    host::Host,
    messages::{Command, Job, JobId, JobList, Peer, Progress, Recording, Role, Snapshot},
    project::Project,
    queue::{Plan, Queue, Row, RowId, RunId},
    server::Server,
    ui::desktop::preferences::Tab,
};
use std::collections::HashMap;
use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
};

use crossbeam_channel::{Receiver, Sender};
use eframe::egui::{Context, Response};

/// Where a shortcut can put the keyboard's focus.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FocusTarget {
    Request,
    Approval,
    Inspector,
}

/// What is left to do on the window's thread, once work in the background is done.
pub type FollowUp = Box<dyn FnOnce(&mut View) + Send>;

/// The jobs that this window has just removed.
pub struct RemovedJobs {
    /// The job's name, or how many jobs there are.
    pub name: String,
    pub ids: Vec<JobId>,
    pub at: std::time::Instant,
}

pub struct Loss {
    pub why: String,
    /// The time of day at which it was noticed.
    pub since: String,
}

pub struct View {
    pub state: Arc<Snapshot>,
    pub client: Arc<Client>,
    pub me: Peer,
    /// While the connection to a server is lost, this is why. `state` is stale meanwhile.
    pub loss: Option<Loss>,
    /// The supervisor, if it is in this process, and the server through which it is being shared.
    pub host: Option<Arc<Host>>,
    pub server: Option<Server>,
    pub context: Context,
    /// The window's texture format, for the 3D view. None without wgpu, as in tests.
    pub window_format: Option<eframe::wgpu::TextureFormat>,
    /// The frame that a question shows, by its run, its step and the revision of the history.
    pub kept_picture: super::background::Fetched<(RunId, usize, u64), Arc<crate::image::Image>>,
    /// Whether the last frame showed the camera. If not, a new picture needs no repaint.
    pub watches_camera: Arc<AtomicBool>,
    pub project: Project,

    pub selection: BTreeSet<RowId>,
    /// Within a row that expands, the offset of the step that was clicked or that the timeline is at.
    pub chosen_step: Option<(RowId, usize)>,
    /// The lines that the queue shows, for the arrow keys to go through.
    pub lines: Arc<Vec<Line>>,
    pub dialog: Option<Dialog>,
    pub layout: Layout,
    /// Whether the manual controls stand in the chat's place, and the plan of the one that is chosen.
    pub shows_manual: bool,
    pub manual_plan: Option<Arc<Plan>>,
    pub saved: Saved,
    /// Whether the middle pane shows the jobs in place of the draft.
    pub shows_jobs: bool,
    /// Whether it shows the samples in place of either.
    pub shows_samples: bool,
    pub removed_jobs: Option<RemovedJobs>,
    /// Whether the queue shows each phase as one line.
    pub folds_phases: bool,
    /// What the signals have read in the last minutes, for their plots.
    pub recent_signals: Recording,
    /// The operator's edit count when the draft last held the rest of a job. It is None once they have edited again.
    edits_at_rest_of_job: Option<u64>,
    /// The words about an ended permit that this window no longer shows.
    pub dismissed_permit_end: Option<String>,
    pub selects_new_rows: bool,
    pub row_to_reveal: Option<RowId>,
    pub preferences: Preferences,
    pub inspector_replaces_chat: bool,
    /// Where a queue was last opened from or saved to, and that queue.
    pub file: Option<(PathBuf, Arc<Queue>)>,
    /// For a window on a server, the name in the server's library that the draft was last opened from or saved as.
    pub name_at_server: Option<String>,
    /// The draft's `agent_rewrites` count when `file` was opened or saved. If the agent has rewritten the draft since,
    /// Save asks for a name.
    pub rewrites_in_file: u64,
    /// The outcome of the window's own work, such as saving a file.
    pub message: Option<Result<String, String>>,
    /// A counter that rises when the window saves, renames or deletes a file, so that the library is read again.
    pub library_revision: u64,
    /// The place that a shortcut asked to focus, and the number of the frame in which it asked.
    wanted_focus: Option<(FocusTarget, u64)>,
    pub recovery_options: RecoveryOptions,
    pub forecast: ListForecast,
    pub follow_ups: (Sender<FollowUp>, Receiver<FollowUp>),
}

impl View {
    pub fn new(
        client: Arc<Client>,
        context: Context,
        project: Project,
        follow_ups: (Sender<FollowUp>, Receiver<FollowUp>),
    ) -> Self {
        let shows_jobs = client.snapshot().jobs.in_line().next().is_some();
        let preferences = Preferences::load(&project.home);
        if let Some(name) = preferences.shift_names.first().filter(|_| !client.me().is_remote) {
            client.send(Command::SetName(name.clone()));
        }
        Self {
            layout: layout::first(&client.snapshot()),
            lines: Arc::default(),
            shows_manual: false,
            manual_plan: None,
            saved: Saved::default(),
            state: client.snapshot(),
            me: client.me(),
            loss: None,
            host: None,
            server: None,
            name_at_server: None,
            preferences,
            client,
            context,
            project,
            window_format: None,
            kept_picture: Default::default(),
            watches_camera: Arc::default(),
            selection: BTreeSet::new(),
            dialog: None,
            chosen_step: None,
            shows_jobs,
            shows_samples: false,
            removed_jobs: None,
            folds_phases: false,
            recent_signals: Recording::default(),
            edits_at_rest_of_job: None,
            dismissed_permit_end: None,
            selects_new_rows: false,
            row_to_reveal: None,
            inspector_replaces_chat: false,
            file: None,
            rewrites_in_file: 0,
            message: None,
            library_revision: 0,
            wanted_focus: None,
            recovery_options: RecoveryOptions::default(),
            forecast: ListForecast::default(),
            follow_ups,
        }
    }

    pub fn refresh(&mut self) {
        // The loss is read first, so that a state from before it is never drawn as if it were from after it.
        let (why, since) = (self.client.loss(), self.loss.take().map(|loss| loss.since));
        if why.is_none() && since.is_some() {
            self.message = None;
        }
        self.loss = why.map(|why| Loss {
            why,
            since: since.unwrap_or_else(|| jiff::ZonedDateTime::now().strftime("%H:%M:%S").to_string()),
        });
        self.me = self.client.me();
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
        let is_new_queue = !Arc::ptr_eq(&state.plan.queue, &self.state.plan.queue);
        if is_continued || is_new_queue {
            (self.shows_jobs, self.shows_samples) = (false, false);
        }
        // Once the rest of a job has been done or given up, the window returns to the Jobs tab. The draft's scope and
        // its queue may be restored in two separate snapshots.
        let is_rest_of_job = |plan: &Plan| plan.continued().is_some_and(|run| state.jobs.job_of_run(run.id).is_some());
        let runs_rest_of_job = |run: &&Progress| !run.is_of_list && state.jobs.job_of_run(run.id).is_some();
        if !state.draft.is_checking
            && (is_rest_of_job(&state.plan) || state.live_run().filter(runs_rest_of_job).is_some())
        {
            self.edits_at_rest_of_job = Some(state.draft.operator_edits);
        }
        self.edits_at_rest_of_job
            .take_if(|edits| *edits != state.draft.operator_edits || state.draft.agent_change.is_some());
        self.shows_jobs |= self.edits_at_rest_of_job.is_some()
            && state.plan.scope.continues.is_none()
            && (is_new_queue || state.plan.scope != self.state.plan.scope)
            && state.jobs.in_line().next().is_some();
        // A script's jobs come all the time, and must not take the draft away from someone who is editing it.
        let is_shown = |job: &&Job| job.submitted.is_none() || state.plan.queue.rows.is_empty();
        let newest = |list: &JobList| list.jobs.iter().filter(is_shown).map(|job| job.protocol).max();
        self.shows_jobs |=
            !Arc::ptr_eq(&state.jobs, &self.state.jobs) && newest(&state.jobs) > newest(&self.state.jobs);
        let has_rest = |state: &Snapshot| state.jobs.in_line().next().is_some_and(|job| job.rest.is_some());
        self.shows_jobs |= has_rest(&state) && !has_rest(&self.state);
        // A halt and new jobs both need a person, and the Samples tab would hide them.
        let has_broken_off = state.plan.target.unfinished.last().map(|run| run.id)
            > self.state.plan.target.unfinished.last().map(|run| run.id);
        let has_new_jobs =
            !Arc::ptr_eq(&state.jobs, &self.state.jobs) && newest(&state.jobs) > newest(&self.state.jobs);
        self.shows_samples &= !has_broken_off && !has_new_jobs;
        self.layout = layout::after(self.layout, &self.state, &state);
        self.folds_phases &= state.draft.loads == self.state.draft.loads
            && state.draft.agent_change.as_ref().map(Arc::as_ptr)
                == self.state.draft.agent_change.as_ref().map(Arc::as_ptr);
        super::signal_plot::follow(&mut self.recent_signals, Some(&state.cell).filter(|_| self.loss.is_none()));
        self.state = state;
        let mut forecast = std::mem::take(&mut self.forecast);
        forecast.refresh(self);
        self.forecast = forecast;
        while let Ok(follow_up) = self.follow_ups.1.try_recv() {
            follow_up(self);
        }
    }

    pub fn send(&self, command: Command) {
        self.client.send(command);
    }

    /// Whether the supervisor would take an operator's command from this window.
    pub fn may_command(&self) -> bool {
        self.loss.is_none() && self.me.role == Role::Operator && self.state.control.other_holder(&self.me).is_none()
    }

    /// Disables the rest of `ui` if the supervisor would refuse this window's commands.
    pub fn disable_if_watching(&self, ui: &mut eframe::egui::Ui) {
        if !self.may_command() {
            ui.disable();
        }
    }

    pub fn go_to(&mut self, target: FocusTarget) {
        self.wanted_focus = Some((target, self.context.cumulative_frame_nr()));
        if target != FocusTarget::Approval || !matches!(self.layout, Layout::Run | Layout::Queue) {
            self.layout = Layout::AllPanels;
        }
        self.shows_manual &= target != FocusTarget::Request;
        self.shows_samples &= target != FocusTarget::Approval;
        if target != FocusTarget::Approval {
            self.inspector_replaces_chat = target == FocusTarget::Inspector && self.is_narrow();
        }
        self.context.request_repaint();
    }

    /// Gives `widget` the focus if its target was asked for in the previous frame. The request then lapses, so that the
    /// focus never lands later on a button that starts motion.
    pub fn offer_focus(&self, target: FocusTarget, widget: &Response) {
        if self.wanted_focus == Some((target, self.context.cumulative_frame_nr().saturating_sub(1))) {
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
        !self.state.jobs.jobs.is_empty() || self.runs_other_rows()
    }

    /// Whether a queue is running that the draft's rows do not show.
    pub fn runs_other_rows(&self) -> bool {
        self.state.live_run().is_some_and(|run| !run.is_manual()) && self.state.run_of_draft().is_none()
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
        let index = plan.queue.position(row).filter(|index| plan.has_inner_steps(*index))?;
        plan.step_at((index, offset))
    }

    /// The step that the preview shows for the selection, as an index into the plan.
    pub fn selected_step(&self) -> Option<usize> {
        let last_of_line = self.inner_step().map(|step| step + self.steps_in_line(step) - 1);
        last_of_line
            .or_else(|| self.state.plan.steps_of(self.selected_rows().next()?.0).next_back())
            .filter(|step| *step < self.state.plan.steps.len())
    }

    /// How many steps the line that begins with this one stands for.
    pub fn steps_in_line(&self, step: usize) -> usize {
        let found = self
            .lines
            .binary_search_by_key(&(self.state.plan.steps[step].row, Some(step)), |line| (line.row, line.step));
        found.map_or(1, |index| self.lines[index].count)
    }
}

impl View {
    /// Opens one of the inspector's tabs. This leaves the run view, but keeps any layout that the operator chose.
    pub fn open_tab(&mut self, tab: Tab) {
        self.preferences.tab = tab;
        if self.layout == Layout::Run {
            self.layout = Layout::AllPanels;
        }
    }
}

/// A line of the queue on screen.
#[derive(Debug, Clone, Copy)]
pub struct Line {
    pub row: usize,
    /// An index into the plan's steps, or None for the row's own line.
    pub step: Option<usize>,
    /// How many steps from that one on it stands for. An errand in a folded row has one line for all its parts.
    pub count: usize,
    pub is_unfolded: bool,
}

impl Line {
    pub fn steps(self, plan: &Plan) -> std::ops::Range<usize> {
        self.step.map_or_else(|| plan.steps_of(self.row), |step| step..step + self.count)
    }
}

/// For each run, whether the deck allows repeating the step that broke off, and whether it allows skipping that step.
#[derive(Default)]
pub struct RecoveryOptions(pub HashMap<RunId, Computed<Arc<Deck>, [bool; 2]>>);
