//! A run that broke off stays offered until it is finished or given up, and a plan that would repeat it is warned of.

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{operator::Operator, process::Process, rig::*, *};

const REPEATS: [&str; 1] = ["repeats-steps"];
const CLEAN: [&str; 0] = [];

fn dispense() -> Value {
    json!({"task_type": "pipettor", "operation": "EXPEL", "volume_pct": 0.4})
}

fn unfinished(sandbox: &Sandbox) -> Vec<i64> {
    let ledger = sandbox.run(&["ledger", "--json"]).json();
    ledger["unfinished"].as_array().unwrap().iter().map(|run| run["run"].as_i64().unwrap()).collect()
}

fn received(rig: &Rig) -> Vec<Value> {
    rig.goals().iter().flat_map(|goal| goal["tasks"].as_array().unwrap().clone()).collect()
}

/// Runs the plan as far as its next question, and answers that. With `then_fails`, the step after it fails.
fn run_to_question(rig: &Rig, then_fails: bool) {
    rig.start();
    let state = rig.until("the run asks", |state| state.live_run().is_some_and(|run| run.question().is_some()));
    rig.send(Command::FailNextStep(then_fails.then(|| "PLANNING_FAILED".into())));
    let run = state.run.as_ref().unwrap();
    rig.send(Command::Answer { question: (run.id, run.completed), yes: then_fails });
    rig.until_run_ends();
}

#[test]
fn a_plan_that_repeats_completed_steps_is_warned_of_however_its_file_has_changed() {
    let sandbox = Sandbox::new();
    let steps = [go("home"), pick(1), place(30), confirm("Dry?"), go("home"), pick(2), place(31)];
    let file = sandbox.queue_file("epick", &steps);
    sandbox.run(&["run", &file, "--yes", "--json"]).assert_outcome("stopped", 3, 7);
    // With the deck as it was at the start, nothing but the unfinished run speaks against these plans.
    sandbox.run(&["ledger", "put", "sample 1", "tag 1"]).expect(0);
    assert_has(&sandbox.findings(&file)[0].1, &["3 steps, from step 1 (Move to home) on", "run 1 completed"]);
    assert_has(&sandbox.run(&["preview", &file]).stdout, &["This repeats 3 steps"]);
    assert_has(&sandbox.run(&["ask", "pick sample 1", "--json"]).stdout, &REPEATS);

    for (tasks, expected) in [
        ([&[wait(1.0)], &steps[..]].concat(), &REPEATS[..]),
        (steps[2..].to_vec(), &REPEATS),
        (vec![with(pick(1), json!({"comment": "again"}))], &REPEATS),
        (vec![with(pick(1), json!({"use_vision": true, "z_offset": 0.002}))], &REPEATS),
        (steps[3..].to_vec(), &CLEAN),
        (vec![go("home"), pick(5), go("home"), place(31), go("home")], &CLEAN),
    ] {
        let mut codes = sandbox.codes(&sandbox.queue_file("epick", &tasks));
        codes.retain(|code| code == REPEATS[0]);
        assert_eq!(codes, expected, "{}", json!(tasks));
    }
    sandbox.run(&["ledger", "give-up", "1"]).expect(0);
    sandbox.run(&["ledger", "put", "sample 1", "tag 1"]).expect(0);
    assert_eq!(sandbox.codes(&sandbox.queue_file("epick", &steps)), CLEAN);
    assert_has(&sandbox.run(&["run", "--continue", "1", "--yes"]).expect(2).stderr, &["not an unfinished run"]);
}

#[test]
fn an_unknown_first_step_counts_as_done_and_can_be_skipped() {
    let sandbox = Sandbox::new();
    let file = sandbox.queue_file("pipettor", &[dispense(), go("home")]);
    sandbox.kill_during_first_step(&file);
    assert_has(&sandbox.findings(&file)[0].1, &["step 1 (Dispense 40%", "left unknown"]);
    sandbox.run(&["run", "--continue", "1", "--yes", "--json"]).assert_outcome("failed", 0, 2);
    sandbox.run(&["ledger", "settle", "--tool", "pipettor"]).expect(0);
    assert_eq!(sandbox.codes(&file), REPEATS, "settling says nothing of what was dispensed");

    assert_has(&sandbox.run(&["run", "--continue", "1"]).expect(1).stderr, &["repeats-steps", "skip what is done"]);
    let skipped = sandbox.run(&["run", "--continue", "1", "--skip", "--yes", "--json"]);
    skipped.assert_outcome("succeeded", 1, 1);
    assert_has(&skipped.stderr, &["0 warnings", "Move to home"]);
    assert_eq!((unfinished(&sandbox), sandbox.codes(&file)), (vec![], vec![]));
}

