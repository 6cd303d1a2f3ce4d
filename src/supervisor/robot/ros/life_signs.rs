//! This module finds out whether the publisher of a latched topic is still running. The ROS graph cannot tell, since it
//! goes on listing a killed publisher for about 20 s.
//!
//! Any publisher shows life by sending its latched value to a new reader. That makes work for the whole graph's
//! discovery, so a node that answers a call to list its parameters is asked that instead.

use super::{
    error::RosError,
    native::{self, resolve_name},
};
use std::{
    collections::{HashMap, hash_map::Entry},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use futures::{FutureExt, StreamExt, future::BoxFuture};
use r2r::{Client, Context, Node, QosProfile, rcl_interfaces::srv::ListParameters};
use tokio::sync::mpsc::UnboundedSender;

use super::{endpoints::latched, work_with};
use crate::project::Signal;

const LOOK_PERIOD: Duration = Duration::from_millis(50);
/// A reader that has had no value for this long is given up.
const PATIENCE: Duration = Duration::from_secs(2);

/// A latched value counts for this long after a sign of life, even if the signal's `stale_seconds` is longer.
pub fn lifetime(signal: &Signal) -> Duration {
    Duration::from_secs_f64(signal.stale_seconds).min(PATIENCE)
}

/// The thread that asks. Dropping this ends it.
pub struct LifeSigns {
    closing: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl LifeSigns {
    /// `signals` are the latched ones, each with its index. That index is sent on `signs` at each sign of life.
    pub fn start(name: &str, signals: Vec<(usize, Signal)>, signs: UnboundedSender<usize>) -> r2r::Result<Self> {
        let (closing, context) = (Arc::new(AtomicBool::new(false)), Context::create()?);
        let node = Node::create(context.clone(), &format!("{name}_life_signs"), "")?;
        let mut asker = Asker { context, reader_name: format!("_{name}_reader"), clients: HashMap::new() };
        let mut watches = signals.into_iter().map(|signal| Watch::new(signal, &node)).collect::<Result<Vec<_>, _>>()?;
        let is_closing = closing.clone();
        let ask = move |node: &mut Node| {
            while !is_closing.load(Ordering::Relaxed) {
                thread::sleep(LOOK_PERIOD);
                // If a node with nothing to wait for is spun, rcl stores an error and prints it along with the next
                // one.
                if !asker.clients.is_empty() {
                    node.spin_once(Duration::ZERO);
                }
                for watch in &mut watches {
                    if watch.has_answer() {
                        _ = signs.send(watch.index);
                    }
                    _ = watch
                        .ask(node, &mut asker)
                        .inspect_err(|cause| tracing::debug!("{}: {cause}", watch.signal.topic));
                }
            }
        };
        Ok(Self { closing, thread: Some(thread::spawn(move || drop(work_with(node, ask)))) })
    }
}

impl Drop for LifeSigns {
    fn drop(&mut self) {
        self.closing.store(true, Ordering::Relaxed);
        _ = self.thread.take().map(JoinHandle::join);
    }
}

struct Asker {
    context: Context,
    reader_name: String,
    clients: HashMap<String, Arc<Client<ListParameters::Service>>>,
}

struct Question {
    asked: Instant,
    answer: BoxFuture<'static, bool>,
    /// The node of a new reader, since r2r frees a reader only with its node. It is None for a call.
    reader: Option<Node>,
}

struct Watch {
    index: usize,
    signal: Signal,
    full_topic: String,
    /// The topic's only publisher, and whether that one has sent a value. Until it has, the latched value is from an
    /// earlier publisher.
    publisher: Option<(Vec<u8>, bool)>,
    questions: Vec<Question>,
    asked: Option<Instant>,
    /// Whether the publisher's node has answered a call since it was last asked.
    answers_calls: bool,
    /// A node that has missed a call may have been started again, without the publisher. Its answers count again once a
    /// new reader has had a value.
    has_missed_a_call: bool,
}

impl Watch {
    fn new((index, signal): (usize, Signal), node: &Node) -> r2r::Result<Self> {
        Ok(Self {
            index,
            full_topic: resolve_name(node, &signal.topic)?,
            signal,
            publisher: None,
            questions: Vec::new(),
            asked: None,
            answers_calls: false,
            has_missed_a_call: false,
        })
    }

    fn has_answer(&mut self) -> bool {
        let Some((_, has_published)) = &mut self.publisher else { return false };
        let mut is_alive = false;
        self.questions.retain_mut(|question| {
            question.reader.iter_mut().for_each(|node| node.spin_once(Duration::ZERO));
            let answer = (&mut question.answer).now_or_never();
            if answer == Some(true) {
                self.answers_calls |= question.reader.is_none();
                self.has_missed_a_call &= question.reader.is_none();
                // The first value only proves that this publisher has published. It counts as alive from its next
                // answer, by when the signal's own reader has that value too.
                is_alive |= *has_published && !self.has_missed_a_call;
                *has_published |= question.reader.is_some();
            }
            // An unanswered call is kept, so that a node without the service is asked only once.
            answer.is_none() && (question.reader.is_none() || question.asked.elapsed() < PATIENCE)
        });
        is_alive
    }

    fn ask(&mut self, node: &mut Node, asker: &mut Asker) -> Result<(), RosError> {
        let period = lifetime(&self.signal) / 4;
        if self.asked.is_some_and(|at| at.elapsed() < period) {
            return Ok(());
        }
        let asked = *self.asked.insert(Instant::now());
        let publishers = node.get_publishers_info_by_topic(&self.full_topic, false)?;
        let only = if let [only] = &publishers[..] { Some(only) } else { None };
        if self.publisher.as_ref().map(|(id, _)| &id[..]) != only.map(|publisher| &publisher.endpoint_gid[..]) {
            self.publisher = only.map(|publisher| (publisher.endpoint_gid.to_vec(), false));
            self.questions.clear();
        }
        let Some((publisher, (_, has_published))) = only.zip(self.publisher.as_ref()) else { return Ok(()) };
        self.has_missed_a_call |= !std::mem::take(&mut self.answers_calls);
        if self.has_missed_a_call || !*has_published {
            let mut reader = Node::create(asker.context.clone(), &asker.reader_name, "")?;
            let values = native::subscribe(&mut reader, &self.signal.topic, &self.signal.interface, latched())?;
            let answer = values.into_future().map(|(value, _)| value.is_some()).boxed();
            self.questions.push(Question { asked, answer, reader: Some(reader) });
        }
        if self.questions.iter().all(|question| question.reader.is_some()) {
            let service =
                format!("{}/{}/list_parameters", publisher.node_namespace.trim_end_matches('/'), publisher.node_name);
            let client = match asker.clients.entry(service) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let client = Arc::new(node.create_client(new.key(), QosProfile::services_default())?);
                    new.insert(client)
                }
            };
            // r2r keeps every call until it is answered, so none is made to a service that is not there.
            let (is_there, client) = (Node::is_available(&**client)?, client.clone());
            let call = async move {
                is_there.await?;
                client.request(&ListParameters::Request { prefixes: vec!["cellpilot".into()], depth: 1 })?.await
            };
            self.questions.push(Question { asked, answer: call.map(|reply| reply.is_ok()).boxed(), reader: None });
        }
        Ok(())
    }
}
