//! This file finds a sheet's header, and works out what each column is for.

use super::{MAX_HEADING_BYTES, MAX_TITLE_ROWS, Sheet, SheetError, SheetRow, column_letters};
use crate::{project::convert_unit, queue::Parameters, text};

/// The headings that name the job, in the order in which they are preferred.
const SAMPLE_HEADINGS: [&str; 3] = ["sample", "samplename", "sampleid"];
/// A heading that is this like a parameter's name is more likely a slip than a note.
const LIKENESS_OF_A_SLIP: f64 = 0.8;

/// A column that neither fills a parameter nor names the sample goes with the job as a note.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Column {
    pub heading: String,
    pub parameter: Option<String>,
    /// The unit that the heading names, as in "anneal (min)".
    pub unit: Option<String>,
    pub names_sample: bool,
}

/// A name without its case, spacing and punctuation.
fn bare(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The parameter that a heading names, and whatever unit follows the name.
fn parameter_in<'a>(heading: &'a str, parameters: &'a Parameters) -> Option<(&'a String, Option<&'a str>)> {
    let named = |name: &str| {
        let wanted = bare(name);
        parameters.get_key_value(name).or_else(|| parameters.iter().find(|(own, _)| bare(own) == wanted))
    };
    let in_brackets = || {
        let (name, unit) = heading.split_once(['(', '['])?;
        let (name, parameter) = named(name.trim())?;
        // Brackets after a name without a unit may hold anything, as in "tag (old)", so that column is a note.
        (!parameter.unit.is_empty()).then(|| (name, Some(unit.trim_end_matches([')', ']']).trim())))
    };
    let as_last_word = || {
        let (name, unit) = heading.rsplit_once([' ', '_', '/'])?;
        let (name, parameter) = named(name.trim_end_matches(" in"))?;
        convert_unit(1.0, unit, &parameter.unit).is_ok().then_some((name, Some(unit)))
    };
    named(heading).map(|(name, _)| (name, None)).or_else(in_brackets).or_else(as_last_word)
}

impl Sheet {
    /// The index of the header: the row near the top that names the most parameters. Of equals it is the widest, since
    /// a title can be a parameter's name too.
    pub(super) fn header(&self, parameters: &Parameters) -> Result<usize, SheetError> {
        let score = |row: &SheetRow| {
            let is_known =
                |text: &str| parameter_in(text, parameters).is_some() || SAMPLE_HEADINGS.contains(&bare(text).as_str());
            (row.cells.iter().filter(|cell| is_known(&cell.text)).count(), row.cells.len())
        };
        let rows = self.rows.iter().take(MAX_TITLE_ROWS + 1).map(score).enumerate();
        let best = rows.rev().max_by_key(|(_, score)| *score).filter(|(_, (known, _))| *known > 0);
        let (header, _) = best.ok_or_else(|| SheetError::NoHeader {
            wanted: text::list(["sample"].into_iter().chain(parameters.keys().map(String::as_str))),
        })?;
        // The rows under an earlier header are samples, and must not be passed over as a title.
        let is_header = |row: &&SheetRow| matches!(score(row), (known, width) if known >= 2 || known == width);
        match self.rows[..header.saturating_sub(1)].iter().find(is_header) {
            Some(first) => Err(SheetError::TwoHeaders { first: first.number, second: self.rows[header].number }),
            None => Ok(header),
        }
    }
}

pub(super) fn columns(header: &SheetRow, parameters: &Parameters) -> Result<Vec<Column>, SheetError> {
    let mut columns: Vec<Column> = Vec::new();
    for (index, heading) in header.cells.iter().map(|cell| &cell.text).enumerate() {
        if heading.len() > MAX_HEADING_BYTES {
            return Err(SheetError::LongHeading { column: column_letters(index) });
        }
        let mut column = Column { heading: heading.clone(), ..Column::default() };
        if let Some((name, unit)) = parameter_in(heading, parameters) {
            if let Some(first) = columns.iter().position(|earlier| earlier.parameter.as_ref() == Some(name)) {
                let (first, second) = (column_letters(first), column_letters(index));
                return Err(SheetError::TwoColumns { first, second, name: name.clone() });
            }
            let wanted = &parameters[name].unit;
            if unit.is_some_and(|unit| convert_unit(1.0, unit, wanted).is_err()) {
                let unit = format!("in {wanted}");
                return Err(SheetError::WrongUnit { heading: heading.clone(), name: name.clone(), unit });
            }
            column.parameter = Some(name.clone());
            column.unit = unit.map(str::to_owned);
        }
        columns.push(column);
    }
    let with_heading = |wanted: &&str| columns.iter().position(|column| bare(&column.heading) == *wanted);
    if let Some(sample) = SAMPLE_HEADINGS.iter().find_map(with_heading) {
        columns[sample].names_sample = true;
    }
    // Otherwise a misspelt heading would make its column a note, and every job would take the default.
    let without_column = parameters.keys().filter(|name| columns.iter().all(|it| it.parameter.as_ref() != Some(*name)));
    for name in without_column {
        let mut notes = columns.iter().filter(|column| column.parameter.is_none() && !column.names_sample);
        if let Some(column) = notes.find(|column| looks_like(&column.heading, name)) {
            return Err(SheetError::Misspelt { heading: column.heading.clone(), name: name.clone() });
        }
    }
    Ok(columns)
}

/// Whether a heading is nearly this name, or has it among its words.
fn looks_like(heading: &str, name: &str) -> bool {
    let (heading, name) = (heading.split(['(', '[']).next().unwrap_or_default(), bare(name));
    let words: Vec<String> = heading.split(|letter: char| !letter.is_alphanumeric()).map(bare).collect();
    let has_name = (1..=words.len()).flat_map(|count| words.windows(count)).any(|run| run.concat() == name);
    has_name || strsim::normalized_damerau_levenshtein(&bare(heading), &name) >= LIKENESS_OF_A_SLIP
}
