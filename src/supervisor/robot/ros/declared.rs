//! This module talks to the actions, services and topics behind the steps that the cell declares.

use super::native::MessageType;
use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use futures::{FutureExt, future::select_all};
use indexmap::IndexMap;
use r2r::Node;
use serde_json::Value;

use super::{
    error::RosError,
    goals::GoalReader,
    presence::Graph,
    servers::{ActionServer, Service, Topic},
};
use crate::{
    cell::Cell,
    messages::LinkState,
    project::{Declaration, Endpoint},
    steps::Call,
    supervisor::robot::{GoalEvent, GoalId, GoalResult, GoalStatus, RobotEvent, interface::Interface},
    text,
};

/// The declared servers, keyed by the server's name, since several steps may share one.
#[derive(Default)]
pub struct DeclaredServers {
    pub actions: IndexMap<String, ActionServer>,
    services: IndexMap<String, Service>,
    topics: IndexMap<String, Topic>,
    interfaces: HashMap<String, Arc<Interface>>,
}

struct CallReader {
    declaration: Declaration,
    interface: Arc<Interface>,
}

impl GoalReader for CallReader {
    fn is_at_station(&self) -> bool {
        self.declaration.station.is_some()
    }

    fn feedback(&mut self, feedback: &Value) -> Option<GoalEvent> {
        let named = self.interface.with_names(&format!("{}_Feedback", self.declaration.interface), feedback);
        // Headers, poses and lists would not fit a line, and the joints are shown anyway.
        let shown = |(name, value): (&String, &Value)| {
            let value = match value {
                Value::Number(number) if number.is_f64() => {
                    format!("{:.3e}", number.as_f64()?).parse::<f64>().ok()?.to_string()
                }
                Value::Number(_) | Value::Bool(_) | Value::String(_) => text::plain(value),
                Value::Null | Value::Array(_) | Value::Object(_) => return None,
            };
            (!value.is_empty()).then(|| format!("{} {value}", name.replace('_', " ")))
        };
        let words = Vec::from_iter(named.as_object()?.iter().filter_map(shown)).join(" · ");
        (!words.is_empty()).then(|| GoalEvent::Reported(text::capped(words, 200)))
    }

    fn result(&self, status: GoalStatus, reply: Value) -> GoalResult {
        let named = self.interface.with_names(&self.declaration.message_types().1.unwrap_or_default(), &reply);
        GoalResult::of_call(&self.declaration, status, reply, &named)
    }
}

pub fn check_types(cell: &Cell) -> Result<(), RosError> {
    let check = |declaration: &Declaration| {
        MessageType::load(&declaration.message_types().0)?;
        Ok::<_, RosError>(Interface::checked(declaration, &cell.joints, &crate::files::in_ros_shares)?)
    };
    cell.declarations().try_for_each(|step| {
        check(step).map(drop).map_err(|cause| RosError::InStep { step: step.name.clone(), cause: cause.into() })
    })
}

impl DeclaredServers {
    pub fn new(node: &mut Node, cell: &Cell) -> Result<Self, RosError> {
        let mut servers = Self::default();
        for declaration in cell.declarations() {
            servers
                .add(node, declaration, cell)
                .map_err(|cause| RosError::InStep { step: declaration.name.clone(), cause: cause.into() })?;
        }
        Ok(servers)
    }

    fn add(&mut self, node: &mut Node, declaration: &Declaration, cell: &Cell) -> Result<(), RosError> {
        let (name, interface) = (declaration.server().to_owned(), &declaration.interface);
        match declaration.endpoint() {
            _ if self.interfaces.contains_key(&name) => {}
            Endpoint::Service => _ = self.services.insert(name.clone(), Service::new(node, &name, interface)?),
            Endpoint::Topic => {
                let own_readers = cell.signals.values().filter(|signal| signal.topic == name).count();
                self.topics.insert(name.clone(), Topic::new(node, &name, interface, own_readers)?);
            }
            Endpoint::Action => {
                let mut server = ActionServer::new(node, &name, interface)?;
                // A declared server reports no tool, so there is none to wait for.
                server.presence.tool_heard = true;
                self.actions.insert(name.clone(), server);
            }
        }
        self.interfaces
            .insert(name, Interface::checked(declaration, &cell.joints, &crate::files::in_ros_shares)?.into());
        Ok(())
    }

    /// Returns the result, if the step is over as soon as it is sent. After an error, nothing was sent.
    pub fn send(&mut self, id: GoalId, call: &Call) -> Result<Option<GoalResult>, RosError> {
        let (interface, (request, reply)) = (self.interfaces[&call.server].clone(), call.declaration.message_types());
        let message = interface.with_numbers(&request, &call.message, "message")?;
        let Some(reply) = reply else {
            self.topics[&call.server].publisher.publish(message)?;
            return Ok(Some(GoalResult {
                status: GoalStatus::Succeeded,
                success: true,
                completed_steps: 1,
                ..GoalResult::default()
            }));
        };
        let mut declaration = Declaration::clone(&call.declaration);
        let ways = declaration.ways_to_succeed().iter().map(|wanted| interface.with_numbers(&reply, wanted, "success"));
        declaration.success = ways.collect::<Result<_, _>>()?;
        let reader = Box::new(CallReader { declaration, interface });
        match self.actions.get_mut(&call.server) {
            Some(server) => server.goals.send(id, message, reader)?,
            None => self.services[&call.server].call(id, message, reader)?,
        }
        Ok(None)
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
        let services = self.services.iter_mut().map(|(name, service)| (name.clone(), service.look()));
        actions.chain(services).chain(self.topics.iter().map(|(name, topic)| (name.clone(), topic.look()))).collect()
    }
}
