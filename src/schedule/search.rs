//! This file fits waiting jobs into an order, one after another. It is a beam search: each job is tried at every position
//! in each of the best few orders so far. Every order that it keeps is whole, so any of them can be run to its end.

use std::sync::Arc;

use super::{
    Usage, Work,
    sequence::{Network, Sequence, Trail},
};

/// An order is ranked by its end, plus this share of the mean start of its last job. The next job fits in better if that
/// is early.
const WEIGHT_OF_STARTS: f64 = 1.0;
/// With the list's end in sight, the starts only decide between orders that end at about the same time.
const WEIGHT_AT_END: f64 = 0.05;

/// How much a search may do for each job.
#[derive(Clone, Copy)]
pub struct Effort {
    /// How many orders it keeps.
    pub width: usize,
    /// How many positions of a stretch it tries. A job with many stretches has too many to try them all.
    pub tries: usize,
}

impl Effort {
    /// With this, a choice takes less than a millisecond.
    pub const QUICK: Self = Self { width: 8, tries: 400 };
}

#[derive(Clone)]
pub struct Candidate {
    pub sequence: Sequence,
    /// The index of the place that each claim has been given, job after job.
    choices: Vec<usize>,
    rank: f64,
}

pub struct Search<'a> {
    jobs: &'a [&'a Work],
    network: &'a Network,
    /// Whether no further jobs follow these.
    is_whole_list: bool,
    /// The index in `choices` of each job's first claim.
    first_claims: Vec<usize>,
    /// For each job, the claims of earlier jobs that could be for the same place.
    rivals: Vec<Vec<Rival>>,
}

/// One of a job's claims, and one of an earlier job. Each has the index of the place that they share.
struct Rival {
    own: (usize, usize),
    job: usize,
    other: (usize, usize),
}

/// While the new job's stretches `own` hold this choice of a place, they must keep out of the positions `other`.
struct Conflict {
    claim: usize,
    choice: usize,
    own: (usize, usize),
    other: (Option<usize>, usize),
}

/// The state of trying one job in one order.
struct Trial<'a> {
    job: usize,
    candidate: Candidate,
    conflicts: Vec<Conflict>,
    /// For each stretch that has been placed, how many stretches of other jobs come before it.
    gaps: Vec<usize>,
    /// A bit for each place that a claim can still have. There is a row of claims for each stretch, after the first row.
    free: Vec<u32>,
    trail: Trail,
    tries_left: usize,
    best: &'a mut Vec<Candidate>,
    width: usize,
}

