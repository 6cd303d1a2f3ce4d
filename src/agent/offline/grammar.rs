//! The sentences that the offline planner understands. A clause must match whole, so "don't pick
//! sample 3" is not understood, rather than misunderstood.

use std::{ops::RangeInclusive, sync::LazyLock};

use regex::{Captures, Regex};

use super::declared;
use crate::{
    cell::{Cell, Well},
    text,
};

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    MoveTo(String),
    MoveBy {
        direction: String,
        metres: f64,
    },
    /// With no tag, from where the last sample was placed.
    Pick(Option<u32>),
    /// With no tag, back to where the first sample came from.
    Place(Option<u32>),
    Grip(bool),
    LookFor(u32),
    ChangeTo(String),
    TakeTip(Well),
    Draw {
        fraction: Option<f64>,
        vial: Option<Well>,
    },
    Dispense {
        fraction: Option<f64>,
        vial: Option<Well>,
    },
    EjectTip,
    Wait(f64),
    Ask(String),
    Declared(serde_json::Value),
}

#[derive(Debug, Default)]
pub struct Order {
    pub actions: Vec<Action>,
    /// The tags to do all the actions for, one after another.
    pub samples: Option<RangeInclusive<u32>>,
    pub appends: bool,
    pub clears: bool,
    pub shows: bool,
    pub runs: bool,
}

enum Clause {
    Do(Action),
    Clear,
    Show,
    Run,
    Help,
}

type Rule = (&'static str, fn(&Captures) -> Option<Clause>);

const RULES: &[Rule] = &[
    (r"(?:move|go) (?:by )?(?<n>NUMBER) ?(?<unit>mm|cm|m) (?<way>WAY)", move_by),
    (r"(?:move|go) (?<way>WAY) (?:by )?(?<n>NUMBER) ?(?<unit>mm|cm|m)", move_by),
    (r"(?:move|go|return)(?: back)? (?:to (?:the )?)?home", |_| act(Action::MoveTo("home".into()))),
    (r"(?:move|go|return)(?: back)? to (?:the )?(?:pose )?(?<name>.+)", |found| {
        act(Action::MoveTo(found["name"].into()))
    }),
    (r"(?:pick|take|get|fetch)(?: up)? (?:a |the )?tip (?:at |from )?(?<well>WELL)", |found| {
        act(Action::TakeTip(well(found)?))
    }),
    (
        r"(?:pick|take|get|fetch)(?: up)? (?:sample|(?:it |the sample )?(?:up )?(?:at |from )?tag) (?<tag>\d+)",
        |found| act(Action::Pick(Some(tag(found)?))),
    ),
    (r"pick (?:it|the sample) up(?: again)?|pick(?: up)? the sample", |_| act(Action::Pick(None))),
    (r"(?:place|put)(?: it| the sample)?(?: down)? (?:at|on) tag (?<tag>\d+)", |found| {
        act(Action::Place(Some(tag(found)?)))
    }),
    (r"(?:put (?:it|the sample) back|return (?:it|the sample))", |_| act(Action::Place(None))),
    (r"grip|grasp|close (?:the )?gripper|(?:turn )?(?:the )?vacuum on", |_| act(Action::Grip(true))),
    (r"release|let go|open (?:the )?gripper|(?:turn )?(?:the )?vacuum off", |_| act(Action::Grip(false))),
    (r"(?:look for|find|scan|detect) tag (?<tag>\d+)", |found| act(Action::LookFor(tag(found)?))),
    (r"dock (?:the )?tool", |_| act(Action::ChangeTo(crate::cell::NO_TOOL.into()))),
    (r"(?:(?:change|switch|swap)(?: tools?)? to|load|fit) (?:the )?(?<name>\S+)(?: tool)?", |found| {
        act(Action::ChangeTo(found["name"].into()))
    }),
    (r"(?:draw|aspirate|suck)(?: up)?(?: (?<n>NUMBER) ?%)?(?: from vial (?<well>WELL))?", |found| {
        act(Action::Draw { fraction: number(found, -2), vial: well(found) })
    }),
    (r"(?:dispense|expel)(?: it| (?<n>NUMBER) ?%)?(?: into vial (?<well>WELL))?", |found| {
        act(Action::Dispense { fraction: number(found, -2), vial: well(found) })
    }),
    (r"(?:eject|drop) (?:the )?tip", |_| act(Action::EjectTip)),
    (r"wait (?:for )?(?<n>NUMBER) ?(?:s|secs?|seconds?)", |found| act(Action::Wait(number(found, 0)?))),
    (r"wait (?:for )?(?<n>NUMBER) ?(?:mins?|minutes?)", |found| act(Action::Wait(number(found, 0)? * 60.0))),
    (r#"ask(?: me)? ["“](?<text>.+)["”]"#, |found| act(Action::Ask(found["text"].into()))),
    (r"ask me|check with me|wait for me", |_| act(Action::Ask("Continue?".into()))),
    (r"(?:clear|empty)(?: the)?(?: queue)?", |_| Some(Clause::Clear)),
    (r"(?:show|list)(?: me)?(?: the)? queue", |_| Some(Clause::Show)),
    (r"(?:run|execute)(?: it| that|(?: the)? queue)?", |_| Some(Clause::Run)),
    (r"help|what can you do", |_| Some(Clause::Help)),
];

static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let compile = |(pattern, _): &Rule| {
        let pattern = pattern
            .replace("NUMBER", r"[0-9]*\.?[0-9]+")
            .replace("WAY", "forwards?|backwards?|back|left|right|up|down")
            .replace("WELL", "[a-z][1-9][0-9]?");
        Regex::new(&format!("(?i)^(?:please )?(?:{pattern})(?: please)?$")).expect("a fixed pattern")
    };
    RULES.iter().map(compile).collect()
});

