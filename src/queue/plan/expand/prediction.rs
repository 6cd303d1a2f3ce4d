//! A `Prediction` is what the steps so far have done to the samples and the arm, as far as an errand needs to know it.

use std::collections::HashMap;

use super::RowFacts;
use crate::{
    cell::Cell,
    deck::{Deck, Handling, Place, Slot},
    queue::plan::Branch,
};

/// With more places than this at which the sample may be, a pick has to name one.
const MOST_SPOTS: usize = 32;

/// Somewhere that the job's sample may be.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Spot {
    /// This is None if the place is not known, or if another sample lies on top.
    pub place: Option<Place>,
    /// Whether the place has been chosen among several.
    pub was_chosen: bool,
    /// The innermost branch of the step that put it there.
    pub put_in: Option<Branch>,
    /// Whether it is the ledger's place, and not one that a step has led to.
    is_initial: bool,
}

#[derive(Clone, Default)]
pub struct Prediction {
    /// The most samples that each place may hold, and how many it held at first, where a step has changed that.
    counts: HashMap<Place, (usize, usize)>,
    /// The sample is at the first of these whose branch the run has taken. The last is where it is otherwise.
    spots: Vec<Spot>,
    /// Whether that sample came from a place that a parameter names. No other sample then takes its part.
    is_sample_settled: bool,
    pub joints: Option<Vec<f64>>,
    pub leeway: f64,
    /// The innermost branch that the steps have come to.
    pub branch: Option<Branch>,
}

impl Prediction {
    pub fn new(sample: Option<Place>, joints: Option<Vec<f64>>) -> Self {
        Self { spots: vec![Spot { place: sample, is_initial: true, ..Spot::default() }], joints, ..Self::default() }
    }

    pub fn spots(&self) -> Vec<Spot> {
        self.spots.clone()
    }

    /// The sample's place, unless a branch decides that.
    pub fn only_spot(&self) -> Option<&Spot> {
        if let [only] = &self.spots[..] { Some(only) } else { None }
    }

    /// A place in doubt counts as full, and so does a stocked one that the ledger knows nothing of.
    pub fn count_at(&self, place: &Place, deck: &Deck, cell: &Cell) -> usize {
        let is_stocked = || place.station(&cell.stations).is_some_and(|station| station.stocked);
        match deck.at(place) {
            _ if let Some((count, _)) = self.counts.get(place) => *count,
            Slot::Unknown if !is_stocked() => 0,
            Slot::Unknown | Slot::Maybe(_) => place.capacity(&cell.stations),
            Slot::Empty | Slot::Has(_) => deck.samples_at(place).count(),
        }
    }

    /// `chosen` is the place that was last chosen among several.
    pub fn follow(&mut self, handling: Handling, row: RowFacts, chosen: &mut Option<Place>, deck: &Deck, cell: &Cell) {
        let put_in = self.branch;
        let at = |place: &Place, was_chosen| {
            vec![Spot { place: Some(place.clone()), was_chosen, put_in, is_initial: false }]
        };
        let (place, change) = match handling {
            Handling::Takes { from, .. } => {
                let is_the_sample = self.spots.iter().any(|spot| spot.place.as_ref() == Some(&from));
                if is_the_sample || row.takes_by_parameter || !self.is_sample_settled {
                    self.spots = at(&Place::Gripper, false);
                    self.is_sample_settled |= row.takes_by_parameter;
                }
                (from, -1)
            }
            Handling::Puts(to) => {
                // A bin gives up the sample that was put there last, so one that lies beneath another is out of reach.
                self.spots.iter_mut().for_each(|spot| _ = spot.place.take_if(|place| *place == to));
                let was_chosen = chosen.take().is_some_and(|chosen| chosen == to);
                let is_held =
                    |spot: &Spot| spot.place.as_ref().map_or(!self.is_sample_settled, |it| *it == Place::Gripper);
                if self.spots.iter().all(is_held) {
                    self.spots = at(&to, was_chosen);
                }
                (to, 1)
            }
            _ => return,
        };
        if row.is_in_scope {
            let before = self.count_at(&place, deck, cell);
            self.counts.entry(place).or_insert((before, before)).0 = before.saturating_add_signed(change);
        }
    }

    /// Takes it as given that the sample is at this one of its spots.
    pub fn assume(&mut self, spot: &Spot) {
        let mut others = Vec::from_iter(self.spots.iter().filter_map(|other| other.place.as_ref()));
        others.sort();
        others.dedup();
        for other in others.into_iter().filter(|other| Some(*other) != spot.place.as_ref()) {
            self.counts.get_mut(other).into_iter().for_each(|(count, _)| *count = count.saturating_sub(1));
        }
        self.spots = vec![spot.clone()];
    }

    /// Merges in what the first branch of a fork has left. `before` is the prediction from before that fork.
    pub fn join(&mut self, first: Self, before: &Self) {
        for (place, (count, initial)) in &mut self.counts {
            *count = (*count).max(first.counts.get(place).map_or(*initial, |(count, _)| *count));
        }
        for (place, (count, initial)) in first.counts {
            self.counts.entry(place).or_insert((count.max(initial), initial));
        }
        let (mut spots, earlier): (Vec<_>, Vec<_>) = first
            .spots
            .into_iter()
            .chain(self.spots.drain(..))
            .partition(|spot| !before.spots.iter().any(|it| it.is_same_as(spot)));
        // A spot from before the fork is lost if either branch has covered the sample there.
        let kept =
            |old: &Spot| earlier.iter().filter(|it| it.is_same_as(old)).min_by_key(|it| it.place.is_some()).cloned();
        spots.extend(before.spots.iter().filter_map(kept));
        let is_like_first =
            |it: &Spot| !it.is_initial && (&it.place, it.was_chosen) == (&spots[0].place, spots[0].was_chosen);
        self.spots = match spots.len() {
            1 => spots,
            _ if spots.iter().all(is_like_first) => vec![Spot { put_in: before.branch, ..spots.swap_remove(0) }],
            ..=MOST_SPOTS => spots,
            _ => vec![Spot { put_in: before.branch, ..Spot::default() }],
        };
        self.is_sample_settled |= first.is_sample_settled;
        self.joints.take_if(|joints| Some(&*joints) != first.joints.as_ref());
        self.leeway = self.leeway.max(first.leeway);
        self.branch = before.branch;
    }
}

impl Spot {
    /// Spots of different branches are told apart by those branches.
    fn is_same_as(&self, other: &Self) -> bool {
        (self.put_in, self.is_initial) == (other.put_in, other.is_initial)
    }
}
