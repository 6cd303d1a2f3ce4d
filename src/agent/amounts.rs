//! People write an amount as "two and a half minutes", "1/2 min" or "0,5 mm". This file rewrites those as decimals, so
//! that no part of an amount is taken for the whole.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Match, Regex};

use crate::sheet::read_number;

const ONES: &str = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|\
                    seventeen|eighteen|nineteen";
const TENS: &str = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety";
/// These are replaced in this order, after the words for numbers have become digits.
const PHRASES: [(&str, &str); 12] = [
    ("3 quarters of an hour", "45 min"),
    ("(a |1 )?quarter( of an)? hour", "15 min"),
    ("a minute and a half", "90 s"),
    ("an hour and a half", "90 min"),
    ("([0-9]+)( [a-z]+)? and a half", "$1.5$2"),
    ("half (of )?a minute", "30 s"),
    ("half (of )?an hour", "30 min"),
    // These three are not worked out, but they must lose their numbers.
    ("(quarter|third|fifth|tenth)s? of an? (minute|hour)", "some time"),
    ("(an?|[0-9]+) (minute|hour)s? and a (quarter|third|bit)", "some time"),
    ("thousand (and )?[0-9]+", "thousands"),
    ("a minute", "1 min"),
    ("an hour", "1 h"),
];

fn as_words(pattern: &str) -> Regex {
    Regex::new(&format!(r"(?i)\b(?:{pattern})\b")).expect("a fixed pattern")
}

static PHRASE_PATTERNS: LazyLock<[Regex; PHRASES.len()]> = LazyLock::new(|| PHRASES.map(|(words, _)| as_words(words)));
static BELOW_HUNDRED: LazyLock<Regex> = LazyLock::new(|| as_words(&format!("({TENS})(?:[- ]({ONES}))?|({ONES})")));
static HUNDREDS: LazyLock<Regex> =
    LazyLock::new(|| as_words("(?:([0-9]{1,2}) |a )?hundred(?: (?:and )?([0-9]{1,2}))?"));
static IN_PARTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?<list>[0-9][,.])?(?<number>(?:\b[0-9]+ [0-9]+/|\b[0-9]+[,/:]|\B\.)[0-9]+) ?(?<unit>[a-zµμ]+)\b")
        .expect("a fixed pattern")
});

/// The size of an amount in seconds or in metres, if `unit` is one of time or of length.
pub fn size_of(number: &str, unit: &str) -> Option<(f64, &'static str)> {
    // “Sample 5 in the oven” is not about inches.
    let amount = (unit != "in").then(|| format!("{number} {unit}"))?;
    ["s", "m"].into_iter().find_map(|base| Some((read_number(&amount, base)?, base)))
}

/// Turns the numbers that a text spells out into digits.
pub fn in_digits(text: &str) -> String {
    let text = BELOW_HUNDRED.replace_all(text, |found: &Captures| {
        let index = |all: &str, word: Option<Match>| {
            all.split('|').position(|it| word.is_some_and(|word| it.eq_ignore_ascii_case(word.as_str())))
        };
        let ones = index(ONES, found.get(2).or(found.get(3))).map_or(0, |it| it + 1);
        (index(TENS, found.get(1)).map_or(0, |it| (it + 2) * 10) + ones).to_string()
    });
    let text = HUNDREDS.replace_all(&text, |found: &Captures| {
        let [hundreds, rest] = [1, 2].map(|at| found.get(at).map(|it| it.as_str()));
        format!("{}{:0>2}", hundreds.unwrap_or("1"), rest.unwrap_or_default())
    });
    without_phrases(&text)
}

/// Turns phrases such as "half an hour" into amounts.
pub fn without_phrases(text: &str) -> String {
    let phrases = PHRASE_PATTERNS.iter().zip(PHRASES);
    phrases.fold(text.to_owned(), |text, (pattern, (_, amount))| pattern.replace_all(&text, amount).into_owned())
}

/// Rewrites each time or length that has a comma, a fraction or no leading zero. One that could mean two things, such as
/// "1,500 mm", loses its unit, so that it has no size.
pub fn as_decimals(text: &str) -> Cow<'_, str> {
    IN_PARTS.replace_all(text, |found: &Captures| {
        let (number, unit) = (&found["number"], &found["unit"]);
        let value = match number.split_once('/') {
            Some((above, below)) => above.parse::<f64>().ok().zip(below.parse::<f64>().ok()).map(|(a, b)| a / b),
            None => read_number(number, ""),
        };
        match value.filter(|it| it.is_finite()) {
            _ if found.name("list").is_some() || size_of("1", unit).is_none() => found[0].to_owned(),
            Some(value) => format!("{value} {unit}"),
            None => number.to_owned(),
        }
    })
}
