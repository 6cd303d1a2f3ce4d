//! The shell is the loop around the core. It waits for inputs,
//! carries out the core's effects and keeps the clients up to date.

mod connector;
mod files;
mod library;
mod recorder;
mod sampler;
mod start;
mod watch;
mod webhooks;
mod worker;

use self::files::Done;
use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, select_biased};
use jiff::Timestamp;

pub use self::sampler::Sampler;
pub use self::{
    files::{back_up, read_history_alone, recall_target},
    library::read_library,
    start::{Setup, StartError},
};
use self::{recorder::Batch, webhooks::Webhooks};
use super::{
    core::Core,
    events::{Asker, Effect, FileTask, Input, Work},
    robot::{GoalEvent, GoalId, GoalStatus, Robot, RobotEvent, RobotRequest},
    store::{StoreError, Write},
};
use crate::{
    messages::{ClientId, Entry, LinkState, Peer, SendUpdate, Snapshot, Update},
    project::{Project, Settings},
    queue::{RunId, Target},
};

/// When the supervisor closes, the agent has this long to hand in its chat.
const AGENT_PATIENCE: Duration = Duration::from_secs(3);

/// If the disk is slower than this, the history is not read, since it would be out of date.
const WRITE_PATIENCE: Duration = Duration::from_secs(30);

struct Shell {
    core: Core,
    robot: Option<Box<dyn Robot>>,
    connector: connector::Connector,
    /// The goals that have been sent, and have had no result.
    open_goals: Vec<GoalId>,
    recorder: Option<(Sender<Batch>, JoinHandle<()>)>,
    sampler: Sampler,
    webhooks: Webhooks,
    /// A worker for each `Lane`.
    workers: [Sender<Work>; 2],
    keeps_draft: bool,
    project: Arc<Project>,
    inputs: Sender<Input>,
    connections: Vec<Connection>,
    is_closing: bool,
}

struct Inboxes {
    urgent: Receiver<Input>,
    inputs: Receiver<Input>,
    connections: Receiver<Connection>,
}

/// The connection to one client. Dropping it tells the client that the supervisor has closed.
pub struct Connection {
    peer: Peer,
    send: SendUpdate,
}

impl Connection {
    pub fn new(peer: Peer, send: SendUpdate) -> Self {
        Self { peer, send }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        (self.send)(Update::Closed);
    }
}

impl Shell {
    fn run(mut self, inboxes: &Inboxes) {
        if catch_unwind(AssertUnwindSafe(|| self.serve(inboxes))).is_err() {
            // The cancel does not go through the core, which may be what is broken.
            for goal in std::mem::take(&mut self.open_goals) {
                self.ask_robot(RobotRequest::Cancel(goal));
            }
        }
        self.close(&inboxes.inputs);
    }

    /// Urgent inputs come first, so Stop never waits behind a burst of the agent's reports or the robot's feedback. New
    /// clients come last, so the first state that they get has all that has been reported so far.
    fn serve(&mut self, inboxes: &Inboxes) {
        while !self.is_closing {
            let alarm = self.core.deadline().map_or_else(crossbeam_channel::never, crossbeam_channel::at);
            let input = select_biased! {
                recv(inboxes.urgent) -> input => input.unwrap_or(Input::Closing),
                recv(inboxes.inputs) -> input => input.unwrap_or(Input::Closing),
                recv(alarm) -> _ => Input::Tick,
                recv(inboxes.connections) -> connection => connection.map_or(Input::Closing, |it| self.admit(it)),
            };
            if matches!(input, Input::Closing) {
                return;
            }
            self.handle(input);
        }
    }

    fn admit(&mut self, mut connection: Connection) -> Input {
        let peer = connection.peer.clone();
        (connection.send)(Update::Welcome(peer.clone()));
        self.connections.push(connection);
        Input::Joined(peer)
    }

    /// Handles an input and ignores a panic, so that a broken core cannot keep the journal from closing.
    fn try_to_handle(&mut self, input: Input) {
        _ = catch_unwind(AssertUnwindSafe(|| self.handle(input)));
    }

    fn close(mut self, inputs: &Receiver<Input>) {
        self.try_to_handle(Input::Closing);
        // The robot may linger to cancel a goal, and what it hears meanwhile belongs in the journal.
        self.robot = None;
        let deadline = Instant::now() + AGENT_PATIENCE;
        while self.core.agent_is_behind()
            && let Ok(input) = inputs.recv_deadline(deadline)
        {
            self.try_to_handle(input);
        }
        inputs.try_iter().for_each(|input| self.try_to_handle(input));
        if let Some((batches, thread)) = self.recorder.take() {
            drop(batches);
            _ = thread.join();
        }
        let unanswered = std::mem::take(&mut self.webhooks).close();
        unanswered.into_iter().for_each(|input| _ = self.inputs.send(input));
        inputs.try_iter().for_each(|input| self.try_to_handle(input));
    }

