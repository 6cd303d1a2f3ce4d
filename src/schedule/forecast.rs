//! This file works out when each stretch of a whole list should run. It orders a few jobs at a time, as a run would.

use std::sync::Arc;

use super::{
    Work,
    scheduler::order_under_way,
    search::{Effort, Search},
    sequence::Network,
};

/// Each round orders this many jobs, and keeps the order of the first few.
const JOBS_ORDERED: usize = 12;
const JOBS_KEPT: usize = 9;
/// A run makes up for a quick search by choosing again and again. A list of up to this many jobs has time for a better one.
const SHORT_LIST: usize = 50;
const THOROUGH: Effort = Effort { width: 40, tries: 8000 };

#[derive(Debug, Default)]
pub struct Forecast {
    /// For each job, the expected start of each stretch, and the place of each claim.
    pub starts: Vec<Vec<f64>>,
    pub places: Vec<Vec<Arc<str>>>,
}

/// The first `under_way` jobs have begun. Each of the others must fit alone.
pub fn forecast(jobs: &[&Work], under_way: usize) -> Forecast {
    let first_places = |job: &&Work| Vec::from_iter(job.claims.iter().map(|claim| claim.places[0].clone()));
    let mut places = Vec::from_iter(jobs.iter().map(first_places));
    // Each job that has begun is given with its index, how many of its stretches are done, and what is left of it.
    let mut begun = Vec::from_iter((0..under_way).map(|job| (job, 0, jobs[job].clone())));
    let (mut known, mut order, mut next) = (Vec::new(), Vec::new(), under_way);
    let effort = if jobs.len() <= SHORT_LIST { THOROUGH } else { Effort::QUICK };
    while next < jobs.len() || !begun.is_empty() {
        let new = next..jobs.len().min(next + JOBS_ORDERED);
        let round = Vec::from_iter(begun.iter().map(|(.., left)| left).chain(jobs[new.clone()].iter().copied()));
        let origins =
            Vec::from_iter(begun.iter().map(|(job, done, _)| (*job, *done)).chain(new.clone().map(|job| (job, 0))));
        let network = Network::of(&round, |time| time.longest);
        let (search, kept) = (
            Search::new(&round, &network, new.end == jobs.len()),
            if new.end == jobs.len() { round.len() } else { begun.len() + JOBS_KEPT },
        );
        let (sequence, is_on_time) = order_under_way(&round[..begun.len()], &network, known);
        // Jobs that are behind finish before another begins.
        let best = is_on_time.then(|| search.best(vec![sequence.clone()], begun.len(), effort));
        let (sequence, kept) = best.as_ref().map_or((&sequence, begun.len()), |best| (&best.sequence, kept));
        for job in begun.len()..kept {
            best.iter().for_each(|best| places[origins[job].0] = search.places(best, job));
        }
        let past = sequence.order.iter().take_while(|node| network.nodes[**node].job < kept).count();
        let now =
            sequence.order[..past].last().map_or(0.0, |last| sequence.starts[*last] + network.nodes[*last].seconds);
        let mut starts = vec![Vec::new(); kept];
        for node in &sequence.order[..past] {
            let (job, stretch) = network.locate(*node);
            starts[job].push(sequence.starts[*node]);
            order.push((origins[job].0, origins[job].1 + stretch));
        }
        let left = Vec::from_iter((0..kept).filter(|job| starts[*job].len() < round[*job].stretches.len()));
        let to_come = |job: usize| round[job].stretches.len() - starts[job].len();
        let renumbered = |node: &usize| {
            let (job, stretch) = network.locate(*node);
            (job < kept).then(|| {
                left.iter().take_while(|it| **it < job).map(|it| to_come(*it)).sum::<usize>() + stretch
                    - starts[job].len()
            })
        };
        known = sequence.order[past..].iter().filter_map(renumbered).collect();
        next += kept - begun.len();
        let rest_of = |job: &usize| {
            let (index, done) = origins[*job];
            (index, done + starts[*job].len(), round[*job].after(&starts[*job], now).at(&places[index]))
        };
        begun = left.iter().map(rest_of).collect();
    }
    Forecast { starts: expected_starts(jobs, &order), places }
}

/// The order was found with the margin, and its times are worked out again without.
fn expected_starts(jobs: &[&Work], order: &[(usize, usize)]) -> Vec<Vec<f64>> {
    let network = Network::of(jobs, |time| time.expected);
    let nodes = Vec::from_iter(order.iter().map(|(job, stretch)| network.stretches_of(*job).start + stretch));
    let on_time = network.sequence(nodes.clone());
    let network = network.without_deadlines();
    let sequence = on_time.or_else(|| network.sequence(nodes)).expect("an order with no deadlines misses none");
    (0..jobs.len()).map(|job| sequence.starts[network.stretches_of(job)].to_vec()).collect()
}
