//! This file reads a sheet from an Excel workbook. A cell is read as its user sees it, so a percentage stays one, and a
//! date never passes for a number.

use std::{collections::HashMap, io::Cursor};

use calamine::{Data, DataRef, Dimensions, Reader, SheetType, SheetVisible, Xlsx};

use super::{MAX_COLUMNS, Sheet, SheetCell, SheetError};
use crate::{files::MAX_FILE_BYTES, queue::MAX_JOBS, text};

type Workbook = Xlsx<Cursor<Vec<u8>>>;

/// Reads the first worksheet that is visible and not empty.
pub fn parse(bytes: Vec<u8>) -> Result<Sheet, SheetError> {
    let mut workbook = Xlsx::new(Cursor::new(bytes))?;
    let sheets = workbook.sheets_metadata().iter();
    let visible = sheets.filter(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet);
    let names: Vec<String> = visible.map(|sheet| sheet.name.clone()).collect();
    for name in &names {
        let sheet = worksheet(&mut workbook, name)?;
        if !sheet.rows.is_empty() {
            let remark = format!("The workbook has {} worksheets. Only \"{name}\" is read.", names.len());
            return Ok(Sheet { remark: (names.len() > 1).then_some(remark), ..sheet });
        }
    }
    Ok(Sheet::default())
}

/// The cells are read one by one. Reading the whole range would fill in every cell up to a stray one far away.
fn worksheet(workbook: &mut Workbook, name: &str) -> Result<Sheet, SheetError> {
    let mut formulas = formulas_without_values(workbook, name)?;
    let merged = workbook.merge_cells_by_sheet_name(name)?;
    let mut reader = workbook.worksheet_cells_reader(name)?;
    let (mut sheet, mut cells, mut number, mut bytes) = (Sheet::default(), Vec::new(), 0, 0);
    while let Some((cell, style)) = reader.next_cell_with_style_id()? {
        let format = reader.styles().get(style).and_then(|style| style.number_format.as_ref());
        let value = match formulas.remove(&cell.get_position()) {
            Some(formula) => SheetCell::of_text(&format!("={formula}")),
            None => shown(cell.get_value(), format.map_or("", |format| &format.format_code)),
        };
        let (row, column) = (cell.get_position().0 as usize + 1, cell.get_position().1 as usize);
        bytes += value.text.len() as u64;
        if value.text.is_empty() {
            continue;
        } else if column >= MAX_COLUMNS {
            return Err(SheetError::TooManyColumns { row });
        } else if bytes > MAX_FILE_BYTES {
            return Err(SheetError::TooLarge);
        } else if row != number {
            sheet.push(std::mem::replace(&mut number, row), std::mem::take(&mut cells))?;
        }
        cells.resize(cells.len().max(column + 1), SheetCell::default());
        cells[column] = value;
    }
    sheet.push(number, cells)?;
    for range in merged {
        bytes += fill_down(&mut sheet, range, MAX_FILE_BYTES - bytes)?;
    }
    Ok(sheet)
}

/// A workbook that a script wrote may never have been calculated. Such a cell must not pass for a blank.
fn formulas_without_values(workbook: &mut Workbook, name: &str) -> Result<HashMap<(u32, u32), String>, SheetError> {
    let (mut reader, mut formulas) = (workbook.worksheet_cells_reader(name)?, HashMap::new());
    while let Some(cell) = reader.next_cell_with_formula()? {
        formulas.extend(cell.formula.filter(|_| cell.value == DataRef::Empty).map(|formula| (cell.pos, formula)));
        if cell.pos.0 as usize > MAX_JOBS && formulas.len() > MAX_JOBS {
            return Err(SheetError::TooManyRows);
        }
    }
    Ok(formulas)
}

/// A cell that is merged over several rows shows its value for each of them. Returns how many bytes that adds.
fn fill_down(sheet: &mut Sheet, range: Dimensions, most_bytes: u64) -> Result<u64, SheetError> {
    let (top, bottom, column) = (range.start.0 as usize + 1, range.end.0 as usize + 1, range.start.1 as usize);
    let Ok(first) = sheet.rows.binary_search_by_key(&top, |row| row.number) else { return Ok(0) };
    let Some(value) = sheet.rows[first].cells.get(column).cloned() else { return Ok(0) };
    let mut bytes = 0;
    for row in sheet.rows[first + 1..].iter_mut().take_while(|row| row.number <= bottom) {
        bytes += value.text.len() as u64 + 1;
        if bytes > most_bytes {
            return Err(SheetError::TooLarge);
        }
        row.cells.resize(row.cells.len().max(column + 1), SheetCell::default());
        row.cells[column] = value.clone();
    }
    Ok(bytes)
}

/// The text that a format puts after a positive number, such as the unit in `0 "min"`. It is quoted or escaped.
fn suffix(format: &str) -> String {
    let (mut suffix, mut is_quoted, mut letters) = (String::new(), false, format.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => suffix.push(letter),
            '\\' => suffix.extend(letters.next()),
            // These two pad the cell with the character that follows them.
            '_' | '*' => _ = letters.next(),
            '0' | '#' | '?' => suffix.clear(),
            ';' => break,
            _ => {}
        }
    }
    suffix
}

/// A percent sign in a format multiplies the number by 100, unless it is quoted or escaped.
fn is_percentage(format: &str) -> bool {
    format.replace("\\%", "").split('"').step_by(2).any(|part| part.contains('%'))
}

fn shown(value: &DataRef, format: &str) -> SheetCell {
    let number = |number: f64| {
        // Excel shows 15 digits. Those beyond are left over from formulas, as in 0.1 + 0.2.
        let number: f64 = format!("{number:.14e}").parse().unwrap_or(number);
        let text =
            if is_percentage(format) { text::percent(number) } else { format!("{number} {}", suffix(format).trim()) };
        SheetCell { text: text.trim_end().to_owned(), is_number: true }
    };
    match value {
        DataRef::Int(whole) => number(*whole as f64),
        DataRef::Float(float) => number(*float),
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let seconds = (time.as_f64() * 86_400.0).round() as i64;
            SheetCell::of_text(&format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60))
        }
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            let text = format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}");
            SheetCell::of_text(text.trim_end_matches(" 00:00:00"))
        }
        other => SheetCell::of_text(&Data::from(other.clone()).to_string()),
    }
}
