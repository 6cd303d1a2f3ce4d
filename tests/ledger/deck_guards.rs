//! What the ledger knows to be wrong is an error, what it doubts waits for a person, and no sample ever vanishes.

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{example::*, operator::Operator, process::Process, rig::*, *};

fn errors(sandbox: &Sandbox, tool: &str, tasks: &[Value]) -> Vec<String> {
    let findings = sandbox.run(&["check", &sandbox.queue_file(tool, tasks), "--json"]).json()["findings"].take();
    let errors = findings.as_array().unwrap().iter().filter(|it| it["severity"] == "error");
    errors.map(|it| it["code"].as_str().unwrap().to_owned()).collect()
}

fn places(sandbox: &Sandbox) -> Value {
    let samples = sandbox.run(&["ledger", "--json"]).json()["samples"].take();
    samples.as_array().unwrap().iter().map(|it| json!([it["id"], it["place"]])).collect()
}

fn runs(sandbox: &Sandbox, tool: &str, tasks: &[Value]) {
    sandbox.run(&["run", &sandbox.queue_file(tool, tasks), "--yes"]).expect(0);
}

#[test]
fn a_plan_that_touches_a_doubt_waits_for_a_persons_answer() {
    let sandbox = Sandbox::new();
    runs(&sandbox, "epick", &[pick(1)]);
    sandbox.kill_during_first_step(&sandbox.queue_file("epick", &[place(30)]));
    sandbox.run(&["ledger", "settle", "--tool", "epick"]).expect(0);
    let file = sandbox.write("next.json", queue("epick", &[pick(2), place(30)]).to_text());
    for command in [&["run", &file, "--yes"][..], &["run", "--continue", "2", "--yes"]] {
        assert_has(&sandbox.run(command).expect(1).stderr, &["error[in-doubt]", "sample 1 may be", "Nothing was sent"]);
    }
    runs(&sandbox, "epick", &[go("home")]);
    sandbox.run(&["ledger", "put", "sample 1", "gripper"]).expect(0);
    sandbox.run(&["run", "--continue", "2", "--yes"]).expect(0);
    assert_eq!(places(&sandbox), json!([["sample 1", "hotplate (tag 30)"]]));
}

#[test]
fn every_cell_is_checked_with_or_without_stations() {
    let bare = Sandbox::with_cell(None);
    bare.edit("cell.yaml", "cellpilot:\n  simulator_tool", "unread:\n  simulator_tool");
    for sandbox in [bare, Sandbox::new()] {
        runs(&sandbox, "epick", &[pick(1), place(30)]);
        assert_eq!(errors(&sandbox, "epick", &[pick(2), place(30)]), ["occupied-place"]);
        assert_eq!(errors(&sandbox, "epick", &[pick(1)]), ["empty-place"]);
        assert_eq!(errors(&sandbox, "epick", &[pick(2), pick(3)]), ["already-holding"]);
        assert_eq!(errors(&sandbox, "epick", &[place(31)]), ["nothing-held"]);
        assert_eq!(
            errors(&sandbox, "epick", &[vec![pick(2)], change_to_pipettor()].concat()),
            ["exchange-while-holding"]
        );
        sandbox.run(&["ledger", "restock", "tag 1"]).expect(0);
        runs(&sandbox, "epick", &[pick(1), place(31)]);
        assert_eq!(places(&sandbox).as_array().unwrap().len(), 2);
    }
}

#[test]
fn a_job_never_gives_its_name_to_another_sample() {
    let (sandbox, protocol) = crate::jobs::cli::demo_project("");
    let run = |name: &str| {
        sandbox.run(&[
            "run",
            &protocol,
            "--sheet",
            &sandbox.write("a.csv", format!("sample,tag,anneal\n{name},1,0\n")),
            "--yes",
        ])
    };
    run("A").expect(0);
    assert_has(&run("B").expect(1).stderr, &["error[other-sample]", "restock"]);
    sandbox.run(&["ledger", "restock", "sample rack"]).expect(0);
    run("B").expect(0);
    assert_eq!(places(&sandbox), json!([["B", "sample rack (tag 1)"]]));
}

fn with_bin(capacity: i32) -> Sandbox {
    let sandbox = Sandbox::with_cell(None);
    sandbox.edit("cell.yaml", "tags: [31]", &format!("tags: [31]\n      capacity: {capacity}"));
    sandbox
}

