//! The gate decides whether a tool is allowed, needs the operator's yes, or is denied. It is asked when tools are
//! offered to the model, and again for each call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::{Choices, LocalGroup, LocalTool, Source, Tool};
use crate::project::{Chain, Permission, Settings};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Mode {
    #[default]
    Plan,
    Run,
}

impl Mode {
    pub fn name(self) -> &'static str {
        if self == Self::Plan { "plan" } else { "run" }
    }

    pub fn explained(self) -> &'static str {
        match self {
            Self::Plan => "Plan mode: the agent can only propose.",
            Self::Run => "Run mode: the agent can also ask to run the queue.",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    Main,
    Subagent,
    /// An agent in another program. It has no part in the chat, so the chat's choices do not apply to it.
    Outside,
}

/// All that a decision depends on, apart from the tool.
#[derive(Debug, Clone, Copy)]
pub struct Situation<'a> {
    pub mode: Mode,
    pub chain: Chain,
    pub caller: Caller,
    pub settings: &'a Settings,
    pub choices: &'a Choices,
}

impl Situation<'_> {
    /// Why the tool is out of reach whatever this chat chooses, if it is.
    pub fn blocks(&self, tool: &Tool) -> Option<String> {
        if let Decision::Deny(why) = by_default(self.mode, tool, self.settings) {
            return Some(why);
        }
        let is_internal = matches!(tool.source, Source::Local(tool) if tool.group() == LocalGroup::Thinking);
        let narrowed = if self.mode == Mode::Plan { &self.settings.modes.plan } else { &self.settings.modes.run };
        let is_named = |patterns: &Vec<String>| matches(patterns, &tool.offered_as) || matches(patterns, &tool.name);
        Some(match self.caller {
            _ if self.is_in_background() && !only_reads(tool, self.settings) => {
                "Thinking and sub-agents can only read.".into()
            }
            Caller::Subagent if tool.source == Source::Local(LocalTool::AskSubagents) => {
                "A sub-agent cannot start others.".into()
            }
            Caller::Outside if !matches!(tool.source, Source::Local(tool) if tool.is_for_outside_agents()) => {
                "Only cellpilot's own agent has it.".into()
            }
            _ if is_internal && !self.is_in_background() => "Only the thinking chain has it.".into(),
            _ if narrowed.allowed_tools.as_ref().is_none_or(is_named) => return None,
            _ => format!("It is not among allowed_tools of [modes.{}] in cellpilot.toml.", self.mode.name()),
        })
    }

    fn is_in_background(&self) -> bool {
        self.chain == Chain::Thinking || self.caller == Caller::Subagent
    }
}

/// The gate's answer. Each variant holds the reason, for the model and the operator alike.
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

/// These ros-mcp tools can redirect later calls, contact any host or read any path.
const ROS_MCP_REACHING_OUT: [&str; 3] = ["connect_to_robot", "ping_robots", "view_saved_image"];

pub fn decide(situation: &Situation, tool: &Tool) -> Decision {
    let Situation { mode, settings, caller, .. } = *situation;
    let no_choices = Choices::default();
    let choices = if caller == Caller::Outside { &no_choices } else { situation.choices };
    if let Some(why) = situation.blocks(tool) {
        return Decision::Deny(why);
    }
    if choices.unticked_tools.contains(&tool.offered_as) {
        return Decision::Deny("It is unticked for this chat, under Tools.".into());
    }
    let group = tool.group();
    let followed = if let Source::Local(tool) = tool.source { tool.follows() } else { None };
    let restriction =
        followed.and_then(|it| settings.tools.get(it.name()).copied()).filter(|it| *it != Permission::Allow);
    let in_project = settings.tools.get(&tool.offered_as).copied().or(group.in_project(settings)).or(restriction);
    let chosen = choices.permission(&group).map(|value| (value, "for this chat, under Tools"));
    let decision = match chosen.or(in_project.map(|value| (value, "in cellpilot.toml"))) {
        None => by_default(mode, tool, settings),
        Some((value, place)) => {
            let reason = format!("It is set to {} {place}.", value.name());
            match value {
                Permission::Off => Decision::Deny(reason),
                Permission::Ask => Decision::Ask(reason),
                Permission::Allow => Decision::Allow(reason),
            }
        }
    };
    match decision {
        Decision::Ask(_) if situation.is_in_background() => {
            Decision::Deny("It needs the operator's permission, which only the main chat can ask for.".into())
        }
        // `execute_queue` is exempt, since the operator's approval of the run takes the place of a prompt.
        Decision::Ask(_) if caller == Caller::Outside && tool.source != Source::Local(LocalTool::ExecuteQueue) => {
            Decision::Deny("It needs the operator's yes, which an outside agent cannot ask for.".into())
        }
        decision => decision,
    }
}

fn only_reads(tool: &Tool, settings: &Settings) -> bool {
    match &tool.source {
        Source::Local(tool) => tool.only_reads(),
        Source::Mcp { is_ros_mcp: true, read_only, .. } => *read_only && tool.name != "connect_to_robot",
        Source::Mcp { server, read_only, destructive, .. } => {
            *read_only
                || (!destructive && settings.mcp.get(server).is_some_and(|own| matches(&own.read_only, &tool.name)))
        }
        Source::Unusable { .. } => false,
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
        Source::Local(LocalTool::EnterPlanMode) if mode == Mode::Plan => {
            Decision::Deny("This is Plan mode already.".into())
        }
        Source::Local(LocalTool::LookAtCamera) => Decision::Ask("It sends the camera's picture to the model.".into()),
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
        Source::Mcp { .. } if only_reads(tool, settings) => {
            Decision::Allow("cellpilot.toml marks it read-only.".into())
        }
        Source::Mcp { .. } => Decision::Ask("It is not marked read-only.".into()),
    }
}
