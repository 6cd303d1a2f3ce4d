//! This is the client of one action. It sends goals, cancels them, and knows whether the server is busy.
//!
//! An action is three services and two topics, and this client uses those directly. r2r's own action client keeps a
//! record of every goal for good, panics on a status that it does not know, and cannot cancel all goals.

use std::{
    collections::{HashMap, VecDeque},
    time::{Duration, Instant},
};

use futures::{
    FutureExt, StreamExt,
    future::BoxFuture,
    stream::{BoxStream, FuturesUnordered},
};
use r2r::{
    Client, Node, QosProfile,
    action_msgs::{
        msg::{GoalStatus as Status, GoalStatusArray},
        srv::CancelGoal,
    },
};
use serde_json::{Value, json};

use super::{
    error::RosError,
    native::{self, ServiceClient},
};
use crate::supervisor::robot::{GoalEvent, GoalId, GoalResult, GoalStatus, RobotEvent};

const CANCEL_REPLY_TIMEOUT: Duration = Duration::from_secs(2);
/// Statuses and results can come through different threads, so quick goals can leave the statuses far behind.
const FINISHED_GOALS_KEPT: usize = 1000;

/// A server answers with the result as it ends a goal. This allows for three of Fast DDS's heartbeats, which come every
/// 3 s.
const RESULT_TIMEOUT: Duration = Duration::from_secs(10);

/// A declared action's feedback is passed on no more often than this, since every report redraws the window.
const SHORTEST_GAP: Duration = Duration::from_millis(200);

type Uuid = Vec<u8>;

/// Turns the server's messages about one goal into what the runner is told.
pub trait GoalReader: Send {
    /// Returns None for feedback that is not worth passing on.
    fn feedback(&mut self, feedback: &Value) -> Option<GoalEvent>;
    fn result(&self, status: GoalStatus, result: Value) -> GoalResult;

    /// Whether the goal leaves the arm free, so that the cell does not count as busy with it.
    fn is_at_station(&self) -> bool {
        false
    }
}

enum Reply {
    ToGoal {
        id: GoalId,
        is_accepted: bool,
    },
    Result(GoalId, GoalStatus, Value),
    ToCancel(Option<GoalId>, bool),
    /// The server says that it has no such goal under way.
    Over(GoalId),
}

struct Open {
    uuid: Uuid,
    reader: Box<dyn GoalReader>,
    is_at_station: bool,
    is_accepted: bool,
    /// The latest feedback waits here until the goal is accepted, and until `next_report`.
    held_feedback: Option<GoalEvent>,
    next_report: Instant,
    cancel_wanted: bool,
    /// Whether the server's statuses have shown it as under way, and since when the server has said that it is not.
    was_listed: bool,
    over_since: Option<Instant>,
    awaits_result: bool,
}

pub struct Goals {
    send_goal: ServiceClient,
    get_result: ServiceClient,
    cancel: Client<CancelGoal::Service>,
    feedback: BoxStream<'static, Value>,
    replies: FuturesUnordered<BoxFuture<'static, Reply>>,
    open: HashMap<GoalId, Open>,
    cancels_unanswered: usize,
    on_server: Vec<Uuid>,
    /// The goals that finished most recently. They are kept because the status topic can lag behind a result.
    lately_finished: VecDeque<Uuid>,
}

impl Goals {
    pub fn new(node: &mut Node, name: &str, interface: &str) -> Result<Self, RosError> {
        let part = |part: &str| format!("{name}/_action/{part}");
        let cancel = node.create_client(&part("cancel_goal"), QosProfile::services_default());
        Ok(Self {
            send_goal: ServiceClient::new(node, &part("send_goal"), &format!("{interface}_SendGoal"))?,
            get_result: ServiceClient::new(node, &part("get_result"), &format!("{interface}_GetResult"))?,
            cancel: cancel.map_err(|cause| RosError::Endpoint { kind: "action", name: name.into(), cause })?,
            feedback: native::subscribe(
                node,
                &part("feedback"),
                &format!("{interface}_FeedbackMessage"),
                QosProfile::default(),
            )?,
            replies: FuturesUnordered::new(),
            open: HashMap::new(),
            cancels_unanswered: 0,
            on_server: Vec::new(),
            lately_finished: VecDeque::new(),
        })
    }

