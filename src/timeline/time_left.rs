//! This file says how much time is left: until the live runs' next deadline, and for each sample that is in a station.

use std::time::Instant;

use crate::{
    deck::Place,
    messages::{JobList, Ledger, Progress, StepState},
    queue::{Deadline, DeadlineKind, Unfinished},
    text,
};

/// A deadline of a live run that has begun to count.
pub struct TimeLeft<'a> {
    pub run: &'a Progress,
    pub deadline: &'a Deadline,
    /// It is negative once the deadline has passed.
    pub seconds: f64,
}

/// The deadlines that count in this run. The end of a plain wait is only an aim, and is not among them.
pub fn times_left(run: &Progress, now: Instant) -> impl Iterator<Item = TimeLeft<'_>> {
    let all = run.deadlines.iter();
    let all = all.map(move |it| TimeLeft {
        run,
        deadline: &run.plan.deadlines[it.index],
        seconds: run.seconds_left(it, now),
    });
    all.filter(|it| match it.deadline.kind {
        DeadlineKind::Within => run.steps[it.deadline.step].state != StepState::Running,
        DeadlineKind::AtMost | DeadlineKind::Stay(_) => true,
        DeadlineKind::Wait => false,
    })
}

/// The nearest deadline in words, and whether it has passed.
pub fn next_deadline(runs: &[&Progress], list: &JobList, now: Instant) -> Option<(String, bool)> {
    let next =
        runs.iter().flat_map(|run| times_left(run, now)).min_by(|one, other| one.seconds.total_cmp(&other.seconds))?;
    Some((next.in_words(list), next.seconds < 0.0))
}

impl TimeLeft<'_> {
    pub fn in_words(&self, list: &JobList) -> String {
        let Self { run, deadline, seconds: left } = *self;
        let name = list.job_of_run(run.id).map(|job| list.name_of(job)).or(run.plan.sample().map(|it| it.to_string()));
        let (name, number) = (text::capped(name.unwrap_or("The sample".into()), 40), run.plan.number(deadline.step));
        let what = match &deadline.kind {
            DeadlineKind::Stay(place) => format!("{name} must leave {}", place.label(&run.plan.target.cell.stations)),
            DeadlineKind::AtMost => format!("{name} must go on from step {number}"),
            DeadlineKind::Within | DeadlineKind::Wait => format!("{name} must begin step {number}"),
        };
        match left {
            ..0.0 => format!("{what}, and is {} overdue", text::duration(-left)),
            _ => format!("{what} within {}", text::duration(left.floor())),
        }
    }
}

/// A sentence for each sample that is where it cannot stay, with the time that it has left. The most urgent is first.
pub fn samples_in_stations(
    ledger: &Ledger,
    unfinished: &[Unfinished],
    live: &[&Progress],
    now: Instant,
) -> Vec<String> {
    let is_borrowed = |place: &Place| {
        unfinished.iter().any(|run| run.borrows(place))
            || live.iter().any(|run| run.plan.rests().is_some_and(|it| it.borrows(place)))
    };
    let mut samples = Vec::new();
    for (name, sample) in ledger.samples.iter() {
        let stays = ledger.stays_of(name, sample, &ledger.stations).map(|stay| stay.seconds_left());
        let broken = unfinished.iter().filter(|run| run.sample() == Some(name)).filter_map(Unfinished::seconds_left);
        let own_runs = live.iter().filter(|run| run.plan.sample().as_ref() == Some(name));
        let running = own_runs.flat_map(|run| {
            run.deadlines
                .iter()
                .filter(|it| run.plan.deadlines[it.index].kind != DeadlineKind::Wait)
                .map(|it| run.seconds_left(it, now))
        });
        let left = stays.chain(broken).chain(running).reduce(f64::min);
        // A wait was meant to end this stay, and nothing will end it while its run stands still.
        let timed_stay = sample.timed_stay.filter(|_| live.is_empty() && !unfinished.is_empty());
        if left.is_some() || timed_stay.is_some() || sample.whereabouts.places().iter().any(is_borrowed) {
            let so_far = timed_stay.map(|planned| {
                let [so_far, planned] = [sample.seconds_there(), planned as f64 / 1e3].map(text::duration);
                format!(" ({so_far} so far, against about {planned} planned)")
            });
            let place = sample.whereabouts.in_words(&ledger.stations) + &so_far.unwrap_or_default();
            samples.push((left.unwrap_or(f64::INFINITY), name, place));
        }
    }
    samples.sort_by(|one, other| one.0.total_cmp(&other.0));
    let in_words = |(left, name, place): (f64, _, String)| match left {
        f64::INFINITY => format!("{name} is still {place}."),
        ..0.0 => format!("{name} is still {place}, and is {} overdue.", text::duration(-left)),
        _ => format!("{name} is still {place}, with {} until its deadline.", text::duration(left.floor())),
    };
    samples.into_iter().map(in_words).collect()
}
