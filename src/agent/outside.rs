//! An outside agent has its own model and its own chat, in another program. It borrows only the bridge's tools, so its
//! calls pass the same gate and the same guards as those of cellpilot's own agent.

use std::{collections::HashMap, sync::Arc, thread, time::Instant};

use crossbeam_channel::{Receiver, Sender};
use serde_json::{Map, Value};
use tokio::sync::oneshot;

use super::{
    bridge::{Agent, AgentEffect, AgentInput},
    outside_prompt,
};
use crate::{
    client::{Client, Event, Listener},
    messages::Refusal,
    project::Chain,
    tools::{Caller, Situation, Tool, ToolOutput, decide},
};

pub struct OutsideAgent {
    pub client: Arc<Client>,
    inputs: Sender<Input>,
}

enum Input {
    Call(String, Map<String, Value>, oneshot::Sender<ToolOutput>),
    ForBridge(AgentInput),
    Lost,
}

impl OutsideAgent {
    pub fn connect<E>(connect: impl FnOnce(Listener) -> Result<Client, E>) -> Result<Self, E> {
        let (inputs, inbox) = crossbeam_channel::unbounded();
        let events = inputs.clone();
        let client = Arc::new(connect(Box::new(move |event| match event {
            Event::Changed(state) => _ = events.send(Input::ForBridge(AgentInput::State(state))),
            Event::Lost | Event::Closed => _ = events.send(Input::Lost),
            _ => {}
        }))?);
        thread::spawn({
            let (client, inputs) = (client.clone(), inputs.clone());
            move || serve(&client, &inputs, &inbox)
        });
        Ok(Self { client, inputs })
    }

    /// The tools that the gate offers now.
    pub fn offered_tools(&self) -> Vec<Arc<Tool>> {
        let state = self.client.snapshot();
        let situation = Situation { caller: Caller::Outside, ..state.situation(Chain::Talking) };
        state.agent.tools.tools.iter().filter(|tool| decide(&situation, tool).is_offered()).cloned().collect()
    }

    pub fn instructions(&self) -> String {
        let state = self.client.snapshot();
        outside_prompt(&state.plan.target, &state.agent.instructions)
    }

    pub async fn call(&self, tool: &str, arguments: Map<String, Value>) -> ToolOutput {
        let (reply, output) = oneshot::channel();
        _ = self.inputs.send(Input::Call(tool.into(), arguments, reply));
        let lost = "The connection to the cellpilot server was lost. A run that had started may still be going on.";
        output.await.unwrap_or_else(|_| ToolOutput::error(lost))
    }
}

fn serve(client: &Client, inputs: &Sender<Input>, inbox: &Receiver<Input>) {
    // Each connection gets a new bridge, since a server that has restarted counts its revisions anew.
    let mut bridge = Some(Agent::for_outsider(client.snapshot()));
    let (mut replies, mut calls_made) = (HashMap::new(), 0);
    for input in inbox {
        let input = match input {
            Input::Lost => {
                replies.clear();
                bridge = None;
                continue;
            }
            Input::ForBridge(AgentInput::State(state)) if bridge.is_none() => {
                bridge = Some(Agent::for_outsider(state));
                continue;
            }
            Input::ForBridge(input) => input,
            Input::Call(.., reply) if bridge.is_none() => {
                _ = reply.send(ToolOutput::error(Refusal::NotSent.to_string()));
                continue;
            }
            Input::Call(tool, arguments, reply) => {
                calls_made += 1;
                replies.insert(calls_made, reply);
                AgentInput::OutsideCall { id: calls_made, tool, arguments }
            }
        };
        for effect in bridge.as_mut().map(|bridge| bridge.handle(input, Instant::now())).unwrap_or_default() {
            match effect {
                AgentEffect::Ask(id, command) => {
                    let inputs = inputs.clone();
                    client.send_then(command, move |result| {
                        _ = inputs.send(Input::ForBridge(AgentInput::Answer(id, result)))
                    });
                }
                AgentEffect::Returns(id, output) => _ = replies.remove(&id).map(|reply| reply.send(output)),
                _ => {}
            }
        }
    }
}
