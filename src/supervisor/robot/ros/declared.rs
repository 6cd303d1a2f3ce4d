//! This module talks to the actions and services behind the steps that the cell declares.

use std::collections::{BTreeMap, HashMap};

use futures::{FutureExt, future::select_all};
use indexmap::IndexMap;
use r2r::Node;

use super::{
    error::RosError,
    presence::Graph,
    servers::{ActionServer, Service},
};
use crate::{
    cell::Cell,
    messages::LinkState,
    project::Declaration,
    steps::Call,
    supervisor::robot::{GoalId, GoalResult, RobotEvent, interface::Interface},
};

/// The declared servers, keyed by the server's name, since several steps may share one.
#[derive(Default)]
pub struct DeclaredServers {
    pub actions: IndexMap<String, ActionServer>,
    services: IndexMap<String, Service>,
    interfaces: HashMap<String, Interface>,
}

impl DeclaredServers {
    pub fn new(node: &mut Node, cell: &Cell) -> Result<Self, RosError> {
        let mut servers = Self::default();
        for (name, declaration) in &cell.declared {
            servers
                .add(node, declaration, &cell.joints)
                .map_err(|cause| RosError::InStep { step: name.clone(), cause: cause.into() })?;
        }
        Ok(servers)
    }

    fn add(&mut self, node: &mut Node, declaration: &Declaration, joints: &[String]) -> Result<(), RosError> {
        let (name, interface) = (declaration.server().to_owned(), &declaration.interface);
        let is_new = !self.interfaces.contains_key(&name);
        if is_new && declaration.is_service() {
            self.services.insert(name.clone(), Service::new(node, &name, interface)?);
        } else if is_new {
            let mut server = ActionServer::new(node, &name, interface)?;
            // A declared server reports no tool, so there is none to wait for.
            server.presence.tool_heard = true;
            self.actions.insert(name.clone(), server);
        }
        self.interfaces.insert(name, Interface::checked(declaration, joints, &crate::files::in_ros_shares)?);
        Ok(())
    }

    pub fn send(&mut self, id: GoalId, call: Call) -> Result<(), RosError> {
        self.interfaces[&call.server].check(&call.message)?;
        match self.actions.get_mut(&call.server) {
            Some(server) => server.goals.send(
                id,
                call.message,
                |_| None,
                move |status, reply| GoalResult::of_call(&call.declaration, status, reply),
            ),
            None => self.services[&call.server].call(id, call),
        }
        Ok(())
    }

    pub async fn next(&mut self) -> Option<RobotEvent> {
        let actions = self.actions.values_mut().map(|server| server.next().boxed_local());
        let services = self.services.values_mut().map(|service| service.next().boxed_local());
        select_all(actions.chain(services).chain([std::future::pending().boxed_local()])).await.0
    }

    /// Takes a graph for each action, in order, and returns the state of every server.
    pub fn look(&mut self, graphs: impl Iterator<Item = Graph>) -> BTreeMap<String, LinkState> {
        let actions = self.actions.iter_mut().zip(graphs).map(|((name, server), graph)| {
            server.read_graph(graph);
            (name.clone(), server.presence.state())
        });
        actions.chain(self.services.iter_mut().map(|(name, service)| (name.clone(), service.look()))).collect()
    }
}
