//! This module holds the tools with which the model reads protocols and the attached sheet, and reads and adds jobs.
//!
//! The jobs that it adds wait for an operator's approval like any others.

use serde_json::{Value, json};

use super::{
    Agent,
    calls::refuse,
    paging::page,
    proposals::failure,
    reading::with_start_tool,
    worker::{Called, Worker},
};
use crate::{
    agent::shorthand::read_values,
    cell::Cell,
    messages::{Command, Job, NewJobs, Refusal},
    queue::{JobDetails, MAX_JOBS, Queue},
    sheet::SheetRow,
    steps::Severity,
    text,
    tools::{JobsProposal, LocalTool, ToolOutput},
};

const MOST_FAULTS_LISTED: usize = 20;
const MAP_FIRST: &str =
    "No job was added. Propose what the columns are for with map_sheet, or ask the operator to say that.";
pub(super) const NO_SHEET: &str = "The operator has attached no sheet.";

impl Agent {
    pub(super) fn list_protocols(&self) -> ToolOutput {
        let entry = |(name, protocol): (&str, &std::sync::Arc<Queue>)| {
            let Queue { start_tool, written_parameters, .. } = &**protocol;
            with_start_tool(
                json!({"name": name, "run_name": protocol.name, "parameters": written_parameters}),
                start_tool,
            )
        };
        let protocols: Vec<Value> = self.state.plan.target.library.protocols().map(entry).collect();
        ToolOutput::new(json!(protocols).to_string(), text::count(protocols.len(), "protocol"))
    }

    pub(super) fn read_sheet(&self, from: usize) -> ToolOutput {
        let Some(sheet) = &self.state.sheet else { return ToolOutput::error(NO_SHEET) };
        let row = |row: &SheetRow| json!({"row": row.number, "cells": Value::from_iter(row.cells.iter().map(|it| &*it.text))});
        let (rows, next) = page(&sheet.rows, from, row);
        let result = json!({"name": sheet.name, "remark": sheet.remark, "total": sheet.rows.len(), "next_page_from": next, "rows": rows});
        ToolOutput::new(result.to_string(), format!("{}, {}", sheet.name, text::count(sheet.rows.len(), "row")))
    }

    pub(super) fn get_jobs(&self, from: usize) -> ToolOutput {
        let list = &self.state.jobs;
        let entry = |job: &Job| {
            let findings = job.check.iter().filter(|_| job.is_waiting()).flat_map(|check| &check.findings);
            let findings = Value::from_iter(findings.take(3).map(ToString::to_string));
            let run = job.attempt.map(|attempt| attempt.run);
            let (protocol, notes) = (&list.protocol_of(job).queue.name, Value::from_iter(job.details.notes.clone()));
            json!({"name": list.name_of(job), "protocol": protocol, "values": job.details.values, "notes": notes, "state": job.state(), "run": run, "findings": findings})
        };
        let (jobs, next) = page(&Vec::from(list.jobs.clone()), from, entry);
        let result = json!({"total": list.jobs.len(), "running": list.runs_on, "halt": list.halt, "next_page_from": next, "jobs": jobs});
        ToolOutput::new(result.to_string(), text::count(list.jobs.len(), "job"))
    }

    pub(super) fn propose_jobs(&mut self, worker: &Worker, mut proposal: JobsProposal) -> Called {
        let target = self.state.plan.target.clone();
        let protocol = match target.library.get(&proposal.protocol) {
            Ok(protocol) => match read_job_values(&mut proposal, protocol, &target.cell) {
                Ok(()) => protocol.with_values(proposal.values),
                Err(fault) => return refuse(format!("{fault} No job was added.")),
            },
            Err(error) => return refuse(error.to_string()),
        };
        let (jobs, faults) = match self.state.sheet.as_ref().map(|sheet| sheet.jobs(&protocol, &target.cell)) {
            _ if proposal.jobs.len() > MAX_JOBS => return refuse(Refusal::TooManyJobs.to_string()),
            _ if !proposal.from_sheet => {
                let details = proposal.jobs.into_iter().map(|job| {
                    let values = protocol.values.clone().into_iter().chain(job.values).collect();
                    JobDetails { sample: job.sample, values, ..JobDetails::default() }
                });
                (details.collect(), Vec::new())
            }
            None => return refuse(NO_SHEET),
            Some(Err(error)) => return refuse(format!("The sheet cannot be used: {error}.")),
            Some(Ok(read)) if !read.questions.is_empty() => {
                let questions = Vec::from_iter(read.questions.iter().map(ToString::to_string)).join(" ");
                return refuse(format!("{questions} {MAP_FIRST}"));
            }
            Some(Ok(read)) => (read.jobs, read.bad_cells.iter().map(ToString::to_string).collect()),
        };
        let jobs = match protocol.with_set_up_and_clean_up(jobs) {
            Ok(jobs) => jobs,
            Err(error) => return refuse(error.to_string()),
        };
        let errors = target.job_plans(&protocol, &jobs).zip(1..).filter_map(|(plan, number)| {
            let error = plan.findings.iter().find(|finding| finding.severity == Severity::Error)?;
            Some(format!("Job {number}: {error}"))
        });
        // A bad cell of the sheet also causes an error in its job. That error says the same less clearly, so it is left
        // out.
        let errors = faults.is_empty().then_some(errors).into_iter().flatten();
        let faults: Vec<String> = faults.into_iter().chain(errors).take(MOST_FAULTS_LISTED).collect();
        if !faults.is_empty() {
            let error = "The jobs have errors, so none was added.";
            let findings = Value::from_iter(faults.iter().map(|message| json!({"message": message})));
            return Called::Done(failure(&json!({"error": error, "findings": findings}), error));
        }
        let new = NewJobs { protocol, origin: worker.origin.clone(), jobs };
        self.ask_supervisor(LocalTool::ProposeJobs, Command::ProposeJobs(Box::new(new)))
    }
}

fn read_job_values(proposal: &mut JobsProposal, protocol: &Queue, cell: &Cell) -> Result<(), String> {
    let mut all = [&mut proposal.values].into_iter().chain(proposal.jobs.iter_mut().map(|job| &mut job.values));
    all.try_for_each(|values| read_values(std::mem::take(values), protocol, cell).map(|read| *values = read))
}

pub(super) fn jobs_added(count: usize) -> ToolOutput {
    let result = json!({"added": count, "approved": false});
    ToolOutput::new(result.to_string(), format!("{} added", text::count(count, "job")))
}
