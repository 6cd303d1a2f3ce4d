//! Waits that count from an earlier step or an earlier run, and waits for a signal.

use std::time::{Duration, Instant};

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{lockstep::Lockstep, rig::*, *};

fn since(seconds: f64, step: &str) -> Value {
    with(wait(seconds), json!({"since": step}))
}

fn marked(step: Value, mark: &str) -> Value {
    with(step, json!({"mark": mark}))
}

/// The supervisor's core on a clock that the test moves, running these steps.
fn running(tasks: &[Value]) -> Lockstep {
    let mut target = demo_target();
    std::sync::Arc::make_mut(&mut target.cell).signals = Settings::parse(HOTPLATE).unwrap().signals;
    let (tools, (settings, past)) = (Registry::new([], &target.cell), Default::default());
    let setup = CoreSetup { target, settings, mode: Mode::Plan, chats_of: None, clock_speed: 1.0, past };
    let mut app = Lockstep::new(setup, tools);
    app.input(Input::Robot(RobotEvent::Link(LinkState::Ready)));
    app.input(Input::Robot(RobotEvent::Tool(Some("epick".into()))));
    app.command(Command::Load { queue: queue("epick", tasks), source: "a test".into() });
    app.settle();
    app.command(Command::Approve(consent(&app.core.snapshot().plan)));
    app.command(Command::Run);
    app
}

fn pass(app: &mut Lockstep, seconds: u64) -> Progress {
    app.now += Duration::from_secs(seconds);
    app.input(Input::Tick);
    app.core.snapshot().run.unwrap()
}

fn entries(app: &Lockstep) -> Vec<Value> {
    let entry =
        |effect: &Effect| if let Effect::Write(Write::Entry(_, entry)) = effect { Some(json!(entry)) } else { None };
    app.effects.iter().filter_map(entry).collect()
}

fn read(app: &mut Lockstep, value: f64, is_stale: bool) -> Progress {
    let reading = SignalReading { value: Some(value), text: None, stale_since: is_stale.then_some(app.now) };
    app.input(Input::Robot(RobotEvent::Signal("hotplate".into(), reading)));
    pass(app, 0)
}

#[test]
fn a_wait_names_the_latest_earlier_step_by_its_mark_or_its_type() {
    let tasks = [pick(1), marked(place(30), "on"), pick(2), place(31), since(90.0, "on"), since(100.0, "place_sample")];
    let planned = plan(queue("epick", &tasks));
    assert_eq!([4, 5].map(|step| planned.steps[step].counts_from.steps.clone()), [[1], [3]]);
    assert_has(&describe_row(4, &planned).detail(), &["counts from the end of step 2"]);
    assert!((planned.seconds(2..5) - 90.0).abs() < 1e-9);
    assert_eq!(goal(&planned)["tasks"][1], place(30));

    assert_eq!(codes(&plan(queue("epick", &[since(5.0, "on"), marked(go("home"), "on")]))), ["unknown-mark"]);
    let from_the_wait = Plan::new(planned.queue.clone(), demo_target(), planned.scope_from(5).unwrap());
    assert_eq!(codes(&from_the_wait), ["waits-in-full"]);
}

#[test]
fn a_wait_takes_what_is_left_and_the_record_has_the_time_that_passed_with_its_pause() {
    let mut app = running(&[marked(wait(1.0), "on"), confirm("Go?"), since(90.0, "on"), confirm("Done?")]);
    pass(&mut app, 1);
    pass(&mut app, 30);
    app.command(Command::Answer { question: (1, 1), yes: true });
    app.command(Command::Pause);
    assert_eq!(pass(&mut app, 59).completed, 2);
    assert_eq!(pass(&mut app, 1).activity, Activity::Paused);
    pass(&mut app, 40);
    app.command(Command::Resume);
    app.command(Command::Answer { question: (1, 3), yes: true });
    assert!(entries(&app).contains(&json!({"event": "waited", "step": 3, "seconds": 130.0})));
}

#[test]
fn a_continued_wait_takes_only_what_is_left_even_after_a_restart() {
    for anneal in [wait(600_000.0), since(600_000.0, "moveto")] {
        let rig = Rig::new(Sandbox::new());
        rig.load("epick", &[go("home"), anneal, go("tip_waste")]);
        rig.start();
        let until = |rig: &Rig| {
            eventually("it waits", || match rig.state().live_run()?.activity {
                Activity::Waiting { until } => Some(until),
                _ => None,
            })
        };
        let first: Instant = until(&rig);
        rig.send(Command::Stop);
        std::thread::sleep(Duration::from_secs(2));

        let rig = rig.restart();
        let plan = rig.send(Command::Continue { run: 1, skips: false }).plan.clone();
        assert_eq!(codes(&plan), [""; 0]);
        assert_has(&describe_step(0, &plan).detail(), &["takes only what is left"]);
        rig.start();
        // Both runs aim at the same moment. A wait that began again would aim two seconds later.
        assert!(until(&rig).saturating_duration_since(first) < Duration::from_secs(1));
    }
}

