//! A step in a `for_each` can hold placeholders such as `$tag`. This file puts one round's values in their place.

use crate::steps::{BODY, COMMENT, Problem, RawStep};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

/// The queue expands to more than its limits allow.
pub struct TooManySteps;

pub struct Round<'a> {
    pub values: Vec<(&'a str, &'a Value)>,
    pub used: Vec<bool>,
    /// How many more JSON values may be made. Limiting the steps is not enough, since a few can hold very many values.
    pub budget: &'a mut usize,
}

impl Round<'_> {
    pub fn step(&mut self, step: &RawStep) -> Result<RawStep, TooManySteps> {
        self.object(step, &[])
    }

    /// Copies a step with its placeholders filled in. `hidden` are the names that an inner repeat uses for
    /// its own lists.
    fn object(&mut self, step: &RawStep, hidden: &[&str]) -> Result<RawStep, TooManySteps> {
        let own = step.get("for_each").and_then(Value::as_object).into_iter().flat_map(|lists| lists.keys());
        let hidden_in_body: Vec<&str> = own.map(String::as_str).chain(hidden.iter().copied()).collect();
        let mut copy = RawStep::new();
        for (name, place) in step {
            self.spend(name.len() / 64)?;
            let value = match (name.as_str(), place) {
                ("message", Value::String(text)) => self.interpolate(text, hidden)?.into(),
                (BODY | "until", _) => self.value(place, &hidden_in_body)?,
                _ => self.value(place, hidden)?,
            };
            copy.insert(name.clone(), value);
        }
        Ok(copy)
    }

    fn value(&mut self, place: &Value, hidden: &[&str]) -> Result<Value, TooManySteps> {
        self.spend(1)?;
        match place {
            Value::Array(items) => items.iter().map(|item| self.value(item, hidden)).collect(),
            Value::Object(step) => self.object(step, hidden).map(Value::Object),
            _ => {
                let name = place.as_str().and_then(|text| text.strip_prefix('$'));
                let value = name.and_then(|name| self.find(name, hidden)).map_or(place, |index| self.values[index].1);
                self.spend(size(value)).map(|()| value.clone())
            }
        }
    }

    /// Fills in the placeholders within a text. Only a question to the operator may have placeholders within its text.
    fn interpolate(&mut self, text: &str, hidden: &[&str]) -> Result<String, TooManySteps> {
        let mut spent = self.spend(1 + text.len() / 64);
        let text = with_placeholders_in_text(text, |name| {
            let index = self.find(name, hidden).filter(|_| spent.is_ok())?;
            spent = self.spend(size(self.values[index].1));
            Some(self.values[index].1)
        });
        spent.map(|()| text)
    }

    fn find(&mut self, name: &str, hidden: &[&str]) -> Option<usize> {
        let index = self.values.iter().position(|(own, _)| *own == name).filter(|_| !hidden.contains(&name))?;
        self.used[index] = true;
        Some(index)
    }

    fn spend(&mut self, values: usize) -> Result<(), TooManySteps> {
        *self.budget = self.budget.checked_sub(values).ok_or(TooManySteps)?;
        Ok(())
    }
}

/// The name in a value that is a placeholder and nothing else.
pub fn placeholder_name(value: &Value) -> Option<&str> {
    let name = value.as_str()?.strip_prefix('$')?;
    let is_name = name.starts_with(|first: char| !first.is_numeric())
        && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    is_name.then_some(name)
}

/// Replaces each placeholder in `text` for which `find` has a value.
pub fn with_placeholders_in_text<'a>(text: &str, mut find: impl FnMut(&str) -> Option<&'a Value>) -> String {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$(\w+)").expect("a fixed pattern"));
    let replaced = PLACEHOLDER.replace_all(text, |found: &Captures| match find(&found[1]) {
        // Some programs save the tag 1 as 1.0, which must read the same.
        Some(value) if let Some(number) = value.as_f64().filter(|_| value.is_f64()) => number.to_string(),
        Some(value) => crate::text::plain(value),
        None => found[0].to_owned(),
    });
    replaced.into_owned()
}

fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() / 64,
        Value::Array(items) => items.iter().map(|item| 1 + size(item)).sum(),
        Value::Object(fields) => fields.iter().map(|(name, field)| 1 + name.len() / 64 + size(field)).sum(),
        _ => 0,
    }
}

/// Finds the placeholders that are still in a step once every repeat around it has filled in its own.
pub fn stray_placeholders(step: &RawStep) -> impl Iterator<Item = Problem> {
    let fields = step.iter().filter(|(name, _)| !["message", COMMENT].contains(&name.as_str()));
    let strays = fields.filter_map(|(_, value)| value.as_str()).filter(|text| text.starts_with('$'));
    strays.map(|text| Problem::error("unknown-list", format!("No for_each has a list for {text}.")))
}
