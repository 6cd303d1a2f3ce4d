//! Checks run off the supervisor's loop, and the agent runs beside it. These tests let their messages arrive late.

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{
    lockstep::{Lockstep, peer},
    rig::{consent, rows, transcript},
    *,
};

/// The agent is in Run mode, and is allowed to run what it wrote.
fn app() -> Lockstep {
    let settings = Settings::parse("[tools]\nexecute_queue = \"allow\"").unwrap();
    let target = demo_target();
    let tools = Registry::new([], &target.cell);
    let setup =
        CoreSetup { target, settings, mode: Mode::Run, chats_of: None, clock_speed: 1.0, past: Past::default() };
    let mut app = Lockstep::new(setup, tools);
    app.input(Input::Robot(RobotEvent::Link(LinkState::Ready)));
    app.input(Input::Robot(RobotEvent::Tool(Some("epick".into()))));
    app
}

fn load(app: &mut Lockstep, tasks: &[Value]) {
    app.command(Command::Load { queue: queue("epick", tasks), source: "a test".into() });
}

fn approved(tasks: &[Value]) -> Lockstep {
    let mut app = app();
    load(&mut app, tasks);
    app.settle();
    app.command(Command::Approve(consent(&app.core.snapshot().plan)));
    app
}

fn move_pose(app: &mut Lockstep, name: &str) {
    let mut poses = demo_target().cell.poses.clone();
    poses[name][0] += 1.0;
    app.input(Input::Poses(Ok(poses)));
}

/// The model's call reaches the agent, but what the agent then sends has not reached the supervisor.
fn model_calls(app: &mut Lockstep, tool: &str, arguments: Value) {
    if !app.core.snapshot().agent.is_busy {
        app.command(Command::Say("go".into()));
    }
    app.settle();
    let Some(&AgentEffect::AskModel(id, _)) = app.agent_effects.last() else { panic!("the model was not asked") };
    let reply = Reply::of_calls([(id.to_string(), tool.to_owned(), arguments)]);
    app.agent_input(AgentInput::Model(id, ModelEvent::Done(reply)));
}

fn append(pose: &str) -> Command {
    Command::Edit(Edit::Insert { before: None, steps: vec![go(pose).as_object().unwrap().clone()] })
}

fn has_begun_a_run(app: &Lockstep) -> bool {
    app.effects.iter().any(|effect| matches!(effect, Effect::Write(Write::Begin(_))))
}

#[test]
fn stop_is_carried_out_while_checks_are_open_and_a_stale_check_is_dropped() {
    let mut app = app();
    load(&mut app, &[go("home")]);
    load(&mut app, &[go("tip_waste")]);
    app.command(Command::Stop);
    assert!(matches!(app.effects.last(), Some(Effect::Robot(RobotRequest::CancelAll))));
    let (stale, latest) = (app.work.pop_front().unwrap(), app.work.pop_front().unwrap());
    app.input(stale.run());
    let state = app.core.snapshot();
    assert!(state.draft.is_checking && state.plan.steps.is_empty());
    app.input(latest.run());
    assert_eq!(rows(&app.core.snapshot()), [go("tip_waste")]);
}

/// The whole seconds after which a goal that is never accepted is given up, if Stop is pressed at these.
fn seconds_until_given_up(stops: &[u64]) -> Option<u64> {
    let mut app = approved(&[go("home")]);
    app.command(Command::Run);
    let flushed = app.effects.iter().find_map(|it| if let Effect::Flush(goal) = it { Some(*goal) } else { None });
    app.input(Input::Stored(flushed.unwrap()));
    (1..60).find(|second| {
        app.now += std::time::Duration::from_secs(1);
        if stops.contains(second) {
            app.command(Command::Stop);
        }
        app.input(Input::Tick);
        app.effects.iter().any(|it| matches!(it, Effect::Robot(RobotRequest::CancelAll | RobotRequest::CancelAllAt(_))))
    })
}

#[test]
fn an_acceptance_has_time_to_be_sent_again_but_a_stop_does_not_wait_that_long() {
    let stops: [&[u64]; 4] = [&[], &[1], &[1, 2], &[7]];
    assert_eq!(stops.map(seconds_until_given_up), [10, 5, 5, 7].map(Some));
}

#[test]
fn an_edit_withdraws_the_job_at_once_and_the_old_plan_cannot_be_approved_meanwhile() {
    let mut app = approved(&[go("home")]);
    let seen = app.core.snapshot().plan;
    load(&mut app, &[go("tip_waste")]);
    assert!(!app.core.snapshot().is_approved());
    app.command(Command::Approve(consent(&seen)));
    assert!(!app.core.snapshot().is_approved());
    app.settle();
    assert_has(app.core.snapshot().notice.as_ref().unwrap(), &["changed while you were approving"]);
}

#[test]
fn run_waits_for_the_check_of_a_changed_cell_and_the_job_keeps_its_id() {
    for (changed_pose, runs) in [("tip_waste", true), ("home", false)] {
        let mut app = approved(&[go("home")]);
        let job = app.core.snapshot().job;
        move_pose(&mut app, changed_pose);
        app.command(Command::Run);
        assert!(!has_begun_a_run(&app));
        app.settle();
        assert_eq!(app.core.snapshot().run.map(|run| run.job), job.filter(|_| runs));
        assert_eq!(has_begun_a_run(&app), runs);
    }
}

#[test]
fn stop_drops_a_run_that_is_waiting_for_a_check() {
    let mut app = approved(&[go("home")]);
    move_pose(&mut app, "tip_waste");
    app.command(Command::Run);
    app.command(Command::Stop);
    app.settle();
    assert!(!has_begun_a_run(&app));
    assert_has(app.core.snapshot().notice.as_ref().unwrap(), &["Stop was pressed"]);
}

