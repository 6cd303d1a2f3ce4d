//! No goal leaves while an interlock is open or stale, and a move's timeout follows the pendant's speed slider.

use std::{sync::Arc, time::Duration};

use cellpilot::internals::*;
use serde_json::Value;

use crate::support::{example::*, lockstep::Lockstep, operator::Operator, rig::*, *};

const SIGNALS: &str = "orchestrator = false
signals.door_shut = { topic = '/door', type = 'std_msgs/msg/Bool', stale_seconds = 1, interlock.equals = true }
signals.slider = { topic = '/slider', type = 'std_msgs/msg/Float64', unit = '%', stale_seconds = 1, scales_speed = true }";

struct Bench(Lockstep);

impl Bench {
    fn new(tasks: &[Value]) -> Self {
        let sandbox = example(&[("orchestrator = false", SIGNALS)]);
        let Setup { target, project, .. } = example_config(&sandbox, 1.0).supervisor;
        let (home, tools) = (target.cell.poses["home"].clone(), Registry::new([], &target.cell));
        let setup = CoreSetup {
            target,
            settings: project.settings,
            mode: Mode::Plan,
            chats_of: None,
            clock_speed: 1.0,
            past: Past::default(),
        };
        let mut bench = Self(Lockstep::new(setup, tools));
        let joints = RobotEvent::Joints(Joints { degrees: home, stale_since: None, disputed: None });
        for event in [RobotEvent::Link(LinkState::Ready), RobotEvent::Tool(Some("none".into())), joints] {
            bench.hears(event);
        }
        bench.does(Command::Load { queue: queue("none", tasks), source: "a test".into() });
        bench.does(Command::Approve(consent(&bench.state().plan)));
        bench
    }

    fn state(&self) -> Arc<Snapshot> {
        Arc::new(self.0.core.snapshot())
    }

    fn does(&mut self, command: Command) {
        self.0.command(command);
        self.0.settle();
    }

    fn resume(&self) -> Command {
        self.state().live_run().unwrap().resume()
    }

    fn hears(&mut self, event: RobotEvent) {
        self.0.input(Input::Robot(event));
    }

    fn reads(&mut self, signal: &str, value: f64, is_stale: bool) {
        self.hears(RobotEvent::Signal(
            signal.into(),
            SignalReading { value: Some(value), text: None, stale_since: is_stale.then_some(self.0.now) },
        ));
    }

    /// Lets the journal be written, and returns the goal that then leaves, if any.
    fn goal(&mut self) -> Option<GoalId> {
        let flushed =
            self.0.effects.drain(..).filter_map(|it| if let Effect::Flush(id) = it { Some(id) } else { None });
        flushed.collect::<Vec<_>>().into_iter().for_each(|id| self.0.input(Input::Stored(id)));
        self.0
            .effects
            .drain(..)
            .find_map(|it| if let Effect::Robot(RobotRequest::Send(id, _)) = it { Some(id) } else { None })
    }

    fn succeeds(&mut self, goal: GoalId) {
        let result = GoalResult { status: GoalStatus::Succeeded, success: true, ..GoalResult::default() };
        self.hears(RobotEvent::Goal(goal, GoalEvent::Accepted));
        self.hears(RobotEvent::Goal(goal, GoalEvent::Finished(result)));
    }

    fn is_late_after(&mut self, seconds: u64) -> bool {
        self.0.now += Duration::from_secs(seconds);
        self.0.input(Input::Tick);
        self.0.effects.iter().any(|effect| matches!(effect, Effect::Robot(RobotRequest::Cancel(_))))
    }
}

#[test]
fn a_run_does_not_start_until_the_interlock_is_live_and_met() {
    let mut bench = Bench::new(&[gripper(10.0)]);
    for (reading, why) in
        [(None, "no live reading"), (Some((0.0, false)), "not met"), (Some((1.0, true)), "no live reading")]
    {
        reading.into_iter().for_each(|(value, is_stale)| bench.reads("door_shut", value, is_stale));
        bench.does(Command::Run);
        assert_has(bench.state().notice.as_ref().unwrap(), &["door_shut", why]);
    }
    bench.reads("door_shut", 1.0, false);
    bench.does(Command::Run);
    assert!(bench.goal().is_some());
}

#[test]
fn an_interlock_that_opens_at_any_moment_holds_the_next_goal_until_a_person_resumes() {
    for opens_while_recording in [false, true] {
        let mut bench = Bench::new(&[gripper(10.0), gripper(20.0)]);
        bench.reads("door_shut", 1.0, false);
        bench.does(Command::Run);
        let first = bench.goal().unwrap();
        if opens_while_recording {
            bench.succeeds(first);
        }
        bench.reads("door_shut", 0.0, false);
        if !opens_while_recording {
            bench.reads("door_shut", 1.0, false);
            bench.succeeds(first);
        }
        assert_eq!(bench.goal(), None);
        let state = bench.state();
        assert_has(state.live_run().unwrap().why_paused().unwrap(), &["door_shut", "Resume only when"]);
        assert_has(&state.alerts.latest.back().unwrap().title, &["Paused by an interlock"]);

        bench.reads("door_shut", 1.0, true);
        bench.does(bench.resume());
        bench.reads("door_shut", 1.0, false);
        assert_eq!(bench.goal(), None);
        bench.does(bench.resume());
        assert!(bench.goal().is_some());
    }
}

