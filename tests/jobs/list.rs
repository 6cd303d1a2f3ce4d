//! The list of jobs: what runs, in which order, under which approval, and what halts it.

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{lockstep::Lockstep, rig::*, *};

fn look(tag: impl Into<Value>) -> Value {
    json!({"task_type": "vision_moveto", "tag_id": tag.into()})
}

/// Each job asks a question, so a test can act while it runs.
fn asking() -> Queue {
    tag_protocol(&[confirm("Go?"), look("$tag")])
}

#[test]
fn one_approval_runs_each_job_once_and_in_order() {
    let rig = Rig::new(Sandbox::new());
    rig.add_jobs(&tag_protocol(&[pick_tag(), put_back("$tag")]), &[3, 1]);
    assert_has(rig.send(Command::RunJobs).notice.as_ref().unwrap(), &["S3, is not approved"]);
    assert!(rig.approve_jobs().run.is_none());
    assert_eq!(job_states(&rig.run_jobs()), ["succeeded"; 2]);
    assert_has(rig.send(Command::RunJobs).notice.as_ref().unwrap(), &["No job is waiting"]);
    assert_eq!(rig.steps_sent(), [pick(3), put_back(3), pick(1), put_back(1)]);
}

#[test]
fn jobs_can_be_added_changed_moved_held_and_removed_while_one_runs() {
    let rig = Rig::new(Sandbox::new());
    let first = rig.add_jobs(&asking(), &[1])[0];
    let ids = rig.add_jobs(&tag_protocol(&[look("$tag")]), &[2, 3, 4, 5]);
    rig.approve_jobs();
    rig.send(Command::RunJobs);
    let yes = rig.until_asked();
    for refused in
        [JobEdit::Remove(vec![ids[1], first]), JobEdit::Change(first, job_for(9)), JobEdit::Hold(first, true)]
    {
        assert_has(rig.send(Command::EditJobs(refused)).notice.as_ref().unwrap(), &["no longer waiting"]);
    }
    rig.add_jobs(&tag_protocol(&[look("$tag")]), &[6]);
    rig.send(Command::EditJobs(JobEdit::Hold(ids[1], true)));
    rig.send(Command::EditJobs(JobEdit::Remove(vec![ids[2]])));
    rig.send(Command::EditJobs(JobEdit::Move { job: ids[4], before: Some(ids[1]) }));
    let state = rig.send(Command::EditJobs(JobEdit::Change(ids[3], job_for(9))));
    assert_eq!(job_states(&state), ["running", "approved", "held", "needs approval", "needs approval"]);

    rig.send(yes);
    assert_eq!(
        rig.until_at_rest().jobs.halt.as_deref(),
        Some("The next job, S9, is not approved. Approve it, or hold it to let the others run.")
    );
    // An approval alone must not start a list that has halted.
    assert!(!rig.approve_jobs().is_at_work());
    assert_eq!(rig.steps_sent(), [look(1), look(5)]);
    assert_eq!(job_states(&rig.run_jobs()), ["succeeded", "succeeded", "held", "succeeded", "succeeded"]);
    assert_eq!(rig.steps_sent()[2..], [look(9), look(6)]);
}

#[test]
fn an_approval_of_what_has_changed_since_it_was_seen_approves_nothing() {
    let rig = Rig::new(Sandbox::new());
    let ids = rig.add_jobs(&asking(), &[1, 2]);
    let consent = approve_jobs(&rig.state());
    rig.send(Command::EditJobs(JobEdit::Change(ids[1], job_for(3))));
    assert_eq!(job_states(&rig.send(consent)), ["needs approval"; 2]);
}

