//! `cellpilot tools`.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    Verdict,
    console::{Console, Interrupted},
    print, tell,
};
use crate::{
    engine::{Config, Snapshot},
    project::Chain,
    queue::Link,
    tools::{ServerStatus, decide},
};

pub fn tools(mut config: Config, as_json: bool) -> Verdict {
    // The gate does not depend on the link, so there is no reason to join a ROS network.
    config.target.link = Link::Simulator;
    config.servers = config.project.mcp_servers()?;
    let mut console = Console::start(config, false)?;
    let Ok(snapshot) = await_servers(&mut console) else { return Ok(false) };
    let decided = snapshot.tools.tools.iter().map(|tool| (tool, decide(&snapshot.situation(Chain::Talking), tool)));
    if as_json {
        print(Value::from_iter(decided.map(|(tool, decision)| {
            json!({
                "server": tool.server(), "name": tool.name, "decision": decision.name(), "reason": decision.reason(),
                "offered_as": tool.offered_as,
            })
        })));
    } else {
        let width = snapshot.tools.tools.iter().map(|tool| tool.offered_as.len()).max().unwrap_or(0);
        decided
            .for_each(|(tool, it)| print(format_args!("{:5}  {:width$}  {}", it.name(), tool.offered_as, it.reason())));
    }
    Ok(true)
}

pub fn await_servers(console: &mut Console) -> Result<Arc<Snapshot>, Interrupted> {
    let snapshot = console.wait_for(|snapshot| !snapshot.tools.is_starting())?;
    for (server, status) in &snapshot.tools.servers {
        if let ServerStatus::Failed(cause) = status {
            tell(format_args!("The MCP server {server} is not available. {cause}"));
        }
    }
    Ok(snapshot)
}
