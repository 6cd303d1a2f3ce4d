//! This is the client of one action. It sends goals, cancels them, and knows whether the server is busy.

use std::{
    collections::{HashMap, VecDeque},
    time::{Duration, Instant},
};

use futures::{
    FutureExt, StreamExt,
    future::BoxFuture,
    stream::{self, BoxStream, SelectAll},
};
use r2r::{
    Client, Node, QosProfile,
    action_msgs::{
        msg::{GoalStatus as Status, GoalStatusArray},
        srv::CancelGoal,
    },
};
use serde_json::Value;

use super::{
    action_client::{ActionClient, Lease},
    error::RosError,
};
use crate::supervisor::robot::{GoalEvent, GoalId, GoalResult, GoalStatus, RobotEvent};

const CANCEL_REPLY_TIMEOUT: Duration = Duration::from_secs(2);
/// Statuses and results can come through different threads, so quick goals can leave the statuses far behind.
const FINISHED_GOALS_KEPT: usize = 1000;

/// A server answers with the result as it ends a goal. This allows for three of Fast DDS's heartbeats, which come every
/// 3 s.
const RESULT_TIMEOUT: Duration = Duration::from_secs(10);

type Uuid = Vec<u8>;

enum Progress {
    Accepted(GoalId, Uuid, BoxStream<'static, Progress>),
    Told(GoalId, GoalEvent),
    CancelAnswered(Option<GoalId>, bool),
    /// The server says that it has no such goal under way.
    Over(GoalId),
}

#[derive(Default)]
struct Open {
    /// The goal's ROS id, which r2r reveals only once the goal is accepted.
    uuid: Option<Uuid>,
    cancel_wanted: bool,
    /// Whether the server's statuses have shown it as under way, and since when the server has said that it is not.
    was_listed: bool,
    over_since: Option<Instant>,
    /// It is held for as long as a reply can still come.
    lease: Option<Lease>,
}

pub struct Goals {
    pub client: ActionClient,
    /// A plain service client, because r2r's own cancel panics on an unknown code and cannot cancel all goals.
    cancel: Client<CancelGoal::Service>,
    progress: SelectAll<BoxStream<'static, Progress>>,
    open: HashMap<GoalId, Open>,
    cancels_unanswered: usize,
    on_server: Vec<Uuid>,
    /// The goals that finished most recently. They are kept because the status topic can lag behind a result.
    lately_finished: VecDeque<Uuid>,
}

impl Goals {
    pub fn new(node: &mut Node, name: &str, interface: &str) -> Result<Self, RosError> {
        let client = ActionClient::new(node, name, interface)?;
        let cancel = node.create_client(&format!("{name}/_action/cancel_goal"), QosProfile::services_default());
        Ok(Self {
            client,
            cancel: cancel.map_err(|cause| RosError::Endpoint { kind: "action", name: name.into(), cause })?,
            progress: SelectAll::new(),
            open: HashMap::new(),
            cancels_unanswered: 0,
            on_server: Vec::new(),
            lately_finished: VecDeque::new(),
        })
    }

    /// Resolves once requests to the server can no longer be lost to discovery.
    pub fn matched(&self) -> Option<BoxFuture<'static, bool>> {
        let action = Node::is_available(self.client.current()).ok()?;
        let both = futures::future::try_join(action, Node::is_available(&self.cancel).ok()?);
        Some(both.map(|matched| matched.is_ok()).boxed())
    }

