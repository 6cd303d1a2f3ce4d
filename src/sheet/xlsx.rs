//! This file reads a sheet from an Excel workbook. A cell is read as its user sees it, so a percentage stays one, and a
//! date never passes for a number.

use std::io::Cursor;

use calamine::{Data, DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::{MAX_COLUMNS, Sheet, SheetCell, SheetError};
use crate::{files::MAX_FILE_BYTES, text};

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
    let mut reader = workbook.worksheet_cells_reader(name)?;
    let (mut sheet, mut cells, mut number, mut bytes) = (Sheet::default(), Vec::new(), 0, 0);
    while let Some((cell, style)) = reader.next_cell_with_style_id()? {
        let format = reader.styles().get(style).and_then(|style| style.number_format.as_ref());
        let value = shown(cell.get_value(), format.is_some_and(|format| is_percentage(&format.format_code)));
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
    sheet.push(number, cells).map(|()| sheet)
}

/// A percent sign in a format multiplies the number by 100, unless it is quoted or escaped.
fn is_percentage(format: &str) -> bool {
    format.replace("\\%", "").split('"').step_by(2).any(|part| part.contains('%'))
}

fn shown(value: &DataRef, is_percentage: bool) -> SheetCell {
    let number = |number: f64| {
        // Excel shows 15 digits. Those beyond are left over from formulas, as in 0.1 + 0.2.
        let number: f64 = format!("{number:.14e}").parse().unwrap_or(number);
        SheetCell { text: if is_percentage { text::percent(number) } else { number.to_string() }, is_number: true }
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