#[test]
fn a_bin_holds_as_many_as_its_capacity_and_gives_back_the_last() {
    let sandbox = with_bin(3);
    runs(&sandbox, "epick", &[pick(1), place(31), pick(2), place(31)]);
    runs(&sandbox, "epick", &[pick(3)]);
    sandbox.kill_during_first_step(&sandbox.queue_file("epick", &[place(31)]));
    let bin = "measuring stage (tag 31)";
    assert_eq!(places(&sandbox), json!([["sample 1", bin], ["sample 2", bin], ["sample 3", null]]));
    for command in [&["settle", "--tool", "epick"][..], &["put", "sample 3", "tag 31"], &["give-up", "3"]] {
        sandbox.run(&[&["ledger"], command].concat()).expect(0);
    }
    assert_eq!(errors(&sandbox, "epick", &[pick(4), place(31)]), ["occupied-place"]);
    sandbox.run(&["ledger", "put", "S9", "tag 31"]).expect(1);
    sandbox.run(&["ledger", "remove", "sample 1"]).expect(0);
    runs(&sandbox, "epick", &[pick(31), place(30)]);
    assert_eq!(places(&sandbox), json!([["sample 2", bin], ["sample 3", "hotplate (tag 30)"]]));
    assert_has(&with_bin(0).run(&["ledger"]).expect(2).stderr, &["capacity must be from 1"]);
}

/// A cell with a rack of four tips, a protocol that uses one, and a sheet of seven jobs.
fn short_of_tips(dispatch: &str) -> (Sandbox, [String; 2]) {
    let sandbox = Sandbox::with_cell(None);
    sandbox.write("cellpilot.toml", format!("cell = 'cell.yaml'\ndispatch = '{dispatch}'"));
    sandbox.edit("cell.yaml", "rows: 8\n      cols: 12", "rows: 1\n      cols: 4");
    let protocol = json!({"start_gripper": "pipettor", "parameters": {"sample": {"type": "text"}}, "tasks": one_tip()});
    let files =
        [sandbox.write("tips.json", protocol.to_string()), sandbox.write("seven.csv", "sample\na\nb\nc\nd\ne\nf\ng\n")];
    (sandbox, files)
}

fn one_tip() -> [Value; 2] {
    [json!({"task_type": "pickup_tip", "position": "next"}), json!({"task_type": "pipettor", "operation": "EJECT_TIP"})]
}

fn used_tips(sandbox: &Sandbox) -> Value {
    sandbox.run(&["ledger", "--json"]).json()["racks"]["tip_rack"].take()
}

#[test]
fn a_used_up_rack_holds_the_list_until_a_refill_is_recorded() {
    let (sandbox, [protocol, sheet]) = short_of_tips("step");
    let stopped = sandbox.run(&["run", &protocol, "--sheet", &sheet, "--yes", "--json"]);
    stopped.assert_outcome("stopped", 28, 49);
    assert_has(&stopped.stderr, &["Has the tip_rack been refilled?", "cellpilot ledger refill tip_rack"]);
    sandbox.run(&["run", "--continue", "5", "--yes", "--json"]).assert_outcome("stopped", 0, 7);
    sandbox.run(&["ledger", "refill", "tip_rack"]).expect(0);
    sandbox.run(&["run", "--continue", "6", "--yes", "--json"]).assert_outcome("succeeded", 21, 21);
    assert_eq!(used_tips(&sandbox), json!({"used": ["A1", "A2", "A3"], "in_doubt": []}));
}

#[test]
fn a_refill_that_is_recorded_at_the_terminal_keeps_the_approvals_of_the_later_jobs() {
    let (sandbox, [protocol, sheet]) = short_of_tips("step");
    let mut running =
        Process::at_terminal(&mut sandbox.command(&["run", &protocol, "--sheet", &sheet, "--yes", "--json"]));
    running.answer("the robot goes on. [y/N]", "y");
    running.finish().assert_outcome("succeeded", 49, 49);
}

#[test]
fn a_batch_ends_before_the_step_that_needs_the_refill() {
    let (sandbox, _) = short_of_tips("batch");
    let file = sandbox.queue_file("pipettor", &[json!({"task_type": "repeat", "count": 6, "tasks": one_tip()})]);
    sandbox.run(&["run", &file, "--yes", "--json"]).assert_outcome("stopped", 28, 42);
}

#[test]
fn what_a_person_changes_at_a_question_is_recorded_before_the_run_goes_on() {
    let mut operator = Operator::new(&[pick(1), place(30), confirm("Take it off"), pick(2), place(30)]);
    assert_eq!(codes(&operator.state().plan), ["occupied-place"]);
    operator.clicks(&["Approve", "Acknowledge and approve", "Run", "Yes, continue"]);
    operator.sees("Has hotplate (tag 30) been emptied?");
    assert_eq!(operator.state().live_run().unwrap().completed, 3);
    operator.client.send(Command::Correct(Correction::Clear { places: vec![Place::Tag(31)] }));
    operator.click("Yes: record it and resume");
    operator.sees("Run succeeded");
}

