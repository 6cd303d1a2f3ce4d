//! A job has its own copy of its protocol. This file changes that copy for all the jobs that wait.

use serde_json::json;
use std::{collections::BTreeSet, sync::Arc};

use super::Jobs;
use crate::{
    messages::{Job, JobId, JobProtocol, Refusal},
    queue::{JobDetails, Queue},
    steps::ProtocolPart,
    text,
};

impl Jobs {
    pub(super) fn use_protocol(&mut self, id: JobId, mut version: JobProtocol) -> Result<(), Refusal> {
        let waiting = BTreeSet::from_iter(self.list.not_begun_of(id).map(|job| job.id));
        let old = self.list.protocols.get(&id).filter(|_| !waiting.is_empty()).ok_or(Refusal::JobNotWaiting)?.clone();
        let unfit = |why: String| Refusal::UnfitVersion { why };
        let parameters = version.queue.parameters().map_err(|error| unfit(error.to_string()))?;

        let old_parameters = old.queue.parameters().unwrap_or_default();
        // A job's values are bare numbers, so 5 min would become 5 s.
        if let Some((name, _)) =
            old_parameters.iter().find(|(name, old)| parameters.get(*name).is_some_and(|new| new.unit != old.unit))
        {
            return Err(unfit(format!(
                "The unit of {name} has changed, so the jobs' values no longer fit. Make the jobs anew."
            )));
        }
        // That looks like a new name for the old parameter, whose values would silently give way to a default.
        let is_given = |name: &String| self.list.not_begun_of(id).any(|job| job.details.values.contains_key(name));
        let gone = old_parameters.keys().find(|name| !parameters.contains_key(*name) && is_given(name));
        if let Some((gone, new)) = gone.zip(parameters.keys().find(|name| !old_parameters.contains_key(*name))) {
            return Err(unfit(format!(
                "The jobs have values for {gone}, which is gone, and none for {new}. Keep the name, or make the jobs anew."
            )));
        }
        let has_begun = |job: &Job| job.protocol == id && !waiting.contains(&job.id) && job.submitted.is_none();
        if old.queue.start_tool != version.queue.start_tool && self.list.jobs.iter().any(has_begun) {
            return Err(unfit(
                "The start tool has changed, and some jobs began with the old one. Make the jobs anew.".into(),
            ));
        }
        // A set-up and a clean-up take their values from the other jobs.
        let main = self.list.not_begun_of(id).filter(|job| !job.details.runs_once());
        let parts = version.queue.with_set_up_and_clean_up(main.map(|job| JobDetails::clone(&job.details)).collect());
        let parts = parts.map_err(|error| unfit(error.to_string()))?;

        self.require_same_parts(id, &version.queue, &parts).map_err(unfit)?;

        version.queue.values.clear();
        // A removed job would come back with steps that its record does not mention.
        self.removed.retain(|it| it.job.protocol != id);
        waiting.iter().for_each(|job| _ = self.approvals.remove(job));
        let list = self.list_mut();
        list.protocols.insert(id, Arc::new(version));
        let update = |job: &mut Job| {
            let details = Arc::make_mut(&mut job.details);
            if !waiting.contains(&job.id) {
                // The list must go on showing the values that this job ran with, whatever the defaults are now.
                if !std::mem::replace(&mut job.has_older_protocol, true) && !details.runs_once() {
                    details.values =
                        old.queue.with_values(details.values.clone()).values_with_defaults(&old_parameters);
                }
                return;
            }
            job.has_older_protocol = false;
            job.check = None;
            if let Some(part) = parts.iter().find(|it| it.runs_once() && it.part == details.part) {
                details.values = part.values.clone();
            }
            // The value of a parameter that is gone may still say something about the sample.
            let unused = details.values.iter().filter(|(name, _)| !parameters.contains_key(*name));
            details.notes.extend(unused.map(|(name, value)| (name.clone(), text::plain(value))));
            details.values.retain(|name, _| parameters.contains_key(name));
        };
        list.jobs.edit(|jobs| jobs.iter_mut().filter(|job| job.protocol == id).for_each(update));
        Ok(())
    }

    /// A set-up and a clean-up are jobs of their own. One that is new has no job, and one that has run cannot change.
    fn require_same_parts(&self, id: JobId, new: &Queue, new_jobs: &[JobDetails]) -> Result<(), String> {
        for (part, name) in [(ProtocolPart::SetUp, "set-up"), (ProtocolPart::CleanUp, "clean-up")] {
            let old = &self.list.protocols[&id].queue;
            let [old_row, new_row] = [old, new].map(|queue| queue.row_of(part).map(|row| &row.raw));
            let old_job = self.list.jobs.iter().find(|job| job.protocol == id && job.details.part == Some(part));
            let new_job = new_jobs.iter().find(|job| job.part == Some(part));
            let has_same_values = old_job.zip(new_job).is_none_or(|(old, new)| old.details.values == new.values);
            let written = json!(new_row).to_string();
            let mut poses =
                old.poses.keys().chain(new.poses.keys()).filter(|name| written.contains(&json!(name).to_string()));
            let has_same_poses = poses.all(|name| old.poses.get(name) == new.poses.get(name));
            let is_waiting = self.list.not_begun_of(id).any(|job| job.details.part == Some(part));
            if !(old_row == new_row && has_same_values && has_same_poses || is_waiting && new_row.is_some()) {
                return Err(format!(
                    "The {name} has changed, and no waiting job can take that change. Make the jobs anew."
                ));
            }
        }
        Ok(())
    }

    pub(super) fn use_registry_poses(&mut self, names: &[String]) {
        let (list, mut changed) = (Arc::make_mut(&mut self.list), BTreeSet::new());
        for id in list.waiting_protocols() {
            let JobProtocol { queue, origin } = &*list.protocols[&id];
            if names.iter().any(|name| queue.poses.contains_key(name)) {
                let mut protocol = JobProtocol { queue: queue.clone(), origin: origin.clone() };
                protocol.queue.poses.retain(|name, _| !names.contains(name));
                list.protocols.insert(id, Arc::new(protocol));
                changed.insert(id);
            }
        }
        list.jobs.edit(|jobs| {
            for job in jobs.iter_mut().filter(|job| job.is_waiting() && changed.contains(&job.protocol)) {
                job.check = None;
                self.approvals.remove(&job.id);
            }
        });
    }
}
