//! The supervisor's core and the agent's bridge on the test's own thread.
//!
//! What would pass between threads waits in queues here, so a test chooses the order in which it arrives.

use std::{collections::VecDeque, sync::Arc, time::Instant};

use cellpilot::internals::*;

pub struct Lockstep {
    pub core: Core,
    agent: Agent,
    pub now: Instant,
    pub work: VecDeque<Work>,
    pub to_agent: VecDeque<AgentInput>,
    pub from_agent: VecDeque<Request>,
    /// What is meant for the robot, the store and the operator.
    pub effects: Vec<Effect>,
    /// What is meant for the model and the MCP servers.
    pub agent_effects: Vec<AgentEffect>,
}

pub fn peer(role: Role) -> Peer {
    Peer { id: ClientId(role as u64), role, name: "tester".into(), is_remote: false }
}

impl Lockstep {
    pub fn new(setup: CoreSetup, tools: Registry) -> Self {
        let (core, keys) = (Core::new(setup), |_: &str| Some("never used".into()));
        let model = Model::choose(None, keys).unwrap();
        let agent = Agent::new(Arc::new(core.snapshot()), tools, Instructions::default(), model, keys);
        let (work, to_agent, from_agent, effects, agent_effects) = Default::default();
        let mut both = Self { core, agent, now: Instant::now(), work, to_agent, from_agent, effects, agent_effects };
        both.input(Input::Joined(peer(Role::Proposer)));
        both.settle();
        both
    }

    pub fn command(&mut self, command: Command) {
        self.command_as(Role::Operator, command);
    }

    pub fn command_as(&mut self, role: Role, command: Command) {
        self.input(Input::Request(peer(role), Request { id: 0, command }));
    }

    pub fn input(&mut self, input: Input) {
        let effects = self.core.handle(input, self.now);
        self.to_agent.push_back(AgentInput::State(Arc::new(self.core.snapshot())));
        for effect in effects {
            match effect {
                Effect::Work(work) => self.work.push_back(work),
                Effect::TellAgent(_, message) => self.to_agent.push_back(AgentInput::Told(message)),
                Effect::Answer(Asker { peer, id }, result) if peer.role == Role::Proposer && id > 0 => {
                    self.to_agent.push_back(AgentInput::Answer(id, result))
                }
                Effect::Answer(_, Ok(_)) | Effect::AnswerOnceStored(..) => {}
                other => self.effects.push(other),
            }
        }
    }

    pub fn agent_input(&mut self, input: AgentInput) {
        for effect in self.agent.handle(input, self.now) {
            match effect {
                AgentEffect::Report(report) => {
                    self.from_agent.push_back(Request { id: 0, command: Command::Report(report) })
                }
                AgentEffect::Ask(id, command) => self.from_agent.push_back(Request { id, command }),
                other => self.agent_effects.push(other),
            }
        }
    }

    pub fn deliver_from_agent(&mut self) {
        while let Some(request) = self.from_agent.pop_front() {
            self.input(Input::Request(peer(Role::Proposer), request));
        }
    }

    /// Delivers everything, until nothing more is on its way.
    pub fn settle(&mut self) {
        loop {
            self.deliver_from_agent();
            if let Some(input) = self.to_agent.pop_front() {
                self.agent_input(input);
            } else if let Some(work) = self.work.pop_front() {
                self.input(work.run());
            } else {
                return;
            }
        }
    }
}
