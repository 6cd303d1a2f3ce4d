//! A run takes the branch that a value chooses, on the simulator.

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{rig::*, stations::*, vial_cell::*, *};

fn rig_with(masses: &str) -> Rig {
    let rig = vial_rig(vials(&[]));
    rig.send(Command::Simulate(format!("mass={masses}")));
    rig
}

fn shakes(rig: &Rig) -> Vec<f64> {
    rig.steps_sent()
        .iter()
        .filter(|step| step["task_type"] == "shake")
        .filter_map(|step| step["time"].as_f64())
        .collect()
}

fn run(rig: &Rig, tasks: &[Value]) -> (Outcome, Progress) {
    assert_eq!(rig.load("", tasks).plan.findings, []);
    rig.start();
    rig.until_run_ends()
}

#[test]
fn nested_branches_send_only_the_way_that_the_values_choose() {
    let inner = if_at_least("mass", 11.0, &[shake(1.0)], &[shake(2.0)]);
    let tasks = [step("weigh"), if_heavy(&[inner, shake(3.0)], &[shake(4.0)]), shake(5.0)];
    for (mass, sent, count) in [("11", &[1.0, 3.0, 5.0][..], 6), ("9.5", &[2.0, 3.0, 5.0], 6), ("9.49", &[4.0, 5.0], 4)]
    {
        let rig = rig_with(mass);
        let (outcome, run) = run(&rig, &tasks);
        assert_eq!(
            (outcome, shakes(&rig), run.count()),
            (Outcome::Succeeded, sent.into(), StepCount { completed: count, total: count })
        );
    }
}

#[test]
fn a_value_that_is_missing_or_no_number_takes_neither_branch() {
    let equals = json!({"task_type": "if", "value": "mass", "equals": 10, "then": [shake(1.0)], "else": [shake(2.0)]});
    for test in [if_heavy(&[shake(1.0)], &[shake(2.0)]), equals] {
        for mass in ["null", "NaN", "heavy"] {
            let rig = rig_with(mass);
            let (outcome, run) = run(&rig, &[step("weigh"), test.clone(), shake(3.0)]);
            assert_eq!((outcome, run.completed, shakes(&rig)), (Outcome::Failed, 1, vec![]), "{mass}");
            // To skip the test is to skip both its branches.
            let rest = rig.send(Command::Continue { run: run.id, skips: true });
            assert_eq!((rest.plan.number(0), rest.plan.steps.len()), ("3".into(), 1));
        }
    }
}

#[test]
fn a_later_pick_goes_to_where_the_branch_has_put_the_sample() {
    let inner = if_at_least("mass", 11.0, &[transfer("", "shaker")], &[]);
    let tasks = [
        transfer("rack A1", "balance"),
        step("weigh"),
        if_heavy(&[inner], &[transfer("", "shaker 2")]),
        transfer("", "waste"),
        transfer("rack A2", "shaker 2"),
    ];
    for (mass, place) in [("11", "shaker 1"), ("10", "balance"), ("9", "shaker 2")] {
        let rig = rig_with(mass);
        let (outcome, run) = run(&rig, &tasks);
        let visited = run.plan.steps_of(3).filter(|step| run.steps[*step].state == StepState::Done);
        let picked = visited.filter_map(|step| run.plan.steps[step].visit.as_ref().filter(|it| it.takes)).next_back();
        assert_eq!((outcome, picked.unwrap().place.to_string()), (Outcome::Succeeded, place.into()));
        assert_eq!(whereabouts(&rig.state()), ["sample from rack A1 at waste", "sample from rack A2 at shaker 2"]);
    }
}

