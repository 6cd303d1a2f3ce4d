//! The loop around the `Core`: it waits for inputs, carries out effects and publishes snapshots.

use std::{
    collections::HashMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread::JoinHandle,
    time::Instant,
};

use crossbeam_channel::{Receiver, Sender, select_biased};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::{runtime::Runtime, task::AbortHandle};

use super::{Command, Core, Effect, Event, Input, Snapshot, recorder::Batch};
use crate::{
    agent::Model,
    project::Project,
    robot::{GoalId, Request, Robot, RobotEvent},
    runner::Output,
    store::Write,
    tools::McpServers,
};

type Listener = Box<dyn Fn(Event) + Send>;

pub struct Shell {
    pub core: Core,
    pub robot: Option<Box<dyn Robot>>,
    pub last_goal: Option<GoalId>,
    pub model: Model,
    pub servers: McpServers,
    pub runtime: Runtime,
    pub recorder: Option<(Sender<Batch>, JoinHandle<()>)>,
    pub keeps_draft: bool,
    pub project: Arc<Project>,
    pub pose_watch: Option<Sender<()>>,
    pub inputs: Sender<Input>,
    pub snapshot: Arc<Mutex<Arc<Snapshot>>>,
    pub listener: Listener,
    pub agent_work: HashMap<u64, AbortHandle>,
}

impl Shell {
    /// Returns the listener, for the news that the engine has ended.
    pub fn run(mut self, commands: &Receiver<Command>, inputs: &Receiver<Input>) -> Listener {
        if catch_unwind(AssertUnwindSafe(|| self.serve(commands, inputs))).is_err() {
            // Not through the core, which may be what is broken.
            self.robot.iter().zip(self.last_goal).for_each(|(robot, goal)| robot.request(Request::Cancel(goal)));
        }
        self.close(inputs)
    }

    /// Commands come first, so Stop never waits behind a burst of the model's words or the robot's feedback.
    fn serve(&mut self, commands: &Receiver<Command>, inputs: &Receiver<Input>) {
        loop {
            let alarm = self.core.deadline().map_or_else(crossbeam_channel::never, crossbeam_channel::at);
            let input = select_biased! {
                recv(commands) -> command => match command {
                    Ok(command) => Input::Command(command),
                    Err(_) => break,
                },
                recv(inputs) -> input => input.unwrap_or(Input::Tick),
                recv(alarm) -> _ => Input::Tick,
            };
            self.handle(input);
        }
    }

    /// So that a core that keeps panicking cannot keep the journal and the servers from closing.
    fn try_to_handle(&mut self, input: Input) {
        _ = catch_unwind(AssertUnwindSafe(|| self.handle(input)));
    }

    fn close(mut self, inputs: &Receiver<Input>) -> Listener {
        self.try_to_handle(Input::Closing);
        // The robot may linger to cancel a goal, and what it hears meanwhile belongs in the journal.
        self.robot = None;
        inputs.try_iter().for_each(|input| self.try_to_handle(input));
        if let Some((batches, thread)) = self.recorder.take() {
            drop(batches);
            _ = thread.join();
        }
        inputs.try_iter().for_each(|input| self.try_to_handle(input));
        drop(self.pose_watch);
        self.runtime.block_on(self.servers.close());
        self.runtime.shutdown_background();
        self.listener
    }

    pub fn handle(&mut self, input: Input) {
        let (mut batch, mut entries) = (Batch::default(), Vec::new());
        let news = if matches!(input, Input::Robot(RobotEvent::Shot(_) | RobotEvent::CameraFailed(_))) {
            Event::CameraChanged
        } else {
            Event::Changed
        };
        for effect in self.core.handle(input, Instant::now()) {
            match effect {
                Effect::Runner(Output::Robot(request)) => {
                    if let Request::Send(goal, _) = request {
                        self.last_goal = Some(goal);
                    }
                    if let Some(robot) = &self.robot {
                        robot.request(request);
                    }
                }
                Effect::Runner(Output::Write(Write::Draft { .. })) if !self.keeps_draft => {}
                Effect::Runner(Output::Write(write)) => {
                    if let Write::Entry(_, entry) = &write {
                        entries.push(entry.clone());
                    }
                    batch.writes.push((Timestamp::now(), write));
                }
                Effect::Runner(Output::Flush(goal)) => batch.goals.push(goal),
                Effect::AskModel(id, request) => {
                    let (model, inputs) = (self.model.clone(), self.inputs.clone());
                    self.work(id, async move {
                        model.answer(request, |event| _ = inputs.send(Input::Model(id, event))).await
                    });
                }
                Effect::CallServer { id, server, tool, arguments, patience } => {
                    let (call, inputs) = (self.servers.call(&server, tool, arguments, patience), self.inputs.clone());
                    self.work(id, async move { _ = inputs.send(Input::ToolDone(id, call.await)) });
                }
                Effect::Read(id, reading) => {
                    let (project, inputs) = (self.project.clone(), self.inputs.clone());
                    self.runtime.spawn_blocking(move || _ = inputs.send(Input::ToolDone(id, reading.read(&project))));
                }
                Effect::Abort(id) => self.agent_work.remove(&id).iter().for_each(AbortHandle::abort),
                Effect::StartServer(server) => self.servers.start(self.runtime.handle(), server),
                Effect::StopServer(server) => self.servers.stop(&server),
                Effect::UseModel(model) => self.model = model,
            }
        }
        if let Some((batches, _)) = self.recorder.as_ref().filter(|_| !batch.writes.is_empty()) {
            _ = batches.send(batch);
        }
        // Under the lock, so that whoever sees the snapshot has been sent its entries, and the reverse.
        let mut snapshot = self.snapshot.lock();
        *snapshot = Arc::new(self.core.snapshot());
        entries.into_iter().map(Event::Recorded).for_each(&self.listener);
        drop(snapshot);
        (self.listener)(news);
    }

    fn work(&mut self, id: u64, task: impl Future<Output = ()> + Send + 'static) {
        self.agent_work.retain(|_, work| !work.is_finished());
        self.agent_work.insert(id, self.runtime.spawn(task).abort_handle());
    }
}
