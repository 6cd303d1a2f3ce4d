//! The simulator's signals rest at their values. While a step waits for one, it moves toward that step's bound.

use std::time::{Duration, Instant};

use indexmap::IndexMap;

use crate::{
    cell::Cell,
    messages::SignalReading,
    project::{Interlock, Output},
    steps::WaitUntil,
    supervisor::robot::RobotEvent,
};

const REPORT_PERIOD: Duration = Duration::from_millis(100);

pub struct Signals {
    values: IndexMap<String, SignalReading>,
    ramp: Option<Ramp>,
}

struct Ramp {
    signal: String,
    from: f64,
    to: f64,
    started: Instant,
    seconds: f64,
}

fn reading_of(value: &Output) -> SignalReading {
    SignalReading { value: value.number(), text: value.value.as_str().map(str::to_owned), stale_since: None }
}

impl Signals {
    pub fn new(cell: &Cell) -> Self {
        Self { values: cell.simulated_signals().map(|it| (it.name.clone(), reading_of(&it))).collect(), ramp: None }
    }

    /// Gives a signal the value with which it would start.
    pub fn reset(&mut self, name: &str, cell: &Cell) -> Option<RobotEvent> {
        let reading = reading_of(&cell.simulated_signals().find(|it| it.name == name)?);
        self.ramp.take_if(|ramp| ramp.signal == name);
        self.values.insert(name.into(), reading.clone());
        Some(RobotEvent::Signal(name.into(), reading))
    }

    pub fn readings(&self) -> impl Iterator<Item = RobotEvent> {
        self.values.iter().map(|(name, reading)| RobotEvent::Signal(name.clone(), reading.clone()))
    }

    /// `speed` is how fast the simulator's clock runs. The ramp ends at the bound, or where it is at the timeout. A text
    /// changes at once.
    pub fn head_for(&mut self, wait: &WaitUntil, cell: &Cell, speed: f64) {
        let Some((reading, signal)) = self.values.get_mut(&wait.signal).zip(cell.signals.get(&wait.signal)) else {
            return;
        };
        if let Some(text) = &wait.equals {
            return *reading = SignalReading { text: Some(text.clone()), ..SignalReading::default() };
        }
        let from = reading.value.unwrap_or_default();
        let (bound, rate) = (wait.nearest(from), signal.simulated.per_second.unwrap_or(f64::MAX));
        let (gap, reach) = (bound - from, rate * wait.timeout_seconds());
        let to = if gap.abs() <= reach { bound } else { from + reach.copysign(gap) };
        let seconds = (to - from).abs() / rate / speed;
        self.ramp =
            (to != from).then(|| Ramp { signal: wait.signal.clone(), from, to, started: Instant::now(), seconds });
    }

    /// Gives a signal a value that meets the test, or one that does not, unless it has such a value already.
    pub fn meet(&mut self, name: &str, test: &Interlock, is_met: bool) -> Option<RobotEvent> {
        let reading = self.values.get_mut(name).filter(|it| test.allows(it.value, it.text.as_deref()) != is_met)?;
        let value = if is_met { test.example() } else { test.counter_example() }?;
        let number = value.as_f64().or(value.as_bool().map(f64::from));
        *reading = SignalReading { value: number, text: value.as_str().map(str::to_owned), stale_since: None };
        Some(RobotEvent::Signal(name.into(), reading.clone()))
    }

    /// When `advance` next has something to report.
    pub fn deadline(&self) -> Option<Instant> {
        let ramp = self.ramp.as_ref()?;
        Some((Instant::now() + REPORT_PERIOD).min(ramp.started + Duration::from_secs_f64(ramp.seconds)))
    }

    pub fn advance(&mut self) -> Option<RobotEvent> {
        let ramp = self.ramp.take()?;
        let passed = ramp.started.elapsed().as_secs_f64();
        let value =
            if passed < ramp.seconds { ramp.from + (ramp.to - ramp.from) * passed / ramp.seconds } else { ramp.to };
        self.values.insert(ramp.signal.clone(), SignalReading::number(value));
        let event = RobotEvent::Signal(ramp.signal.clone(), SignalReading::number(value));
        self.ramp = (passed < ramp.seconds).then_some(ramp);
        Some(event)
    }
}
