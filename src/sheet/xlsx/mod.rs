//! This module reads a sheet from an Excel workbook, as its user sees it. `display` applies a cell's format, and
//! `package` reads what calamine does not tell: what is hidden, and whether the formulas were calculated.

mod display;
mod package;

use std::{collections::HashMap, io::Cursor};

use calamine::{DataRef, Dimensions, Reader, SheetType, SheetVisible, Xlsx};

use super::{MAX_COLUMNS, Sheet, SheetCell, SheetError, column_letters};
use crate::{files::MAX_FILE_BYTES, queue::MAX_JOBS, text};
use package::{Hidden, Package};

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

impl From<calamine::XlsxError> for SheetError {
    fn from(error: calamine::XlsxError) -> Self {
        Self::Workbook(error.into())
    }
}

/// Reads the first worksheet that is visible and not empty.
pub fn parse(bytes: &[u8]) -> Result<Sheet, SheetError> {
    let mut workbook = Xlsx::new(Cursor::new(bytes))?;
    let mut package = Package::open(bytes).map_err(SheetError::Workbook)?;
    let sheets = workbook.sheets_metadata().iter();
    let visible = sheets.filter(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet);
    let names: Vec<String> = visible.map(|sheet| sheet.name.clone()).collect();
    for name in &names {
        let mut sheet = worksheet(&mut workbook, name, package.awaits_calculation)?;
        if !sheet.rows.is_empty() {
            let of_others =
                format!("The workbook has {} worksheets. Only \"{name}\" is read, since it comes first.", names.len());
            let mut remarks = Vec::from_iter((names.len() > 1).then_some(of_others));
            remarks.extend(leave_out(&mut sheet, &package.hidden_in(name).map_err(SheetError::Workbook)?));
            return Ok(Sheet { remark: (!remarks.is_empty()).then(|| remarks.join(" ")), ..sheet });
        }
    }
    Ok(Sheet::default())
}

/// Removes the hidden rows, and says what was hidden. A hidden column stays, since people hide those that only feed a
/// machine.
fn leave_out(sheet: &mut Sheet, hidden: &Hidden) -> Vec<String> {
    let rows = sheet.rows.extract_if(.., |row| hidden.rows.contains(&row.number)).count();
    let is_used = |column: &&usize| sheet.rows.iter().any(|row| !row.text(**column).is_empty());
    let columns = text::list(hidden.columns.iter().filter(is_used).map(|column| column_letters(*column)));
    let of_rows = (rows > 0)
        .then(|| format!("Hidden or filtered in the workbook, and so left out: {}.", text::count(rows, "row")));
    let of_columns =
        (!columns.is_empty()).then(|| format!("Hidden in the workbook, but read all the same: column {columns}."));
    of_rows.into_iter().chain(of_columns).collect()
}

/// The cells are read one by one. Reading the whole range would fill in every cell up to a stray one far away.
fn worksheet(workbook: &mut Workbook, name: &str, awaits_calculation: bool) -> Result<Sheet, SheetError> {
    let mut formulas = uncalculated_formulas(workbook, name, awaits_calculation)?;
    let (merged, counts_from_1904) = (workbook.merge_cells_by_sheet_name(name)?, workbook.has_1904_epoch());
    let mut reader = workbook.worksheet_cells_reader(name)?;
    let (mut sheet, mut cells, mut number, mut bytes) = (Sheet::default(), Vec::new(), 0, 0);
    while let Some((cell, style)) = reader.next_cell_with_style_id()? {
        let value = match formulas.remove(&cell.get_position()) {
            Some(formula) => display::uncalculated(&formula),
            None => display::shown(cell.get_value(), reader.styles().get(style), counts_from_1904),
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

/// Finds the formulas whose saved result cannot be trusted. A script that writes a workbook leaves a formula's result
/// out, or saves 0 or an old result and asks Excel to recalculate.
fn uncalculated_formulas(
    workbook: &mut Workbook,
    name: &str,
    awaits_calculation: bool,
) -> Result<HashMap<(u32, u32), String>, SheetError> {
    let (mut reader, mut formulas) = (workbook.worksheet_cells_reader(name)?, HashMap::new());
    while let Some(cell) = reader.next_cell_with_formula()? {
        let is_uncalculated = awaits_calculation || cell.value == DataRef::Empty;
        formulas.extend(cell.formula.filter(|_| is_uncalculated).map(|formula| (cell.pos, formula)));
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
