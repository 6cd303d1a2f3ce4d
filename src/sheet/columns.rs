//! This file finds a sheet's header, and works out what each column is for.

use std::path::Path;

use super::{
    MAX_HEADING_BYTES, MAX_TITLE_ROWS, Sheet, SheetError, SheetRow, column_letters,
    headings::{bare, fits, parameter_in, unit_in},
};
use crate::{
    files::{self, FileError},
    queue::{ColumnRole, ColumnRoles, Edit, Parameters, Queue, is_same_heading},
    text,
};

/// What a column fills if it names the job.
pub const SAMPLE_NAME: &str = "sample";
/// The headings that name the job, in the order in which they are preferred.
const SAMPLE_HEADINGS: [&str; 3] = [SAMPLE_NAME, "samplename", "sampleid"];

/// A column that neither fills a parameter nor names the sample goes with the job as a note.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Column {
    /// Its heading, or its letters if it has none.
    pub heading: String,
    pub parameter: Option<String>,
    /// The unit that the heading names, as in "anneal (min)".
    pub unit: Option<String>,
    pub names_sample: bool,
    /// It gives the unit of each number in the column to its left.
    pub gives_units: bool,
    /// What the operator has said of it, now or for an earlier sheet.
    pub role: Option<ColumnRole>,
}

impl Column {
    pub fn gives_value(&self) -> bool {
        self.parameter.is_some() || self.names_sample
    }

    /// The answer that a row must have in this column to become a job, if the column chooses rows.
    pub fn keeps(&self) -> Option<bool> {
        match self.role.as_ref()? {
            ColumnRole::OnlyYes => Some(true),
            ColumnRole::OnlyNo => Some(false),
            ColumnRole::Fills(_) | ColumnRole::Note => None,
        }
    }

    /// Whether a person who writes `heading` means this column.
    pub fn is_called(&self, heading: &str) -> bool {
        is_same_heading(&self.heading, heading)
    }
}

/// The role that was last given to this heading. One that names a parameter which is gone no longer counts.
fn role_of<'a>(heading: &str, roles: &'a ColumnRoles, parameters: &Parameters) -> Option<&'a ColumnRole> {
    let (_, role) = roles.iter().rev().find(|(own, _)| is_same_heading(own, heading))?;
    let is_stale = matches!(role, ColumnRole::Fills(name) if name != SAMPLE_NAME && !parameters.contains_key(name));
    (!is_stale).then_some(role)
}

/// Adds the roles to a protocol's file, unless it has them already.
pub fn remember_columns(protocol: &Path, roles: ColumnRoles) -> Result<(), FileError> {
    let mut queue = files::read_with(protocol, Queue::parse)?;
    let before = queue.column_roles().map_err(|error| FileError::new(protocol, error))?;
    queue.apply(Edit::RememberColumns(roles));
    if queue.column_roles().is_ok_and(|after| after == before) {
        Ok(())
    } else {
        files::write_atomically(protocol, queue.to_text())
    }
}

impl Sheet {
    /// The index of the header, which is the row near the top that has the most known headings. If two rows have as
    /// many, the wider is used, since a title can be a parameter's name too.
    pub(super) fn header(&self, parameters: &Parameters, roles: &ColumnRoles) -> Result<usize, SheetError> {
        let is_known = |text: &str| {
            let has_role = || role_of(text, roles, parameters).is_some();
            text.len() <= MAX_HEADING_BYTES
                && (parameter_in(text, parameters).is_some() || SAMPLE_HEADINGS.contains(&&*bare(text)) || has_role())
        };
        let score = |row: &SheetRow| (row.cells.iter().filter(|cell| is_known(&cell.text)).count(), row.cells.len());
        let top = &self.rows[..self.rows.len().min(MAX_TITLE_ROWS + 1)];
        let best = top.iter().map(score).enumerate().rev().max_by_key(|(_, score)| *score);
        let header = best.filter(|(_, (known, _))| *known > 0).map(|(index, _)| index).or_else(|| first_of_words(top));
        let header = header.ok_or_else(|| SheetError::NoHeader {
            wanted: text::list([SAMPLE_NAME].into_iter().chain(parameters.keys().map(String::as_str))),
        })?;
        // The rows under an earlier header are samples, and must not be passed over as a title.
        let is_header = |row: &&SheetRow| matches!(score(row), (known, width) if known >= 2 || known == width);
        match self.rows[..header.saturating_sub(1)].iter().find(is_header) {
            Some(first) => Err(SheetError::TwoHeaders { first: first.number, second: self.rows[header].number }),
            None => Ok(header),
        }
    }
}

