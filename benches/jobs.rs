//! What a long list of jobs costs: making it from a sheet, reordering it, holding it in memory, and running it.

#[allow(dead_code)]
#[path = "support/load.rs"]
mod load;
#[allow(dead_code)]
#[path = "../tests/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use cellpilot::internals::*;
use serde_json::json;
use support::{rig::*, *};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const JOBS: usize = 1000;

fn main() {
    // Memory comes first, before any other work has grown the heap.
    let rig = Rig::new(Sandbox::new());
    for rounds in [1, 100] {
        let before = load::pss_mebibytes(std::process::id());
        add_from_sheet(&rig, &protocol(rounds));
        let growth = load::pss_mebibytes(std::process::id()) - before;
        println!("{JOBS} more waiting jobs of {} steps: {growth:.1} MiB more", 30 * rounds);
    }

    let protocol = protocol(1);
    let adding = load::median((0..11).map(|_| add_from_sheet(&Rig::new(Sandbox::new()), &protocol)));
    let rig = Rig::new(Sandbox::new());
    add_from_sheet(&rig, &protocol);
    rig.approve_jobs();
    let reorder = |round: usize| {
        let jobs = rig.state().jobs.clone();
        let edit = JobEdit::Move { job: jobs.jobs[JOBS - 1].id, before: Some(jobs.jobs[round % 2 * JOBS / 2].id) };
        let start = Instant::now();
        rig.client.send(Command::EditJobs(edit));
        milliseconds_until_checked(&rig, start)
    };
    let reordering = load::median((0..21).map(reorder));
    assert!(rig.state().jobs.jobs.iter().all(|job| job.is_approved));
    println!("{JOBS} jobs of 30 steps: from sheet to checked list {adding:.0} ms, a reorder {reordering:.1} ms");

    for count in [100, 1000, MAX_JOBS] {
        let each = load::median((0..3).map(|_| milliseconds_for_each_of(count)));
        println!("a list of {count} jobs of one short wait: {each:.2} ms for each job");
    }
}

/// Runs a list to its end. The wait takes no time to speak of, so what is measured is the overhead of a job.
fn milliseconds_for_each_of(count: usize) -> f64 {
    let rig = Rig::new(Sandbox::new());
    let protocol = Queue::parse(&protocol_file(json!({}), &[json!({"task_type": "wait", "seconds": 0.001})])).unwrap();
    let jobs = vec![JobDetails::default(); count];
    rig.send(Command::AddJobs(Box::new(NewJobs { protocol, origin: Origin::default(), jobs })));
    rig.approve_jobs();
    let start = Instant::now();
    rig.client.send(Command::RunJobs);
    while rig.client.snapshot().jobs.jobs[count - 1].state() != "succeeded" {
        std::thread::sleep(Duration::from_millis(1));
    }
    start.elapsed().as_secs_f64() * 1e3 / count as f64
}

/// Thirty steps, done `rounds` times. Nine of the thirty have a parameter, and six are moves that must be solved.
fn protocol(rounds: usize) -> Queue {
    let shift =
        |direction| json!({"task_type": "moveto", "direction": direction, "distance": 0.02, "planning_type": "pilz"});
    let anneal = json!({"task_type": "wait", "seconds": "$anneal", "since": "place_sample"});
    let from_hotplate = pick(30);
    let heat = [pick_tag(), place(30), anneal, from_hotplate, go("stage_scan"), shift("up"), shift("down")];
    let ten = [&heat[..], &[go("home"), put_back("$tag"), go("home")]].concat();
    let thirty = [&ten[..], &ten, &ten].concat();
    let tasks =
        if rounds == 1 { thirty } else { vec![json!({"task_type": "repeat", "count": rounds, "tasks": thirty})] };
    let parameters = json!({
        "tag": {"type": "integer", "min": 0, "max": JOBS},
        "anneal": {"type": "number", "unit": "s", "min": 0, "max": 600},
    });
    Queue::parse(&protocol_file(parameters, &tasks)).unwrap()
}

/// From reading the file until every job is checked. No two rows have the same values.
fn add_from_sheet(rig: &Rig, protocol: &Queue) -> f64 {
    let rows: String = (0..JOBS).map(|job| format!("S{0},{0},{1},a note\n", job % 12 + 1, job as f64 / 8.0)).collect();
    let (file, cell) = (
        rig.sandbox.write("night.csv", format!("sample,tag,anneal,note\n{rows}")),
        rig.state().plan.target.cell.clone(),
    );
    let start = Instant::now();
    let jobs = Sheet::read(file.as_ref()).unwrap().jobs(protocol, &cell).unwrap().jobs;
    rig.client.send(Command::AddJobs(Box::new(NewJobs {
        protocol: protocol.clone(),
        origin: Origin::default(),
        jobs,
    })));
    let milliseconds = milliseconds_until_checked(rig, start);
    assert!(rig.state().jobs.jobs.iter().all(|job| job.as_seen().is_some()));
    milliseconds
}

fn milliseconds_until_checked(rig: &Rig, start: Instant) -> f64 {
    while rig.client.settled().is_none() {
        std::thread::sleep(Duration::from_micros(100));
    }
    start.elapsed().as_secs_f64() * 1e3
}
