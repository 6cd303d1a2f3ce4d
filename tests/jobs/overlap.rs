//! Jobs that overlap, as an operator meets them. `invariants/overlap.rs` runs many more.

use cellpilot::internals::{schedule::*, *};
use serde_json::{Value, json};

use crate::support::{example::example_config, nights::List, operator::Operator, rig::*, stations::*, vial_cell::*, *};

fn protocol(tasks: &[Value]) -> Queue {
    Queue::parse(&json!({"parameters": {"vial": {"type": "place", "station": "rack"}}, "tasks": tasks}).to_string())
        .unwrap()
}

fn resting(rest: &[Value]) -> Queue {
    protocol(&[&[transfer("$vial", "shaker")], rest, &[transfer("", "$vial")]].concat())
}

fn until_both_shake(state: &Snapshot) -> bool {
    state.live_runs().iter().filter(|run| run.is_resting && run.activity == Activity::Moving).count() == 2
}

/// A cell whose shaker takes as long as it is told, and has no longest stay that a slow computer could miss.
fn patient_cell() -> Sandbox {
    let sandbox = vials_as_shipped();
    sandbox.edit("cellpilot.toml", "max = 300", "max = 200000");
    sandbox.edit("cellpilot.toml", "timeout_seconds = 320", "timeout_seconds = 200000");
    sandbox.edit("cell.yaml", "longest_stay_seconds: 400", "longest_stay_seconds: 500000");
    sandbox
}

#[test]
fn no_night_misses_a_deadline_or_gets_stuck_and_the_forecast_is_near() {
    let mut random = fastrand::Rng::with_seed(0);
    for seed in 0..60 {
        let list = List::new(seed, 6..=24);
        let night = list.run(|| 1.0 + MARGIN * (2.0 * random.f64() - 1.0));
        assert!(night.missed_deadlines == 0 && !night.choices.is_empty(), "seed {seed}");
        let works = list.works();
        let starts = forecast(&Vec::from_iter(&works), 0).starts;
        let end =
            starts.iter().zip(&list.routes).map(|(starts, route)| starts.last().unwrap() + route.moves.last().unwrap());
        let share = end.fold(0.0, f64::max) / night.seconds;
        assert!((0.8..1.2).contains(&share), "seed {seed}: {share}");
    }
}

#[test]
fn a_job_overlaps_only_where_that_is_safe_and_says_why_not() {
    let rig = vial_rig(vials_as_shipped());
    let rest = with(wait(60.0), json!({"at_most": 200}));
    let cases = [
        (resting(std::slice::from_ref(&rest)), true, None),
        (resting(&[wait(60.0)]), false, None),
        (resting(&[rest.clone(), confirm("Done?")]), false, Some("asks a question")),
        (resting(&[rest.clone(), shift("up", 0.01)]), false, Some("next step begins where it stands")),
        (resting(&[with(wait(390.0), json!({"at_most": 390})), wait(3.0)]), false, Some("no margin")),
        (
            protocol(&[
                json!({"task_type": "pick", "from": "$vial"}),
                rest,
                json!({"task_type": "place", "to": "$vial"}),
            ]),
            false,
            Some("holds something"),
        ),
    ];
    for (protocol, overlaps, why) in cases {
        let state = rig.send(jobs_for(&protocol, &["A1"]));
        let check = state.jobs.jobs.back().unwrap().check.clone().unwrap();
        assert_eq!(
            (check.work.is_some(), check.why_alone.is_some()),
            (overlaps, why.is_some()),
            "{why:?}: {:?}",
            check.findings
        );
        assert_has(&check.why_alone.clone().unwrap_or_default(), why.as_slice());
    }
}

