//! This file compares the names in the settings with the graph, and says what is wrong with each.

use crate::{
    cell::Cell,
    messages::{GraphEntry, RosGraph},
    project::{Declaration, Endpoint, RosNames, Signal},
    text,
};

/// The name of each action, service and topic that the cell's steps and signals use.
pub fn names_in_use(cell: &Cell) -> Vec<String> {
    let servers = cell.declarations().map(|step| step.server().to_owned());
    servers.chain(cell.signals.values().map(|signal| signal.topic.clone())).collect()
}

/// Returns what is wrong, each under the name of its check in `cellpilot doctor`.
pub fn diagnose_graph(cell: &Cell, names: &RosNames, graph: &RosGraph) -> Vec<(String, String)> {
    let steps = cell.declarations().map(|step| (format!("server {}", step.server()), step_fault(step, cell, graph)));
    let signals = cell.signals.iter().map(|(name, signal)| (format!("signal {name}"), signal_fault(signal, graph)));
    let description = || find(graph, Endpoint::Topic, &names.description_topic, "std_msgs/msg/String").map(drop);
    let camera = || {
        let is_compressed = names.image_is_compressed.unwrap_or(names.image_topic.ends_with("/compressed"));
        let type_name = if is_compressed { "sensor_msgs/msg/CompressedImage" } else { "sensor_msgs/msg/Image" };
        find(graph, Endpoint::Topic, &names.image_topic, type_name).map(drop)
    };
    let others = [
        ("camera".to_owned(), if names.image_topic == RosNames::default().image_topic { Ok(()) } else { camera() }),
        ("joints".to_owned(), joints_fault(cell, names, graph)),
        ("description".to_owned(), if cell.needs_published_description() { description() } else { Ok(()) }),
    ];
    steps.chain(signals).chain(others).filter_map(|(check, found)| Some((check, found.err()?))).collect()
}

/// Finds what serves or publishes this name with this type.
fn find<'a>(graph: &'a RosGraph, kind: Endpoint, name: &str, type_name: &str) -> Result<&'a GraphEntry, String> {
    let name = graph.full_name(name);
    let offered = || graph.entries.iter().filter(|entry| entry.kind != Endpoint::Topic || !entry.publishers.is_empty());
    let same_name = || offered().filter(|entry| entry.name == name);
    if let Some(entry) = same_name().find(|entry| entry.kind == kind && entry.type_name == type_name) {
        return Ok(entry);
    }
    if let Some(entry) = same_name().min_by_key(|entry| entry.kind != kind) {
        return Err(format!("The {} {name} has the type {}, not {type_name}.", entry.kind.name(), entry.type_name));
    }
    let of_kind = || offered().filter(|entry| entry.kind == kind);
    let of_type =
        Vec::from_iter(of_kind().filter(|entry| entry.type_name == type_name).map(|entry| entry.name.as_str()));
    let nearest = text::closest(name, of_type.iter().copied())
        .or_else(|| text::closest(name, of_kind().map(|it| it.name.as_str())));
    let hint = match (nearest, &of_type[..]) {
        (Some(nearest), _) => format!(" Did you mean {nearest}?"),
        (None, []) => String::new(),
        (None, others) => format!(" These have its type: {}.", text::list(others.iter().take(5))),
    };
    Err(match kind {
        Endpoint::Topic => format!("Nothing publishes {name}.{hint}"),
        Endpoint::Action | Endpoint::Service => format!("No node has the {} {name}.{hint}", kind.name()),
    })
}

fn step_fault(step: &Declaration, cell: &Cell, graph: &RosGraph) -> Result<(), String> {
    if step.endpoint() == Endpoint::Topic {
        let mut topics = graph.of_kind(Endpoint::Topic).filter(|topic| topic.name == graph.full_name(step.server()));
        let other = topics.find(|topic| topic.type_name != step.interface);
        return other.map_or(Ok(()), |it| {
            Err(format!("Another node uses {} with the type {}, not {}.", it.name, it.type_name, step.interface))
        });
    }
    // An inactive controller may have no action yet, so its state is looked at first.
    let controller = graph.full_name(step.server()).rsplit_once('/').unwrap_or_default().0;
    if let Some(state) = graph.controller_states.get(controller).filter(|state| *state != "active") {
        let name = controller.rsplit('/').next().unwrap_or_default();
        return Err(format!(
            "The controller {name} is {state}. Activate it: ros2 control set_controller_state {name} active"
        ));
    }
    let entry = find(graph, step.endpoint(), step.server(), &step.interface)?;
    let own = graph.controller_joints.get(&entry.name).filter(|_| step.needs_joints());
    match own.filter(|own| own.len() != cell.joints.len() || !own.iter().all(|joint| cell.joints.contains(joint))) {
        Some(own) => Err(format!(
            "Its controller has the joints {}, and robot.arm_joints has {}.",
            text::list(own),
            text::list(&cell.joints)
        )),
        None => Ok(()),
    }
}

fn signal_fault(signal: &Signal, graph: &RosGraph) -> Result<(), String> {
    let GraphEntry { name, publishers, .. } = find(graph, Endpoint::Topic, &signal.topic, &signal.interface)?;
    let unheard = publishers.iter().find(|publisher| !(publisher.is_reliable && publisher.is_latched));
    match unheard {
        _ if !signal.latched => Ok(()),
        Some(publisher) => Err(format!(
            "The QoS does not match: {} publishes {name} as {}, which a latched reader cannot hear. Remove latched = true.",
            publisher.node,
            if publisher.is_latched { "best effort" } else { "volatile" },
        )),
        None if publishers.len() > 1 => {
            Err(format!("{name} has {} publishers, and a latched signal needs exactly one.", publishers.len()))
        }
        None => Ok(()),
    }
}

fn joints_fault(cell: &Cell, names: &RosNames, graph: &RosGraph) -> Result<(), String> {
    if !cell.declarations().any(|step| step.needs_joints()) {
        return Ok(());
    }
    let topic = find(graph, Endpoint::Topic, &names.joint_states_topic, "sensor_msgs/msg/JointState")?;
    let heard = || graph.joints.iter().map(|(name, _)| name.as_str());
    match cell.joints.iter().find(|joint| heard().all(|name| name != *joint)) {
        None => Ok(()),
        Some(_) if graph.joints.is_empty() => Err(format!("{} has a publisher, but nothing came from it.", topic.name)),
        Some(joint) => Err(format!("{joint} is not on {}, which has {}.", topic.name, text::list(heard()))),
    }
}
