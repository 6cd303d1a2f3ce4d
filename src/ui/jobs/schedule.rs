//! This file works out when each job should end by the clock, and what would hold up an unattended list.

use std::time::Instant;

use crate::{steps::Runs, text, ui::view::View};

pub struct Schedule {
    /// For each job of the list, in how many seconds it should end. A list at rest is taken to start now.
    pub ends: Vec<Option<f64>>,
    /// A sentence for the first question, and one for the first job at which a running list would halt.
    pub hold_ups: Vec<String>,
    /// In how many seconds the list comes to a job that is not approved.
    pub halts_in: Option<f64>,
    /// Whether a question or a signal takes time that `ends` leaves out.
    is_open_ended: bool,
    is_running: bool,
}

impl Schedule {
    pub fn of(view: &View) -> Self {
        let (state, list, now) = (&*view.state, &view.state.jobs, Instant::now());
        let overlapped = view.forecast.shown.iter().flat_map(|it| {
            it.jobs.iter().zip(&it.timeline.ends).map(|(job, end)| (*job, it.seconds_until(*end, state).max(0.0)))
        });
        let overlapped: foldhash::HashMap<_, _> = overlapped.collect();
        let speed = state.run.as_ref().map_or(1.0, |run| run.clock_speed);
        let run_ends = state.live_run().map(|run| run.remaining_seconds(now));
        let (mut at, mut ends) = (run_ends.unwrap_or(0.0), Vec::with_capacity(list.jobs.len()));
        let (mut questions, mut halt, mut is_open_ended) = (Vec::new(), None, false);
        if let Some((run, job)) =
            state.live_run().and_then(|run| Some((run, list.get(run.job).filter(|_| run.is_of_list)?)))
        {
            let is_question = |step: &usize| matches!(run.plan.steps[*step].task.step.runs(), Runs::AsQuestion(_));
            let asks = job.check.as_ref().is_some_and(|check| check.question_after.is_some());
            let next = asks.then(|| run.plan.reachable_from(run.completed).skip(1).find(is_question)).flatten();
            questions.extend(next.map(|step| (job, at - run.plan.seconds(step..run.total()) / speed)));
        }
        for job in list.jobs.iter() {
            let Some(check) = job.check.as_ref().filter(|_| job.is_waiting() && !job.is_held) else {
                let end = overlapped.get(&job.id).copied().or(run_ends).filter(|_| job.is_running());
                at = at.max(end.unwrap_or(0.0));
                ends.push(end);
                continue;
            };
            halt = halt.or((!job.is_approved).then_some((job, at)));
            questions.extend(check.question_after.map(|seconds| (job, at + seconds / speed)));
            is_open_ended |= check.waits_for_signal;
            let end = overlapped.get(&job.id).copied().unwrap_or(at + check.seconds / speed);
            at = at.max(end);
            ends.push(Some(end));
        }
        let question = questions.first().map(|(job, at)| {
            let others = Some(questions.len() - 1).filter(|count| *count > 0);
            let others = others
                .map(|count| format!(" {} after it will ask too.", text::count(count, "job")))
                .unwrap_or_default();
            let (name, time) = (list.name_of(job), text::clock_in(*at));
            format!("{name} will ask a question at about {time}, and wait until someone answers it.{others}")
        });
        let will_run = list.runs_on || list.in_line().next().is_some_and(|job| job.is_approved);
        let halts_in = halt.map(|(_, at)| at);
        let halt = halt.filter(|_| will_run).map(|(job, at)| {
            format!(
                "{} is not approved, so the list will halt there at about {}.",
                list.name_of(job),
                text::clock_in(at)
            )
        });
        let is_open_ended = is_open_ended || question.is_some();
        Self {
            ends,
            halts_in,
            hold_ups: question.into_iter().chain(halt).collect(),
            is_open_ended,
            is_running: list.runs_on,
        }
    }

    pub fn end_in_words(&self) -> Option<String> {
        let end = text::clock_in(self.ends.iter().flatten().copied().reduce(f64::max)?);
        let verb = if self.is_running { "ends" } else { "would end" };
        Some(if self.is_open_ended { format!("{verb} {end} or later") } else { format!("{verb} about {end}") })
    }
}
