//! `cellpilot doctor` tries each thing that cellpilot depends on, and says what is wrong with it.

use serde_json::{Value, json};
use std::{collections::BTreeMap, sync::Arc};

use super::tools::await_servers;
use crate::{
    cli::{
        CommandResult, Unusable,
        console::{Console, backend::Backend},
        output::{print, print_data},
    },
    host::{Config, read_history_alone},
    messages::{Command, HistoryQuery, LinkState, Refusal, RosGraph, Snapshot},
    project::Instructions,
    queue::Link,
    setup::diagnose_graph,
    text,
    tools::ServerStatus,
};

/// What was checked, and what was found.
type Check = (String, Result<String, String>);

pub fn doctor(backend: Result<Backend, Unusable>, as_json: bool) -> CommandResult {
    let mut checks = Vec::new();
    match backend {
        Ok(backend) => {
            if let Backend::Own(config) = &backend {
                examine_files(config, &mut checks);
            }
            examine_running(backend, &mut checks);
        }
        Err(error) => checks.push(("files".to_owned(), Err(error.to_string()))),
    }
    let is_fine = checks.iter().all(|(_, found)| found.is_ok());
    let lines =
        checks.into_iter().map(|(check, found)| (check, found.is_ok(), found.unwrap_or_else(|problem| problem)));
    if as_json {
        print_data(Value::from_iter(
            lines.map(|(check, ok, detail)| json!({"check": check, "ok": ok, "detail": detail})),
        ));
    } else {
        lines.for_each(|(check, ok, detail)| {
            print(format_args!("{:7}  {check}: {detail}", if ok { "ok" } else { "PROBLEM" }))
        });
    }
    Ok(is_fine)
}

fn examine_files(config: &Config, checks: &mut Vec<Check>) {
    let mut add = |check: &str, found| checks.push((check.to_owned(), found));
    let (project, cell) = (&config.supervisor.project, &config.supervisor.target.cell);
    add("settings", Ok(project.folder.display().to_string()));
    let misfits: Vec<_> =
        cell.poses.iter().filter(|(_, pose)| pose.len() != cell.joints.len()).map(|(name, _)| name).collect();
    let facts = format!(
        "{}, with {} and {}",
        cell.path.display(),
        if cell.has_tools() {
            text::count(cell.tools.len(), "tool")
        } else {
            text::count(cell.declared.len(), "step type")
        },
        text::count(cell.poses.len(), "pose")
    );
    add(
        "cell",
        if misfits.is_empty() {
            Ok(facts)
        } else {
            Err(format!("these poses do not fit the arm's joints: {}", text::list(misfits)))
        },
    );
    if cell.look_like_radians(&cell.poses) {
        add("poses", Ok("Every angle is within ±6.28, which looks like radians. They are read as degrees.".into()));
    }
    for notice in &cell.geometry_notices {
        add(
            "geometry",
            if cell.unreadable_geometry.contains(notice) { Err(notice.clone()) } else { Ok(notice.clone()) },
        );
    }
    let history =
        config.history_error.clone().map_or_else(|| read_history_alone(&project.home, HistoryQuery::CheckPages), Err);
    add("history", history.map(|_| project.home.display().to_string()).map_err(|error| error.to_string()));
    let Instructions { files, skills } = Instructions::load(&project.folder);
    files.into_iter().chain(skills).for_each(|file| {
        add(
            &format!("instructions {}", file.name),
            file.text.map(|_| "readable".into()).map_err(|error| error.to_string()),
        )
    });
    for webhook in &project.settings.notify {
        let found = webhook.url().map(|_| "it holds a URL. A run on the simulator tries it".into());
        add(&format!("webhook {}", webhook.url_env), found.map_err(|error| error.to_string()));
    }
    add("model", config.model.probe(cell.clone()).map_err(|error| error.to_string()));
}

