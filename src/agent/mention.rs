//! A mention is one number or well in a text, with its unit. This file finds them, and says whether two are the same.

use std::sync::LazyLock;

use regex::{Captures, Match, Regex};

use crate::sheet::read_number;

const NUMBER_WORDS: &str = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen";
const TENS: &str = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety";
const IN_WORDS: [(&str, &str); 5] = [
    ("a minute and a half", "90 s"),
    ("half a minute", "30 s"),
    ("half an hour", "30 min"),
    ("a minute", "1 min"),
    ("an hour", "1 h"),
];
const OTHER_UNITS: [&str; 8] = ["%", "°", "c", "degrees", "g", "grams", "mg", "times"];
/// A bare number in a call may have been converted from hours, minutes, percent or cm, mm, or µm.
const FACTORS: [f64; 6] = [1.0, 3600.0, 60.0, 1e-2, 1e-3, 1e-6];

static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\b(?<value>[a-z]?[0-9]+(?:\.[0-9]+)?) ?(?<word>[a-zµμ]+\b|[%°])?").expect("a fixed pattern")
});
static RANGE: LazyLock<Regex> = LazyLock::new(|| {
    let (things, to) = ("(samples |vials |tags |rows )?", "(?:to|through|-|–)");
    Regex::new(&format!(r"(?i)\b{things}([a-z]?)([0-9]{{1,3}}) ?{to} ?[a-z]?([0-9]{{1,3}})\b"))
        .expect("a fixed pattern")
});
static NUMBER_WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"(?i)\b(?:({TENS})(?:[- ]({NUMBER_WORDS}))?|({NUMBER_WORDS}))\b")).expect("a fixed pattern")
});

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
    pub fn all_in(text: &str) -> impl Iterator<Item = Self> {
        MENTION.captures_iter(text).map(|found| {
            // “Sample 5 in the oven” is not about inches.
            let has_word = found.name("word").is_some_and(|word| word.as_str() != "in");
            let size =
                ["s", "m"].into_iter().filter(|_| has_word).find_map(|it| Some((read_number(&found[0], it)?, it)));
            Self {
                words: if size.is_some() { &found[0] } else { &found["value"] }.to_owned(),
                value: found["value"].to_uppercase(),
                has_unit: size.is_some()
                    || found.name("word").is_some_and(|it| OTHER_UNITS.contains(&&*it.as_str().to_lowercase())),
                size,
                is_in_name: text.starts_with(char::is_alphabetic),
            }
        })
    }

    /// The members of the ranges in a text, such as 2 in “1 to 3”. With `of_things`, only ranges of samples count.
    pub fn in_ranges(text: &str, of_things: bool) -> Vec<Self> {
        let ranges = RANGE.captures_iter(text).filter(|it| !of_things || it.get(1).is_some() || !it[2].is_empty());
        let members = ranges.flat_map(|found| {
            let [first, last] = [3, 4].map(|at| found[at].parse::<u32>().unwrap_or(0));
            (first..=last).map(move |number| format!("{}{number}, ", &found[2]))
        });
        Vec::from_iter(Self::all_in(&String::from_iter(members)))
    }

    /// All that a text may mean, with the numbers that it spells out or gives as a range.
    pub fn all_meant_by(text: &str) -> Vec<Self> {
        let in_digits = NUMBER_WORD.replace_all(text, |found: &Captures| {
            let index = |all: &str, word: Option<Match>| {
                all.split('|').position(|it| word.is_some_and(|word| it.eq_ignore_ascii_case(word.as_str())))
            };
            let ones = index(NUMBER_WORDS, found.get(2).or(found.get(3))).map_or(0, |it| it + 1);
            (index(TENS, found.get(1)).map_or(0, |it| (it + 2) * 10) + ones).to_string()
        });
        let in_digits = IN_WORDS.iter().fold(in_digits.into_owned(), |text, (words, time)| text.replace(words, time));
        Self::all_in(&in_digits).chain(Self::in_ranges(&in_digits, false)).collect()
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