    /// Resolves once requests to the server can no longer be lost to discovery.
    pub fn matched(&self) -> Option<BoxFuture<'static, bool>> {
        let cancel = Node::is_available(&self.cancel).ok()?.map(|found| found.is_ok());
        let all = futures::future::join3(self.send_goal.found(), self.get_result.found(), cancel);
        Some(all.map(|found| found == (true, true, true)).boxed())
    }

    /// After an error, nothing was sent.
    pub fn send(&mut self, id: GoalId, goal: Value, reader: Box<dyn GoalReader>) -> Result<(), RosError> {
        let uuid = r2r::uuid::Uuid::new_v4().as_bytes().to_vec();
        let reply = self.send_goal.call(json!({"goal_id": {"uuid": uuid}, "goal": goal}))?;
        let open = Open {
            uuid,
            is_at_station: reader.is_at_station(),
            reader,
            is_accepted: false,
            held_feedback: None,
            next_report: Instant::now(),
            cancel_wanted: false,
            was_listed: false,
            over_since: None,
            awaits_result: true,
        };
        self.open.insert(id, open);
        self.watch(async move {
            reply.await.map_or(no_result(id), |reply| Reply::ToGoal { id, is_accepted: reply["accepted"] == true })
        });
        Ok(())
    }

    fn watch(&mut self, reply: impl Future<Output = Reply> + Send + 'static) {
        self.replies.push(reply.boxed());
    }

    /// A server can cancel only a goal that it has accepted, so the request waits for that.
    pub fn cancel(&mut self, id: GoalId) {
        let Some(open) = self.open.get_mut(&id) else { return };
        open.cancel_wanted = true;
        if open.is_accepted {
            let uuid = open.uuid.clone();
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
            let Ok(reply) = reply else { return Reply::ToCancel(id, false) };
            let Ok(Ok(reply)) = tokio::time::timeout(CANCEL_REPLY_TIMEOUT, reply).await else {
                return Reply::ToCancel(id, false);
            };
            let is_over =
                [CancelGoal::Response::ERROR_UNKNOWN_GOAL_ID as i8, CancelGoal::Response::ERROR_GOAL_TERMINATED as i8];
            match id {
                Some(id) if is_over.contains(&reply.return_code) => Reply::Over(id),
                // rclpy refuses with the code for "no error" and an empty list.
                _ => Reply::ToCancel(id, reply.return_code == 0 && !reply.goals_canceling.is_empty()),
            }
        });
    }

    /// Waits for news of any goal. Returns None if the runner does not need to hear that news.
    pub async fn next(&mut self) -> Option<RobotEvent> {
        if let Some(news) = self.due_feedback() {
            return Some(news);
        }
        // Feedback goes first, since a server sends it before the result.
        tokio::select! {
            biased;
            Some(message) = self.feedback.next() => self.take_feedback(&message),
            Some(reply) = self.replies.next() => self.take_reply(reply),
            else => std::future::pending().await,
        }
    }

    fn take_feedback(&mut self, message: &Value) -> Option<RobotEvent> {
        let open = self.open.values_mut().find(|open| message["goal_id"]["uuid"] == json!(open.uuid))?;
        open.held_feedback = Some(open.reader.feedback(&message["feedback"])?);
        self.due_feedback()
    }

    fn due_feedback(&mut self) -> Option<RobotEvent> {
        self.open.iter_mut().find_map(|(id, open)| {
            let event = open.held_feedback.take_if(|_| open.is_accepted && Instant::now() >= open.next_report)?;
            if matches!(event, GoalEvent::Reported(_)) {
                open.next_report = Instant::now() + SHORTEST_GAP;
            }
            Some(RobotEvent::Goal(*id, event))
        })
    }

    fn take_reply(&mut self, reply: Reply) -> Option<RobotEvent> {
        match reply {
            Reply::ToGoal { id, is_accepted: false } => {
                self.open.remove(&id);
                let why = "it may be running another goal, be inactive, or have found this goal invalid";
                Some(RobotEvent::Goal(id, GoalEvent::Rejected(why.into())))
            }
            Reply::ToGoal { id, is_accepted: true } => {
                let open = self.open.get_mut(&id)?;
                open.is_accepted = true;
                open.was_listed = self.on_server.contains(&open.uuid);
                let (request, cancel_wanted) = (json!({"goal_id": {"uuid": open.uuid}}), open.cancel_wanted);
                if cancel_wanted {
                    self.cancel(id);
                }
                let reply = self.get_result.call(request);
                self.watch(async move {
                    let Ok(Ok(mut reply)) = async { Ok::<_, RosError>(reply?.await) }.await else {
                        return no_result(id);
                    };
                    Reply::Result(id, read_status(&reply["status"]), reply["result"].take())
                });
                Some(RobotEvent::Goal(id, GoalEvent::Accepted))
            }
            Reply::Result(id, status, fields) => {
                let open = self.open.get_mut(&id)?;
                open.awaits_result = false;
                let result = if status == GoalStatus::Unknown {
                    GoalResult::default()
                } else {
                    open.reader.result(status, fields)
                };
                // After a result that says nothing, the goal may be running and must stay cancellable.
                if result.status != GoalStatus::Unknown {
                    self.lately_finished.truncate(FINISHED_GOALS_KEPT - 1);
                    self.lately_finished.push_front(self.open.remove(&id)?.uuid);
                }
                Some(RobotEvent::Goal(id, GoalEvent::Finished(result)))
            }
            Reply::Over(id) => {
                self.cancels_unanswered -= 1;
                self.open.get_mut(&id)?.over_since.get_or_insert_with(Instant::now);
                Some(RobotEvent::Goal(id, GoalEvent::CancelRefused))
            }
            Reply::ToCancel(id, is_accepted) => {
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
            match listed.get(&open.uuid).filter(|_| open.is_accepted) {
                Some(true) => (open.was_listed, open.over_since) = (true, None),
                None if !open.was_listed => {}
                // A server forgets a goal some time after its end.
                Some(false) | None => _ = open.over_since.get_or_insert_with(Instant::now),
            }
        }
        self.on_server = listed.into_iter().filter(|(_, is_active)| *is_active).map(|(uuid, _)| uuid).collect();
    }

    /// Gives up a goal that the server has ended, and whose result has not come. A server drops the result for a client
    /// that it has lost sight of, as when this computer was frozen or off the network for 20 s.
    pub fn give_up_lost_results(&mut self) {
        let is_lost =
            |open: &Open| open.awaits_result && open.over_since.is_some_and(|since| since.elapsed() > RESULT_TIMEOUT);
        let lost: Vec<GoalId> = self.open.iter().filter(|(_, open)| is_lost(open)).map(|(id, _)| *id).collect();
        for id in lost {
            self.watch(std::future::ready(no_result(id)));
        }
    }

    pub fn server_left(&mut self) {
        self.on_server.clear();
        self.open.values_mut().for_each(|open| open.awaits_result = false);
    }

    pub fn is_server_busy(&self) -> bool {
        let is_ours_at_station = |uuid: &Uuid| self.open.values().any(|open| open.is_at_station && open.uuid == *uuid);
        self.on_server.iter().any(|uuid| !self.lately_finished.contains(uuid) && !is_ours_at_station(uuid))
    }

    /// Whether a cancel has yet to reach the server, or to be sent on a late acceptance.
    pub fn owes_cancel(&self) -> bool {
        self.cancels_unanswered > 0 || self.open.values().any(|open| open.cancel_wanted && !open.is_accepted)
    }
}

fn no_result(id: GoalId) -> Reply {
    Reply::Result(id, GoalStatus::Unknown, Value::Null)
}

fn read_status(status: &Value) -> GoalStatus {
    match status.as_i64() {
        Some(status) if status == Status::STATUS_SUCCEEDED as i64 => GoalStatus::Succeeded,
        Some(status) if status == Status::STATUS_ABORTED as i64 => GoalStatus::Aborted,
        Some(status) if status == Status::STATUS_CANCELED as i64 => GoalStatus::Canceled,
        _ => GoalStatus::Unknown,
    }
}
