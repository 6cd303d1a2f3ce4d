//! The simulator stands in for a real cell, inside this process. It reads a goal's JSON as the real server does, and
//! behaves like that server: it runs one goal at a time, and heeds a cancel or a pause only between fused groups of
//! steps.

mod calls;
mod camera;
mod signals;
mod stations;

use std::{
    collections::HashMap,
    ops::ControlFlow,
    sync::Arc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use self::signals::Signals;
use super::{Events, GoalEvent, GoalId, GoalResult, GoalStatus, Robot, RobotEvent, RobotRequest};
use crate::{
    cell::{Cell, Poses},
    cell_kinds::{Detection, Orchestrator},
    deck::Deck,
    messages::{GripReading, Joints, LinkState, Shot, SimulatedState},
    project::{DETECTION_OUTPUTS, Holding},
    queue::Queue,
    steps::{Estimator, GripTest, NOTHING_GRIPPED, SimulatedFailure, Task, World},
    supervisor::approval::Goal,
};

const FRAME: Duration = Duration::from_millis(33);
/// A picture takes a moment to draw, so one is taken only when no goal follows within this time.
const AT_REST: Duration = Duration::from_millis(100);

/// What a run from an earlier start had done. The simulated world begins afresh at each start,
/// so it needs this to continue that run.
#[derive(Debug)]
pub struct EarlierSteps {
    pub start_tool: String,
    pub completed: Vec<Arc<Task>>,
    /// The tool and the joints that those steps left.
    pub tool: String,
    pub joints: Option<Vec<f64>>,
    pub deck: Arc<Deck>,
}

pub struct Simulator {
    requests: Option<Sender<RobotRequest>>,
    thread: Option<JoinHandle<()>>,
}

impl Simulator {
    /// Starts the simulator. If `tool` is None, it assumes the first goal's start tool.
    /// `log` is sent the JSON of each goal as it arrives.
    pub fn start(
        cell: Arc<Cell>,
        deck: &Deck,
        tool: Option<String>,
        speed: f64,
        log: Option<Sender<String>>,
        events: Events,
    ) -> Self {
        let (requests, inbox) = crossbeam_channel::unbounded();
        let mut world = World::new(cell.clone(), tool);
        world.begin_from(deck);
        let signals = Signals::new(&cell);
        signals.readings().for_each(&*events);
        let mut server = Server {
            cell,
            world,
            signals,
            speed,
            inbox,
            log,
            events,
            goal: None,
            station_goals: Vec::new(),
            pause: false,
            next_failure: None,
            outputs_given: HashMap::new(),
        };
        server.report();
        server.report_joints();
        (server.events)(RobotEvent::Link(LinkState::Ready));
        Self { requests: Some(requests), thread: Some(thread::spawn(move || _ = server.serve())) }
    }
}

impl Robot for Simulator {
    fn request(&self, request: RobotRequest) {
        if let Some(requests) = &self.requests {
            _ = requests.send(request);
        }
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        self.requests.take();
        _ = self.thread.take().map(JoinHandle::join);
    }
}

struct Server {
    cell: Arc<Cell>,
    world: World,
    signals: Signals,
    speed: f64,
    inbox: Receiver<RobotRequest>,
    log: Option<Sender<String>>,
    events: Events,
    /// The active goal, and whether it has been cancelled.
    goal: Option<(GoalId, bool)>,
    station_goals: Vec<stations::StationGoal>,
    pause: bool,
    next_failure: Option<String>,
    /// How often each output has been returned, so that it takes its values in turn.
    outputs_given: HashMap<String, usize>,
}

/// `Break` means that the app is closing.
type Alive<T = ()> = ControlFlow<(), T>;

impl Server {
    fn serve(&mut self) -> Alive {
        let mut has_moved = false;
        loop {
            let waiting = std::mem::take(&mut has_moved).then(|| self.inbox.recv_timeout(AT_REST));
            if matches!(waiting, Some(Err(RecvTimeoutError::Timeout))) {
                self.photograph();
            }
            match waiting.and_then(Result::ok).map_or_else(|| self.next_request(), ControlFlow::Continue)? {
                RobotRequest::Send(id, goal) if !goal.is_at_station() => {
                    self.log.iter().for_each(|log| _ = log.send(goal.json().into()));
                    self.goal = Some((id, false));
                    self.tell(GoalEvent::Accepted);
                    let result = self.execute(&goal)?;
                    if result.status == GoalStatus::Aborted {
                        self.photograph();
                    }
                    self.tell(GoalEvent::Finished(result));
                    self.report_joints();
                    self.goal = None;
                    // The picture would show nothing of a taught station.
                    has_moved = self.cell.arm_settings.is_none();
                }
                other => self.handle(other),
            }
        }
    }

    fn next_request(&mut self) -> Alive<RobotRequest> {
        while let Some(deadline) = self.signals.deadline().into_iter().chain(self.next_end_at_station()).min() {
            match self.inbox.recv_deadline(deadline) {
                Ok(request) => return ControlFlow::Continue(request),
                Err(RecvTimeoutError::Timeout) => {
                    self.finish_at_stations();
                    self.signals.advance().into_iter().for_each(&*self.events);
                }
                Err(RecvTimeoutError::Disconnected) => return ControlFlow::Break(()),
            }
        }
        self.inbox.recv().map_or(ControlFlow::Break(()), ControlFlow::Continue)
    }

    fn handle(&mut self, request: RobotRequest) {
        match request {
            RobotRequest::Send(id, goal) => {
                self.log.iter().for_each(|log| _ = log.send(goal.json().into()));
                if goal.is_at_station() {
                    self.begin_at_station(id, &goal);
                } else {
                    (self.events)(RobotEvent::Goal(id, GoalEvent::Rejected("it is busy".into())));
                }
            }
            RobotRequest::Cancel(id) => {
                self.goal = self.goal.map(|(own, cancelled)| (own, cancelled || own == id));
                self.cancel_at_stations(Some(id));
            }
            RobotRequest::CancelAll | RobotRequest::CancelAllAt(_) => {
                self.goal = self.goal.map(|(own, _)| (own, true));
                self.cancel_at_stations(None);
            }
            RobotRequest::Pause if self.goal.is_none() => (self.events)(RobotEvent::ServiceFailed("it is idle".into())),
            RobotRequest::Pause => self.pause = true,
            RobotRequest::Resume => self.pause = false,
            RobotRequest::Capture => self.photograph(),
            RobotRequest::ReadSignal(name, request) => (self.events)(RobotEvent::SignalIsFresh(name, request)),
            RobotRequest::Simulate(name, values) => {
                self.outputs_given.remove(&name);
                Arc::make_mut(&mut self.cell).rehearsed.insert(name.clone(), values);
                self.signals.reset(&name, &self.cell).into_iter().for_each(&*self.events);
                self.report();
            }
            RobotRequest::ReadJoints | RobotRequest::WantFrames(_) => {}
            RobotRequest::AwaitSignal(wait) => {
                self.signals.head_for(&wait, &self.cell, self.speed);
                self.signals.readings().for_each(&*self.events);
            }
            RobotRequest::Recall(earlier) => {
                self.recall(earlier);
                self.report();
                self.report_joints();
            }
            RobotRequest::ToolChangedByHand(tool) => {
                self.world.fit(&tool);
                self.report();
            }
            RobotRequest::Rearrange { before, after } => {
                self.world.rearrange(&before, &after);
                self.report();
            }
            RobotRequest::FailNextStep(error) => {
                self.next_failure = error;
                self.report();
            }
        }
    }

    fn recall(&mut self, earlier: EarlierSteps) {
        self.world = World::new(self.cell.clone(), Some(earlier.start_tool));
        // Failures are ignored: these steps did succeed, even if they would not in a world that begins afresh.
        earlier.completed.iter().for_each(|task| _ = self.world.act_out(task));
        self.world.fit(&earlier.tool);
        self.world.begin_from(&earlier.deck);
        if let Some(joints) = earlier.joints {
            self.world.joints = joints;
        }
    }

    fn execute(&mut self, goal: &Goal) -> Alive<GoalResult> {
        let orchestrator = self.cell.kind().orchestrator();
        let detection = orchestrator.map(|_| Detection::default());
        let mut result = GoalResult { status: GoalStatus::Aborted, detection, ..GoalResult::default() };
        let queue = Queue::parse(goal.json()).map_err(|error| SimulatedFailure { error: error.to_string() }).and_then(
            |queue| {
                orchestrator.map_or(Ok(()), |it| it.simulate_start(&mut self.world, &queue.start_tool)).map(|()| queue)
            },
        );
        let queue = match queue {
            Ok(queue) => queue,
            Err(failure) => return ControlFlow::Continue(GoalResult { error_message: failure.error, ..result }),
        };
        self.report();
        if let Some((task, call)) = goal.task().zip(goal.call()) {
            return self.call(task, call, &queue.poses);
        }
        let tasks: Vec<_> = queue.rows.iter().map(|row| row.task_in(&self.cell)).collect();
        let fuses = |task: &Option<Arc<Task>>| task.as_ref().is_some_and(|task| task.step.fuses());
        for group in tasks.chunk_by(|a, b| fuses(a) && fuses(b)) {
            if self.hold_or_cancel()? {
                return ControlFlow::Continue(GoalResult { status: GoalStatus::Canceled, ..result });
            }
            self.tell(GoalEvent::Feedback { step: result.completed_steps as usize + 1 });
            for task in group {
                let done = match orchestrator.zip(task.as_ref().filter(|task| task.step.is_orchestrated())) {
                    Some((orchestrator, task)) => self.perform(orchestrator, task, &queue.poses)?,
                    None => Err(SimulatedFailure { error: "The simulator does not know this step.".into() }),
                };
                self.report();
                if let Err(failure) = done {
                    return ControlFlow::Continue(GoalResult { error_message: failure.error, ..result });
                }
            }
            result.completed_steps += group.len() as i32;
            if group.iter().flatten().any(|task| task.step.uses_camera()) {
                let position =
                    DETECTION_OUTPUTS.map(|name| self.cell.simulated_output(name, &mut self.outputs_given).number());
                result
                    .detection
                    .iter_mut()
                    .filter(|_| position != [None; 3])
                    .for_each(|it| it.position = position.into());
            }
        }
        ControlFlow::Continue(GoalResult { status: GoalStatus::Succeeded, success: true, ..result })
    }

    fn is_cancelled(&self) -> bool {
        self.goal.is_some_and(|(_, cancelled)| cancelled)
    }

    /// Waits while the goal is paused. Returns true if the goal has been cancelled.
    fn hold_or_cancel(&mut self) -> Alive<bool> {
        self.wait_until(Instant::now())?;
        if self.pause && !self.is_cancelled() {
            (self.events)(RobotEvent::Holding(true));
            while self.pause && !self.is_cancelled() {
                let request = self.next_request()?;
                self.handle(request);
            }
            self.pause = false;
            (self.events)(RobotEvent::Holding(false));
        }
        ControlFlow::Continue(self.is_cancelled())
    }

    fn perform(
        &mut self,
        orchestrator: &dyn Orchestrator,
        task: &Task,
        poses: &Poses,
    ) -> Alive<Result<(), SimulatedFailure>> {
        let cell = self.cell.clone();
        let estimator = Estimator::new(&cell, poses);
        if let Err(error) = orchestrator.simulate_planning(&self.world, task, poses) {
            return ControlFlow::Continue(Err(error));
        }
        for pose in estimator.waypoints(task) {
            self.travel(pose, estimator.travel_seconds(Some(&self.world.joints), pose))?;
        }
        let seconds = task.step.work_seconds();
        if let Some(touchdown) = task.step.sample_tag().and_then(|tag| self.world.touchdown(tag)) {
            return self.transfer(task, &touchdown, seconds);
        }
        match orchestrator.simulate_way(&self.world, &*task.step) {
            Ok(way) if way.is_empty() => self.wait_until(Instant::now() + self.real_time(seconds))?,
            Ok(way) => way.iter().try_for_each(|joints| self.travel(joints, seconds / way.len() as f64))?,
            Err(error) => return ControlFlow::Continue(Err(error)),
        }
        ControlFlow::Continue(self.finish(task))
    }

    fn finish(&mut self, task: &Task) -> Result<(), SimulatedFailure> {
        // A rehearsed empty pick waits for a pick, which then reports success as a real one would.
        let is_pick = task.step.grip_test() == Some(GripTest::Finds);
        match self.next_failure.take_if(|error| is_pick || error != NOTHING_GRIPPED) {
            Some(error) if error == NOTHING_GRIPPED => {
                self.world.held = None;
                Ok(())
            }
            Some(error) => Err(SimulatedFailure { error }),
            None => self.world.act_out(task),
        }
    }

    /// Takes a picture, moves down to the sample's place, and comes back up.
    fn transfer(&mut self, task: &Task, touchdown: &[f64], seconds: f64) -> Alive<Result<(), SimulatedFailure>> {
        if self.real_time(seconds) > AT_REST {
            self.photograph();
        }
        let above = self.world.joints.clone();
        self.travel(touchdown, seconds / 2.0)?;
        let done = self.finish(task);
        self.report();
        self.travel(&above, seconds / 2.0)?;
        ControlFlow::Continue(done)
    }

    fn photograph(&self) {
        let image = camera::photograph(&self.cell, self.world.arm(), &self.world.joints, &self.world.samples());
        (self.events)(RobotEvent::Shot(Shot::now(image)));
    }

    fn travel(&mut self, to: &[f64], seconds: f64) -> Alive {
        self.glide(&[to], seconds, false).map_continue(drop)
    }

    /// Moves the arm smoothly through the points of `way`. Returns false if the goal was cancelled before the last.
    fn glide(&mut self, way: &[&[f64]], seconds: f64, heeds_cancel: bool) -> Alive<bool> {
        let (from, start, time) = (self.world.joints.clone(), Instant::now(), self.real_time(seconds));
        while start.elapsed() < time {
            if heeds_cancel && self.is_cancelled() {
                return ControlFlow::Continue(false);
            }
            let progress = start.elapsed().div_duration_f64(time).min(1.0);
            let along = progress * progress * (3.0 - 2.0 * progress) * way.len() as f64;
            let leg = (along as usize).min(way.len() - 1);
            let ends = leg.checked_sub(1).map_or(&from[..], |before| way[before]).iter().zip(way[leg]);
            self.world.joints = ends.map(|(from, to)| from + (to - from) * (along - leg as f64)).collect();
            self.report_joints();
            self.wait_until((Instant::now() + FRAME).min(start + time))?;
        }
        self.world.joints = way[way.len() - 1].to_vec();
        self.report_joints();
        ControlFlow::Continue(true)
    }

    fn real_time(&self, seconds: f64) -> Duration {
        Duration::from_secs_f64(seconds / self.speed)
    }

    fn wait_until(&mut self, deadline: Instant) -> Alive {
        loop {
            self.finish_at_stations();
            match self.inbox.recv_deadline(self.next_end_at_station().map_or(deadline, |end| end.min(deadline))) {
                Ok(request) => self.handle(request),
                Err(RecvTimeoutError::Timeout) if Instant::now() < deadline => {}
                Err(RecvTimeoutError::Timeout) => return ControlFlow::Continue(()),
                Err(RecvTimeoutError::Disconnected) => return ControlFlow::Break(()),
            }
        }
    }

    fn tell(&self, event: GoalEvent) {
        if let Some((id, _)) = self.goal {
            (self.events)(RobotEvent::Goal(id, event));
        }
    }

    fn report(&mut self) {
        (self.events)(RobotEvent::Tool(self.world.tool.clone()));
        let held = self.world.held.as_ref();
        match self.cell.holding() {
            Some(Holding::Signal { signal, test }) => {
                self.signals.meet(signal, test, held.is_some()).into_iter().for_each(&*self.events)
            }
            None if self.cell.has_orchestrator => {
                (self.events)(RobotEvent::Grip(if held.is_some() { GripReading::Holding } else { GripReading::Empty }))
            }
            Some(Holding::Stalled(_)) | None => {}
        }
        let state = SimulatedState {
            held: held.map(|it| it.name.clone()),
            carries_sample: held.is_some_and(|it| it.is_sample),
            samples: self.world.samples(),
            next_failure: self.next_failure.clone(),
            rehearsed: self.cell.rehearsed.clone(),
        };
        (self.events)(RobotEvent::Simulated(state));
    }

    fn report_joints(&self) {
        (self.events)(RobotEvent::Joints(Joints {
            degrees: self.world.joints.clone(),
            stale_since: None,
            disputed: None,
        }));
    }
}
