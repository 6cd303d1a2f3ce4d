//! This file reads the flags that say what a sheet's columns are for, and asks for them where they are needed.

use std::path::Path;

use crate::{
    cli::{Unusable, args::ColumnFlags, output::hints::quoted},
    queue::{ColumnRole, ColumnRoles, Parameters},
    sheet::{Column, Question, SAMPLE_NAME, Sheet},
    text, visible,
};

pub fn read_sheet(path: &Path, flags: &ColumnFlags) -> Result<Sheet, Unusable> {
    let mut sheet = Sheet::read(path)?;
    let maps = flags.map.iter().map(|flag| {
        let (heading, name) = flag.rsplit_once('=').ok_or_else(|| format!("--map {flag}: write it as HEADING=NAME"))?;
        Ok((heading, ColumnRole::Fills(name.trim().into())))
    });
    let notes = flags.note.iter().map(|heading| (heading.as_str(), ColumnRole::Note));
    let filters = flags.only.iter().map(|flag| match flag.rsplit_once('=') {
        Some((heading, answer)) if answer.eq_ignore_ascii_case("no") => (heading, ColumnRole::OnlyNo),
        Some((heading, answer)) if answer.eq_ignore_ascii_case("yes") => (heading, ColumnRole::OnlyYes),
        _ => (flag.as_str(), ColumnRole::OnlyYes),
    });
    for (heading, role) in maps.collect::<Result<Vec<_>, String>>()?.into_iter().chain(notes).chain(filters) {
        if sheet.roles.insert(heading.trim().into(), role).is_some() {
            return Err(format!("the flags name the column \"{heading}\" twice").into());
        }
    }
    Ok(sheet)
}

/// Refuses a flag that names no parameter.
pub fn check_names(roles: &ColumnRoles, parameters: &Parameters) -> Result<(), String> {
    let is_unknown = |name: &String| name != SAMPLE_NAME && !parameters.contains_key(name);
    roles.iter().try_for_each(|(heading, role)| match role {
        ColumnRole::Fills(name) if is_unknown(name) => {
            let known = text::list(parameters.keys());
            Err(format!("--map {heading}={name}: there is no parameter \"{name}\". The queue has {known}"))
        }
        _ => Ok(()),
    })
}

/// Refuses a flag that names no column. A misspelt `--only` would run every row.
pub fn check_headings(roles: &ColumnRoles, columns: &[Column]) -> Result<(), String> {
    let unknown = roles.keys().find(|heading| !columns.iter().any(|column| column.is_called(heading)));
    unknown.map_or(Ok(()), |heading| {
        let known = text::list(columns.iter().map(|column| format!("\"{}\"", visible::in_row(&column.heading))));
        Err(format!("it has no column \"{heading}\". Its columns are {known}"))
    })
}

/// The question, and the flags that answer it.
pub fn with_answers(question: &Question) -> String {
    let notes =
        Vec::from_iter(question.columns().iter().map(|heading| format!("--note {}", quoted(heading)))).join(" ");
    match question {
        Question::Unmatched { parameters, columns } => {
            let heading = if let [only] = &columns[..] { only } else { "HEADING" };
            let name = if let [only] = &parameters[..] { only } else { "NAME" };
            let map = quoted(&format!("{heading}={name}"));
            format!(
                "{question}\n  To fill it from a column: --map {map}\n  To give every job one value: --set {name}=VALUE\n  To keep notes, and use the default: {notes}"
            )
        }
        Question::YesOrNo { column } => {
            let (yes, no) = (quoted(column), quoted(&format!("{column}=no")));
            format!(
                "{question}\n  To run the rows with yes: --only {yes}\n  To run the others: --only {no}\n  To run them all: {notes}"
            )
        }
    }
}
