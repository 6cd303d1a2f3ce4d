//! These are the ways in which a ledger changes. Only the supervisor can change one, and clients read a copy.

use std::sync::Arc;

use jiff::Timestamp;

use crate::{
    cell::{Cell, Station},
    clock::Uptime,
    deck::{Correction, CorrectionError, Deck, Name, Place, Whereabouts},
    messages::{Declared, Ledger, Sample, SampleMove, TAKEN_OUT, UNLISTED},
    queue::RunId,
};

/// If more than this many samples are at no known place, the oldest are removed from the list. Their history records
/// the removal.
const MOST_UNPLACED: usize = 100;

impl Ledger {
    pub(super) fn doubt_outcome(&mut self, run: RunId, why: &str) {
        self.doubts.push(format!("Run {run} has an unknown outcome. {why}"));
    }

    pub(super) fn doubt_rest(&mut self, run: RunId) {
        self.doubts.push(format!("The cell gave up on a motion in run {run}, and the arm may still be moving."));
    }

    pub(super) fn doubt_tool(&mut self, run: RunId) {
        self.doubts.push(format!("A tool change broke off in run {run}, so it is not known which tool is fitted."));
        self.tool = None;
        self.tool_in_doubt = true;
        self.declared = None;
    }

    /// Takes in the tool that the cell reports. `is_new` is false if the cell has only repeated itself.
    pub(super) fn hear_from_cell(&mut self, reported: Option<&str>, is_new: bool) {
        match (&mut self.declared, reported) {
            // The cell has forgotten its tool, so its next report counts as new.
            (Some(declared), None) => declared.reported = None,
            (Some(declared), Some(_)) if declared.reported.as_deref() == reported => {}
            (_, Some(tool)) if is_new && !self.tool_in_doubt => {
                self.tool = Some(tool.to_owned());
                self.declared = None;
            }
            _ => {}
        }
    }

    pub(super) fn declare(&mut self, tool: &str, reported: Option<String>) {
        self.tool = Some(tool.to_owned());
        self.tool_in_doubt = false;
        self.declared = Some(Declared { reported });
    }

    /// Changes the deck, and returns what that says of the samples.
    pub(super) fn change_deck(&mut self, stations: &[Station], change: impl FnOnce(&mut Deck)) -> Vec<SampleMove> {
        self.change_deck_at(Timestamp::now(), Some(Uptime::now()), stations, change)
    }

    /// Makes the change as of `now`, which is in the past if the change is learnt of only after a crash.
    pub(super) fn change_deck_at(
        &mut self,
        now: Timestamp,
        uptime: Option<Uptime>,
        stations: &[Station],
        change: impl FnOnce(&mut Deck),
    ) -> Vec<SampleMove> {
        let mut deck = Deck::clone(&self.deck);
        change(&mut deck);
        if *self.stations != *stations {
            self.stations = stations.into();
        }
        self.deck_doubts_are_seen &= self.deck.has_lost_track() || !deck.has_lost_track();
        if deck != *self.deck {
            self.deck = Arc::new(deck);
        }
        let (mut found, mut moves) = (self.deck.whereabouts(), Vec::new());
        let mut note = |sample: &Name, place, is_first| {
            moves.push(SampleMove {
                sample: sample.clone(),
                at: now.to_string(),
                place,
                is_first,
                planned_seconds: None,
            })
        };
        let samples = Arc::make_mut(&mut self.samples);
        for (name, sample) in samples.iter_mut() {
            let whereabouts = found.remove(name).unwrap_or_default();
            if whereabouts != sample.whereabouts {
                note(name, whereabouts.in_words(stations), false);
                // If the sample may not have left its place, such as a hotplate, its stay there goes on counting.
                let may_have_stayed =
                    |place: &Place| *place != Place::Gripper && sample.whereabouts.places().contains(place);
                if !whereabouts.places().iter().any(may_have_stayed) {
                    sample.since = now.as_millisecond();
                    sample.uptime = uptime;
                    sample.has_overstayed = false;
                    sample.timed_stay = None;
                }
                sample.whereabouts = whereabouts;
            }
        }
        for (name, whereabouts) in found {
            note(&name, whereabouts.in_words(stations), true);
            samples.insert(
                name,
                Sample { whereabouts, since: now.as_millisecond(), uptime, has_overstayed: false, timed_stay: None },
            );
        }
        let mut unplaced: Vec<_> = samples.iter().filter(|(_, it)| it.whereabouts == Whereabouts::Unknown).collect();
        unplaced.sort_by_key(|(_, sample)| std::cmp::Reverse(sample.since));
        let oldest: Vec<Name> = unplaced.into_iter().skip(MOST_UNPLACED).map(|(name, _)| name.clone()).collect();
        for name in oldest {
            samples.remove(&name);
            note(&name, UNLISTED.into(), false);
        }
        moves
    }

