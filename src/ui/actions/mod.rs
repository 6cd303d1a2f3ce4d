//! `Action` lists all that the operator can do from a menu, a shortcut or the command palette. All three are made from
//! this one list, so they agree.

pub mod editing;
pub mod escape;
pub mod inner_steps;
mod labels;
pub mod queue_files;
pub mod saved;
mod shortcuts;

use Action::*;
use eframe::egui::{Button, Popup, Ui, ViewportCommand};
pub use shortcuts::run_shortcuts;
use std::path::PathBuf;

use super::{
    desktop::preferences::CellTab,
    dialogs::{Dialog, PathPurpose},
    frame::layout::Layout,
    queue::RecoveryOption,
    view::{FocusTarget, View},
};
use crate::{
    messages::{Command, ProjectChange},
    queue::{Edit, Scope},
    steps,
    ui::desktop::preferences::Tab,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    New,
    Open,
    Append,
    Save,
    SaveAs,
    Export,
    Report,
    NewChat,
    Settings,
    NewProject,
    AddFromGraph,
    ReloadSettings,
    Quit,
    Undo,
    Redo,
    AddStep,
    Cut,
    Copy,
    Paste,
    Duplicate,
    Delete,
    Disable,
    Repeat,
    RepeatForSamples,
    MoveUp,
    MoveDown,
    SelectAll,
    SelectPrevious,
    SelectNext,
    ExtendUp,
    ExtendDown,
    GoTo(FocusTarget),
    RunSelection,
    RunFromHere,
    RunAll,
    GoOn(RecoveryOption),
    Manual,
    Rehearse,
    Lay(Layout),
    AddAsJob,
    OpenSheet,
    SwitchToJobs,
    ShowSamples,
    DeclareTool,
    Settle,
    Share,
    Connect,
    GivePermit,
    NewPose,
    ImportPoses,
    Palette,
    Show(Tab),
    ShowDeck,
    SwapPanes,
    SwitchTheme,
    SwitchSound,
}

const MENUS: &[(&str, &[Action])] = &[
    ("File", &[New, Open, Append, Save, SaveAs, Export, Report, NewChat, Settings, Quit]),
    ("Set-up", &[NewProject, AddFromGraph, ReloadSettings]),
    (
        "Edit",
        &[
            Undo,
            Redo,
            AddStep,
            Cut,
            Copy,
            Paste,
            Duplicate,
            Delete,
            Disable,
            Repeat,
            RepeatForSamples,
            MoveUp,
            MoveDown,
        ],
    ),
    ("Select", &[SelectAll, SelectPrevious, SelectNext, ExtendUp, ExtendDown]),
    ("Run", &[GoTo(FocusTarget::Approval), RunSelection, RunFromHere, RunAll, Manual, DeclareTool, Settle, Rehearse]),
    ("Recover", &[GoOn(RecoveryOption::Continue), GoOn(RecoveryOption::Skip), GoOn(RecoveryOption::GiveUp)]),
    ("Jobs", &[AddAsJob, OpenSheet, SwitchToJobs, ShowSamples]),
    ("Poses", &[NewPose, ImportPoses]),
    ("Server", &[Share, Connect, GivePermit]),
    (
        "Layout",
        &[
            Lay(Layout::AllPanels),
            Lay(Layout::Run),
            Lay(Layout::Chat),
            Lay(Layout::Queue),
            Lay(Layout::Cell),
            Lay(Layout::Inspector),
        ],
    ),
    (
        "View",
        &[
            Palette,
            GoTo(FocusTarget::Request),
            GoTo(FocusTarget::Inspector),
            Show(Tab::Step),
            Show(Tab::Poses),
            Show(Tab::Library),
            Show(Tab::History),
            Show(Tab::Thinking),
            ShowDeck,
            SwapPanes,
            SwitchTheme,
            SwitchSound,
        ],
    ),
];

pub const FOR_ROWS: &[Action] =
    &[RunSelection, RunFromHere, AddStep, Cut, Copy, Paste, Duplicate, Disable, Repeat, RepeatForSamples, Delete];

/// Returns every action, each with the title of its menu.
pub fn all() -> impl Iterator<Item = (&'static str, Action)> {
    MENUS.iter().flat_map(|(menu, actions)| actions.iter().map(move |action| (*menu, *action)))
}

impl Action {
    fn acts_on_rows(self) -> bool {
        let selects = matches!(self, SelectAll | SelectPrevious | SelectNext | ExtendUp | ExtendDown);
        selects || inner_steps::concerns(self) || matches!(self, Undo | Redo | RunAll)
    }

