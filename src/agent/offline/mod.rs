//! The offline planner: fixed rules, not a language model. It answers in a model's place, so its
//! calls pass the same gate. Each answer depends only on the request and the results since.

mod declared;
mod grammar;
mod steps;

use genai::chat::{ChatMessage, ChatRole};
use grammar::Order;
use serde_json::{Value, json};

use super::{ModelEvent, ModelRequest, Reply};
use crate::{
    cell::{Cell, RackKind},
    text,
    tools::LocalTool,
};

const BUILT_IN_CLAUSES: &str = "- `move to POSE`, `move 20 mm up`
- `pick sample 3`, `place it at tag 30`, `put it back`
- `for samples 1 to 12: pick it up, place it at tag 30, pick it up, put it back`
- `grip`, `release`, `look for tag 3`
- `change to TOOL`, `dock the tool`
- `pick up tip A4`, `draw 40% from vial A2`, `dispense`, `eject the tip`
";

fn help(cell: &Cell) -> String {
    let own: String = declared::examples(cell).map(|example| format!("- `{example}`\n")).collect();
    let built_in = if cell.has_orchestrator { BUILT_IN_CLAUSES } else { "" };
    format!(
        "I am a set of rules, not a language model. I understand these, joined by commas or \"then\":\n\n{own}{built_in}\
         - `wait 90 s`, `ask me \"Ready?\"`\n- `clear the queue`, `show the queue`, `run`\n\n\
         Begin with `also` to add to the queue."
    )
}

enum Move {
    Call(LocalTool, Value),
    Say(String),
}

pub fn answer(request: &ModelRequest, tell: &impl Fn(ModelEvent)) -> Reply {
    let turn = request.messages.iter().rposition(|message| message.role == ChatRole::User).unwrap_or(0);
    let results: Vec<Value> = request.messages[turn..]
        .iter()
        .flat_map(|message| message.content.tool_responses())
        .map(|result| serde_json::from_str(&result.content).unwrap_or_default())
        .collect();
    let words = request.messages.get(turn).and_then(|message| message.content.first_text()).unwrap_or_default();
    match converse(words, request, results.into_iter()).map_or_else(|next| next, Move::Say) {
        Move::Call(tool, arguments) => {
            Reply::of_calls([(format!("offline_{}", request.messages.len()), tool.name().to_owned(), arguments)])
        }
        Move::Say(text) => {
            tell(ModelEvent::Text(text.clone()));
            Reply { message: ChatMessage::assistant(text), tokens: Default::default() }
        }
    }
}

