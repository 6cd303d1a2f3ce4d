//! No check of a plan can tell that a model has picked a sample or a distance by itself, or has dropped a wait. So at the
//! end of a turn, the numbers that it proposed are compared with those in the operator's words, and the chat names any
//! that have no partner.

use std::sync::{Arc, LazyLock};

use indexmap::IndexSet;
use regex::Regex;
use serde_json::Value;

use super::mention::Mention;
use crate::{
    cell::Cell,
    chat::{CallCard, CallState, ChatItem},
    text,
    tools::LocalTool,
};

const PROPOSING: [LocalTool; 5] = [
    LocalTool::ProposeTasks,
    LocalTool::EditTasks,
    LocalTool::ProposeJobs,
    LocalTool::ChangeJobs,
    LocalTool::ProposeOffset,
];
/// These hold names and prose, and no values.
const NOT_VALUES: [&str; 10] =
    ["id", "message", "comment", "mark", "name", "pose", "target", "protocol", "task_type", "reason"];
const MOST_NAMED: usize = 5;
/// Every pair is compared, so long lists are cut.
const MOST_COMPARED: usize = 500;
const NOTHING_DONE: &str = "The agent has not changed or started anything in this turn.";

/// A small model may report an act without having called any tool.
static CLAIM: LazyLock<Regex> = LazyLock::new(|| {
    let done = "(has|have|I've) (also |now )?(been )?(added|edited|changed|updated|removed|proposed|queued)";
    Regex::new(&format!(r"(?i)\b({done}|I('ll| will) (start|run))\b")).expect("a fixed pattern")
});

/// Collects a call's values as texts. A bare number gets its field's unit, where the field's name tells that.
fn collect_written(field: &str, value: &Value, found: &mut Vec<String>) {
    match (field, value) {
        _ if NOT_VALUES.contains(&field) => {}
        (_, Value::Object(fields)) => fields.iter().for_each(|(field, it)| collect_written(field, it, found)),
        (_, Value::Array(items)) => items.iter().for_each(|item| collect_written(field, item, found)),
        ("seconds" | "timeout", Value::Number(number)) => found.push(format!("{number} s")),
        ("distance", Value::Number(number)) => found.push(format!("{number} m")),
        _ => found.extend(Some(text::plain(value)).filter(|it| it.contains(|letter: char| letter.is_ascii_digit()))),
    }
}

/// The declared steps and the poses that a request names, and that the proposed steps lack.
fn left_out(request: &str, proposed: &str, cell: &Cell) -> IndexSet<String> {
    let request = request.to_lowercase();
    let words = Vec::from_iter(request.split(|letter: char| !letter.is_alphanumeric() && letter != '_'));
    let is_lacking = |name: &&String| words.contains(&name.as_str()) && !proposed.contains(&format!("\"{name}"));
    // These are everyday words too.
    let steps = cell.declared.keys().filter(|name| !["move", "grip", "release"].contains(&name.as_str()));
    let steps = steps.filter(is_lacking).map(|name| format!("step {name}"));
    steps.chain(cell.poses.keys().filter(is_lacking).map(|name| format!("move to {name}"))).collect()
}

fn proposes(card: &CallCard) -> bool {
    PROPOSING.iter().any(|tool| tool.name() == card.tool)
}

/// A warning on the chat's last turn, if what it proposed differs from what the operator said. Each is given once.
pub fn warning_on_last_turn(chat: &[Arc<ChatItem>], cell: &Cell) -> Option<String> {
    let turn = chat.iter().rposition(|item| matches!(**item, ChatItem::Request(_)))?;
    let (mut spoken, mut read, mut written) = (Vec::new(), Vec::new(), Vec::new());
    let (mut request, mut proposed) = ("", String::new());
    for (index, item) in chat.iter().enumerate() {
        match &**item {
            ChatItem::Request(words) => {
                spoken.extend(Mention::all_meant_by(words));
                request = words;
            }
            ChatItem::Call(card) if card.state == CallState::Failed => {}
            ChatItem::Call(card) if proposes(card) && index > turn => {
                collect_written("", &card.arguments, &mut written);
                proposed += &card.arguments.to_string();
            }
            // What the model has read, such as a skill or the operator's answer, is not its own choice.
            ChatItem::Call(card) if !proposes(card) => read.extend(Mention::all_meant_by(&card.result)),
            _ => {}
        }
    }
    if proposed.is_empty() {
        let is_call = |item: &Arc<ChatItem>| matches!(&**item, ChatItem::Call(card) if card.state != CallState::Failed);
        let claims = matches!(&**chat.last()?, ChatItem::Reply(words) if CLAIM.is_match(words));
        return (claims && !chat[turn..].iter().any(is_call)).then(|| NOTHING_DONE.into());
    }
    let is_known = |own: Mention| {
        spoken.iter().rev().take(MOST_COMPARED).any(|it| own.repeats(it)) || read.iter().any(|it| own.has_number_of(it))
    };
    let chosen = written.iter().take(MOST_COMPARED).filter(|it| !Mention::all_in(it).all(is_known));
    let used = Vec::from_iter(written.iter().flat_map(|it| Mention::all_in(it)));
    // A sheet gives the members of a range.
    let members = Mention::in_ranges(request, true).into_iter().filter(|_| !proposed.contains("\"from_sheet\""));
    let unused = Mention::all_in(request).chain(members).take(MOST_COMPARED);
    let unused = unused.filter(|wanted| !used.iter().any(|it| it.repeats(wanted))).map(|it| it.words);
    // An edit or a change names only what it changes, and a protocol may hold any step.
    let is_whole =
        proposed.contains("\"tasks\"") && !["\"edits\"", "\"protocol\""].iter().any(|it| proposed.contains(it));
    let steps = if is_whole { left_out(request, &proposed, cell) } else { IndexSet::new() };
    let listed = |all: IndexSet<String>| {
        Some(text::capped(text::list(all.iter().take(MOST_NAMED)), 200)).filter(|it| !it.is_empty())
    };
    let sentences = [
        listed(chosen.cloned().collect()).map(|it| format!(" It has “{it}”, which you did not write.")),
        listed(unused.collect()).map(|it| format!(" It does not use the {it} that you asked for.")),
        listed(steps).map(|it| format!(" It has no {it}.")),
    ];
    let sentences = String::from_iter(sentences.into_iter().flatten());
    let warning = format!("Check the proposal.{sentences}");
    let is_given = chat[turn..].iter().any(|item| matches!(&**item, ChatItem::Warning(given) if *given == warning));
    (!sentences.is_empty() && !is_given).then_some(warning)
}