    pub fn send(
        &mut self,
        id: GoalId,
        goal: Value,
        read_feedback: impl Fn(&Value) -> Option<usize> + Send + 'static,
        read_result: impl FnOnce(GoalStatus, Value) -> GoalResult + Send + 'static,
    ) {
        let (client, lease) = self.client.for_next_goal();
        let request = client.send_goal_request(goal);
        self.open.insert(id, Open { lease: Some(lease), ..Open::default() });
        self.watch(async move {
            let response = match request {
                Ok(response) => response.await,
                Err(error) => return Progress::Told(id, GoalEvent::Rejected(format!("it could not be sent: {error}"))),
            };
            match response {
                Ok((goal, result, feedback)) => {
                    let result = async move {
                        // r2r drops the sender only as it panics, which the spin thread reports.
                        let Ok((status, fields)) = result.await else { return std::future::pending().await };
                        Progress::Told(
                            id,
                            GoalEvent::Finished(read_result(read_status(status), fields.unwrap_or_default())),
                        )
                    };
                    let feedback = feedback.filter_map(move |message| {
                        let step = message.ok().and_then(|message| read_feedback(&message));
                        std::future::ready(step.map(|step| Progress::Told(id, GoalEvent::Feedback { step })))
                    });
                    Progress::Accepted(
                        id,
                        goal.uuid.as_bytes().to_vec(),
                        until_result(feedback.boxed(), result.boxed()),
                    )
                }
                Err(r2r::Error::RCL_RET_ACTION_GOAL_REJECTED) => Progress::Told(
                    id,
                    GoalEvent::Rejected("it may be running another goal, or have found this one invalid".into()),
                ),
                Err(_) => Progress::Told(id, GoalEvent::Finished(GoalResult::default())),
            }
        });
    }

    fn watch(&mut self, progress: impl Future<Output = Progress> + Send + 'static) {
        self.progress.push(progress.into_stream().boxed());
    }

    pub fn cancel(&mut self, id: GoalId) {
        let Some(open) = self.open.get_mut(&id) else { return };
        open.cancel_wanted = true;
        if let Some(uuid) = open.uuid.clone() {
            self.request_cancel(Some(id), uuid);
        }
    }

    pub fn cancel_own(&mut self) {
        Vec::from_iter(self.open.keys().copied()).into_iter().for_each(|id| self.cancel(id));
    }

    /// Cancels every goal on the server. In ROS, a zero id with a zero stamp means every goal.
    pub fn cancel_all(&mut self) {
        self.request_cancel(None, vec![0; 16]);
    }

    fn request_cancel(&mut self, id: Option<GoalId>, uuid: Uuid) {
        let mut request = CancelGoal::Request::default();
        request.goal_info.goal_id.uuid = uuid;
        let reply = self.cancel.request(&request);
        self.cancels_unanswered += 1;
        self.watch(async move {
            let Ok(reply) = reply else { return Progress::CancelAnswered(id, false) };
            let Ok(Ok(reply)) = tokio::time::timeout(CANCEL_REPLY_TIMEOUT, reply).await else {
                return Progress::CancelAnswered(id, false);
            };
            let is_over =
                [CancelGoal::Response::ERROR_UNKNOWN_GOAL_ID as i8, CancelGoal::Response::ERROR_GOAL_TERMINATED as i8];
            match id {
                Some(id) if is_over.contains(&reply.return_code) => Progress::Over(id),
                // rclpy refuses with the code for "no error" and an empty list.
                _ => Progress::CancelAnswered(id, reply.return_code == 0 && !reply.goals_canceling.is_empty()),
            }
        });
    }

    /// Waits for news of any goal. Returns None if the runner does not need to hear that news.
    pub async fn next(&mut self) -> Option<RobotEvent> {
        let Some(progress) = self.progress.next().await else { return std::future::pending().await };
        match progress {
            Progress::Accepted(id, uuid, rest) => {
                self.progress.push(rest);
                let open = self.open.entry(id).or_default();
                open.was_listed = self.on_server.contains(&uuid);
                open.uuid = Some(uuid);
                if open.cancel_wanted {
                    self.cancel(id);
                }
                Some(RobotEvent::Goal(id, GoalEvent::Accepted))
            }
            Progress::Told(id, event) => {
                // After a result that says nothing, the goal may be running and must stay cancellable.
                let is_over = match &event {
                    GoalEvent::Finished(result) => result.status != GoalStatus::Unknown,
                    other => matches!(other, GoalEvent::Rejected(_)),
                };
                if is_over && let Some(uuid) = self.open.remove(&id).and_then(|open| open.uuid) {
                    self.lately_finished.truncate(FINISHED_GOALS_KEPT - 1);
                    self.lately_finished.push_front(uuid);
                } else if let (GoalEvent::Finished(_), Some(open)) = (&event, self.open.get_mut(&id)) {
                    open.lease = None;
                }
                Some(RobotEvent::Goal(id, event))
            }
            Progress::Over(id) => {
                self.cancels_unanswered -= 1;
                self.open.get_mut(&id)?.over_since.get_or_insert_with(Instant::now);
                Some(RobotEvent::Goal(id, GoalEvent::CancelRefused))
            }
            Progress::CancelAnswered(id, is_accepted) => {
                self.cancels_unanswered -= 1;
                match id {
                    _ if is_accepted => None,
                    Some(id) => Some(RobotEvent::Goal(id, GoalEvent::CancelRefused)),
                    None => {
                        self.is_server_busy().then(|| RobotEvent::ServiceFailed("its goal was not cancelled".into()))
                    }
                }
            }
        }
    }

