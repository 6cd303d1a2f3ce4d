//! A small model follows examples better than rules, and it copies whatever they hold. So each request is sent with only
//! the few examples that are most like it.
//!
//! `assets/prompts/examples.txt` has them all. Each is a request, and on the next line a call or an answer in words.

mod names;

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;

use self::names::Names;
use super::manual::stems;
use crate::{
    messages::Snapshot,
    tools::{USE_TOOL, has_usual_step},
};

const TEMPLATES: &str = include_str!("../../../assets/prompts/examples.txt");
const MOST_EXAMPLES: usize = 3;
const MOST_BYTES: usize = 1000;
/// An example that is less alike than this would only mislead.
const LEAST_LIKENESS: f64 = 0.1;

static STEP_TYPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""task_type":"(\w+)""#).expect("a fixed pattern"));

pub struct Example {
    pub request: String,
    /// The tool that answers it, or None if it is answered in words.
    pub tool: Option<&'static str>,
    /// The tool's arguments as JSON, or the words.
    pub answer: String,
}

impl Example {
    /// All that fit this cell and its state, with the names that are nearest to the request's.
    pub fn all(request: &str, state: &Snapshot) -> Vec<Self> {
        let (names, cell) = (Names::nearest_to(request, state), &state.plan.target.cell);
        let lines = Vec::from_iter(TEMPLATES.lines().filter(|line| !line.is_empty()));
        let examples = lines.chunks_exact(2).filter_map(|pair| {
            let (tool, answer) = match pair[1].split_once(' ') {
                Some((tool, arguments)) if arguments.starts_with('{') => (Some(tool), arguments),
                _ => (None, pair[1]),
            };
            STEP_TYPE.captures_iter(answer).all(|step| has_usual_step(&step[1], cell)).then_some(())?;
            Some(Self { request: names.fill(pair[0])?, tool, answer: names.fill(answer)? })
        });
        examples.collect()
    }

    fn is_offered(&self, is_offered: impl Fn(&str) -> bool) -> bool {
        match self.tool {
            Some(USE_TOOL) => {
                let call = serde_json::from_str::<serde_json::Value>(&self.answer).unwrap_or_default();
                call["name"].as_str().is_some_and(is_offered)
            }
            tool => tool.is_none_or(is_offered),
        }
    }

    fn in_prompt(&self) -> String {
        let call = self.tool.map(|tool| format!(r#"{{"name": "{tool}", "arguments": {}}}"#, self.answer));
        format!("Operator: {}\nYou: {}\n", self.request, call.as_ref().unwrap_or(&self.answer))
    }
}

/// The words of a request, where any number or label counts as the same word.
fn words_of(request: &str) -> BTreeSet<String> {
    let has_digit = |word: &str| word.contains(|letter: char| letter.is_ascii_digit());
    let marks = [(has_digit(request), "#"), (request.contains('?'), "?")];
    let marks = marks.into_iter().filter(|(is_there, _)| *is_there).map(|(_, mark)| mark.to_owned());
    stems(request).filter(|word| !has_digit(word)).chain(marks).collect()
}

/// The examples for a request, the most alike last. Likeness is the cosine of their words, weighted by rarity.
pub fn examples_for(request: &str, state: &Snapshot, is_offered: impl Fn(&str) -> bool) -> String {
    let all = Vec::from_iter(Example::all(request, state).into_iter().filter(|it| it.is_offered(&is_offered)));
    let words = Vec::from_iter(all.iter().map(|example| words_of(&example.request)));
    let weight = |word: &String| match words.iter().filter(|own| own.contains(word)).count() {
        0 => 0.0,
        count => (all.len() as f64 / count as f64).ln().powi(2),
    };
    let (wanted, length) = (words_of(request), |words: &BTreeSet<String>| words.iter().map(weight).sum::<f64>().sqrt());
    let wanted_length = length(&wanted);
    let likeness = |own| wanted.intersection(own).map(weight).sum::<f64>() / (length(own) * wanted_length);
    let mut ranked = Vec::from_iter(words.iter().map(likeness).zip(&all).filter(|(it, _)| *it >= LEAST_LIKENESS));
    ranked.sort_by(|one, other| other.0.total_cmp(&one.0));
    let mut text = String::new();
    for example in ranked.iter().take(MOST_EXAMPLES).map(|(_, example)| example.in_prompt()) {
        if text.len() + example.len() <= MOST_BYTES {
            text.insert_str(0, &example);
        }
    }
    if text.is_empty() { text } else { format!("[Examples of other requests, which nobody has made]\n{text}") }
}
