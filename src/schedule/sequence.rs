//! This file gives each stretch of an order its earliest start. It is a simple temporal network: a stretch waits for the
//! one before it and for its rests, and a deadline can push an earlier stretch later.

use std::ops::Range;

use super::{NEVER, Time, Work};

/// Times that differ by less than this count as equal, so that rounding cannot push a stretch for ever.
const EQUAL: f64 = 1e-6;

/// The stretches of several jobs, numbered in one run.
pub struct Network {
    pub nodes: Vec<Node>,
    edges: Vec<Edge>,
    /// The number of each job's first stretch, and then the count of all.
    firsts: Vec<usize>,
}

pub struct Node {
    pub job: usize,
    pub seconds: f64,
    pub release: f64,
    pub due: f64,
    /// The lags that lead to it.
    edges: Range<usize>,
}

struct Edge {
    from: usize,
    least: f64,
    most: f64,
}

#[derive(Clone)]
pub struct Sequence {
    pub order: Vec<usize>,
    /// The start of each stretch in `order`, by its number.
    pub starts: Vec<f64>,
}

/// The starts that an insertion has changed, each with its value from before.
pub type Trail = Vec<(usize, f64)>;

impl Network {
    pub fn of(jobs: &[&Work], seconds: fn(Time) -> f64) -> Self {
        let (mut nodes, mut edges, mut firsts) = (Vec::new(), Vec::new(), vec![0]);
        for (job, work) in jobs.iter().enumerate() {
            for (index, stretch) in work.stretches.iter().enumerate() {
                let (first_edge, lags) = (edges.len(), work.lags.iter().filter(|lag| lag.to == index));
                edges.extend(lags.map(|it| Edge {
                    from: firsts[job] + it.from,
                    least: seconds(it.least),
                    most: it.most,
                }));
                let (seconds, release) = (seconds(stretch.time), seconds(stretch.release).max(0.0));
                nodes.push(Node { job, seconds, release, due: stretch.due, edges: first_edge..edges.len() });
            }
            firsts.push(nodes.len());
        }
        Self { nodes, edges, firsts }
    }

    pub fn without_deadlines(mut self) -> Self {
        self.nodes.iter_mut().for_each(|node| node.due = NEVER);
        self.edges.iter_mut().for_each(|edge| edge.most = NEVER);
        self
    }

    pub fn stretches_of(&self, job: usize) -> Range<usize> {
        self.firsts[job]..self.firsts[job + 1]
    }

    /// The stretch's job, and its index within that.
    pub fn locate(&self, node: usize) -> (usize, usize) {
        (self.nodes[node].job, node - self.firsts[self.nodes[node].job])
    }

    /// Returns None if this order misses a deadline.
    pub fn sequence(&self, order: impl IntoIterator<Item = usize>) -> Option<Sequence> {
        let (mut sequence, mut trail) =
            (Sequence { order: Vec::new(), starts: vec![0.0; self.nodes.len()] }, Trail::new());
        let is_kept = order.into_iter().enumerate().all(|(at, node)| self.insert(&mut sequence, node, at, &mut trail));
        is_kept.then_some(sequence)
    }

    pub fn end(&self, sequence: &Sequence) -> f64 {
        sequence.order.last().map_or(0.0, |last| sequence.starts[*last] + self.nodes[*last].seconds)
    }

    /// When the rests before this stretch are over.
    pub fn rested_at(&self, sequence: &Sequence, node: usize) -> f64 {
        self.edges[self.nodes[node].edges.clone()]
            .iter()
            .map(|edge| sequence.starts[edge.from] + edge.least)
            .fold(0.0, f64::max)
    }

    /// Inserts a stretch after the earlier ones of its job. If that misses a deadline, it returns false, and the caller
    /// must undo it.
    pub fn insert(&self, Sequence { order, starts }: &mut Sequence, new: usize, at: usize, trail: &mut Trail) -> bool {
        order.insert(at, new);
        starts[new] = self.nodes[new].release;
        let (mut position, mut is_first) = (at, true);
        while let Some(&number) = order.get(position) {
            let (node, before) = (&self.nodes[number], position.checked_sub(1).map(|before| order[before]));
            let (edges, arm_is_free) =
                (&self.edges[node.edges.clone()], before.map_or(0.0, |it| starts[it] + self.nodes[it].seconds));
            let start = edges.iter().map(|edge| starts[edge.from] + edge.least).fold(arm_is_free, f64::max);
            if start > starts[number] + EQUAL {
                // The order was sound before, so a push that comes back round to the new stretch would never end.
                if number == new && !is_first {
                    return false;
                }
                trail.push((number, std::mem::replace(&mut starts[number], start)));
            }
            if starts[number] > node.due + EQUAL {
                return false;
            }
            (position, is_first) = (position + 1, false);
            for edge in edges {
                let earliest = starts[number] - edge.most;
                if earliest > starts[edge.from] + EQUAL {
                    trail.push((edge.from, std::mem::replace(&mut starts[edge.from], earliest)));
                    position = order[..position].iter().rposition(|it| *it == edge.from).unwrap_or(position);
                }
            }
        }
        true
    }
}

impl Sequence {
    /// Takes out the stretch that was inserted at `at`. `kept` is how long the trail was before that.
    pub fn undo(&mut self, at: usize, trail: &mut Trail, kept: usize) {
        self.order.remove(at);
        trail.drain(kept..).rev().for_each(|(node, start)| self.starts[node] = start);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schedule::{Lag, Stretch};

    fn job(rest: f64, at_most: f64) -> Work {
        let stretches = [0, 1].map(|step| Stretch::new(step, Time::exactly(10.0))).into();
        let lag = Lag { from: 0, to: 1, least: Time::exactly(10.0 + rest), most: 10.0 + at_most };
        Work { stretches, lags: vec![lag], ..Work::default() }
    }

    #[test]
    fn a_deadline_delays_the_start_of_its_rest_and_an_impossible_one_is_refused() {
        let network = Network::of(&[&job(100.0, 100.0), &job(20.0, 30.0)], |time| time.longest);
        assert_eq!(network.sequence([0, 2, 1, 3]).unwrap().starts, [0.0, 110.0, 80.0, 120.0]);
        let network = Network::of(&[&job(5.0, 9.0), &job(20.0, 30.0)], |time| time.longest);
        assert!(network.sequence([0, 2, 1, 3]).is_none());
    }
}