#[test]
fn only_a_live_reading_within_the_bound_ends_a_wait_and_each_step_records_the_signals() {
    let mut app = running(&[wait_until(80.0, 60.0), confirm("Go?")]);
    assert_eq!(pass(&mut app, 1).completed, 0);
    assert_eq!(read(&mut app, 79.9, false).completed, 0);
    assert_eq!(read(&mut app, 85.0, true).completed, 0);
    assert_eq!(read(&mut app, 80.0, false).completed, 1);
    let ended = entries(&app).into_iter().find(|entry| entry["event"] == "step_ended").unwrap();
    assert_eq!(ended["signals"], json!({"hotplate": 80.0}));
}

#[test]
fn a_wait_that_times_out_fails_with_its_cause_and_is_retried_only_on_a_live_signal() {
    for (is_stale, seconds, words) in
        [(false, 120, "NOT_REACHED: hotplate was 60 °C after 60 s"), (true, 60, "no live reading")]
    {
        let mut app = running(&[on_failure(wait_until(80.0, 60.0), 1, "halt"), go("home")]);
        read(&mut app, 60.0, is_stale);
        assert!((1..seconds).all(|_| pass(&mut app, 1).ending.is_none()));
        let ending = pass(&mut app, 1).ending.unwrap();
        assert_eq!(ending.outcome, Outcome::Failed);
        assert_has(&ending.error.unwrap(), &[words]);
    }
}

#[test]
fn a_signal_and_its_wait_are_checked() {
    let sandbox = Sandbox::with_settings(HOTPLATE);
    for (change, code) in [
        (json!({"timeout": null}), "missing-field"),
        (json!({"at_least": null}), "missing-field"),
        (json!({"at_most": 10}), "out-of-range"),
        (json!({"signal": "hotplat"}), "unknown-signal"),
    ] {
        assert_eq!(sandbox.codes(&sandbox.queue_file("epick", &[with(wait_until(80.0, 5.0), change)])), [code]);
    }
    let file = sandbox.queue_file("epick", &[wait_until(80.0, 5.0)]);
    assert_has(
        &sandbox.run(&["check", &file]).expect(0).stdout,
        &["Wait until hotplate is 80 °C or above", "fails after 5 s"],
    );
    for (from, to, words) in
        [("stale_seconds = 2", "", "stale_seconds"), ("= 2", "= 0", "positive"), ("/msg/", "/", "package/msg/Name")]
    {
        assert_has(&Settings::parse(&HOTPLATE.replace(from, to)).unwrap_err().to_string(), &[words]);
    }
}

#[test]
fn the_simulator_moves_a_signal_toward_the_bound_at_its_rate() {
    for (simulated, outcome, value) in
        [("", "succeeded", 80.0), ("simulated = {start = 20, per_second = 0.5}", "failed", 50.0)]
    {
        let sandbox = Sandbox::with_settings(&format!("{HOTPLATE}{simulated}"));
        let file = sandbox.queue_file("epick", &[wait_until(80.0, 60.0)]);
        sandbox.run(&["run", &file, "--yes"]);
        let record = sandbox.run(&["history", "1", "--json"]).json();
        assert_eq!((&record["outcome"], &record["steps"][0]["signals"]["hotplate"]), (&json!(outcome), &json!(value)));
    }
}

#[test]
fn a_signal_is_a_field_anywhere_in_its_message() {
    let message = json!({"data": true, "wrench": {"force": {"z": -1.5}}, "position": [0, 2], "name": "a"});
    for (field, value) in
        [("data", json!(true)), ("wrench.force.z", json!(-1.5)), ("position.1", json!(2)), ("position.2", json!(null))]
    {
        let signals = Settings::parse(&format!("{HOTPLATE}field = '{field}'")).unwrap().signals;
        assert_eq!(*signals["hotplate"].field_in(&message), value);
    }
}

#[test]
fn a_wait_can_name_a_step_that_expands_by_its_type() {
    let twice = json!({"task_type": "repeat", "count": 2, "tasks": [go("home")]});
    let tasks =
        [json!({"task_type": "pickup_tip", "position": "A1"}), twice, since(5.0, "pickup_tip"), since(5.0, "repeat")];
    let planned = plan(queue("pipettor", &tasks));
    let origins = [2, 3].map(|row| planned.steps[planned.steps_of(row).start].counts_from.steps.clone());
    assert_eq!(origins, [0, 1].map(|row| [planned.steps_of(row).end - 1]));
}

#[test]
fn a_wait_starts_afresh_if_the_steps_before_it_are_done_again() {
    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &[go("home"), wait(600_000.0)]);
    rig.start();
    rig.until("it waits", |state| state.live_run().is_some_and(|it| matches!(it.activity, Activity::Waiting { .. })));
    rig.send(Command::Stop);
    rig.until_run_ends();
    let rest = rig.send(Command::Continue { run: 1, skips: false }).plan.clone();
    let again = Plan::new(rest.queue.clone(), rest.target.clone(), Scope { from: None, ..rest.scope.clone() });
    assert!(rest.steps[0].counts_from.earlier.is_some() && again.steps[1].counts_from == CountsFrom::default());
}
