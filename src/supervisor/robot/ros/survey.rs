//! A survey listens to the ROS graph, and says what is there. Its only calls are two that change nothing: it asks a
//! controller manager for its controllers, and a controller for its joints.

use std::{
    collections::BTreeMap,
    thread,
    time::{Duration, Instant},
};

use futures::{FutureExt, StreamExt};
use indexmap::IndexMap;
use r2r::{
    Node, QosProfile,
    qos::{DurabilityPolicy, ReliabilityPolicy},
    sensor_msgs::msg::JointState,
    std_msgs::msg::String as Text,
};
use serde_json::{Value, json};

use super::{
    discovery::{Heard, LONGEST_DISCOVERY},
    endpoints::{latched, subscribe},
    error::RosError,
    native::{MessageType, ServiceClient, resolve_name},
    new_node,
    presence::{DISCOVERY, PATIENCE},
    starting,
};
use crate::{
    messages::{GraphEntry, RosGraph, TopicPublisher},
    project::{Endpoint, RosNames},
    supervisor::robot::LinkError,
};

const SPIN: Duration = Duration::from_millis(20);
const LOOK_PERIOD: Duration = Duration::from_millis(250);
const CALL_TIMEOUT: Duration = Duration::from_secs(4);
const LIST_CONTROLLERS: &str = "controller_manager_msgs/srv/ListControllers";
/// Every node has services and topics of these packages.
const OF_EVERY_NODE: [&str; 2] = ["rcl_interfaces/", "type_description_interfaces/"];

/// Spins the node until `poll` has a value or the time is up.
fn spin_for<T>(node: &mut Node, time: Duration, mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < time {
        node.spin_once(SPIN);
        if let Some(value) = poll() {
            return Some(value);
        }
    }
    None
}

/// Returns None if no description comes.
pub fn read_description(names: &RosNames) -> Result<Option<String>, LinkError> {
    starting(|| {
        let mut node = new_node("_survey")?;
        let mut descriptions = subscribe::<Text>(&mut node, &names.description_topic, latched())?;
        Ok(spin_for(&mut node, PATIENCE, || Some(descriptions.next().now_or_never()??.data)))
    })
}

/// The type of the action with this name, or None if no node has it.
pub fn action_type(action: &str) -> Result<Option<String>, LinkError> {
    starting(|| {
        let node = new_node("_survey")?;
        let (feedback, start) = (format!("{}/_action/feedback", resolve_name(&node, action)?), Instant::now());
        while start.elapsed() < PATIENCE {
            if let Some(server) = node.get_publishers_info_by_topic(&feedback, false)?.pop() {
                return Ok(server.topic_type.strip_suffix("_FeedbackMessage").map(str::to_owned));
            }
            thread::sleep(SPIN);
        }
        Ok(None)
    })
}

/// `used_names` are those whose full names are wanted.
pub fn survey(used_names: &[String], names: &RosNames) -> Result<RosGraph, LinkError> {
    starting(|| {
        let mut node = new_node("_survey")?;
        let mut descriptions = subscribe::<Text>(&mut node, &names.description_topic, latched())?;
        let (heard, joints) = listen(&mut node, &names.joint_states_topic)?;
        let own_names = [&names.description_topic, &names.joint_states_topic, &names.image_topic];
        let full_name = |name: &String| Some((name.clone(), resolve_name(&node, name).ok()?));
        let mut graph = RosGraph {
            entries: entries(&node, &heard)?,
            full_names: used_names.iter().chain(own_names).filter_map(full_name).collect(),
            joints: joints.into_iter().collect(),
            ..RosGraph::default()
        };
        if graph.published_topics().any(|topic| topic.name == graph.full_name(&names.description_topic)) {
            graph.description = spin_for(&mut node, CALL_TIMEOUT, || Some(descriptions.next().now_or_never()??.data));
        }
        graph.controller_states = controller_states(&mut node, &heard, &graph);
        graph.controller_joints = controller_joints(&mut node, &heard, &graph);
        Ok(graph)
    })
}

/// Listens until the graph is whole and its joints have been heard, or the time is up.
fn listen(node: &mut Node, joints_topic: &str) -> Result<(Heard, IndexMap<String, f64>), RosError> {
    let mut states = subscribe::<JointState>(node, joints_topic, QosProfile::sensor_data())?;
    let (joints_topic, mut joints) = (resolve_name(node, joints_topic)?, IndexMap::new());
    let start = Instant::now();
    loop {
        let heard = Heard::so_far(node)?;
        let awaits_joints = joints.is_empty() && heard.is_published(&joints_topic);
        let is_done = start.elapsed() > DISCOVERY && heard.is_whole() && !awaits_joints;
        if is_done || start.elapsed() > LONGEST_DISCOVERY {
            return Ok((heard, joints));
        }
        spin_for(node, LOOK_PERIOD, || {
            let state = states.next().now_or_never()??;
            joints.extend(state.name.into_iter().zip(state.position).filter(|(_, position)| position.is_finite()));
            None::<()>
        });
    }
}