static FOR_SAMPLES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^for (?:each of )?(?:the )?samples ([0-9]{1,3}) ?(?:to|-|–) ?([0-9]{1,3})[,: ]")
        .expect("a fixed pattern")
});

/// Matches quotations too, so that what separates clauses does not split one.
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)(?<quoted>["“][^"”]*["”]|[0-9],[0-9])|[,;\n]|[.!?](?:\s|$)|(?:^|\s)(?:and then|and|then)\b"#)
        .expect("a fixed pattern")
});

impl Order {
    /// All or nothing: half a request could be worse than none.
    pub fn parse(words: &str, cell: &Cell) -> Result<Self, String> {
        let words = words.trim();
        let rest = words.split_once(' ').filter(|(first, _)| ["also", "add"].contains(&first.to_lowercase().as_str()));
        let is_own_step = clauses(words).first().is_some_and(|clause| declared::understand(clause, cell).is_some());
        let rest = rest.filter(|_| !is_own_step);
        let mut order = Self { appends: rest.is_some(), ..Self::default() };
        let mut words = rest.map_or(words, |(_, rest)| rest);
        if let Some(found) = FOR_SAMPLES.captures(words) {
            let [first, last] = [1, 2].map(|bound| found[bound].parse().unwrap_or_default());
            if first > last {
                return Err("Name the lower sample first.".into());
            }
            (order.samples, words) = (Some(first..=last), &words[found.get_match().end()..]);
        }
        for clause in clauses(words) {
            let mut rules = PATTERNS.iter().zip(RULES);
            let is_of_cell = |clause: &Clause| match clause {
                Clause::Do(action) => cell.has_orchestrator || matches!(action, Action::Wait(_) | Action::Ask(_)),
                _ => true,
            };
            let understood = declared::understand(&clause, cell).map(Action::Declared).map(Clause::Do).or_else(|| {
                rules.find_map(|(pattern, (_, read))| read(&pattern.captures(&clause)?)).filter(is_of_cell)
            });
            match understood.ok_or_else(|| format!("I do not understand “{}”.", text::capped(clause.clone(), 200)))?
            {
                _ if order.runs => return Err("I can only run at the end of a request.".into()),
                Clause::Clear if !order.actions.is_empty() => {
                    return Err("I can only clear at the start of a request.".into());
                }
                Clause::Do(action) => order.actions.push(action),
                Clause::Clear => order.clears = true,
                Clause::Show => order.shows = true,
                Clause::Run => order.runs = true,
                Clause::Help => {}
            }
        }
        let first_pick = order.actions.iter().find(|action| matches!(action, Action::Pick(_)));
        if order.samples.is_some() && first_pick != Some(&Action::Pick(None)) {
            return Err("To do something for each sample, begin with “pick it up”.".into());
        }
        Ok(order)
    }
}

fn clauses(words: &str) -> Vec<String> {
    let cuts = SEPARATOR.captures_iter(words).filter(|found| found.name("quoted").is_none());
    let mut start = 0;
    let mut parts: Vec<&str> =
        cuts.map(|cut| &words[std::mem::replace(&mut start, cut.get_match().end())..cut.get_match().start()]).collect();
    parts.push(&words[start..]);
    let tidy = parts.iter().map(|part| {
        part.split_whitespace().skip_while(|word| word.eq_ignore_ascii_case("then")).collect::<Vec<_>>().join(" ")
    });
    tidy.filter(|clause| !clause.is_empty()).collect()
}

fn act(action: Action) -> Option<Clause> {
    Some(Clause::Do(action))
}

fn number(found: &Captures, shift: i32) -> Option<f64> {
    Some(text::shift_decimal(found.name("n")?.as_str().parse().ok()?, shift))
}

fn tag(found: &Captures) -> Option<u32> {
    found["tag"].parse().ok()
}

fn well(found: &Captures) -> Option<Well> {
    Well::from_label(found.name("well")?.as_str())
}

fn move_by(found: &Captures) -> Option<Clause> {
    let shift = match found["unit"].to_lowercase().as_str() {
        "mm" => -3,
        "cm" => -2,
        _ => 0,
    };
    let direction = match found["way"].to_lowercase().trim_end_matches('s') {
        "back" => "backward".into(),
        way => way.into(),
    };
    act(Action::MoveBy { direction, metres: number(found, shift)? })
}
