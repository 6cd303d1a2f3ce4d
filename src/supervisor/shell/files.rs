//! This module reads the history, and reads or changes the project's files, on behalf of clients.
//!
//! All of it waits for the disk, so the shell gives each task a thread of its own.

use std::{path::Path, sync::Arc};

use crossbeam_channel::Sender;

use super::library;
use crate::{
    cell::{Cell, edit_poses},
    cell_kinds::check_step_names,
    chat::Chat,
    files::{self, FileError},
    messages::{Answer, CellAndLink, HistoryQuery, ProjectChange, ProjectQuery, Refusal},
    project::{Project, Settings, StationEdit, edit_settings},
    queue::{Link, Plan, Target},
    setup::names_in_use,
    supervisor::{
        events::{FileTask, Input, Reloaded},
        robot::{check_types, find_gripper_type, survey},
        store::{History, StoreError, back_up_folder, project_key},
    },
    text,
    tools::check_tool_names,
};

pub(super) enum Done {
    Answer(Answer),
    /// The core answers, once it has taken these in.
    Reloaded(Box<Reloaded>),
    StationsChanged(Box<Reloaded>),
}

/// Carries out one task. `plan` is the draft's plan.
pub(super) fn carry_out(
    task: FileTask,
    project: &Project,
    plan: &Plan,
    inputs: &Sender<Input>,
) -> Result<Done, Refusal> {
    Ok(Done::Answer(match task {
        FileTask::History(query) => read_history(&History::open(&project.home)?, query)?,
        FileTask::Project(query) => read_project(query, project, plan)?,
        FileTask::Change(change) => return change_project(change, project, plan, inputs),
        FileTask::Survey => {
            let graph = survey(&names_in_use(&plan.target.cell), &project.settings.ros);
            Answer::Graph(Arc::new(graph.map_err(|error| Refusal::NoLink(text::capitalised(&format!("{error}."))))?))
        }
    }))
}

/// Reads the settings with `added` at their end, and the cell. The file is changed only if both can be used.
fn reload(project: &Project, Target { cell, link, .. }: &Target, added: Option<&str>) -> Result<Done, Refusal> {
    let file = project.settings_file();
    let mut text = if file.exists() { files::read_text(&file)? } else { String::new() };
    text.extend(added.map(|added| format!("\n{added}")));
    let mut settings = Settings::parse(&text).map_err(|error| FileError::new(&file, error))?;
    if *link != Link::Simulator {
        find_gripper_type(&mut settings);
    }
    check_tool_names(&settings).map_err(|error| FileError::new(&file, error))?;
    check_step_names(&settings).map_err(|error| FileError::new(&file, error))?;
    settings.model.iter().try_for_each(|model| model.check()).map_err(|error| FileError::new(&file, error))?;
    let named =
        settings.cell.as_ref().filter(|_| settings.cell != project.settings.cell).map(|name| project.folder.join(name));
    let cell = Cell::load(named.as_ref().unwrap_or(&cell.path), &settings)?;
    // The old link is dropped before the new one is made, so whatever would keep that from starting is found here.
    if *link != Link::Simulator {
        check_types(&cell).map_err(|error| FileError::new(&file, error))?;
    }
    if added.is_some() {
        files::write_atomically(&file, &text)?;
    }
    Ok(Done::Reloaded(Box::new(Reloaded { settings, cell, file })))
}

/// The file is changed only if the cell can be loaded with the change.
fn change_station(project: &Project, cell: &Cell, edit: &StationEdit) -> Result<Done, Refusal> {
    let file = project.settings_file();
    let text = edit.applied_to(&files::read_text(&file)?).map_err(|cause| FileError::new(&file, cause))?;
    let settings = Settings::parse(&text).map_err(|error| FileError::new(&file, error))?;
    let cell = Cell::load(&cell.path, &settings)?;
    files::write_atomically(&file, &text)?;
    Ok(Done::StationsChanged(Box::new(Reloaded { settings, cell, file })))
}

/// Answers a history query without starting a supervisor. It works even if the cell's files are broken.
pub fn read_history_alone(home: &Path, query: HistoryQuery) -> Result<Answer, Refusal> {
    read_history(&History::open_alone(home)?, query)
}

/// Copies the database as it stands, even while another cellpilot writes to it.
pub fn back_up(home: &Path, to: &Path) -> Result<(), Refusal> {
    Ok(back_up_folder(home, to)?)
}

