//! This module follows the topics of the cell's signals, and reports each new value and each that has gone stale.

use super::native;
use serde_json::Value;
use std::time::{Duration, Instant};

use futures::{
    FutureExt, StreamExt,
    stream::{BoxStream, SelectAll},
};
use r2r::{Node, QosProfile};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::{
    endpoints::latched,
    error::RosError,
    life_signs::{self, LifeSigns},
};
use crate::{
    cell::Cell,
    files,
    messages::SignalReading,
    project::{Signal, SignalState},
    supervisor::robot::{RobotEvent, interface::Interface},
    text,
};

/// A burst of messages waits in a queue this long, so that none goes unjudged.
const QUEUE_DEPTH: usize = 250;
/// A fast topic is reported no more often than this, since every report redraws the window. A message that changes
/// whether the robot may move is always reported.
const SHORTEST_GAP: Duration = Duration::from_millis(100);

const LONGEST_TEXT: usize = 200;

pub struct Signals {
    /// Each value of a field comes with its signal's index.
    pub values: SelectAll<BoxStream<'static, (usize, Value)>>,
    feeds: Vec<Feed>,
    /// The index of each latched signal whose publisher has just shown that it is still running.
    pub signs: UnboundedReceiver<usize>,
    _life_signs: Option<LifeSigns>,
}

struct Feed {
    name: String,
    signal: Signal,
    /// The names of the field's numbers. Those that the interlock uses come first, since two may be for one number.
    constants: Vec<(String, f64)>,
    /// The last value and when it came, and whether a message without one has come since.
    last: Option<(SignalReading, Instant)>,
    is_spoilt: bool,
    reported: Option<(SignalReading, Instant)>,
    /// The last request for a fresh reading and its time, until one has come.
    asked: Option<(u64, Instant)>,
}

impl Signals {
    pub fn new(node: &mut Node, cell: &Cell) -> Result<Self, RosError> {
        let (sender, signs) = unbounded_channel();
        let mut signals = Self { values: SelectAll::new(), feeds: Vec::new(), signs, _life_signs: None };
        for (index, (name, signal)) in cell.signals.iter().enumerate() {
            let in_signal = |cause| RosError::InSignal { signal: name.clone(), cause: Box::new(cause) };
            // A best-effort reader hears reliable publishers too.
            let qos = if signal.latched { latched() } else { QosProfile::sensor_data() }.keep_last(QUEUE_DEPTH);
            let messages = native::subscribe(node, &signal.topic, &signal.interface, qos).map_err(in_signal)?;
            let (name, constants) = (name.clone(), constants_of(signal).map_err(in_signal)?);
            signals.feeds.push(Feed {
                name,
                signal: signal.clone(),
                constants,
                last: None,
                is_spoilt: false,
                reported: None,
                asked: None,
            });
            let signal = signal.clone();
            signals.values.push(messages.map(move |message| (index, signal.field_in(&message).clone())).boxed());
        }
        let latched: Vec<_> = cell.signals.values().cloned().enumerate().filter(|(_, signal)| signal.latched).collect();
        if !latched.is_empty() {
            signals._life_signs = Some(LifeSigns::start(&node.name()?, latched, sender)?);
        }
        Ok(signals)
    }

    /// True is 1 and false is 0. A NaN comes as null, and spoils the signal.
    pub fn read(&mut self, index: usize, field: &Value, now: Instant) {
        let feed = &mut self.feeds[index];
        let value = field.as_f64().or(field.as_bool().map(f64::from));
        let name = feed.constants.iter().find(|(_, number)| Some(*number) == value).map(|(name, _)| name.as_str());
        let text = field.as_str().or(name).map(|text| text::capped(text.to_owned(), LONGEST_TEXT));
        feed.is_spoilt = value.is_none() && text.is_none();
        if !feed.is_spoilt {
            feed.last = Some((SignalReading { value, text, stale_since: None }, now));
        }
    }

    /// Takes a sign of life from a latched topic's publisher, which keeps its last value fresh.
    pub fn renew(&mut self, index: usize, now: Instant) {
        let feed = &mut self.feeds[index];
        feed.last.iter_mut().for_each(|(_, at)| *at = now);
    }

    /// The messages that are waiting were published before this request, so they are taken first.
    pub fn ask_for_fresh(&mut self, name: &str, request: u64) {
        for _ in 0..QUEUE_DEPTH {
            let Some((index, value)) = self.values.next().now_or_never().flatten() else { break };
            self.read(index, &value, Instant::now());
        }
        self.feeds
            .iter_mut()
            .filter(|feed| feed.name == name)
            .for_each(|feed| feed.asked = Some((request, Instant::now())));
    }

    pub fn news(&mut self, now: Instant) -> impl Iterator<Item = RobotEvent> {
        let news = self.feeds.iter_mut().filter_map(move |feed| {
            let (last, at) = feed.last.as_ref()?;
            let stale_since = (feed.is_spoilt || now - *at > feed.lifetime()).then_some(*at);
            let reading = SignalReading { stale_since, ..last.clone() };
            // A latched signal is published only when it changes, so its last value is its present one.
            let answered = feed.asked.take_if(|(_, asked)| feed.signal.latched || *at > *asked);
            let is_due = answered.is_some()
                || feed.reported.as_ref().is_none_or(|(known, at)| {
                    feed.verdict(known) != feed.verdict(&reading) || (*known != reading && now - *at >= SHORTEST_GAP)
                });
            is_due.then(|| {
                feed.reported = Some((reading.clone(), now));
                [
                    Some(RobotEvent::Signal(feed.name.clone(), reading)),
                    answered.map(|(request, _)| RobotEvent::SignalIsFresh(feed.name.clone(), request)),
                ]
            })
        });
        news.flatten().flatten()
    }
}

impl Feed {
    fn lifetime(&self) -> Duration {
        if self.signal.latched {
            life_signs::lifetime(&self.signal)
        } else {
            Duration::from_secs_f64(self.signal.stale_seconds)
        }
    }

    /// What a reading means for motion, and whether it is too old to allow any.
    fn verdict(&self, reading: &SignalReading) -> (SignalState, bool) {
        (
            self.signal.state_at(reading.value, reading.text.as_deref()),
            self.signal.interlock.is_some() && reading.stale_since.is_some(),
        )
    }
}

pub fn check_types(cell: &Cell) -> Result<(), RosError> {
    cell.signals.iter().try_for_each(|(name, signal)| {
        let checked =
            native::MessageType::load(&signal.interface).map_err(RosError::from).and_then(|_| constants_of(signal));
        checked.map(drop).map_err(|cause| RosError::InSignal { signal: name.clone(), cause: Box::new(cause) })
    })
}

/// Fails unless the signal's field holds one value, and each name in its interlock is a constant for that field.
fn constants_of(signal: &Signal) -> Result<Vec<(String, f64)>, RosError> {
    let (interface, used) = (Interface::of(&signal.interface, &files::in_ros_shares)?, signal.texts_in_interlock());
    let Some(mut constants) = interface.constants_at(&signal.interface, &signal.field, !used.is_empty())? else {
        return Ok(Vec::new());
    };
    if let Some(name) = used.iter().find(|used| constants.iter().all(|(name, _)| name != *used)) {
        let known = text::list(constants.iter().map(|(name, _)| name));
        return Err(RosError::NoConstant { name: name.to_string(), field: signal.field.clone(), known });
    }
    constants.sort_by_key(|(name, _)| !used.contains(&name.as_str()));
    Ok(constants)
}