    pub(super) fn check(&self, correction: &Correction, cell: &Cell) -> Result<(), CorrectionError> {
        correction.check(&self.deck, cell, &cell.kind().own_places(), |name| self.samples.contains_key(name))
    }

    pub(super) fn correct(&mut self, correction: &Correction, stations: &[Station]) -> Vec<SampleMove> {
        let samples = Arc::make_mut(&mut self.samples);
        let has_left = |name: &Name, sample: &mut Sample| match (correction, &sample.whereabouts) {
            (Correction::Remove { sample }, _) => sample == name,
            // A sample that is not in the gripper may have been dropped, so it stays listed.
            (Correction::Clear { places } | Correction::Restock { places }, Whereabouts::At(place)) => {
                *place != Place::Gripper && places.contains(place)
            }
            _ => false,
        };
        let taken_out = |(sample, _)| SampleMove {
            sample,
            at: Timestamp::now().to_string(),
            place: TAKEN_OUT.into(),
            is_first: false,
            planned_seconds: None,
        };
        let mut moves: Vec<_> = samples.extract_if(.., has_left).map(taken_out).collect();
        if let Correction::Rename { sample, to } = correction {
            let renamed = samples.remove(sample);
            samples.extend(renamed.map(|sample| (to.clone(), sample)));
        }
        self.if_cut_short.iter_mut().for_each(|deck| Arc::make_mut(deck).correct(correction, stations));
        moves.extend(self.change_deck(stations, |deck| deck.correct(correction, stations)));
        moves
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::deck::Handling;

    fn station(name: &str, tags: &[u32], capacity: usize) -> Station {
        serde_json::from_value(serde_json::json!({"name": name, "tags": tags, "capacity": capacity})).unwrap()
    }

    #[test]
    fn no_steps_and_no_failure_make_a_sample_vanish() {
        let stations = [station("rack", &[1, 2], 1), station("hotplate", &[30], 1), station("bin", &[31], 4)];
        for seed in 0..300 {
            let (mut random, mut ledger, mut known) = (fastrand::Rng::with_seed(seed), Ledger::default(), 0);
            for _ in 0..40 {
                let place = Place::Tag(random.choice([1, 2, 30, 31, 31]).unwrap());
                let handling =
                    if random.bool() { Handling::Takes { from: place, name: None } } else { Handling::Puts(place) };
                let in_doubt = ledger.samples.iter().find(|(_, it)| matches!(it.whereabouts, Whereabouts::InDoubt(_)));
                if let Some((sample, Sample { whereabouts, .. })) = in_doubt {
                    let place = random.choice(whereabouts.places()).unwrap().clone();
                    ledger.correct(&Correction::Put { sample: sample.clone(), place }, &stations);
                } else if ledger.deck.fault(&handling, &stations).is_none() {
                    ledger.change_deck(&stations, |deck| {
                        if random.u8(..4) == 0 { deck.doubt([&handling]) } else { deck.apply(&handling) }
                    });
                }
                let placed = ledger.samples.values().filter(|it| it.whereabouts != Whereabouts::Unknown).count();
                assert!(placed >= std::mem::replace(&mut known, placed), "seed {seed}: {ledger:?}");
                let is_overfull =
                    |(place, _): (&Place, _)| ledger.deck.samples_at(place).count() > place.capacity(&stations);
                assert!(!ledger.deck.places().any(is_overfull), "seed {seed}: {ledger:?}");
            }
        }
    }

    #[test]
    fn a_persons_word_for_the_tool_stands_until_the_cell_says_something_new() {
        let mut ledger = Ledger::default();
        ledger.declare("pipettor", Some("epick".into()));
        // After a restart, the latched topic says what it said before.
        ledger.hear_from_cell(Some("epick"), true);
        assert_eq!(ledger.tool.as_deref(), Some("pipettor"));
        ledger.hear_from_cell(None, true);
        assert_eq!(ledger.tool.as_deref(), Some("pipettor"));
        ledger.hear_from_cell(Some("epick"), true);
        assert_eq!((ledger.tool.as_deref(), ledger.declared), (Some("epick"), None));
    }
}
