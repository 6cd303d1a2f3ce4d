//! This module decides when to raise an alert. It looks at the run and the list after every change, so no way of ending
//! or holding a run can be forgotten.

mod overdue;

use std::{sync::Arc, time::Instant};

use self::overdue::{Pace, Stays, StepDeadlines};
use super::{events::Effect, outbox::Outbox, runner::Runner, store::Write};
use crate::{
    messages::{Alert, AlertKind, Alerts, Ending, Entry, JobList, Outcome, Progress},
    queue::{Link, RunId, Target, describe_step},
    text,
    timeline::samples_in_stations,
    visible,
};

/// A client that falls further behind than this misses the older alerts.
const MOST_KEPT: usize = 16;
/// A desktop notice shows only a few lines, and Teams refuses a long message.
const MOST_DETAIL_BYTES: usize = 1500;

/// The alerts so far, and what is needed to raise each only once.
#[derive(Default)]
pub struct AlertTracker {
    alerts: Arc<Alerts>,
    /// The cell and its link, as the title of every alert names them.
    cell_and_link: String,
    was_at_work: bool,
    ended_runs: Vec<RunId>,
    /// The run and the step whose question is open.
    asked_at: Option<(RunId, usize)>,
    /// The run and the number of the pause that holds it.
    held_by: Option<(RunId, u32)>,
    pace: Pace,
    stays: Stays,
    step_deadlines: StepDeadlines,
}

impl AlertTracker {
    pub fn new(target: &Target) -> Self {
        let link = if target.link == Link::Simulator { "SIMULATOR" } else { "LIVE" };
        Self { cell_and_link: format!("{} ({link})", text::capped(target.cell.name.clone(), 80)), ..Self::default() }
    }

    pub fn shown(&self) -> &Arc<Alerts> {
        &self.alerts
    }

    pub fn deadline(&self) -> Option<Instant> {
        [self.pace.deadline(), self.stays.deadline(), self.step_deadlines.deadline()].into_iter().flatten().min()
    }

    pub fn set_webhook_failure(&mut self, name: String, failure: Option<String>) {
        let failures = &mut Arc::make_mut(&mut self.alerts).webhook_failures;
        _ = match failure {
            Some(why) => failures.insert(name, why),
            None => failures.remove(&name),
        };
    }

    /// Raises the alerts that have become due. A sample that has stayed too long is also marked in the runner's ledger.
    pub fn follow(&mut self, runner: &mut Runner, list: &JobList, target: &Target, now: Instant, out: &mut Outbox) {
        self.alert_at_end(runner, list, target, now, out);
        self.alert_if_asking(runner, out);
        self.alert_if_held(runner, out);
        self.alert_if_late(runner, now, out);
        let passed =
            self.step_deadlines.newly_passed(runner.progress().into_iter().chain(runner.other_runs()), list, now);
        if !passed.is_empty() {
            self.raise(AlertKind::Overdue, "A deadline has passed", passed, out);
        }
        for (sample, why) in self.stays.newly_over(&runner.cell().ledger, &target.cell, now) {
            self.raise(AlertKind::Overdue, "A sample has stayed too long", [why.clone()], out);
            runner.note_overstay(&sample, why, &target.unfinished);
        }
    }

    /// A job that succeeds in the middle of the list needs nobody, so it raises no alert.
    fn alert_at_end(&mut self, runner: &Runner, list: &JobList, target: &Target, now: Instant, out: &mut Outbox) {
        let goes_on = runner.is_running() || list.runs_on;
        let has_come_to_rest = std::mem::replace(&mut self.was_at_work, goes_on) && !goes_on;
        let all_ended = || runner.progress().into_iter().chain(runner.other_runs()).filter(|run| run.ending.is_some());
        let known = std::mem::replace(&mut self.ended_runs, all_ended().map(|run| run.id).collect());
        // Runs that end together raise one alert, and one that was halted for another raises none of its own.
        let ended = all_ended()
            .filter(|run| !known.contains(&run.id) && !runner.is_bystander(run.id))
            .min_by_key(|run| run.completed == run.total());
        let in_stations = || samples_in_stations(&runner.cell().ledger, &target.unfinished, &runner.live_runs(), now);
        let halt = list.halt.iter().map(|why| format!("The list halted. {why}"));
        let Some((run, ending)) = ended.and_then(|run| Some((run, run.ending.as_ref()?))) else {
            if has_come_to_rest && list.halt.is_some() {
                self.raise(
                    AlertKind::NeedsPerson,
                    "The jobs have halted",
                    halt.chain(in_stations()).chain([tally(list)]),
                    out,
                );
            }
            return;
        };

        let is_as_approved = matches!(ending.outcome, Outcome::Succeeded | Outcome::Skipped);
        let (kind, title) = match ending.outcome {
            Outcome::Succeeded | Outcome::Stopped if run.is_manual() => return,
            // A script submits its jobs one by one, so the list stops after each of them. That needs no alert.
            Outcome::Succeeded if goes_on || list.get(run.job).is_some_and(|job| job.submitted.is_some()) => return,
            _ if is_as_approved && !goes_on && run.is_of_list && list.halt.is_some() => {
                (AlertKind::NeedsPerson, "The jobs have halted")
            }
            _ if is_as_approved && !goes_on && run.is_of_list => (AlertKind::Ended, "The jobs have ended"),
            Outcome::Succeeded | Outcome::Skipped | Outcome::Stopped => {
                (AlertKind::Ended, run.title_of(ending.outcome))
            }
            Outcome::Failed | Outcome::Unknown => (AlertKind::NeedsPerson, ending.outcome.title()),
        };
        let of_list = halt.chain([tally(list)]).filter(|_| run.is_of_list);
        let doubts = runner.cell().ledger.deck_doubts(&run.plan.target.cell.stations);
        self.raise(
            kind,
            title,
            [ending_in_words(runner, run, ending)]
                .into_iter()
                .chain(if is_as_approved { Vec::new() } else { in_stations() })
                .chain(run.deviations.clone())
                .chain(of_list)
                .chain(doubts),
            out,
        );
    }

