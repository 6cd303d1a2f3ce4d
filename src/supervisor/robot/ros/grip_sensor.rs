//! This module follows the topic on which an orchestrator's tool says whether it holds something.

use std::time::{Duration, Instant};

use futures::{FutureExt, StreamExt, stream::BoxStream};
use r2r::{Node, QosProfile};
use serde_json::Value;

use super::native;
use crate::{cell_kinds::GripSensor, messages::GripReading, supervisor::robot::RobotEvent};

/// The tool's driver runs only while that tool is fitted, so after this much silence there is no sensor.
const GONE_AFTER: Duration = Duration::from_secs(1);

pub struct GripFeed {
    sensor: GripSensor,
    messages: BoxStream<'static, Value>,
    last: Option<(GripReading, Instant)>,
    reported: GripReading,
}

impl GripFeed {
    /// Returns None if the workspace lacks the sensor's type. Only the newest message is kept, and it is taken whenever the
    /// node is spun for something else.
    pub fn new(node: &mut Node, sensor: GripSensor) -> Option<Self> {
        let messages =
            native::subscribe(node, sensor.topic, sensor.message_type, QosProfile::sensor_data().keep_last(1));
        let messages = messages.inspect_err(|cause| tracing::info!("{} is not read: {cause}", sensor.topic)).ok()?;
        Some(Self { sensor, messages, last: None, reported: GripReading::NoSensor })
    }

    pub fn news(&mut self, now: Instant) -> Option<RobotEvent> {
        if let Some(message) = std::iter::from_fn(|| self.messages.next().now_or_never().flatten()).last() {
            let reading = match (self.sensor.is_holding)(&message) {
                Some(true) => GripReading::Holding,
                Some(false) => GripReading::Empty,
                None => GripReading::Unsure,
            };
            self.last = Some((reading, now));
        }
        let reading =
            self.last.filter(|(_, at)| now - *at <= GONE_AFTER).map_or(GripReading::NoSensor, |(reading, _)| reading);
        (std::mem::replace(&mut self.reported, reading) != reading).then_some(RobotEvent::Grip(reading))
    }
}
