//! The one gate. It decides what the model is offered, and again each call.

use wildmatch::WildMatch;

use super::{LocalTool, Source, Tool};
use crate::project::{Permission, Settings};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Plan,
    Run,
}

impl Mode {
    pub fn name(self) -> &'static str {
        if self == Self::Plan { "plan" } else { "run" }
    }
}

/// Each holds the reason, for the model and the operator alike.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Decision {
    Allow(String),
    Ask(String),
    Deny(String),
}

impl Decision {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Allow(_) => "allow",
            Self::Ask(_) => "ask",
            Self::Deny(_) => "deny",
        }
    }

    pub fn reason(&self) -> &str {
        let (Self::Allow(reason) | Self::Ask(reason) | Self::Deny(reason)) = self;
        reason
    }

    pub fn is_offered(&self) -> bool {
        !matches!(self, Self::Deny(_))
    }
}

const ROS_MCP_COMMANDS: [&str; 7] = [
    "send_action_goal",
    "cancel_action_goal",
    "publish_once",
    "publish_for_durations",
    "call_service",
    "set_parameter",
    "delete_parameter",
];

/// They redirect later calls, contact any host and read any path.
const ROS_MCP_REACHING_OUT: [&str; 3] = ["connect_to_robot", "ping_robots", "view_saved_image"];

pub fn decide(mode: Mode, tool: &Tool, settings: &Settings) -> Decision {
    let default = by_default(mode, tool, settings);
    if !default.is_offered() {
        return default;
    }
    let narrowed = if mode == Mode::Plan { &settings.modes.plan } else { &settings.modes.run };
    let is_named = |patterns: &Vec<String>| matches(patterns, &tool.offered_as) || matches(patterns, &tool.name);
    if !narrowed.allowed_tools.as_ref().is_none_or(is_named) {
        return Decision::Deny(format!("It is not among allowed_tools of [modes.{}] in cellpilot.toml.", mode.name()));
    }
    let set_to = |value: &str| format!("It is set to \"{value}\" under [tools] in cellpilot.toml.");
    match settings.tools.get(&tool.offered_as) {
        Some(Permission::Off) => Decision::Deny(set_to("off")),
        Some(Permission::Ask) => Decision::Ask(set_to("ask")),
        Some(Permission::Allow) => Decision::Allow(set_to("allow")),
        None => default,
    }
}

fn matches(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| WildMatch::new(pattern).matches(name))
}

fn by_default(mode: Mode, tool: &Tool, settings: &Settings) -> Decision {
    let only_in_run = |what: &str, asked: &str| match mode {
        Mode::Plan => {
            Decision::Deny(format!("{what}, so Plan mode blocks it. Only the operator can switch to Run mode."))
        }
        Mode::Run => Decision::Ask(asked.into()),
    };
    let name = tool.name.as_str();
    match &tool.source {
        Source::Local(LocalTool::ExecuteQueue) => {
            only_in_run("It moves the robot", "It needs the operator's approval.")
        }
        Source::Local(_) => Decision::Allow("It cannot move the robot.".into()),
        Source::Unusable { why, .. } => Decision::Deny(why.clone()),
        Source::Mcp { is_ros_mcp: true, .. } if ROS_MCP_REACHING_OUT.contains(&name) => {
            Decision::Ask("It can reach other hosts or files.".into())
        }
        Source::Mcp { is_ros_mcp: true, read_only, .. } if ROS_MCP_COMMANDS.contains(&name) || !read_only => {
            Decision::Deny(
                "It can command the robot without approval, so no mode or setting allows it. Propose steps instead."
                    .into(),
            )
        }
        Source::Mcp { read_only: true, .. } => Decision::Allow("Its server marks it read-only.".into()),
        Source::Mcp { destructive: true, .. } => only_in_run("Its server marks it destructive", "It is destructive."),
        Source::Mcp { server, .. } if settings.mcp.get(server).is_some_and(|own| matches(&own.read_only, name)) => {
            Decision::Allow("cellpilot.toml marks it read-only.".into())
        }
        Source::Mcp { .. } => Decision::Ask("It is not marked read-only.".into()),
    }
}
