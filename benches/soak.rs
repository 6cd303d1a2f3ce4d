//! A long run across DDS, with joint states at 500 Hz and camera frames: no step lost or doubled, and memory along the way.

#[allow(dead_code)]
#[path = "support/load.rs"]
mod load;
#[allow(dead_code)]
#[path = "../tests/support/mod.rs"]
mod support;

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
    time::Instant,
};

use serde_json::{Value, json};
use support::{demo_node::*, *};

const STEPS: usize = 20_000;

fn main() {
    let options = ["--step-seconds", "0", "--joint-rate", "500", "--joints-from-start", "--camera-rate", "5"];
    let (node, sandbox) = (DemoNode::start(&options), Sandbox::new());
    let look = |tag: usize| json!({"task_type": "vision_moveto", "tag_id": tag});
    let file = sandbox.queue_file("epick", &(0..STEPS).map(look).collect::<Vec<_>>());
    let mut command = sandbox.command(&["run", &file, "--ros", "--yes", "--json"]);
    let mut run = on_domain(&mut command, node.domain).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();

    let (start, mut last) = (Instant::now(), Value::Null);
    for line in BufReader::new(run.stdout.take().unwrap()).lines() {
        last = serde_json::from_str(&line.unwrap()).unwrap();
        if let Some(step) = last["step"].as_u64().filter(|step| last["event"] == "sending" && step % 2000 == 1999) {
            println!(
                "step {}: {:.0} s, PSS {:.1} MiB",
                step + 1,
                start.elapsed().as_secs_f64(),
                load::pss_mebibytes(run.id())
            );
        }
    }
    assert!(run.wait().unwrap().success(), "{last}");
    let received = node.goals().into_iter().map(|goal| goal["tasks"][0]["tag_id"].as_u64().unwrap() as usize);
    assert!(received.eq(0..STEPS), "a step was lost, doubled or out of order");
    println!("The node received each of {STEPS} steps once, in order.");
}
