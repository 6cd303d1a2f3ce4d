//! The system clock can be changed, so it cannot be trusted to measure how long a sample has been on a hotplate. Uptime
//! can be, until the computer restarts.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A moment, counted from when the computer booted. If the system does not report that, it is counted from the start of
/// this process. This is a stored format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Uptime {
    /// Identifies the boot that the moment is counted from.
    pub boot: u32,
    pub milliseconds: i64,
}

/// Linux gives the uptime in steps of this size.
const RESOLUTION_MILLISECONDS: i64 = 10;

impl Uptime {
    pub fn now() -> Self {
        Self::of_system().unwrap_or_else(Self::of_process)
    }

    fn of_system() -> Option<Self> {
        static BOOT: std::sync::LazyLock<Option<u32>> = std::sync::LazyLock::new(|| {
            let id = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
            u32::from_str_radix(id.get(..8)?, 16).ok()
        });
        let boot = (*BOOT)?;
        let seconds: f64 = std::fs::read_to_string("/proc/uptime").ok()?.split(' ').next()?.parse().ok()?;
        Some(Self { boot, milliseconds: (seconds * 1e3).round() as i64 })
    }

    fn of_process() -> Self {
        static START: std::sync::LazyLock<(u32, std::time::Instant)> =
            std::sync::LazyLock::new(|| (getrandom::u32().unwrap_or(std::process::id()), std::time::Instant::now()));
        Self { boot: START.0, milliseconds: START.1.elapsed().as_millis() as i64 }
    }

    /// The least time that has passed since this moment. It is None if the moment is from another boot or computer.
    pub fn elapsed(self) -> Option<Duration> {
        let now = Self::now();
        let passed = now.milliseconds.saturating_sub(self.milliseconds).saturating_sub(RESOLUTION_MILLISECONDS);
        (now.boot == self.boot).then(|| Duration::from_millis(passed.max(0) as u64))
    }

    pub fn earlier_by(self, time: Duration) -> Self {
        Self { milliseconds: self.milliseconds - time.as_millis() as i64, ..self }
    }

    /// When the computer booted, in milliseconds since 1970. `self` must be the present moment. The result changes when
    /// the system clock is set.
    pub fn started_at(self) -> i64 {
        jiff::Timestamp::now().as_millisecond() - self.milliseconds
    }

    pub fn since_start(self) -> Duration {
        Duration::from_millis(self.milliseconds.max(0) as u64)
    }
}