#[test]
#[cfg_attr(windows, ignore = "it types at a terminal")]
fn the_rest_of_a_run_is_continued_after_a_restart_and_other_runs() {
    let sandbox = Sandbox::new();
    let back = [pick(30), with(place(0), json!({"tag_id": "$tag"}))];
    let round = [&[with(pick(0), json!({"tag_id": "$tag"})), place(30), confirm("Is $tag dry?")], &back[..]].concat();
    let steps = [json!({"task_type": "repeat", "for_each": {"tag": [1, 2]}, "tasks": round})];
    sandbox.run(&["run", &sandbox.queue_file("epick", &steps), "--yes", "--json"]).assert_outcome("stopped", 2, 10);
    sandbox.run(&["run", &sandbox.queue_file("pipettor", &[go("home")]), "--yes"]).expect(0);
    assert_eq!(unfinished(&sandbox), [1]);

    let mut second = Process::at_terminal(&mut sandbox.command(&["run", "--continue", "1", "--json"]));
    second.answer("Approve and run?", "y");
    second.answer("Is 1 dry? [y/N]", "y");
    second.answer("Is 2 dry? [y/N]", "n");
    let second = second.finish();
    second.assert_outcome("stopped", 5, 8);
    assert_has(&second.stderr, &["   1.3  Ask the operator", "0 warnings", "cellpilot run --continue 3"]);
    assert_eq!((unfinished(&sandbox), &json_lines(&second.stdout)[1]["continues"]), (vec![3], &json!(1)));
    assert_has(&sandbox.findings(&sandbox.queue_file("epick", &steps))[0].1, &["6 steps, from step 1.1"]);

    sandbox.run(&["run", "--continue", "3", "--skip", "--yes", "--json"]).assert_outcome("succeeded", 2, 2);
    assert_eq!(unfinished(&sandbox), [0; 0]);
}

#[test]
fn only_the_rest_reaches_the_robot_and_of_a_selection_only_the_chosen_rest() {
    let rig = Rig::new(Sandbox::new());
    let state = rig.load("epick", &[pick(1), go("home"), confirm("Go?"), place(30), go("tip_waste"), pick(2)]);
    let only = [0, 2, 3, 5].map(|row| state.plan.queue.rows[row].id).into();
    rig.send(Command::SetScope(Scope { only: Some(only), ..Scope::default() }));
    run_to_question(&rig, true);

    let rig = rig.restart();
    rig.load("epick", &[go("home")]);
    rig.send(put("sample 1", "gripper"));
    let state = rig.send(Command::Continue { run: 1, skips: false });
    assert_has(state.notice.as_ref().unwrap(), &["Undo brings that back"]);
    assert_eq!((codes(&state.plan), state.is_approved()), (vec![], false));
    rig.start();
    assert_eq!((rig.until_run_ends().0, received(&rig)), (Outcome::Succeeded, vec![place(30), pick(2)]));
}

#[test]
fn a_continued_plan_is_checked_from_what_was_held() {
    let findings =
        |rig: &Rig, command| rig.send(command).plan.findings.iter().map(ToString::to_string).collect::<String>();
    for restarts in [false, true] {
        let mut rig = Rig::new(Sandbox::new());
        rig.load("epick", &[pick(1), confirm("Go?"), place(30), pick(2)]);
        run_to_question(&rig, true);
        if restarts {
            rig = rig.restart();
        } else {
            let from_the_pick = rig.state().plan.scope_from(3).unwrap();
            assert_has(
                &findings(&rig, Command::SetScope(from_the_pick)),
                &["Step 4", "sample 1 may be in the gripper"],
            );
        }
        assert_has(
            &findings(&rig, Command::Continue { run: 1, skips: true }),
            &["Step 4", "sample 1 may be in the gripper"],
        );
        assert_has(&findings(&rig, Command::Continue { run: 1, skips: false }), &["sample 1 may be at hotplate"]);
        assert_eq!(findings(&rig, put("sample 1", "gripper")), "");
    }

    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &[pick(1), confirm("Go?"), pick(2)]);
    run_to_question(&rig, false);
    assert_has(&findings(&rig.restart(), Command::Continue { run: 1, skips: true }), &["this pick would drop it"]);
}

