//! These are the values that outputs and signals have on the simulator.

use crate::project::convert_unit;
use std::collections::HashMap;

use serde_json::Value;

use super::Cell;
use crate::project::Output;

impl Cell {
    /// Reads `NAME=VALUE,...`, and returns the name with its values. No values stand for those of the settings.
    pub fn read_simulated_values(&self, typed: &str) -> Result<(String, Vec<Value>), &'static str> {
        let (name, values) = typed.split_once('=').ok_or("write it as NAME=VALUE,VALUE")?;
        let unit =
            self.unit_of_value(name.trim()).ok_or("no step has an output of that name, and there is no such signal")?;
        let with_unit = |value: &str| {
            let (number, own) =
                value.split_at(value.find(|letter: char| !letter.is_ascii_digit() && !"+-.".contains(letter))?);
            Some(convert_unit(number.parse().ok()?, own.trim(), unit).ok()?.into())
        };
        let read = |value: &str| serde_json::from_str(value).ok().or_else(|| with_unit(value)).unwrap_or(value.into());
        let values = Vec::from_iter(values.split(',').map(str::trim).filter(|it| !it.is_empty()).map(read));
        if values.len() > 1 && self.signals.contains_key(name.trim()) {
            return Err("a signal takes only one value");
        }
        Ok((name.trim().into(), values))
    }

    /// The values that an output has in turn.
    pub fn simulated_values(&self, name: &str) -> &[Value] {
        let declared = self.declared.values().filter_map(|step| step.outputs.get(name)).map(|it| &it.simulated);
        self.rehearsed
            .get(name)
            .into_iter()
            .chain(declared)
            .find(|values| !values.is_empty())
            .map_or(&[], |values| values)
    }

    /// An output's next value. `turns` counts how often each has been returned.
    pub fn simulated_output(&self, name: &str, turns: &mut HashMap<String, usize>) -> Output {
        let turn = turns.entry(name.into()).or_default();
        let value = self.simulated_values(name).iter().cycle().nth(std::mem::replace(turn, *turn + 1));
        Output::new(name, value.unwrap_or(&Value::Null), self.unit_of_value(name).unwrap_or_default())
    }

    /// What each signal reads as the simulator starts.
    pub fn simulated_signals(&self) -> impl Iterator<Item = Output> {
        self.signals.iter().map(|(name, signal)| {
            let value = self.simulated_values(name).first().cloned().unwrap_or_else(|| signal.simulated_start());
            Output::new(name, &value, &signal.unit)
        })
    }
}
