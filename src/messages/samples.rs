//! This file reads the ledger's samples, and puts their places, stays and doubts into words.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Ledger, Sample};
use crate::{
    cell::{Cell, Station},
    clock::Uptime,
    deck::{Grip, Name, Place, WellState, Whereabouts},
    text,
};

pub const LOST_TRACK: &str = "The tool has gripped where the ledger cannot follow, so it may have moved a sample. Compare the deck with the cell.";

/// A sample's history ends with one of these places.
pub const TAKEN_OUT: &str = "taken out of the cell";
pub const UNLISTED: &str = "at no known place, and no longer listed";

/// One entry in a sample's history.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SampleMove {
    pub sample: Name,
    pub at: String,
    /// Where it was from then on, as in "at hotplate (tag 30)".
    pub place: String,
    /// Whether the ledger first heard of the sample then. An earlier sample may have had the same name.
    pub is_first: bool,
    /// How long the plan that put it there meant it to stay, by the estimates.
    #[serde(default)]
    pub planned_seconds: Option<f64>,
}

/// A sample's stay at a station, which may last for `seconds`.
pub struct Stay<'a> {
    pub name: &'a Name,
    pub sample: &'a Sample,
    station: &'a Station,
    seconds: f64,
    is_certain: bool,
}

impl Sample {
    /// How long it has been at its place. The time during which cellpilot was closed counts too.
    pub fn seconds_there(&self) -> f64 {
        let by_time_of_day = || Timestamp::now().as_millisecond().saturating_sub(self.since) as f64 / 1e3;
        self.uptime.and_then(Uptime::elapsed).map_or_else(by_time_of_day, |it| it.as_secs_f64())
    }
}

impl Stay<'_> {
    pub fn seconds_left(&self) -> f64 {
        self.seconds - self.sample.seconds_there()
    }

    pub fn overstay_in_words(&self) -> String {
        let has = if self.is_certain { "has" } else { "may have" };
        let (since, longest) = (text::local_milliseconds(self.sample.since), text::duration(self.seconds));
        let (name, station) = (self.name, &self.station.name);
        format!("{name} {has} been at the {station} since {since}, which is more than its longest stay of {longest}.")
    }
}

impl Ledger {
    /// What is in doubt about samples, wells and the tip, in whole sentences. A plan that touches one of these has an
    /// error, and other plans can run.
    pub fn deck_doubts(&self, stations: &[Station]) -> Vec<String> {
        let samples = self.samples.iter().filter(|(_, it)| matches!(it.whereabouts, Whereabouts::InDoubt(_)));
        let samples = samples
            .map(|(name, it)| format!("The place of {name} is in doubt: {}.", it.whereabouts.in_words(stations)));
        let wells = self.deck.racks().filter_map(|rack| {
            let wells = text::list(self.deck.wells(rack, WellState::InDoubt));
            (!wells.is_empty()).then(|| format!("In the {rack}, {wells} may or may not be used."))
        });
        let tip = self.deck.tip_in_doubt().map(|tool| format!("A tip may or may not be on the {tool}."));
        samples.chain(wells).chain(tip).chain(self.deck.has_lost_track().then(|| LOST_TRACK.into())).collect()
    }

    /// Each sample that is, or may be, at a station that limits how long a sample may stay.
    pub fn stays<'a>(&'a self, stations: &'a [Station]) -> impl Iterator<Item = Stay<'a>> {
        self.samples.iter().flat_map(move |(name, sample)| self.stays_of(name, sample, stations))
    }

    pub fn stays_of<'a>(
        &'a self,
        name: &'a Name,
        sample: &'a Sample,
        stations: &'a [Station],
    ) -> impl Iterator<Item = Stay<'a>> {
        let is_certain = matches!(sample.whereabouts, Whereabouts::At(_)) && !self.deck.has_lost_track();
        let stations = sample.whereabouts.places().iter().filter_map(|place| place.station(stations));
        stations.filter_map(move |station| {
            Some(Stay { name, sample, station, seconds: station.longest_stay_seconds?, is_certain })
        })
    }

    /// The samples that have stayed at a station for too long, in whole sentences.
    pub fn overstays(&self, stations: &[Station]) -> Vec<String> {
        let is_over = |stay: &Stay| stay.sample.has_overstayed || stay.seconds_left() <= 0.0;
        self.stays(stations).filter(is_over).map(|stay| stay.overstay_in_words()).collect()
    }

    /// The ledger as `cellpilot ledger --json` prints it, and as the agent reads it.
    pub fn to_json(&self, cell: &Cell) -> Value {
        let label = |place: &Place| place.label(&cell.stations);
        let samples = self.samples.iter().map(|(name, Sample { whereabouts, since, .. })| {
            let (place, maybe) = match whereabouts {
                Whereabouts::At(place) => (Some(label(place)), Vec::new()),
                _ => (None, whereabouts.places().iter().map(label).collect()),
            };
            let since = Timestamp::from_millisecond(*since).ok().map(|since| since.to_string());
            json!({"id": name, "place": place, "maybe_at": maybe, "since": since})
        });
        let wells = |rack, state| Value::from_iter(self.deck.wells(rack, state).map(|well| well.to_string()));
        let racks = cell.grids.keys().map(|rack| {
            (rack, json!({"used": wells(rack, WellState::Used), "in_doubt": wells(rack, WellState::InDoubt)}))
        });
        let unseen = if self.deck_doubts_are_seen { Vec::new() } else { self.deck_doubts(&cell.stations) };
        json!({
            "tool": self.tool.as_ref().filter(|_| cell.has_tools()),
            "gripper": self.deck.at(&Place::Gripper).grip(),
            "tip": self.tool.as_ref().map_or(Grip::Unknown, |tool| if cell.kind().takes_tips(tool) { self.deck.tip_on(tool) } else { Grip::Empty }),
            "doubts": ([self.doubts.clone(), unseen].concat()),
                        "overstays": self.overstays(&cell.stations),
            "needs_settling": !self.doubts.is_empty(),
            "samples": Value::from_iter(samples),
            "racks": Value::from_iter(racks),
        })
    }
}