#[test]
fn a_continued_run_keeps_the_value_and_the_way_through_a_restart() {
    let branch =
        if_heavy(&[transfer("", "shaker"), confirm("Within?"), shake(1.0)], &[transfer("", "shaker 2"), shake(2.0)]);
    let tasks = [transfer("rack A1", "balance"), step("weigh"), branch, confirm("After?"), transfer("", "rack A1")];
    let mut rig = rig_with("10");
    rig.load("", &tasks);
    for (id, answers) in [(1, 0), (2, 1)] {
        rig.start();
        for _ in 0..answers {
            rig.send(rig.until_asked());
            rig.until("the next question", |state| state.live_run().and_then(Progress::question) == Some("After?"));
        }
        rig.until_asked();
        rig.send(Command::Stop);
        rig.until_run_ends();
        assert_eq!(shakes(&rig), vec![1.0; answers]);
        rig.host.close();
        rig = vial_rig(rig.sandbox);
        rig.send(Command::Simulate("mass=1".into()));
        assert_eq!(rig.send(Command::Continue { run: id, skips: false }).plan.findings, []);
    }
    rig.start();
    rig.send(rig.until_asked());
    assert_eq!(
        (rig.until_run_ends().0, whereabouts(&rig.state())),
        (Outcome::Succeeded, vec!["sample from rack A1 at rack A1".into()])
    );
    let record = rig.sandbox.run(&["history", "3", "--json"]).json();
    assert_has(&record["events"].to_string(), &["At a test of an earlier run, mass was 10 g, so the test held."]);
    assert_eq!(record["completed"], record["total"]);
}

#[test]
fn a_run_that_stops_at_the_end_of_a_branch_goes_on_after_the_other() {
    let rig = rig_with("10");
    rig.load("", &[step("weigh"), if_heavy(&[shake(1.0)], &[shake(2.0)]), confirm("Go on?"), shake(3.0)]);
    rig.start();
    rig.until_asked();
    rig.send(Command::Stop);
    rig.until_run_ends();
    rig.host.close();
    let run = vial_rig(rig.sandbox).state().plan.target.unfinished[0].clone();
    assert_eq!((run.count().to_string(), &*run.next_step), ("3 of 5 steps completed".into(), "3 (Ask the operator)"));
}

#[test]
fn a_repeat_ends_after_the_round_whose_test_holds_or_after_its_last() {
    let fill = json!({"task_type": "repeat", "count": 3, "until": {"value": "mass", "at_least": 9.5}, "tasks": [shake(1.0), step("weigh")]});
    for (masses, sent) in [("10", &[1.0, 2.0][..]), ("8, 10", &[1.0, 1.0, 2.0]), ("8", &[1.0, 1.0, 1.0, 2.0])] {
        let rig = rig_with(masses);
        let outcome = run(&rig, &[fill.clone(), check("mass", "at_least", 1), shake(2.0)]).0;
        assert_eq!((outcome, shakes(&rig)), (Outcome::Succeeded, sent.into()));
    }
}

#[test]
fn approved_jobs_stay_approved_whichever_way_the_earlier_ones_go() {
    let sandbox = vials(&[]);
    let [file, sheet] =
        ["json", "csv"].map(|it| sandbox.path(&format!("queues/weigh_and_shake.{it}")).display().to_string());
    let flags = ["--sheet", &sheet, "--json", "--simulate", "mass=10,7,12"];
    let preview = sandbox.run(&[&["preview", &file], &flags[..]].concat()).expect(0).json();
    let last_taken = |job: usize| {
        preview["jobs"][job]["steps"].as_array().unwrap().iter().rfind(|it| it["taken"] == true).unwrap()["branch"]
            .clone()
    };
    assert_eq!([0, 1, 3].map(last_taken), ["then", "else", "then"]);

    let finished = sandbox.run(&[&["run", &file, "--yes", "--sim-speed", "1000"], &flags[..]].concat()).expect(0);
    assert_has(&finished.stderr, &["24 succeeded", "no: mass 7 g"]);
    let ledger = sandbox.run(&["ledger", "--json"]).json();
    assert_eq!(ledger["samples"].as_array().unwrap().iter().filter(|it| it["place"] == "waste").count(), 16);
    let steps = sandbox.run(&["history", "2", "--json"]).json()["steps"].take();
    let test = steps.as_array().unwrap().iter().position(|it| !it["decision"].is_null()).unwrap();
    assert_eq!(
        json!([steps[test]["decision"]["holds"], steps[test]["decision"]["value"]["value"], steps[test + 1]["state"]]),
        json!([false, 7, "not_taken"])
    );
}

