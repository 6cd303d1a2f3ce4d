//! This module decides when to call for help. It looks at the core's state after every change, so no way of ending or
//! holding a run can be forgotten.

mod overdue;
pub mod webhooks;

use std::{sync::Arc, time::Instant};

use self::overdue::{Pace, Stays};
use super::{core::Core, events::Effect, store::Write};
use crate::{
    messages::{Alert, AlertKind, Alerts, Ending, Entry, Job, JobList, Outcome, Progress},
    queue::{Link, RunId, describe_step},
    text, visible,
};

/// A client that falls further behind than this misses the older alerts.
const MOST_KEPT: usize = 16;
/// A desktop notice shows only a few lines, and Teams refuses a long message.
const MOST_DETAIL_BYTES: usize = 1500;

/// The alerts so far, and what is needed to raise each only once.
#[derive(Default)]
pub struct Alarms {
    pub alerts: Arc<Alerts>,
    was_at_work: bool,
    ended_run: Option<RunId>,
    /// The run and the step whose question is open.
    asked_at: Option<(RunId, usize)>,
    /// The run and the number of the pause that holds it.
    held_by: Option<(RunId, u32)>,
    pace: Pace,
    stays: Stays,
}

impl Alarms {
    pub fn deadline(&self) -> Option<Instant> {
        self.pace.deadline().into_iter().chain(self.stays.deadline()).min()
    }

    pub fn set_webhook_failure(&mut self, name: String, failure: Option<String>) {
        let failures = &mut Arc::make_mut(&mut self.alerts).webhook_failures;
        _ = match failure {
            Some(why) => failures.insert(name, why),
            None => failures.remove(&name),
        };
    }
}

impl Core {
    pub(super) fn raise_alerts(&mut self, now: Instant) {
        self.alert_at_end();
        self.alert_if_asking();
        self.alert_if_held();
        self.alert_if_late(now);
        for (sample, why) in self.alarms.stays.newly_over(&self.runner.cell().ledger, &self.draft.target().cell, now) {
            self.raise(AlertKind::Overdue, "A sample has stayed too long", [why.clone()]);
            self.runner.note_overstay(&sample, why);
        }
    }

    /// A job that succeeds in the middle of the list needs nobody, so it raises no alert.
    fn alert_at_end(&mut self) {
        let goes_on = self.is_at_work();
        let has_come_to_rest = std::mem::replace(&mut self.alarms.was_at_work, goes_on) && !goes_on;
        let is_news = |run: &&Progress| run.ending.is_some() && self.alarms.ended_run != Some(run.id);
        let (ended, list) = (self.runner.progress().filter(is_news).cloned(), self.jobs.list().clone());
        let halt = list.halt.iter().map(|why| format!("The list halted. {why}"));
        let Some((run, ending)) = ended.as_ref().and_then(|run| Some((run, run.ending.as_ref()?))) else {
            if has_come_to_rest && list.halt.is_some() {
                self.raise(AlertKind::NeedsPerson, "The jobs have halted", halt.chain([tally(&list)]));
            }
            return;
        };
        self.alarms.ended_run = Some(run.id);
        let is_as_approved = matches!(ending.outcome, Outcome::Succeeded | Outcome::Skipped);
        let (kind, title) = match ending.outcome {
            Outcome::Succeeded | Outcome::Stopped if run.is_manual() => return,
            // A script sends its jobs one by one, so the list is at rest after each.
            Outcome::Succeeded if goes_on || list.get(run.job).is_some_and(|job| job.submitted.is_some()) => return,
            _ if is_as_approved && !goes_on && run.is_of_list && list.halt.is_some() => {
                (AlertKind::NeedsPerson, "The jobs have halted")
            }
            _ if is_as_approved && !goes_on && run.is_of_list => (AlertKind::Ended, "The jobs have ended"),
            Outcome::Succeeded | Outcome::Skipped | Outcome::Stopped => (AlertKind::Ended, ending.outcome.title()),
            Outcome::Failed | Outcome::Unknown => (AlertKind::NeedsPerson, ending.outcome.title()),
        };
        let of_list = halt.chain([tally(&list)]).filter(|_| run.is_of_list);
        let doubts = self.runner.cell().ledger.deck_doubts(&run.plan.target.cell.stations);
        self.raise(kind, title, [self.ending_in_words(run, ending)].into_iter().chain(of_list).chain(doubts));
    }

