//! Some columns could be meant in two ways, and a wrong guess would spoil every job. This file finds them.

use std::fmt;

use super::{Column, SheetRow, headings::bare, typed::yes_or_no};
use crate::{text, visible};

/// A column with one of these headings is a note, and nobody needs to be asked.
const NOTE_HEADINGS: [&str; 6] = ["note", "notes", "comment", "comments", "remark", "remarks"];

/// What the operator must say before the sheet's jobs may be added. The columns are given by their headings.
#[derive(Debug, Clone, PartialEq)]
pub enum Question {
    /// Does one of these columns fill one of these parameters?
    Unmatched { parameters: Vec<String>, columns: Vec<String> },
    /// Does this column choose the rows that run?
    YesOrNo { column: String },
}

impl Question {
    pub fn columns(&self) -> &[String] {
        match self {
            Self::Unmatched { columns, .. } => columns,
            Self::YesOrNo { column } => std::slice::from_ref(column),
        }
    }
}

impl fmt::Display for Question {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let headings = text::list(self.columns().iter().map(|heading| format!("\"{}\"", visible::in_row(heading))));
        match self {
            Self::Unmatched { parameters, columns } => {
                let fill = if columns.len() == 1 { "fills" } else { "fill" };
                write!(
                    formatter,
                    "There is no column for {}, and {headings} {fill} no parameter.",
                    text::list(parameters)
                )
            }
            Self::YesOrNo { .. } => {
                write!(formatter, "{headings} holds yes and no. Does it say which rows are to run?")
            }
        }
    }
}

/// `unfilled` are the parameters that have no column.
pub(super) fn questions(columns: &[Column], rows: &[SheetRow], unfilled: Vec<String>) -> Vec<Question> {
    let cells = |index: usize| rows.iter().map(move |row| row.text(index)).filter(|text| !text.is_empty());
    let is_open = |(index, column): &(usize, &Column)| {
        let is_settled = column.gives_value() || column.gives_units || column.role.is_some();
        !is_settled && !NOTE_HEADINGS.contains(&&*bare(&column.heading)) && cells(*index).next().is_some()
    };
    let open: Vec<_> = columns.iter().enumerate().filter(is_open).collect();
    let unmatched = (!unfilled.is_empty() && !open.is_empty()).then(|| Question::Unmatched {
        parameters: unfilled,
        columns: open.iter().map(|(_, column)| column.heading.clone()).collect(),
    });
    let switches = open.iter().filter(|(index, column)| is_switch(&column.heading, *index, rows));
    unmatched.into_iter().chain(switches.map(|(_, it)| Question::YesOrNo { column: it.heading.clone() })).collect()
}

/// Whether a column looks as if it switched rows on and off.
pub(super) fn is_switch(heading: &str, column: usize, rows: &[SheetRow]) -> bool {
    let cells = Vec::from_iter(rows.iter().map(|row| row.text(column)).filter(|text| !text.is_empty()));
    let answers = |wanted: bool| cells.iter().filter(|text| yes_or_no(text) == Some(wanted)).count();
    let (yes, no) = (answers(true), answers(false));
    let is_of_numbers = cells.iter().all(|text| text.starts_with(|letter: char| letter.is_ascii_digit()));
    // A column of counts can hold nothing but ones.
    let has_answers = if is_of_numbers {
        yes + no == cells.len() && yes > 0 && yes < rows.len()
    } else {
        2 * (yes + no) >= cells.len()
    };
    !cells.is_empty() && (heading.ends_with('?') || has_answers)
}