    /// Whether it changes only what this window shows, or writes only to this computer.
    fn is_for_anyone(self) -> bool {
        matches!(
            self,
            SaveAs
                | Export
                | Report
                | Quit
                | Copy
                | SelectAll
                | SelectPrevious
                | SelectNext
                | ExtendUp
                | ExtendDown
                | GoTo(_)
                | Lay(_)
                | SwitchToJobs
                | ShowSamples
                | Share
                | Connect
                | Palette
                | Show(_)
                | ShowDeck
                | SwapPanes
                | SwitchTheme
                | SwitchSound
        )
    }

    pub fn is_enabled(self, view: &View) -> bool {
        let (state, has_selection) = (&view.state, !view.selection.is_empty());
        match self {
            _ if view.loss.is_some() => matches!(self, Quit | Connect | SwitchTheme | SwitchSound),
            _ if !view.may_command() && !self.is_for_anyone() => false,
            Share => view.host.is_some(),
            Connect => true,
            GivePermit => view.may_command() && (view.me.is_remote || view.server.is_some()),
            // A key must not edit rows that are hidden.
            _ if (view.jobs_are_shown()
                || view.shows_samples
                || matches!(view.layout, Layout::Chat | Layout::Cell))
                && self.acts_on_rows() =>
            {
                false
            }
            _ if inner_steps::concerns(self) && view.inner_step().is_some() => inner_steps::is_enabled(self, view),
            NewProject | AddFromGraph => !view.me.is_remote && !state.is_at_work(),
            ReloadSettings => !state.is_at_work(),
            NewChat | Settings | Quit | Palette | Show(_) | GoTo(_) | SwitchTheme => true,
            Report | ShowSamples | ShowDeck | SwitchSound | Manual | Lay(_) => true,
            GoOn(way) => {
                !state.is_at_work() && state.plan.target.unfinished.last().is_some_and(|run| way.fits(run, view))
            }
            RepeatForSamples => view.selection_for_each_sample().is_some(),
            Rehearse => state.cell.simulated.is_some(),
            SwapPanes => view.is_narrow(),
            Save | SaveAs | Export | SelectAll | SelectPrevious | SelectNext => !state.plan.queue.rows.is_empty(),
            Copy | ExtendUp | ExtendDown => has_selection,
            Settle | DeclareTool if state.is_at_work() => false,
            New | Open | Append | AddStep | Paste | OpenSheet => true,
            SwitchToJobs => view.has_jobs(),
            AddAsJob => state.plan.digest.is_some() && state.plan.scope == Scope::default() && !state.draft.is_checking,
            Settle => state.readiness.doubt.is_some(),
            DeclareTool => state.plan.target.cell.has_tools(),
            NewPose | ImportPoses => state.plan.target.cell.poses_path.is_some(),
            Undo => state.draft.can_undo,
            Redo => state.draft.can_redo,
            Cut | Duplicate | Delete | Disable | Repeat | MoveUp | MoveDown | RunSelection | RunFromHere => {
                has_selection
            }
            RunAll => state.plan.scope != Scope::default(),
        }
    }

