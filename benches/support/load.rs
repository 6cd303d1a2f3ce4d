//! A long past to measure against, and the means to measure.

use std::{fs, sync::Arc};

use cellpilot::internals::*;
use jiff::Timestamp;
use serde_json::json;

use crate::support::*;

pub fn store_runs(sandbox: &Sandbox, runs: i64) {
    let plan = Arc::new(plan(queue("epick", &[go("home"), pick(1), place(30), wait(5.0), go("home")])));
    let run = |id| {
        let origin = Origin { proposed_by: "the agent".into(), request: Some(format!("Anneal sample {id}")) };
        let begin = NewRun {
            id,
            plan: plan.clone(),
            approved_by: "operator".into(),
            approved_at: Timestamp::now(),
            job: AboutJob::of_queue(JobId(id as u64), JobSource::Draft, origin, &plan),
        };
        let steps = (1..=5).flat_map(|step| {
            let sending = Entry::Sending { step, count: 1, goal: json!(plan.goal_json(step - 1..step)) };
            [
                sending,
                Entry::StepStarted { step },
                Entry::StepEnded { step, state: StepState::Done, seconds: Some(2.0), signals: Default::default() },
            ]
        });
        let ended = Entry::Ended { outcome: Outcome::Succeeded, completed: 5, total: 5, error: None };
        let entries: Vec<_> = steps.chain([ended]).map(|entry| Write::Entry(Some(id), entry)).collect();
        [Write::Begin(begin)].into_iter().chain(entries)
    };
    let writes: Vec<_> = (1..=runs).flat_map(run).map(|write| (Timestamp::now(), write)).collect();
    Store::open(&sandbox.home()).unwrap().write(&writes).unwrap();
}

/// Stores copies of the first run, each for a sample of its own. They are five minutes apart, and `last_day` of them are within
/// the last 24 hours.
#[allow(dead_code, reason = "not every benchmark uses it")]
pub fn copy_first_run(sandbox: &Sandbox, copies: i64, last_day: i64) {
    let earlier = |time: &str| {
        format!(
            "strftime('%Y-%m-%dT%H:%M:%fZ', {time}, (({copies} - n + 0.5) * -86400.0 / {}) || ' seconds')",
            last_day - 1
        )
    };
    let (started, ended, at) = (earlier("started_at"), earlier("ended_at"), earlier("at"));
    let copy = format!(
"CREATE TEMP TABLE copies AS WITH RECURSIVE numbers (n) AS (VALUES (2) UNION ALL SELECT n + 1 FROM numbers WHERE n < {copies}) SELECT n FROM numbers;
        CREATE TEMP TABLE new AS SELECT runs.*, n FROM copies CROSS JOIN runs;
        UPDATE new SET id = n, job = n, sample = 'S' || n, started_at = {started}, ended_at = {ended};
        ALTER TABLE new DROP COLUMN n;
        INSERT INTO runs SELECT * FROM new;
        INSERT INTO plans SELECT n, queue, steps, warnings FROM copies CROSS JOIN plans;
        INSERT INTO journal SELECT NULL, n, {at}, entry FROM copies CROSS JOIN journal WHERE run = 1;
        INSERT INTO sample_moves SELECT NULL, cell, link, 'S' || n, {at}, place, is_first, n, planned_seconds
            FROM copies CROSS JOIN sample_moves WHERE sample = 'S1';"
);
    sandbox.database().execute_batch(&copy).unwrap();
}

pub fn store_chat(sandbox: &Sandbox, messages: usize) {
    let mut chat = Chat::new(1);
    for round in 0..messages / 2 {
        chat.transcript.show(ChatItem::Request(format!("Put sample {round} on the hotplate for 90 s, then return it")));
        chat.transcript.show(ChatItem::Reply("I queued **5 steps**.\n\nNothing moves until you approve them.".into()));
    }
    let save = ChatWrite::Save { project: project_key(&sandbox.project()), chat: chat.take_changes().unwrap() };
    Store::open(&sandbox.home()).unwrap().write(&[(Timestamp::now(), Write::Chat(save))]).unwrap();
}

pub fn pss_mebibytes(process: u32) -> f64 {
    let totals = fs::read_to_string(format!("/proc/{process}/smaps_rollup")).unwrap();
    totals.split_whitespace().skip_while(|word| *word != "Pss:").nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
}

pub fn cpu_seconds(process: u32) -> f64 {
    seconds_in(&format!("/proc/{process}/stat"))
}

pub fn ui_thread_seconds(process: u32) -> f64 {
    seconds_in(&format!("/proc/{process}/task/{process}/stat"))
}

fn seconds_in(stat: &str) -> f64 {
    let stat = fs::read_to_string(stat).unwrap();
    stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
}

pub fn median(samples: impl Iterator<Item = f64>) -> f64 {
    let mut sorted: Vec<f64> = samples.collect();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2]
}

#[allow(dead_code, reason = "not every benchmark uses it")]
pub fn report_times(what: &str, mut seconds: Vec<f64>) {
    seconds.sort_by(f64::total_cmp);
    let at = |share: f64| seconds[((seconds.len() as f64 * share).ceil() as usize).saturating_sub(1)] * 1e3;
    println!("{what}: median {:.2} ms, p99 {:.2} ms, worst {:.2} ms, of {}", at(0.5), at(0.99), at(1.0), seconds.len());
}