#[test]
fn each_job_is_checked_against_what_the_others_leave_and_a_new_finding_withdraws_that_job_alone() {
    let rig = Rig::new(Sandbox::new());
    let keeps = rig.add_jobs(&tag_protocol(&[pick_tag()]), &[1])[0];
    rig.add_jobs(&tag_protocol(&[put_back("$tag")]), &[1]);
    let ids = rig.add_jobs(&tag_protocol(&[pick_tag(), put_back("$tag")]), &[2, 3]);
    assert_eq!(job_states(&rig.approve_jobs()), ["approved"; 4]);
    let state = rig.send(Command::EditJobs(JobEdit::Move { job: ids[1], before: None }));
    assert_eq!(job_states(&state), ["approved", "has errors", "approved", "has errors"]);
    let code = |job: &Job| job.check.as_ref().unwrap().findings.first().map(|finding| finding.code.to_string());
    assert_eq!(Vec::from_iter(state.jobs.jobs.iter().filter_map(code)), ["already-holding", "nothing-held"]);

    rig.send(Command::EditJobs(JobEdit::Remove(vec![keeps, ids[1]])));
    let changer = rig.add_jobs(&tag_protocol(&[vec![look("$tag")], change_to_pipettor()].concat()), &[1])[2];
    rig.approve_jobs();
    let state = rig.send(Command::EditJobs(JobEdit::Move { job: changer, before: Some(ids[3]) }));
    assert_eq!(job_states(&state), ["approved", "approved", "has errors"]);
    assert_has(&state.jobs.jobs[2].check.as_ref().unwrap().findings[0].message, &["leaves pipettor fitted"]);
}

#[test]
fn a_job_is_previewed_from_where_the_one_before_it_leaves_the_arm() {
    let rig = Rig::new(Sandbox::new());
    let plunge = json!({"task_type": "moveto", "direction": "forward", "distance": 0.9});
    let first = rig.add_jobs(&tag_protocol(&[look("$tag"), go("home")]), &[1])[0];
    rig.add_jobs(&tag_protocol(&[plunge, look("$tag")]), &[2]);
    let findings = |state: &Snapshot| state.jobs.jobs[1].check.as_ref().unwrap().findings.len();
    assert!(findings(&rig.state()) > 0);
    assert_eq!(findings(&rig.send(Command::EditJobs(JobEdit::Hold(first, true)))), 0);
}

#[test]
fn stop_stop_after_this_job_and_a_pause_that_comes_too_late_each_start_no_further_job() {
    for (command, first) in
        [(Command::Stop, "stopped"), (Command::StopAfterJob, "succeeded"), (Command::Pause, "succeeded")]
    {
        let rig = Rig::new(Sandbox::new());
        rig.add_jobs(&tag_protocol(&[look("$tag"), confirm("Done?")]), &[1, 2]);
        rig.approve_jobs();
        rig.send(Command::RunJobs);
        let yes = rig.until_asked();
        rig.send(command);
        rig.send(yes);
        let state = rig.until_at_rest();
        assert_eq!((job_states(&state), rig.steps_sent()), (vec![first, "approved"], vec![look(1)]));
        assert!(state.jobs.halt.is_some());
    }
}

#[test]
fn a_failure_halts_the_list_and_continuing_finishes_that_job_with_its_own_values() {
    let rig = Rig::new(Sandbox::new());
    let protocol = tag_protocol(&[pick_tag(), confirm("Go?"), go("home"), put_back("$tag")]);
    rig.send(Command::Load { queue: protocol.with_values(job_for(9).values), source: "a test".into() });
    rig.add_jobs(&protocol, &[1]);
    rig.add_jobs(&tag_protocol(&[pick_tag(), go("home"), put_back("$tag")]), &[2, 3]);
    rig.approve_jobs();
    rig.send(Command::RunJobs);
    let yes = rig.until_asked();
    rig.send(Command::FailNextStep(Some("EXECUTION_FAILED".into())));
    rig.send(yes);
    // The sample is still held, which is news for the next job and for no other.
    assert_eq!(job_states(&rig.until_at_rest()), ["failed", "has errors", "approved"]);

    rig.send(Command::Continue { run: 1, skips: false });
    rig.start();
    assert_eq!(job_states(&rig.until_at_rest()), ["succeeded", "needs approval", "approved"]);
    assert_eq!(rig.steps_sent(), [pick(1), go("home"), go("home"), put_back(1)]);
    assert_eq!(job_states(&rig.restart().state())[0], "succeeded");
}

#[test]
fn the_rest_of_a_job_is_recorded_with_the_name_and_notes_of_that_job() {
    let rig = Rig::new(Sandbox::new());
    let details = JobDetails { notes: vec![("material".into(), "PMMA".into())], ..job_for(1) };
    let protocol = tag_protocol(&[go("home"), pick_tag(), put_back("$tag")]);
    rig.send(Command::AddJobs(Box::new(NewJobs { protocol, origin: Origin::default(), jobs: vec![details] })));
    rig.send(Command::FailNextStep(Some("PLANNING_FAILED".into())));
    rig.run_jobs();
    rig.send(Command::Continue { run: 1, skips: false });
    rig.start();
    assert_eq!(job_states(&rig.until_at_rest()), ["succeeded"]);
    let [first, rest]: [std::sync::Arc<RunRecord>; 2] =
        [1, 2].map(|run| rig.client.ask(Command::ReadHistory(HistoryQuery::Run(run))).unwrap());
    assert_eq!((rest.summary.title(), &*rest.summary.notes), (first.summary.title(), "material: PMMA"));
}

