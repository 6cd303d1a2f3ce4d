//! A protocol's set-up and clean-up run once for a whole list.

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{example::example_config, operator::Operator, rig::*, stations::*, vial_cell::*, *};

fn tasks() -> [Value; 3] {
    [group("set_up", &[shake(100.0)]), with(shake(0.0), json!({"time": "$tag"})), group("clean_up", &[shake(200.0)])]
}

fn protocol_of(tasks: &[Value]) -> Queue {
    let mut protocol = tag_protocol(tasks);
    protocol.start_tool.clear();
    protocol
}

fn shakes(rig: &Rig) -> Vec<u32> {
    rig.steps_sent().iter().map(|step| step["time"].as_f64().unwrap() as u32).collect()
}

fn names(state: &Snapshot) -> String {
    Vec::from_iter(state.jobs.jobs.iter().map(|job| state.jobs.name_of(job))).join(" ")
}

#[test]
fn they_run_once_around_jobs_that_are_added_together_or_one_by_one_and_stay_around_them() {
    let rig = vial_rig(vial_cell(&[]));
    rig.add_jobs(&protocol_of(&tasks()), &[1, 2]);
    rig.add_jobs(&protocol_of(&tasks()), &[3]);
    let ids = Vec::from_iter(rig.state().jobs.jobs.iter().map(|job| job.id));
    for (job, before) in [(ids[3], Some(ids[0])), (ids[1], None), (ids[0], None), (ids[4], Some(ids[0]))] {
        rig.send(Command::EditJobs(JobEdit::Move { job, before }));
    }
    assert_eq!(names(&rig.state()), "Set-up S3 S2 S1 Clean-up");
    assert!(rig.state().jobs.jobs.iter().all(|job| job.check.as_ref().unwrap().findings.is_empty()));
    rig.run_jobs();
    assert_eq!(shakes(&rig), [100, 3, 2, 1, 200]);
}

#[test]
fn after_a_failure_nothing_runs_by_itself_and_the_other_jobs_get_a_new_set_up() {
    let sandbox = vial_cell(&[WITH_OUTPUTS]);
    let [set_up, work, clean_up] = tasks();
    let file = sandbox.write(
        "heat.json",
        protocol_of(&[set_up, step("weigh"), check("mass", "at_least", 9), work, clean_up]).to_text(),
    );
    let sheet = sandbox.write("three.csv", "sample,tag\nS1,1\nS2,2\nS3,3\n");
    let states = |finished: process::Finished| {
        let jobs = json_lines(&finished.stdout).pop().unwrap()["jobs"].take();
        Vec::from_iter(jobs.as_array().unwrap().iter().map(|job| {
            format!("{} {}", job["part"].as_str().or(job["sample"].as_str()).unwrap(), job["outcome"].as_str().unwrap())
        }))
    };
    let finished = sandbox.run(&["run", &file, "--sheet", &sheet, "--yes", "--json", "--sim-speed", "1000"]).expect(1);
    assert_has(&finished.stderr, &["cellpilot jobs clean-up"]);
    assert_eq!(states(finished), ["set_up succeeded", "S1 succeeded", "S2 failed", "S3 not_run", "clean_up not_run"]);
    sandbox.run(&["jobs", "clean-up", "--yes", "--sim-speed", "1000"]).expect(0);
    assert_eq!(
        states(sandbox.run(&["jobs", "--json"]))[3..],
        ["clean_up succeeded", "set_up not_run", "S3 not_run", "clean_up not_run"]
    );
    let refused = sandbox.run(&["run", "--continue", "3", "--yes"]);
    assert_has(&refused.stderr, &["The clean-up has run since S2 broke off"]);
}

#[test]
fn a_job_does_not_start_without_its_set_up_or_after_its_clean_up() {
    for (held, why, sent) in
        [(0, "set-up of S1 has not succeeded", &[][..]), (1, "clean-up of S1 has run", &[100, 200])]
    {
        let rig = vial_rig(vial_cell(&[]));
        rig.add_jobs(&protocol_of(&tasks()), &[1]);
        let id = rig.state().jobs.jobs[held].id;
        rig.approve_jobs();
        rig.send(Command::EditJobs(JobEdit::Hold(id, true)));
        rig.send(Command::RunJobs);
        if held == 1 {
            rig.until_at_rest();
            rig.send(Command::EditJobs(JobEdit::Hold(id, false)));
            rig.send(Command::RunJobs);
        }
        assert_has(rig.until_at_rest().jobs.halt.as_ref().unwrap(), &[why]);
        assert_eq!(shakes(&rig), sent);
    }
}

#[test]
fn a_set_up_takes_a_value_only_if_every_job_has_the_same() {
    let [_, by_tag, _] = tasks();
    let (rig, protocol) = (vial_rig(vial_cell(&[])), protocol_of(&[group("set_up", &[by_tag]), shake(50.0)]));
    assert_has(&rig.send(add_jobs(&protocol, &[1, 2])).notice.clone().unwrap(), &["No job was added", "$tag"]);
    rig.add_jobs(&protocol, &[7, 7]);
    assert!(rig.state().jobs.jobs.iter().all(|job| job.check.as_ref().unwrap().findings.is_empty()));
    rig.run_jobs();
    assert_eq!(shakes(&rig), [7, 50, 50]);
}

#[test]
fn they_must_stand_first_and_last() {
    let (target, [set_up, _, clean_up]) = (vial_target(&vial_cell(&[])), tasks());
    for tasks in [
        [shake(1.0), set_up.clone()],
        [clean_up, shake(1.0)],
        [shake(1.0), with(group("repeat", &[set_up]), json!({"count": 1}))],
    ] {
        assert_eq!(codes(&plan_in(&target, &tasks)), ["misplaced-step"]);
    }
}

#[test]
fn a_set_up_must_leave_the_start_tool_fitted() {
    let rig = Rig::new(Sandbox::new());
    let findings = rig.load("epick", &[group("set_up", &[exchange("dock", "epick")]), wait(1.0)]).plan.findings.clone();
    assert!(findings.iter().any(|it| it.message.contains("must leave the start tool fitted")), "{findings:?}");
}

#[test]
fn the_window_offers_the_clean_up_after_a_stop() {
    let sandbox = vial_cell(&[]);
    let mut operator = Operator::at(example_config(&sandbox, 1000.0), sandbox, &[]);
    let [set_up, work, clean_up] = tasks();
    let protocol = protocol_of(&[set_up, confirm("Go on?"), work, clean_up]);
    operator.client.send(Command::Load { queue: protocol.with_values(job_for(1).values), source: "a test".into() });
    operator.runs();
    operator.clicks(&["No, end the run", "Only the clean-up"]);
    operator.sees("Only step 4.1 will run");

    operator.client.send(Command::GiveUp { run: 1 });
    operator.client.send(add_jobs(&protocol, &[1, 2]));
    operator.click("Jobs");
    operator.sees("Approve 4 jobs");
    let approval = approve_jobs(&operator.state());
    operator.client.send(approval);
    operator.clicks(&["Run jobs", "No, end the run", "Clean up first"]);
    operator.sees("The clean-up has not run. It is next.");
    assert_eq!(
        job_states(&operator.state()),
        ["succeeded", "stopped", "approved", "needs approval", "approved", "needs approval"]
    );
}
