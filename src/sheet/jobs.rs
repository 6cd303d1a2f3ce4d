//! This file turns the rows of a sheet into the jobs of a protocol.

use std::fmt;

use super::{
    Column, Question, Sheet, SheetError, SheetRow, column_letters,
    columns::{columns, is_for_units},
    numbers::DecimalMark,
    questions::{is_switch, questions},
    typed::{Notation, TypedError, read_cell, yes_or_no},
};
use crate::{
    cell::Cell,
    project::{ParameterKind, is_unit},
    queue::{ColumnRole, JobDetails, MAX_JOBS, Parameters, Queue, Values, accept_value, show_value},
    text, visible,
};

/// The jobs that a sheet gives for one protocol. While a cell is bad or a question is open, none of them may be added.
#[derive(Debug, Clone, Default)]
pub struct SheetJobs {
    /// An index into the sheet's rows.
    pub header: usize,
    pub columns: Vec<Column>,
    /// One for each row below the header that is not left out.
    pub jobs: Vec<JobDetails>,
    /// The numbers of the rows that a yes/no column leaves out, in order.
    pub left_out: Vec<usize>,
    pub questions: Vec<Question>,
    pub bad_cells: Vec<BadCell>,
    /// What the operator should know, such as that a parameter has no column.
    pub remarks: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct BadCell {
    /// The row's number in a spreadsheet.
    pub row: usize,
    /// An index into the row's cells.
    pub column: usize,
    pub cause: String,
}

impl fmt::Display for BadCell {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let cause = visible::in_row(self.cause.trim_end_matches('.'));
        let stop = if cause.ends_with('?') { "" } else { "." };
        write!(formatter, "Row {}, column {}: {cause}{stop}", self.row, column_letters(self.column))
    }
}

struct RowReader<'a> {
    protocol: &'a Queue,
    cell: &'a Cell,
    parameters: &'a Parameters,
    columns: &'a [Column],
    marks: Vec<DecimalMark>,
    /// For each column, whether it has at least one yes and never says no.
    has_only_ticks: Vec<bool>,
    rows: &'a [SheetRow],
    /// The values of the parameters that have no column.
    common: Values,
}

impl Sheet {
    /// A parameter that has no column takes the value that `protocol` has for it, or else its default. A blank cell
    /// takes the default.
    pub fn jobs(&self, protocol: &Queue, cell: &Cell) -> Result<SheetJobs, SheetError> {
        let (parameters, mut roles) = (protocol.parameters()?, protocol.column_roles()?);
        roles.retain(|heading, _| !self.roles.contains_key(heading));
        roles.extend(self.roles.clone());
        let header = self.header(&parameters, &roles)?;
        let (columns, rows) =
            (columns(&self.rows[header], self.rows[..header].last(), &parameters, &roles)?, &self.rows[header + 1..]);
        match rows.len() {
            0 => return Err(SheetError::NoRows),
            1..=MAX_JOBS => {}
            _ => return Err(SheetError::TooManyRows),
        }
        let has_column = |name: &String| columns.iter().any(|column| column.parameter.as_ref() == Some(name));
        let unfilled: Vec<String> = parameters.keys().filter(|name| !has_column(name)).cloned().collect();
        let questions = questions(&columns, rows, unfilled.clone());
        let mut read =
            SheetJobs { header, questions, remarks: Vec::from_iter(self.remark.clone()), ..SheetJobs::default() };

        let (fallbacks, mut common) = (protocol.values_with_defaults(&parameters), Values::new());
        for name in unfilled {
            match fallbacks.get(&name) {
                Some(value) => _ = common.insert(name, value.clone()),
                None if read.questions.is_empty() => return Err(SheetError::NoColumn { name }),
                None => {}
            }
        }
        read.remarks.extend(common.iter().map(|(name, value)| {
            format!("There is no column for {name}, so every job takes {}.", show_value(&parameters[name], value))
        }));
        let chosen = choose_rows(&columns, rows, &mut read)?;
        read.remarks.extend(
            columns
                .iter()
                .enumerate()
                .flat_map(|(index, column)| remarks_on(column, index, rows, &chosen, &parameters)),
        );

        let usual = if self.has_semicolons { DecimalMark::Unknown } else { DecimalMark::ProbablyPoint };
        let mark = |(index, column): (usize, &Column)| {
            let cells = rows.iter().filter_map(|row| row.cells.get(index)).filter(|cell| !cell.is_number);
            DecimalMark::of(cells.filter(|_| column.parameter.is_some()).map(|cell| cell.text.trim()), usual)
        };
        let marks = columns.iter().enumerate().map(mark).collect();
        let says = |index: usize, answer: bool| rows.iter().any(|row| yes_or_no(row.text(index)) == Some(answer));
        let is_flag = |column: &Column| {
            column.parameter.as_ref().is_some_and(|name| parameters[name].kind == ParameterKind::Flag)
        };
        let has_only_ticks = columns
            .iter()
            .enumerate()
            .map(|(index, it)| is_flag(it) && says(index, true) && !says(index, false))
            .collect();
        let reader = RowReader {
            has_only_ticks,
            protocol,
            cell,
            parameters: &parameters,
            columns: &columns,
            marks,
            rows,
            common,
        };
        read.jobs = chosen.iter().map(|row| reader.job(row, &mut read.bad_cells)).collect();
        read.bad_cells.sort_by_key(|cell| cell.row);
        Ok(SheetJobs { columns, ..read })
    }
}

