//! These are the things that the supervisor asks the store to write.

use super::ChatWrite;
use crate::{
    image::Image,
    messages::{CellAndLink, Entry, JobList, Ledger, Recording, SampleMove},
    queue::{Plan, Queue, RunId, Target},
    supervisor::approval::AboutJob,
};
use jiff::Timestamp;
use std::{path::PathBuf, sync::Arc};

#[derive(Debug)]
pub enum Write {
    Begin(NewRun),
    Entry(Option<RunId>, Entry),
    Draft { cell: PathBuf, queue: Arc<Queue> },
    Image { run: RunId, step: usize, image: Arc<Image> },
    Recording(Vec<RunId>, Recording),
    StepTimes(Target, Vec<(i64, f64)>),
    Jobs { of: CellAndLink, list: Arc<JobList>, last_id: u64 },
    Chat(ChatWrite),
    Ledger(CellAndLink, Ledger),
    SampleMoves(CellAndLink, Option<RunId>, Vec<SampleMove>),
}

#[derive(Debug)]
pub struct NewRun {
    pub id: RunId,
    pub plan: Arc<Plan>,
    pub approved_by: String,
    pub approved_at: Timestamp,
    pub job: AboutJob,
}
