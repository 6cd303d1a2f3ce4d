//! This file gives a workbook's cell the text that Excel displays. So an id keeps its leading zeros, a percentage stays
//! a percentage, and a date is never mistaken for a number.

use calamine::{Data, DataRef, Style};
use ssfmt::{DateSystem, FormatOptions, NumberFormat, Section, ast::FormatPart};

use crate::{
    panics,
    project::is_unit,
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
        DataRef::Empty => SheetCell::default(),
        other => {
            let text = Data::from(other.clone()).to_string();
            let format = format_of(style).filter(|code| code.contains('@') && !text.is_empty()).and_then(parse);
            SheetCell::of_text(&format.and_then(|format| in_text_section(&text, &format)).unwrap_or(text))
        }
    };
    let is_struck = style.and_then(|style| style.font.as_ref()).is_some_and(|font| font.strikethrough);
    let struck = is_struck.then(|| "the cell is struck through. Remove its row, or the line".to_owned());
    SheetCell { fault: cell.fault.or(struck), ..cell }
}

/// The cell's format code, or None for General. Excel shows the date formats 14 and 22 according to the user's locale,
/// so ISO dates are used for them.
fn format_of(style: Option<&Style>) -> Option<&str> {
    let format = style?.number_format.as_ref()?;
    let code = match format.format_id {
        Some(14) => "yyyy-mm-dd",
        Some(22) => "yyyy-mm-dd hh:mm",
        _ => &format.format_code,
    };
    Some(code).filter(|code| !["", "general", "@"].contains(&&*code.to_lowercase()))
}

fn parse(code: &str) -> Option<NumberFormat> {
    panics::contain(|| NumberFormat::parse(Some(code).filter(|code| code.len() <= MAX_FORMAT_BYTES)?).ok())?
}

fn literal(part: &FormatPart) -> Option<&str> {
    if let FormatPart::Literal(text) | FormatPart::EscapedLiteral(text) = part { Some(text) } else { None }
}

/// Applies a format such as "LOT-"@. ssfmt does so only where that is the fourth section.
fn in_text_section(text: &str, format: &NumberFormat) -> Option<String> {
    let parts = format.sections().last().filter(|section| section.has_text_placeholder())?.parts.iter();
    Some(
        parts
            .filter_map(|part| if *part == FormatPart::TextPlaceholder { Some(text) } else { literal(part) })
            .collect(),
    )
}

fn formatted(value: f64, code: Option<&str>, date_system: DateSystem) -> SheetCell {
    // Excel keeps 15 digits. Those beyond are left over from formulas, as in 0.1 + 0.2.
    let rounded: f64 = format!("{value:.14e}").parse().unwrap_or(value);
    let plain = SheetCell { is_number: true, ..SheetCell::of_text(&rounded.to_string()) };
    let Some(code) = code else { return plain };
    let apply = || {
        let (format, options) = (parse(code)?, FormatOptions { date_system, ..FormatOptions::default() });
        let as_text = in_text_section(&plain.text, &format).filter(|_| format.sections().len() == 1);
        let text = as_text.or_else(|| format.try_format(rounded, &options).ok())?;
        // ssfmt leaves out the words after an exponent or a fraction.
        let loses_words =
            |part: &FormatPart| matches!(part, FormatPart::Scientific { .. } | FormatPart::Fraction { .. });
        let lost = format.sections().first().filter(|section| section.parts.iter().any(loses_words)).map(unit_of);
        let text = format!("{} {}", text.trim(), lost.filter(|words| !text.contains(words)).unwrap_or_default());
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

/// The words after a format's digits, or else those before them if they are a unit and a space.
fn unit_of(section: &Section) -> String {
    let is_number = |part: &FormatPart| {
        part.is_numeric_part() || matches!(part, FormatPart::TextPlaceholder | FormatPart::GeneralNumber)
    };
    let words = |parts: Option<&[FormatPart]>| parts.into_iter().flatten().filter_map(literal).collect::<String>();
    let (before, after) = (words(section.parts.split(is_number).next()), words(section.parts.rsplit(is_number).next()));
    let has_unit_before = after.trim().is_empty() && before.ends_with(' ') && is_unit(&before);
    if has_unit_before { before } else { after }.trim().trim_end_matches(')').to_owned()
}

/// The number without the format's rounding, and with the unit that the format displays.
fn exact_number(value: f64, displayed: &str, format: &NumberFormat) -> String {
    let value = if format.is_percentage() { text::shift_decimal(value, 2) } else { value };
    let of_format =
        || if format.is_percentage() { "%".into() } else { format.sections().first().map(unit_of).unwrap_or_default() };
    let Some((written, unit)) = numbers::split(displayed) else { return text::quantity(value, &of_format()) };
    let displayed = match written {
        Written::Either { thousands, mark: ',', .. } => thousands,
        Written::Plain(number) | Written::Decimal(number, _) | Written::Either { decimal: number, .. } => number,
    };
    // A format can also divide by 1000, to display milliseconds as seconds. The unit then belongs to what is displayed.
    let is_rounded = (displayed.abs() - value.abs()).abs() <= (value.abs() / 2.0).max(0.5);
    let unit = if unit.is_empty() { of_format() } else { unit.to_owned() };
    text::quantity(if is_rounded { value } else { displayed.copysign(value) }, &unit)
}

/// The exact duration that a cell holds. It is None for a date, and where Excel may have misread the user: Excel takes
/// a typed 1:30 as hours and minutes, though minutes and seconds may be meant.
fn exact_time(days: f64, code: &str) -> Option<String> {
    let (seconds, code) = ((days * 86_400_000.0).round() / 1000.0, code.to_lowercase());
    let marks: String = code.split('"').step_by(2).collect();
    let is_date = marks.contains(['d', 'y']) || marks.contains("am/pm") || !marks.contains(['h', 's', '[']);
    let (has_hours, has_seconds, is_elapsed) = (marks.contains('h'), marks.contains('s'), marks.starts_with('['));
    let (hours, minutes) = ((seconds / 3600.0).floor(), (seconds / 60.0).floor() % 60.0);
    match (marks.contains(':'), has_hours) {
        _ if is_date || seconds < 0.0 => None,
        (true, true) if !has_seconds && seconds % 60.0 == 0.0 && (is_elapsed || hours < 24.0) => None,
        (true, true) => Some(format!("{hours}:{minutes:02}:{:02}", (seconds % 60.0 * 1000.0).round() / 1000.0)),
        (true, false) if !is_elapsed && hours > 0.0 => None,
        _ => Some(format!("{seconds} s")),
    }
}