#[test]
fn a_detection_chooses_a_branch_and_a_batch_ends_with_it() {
    let look = json!({"task_type": "vision_moveto", "tag_id": 1, "detect_only": true});
    for (x, sent) in [("0.4", ["rack_scan", "home"]), ("0.2", ["tip_waste", "home"])] {
        let rig = Rig::new(Sandbox::with_settings("dispatch = 'batch'"));
        rig.send(Command::Simulate(format!("detected_x={x}")));
        rig.load(
            "epick",
            &[look.clone(), if_at_least("detected_x", 0.3, &[go("rack_scan")], &[go("tip_waste")]), go("home")],
        );
        rig.start();
        assert_eq!((rig.until_run_ends().0, &rig.steps_sent()[1..]), (Outcome::Succeeded, &sent.map(go)[..]));
    }
}

#[test]
fn another_sample_that_is_moved_beside_a_parameter_does_not_become_the_jobs() {
    let target = vial_target(&vials(&[]));
    let timed = with(shake(0.0), json!({"time": "$time"}));
    let other = [transfer("rack C8", "shaker 1"), timed];
    for beside in
        [if_heavy(&other, &[]), with(group("phase", &other), json!({"name": "Blank"})), transfer("rack C8", "$spare")]
    {
        let parameters = json!({"vial": {"type": "place", "default": "rack A1"}, "spare": {"type": "place", "default": "waste"},
            "time": {"type": "number", "unit": "s", "min": 1, "max": 9, "default": 2}});
        let tasks = [transfer("$vial", "balance"), step("weigh"), beside, transfer("", "$vial")];
        let queue = Queue::parse(&json!({"parameters": parameters, "tasks": tasks}).to_string()).unwrap();
        let plan = Plan::new(queue.into(), target.clone(), Scope::default());
        let visits = plan.steps[plan.steps_of(3)].iter().flat_map(|step| &step.visit);
        let picked = std::collections::BTreeSet::from_iter(visits.filter(|it| it.takes).map(|it| it.place.to_string()));
        assert_eq!(picked, ["balance".to_owned()].into());
    }
}

#[test]
fn a_run_from_an_earlier_step_or_the_other_branch_keeps_no_value_that_is_no_longer_true() {
    let rig = rig_with("10");
    let tasks = [confirm("Begin?"), step("weigh"), if_heavy(&[confirm("Heavy?")], &[confirm("Light?")])];
    let stop_at_question = || {
        rig.until_asked();
        rig.send(Command::Stop);
        rig.until_run_ends().1
    };
    let rows = rig.load("", &tasks).plan.queue.rows.clone();
    rig.start();
    rig.send(rig.until_asked());
    rig.until("the second question", |state| state.live_run().and_then(Progress::question) == Some("Heavy?"));
    assert!(stop_at_question().decisions[0].branch.holds);
    rig.send(Command::SetScope(Scope::starting_at(&rows[2], 2)));
    rig.start();
    let run = stop_at_question();
    assert_eq!((run.decisions[0].branch.holds, &run.decisions[0].value, run.outputs.is_empty()), (false, &None, false));
    rig.send(Command::SetScope(Scope::starting_at(&rows[0], 0)));
    rig.start();
    assert_eq!(stop_at_question().outputs, []);
}

#[test]
fn a_failed_check_is_continued_by_measuring_again_and_a_rehearsed_value_may_have_a_unit() {
    let rig = rig_with("7 g,9800 mg");
    let (outcome, first) = run(&rig, &[step("weigh"), check("mass", "at_least", 9.5)]);
    assert_eq!((outcome, first.outputs[0].number()), (Outcome::Failed, Some(7.0)));
    rig.send(Command::Continue { run: first.id, skips: false });
    rig.start();
    let (outcome, second) = rig.until_run_ends();
    assert_eq!((outcome, second.outputs[0].number()), (Outcome::Succeeded, Some(9.8)));
}
