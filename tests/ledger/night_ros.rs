//! The night of 24 samples across DDS, killed at a random moment. The node's log tells where the samples really are.

use std::{thread, time::Duration};

use cellpilot::internals::{CellAndLink, History};

use crate::{
    jobs::cli::demo_project,
    support::{demo_node::*, process::Process, truth::*, *},
};

const MISSING_TAG: u32 = 7;

/// CELLPILOT_KILLS sets how many nights there are.
#[test]
fn a_night_that_is_killed_at_any_moment_leaves_a_ledger_that_is_true_or_in_doubt() {
    let kills: u64 = std::env::var("CELLPILOT_KILLS").map_or(3, |kills| kills.parse().unwrap());
    let node = DemoNode::start(&["--step-seconds", "0.01", "--joint-rate", "10", "--missing-tag", "7"]);
    let in_doubt = (0..kills).filter(|seed| kill_once(&node, *seed)).count();
    println!("{in_doubt} of {kills} kills left a sample in doubt");
}

/// Returns whether a sample is in doubt afterwards.
fn kill_once(node: &DemoNode, seed: u64) -> bool {
    let (mut random, (sandbox, protocol)) = (fastrand::Rng::with_seed(seed), demo_project(""));
    let rows: String = (1..=SAMPLES).map(|tag| format!("S{tag},{tag},0.02\n")).collect();
    let (sheet, earlier) = (sandbox.write("night.csv", format!("sample,tag,anneal\n{rows}")), node.goals().len());
    let mut command = sandbox.command(&["run", &protocol, "--sheet", &sheet, "--ros", "--yes"]);
    let mut process = Process::start(on_domain(&mut command, node.domain));
    process.until_it_says(&format!("Job {} of 24", random.u32(1..SAMPLES)));
    thread::sleep(Duration::from_micros(random.u64(..150_000)));
    process.kill();
    process.finish();
    // A goal that had just left may still be on its way.
    thread::sleep(Duration::from_millis(200));

    let mut truth = Truth::at_dusk();
    let goals = node.goals().split_off(earlier);
    goals
        .iter()
        .map(|goal| &goal["tasks"][0])
        .filter(|step| step["tag_id"] != MISSING_TAG)
        .for_each(|it| truth.does(it));
    let of = CellAndLink { cell: demo_target().cell.name.clone(), link: "ros".into() };
    let ledger = History::open_alone(&sandbox.home()).unwrap().ledger(&of).unwrap().ledger;
    let is_in_doubt = truth.judge(&ledger, &format!("kill {seed}"));
    let printed = node.command(&sandbox, &["ledger", "--json"]).json();
    assert_eq!(printed["doubts"].to_string().contains("is in doubt"), is_in_doubt, "kill {seed}");
    is_in_doubt
}
