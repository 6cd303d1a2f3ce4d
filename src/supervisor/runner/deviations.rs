//! This module notices where a run differs from what was approved, and records that with the run.

use std::time::Instant;

use super::{Runner, Shared, run::Run};
use crate::{
    deck::{Handling, Name},
    messages::Entry,
    queue::{Unfinished, describe_step},
    steps::Runs,
    text,
};

/// A wait or a stay is too long if it overruns by both of these.
const TOLERATED_SHARE: f64 = 0.1;
const TOLERATED_SECONDS: f64 = 5.0;
/// Every client is sent a run's deviations with its progress. The journal has any further ones.
const MOST_KEPT: usize = 20;

fn overruns(seconds: f64, planned: f64) -> bool {
    seconds - planned > TOLERATED_SECONDS.max(TOLERATED_SHARE * planned)
}

impl Run {
    fn deviate(&mut self, what: String, shared: &mut Shared) {
        let kept = &mut self.progress.deviations;
        if !kept.contains(&what) && !self.progress.plan.scope.is_manual {
            kept.extend((kept.len() < MOST_KEPT).then(|| what.clone()));
            self.record(shared, Entry::Deviated { what });
        }
    }

    fn step_in_words(&self, step: usize) -> String {
        let plan = &self.progress.plan;
        format!("Step {} ({})", plan.number(step), text::capped(describe_step(step, plan).title(), 120))
    }

    pub(super) fn note_how_it_continues(&mut self, shared: &mut Shared) {
        let plan = self.progress.plan.clone();
        let Some(earlier) = plan.continued() else { return };
        let since_then = shared.deviations_of_unfinished.remove(&earlier.id).unwrap_or_default();
        // A wait is not done again. It has gone on counting.
        let goes_on_waiting = matches!(plan.steps[0].task.step.runs(), Runs::AsWait { .. })
            && earlier.has_step_at(earlier.completed, &plan.steps[0]);
        let own = match earlier.left_out_by(&plan) {
            Some(steps) => Some(format!("It skipped {steps}.")),
            None if earlier.has_step_at(earlier.completed, &plan.steps[0])
                && (goes_on_waiting || !earlier.was_in_a_step()) =>
            {
                None
            }
            None => Some(format!("{} was done again, after run {} broke off.", self.step_in_words(0), earlier.id)),
        };
        earlier.deviations.iter().cloned().chain(since_then).chain(own).for_each(|what| self.deviate(what, shared));
    }

    pub(super) fn note_wait(&mut self, step: usize, seconds: f64, shared: &mut Shared) {
        let Runs::AsWait { seconds: planned, at_most, .. } = self.progress.plan.steps[step].task.step.runs() else {
            return;
        };
        let speed = shared.clock_speed;
        let (seconds, limit) = match at_most {
            Some(limit) if seconds * speed.min(1.0) > limit => {
                (seconds * speed.min(1.0), format!("at most {}", text::duration(limit)))
            }
            None if overruns(seconds, planned / speed) => {
                (seconds * speed, format!("{} planned", text::duration(planned)))
            }
            _ => return,
        };
        self.deviate(
            format!("{} lasted {}, against {limit}.", self.step_in_words(step), text::duration(seconds)),
            shared,
        );
    }

    /// Notes that the next step is about to begin after its deadline, as a person has allowed.
    pub(super) fn note_late_start(&mut self, seconds: f64, shared: &mut Shared) {
        let step = self.progress.completed;
        let Some(within) = self.progress.plan.steps[step].deadline.clone() else { return };
        let (name, time) = (self.step_in_words(step), text::duration(seconds));
        self.deviate(
            format!(
                "{name} began {time} after “{}”, against at most {}.",
                within.since,
                text::duration(within.seconds)
            ),
            shared,
        );
    }

    /// Looks at the stay that this handling ends, if a pause or a break between two runs fell within it. Otherwise its waits have been
    /// looked at, and the rest of its planned time is only an estimate.
    pub(super) fn note_end_of_stay(&mut self, handling: &Handling, shared: &mut Shared, now: Instant) {
        let (Handling::Takes { from: place, .. } | Handling::Grasps(Some(place))) = handling else { return };
        let (ledger, speed) = (&shared.cell.ledger, shared.clock_speed);
        let Some((name, sample)) =
            ledger.deck.at(place).samples().next().and_then(|name| ledger.samples.get_key_value(name))
        else {
            return;
        };
        let (seconds, planned) = (sample.seconds_there(), sample.timed_stay.map(|it| it as f64 / 1e3));
        let has_break = seconds > now.saturating_duration_since(self.unbroken_since).as_secs_f64();
        if let Some(planned) = planned.filter(|planned| has_break && overruns(seconds, *planned)) {
            let ([time, planned], place) =
                ([seconds, planned].map(|it| text::duration(it * speed)), place.phrase(&ledger.stations));
            self.deviate(format!("{name} stayed {time} {place}, against about {planned} planned."), shared);
        }
    }
}

impl Runner {
    /// Records a deviation with every live or unfinished run that is for this sample, or has moved it.
    pub(super) fn deviate_sample(&mut self, sample: &Name, what: &str, unfinished: &[Unfinished]) {
        self.with_every_live_run(|run, shared| {
            if run.progress.plan.sample().as_ref() == Some(sample) || run.samples_moved.contains(sample) {
                run.deviate(what.into(), shared);
            }
        });
        let is_taken_over = |id| self.runs().any(|run| run.progress.plan.continued().is_some_and(|it| it.id == id));
        let concerned = unfinished.iter().filter(|run| run.concerns(sample) && !is_taken_over(run.id));
        for id in Vec::from_iter(concerned.map(|run| run.id)) {
            self.shared.deviations_of_unfinished.entry(id).or_default().push(what.into());
            self.shared.record(Some(id), Entry::Deviated { what: what.into() });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::overruns;

    #[test]
    fn an_overrun_must_pass_both_a_tenth_and_five_seconds() {
        let cases = [(24.9, 20.0), (25.1, 20.0), (329.0, 300.0), (331.0, 300.0), (1.0, 300.0)];
        assert_eq!(cases.map(|(seconds, planned)| overruns(seconds, planned)), [false, true, false, true, false]);
    }
}
