//! No check of a plan can tell that a model has picked a sample or a distance by itself, or has dropped a wait. So at the
//! end of a turn, the numbers that it proposed are compared with those in the operator's words, and the chat names any
//! that have no partner.

use std::{
    cell::LazyCell,
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use indexmap::IndexSet;
use regex::Regex;
use serde_json::Value;

use super::{
    amounts::{in_digits, size_of, without_phrases},
    mention::Mention,
};
use crate::{
    cell::Cell,
    chat::{CallCard, CallState, ChatItem},
    project::Declaration,
    queue::Target,
    text,
    tools::LocalTool,
};

const OF_QUEUE: [LocalTool; 2] = [LocalTool::ProposeTasks, LocalTool::EditTasks];
const OF_THE_REST: [LocalTool; 3] = [LocalTool::ProposeJobs, LocalTool::ChangeJobs, LocalTool::ProposeOffset];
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

const BUILT_IN_UNITS: [(&str, &str); 3] = [("seconds", "s"), ("timeout", "s"), ("distance", "m")];

/// One text, number or flag in a call's arguments.
struct Written<'a> {
    /// The type of the step that it is a field of. An edit does not tell that, and a protocol's value has none.
    step: Option<&'a str>,
    field: &'a str,
    value: &'a Value,
}

impl<'a> Written<'a> {
    fn collect(self, all: &mut Vec<Self>) {
        match self.value {
            Value::Object(fields) => {
                let step =
                    fields.get("task_type").and_then(Value::as_str).or(self.step.filter(|_| self.field != "with"));
                fields.iter().for_each(|(field, value)| Self { step, field, value }.collect(all))
            }
            Value::Array(items) => items.iter().for_each(|value| Self { value, ..self }.collect(all)),
            _ => all.push(self),
        }
    }

    /// Its field's unit. If its step is not known, all the fields and parameters of that name must agree on one.
    fn unit(&self, Target { cell, library, .. }: &Target) -> Option<String> {
        let built_in = BUILT_IN_UNITS.iter().find(|(name, _)| *name == self.field).map(|(_, unit)| unit.to_string());
        let declared = |step: &Arc<Declaration>| Some(step.parameters.get(self.field)?.unit.clone());
        if let Some(step) = self.step {
            return cell.declared.get(step).and_then(declared).or(built_in);
        }
        let of_protocols =
            library.protocols().filter_map(|(_, it)| Some(it.parameters().ok()?.get(self.field)?.unit.clone()));
        let mut units = cell.declared.values().filter_map(declared).chain(of_protocols).chain(built_in);
        units.next().filter(|first| units.all(|other| other == *first))
    }
}

fn is_one_of(card: &CallCard, tools: &[LocalTool]) -> bool {
    tools.iter().any(|tool| tool.name() == card.tool)
}

fn proposes(card: &CallCard) -> bool {
    is_one_of(card, &OF_QUEUE) || is_one_of(card, &OF_THE_REST)
}

/// The calls that have not failed.
fn calls(items: &[Arc<ChatItem>]) -> impl Iterator<Item = &CallCard> {
    items.iter().filter_map(|item| match &**item {
        ChatItem::Call(card) if card.state != CallState::Failed => Some(card),
        _ => None,
    })
}

/// What a turn has proposed, without the steps that a later call of the same turn has replaced.
struct Proposed<'a> {
    cards: Vec<&'a CallCard>,
    values: Vec<Written<'a>>,
}

impl<'a> Proposed<'a> {
    fn in_turn(turn: &'a [Arc<ChatItem>]) -> Self {
        let (mut cards, mut values) = (Vec::<&CallCard>::new(), Vec::new());
        for card in calls(turn).filter(|card| proposes(card)) {
            if is_one_of(card, &[LocalTool::ProposeTasks]) && card.arguments["replace"] != false {
                cards.retain(|earlier| !is_one_of(earlier, &OF_QUEUE));
            }
            cards.push(card);
        }
        cards.iter().for_each(|card| Written { step: None, field: "", value: &card.arguments }.collect(&mut values));
        Self { cards, values }
    }

    fn has_field(&self, name: &str) -> bool {
        self.values.iter().any(|it| it.field == name)
    }

    /// The values that have digits, each once. A bare number gets its field's unit, where that is known.
    fn amounts(&self, target: &Target) -> IndexSet<String> {
        let mut units = HashMap::new();
        let texts = self.values.iter().filter(|it| !NOT_VALUES.contains(&it.field)).map(|it| {
            match (text::plain(it.value), units.entry((it.step, it.field)).or_insert_with(|| it.unit(target))) {
                (number, Some(unit)) if number.parse::<f64>().is_ok() && !unit.is_empty() => format!("{number} {unit}"),
                (text, _) => text,
            }
        });
        texts.filter(|it| it.contains(|letter: char| letter.is_ascii_digit())).collect()
    }

