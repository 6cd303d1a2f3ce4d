//! In a list, a protocol's set-up and its clean-up are jobs of their own, before and after the others.

use std::sync::Arc;

use serde_json::Value;

use super::{JobDetails, Queue, Row, Values};
use crate::steps::{DISABLED, ProtocolPart, with_placeholders_in_text};

#[derive(Debug, thiserror::Error)]
#[error("The set-up or the clean-up uses ${0}, and runs only once, so every job needs the same value for that.")]
pub struct DifferingValue(pub String);

impl Queue {
    /// The row of its set-up or its clean-up.
    pub fn row_of(&self, part: ProtocolPart) -> Option<&Arc<Row>> {
        let mut enabled = self.rows.iter().filter(|row| !row.disabled);
        if part == ProtocolPart::SetUp { enabled.next() } else { enabled.next_back() }.filter(|row| row.part() == part)
    }

    /// The jobs with the set-up before them and the clean-up after them, where the protocol has those.
    pub fn with_set_up_and_clean_up(&self, jobs: Vec<JobDetails>) -> Result<Vec<JobDetails>, DifferingValue> {
        let parameters = self.parameters().unwrap_or_default();
        let own_job = |part| {
            self.row_of(part)
                .map(|row| {
                    let values_of =
                        |job: &JobDetails| self.with_values(job.values.clone()).values_with_defaults(&parameters);
                    let (used, mut values) = (placeholders_in([row]), jobs.first().map(values_of).unwrap_or_default());
                    values.retain(|name, _| used.contains(name));
                    let differing =
                        |other: Values| used.iter().find(|name| other.get(*name) != values.get(*name)).cloned();
                    match jobs.iter().filter(|_| !used.is_empty()).map(values_of).find_map(differing) {
                        Some(name) => Err(DifferingValue(name)),
                        None => Ok(JobDetails { values, part: Some(part), ..JobDetails::default() }),
                    }
                })
                .transpose()
        };
        let (set_up, clean_up) = (own_job(ProtocolPart::SetUp)?, own_job(ProtocolPart::CleanUp)?);
        let has_main = self.rows.iter().any(|row| !row.disabled && row.part() == ProtocolPart::Main);
        if (set_up.is_none() && clean_up.is_none()) || !has_main || jobs.iter().all(JobDetails::runs_once) {
            return Ok(jobs);
        }
        let main = jobs.into_iter().filter(|job| !job.runs_once());
        Ok(set_up
            .into_iter()
            .chain(main.map(|job| JobDetails { part: Some(ProtocolPart::Main), ..job }))
            .chain(clean_up)
            .collect())
    }

    /// The queue that a job runs. The rows of the other parts are disabled, so that the rest keep their numbers.
    pub fn of_job(&self, job: &JobDetails) -> Self {
        let mut queue = self.with_values(job.values.clone());
        let Some(part) = job.part else { return queue };
        let own = [ProtocolPart::SetUp, ProtocolPart::CleanUp].map(|part| self.row_of(part).map(|row| (row.id, part)));
        let part_of = |row: &Row| {
            own.iter().flatten().find(|(id, _)| *id == row.id).map_or(ProtocolPart::Main, |(_, part)| *part)
        };
        let (kept, others): (Vec<_>, Vec<_>) = self.rows.iter().partition(|row| part_of(row) == part);
        let (used, used_by_others) = (placeholders_in(kept), placeholders_in(others));
        for row in queue.rows.iter_mut().filter(|row| part_of(row) != part) {
            *row = Row::with_id(row.id, row.raw.clone().into_iter().chain([(DISABLED.into(), true.into())]).collect());
        }
        let is_needed = |name: &String| {
            used.contains(name) || (part == ProtocolPart::Main && (name == "sample" || !used_by_others.contains(name)))
        };
        queue.values.retain(|name, _| is_needed(name));
        Arc::make_mut(&mut queue.written_parameters)
            .as_object_mut()
            .into_iter()
            .for_each(|all| all.retain(|name, _| is_needed(name)));
        queue
    }
}

fn placeholders_in<'a>(rows: impl IntoIterator<Item = &'a Arc<Row>>) -> Vec<String> {
    let mut names = Vec::new();
    for row in rows.into_iter().filter(|row| !row.disabled) {
        with_placeholders_in_text(&Value::Object(row.raw.clone()).to_string(), |name| {
            names.push(name.to_owned());
            None
        });
    }
    names
}
