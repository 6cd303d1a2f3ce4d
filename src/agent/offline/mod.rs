//! The offline planner is a set of fixed rules, not a language model. It answers in a model's place, so its calls pass
//! the same gate. Each answer depends only on the request and on the tool results that followed it.

mod grammar;
mod protocols;

use super::{ModelEvent, ModelRequest, Reply};
use crate::{
    cell::Cell,
    cell_kinds::{Phrase, phrase_help},
    text,
    tools::LocalTool,
};
use genai::chat::{ChatMessage, ChatRole};
use grammar::Order;
use protocols::JobsOrder;
use serde_json::{Value, json};

fn help(cell: &Cell) -> String {
    format!(
        "I am a set of rules, not a language model. I understand these, joined by commas or \"then\":\n\n{}\
         - `clear the queue`, `show the queue`, `run`\n{}\nBegin with `also` to add to the queue.",
        phrase_help(cell),
        protocols::HELP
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
    // The operator's words follow the state note.
    let words = request.messages.get(turn).and_then(|message| message.content.texts().pop()).unwrap_or_default();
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
        // A call that was refused over unread edits is made again, because the refusal included those edits. The
        // operator's request still stands, and Reject can undo it.
        let result = results.find(|result| result["queue_now"].is_null()).ok_or(Move::Call(tool, arguments))?;
        match result["error"].as_str().filter(|_| result["outcome"].is_null()) {
            Some(error) => Err(Move::Say(format!("{error}{}", findings(&result)))),
            None => Ok(result),
        }
    };
    if let Some(order) = JobsOrder::parse(words) {
        let arguments = order.arguments(&call(LocalTool::ListProtocols, json!({}))?);
        let arguments = arguments.map_err(|unclear| Move::Say(format!("{unclear} No job was added.")))?;
        let added = call(LocalTool::ProposeJobs, arguments)?["added"].as_u64().unwrap_or(0);
        let jobs = text::count(added as usize, "job");
        return Ok(format!("I added **{jobs}**.\n\nNothing moves until you approve and run them in the Jobs tab."));
    }
    let order = Order::parse(words, &request.cell)
        .map_err(|unclear| Move::Say(format!("{unclear} The queue is unchanged.\n\n{}", help(&request.cell))))?;
    let mut said = Vec::new();
    // If there are steps to add, the queue is not cleared first: a good proposal replaces it,
    // and a faulty one keeps it.
    let appends = order.appends && !order.clears;
    if order.clears && order.phrases.is_empty() {
        call(LocalTool::ClearProposedTasks, json!({}))?;
        said.push("I cleared the queue.".to_owned());
    }
    if !order.phrases.is_empty() {
        let tasks = Phrase::steps(&order.phrases, order.samples.clone().map(Vec::from_iter), &request.cell);
        let tasks = tasks.map_err(|why| Move::Say(format!("{why} The queue is unchanged.")))?;
        let mut arguments = json!({"tasks": tasks, "replace": !appends});
        let lacks_tool =
            !appends && request.cell.has_tools() && call(LocalTool::GetCell, json!({}))?["fitted_tool"].is_null();
        let assumed =
            request.cell.tools.iter().find(|(_, tool)| lacks_tool && tool.grasp().is_some()).map(|(name, _)| name);
        let assumed = request.cell.simulator_tool.as_ref().filter(|_| lacks_tool).or(assumed);
        assumed.iter().for_each(|tool| arguments["start_gripper"] = json!(tool));
        let result = call(LocalTool::ProposeTasks, arguments)?;
        let steps = match order.samples.clone() {
            Some(samples) => format!("a routine for {}", text::count(samples.count(), "sample")),
            None => text::count(tasks.len(), "step"),
        };

        let assumed = assumed.map(|tool| format!(" The cell does not know its tool, so I assumed **{tool}**."));
        said.push(format!("I queued **{steps}**.{}{}", assumed.unwrap_or_default(), findings(&result)));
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
    } else if !order.phrases.is_empty() {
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
