//! A protocol is fixed once, for all the jobs that wait.

use std::sync::Arc;

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{operator::Operator, rig::*, *};

fn protocol(time: Value, tasks: &[Value]) -> Queue {
    Queue::parse(&protocol_file(json!({"tag": {"type": "integer", "min": 0, "max": 29}, "time": time}), tasks)).unwrap()
}

fn anneal(unit: &str, default: u32, last: Value) -> Queue {
    let time = json!({"type": "number", "unit": unit, "min": 0, "max": 99, "default": default});
    protocol(time, &[pick_tag(), with(wait(0.0), json!({"seconds": "$time"})), put_back("$tag"), last])
}

fn apply(of: JobId, queue: Queue) -> Command {
    Command::EditJobs(JobEdit::UseProtocol { of, version: Box::new(JobProtocol { queue, origin: Origin::default() }) })
}

#[test]
fn waiting_jobs_take_the_new_steps_only_after_another_approval_and_their_records_say_so() {
    let rig = Rig::new(Sandbox::new());
    let ids = rig.add_jobs(&anneal("s", 1, confirm("Go?")), &[1, 2]);
    rig.approve_jobs();
    rig.send(Command::RunJobs);
    let yes = rig.until_asked();
    let state = rig.send(apply(ids[0], anneal("s", 2, go("stage_scan"))));
    assert_eq!(job_states(&state), ["running", "needs approval"]);
    let times = state.jobs.jobs.iter().map(|job| GivenValue::of_job(&state.jobs, job)[1].value.as_f64());
    assert_eq!(Vec::from_iter(times), [Some(1.0), Some(2.0)]);
    rig.send(yes);
    assert_eq!(job_states(&rig.until_at_rest()), ["succeeded", "needs approval"]);
    assert_eq!(rig.steps_sent().len(), 2);

    let rig = rig.restart();
    rig.run_jobs();
    assert_eq!(rig.steps_sent().last().unwrap()["target"], "stage_scan");
    let since = jiff::Timestamp::UNIX_EPOCH;
    let samples: Arc<Vec<SampleRecord>> =
        rig.client.ask(Command::ReadHistory(HistoryQuery::Samples { since })).unwrap();
    assert!(samples[0].events.iter().all(|event| !event.words.contains("new version")));
    assert_has(&samples[1].events[0].words, &["new version", "default from 1 to 2", "Step 4 is new: moveto"]);
}

#[test]
fn a_version_that_would_change_what_the_values_mean_or_leave_out_a_set_up_is_refused() {
    let rig = Rig::new(Sandbox::new());
    let ids = rig.add_jobs(&anneal("s", 1, go("home")), &[1]);
    rig.approve_jobs();
    let clean_up = json!({"task_type": "clean_up", "tasks": [go("home")]});
    let renamed =
        Queue::parse(&anneal("s", 1, go("home")).to_text().replace("\"tag\"", "\"slot\"").replace("$tag", "$slot"))
            .unwrap();
    for (version, cause) in [
        (renamed, "values for tag"),
        (anneal("min", 1, go("home")), "unit of time"),
        (anneal("s", 1, clean_up), "clean-up"),
    ] {
        assert_has(&rig.client.ask::<()>(apply(ids[0], version)).unwrap_err().to_string(), &[cause]);
    }
    assert_eq!(job_states(&rig.state()), ["approved"]);
}

#[test]
fn the_window_offers_an_edit_of_the_queue_or_of_the_file_to_the_jobs() {
    let sandbox = Sandbox::new();
    sandbox.write("queues/bake.json", anneal("s", 1, go("home")).to_text());
    sandbox.write("queues/bake.csv", "sample,tag\nA,1\nB,2");
    let mut operator = Operator::at(config(&sandbox, 1000.0), sandbox, &[]);
    operator.clicks(&["Try bake on a sheet of samples", "Add 2 jobs"]);
    operator.sees("A: needs approval");
    assert!(!operator.has_control("Update the jobs…"));

    operator.sandbox.write("queues/bake.json", anneal("s", 5, go("home")).to_text());
    operator.click("Update the jobs…");
    operator.sees("time: default from 1 to 5");
    operator.harness.run_steps(10);
    operator.click("Update 2 jobs");
    eventually("the offer goes", || (!operator.has_control("Update the jobs…")).then_some(()));

    let rows = [operator.state().plan.queue.rows[3].id].into();
    operator.client.send(Command::Edit(Edit::SetFields { rows, fields: vec![("target".into(), json!("stage_scan"))] }));
    operator.sees("The queue differs from the protocol of 2 waiting jobs");
    operator.click("Update the jobs…");
    operator.sees("Step 4 (moveto) changes target from home to stage_scan.");
    // The dialog takes some frames to find its size, and a click on a moving button would be lost.
    operator.harness.run_steps(10);
    operator.click("Update 2 jobs");
    eventually("the jobs have the edit", || {
        let list = operator.state().jobs.clone();
        (list.protocol_of(&list.jobs[1]).queue.rows[3].raw["target"] == "stage_scan").then_some(())
    });
}

#[test]
fn the_value_of_a_set_up_that_has_run_cannot_change_and_a_job_removed_before_an_update_cannot_return() {
    let heated = |default: u32, last: &str| {
        let set_up = json!({"task_type": "set_up", "tasks": [with(wait(0.0), json!({"seconds": "$time"}))]});
        let time = json!({"type": "number", "min": 0, "max": 99, "default": default});
        protocol(time, &[set_up, pick_tag(), confirm("Go?"), put_back("$tag"), go(last)])
    };
    let rig = Rig::new(Sandbox::new());
    rig.add_jobs(&heated(1, "home"), &[1, 2, 3]);
    rig.approve_jobs();
    rig.send(Command::RunJobs);
    rig.until_asked();
    let last = rig.state().jobs.jobs[3].clone();
    let refusal = rig.client.ask::<()>(apply(last.protocol, heated(2, "home"))).unwrap_err();
    assert_has(&refusal.to_string(), &["set-up has changed"]);

    rig.send(Command::EditJobs(JobEdit::Remove(vec![last.id])));
    let state = rig.send(apply(last.protocol, heated(1, "stage_scan")));
    assert_eq!(Vec::from_iter(state.jobs.jobs.iter().map(|job| job.has_older_protocol)), [true, true, false]);
    assert!(rig.client.ask::<()>(Command::EditJobs(JobEdit::Restore(vec![last.id]))).is_err());
}
