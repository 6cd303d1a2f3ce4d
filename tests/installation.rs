//! What an installed cellpilot needs besides its main job: completions, a log, and a safe end after a panic.

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use cellpilot::internals::*;

use crate::support::{rig::*, *};

#[test]
fn each_shell_gets_completions() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert_has(&Sandbox::new().run(&["completions", shell]).expect(0).stdout, &["history", "sim-speed"]);
    }
}

#[test]
fn the_log_has_each_runs_outline_and_each_refusal_and_old_days_are_dropped() {
    let sandbox = Sandbox::new();
    let logs = sandbox.home().join("logs");
    fs::create_dir_all(&logs).unwrap();
    (1..=20).for_each(|day| fs::write(logs.join(format!("cellpilot.2020-01-{day:02}.log")), "").unwrap());
    sandbox.run(&["run", &sandbox.queue_file("epick", &[go("home")]), "--yes"]).expect(0);
    sandbox.run(&["check", "absent.json"]).expect(2);
    let days: Vec<_> =
        fs::read_dir(logs).unwrap().map(|day| fs::read_to_string(day.unwrap().path()).unwrap()).collect();
    assert!(days.len() <= 14);
    assert_has(&days.concat(), &["run 1 began", "succeeded", "absent.json"]);
}

fn until_moving(rig: &Rig) {
    rig.until("the goal is accepted", |state| state.live_run().is_some_and(|run| run.activity == Activity::Moving));
}

#[test]
fn a_panic_on_any_thread_stops_the_run() {
    let sandbox = Sandbox::new();
    let rig = Rig::from(config(&sandbox, 1.0), sandbox);
    install_hook();
    rig.host.stop_on_panic();
    rig.load("epick", &[go("rack_scan"), wait(600.0)]);
    rig.start();
    until_moving(&rig);
    thread::spawn(|| panic!("on purpose")).join().unwrap_err();
    assert_eq!(rig.until_run_ends().0, Outcome::Stopped);
    assert!(rig.entries().contains(&Entry::Panicked));
    assert_has(rig.start().notice.as_ref().unwrap(), &["internal error"]);
}

#[test]
fn a_panic_in_the_supervisors_own_loop_cancels_the_goal_and_leaves_a_true_record() {
    let (sandbox, has_panicked) = (Sandbox::new(), AtomicBool::new(false));
    let listener = move |event| {
        if matches!(event, Event::Recorded(Entry::Accepted { .. }, _)) && !has_panicked.swap(true, Ordering::Relaxed) {
            // Past the hook, which the test above has installed for its own client.
            std::panic::resume_unwind(Box::new("on purpose"));
        }
    };
    let (_host, client) = start(config(&sandbox, 0.01), listener);
    client.send(Command::Load { queue: queue("epick", &[go("rack_scan")]), source: "a test".into() });
    client.send(Command::Approve(consent(&eventually("the plan", || client.settled()).plan)));
    client.send(Command::Run);
    eventually("the supervisor ends", || (!client.is_alive()).then_some(()));
    let record = History::open(&sandbox.home()).unwrap().run(1).unwrap().unwrap();
    assert_eq!(record.summary.outcome, "unknown");
    assert!(record.journal.iter().any(|line| matches!(line.entry, Entry::StopRequested { .. })));
}

#[test]
fn a_misplaced_key_is_not_repeated_in_the_error() {
    let sandbox = Sandbox::new();
    sandbox.write(".mcp.json", r#"{"mcpServers": {"lab": {"headers": "Bearer secret-key"}}}"#);
    let error = sandbox.run(&["tools"]).expect(2).stderr;
    assert!(error.contains("lab.headers") && !error.contains("secret"), "{error}");
}
