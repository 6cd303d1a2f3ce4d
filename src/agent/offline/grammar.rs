//! This module splits a request to the offline planner into clauses, and parses those about the whole queue.

use crate::{cell::Cell, cell_kinds::Phrase, text};
use std::{ops::RangeInclusive, sync::LazyLock};

use regex::Regex;

#[derive(Debug, Default)]
pub struct Order {
    pub phrases: Vec<Phrase>,
    /// The tags of the samples to repeat all the actions for, one after another.
    pub samples: Option<RangeInclusive<u32>>,
    pub appends: bool,
    pub clears: bool,
    pub shows: bool,
    pub runs: bool,
}

static ABOUT_THE_QUEUE: LazyLock<Regex> = LazyLock::new(|| {
    let clauses = [
        r"(?<clear>(?:clear|empty)(?: the)?(?: queue)?)",
        r"(?<show>(?:show|list)(?: me)?(?: the)? queue)",
        r"(?<run>(?:run|execute)(?: it| that|(?: the)? queue)?)",
        r"help|what can you do",
    ];
    Regex::new(&format!("(?i)^(?:please )?(?:{})(?: please)?$", clauses.join("|"))).expect("a fixed pattern")
});

static FOR_SAMPLES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^for (?:each of )?(?:the )?samples ([0-9]{1,3}) ?(?:to|-|–) ?([0-9]{1,3})[,: ]")
        .expect("a fixed pattern")
});

/// Finds the separators between clauses. It matches quotations too, so that a separator inside one is skipped.
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)(?<quoted>["“][^"”]*["”]|[0-9],[0-9])|[,;\n]|[.!?](?:\s|$)|(?:^|\s)(?:and then|and|then)\b"#)
        .expect("a fixed pattern")
});

#[derive(Debug, thiserror::Error)]
pub enum Unclear {
    #[error("I do not understand “{clause}”.")]
    Clause { clause: String },
    #[error("Name the lower sample first.")]
    SamplesReversed,
    #[error("I can only run at the end of a request.")]
    RunNotLast,
    #[error("I can only clear at the start of a request.")]
    ClearNotFirst,
    #[error("To do something for each sample, begin with “pick it up”.")]
    NoOpenPick,
}

impl Order {
    /// Parses the whole request or fails, because doing half of a request could be worse than doing none of it.
    pub fn parse(words: &str, cell: &Cell) -> Result<Self, Unclear> {
        let words = words.trim();
        let rest = words.split_once(' ').filter(|(first, _)| ["also", "add"].contains(&first.to_lowercase().as_str()));
        let is_own_step = clauses(words).first().is_some_and(|clause| Phrase::is_declared(clause, cell));
        let rest = rest.filter(|_| !is_own_step);
        let mut order = Self { appends: rest.is_some(), ..Self::default() };
        let mut words = rest.map_or(words, |(_, rest)| rest);
        if let Some(found) = FOR_SAMPLES.captures(words) {
            let [first, last] = [1, 2].map(|bound| found[bound].parse().unwrap_or_default());
            if first > last {
                return Err(Unclear::SamplesReversed);
            }
            order.samples = Some(first..=last);
            words = &words[found.get_match().end()..];
        }
        for clause in clauses(words) {
            let (phrase, about_queue) = (Phrase::understand(&clause, cell), ABOUT_THE_QUEUE.captures(&clause));
            let is =
                |what: &str| phrase.is_none() && about_queue.as_ref().is_some_and(|found| found.name(what).is_some());
            if phrase.is_none() && about_queue.is_none() {
                return Err(Unclear::Clause { clause: text::capped(clause.clone(), 200) });
            }
            if order.runs {
                return Err(Unclear::RunNotLast);
            }
            if is("clear") && !order.phrases.is_empty() {
                return Err(Unclear::ClearNotFirst);
            }
            order.clears |= is("clear");
            order.shows |= is("show");
            order.runs |= is("run");
            order.phrases.extend(phrase);
        }
        let first_pick = order.phrases.iter().find(|phrase| matches!(phrase, Phrase::Pick(_)));
        if order.samples.is_some() && first_pick != Some(&Phrase::Pick(None)) {
            return Err(Unclear::NoOpenPick);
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