#[test]
fn a_fix_to_the_failed_step_is_kept_when_the_run_is_continued() {
    let rig = Rig::new(Sandbox::new());
    let row = rig.load("epick", &[go("home"), pick(99)]).plan.queue.rows[1].id;
    rig.start();
    rig.until_run_ends();
    rig.send(Command::Edit(Edit::SetFields { rows: [row].into(), fields: vec![("tag_id".into(), json!(9))] }));
    rig.send(Command::Continue { run: 1, skips: false });
    rig.start();
    assert_eq!((rig.until_run_ends().0, received(&rig)), (Outcome::Succeeded, vec![go("home"), pick(99), pick(9)]));
    assert!(rig.restart().state().plan.target.unfinished.is_empty());
}

#[test]
fn starting_over_finishes_the_run_only_if_it_succeeds() {
    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &[go("home"), confirm("Go?"), go("rack_scan")]);
    run_to_question(&rig, false);
    run_to_question(&rig, true);
    assert_eq!(rig.state().plan.target.unfinished.len(), 2);
    rig.send(Command::Continue { run: 2, skips: false });
    rig.start();
    rig.until_run_ends();
    assert!(rig.state().plan.target.unfinished.is_empty() && rig.restart().state().plan.findings.is_empty());
}

#[test]
fn a_run_whose_rack_has_changed_is_not_continued_by_guesswork() {
    let sandbox = Sandbox::with_settings("cell = 'cell.yaml'");
    let cell = std::fs::read_to_string(repo("assets/demo/cell.yaml")).unwrap();
    let cell = cell.replace("poses.yaml", repo("assets/demo/poses.yaml").to_str().unwrap());
    sandbox.write("cell.yaml", &cell);
    let file = sandbox.queue_file("pipettor", &[confirm("Go?"), json!({"task_type": "pickup_tip", "position": "A1"})]);
    sandbox.run(&["run", &file, "--yes"]).expect(1);
    sandbox.write("cell.yaml", cell.replacen("      - row_offset\n", "", 1));
    assert_has(
        &sandbox.run(&["run", "--continue", "1", "--yes"]).expect(1).stderr,
        &["cell has changed", "Nothing was sent"],
    );
}

#[test]
fn the_window_offers_a_run_across_dismiss_and_a_restart_until_it_is_given_up() {
    let mut operator = Operator::new(&[pick(1), confirm("Go on?"), place(30)]);
    operator.runs();
    operator.clicks(&["No, end the run", "Dismiss the result"]);
    operator.sees("This repeats step 1");
    operator.client.close();

    let sandbox = operator.sandbox;
    let mut operator = Operator::at(config(&sandbox, 1000.0), sandbox, &[]);
    for words in
        ["Run 1 is unfinished", "1 of 3 steps completed. Step 2 (Ask the operator) broke off", "This repeats step 1"]
    {
        operator.sees(words);
    }
    operator.click("Redo step 2 and continue");
    operator.sees("Only steps 2 to 3 will run");
    assert!(!operator.can_click("Run"));
    operator.runs();
    operator.clicks(&["No, end the run", "Give up the rest"]);
    assert!(!operator.has_control("Redo step 2 and continue") && operator.state().plan.findings.is_empty());
}

#[test]
fn after_a_tool_change_broke_off_the_simulator_has_the_tool_that_was_settled() {
    let sandbox = Sandbox::new();
    sandbox.kill_during_first_step(&sandbox.queue_file("epick", &[exchange("dock", "epick")]));
    sandbox.run(&["ledger", "settle", "--tool", "pipettor"]).expect(0);
    let refused = sandbox.run(&["run", "--continue", "1", "--yes", "--json"]);
    refused.assert_outcome("failed", 0, 1);
    assert_has(&refused.stderr, &["pipettor"]);
}

#[test]
fn a_protocol_repeats_a_run_if_it_picks_the_same_sample_whatever_its_other_values() {
    let sandbox = Sandbox::new();
    let tag = json!({"type": "integer", "min": 0, "max": 40});
    let tasks = [go("home"), pick_tag(), confirm("Dry?"), put_back("$to")];
    let file = sandbox.write("p.json", protocol_file(json!({"tag": tag, "to": tag}), &tasks));
    sandbox.run(&["run", &file, "--set", "tag=5", "--set", "to=5", "--yes", "--json"]).assert_outcome("stopped", 2, 4);
    let is_warned = |tag, to| sandbox.run(&["check", &file, "--set", tag, "--set", to]).stdout.contains(REPEATS[0]);
    assert_eq!([is_warned("tag=5", "to=6"), is_warned("tag=6", "to=6")], [true, false]);
}
