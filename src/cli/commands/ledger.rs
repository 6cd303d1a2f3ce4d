//! `cellpilot ledger` shows what the cell is believed to hold, what is in doubt, and which runs are unfinished. Its
//! subcommands settle the doubts, correct the samples and wells, or give up a run.

use crate::{
    cell::{Cell, NO_TOOL, Well},
    cli::{
        CommandResult, Unusable,
        args::LedgerChange,
        console::{
            Console,
            backend::{Backend, History},
        },
        output::{
            hints::{how_to_correct, how_to_settle, link_flag},
            print, print_data, tell,
        },
    },
    deck::{Correction, Place, WellState},
    messages::{CellAndLink, Command, HistoryQuery, Ledger, LedgerReport, Refusal},
    queue::{CannotContinue, Link, RunId, Target},
    text, visible,
};

use serde_json::json;

pub fn show(history: &History, target: &Target, as_json: bool) -> CommandResult {
    let read = |of| history.read::<LedgerReport>(HistoryQuery::Ledger(of));
    let LedgerReport { ledger, unfinished, moves } = read(CellAndLink::of(target))?;
    if as_json {
        let runs = unfinished
            .iter()
            .map(|run| json!({"run": run.id, "completed": run.count().completed, "total": run.count().total}));
        let mut data = ledger.to_json(&target.cell);
        for sample in data["samples"].as_array_mut().into_iter().flatten() {
            let own = moves.iter().filter(|it| sample["id"] == *it.sample);
            sample["past"] = own.map(|it| json!({"at": it.at, "place": it.place})).collect();
        }
        data["cell"] = json!(target.cell.name);
        data["link"] = json!(target.link.name());
        data["unfinished"] = runs.collect();
        print_data(data);
    } else {
        print(format_args!("{}, on {}", target.cell.name, target.link.in_words()));
        if target.cell.has_tools() {
            print(format_args!("Tool: {}", ledger.tool.as_deref().unwrap_or("not known")));
        }
        show_deck(&ledger, &target.cell);
        let deck_doubts = ledger.deck_doubts(&target.cell.stations);
        for (doubts, advice) in [(&ledger.doubts, how_to_settle(target)), (&deck_doubts, how_to_correct(target))] {
            doubts.iter().for_each(|doubt| print(format_args!("In doubt: {}", visible::in_row(doubt))));
            doubts.first().into_iter().for_each(|_| print(&advice));
        }
        if ledger.doubts.is_empty() && deck_doubts.is_empty() {
            print("Nothing is in doubt.");
        }
        for run in &unfinished {
            let steps = text::count(run.count().total, "step");
            print(format_args!(
                "Unfinished: run {}, with {} of {steps} completed ({})",
                run.id,
                run.count().completed,
                run.title
            ));
        }
    }
    if let History::Server(client) = history
        && let Some(error) = &client.snapshot().store_error
    {
        tell(format_args!("This is the ledger in the server's memory, which it cannot write to its disk. {error}."));
    }
    // Someone who forgot --ros must not come away thinking that all is well with the real cell.
    let real = CellAndLink { link: Link::ROS.into(), ..CellAndLink::of(target) };
    if target.link == Link::Simulator && matches!(history, History::Folder(_)) && !read(real)?.ledger.doubts.is_empty()
    {
        tell("This is the simulator's ledger. The real robot has doubts of its own: pass --ros to see them.");
    }
    Ok(true)
}

fn show_deck(ledger: &Ledger, cell: &Cell) {
    for (name, sample) in ledger.samples.iter() {
        let (place, since) = (sample.whereabouts.in_words(&cell.stations), text::local_milliseconds(sample.since));
        print(visible::in_row(&format!("Sample: {name}, {place}, since {since}")));
    }
    ledger.overstays(&cell.stations).iter().for_each(|overstay| print(visible::in_row(overstay)));
    for rack in cell.grids.keys() {
        let used = text::list(ledger.deck.wells(rack, WellState::Used));
        if !used.is_empty() {
            print(visible::in_row(&format!("Used in the {rack}: {used}")));
        }
    }
    if !ledger.samples.is_empty() || ledger.deck.racks().next().is_some() {
        print("The cell cannot see. This is what its completed steps and your corrections add up to.");
    }
}