/// Says what is not plain from the sheet itself: how a column is read, and what its blanks stand for.
fn remarks_on(
    column: &Column,
    index: usize,
    rows: &[SheetRow],
    chosen: &[&SheetRow],
    parameters: &Parameters,
) -> Vec<String> {
    let heading = visible::in_row(&column.heading);
    let of_role = match (&column.role, &column.parameter) {
        (Some(ColumnRole::Note), _) if is_switch(&column.heading, index, rows) => {
            Some(format!("\"{heading}\" is only a note, so it leaves no row out."))
        }
        (Some(_), Some(name)) => {
            let unit = Some(column.unit.as_ref().unwrap_or(&parameters[name].unit)).filter(|unit| !unit.is_empty());
            Some(format!("\"{heading}\" fills {name}{}.", unit.map(|unit| format!(", in {unit}")).unwrap_or_default()))
        }
        _ => None,
    };
    let blanks = chosen.iter().filter(|row| row.text(index).trim().is_empty()).count();
    let of_blanks = column.parameter.as_ref().filter(|_| blanks > 0).and_then(|name| {
        let default = show_value(&parameters[name], parameters[name].default.as_ref()?);
        Some(format!(
            "\"{heading}\" is blank in {}, where {name} takes its default, {default}.",
            text::count(blanks, "row")
        ))
    });
    of_role.into_iter().chain(of_blanks).collect()
}

/// The rows that every yes/no column lets through. A blank counts as no.
fn choose_rows<'a>(
    columns: &[Column],
    rows: &'a [SheetRow],
    read: &mut SheetJobs,
) -> Result<Vec<&'a SheetRow>, SheetError> {
    let mut chosen = Vec::from_iter(rows);
    for (index, column) in columns.iter().enumerate() {
        let Some(keeps) = column.keeps() else { continue };
        let (heading, wanted) = (visible::in_row(&column.heading).to_string(), if keeps { "yes" } else { "no" });
        let is_left_out = |row: &mut &SheetRow| {
            let (text, fault) = (row.text(index).trim(), row.cells.get(index).and_then(|cell| cell.fault.clone()));
            let answer = if text.is_empty() { Some(false) } else { yes_or_no(text).filter(|_| fault.is_none()) };
            if answer.is_none() {
                let cause =
                    fault.unwrap_or_else(|| format!("\"{}\" is neither yes nor no", text::capped(text.into(), 60)));
                read.bad_cells.push(BadCell { row: row.number, column: index, cause });
            }
            answer == Some(!keeps)
        };
        let left_out: Vec<usize> = chosen.extract_if(.., is_left_out).map(|row| row.number).collect();
        if chosen.is_empty() {
            return Err(SheetError::NoRowsLeft { heading, wanted });
        }
        let count = text::count(left_out.len(), "row");
        read.remarks
            .push(format!("Only the rows with {wanted} under \"{heading}\" become jobs, which leaves out {count}."));
        read.left_out.extend(left_out);
    }
    read.left_out.sort();
    Ok(chosen)
}

