//! This module follows the topics of the cell's signals, and reports each new value and each that has gone stale.

use std::time::{Duration, Instant};

use futures::{
    StreamExt,
    stream::{BoxStream, SelectAll},
};
use r2r::{Node, QosProfile, WrappedNativeMsgUntyped};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::{
    endpoints::latched,
    error::RosError,
    error::client_error,
    life_signs::{self, LifeSigns},
};
use crate::{
    cell::Cell,
    messages::SignalReading,
    project::{Signal, SignalState},
    supervisor::robot::RobotEvent,
};

/// A burst of messages waits in a queue this long, so that none goes unjudged.
const QUEUE_DEPTH: usize = 250;
/// A fast topic is reported no more often than this, since every report redraws the window. A message that changes
/// whether the robot may move is always reported.
const SHORTEST_GAP: Duration = Duration::from_millis(100);

pub struct Signals {
    /// Each value comes with its signal's index. It is None if the message held no number, as when it is NaN.
    pub values: SelectAll<BoxStream<'static, (usize, Option<f64>)>>,
    feeds: Vec<Feed>,
    /// The index of each latched signal whose publisher has just shown that it is still running.
    pub signs: UnboundedReceiver<usize>,
    _life_signs: Option<LifeSigns>,
}

struct Feed {
    name: String,
    signal: Signal,

    /// The last number and when it came, and whether a message without one has come since.
    last: Option<(f64, Instant)>,
    is_spoilt: bool,
    reported: Option<(SignalReading, Instant)>,
}

impl Signals {
    pub fn new(node: &mut Node, cell: &Cell) -> Result<Self, RosError> {
        let (sender, signs) = unbounded_channel();
        let mut signals = Self { values: SelectAll::new(), feeds: Vec::new(), signs, _life_signs: None };
        for (index, (name, signal)) in cell.signals.iter().enumerate() {
            let in_signal = |cause| RosError::InSignal { signal: name.clone(), cause: Box::new(cause) };
            // A best-effort reader hears reliable publishers too.
            let qos = if signal.latched { latched() } else { QosProfile::sensor_data() }.keep_last(QUEUE_DEPTH);
            let messages = node
                .subscribe_untyped(&signal.topic, &signal.interface, qos)
                .map_err(|error| in_signal(client_error(error, &signal.topic, &signal.interface)))?;
            check_field(signal).map_err(in_signal)?;

            signals.feeds.push(Feed {
                name: name.clone(),
                signal: signal.clone(),

                last: None,
                is_spoilt: false,
                reported: None,
            });
            let signal = signal.clone();
            let value = move |message: r2r::Result<_>| (index, message.ok().and_then(|it| signal.value_in(&it)));
            signals.values.push(messages.map(value).boxed());
        }
        let latched: Vec<_> = cell.signals.values().cloned().enumerate().filter(|(_, signal)| signal.latched).collect();
        if !latched.is_empty() {
            signals._life_signs = Some(LifeSigns::start(&node.name()?, latched, sender)?);
        }
        Ok(signals)
    }

    pub fn read(&mut self, index: usize, value: Option<f64>, now: Instant) {
        let feed = &mut self.feeds[index];
        feed.last = value.map(|value| (value, now)).or(feed.last);
        feed.is_spoilt = value.is_none();
    }

    /// Takes a sign of life from a latched topic's publisher, which keeps its last value fresh.
    pub fn renew(&mut self, index: usize, now: Instant) {
        let feed = &mut self.feeds[index];
        feed.last.iter_mut().for_each(|(_, at)| *at = now);
    }

    pub fn news(&mut self, now: Instant) -> impl Iterator<Item = RobotEvent> {
        self.feeds.iter_mut().filter_map(move |feed| {
            let (value, at) = feed.last?;
            let reading =
                SignalReading { value, stale_since: (feed.is_spoilt || now - at > feed.lifetime()).then_some(at) };
            let is_due = feed.reported.is_none_or(|(known, at)| {
                feed.verdict(known) != feed.verdict(reading) || (known != reading && now - at >= SHORTEST_GAP)
            });
            is_due.then(|| {
                feed.reported = Some((reading, now));
                RobotEvent::Signal(feed.name.clone(), reading)
            })
        })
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
    fn verdict(&self, reading: SignalReading) -> (SignalState, bool) {
        (self.signal.verdict(reading.value), self.signal.interlock.is_some() && reading.stale_since.is_some())
    }
}

/// Fails unless an empty message has the signal's field. The lists in an empty message have no items, so the path is
/// checked only as far as the first list.
fn check_field(signal: &Signal) -> Result<(), RosError> {
    let message = WrappedNativeMsgUntyped::new_from(&signal.interface)?.to_json()?;
    let mut field = &message;
    for name in signal.field.split('.') {
        if field.is_array() && name.parse::<usize>().is_ok() {
            return Ok(());
        }
        field = &field[name];
    }
    if field.is_number() || field.is_boolean() {
        return Ok(());
    }
    let fields = crate::text::list(message.as_object().into_iter().flat_map(|fields| fields.keys()));
    Err(RosError::NoNumber { path: signal.field.clone(), type_name: signal.interface.clone(), fields })
}
