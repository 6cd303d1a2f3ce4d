//! A command works with a supervisor that it starts itself, or with a server's. This file hides which it is.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{
    cli::{Unusable, args::Args},
    client::{Address, Client, ConnectError, Listener, OnLoss},
    host::{Config, Setup, read_description, read_history_alone},
    messages::{Answer, Command, HistoryQuery, Refusal},
    queue::{Link, Target},
};

pub enum Backend {
    Own(Box<Config>),
    Server(Remote),
}

/// The server that `--connect` names.
#[derive(Clone)]
pub struct Remote {
    pub address: Address,
    /// This computer's data folder.
    pub home: PathBuf,
    pub takes_control: bool,
}

/// Where past runs are read from. Reading them from a data folder does not start a supervisor.
pub enum History {
    Folder(PathBuf),
    Server(Client),
}

impl Remote {
    pub fn named_in(args: &Args, home: &Path) -> Result<Option<Self>, Unusable> {
        let Some(url) = &args.connect else { return Ok(None) };
        // Ignoring these would let someone take a simulator for the robot, or one cell for another.
        if args.ros || args.cell.is_some() {
            return Err("the server chooses the cell and the link, so --connect cannot go with --ros or --cell".into());
        }
        let token = std::env::var("CELLPILOT_TOKEN").unwrap_or_default();
        let address = Address::new(url, &token, args.ca.as_deref())?;
        Ok(Some(Self { address, home: home.to_owned(), takes_control: args.take_control }))
    }

    pub fn connect(&self, on_loss: OnLoss, listener: Listener) -> Result<Client, ConnectError> {
        Client::connect_to(&self.address, &self.home, on_loss, listener)
    }

    /// Connects just to read.
    pub fn look(&self) -> Result<Client, ConnectError> {
        self.connect(OnLoss::Close, Box::new(drop))
    }
}

impl Backend {
    /// Returns the setup of the supervisor that the command will start. It is None for a server, which is already
    /// running.
    pub fn setup(&mut self) -> Option<&mut Setup> {
        if let Self::Own(config) = self { Some(&mut config.supervisor) } else { None }
    }

    /// Fails if the ledger cannot be read, since a plan that is checked without it could seem sound.
    pub fn target(&self) -> Result<Target, Unusable> {
        Ok(match self {
            Self::Own(config) if let Some(error) = &config.history_error => return Err(error.clone().into()),
            Self::Own(config) => config.supervisor.target.clone(),
            Self::Server(remote) => remote.look()?.snapshot().plan.target.clone(),
        })
    }

    /// The target as a run would have it: on the real cell, with the description that the robot publishes.
    pub fn described_target(&self) -> Result<Target, Unusable> {
        let mut target = self.target()?;
        if let Self::Own(config) = self
            && target.link != Link::Simulator
            && target.cell.needs_published_description()
        {
            let urdf = read_description(&config.supervisor.project.settings.ros)?;
            Arc::make_mut(&mut target.cell).load_geometry(urdf.as_deref());
        }
        Ok(target)
    }

    pub fn history(&self) -> Result<History, ConnectError> {
        Ok(match self {
            Self::Own(config) => History::Folder(config.supervisor.project.home.clone()),
            Self::Server(remote) => History::Server(remote.look()?),
        })
    }
}

impl History {
    pub fn read<T: TryFrom<Answer, Error = Refusal>>(&self, query: HistoryQuery) -> Result<T, Refusal> {
        self.answer(query)?.try_into()
    }

    pub fn answer(&self, query: HistoryQuery) -> Result<Answer, Refusal> {
        match self {
            Self::Folder(home) => read_history_alone(home, query),
            Self::Server(client) => client.answer(Command::ReadHistory(query)),
        }
    }
}
