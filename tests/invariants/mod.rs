//! Drives the supervisor's core and the agent through random interleavings of everything that can happen to it, with an oracle of its
//! own beside it. The store is the real one, in memory, so that a restart recalls what it would from a disk.
//!
//! CELLPILOT_SEQUENCES sets how many sequences there are, and CELLPILOT_FIRST_SEED the first. A single sequence prints its
//! inputs.

mod clients;
mod dice;
mod expected;
mod night;
mod oracle;
mod overlap;
pub mod setup;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use cellpilot::internals::*;
use fastrand::Rng;
use jiff::Timestamp;

use self::oracle::Oracle;
use crate::support::lockstep::{Lockstep, peer};

const INPUTS_PER_SEQUENCE: usize = 150;

#[test]
fn the_robot_does_only_what_was_approved_and_the_screen_says_only_what_it_reported() {
    let number = |name, usual: u64| std::env::var(name).map_or(usual, |count| count.parse().unwrap());
    let (first, sequences) = (number("CELLPILOT_FIRST_SEED", 0), number("CELLPILOT_SEQUENCES", 1000));
    let mut seen = BTreeMap::new();
    for seed in first..first + sequences {
        let mut world = World { is_traced: sequences == 1, ..World::new(seed) };
        for _ in 0..INPUTS_PER_SEQUENCE {
            world.step();
        }
        world.feed(Happening::Closing);
        world.oracle.seen.into_iter().for_each(|what| *seen.entry(what).or_insert(0) += 1);
    }
    println!("{seen:?}");
    let outcomes = ["succeeded", "failed", "stopped", "unknown"];
    let goals = ["goal", "batch", "rack moves", "declared move", "service", "cancel", "resume", "resume after stop"];
    let agent = ["server call", "run by setting", "thought"];
    let troubles = [
        "crash in flight",
        "run in doubt",
        "run after settling",
        "continued",
        "repetition",
        "journal failure",
        "panic",
    ];
    let night = ["job", "next job", "retry", "skipped", "signal", "edit during a run", "list kept", "correction"];
    let served = ["run by permit", "permit ended", "operator lost", "unattended", "not theirs to send"];
    let by_hand = ["manual control", "interlock", "resume of another pause"];
    let branches = ["then", "else", "goal after a test"];
    for what in [&outcomes[..], &branches, &by_hand, &goals, &agent, &troubles, &night, &served].concat() {
        assert!(seen.get(what) >= Some(&3), "the sequences hardly reach {what}: {seen:?}");
    }
}

/// What can come to the supervisor or the agent from outside.
#[derive(Debug)]
pub enum Happening {
    Command(Command),
    /// This client's connection breaks, and it connects again.
    Lost(Peer),
    Robot(RobotEvent),
    Model(u64, ModelEvent),
    ToolDone(u64, ToolOutput),
    Server(String, McpEvent),
    Poses(Result<Poses, FileError>),
    /// The library's protocol `visit` now goes to this pose.
    Library(&'static str),
    Settings(Box<Settings>),
    Stored(GoalId),
    StoreFailed(String),
    StoreMended,
    Tick,
    Panicked,
    Closing,
}

/// An operator, a model, a disk and a robot, each acting when the dice say so.
pub struct World {
    random: Rng,
    app: Lockstep,
    /// What the operator last looked at, which may be out of date.
    screen: Snapshot,
    store: Store,
    /// What is on its way to the disk. A crash loses it.
    unwritten: Vec<(Timestamp, Write)>,
    goals_waiting: Vec<GoalId>,
    readings_asked: Vec<(String, u64)>,
    disk_is_failing: bool,
    /// Each with whether it is the talking chain's.
    model_requests: Vec<(u64, bool)>,
    server_call: u64,
    is_traced: bool,
    /// Whether the operator mostly works with the list of jobs.
    is_night: bool,
    /// Whether commands come from a server's clients, and not from one window in the same process.
    is_served: bool,
    clients: Vec<Peer>,
    oracle: Oracle,
}

fn start_core(random: &mut Rng, store: &mut Store, oracle: &mut Oracle) -> Lockstep {
    let is_real = random.u8(..4) > 0;
    let link = if is_real {
        Link::Ros { domain: "0".into(), action: "a".into(), arguments: Vec::new() }
    } else {
        Link::Simulator
    };
    let dispatch = if random.bool() { Dispatch::Step } else { Dispatch::Batch };
    let (mode, permission) =
        (if random.bool() { Mode::Run } else { Mode::Plan }, random.bool().then_some(Permission::Allow));
    let target = Target {
        deck: Arc::default(),
        cell: setup::CELL.clone(),
        link,
        dispatch,
        unfinished: [].into(),
        library: Arc::new(setup::library("home")),
    };
    oracle.app_starts(is_real, dispatch, mode, permission);
    store.close_open_runs().unwrap();
    let place = CellAndLink::of(&target);
    let setup = CoreSetup {
        past: Past { cell: store.recall(&place).unwrap(), jobs: store.jobs(&place).unwrap(), ..Past::default() },
        target,
        settings: setup::settings(permission),
        mode,
        chats_of: None,
        clock_speed: 1.0,
    };
    Lockstep::new(setup, setup::TOOLS.clone())
}

impl World {
    fn new(seed: u64) -> Self {
        let (mut random, mut store, mut oracle) =
            (Rng::with_seed(seed), Store::in_memory().unwrap(), Oracle::new(seed));
        let app = start_core(&mut random, &mut store, &mut oracle);
        let mut world = Self {
            random,
            screen: app.core.snapshot(),
            app,
            store,
            unwritten: Vec::new(),
            goals_waiting: Vec::new(),
            readings_asked: Vec::new(),
            disk_is_failing: false,
            model_requests: vec![(0, true)],
            server_call: 0,
            is_traced: false,
            is_night: seed % 2 == 1,
            is_served: seed % 3 == 2,
            clients: Vec::new(),
            oracle,
        };
        world.connect();
        world
    }