    pub fn read_statuses(&mut self, statuses: GoalStatusArray) {
        let active = [Status::STATUS_ACCEPTED as i8, Status::STATUS_EXECUTING as i8, Status::STATUS_CANCELING as i8];
        let listed: HashMap<Uuid, bool> = statuses
            .status_list
            .into_iter()
            .map(|goal| (goal.goal_info.goal_id.uuid, active.contains(&goal.status)))
            .collect();
        for open in self.open.values_mut() {
            match open.uuid.as_ref().and_then(|uuid| listed.get(uuid)) {
                Some(true) => (open.was_listed, open.over_since) = (true, None),
                None if !open.was_listed => {}
                // A server forgets a goal some time after its end.
                Some(false) | None => _ = open.over_since.get_or_insert_with(Instant::now),
            }
        }
        self.on_server = listed.into_iter().filter(|(_, is_active)| *is_active).map(|(uuid, _)| uuid).collect();
    }

    /// Gives up a goal that the server has ended, and whose result has not come. A server drops the result for a client
    /// that it has lost sight of, as when this computer was frozen or off the network for 20 s, and r2r cannot ask
    /// again.
    pub fn give_up_lost_results(&mut self) {
        let is_lost =
            |open: &Open| open.lease.is_some() && open.over_since.is_some_and(|since| since.elapsed() > RESULT_TIMEOUT);
        let lost: Vec<GoalId> = self.open.iter().filter(|(_, open)| is_lost(open)).map(|(id, _)| *id).collect();
        for id in lost {
            self.watch(std::future::ready(Progress::Told(id, GoalEvent::Finished(GoalResult::default()))));
        }
    }

    pub fn server_left(&mut self) {
        self.on_server.clear();
        self.client.server_left();
        self.open.values_mut().for_each(|open| open.lease = None);
    }

    pub fn is_server_busy(&self) -> bool {
        self.on_server.iter().any(|uuid| !self.lately_finished.contains(uuid))
    }

    /// Whether a cancel has yet to reach the server, or to be sent on a late acceptance.
    pub fn owes_cancel(&self) -> bool {
        self.cancels_unanswered > 0 || self.open.values().any(|open| open.cancel_wanted && open.uuid.is_none())
    }
}

/// Yields the feedback and then the result, and ends there. r2r never ends a feedback stream by itself.
fn until_result(
    feedback: BoxStream<'static, Progress>,
    result: BoxFuture<'static, Progress>,
) -> BoxStream<'static, Progress> {
    stream::unfold(Some((feedback, result)), |state| async move {
        let (mut feedback, mut result) = state?;
        tokio::select! {
            biased;
            Some(message) = feedback.next() => Some((message, Some((feedback, result)))),
            last = &mut result => Some((last, None)),
        }
    })
    .boxed()
}

fn read_status(status: r2r::GoalStatus) -> GoalStatus {
    match status {
        r2r::GoalStatus::Succeeded => GoalStatus::Succeeded,
        r2r::GoalStatus::Aborted => GoalStatus::Aborted,
        r2r::GoalStatus::Canceled => GoalStatus::Canceled,
        _ => GoalStatus::Unknown,
    }
}
