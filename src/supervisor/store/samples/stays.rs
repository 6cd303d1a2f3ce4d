//! This file turns a sample's moves into its stays. A move has its place in the words of `Whereabouts::in_words`.

use std::{collections::BTreeMap, rc::Rc};

use jiff::Timestamp;

use super::time;
use crate::{
    cell::Station,
    messages::{Entry, RunRecord, SampleMove, SampleStay},
};

/// The place as the ledger prints it.
pub(super) fn label(words: &str) -> &str {
    if words.starts_with("perhaps ") {
        words
    } else {
        words.strip_prefix("at ").or(words.strip_prefix("in the ")).unwrap_or(words)
    }
}

pub(super) fn of(moves: &[SampleMove], runs: &[Rc<RunRecord>], stations: &[Station]) -> Vec<SampleStay> {
    let stay = |(since, until, moved): (Timestamp, Option<Timestamp>, &SampleMove)| {
        let place = label(&moved.place);
        let is_its_station =
            |name: &&str| place.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
        let station = stations.iter().map(|it| &*it.name).filter(is_its_station).max_by_key(|name| name.len());
        SampleStay {
            place: place.into(),
            station: station.unwrap_or(place).into(),
            since: since.to_string(),
            seconds: until.unwrap_or_else(Timestamp::now).duration_since(since).as_millis().max(0) as f64 / 1e3,
            planned_seconds: moved.planned_seconds,
            is_over: until.is_some(),
            signals: signals(runs, since, until.unwrap_or(Timestamp::MAX)),
        }
    };
    spans(moves).into_iter().map(stay).collect()
}

/// A doubt is settled some time after the step that broke off. What the person then finds has been so since that step.
fn spans(moves: &[SampleMove]) -> Vec<(Timestamp, Option<Timestamp>, &SampleMove)> {
    let (mut spans, mut doubt) = (Vec::<(Timestamp, Option<Timestamp>, &SampleMove)>::new(), None);
    for moved in moves {
        if let Some(places) = moved.place.strip_prefix("perhaps ") {
            doubt.get_or_insert((time(&moved.at), places));
            continue;
        }
        let foreseen = doubt.take().filter(|(_, places)| places.split(" or ").any(|place| place == moved.place));
        let at = foreseen.map_or_else(|| time(&moved.at), |(at, _)| at);
        match spans.last_mut().filter(|(_, until, _)| until.is_none()) {
            Some((.., earlier)) if earlier.place == moved.place => continue,
            Some((_, until, _)) => *until = Some(at),
            None => {}
        }
        if moved.place.starts_with("at ") && !moved.place.starts_with("at no known place") {
            spans.push((at, None, moved));
        }
    }
    spans
}

fn signals(runs: &[Rc<RunRecord>], since: Timestamp, until: Timestamp) -> BTreeMap<String, (f64, f64)> {
    let mut ranges = BTreeMap::new();
    for line in runs.iter().flat_map(|run| &run.journal) {
        let readings = match &line.entry {
            Entry::StepEnded { signals, .. } if !signals.is_empty() => Vec::from_iter(signals),
            Entry::SignalRead { signal, value, .. } => vec![(signal, value)],
            _ => continue,
        };
        let is_within = (since..=until).contains(&time(&line.at));
        for (name, value) in
            readings.into_iter().filter(|_| is_within).filter_map(|(name, it)| Some((name, it.as_f64()?)))
        {
            let (lowest, highest) = ranges.entry(name.clone()).or_insert((value, value));
            (*lowest, *highest) = (value.min(*lowest), value.max(*highest));
        }
    }
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stay_begins_or_ends_with_the_step_that_broke_off_and_not_with_the_answer() {
        let seconds = |places: &[&str]| {
            let moved = |(place, minute): (&&str, i64)| SampleMove {
                sample: "S".into(),
                at: Timestamp::from_second(60 * minute).unwrap().to_string(),
                place: place.to_string(),
                is_first: false,
                planned_seconds: None,
            };
            Vec::from_iter(of(&Vec::from_iter(places.iter().zip(0..).map(moved)), &[], &[]).iter().map(|it| it.seconds))
        };
        let (oven, held, doubt) = ("at oven", "in the gripper", "perhaps in the gripper or at oven");
        assert_eq!(seconds(&[oven, doubt, oven, held]), [180.0]);
        assert_eq!(seconds(&[oven, doubt, held]), [60.0]);
        assert_eq!(seconds(&[held, doubt, oven, held]), [120.0]);
        assert_eq!(seconds(&[held, doubt, held]), [0.0; 0]);
    }
}
