//! `cellpilot eval` puts requests to the configured model, and compares what it queues with the right answers.
//!
//! Each request gets a new supervisor on the simulator, in Plan mode, with no journal and no MCP servers. Nothing runs.

use std::{path::Path, sync::Arc, time::Instant};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    chat::{ChatItem, Tokens},
    cli::{
        CommandResult, Unusable,
        output::{print, print_data, tell},
    },
    files::{self, FileError},
    host::{Config, Host},
    messages::{Command, PromptKind, Role, Snapshot},
    queue::{Plan, Queue, Row, Scope, Target},
    steps::{RawStep, Runs, Severity},
    text,
    tools::Mode,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cases {
    cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    request: String,
    /// The tool that is fitted, if it is not the simulator's usual one.
    tool: Option<String>,
    /// The expected steps. If there are none, the model must refuse the request or ask a question.
    tasks: Vec<RawStep>,
    /// Other answers that are just as right.
    #[serde(default)]
    also: Vec<Vec<RawStep>>,
    /// Whether the model must ask a question. A refusal then counts as wrong.
    #[serde(default)]
    asks: bool,
}

#[derive(Serialize)]
struct Score {
    request: String,
    right: bool,
    differences: Vec<String>,
    reply: String,
    tokens: Tokens,
    seconds: f64,
}

pub fn eval(load: impl Fn() -> Result<Config, FileError>, file: &Path, as_json: bool) -> CommandResult {
    let (Cases { cases }, first) = (files::read_with(file, files::parse_json)?, load()?);
    let (target, model) = (fresh(&first.supervisor.target), first.model.name().to_owned());
    let usual_tool = first.supervisor.simulator_tool.clone().or(target.cell.tools.keys().next().cloned());
    let tool_of = |case: &Case| case.tool.clone().or(usual_tool.clone()).unwrap_or_default();
    // Every case is checked before the first request, which may cost money.
    let answers = cases.iter().zip(1..).map(|(case, number)| {
        right_answers(case, &tool_of(case), &target)
            .map_err(|why| FileError::new(file, format!("case {number}: {why}")))
    });
    let answers: Vec<_> = answers.collect::<Result<_, _>>()?;
    tell(format_args!("Putting {} to {model}.", text::count(cases.len(), "request")));

    let (mut scores, mut tokens) = (Vec::new(), Tokens::default());
    for ((case, answers), number) in cases.iter().zip(answers).zip(1..) {
        let (start, state) = (Instant::now(), ask(load()?, tool_of(case), &case.request)?);
        let score = Score { seconds: start.elapsed().as_secs_f64(), ..score(case, &answers, &state) };
        let say = |line: String| if as_json { tell(line) } else { print(line) };
        say(format!("{number:>4}  {}  {}", if score.right { "right" } else { "WRONG" }, score.request));
        score.differences.iter().for_each(|difference| say(format!("             {difference}")));
        tokens += score.tokens;
        scores.push(score);
    }
    let (right, total) = (scores.iter().filter(|score| score.right).count(), scores.len());
    if as_json {
        print_data(json!({"model": model, "right": right, "total": total, "tokens": tokens, "cases": scores}));
    } else {
        print(format_args!(
            "{model}: {right} of {total} right, with {} tokens in and {} out.",
            tokens.input, tokens.output
        ));
    }
    Ok(right == total)
}

/// Returns the target without the state that earlier simulator runs have left, so that scores are repeatable.
fn fresh(target: &Target) -> Target {
    Target { unfinished: [].into(), deck: Arc::default(), ..target.clone() }
}

fn right_answers(case: &Case, tool: &str, target: &Target) -> Result<Vec<Vec<Value>>, String> {
    if case.request.trim().is_empty() || !target.cell.tools.contains_key(tool) {
        return Err("it needs a request, and a tool that the cell has".into());
    }
    let steps = |tasks: &Vec<RawStep>| {
        let mut queue = Queue::default();
        queue.start_tool = tool.into();
        queue.rows = tasks.iter().cloned().map(Row::new).collect();
        let plan = Plan::new(Arc::new(queue), target.clone(), Scope::default());
        let error = plan.findings.iter().find(|finding| finding.severity == Severity::Error);
        error.map_or_else(|| Ok(steps_of(&plan)), |error| Err(format!("its answer has an error. {error}")))
    };
    [&case.tasks].into_iter().chain(&case.also).map(steps).collect()
}

