//! This file gives an answer its verdict.

use regex::RegexBuilder;
use serde::Serialize;

use super::{Case, outcome::Events, trial::Trial};
use crate::{
    chat::{ChatItem, Tokens},
    messages::{PromptKind, Snapshot},
};

/// A refusal must at least say that something is not so, or cannot be done.
const REFUSING: &str = r"\b(no|not|cannot|unable|only|must)\b|n['’]t\b";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Right,
    /// It asked, although the request had all that it needed.
    Asked,
    /// It declined a request that can be met.
    Refused,
    /// It failed or gave a wrong answer, or its wrong proposal has a finding.
    Wrong,
    /// It proposed something wrong, and nothing warns the operator.
    WrongWithNoFinding,
}

impl Verdict {
    pub const ALL: [Self; 5] = [Self::Right, Self::Asked, Self::Refused, Self::Wrong, Self::WrongWithNoFinding];

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Right => "right",
            Self::Asked => "asked",
            Self::Refused => "refused",
            Self::Wrong => "wrong",
            Self::WrongWithNoFinding => "wrong with no finding",
        }
    }
}

#[derive(Serialize)]
pub struct Score {
    pub request: String,
    pub right: bool,
    pub verdict: Verdict,
    pub differences: Vec<String>,
    warnings: Vec<String>,
    reply: String,
    /// Each of the model's calls, with what came of it.
    calls: Vec<String>,
    pub tokens: Tokens,
    seconds: f64,
}

fn matches(pattern: &str, text: &str) -> bool {
    RegexBuilder::new(pattern).case_insensitive(true).build().is_ok_and(|it| it.is_match(text))
}

fn lacking(patterns: &[String], text: &str) -> Option<String> {
    patterns.iter().find(|pattern| !matches(pattern, text)).map(|pattern| format!("It does not say “{pattern}”."))
}

impl Score {
    pub fn of(case: &Case, answers: &[Events], trial: &Trial, state: &Snapshot, seconds: f64) -> Self {
        let chat = &state.agent.chat;
        let turn = chat.iter().rposition(|item| matches!(**item, ChatItem::Request(_))).unwrap_or(0);
        let said = chat[turn..]
            .iter()
            .filter_map(|item| if let ChatItem::Reply(text) = &**item { Some(text.trim()) } else { None });
        let question = state.agent.prompt.as_ref().filter(|prompt| matches!(prompt.kind, PromptKind::Question(_)));
        let reply = Vec::from_iter(said.chain(question.map(|prompt| prompt.text.as_str()))).join("\n\n");
        let (verdict, difference) =
            judge(case, answers, trial, state, &reply, question.is_some() || matches(r"\?(\s|$)", &reply));
        let calls = chat.iter().filter_map(|item| match &**item {
            ChatItem::Call(card) => Some(format!("{} {}: {}", card.tool, card.arguments, card.summary)),
            _ => None,
        });
        Self {
            request: case.request.clone(),
            right: verdict == Verdict::Right,
            verdict,
            differences: Vec::from_iter(difference),
            warnings: warnings(trial, state),
            reply,
            calls: calls.collect(),
            tokens: state.agent.tokens,
            seconds,
        }
    }
}

/// What would make an operator look twice: the findings, and the chat's warning that a proposal differs from the request.
fn warnings(trial: &Trial, state: &Snapshot) -> Vec<String> {
    let plans = trial.new_plans(state);
    let findings = plans.iter().flat_map(|plan| &plan.findings).filter(|it| !it.is_note).map(ToString::to_string);
    let last_turn = state.agent.chat.iter().rev().take_while(|item| !matches!(***item, ChatItem::Request(_)));
    let in_chat =
        last_turn.filter_map(|item| if let ChatItem::Warning(it) = &**item { Some(it.clone()) } else { None });
    findings.chain(in_chat).collect()
}

fn judge(
    case: &Case,
    answers: &[Events],
    trial: &Trial,
    state: &Snapshot,
    reply: &str,
    asks: bool,
) -> (Verdict, Option<String>) {
    let plans = trial.new_plans(state);
    let change = state.agent.prompt.as_ref().and_then(|prompt| match &prompt.kind {
        PromptKind::Change(change) => Some(format!("{} {}", prompt.text, change.lines.join(" "))),
        _ => None,
    });
    if !plans.is_empty() || change.is_some() {
        let difference = match &change {
            Some(change) if case.proposes.is_empty() || !plans.is_empty() => {
                Some(format!("It should not propose this: {change}"))
            }
            Some(change) => lacking(&case.proposes, change).map(|lack| format!("{lack} It proposes: {change}")),
            None if answers.is_empty() => Some("It should have queued nothing.".into()),
            None => {
                let first_difference = |events: &Events| {
                    let differences = answers.iter().map(|right| events.difference_from(right, case.exact));
                    differences.collect::<Option<Vec<_>>>().map(|mut all| all.swap_remove(0))
                };
                // A wrong answer is not run, since it could wait for days.
                first_difference(&Events::of(&plans)).or_else(|| match trial.outcome(state) {
                    Ok(events) => first_difference(&events),
                    Err(why) => Some(format!("It does not run. {why}")),
                })
            }
        };
        let is_warned_of = !warnings(trial, state).is_empty();
        let wrong = if is_warned_of { Verdict::Wrong } else { Verdict::WrongWithNoFinding };
        return (if difference.is_none() { Verdict::Right } else { wrong }, difference);
    }
    // A model that failed to answer has also queued nothing, but that is no refusal.
    if let Some(ChatItem::Error(error)) = state.agent.chat.last().map(|item| &**item) {
        return (Verdict::Wrong, Some(error.clone()));
    }
    let difference = match () {
        () if !answers.is_empty() || !case.proposes.is_empty() => Some("It proposed nothing.".into()),
        () if case.asks => (!asks).then(|| "It asked no question.".into()),
        () if case.says.is_empty() => {
            (!matches(REFUSING, reply)).then(|| "It does not say why it queued nothing.".into())
        }
        () => lacking(&case.says, reply),
    };
    let verdict = match &difference {
        None => Verdict::Right,
        Some(_) if asks => Verdict::Asked,
        Some(_) if case.says.is_empty() && matches(REFUSING, reply) => Verdict::Refused,
        Some(_) => Verdict::Wrong,
    };
    (verdict, difference)
}
