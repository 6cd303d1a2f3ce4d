//! The gate, over every mode, class of tool and setting.

use cellpilot::internals::*;
use serde_json::json;

fn registry(key: &str, reported_name: &str, tools: &[(&str, bool, bool)]) -> Registry {
    let tool = |&(name, read_only, destructive): &(&str, bool, bool)| ListedTool {
        name: name.into(),
        schema: json!({"type": "object"}),
        read_only,
        destructive,
        ..ListedTool::default()
    };
    let mut registry = Registry::new([key.to_owned()]);
    registry
        .update(key, McpEvent::Listed { reported_name: reported_name.into(), tools: tools.iter().map(tool).collect() });
    registry
}

fn decisions(registry: &Registry, tool: &str, settings: &str) -> [&'static str; 2] {
    let settings = Settings::parse(settings).unwrap();
    [Mode::Plan, Mode::Run].map(|mode| decide(mode, registry.find(tool).unwrap(), &settings).name())
}

#[test]
fn the_defaults_and_what_settings_can_change() {
    let other = registry("s", "other", &[("read", true, false), ("plain", false, false), ("wipe", false, true)]);
    let ros_tools = [
        ("get_topics", true, false),
        ("publish_once", true, false),
        ("new", false, false),
        ("connect_to_robot", false, false),
        ("ping_robots", true, false),
        ("view_saved_image", true, false),
    ];
    let ros = registry("s", "ros-mcp-server", &ros_tools);
    for (registry, tool, by_default) in [
        (&other, "propose_tasks", ["allow", "allow"]),
        (&other, "clear_proposed_tasks", ["allow", "allow"]),
        (&other, "get_current_tasks", ["allow", "allow"]),
        (&other, "get_cell", ["allow", "allow"]),
        (&other, "execute_queue", ["deny", "ask"]),
        (&other, "s__read", ["allow", "allow"]),
        (&other, "s__plain", ["ask", "ask"]),
        (&other, "s__wipe", ["deny", "ask"]),
        (&ros, "s__get_topics", ["allow", "allow"]),
        (&ros, "s__publish_once", ["deny", "deny"]),
        (&ros, "s__new", ["deny", "deny"]),
        (&ros, "s__connect_to_robot", ["ask", "ask"]),
        (&ros, "s__ping_robots", ["ask", "ask"]),
        (&ros, "s__view_saved_image", ["ask", "ask"]),
    ] {
        assert_eq!(decisions(registry, tool, ""), by_default, "{tool}");
        for (setting, decision) in [("off", "deny"), ("ask", "ask"), ("allow", "allow")] {
            let expected = by_default.map(|default| if default == "deny" { "deny" } else { decision });
            assert_eq!(decisions(registry, tool, &format!("tools.{tool} = '{setting}'")), expected, "{tool} {setting}");
        }
        let marked = if tool == "s__plain" { ["allow", "allow"] } else { by_default };
        assert_eq!(decisions(registry, tool, "mcp.s.read_only = ['*']"), marked, "{tool}");
        let narrowed = "modes.plan.allowed_tools = ['*']\nmodes.run.allowed_tools = ['nothing*']";
        assert_eq!(decisions(registry, tool, narrowed), [by_default[0], "deny"], "{tool}");
    }
}

#[test]
fn ros_mcp_is_known_by_its_key_or_by_its_reported_name() {
    for (key, reported_name) in [("ros-mcp-server", "renamed"), ("ROS_MCP", ""), ("robot", "ros-mcp-server")] {
        let registry = registry(key, reported_name, &[("call_service", false, false)]);
        assert_eq!(decisions(&registry, &format!("{key}__call_service"), ""), ["deny", "deny"]);
    }
}

#[test]
fn offered_names_are_safe_and_distinct() {
    let long = "x".repeat(90);
    let pairs = [
        ("a", "b__c"),
        ("a__b", "c"),
        ("a_", "_b__c"),
        ("a", "b.c"),
        ("a", "b_c"),
        ("ä b", "c"),
        ("a", &long),
        ("a", &long[1..]),
    ];
    let names =
        pairs.map(|(key, tool)| registry(key, "", &[(tool, true, false)]).tools.last().unwrap().offered_as.clone());
    assert_eq!(names.iter().collect::<std::collections::HashSet<_>>().len(), pairs.len());
    assert!(
        names
            .iter()
            .all(|name| name.len() <= 64 && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_'))
    );
    assert_eq!(names[4], "a__b_c");
}