    fn connect(&mut self) {
        self.clients.clear();
        if self.is_served {
            self.clients_join();
        }
        self.feed(Happening::Server("arm".into(), setup::server_tools()));
        self.feed(Happening::Robot(RobotEvent::Link(LinkState::Ready)));
        self.feed(Happening::Robot(setup::door_reads(1.0, None)));
        let joints = self.joints();
        self.feed(Happening::Robot(joints));
        if self.random.u8(..4) > 0 {
            self.feed(Happening::Robot(RobotEvent::Tool(Some("epick".into()))));
        }
    }

    /// Half the time it is a crash. Either way, the operator opens the same queue again.
    fn restart(&mut self) {
        if self.random.bool() {
            self.feed(Happening::Closing);
            self.disk_works();
        }
        self.oracle.app_ends(!self.unwritten.is_empty());
        let (before, is_all_written) = (self.app.core.snapshot(), self.unwritten.is_empty());
        let queue = Queue::parse(&before.plan.queue.to_text()).unwrap();
        self.unwritten.clear();
        self.goals_waiting.clear();
        self.readings_asked.clear();
        self.disk_is_failing = false;
        self.model_requests = vec![(0, true)];
        self.app = start_core(&mut self.random, &mut self.store, &mut self.oracle);
        let after = self.app.core.snapshot();
        if is_all_written && before.plan.target.link == after.plan.target.link && !before.jobs.jobs.is_empty() {
            let kept = |state: &Snapshot| {
                let stored = state.jobs.jobs.iter().filter(|it| it.submitted.is_none());
                Vec::from_iter(stored.map(|it| (it.id, it.details.clone(), it.is_held, it.is_waiting())))
            };
            self.oracle.require(kept(&before) == kept(&after), "a restart keeps the list");
            self.oracle.seen.push("list kept");
        }
        self.connect();
        self.feed(Happening::Command(Command::Load { queue, source: "dice".into() }));
    }

