//! The edits of the waiting jobs are a part of each sample's record. This file writes them to the journal, and
//! keeps the jobs of the latest removal so that it can be undone.

use std::sync::Arc;

use super::{Jobs, set_ups};
use crate::{
    messages::{CellAndLink, Entry, GivenValue, Job, JobEdit, JobId, JobList, JobProtocol, Refusal},
    queue::JobDetails,
    supervisor::outbox::Outbox,
    text,
};

pub(super) struct RemovedJob {
    index: usize,
    pub job: Job,
    protocol: Arc<JobProtocol>,
}

impl Jobs {
    pub fn edit_and_record(&mut self, edit: JobEdit, by: &str, out: &mut Outbox) -> Result<(), Refusal> {
        let before = self.list.clone();
        self.edit(edit.clone())?;
        let changed = |job, what: String| Entry::JobChanged { job, what: format!("{by} {what}.") };
        match edit {
            JobEdit::Change(id, new) => {
                let changes = before.get(id).map(|job| changes(&job.details, &new)).unwrap_or_default();
                changes.into_iter().for_each(|what| out.record(changed(id, what)));
            }
            JobEdit::Hold(id, is_held) => {
                out.record(changed(id, if is_held { "held the job" } else { "released the job" }.into()))
            }
            JobEdit::Move { job, .. } => out.record(changed(job, "moved the job in the list".into())),
            JobEdit::Remove(ids) => self.record_removal(&before, ids, "", by, out),
            JobEdit::RemoveBecause { jobs, why } => self.record_removal(&before, jobs, why.trim(), by, out),
            JobEdit::Restore(ids) => {
                ids.into_iter().for_each(|job| out.record(Entry::JobRestored { job, by: by.into() }))
            }
            JobEdit::UseProtocol { of, version } => {
                let changes = text::capped(before.protocols[&of].queue.differences_to(&version.queue).join(" "), 1000);
                let what = format!("gave the job a new version of its protocol. {}", changes.trim_end_matches('.'));
                before.not_begun_of(of).for_each(|job| out.record(changed(job.id, what.clone())));
            }
            JobEdit::TakeBack(_) | JobEdit::CleanUpNext(_) | JobEdit::Withdraw(_) | JobEdit::UseRegistryPoses(_) => {}
        }
        Ok(())
    }

    fn record_removal(&mut self, list: &JobList, mut ids: Vec<JobId>, why: &str, by: &str, out: &mut Outbox) {
        ids.sort();
        let has_not_begun = |job: &Job| job.is_waiting() && job.rest.is_none() && ids.binary_search(&job.id).is_ok();
        let removed = list.jobs.iter().enumerate().filter(|(_, job)| has_not_begun(job));
        let removed = Vec::from_iter(removed.map(|(index, job)| RemovedJob {
            index,
            job: job.clone(),
            protocol: list.protocol_of(job).clone(),
        }));
        for RemovedJob { job, .. } in removed.iter().filter(|it| !it.job.details.runs_once()) {
            let CellAndLink { cell, link } = out.cell_and_link();
            let (name, values, why) =
                (list.name_of(job), GivenValue::of_job(list, job), text::capped(why.into(), 1000));
            out.record(Entry::JobRemoved { cell, link, job: job.id, name, values, why, by: by.into() });
        }
        // The script that submitted a job has been told that it is gone, so that removal cannot be undone.
        let restorable = Vec::from_iter(removed.into_iter().filter(|it| it.job.submitted.is_none()));
        if !restorable.is_empty() {
            self.removed = restorable;
        }
    }

    pub(super) fn restore(&mut self, ids: &[JobId]) -> Result<(), Refusal> {
        let wanted = foldhash::HashSet::from_iter(ids.iter().copied());
        if self.removed.iter().filter(|it| wanted.contains(&it.job.id)).count() != ids.len() {
            return Err(Refusal::CannotRestore);
        }
        let restored = Vec::from_iter(self.removed.extract_if(.., |it| wanted.contains(&it.job.id)));
        let list = self.list_mut();
        restored.iter().for_each(|it| _ = list.protocols.entry(it.job.protocol).or_insert(it.protocol.clone()));
        list.jobs.edit(|jobs| {
            for RemovedJob { index, job, .. } in restored {
                let room = set_ups::room_for(&job, jobs);
                jobs.insert(index.min(*room.end()).max(*room.start()), Job { check: None, ..job });
            }
        });
        Ok(())
    }
}

fn changes(old: &JobDetails, new: &JobDetails) -> Vec<String> {
    let value = |details: &JobDetails, name: &str| details.values.get(name).map_or("its default".into(), text::plain);
    let names = indexmap::IndexSet::<&String>::from_iter(old.values.keys().chain(new.values.keys()));
    let values = names.into_iter().map(|name| (&**name, value(old, name), value(new, name)));
    let all = [("the sample's name", old.sample.clone(), new.sample.clone())].into_iter().chain(values);
    let changed =
        all.filter(|(_, from, to)| from != to).map(|(name, from, to)| format!("changed {name} from {from} to {to}"));
    changed.chain((old.notes != new.notes).then(|| "changed the notes".into())).collect()
}
