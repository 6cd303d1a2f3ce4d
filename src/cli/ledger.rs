//! `cellpilot ledger` shows what the cell is believed to hold, what is in doubt, and which runs are unfinished. Its
//! subcommands settle the doubts or give up a run.

use super::{
    Unusable, Verdict,
    console::Console,
    hints::{how_to_settle, link_flag},
    output::{print, print_data, tell},
};
use crate::{
    cell::NO_TOOL,
    host::{Config, read_history_alone},
    messages::{CellAndLink, Command, HistoryQuery, LedgerReport},
    queue::{CannotContinue, Link, RunId, Target},
    text,
};
use std::path::Path;

use serde_json::json;

pub fn show(home: &Path, target: &Target, as_json: bool) -> Verdict {
    let read = |of| read_history_alone(home, HistoryQuery::Ledger(of)).and_then(LedgerReport::try_from);
    let LedgerReport { ledger, unfinished } = read(CellAndLink::of(target))?;
    if as_json {
        let runs =
            unfinished.iter().map(|run| json!({"run": run.id, "completed": run.completed, "total": run.total()}));
        print_data(json!({
            "cell": target.cell.name, "link": target.link.name(), "tool": ledger.tool, "doubts": ledger.doubts,
            "unfinished": runs.collect::<Vec<_>>(),
        }));
    } else {
        print(format_args!("{}, on {}", target.cell.name, target.link.in_words()));
        if target.cell.has_tools() {
            print(format_args!("Tool: {}", ledger.tool.as_deref().unwrap_or("not known")));
        }
        ledger.doubts.iter().for_each(|doubt| print(format_args!("In doubt: {doubt}")));
        print(if ledger.doubts.is_empty() { "Nothing is in doubt.".into() } else { how_to_settle(target) });
        for run in &unfinished {
            let steps = text::count(run.total(), "step");
            print(format_args!(
                "Unfinished: run {}, with {} of {steps} completed ({})",
                run.id, run.completed, run.title
            ));
        }
    }
    // Someone who forgot --ros must not come away thinking that all is well with the real cell.
    let real = CellAndLink { link: "ros".into(), ..CellAndLink::of(target) };
    if target.link == Link::Simulator && !read(real)?.ledger.doubts.is_empty() {
        tell("This is the simulator's ledger. The real robot has doubts of its own: pass --ros to see them.");
    }
    Ok(true)
}

pub fn settle(config: Config, tool: Option<&str>, as_json: bool) -> Verdict {
    let cell = &config.supervisor.target.cell;
    let tool = tool.or((!cell.has_tools()).then_some(NO_TOOL)).filter(|tool| cell.tools.contains_key(*tool));
    let tool = tool.ok_or_else(|| format!("--tool must name the fitted tool: {}", text::list(cell.tools.keys())))?;
    change(config, Command::Settle { tool: tool.to_owned() }, as_json)
}

pub fn give_up(config: Config, run: RunId, as_json: bool) -> Verdict {
    change(config, Command::GiveUp { run }, as_json)
}

pub fn require_unfinished(target: &Target, run: RunId) -> Result<(), Unusable> {
    if target.unfinished.iter().any(|it| it.id == run) {
        return Ok(());
    }
    let list = format!("cellpilot ledger{}", link_flag(target));
    Err(format!("{} `{list}` lists the unfinished runs.", CannotContinue::NotUnfinished(run)).into())
}

/// Changes the ledger through the supervisor, which knows whether the cell is still busy and which tool it reports.
fn change(mut config: Config, command: Command, as_json: bool) -> Verdict {
    let (home, target) = (config.supervisor.project.home.clone(), config.supervisor.target.clone());
    config.supervisor.keeps_journal = true;
    let mut console = Console::start(config, false)?;
    if let Command::GiveUp { run } = command {
        require_unfinished(&target, run)?;
    }
    if matches!(command, Command::Settle { .. }) && console.connect().is_err() {
        return Ok(false);
    }
    console.send(command);
    let snapshot = console.close();
    if let Some(refusal) = &snapshot.notice {
        tell(format_args!("{refusal} The ledger is unchanged."));
    }
    Ok(snapshot.notice.is_none() && snapshot.store_error.is_none() && show(&home, &target, as_json)?)
}
