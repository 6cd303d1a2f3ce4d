//! This module starts a supervisor. It opens the store, recalls the past, connects the robot and begins the loop.

use super::connector::Connector;
use std::{sync::Arc, thread};

use crossbeam_channel::Sender;

use super::{Inboxes, Shell, recorder, watch, webhooks::Webhooks, worker};
use crate::{
    chat::Chat,
    messages::CellAndLink,
    project::Project,
    queue::{Link, Queue, Target},
    supervisor::{
        Supervisor,
        core::{Core, CoreSetup, Past},
        robot::LinkError,
        store::{History, Store, StoreError, project_key},
    },
    tools::Mode,
};

pub struct Setup {
    pub project: Project,
    pub target: Target,
    pub mode: Mode,
    /// Whether to write the journal. Without it nothing can be run, but another cellpilot may use the data folder.
    pub keeps_journal: bool,
    /// Whether the draft and the chat are saved as they change, and return at the next start.
    pub keeps_draft: bool,
    pub simulator_tool: Option<String>,
    pub simulator_speed: f64,
    /// A channel that is sent the JSON of each goal that the simulator receives.
    pub simulator_log: Option<Sender<String>>,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Link(#[from] LinkError),
    #[error(transparent)]
    Threads(#[from] std::io::Error),
}

impl StartError {
    /// Whether another try could succeed with nothing changed in the settings.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Store(StoreError::InUse(_) | StoreError::CellInUse(_) | StoreError::DiskFull(_)))
    }
}

impl Supervisor {
    pub fn start(mut setup: Setup) -> Result<Self, StartError> {
        let mut store = setup.keeps_journal.then(|| Store::open(&setup.project.home)).transpose()?;
        if let Some(store) = &mut store {
            let id = store.claim_cell(setup.project.folder_for_ledger_copy(&setup.target.cell.path), &setup.target)?;
            Arc::make_mut(&mut setup.target.cell).id = id;
        }
        let past = recall(&setup, store.as_mut())?;
        let (urgent, urgent_inbox) = crossbeam_channel::unbounded();
        let (inputs, input_inbox) = crossbeam_channel::unbounded();
        let (connections, connection_inbox) = crossbeam_channel::unbounded();
        let connector = Connector {
            simulator_speed: setup.simulator_speed,
            simulator_log: setup.simulator_log.clone(),
            inputs: inputs.clone(),
        };
        let target = Target { deck: past.cell.ledger.deck.clone(), ..setup.target.clone() };
        let robot = connector.connect(&target, &setup.project.settings, setup.simulator_tool.clone())?;
        let Setup { project, target, mode, keeps_draft, simulator_speed, .. } = setup;
        let watches = (
            target.cell.poses_path.clone().map(|path| watch::poses(path, inputs.clone())),
            watch::library(project.queue_folders(), inputs.clone()),
        );
        let core = Core::new(CoreSetup {
            clock_speed: if target.link == Link::Simulator { simulator_speed } else { 1.0 },
            target,
            settings: project.settings.clone(),
            mode,
            chats_of: keeps_draft.then(|| project_key(&project.folder)),
            past,
        });
        // A command without a journal runs nothing, and could not remember which alerts it has sent.
        let webhooks = if store.is_some() { &project.settings.notify[..] } else { &[] };
        let shell = Shell {
            webhooks: Webhooks::start(webhooks, &inputs),
            core,
            robot: Some(robot),
            connector,
            open_goals: Vec::new(),
            sampler: Default::default(),
            recorder: Some(recorder::spawn(store, inputs.clone())),
            workers: std::array::from_fn(|_| worker::spawn(inputs.clone())),
            keeps_draft,
            project: Arc::new(project),
            inputs: inputs.clone(),
            connections: Vec::new(),
            is_closing: false,
        };
        let inboxes = Inboxes { urgent: urgent_inbox, inputs: input_inbox, connections: connection_inbox };
        let thread = thread::Builder::new().spawn(move || {
            shell.run(&inboxes);
            drop(watches);
        })?;
        Ok(Self { urgent, inputs, connections, connections_made: 0.into(), thread: Some(thread).into() })
    }
}

fn recall(setup: &Setup, store: Option<&mut Store>) -> Result<Past, StoreError> {
    let cell_and_link = CellAndLink::of(&setup.target);
    let Some(store) = store else {
        // An unreadable database is ignored here. A command whose answer depends on the ledger has already failed in
        // that case.
        let recalled =
            History::open(&setup.project.home).and_then(|history| Ok((history.recall(&cell_and_link)?, history)));
        let Ok((cell, history)) = recalled else { return Ok(Past::default()) };
        let jobs = history.jobs(&cell_and_link)?;
        return Ok(Past { cell, jobs, ..Past::default() });
    };
    let draft = if setup.keeps_draft { store.draft(&setup.target.cell.path)? } else { None };
    let (chat, next_chat) = store.last_chat(&project_key(&setup.project.folder))?;
    let chat = chat.filter(|_| setup.keeps_draft).map(|chat| Chat::restore(&chat));
    Ok(Past {
        chat: chat.and_then(|chat| chat.inspect_err(|cause| tracing::warn!("{cause}")).ok()),
        next_chat,
        cell: store.recall(&cell_and_link)?,
        jobs: store.jobs(&cell_and_link)?,
        draft: draft
            .and_then(|text| Queue::parse(&text).inspect_err(|cause| tracing::warn!("the saved draft: {cause}")).ok()),
    })
}
