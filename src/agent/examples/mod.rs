//! A small model follows examples better than rules, and it copies whatever they hold. So each request is sent with only
//! the few examples that are most like it.
//!
//! `assets/prompts/examples.txt` has them all. Each is a request, and on the next line a call or an answer in words.
//! After a `|` the request may have further words by which it is found, and which the model is not shown.

mod names;

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;

use self::names::Names;
use super::{manual::stems, mention::Mention};
use crate::{
    messages::Snapshot,
    tools::{LocalTool, USE_TOOL, has_usual_step},
};

const TEMPLATES: &str = include_str!("../../../assets/prompts/examples.txt");
const MOST_EXAMPLES: usize = 3;
const MOST_BYTES: usize = 1000;
/// An example that is less alike than this share of the best would only mislead.
const LEAST_SHARE_OF_BEST: f64 = 0.6;
const AMOUNT_WEIGHT: f64 = 2.0;
const FOREIGN_WORD_COST: f64 = 0.15;

static STEP_TYPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""task_type":"(\w+)""#).expect("a fixed pattern"));

static QUESTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^\W*(what|why|when|which|where|who|how|is|are|was|were|did|does|has|have|tell)\b.*\?")
        .expect("a fixed pattern")
});

/// Each example's request and answer, with their blanks.
static PAIRS: LazyLock<Vec<[&str; 2]>> =
    LazyLock::new(|| Vec::from_iter(TEMPLATES.lines().filter(|line| !line.is_empty())).as_chunks().0.to_vec());
static WORDS_OF_TEMPLATES: LazyLock<Vec<BTreeSet<String>>> =
    LazyLock::new(|| PAIRS.iter().map(|[request, _]| words_of(request)).collect());

/// What the examples may draw on.
pub struct Known<'a> {
    pub state: &'a Snapshot,
    /// The short ids of the queue's rows, if the state note lists them.
    pub rows: Vec<String>,
    /// Whether the gate would let the model call this tool. An example tells nothing that only the tool would.
    pub may_read: &'a dyn Fn(LocalTool) -> bool,
}

pub struct Example {
    pub request: String,
    keywords: &'static str,
    /// The tool that answers it, or None if it is answered in words.
    pub tool: Option<&'static str>,
    /// The tool's arguments as JSON, or the words.
    pub answer: String,
}

impl Example {
    /// All that can be filled from this request. A question gets only questions, and an order only orders.
    pub fn all(request: &str, known: &Known) -> Vec<Self> {
        let (names, cell) = (Names::in_request(request, known), &known.state.plan.target.cell);
        let is_question = QUESTION.is_match(request);
        let examples = PAIRS.iter().filter(|pair| QUESTION.is_match(pair[0]) == is_question).filter_map(|pair| {
            let (tool, answer) = match pair[1].split_once(' ') {
                Some((tool, arguments)) if arguments.starts_with('{') => (Some(tool), arguments),
                _ => (None, pair[1]),
            };
            STEP_TYPE.captures_iter(answer).all(|step| has_usual_step(&step[1], cell)).then_some(())?;
            let (request, keywords) = pair[0].split_once(" | ").unwrap_or((pair[0], ""));
            Some(Self { request: names.fill(request)?, keywords, tool, answer: names.fill(answer)? })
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

/// The words of a request or a template, apart from its numbers.
fn words_of(text: &str) -> BTreeSet<String> {
    stems(&text.replace('_', " "))
        .filter(|word| !word.contains(|letter: char| letter.is_ascii_digit()) && word != "the")
        .collect()
}

/// The examples for a request, the most alike last. Each word that they share counts by its rarity, and each
/// word that only the example has counts a little against it.
pub fn examples_for(request: &str, known: &Known, is_offered: impl Fn(&str) -> bool) -> String {
    let all = Vec::from_iter(Example::all(request, known).into_iter().filter(|it| it.is_offered(&is_offered)));
    let templates = &*WORDS_OF_TEMPLATES;
    // A word that no template has is a name, and counts as a common word.
    let weight = |word: &String| match templates.iter().filter(|own| own.contains(word)).count() {
        0 => 2.0,
        count => (templates.len() as f64 / count as f64).ln(),
    };
    let (wanted, amounts) = (words_of(request), Mention::all_meant_by(request));
    let likeness = |example: &Example| {
        let own = words_of(&example.request);
        let shared_amounts =
            Mention::all_in(&example.request).into_iter().filter(|own| amounts.iter().any(|it| own.repeats(it)));
        let findable = &own | &words_of(example.keywords);
        let shared =
            wanted.intersection(&findable).map(weight).sum::<f64>() + AMOUNT_WEIGHT * shared_amounts.count() as f64;
        shared - FOREIGN_WORD_COST * own.difference(&wanted).map(weight).sum::<f64>()
    };
    let mut ranked = Vec::from_iter(all.iter().map(|it| (likeness(it), it)));
    let best = ranked.iter().map(|(likeness, _)| *likeness).fold(0.0, f64::max);
    ranked.retain(|(likeness, _)| *likeness > best * LEAST_SHARE_OF_BEST);
    ranked.sort_by(|one, other| other.0.total_cmp(&one.0));
    let mut text = String::new();
    for example in ranked.iter().take(MOST_EXAMPLES).map(|(_, example)| example.in_prompt()) {
        if text.len() + example.len() <= MOST_BYTES {
            text.insert_str(0, &example);
        }
    }
    if text.is_empty() {
        text
    } else {
        format!("[Examples, which nobody has asked for. They borrow names from the request]\n{text}")
    }
}
