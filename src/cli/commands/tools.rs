//! `cellpilot tools` lists each of the agent's tools, with the gate's decision (allow, ask or deny) and its reason.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::{
    cli::{
        CommandResult,
        console::{Console, Interrupted, backend::Backend},
        output::{print, print_data, tell},
    },
    messages::Snapshot,
    project::Chain,
    queue::Link,
    tools::{ServerStatus, decide},
};

pub fn tools(mut backend: Backend, as_json: bool) -> CommandResult {
    if let Backend::Own(config) = &mut backend {
        // The gate does not depend on the link, so there is no reason to join a ROS network.
        config.supervisor.target.link = Link::Simulator;
        config.servers = config.supervisor.project.mcp_servers()?;
    }
    let mut console = Console::start(backend, false)?;
    let Ok(snapshot) = await_servers(&mut console, None) else { return Ok(false) };
    let decided =
        snapshot.agent.tools.tools.iter().map(|tool| (tool, decide(&snapshot.situation(Chain::Talking), tool)));
    if as_json {
        print_data(Value::from_iter(decided.map(|(tool, decision)| {
            json!({
                "server": tool.server(), "name": tool.name, "decision": decision.name(), "reason": decision.reason(),
                "offered_as": tool.offered_as,
            })
        })));
    } else {
        let width = snapshot.agent.tools.tools.iter().map(|tool| tool.offered_as.len()).max().unwrap_or(0);
        decided
            .for_each(|(tool, it)| print(format_args!("{:5}  {:width$}  {}", it.name(), tool.offered_as, it.reason())));
    }
    Ok(true)
}

/// Waits until every MCP server has started or failed, or for `patience` at most, and says what it is waiting for.
pub fn await_servers(console: &mut Console, patience: Option<Duration>) -> Result<Arc<Snapshot>, Interrupted> {
    const SILENCE: Duration = Duration::from_secs(2);
    let began = Instant::now();
    let mut wait = |longest: Option<Duration>| {
        console
            .wait_for(|now| !now.agent.tools.is_starting() || longest.is_some_and(|longest| began.elapsed() >= longest))
    };
    for (server, _) in wait(Some(SILENCE))?.agent.tools.servers.iter().filter(|(_, it)| **it == ServerStatus::Starting)
    {
        tell(format_args!("Waiting for the MCP server {server} to start."));
    }
    let snapshot = wait(patience)?;
    for (server, status) in &snapshot.agent.tools.servers {
        match status {
            ServerStatus::Failed(cause) => tell(format_args!("The MCP server {server} is not available. {cause}")),
            ServerStatus::Starting => {
                tell(format_args!("The MCP server {server} has not started yet. Going on without it."))
            }
            ServerStatus::Ready | ServerStatus::Stopped => {}
        }
    }
    Ok(snapshot)
}