impl RowReader<'_> {
    /// The first cell that is not empty, if it marks the row as a total. A sum of tags could pass for a tag.
    fn total_label(&self, row: &SheetRow) -> Option<usize> {
        const LABELS: [&str; 8] = ["total", "totals", "grand total", "subtotal", "sum", "summe", "average", "mean"];
        let first = row.cells.iter().position(|cell| !cell.text.is_empty())?;
        let is_value = self.columns.get(first).is_some_and(|column| column.parameter.is_some() && !column.names_sample);
        let is_label = |text: &str| LABELS.contains(&text.trim_end_matches(':').to_lowercase().as_str());
        let begins_with_label = |row: &SheetRow| row.text(first).split(' ').next().is_some_and(is_label);
        // "Total RNA 2" is a sample if other rows begin the same way. "Total (24)" is a total if only the last row
        // does.
        let is_foot = || self.rows.iter().rev().enumerate().all(|(index, it)| begins_with_label(it) == (index == 0));
        let is_last = self.rows.last().is_some_and(|last| last.number == row.number) && self.rows.len() > 1;
        (!is_value && (is_label(row.text(first)) || (is_last && is_foot()))).then_some(first)
    }

    fn job(&self, row: &SheetRow, bad_cells: &mut Vec<BadCell>) -> JobDetails {
        let mut refuse = |column, cause| bad_cells.push(BadCell { row: row.number, column, cause });
        let (mut job, mut has_value) = (JobDetails { values: self.common.clone(), ..JobDetails::default() }, false);
        for (index, column) in self.columns.iter().enumerate() {
            let cell = row.cells.get(index);
            let text = row.text(index).trim();
            has_value |= !text.is_empty() && column.gives_value();
            if let Some(fault) = cell.and_then(|cell| cell.fault.clone()).filter(|_| column.gives_value()) {
                refuse(index, fault);
                continue;
            }
            if column.names_sample {
                job.sample = text.to_owned();
            }
            let Some(name) = &column.parameter else {
                if is_for_units(column) && !column.gives_units && is_unit(text) {
                    refuse(
                        index,
                        "it is not clear whose unit this is. Put this column just after that of its numbers".into(),
                    );
                } else if !text.is_empty() && !column.names_sample && !column.gives_units {
                    job.notes.push((column.heading.clone(), text.to_owned()));
                }
                continue;
            };
            let parameter = &self.parameters[name];
            let is_numeric = matches!(parameter.kind, ParameterKind::Number | ParameterKind::Integer);
            let text = cell.filter(|_| is_numeric).map_or(text, |cell| cell.as_number().trim());
            let mark = if cell.is_some_and(|cell| cell.is_number) { DecimalMark::Point } else { self.marks[index] };
            let own_unit =
                self.columns.get(index + 1).filter(|next| next.gives_units).map(|_| row.text(index + 1).trim());
            let notation = Notation { mark, unit: own_unit.filter(|unit| !unit.is_empty()).or(column.unit.as_deref()) };
            let value = match &parameter.default {
                Some(default) if text.is_empty() && *default == true && self.has_only_ticks[index] => {
                    Err(TypedError::BlankAmongTicks)
                }
                Some(default) if text.is_empty() => accept_value(parameter, default).map_err(TypedError::from),
                _ => read_cell(text, parameter, notation, self.protocol, self.cell),
            };
            match value {
                Ok(value) => _ = job.values.insert(name.clone(), value),
                Err(error) => refuse(index, format!("{name} {error}")),
            }
        }
        // A decimal comma without quotes splits its cell in two, and moves every cell after it.
        if let Some(extra) = (self.columns.len()..row.cells.len()).find(|index| !row.text(*index).is_empty()) {
            let text = text::capped(row.text(extra).to_owned(), 60);
            refuse(extra, format!("\"{text}\" has no heading. If a comma split a cell, put that cell in quotes"));
        } else if let Some(column) = self.total_label(row) {
            refuse(column, "this row looks like a total and not a sample. Remove it, or give it another name".into());
        } else if !has_value && job.values.len() == self.parameters.len() {
            refuse(0, "this row has neither a sample nor a value. Remove it, or fill it in".into());
        }
        let in_order = self.parameters.keys().filter_map(|name| job.values.shift_remove_entry(name));
        JobDetails { values: in_order.collect(), ..job }
    }
}
