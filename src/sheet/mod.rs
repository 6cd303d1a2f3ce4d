//! A sheet lists a night's samples, one on each row. This module reads one from a file or the clipboard, and turns its
//! rows into the jobs of a protocol.
//!
//! A [`Sheet`] holds the cells as the user wrote them. `headings` reads a column's name and unit, `columns` says what
//! each column is for, `typed` reads a cell as a parameter's value, and `jobs` puts them together. An ambiguous value
//! is refused, and `questions` asks the operator about an ambiguous column.

mod columns;
mod delimited;
mod durations;
mod headings;
mod jobs;
mod numbers;
mod questions;
mod typed;
mod xlsx;

use std::path::Path;

pub use columns::{Column, SAMPLE_NAME, remember_columns};
pub use jobs::SheetJobs;
pub use questions::Question;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use typed::{read_number, read_typed};

use crate::{
    files::{self, FileError},
    queue::{ColumnRoles, MAX_JOBS, ProtocolError},
};

/// Rows of title may stand above the header, up to this many.
const MAX_TITLE_ROWS: usize = 50;
const MAX_COLUMNS: usize = 200;
/// Every job keeps a copy of the headings of its notes.
const MAX_HEADING_BYTES: usize = 200;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sheet {
    /// What the window and the history call it, such as its file's name.
    pub name: String,
    /// The rows that are not blank.
    pub rows: Vec<SheetRow>,
    /// What the reader should know about how the file was read.
    pub remark: Option<String>,
    /// What the operator has said of this sheet's columns. It wins over what the protocol remembers.
    #[serde(default)]
    pub roles: ColumnRoles,
    /// Programs that put semicolons between cells mostly write decimal commas.
    has_semicolons: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SheetRow {
    /// The number that a spreadsheet gives the row, from 1.
    pub number: usize,
    pub cells: Vec<SheetCell>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SheetCell {
    /// What a spreadsheet displays.
    pub text: String,
    /// A workbook held it as a number, so a point in it can only be a decimal point.
    pub is_number: bool,
    /// The full number behind `text`, with its unit, if the cell's format rounds or pads it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exact: Option<String>,
    /// Why the cell cannot be used as a value. It can still be a note.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum SheetError {
    #[error("it has more than the limit of {MAX_JOBS} rows")]
    TooManyRows,
    #[error("row {row} has more than the limit of {MAX_COLUMNS} columns")]
    TooManyColumns { row: usize },
    #[error("its text is larger than the limit of {} MiB", files::MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("a quotation mark in row {row} is never closed, so the rows after it would be lost")]
    OpenQuote { row: usize },
    #[error(transparent)]
    Delimited(#[from] csv::Error),
    #[error("it is not a workbook that can be read ({0}). Save it again as .xlsx or CSV")]
    Workbook(Box<dyn std::error::Error + Send + Sync>),
    #[error("this kind of workbook cannot be read. Save it as .xlsx or CSV")]
    OtherWorkbook,
    #[error(transparent)]
    Protocol(#[from] ProtocolError),
    #[error("no row names the columns. The header needs {wanted}")]
    NoHeader { wanted: String },
    #[error("rows {first} and {second} both look like the header. Keep one, at the top")]
    TwoHeaders { first: usize, second: usize },
    #[error("the heading of column {column} is longer than the limit of {MAX_HEADING_BYTES} bytes")]
    LongHeading { column: String },
    #[error("there is no row below the header")]
    NoRows,
    #[error("no row is left, when only those with {wanted} under \"{heading}\" count")]
    NoRowsLeft { heading: String, wanted: &'static str },
    #[error("columns {first} and {second} are both for {name}. Remove or rename one")]
    TwoColumns { first: String, second: String, name: String },
    #[error("there is no column for {name}, which has no default")]
    NoColumn { name: String },
    #[error("the column \"{heading}\" does not give {name} in a unit that fits. {unit}")]
    WrongUnit { heading: String, name: String, unit: String },
}

impl Sheet {
    /// Whether a file's name says that it is a sheet.
    pub fn is_one(path: &Path) -> bool {
        matches!(extension(path).as_str(), "csv" | "tsv" | "txt" | "xlsx" | "xlsm" | "xls" | "ods")
    }

    pub fn read(path: &Path) -> Result<Self, FileError> {
        let sheet = match extension(path).as_str() {
            "xlsx" | "xlsm" => xlsx::parse(&files::read_bytes(path)?),
            "xls" | "xlsb" | "ods" | "numbers" => Err(SheetError::OtherWorkbook),
            _ => Self::parse(&files::read_text(path)?),
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy().into();
        sheet.map(|sheet| Self { name, ..sheet }).map_err(|error| FileError::new(path, error))
    }

    /// Reads CSV, TSV, or rows that were copied from a spreadsheet.
    pub fn parse(text: &str) -> Result<Self, SheetError> {
        delimited::parse(text)
    }

    /// Adds a row, unless it is blank.
    fn push(&mut self, number: usize, mut cells: Vec<SheetCell>) -> Result<(), SheetError> {
        cells.truncate(cells.iter().rposition(|cell| !cell.text.is_empty()).map_or(0, |last| last + 1));
        if cells.len() > MAX_COLUMNS {
            return Err(SheetError::TooManyColumns { row: number });
        }
        if !cells.is_empty() {
            self.rows.push(SheetRow { number, cells });
        }
        if self.rows.len() > MAX_JOBS + MAX_TITLE_ROWS + 1 { Err(SheetError::TooManyRows) } else { Ok(()) }
    }
}

impl SheetRow {
    pub fn text(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| &cell.text)
    }

    pub fn set(&mut self, column: usize, text: String) {
        self.cells.resize(self.cells.len().max(column + 1), SheetCell::default());
        self.cells[column] = SheetCell { text, ..SheetCell::default() };
    }
}

impl SheetCell {
    fn of_text(text: &str) -> Self {
        // A non-breaking space looks like a plain one, so it must not make two equal sample names differ.
        Self { text: text.trim().replace('\u{a0}', " "), ..Self::default() }
    }

    /// The text that a numeric parameter reads from this cell.
    pub fn as_number(&self) -> &str {
        self.exact.as_ref().unwrap_or(&self.text)
    }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The letters that a spreadsheet gives a column: A to Z, then AA.
pub fn column_letters(column: usize) -> String {
    let last = char::from(b'A' + (column % 26) as u8);
    if column < 26 { last.into() } else { format!("{}{last}", column_letters(column / 26 - 1)) }
}
