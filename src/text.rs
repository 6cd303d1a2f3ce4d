//! These helpers put numbers, lists and times into words, so that findings, rows, tool results and the
//! command line all read alike.

use std::fmt::Display;

/// Writes a number with its noun: "1 step", "3 steps".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub fn capitalised(words: &str) -> String {
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// Writes a name from a file as a label: "anneal_time" becomes "Anneal time".
pub fn name_in_words(name: &str) -> String {
    capitalised(&name.replace('_', " "))
}

pub fn joint_label(name: &str) -> String {
    name.trim_end_matches("_joint").replace('_', " ")
}

/// Writes a time as "0.4 s", "14 s", "2 min 40 s" or "1 h 5 min".
pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        _ if seconds < 0.95 => format!("{:.1} s", seconds.max(0.0)),
        whole @ ..60 => format!("{whole} s"),
        whole @ ..3600 if whole % 60 == 0 => format!("{} min", whole / 60),
        whole @ ..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole => format!("{} h {} min", whole / 3600, whole % 3600 / 60),
    }
}

/// Moves the decimal point. Multiplying would turn 0.0512 m into 51.199999999999996 mm.
pub fn shift_decimal(value: f64, places: i32) -> f64 {
    format!("{value}e{places}").parse().unwrap_or(value)
}

pub fn millimetres(metres: f64) -> String {
    format!("{} mm", shift_decimal(metres, 3))
}

/// Puts a line into words, as "up 50 mm".
pub fn way(by: glam::DVec3) -> String {
    let ways = [(by.x, "forward", "backward"), (by.y, "left", "right"), (by.z, "up", "down")];
    let words = |(metres, plus, minus): (f64, &str, &str)| {
        let distance = millimetres((metres.abs() * 1e7).round() / 1e7);
        (metres.abs() >= 5e-8).then(|| format!("{} {distance}", if metres > 0.0 { plus } else { minus }))
    };
    list(ways.into_iter().filter_map(words))
}

/// Writes a number with its unit: "90 s", "50%", "45°", "7".
pub fn quantity(number: f64, unit: &str) -> String {
    let gap = if ["", "%", "°"].contains(&unit) { "" } else { " " };
    format!("{number}{gap}{unit}")
}

pub fn to_six_digits(number: f64) -> f64 {
    format!("{number:.5e}").parse().unwrap_or(number)
}

pub fn percent(fraction: f64) -> String {
    format!("{}%", shift_decimal(fraction, 2))
}

/// The candidate that `word` is most likely a typo of.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_NAME: usize = 100;
    let word = Some(word).filter(|word| word.len() <= LONGEST_NAME)?.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::normalized_damerau_levenshtein(&word, &candidate.to_lowercase()), candidate))
        .filter(|(likeness, _)| *likeness >= 0.6)
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map(|(_, candidate)| candidate)
}

/// Cuts `text` to at most `limit` bytes, and adds how much was left out.
pub fn capped(mut text: String, limit: usize) -> String {
    if text.len() > limit {
        let kept = text.floor_char_boundary(limit);
        let cut = text.len() - kept;
        text.truncate(kept);
        text += &format!("… [{cut} more bytes left out]");
    }
    text
}

/// Writes a stored time in the local time zone.
pub fn local_time(rfc3339: &str) -> String {
    let local = |at: jiff::Timestamp| {
        at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
    };
    rfc3339.parse().map_or_else(|_| rfc3339.to_owned(), local)
}

/// Writes a moment that is given in milliseconds since 1970, as `local_time` does.
pub fn local_milliseconds(since_1970: i64) -> String {
    jiff::Timestamp::from_millisecond(since_1970).map(|at| local_time(&at.to_string())).unwrap_or_default()
}

/// Writes the time of day that is this many seconds from now: "23:10", or "Mon 03:10" if that is not today.
pub fn clock_in(seconds: f64) -> String {
    let now = jiff::Timestamp::now();
    let then = now.saturating_add(std::time::Duration::from_secs(seconds as u64)).unwrap_or(now);
    let [now, then] = [now, then].map(|at| at.to_zoned_datetime(jiff::tz::TimeZone::system()));
    let format = match seconds {
        _ if now.date() == then.date() => "%H:%M",
        ..500_000.0 => "%a %H:%M",
        _ => "%Y-%m-%d",
    };
    then.strftime(format).to_string()
}

/// Writes a value as JSON, except that a string loses its quotes.
pub fn plain(value: &serde_json::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Writes any value for a person to read, without JSON's braces and brackets.
pub fn in_words(value: &serde_json::Value) -> String {
    use serde_json::Value;
    match value {
        Value::Null => "not set".into(),
        Value::Array(items) => format!("({})", list(items.iter().map(in_words))),
        Value::Object(fields) => {
            format!("({})", list(fields.iter().map(|(name, it)| format!("{name} {}", in_words(it)))))
        }
        // Text that looks like another kind of value must not pass for one.
        Value::String(text) if text.is_empty() || serde_json::from_str::<Value>(text).is_ok() => format!("“{text}”"),
        other => plain(other),
    }
}
