//! This file reads a length of time that is more than one number with a unit, such as "1 h 30 min" or "0:01:30".

use jiff::SignedDuration;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Duration {
    Seconds(f64),
    /// It is written like 1:30, which is either hours and minutes, or minutes and seconds.
    Either,
}

/// The seconds in each part of a heading's pattern, such as mm:ss.
fn parts_of(pattern: &str) -> Option<Vec<f64>> {
    let seconds = |part: &str| match part.trim().to_lowercase().as_str() {
        "h" | "hh" | "hr" | "hrs" | "hours" => Some(3600.0),
        "m" | "mm" | "min" | "mins" | "minutes" => Some(60.0),
        "s" | "ss" | "sec" | "secs" | "seconds" => Some(1.0),
        _ => None,
    };
    pattern.split(':').map(seconds).collect::<Option<Vec<_>>>().filter(|parts| parts.len() > 1)
}

pub fn is_pattern(unit: &str) -> bool {
    parts_of(unit).is_some()
}

/// `heading_unit` can be a pattern, which then says what the parts of a time with colons are.
pub fn read(text: &str, heading_unit: Option<&str>) -> Option<Duration> {
    if !text.contains(':') {
        let duration: SignedDuration = text.to_lowercase().parse().ok()?;
        return Some(Duration::Seconds(duration.as_secs_f64()));
    }
    let number = |part: &str| {
        let is_digits = part.chars().all(|letter| letter.is_ascii_digit() || ".,".contains(letter));
        part.replace(',', ".").parse::<f64>().ok().filter(|_| is_digits)
    };
    let numbers: Vec<f64> = text.split(':').map(number).collect::<Option<_>>()?;
    let sizes = match (heading_unit.and_then(parts_of), numbers.len()) {
        // A spreadsheet may add the seconds to hours and minutes.
        (Some(sizes), 3) if sizes == [3600.0, 60.0] => vec![3600.0, 60.0, 1.0],
        (Some(sizes), _) => sizes,
        (None, 2) => return Some(Duration::Either),
        (None, _) => vec![3600.0, 60.0, 1.0],
    };
    let is_sound = sizes.len() == numbers.len() && numbers[1..].iter().all(|number| *number < 60.0);
    is_sound.then(|| Duration::Seconds(numbers.iter().zip(sizes).map(|(number, size)| number * size).sum()))
}
