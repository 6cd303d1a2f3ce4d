//! The real window under Xvfb: time to its first frame, memory and idle CPU. Linux only.

#[path = "support/load.rs"]
mod load;
#[allow(dead_code)]
#[path = "../tests/support/mod.rs"]
mod support;

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use load::*;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::json;
use support::*;

const LAUNCHES: usize = 9;
const IDLE: Duration = Duration::from_secs(20);

/// Asked to end when dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = kill(Pid::from_raw(self.0.id() as i32), Signal::SIGTERM);
        _ = self.0.wait();
    }
}

fn main() {
    let screen = ["-displayfd", "1", "-screen", "0", "1440x900x24"];
    let xvfb = Command::new("Xvfb").args(screen).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut xvfb = Running(xvfb.expect("Xvfb is installed"));
    let display = format!(":{}", BufReader::new(xvfb.0.stdout.take().unwrap()).lines().next().unwrap().unwrap());

    let sandbox = Sandbox::new();
    let server = json!({"command": "python3", "args": [repo("tests/fixtures/mcp_server.py")]});
    sandbox.write(".mcp.json", json!({"mcpServers": {"one": server, "two": server}}).to_string());
    let queue = repo("assets/demo/queues/anneal_sample.json");
    let window = |more: &[&str]| {
        let mut command = sandbox.command(&[&[queue.to_str().unwrap()], more].concat());
        command.env("DISPLAY", &display).env("CELLPILOT_LOG", "cellpilot::ui=debug").stderr(Stdio::piped());
        command
    };
    measure("An empty history", window(&[]));
    #[cfg(feature = "ros")]
    {
        let options = ["--joint-rate", "500", "--joints-from-start", "--tool", "epick", "--camera-rate", "5"];
        let (node, mut command) = (demo_node::DemoNode::start(&options), window(&["--ros"]));
        demo_node::on_domain(&mut command, node.domain);
        measure("Over ROS, joints at 500 Hz and camera at 5 Hz", command);
    }
    store_runs(&sandbox, 10_000);
    store_chat(&sandbox, 2000);
    measure("10000 runs and 2000 messages", window(&[]));
}

fn launch(command: &mut Command) -> (Running, [f64; 2]) {
    let start = Instant::now();
    let mut window = Running(command.spawn().unwrap());
    let mut log = BufReader::new(window.0.stderr.take().unwrap()).lines().map_while(Result::ok);
    let seconds = [1, 2].map(|frames| {
        assert!(log.any(|line| line.contains(&format!("frames drawn: {frames}"))), "the window did not open");
        start.elapsed().as_secs_f64()
    });
    thread::spawn(move || log.count());
    (window, seconds)
}

fn measure(what: &str, mut command: Command) {
    let launches: Vec<_> = (0..LAUNCHES).map(|_| launch(&mut command).1).collect();
    let [first, with_3d] = [0, 1].map(|frame| median(launches.iter().map(|launch| launch[frame])));
    let window = launch(&mut command).0;
    let process = window.0.id();
    thread::sleep(Duration::from_secs(6));
    let before = (cpu_seconds(process), ui_thread_seconds(process));
    thread::sleep(IDLE);
    let share = |seconds: f64| seconds / IDLE.as_secs_f64() * 100.0;
    println!(
        "{what}: first frame {first:.2} s, with the 3D view {with_3d:.2} s, PSS {:.0} MiB, \
         idle CPU {:.2}% of a core, of which the window's thread {:.2}%",
        pss_mebibytes(process),
        share(cpu_seconds(process) - before.0),
        share(ui_thread_seconds(process) - before.1),
    );
}