/// Replays the turn from its start. The first call that has no result yet is the next move.
fn converse(words: &str, request: &ModelRequest, mut results: impl Iterator<Item = Value>) -> Result<String, Move> {
    let mut call = |tool: LocalTool, arguments: Value| {
        // Refused for edits that it had not read, it has now been sent them. The request stands, and Reject undoes it.
        let result = results.find(|result| result["queue_now"].is_null()).ok_or(Move::Call(tool, arguments))?;
        match result["error"].as_str().filter(|_| result["outcome"].is_null()) {
            Some(error) => Err(Move::Say(format!("{error}{}", findings(&result)))),
            None => Ok(result),
        }
    };
    let order = Order::parse(words, &request.cell)
        .map_err(|unclear| Move::Say(format!("{unclear} The queue is unchanged.\n\n{}", help(&request.cell))))?;
    let mut said = Vec::new();
    // With steps to add, the proposal replaces the queue, or leaves it if they are faulty.
    let appends = order.appends && !order.clears;
    if order.clears && order.actions.is_empty() {
        call(LocalTool::ClearProposedTasks, json!({}))?;
        said.push("I cleared the queue.".to_owned());
    }
    if !order.actions.is_empty() {
        let queue = if appends { call(LocalTool::GetCurrentTasks, json!({}))? } else { Value::Null };
        let known_tool = match queue["end_gripper"].as_str() {
            Some(tool) => Some(tool.to_owned()),
            None => call(LocalTool::GetCell, json!({}))?["fitted_tool"].as_str().map(str::to_owned),
        };
        let built = steps::build(&order, &request.cell, known_tool.as_deref()).map_err(Move::Say)?;
        let mut arguments = json!({"tasks": built.tasks, "replace": !appends});
        if queue["end_gripper"].is_null() {
            arguments["start_gripper"] = json!(built.start_tool);
        }
        let result = call(LocalTool::ProposeTasks, arguments)?;
        let steps = match order.samples.clone() {
            Some(samples) => format!("a routine for {}", text::count(samples.count(), "sample")),
            None => text::count(built.tasks.len(), "step"),
        };
        let assumed = format!(" The cell does not know its tool, so I assumed **{}**.", built.start_tool);
        said.push(format!(
            "I queued **{steps}**.{}{}",
            if known_tool.is_none() { &assumed } else { "" },
            findings(&result)
        ));
    }
    if order.shows {
        let queue = call(LocalTool::GetCurrentTasks, json!({}))?;
        let approval = if queue["approved"] == true { "approved" } else { "not approved" };
        let steps = text::count(queue["rows"].as_u64().unwrap_or(0) as usize, "step");
        said.push(format!("The queue has {steps} and is {approval}.{}", findings(&queue)));
    }
    let can_run = request.tools.iter().any(|tool| tool.offered_as == LocalTool::ExecuteQueue.name());
    if order.runs && can_run {
        said.push(outcome(&call(LocalTool::ExecuteQueue, json!({}))?));
    } else if order.runs {
        said.push("I cannot run it in this mode. Approve the queue and press Run, or switch me to Run mode.".into());
    } else if !order.actions.is_empty() {
        said.push("Nothing moves until you approve the queue and press Run.".into());
    }
    Ok(if said.is_empty() { help(&request.cell) } else { said.join("\n\n") })
}

fn findings(result: &Value) -> String {
    let lines = result["findings"].as_array().into_iter().flatten().map(|finding| {
        let step = finding["step"].as_u64().map(|step| format!("Step {step}: ")).unwrap_or_default();
        format!("\n- {step}{}", finding["message"].as_str().unwrap_or_default())
    });
    lines.collect()
}

fn outcome(result: &Value) -> String {
    let outcome = match result["outcome"].as_str().unwrap_or_default() {
        "succeeded" => "The run **succeeded**",
        "failed" => "The run **failed**",
        "stopped" => "The run was **stopped**",
        _ => "The run's outcome is **unknown**",
    };
    let error = result["error"].as_str().unwrap_or_default();
    format!("{outcome}: {} of {} steps completed. {error}", result["completed"], result["total"]).trim_end().to_owned()
}

/// Requests that the planner understands in this cell.
pub fn examples(cell: &Cell) -> Vec<String> {
    let pose = cell.in_registry("home").or(cell.poses.keys().next().map(String::as_str));
    let tag =
        |stocked: bool, nth: usize| cell.stations.iter().find(|station| station.stocked == stocked)?.tags.get(nth);
    let has_racks = RackKind::ALL.iter().all(|kind| cell.rack(*kind).is_some());
    let stocked = cell.stations.iter().find(|it| it.stocked).and_then(|it| it.tags.first().zip(it.tags.last()));
    let transfer = pose.zip(tag(true, 2)).zip(tag(false, 0));
    let examples = [
        transfer.map(|((pose, from), to)| format!("Move to {pose}, pick sample {from}, place it at tag {to}")),
        stocked.zip(tag(false, 0)).map(|((first, last), to)| {
            format!(
                "For samples {first} to {last}: pick it up, place it at tag {to}, wait 5 s, pick it up, put it back"
            )
        }),
        has_racks.then(|| "Pick up tip A1, draw 40% from vial A1".to_owned()),
        pose.map(|pose| format!("Move to {pose}, then move 20 mm backward")),
    ];
    examples.into_iter().flatten().filter(|_| cell.has_orchestrator).chain(declared::examples(cell).take(4)).collect()
}