    fn step(&mut self) {
        if self.random.u8(..5) > 0 {
            self.screen = self.app.core.snapshot();
        }
        let is_in_flight = self.oracle.in_flight().is_some();
        let input = match self.random.u16(..1000) {
            _ if !self.unwritten.is_empty() && self.random.bool() => return self.disk_works(),
            _ if is_in_flight && self.random.u8(..5) < 2 => Happening::Robot(self.goal_news()),
            _ if self.oracle.awaits_joints() && self.random.bool() => Happening::Robot(self.joints()),
            _ if !self.readings_asked.is_empty() && self.random.u8(..3) > 0 => Happening::Robot(self.reading()),
            // A step that is over at once ends at the next tick.
            _ if self.app.core.deadline().is_some_and(|due| due <= self.app.now) && self.random.bool() => {
                Happening::Tick
            }
            _ if !self.oracle.door_is_shut() && self.random.bool() => Happening::Robot(setup::door_reads(1.0, None)),
            _ if self.random.u8(..80) == 0 => Happening::Robot(self.door_trouble()),
            _ if self.screen.live_run().is_some_and(|run| run.why_paused().is_some()) && self.random.u8(..3) == 0 => {
                Happening::Command(self.resume())
            }
            _ if self.is_served && self.random.u8(..4) == 0 => self.at_server(),
            _ if self.is_night && self.random.u8(..5) < 3 => self.at_night(),
            // An operator with an approved queue mostly clears the way and runs it, or few sequences would reach a goal.
            _ if self.screen.is_approved() && self.random.u8(..3) > 0 => self.towards_a_run(),
            // Where the agent may run things, it gets more turns, or it would hardly ever run one unasked.
            _ if self.oracle.agent_is_allowed() && !is_in_flight && self.random.bool() => {
                if self.screen.agent.is_busy {
                    self.agent_news()
                } else {
                    Happening::Command(Command::Say("go".into()))
                }
            }
            // These matter most while the cell has a goal, which is for only a few inputs.
            0..30 if is_in_flight => return self.restart(),
            30..200 if is_in_flight => Happening::Command({
                let resume = self.resume();
                self.one_of(&[Command::Pause, Command::Stop, resume])
            }),
            0..10 => return self.restart(),
            10 => Happening::Panicked,
            11..14 => Happening::Settings(Box::new(setup::settings(self.permission()))),
            14..500 => Happening::Command(self.command()),
            500..720 => self.agent_news(),
            720..840 => Happening::Robot(self.cell_news()),
            840..850 => {
                let mut poses = setup::CELL.poses.clone();
                poses[self.one_of(&["rack_scan", "safe_tool_exchange", "tip_waste"])][0] += 1.0;
                Happening::Poses(Ok(poses))
            }
            880..886 => Happening::Library(self.one_of(&["home", "tip_waste"])),
            850..880 => Happening::Robot(self.goal_news()),
            _ => {
                let milliseconds = self.one_of(&[10, 700, 1500, 6000, 30_000]);
                self.app.now += Duration::from_millis(milliseconds);
                Happening::Tick
            }
        };
        self.feed(input);
    }

    /// As the recorder does, it keeps what it could not write, and tries that again.
    fn disk_works(&mut self) {
        let goals = std::mem::take(&mut self.goals_waiting);
        if self.random.u8(..if self.disk_is_failing { 2 } else { 80 }) == 0 {
            if !std::mem::replace(&mut self.disk_is_failing, true) {
                self.feed(Happening::StoreFailed("dice".into()));
            }
            return;
        }
        let writes = std::mem::take(&mut self.unwritten);
        self.store.write(&writes).unwrap();
        for (_, write) in writes {
            if let Write::Entry(Some(run), Entry::Sending { step, goal, .. }) = write {
                self.oracle.durable.insert((run, step - 1), goal);
            }
        }
        if std::mem::take(&mut self.disk_is_failing) {
            self.feed(Happening::StoreMended);
        }
        goals.into_iter().for_each(|goal| self.feed(Happening::Stored(goal)));
    }

    fn feed(&mut self, input: Happening) {
        let sender = match &input {
            Happening::Command(command) if self.is_served => self.sender_of(command),
            _ => peer(Role::Operator),
        };
        if self.is_traced {
            println!("{}: {input:?}", sender.name);
        }
        let before = self.app.core.snapshot();
        if let Happening::Command(command) = &input
            && !self.oracle.hears_sender(&sender, command)
        {
            self.deliver(input, sender);
            let is_refused = matches!(std::mem::take(&mut self.app.effects)[..], [Effect::Answer(_, Err(_))]);
            self.oracle.require(is_refused, "a command that is not the sender's to send is refused, and does nothing");
            self.oracle.seen.push("not theirs to send");
            return self.oracle.reads_screen(&before, &self.app.core.snapshot(), false);
        }
        let is_stop = matches!(input, Happening::Command(Command::Stop) | Happening::Closing | Happening::Panicked);
        let by_operator =
            matches!(input, Happening::Command(Command::Run | Command::RunThenJobs | Command::Approve(_)));
        let is_edit = matches!(
            input,
            Happening::Command(Command::Load { .. } | Command::Edit(_) | Command::Undo | Command::Redo)
        );
        let to_cancel = self.oracle.in_flight().filter(|_| is_stop).map(|goal| goal.id);
        let is_background = matches!(&input, Happening::Model(id, _) if self.model_requests.contains(&(*id, false)));
        self.oracle.hears(&input, &before);
        self.oracle.clients_hear(&input, &before, self.app.now);
        self.deliver(input, sender);
        let effects = std::mem::take(&mut self.app.effects);
        let after = self.app.core.snapshot();

        if let Some(goal) = to_cancel {
            let comes_first = matches!(effects.first(), Some(Effect::Robot(RobotRequest::Cancel(id))) if *id == goal);
            self.oracle.require(comes_first, "Stop cancels the goal before anything else");
            self.oracle.seen.push("cancel");
        }
        self.oracle.require(!(is_stop && after.agent.is_busy), "Stop ends the agent's turn");
        if is_background {
            let is_untouched = Arc::ptr_eq(&before.plan, &after.plan)
                && Arc::ptr_eq(&before.jobs, &after.jobs)
                && before.mode == after.mode
                && before.is_approved() == after.is_approved();
            let is_as_before = before.live_run().is_some() == after.live_run().is_some();
            self.oracle.require(is_untouched && is_as_before, "thinking changes nothing");
            self.oracle.seen.push("thought");
        }
        effects.into_iter().for_each(|effect| self.carry_out(effect, by_operator));
        std::mem::take(&mut self.app.agent_effects).into_iter().for_each(|effect| self.carry_out_for_agent(effect));
        self.oracle.reads_screen(&before, &after, is_edit);
    }