#[test]
fn a_restart_keeps_the_list_drops_its_approvals_and_runs_nothing() {
    let rig = Rig::new(Sandbox::new());
    let ids = rig.add_jobs(&asking(), &[1, 2, 3, 4]);
    rig.send(Command::EditJobs(JobEdit::Hold(ids[3], true)));
    rig.approve_jobs();
    rig.send(Command::RunJobs);
    rig.send(rig.until_asked());
    rig.until("the second job asks", |state| state.live_run().is_some_and(|run| run.job == ids[1]));

    let rig = rig.restart();
    let state = rig.state();
    assert_eq!(job_states(&state), ["succeeded", "stopped", "needs approval", "held"]);
    assert!(!state.is_at_work() && rig.goals().is_empty());
    assert_eq!(*state.jobs.jobs[2].details, job_for(3));
    rig.send(Command::EditJobs(JobEdit::Remove(ids.clone())));
    assert!(rig.restart().add_jobs(&asking(), &[5])[0] > ids[3]);
}

#[test]
fn the_plain_path_starts_no_job_unless_the_operator_says_so() {
    for follows in [false, true] {
        let rig = Rig::new(Sandbox::new());
        rig.add_jobs(&tag_protocol(&[look("$tag")]), &[1]);
        rig.approve_jobs();
        rig.load("epick", &[confirm("Go?")]);
        rig.start();
        let yes = rig.until_asked();
        follows.then(|| rig.send(Command::RunJobs));
        rig.send(yes);
        assert_eq!(job_states(&rig.until_at_rest()), [if follows { "succeeded" } else { "approved" }]);
    }
}

#[test]
fn past_the_limit_no_job_is_added() {
    let rig = Rig::new(Sandbox::new());
    let state = rig.send(add_jobs(&asking(), &vec![1; MAX_JOBS + 1]));
    assert!(state.jobs.jobs.is_empty());
    assert_has(state.notice.as_ref().unwrap(), &["10000 jobs"]);
}

/// A list that runs on, whose first job's plan is still being made.
fn between_two_jobs() -> Lockstep {
    let target = demo_target();
    let tools = Registry::new([], &target.cell);
    let (settings, past) = Default::default();
    let setup = CoreSetup { target, settings, mode: Mode::Plan, chats_of: None, clock_speed: 1.0, past };
    let mut app = Lockstep::new(setup, tools);
    app.input(Input::Robot(RobotEvent::Link(LinkState::Ready)));
    app.input(Input::Robot(RobotEvent::Tool(Some("epick".into()))));
    app.command(add_jobs(&tag_protocol(&[go("home"), look("$tag")]), &[1]));
    app.settle();
    app.command(approve_jobs(&app.core.snapshot()));
    app.command(Command::RunJobs);
    assert!(app.core.snapshot().jobs.runs_on && app.core.snapshot().run.is_none());
    app
}

#[test]
fn whatever_comes_while_the_next_jobs_plan_is_being_made_keeps_it_from_starting() {
    let mut poses = demo_target().cell.poses.clone();
    poses["home"][0] += 1.0;
    let command = |command| Input::Request(lockstep::peer(Role::Operator), Request { id: 0, command });
    let edit = |edit| command(Command::EditJobs(edit));
    for inputs in [
        vec![command(Command::Stop)],
        vec![command(Command::Pause)],
        vec![command(Command::StopAfterJob)],
        vec![edit(JobEdit::Hold(JobId(1), true))],
        vec![edit(JobEdit::Withdraw(vec![JobId(1)]))],
        vec![edit(JobEdit::Change(JobId(1), job_for(2)))],
        vec![Input::Poses(Ok(poses))],
        vec![Input::Robot(RobotEvent::Busy(true)), Input::Robot(RobotEvent::Busy(false))],
        vec![Input::Robot(RobotEvent::Tool(Some("pipettor".into())))],
        vec![Input::StoreFailed("full".into()), Input::StoreMended],
    ] {
        let (mut app, what) = (between_two_jobs(), format!("{inputs:?}"));
        inputs.into_iter().for_each(|input| app.input(input));
        app.settle();
        assert!(!app.core.snapshot().is_at_work() && app.core.snapshot().run.is_none(), "{what}");
    }
    let mut app = between_two_jobs();
    app.settle();
    assert!(app.core.snapshot().live_run().is_some());
}

