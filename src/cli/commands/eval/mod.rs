//! `cellpilot eval` puts requests to the configured model, and scores what would come of its answers.
//!
//! Each case gets a new supervisor on the simulator, in Plan mode, with no history, webhooks or MCP servers.

mod outcome;
mod score;
mod trial;

use std::{path::Path, time::Instant};

use serde::Deserialize;
use serde_json::{Value, json};

use self::{
    outcome::Events,
    score::{Score, Verdict},
    trial::Trial,
};
use crate::{
    chat::{ChatItem, Tokens},
    cli::{
        CommandResult,
        output::{print, print_data, tell},
    },
    files::{self, FileError},
    host::Config,
    queue::Values,
    steps::RawStep,
    text,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cases {
    cases: Vec<Case>,
}

/// `docs/integrator/scoring-a-model.md` explains each key.
#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Case {
    request: String,
    before: Vec<String>,
    held_out: bool,

    tool: Option<String>,
    queue: Vec<RawStep>,
    jobs: Option<CaseJobs>,

    tasks: Vec<RawStep>,
    also: Vec<Vec<RawStep>>,
    exact: bool,
    asks: bool,
    says: Vec<String>,
    proposes: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CaseJobs {
    protocol: String,
    samples: indexmap::IndexMap<String, Values>,
    #[serde(default)]
    have_run: bool,
}

pub fn eval(load: impl Fn() -> Result<Config, FileError>, file: &Path, as_json: bool) -> CommandResult {
    let (Cases { cases }, model) = (files::read_with(file, files::parse_json)?, load()?.model.name().to_owned());
    // Every case is tried out before the first request, which may cost money.
    let mut answers = Vec::new();
    for (case, number) in cases.iter().zip(1..) {
        let faulty = |why: String| FileError::new(file, format!("case {number}: {why}"));
        if case.request.trim().is_empty() {
            return Err(faulty("it needs a request".into()).into());
        }
        let mut own = Vec::<Events>::new();
        for tasks in [&case.tasks].into_iter().chain(&case.also).filter(|tasks| !tasks.is_empty()) {
            own.push(Trial::start(load()?, case).and_then(|trial| trial.outcome_of(tasks)).map_err(faulty)?);
        }
        answers.push(own);
    }
    tell(format_args!("Putting {} to {model}.", text::count(cases.len(), "request")));

    let (mut scores, mut tokens) = (Vec::new(), Tokens::default());
    let say = |line: String| if as_json { tell(line) } else { print(line) };
    for ((case, answers), number) in cases.iter().zip(answers).zip(1..) {
        let mut trial =
            Trial::start(load()?, case).map_err(|why| FileError::new(file, format!("case {number}: {why}")))?;
        let start = Instant::now();
        let state = trial.converse(case);
        // A model that has never answered cannot be scored.
        if let [.., request, last] = &state.agent.chat[..]
            && let (1, ChatItem::Request(_), ChatItem::Error(error)) = (number, &**request, &**last)
        {
            return Err(FileError::new(file, format!("case 1 got no answer. {error}")).into());
        }
        let score = Score::of(case, &answers, &trial, &state, start.elapsed().as_secs_f64());
        say(format!("{number:>4}  {:21}  {}", score.verdict.in_words(), score.request));
        score.differences.iter().for_each(|difference| say(format!("        {difference}")));
        tokens += score.tokens;
        scores.push(score);
    }
    let tally = |is_counted: fn(&Case) -> bool| {
        let counted = || scores.iter().zip(&cases).filter(move |(_, case)| is_counted(case));
        Verdict::ALL.map(|verdict| (verdict, counted().filter(|(score, _)| score.verdict == verdict).count()))
    };
    let sets = [
        ("all", "All", tally(|_| true)),
        ("single", "Single requests", tally(|case| case.before.is_empty())),
        ("held_out", "Held out", tally(|case| case.held_out)),
    ];
    let (right, total) = (scores.iter().filter(|score| score.right).count(), scores.len());
    if as_json {
        let counts = |tally: &[(Verdict, usize)]| {
            Value::from_iter(tally.iter().map(|(it, count)| (text::plain(&json!(it)), *count)))
        };
        let verdicts = Value::from_iter(sets.iter().map(|(key, _, tally)| (*key, counts(tally))));
        print_data(
            json!({"model": model, "right": right, "total": total, "verdicts": verdicts, "tokens": tokens, "cases": scores}),
        );
    } else {
        for (_, title, tally) in sets.iter().filter(|(.., tally)| tally.iter().any(|(_, count)| *count > 0)) {
            print(format_args!(
                "{title}: {}.",
                text::list(tally.iter().map(|(it, count)| format!("{count} {}", it.in_words())))
            ));
        }
        print(format_args!(
            "{model}: {right} of {total} right, with {} tokens in and {} out.",
            tokens.input, tokens.output
        ));
    }
    Ok(right == total)
}