    /// All that follows from one happening is delivered before the next. The tests in `races` try other orders.
    fn deliver(&mut self, happening: Happening, sender: Peer) {
        let app = &mut self.app;
        match happening {
            Happening::Command(command) => app.input(Input::Request(sender, Request { id: 0, command })),
            Happening::Lost(peer) => {
                self.clients.retain(|client| client.id != peer.id);
                app.input(Input::Left(peer));
                self.clients_join();
            }
            Happening::Robot(event) => app.input(Input::Robot(event)),
            Happening::Model(id, event) => app.agent_input(AgentInput::Model(id, event)),
            Happening::ToolDone(id, output) => app.agent_input(AgentInput::ToolDone(id, output)),
            Happening::Server(server, event) => app.agent_input(AgentInput::Server(server, event)),
            Happening::Poses(poses) => app.input(Input::Poses(poses)),
            Happening::Library(pose) => app.input(Input::Library(setup::library(pose))),
            Happening::Settings(settings) => app.input(Input::SettingsSaved(settings)),
            Happening::Stored(goal) => app.input(Input::Stored(goal)),
            Happening::StoreFailed(error) => app.input(Input::StoreFailed(error)),
            Happening::StoreMended => app.input(Input::StoreMended),
            Happening::Tick => {
                app.input(Input::Tick);
                app.agent_input(AgentInput::Tick);
            }
            Happening::Panicked => app.input(Input::Panicked),
            Happening::Closing => app.input(Input::Closing),
        }
        self.app.settle();
    }

    fn carry_out(&mut self, effect: Effect, by_operator: bool) {
        match effect {
            // As on a real link, the answer to the latest request stands for the earlier ones too.
            Effect::Robot(RobotRequest::ReadSignal(name, request)) if name == "hotplate" => {
                self.readings_asked = vec![(name, request)];
                self.oracle.reading_is_asked_for(request);
            }
            Effect::Robot(RobotRequest::ReadSignal(..)) => {}
            Effect::Robot(request) => self.oracle.robot_receives(request),
            Effect::Flush(goal) => self.goals_waiting.push(goal),
            Effect::Write(write) => {
                match &write {
                    Write::Begin(run) => self.oracle.run_begins(run, by_operator),
                    Write::Entry(_, Entry::Ended { outcome, completed, .. }) => {
                        self.oracle.run_ends(*outcome, *completed)
                    }
                    Write::Entry(_, Entry::ModeChanged { mode, .. }) if mode == "plan" => self.oracle.steps_down(),
                    Write::Entry(_, Entry::Branched { step: step @ 1.., decision, .. }) => {
                        self.oracle.branch_is_taken(step - 1, decision.branch.holds)
                    }
                    Write::Entry(_, Entry::Corrected { .. }) => self.oracle.seen.push("correction"),
                    _ => {}
                }
                self.unwritten.push((Timestamp::UNIX_EPOCH, write));
            }
            _ => {}
        }
    }

    fn carry_out_for_agent(&mut self, effect: AgentEffect) {
        match effect {
            AgentEffect::AskModel(id, request) => {
                self.model_requests.push((id, request.tools.iter().any(|tool| tool.name == "ask_user")));
                let calls: usize = request.messages.iter().map(|it| it.content.tool_calls().len()).sum();
                let results: usize = request.messages.iter().map(|it| it.content.tool_responses().len()).sum();
                self.oracle.require(calls == results, "every call has a result");
            }
            AgentEffect::CallServer { id, tool, .. } => {
                self.server_call = id;
                self.oracle.require(tool == "get_topics", "no commanding tool is called");
                self.oracle.seen.push("server call");
            }
            _ => {}
        }
    }
}