    fn handle(&mut self, input: Input) {
        // If the core took this, every client would be sent the same state again.
        if let Input::LateAnswer(Asker { peer, id }, result) = input {
            return self.tell(peer.id, Update::Answer { id, result });
        }
        let is_only_camera = matches!(input, Input::Robot(RobotEvent::Shot(_) | RobotEvent::CameraFailed(_)));
        if let Input::Left(peer) = &input {
            self.connections.retain(|connection| connection.peer.id != peer.id);
        }
        let (mut batch, mut recorded, mut for_clients) = (Batch::default(), Vec::new(), Vec::new());
        if let Input::Robot(RobotEvent::Goal(id, GoalEvent::Finished(result))) = &input
            && result.status != GoalStatus::Unknown
        {
            self.open_goals.retain(|goal| goal != id);
        }
        for effect in self.core.handle(input, Instant::now()) {
            match effect {
                Effect::Robot(request) => self.ask_robot(request),
                Effect::Write(Write::Draft { .. }) if !self.keeps_draft => {}
                Effect::Write(write) => {
                    if let Write::Entry(run, entry) = &write {
                        recorded.push((*run, entry.clone()));
                    }
                    batch.writes.push((Timestamp::now(), write));
                }
                Effect::Flush(goal) => batch.goals.push(goal),
                Effect::Work(work) => _ = self.workers[work.lane as usize].send(work),
                Effect::Files(asker, task) => self.begin_file_task(asker, task),
                Effect::Answer(Asker { peer, id }, result) => {
                    for_clients.push((peer.id, Update::Answer { id, result }))
                }
                Effect::AnswerOnceStored(asker, answer) => batch.answers.push((asker, answer)),
                Effect::TellAgent(client, message) => for_clients.push((client, Update::ForAgent(message))),
                Effect::TellSubmitter(client, news) => for_clients.push((client, Update::Job(news))),
                Effect::Alert(alert) => self.webhooks.send(&alert),
                Effect::Reconnect { target, settings, tool } => self.reconnect(&target, *settings, tool),
                Effect::Close => self.is_closing = true,
            }
        }
        let (state, now) = (Arc::new(self.core.snapshot()), Timestamp::now());
        batch.writes.extend(self.sampler.follow(&state, now).map(|piece| (now, piece)));
        match self.recorder.as_ref().filter(|_| !batch.writes.is_empty()) {
            Some((batches, _)) => _ = batches.send(batch),
            None => {
                let at_once = |(Asker { peer, id }, answer)| (peer.id, Update::Answer { id, result: Ok(answer) });
                for_clients.extend(batch.answers.into_iter().map(at_once));
            }
        }
        self.send_state(&state, &recorded, is_only_camera);
        for_clients.into_iter().for_each(|(client, update)| self.tell(client, update));
    }

    fn tell(&mut self, client: ClientId, update: Update) {
        if let Some(connection) = self.connections.iter_mut().find(|it| it.peer.id == client) {
            (connection.send)(update);
        }
    }

    fn ask_robot(&mut self, request: RobotRequest) {
        if let RobotRequest::Send(goal, _) = request {
            self.open_goals.push(goal);
        }
        if let Some(robot) = &self.robot {
            robot.request(request);
        }
    }

    fn reconnect(&mut self, target: &Target, settings: Settings, tool: Option<String>) {
        self.robot = None;
        let tell = |event| _ = self.inputs.send(Input::Robot(event));
        tell(RobotEvent::NewLink);
        let lost = |error: &_| {
            tell(RobotEvent::Link(LinkState::Lost(format!("{error}. Correct that, and reload the settings."))))
        };
        self.robot = self.connector.connect(target, &settings, tool).inspect_err(lost).ok();
        Arc::make_mut(&mut self.project).settings = settings;
    }

    fn begin_file_task(&self, asker: Asker, task: FileTask) {
        let (project, plan, inputs) = (self.project.clone(), self.core.snapshot().plan, self.inputs.clone());
        // A client that reads the history just after a command expects to find what that command did.
        let (reader, written) = crossbeam_channel::bounded(0);
        if let Some((batches, _)) = self.recorder.as_ref().filter(|_| matches!(task, FileTask::History(_))) {
            _ = batches.send(Batch { reader: Some(reader), ..Batch::default() });
        } else {
            drop(reader);
        }
        thread::spawn(move || {
            let done = match written.recv_timeout(WRITE_PATIENCE) {
                Err(RecvTimeoutError::Timeout) => Err(StoreError::Behind(project.home.clone()).into()),
                _ => files::carry_out(task, &project, &plan, &inputs),
            };
            _ = inputs.send(match done {
                Ok(Done::Reloaded(reloaded)) => Input::Reloaded(asker, reloaded),
                Ok(Done::StationsChanged(changed)) => Input::StationsChanged(asker, changed),
                Ok(Done::Answer(answer)) => Input::LateAnswer(asker, Ok(answer)),
                Err(refusal) => Input::LateAnswer(asker, Err(refusal)),
            });
        });
    }

    fn send_state(&mut self, state: &Arc<Snapshot>, recorded: &[(Option<RunId>, Entry)], is_only_camera: bool) {
        for connection in &mut self.connections {
            (connection.send)(Update::State { snapshot: state.clone(), recorded: recorded.to_vec(), is_only_camera });
        }
    }
}
