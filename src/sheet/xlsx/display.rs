//! This file gives a workbook's cell the text that Excel displays. So an id keeps its zeros, a percentage stays one, and
//! a date never passes for a number.

use calamine::{Data, DataRef, Style};
use ssfmt::{DateSystem, FormatOptions, NumberFormat};

use crate::{
    panics,
    sheet::{
        SheetCell,
        numbers::{self, Written},
    },
    text,
};

/// Excel refuses a longer format.
const MAX_FORMAT_BYTES: usize = 1024;

pub fn uncalculated(formula: &str) -> SheetCell {
    let formula = format!("={formula}");
    let cure = "Open the workbook in Excel or LibreOffice and save it, or have the script write values";
    let fault = format!("the formula {} has not been calculated. {cure}", text::capped(formula.clone(), 60));
    SheetCell { fault: Some(fault), ..SheetCell::of_text(&formula) }
}

pub fn shown(value: &DataRef, style: Option<&Style>, counts_from_1904: bool) -> SheetCell {
    let date_system = if counts_from_1904 { DateSystem::Date1904 } else { DateSystem::Date1900 };
    let number = |number: f64| formatted(number, format_of(style), date_system);
    let cell = match value {
        DataRef::Int(whole) => number(*whole as f64),
        DataRef::Float(float) => number(*float),
        DataRef::DateTime(time) => number(time.as_f64()),
        DataRef::Bool(flag) => SheetCell::of_text(if *flag { "TRUE" } else { "FALSE" }),
        DataRef::Error(error) => SheetCell {
            fault: Some(format!("the cell holds the error {error}")),
            ..SheetCell::of_text(&error.to_string())
        },
        other => SheetCell::of_text(&Data::from(other.clone()).to_string()),
    };
    let is_struck = style.and_then(|style| style.font.as_ref()).is_some_and(|font| font.strikethrough);
    let struck = is_struck.then(|| "the cell is struck through. Remove its row, or the line".to_owned());
    SheetCell { fault: cell.fault.or(struck), ..cell }
}

/// None stands for General. Excel shows two of its formats in the reader's own way, so they get the one that all can read.
fn format_of(style: Option<&Style>) -> Option<&str> {
    let format = style?.number_format.as_ref()?;
    let code = match format.format_id {
        Some(14) => "yyyy-mm-dd",
        Some(22) => "yyyy-mm-dd hh:mm",
        _ => &format.format_code,
    };
    Some(code).filter(|code| !["", "general", "@"].contains(&&*code.to_lowercase()))
}

fn formatted(value: f64, code: Option<&str>, date_system: DateSystem) -> SheetCell {
    // Excel keeps 15 digits. Those beyond are left over from formulas, as in 0.1 + 0.2.
    let rounded: f64 = format!("{value:.14e}").parse().unwrap_or(value);
    let plain = SheetCell { is_number: true, ..SheetCell::of_text(&rounded.to_string()) };
    let Some(code) = code else { return plain };
    let apply = || {
        let format = NumberFormat::parse(Some(code).filter(|code| code.len() <= MAX_FORMAT_BYTES)?).ok()?;
        let text = format.try_format(rounded, &FormatOptions { date_system, ..FormatOptions::default() }).ok()?;
        let text = text.trim();
        let exact =
            if format.is_date_format() { exact_time(value, code) } else { Some(exact_number(rounded, text, &format)) };
        // A format can hide a value, such as a zero, which must not then pass for a blank.
        let text = Some(text).filter(|text| !text.is_empty()).unwrap_or(&plain.text);
        Some(SheetCell { is_number: true, exact: exact.filter(|exact| exact != text), ..SheetCell::of_text(text) })
    };
    panics::contain(apply).flatten().unwrap_or_else(|| {
        let fault =
            format!("the number format {} cannot be read. Give the cell another", text::capped(code.into(), 60));
        SheetCell { fault: Some(fault), ..plain }
    })
}

/// The number without the format's rounding, and with the unit that the format displays after it.
fn exact_number(value: f64, displayed: &str, format: &NumberFormat) -> String {
    let Some((written, unit)) = numbers::split(displayed) else { return value.to_string() };
    let value = if format.is_percentage() { text::shift_decimal(value, 2) } else { value };
    let displayed = match written {
        Written::Either { thousands, mark: ',', .. } => thousands,
        Written::Plain(number) | Written::Decimal(number, _) | Written::Either { decimal: number, .. } => number,
    };
    // A format can also divide by 1000, to display milliseconds as seconds. The unit then belongs to what is displayed.
    let is_rounded = (displayed - value).abs() <= (value.abs() / 2.0).max(0.5);
    text::quantity(if is_rounded { value } else { displayed }, unit)
}

/// A format that ends in seconds says what 01:30 means. One that ends in minutes is what Excel gives to any 1:30 that is
/// typed, so it says nothing.
fn exact_time(days: f64, code: &str) -> Option<String> {
    let (seconds, code) = ((days * 86_400_000.0).round() / 1000.0, code.to_lowercase());
    let displays_all = code.starts_with("[m") || code.starts_with("[s") || (code.starts_with("m") && seconds < 3600.0);
    (displays_all && code.contains('s') && !code.contains(['d', 'y'])).then(|| format!("{seconds} s"))
}