    fn ending_in_words(&self, run: &Progress, ending: &Ending) -> String {
        let steps = format!("{} of {} completed", run.completed, text::count(run.total(), "step"));
        let place = (run.completed < run.total()).then(|| format!(" It ended at {}.", step_in_words(run)));
        let cause = ending.error.as_ref().map(|error| format!(" Cause: {}", text::capped(error.clone(), 600)));
        format!("{}: {steps}.{}{}", self.run_in_words(run), place.unwrap_or_default(), cause.unwrap_or_default())
    }

    fn alert_if_asking(&mut self) {
        let asking = self.runner.progress().and_then(|run| Some((run, run.question()?)));
        let asked_at = asking.map(|(run, _)| (run.id, run.completed));
        let is_news = std::mem::replace(&mut self.alarms.asked_at, asked_at) != asked_at;
        if let Some((run, question)) = asking.filter(|_| is_news) {
            let words = format!("{} asks: {question}", self.run_in_words(run));
            self.raise(AlertKind::NeedsPerson, "Waiting for an answer", [words]);
        }
    }

    /// A pause that a person asked for raises no alert, since that person knows of it.
    fn alert_if_held(&mut self) {
        let held = self.runner.progress().zip(self.runner.alarm());
        let held_by = held.map(|(run, alarm)| (run.id, alarm.pause));
        let is_news = std::mem::replace(&mut self.alarms.held_by, held_by) != held_by;
        if let Some((run, alarm)) = held.filter(|_| is_news) {
            let words =
                format!("{} waits for Resume. {}", self.run_in_words(run), run.why_paused().unwrap_or_default());
            self.raise(AlertKind::NeedsPerson, alarm.title, [words]);
        }
    }

    fn alert_if_late(&mut self, now: Instant) {
        let run = self.runner.progress().filter(|run| run.ending.is_none());
        let is_news = self.alarms.pace.follow(run, now);
        if let Some(run) = run.filter(|_| is_news) {
            let (id, step) = (run.id, run.completed + 1);
            let why = format!(
                "{} is at {}, and is taking far longer than estimated.",
                self.run_in_words(run),
                step_in_words(run)
            );
            Arc::make_mut(&mut self.alarms.alerts).late_step = Some(why.clone());
            self.write(Write::Entry(Some(id), Entry::RunningLate { step }));
            self.raise(AlertKind::Overdue, "Running late", [why]);
        } else if self.alarms.alerts.late_step.is_some() && !self.alarms.pace.is_late() {
            Arc::make_mut(&mut self.alarms.alerts).late_step = None;
        }
    }

    pub(super) fn alert_of_lost_holder(&mut self, name: &str) {
        let why = format!(
            "The connection of {name} was lost, so nothing follows the step that is under way. Connect to go on."
        );
        self.raise(AlertKind::NeedsPerson, "Nobody is in control", [why]);
    }

    pub(super) fn alert_of_ended_permit(&mut self, why: String) {
        self.raise(AlertKind::Ended, "A permit has ended", [why]);
    }

    pub(super) fn alert_of_waiting_job(&mut self, job: &Job, by: &str, why: &str) {
        let what = format!("{by} has submitted {}.", self.jobs.list().name_of(job));
        self.raise(AlertKind::NeedsPerson, "A job is waiting", [what, why.to_owned()]);
    }

    fn run_in_words(&self, run: &Progress) -> String {
        format!("Run {} ({})", run.id, text::capped(self.runner.title().unwrap_or_default().to_owned(), 120))
    }

    fn raise(&mut self, kind: AlertKind, what: &str, sentences: impl IntoIterator<Item = String>) {
        let target = self.draft.target();
        let link = if target.link == Link::Simulator { "SIMULATOR" } else { "LIVE" };
        let title = format!("{what} · {} ({link})", text::capped(target.cell.name.clone(), 80));
        let detail = text::capped(sentences.into_iter().collect::<Vec<_>>().join(" "), MOST_DETAIL_BYTES);
        let alerts = Arc::make_mut(&mut self.alarms.alerts);
        let number = alerts.newest_number() + 1;
        let alert = Alert { number, kind, title: visible::in_row(&title), detail: visible::in_row(&detail) };
        alerts.latest.push_back(alert.clone());
        if alerts.latest.len() > MOST_KEPT {
            alerts.latest.pop_front();
        }
        self.effects.push(Effect::Alert(alert));
    }
}

fn step_in_words(run: &Progress) -> String {
    let title = text::capped(describe_step(run.completed, &run.plan).title(), 120);
    format!("step {} ({title})", run.plan.number(run.completed))
}

fn tally(list: &JobList) -> String {
    format!("Of the list's {}", list.tally())
}
