//! This file puts the state of the work into two short lines.

use std::time::Instant;

use eframe::egui::Color32;

use crate::{
    deck::{Handling, Slot},
    messages::{Activity, Outcome, Progress, Snapshot},
    queue::describe_step,
    text,
    ui::{frame::bars, style::theme::Palette},
};

pub struct Headline {
    pub title: String,
    pub detail: String,
    /// This is None while the work simply goes on.
    pub colour: Option<Color32>,
}

impl Headline {
    pub fn of(state: &Snapshot, colours: &Palette) -> Self {
        let Some(run) = &state.run else {
            let detail = if state.readiness.not_free.is_none() { "Nothing is running" } else { "" };
            return Self { title: bars::activity(state), detail: detail.into(), colour: None };
        };
        let subject = subject(state, run);
        let step = || describe_step(run.step_reached(), &run.plan).title();
        let (title, detail, colour) = match (&run.ending, run.activity) {
            (Some(_), _) if state.jobs.runs_on => (subject, "Starting the next job".into(), None),
            (Some(ending), _) => match ending.outcome {
                Outcome::Succeeded | Outcome::Skipped if run.is_of_list => {
                    let has_halted = state.jobs.halt.is_some();
                    let title = if has_halted { "The jobs have halted" } else { "The jobs have ended" };
                    let is_amber = has_halted
                        || state
                            .jobs
                            .jobs
                            .iter()
                            .any(|job| !job.is_waiting() && job.standing() != Outcome::Succeeded.name());
                    (title.into(), state.jobs.tally(), Some(if is_amber { colours.warning } else { colours.good }))
                }
                Outcome::Succeeded if let Some(deviation) = run.deviations.last() => {
                    (run.title_of(ending.outcome).into(), deviation.clone(), Some(colours.warning))
                }
                Outcome::Succeeded => (ending.outcome.title().into(), subject, Some(colours.good)),
                outcome => {
                    let colour = if outcome == Outcome::Failed { colours.error } else { colours.warning };
                    (outcome.title().into(), format!("{subject} · {}", step()), Some(colour))
                }
            },
            _ if run.stopping => ("Stopping".into(), format!("{subject} · {}", step()), Some(colours.warning)),
            _ if let Some(why) = run.why_paused() => {
                let title = match run.activity {
                    Activity::Paused => "Paused",
                    _ if state.readiness.is_held_by_controller() => "Held",
                    _ => "Pausing",
                };
                (title.into(), why.to_owned(), Some(colours.warning))
            }
            _ if let Some(why) = run.trouble.as_ref().filter(|_| run.is_resting && state.jobs.halt.is_some()) => {
                ("The jobs have halted".into(), why.clone(), Some(colours.warning))
            }
            (_, Activity::AwaitingTurn) => (subject, "Waiting for its turn".into(), None),
            (_, Activity::Paused) => ("Paused".into(), format!("{subject} · next: {}", step()), Some(colours.warning)),
            (_, Activity::Asking) => {
                ("Waiting for you".into(), run.question().unwrap_or_default().into(), Some(colours.warning))
            }
            _ if let Some(phase) = run.phase_in_words(Instant::now()) => (subject, phase, None),
            (_, Activity::Waiting { until }) => {
                let left = text::duration(until.saturating_duration_since(Instant::now()).as_secs_f64().ceil());
                (subject, format!("{} · {left} left", place_of_sample(state, run).unwrap_or("Waiting".into())), None)
            }
            _ if let Some(feedback) = &run.feedback => {
                (subject, format!("{} · {}", step(), crate::visible::in_row(feedback)), None)
            }
            _ => (subject, step(), None),
        };
        let overstay = state.cell.ledger.overstays(&run.plan.target.cell.stations).into_iter().next();
        let is_live = run.ending.is_none();
        let pausing = (is_live && run.pausing).then(|| "Pausing after this step".to_owned());
        let worry = overstay.or(state.alerts.late_step.clone()).or(run.trouble.clone().filter(|_| is_live)).or(pausing);
        match worry.filter(|_| colour.is_none_or(|colour| colour == colours.good)) {
            Some(worry) => Self { title, detail: text::capped(worry, 300), colour: Some(colours.warning) },
            None => Self { title, detail: text::capped(detail, 300), colour },
        }
    }
}

/// What is being worked on, and how far that is through the whole.
fn subject(state: &Snapshot, run: &Progress) -> String {
    let (list, step) = (&state.jobs, run.completed.min(run.total() - 1));
    if let Some(place) = list.index_of_run(run.id) {
        let name = text::capped(list.name_of(&list.jobs[place]), 40);
        // A continued job runs as the draft, so the strip then counts its steps instead of the list's jobs.
        if run.is_of_list {
            format!("{name} · {} of {}", place + 1, list.jobs.len())
        } else {
            format!("{name} · step {}", run.step_of_total())
        }
    } else if let Some((heading, round, rounds)) = run.plan.round_of(step) {
        let is_its_number = heading.ends_with(&format!(" {round}"));
        if is_its_number { format!("{heading} of {rounds}") } else { format!("{heading} · {round} of {rounds}") }
    } else {
        format!("Step {}", run.step_of_total())
    }
}

/// Where the run has just put a sample, if the ledger still has one there.
fn place_of_sample(state: &Snapshot, run: &Progress) -> Option<String> {
    const MOST_STEPS_READ: usize = 50;
    let done = (run.completed.saturating_sub(MOST_STEPS_READ)..run.completed)
        .filter(|step| run.steps[*step].state.was_begun());
    let last = done.flat_map(|step| &run.plan.steps[step].handlings).next_back()?;
    let Handling::Puts(place) = last else { return None };
    let stations = &run.plan.target.cell.stations;
    let name = place.station(stations).map_or(place.to_string(), |station| format!("the {}", station.name));
    matches!(state.cell.ledger.deck.at(place), Slot::Has(_)).then(|| format!("At {name}"))
}
