//! A mention is one number or well in a text, with its unit. This file finds them, and says whether two are the same.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::amounts::{as_decimals, in_digits, size_of};

/// A short text can name a long range many times.
const MOST_MEMBERS: usize = 1000;
const OTHER_UNITS: [&str; 8] = ["%", "°", "c", "degrees", "g", "grams", "mg", "times"];
/// A number whose unit is not known may have been converted from hours, minutes, percent or cm, mm, or µm.
const FACTORS: [f64; 6] = [1.0, 3600.0, 60.0, 1e-2, 1e-3, 1e-6];

static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\b(?<value>[a-z]?[0-9]+(?:\.[0-9]+)?) ?(?<word>[a-zµμ]+\b|[%°])?").expect("a fixed pattern")
});
static RANGE: LazyLock<Regex> = LazyLock::new(|| {
    let before = "(?<verb>(?:move|transfer|take|put) )?(?<things>samples |vials |tags |rows )?";
    let ends = "(?<row>[a-z]?)(?<first>[0-9]{1,3}) ?(?<link>to|through|-|–) ?(?<end_row>[a-z]?)(?<last>[0-9]{1,3})";
    Regex::new(&format!(r"(?i)\b{before}{ends}\b(?<onward> (?:to|on|onto|in|into)\b)?")).expect("a fixed pattern")
});

/// “A1 to C5” and “move A1 to A5” say where a sample goes. “Move A1 to A5 into the waste” is a range.
fn is_range(found: &Captures) -> bool {
    let has = |part: &str| found.name(part).is_some();
    let is_one_row = found["end_row"].is_empty() || found["end_row"].eq_ignore_ascii_case(&found["row"]);
    let is_transfer = has("verb") && &found["link"] == "to" && !has("things") && !has("onward");
    is_one_row && !is_transfer
}

#[derive(Clone)]
pub struct Mention {
    pub words: String,
    /// The number or the well, in capitals.
    pub value: String,
    /// Its size in seconds or in metres, if it has a unit of time or of length.
    pub size: Option<(f64, &'static str)>,
    pub has_unit: bool,
    /// It is a part of a name, such as “rack 5”.
    is_in_name: bool,
}

impl Mention {
    pub fn all_in(text: &str) -> Vec<Self> {
        let mention = |found: Captures| {
            let word = found.name("word").map(|it| it.as_str());
            let size = word.and_then(|word| size_of(&found["value"], word));
            Self {
                words: if size.is_some() { &found[0] } else { &found["value"] }.to_owned(),
                value: found["value"].to_uppercase(),
                has_unit: size.is_some() || word.is_some_and(|it| OTHER_UNITS.contains(&&*it.to_lowercase())),
                size,
                is_in_name: text.starts_with(char::is_alphabetic),
            }
        };
        MENTION.captures_iter(&as_decimals(text)).map(mention).collect()
    }

    /// The members of the ranges in a text, such as 2 in “1 to 3”. With `of_things`, only ranges of samples count.
    pub fn in_ranges(text: &str, of_things: bool) -> Vec<Self> {
        let counts = |found: &Captures| !of_things || found.name("things").is_some() || !found["row"].is_empty();
        let members = RANGE.captures_iter(text).filter(is_range).filter(counts).flat_map(|found| {
            let [first, last] = ["first", "last"].map(|end| found[end].parse::<u32>().unwrap_or(0));
            (first..=last).map(move |number| format!("{}{number}, ", &found["row"]))
        });
        Self::all_in(&String::from_iter(members.take(MOST_MEMBERS)))
    }

    /// All that a text may mean, with the numbers that it spells out or gives as a range.
    pub fn all_meant_by(text: &str) -> Vec<Self> {
        let text = in_digits(text);
        [Self::all_in(&text), Self::in_ranges(&text, false)].concat()
    }

    /// This bare number, with a unit of time or of length that was given apart from it.
    pub fn in_unit(&self, unit: &str) -> Option<Self> {
        let size = size_of(&self.value, unit).filter(|_| !self.has_unit)?;
        Some(Self { size: Some(size), has_unit: true, ..self.clone() })
    }

    /// Whether the numbers agree, in any of the usual units.
    pub fn has_number_of(&self, source: &Self) -> bool {
        match (source.value.parse::<f64>(), self.value.parse::<f64>()) {
            (Ok(source), Ok(own)) => FACTORS.iter().any(|factor| (source * factor - own).abs() < 1e-9),
            _ => self.value == source.value,
        }
    }

    /// Whether this mention in a call says what that one in a request does.
    pub fn repeats(&self, spoken: &Self) -> bool {
        match (self.size, spoken.size) {
            (Some((own, unit)), Some((other, other_unit))) => unit == other_unit && (own - other).abs() < 1e-9,
            (Some(_), None) => false,
            (None, Some(_)) if self.is_in_name => false,
            (None, _) => self.has_number_of(spoken),
        }
    }
}
