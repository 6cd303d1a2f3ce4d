//! This file reads a queue together with its `--set` and `--sheet` flags.

use std::path::Path;

use super::columns;
use crate::{
    cell::Cell,
    cli::{Unusable, args::Filling, output::tell, read_queue},
    files::FileError,
    queue::{ColumnRoles, JobDetails, Queue, Values},
    sheet::{Question, read_typed},
    text,
};

const MOST_BAD_CELLS_LISTED: usize = 50;

pub struct Input {
    /// The queue, with the values of `--set`.
    pub queue: Queue,
    /// A job for each row of the sheet, if one was given.
    pub jobs: Option<Vec<JobDetails>>,
    /// What the flags say of the sheet's columns.
    pub roles: ColumnRoles,
}

pub fn read_input(path: &Path, filling: &Filling, cell: &Cell) -> Result<Input, Unusable> {
    let mut queue = read_queue(path)?;
    if filling.sheet.is_some() || !filling.set.is_empty() {
        queue.parameters().map_err(|error| FileError::new(path, error))?;
    }
    let set = read_set(&filling.set, &queue, cell)?;
    queue.values.extend(set.clone());
    let Some(sheet_path) = &filling.sheet else { return Ok(Input { queue, jobs: None, roles: ColumnRoles::new() }) };
    let in_sheet = |cause: &dyn ToString| FileError::new(sheet_path, cause.to_string());
    let sheet = columns::read_sheet(sheet_path, &filling.columns)?;
    columns::check_names(&sheet.roles, &queue.parameters()?)?;
    let mut read = sheet.jobs(&queue, cell).map_err(|error| in_sheet(&error))?;
    columns::check_headings(&sheet.roles, &read.columns).map_err(|error| in_sheet(&error))?;
    if let Some(name) = read.columns.iter().filter_map(|it| it.parameter.as_ref()).find(|name| set.contains_key(*name))
    {
        return Err(in_sheet(&format!("it has a column for {name}, which --set gives too. Leave one out")).into());
    }
    read.questions.retain_mut(|question| match question {
        Question::Unmatched { parameters, .. } => {
            parameters.retain(|name| !set.contains_key(name));
            !parameters.is_empty()
        }
        Question::YesOrNo { .. } => true,
    });
    read.questions.iter().for_each(|question| columns::with_answers(question).lines().for_each(tell));
    if !read.questions.is_empty() {
        return Err(in_sheet(&"its columns could be meant in more than one way, so no job was made").into());
    }
    read.bad_cells.iter().take(MOST_BAD_CELLS_LISTED).for_each(tell);
    if !read.bad_cells.is_empty() {
        return Err(
            in_sheet(&format!("it has {}, so no job was made", text::count(read.bad_cells.len(), "bad cell"))).into()
        );
    }
    read.remarks.iter().for_each(tell);
    Ok(Input { queue, jobs: Some(read.jobs), roles: sheet.roles })
}

fn read_set(flags: &[String], queue: &Queue, cell: &Cell) -> Result<Values, Unusable> {
    let mut values = Values::new();
    for flag in flags {
        let parameters = queue.parameters()?;
        let (name, typed) = flag.split_once('=').ok_or_else(|| format!("--set {flag}: write it as NAME=VALUE"))?;
        let (name, parameter) = parameters.get_key_value(name.trim()).ok_or_else(|| {
            let known = if parameters.is_empty() { "none".into() } else { text::list(parameters.keys()) };
            format!("--set {flag}: there is no parameter \"{name}\". The queue has {known}")
        })?;
        let value =
            read_typed(typed, parameter, queue, cell).map_err(|error| format!("--set {flag}: {name} {error}"))?;
        if values.insert(name.clone(), value).is_some() {
            return Err(format!("--set gives {name} twice").into());
        }
    }
    Ok(values)
}
