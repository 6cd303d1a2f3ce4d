//! A permit runs just what its giver saw, for one client and within its bounds, and ends at the first sign of trouble.

use cellpilot::internals::*;
use serde_json::json;

use crate::support::{rig::*, served::*, *};

struct Night {
    anna: Guest,
    script: Guest,
    served: Served,
}

fn protocol() -> Queue {
    tag_protocol(&[pick_tag(), json!({"task_type": "call", "protocol": "visit"}), put_back("$tag")])
}

impl Night {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        for file in
            ["cell.yaml", "poses.yaml", "scene.yaml", "arm.urdf", "arm_with_epick.urdf", "arm_with_pipettor.urdf"]
        {
            sandbox.write(file, std::fs::read(repo("assets/demo").join(file)).unwrap());
        }
        sandbox.write("queues/tour.json", protocol().to_text());
        sandbox.write("queues/visit.json", queue("", &[go("home")]).to_text());
        let mut config =
            Config::load(&sandbox.home(), Some(&sandbox.project()), Some(&sandbox.path("cell.yaml")), false).unwrap();
        config.supervisor.keeps_journal = true;
        config.supervisor.simulator_speed = 1000.0;
        let served = Served::on(Rig::from(config, sandbox), &on_any_port());
        Self { anna: served.join("anna", Role::Operator), script: served.join("script", Role::Proposer), served }
    }

    fn consent(&self, runs: u32) -> PermitConsent {
        permit("tour", "script", runs, 3600, &self.anna.client.snapshot().plan.target)
    }

    fn permit(&self, runs: u32) {
        self.anna.does(Command::GivePermit(Box::new(self.consent(runs))));
    }

    fn fate(&self, protocol: &Queue, tag: u32) -> String {
        let job = self.script.submits(protocol, tag);
        let fate = self.script.fate_of(job);
        _ = self.script.tries(Command::Retract(job));
        fate
    }
}

#[test]
fn a_scripts_job_that_never_runs_has_a_recorded_end() {
    let night = Night::new();
    let own = night.served.add_jobs(&protocol(), &[9]);
    night.served.send(Command::EditJobs(JobEdit::Remove(own.clone())));
    assert_has(&night.fate(&protocol(), 1), &["waiting"]);
    assert_has(&night.fate(&tag_protocol(&[pick_tag(), go("moon")]), 2), &["dropped"]);
    night.script.fate_of(night.script.submits(&protocol(), 3));
    drop(night.script);
    night.served.until("its job leaves with it", |state| state.jobs.jobs.is_empty());
    let state = night.served.send(Command::EditJobs(JobEdit::Restore(own)));
    assert_eq!(state.jobs.jobs.len(), 1, "the operator can still undo their own removal");

    let cell = night.served.sandbox.path("cell.yaml");
    let records = night.served.sandbox.run(&["samples", "--json", "--cell", cell.to_str().unwrap()]).expect(0).json();
    let why = |name: &str| records.as_array().unwrap().iter().find(|it| it["id"] == name).map(|it| plain(&it["why"]));
    assert_eq!(why("S1").as_deref(), Some("script removed the job: Its sender took it back."));
    assert_has(&why("S2").unwrap(), &["cellpilot removed the job: It has errors.", "moon"]);
    assert_has(&why("S3").unwrap(), &["connection"]);
}

#[test]
fn only_its_client_its_protocol_and_its_bounds_run_unasked_and_only_so_often() {
    let night = Night::new();
    assert_has(&night.fate(&protocol(), 1), &["waiting", "has no permit"]);
    night.permit(2);
    let other = night.served.join("other", Role::Proposer);
    let job = other.submits(&protocol(), 1);
    assert_has(&other.fate_of(job), &["waiting", "other has no permit"]);
    assert_eq!(night.script.tries(Command::Retract(job)), Err(Refusal::JobNotWaiting));
    drop(other);
    night.served.until("its job leaves with it", |state| state.jobs.jobs.is_empty());

    assert_has(&night.fate(&protocol(), 4), &["waiting", "tag is outside the permit's bounds"]);
    assert_has(
        &night.fate(&tag_protocol(&[pick_tag(), put_back("$tag")]), 1),
        &["waiting", "not the one that the permit is for"],
    );
    assert_has(&night.fate(&protocol(), 30), &["dropped", "It has errors"]);
    assert!(night.served.goals().is_empty());

    assert_eq!([1, 3].map(|tag| night.fate(&protocol(), tag)), ["succeeded"; 2]);
    assert_has(&night.fate(&protocol(), 2), &["has no permit"]);
    let tags: Vec<_> = night.served.steps_sent().iter().filter_map(|step| step["tag_id"].as_u64()).collect();
    assert_eq!(tags, [1, 1, 3, 3]);
    assert_has(night.served.state().permits.last_end.as_ref().unwrap(), &["All its runs are used"]);
}

#[test]
fn a_job_that_the_ledger_speaks_against_waits_and_runs_once_that_is_mended_and_approved() {
    let night = Night::new();
    night.permit(5);
    night.anna.does(put("S9", "gripper"));
    let job = night.script.submits(&protocol(), 1);
    assert_has(&night.script.fate_of(job), &["waiting", "S9 is in the gripper"]);
    night.anna.does(put("S9", "tag 9"));
    let change = Command::EditJobs(JobEdit::Change(job, job_for(2)));
    assert_eq!(night.anna.tries(change), Err(Refusal::JobIsSubmitted { by: "script".into() }));
    night.anna.does(approve_jobs(&night.served.state()));
    night.anna.does(Command::RunJobs);
    eventually("it runs", || (night.script.fate_of(job) == "succeeded").then_some(()));
    assert_eq!(night.served.state().permits.live[0].runs_left, 5);
}

