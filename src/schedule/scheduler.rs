//! The scheduler says who gets the arm, each time that it is free.
//!
//! It keeps an order of all that is left of the jobs under way, in which each finds its places free and keeps its
//! deadlines. A job starts only if it fits into that order. So the jobs under way can always be finished.

use std::sync::Arc;

use super::{
    Work,
    reorder::reorder,
    search::{Effort, Search},
    sequence::{Network, Sequence},
};

/// How many waiting jobs a choice takes into account.
pub const LOOKAHEAD: usize = 6;

/// A stretch that is to begin within this many seconds begins now.
const NOW: f64 = 1e-3;

/// `K` identifies a job.
pub struct Scheduler<K> {
    /// Each stretch is given by its job and its id.
    order: Vec<(K, usize)>,
}

#[derive(Debug, PartialEq)]
pub enum Choice<K> {
    /// This job under way goes on.
    Resume(K),
    /// The first of the waiting jobs may start.
    Start(Start<K>),
    /// Nothing is to begin for this many seconds, unless a rest ends early.
    Wait(f64),
}

#[derive(Debug, PartialEq)]
pub struct Start<K> {
    /// The place for each of the job's claims.
    pub places: Vec<Arc<str>>,
    order: Vec<(K, usize)>,
}

impl<K> Default for Scheduler<K> {
    fn default() -> Self {
        Self { order: Vec::new() }
    }
}

impl<K: Copy + PartialEq> Scheduler<K> {
    /// Both lists are in the order in which the jobs begin. Returns None if both are empty.
    pub fn choose(&mut self, under_way: &[(K, &Work)], waiting: &[(K, &Work)]) -> Option<Choice<K>> {
        let (keys, jobs): (Vec<K>, Vec<&Work>) =
            under_way.iter().chain(waiting.iter().take(LOOKAHEAD)).copied().unzip();
        let network = Network::of(&jobs, |time| time.longest);
        let node_of = |(key, id): &(K, usize)| {
            let job = keys[..under_way.len()].iter().position(|own| own == key)?;
            Some(network.stretches_of(job).start + jobs[job].stretches.iter().position(|it| it.id == *id)?)
        };
        let named = |order: &[usize], count: usize| {
            let located = order.iter().map(|node| network.locate(*node)).filter(|(job, _)| *job < count);
            Vec::from_iter(located.map(|(job, stretch)| (keys[job], jobs[job].stretches[stretch].id)))
        };
        let known = Vec::from_iter(self.order.iter().filter_map(node_of));
        let (sequence, is_on_time) = order_under_way(&jobs[..under_way.len()], &network, known);

        let search = Search::new(&jobs, &network, waiting.len() <= LOOKAHEAD);
        // No job starts while one under way is behind.
        let best = is_on_time.then(|| {
            // The order was made before it was known how long each stretch would take, so a fresh one may now be better.
            let fresh = reorder(&jobs[..under_way.len()], &network).filter(|fresh| fresh.order != sequence.order);
            search.best([sequence.clone()].into_iter().chain(fresh).collect(), under_way.len(), Effort::QUICK)
        });
        let sequence = best.as_ref().map_or(&sequence, |best| &best.sequence);
        self.order = named(&sequence.order, under_way.len());
        let first = *sequence.order.first()?;
        Some(match (network.nodes[first].job, &best) {
            _ if sequence.starts[first] > NOW => Choice::Wait(sequence.starts[first]),
            (job, Some(best)) if job == under_way.len() => {
                Choice::Start(Start { places: search.places(best, job), order: named(&sequence.order, job + 1) })
            }
            (job, _) => Choice::Resume(keys[job]),
        })
    }

    /// Notes that the job has started, as the last choice said that it may.
    pub fn begin(&mut self, start: Start<K>) {
        self.order = start.order;
    }
}

/// Orders the jobs under way, which are the network's first. Also says whether that keeps every deadline with the margin.
pub(super) fn order_under_way(jobs: &[&Work], network: &Network, known: Vec<usize>) -> (Sequence, bool) {
    let count = jobs.iter().map(|job| job.stretches.len()).sum();
    let known = Some(known).filter(|known| known.len() == count);
    let on_time = known.clone().and_then(|known| network.sequence(known)).or_else(|| reorder(jobs, network));
    if let Some(sequence) = on_time {
        return (sequence, true);
    }
    // A stretch that is already late goes first, and the other deadlines may still be kept.
    let mut late = Network::of(jobs, |time| time.longest);
    late.nodes.iter_mut().for_each(|node| node.due = node.due.max(node.release));
    let least_late = reorder(jobs, &late);
    let late = late.without_deadlines();
    let any =
        least_late.or_else(|| reorder(jobs, &late)).or_else(|| late.sequence(known.unwrap_or((0..count).collect())));
    let mut sequence = any.expect("an order with no deadlines misses none");
    sequence.starts.resize(network.nodes.len(), 0.0);
    (sequence, false)
}