/// The first of the widest rows, if no cell of it starts with a digit. The operator then has to say what its columns
/// are.
fn first_of_words(rows: &[SheetRow]) -> Option<usize> {
    let width = rows.iter().map(|row| row.cells.len()).max()?;
    let first = rows.iter().position(|row| row.cells.len() == width)?;
    let is_word = |text: &str| text.is_empty() || !text.starts_with(|letter: char| letter.is_ascii_digit());
    rows[first].cells.iter().all(|cell| is_word(&cell.text)).then_some(first)
}

impl SheetRow {
    /// What a column is called, if this row is the header.
    pub fn heading(&self, column: usize) -> String {
        Some(self.text(column)).filter(|text| !text.is_empty()).map_or_else(|| column_letters(column), str::to_owned)
    }
}

/// `above` is the row just above the header, which may give units.
pub(super) fn columns(
    header: &SheetRow,
    above: Option<&SheetRow>,
    parameters: &Parameters,
    roles: &ColumnRoles,
) -> Result<Vec<Column>, SheetError> {
    let mut columns: Vec<Column> = Vec::new();
    for index in 0..header.cells.len() {
        if header.text(index).len() > MAX_HEADING_BYTES {
            return Err(SheetError::LongHeading { column: column_letters(index) });
        }
        let mut column = column(header, index, parameters, roles)?;
        let parameter_of =
            |column: &Column| parameters.get(column.parameter.as_ref()?).filter(|it| !it.unit.is_empty());
        let unit_above = above.map(|row| row.text(index).trim_matches(['(', ')', '[', ']']));
        let unit_above = unit_above.filter(|unit| parameter_of(&column).is_some_and(|parameter| fits(unit, parameter)));
        column.unit = column.unit.or(unit_above.map(str::to_owned));
        column.gives_units = is_for_units(&column) && columns.last().and_then(parameter_of).is_some();
        let is_twin = |earlier: &Column| match &column.parameter {
            Some(name) => earlier.parameter.as_ref() == Some(name),
            None => column.names_sample && earlier.names_sample,
        };
        if let Some(first) = columns.iter().position(is_twin) {
            let (first, second) = (column_letters(first), column_letters(index));
            return Err(SheetError::TwoColumns { first, second, name: column.parameter.unwrap_or(SAMPLE_NAME.into()) });
        }
        columns.push(column);
    }
    let with_heading = |wanted: &&str| columns.iter().position(|it| it.role.is_none() && bare(&it.heading) == *wanted);
    if let Some(sample) = SAMPLE_HEADINGS.iter().find_map(with_heading)
        && !columns.iter().any(|column| column.names_sample)
    {
        columns[sample].names_sample = true;
    }
    Ok(columns)
}

/// Whether its heading says that it holds units, and the operator has not said otherwise.
pub(super) fn is_for_units(column: &Column) -> bool {
    let words = bare(&column.heading);
    !column.gives_value() && column.role.is_none() && (words.ends_with("unit") || words.ends_with("units"))
}

fn column(header: &SheetRow, index: usize, parameters: &Parameters, roles: &ColumnRoles) -> Result<Column, SheetError> {
    let (written, heading) = (header.text(index), header.heading(index));
    let role = role_of(&heading, roles, parameters);
    let filled = match role {
        Some(ColumnRole::Fills(name)) => {
            parameters.get(name).map(|parameter| (name, unit_in(written, name, parameter)))
        }
        Some(ColumnRole::Note | ColumnRole::OnlyYes | ColumnRole::OnlyNo) => None,
        None => parameter_in(written, parameters),
    };
    if let Some((name, Some(unit))) = filled
        && !fits(unit, &parameters[name])
    {
        let wanted = &parameters[name].unit;
        let unit = if wanted.is_empty() {
            "It takes no unit".into()
        } else {
            format!("End the heading with the column's unit in brackets, such as ({wanted})")
        };
        return Err(SheetError::WrongUnit { heading, name: name.clone(), unit });
    }
    Ok(Column {
        heading,
        parameter: filled.map(|(name, _)| name.clone()),
        unit: filled.and_then(|(_, unit)| unit).map(str::to_owned),
        names_sample: matches!(role, Some(ColumnRole::Fills(name)) if name == SAMPLE_NAME),
        gives_units: false,
        role: role.cloned(),
    })
}