    fn alert_if_asking(&mut self, runner: &Runner, out: &mut Outbox) {
        let asking = runner.progress().and_then(|run| Some((run, run.question()?)));
        let asked_at = asking.map(|(run, _)| (run.id, run.completed));
        // An `align` step asks again after each jog.
        let is_news = asked_at.is_some_and(|at| self.asked_at.replace(at) != Some(at));
        if let Some((run, question)) = asking.filter(|_| is_news) {
            let words = format!("{} asks: {question}", run_in_words(runner, run));
            self.raise(AlertKind::NeedsPerson, "Waiting for an answer", [words], out);
        }
    }

    /// A pause that a person asked for raises no alert, since that person knows of it.
    fn alert_if_held(&mut self, runner: &Runner, out: &mut Outbox) {
        let held = runner.progress().zip(runner.alarm());
        let held_by = held.map(|(run, alarm)| (run.id, alarm.pause));
        let is_news = std::mem::replace(&mut self.held_by, held_by) != held_by;
        if let Some((run, alarm)) = held.filter(|_| is_news) {
            let words =
                format!("{} waits for Resume. {}", run_in_words(runner, run), run.why_paused().unwrap_or_default());
            self.raise(AlertKind::NeedsPerson, alarm.title, [words], out);
        }
    }

    fn alert_if_late(&mut self, runner: &Runner, now: Instant, out: &mut Outbox) {
        let run = runner.progress().filter(|run| run.ending.is_none());
        let is_news = self.pace.follow(run, now);
        if let Some(run) = run.filter(|_| is_news) {
            let (id, step) = (run.id, run.completed + 1);
            let why = format!(
                "{} is at {}, and is taking far longer than estimated.",
                run_in_words(runner, run),
                step_in_words(run)
            );
            Arc::make_mut(&mut self.alerts).late_step = Some(why.clone());
            out.write(Write::Entry(Some(id), Entry::RunningLate { step }));
            self.raise(AlertKind::Overdue, "Running late", [why], out);
        } else if self.alerts.late_step.is_some() && !self.pace.is_late() {
            Arc::make_mut(&mut self.alerts).late_step = None;
        }
    }

    pub fn raise(
        &mut self,
        kind: AlertKind,
        what: &str,
        sentences: impl IntoIterator<Item = String>,
        out: &mut Outbox,
    ) {
        let title = format!("{what} · {}", self.cell_and_link);
        let detail = text::capped(sentences.into_iter().collect::<Vec<_>>().join(" "), MOST_DETAIL_BYTES);
        let alerts = Arc::make_mut(&mut self.alerts);
        let number = alerts.newest_number() + 1;
        let alert = Alert { number, kind, title: visible::in_row(&title), detail: visible::in_row(&detail) };
        alerts.latest.push_back(alert.clone());
        if alerts.latest.len() > MOST_KEPT {
            alerts.latest.pop_front();
        }
        out.push(Effect::Alert(alert));
    }
}

fn ending_in_words(runner: &Runner, run: &Progress, ending: &Ending) -> String {
    let steps = run.count();
    let place = (run.completed < run.total()).then(|| format!(" It ended at {}.", step_in_words(run)));
    let cause = ending.error.as_ref().map(|error| format!(" Cause: {}", text::capped(error.clone(), 600)));
    format!("{}: {steps}.{}{}", run_in_words(runner, run), place.unwrap_or_default(), cause.unwrap_or_default())
}

fn run_in_words(runner: &Runner, run: &Progress) -> String {
    format!("Run {} ({})", run.id, text::capped(runner.title(run.id).to_owned(), 120))
}

fn step_in_words(run: &Progress) -> String {
    let title = text::capped(describe_step(run.completed, &run.plan).title(), 120);
    format!("step {} ({title})", run.plan.number(run.completed))
}

fn tally(list: &JobList) -> String {
    format!("Of the list's {}", list.tally())
}