#[test]
fn the_command_line_says_what_overlap_saves_and_can_run_one_at_a_time() {
    let sandbox = patient_cell();
    let file = sandbox.write("rest.json", resting(&[shake(1500.0)]).to_text());
    let sheet = sandbox.write("two.csv", "sample,vial\nV1,A1\nV2,A2\n");
    let run = |command: &str, flags: &[&str]| {
        sandbox.run(&[&[command, &file, "--sheet", &sheet, "--json"], flags].concat()).expect(0)
    };
    let seconds = |flags: &[&str]| run("preview", flags).json()["seconds"].as_f64().unwrap();
    assert!((1500.0..1600.0).contains(&seconds(&[])) && (3000.0..3100.0).contains(&seconds(&["--one-at-a-time"])));
    for (flags, slots) in [(&["--yes"][..], [0, 1]), (&["--yes", "--one-at-a-time"], [0, 0])] {
        let finished = run("run", flags);
        let goals = json_lines(&finished.stdout)
            .into_iter()
            .filter_map(|event| event["goal"]["calls"][0]["message"]["slot"].as_u64());
        assert_eq!(
            (Vec::from_iter(goals), finished.stderr.contains("The jobs will overlap")),
            (slots.into(), slots[1] == 1)
        );
    }
}

#[test]
fn a_failure_halts_every_job_and_the_alert_names_the_samples_in_stations() {
    let rig = vial_rig(patient_cell());
    rig.send(jobs_for(&protocol(&[transfer("$vial", "shaker"), shake(100_000.0), transfer("", "$vial")]), &["A1"]));
    rig.send(jobs_for(
        &protocol(&[
            transfer("$vial", "balance"),
            with(wait(50_000.0), json!({"at_most": 400_000})),
            transfer("", "$vial"),
        ]),
        &["A2"],
    ));
    rig.approve_jobs();
    rig.send(Command::RunJobs);
    rig.until("both rest", |state| state.live_runs().iter().filter(|run| run.is_resting).count() == 2);
    rig.send(Command::FailNextStep(Some("It jammed.".into())));
    rig.send(jobs_for(&resting(&[shake(1.0)]), &["A3"]));
    rig.approve_jobs();
    let state = rig.until("the third fails", |state| job_states(state) == ["running", "stopped", "failed"]);
    let alert = state.alerts.latest.back().unwrap();
    assert_has(&alert.detail, &["It jammed.", "V-A1 is still at shaker 1, with", "V-A2 is still at balance, with"]);
    rig.send(Command::Stop);
    assert_eq!(rig.until_at_rest().run.as_ref().unwrap().id, 3);

    // The stopped wait goes on unasked, and the cancelled shake does not.
    rig.send(Command::Continue { run: 3, skips: false });
    rig.approve_jobs();
    assert_has(rig.send(Command::RunJobs).notice.as_ref().unwrap(), &["V-A1 broke off too", "run 1"]);
    rig.send(Command::GiveUp { run: 2 });
    rig.send(Command::Continue { run: 1, skips: true });
    assert_eq!(rig.run_jobs().jobs.tally(), "3 jobs: 2 deviated, 1 stopped.");
}

#[test]
fn the_window_shows_the_timeline_and_the_next_deadline_and_goes_on_with_all_after_a_stop() {
    let sandbox = patient_cell();
    let mut operator = Operator::at(example_config(&sandbox, 1000.0), sandbox, &[]);
    let is_drawn = |operator: &mut Operator, words: &str| {
        eventually(words, || operator.drawn_texts().iter().any(|it| it.contains(words)).then_some(()))
    };
    operator.client.send(jobs_for(&resting(&[shake(100_000.0)]), &["A1", "A2"]));
    operator.sees("Timeline of Arm, shaker 1, shaker 2");
    operator.click("Approve 2 jobs");
    operator.sees("The jobs will overlap");
    operator.clicks(&["Approve these jobs", "Run jobs"]);
    eventually("both shake", || until_both_shake(&operator.state()).then_some(()));
    is_drawn(&mut operator, "V-A1 must leave shaker 1 within");
    operator.client.send(Command::Stop);
    is_drawn(&mut operator, "V-A2 is still at shaker 2, with");
    for run in [1, 2] {
        operator.client.send(Command::Continue { run, skips: true });
    }
    operator.clicks(&["Approve 2 jobs", "Approve these jobs", "Run jobs"]);
    eventually("both are back", || {
        (whereabouts(&operator.state()) == ["V-A1 at rack A1", "V-A2 at rack A2"]).then_some(())
    });
}

