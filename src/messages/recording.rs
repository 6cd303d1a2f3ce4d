//! A recording holds what the arm's joints and the cell's signals read over a span of time.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::CellState;

/// Of the changes within one such period, only the last is kept.
const PERIOD_MILLISECONDS: i64 = 100;

/// A value's changes, oldest first. Each has its time in milliseconds since 1970, and holds until the next.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Series<T>(pub Vec<(i64, T)>);

/// This is a stored format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Recording {
    /// Each joint's name, and whether it slides.
    pub joint_names: Vec<(String, bool)>,
    /// The joints in degrees, or in metres if they slide. They are None while they were not live.
    pub joints: Series<Option<Vec<f64>>>,
    pub tool: Series<Option<String>>,
    /// A signal's number or its text. It is null while the signal was not live.
    pub signals: BTreeMap<String, Series<Value>>,
}

impl<T: PartialEq> Series<T> {
    pub fn add(&mut self, at: i64, value: T) {
        // A clock that is set back must not put the changes out of order.
        let at = self.0.last().map_or(at, |(last, _)| at.max(*last));
        match &mut self.0[..] {
            [.., (_, last)] if *last == value => {}
            [_, .., last] if last.0 / PERIOD_MILLISECONDS == at / PERIOD_MILLISECONDS => *last = (at, value),
            _ => self.0.push((at, value)),
        }
    }

    fn append(&mut self, later: Self) {
        later.0.into_iter().for_each(|(at, value)| self.add(at, value));
    }

    /// The value at this time. It is None before the first.
    pub fn at(&self, time: i64) -> Option<&T> {
        self.0[..self.0.partition_point(|(at, _)| *at <= time)].last().map(|(_, value)| value)
    }

    /// Drops the changes that no longer held at this time.
    pub fn forget_before(&mut self, time: i64) {
        self.0.drain(..self.0.partition_point(|(at, _)| *at <= time).saturating_sub(1));
    }
}

impl Recording {
    pub fn add_signals(&mut self, at: i64, cell: &CellState) {
        for name in cell.signals.keys() {
            self.signals.entry(name.clone()).or_default().add(at, cell.signal_as_json(name));
        }
    }

    pub fn append(&mut self, later: Self) {
        self.joint_names = later.joint_names;
        self.joints.append(later.joints);
        self.tool.append(later.tool);
        later.signals.into_iter().for_each(|(name, series)| self.signals.entry(name).or_default().append(series));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_series_keeps_its_first_value_and_the_last_change_of_each_period() {
        let mut series = Series::default();
        [(1000, 1), (1010, 2), (1090, 3), (1100, 3), (1250, 4), (1260, 5), (900, 6)]
            .into_iter()
            .for_each(|(at, value)| series.add(at, value));
        assert_eq!(series.0, [(1000, 1), (1090, 3), (1260, 6)]);
        assert_eq!([999, 1000, 1259, 5000].map(|time| series.at(time).copied()), [None, Some(1), Some(3), Some(6)]);
        series.forget_before(1100);
        assert_eq!(series.0, [(1090, 3), (1260, 6)]);
    }
}