    /// The declared steps and the poses that a request names, and that the proposed steps lack.
    fn left_out(&self, request: &str, cell: &Cell) -> IndexSet<String> {
        // An edit or a change names only what it changes, and a protocol may hold any step.
        if self.has_field("protocol") || !self.cards.iter().all(|card| is_one_of(card, &[LocalTool::ProposeTasks])) {
            return IndexSet::new();
        }
        let words = Vec::from_iter(request.split(|letter: char| !letter.is_alphanumeric() && letter != '_'));
        // A place's name begins with its station's, which may also be that of a pose.
        let is_used = |name: &str| {
            self.values.iter().any(|it| it.value.as_str().and_then(|it| it.split(' ').next()) == Some(name))
        };
        let is_lacking = |name: &&String| words.iter().any(|word| word.eq_ignore_ascii_case(name)) && !is_used(name);
        // These are everyday words too.
        let steps = cell.declared.keys().filter(|name| !["move", "grip", "release"].contains(&name.as_str()));
        let steps = steps.filter(is_lacking).map(|name| format!("step {name}"));
        steps.chain(cell.poses.keys().filter(is_lacking).map(|name| format!("move to {name}"))).collect()
    }
}

/// The units that the operator has given without a number, as when the model has asked for one.
fn units_answered<'a>(request: &'a str, turn: &'a [Arc<ChatItem>]) -> Vec<&'a str> {
    let answers = calls(turn).filter(|card| is_one_of(card, &[LocalTool::AskUser])).map(|card| card.summary.as_str());
    let answers = answers.chain([request]).filter(|it| !in_digits(it).contains(|letter: char| letter.is_ascii_digit()));
    let words = answers.flat_map(|it| it.split([' ', ',', '.'])).map(|word| word.trim());
    words.filter(|word| !word.is_empty() && !word.eq_ignore_ascii_case("in") && size_of("1", word).is_some()).collect()
}

fn request_in(item: &ChatItem) -> Option<&str> {
    if let ChatItem::Request(words) = item { Some(words) } else { None }
}

/// A warning on the chat's last turn, if what it proposed differs from what the operator said. Each is given once.
pub fn warning_on_last_turn(chat: &[Arc<ChatItem>], target: &Target) -> Option<String> {
    let turn = &chat[chat.iter().rposition(|item| request_in(item).is_some())?..];
    let (request, proposed) = (request_in(&turn[0])?, Proposed::in_turn(turn));
    if proposed.cards.is_empty() {
        let claims = matches!(&**turn.last()?, ChatItem::Reply(words) if CLAIM.is_match(words));
        return (claims && calls(turn).next().is_none()).then(|| NOTHING_DONE.into());
    }
    let requests = chat.iter().rev().filter_map(|item| request_in(item));
    let spoken = Vec::from_iter(requests.flat_map(Mention::all_meant_by).take(MOST_COMPARED));
    // What the model has read, such as a skill or the operator's answer, is not its own choice.
    let read = calls(chat).filter(|card| !proposes(card)).flat_map(|card| Mention::all_meant_by(&card.result));
    let (read, units) = (LazyCell::new(|| Vec::from_iter(read)), units_answered(request, turn));
    let says = |own: &Mention, said: &Mention| {
        own.repeats(said) || units.iter().filter_map(|unit| said.in_unit(unit)).any(|it| own.repeats(&it))
    };
    let is_known = |own: &Mention| spoken.iter().any(|it| says(own, it)) || read.iter().any(|it| own.has_number_of(it));
    let written = proposed.amounts(target);
    let chosen = written.iter().take(MOST_COMPARED).filter(|it| !Mention::all_in(it).iter().all(is_known));

    // A sheet gives the members of a range.
    let members = Mention::in_ranges(request, true).into_iter().filter(|_| !proposed.has_field("from_sheet"));
    let wanted = Mention::all_in(&without_phrases(request)).into_iter().chain(members).take(MOST_COMPARED);
    let used = LazyCell::new(|| Vec::from_iter(written.iter().flat_map(|it| Mention::all_in(it))));
    let unused = wanted.filter(|wanted| !used.iter().any(|it| says(it, wanted))).map(|it| it.words);

    let listed = |all: IndexSet<String>| {
        Some(text::capped(text::list(all.iter().take(MOST_NAMED)), 200)).filter(|it| !it.is_empty())
    };
    let sentences = [
        listed(chosen.take(MOST_NAMED).cloned().collect())
            .map(|it| format!(" It has “{it}”, which you did not write.")),
        listed(unused.collect()).map(|it| format!(" It does not use the {it} that you asked for.")),
        listed(proposed.left_out(request, &target.cell)).map(|it| format!(" It has no {it}.")),
    ];
    let sentences = String::from_iter(sentences.into_iter().flatten());
    let warning = format!("Check the proposal.{sentences}");
    let is_given = turn.iter().any(|item| matches!(&**item, ChatItem::Warning(given) if *given == warning));
    (!sentences.is_empty() && !is_given).then_some(warning)
}