#[test]
fn the_rest_of_a_job_is_refused_where_it_would_find_another_sample() {
    let rig = vial_rig(patient_cell());
    rig.send(jobs_for(&resting(&[shake(100_000.0)]), &["A1", "A2"]));
    rig.approve_jobs();
    rig.send(Command::RunJobs);
    rig.until("both shake", until_both_shake);
    rig.send(Command::Stop);
    rig.until_at_rest();
    for (sample, place) in [("V-A1", "balance"), ("V-A2", "shaker 1"), ("V-A1", "shaker 2")] {
        rig.send(put(sample, place));
    }
    for run in [1, 2] {
        rig.send(Command::Continue { run, skips: true });
    }
    let state = rig.until("both are checked", |state| job_states(state) == ["has errors"; 2]);
    let error = state.jobs.jobs[0].check.as_ref().unwrap().errors().next().unwrap();
    assert_has(&error.message, &["This step is for V-A1, and the ledger has V-A2"]);
}

#[test]
fn no_job_switches_a_device_while_the_sample_of_another_relies_on_it() {
    let sandbox = patient_cell();
    let declared = ["on", "off"].map(|name| {
        format!("[steps.heat_{name}]\ndescription = 'Switch.'\nservice = '/heater/{name}'\ntype = 'std_srvs/srv/Trigger'\nsuccess = {{}}\ntimeout_seconds = 60\n")
    });
    sandbox.edit("cellpilot.toml", "[steps.weigh]", &(declared.concat() + "[steps.weigh]"));
    let rig = vial_rig(sandbox);
    let rest = with(wait(500.0), json!({"at_most": 100_000}));
    rig.send(jobs_for(&resting(&[step("heat_on"), rest, step("heat_off")]), &["A1", "A2"]));
    assert_eq!(rig.run_jobs().jobs.count(Outcome::Succeeded), 2);
    let sent = rig.steps_sent();
    let switches = sent.iter().filter_map(|it| it["task_type"].as_str()?.strip_prefix("heat_"));
    assert_eq!(Vec::from_iter(switches), ["on", "off", "on", "off"]);
}

#[test]
fn a_job_that_skips_the_place_before_its_rest_lets_another_free_its_next_station() {
    let rig = Rig::new(Sandbox::new());
    let rest = |seconds| with(wait(seconds), json!({"at_most": 800}));
    let job = |before_place: f64, on_stage: f64| {
        let on_stage = with(wait(on_stage), json!({"at_most": 80_000}));
        tag_protocol(&[
            pick_tag(),
            wait(before_place),
            place(30),
            rest(1.0),
            pick(30),
            place(31),
            on_stage,
            pick(31),
            put_back("$tag"),
        ])
    };
    rig.add_jobs(&job(0.0, 6000.0), &[1]);
    rig.add_jobs(&job(2000.0, 0.0), &[2]);
    rig.approve_jobs();
    rig.send(Command::RunJobs);
    rig.until("the second waits to place", |state| {
        state.live_run().is_some_and(|run| (run.id, run.completed) == (2, 1))
    });
    rig.send(Command::FailNextStep(Some("EXECUTION_FAILED".into())));
    rig.until_at_rest();
    rig.send(put("S2", "tag 30"));
    rig.send(Command::Continue { run: 2, skips: true });
    assert_eq!(rig.run_jobs().jobs.count(Outcome::Succeeded), 2);
}

#[test]
fn jobs_that_halt_keep_one_at_a_time_and_no_other_vial_is_said_to_be_repeated() {
    let sandbox = patient_cell();
    let file =
        sandbox.write("rest.json", resting(&[step("weigh"), check("mass", "at_least", 9), shake(1500.0)]).to_text());
    let sheet = sandbox.write("three.csv", "sample,vial\nV1,A1\nV2,A2\nV3,A3\n");
    sandbox.run(&["run", &file, "--sheet", &sheet, "--yes", "--one-at-a-time", "--simulate", "mass=1"]).expect(1);
    assert!(!sandbox.run(&["jobs"]).stdout.contains("This repeats"));
    let finished = sandbox.run(&["run", "--continue", "1", "--yes", "--json", "--simulate", "mass=10"]).expect(0);
    let slots = json_lines(&finished.stdout)
        .into_iter()
        .filter_map(|event| event["goal"]["calls"][0]["message"]["slot"].as_u64());
    assert_eq!(Vec::from_iter(slots), [0; 3]);
}