#[test]
fn giving_a_permit_starts_no_job_that_was_already_waiting() {
    let night = Night::new();
    night.script.fate_of(night.script.submits(&protocol(), 1));
    night.permit(5);
    assert_has(&night.fate(&protocol(), 2), &["waiting", "Other jobs are ahead"]);
    assert!(night.served.goals().is_empty());
}

#[test]
fn stop_a_failure_and_every_change_to_its_grounds_end_a_permit() {
    type Trouble = fn(&Night);
    let troubles: [(Trouble, &str); 6] = [
        (|night| _ = night.script.does(Command::Stop), "Stop was pressed"),
        (|night| _ = night.anna.does(Command::DeclareTool { tool: "epick".into() }), "changed by hand"),
        (
            |night| _ = night.served.sandbox.write("queues/visit.json", queue("", &[go("tip_waste")]).to_text()),
            "The protocol visit has changed",
        ),
        (
            |night| std::fs::remove_file(night.served.sandbox.path("queues/tour.json")).unwrap(),
            "The protocol tour has changed",
        ),
        (
            |night| {
                let mut poses = night.served.state().plan.target.cell.poses.clone();
                poses["home"][0] += 1.0;
                night.served.sandbox.write("poses.yaml", json!(poses).to_string());
            },
            "The pose home has changed",
        ),
        (
            |night| {
                night.anna.does(Command::FailNextStep(Some("PLANNING_FAILED".into())));
                assert_eq!(night.fate(&protocol(), 1), "failed");
            },
            "S1 failed",
        ),
    ];
    for (trouble, why) in troubles {
        let night = Night::new();
        night.permit(5);
        trouble(&night);
        let state = night.served.until(why, |state| state.permits.live.is_empty());
        assert_has(state.permits.last_end.as_ref().unwrap(), &[why]);
        assert_has(&night.fate(&protocol(), 2), &["waiting"]);
    }
}

#[test]
fn a_permit_is_of_what_its_giver_saw_and_within_the_limits() {
    let night = Night::new();
    let give = |change: fn(&mut PermitConsent)| {
        let mut consent = night.consent(5);
        change(&mut consent);
        night.anna.tries(Command::GivePermit(Box::new(consent)))
    };
    assert_eq!(give(|it| it.terms.bounds["tag"] = Bound::Range(1.0, 9.0)), Err(Refusal::PermitChanged));
    assert_eq!(give(|it| it.terms.runs = 0), Err(Refusal::PermitOutOfLimits));
    assert_eq!(give(|it| it.terms.until = jiff::Timestamp::MAX), Err(Refusal::PermitOutOfLimits));
    assert_eq!(give(|it| it.terms.until = jiff::Timestamp::MIN), Err(Refusal::PermitOutOfLimits));
    assert_has(
        &give(|it| it.terms.bounds["tag"] = Bound::Range(1.0, 99.0)).unwrap_err().to_string(),
        &["A bound of tag", "29"],
    );
    let by_script = night.script.tries(Command::GivePermit(Box::new(night.consent(5))));
    assert_eq!(by_script, Err(Refusal::NotAllowed { role: Role::Proposer }));
    assert!(night.served.state().permits.live.is_empty());
}

#[test]
fn no_permitted_job_follows_an_operators_own_run() {
    let night = Night::new();
    night.permit(5);
    night.anna.runs(&[confirm("Ready?")], false);
    let job = night.script.submits(&protocol(), 1);
    assert!(matches!(
        night.anna.tries(Command::GivePermit(Box::new(night.consent(5)))),
        Err(Refusal::NoPermitNow { .. })
    ));
    night.anna.does(night.served.until_asked());
    assert_has(&night.script.fate_of(job), &["waiting", "no permit"]);
    assert!(night.served.goals().is_empty());
}

#[test]
fn a_permit_shows_every_choice_and_both_ends_of_every_range_before_it_is_given() {
    let parameters = json!({
    "way": {"type": "choice", "choices": ["backward", "left", "forward"]},
    "distance": {"type": "number", "unit": "mm", "min": 1, "max": 50},
    "times": {"type": "integer", "min": 1, "max": 10},
    "operation": {"type": "choice", "choices": ["SUCK", "EXPEL"]},
    });
    let shift = json!({"task_type": "moveto", "direction": "$way", "distance": "$distance"});
    let tasks = json!([{"task_type": "repeat", "count": "$times", "tasks": [shift]}, {"task_type": "pipettor", "operation": "$operation", "volume_pct": 0.5}]);
    let sandbox = Sandbox::new();
    sandbox.write(
        "queues/dose.json",
        json!({"start_gripper": "pipettor", "parameters": parameters, "tasks": tasks}).to_string(),
    );
    let serving = Serving::start(sandbox, |command| command);
    let shown =
        serving.run("anna", &["permit", "add", "dose", "--client", "bluesky", "--runs", "1", "--for", "1h"]).expect(1);
    let steps = [
        "1 mm backward",
        "1 mm left",
        "1 mm forward",
        "50 mm backward",
        "50 mm forward",
        "Draw up",
        "Dispense",
        "With times 10: 11 steps",
    ];
    assert_has(&shown.stderr, &steps);
}
