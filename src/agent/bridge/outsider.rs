//! This module lets the bridge carry out single calls for an outside agent. There is then no model and no chat here.

use std::{sync::Arc, time::Instant};

use serde_json::{Map, Value};

use super::{
    Agent, AgentEffect,
    worker::{Duty, Worker},
};
use crate::{
    agent::Model,
    chat::OpenCall,
    messages::{Origin, Snapshot},
    project::Instructions,
    tools::{Registry, ToolOutput},
};

impl Agent {
    pub fn for_outsider(state: Arc<Snapshot>) -> Self {
        let (tools, revision) = (Registry::clone(&state.agent.tools), state.draft.revision);
        // Whatever is in the draft now is somebody else's work, which this agent has not read.
        Self {
            is_outsider: true,
            operator_edits: revision,
            ..Self::new(state, tools, Instructions::default(), Model::Offline, |_| None)
        }
    }

    pub(super) fn outside_call(&mut self, id: u64, tool: String, arguments: Map<String, Value>, now: Instant) {
        let mut worker = self.new_worker(Duty::Outside { call: id }, Origin::default());
        worker.calls.push_back(OpenCall {
            id: String::new(),
            called_as: tool.clone(),
            tool,
            arguments: Value::Object(arguments).into(),
        });
        let called = self.call(&mut worker, now);
        self.carry_on(worker, called, now);
    }

    pub(super) fn return_to_outsider(&mut self, worker: &Worker, call: u64, output: ToolOutput) {
        self.edits_read = worker.edits_in_results.unwrap_or(self.edits_read);
        self.effects.push(AgentEffect::Returns(call, output));
    }

    /// The supervisor tells only its own agent that a run has ended, so this reads it from the state.
    pub(super) fn follow_runs_for_outsider(&mut self, now: Instant) {
        if let Some(run) = self.state.run.as_ref().filter(|run| run.ending.is_some()) {
            self.run_ended(&run.facts(), now);
        }
    }
}
