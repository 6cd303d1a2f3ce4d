//! A `repeat`, an `if` and a group hold other steps in lists. This file finds those steps in a step as it is written.
//!
//! A step's inner steps are counted through all its lists, so those of an `else` follow those of its `then`.

use serde_json::Value;

use crate::steps::{RawStep, is_disabled};

pub const BODY: &str = "tasks";
pub const THEN: &str = "then";
pub const ELSE: &str = "else";
pub const STEP_LISTS: [&str; 3] = [BODY, THEN, ELSE];

fn lists(step: &RawStep) -> impl Iterator<Item = (&'static str, &Vec<Value>)> {
    STEP_LISTS.into_iter().filter_map(|name| Some((name, step.get(name)?.as_array()?)))
}

pub fn inner_steps(step: &RawStep) -> impl Iterator<Item = &RawStep> {
    lists(step).flat_map(|(_, list)| list).filter_map(Value::as_object)
}

/// The list that has this one of a step's inner steps, and its index in that list.
pub fn list_with(step: &RawStep, inner: usize) -> Option<(&'static str, usize)> {
    lists(step).flat_map(|(name, list)| (0..list.len()).map(move |index| (name, index))).nth(inner)
}

/// The inner step at the end of `path`. None if a placeholder stands for it, or for a list that holds it.
pub fn step_at<'a>(step: &'a RawStep, path: &[usize]) -> Option<&'a RawStep> {
    path.iter().try_fold(step, |step, inner| {
        let (name, index) = list_with(step, *inner)?;
        step[name][index].as_object()
    })
}

/// A quick lower bound on how many steps `raw` expands to, so that a huge repeat is refused without unrolling it.
pub fn fewest_steps(raw: &RawStep) -> usize {
    if is_disabled(raw) || lists(raw).next().is_none() {
        return 1;
    }
    let values = raw.get("for_each").and_then(|lists| lists.as_object()?.values().next()?.as_array());
    let rounds = values.map(Vec::len).or(raw.get("count").and_then(Value::as_f64).map(|count| count as usize));
    inner_steps(raw).map(fewest_steps).fold(0, usize::saturating_add).saturating_mul(rounds.unwrap_or(1))
}
