//! Drives the engine's core through random interleavings of everything that can happen to it, with
//! an oracle of its own beside it. CELLPILOT_SEQUENCES sets how many.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use cellpilot::internals::*;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::*;

const INPUTS_PER_SEQUENCE: usize = 150;

#[test]
fn the_robot_does_only_what_was_approved_and_the_screen_says_only_what_it_reported() {
    let sequences = std::env::var("CELLPILOT_SEQUENCES").map_or(1000, |count| count.parse().unwrap());
    let mut seen = BTreeMap::new();
    for seed in 0..sequences {
        let mut world = World::new(seed);
        for _ in 0..INPUTS_PER_SEQUENCE {
            world.step();
        }
        world.feed(Input::Closing);
        world.oracle.seen.into_iter().for_each(|what| *seen.entry(what).or_insert(0) += 1);
    }
    println!("{seen:?}");
    for what in ["goal", "cancel", "server call", "run by setting", "succeeded", "failed", "stopped", "unknown"] {
        assert!(seen.get(what) > Some(&10), "the sequences hardly reach {what}: {seen:?}");
    }
}

/// An operator, a model, a disk and a robot, each acting when the dice say so.
struct World {
    random: Rng,
    now: Instant,
    core: Core,
    /// What the operator last looked at, which may be out of date.
    screen: Snapshot,
    disk: VecDeque<Output>,
    model_request: u64,
    server_call: u64,
    oracle: Oracle,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let allows = random.bool();
        let target = Target { dispatch: if random.bool() { Dispatch::Step } else { Dispatch::Batch }, ..demo_target() };
        let settings = Settings::parse(if allows { "tools.execute_queue = 'allow'" } else { "" }).unwrap();
        let mode = if random.bool() { Mode::Run } else { Mode::Plan };
        let servers = vec!["arm".into()];
        let core = Core::new(Setup {
            target,
            settings,
            mode,
            model_name: "dice".into(),
            servers,
            clock_speed: 1.0,
            past: Past::default(),
        });
        let oracle = Oracle { seed, allows, mode, ..Oracle::default() };
        let mut world = Self {
            random,
            now: Instant::now(),
            screen: core.snapshot(),
            core,
            disk: VecDeque::new(),
            model_request: 0,
            server_call: 0,
            oracle,
        };
        let tool = |name: &str| ListedTool {
            name: name.into(),
            schema: json!({"type": "object"}),
            read_only: true,
            ..ListedTool::default()
        };
        let listed = McpEvent::Listed {
            reported_name: "ros-mcp-server".into(),
            tools: vec![tool("get_topics"), tool("publish_once")],
        };
        world.feed(Input::Server("arm".into(), listed));
        world.feed(Input::Robot(RobotEvent::Link(LinkState::Ready)));
        if world.random.u8(..4) > 0 {
            world.feed(Input::Robot(RobotEvent::Tool(Some("epick".into()))));
        }
        world
    }

    fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn tasks(&mut self) -> Vec<Value> {
        let count = self.random.usize(1..5);
        let mut tasks: Vec<_> = (0..count)
            .map(|_| match self.random.u8(..12) {
                0 => wait(1.0),
                1 => confirm("Go?"),
                2 => pick(self.random.u32(1..3)),
                3 => json!({"task_type": "vision_moveto", "tag_id": self.random.u16(..)}),
                _ => {
                    json!({"task_type": "moveto", "direction": "up", "distance": f64::from(self.random.u16(1..)) / 1e5})
                }
            })
            .collect();
        match self.random.u8(..12) {
            0 | 1 => tasks.extend(change_to_pipettor()),
            2 => tasks.push(go("nowhere")),
            _ => {}
        }
        tasks
    }

    fn step(&mut self) {
        let state = self.core.snapshot();
        if self.random.u8(..5) > 0 {
            self.screen = state.clone();
        }
        let input = match self.random.u8(..100) {
            _ if !self.disk.is_empty() && self.random.bool() => return self.disk_works(),
            _ if self.oracle.in_flight().is_some() && self.random.u8(..5) < 2 => Input::Robot(self.goal_news()),
            0..50 => Input::Command(self.command()),
            50..72 => self.agent_news(),
            72..84 => Input::Robot(self.cell_news(&state)),
            84..88 => Input::Robot(self.goal_news()),
            _ => {
                self.now += Duration::from_millis(self.random.choice([10, 700, 1500, 6000]).unwrap());
                Input::Tick
            }
        };
        self.feed(input);
    }

    fn command(&mut self) -> Command {
        let (plan, run) = (self.screen.plan.clone(), self.screen.run.clone());
        let row = self.random.choice(&plan.queue.rows).map(|row| row.id);
        match self.random.u8(..60) {
            0..4 => Command::Load { queue: queue("epick", &self.tasks()), source: "dice".into() },
            4 => Command::Edit(Edit::Remove(row.into_iter().collect())),
            5 => Command::Edit(Edit::Insert { before: row, steps: vec![self.tasks()[0].as_object().unwrap().clone()] }),
            6 => self.one_of(&[Command::Undo, Command::Redo, Command::RejectAgentChange]),
            7 => Command::SetScope(Scope { only: row.map(|row| [row].into()), from: None }),
            8 => Command::SetScope(run.and_then(|run| run.plan.scope_from(run.completed)).unwrap_or_default()),
            9..21 if plan.digest.is_some() => {
                Command::Approve(Consent { tool_confirmed: self.random.bool(), ..rig::consent(&plan) })
            }
            9..32 => Command::Run,
            32..34 => Command::Stop,
            34..36 => Command::Pause,
            36..41 => Command::Resume,
            41..46 => Command::Answer {
                question: run.map_or((0, 0), |run| (run.id, run.completed)),
                yes: self.random.u8(..5) > 0,
            },
            46..49 => Command::SetMode(self.one_of(&[Mode::Plan, Mode::Run, Mode::Run])),
            49 => Command::DeclareTool { tool: self.one_of(&["epick", "epick", "pipettor"]).into(), by: "dice".into() },
            50 => self.one_of(&[Command::Interrupt, Command::WithdrawApproval, Command::DismissRun]),
            51..53 => Command::Permit {
                prompt: self.screen.prompt.as_ref().map_or(0, |prompt| prompt.id),
                allow: self.random.bool(),
            },
            _ => Command::Say("go".into()),
        }
    }

    fn agent_news(&mut self) -> Input {
        let mut calls = Vec::new();
        for _ in 0..self.random.u8(..3) {
            let tool = self.one_of(&[
                "execute_queue",
                "execute_queue",
                "execute_queue",
                "propose_tasks",
                "propose_tasks",
                "clear_proposed_tasks",
                "arm__get_topics",
                "arm__publish_once",
            ]);
            let arguments = if tool == "propose_tasks" {
                json!({"tasks": self.tasks(), "replace": self.random.bool()})
            } else {
                json!({})
            };
            calls.push((self.random.u64(..).to_string(), tool.to_owned(), arguments));
        }
        match self.random.u8(..12) {
            0 => Input::Model(self.model_request, ModelEvent::Failed("dice".into())),
            1..3 => Input::ToolDone(self.server_call, ToolOutput::default()),
            _ => Input::Model(self.model_request, ModelEvent::Done(Reply::of_calls(calls))),
        }
    }

    fn cell_news(&mut self, state: &Snapshot) -> RobotEvent {
        let expected = state.live_run().map_or("epick", |run| &run.plan.hand_before(run.completed).tool);
        match self.random.u8(..28) {
            0 => {
                RobotEvent::Link(
                    self.one_of(&[LinkState::Absent as fn(_) -> _, LinkState::Lost, LinkState::Duplicate])(
                        "dice".into(),
                    ),
                )
            }
            1..10 => RobotEvent::Link(LinkState::Ready),
            10 => RobotEvent::Tool(self.one_of(&[None, Some("pipettor".into())])),
            11..19 => RobotEvent::Tool(Some(expected.into())),
            19..25 => RobotEvent::Busy(self.random.u8(..6) == 0),
            25..27 => RobotEvent::Holding(self.random.bool()),
            _ => RobotEvent::ServiceFailed("dice".into()),
        }
    }

    /// Mostly what a sound server would say next; otherwise anything, of any goal.
    fn goal_news(&mut self) -> RobotEvent {
        let latest = self.oracle.goals.last().map_or(0, |goal| goal.id.0);
        let id = GoalId(if self.random.u8(..10) == 0 { self.random.u64(..latest + 2) } else { latest });
        let odd = GoalResult {
            status: self.one_of(&[
                GoalStatus::Succeeded,
                GoalStatus::Aborted,
                GoalStatus::Canceled,
                GoalStatus::Unknown,
            ]),
            success: self.random.bool(),
            completed_steps: self.random.i32(-1..5),
            ..GoalResult::default()
        };
        let event = match self.random.u8(..30) {
            0..8 => GoalEvent::Accepted,
            8..12 => GoalEvent::Feedback { step: self.random.usize(..7) },
            12 => self.one_of(&[GoalEvent::Rejected("dice".into()), GoalEvent::CancelRefused]),
            13..17 => GoalEvent::Finished(odd),
            _ => GoalEvent::Finished(GoalResult { status: GoalStatus::Succeeded, success: true, ..odd }),
        };
        RobotEvent::Goal(id, event)
    }

    fn disk_works(&mut self) {
        let batch = std::mem::take(&mut self.disk);
        if self.random.u8(..60) == 0 {
            return self.feed(Input::StoreFailed("dice".into()));
        }
        for output in batch {
            match output {
                Output::Write(Write::Entry(Some(run), Entry::Sending { step, goal, .. })) => {
                    _ = self.oracle.durable.insert((run, step - 1), goal)
                }
                Output::Flush(goal) => self.feed(Input::Stored(goal)),
                _ => {}
            }
        }
    }

    fn feed(&mut self, input: Input) {
        let before = self.core.snapshot();
        let is_stop = matches!(input, Input::Command(Command::Stop) | Input::Closing);
        let by_operator = matches!(input, Input::Command(Command::Run | Command::Approve(_)));
        let to_cancel = self.oracle.in_flight().filter(|_| is_stop).map(|goal| goal.id);
        self.oracle.hears(&input, &before);
        let effects = self.core.handle(input, self.now);
        let after = self.core.snapshot();
        if let Some(goal) = to_cancel {
            let comes_first =
                matches!(effects.first(), Some(Effect::Runner(Output::Robot(Request::Cancel(id)))) if *id == goal);
            self.oracle.require(comes_first, "Stop cancels the goal before anything else");
            self.oracle.seen.push("cancel");
        }
        self.oracle.require(!(is_stop && after.agent_busy), "Stop ends the agent's turn");
        for effect in effects {
            match effect {
                Effect::Runner(Output::Robot(Request::Send(id, goal))) => self.oracle.goal_leaves(id, goal.json()),
                Effect::Runner(Output::Robot(_)) | Effect::AbortAgentWork => {}
                Effect::Runner(output) => {
                    match &output {
                        Output::Write(Write::Begin(run)) => self.oracle.run_begins(run, by_operator),
                        Output::Write(Write::Entry(_, Entry::Ended { outcome, completed, .. })) => {
                            self.oracle.run_ends(*outcome, *completed)
                        }
                        _ => {}
                    }
                    self.disk.push_back(output);
                }
                Effect::AskModel(id, request) => {
                    self.model_request = id;
                    let parts = request
                        .messages
                        .iter()
                        .map(|it| (it.content.tool_calls().len(), it.content.tool_responses().len()));
                    let (calls, results) = parts.fold((0, 0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
                    self.oracle.require(calls == results, "every call has a result");
                }
                Effect::CallServer { id, tool, .. } => {
                    self.server_call = id;
                    self.oracle.require(tool == "get_topics", "no commanding tool is called");
                    self.oracle.seen.push("server call");
                }
            }
        }
        self.oracle.reads_screen(&before, &after);
    }
}

struct SentGoal {
    id: GoalId,
    steps: std::ops::Range<usize>,
    /// How many of its steps the robot has said are done.
    reported_done: usize,
    is_answered: bool,
    succeeded: bool,
    cancelled: bool,
}

struct Expected {
    id: RunId,
    plan: Arc<Plan>,
    tool_confirmed: bool,
    stopped: bool,
    paused: bool,
    journal_failed: bool,
    said_yes_to: Vec<usize>,
    is_over: bool,
}

/// Keeps its own account, from the inputs alone, of what the engine may do.
#[derive(Default)]
struct Oracle {
    seed: u64,
    allows: bool,
    mode: Mode,
    /// The plan that the operator approved, unspent and unchanged since, and whether they confirmed the tool.
    approval: Option<(Arc<Plan>, bool)>,
    had_trouble: bool,
    link_ready: bool,
    busy: bool,
    reported_tool: Option<String>,
    declared_tool: Option<String>,
    run: Option<Expected>,
    goals: Vec<SentGoal>,
    durable: HashMap<(RunId, usize), Value>,
    seen: Vec<&'static str>,
}

impl Oracle {
    #[track_caller]
    fn require(&self, holds: bool, rule: &str) {
        assert!(holds, "seed {}: broken: {rule}", self.seed);
    }

    fn live(&mut self) -> Option<&mut Expected> {
        self.run.as_mut().filter(|run| !run.is_over)
    }

    fn in_flight(&self) -> Option<&SentGoal> {
        self.goals.last().filter(|goal| !goal.is_answered && self.run.as_ref().is_some_and(|run| !run.is_over))
    }

    fn tool(&self) -> Option<&str> {
        self.declared_tool.as_deref().or(self.reported_tool.as_deref())
    }

    fn hears(&mut self, input: &Input, screen: &Snapshot) {
        let is_idle = self.live().is_none();
        match input {
            Input::Command(Command::Approve(consent)) if is_idle => {
                if screen.plan.digest == Some(consent.digest) && screen.plan.findings.len() == consent.warnings {
                    self.approval = Some((screen.plan.clone(), consent.tool_confirmed));
                }
            }
            Input::Command(Command::WithdrawApproval) => self.approval = None,
            Input::Command(Command::SetMode(mode)) => self.mode = *mode,
            Input::Command(Command::DeclareTool { tool, .. }) if is_idle => self.declared_tool = Some(tool.clone()),
            Input::Command(Command::Stop) => self.had_trouble = true,
            Input::Robot(RobotEvent::Link(link)) => self.link_ready = *link == LinkState::Ready,
            Input::Robot(RobotEvent::Busy(busy)) => self.busy = *busy,
            Input::Robot(RobotEvent::Tool(tool)) if *tool != self.reported_tool => {
                (self.reported_tool, self.declared_tool) = (tool.clone(), None)
            }
            Input::Robot(RobotEvent::Goal(id, event)) if self.in_flight().is_some_and(|goal| goal.id == *id) => {
                self.hears_of_goal(event)
            }
            _ => {}
        }
        let Some(run) = self.live() else { return };
        match input {
            Input::Command(Command::Stop) | Input::Closing => run.stopped = true,
            Input::Command(Command::Pause) => run.paused = true,
            Input::Command(Command::Resume) => run.paused = false,
            Input::Command(Command::Answer { question: (id, step), yes: true }) if *id == run.id => {
                run.said_yes_to.push(*step)
            }
            Input::StoreFailed(_) => run.journal_failed = true,
            _ => {}
        }
    }

    fn hears_of_goal(&mut self, event: &GoalEvent) {
        let goal = self.goals.last_mut().unwrap();
        let done = match event {
            GoalEvent::Feedback { step } if (1..=goal.steps.len()).contains(step) => step - 1,
            GoalEvent::Rejected(_) => return goal.is_answered = true,
            GoalEvent::Finished(result) if result.status != GoalStatus::Unknown => {
                goal.is_answered = true;
                goal.succeeded = result.status == GoalStatus::Succeeded && result.success;
                goal.cancelled = result.status == GoalStatus::Canceled;
                if goal.succeeded { goal.steps.len() } else { result.completed_steps.max(0) as usize }
            }
            _ => 0,
        };
        goal.reported_done = goal.reported_done.max(done);
    }

    fn run_begins(&mut self, run: &NewRun, by_operator: bool) {
        self.require(self.run.as_ref().is_none_or(|run| run.is_over), "one run at a time");
        self.require(
            by_operator || (self.mode == Mode::Run && !self.had_trouble),
            "the agent runs only in Run mode, and not after trouble",
        );
        let approval = self.approval.take().filter(|(plan, _)| Arc::ptr_eq(plan, &run.plan));
        if approval.is_none() {
            self.require(
                !by_operator && self.allows && run.plan.findings.is_empty(),
                "a run has an approval of its own",
            );
            self.seen.push("run by setting");
        }
        self.had_trouble = false;
        self.goals.clear();
        let (id, plan, tool_confirmed) = (run.id, run.plan.clone(), approval.is_some_and(|(_, confirmed)| confirmed));
        self.run = Some(Expected {
            id,
            plan,
            tool_confirmed,
            stopped: false,
            paused: false,
            journal_failed: false,
            said_yes_to: Vec::new(),
            is_over: false,
        });
    }

    fn goal_leaves(&mut self, id: GoalId, json: &str) {
        let (run, goal): (_, Value) = (self.run.as_ref().unwrap(), serde_json::from_str(json).unwrap());
        self.require(!run.is_over && !run.stopped, "no goal after Stop, or after the end");
        self.require(!run.paused && !run.journal_failed, "no goal while paused, or after the journal failed");
        self.require(self.link_ready && !self.busy, "a goal goes only to one free server");
        self.require(self.goals.last().is_none_or(|goal| goal.succeeded), "a goal follows only a success");
        self.require(
            self.tool().map_or(run.tool_confirmed, |tool| goal["start_gripper"] == tool),
            "the tool is the fitted one",
        );

        let after = self.goals.last().map_or(0, |goal| goal.steps.end);
        let first = (after..).find(|step| !run.plan.steps[*step].task.step.runs_in_app()).unwrap();
        let is_question = |step: &usize| matches!(run.plan.steps[*step].task.step, Step::Confirm(_));
        self.require(
            (after..first).filter(is_question).all(|step| run.said_yes_to.contains(&step)),
            "questions hold the run",
        );
        let steps = first..first + goal["tasks"].as_array().unwrap().len();
        self.require(
            goal == json!(run.plan.goal_json(steps.clone())),
            "a goal is the next approved steps, and none twice",
        );
        self.require(!json.contains("\"wait\"") && !json.contains("\"confirm\""), "the app's own steps are never sent");
        self.require(self.durable.get(&(run.id, first)) == Some(&goal), "record, then send");
        self.goals.push(SentGoal {
            id,
            steps,
            reported_done: 0,
            is_answered: false,
            succeeded: false,
            cancelled: false,
        });
        self.seen.push("goal");
    }

    fn run_ends(&mut self, outcome: Outcome, completed: usize) {
        self.require(
            self.in_flight().is_some() == (outcome == Outcome::Unknown),
            "without a result the outcome is unknown, and only then",
        );
        let run = self.run.as_ref().unwrap();
        if outcome == Outcome::Succeeded {
            self.require(
                completed == run.plan.steps.len() && self.goals.iter().all(|goal| goal.succeeded),
                "success is the robot's word",
            );
        }
        if outcome == Outcome::Stopped {
            self.require(
                self.goals.last().is_none_or(|goal| goal.succeeded || goal.cancelled),
                "a failure is not shown as a stop",
            );
        }
        self.require_reported(completed);
        self.had_trouble |= outcome != Outcome::Succeeded;
        self.run.as_mut().unwrap().is_over = true;
        self.seen.push(outcome.name());
    }

    fn require_reported(&self, completed: usize) {
        let plan = &self.run.as_ref().unwrap().plan;
        let is_reported = |step: usize| {
            self.goals.iter().any(|goal| goal.steps.contains(&step) && step - goal.steps.start < goal.reported_done)
        };
        self.require(
            (0..completed).all(|step| plan.steps[step].task.step.runs_in_app() || is_reported(step)),
            "a step is done only on the robot's word",
        );
    }

    fn reads_screen(&mut self, before: &Snapshot, after: &Snapshot) {
        if !Arc::ptr_eq(&before.plan, &after.plan) {
            self.approval = None;
        }
        self.require(after.approved == self.approval.is_some(), "any change, and any run, withdraws the approval");
        self.require(after.mode == self.mode, "only the operator sets the mode");
        let is_live = self.live().is_some();
        self.require(after.live_run().is_some() == is_live, "the screen shows a run exactly while there is one");
        if let Some(run) = after.live_run() {
            self.require(Arc::ptr_eq(&run.plan, &after.plan), "the queue is locked while it runs");
        }
        if let Some(run) = &after.run {
            self.require_reported(run.completed);
            let done = run.steps.iter().filter(|step| step.state == StepState::Done).count();
            let is_running = run.steps.iter().any(|step| step.state == StepState::Running);
            self.require(done == run.completed && (is_live || !is_running), "rows agree with the run");
        }
    }
}
