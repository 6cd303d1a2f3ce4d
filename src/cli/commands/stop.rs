//! `cellpilot stop` sends Stop to a server, and waits until the cell says that the run has ended.

use std::time::Duration;

use serde_json::json;

use crate::{
    cli::{
        CommandResult,
        console::{
            Console,
            backend::{Backend, Remote},
        },
        output::{print_data, tell},
    },
    messages::{HELD_AFTER_STOP, Refusal, Snapshot},
    motion::widest_move,
};

/// The pendant can move the arm without a goal, so the joints are watched for this long. The arm counts as moving if a
/// joint changes by more than `LEAST_MOVE` degrees or millimetres.
const WATCH_JOINTS_FOR: Duration = Duration::from_millis(500);
const LEAST_MOVE: f64 = 0.1;

pub fn stop(remote: Remote, as_json: bool) -> CommandResult {
    remote.address.stop().map_err(|error| format!("{error}. Stop may not have reached the cell. Use the pendant"))?;
    tell("The server has taken Stop. This is not an emergency stop: the motion under way may finish.");
    let mut console = Console::start(Backend::Server(remote), false)?;
    _ = console.wait_for(|state| state.live_run().is_none_or(|run| !run.stopping || run.is_held_after_stop()));
    _ = console.connect();
    let joints = |state: &Snapshot| state.cell.live_joints().map(<[f64]>::to_vec);
    let before = joints(&console.client.snapshot());
    std::thread::sleep(WATCH_JOINTS_FOR);
    let is_connected = console.client.is_alive();
    let state = console.close().state;
    let sliding = &state.plan.target.cell.sliding;
    let is_moving =
        before.zip(joints(&state)).is_some_and(|(before, now)| widest_move(&before, &now, sliding) > LEAST_MOVE);
    let why_not = match (state.live_run(), &state.readiness.not_at_rest) {
        _ if !is_connected => Some("The connection to the server was lost.".into()),
        (Some(run), _) if run.is_held_after_stop() => Some(HELD_AFTER_STOP.into()),
        (Some(run), _) => Some(format!("Run {} has not ended.", run.id)),
        (None, Some(Refusal::Busy)) => Some("The cell is still busy with another program's goal.".into()),
        (None, Some(Refusal::InDoubt(doubts))) => Some(doubts.join(" ")),
        (None, Some(refusal)) => Some(refusal.to_string()),
        (None, None) => is_moving.then(|| "Its joints are still moving.".into()),
    };
    let ending = state.run.as_ref().and_then(|run| Some((run.id, run.ending.as_ref()?.outcome)));
    match (&why_not, ending) {
        (Some(why), _) => tell(format_args!("The arm is not known to be at rest. {why}")),
        (None, Some((id, outcome))) => tell(format_args!("No run is live. The last was run {id}: {}.", outcome.name())),
        (None, None) => tell("No run is live."),
    }
    if as_json {
        let (link, run) = (state.plan.target.link.name(), state.run.as_ref().map(|run| run.id));
        let outcome = ending.map(|(_, outcome)| outcome);
        print_data(json!({"link": link, "at_rest": why_not.is_none(), "why": why_not, "run": run, "outcome": outcome}));
    }
    Ok(why_not.is_none())
}