#[test]
fn stop_after_this_job_does_not_wait_behind_the_check_of_the_draft() {
    let mut app = between_two_jobs();
    app.command(Command::Load { queue: queue("epick", &[go("home")]), source: "a test".into() });
    app.command(Command::Continue { run: 1, skips: false });
    app.command(Command::StopAfterJob);
    app.settle();
    assert!(app.core.snapshot().run.is_none());
}

#[test]
fn measured_times_reach_the_next_jobs_without_planning_a_long_list_again() {
    let sandbox = Sandbox::new();
    let rig = Rig::from(config(&sandbox, 1.0), sandbox);
    let waits = json!({"task_type": "repeat", "count": 4000, "tasks": [wait(0.0)]});
    let first = rig.add_jobs(&tag_protocol(&[go("home"), go("home")]), &[1]);
    rig.approve_jobs();
    rig.add_jobs(&tag_protocol(&[go("home"), go("home"), waits]), &[2, 3, 4, 5, 6]);
    let before = rig.state().jobs.clone();
    rig.send(Command::RunJobs);
    let after = rig.until_at_rest().jobs.clone();
    assert_eq!(after.get(first[0]).unwrap().state(), "succeeded");
    let seconds = |list: &JobList, place: usize| list.jobs[place].check.as_ref().unwrap().seconds;
    assert_ne!(seconds(&after, 2), seconds(&before, 2));
    assert_eq!(seconds(&after, 5), seconds(&before, 5));
}

#[test]
fn every_run_is_stored_with_its_job_and_how_that_came_to_run() {
    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &[go("home"), go("rack_scan")]);
    rig.send(Command::FailNextStep(Some("PLANNING_FAILED".into())));
    rig.start();
    rig.until_run_ends();
    rig.send(Command::Continue { run: 1, skips: false });
    rig.start();
    rig.until_run_ends();
    let rig = rig.restart();
    let (protocol, jobs) = (queue("epick", &[go("home")]), vec![JobDetails::default()]);
    rig.send(Command::AddJobs(Box::new(NewJobs { protocol, origin: Origin::default(), jobs })));
    rig.approve_jobs();
    rig.send(Command::RunJobs);
    rig.until("the list ends", |state| !state.is_at_work());
    let runs = rig.client.ask::<Vec<RunSummary>>(Command::ReadHistory(HistoryQuery::Runs {
        search: String::new(),
        limit: 9,
        cell: None,
    }));
    let stored = Vec::from_iter(runs.unwrap().into_iter().rev().map(|run| (run.job.unwrap().0, run.source.unwrap())));
    assert_eq!(stored, [(1, "draft".into()), (1, "continuation".into()), (2, "list".into())]);
}

#[test]
fn a_held_job_that_the_list_has_passed_is_checked_from_where_the_list_has_come() {
    let rig = Rig::new(Sandbox::new());
    let held = rig.add_jobs(&tag_protocol(&[go("home")]), &[1])[0];
    rig.add_jobs(&tag_protocol(&[go("rack_scan"), confirm("Go on?")]), &[2]);
    rig.send(Command::EditJobs(JobEdit::Hold(held, true)));
    rig.approve_jobs();
    rig.send(Command::RunJobs);
    let state = rig.until("the question", |state| state.live_run().is_some_and(|run| run.question().is_some()));
    let follows = &state.jobs.get(held).unwrap().check.as_ref().unwrap().follows;
    assert_eq!(follows.joints.as_ref(), state.plan.target.cell.poses.get("rack_scan"));
}

#[test]
fn a_panic_in_the_check_of_a_resting_list_leaves_nothing_waiting_for_it() {
    let mut app = between_two_jobs();
    app.command(Command::StopAfterJob);
    let Work { lane, ticket, .. } = app.work.pop_back().unwrap();
    app.work.clear();
    app.input(Input::Worked(ticket, WorkResult::Panicked(lane)));
    app.settle();
    assert!(!app.core.snapshot().is_catching_up);
}
