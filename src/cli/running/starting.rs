//! Running a queue and running a list share these steps: making the cell ready, and saying why nothing was started.

use serde_json::json;

use crate::{
    cli::{
        Unusable,
        console::{Approving, Closed, Console, Interrupted},
        output::{
            hints::{self, how_to_settle},
            print_data, tell,
        },
    },
    messages::{Command, Outcome, Readiness, Refusal, Snapshot},
    queue::Plan,
};

/// Why no run began.
pub struct NotStarted(pub Outcome, pub String);

impl From<Interrupted> for NotStarted {
    fn from(_: Interrupted) -> Self {
        Self(Outcome::Stopped, "Interrupted.".into())
    }
}

impl From<Unusable> for NotStarted {
    fn from(why: Unusable) -> Self {
        Self(Outcome::Failed, why.to_string())
    }
}

/// Checks that the cell would admit the plan, which is the draft's or that of the next job. Unless `yes` is set, it
/// asks about another client's goal or a wrong tool.
pub fn make_ready(
    console: &mut Console,
    plan: &Plan,
    obstacle: impl Fn(&Readiness) -> Option<Refusal>,
    yes: bool,
) -> Result<(), NotStarted> {
    let refused = |why: &dyn ToString| NotStarted(Outcome::Failed, why.to_string());
    if console.connect()?.cell.busy
        && !yes
        && console.confirm("The cell is busy with another client's goal. Cancel that goal?", |now| now.cell.busy)?
    {
        console.send(Command::Stop);
        tell("Waiting for that goal to end.");
        let snapshot = console.wait_for(|snapshot| !snapshot.cell.busy || snapshot.notice.is_some())?;
        snapshot.notice.iter().for_each(tell);
    }
    match obstacle(&console.connect()?.readiness) {
        None => {}
        Some(refusal @ Refusal::WrongTool { .. }) if !yes => {
            let tool = plan.start_tool().to_owned();
            if !console.confirm(&format!("{refusal} Was it changed to {tool} by hand?"), |_| true)? {
                return Err(refused(&refusal));
            }
            console.send(Command::DeclareTool { tool });
        }
        Some(refusal @ Refusal::WrongTool { .. }) => {
            return Err(refused(&format!("{refusal} {}", how_to_settle(&plan.target))));
        }
        Some(refusal) => return Err(refused(&refusal)),
    }
    Ok(())
}

pub fn how_to_approve(approving: Approving) -> &'static str {
    if approving.yes { "Answer at a terminal." } else { "Answer at a terminal, or pass --yes." }
}

/// Ends the command while its work goes on at the server.
pub fn leave_running(console: Console, as_json: bool) -> bool {
    let Closed { state, run, .. } = console.close();
    let (link, run) = (state.plan.target.link.name(), run.map(|run| run.id));
    let server = hints::SERVER.get().map_or("URL", String::as_str);
    tell(format_args!("It goes on unattended. To stop it: cellpilot stop --connect {server}"));
    if as_json {
        print_data(json!({"event": "left_running", "link": link, "run": run}));
    }
    true
}

pub fn say_end_is_unknown() -> Option<String> {
    let why = "This command did not see the run end, and it may still be going on. The history will tell.";
    tell(why);
    Some(why.into())
}

pub fn say_why_not_started(NotStarted(outcome, why): NotStarted, snapshot: &Snapshot) -> (Outcome, Option<String>) {
    tell(format_args!("{why} Nothing was sent."));
    if snapshot.readiness.doubt.is_some() {
        tell(how_to_settle(&snapshot.plan.target));
    }
    (outcome, Some(why))
}