fn command_for(change: &LedgerChange, target: &Target, history: &History) -> Result<Command, Unusable> {
    let cell = &target.cell;
    let places =
        |name: &str| cell.station_named(name).map_or_else(|| vec![Place::in_cell(name.trim(), cell)], Place::all_of);
    // The window writes a rack's name with spaces.
    let rack_named =
        |name: &str| cell.grids.keys().find(|own| own.replace('_', " ") == name).map_or(name, |own| own).into();
    Ok(Command::Correct(match change {
        LedgerChange::Settle { tool } => {
            if tool.as_ref().is_some_and(|tool| tool != NO_TOOL) && !cell.has_tools() {
                return Err("this cell has no tools, so leave out --tool".into());
            }
            let tool = tool.as_deref().or((!cell.has_tools()).then_some(NO_TOOL));
            let tool = tool.filter(|tool| cell.tools.contains_key(*tool));
            let tool =
                tool.ok_or_else(|| format!("--tool must name the fitted tool: {}", text::list(cell.tools.keys())))?;
            return Ok(Command::Settle { tool: tool.to_owned() });
        }
        LedgerChange::GiveUp { run } => return Ok(Command::GiveUp { run: *run }),
        LedgerChange::Put { sample, place } => {
            Correction::Put { sample: sample.trim().into(), place: Place::in_cell(place.trim(), cell) }
        }
        LedgerChange::Remove { sample } => Correction::Remove { sample: sample.as_str().into() },
        LedgerChange::Rename { sample, to } => {
            Correction::Rename { sample: sample.as_str().into(), to: to.trim().into() }
        }
        LedgerChange::Clear { place } => Correction::Clear { places: places(place) },
        LedgerChange::Restock { place } => Correction::Restock { places: places(place) },
        LedgerChange::Well { rack, well, state } => {
            let well = Well::from_label(well).ok_or_else(|| format!("\"{well}\" is not a well, such as A4"))?;
            Correction::SetWell { rack: rack_named(rack), well, is_used: state == "used" }
        }
        LedgerChange::Confirm => Correction::Confirm,
        LedgerChange::Refill { rack } => Correction::Refill { rack: rack_named(rack) },
        LedgerChange::Tip { state } => {
            let report: LedgerReport = history.read(HistoryQuery::Ledger(CellAndLink::of(target)))?;
            let tool = report.ledger.tool.ok_or("the ledger does not know the tool. Settle that first")?;
            let tool =
                Some(tool).filter(|tool| target.cell.kind().takes_tips(tool)).ok_or("the fitted tool takes no tips")?;
            Correction::SetTip { tool: tool.into(), is_on: state == "on" }
        }
    }))
}

pub fn require_unfinished(target: &Target, run: RunId) -> Result<(), Unusable> {
    if target.unfinished.iter().any(|it| it.id == run) {
        return Ok(());
    }
    let list = format!("cellpilot ledger{}", link_flag(target));
    Err(format!("{} `{list}` lists the unfinished runs.", CannotContinue::NotUnfinished(run)).into())
}

/// Changes the ledger through the supervisor, which knows whether the cell is still busy and which tool it reports.
pub fn change(mut backend: Backend, change: &LedgerChange, as_json: bool) -> CommandResult {
    let (history, target) = (backend.history()?, backend.target()?);
    let command = command_for(change, &target, &history)?;
    if let Some(setup) = backend.setup() {
        setup.keeps_journal = true;
        // Otherwise the simulator would start with its default tool, and write that tool into the ledger.
        setup.simulator_tool.take_if(|_| matches!(command, Command::Correct(_)));
    }
    let mut console = Console::start(backend, false)?;
    if let Command::GiveUp { run } = command {
        require_unfinished(&target, run)?;
    }
    if matches!(command, Command::Settle { .. }) && console.connect().is_err() {
        return Ok(false);
    }
    let changed = console.take_control().and_then(|()| Ok(console.client.ask::<()>(command)?));
    let state = console.close().state;
    if let Err(refusal) = &changed {
        let may_have = matches!(refusal.downcast_ref(), Some(Refusal::AnswerLost | Refusal::NotStored { .. }));
        tell(format_args!("{refusal}{}", if may_have { "" } else { " The ledger is unchanged." }));
    }
    Ok(changed.is_ok() && state.store_error.is_none() && show(&history, &state.plan.target, as_json)?)
}
