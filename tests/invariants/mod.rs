//! Drives the engine's core through random interleavings of everything that can happen to it, with
//! an oracle of its own beside it. CELLPILOT_SEQUENCES sets how many.

mod oracle;

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use cellpilot::internals::*;
use fastrand::Rng;
use serde_json::{Value, json};

use self::oracle::Oracle;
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
    for what in
        ["goal", "cancel", "server call", "run by setting", "thought", "succeeded", "failed", "stopped", "unknown"]
    {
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
    /// Each with whether it is the talking chain's.
    model_requests: Vec<(u64, bool)>,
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
            model: Model::choose(None, |_| Some("never used".into())).unwrap(),
            instructions: Instructions::default(),
            chats_of: None,
            servers,
            clock_speed: 1.0,
            past: Past::default(),
        });
        let oracle = Oracle::new(seed, allows, mode);
        let mut world = Self {
            random,
            now: Instant::now(),
            screen: core.snapshot(),
            core,
            disk: VecDeque::new(),
            model_requests: vec![(0, true)],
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
            84 => {
                let mut poses = demo_target().cell.poses.clone();
                poses[self.one_of(&["rack_scan", "safe_tool_exchange", "tip_waste"])][0] += 1.0;
                Input::Poses(Ok(poses))
            }
            85..88 => Input::Robot(self.goal_news()),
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
            7 => Command::SetScope(Scope { only: row.map(|row| [row].into()), ..Scope::default() }),
            8 => Command::SetScope(run.and_then(|run| run.plan.scope_from(run.completed)).unwrap_or_default()),
            9..21 if plan.digest.is_some() => Command::Approve(Consent {
                tool_confirmed: self.random.bool(),
                for_prompt: self.core.snapshot().queue_prompt(),
                ..rig::consent(&plan)
            }),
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
            53 => Command::Say(self.one_of(&["/think hard", "/think hard", "/talk", "/stop", "/new"]).into()),
            _ => Command::Say("go".into()),
        }
    }

    fn agent_news(&mut self) -> Input {
        let age = if self.random.u8(..4) == 0 { self.random.usize(..3) } else { 0 };
        let (request, _) = self.model_requests[self.model_requests.len().saturating_sub(age + 1)];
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
                "enter_plan_mode",
                "ask_subagents",
            ]);
            let arguments = if tool == "propose_tasks" {
                json!({"tasks": self.tasks(), "replace": self.random.bool()})
            } else {
                json!({"questions": ["one", "two"]})
            };
            calls.push((self.random.u64(..).to_string(), tool.to_owned(), arguments));
        }
        match self.random.u8(..12) {
            0 => Input::Model(request, ModelEvent::Failed("dice".into())),
            1..3 => Input::ToolDone(self.server_call, ToolOutput::default()),
            _ => Input::Model(request, ModelEvent::Done(Reply::of_calls(calls))),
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
        let is_background = matches!(&input, Input::Model(id, _) if self.model_requests.contains(&(*id, false)));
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
        if is_background {
            let is_untouched = Arc::ptr_eq(&before.plan, &after.plan)
                && before.mode == after.mode
                && before.approved == after.approved;
            self.oracle.require(
                is_untouched && before.live_run().is_some() == after.live_run().is_some(),
                "thinking changes nothing",
            );
            self.oracle.seen.push("thought");
        }
        for effect in effects {
            match effect {
                Effect::Runner(Output::Robot(Request::Send(id, goal))) => self.oracle.goal_leaves(id, goal.json()),
                Effect::Runner(Output::Robot(_)) | Effect::Read(..) | Effect::Abort(_) => {}
                Effect::StartServer(_) | Effect::StopServer(_) | Effect::UseModel(_) => {}
                Effect::Runner(output) => {
                    match &output {
                        Output::Write(Write::Begin(run)) => self.oracle.run_begins(run, by_operator),
                        Output::Write(Write::Entry(_, Entry::Ended { outcome, completed, .. })) => {
                            self.oracle.run_ends(*outcome, *completed)
                        }
                        Output::Write(Write::Entry(_, Entry::ModeChanged { mode })) if mode == "plan" => {
                            self.oracle.steps_down()
                        }
                        _ => {}
                    }
                    self.disk.push_back(output);
                }
                Effect::AskModel(id, request) => {
                    self.model_requests.push((id, request.tools.iter().any(|tool| tool.name == "ask_user")));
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
