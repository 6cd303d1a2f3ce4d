//! A physics simulator such as Gazebo publishes its own time on `/clock`, and its controllers go by that. This module
//! follows how fast that time passes.

use std::time::{Duration, Instant};

use futures::{FutureExt, StreamExt, stream::BoxStream};
use r2r::{Node, QosProfile};
use serde_json::Value;

use super::{error::RosError, native};
use crate::supervisor::robot::{CellClock, RobotEvent};

/// The rate is measured over this long.
const PERIOD: Duration = Duration::from_millis(500);
/// After this much silence the clock counts as gone, so that timeouts do not stand still for good.
const GONE_AFTER: Duration = Duration::from_secs(2);

pub struct SimulatedClock {
    messages: BoxStream<'static, Value>,
    last: Option<CellClock>,
}

impl SimulatedClock {
    /// Only the newest message is kept, and it is taken whenever the node is spun for something else.
    pub fn new(node: &mut Node) -> Result<Self, RosError> {
        let messages =
            native::subscribe(node, "/clock", "rosgraph_msgs/msg/Clock", QosProfile::sensor_data().keep_last(1))?;
        Ok(Self { messages, last: None })
    }

    pub fn news(&mut self, now: Instant) -> Option<RobotEvent> {
        let Some(message) = std::iter::from_fn(|| self.messages.next().now_or_never().flatten()).last() else {
            return self.last.take_if(|last| now - last.at > GONE_AFTER).map(|_| RobotEvent::Clock(None));
        };
        let time = &message["clock"];
        let seconds = time["sec"].as_f64()? + time["nanosec"].as_f64()? / 1e9;
        let rate = match self.last {
            Some(last) if now - last.at < PERIOD => return None,
            // A simulator that has been reset goes back in time.
            Some(last) if seconds >= last.seconds => (seconds - last.seconds) / (now - last.at).as_secs_f64(),
            _ => 1.0,
        };
        self.last = Some(CellClock { seconds, at: now, rate });
        Some(RobotEvent::Clock(self.last))
    }
}
