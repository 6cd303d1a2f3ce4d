//! These types say who is connected, and which operator is in control.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a connection may do. The host assigns the role when it connects a client, and no message can change it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Role {
    /// A viewer may read, and may send Stop.
    Viewer,
    /// A proposer may also propose steps, submit jobs and ask for a run. Agents and scripts have this role.
    Proposer,
    /// While in control, an operator may approve, run, give permits, and change modes and settings.
    Operator,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Viewer, Self::Proposer, Self::Operator];

    pub fn name(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Proposer => "proposer",
            Self::Operator => "operator",
        }
    }
}

/// Identifies one connection. Two windows with the same token have different ids.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ClientId(pub u64);

/// A client, as its connection describes it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Peer {
    pub id: ClientId,
    pub role: Role,
    /// What the journal calls the client.
    pub name: Arc<str>,
    /// Whether it came through the server's socket.
    pub is_remote: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Control {
    /// The one operator whose commands count. While this is None, the first operator to send a command gets control.
    pub holder: Option<Peer>,
    /// The operators who have asked the holder for control.
    pub asked_by: Vec<Peer>,
    /// Every client but the agent.
    pub clients: Vec<Peer>,
}

impl Control {
    pub fn is_held_by(&self, peer: &Peer) -> bool {
        self.holder.as_ref().is_some_and(|holder| holder.id == peer.id)
    }

    /// The holder, if that is someone else than `peer`.
    pub fn other_holder(&self, peer: &Peer) -> Option<&Peer> {
        self.holder.as_ref().filter(|holder| holder.id != peer.id)
    }
}
