//! Setting the computer's clock cuts no wait short and hides no run. A test cannot set the clock, so these move what was
//! recorded by the time of day, which comes to the same.

use cellpilot::internals::*;
use serde_json::json;

use crate::support::{process::Process, rig::*, *};

/// Changes the entries in which waits began to count.
fn change_wait_clocks(sandbox: &Sandbox, change: &str) {
    let update = format!("UPDATE journal SET entry = {change} WHERE entry ->> 'event' = 'wait_counts'");
    sandbox.database().execute_batch(&format!("DROP TRIGGER journal_keeps_entries; {update}")).unwrap();
}

/// A data folder with a run that was stopped at the beginning of a wait.
fn stopped_in_wait(seconds: f64) -> Sandbox {
    let sandbox = Sandbox::new();
    let rig = Rig::from(config(&sandbox, 1.0), sandbox);
    rig.load("epick", &[wait(seconds), go("home")]);
    rig.start();
    rig.send(Command::Stop);
    rig.host.close();
    rig.sandbox
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux tells the uptime to another process")]
fn a_continued_wait_takes_what_is_really_left_whichever_way_the_clock_was_set() {
    for hours in [-2, 2] {
        let sandbox = stopped_in_wait(600.0);
        change_wait_clocks(
            &sandbox,
            &format!(
                "json_set(entry, '$.since', (entry ->> 'since') + {hours} * 3600000, '$.uptime.milliseconds', (entry ->> '$.uptime.milliseconds') - 200000)"
            ),
        );
        let rig = Rig::from(config(&sandbox, 1.0), sandbox);
        assert!(rig.send(Command::Continue { run: 1, skips: false }).plan.findings.is_empty());
        let left = rig.start().live_run().unwrap().seconds_to_stopping_point(std::time::Instant::now());
        assert!((400.0 - PATIENCE.as_secs_f64()..=400.0).contains(&left), "{hours}: {left}");
    }
}

#[test]
fn after_a_restart_a_person_vouches_for_the_clock() {
    // The computer has been up for less than this, so it cannot tell that the wait is over.
    let seconds = (Uptime::now().since_start().as_secs_f64() + 1000.0).min(WEEK_SECONDS);
    let sandbox = stopped_in_wait(seconds);
    change_wait_clocks(&sandbox, "json_set(entry, '$.since', 0, '$.uptime.boot', (entry ->> '$.uptime.boot') / 2 + 1)");
    if seconds == WEEK_SECONDS {
        return sandbox.run(&["run", "--continue", "1", "--yes", "--json"]).assert_outcome("succeeded", 2, 2);
    }
    assert_has(
        &sandbox.run(&["run", "--continue", "1", "--yes"]).expect(1).stderr,
        &["clock-unchecked", "--yes cannot"],
    );
    let mut running = Process::at_terminal(&mut sandbox.command(&["run", "--continue", "1", "--yes", "--json"]));
    running.answer("Approve and run?", "y");
    running.finish().assert_outcome("succeeded", 2, 2);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux tells the uptime to another process")]
fn a_report_has_the_runs_from_before_the_clock_was_set_and_says_so() {
    for (hours, way) in [(2, "back"), (-2, "forward")] {
        let sandbox = Sandbox::new();
        let file = sandbox.queue_file("epick", &[pick(1), place(30)]);
        sandbox.run(&["run", &file, "--yes"]).expect(0);
        let moved = |column| format!("{column} = strftime('%FT%R:%fZ', {column}, '{hours} hours')");
        let database = sandbox.database();
        database.execute_batch(&format!("UPDATE runs SET {}, {}", moved("started_at"), moved("ended_at"))).unwrap();
        database.execute_batch(&format!("UPDATE runs SET booted_at = booted_at + {hours} * 3600000")).unwrap();
        let since = "'$.samples.\"sample 1\".since'";
        database
            .execute_batch(&format!(
                "UPDATE ledgers SET ledger = json_set(ledger, {since}, (ledger ->> {since}) + {hours} * 3600000)"
            ))
            .unwrap();
        let report = sandbox.run(&["report", "--since", "1h", "--json"]).expect(0).json();
        assert_has(
            &report["cells"][0]["runs"][0]["events"].to_string(),
            &[&format!("The clock has been set {way} by 2")],
        );
        assert_eq!(report["cells"][0]["doubts"], json!([]));
    }
}

#[test]
fn the_computers_uptime_never_counts_as_time_that_a_wait_has_had() {
    // The first is a clock as the last release stored it. The second is one from another computer.
    for change in
        ["json_remove(entry, '$.uptime')", "json_set(entry, '$.uptime.boot', (entry ->> '$.uptime.boot') / 2 + 1)"]
    {
        let sandbox = stopped_in_wait(200.0);
        change_wait_clocks(&sandbox, change);
        let rig = Rig::from(config(&sandbox, 1.0), sandbox);
        assert_eq!(codes(&rig.send(Command::Continue { run: 1, skips: false }).plan), ["clock-unchecked"]);
        let left = rig.start().live_run().unwrap().seconds_to_stopping_point(std::time::Instant::now());
        assert!(left > 200.0 - PATIENCE.as_secs_f64(), "{change}: {left}");
    }
}
