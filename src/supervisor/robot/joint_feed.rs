//! This module thins joint states, which come at up to 500 Hz and in any order, to the changes worth showing.
//!
//! It also notices when two publishers give different positions for one joint. r2r does not tell which publisher a
//! message came from, so this goes by the readings: they jump to the other source's value and straight back, which no
//! arm does. Publishers of different joints, and publishers that agree, never cause that.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use crate::messages::Joints;

const STALE_AFTER: Duration = Duration::from_secs(1);
const SHORTEST_GAP: Duration = Duration::from_millis(33);
/// An arm that has not moved for this long is taken to be at rest.
const AT_REST_AFTER: Duration = Duration::from_secs(2);
/// An arm at rest jitters by less than this.
const NOISE_DEGREES: f64 = 0.005;
/// A larger change between two readings is a jump. It may be a second source, or a fast arm that is read slowly.
const JUMP_DEGREES: f64 = 1.0;
/// A jump this large is not believed until another reading follows it. A single jump back then proves a second source.
const LEAP_DEGREES: f64 = 10.0;
/// After smaller jumps it takes this many returns, since an arm that is read slowly may really have turned back.
const RETURNS_NEEDED: usize = 4;
/// How long a jump or a return counts, and so how long the joints stay unknown after the second source has gone.
const MEMORY: Duration = Duration::from_secs(4);

pub struct JointFeed {
    names: Vec<String>,
    sliding: Vec<bool>,
    joints: Vec<Track>,
    reported: Option<(Joints, Instant)>,
    wanted_since: Option<Instant>,
    has_one_publisher: bool,
}

/// One joint's readings, in degrees. A sliding joint's are in centimetres, for which the same thresholds suit.
#[derive(Clone, Default)]
struct Track {
    slides: bool,
    believed: Option<(f64, Instant)>,
    last: Option<f64>,
    /// Where the last jump was from, and when.
    jumped_from: Option<(f64, Instant)>,
    returns: VecDeque<Instant>,
    disputed_at: Option<Instant>,
}

impl Track {
    /// A continuous joint may be published as just under 180° and then as just over -180°.
    fn gap(&self, a: f64, b: f64) -> f64 {
        if self.slides { (a - b).abs() } else { ((a - b + 180.0).rem_euclid(360.0) - 180.0).abs() }
    }

    fn read(&mut self, degrees: f64, has_one_publisher: bool, now: Instant) {
        let last = self.last.replace(degrees).unwrap_or(degrees);
        let jump = self.gap(degrees, last);
        if jump > JUMP_DEGREES && !has_one_publisher {
            let before = self.jumped_from.replace((last, now)).filter(|(_, at)| now - *at < MEMORY);
            if before.is_some_and(|(from, _)| self.gap(degrees, from) < jump / 4.0) {
                self.returns.retain(|at| now - *at < MEMORY);
                self.returns.truncate(RETURNS_NEEDED);
                self.returns.push_front(now);
                if jump > LEAP_DEGREES || self.returns.len() >= RETURNS_NEEDED {
                    self.disputed_at = Some(now);
                }
            }
        }
        let follows_believed = self.believed.is_some_and(|(believed, _)| believed == last);
        if jump <= LEAP_DEGREES || !follows_believed {
            self.believed = Some((degrees, now));
        }
    }
}

impl JointFeed {
    pub fn new(names: &[String], sliding: &[bool]) -> Self {
        let joints = sliding.iter().map(|slides| Track { slides: *slides, ..Track::default() }).collect();
        Self {
            names: names.to_vec(),
            sliding: sliding.to_vec(),
            joints,
            reported: None,
            wanted_since: None,
            has_one_publisher: false,
        }
    }

    /// With one publisher there is no second source, however fast the arm goes back and forth.
    pub fn set_publishers(&mut self, count: usize) {
        self.has_one_publisher = count == 1;
    }

    /// Takes positions as ROS gives them, in radians or metres.
    pub fn read(&mut self, names: &[String], positions: &[f64], now: Instant) {
        for (name, position) in names.iter().zip(positions).filter(|(_, position)| position.is_finite()) {
            if let Some(joint) = self.names.iter().position(|own| own == name) {
                self.joints[joint].read(
                    if self.sliding[joint] { position * 100.0 } else { position.to_degrees() },
                    self.has_one_publisher,
                    now,
                );
            }
        }
    }

    /// Makes `news` report the first complete reading from now on, even if nothing has moved.
    pub fn renew(&mut self, now: Instant) {
        self.reported = None;
        self.wanted_since = Some(now);
    }

    /// Whether the arm has just moved or a goal has just ended, so that the next reading is wanted without delay.
    pub fn wants_readings_at_once(&self, now: Instant) -> bool {
        let latest = self.reported.as_ref().map(|(_, at)| *at).max(self.wanted_since);
        latest.is_some_and(|at| now - at < AT_REST_AFTER)
    }

    pub fn news(&mut self, now: Instant) -> Option<Joints> {
        let is_disputed = |joint: &Track| joint.disputed_at.is_some_and(|at| now - at < MEMORY);
        let disputed = self.joints.iter().position(is_disputed).map(|joint| &self.names[joint]);
        let last = self.reported.as_ref().filter(|(old, _)| old.disputed.as_ref() == disputed);
        if self.names.is_empty() || last.is_some_and(|(_, at)| now - *at < SHORTEST_GAP) {
            return None;
        }
        let (degrees, times): (Vec<f64>, Vec<Instant>) =
            self.joints.iter().map(|joint| joint.believed).collect::<Option<_>>()?;
        let scale = |joint: usize| if self.sliding[joint] { 100.0 } else { 1.0 };
        let degrees: Vec<f64> = degrees.iter().enumerate().map(|(joint, value)| value / scale(joint)).collect();
        let oldest = times.into_iter().min();
        let stale_since = oldest.filter(|oldest| now - *oldest > STALE_AFTER);
        if stale_since.is_none() && oldest < self.wanted_since {
            return None;
        }
        // Disputed readings would only make the drawn arm flicker between the two sources.
        let is_known = last.is_some_and(|(old, _)| {
            let is_unmoved = crate::motion::widest_move(&old.degrees, &degrees, &self.sliding) < NOISE_DEGREES;
            old.stale_since == stale_since && (is_unmoved || disputed.is_some())
        });
        let joints = Joints { degrees, stale_since, disputed: disputed.cloned() };
        (!is_known).then(|| self.reported.insert((joints, now)).0.clone())
    }
}
