//! Pictures and readings belong to the step that the record has them with.

use std::time::{Duration, Instant};

use cellpilot::internals::*;
use serde_json::{Value, json};

use crate::support::{lockstep::Lockstep, operator::Operator, rig::*, stations::*, vial_cell::*, *};

fn started(tasks: &[Value]) -> Lockstep {
    let target = vial_target(&vial_cell(&[WITH_OUTPUTS]));
    let setup = CoreSetup {
        settings: Settings::default(),
        mode: Mode::Plan,
        chats_of: None,
        clock_speed: 1.0,
        past: Past::default(),
        target: target.clone(),
    };
    let mut app = Lockstep::new(setup, Registry::new([], &target.cell));
    let idle = SignalReading { value: Some(0.0), text: Some("IDLE".into()), stale_since: None };
    for event in [
        RobotEvent::Link(LinkState::Ready),
        RobotEvent::Tool(Some("none".into())),
        RobotEvent::Signal("shaker".into(), idle),
        program(1.0),
    ] {
        app.input(Input::Robot(event));
    }
    app.command(Command::Load { queue: queue("", tasks), source: "a test".into() });
    app.settle();
    app.command(Command::Approve(consent(&app.core.snapshot().plan)));
    app.command(Command::Run);
    app
}

fn program(value: f64) -> RobotEvent {
    RobotEvent::Signal("program".into(), SignalReading::number(value))
}

fn frame(width: u32, at: Instant, stamped_ago: Option<i64>) -> Input {
    let image = Image { width, height: 1, pixels: vec![[0; 4]; width as usize] }.into();
    let stamp = stamped_ago.map(|seconds| jiff::Timestamp::now() - jiff::SignedDuration::from_secs(seconds));
    Input::Robot(RobotEvent::Shot(Shot { image, at, stamp }))
}

fn kept_widths(app: &Lockstep) -> Vec<u32> {
    app.effects
        .iter()
        .filter_map(|it| if let Effect::Write(Write::Image { image, .. }) = it { Some(image.width) } else { None })
        .collect()
}

#[test]
fn a_picture_is_of_a_frame_that_was_taken_after_the_step_began() {
    let mut app = started(&[step("picture"), confirm("Good?")]);
    app.input(frame(1, app.now - Duration::from_millis(1), None));
    app.input(frame(2, app.now, Some(5)));
    assert!(kept_widths(&app).is_empty());
    app.input(frame(3, app.now, Some(0)));
    app.input(Input::Tick);
    app.input(frame(4, app.now, Some(0)));
    assert_eq!(app.core.snapshot().live_run().unwrap().picture, Some(0));
    app.command(Command::Answer { question: (1, 1), yes: true });
    assert_eq!(kept_widths(&app), [3]);
}

#[test]
fn a_camera_whose_clock_is_behind_is_named_when_the_picture_fails() {
    let mut app = started(&[step("picture")]);
    app.input(frame(2, app.now, Some(60)));
    app.now += Duration::from_secs(15);
    app.input(Input::Tick);
    assert_has(&app.core.snapshot().run.unwrap().ending.unwrap().error.unwrap(), &["NO_PICTURE", "camera's clock"]);
}

#[test]
fn a_steps_signal_is_read_after_its_result_and_before_the_next_step() {
    let mut app = started(&[step("weigh"), if_at_least("program", 3.0, &[shake(1.0)], &[])]);
    let last_request = |app: &Lockstep| {
        app.effects
            .iter()
            .rev()
            .find_map(|it| match it {
                Effect::Robot(RobotRequest::ReadSignal(name, request)) if name == "program" => {
                    Some(RobotEvent::SignalIsFresh(name.clone(), *request))
                }
                _ => None,
            })
            .unwrap()
    };
    app.input(Input::Stored(GoalId(1)));
    let result = GoalResult { status: GoalStatus::Succeeded, success: true, ..GoalResult::default() };
    app.input(Input::Robot(RobotEvent::Goal(GoalId(1), GoalEvent::Finished(result))));
    let first_answer = last_request(&app);
    // The second copy of the answer is older than the test's own request, so it decides nothing.
    for event in [program(2.0), first_answer.clone(), first_answer, program(3.0)] {
        app.input(Input::Robot(event));
    }
    app.input(Input::Robot(last_request(&app)));
    let recorded = app.effects.iter().filter_map(|it| match it {
        Effect::Write(Write::Entry(_, Entry::StepEnded { step: 1, signals, .. })) => signals.get("program").cloned(),
        Effect::Write(Write::Entry(_, Entry::SignalRead { steps, value, .. })) => Some(json!([steps, value])),
        Effect::Write(Write::Entry(_, Entry::Branched { decision, .. })) => Some(decision.branch.holds.into()),
        _ => None,
    });
    assert_eq!(Value::from_iter(recorded), json!([[[1], 2.0], true]));
}

#[test]
fn a_question_shows_the_frame_of_the_picture_before_it() {
    let mut operator = Operator::new(&[go("rack_scan"), step("picture"), go("home"), confirm("Is the rack full?")]);
    operator.runs();
    operator.sees("The picture of step 2");
    operator.sees("Camera picture");
    operator.click("Yes, continue");
    operator.sees("Run succeeded");
    let history = History::open(&operator.sandbox.home()).unwrap();
    assert!(
        history.image(1, 2).unwrap().pixels.iter().any(|[red, green, ..]| *red > 200 && *green < 120),
        "it sees samples"
    );
    assert!(history.image(1, 4).is_err());
}

#[test]
fn a_frame_is_kept_where_a_step_fails() {
    let rig = Rig::new(Sandbox::new());
    rig.load("epick", &[wait(0.0), go("home")]);
    rig.send(Command::FailNextStep(Some("PLANNING_FAILED".into())));
    rig.start();
    assert_eq!(rig.until_run_ends().0, Outcome::Failed);
    eventually("the frame is stored", || History::open(&rig.sandbox.home()).unwrap().image(1, 2).ok());
}