#[test]
fn a_moves_timeout_runs_at_the_sliders_pace() {
    let mut bench = Bench::new(&[move_arm("home")]);
    bench.reads("door_shut", 1.0, false);
    bench.reads("slider", 10.0, false);
    bench.does(Command::Run);
    let goal = bench.goal().unwrap();
    bench.hears(RobotEvent::Goal(goal, GoalEvent::Accepted));
    // The timeout is 10.5 s at full speed. These three spans use 5 s, next to nothing and 5 s of it.
    for (percent, seconds) in [(10.0, 50), (0.0, 600), (100.0, 5)] {
        bench.reads("slider", percent, false);
        assert!(!bench.is_late_after(seconds), "{percent}");
    }
    assert!(bench.is_late_after(1));
}

#[test]
fn the_window_always_shows_each_interlock() {
    for (start, shown) in [("", "Door shut: met"), (", simulated.start = 0", "Door shut: not met")] {
        let sandbox =
            example(&[("orchestrator = false", &SIGNALS.replace("equals = true", &format!("equals = true{start}")))]);
        Operator::at(example_config(&sandbox, 1000.0), sandbox, &[]).sees(shown);
    }
}

#[test]
fn resume_is_refused_while_the_interlock_is_open_even_if_a_wait_comes_next() {
    let mut bench = Bench::new(&[gripper(10.0), wait(0.0), gripper(20.0)]);
    bench.reads("door_shut", 1.0, false);
    bench.does(Command::Run);
    let first = bench.goal().unwrap();
    bench.reads("door_shut", 0.0, false);
    bench.succeeds(first);
    bench.does(bench.resume());
    assert_eq!(bench.state().live_run().unwrap().activity, Activity::Paused);
}

#[test]
fn joints_from_a_broken_link_are_not_live_on_the_link_that_replaces_it() {
    let mut bench = Bench::new(&[move_arm("above_tray")]);
    let joints = bench.state().cell.joints.clone().unwrap();
    bench.hears(RobotEvent::Link(LinkState::Lost("It broke.".into())));
    bench.hears(RobotEvent::Joints(joints.clone()));
    bench.hears(RobotEvent::Link(LinkState::Connecting));
    assert_eq!(bench.state().cell.live_joints(), None);
    bench.hears(RobotEvent::Joints(joints.clone()));
    assert_eq!(bench.state().cell.live_joints(), Some(&joints.degrees[..]));
}

#[test]
fn the_joints_are_read_again_while_a_move_is_recorded_and_an_arm_that_has_moved_halts_it() {
    let mut bench = Bench::new(&[move_arm("above_tray")]);
    bench.reads("door_shut", 1.0, false);
    bench.does(Command::Run);
    assert!(bench.0.effects.iter().any(|it| matches!(it, Effect::Robot(RobotRequest::ReadJoints))));
    let mut joints = bench.state().cell.joints.clone().unwrap();
    joints.degrees[0] += 3.0;
    bench.hears(RobotEvent::Joints(joints));
    assert_eq!(bench.goal(), None);
    assert_has(&format!("{:?}", bench.state().run.as_ref().unwrap().ending), &["The arm moved"]);
}

#[test]
fn resume_answers_only_the_pause_that_it_names() {
    let mut bench = Bench::new(&[gripper(10.0), gripper(20.0)]);
    bench.reads("door_shut", 1.0, false);
    bench.does(Command::Run);
    let first = bench.goal().unwrap();
    bench.does(Command::Pause);
    bench.succeeds(first);
    let of_own_pause = bench.resume();
    [0.0, 1.0].into_iter().for_each(|value| bench.reads("door_shut", value, false));
    for outdated in [Command::Resume, of_own_pause] {
        bench.does(outdated);
        assert_has(bench.state().notice.as_ref().unwrap(), &["not resumed", "door_shut"]);
        assert_eq!(bench.goal(), None);
    }
    assert!(bench.state().alerts.latest.is_empty());
    bench.does(bench.resume());
    assert!(bench.goal().is_some());
}

#[test]
fn a_speed_of_zero_or_beyond_its_unit_holds_the_run_and_calls_for_a_person_at_once() {
    for (percent, title, why) in [(0.0, "The robot is held", "emergency stop"), (250.0, "Paused", "Correct its unit")] {
        let mut bench = Bench::new(&[gripper(10.0), gripper(20.0)]);
        bench.reads("door_shut", 1.0, false);
        bench.does(Command::Run);
        let first = bench.goal().unwrap();
        bench.reads("slider", percent, false);
        let alert = bench.state().alerts.latest.back().cloned().unwrap();
        assert_has(&format!("{} {}", alert.title, alert.detail), &[title, why]);
        bench.reads("slider", 100.0, false);
        bench.succeeds(first);
        assert_eq!(bench.goal(), None);
        bench.does(bench.resume());
        assert!(bench.goal().is_some());
    }
}

#[test]
fn an_interlock_that_opens_between_two_jobs_halts_the_list() {
    let mut bench = Bench::new(&[gripper(10.0)]);
    bench.reads("door_shut", 1.0, false);
    let jobs = NewJobs {
        protocol: queue("none", &[gripper(10.0)]),
        origin: Origin::default(),
        jobs: vec![JobDetails::default(); 2],
    };
    bench.does(Command::AddJobs(Box::new(jobs)));
    bench.does(approve_jobs(&bench.state()));
    bench.does(Command::RunJobs);
    let first = bench.goal().unwrap();
    bench.succeeds(first);
    [0.0, 1.0].into_iter().for_each(|value| bench.reads("door_shut", value, false));
    bench.0.settle();
    assert_eq!(bench.goal(), None);
    assert_has(bench.state().jobs.halt.as_ref().unwrap(), &["door_shut"]);
}