    /// Carries out the action. No action starts motion: the three named "Run" choose what the next approval covers.
    pub fn perform(self, view: &mut View) {
        if let Some(step) = view.inner_step().filter(|_| inner_steps::concerns(self)) {
            return inner_steps::perform(self, step, view);
        }
        match self {
            New => view.new_queue(),
            Open => view.ask_for_path(PathPurpose::Open),
            Append => view.ask_for_path(PathPurpose::Append),
            Save if view.me.is_remote => view.dialog = Some(Dialog::save_at_server(view)),
            Share => view.dialog = Some(Dialog::share(view)),
            Connect => view.dialog = Some(Dialog::connect(view)),
            GivePermit => view.dialog = Some(Dialog::permit(view)),
            Save => match view.queue_file().filter(|_| view.rewrites_in_file == view.state.draft.agent_rewrites) {
                Some(file) => view.save_queue(file.to_owned()),
                None => SaveAs.perform(view),
            },
            SaveAs => view.ask_for_path(PathPurpose::SaveQueue),
            Export => {
                let plan = view.state.plan.clone();
                view.in_background(
                    move || plan.to_site_format(),
                    |view, text| {
                        view.ask_for_path(PathPurpose::Export { name: "exported.json".into(), content: text.into() });
                    },
                );
            }
            NewChat => view.send(Command::OpenChat(None)),
            Settings => view.dialog = Some(Dialog::settings(view)),
            NewProject => view.dialog = Some(Dialog::NewProject(Box::default())),
            AddFromGraph => view.dialog = Some(Dialog::FromGraph(Box::default())),
            ReloadSettings => view.ask(Command::ChangeProject(ProjectChange::Reload), |view, file: PathBuf| {
                view.message = Some(Ok(format!("Reloaded {}", file.display())))
            }),
            Quit => view.context.send_viewport_cmd(ViewportCommand::Close),
            Undo => view.send(Command::Undo),
            Redo => view.send(Command::Redo),
            AddStep => view.dialog = Some(Dialog::palette(false)),
            Cut => [Copy, Delete].into_iter().for_each(|action| action.perform(view)),
            Copy => view.context.copy_text(view.state.plan.clipboard_text(&view.selection)),
            Paste => view.context.send_viewport_cmd(ViewportCommand::RequestPaste),
            Duplicate => view.add_steps(view.selected_steps()),
            Delete => view.edit(Edit::Remove(view.selection.clone())),
            Disable => view.toggle_disabled(),
            Repeat => view.replace_selection(steps::Repeat::around(view.selected_steps())),
            RepeatForSamples => view.selection_for_each_sample().into_iter().for_each(|it| view.replace_selection(it)),
            GoOn(way) => {
                view.state.plan.target.unfinished.last().into_iter().for_each(|run| view.send(way.command(run)))
            }
            Manual => {
                view.shows_manual = !view.shows_manual || view.layout != Layout::AllPanels;
                view.layout = Layout::AllPanels;
                view.inspector_replaces_chat = false;
            }
            Rehearse => view.send(Command::FailNextStep(Some("EXECUTION_FAILED".into()))),
            Lay(layout) => view.layout = layout,
            MoveUp | MoveDown => view.nudge_selection(self == MoveUp),
            SelectAll => {
                view.selection = view.state.plan.queue.rows.iter().map(|row| row.id).collect();
                view.chosen_step = None;
                view.open_tab(Tab::Step);
            }
            SelectPrevious | SelectNext => view.select_next_line(self == SelectPrevious),
            ExtendUp | ExtendDown => {
                let before = view.selection.clone();
                view.select_neighbour(self == ExtendUp);
                view.selection.extend(before);
            }
            GoTo(place) => view.go_to(place),
            RunSelection => {
                view.send(Command::SetScope(Scope { only: Some(view.selection.clone()), ..Scope::default() }))
            }
            RunFromHere => {
                let from = view.selected_rows().next().map(|(_, row)| (row.id, 0));
                view.send(Command::SetScope(Scope { from, ..Scope::default() }));
            }
            RunAll => view.send(Command::SetScope(Scope::default())),
            AddAsJob => view.add_draft_as_job(),
            OpenSheet => view.ask_for_path(PathPurpose::OpenSheet),
            SwitchToJobs => (view.shows_jobs, view.shows_samples) = (!view.jobs_are_shown(), false),
            ShowSamples => {
                view.shows_samples = true;
                if view.layout.hides_queue() {
                    view.layout = Layout::AllPanels;
                }
            }
            DeclareTool => view.dialog = Some(Dialog::DeclareTool { tool: None }),
            Settle => view.dialog = Some(Dialog::Settle(Default::default())),
            NewPose => view.dialog = Some(Dialog::pose(None, view)),
            ImportPoses => view.ask_for_path(PathPurpose::ImportPoses),
            Palette => view.dialog = Some(Dialog::palette(true)),
            Show(tab) => {
                view.preferences.tab = tab;
                if view.layout != Layout::Inspector {
                    view.layout = Layout::AllPanels;
                }
                view.inspector_replaces_chat = view.is_narrow();
            }
            Report => view.dialog = Some(Dialog::Report(Default::default())),
            ShowDeck => {
                view.preferences.show_cell_tab(CellTab::Deck);
                if !matches!(view.layout, Layout::Run | Layout::Cell) || view.is_narrow() {
                    view.layout = Layout::AllPanels;
                }
                view.inspector_replaces_chat = view.is_narrow();
            }
            SwitchSound => view.preferences.is_muted ^= true,
            SwapPanes => view.inspector_replaces_chat ^= true,
            SwitchTheme => view.preferences.is_light ^= true,
        }
        if view.dialog.is_some() {
            Popup::close_all(&view.context);
        }
    }
}

pub fn menu(ui: &mut Ui, view: &mut View) {
    ui.set_min_width(130.0);
    ui.spacing_mut().button_padding = [8.0, 5.0].into();
    ui.spacing_mut().item_spacing.y = 0.0;
    for (title, actions) in MENUS {
        ui.menu_button(*title, |ui| items(ui, view, actions));
    }
}

pub fn items(ui: &mut Ui, view: &mut View, actions: &[Action]) {
    ui.set_min_width(220.0);
    ui.spacing_mut().button_padding = [8.0, 5.0].into();
    ui.spacing_mut().item_spacing.y = 0.0;
    for action in actions {
        let item =
            ui.add_enabled(action.is_enabled(view), Button::new(action.label(view)).shortcut_text(action.keys(view)));
        if item.accessible_name(action.label(view)).clicked() {
            action.perform(view);
        }
    }
}