fn entries(node: &Node, heard: &Heard) -> Result<Vec<GraphEntry>, RosError> {
    let services = heard.services.iter().cloned().map(|(name, type_name)| {
        match name.strip_suffix("/_action/send_goal").zip(type_name.strip_suffix("_SendGoal")) {
            Some((name, type_name)) => (Endpoint::Action, name.to_owned(), type_name.to_owned()),
            None => (Endpoint::Service, name, type_name),
        }
    });
    let topics = node.get_topic_names_and_types()?.into_iter();
    let topics =
        topics.flat_map(|(name, types)| types.into_iter().map(move |own| (Endpoint::Topic, name.clone(), own)));
    let is_listed = |(_, name, type_name): &(Endpoint, String, String)| {
        !name.contains("/_") && !OF_EVERY_NODE.iter().any(|package| type_name.starts_with(package))
    };
    let mut found: Vec<_> = services.chain(topics).filter(is_listed).collect();
    found.sort_by(|one, other| (&one.1, &one.2).cmp(&(&other.1, &other.2)));
    found.dedup();
    let entry = |(kind, name, type_name): (Endpoint, String, String)| {
        let publishers =
            if kind == Endpoint::Topic { node.get_publishers_info_by_topic(&name, false)? } else { Vec::new() };
        let publishers = publishers.into_iter().filter(|it| it.topic_type == type_name).map(|it| TopicPublisher {
            node: it.node_name,
            is_reliable: it.qos_profile.reliability != ReliabilityPolicy::BestEffort,
            is_latched: it.qos_profile.durability == DurabilityPolicy::TransientLocal,
        });
        let default = |name: &str| Ok::<_, RosError>(MessageType::load(name)?.completed(&json!({}))?);
        let (message, reply) = kind.message_types(&type_name);
        let defaults =
            default(&message).and_then(|message| Ok((message, reply.map_or(Ok(Value::Null), |it| default(&it))?)));
        let publishers = publishers.collect();
        Ok(GraphEntry { kind, name, type_name, publishers, defaults: defaults.map_err(|error| error.to_string()) })
    };
    found.into_iter().map(entry).collect()
}

/// Returns None if the service is not there, or does not answer in time.
fn ask(node: &mut Node, heard: &Heard, service: &str, type_name: &str, request: Value) -> Option<Value> {
    if !heard.is_served(service) {
        return None;
    }
    let client = ServiceClient::new(node, service, type_name).ok()?;
    let mut found = client.found();
    spin_for(node, CALL_TIMEOUT, || (&mut found).now_or_never())?;
    // The first reply is lost if the server has yet to discover this client, so a second request follows.
    (0..2).find_map(|_| {
        let mut reply = client.call(request.clone()).ok()?;
        spin_for(node, CALL_TIMEOUT / 2, || (&mut reply).now_or_never())?.ok()
    })
}

/// A controller's node is in its manager's namespace.
fn controller_states(node: &mut Node, heard: &Heard, graph: &RosGraph) -> BTreeMap<String, String> {
    let mut states = BTreeMap::new();
    for manager in graph.of_kind(Endpoint::Service).filter(|service| service.type_name == LIST_CONTROLLERS) {
        let namespace = manager.parent().rsplit_once('/').unwrap_or_default().0;
        let reply = ask(node, heard, &manager.name, LIST_CONTROLLERS, json!({})).unwrap_or_default();
        let state =
            |it: &Value| Some((format!("{namespace}/{}", it["name"].as_str()?), it["state"].as_str()?.to_owned()));
        states.extend(reply["controller"].as_array().into_iter().flatten().filter_map(state));
    }
    states
}

/// A trajectory controller has the parameter `joints`, and a gripper controller has `joint`.
fn controller_joints(node: &mut Node, heard: &Heard, graph: &RosGraph) -> BTreeMap<String, Vec<String>> {
    let of_action = |action: &GraphEntry| {
        let parameter = if action.type_name.contains("Gripper") { "joint" } else { "joints" };
        let service = format!("{}/get_parameters", action.parent());
        let reply = ask(node, heard, &service, "rcl_interfaces/srv/GetParameters", json!({"names": [parameter]}))?;
        let value = &reply["values"][0];
        let listed = value["string_array_value"].as_array()?.iter().chain([&value["string_value"]]);
        let joints: Vec<_> =
            listed.filter_map(Value::as_str).filter(|name| !name.is_empty()).map(str::to_owned).collect();
        (!joints.is_empty()).then(|| (action.name.clone(), joints))
    };
    let is_of_controller =
        |action: &&GraphEntry| action.type_name.starts_with("control_msgs/") && !action.parent().is_empty();
    graph.of_kind(Endpoint::Action).filter(is_of_controller).filter_map(of_action).collect()
}
