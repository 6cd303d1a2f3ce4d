//! Thins joint states, which come at up to 500 Hz and in any order, to the changes worth showing.

use std::time::{Duration, Instant};

use r2r::sensor_msgs::msg::JointState;

use crate::robot::Joints;

const STALE_AFTER: Duration = Duration::from_secs(1);
const SHORTEST_GAP: Duration = Duration::from_millis(33);
/// An arm at rest jitters by less.
const NOISE_DEGREES: f64 = 0.005;

pub struct JointFeed {
    names: Vec<String>,
    readings: Vec<Option<(f64, Instant)>>,
    reported: Option<(Joints, Instant)>,
    wanted_since: Option<Instant>,
}

impl JointFeed {
    pub fn new(names: &[String]) -> Self {
        Self { names: names.to_vec(), readings: vec![None; names.len()], reported: None, wanted_since: None }
    }

    pub fn read(&mut self, message: &JointState) {
        let now = Instant::now();
        for (name, radians) in message.name.iter().zip(&message.position).filter(|(_, angle)| angle.is_finite()) {
            if let Some(joint) = self.names.iter().position(|own| own == name) {
                self.readings[joint] = Some((radians.to_degrees(), now));
            }
        }
    }

    /// The next news is the first whole reading from now on, even if nothing has moved.
    pub fn renew(&mut self) {
        (self.reported, self.wanted_since) = (None, Some(Instant::now()));
    }

    pub fn news(&mut self) -> Option<Joints> {
        if self.names.is_empty() || self.reported.as_ref().is_some_and(|(_, at)| at.elapsed() < SHORTEST_GAP) {
            return None;
        }
        let (degrees, times): (Vec<f64>, Vec<Instant>) = self.readings.iter().copied().collect::<Option<_>>()?;
        let oldest = times.into_iter().min();
        let stale_since = oldest.filter(|oldest| oldest.elapsed() > STALE_AFTER);
        if stale_since.is_none() && oldest < self.wanted_since {
            return None;
        }
        let is_known = self.reported.as_ref().is_some_and(|(old, _)| {
            old.stale_since == stale_since
                && old.degrees.iter().zip(&degrees).all(|(a, b)| (a - b).abs() < NOISE_DEGREES)
        });
        (!is_known).then(|| self.reported.insert((Joints { degrees, stale_since }, Instant::now())).0.clone())
    }
}