impl<'a> Search<'a> {
    pub fn new(jobs: &'a [&'a Work], network: &'a Network, is_whole_list: bool) -> Self {
        let (mut first_claims, mut rivals) = (vec![0], Vec::new());
        let mut users = foldhash::HashMap::<&str, Vec<(usize, (usize, usize))>>::default();
        for (job, work) in jobs.iter().enumerate() {
            first_claims.push(first_claims[job] + work.claims.len());
            let mut own_rivals = Vec::new();
            for (claim, places) in work.claims.iter().map(|claim| &claim.places).enumerate() {
                for (choice, place) in places.iter().enumerate() {
                    let (users, own) = (users.entry(place).or_default(), (claim, choice));
                    let earlier = users.iter().filter(|(other, _)| *other != job);
                    own_rivals.extend(earlier.map(|(job, other)| Rival { own, job: *job, other: *other }));
                    users.push((job, own));
                }
            }
            rivals.push(own_rivals);
        }
        Self { jobs, network, is_whole_list, first_claims, rivals }
    }

    /// Each of `sequences` has the first `under_way` jobs. This adds the others.
    pub fn best(&self, sequences: Vec<Sequence>, under_way: usize, Effort { width, tries }: Effort) -> Candidate {
        let candidate = |sequence| Candidate { sequence, choices: vec![0; self.first_claims[under_way]], rank: 0.0 };
        let mut beam = Vec::from_iter(sequences.into_iter().map(candidate));
        for job in under_way..self.jobs.len() {
            let mut best = Vec::with_capacity(width + 1);
            // The better orders are tried first, and each may use half of the tries that are left.
            let mut tries_left = tries;
            for candidate in &beam {
                // Jobs begin in the list's order.
                let is_first_of_last =
                    |node: &usize| job > under_way && *node == self.network.stretches_of(job - 1).start;
                let first_gap = candidate.sequence.order.iter().rposition(is_first_of_last).map_or(0, |it| it + 1);
                tries_left -= self.try_job(job, candidate, (first_gap, tries_left / 2), &mut best, width);
            }
            if best.is_empty() {
                self.try_job(job, &beam[0], (beam[0].sequence.order.len(), usize::MAX), &mut best, width);
            }
            // A job that does not even fit at the end is left out, with those after it.
            if best.is_empty() {
                break;
            }
            beam = best;
        }
        // By the end alone, a sample could be left waiting in a station for no gain.
        let weight = if self.is_whole_list { WEIGHT_AT_END } else { WEIGHT_OF_STARTS };
        let cost = |Candidate { sequence, .. }: &Candidate| {
            self.network.end(sequence) + weight * sequence.starts.iter().sum::<f64>() / sequence.starts.len() as f64
        };
        beam.into_iter().min_by(|one, other| cost(one).total_cmp(&cost(other))).expect("the beam is never empty")
    }

    /// The place that each of the job's claims has been given.
    pub fn places(&self, candidate: &Candidate, job: usize) -> Vec<Arc<str>> {
        let choices = candidate.choices.iter().skip(self.first_claims[job]);
        self.jobs[job].claims.iter().zip(choices).map(|(claim, choice)| claim.places[*choice].clone()).collect()
    }

    /// Returns how many of the tries it has used.
    fn try_job(
        &self,
        job: usize,
        candidate: &Candidate,
        (first_gap, tries): (usize, usize),
        best: &mut Vec<Candidate>,
        width: usize,
    ) -> usize {
        let free = self.jobs[job].claims.iter().map(|claim| u32::MAX >> (32 - claim.places.len().min(32))).collect();
        let mut trial = Trial {
            job,
            candidate: candidate.clone(),
            conflicts: self.conflicts(job, candidate, first_gap),
            gaps: Vec::new(),
            free,
            trail: Trail::new(),
            tries_left: tries,
            best,
            width,
        };
        self.try_stretch(&mut trial, first_gap);
        tries - trial.tries_left
    }

    fn conflicts(&self, job: usize, candidate: &Candidate, first_gap: usize) -> Vec<Conflict> {
        let (tail, mut conflicts) = (&candidate.sequence.order[first_gap..], Vec::new());
        let earliest_job = tail.iter().map(|node| self.network.nodes[*node].job).min().unwrap_or(job);
        let is_given = |it: &&Rival| {
            it.job >= earliest_job && candidate.choices[self.first_claims[it.job] + it.other.0] == it.other.1
        };
        for rival in self.rivals[job].iter().filter(is_given) {
            let (own, other) = (&self.jobs[job].claims[rival.own.0], &self.jobs[rival.job].claims[rival.other.0]);
            let position = |stretch: Option<usize>| {
                let node = self.network.stretches_of(rival.job).start + stretch?;
                Some(first_gap + tail.iter().position(|it| *it == node)?)
            };
            for span in &other.spans {
                let Some(until) = position(span.to.stretch) else { continue };
                let since = match (own.usage, other.usage) {
                    (Usage::Adds, Usage::Adds) => continue,
                    (Usage::Borrows, Usage::Borrows) => position(span.from.stretch),
                    _ => None,
                };
                conflicts.extend(own.spans.iter().map(|span| Conflict {
                    claim: rival.own.0,
                    choice: rival.own.1,
                    own: (span.from.stretch.unwrap_or(0), span.to.stretch.unwrap_or(0)),
                    other: (since, until),
                }));
            }
        }
        conflicts
    }

    /// Tries the job's next stretch in each gap from this one on.
    fn try_stretch(&self, trial: &mut Trial, first_gap: usize) {
        let (stretch, nodes, claims) =
            (trial.gaps.len(), self.network.stretches_of(trial.job), self.jobs[trial.job].claims.len());
        if stretch == nodes.len() {
            return self.keep(trial);
        }
        // A gap before the stretch is ready leaves the arm idle, and is seldom good, so those are tried last.
        let (sequence, gaps) = (&trial.candidate.sequence, trial.candidate.sequence.order.len() - stretch + 1);
        let ready = self.network.rested_at(sequence, nodes.start + stretch);
        let is_over = |gap: &usize| {
            sequence
                .order
                .get(gap + stretch)
                .is_some_and(|next| sequence.starts[*next] + self.network.nodes[*next].seconds <= ready)
        };
        let natural = first_gap + (first_gap..gaps).take_while(is_over).count();
        for gap in (natural..gaps).chain((first_gap..natural).rev()) {
            trial.gaps.push(gap);
            trial.free.extend_from_within(stretch * claims..);
            if trial.tries_left > 0 && trial.finds_its_places(claims) {
                let (at, kept) = (gap + stretch, trial.trail.len());
                trial.tries_left -= 1;
                let fits =
                    self.network.insert(&mut trial.candidate.sequence, nodes.start + stretch, at, &mut trial.trail);
                if fits && trial.best.get(trial.width - 1).is_none_or(|worst| self.rank(trial) < worst.rank) {
                    self.try_stretch(trial, gap);
                }
                trial.candidate.sequence.undo(at, &mut trial.trail, kept);
            }
            trial.gaps.pop();
            trial.free.truncate((stretch + 1) * claims);
        }
    }

    /// Placing further stretches can only raise this.
    fn rank(&self, trial: &Trial) -> f64 {
        let (sequence, nodes) = (&trial.candidate.sequence, self.network.stretches_of(trial.job));
        let starts = &sequence.starts[nodes.start..nodes.start + trial.gaps.len()];
        let sum = starts.iter().sum::<f64>() + starts.last().unwrap_or(&0.0) * (nodes.len() - starts.len()) as f64;
        let weight =
            if self.is_whole_list && trial.job + 1 == self.jobs.len() { WEIGHT_AT_END } else { WEIGHT_OF_STARTS };
        self.network.end(sequence) + weight * sum / nodes.len() as f64
    }

    fn keep(&self, trial: &mut Trial) {
        let (rank, claims) = (self.rank(trial), &self.jobs[trial.job].claims);
        // Orders of equal rank mostly differ in what is long past, and would crowd out the others.
        if trial.best.iter().any(|other| (other.rank - rank).abs() < 1e-9) {
            return;
        }
        let (mut choices, first) = (trial.candidate.choices.clone(), trial.candidate.choices.len());
        for (claim, free) in claims.iter().zip(&trial.free[trial.free.len() - claims.len()..]) {
            let is_own =
                |place| claims.iter().zip(&choices[first..]).any(|(other, choice)| other.places[*choice] == place);
            let is_usable = |choice: &usize| free >> choice & 1 == 1 && !is_own(claim.places[*choice].clone());
            let Some(choice) = (0..claim.places.len().min(32)).find(is_usable) else { return };
            choices.push(choice);
        }
        let at = trial.best.partition_point(|other| other.rank < rank);
        trial.best.insert(at, Candidate { sequence: trial.candidate.sequence.clone(), choices, rank });
        trial.best.truncate(trial.width);
    }
}

impl Trial<'_> {
    /// Strikes out the places that the stretches so far cannot have. Returns whether each claim has one left.
    fn finds_its_places(&mut self, claims: usize) -> bool {
        let stretch = self.gaps.len() - 1;
        let free = &mut self.free[(stretch + 1) * claims..];
        for conflict in self.conflicts.iter().filter(|it| (it.own.0..=it.own.1).contains(&stretch)) {
            let (since, until) = conflict.other;
            if since.is_none_or(|since| since < self.gaps[stretch]) && until >= self.gaps[conflict.own.0] {
                free[conflict.claim] &= !1_u32.checked_shl(conflict.choice as u32).unwrap_or(0);
            }
        }
        !free.contains(&0)
    }
}