#[test]
fn a_request_to_run_counts_for_nothing_once_the_operator_has_overruled_it() {
    let off = Command::Choose(Choice::Permission(Group::Local(LocalGroup::Robot), Some(Permission::Off)));
    let overrulings = [Command::Stop, Command::Interrupt, Command::SetMode(Mode::Plan), Command::OpenChat(None), off];
    for overruling in overrulings.into_iter().map(Some).chain([None]) {
        let mut app = app();
        model_calls(&mut app, "propose_tasks", json!({"tasks": [go("home")]}));
        model_calls(&mut app, "execute_queue", json!({}));
        overruling.iter().for_each(|command| app.command(command.clone()));
        app.settle();
        assert_eq!(has_begun_a_run(&app), overruling.is_none(), "{overruling:?}");
    }
}

#[test]
fn a_proposal_is_dropped_if_its_turn_ends_while_it_is_on_its_way_or_being_checked() {
    for is_being_checked in [false, true] {
        let mut app = app();
        model_calls(&mut app, "propose_tasks", json!({"tasks": [go("home")]}));
        if is_being_checked {
            app.deliver_from_agent();
            assert_eq!(app.work.len(), 1);
        }
        app.command(Command::Interrupt);
        app.settle();
        let state = app.core.snapshot();
        assert!(rows(&state).is_empty() && !state.agent.is_busy && !state.is_catching_up);
    }
}

#[test]
fn a_proposal_does_not_replace_an_edit_that_it_crossed() {
    let mut app = app();
    model_calls(&mut app, "propose_tasks", json!({"tasks": [go("home")]}));
    app.command(append("tip_waste"));
    app.settle();
    let state = app.core.snapshot();
    assert_eq!(rows(&state), [go("tip_waste")]);
    assert_has(&transcript(&state), &["The operator has edited the queue since you last read it"]);
}

#[test]
fn an_edit_that_comes_while_a_proposal_is_checked_is_made_after_it() {
    let mut app = app();
    model_calls(&mut app, "propose_tasks", json!({"tasks": [go("home")]}));
    app.deliver_from_agent();
    app.command(append("tip_waste"));
    app.settle();
    assert_eq!(rows(&app.core.snapshot()), [go("home"), go("tip_waste")]);
}

#[test]
fn the_operators_commands_go_ahead_of_an_agents_request_that_is_waiting() {
    for change in [Command::WithdrawApproval, append("tip_waste")] {
        let mut app = approved(&[go("home")]);
        model_calls(&mut app, "execute_queue", json!({}));
        move_pose(&mut app, "rack_scan");
        app.deliver_from_agent();
        app.command(change);
        app.settle();
        assert!(!has_begun_a_run(&app) && app.core.snapshot().agent_awaits_approval());
    }
}

#[test]
fn an_edit_that_is_waiting_at_the_end_is_saved() {
    let mut app = approved(&[go("home")]);
    move_pose(&mut app, "rack_scan");
    app.command(Command::Run);
    app.command(append("tip_waste"));
    app.input(Input::Closing);
    let saved = app.effects.iter().rev().find_map(|effect| match effect {
        Effect::Write(Write::Draft { queue, .. }) => Some(queue.rows.len()),
        _ => None,
    });
    assert!(saved == Some(2) && !has_begun_a_run(&app));
}

#[test]
fn a_proposal_on_its_way_meets_the_permission_as_it_is_by_then() {
    for (permission, waits_for_check) in [(Permission::Off, false), (Permission::Ask, true)] {
        let mut app = app();
        app.command(Command::Say("go".into()));
        app.settle();
        let AgentEffect::AskModel(id, _) = app.agent_effects[0] else { panic!("the model was not asked") };
        if waits_for_check {
            move_pose(&mut app, "rack_scan");
            let news = app.to_agent.pop_front().unwrap();
            app.agent_input(news);
        }
        let call = ("1".to_owned(), "propose_tasks".to_owned(), json!({"tasks": [go("home")]}));
        app.agent_input(AgentInput::Model(id, ModelEvent::Done(Reply::of_calls([call]))));
        app.command(Command::Choose(Choice::Permission(Group::Local(LocalGroup::Queue), Some(permission))));
        app.settle();
        let state = app.core.snapshot();
        assert!(rows(&state).is_empty(), "{permission:?}");
        assert_eq!(state.agent.prompt.is_some(), permission == Permission::Ask);
    }
}

#[test]
fn an_agent_that_has_gone_is_shown_as_a_failure_and_takes_no_request() {
    let mut app = app();
    app.command(Command::Say("go".into()));
    app.settle();
    app.input(Input::Left(peer(Role::Proposer)));
    app.command(Command::Say("again".into()));
    let state = app.core.snapshot();
    assert!(!state.agent.is_busy && matches!(**state.agent.chat.last().unwrap(), ChatItem::Error(_)));
    assert_has(state.notice.as_ref().unwrap(), &["The agent has ended"]);
}

#[test]
fn another_proposer_cannot_pass_for_the_agent() {
    let mut app = app();
    let (other, chat) = (Peer { id: ClientId(99), ..peer(Role::Proposer) }, app.core.snapshot().agent.chat_id);
    app.input(Input::Joined(other.clone()));
    app.input(Input::Request(other.clone(), Request { id: 0, command: Command::Report(Box::default()) }));
    assert!(matches!(app.effects.last(), Some(Effect::Answer(_, Err(Refusal::NotAllowed { .. })))));
    app.input(Input::Left(other));
    app.command(Command::Say("go".into()));
    app.settle();
    let agent = app.core.snapshot().agent;
    assert!(agent.is_busy && agent.chat_id == chat);
}