#[test]
fn a_timeout_of_the_orchestrator_is_a_doubt() {
    for (error, is_in_doubt) in [("TIMEOUT", true), ("Step 1: TIMED_OUT", true), ("PLANNING_FAILED", false)] {
        let rig = Rig::new(Sandbox::new());
        rig.load("epick", &[go("tip_waste")]);
        rig.send(Command::FailNextStep(Some(error.into())));
        rig.start();
        rig.until_run_ends();
        assert_eq!(rig.restart().state().readiness.doubt.is_some(), is_in_doubt, "{error}");
    }
}

#[test]
fn a_target_is_checked_whether_or_not_the_start_is_known() {
    let sandbox = Sandbox::new();
    let to = |target: &[f64]| json!({"task_type": "moveto", "cartesian_target": target});
    for before in [vec![], vec![go("home")]] {
        let then = |step| [before.clone(), vec![step]].concat();
        assert_eq!(errors(&sandbox, "epick", &then(to(&[0.0, 0.0, 0.0]))), ["collision"]);
        assert_eq!(errors(&sandbox, "epick", &then(to(&[3.0, 0.0, 0.2]))), ["unreachable"]);
        let codes = |target: &[f64]| sandbox.codes(&sandbox.queue_file("epick", &then(to(target))));
        assert!(codes(&[0.45, 0.0, -0.1]).contains(&"collision".into()));
        assert_eq!(codes(&[0.45, 0.0, 0.3]), [""; 0]);
    }
}

#[test]
fn pipetting_without_a_tip_is_an_error_unless_one_may_have_been_fetched_unseen() {
    let sandbox = Sandbox::new();
    let [eject, suck] = [json!({"operation": "EJECT_TIP"}), json!({"operation": "SUCK", "volume_pct": 0.5})]
        .map(|it| with(it, json!({"task_type": "pipettor"})));
    assert_eq!(errors(&sandbox, "pipettor", &[eject.clone(), suck.clone()]), ["no-tip"]);
    assert_eq!(errors(&sandbox, "pipettor", &[eject, confirm("Put a tip on"), suck]), [""; 0]);
}

#[test]
fn yes_does_not_vouch_that_a_contact_on_an_unplanned_move_is_not_real() {
    let sandbox = example(&[]);
    sandbox.write(
        "scene.yaml",
        "obstacles: [{name: block, type: box, frame: base_link, size: [3, 3, 3], pose: {x: 0, y: 0, z: 0}}]",
    );
    let file = sandbox.queue_file("", &[move_arm("above_tray")]);
    assert_has(
        &sandbox.run(&["run", &file, "--yes"]).expect(1).stderr,
        &["--yes cannot", "touches block", "Nothing was sent"],
    );

    let rig = Rig::from(example_config(&sandbox, 1000.0), sandbox);
    let plan = rig.load("", &[move_arm("above_tray")]).plan.clone();
    assert!(!rig.send(Command::Approve(Consent { is_yes_flag: true, ..consent(&plan) })).is_approved());
    assert!(rig.approve().is_approved());
}

#[test]
fn an_approval_is_of_the_very_warnings_that_were_shown() {
    let rig = Rig::new(Sandbox::new());
    rig.send(put("A", "gripper"));
    let seen = rig.load("epick", &[go("home")]).plan.clone();
    let now = rig.send(Command::Correct(Correction::Rename { sample: "A".into(), to: "B".into() })).plan.clone();
    assert_eq!(
        (seen.digest, seen.findings.len(), seen.findings == now.findings),
        (now.digest, now.findings.len(), false)
    );
    assert!(!rig.send(Command::Approve(consent(&seen))).is_approved());
}

#[test]
fn a_panic_in_a_check_is_an_error_of_that_queue_at_this_start_and_the_next() {
    let start = |sandbox: Sandbox| {
        // No cell file can give an arm whose flange is not one of its links, and the checks rely on that.
        let broken = changed(config(&sandbox, 1000.0), |setup| {
            let cell = std::sync::Arc::make_mut(&mut setup.target.cell);
            let mut geometry = json!(cell.geometry());
            (geometry["arms"]["epick"]["flange"], geometry["arms"]["epick"]["tip"]) = (json!(999), json!(999));
            cell.set_geometry(serde_json::from_value(geometry).unwrap());
        });
        Rig::from(broken, sandbox)
    };
    let rig = start(Sandbox::new());
    assert_eq!(
        codes(
            &rig.load("epick", &[go("home"), json!({"task_type": "moveto", "direction": "up", "distance": 0.01})]).plan
        ),
        ["internal-error"]
    );
    rig.host.close();
    let rig = start(rig.sandbox);
    assert_eq!(codes(&rig.state().plan), ["internal-error"]);
    assert!(rig.load("epick", &[]).plan.findings.is_empty());
}