fn examine_running(backend: Backend, checks: &mut Vec<Check>) {
    let mut add = |check: &str, found: Result<String, String>| checks.push((check.to_owned(), found));
    let is_server = matches!(backend, Backend::Server(_));
    let can_read_ledger = !matches!(&backend, Backend::Own(config) if config.history_error.is_some());
    let mut console = match Console::start(backend, false) {
        Ok(console) => console,
        Err(error) => return add(if is_server { "server" } else { "link" }, Err(error.to_string())),
    };
    let Ok(state) = await_servers(&mut console, None).and_then(|_| console.connect()) else {
        return add("link", Err("interrupted".into()));
    };
    if is_server {
        let (me, cell) = (console.client.me(), &state.plan.target.cell.name);
        add("server", Ok(format!("it serves {cell}, and knows this token as {} ({})", me.name, me.role.name())));
        let pages = console.client.ask(Command::ReadHistory(HistoryQuery::CheckPages)).map_err(|it| it.to_string());
        add("history", state.store_error.clone().map_or(pages, Err).map(|()| "the server's is sound".into()));
        add("model", Ok(format!("{}, which only doctor at the server tries", state.agent.model_name)));
    }
    let is_simulator = state.plan.target.link == Link::Simulator;
    for (server, status) in &state.agent.tools.servers {
        let tools = state.agent.tools.tools.iter().filter(|tool| tool.server() == Some(server)).count();
        let found = match status {
            ServerStatus::Failed(cause) => Err(cause.clone()),
            ServerStatus::Stopped => Ok("set to off".into()),
            _ => Ok(text::count(tools, "tool")),
        };
        add(&format!("mcp {server}"), found);
    }
    let found = |server: &LinkState, fine: String| match server {
        LinkState::Absent(why) | LinkState::Duplicate(why) | LinkState::Lost(why) => Err(why.clone()),
        _ => Ok(fine),
    };
    let fine = match state.cell.tool().unwrap_or("unknown") {
        _ if is_simulator && is_server => "the simulator".into(),
        _ if is_simulator => "the simulator; pass --ros to check the real cell".into(),
        tool if state.plan.target.cell.has_tools() => format!("the cell is there, and its tool is {tool}"),
        _ => "the cell is there".into(),
    };
    add("link", found(&state.cell.link, fine));
    let mut faults = if is_simulator { BTreeMap::new() } else { faults_in_graph(&console, &state, &mut add) };
    // The survey has taken some seconds, in which a slow signal has had time to be heard.
    let state = console.client.snapshot();
    for (name, server) in &state.cell.servers {
        let check = format!("server {name}");
        add(
            &check,
            faults.remove(&check).map_or_else(|| found(server, "it is there, and its steps fit its type".into()), Err),
        );
    }
    for (name, signal) in state.plan.target.cell.signals.iter().filter(|_| !is_simulator) {
        let check = format!("signal {name}");
        let silent = format!(
            "no reading has come from {} within its stale_seconds. If it is published only when it changes, set latched = true",
            signal.topic
        );
        let reading =
            state.cell.live_reading(name).map(|reading| format!("it reads {}", reading.in_words(&signal.unit)));
        add(&check, faults.remove(&check).map_or_else(|| reading.ok_or(silent), Err));
    }
    if can_read_ledger {
        add(
            "ledger",
            state.readiness.doubt.as_ref().map_or(Ok("nothing is in doubt".into()), |doubt| Err(doubt.to_string())),
        );
    }
    if let Some(joint) = state.cell.disputed_joint() {
        add("joints", Err(Refusal::TwoJointSources(joint.into()).to_string()));
    } else if !faults.contains_key("joints") && state.plan.target.cell.declarations().any(|step| step.needs_joints()) {
        let missing = "some of robot.arm_joints are not on the joint states topic";
        add("joints", state.cell.live_joints().map(|_| "live".into()).ok_or(missing.into()));
    }
    faults.into_iter().for_each(|(check, fault)| add(&check, Err(fault)));
}

/// What a survey of the ROS graph shows to be wrong, by the name of its check.
fn faults_in_graph(
    console: &Console,
    state: &Snapshot,
    add: &mut impl FnMut(&str, Result<String, String>),
) -> BTreeMap<String, String> {
    match console.client.ask::<Arc<RosGraph>>(Command::SurveyGraph) {
        Ok(graph) => return diagnose_graph(&state.plan.target.cell, &state.settings.ros, &graph).into_iter().collect(),
        Err(Refusal::NotAllowed { .. }) => {
            add("graph", Ok("it was not surveyed, since that needs an operator's token".into()))
        }
        Err(refusal) => add("graph", Err(refusal.to_string())),
    }
    BTreeMap::new()
}
