//! The real window under Xvfb: time to its first frame, memory and idle CPU. Linux only.

#[path = "support/desktop.rs"]
mod desktop;
#[path = "support/load.rs"]
mod load;
#[allow(dead_code)]
#[path = "../tests/support/mod.rs"]
mod support;

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use desktop::*;
use load::*;
use serde_json::json;
use support::*;

const LAUNCHES: usize = 9;
const IDLE: Duration = Duration::from_secs(20);

/// Opens a window with nothing in it but what `fill` draws, and logs its frames as cellpilot does.
fn bare_window(fill: fn(&mut eframe::egui::Ui)) {
    let viewport = eframe::egui::ViewportBuilder::default().with_inner_size([1440.0, 900.0]);
    let options = eframe::NativeOptions { viewport, dithering: false, ..Default::default() };
    let draw = move |ui: &mut eframe::egui::Ui, _: &mut eframe::Frame| {
        fill(ui);
        if let drawn @ ..=2 = ui.ctx().cumulative_frame_nr() {
            eprintln!("frames drawn: {drawn}");
            ui.ctx().request_repaint();
        }
    };
    eframe::run_ui_native("empty", options, draw).unwrap();
}

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("--empty") => return bare_window(|_| {}),
        Some("--one-word") => return bare_window(|ui| _ = ui.label("cellpilot")),
        _ => {}
    }
    let (_xvfb, display) = start_xvfb();

    let sandbox = Sandbox::new();
    let server = json!({"command": "python3", "args": [repo("tests/fixtures/mcp_server.py")]});
    sandbox.write(".mcp.json", json!({"mcpServers": {"one": server, "two": server}}).to_string());
    let queue = repo("assets/demo/queues/anneal_sample.json");
    let window = |more: &[&str]| {
        let mut command = sandbox.command(&[&[queue.to_str().unwrap()], more].concat());
        command.env("DISPLAY", &display).env("CELLPILOT_LOG", "cellpilot::ui=debug").stderr(Stdio::piped());
        command
    };
    for (what, option) in [("An empty eframe window", "--empty"), ("An eframe window with one word", "--one-word")] {
        let mut bare = Command::new(std::env::current_exe().unwrap());
        bare.arg(option).env("DISPLAY", &display).stderr(Stdio::piped());
        let [begun, first, _] = launch_seconds(&mut bare);
        println!("{what}: first frame begun {begun:.3} s, shown {first:.3} s");
    }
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

/// The median times from the launch until the first frame begins, until it is shown, and until the second is shown.
fn launch_seconds(command: &mut Command) -> [f64; 3] {
    let launches: Vec<_> = (0..LAUNCHES).map(|_| launch(command).1).collect();
    [0, 1, 2].map(|frames| median(launches.iter().map(|launch| launch[frames])))
}

fn launch(command: &mut Command) -> (Running, [f64; 3]) {
    let start = Instant::now();
    let mut window = Running(command.spawn().unwrap());
    let mut log = BufReader::new(window.0.stderr.take().unwrap()).lines().map_while(Result::ok);
    let seconds = [0, 1, 2].map(|frames| {
        assert!(log.any(|line| line.contains(&format!("frames drawn: {frames}"))), "the window did not open");
        start.elapsed().as_secs_f64()
    });
    thread::spawn(move || log.count());
    (window, seconds)
}

fn measure(what: &str, mut command: Command) {
    let [begun, first, with_3d] = launch_seconds(&mut command);
    let window = launch(&mut command).0;
    let process = window.0.id();
    thread::sleep(Duration::from_secs(8));
    let before = (cpu_seconds(process), ui_thread_seconds(process));
    thread::sleep(IDLE);
    let share = |seconds: f64| seconds / IDLE.as_secs_f64() * 100.0;
    println!(
        "{what}: first frame begun {begun:.3} s, shown {first:.3} s, with the 3D view {with_3d:.2} s, \
         PSS {:.0} MiB, idle CPU {:.2}% of a core, of which the window's thread {:.2}%",
        pss_mebibytes(process),
        share(cpu_seconds(process) - before.0),
        share(ui_thread_seconds(process) - before.1),
    );
}