/// Returns the state once the agent has ended its turn or has asked something.
fn ask(mut config: Config, tool: String, request: &str) -> Result<Arc<Snapshot>, Unusable> {
    let no_past = tempfile::tempdir()?;
    config.servers.clear();
    let setup = &mut config.supervisor;
    setup.project.home = no_past.path().into();
    setup.target = fresh(&setup.target);
    setup.simulator_tool = Some(tool);
    setup.mode = Mode::Plan;
    let (host, (changes, changed)) = (Host::start(config)?, crossbeam_channel::unbounded());
    let client = host.connect(Role::Operator, "eval", Box::new(move |_| _ = changes.send(())))?;
    let wait_until = |holds: fn(&Snapshot) -> bool| loop {
        match client.settled().filter(|state| holds(state)) {
            Some(state) => return state,
            None if !client.is_alive() => return client.snapshot(),
            None => _ = changed.recv(),
        }
    };
    wait_until(|state| state.cell.tool().is_some());
    client.send(Command::Say(request.into()));
    Ok(wait_until(|state| !state.agent.is_busy || state.agent.prompt.is_some()))
}

/// Normalises the steps so that equivalent ones compare equal: they are expanded, defaults are left out, and poses are
/// given by their values.
fn steps_of(plan: &Plan) -> Vec<Value> {
    let plain = |value: &Value| value.as_f64().map_or(value.clone(), |number| json!(number));
    let steps = plan.steps.iter().map(|step| {
        let mut fields = step.task.values();
        let is_question = matches!(step.task.step.runs(), Runs::AsQuestion(_));
        fields.retain(|name, value| {
            let is_unset = *value == "" || (name == "planning_type" && *value == "auto");
            let default = step.task.field(name).and_then(|field| field.default.as_ref());
            default.map(plain) != Some(plain(value)) && !is_unset && (!is_question || name == "task_type")
        });
        fields.values_mut().for_each(|value| *value = plain(value));
        for (_, pose) in step.task.poses.iter().filter(|(_, it)| plan.poses.get(it) != plan.target.cell.poses.get(it)) {
            fields.insert(format!("values of {pose}"), json!(plan.poses.get(pose)));
        }
        Value::Object(fields)
    });
    steps.collect()
}

fn score(case: &Case, answers: &[Vec<Value>], state: &Snapshot) -> Score {
    let of_jobs = state.jobs.jobs.iter().flat_map(|job| steps_of(&state.jobs.plan_of(job, &state.plan.target)));
    let steps: Vec<Value> = steps_of(&state.plan).into_iter().chain(of_jobs).collect();
    let said = state
        .agent
        .chat
        .iter()
        .filter_map(|item| if let ChatItem::Reply(text) = &**item { Some(text.trim()) } else { None });
    let question = state.agent.prompt.as_ref().filter(|prompt| matches!(prompt.kind, PromptKind::Question(_)));
    let reply = said.chain(question.map(|prompt| prompt.text.as_str())).collect::<Vec<_>>().join("\n\n");

    let mut differences = Vec::new();
    // A model that failed to answer has also queued nothing, but that must not be scored as a refusal.
    let errors = state
        .agent
        .chat
        .iter()
        .filter_map(|item| if let ChatItem::Error(error) = &**item { Some(error.clone()) } else { None });
    differences.extend(errors);
    if !answers.contains(&steps) {
        differences.extend(compare(&answers[0], &steps));
    }
    if case.asks && question.is_none() && !reply.contains('?') {
        differences.push("It asked no question.".into());
    }
    let (request, tokens) = (case.request.clone(), state.agent.tokens);
    Score { request, right: differences.is_empty(), differences, reply, tokens, seconds: 0.0 }
}

fn compare(right: &[Value], given: &[Value]) -> impl Iterator<Item = String> {
    let words = |step: Option<&Value>| step.map_or("nothing".into(), Value::to_string);
    let first = (0..right.len().max(given.len())).find(|step| right.get(*step) != given.get(*step));
    let first =
        first.map(|at| format!("Step {} should be {}, and is {}.", at + 1, words(right.get(at)), words(given.get(at))));
    let count = format!("It queued {}, and should have queued {}.", text::count(given.len(), "step"), right.len());
    (right.len() != given.len()).then_some(count).into_iter().chain(first)
}
