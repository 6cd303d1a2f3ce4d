//! What long queues, chats and histories cost: checking, expanding and digesting, and drawing.

#[allow(dead_code)]
#[path = "support/load.rs"]
mod load;
#[allow(dead_code)]
#[path = "../tests/support/mod.rs"]
mod support;

use std::{hint::black_box, path::PathBuf, sync::Arc, time::Instant};

use cellpilot::internals::*;
use eframe::{App, egui};
use egui_kittest::kittest::Queryable;
use serde_json::json;
use support::{
    model_server::*,
    operator::{Dropped, Operator},
    rig::{Rig, config},
    *,
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    for steps in [1_000, 10_000, 100_000] {
        let text = mixed_queue(steps).to_text();
        let queue = Arc::new(Queue::parse(&text).unwrap());
        let plan = || Plan::new(queue.clone(), demo_target(), Scope::default());
        assert!(plan().digest.is_some() && plan().steps.len() == steps);
        let (checking, parsing) =
            (median_ms(21, || drop(black_box(plan()))), median_ms(5, || drop(black_box(Queue::parse(&text)))));
        println!("{steps} steps: check, expand and digest {checking:.2} ms; parse the file {parsing:.1} ms");
    }
    let queue = Arc::new(geometric_queue(1000));
    let plan = || Plan::new(queue.clone(), demo_target(), Scope::default());
    assert!(plan().steps.iter().all(|step| step.preview.tip.is_some()));
    println!("1000 steps with kinematics and collisions: {:.1} ms", median_ms(11, || drop(black_box(plan()))));
    println!("A grid of 96 places with its lines, solved and checked: {:.1} ms", grid_ms());
    let mut screen = Screen::open(Sandbox::new(), Some(mixed_queue(10_000)));
    println!("A frame of the whole window, scrolling through 10000 rows: {:.2} ms", median_ms(1001, || screen.draw()));
    let [opening, longest_frame] = opening_ms(100_000);
    println!("A file of 100000 steps shown: {opening:.0} ms, the longest frame meanwhile {longest_frame:.1} ms");
    println!("1000 proposed steps shown: {:.1} ms", proposal_ms(1000));
    let [at_rest, while_checking] = [0, 5].map(stop_ms);
    println!("Stop answered: at rest {at_rest:.2} ms, just after five edits to 100000 steps {while_checking:.2} ms");
    let [first, whole] = samples_ms();
    println!(
        "The Samples tab with 100000 samples stored: first rows {first:.0} ms, the 300 or so of the last day {whole:.0} ms"
    );
    println!("Recording six joints at 30 Hz and four signals at 10 Hz: {:.3}% of a core", recording_share() * 100.0);
    for (runs, messages) in [(200, 40), (10_000, 2000)] {
        let sandbox = Sandbox::new();
        load::store_runs(&sandbox, runs);
        load::store_chat(&sandbox, messages);
        let history =
            |search| median_ms(11, || drop(History::open(&sandbox.home()).unwrap().runs_of(None, search, 200)));
        let (listing, searching) = (history(""), history("in no run"));
        std::fs::write(sandbox.home().join("window.json"), r#"{"tab": "History"}"#).unwrap();
        let mut screen = Screen::open(sandbox, None);
        let frame = median_ms(1001, || screen.draw());
        println!(
            "{runs} runs, {messages} messages: a frame {frame:.2} ms, listing {listing:.1} ms, searching {searching:.1} ms"
        );
    }
}

/// The destination is the whole grid, so every place is solved. Each round has a new cell, which remembers no line.
fn grid_ms() -> f64 {
    let sandbox = stations::vials(&[]);
    sandbox.edit("cell.yaml", "{rows: 3, cols: 8}", "{rows: 8, cols: 12}");
    sandbox.edit("cell.yaml", ", stocked: true", "");
    let targets = Vec::from_iter((0..21).map(|_| stations::vial_target(&sandbox)));
    let mut targets = targets.iter();
    median_ms(21, || {
        assert!(stations::plan_in(targets.next().unwrap(), &[stations::transfer("balance", "rack")]).digest.is_some())
    })
}

/// Every row is a step of its own. Each sample of the rack in turn is picked, lifted and put back.
fn mixed_queue(steps: usize) -> Queue {
    let step = |index: usize| match index % 4 {
        0 => go("home"),
        1 => pick(index as u32 / 4 % 12 + 1),
        2 => {
            json!({"task_type": "moveto", "direction": "up", "distance": index as f64 / 1e6, "planning_type": "cartesian"})
        }
        _ => place(index as u32 / 4 % 12 + 1),
    };
    queue("epick", &(0..steps).map(step).collect::<Vec<_>>())
}

/// Three in four are straight moves of about 50 mm, each from a place of its own.
fn geometric_queue(steps: usize) -> Queue {
    let step = |index: usize| match ["", "forward", "left", "up"][index % 4] {
        "" => go(["rack_scan", "hotplate_scan", "stage_scan"][index % 3]),
        way => json!({"task_type": "moveto", "direction": way, "distance": 0.05 + index as f64 / 1e6}),
    };
    queue("epick", &(0..steps).map(step).collect::<Vec<_>>())
}

fn median_ms(runs: usize, mut work: impl FnMut()) -> f64 {
    let time = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64() * 1e3
    };
    load::median((0..runs).map(time))
}

