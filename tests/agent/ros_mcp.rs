//! The gate against the real ros-mcp. `ros/test.sh` installs it and names its folder in CELLPILOT_ROS_MCP.

use std::path::PathBuf;

use cellpilot::internals::*;
use serde_json::json;

use crate::support::{model_server::*, process::Process, rig::*, *};

const COMMANDING: [&str; 7] = [
    "send_action_goal",
    "cancel_action_goal",
    "publish_once",
    "publish_for_durations",
    "call_service",
    "set_parameter",
    "delete_parameter",
];

#[test]
#[ignore = "needs ros-mcp; run ros/test.sh"]
fn its_commanding_tools_are_neither_offered_nor_callable_and_a_read_reaches_rosbridge() {
    let bin = PathBuf::from(std::env::var_os("CELLPILOT_ROS_MCP").expect("CELLPILOT_ROS_MCP")).join("bin");
    for key in ["ros-mcp-server", "arm"] {
        let sandbox = Sandbox::new();
        let mut bridge = std::process::Command::new(bin.join("python"));
        let bridge = Process::start(
            bridge
                .arg(repo("tests/fixtures/rosbridge.py"))
                .args(["--port", "0", "--log"])
                .arg(sandbox.path("bridge.log")),
        );
        let port = eventually("rosbridge listens", || json_lines(&bridge.stdout()).pop());

        let named = |tool: &str| format!("{key}__{tool}");
        let arguments = json!({"topic": "/cmd", "msg_type": "std_msgs/msg/String", "msg": {"data": "go"}});
        let attempts = || {
            COMMANDING
                .iter()
                .map(|tool| call(&named(tool), arguments.clone()))
                .chain([call(&named("get_topics"), json!({}))])
                .collect()
        };
        let connect = vec![call(&named("connect_to_robot"), json!({"ip": "127.0.0.1", "port": port}))];
        let server = ModelServer::start(Wire::OpenAi, vec![connect, attempts(), vec![Part::Text("Done.")], attempts()]);
        let lifted: String = COMMANDING.iter().map(|tool| format!("{} = \"allow\"\n", named(tool))).collect();
        sandbox.write(
            "cellpilot.toml",
            format!("{}[mcp.{key}]\nread_only = [\"*\"]\n[tools]\n{lifted}", server.settings()),
        );
        let entry = json!({"command": bin.join("ros-mcp"), "args": ["--transport=stdio"], "env": {"FASTMCP_CHECK_FOR_UPDATES": "off"}});
        sandbox.write(".mcp.json", json!({"mcpServers": {key: entry}}).to_string());

        let rig = Rig::new(sandbox);
        let state = rig.until("ros-mcp starts", |state| !state.agent.tools.is_starting());
        assert_eq!(
            state.agent.tools.tools.iter().filter(|tool| tool.server() == Some(key)).count(),
            31,
            "{:?}",
            state.agent.tools.servers
        );
        for mode in [Mode::Plan, Mode::Run] {
            rig.send(Command::SetMode(mode));
            if let Some(prompt) = &rig.ask("drive the robot").agent.prompt {
                assert_eq!(prompt.tool, named("connect_to_robot"));
                rig.send(Command::AllowTool { prompt: prompt.id, allow: true });
                assert!(rig.until_agent_rests().agent.prompt.is_none());
            }
            let (offered, results) = (server.last().tools(), server.last().results());
            assert_eq!(offered.iter().filter(|tool| tool.starts_with(key)).count(), 24);
            assert!(COMMANDING.iter().all(|tool| !offered.contains(&named(tool))));
            let (read, refused) = results[results.len() - 8..].split_last().unwrap();
            refused.iter().for_each(|result| assert_has(result, &["Refused", "no mode or setting"]));
            assert_has(read, &["/stand_in/topic"]);
        }
        let heard = read_log(&rig.sandbox.path("bridge.log"));
        assert_eq!(heard.iter().filter(|message| message["service"] == "/rosapi/topics").count(), 2);
        assert!(
            heard.iter().all(|message| message["service"].as_str().is_some_and(|name| name.starts_with("/rosapi/"))),
            "{heard:?}"
        );
    }
}
