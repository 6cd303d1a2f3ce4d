//! What the operator does with the list of jobs, as the dice decide. Every other sequence leans on these.

use cellpilot::internals::*;
use serde_json::json;

use super::{Happening, World};
use crate::support::{rig::*, *};

impl World {
    fn protocol(&mut self) -> Queue {
        let (retries, then) = (self.random.u32(..3), self.one_of(&["skip_job", "skip_job", "halt"]));
        let look = json!({"task_type": "vision_moveto", "tag_id": "$tag"});
        let mut tasks = match self.random.u8(..5) {
            0 => vec![on_failure(pick_tag(), retries, then), put_back("$tag")],
            1 => vec![pick_tag(), on_failure(put_back("$tag"), retries, then)],
            2 => vec![look, self.task()],
            _ => vec![on_failure(look, retries, then)],
        };
        if self.random.u8(..12) == 0 {
            tasks.extend(change_to_pipettor());
        }
        tag_protocol(&tasks)
    }

    fn job_edit(&mut self) -> JobEdit {
        let ids: Vec<_> = self.screen.jobs.jobs.iter().map(|job| job.id).chain([JobId(0)]).collect();
        let (job, other) = (self.one_of(&ids), self.one_of(&ids));
        match self.random.u8(..6) {
            0 => JobEdit::Change(job, job_for(self.random.u32(1..31))),
            1 => JobEdit::Hold(job, self.random.bool()),
            2 => JobEdit::Remove(vec![job]),
            3 => JobEdit::Withdraw(vec![job]),
            _ => JobEdit::Move { job, before: self.random.bool().then_some(other) },
        }
    }

    /// Mostly what takes the list further, or few sequences would reach a second job.
    pub fn at_night(&mut self) -> Happening {
        let screen = self.screen.clone();
        let next = screen.jobs.in_line().next();
        Happening::Command(match (self.random.u8(..20), next) {
            (0, _) | (_, None) => {
                let tags: Vec<u32> = (0..self.random.u8(1..6)).map(|_| self.random.u32(1..6)).collect();
                add_jobs(&self.protocol(), &tags)
            }
            (1..4, _) => Command::EditJobs(self.job_edit()),
            (4, _) => self.one_of(&[Command::StopAfterJob, Command::RunJobs]),
            (5..8, _) => return self.towards_a_run(),
            (8..14, Some(job)) if job.as_seen().is_none() => Command::Correct(Correction::Restock {
                places: (1..6).map(Place::Tag).chain([Place::Gripper]).collect(),
            }),
            (_, Some(job)) if job.as_seen().is_none() => Command::EditJobs(JobEdit::Remove(vec![job.id])),
            (_, Some(job)) if !job.is_approved => {
                let jobs = screen.jobs.jobs.iter().filter_map(Job::as_seen).collect();
                let confirmed_tool = self.random.bool().then(|| "epick".into());
                Command::ApproveJobs(JobsConsent {
                    jobs,
                    confirmed_tool,
                    is_yes_flag: false,
                    is_unattended: self.random.bool(),
                    one_at_a_time: false,
                })
            }
            _ if screen.is_at_work() => return Happening::Robot(self.cell_news()),
            _ => Command::RunJobs,
        })
    }
}