/// From the click on the Samples tab to the end of the first frame with rows, and of the first with all of the last day.
fn samples_ms() -> [f64; 2] {
    let rig = Rig::new(Sandbox::new());
    let protocol = tag_protocol(&[pick_tag(), place(30), wait(5.0), pick(30), put_back("$tag")]);
    rig.add_jobs(&protocol, &[1]);
    rig.run_jobs();
    let Rig { host, sandbox, .. } = rig;
    host.close();
    load::copy_first_run(&sandbox, 100_000, 300);
    let mut operator = Operator::at(config(&sandbox, 1.0), sandbox, &[]);
    operator.state();
    operator.harness.run_steps(5);
    operator.harness.get_by_label("Samples").click();
    let start = Instant::now();
    [": done", " samples: "].map(|words| {
        while operator.harness.query_all_by_label_contains(words).next().is_none() {
            operator.harness.step();
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        start.elapsed().as_secs_f64() * 1e3
    })
}

/// The processor time that the sampler and the store take for an hour of motion, as a share of that hour.
fn recording_share() -> f64 {
    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &[confirm("Go?")]);
    rig.start();
    rig.until_asked();
    let (mut state, mut sampler, folder) = (Snapshot::clone(&rig.state()), Sampler::default(), Sandbox::new());
    let (mut store, before) = (Store::open(&folder.home()).unwrap(), load::cpu_seconds(std::process::id()));
    for tick in 0..70 * 3600 {
        let (seconds, now) =
            (f64::from(tick) / 70.0, jiff::Timestamp::from_millisecond(i64::from(tick) * 1000 / 70).unwrap());
        match tick % 7 {
            ..3 => {
                state.cell.joints.as_mut().unwrap().degrees =
                    Vec::from_iter((0..6).map(|it| 90.0 * (seconds + f64::from(it)).sin()))
            }
            signal => _ = state.cell.signals.insert(format!("signal {signal}"), SignalReading::number(seconds.sin())),
        }
        store.write(&sampler.follow(&state, now).map(|piece| (now, piece))).unwrap();
    }
    let bytes: i64 =
        folder.database().query_row("SELECT max(bytes_so_far) FROM recordings", [], |row| row.get(0)).unwrap();
    println!("An hour of that recording: {:.1} MiB", bytes as f64 / f64::from(1 << 20));
    (load::cpu_seconds(std::process::id()) - before) / 3600.0
}

/// From dropping a file on the window to the end of the first frame that has its checked rows, and the longest frame.
fn opening_ms(steps: usize) -> [f64; 2] {
    let text = mixed_queue(steps).to_text();
    let time = |_| {
        let sandbox = Sandbox::new();
        let file = sandbox.write("long.json", &text);
        let mut screen = Screen::open(sandbox, None);
        (0..5).for_each(|_| screen.draw());
        screen.dropped = Some(file.into());
        let (start, mut longest_frame) = (Instant::now(), 0.0_f64);
        loop {
            let is_there = screen.client.snapshot().plan.steps.len() == steps;
            longest_frame = longest_frame.max(median_ms(1, || screen.draw()));
            if is_there {
                return [start.elapsed().as_secs_f64() * 1e3, longest_frame];
            }
            std::thread::sleep(std::time::Duration::from_millis(8));
        }
    };
    let times: Vec<_> = (0..11).map(time).collect();
    [0, 1].map(|figure| load::median(times.iter().map(|time| time[figure])))
}

