//! A pick that closes on nothing, on the simulator.

use cellpilot::internals::*;
use serde_json::json;

use crate::support::{rig::*, stations::*, *};

fn miss_next_pick(rig: &Rig) {
    rig.send(Command::FailNextStep(Some(NOTHING_GRIPPED.into())));
}

fn titles(rig: &Rig) -> Vec<String> {
    rig.steps_sent().iter().map(|step| plain(&step["title"])).collect()
}

#[test]
fn an_empty_pick_backs_out_fails_and_is_continued_from_its_start_after_a_restart() {
    for changes in [&[][..], &[BY_SIGNAL]] {
        let rig = vial_rig(vials(changes));
        rig.send(put("V", "rack A2"));
        rig.load("", &[move_to("home"), transfer("rack A2", "balance")]);
        miss_next_pick(&rig);
        rig.start();
        let (outcome, run) = rig.until_run_ends();
        assert_eq!((outcome, run.completed, run.plan.number(run.step_reached())), (Outcome::Failed, 1, "2.4".into()));
        assert_has(&run.ending.unwrap().error.unwrap(), &[NOTHING_GRIPPED, "rack A2"]);
        assert_eq!(titles(&rig).last().unwrap(), "Back out of rack A2");
        assert_eq!(whereabouts(&rig.state()), ["V perhaps at rack A2"]);

        rig.host.close();
        let rig = vial_rig(rig.sandbox);
        rig.send(put("V", "rack A2"));
        rig.send(Command::Continue { run: run.id, skips: false });
        rig.start();
        assert_eq!(rig.until_run_ends().0, Outcome::Succeeded);
        assert_eq!((&*titles(&rig)[0], whereabouts(&rig.state())), ("Go to rack A2", vec!["V at balance".into()]));
    }
}

#[test]
fn a_retry_opens_the_gripper_again_and_retries_run_out() {
    let rig = vial_rig(vials(&[]));
    rig.load("", &[on_failure(transfer("rack A1", "balance"), 1, "halt")]);
    miss_next_pick(&rig);
    rig.start();
    assert_eq!(rig.until_run_ends().0, Outcome::Succeeded);
    assert_eq!(titles(&rig)[..5], titles(&rig)[5..10]);
    assert_eq!(whereabouts(&rig.state()), ["sample from rack A1 at balance"]);
}

#[test]
fn a_job_that_finds_no_vial_is_skipped_and_the_next_runs() {
    let rig = vial_rig(vials(&[]));
    rig.send(jobs_for(&tour_of(&["balance", "waste"]), &["A1", "A2"]));
    miss_next_pick(&rig);
    let state = rig.run_jobs();
    assert_eq!(
        (job_states(&state), whereabouts(&state)),
        (vec!["skipped", "succeeded"], vec!["V-A1 perhaps at rack A1".into(), "V-A2 at waste".into()])
    );
}

#[test]
fn the_simulator_notices_an_empty_pick_only_where_the_cell_would() {
    let rig = vial_rig(vials(&[("holding = \"stalled\"", "")]));
    rig.load("", &[transfer("rack A1", "balance")]);
    miss_next_pick(&rig);
    rig.start();
    assert_eq!(rig.until_run_ends().0, Outcome::Succeeded);
}

#[test]
fn a_gripper_of_two_declared_steps_is_worked_through_them() {
    let sandbox = vials(&[BY_SIGNAL]);
    let action = "action = \"/gripper_controller/gripper_cmd\"\nopen = 0.014 # metres, for each finger\nclosed = 0.0";
    sandbox.edit("cellpilot.toml", action, "grip = 'weigh'\nrelease = { task_type = 'shake', time = 2 }");
    let rig = vial_rig(sandbox);
    rig.load("", &[transfer("rack A1", "balance")]);
    rig.start();
    assert_eq!(rig.until_run_ends().0, Outcome::Succeeded);
    let servers = rig.goals().into_iter().map(|goal| goal["calls"][0]["server"].clone());
    assert_eq!(
        json!(Vec::from_iter(servers.filter(|it| !plain(it).contains("arm")))),
        json!(["/shaker/run", "/balance/read", "/shaker/run"])
    );
}

#[test]
fn skipping_an_empty_pick_skips_all_of_it() {
    let rig = vial_rig(vials(&[]));
    rig.load("", &[transfer("rack A1", "balance")]);
    miss_next_pick(&rig);
    rig.start();
    let run = rig.until_run_ends().1.id;
    rig.send(put("sample from rack A1", "gripper"));
    rig.send(Command::Continue { run, skips: true });
    rig.start();
    assert_eq!((rig.until_run_ends().0, &*titles(&rig)[5]), (Outcome::Succeeded, "Go to balance"));
}
