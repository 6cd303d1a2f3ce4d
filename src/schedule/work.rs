//! These types say what a job needs of the arm and of the places. All times are in seconds.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A schedule keeps every deadline if each step takes within this share of its estimate.
pub const MARGIN: f64 = 0.2;
/// This stands for no limit, since JSON has no infinity.
pub const NEVER: f64 = 1e15;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Work {
    /// They run in this order. Those of a branch that is not taken drop out.
    pub stretches: Vec<Stretch>,
    pub lags: Vec<Lag>,
    pub claims: Vec<Claim>,
    /// When each deadline is expected to pass. Only a timeline reads these.
    pub deadlines: Vec<Moment>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Time {
    pub expected: f64,
    /// This includes the margin.
    pub longest: f64,
}

/// Steps that run one after another, with no other job between them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stretch {
    /// This tells it from the job's other stretches, and stays the same as those drop out.
    pub id: usize,
    pub time: Time,
    /// The earliest and the latest that it may begin, counted from now. Only a job under way has such limits.
    pub release: Time,
    pub due: f64,
}

/// How long after the start of one stretch a later one may start.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Lag {
    pub from: usize,
    pub to: usize,
    pub least: Time,
    pub most: f64,
}

/// A job's need of one place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    /// Any one of these will do. A job under way has only the one that it was given.
    pub places: Vec<Arc<str>>,
    pub usage: Usage,
    pub spans: Vec<Span>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Usage {
    /// The job finds the place empty and leaves it so. Others may borrow it between the spans.
    Borrows,
    /// The job only puts samples into a place that holds many.
    Adds,
    /// What the job finds or leaves there matters to other jobs, so they use the place in the list's order.
    Changes,
}

/// The place is reserved from the whole stretch of `from` to the whole stretch of `to`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Span {
    pub from: Moment,
    pub to: Moment,
}

/// An expected time, counted from the start of a stretch or else from now.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Moment {
    pub stretch: Option<usize>,
    pub seconds: f64,
}

impl Time {
    pub fn exactly(seconds: f64) -> Self {
        Self { expected: seconds, longest: seconds }
    }

    pub fn max(self, other: Self) -> Self {
        Self { expected: self.expected.max(other.expected), longest: self.longest.max(other.longest) }
    }

    pub fn plus(self, seconds: f64) -> Self {
        Self { expected: self.expected + seconds, longest: self.longest + seconds }
    }
}

impl Stretch {
    pub fn new(id: usize, time: Time) -> Self {
        Self { id, time, release: Time::default(), due: NEVER }
    }
}

impl Work {
    /// Puts the stretches in the order of their earliest starts. Each branch's stretch is given the arm's time, though only
    /// one will run, and a long rest in one branch must not push another past its deadline.
    pub fn sort_by_time(&mut self) {
        let mut earliest = Vec::from_iter(self.stretches.iter().map(|stretch| stretch.release.longest));
        self.lags.sort_by_key(|lag| lag.to);
        self.lags
            .iter()
            .for_each(|lag| earliest[lag.to] = earliest[lag.to].max(earliest[lag.from] + lag.least.longest));
        let mut order = Vec::from_iter(0..self.stretches.len());
        order.sort_by(|one, other| earliest[*one].total_cmp(&earliest[*other]));
        let renumber =
            |stretch: &mut usize| *stretch = order.iter().position(|old| old == stretch).expect("all are kept");
        self.lags.iter_mut().flat_map(|lag| [&mut lag.from, &mut lag.to]).for_each(renumber);
        let spans =
            self.claims.iter_mut().flat_map(|claim| &mut claim.spans).flat_map(|span| [&mut span.from, &mut span.to]);
        spans.chain(&mut self.deadlines).filter_map(|moment| moment.stretch.as_mut()).for_each(renumber);
        self.stretches = order.iter().map(|old| self.stretches[*old].clone()).collect();
    }

    /// The same work with one place for each claim.
    pub fn at(&self, places: &[Arc<str>]) -> Self {
        let claim = |(claim, place): (&Claim, &Arc<str>)| Claim { places: vec![place.clone()], ..claim.clone() };
        Self { claims: self.claims.iter().zip(places).map(claim).collect(), ..self.clone() }
    }

    /// What is left of it at `now`, if its first stretches have begun at these times. Its limits count from time 0.
    pub fn after(&self, starts: &[f64], now: f64) -> Self {
        let done = starts.len();
        let shifted = |it: &Stretch| Stretch { release: it.release.plus(-now), due: it.due - now, ..it.clone() };
        let (mut stretches, mut lags) = (Vec::from_iter(self.stretches[done..].iter().map(shifted)), Vec::new());
        for lag in self.lags.iter().filter(|lag| lag.to >= done) {
            let stretch = &mut stretches[lag.to - done];
            match starts.get(lag.from) {
                Some(start) => {
                    stretch.release = stretch.release.max(lag.least.plus(start - now));
                    stretch.due = stretch.due.min(start - now + lag.most);
                }
                None => lags.push(Lag { from: lag.from - done, to: lag.to - done, ..lag.clone() }),
            }
        }
        let moment = |it: Moment| Moment { stretch: it.stretch.and_then(|stretch| stretch.checked_sub(done)), ..it };
        let claim = |claim: &Claim| {
            let spans = claim.spans.iter().map(|span| Span { from: moment(span.from), to: moment(span.to) });
            Claim { spans: spans.filter(|span| span.to.stretch.is_some()).collect(), ..claim.clone() }
        };
        Self { stretches, lags, claims: self.claims.iter().map(claim).collect(), deadlines: Vec::new() }
    }

    /// Whether its deadlines hold with the margin if it has the cell to itself.
    pub fn fits_alone(&self) -> bool {
        let network = super::sequence::Network::of(&[self], |time| time.longest);
        network.sequence(0..self.stretches.len()).is_some()
    }
}
