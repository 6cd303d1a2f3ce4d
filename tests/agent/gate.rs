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
    let mut registry = Registry::new([key.to_owned()], &crate::support::demo_target().cell);
    registry
        .update(key, McpEvent::Listed { reported_name: reported_name.into(), tools: tools.iter().map(tool).collect() });
    registry
}

fn decisions(registry: &Registry, tool: &str, settings: &str) -> [&'static str; 2] {
    let settings = Settings::parse(settings).unwrap();
    let talking = Situation {
        mode: Mode::Plan,
        chain: Chain::Talking,
        caller: Caller::Main,
        settings: &settings,
        choices: &Choices::default(),
    };
    [Mode::Plan, Mode::Run].map(|mode| decide(&Situation { mode, ..talking }, registry.find(tool).unwrap()).name())
}

#[test]
fn every_mode_chain_caller_class_and_setting() {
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
    // By default, when talking in Plan, talking in Run, thinking, and as a sub-agent. A dash is blocked for good.
    let table = [
        (&other, "propose_tasks", ["allow", "allow", "-", "-"]),
        (&other, "clear_proposed_tasks", ["allow", "allow", "-", "-"]),
        (&other, "get_current_tasks", ["allow"; 4]),
        (&other, "edit_tasks", ["allow", "allow", "-", "-"]),
        (&other, "propose_jobs", ["allow", "allow", "-", "-"]),
        (&other, "get_jobs", ["allow"; 4]),
        (&other, "list_protocols", ["allow"; 4]),
        (&other, "read_sheet", ["allow"; 4]),
        (&other, "get_cell", ["allow"; 4]),
        (&other, "list_saved_queues", ["allow"; 4]),
        (&other, "read_saved_queue", ["allow"; 4]),
        (&other, "load_skill", ["allow"; 4]),
        (&other, "execute_queue", ["-", "ask", "-", "-"]),
        (&other, "enter_plan_mode", ["-", "allow", "-", "-"]),
        (&other, "ask_user", ["allow", "allow", "-", "-"]),
        (&other, "check_draft", ["-", "-", "allow", "allow"]),
        (&other, "search_history", ["allow"; 4]),
        (&other, "get_samples", ["allow"; 4]),
        (&other, "help", ["allow"; 4]),
        (&other, "look_at_camera", ["ask"; 4]),
        (&other, "change_jobs", ["allow", "allow", "-", "-"]),
        (&other, "map_sheet", ["allow", "allow", "-", "-"]),
        (&other, "save_protocol", ["allow", "allow", "-", "-"]),
        (&other, "propose_pose", ["allow", "allow", "-", "-"]),
        (&other, "propose_offset", ["allow", "allow", "-", "-"]),
        (&other, "propose_settings", ["allow", "allow", "-", "-"]),
        (&other, "ask_subagents", ["-", "-", "allow", "-"]),
        (&other, "s__read", ["allow"; 4]),
        (&other, "s__plain", ["ask", "ask", "-", "-"]),
        (&other, "s__wipe", ["-", "ask", "-", "-"]),
        (&ros, "s__get_topics", ["allow"; 4]),
        (&ros, "s__publish_once", ["-"; 4]),
        (&ros, "s__new", ["-"; 4]),
        (&ros, "s__connect_to_robot", ["ask", "ask", "-", "-"]),
        (&ros, "s__ping_robots", ["ask"; 4]),
        (&ros, "s__view_saved_image", ["ask"; 4]),
    ];
    assert!(LocalTool::ALL.iter().all(|tool| table.iter().any(|(_, name, _)| *name == tool.name())));
    let permissions = [None, Some(Permission::Off), Some(Permission::Ask), Some(Permission::Allow)];
    let callers = [
        (Chain::Talking, Caller::Main),
        (Chain::Thinking, Caller::Main),
        (Chain::Thinking, Caller::Subagent),
        (Chain::Talking, Caller::Subagent),
    ];
    for ((registry, name, defaults), (chain, caller)) in
        table.iter().flat_map(|row| callers.map(|caller| (row, caller)))
    {
        let tool = registry.find(name).unwrap();
        for (mode, in_project, in_chat) in [Mode::Plan, Mode::Run]
            .into_iter()
            .flat_map(|mode| permissions.into_iter().flat_map(move |a| permissions.map(|b| (mode, a, b))))
        {
            let column = match (chain, caller) {
                (_, Caller::Subagent) => 3,
                (Chain::Thinking, _) => 2,
                _ => usize::from(mode == Mode::Run),
            };
            let expected = |default| match in_chat.or(in_project).map_or(default, Permission::name) {
                _ if default == "-" => "deny",
                "off" => "deny",
                "ask" if column >= 2 => "deny",
                decision => decision,
            };
            let decided = |more_settings: &str, is_ticked: bool| {
                let permission =
                    in_project.map(|value| format!("tools.{name} = '{}'\n", value.name())).unwrap_or_default();
                let (settings, mut choices) =
                    (Settings::parse(&(permission + more_settings)).unwrap(), Choices::default());
                choices.apply(Choice::Permission(tool.group(), in_chat));
                choices.apply(Choice::Tools(vec![name.to_string()], is_ticked));
                decide(&Situation { mode, chain, caller, settings: &settings, choices: &choices }, tool).name()
            };
            let case = format!("{name} {mode:?} {chain:?} {caller:?} project {in_project:?} chat {in_chat:?}");
            let usual = expected(defaults[column]);
            assert_eq!(decided("", true), usual, "{case}");
            assert_eq!(decided("", false), "deny", "{case}");
            assert_eq!(
                decided("mcp.s.read_only = ['*']", true),
                if *name == "s__plain" { expected("allow") } else { usual },
                "{case}"
            );
            let narrowed = decided("modes.plan.allowed_tools = ['*']\nmodes.run.allowed_tools = ['nothing*']", true);
            assert_eq!(narrowed, if mode == Mode::Plan { usual } else { "deny" }, "{case}");
        }
    }
}

#[test]
fn a_tools_own_setting_wins_over_its_servers() {
    let registry = registry("s", "", &[("a", false, false), ("b", false, false)]);
    let settings = "mcp.s.permission = 'allow'\ntools.s__b = 'off'\nmodes.plan.allowed_tools = ['s__?']";
    assert_eq!(
        ["s__a", "s__b", "get_cell"].map(|tool| decisions(&registry, tool, settings)),
        [["allow"; 2], ["deny"; 2], ["deny", "allow"]]
    );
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
