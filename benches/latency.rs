//! How fast Stop and the next goal reach the demo cell across DDS, while joint states flow at 500 Hz.
//! Times are from one clock: this machine's, as the node logs it.

#[allow(dead_code)]
#[path = "support/load.rs"]
mod load;
#[allow(dead_code)]
#[path = "../tests/support/mod.rs"]
mod support;

use std::{
    thread,
    time::{Duration, SystemTime},
};

use cellpilot::internals::*;
use serde_json::Value;
use support::{Sandbox, demo_node::DemoNode, rig::*, *};

const SAMPLES: usize = 500;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let domain = std::env::var("ROS_DOMAIN_ID").ok().and_then(|id| id.parse().ok()).expect("set ROS_DOMAIN_ID");
    let range = std::env::var("ROS_AUTOMATIC_DISCOVERY_RANGE");
    assert_eq!(range.as_deref(), Ok("LOCALHOST"), "source ros/env.sh, so that no real robot can be found");
    load::report_times("Stop to cancel received", stop_to_cancel(domain));
    load::report_times("Result to next goal", result_to_goal(domain));
}

fn connect(domain: u32, options: &[&str]) -> (Rig, DemoNode) {
    let node = DemoNode::start_on(
        domain,
        &[options, &["--joint-rate", "500", "--joints-from-start", "--tool", "epick"]].concat(),
    );
    let sandbox = Sandbox::new();
    let link = Link::Ros { domain: domain.to_string(), action: "beambot_execution".into(), arguments: Vec::new() };
    let rig = Rig::from(changed(config(&sandbox, 1.0), |setup| setup.target.link = link), sandbox);
    rig.until("the cell is found", |state| state.cell.link == LinkState::Ready && state.cell.joints.is_some());
    (rig, node)
}

fn times(events: Vec<Value>) -> impl Iterator<Item = f64> {
    events.into_iter().map(|event| event["time"].as_f64().unwrap())
}

fn stop_to_cancel(domain: u32) -> Vec<f64> {
    let (rig, node) = connect(domain, &["--step-seconds", "60", "--cancel", "interrupt"]);
    rig.load("epick", &[go("tip_waste")]);
    let mut random = fastrand::Rng::with_seed(1);
    let stop = |_| {
        rig.start();
        rig.until("the goal is accepted", |state| state.live_run().is_some_and(|run| run.activity == Activity::Moving));
        thread::sleep(Duration::from_micros(random.u64(10_000..30_000)));
        let pressed = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
        rig.client.send(Command::Stop);
        assert_eq!(rig.until_run_ends().0, Outcome::Stopped);
        pressed
    };
    let pressed: Vec<f64> = (0..SAMPLES).map(stop).collect();
    times(node.until("cancel", SAMPLES)).zip(pressed).map(|(received, pressed)| received - pressed).collect()
}

fn result_to_goal(domain: u32) -> Vec<f64> {
    let (rig, node) = connect(domain, &["--step-seconds", "0.02"]);
    rig.load("epick", &(0..=SAMPLES).map(|step| go(["home", "tip_waste"][step % 2])).collect::<Vec<_>>());
    rig.start();
    assert_eq!(rig.until_run_ends().0, Outcome::Succeeded);
    times(node.events("goal")).skip(1).zip(times(node.events("result"))).map(|(goal, result)| goal - result).collect()
}
