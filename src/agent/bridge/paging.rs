//! A tool's result has a limit on its size, so the model reads a long queue, list or sheet in pages.

use serde_json::{Map, Value};

use crate::tools::MAX_RESULT_BYTES;

pub const MOST_PER_PAGE: usize = 300;

/// The `from` argument of a call, which counts from 1.
pub fn first_wanted(arguments: &Map<String, Value>) -> usize {
    arguments.get("from").and_then(Value::as_f64).map_or(1, |from| (from as usize).max(1))
}

/// Returns the page that begins at `from`, and where the next one begins if there is one.
pub fn page<T>(items: &[T], from: usize, to_json: impl Fn(&T) -> Value) -> (Vec<Value>, Option<usize>) {
    // The rest of the result needs room too.
    let mut room = MAX_RESULT_BYTES * 2 / 3;
    let mut listed = Vec::new();
    for item in items.iter().skip(from - 1).take(MOST_PER_PAGE).map(to_json) {
        room = room.saturating_sub(item.to_string().len());
        if room == 0 && !listed.is_empty() {
            break;
        }
        listed.push(item);
    }
    let next = from.saturating_add(listed.len());
    (listed, (next <= items.len()).then_some(next))
}