/// Adds what earlier runs tell of a target: its id, how long its steps took, what is on its deck, and which runs are
/// unfinished.
pub fn recall_target(project: &Project, target: &mut Target) -> Result<(), StoreError> {
    let (history, id) =
        History::open_for_cell(&project.home, project.folder_for_ledger_copy(&target.cell.path), target)?;
    Arc::make_mut(&mut target.cell).id = id;
    let (times, recalled) = (history.step_times(target)?, history.recall(&CellAndLink::of(target))?);
    Arc::make_mut(&mut target.cell).step_times = times;
    target.unfinished = recalled.unfinished.into();
    target.deck = recalled.ledger.deck;
    Ok(())
}

fn read_history(history: &History, query: HistoryQuery) -> Result<Answer, Refusal> {
    Ok(match query {
        HistoryQuery::Runs { search, limit, cell } => Answer::Runs(history.runs_of(cell.as_deref(), &search, limit)?),
        HistoryQuery::Run(run) => Answer::Run(Arc::new(history.run(run)?.ok_or(Refusal::NoSuchRun { run })?)),
        HistoryQuery::Image { run, step } => Answer::Image(Arc::new(history.image(run, step)?)),
        HistoryQuery::Ledger(of) => Answer::Ledger(history.ledger(&of)?),
        HistoryQuery::Report { since, until } => Answer::Report(Arc::new(history.report(since, until)?)),
        HistoryQuery::Samples { since } => Answer::Samples(Arc::new(history.samples(since)?)),
        HistoryQuery::NewestSamples { of, since, most_runs } => {
            Answer::Samples(Arc::new(history.newest_samples(&of, since, most_runs)?))
        }
        HistoryQuery::Recording(run) => Answer::Recording(Arc::new(history.recording(run)?)),
        HistoryQuery::CheckPages => history.check_pages().map(|()| Answer::Done)?,
    })
}

fn read_project(query: ProjectQuery, project: &Project, plan: &Plan) -> Result<Answer, Refusal> {
    let queues = project.queue_folders();
    Ok(match query {
        ProjectQuery::Library => Answer::Library(library::list(&queues, &plan.target)?),
        ProjectQuery::SavedQueue(name) => Answer::Queue(library::read(&library::find(&queues, &name)?)?.into()),
        ProjectQuery::SavedText(name) => Answer::Text(crate::files::read_text(&library::find(&queues, &name)?)?),
        ProjectQuery::SheetOf(name) => Answer::Sheet(Box::new(library::read_sheet(&library::find(&queues, &name)?)?)),
        ProjectQuery::UsersOfPose(pose) => Answer::Names(library::users_of(&pose, plan, &queues)?),
        ProjectQuery::Outputs => {
            Answer::Units(plan.target.cell.outputs().map(|(name, unit)| (name.into(), unit.into())).collect())
        }
        ProjectQuery::Chats => Answer::Chats(History::open(&project.home)?.chats(&project_key(&project.folder))?),
        ProjectQuery::Chat(id) => {
            let stored = History::open(&project.home)?.chat(id)?.ok_or(Refusal::NoSuchChat)?;
            Answer::Chat(Box::new(Chat::restore(&stored)?))
        }
    })
}

fn change_project(
    change: ProjectChange,
    project: &Project,
    plan: &Plan,
    inputs: &Sender<Input>,
) -> Result<Done, Refusal> {
    let saved_queue = |name: &str| library::find(&project.queue_folders(), name);
    let path = match change {
        ProjectChange::Reload => return reload(project, &plan.target, None),
        ProjectChange::AddToSettings(text) => return reload(project, &plan.target, Some(&text)),
        ProjectChange::Station(edit) => return change_station(project, &plan.target.cell, &edit),
        // The watcher of the registry then reads the change like any other.
        ProjectChange::Poses(edits) => {
            let cell = &plan.target.cell;
            let path = cell.poses_path.clone().ok_or_else(|| FileError::new(&cell.path, "it names no poses_file"))?;
            edit_poses(&path, &edits).map(|()| path)?
        }
        ProjectChange::Settings(changes) => {
            let path = project.settings_file();
            let settings = edit_settings(&path, &changes, |settings: &Settings| {
                check_tool_names(settings).map_err(|error| FileError::new(&path, error))?;
                settings.model.iter().try_for_each(|model| model.check()).map_err(|error| FileError::new(&path, error))
            })?;
            _ = inputs.send(Input::SettingsSaved(Box::new(settings)));
            path
        }
        ProjectChange::SaveQueue { name, queue, replaces } => {
            library::save(&project.queue_folders(), &name, &queue, replaces)?
        }
        ProjectChange::RememberColumns { name, roles } => {
            let path = saved_queue(&name)?;
            crate::sheet::remember_columns(&path, roles).map(|()| path)?
        }
        ProjectChange::RenameQueue { name, stem } => library::rename(&saved_queue(&name)?, &stem)?,
        ProjectChange::DeleteQueue { name } => library::delete(saved_queue(&name)?)?,
    };
    Ok(Done::Answer(Answer::Path(path)))
}
