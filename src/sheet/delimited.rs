//! This file reads a sheet whose cells are set apart by commas, semicolons or tabs.

use csv::{Reader, ReaderBuilder, StringRecord};

use super::{MAX_TITLE_ROWS, Sheet, SheetCell, SheetError};
use crate::files::MAX_FILE_BYTES;

pub fn parse(text: &str) -> Result<Sheet, SheetError> {
    if text.len() as u64 > MAX_FILE_BYTES {
        return Err(SheetError::TooLarge);
    }
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    // If two fit equally well, the later one is used. So a single column is read with tabs and keeps its decimal
    // commas.
    let delimiter = [b',', b';', b'\t'].into_iter().max_by_key(|delimiter| rows_that_fit(&text, *delimiter));
    let mut sheet = Sheet { has_semicolons: delimiter == Some(b';'), ..Sheet::default() };
    let mut number = 0;
    for record in reader(&text, delimiter.unwrap_or_default()).records() {
        let record = record?;
        let written = &text[record.position().map_or(0, |position| position.byte() as usize)..];
        // The reader passes over empty lines, which a spreadsheet counts as rows.
        number += 1 + written.bytes().take_while(|byte| *byte == b'\n').count();
        sheet.push(number, record.iter().map(SheetCell::of_text).collect())?;
        // The reader also accepts a stray quote, and then puts the following rows into that cell.
        let is_quoted = |cell: &str| written.contains(&format!("\"{}\"", cell.replace('"', "\"\"")));
        if record.iter().any(|cell| cell.trim().contains('\n') && !is_quoted(cell)) {
            return Err(SheetError::OpenQuote { row: number });
        }
    }
    Ok(sheet)
}

fn reader(text: &str, delimiter: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes())
}

/// Counts how many of the first rows have the same width as a possible header, which has two or more cells, some text
/// and no numbers. Commas in a note or a number split only a few rows, and split them unevenly.
fn rows_that_fit(text: &str, delimiter: u8) -> usize {
    let rows: Vec<StringRecord> = reader(text, delimiter).into_records().flatten().take(2 * MAX_TITLE_ROWS).collect();
    let is_word = |cell: &str| cell.trim_start().starts_with(char::is_alphabetic);
    let could_be_header = |row: &&StringRecord| {
        row.len() > 1 && row.iter().any(is_word) && row.iter().all(|cell| cell.trim().parse::<f64>().is_err())
    };
    let as_wide = |header: &StringRecord| rows.iter().filter(|row| row.len() == header.len()).count();
    rows.iter().filter(could_be_header).map(as_wide).max().unwrap_or(0)
}
