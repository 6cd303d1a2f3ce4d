//! This file tells whether a survey has heard the whole graph. DDS never says so, but it brings topics and nodes
//! separately, so each can show that the other is still on its way.

use std::{collections::BTreeSet, time::Duration};

use r2r::Node;

use super::{
    native::Services,
    participant::{known_nodes, own_name},
    presence::DISCOVERY,
};

/// This leaves time for a second round of announcements. A graph that is still not whole is then taken as it is.
pub const LONGEST_DISCOVERY: Duration = DISCOVERY.saturating_mul(2);
/// The middleware gives this as the node of a publisher that belongs to none, such as that of a micro-ROS agent.
const NO_NODE: &str = "_CREATED_BY_BARE_DDS_APP_";

/// The survey's node hears the publishers, and the process's listener hears the nodes and their services.
#[derive(Default)]
pub struct Heard {
    published_topics: BTreeSet<String>,
    publishing_nodes: BTreeSet<String>,
    nodes: BTreeSet<String>,
    pub services: Services,
}

impl Heard {
    /// Leaves out what this process publishes.
    pub fn so_far(node: &Node) -> r2r::Result<Self> {
        let (own_name, mut heard) = (own_name(), Self::default());
        for topic in node.get_topic_names_and_types()?.into_keys() {
            for publisher in node.get_publishers_info_by_topic(&topic, false)? {
                if !publisher.node_name.starts_with(&own_name) {
                    heard.published_topics.insert(topic.clone());
                    heard.publishing_nodes.insert(publisher.node_name);
                }
            }
        }
        for (name, services) in known_nodes()? {
            heard.nodes.insert(name);
            heard.services.extend(services);
        }
        Ok(heard)
    }

    pub fn is_published(&self, topic: &str) -> bool {
        self.published_topics.contains(topic)
    }

    pub fn is_served(&self, service: &str) -> bool {
        self.services.iter().any(|(name, _)| name == service)
    }

    /// Whether something was heard, every publisher's node is known, and every action has both its topics and its services.
    pub fn is_whole(&self) -> bool {
        let by_topic = self.published_topics.iter().filter_map(|topic| topic.strip_suffix("/_action/status"));
        let by_service = self.services.iter().filter_map(|(name, _)| name.strip_suffix("/_action/send_goal"));
        !(self.published_topics.is_empty() && self.services.is_empty())
            && self.publishing_nodes.iter().all(|name| name == NO_NODE || self.nodes.contains(name))
            && BTreeSet::from_iter(by_topic) == BTreeSet::from_iter(by_service)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const JOINTS: (&str, &str) = ("/joint_states", "arm");
    const STATUS: (&str, &str) = ("/arm/move/_action/status", "arm");
    const SEND_GOAL: &str = "/arm/move/_action/send_goal";

    fn is_whole(publishers: &[(&str, &str)], nodes: &[&str], services: &[&str]) -> bool {
        let heard = Heard {
            published_topics: publishers.iter().map(|(topic, _)| topic.to_string()).collect(),
            publishing_nodes: publishers.iter().map(|(_, node)| node.to_string()).collect(),
            nodes: nodes.iter().map(|node| node.to_string()).collect(),
            services: services.iter().map(|name| (name.to_string(), String::new())).collect(),
        };
        heard.is_whole()
    }

    #[test]
    fn a_graph_whose_parts_agree_is_whole() {
        assert!(is_whole(&[JOINTS, STATUS], &["arm"], &[SEND_GOAL]));
        assert!(is_whole(&[], &["door"], &["/door/set_open"]));
        assert!(is_whole(&[("/counter", NO_NODE)], &[], &[]));
    }

    #[test]
    fn a_graph_with_a_part_still_on_its_way_is_not_whole() {
        assert!(!is_whole(&[], &[], &[]));
        assert!(!is_whole(&[JOINTS], &[], &[]));
        assert!(!is_whole(&[("/joint_states", "_NODE_NAME_UNKNOWN_")], &["arm"], &[]));
        assert!(!is_whole(&[JOINTS, STATUS], &["arm"], &[]));
        assert!(!is_whole(&[JOINTS], &["arm"], &[SEND_GOAL]));
    }
}
