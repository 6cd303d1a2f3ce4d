//! This module stores a list's jobs so that starting and ending one job takes the same time however long the list is.

use std::ops::Deref;

use imbl::Vector;
use serde::{Deserialize, Serialize};

use super::Job;

/// The jobs in their order. A copy shares all that has not changed, and searches begin at the job whose turn is next.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Job>", into = "Vec<Job>")]
pub struct JobLine {
    jobs: Vector<Job>,
    /// Every job before this index has begun or is held.
    turn: usize,
    has_passed_held_job: bool,
}

impl JobLine {
    /// The jobs that are waiting and not held, each with its index.
    pub fn in_line(&self) -> impl Iterator<Item = (usize, &Job)> {
        (self.turn..self.jobs.len()).map(|index| (index, &self.jobs[index])).filter(|(_, job)| job.is_in_line())
    }

    /// Whether a held job lies before the first that is in line.
    pub fn has_passed_held_job(&self) -> bool {
        self.has_passed_held_job
    }

    /// Finds the job that matches `is_wanted`, which must match at most one. The job that ran last and the next one are
    /// tried first.
    pub fn index_of(&self, is_wanted: impl Fn(&Job) -> bool) -> Option<usize> {
        let near = self.turn.saturating_sub(1)..self.jobs.len().min(self.turn + 1);
        near.into_iter().find(|index| is_wanted(&self.jobs[*index])).or_else(|| self.jobs.iter().position(is_wanted))
    }

    /// Changes one job.
    pub fn change(&mut self, index: usize, change: impl FnOnce(&mut Job)) {
        let was_waiting = self.jobs[index].is_waiting();
        change(&mut self.jobs[index]);
        if index < self.turn && (was_waiting || self.jobs[index].is_waiting()) {
            (self.turn, self.has_passed_held_job) = (0, false);
        }
        self.find_turn();
    }

    /// Changes the list in any way. This takes time in proportion to its length.
    pub fn edit(&mut self, edit: impl FnOnce(&mut Vec<Job>)) {
        let mut jobs = Vec::from(self.clone());
        edit(&mut jobs);
        *self = jobs.into();
    }

    fn find_turn(&mut self) {
        while let Some(job) = self.jobs.get(self.turn).filter(|job| !job.is_in_line()) {
            self.has_passed_held_job |= job.is_waiting();
            self.turn += 1;
        }
    }
}

impl Deref for JobLine {
    type Target = Vector<Job>;

    fn deref(&self) -> &Vector<Job> {
        &self.jobs
    }
}

impl From<Vec<Job>> for JobLine {
    fn from(jobs: Vec<Job>) -> Self {
        let mut line = Self { jobs: jobs.into(), ..Self::default() };
        line.find_turn();
        line
    }
}

impl From<JobLine> for Vec<Job> {
    fn from(line: JobLine) -> Self {
        line.jobs.iter().cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::messages::{Attempt, JobId};

    #[test]
    fn searches_from_the_turn_find_what_a_search_from_the_front_finds() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut line =
                JobLine::from(Vec::from_iter((0..6).map(|id| Job::new(JobId(id), JobId(0), Default::default()))));
            for _ in 0..30 {
                let (index, attempt) =
                    (random.usize(..6), Attempt { run: 1, outcome: None, completed: 0, total: 1, has_deviated: false });
                match random.u8(..4) {
                    0 => line.change(index, |job| job.attempt = Some(attempt)),
                    1 => line.edit(|jobs| jobs.rotate_left(index)),
                    _ => line.change(index, |job| job.is_held = !job.is_held),
                }
                let in_line: Vec<_> = (0..6).filter(|index| line[*index].is_in_line()).collect();
                assert_eq!(Vec::from_iter(line.in_line().map(|(index, _)| index)), in_line, "seed {seed}");
                let mut passed = line.iter().take(in_line.first().copied().unwrap_or(6));
                assert_eq!(line.has_passed_held_job(), passed.any(Job::is_waiting), "seed {seed}");
                assert_eq!(line.index_of(|job| job.id == line[index].id), Some(index), "seed {seed}");
            }
        }
    }
}
