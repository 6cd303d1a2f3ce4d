//! This file reads a number as people and spreadsheets write it: with a decimal point or comma, and perhaps with a
//! thousands separator.

use std::sync::LazyLock;

use regex::Regex;

/// The decimal mark that the other cells of a column show, if they show just one.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum DecimalMark {
    Point,
    Comma,
    /// A point is taken as decimal, as in a clean file. A comma could be either.
    #[default]
    ProbablyPoint,
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Written {
    Plain(f64),
    /// It has a mark that can only be decimal.
    Decimal(f64, char),
    /// It is written like 1,234 or 1.234.
    Either {
        decimal: f64,
        thousands: f64,
        mark: char,
    },
}

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let whole = r"[1-9][0-9]{0,2}(?:(?:\.[0-9]{3})+|(?:,[0-9]{3})+|(?:[\s'’][0-9]{3})+)|[0-9]*";
    let rest = r"(?<fraction>[.,][0-9]*)?(?<exponent>[eE][-+]?[0-9]+)?\s*(?<unit>(?:[^0-9.,]+\.?)?)";
    Regex::new(&format!(r"^(?<sign>[-+−])?(?<whole>{whole}){rest}$")).expect("a fixed pattern")
});

/// Splits a text into a number and whatever unit follows it.
pub fn split(text: &str) -> Option<(Written, &str)> {
    if let Ok(whole) = text.parse::<i32>() {
        return Some((Written::Plain(whole.into()), ""));
    }
    let found = NUMBER.captures(text)?;
    let part = |name| found.name(name).map_or("", |part| part.as_str());
    let (whole, fraction, exponent) = (part("whole"), part("fraction"), part("exponent"));
    let sign = if matches!(part("sign"), "" | "+") { "" } else { "-" };
    let parse = |digits: String| format!("{sign}{digits}{exponent}").parse::<f64>().ok().filter(|it| it.is_finite());
    let digits: String = whole.chars().filter(char::is_ascii_digit).collect();
    let marks: Vec<char> = whole.chars().filter(|mark| ".,".contains(*mark)).collect();
    let number = match (&marks[..], fraction.chars().next()) {
        (_, Some(mark)) if marks.contains(&mark) => return None,
        (_, Some(mark)) => Written::Decimal(parse(format!("{digits}.{}", &fraction[1..]))?, mark),
        (&[mark], None) if exponent.is_empty() => {
            Written::Either { decimal: parse(whole.replace(mark, "."))?, thousands: parse(digits)?, mark }
        }
        (&[mark], None) => Written::Decimal(parse(whole.replace(mark, "."))?, mark),
        _ => Written::Plain(parse(digits)?),
    };
    Some((number, part("unit").trim()))
}

impl DecimalMark {
    /// Works out a column's mark from its cells. `otherwise` applies if none of them shows it.
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>, otherwise: Self) -> Self {
        let mut marks = cells.filter_map(|text| match split(text)? {
            (Written::Decimal(_, mark), _) => Some(mark),
            _ => None,
        });
        match marks.next() {
            None => otherwise,
            Some(first) if marks.any(|mark| mark != first) => Self::Unknown,
            Some('.') => Self::Point,
            Some(_) => Self::Comma,
        }
    }
}

impl Written {
    /// The number, or both of its readings if it could be either.
    pub fn resolve(self, column: DecimalMark) -> Result<f64, (f64, f64)> {
        match (self, column) {
            (Self::Plain(number) | Self::Decimal(number, _), _) => Ok(number),
            (Self::Either { decimal, mark: '.', .. }, DecimalMark::Point | DecimalMark::ProbablyPoint)
            | (Self::Either { decimal, mark: ',', .. }, DecimalMark::Comma) => Ok(decimal),
            // The other mark could be a thousands separator or a typo. A wrong guess would be off by a factor of 1000.
            (Self::Either { decimal, thousands, .. }, _) => Err((decimal, thousands)),
        }
    }
}
