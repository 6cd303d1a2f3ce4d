//! No check of a plan can tell that a model has picked a sample or a distance by itself, or has dropped a wait. So at the
//! end of a turn, the numbers that it proposed are compared with those in the operator's words, and the chat names any
//! that have no partner.

use std::sync::{Arc, LazyLock};

use indexmap::IndexSet;
use regex::Regex;
use serde_json::Value;

use crate::{
    cell::Cell,
    chat::{CallCard, CallState, ChatItem},
    text,
    tools::LocalTool,
};

const PROPOSING: [LocalTool; 3] = [LocalTool::ProposeTasks, LocalTool::EditTasks, LocalTool::ProposeJobs];
/// These hold names and prose, and no values.
const NOT_VALUES: [&str; 9] = ["id", "message", "comment", "mark", "name", "pose", "target", "protocol", "task_type"];
const NUMBER_WORDS: [&str; 12] =
    ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"];
/// A model may convert between these units: hours, minutes, percent or cm, mm, and µm.
const FACTORS: [f64; 6] = [1.0, 3600.0, 60.0, 1e-2, 1e-3, 1e-6];
const MOST_NAMED: usize = 5;

/// A number, or a well such as B3.
static VALUE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\b[a-z]?[0-9]+(?:\.[0-9]+)?").expect("a fixed pattern"));
static RANGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\b([a-z]?)([0-9]{1,3}) ?(?:to|through|-|–) ?[a-z]?([0-9]{1,3})\b").expect("a fixed pattern")
});

fn values_in(words: &str) -> impl Iterator<Item = String> {
    VALUE.find_iter(words).map(|found| found.as_str().to_uppercase())
}

/// The values in a text, with those that it gives as words or as a range.
fn all_meant_by(words: &str) -> Vec<String> {
    let lower = words.to_lowercase();
    let spelt = NUMBER_WORDS
        .iter()
        .zip(1..)
        .filter(|(word, _)| lower.split(|it: char| !it.is_alphabetic()).any(|it| it == **word));
    let ranges = RANGE.captures_iter(words).flat_map(|found| {
        let ([first, last], row) = ([2, 3].map(|at| found[at].parse::<u32>().unwrap_or(0)), found[1].to_uppercase());
        (first..=last).map(move |number| format!("{row}{number}"))
    });
    values_in(words).chain(spelt.map(|(_, number)| number.to_string())).chain(ranges).collect()
}

fn collect_written(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => fields
            .iter()
            .filter(|(name, _)| !NOT_VALUES.contains(&name.as_str()))
            .for_each(|(_, it)| collect_written(it, found)),
        Value::Array(items) => items.iter().for_each(|item| collect_written(item, found)),
        other => found.extend(Some(text::plain(other)).filter(|it| VALUE.is_match(it))),
    }
}

fn is_same(spoken: &str, written: &str) -> bool {
    match (spoken.parse::<f64>(), written.parse::<f64>()) {
        (Ok(spoken), Ok(written)) => FACTORS.iter().any(|factor| (spoken * factor - written).abs() < 1e-9),
        _ => spoken == written,
    }
}

/// The declared steps that a request names, and that the proposed steps lack.
fn steps_left_out<'a>(request: &str, proposed: &str, cell: &'a Cell) -> Vec<&'a String> {
    let request = request.to_lowercase();
    let words = Vec::from_iter(request.split(|letter: char| !letter.is_alphanumeric() && letter != '_'));
    // These are everyday words too, and a protocol may hold any step.
    let is_own = |name: &&String| !["move", "grip", "release"].contains(&name.as_str());
    let is_lacking = |name: &&String| !proposed.contains(&format!("\"{name}\"")) && !proposed.contains("\"protocol\"");
    cell.declared.keys().filter(is_own).filter(|name| words.contains(&name.as_str())).filter(is_lacking).collect()
}

/// A warning on the chat's last turn, if what it proposed differs from what the operator said. Each is given once.
pub fn warning_on_last_turn(chat: &[Arc<ChatItem>], cell: &Cell) -> Option<String> {
    let turn = chat.iter().rposition(|item| matches!(**item, ChatItem::Request(_)))?;
    let proposes = |card: &CallCard| PROPOSING.iter().any(|tool| tool.name() == card.tool);
    let (mut written, mut known, mut request, mut proposed) = (Vec::new(), Vec::new(), "", String::new());
    for (index, item) in chat.iter().enumerate() {
        match &**item {
            ChatItem::Request(words) => {
                known.extend(all_meant_by(words));
                request = words;
            }
            ChatItem::Call(card) if card.state != CallState::Done => {}
            ChatItem::Call(card) if proposes(card) && index > turn => {
                collect_written(&card.arguments, &mut written);
                proposed += &card.arguments.to_string();
            }
            // What the model has read, such as a skill or the operator's answer, is not its own choice.
            ChatItem::Call(card) if !proposes(card) => known.extend(all_meant_by(&card.result)),
            _ => {}
        }
    }
    if proposed.is_empty() {
        return None;
    }
    let known = IndexSet::<String>::from_iter(known);
    let is_known = |value: String| known.contains(&value) || known.iter().take(500).any(|it| is_same(it, &value));
    let chosen = IndexSet::<&String>::from_iter(written.iter().take(500).filter(|it| !values_in(it).all(is_known)));
    let is_used = |spoken: &String| written.iter().flat_map(|it| values_in(it)).any(|it| is_same(spoken, &it));
    let unused = IndexSet::<String>::from_iter(values_in(request).take(100).filter(|it| !is_used(it)));
    // An edit names only the rows that it changes.
    let steps = if proposed.contains("\"edits\"") { Vec::new() } else { steps_left_out(request, &proposed, cell) };
    let sentences = [
        (!chosen.is_empty()).then(|| {
            format!(
                " It has “{}”, which you did not write.",
                text::capped(text::list(chosen.iter().take(MOST_NAMED)), 200)
            )
        }),
        (!unused.is_empty())
            .then(|| format!(" It lacks the {} that you wrote.", text::list(unused.iter().take(MOST_NAMED)))),
        (!steps.is_empty()).then(|| format!(" It has no step {}.", text::list(steps))),
    ];
    let sentences = String::from_iter(sentences.into_iter().flatten());
    let warning = format!("Check the proposal.{sentences}");
    let is_given = chat[turn..].iter().any(|item| matches!(&**item, ChatItem::Warning(given) if *given == warning));
    (!sentences.is_empty() && !is_given).then_some(warning)
}