/// From when the model's server ends its reply, to the end of the first frame that has the rows.
fn proposal_ms(steps: usize) -> f64 {
    let time = |_| {
        let (release, held) = crossbeam_channel::bounded(0);
        let proposal = call("propose_tasks", json!({"tasks": mixed_queue(steps).to_json()["tasks"]}));
        let server = ModelServer::start(Wire::OpenAi, vec![vec![proposal, Part::Hold(held)]]);
        let mut screen = Screen::open(Sandbox::with_settings(&server.settings()), None);
        screen.client.send(Command::Say("Go".into()));
        (0..5).for_each(|_| screen.draw());
        std::thread::sleep(std::time::Duration::from_millis(200));
        release.send(()).unwrap();
        let start = Instant::now();
        while screen.client.snapshot().plan.steps.len() != steps {
            std::thread::sleep(std::time::Duration::from_micros(100));
        }
        screen.draw();
        start.elapsed().as_secs_f64() * 1e3
    };
    load::median((0..21).map(time))
}

/// From sending Stop to its answer. The edits come 10 ms apart, so each check is still running when the next arrives.
fn stop_ms(edits: usize) -> f64 {
    let rig = rig::Rig::new(Sandbox::new());
    let state = rig.send(Command::Load { queue: mixed_queue(100_000), source: "a benchmark".into() });
    let row = state.plan.queue.rows[1].id;
    let time = |_| {
        for tag in 0..edits {
            rig.client.send(Command::Edit(Edit::SetFields {
                rows: [row].into(),
                fields: vec![("tag_id".into(), json!(tag))],
            }));
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        let ((answered, answer), start) = (crossbeam_channel::bounded(1), Instant::now());
        rig.client.send_then(Command::Stop, move |_| _ = answered.send(start.elapsed()));
        let elapsed = answer.recv().unwrap();
        rig.state();
        elapsed.as_secs_f64() * 1e3
    };
    load::median((0..21).map(time))
}

/// The window without a display.
struct Screen {
    client: Arc<Client>,
    _host: Host,
    window: Window,
    context: egui::Context,
    /// A file that is dropped on the window in the next frame.
    dropped: Option<PathBuf>,
    _sandbox: Sandbox,
}

impl Screen {
    fn open(sandbox: Sandbox, queue: Option<Queue>) -> Self {
        let (context, opened) = (egui::Context::default(), queue.map(|queue| (sandbox.path("long.json"), queue)));
        let config = config(&sandbox, 1.0);
        let project = config.supervisor.project.clone();
        let host = Host::start(config).unwrap();
        let connect = |listener| host.connect(Role::Operator, "operator", listener);
        let (client, build) = Window::prepare(connect, project, opened).unwrap();
        Window::install_theme(&context);
        let window = build(&context);
        eventually("the queue loads", || client.settled());
        Self { client, _host: host, window, context, dropped: None, _sandbox: sandbox }
    }

    /// Layout and tessellation, which is all that the CPU does when a GPU draws.
    fn draw(&mut self) {
        let wheel = egui::Event::MouseWheel {
            unit: egui::MouseWheelUnit::Point,
            delta: egui::vec2(0.0, -400.0),
            phase: egui::TouchPhase::Move,
            source: egui::MouseWheelSource::Wheel,
            modifiers: egui::Modifiers::NONE,
        };
        let screen_rect = Some(egui::Rect::from_min_size(egui::Pos2::ZERO, egui::vec2(1440.0, 900.0)));
        let events = vec![egui::Event::PointerMoved(egui::pos2(700.0, 400.0)), wheel];
        let mut frame = eframe::Frame::_new_kittest();
        let dropped_files = self.dropped.take().into_iter().map(|file| Arc::new(Dropped(file)) as _).collect();
        let input = egui::RawInput { screen_rect, events, dropped_files, ..Default::default() };
        let mut output = self.context.run_ui(input, |ui| {
            self.window.logic(&self.context, &mut frame);
            self.window.ui(ui, &mut frame);
        });
        output.textures_delta.clear();
        black_box(self.context.tessellate(output.shapes, output.pixels_per_point));
    }
}
