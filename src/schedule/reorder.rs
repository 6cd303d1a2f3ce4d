//! This file orders the jobs under way afresh, after a pause, a slow step or a break has overtaken their order.

use super::{
    Span, Usage, Work,
    sequence::{Network, Sequence, Trail},
};

/// A search that takes longer than this is given up, since Stop must not wait for it.
const MOST_TRIES: usize = 500;

struct Reordering<'a> {
    jobs: &'a [&'a Work],
    network: &'a Network,
    sequence: Sequence,
    trail: Trail,
    /// How many stretches of each job are in the order.
    placed: Vec<usize>,
    tries_left: usize,
}

/// Finds an order of these jobs, which are the network's first, that keeps the network's deadlines and in which each job
/// finds its places free. Of the jobs that are ready, the most urgent goes first.
pub fn reorder(jobs: &[&Work], network: &Network) -> Option<Sequence> {
    let (sequence, placed) = (network.sequence([])?, vec![0; jobs.len()]);
    let mut search = Reordering { jobs, network, sequence, trail: Trail::new(), placed, tries_left: MOST_TRIES };
    search.extend().then_some(search.sequence)
}

impl Reordering<'_> {
    fn extend(&mut self) -> bool {
        let mut left =
            Vec::from_iter((0..self.jobs.len()).filter(|job| self.placed[*job] < self.jobs[*job].stretches.len()));
        if left.is_empty() {
            return true;
        }
        left.retain(|job| self.finds_its_places(*job));
        left.sort_by(|one, other| self.urgency(*one).partial_cmp(&self.urgency(*other)).expect("times are numbers"));
        for job in left {
            if self.tries_left == 0 {
                break;
            }
            let (node, at, kept) =
                (self.network.stretches_of(job).start + self.placed[job], self.sequence.order.len(), self.trail.len());
            self.tries_left -= 1;
            self.placed[job] += 1;
            if self.network.insert(&mut self.sequence, node, at, &mut self.trail) && self.extend() {
                return true;
            }
            self.placed[job] -= 1;
            self.sequence.undo(at, &mut self.trail, kept);
        }
        false
    }

    /// When the job's next stretch could begin, and the first of its deadlines.
    fn urgency(&self, job: usize) -> (f64, f64) {
        let (work, next) = (self.jobs[job], self.placed[job]);
        let starts = &self.sequence.starts[self.network.stretches_of(job)];
        let lags = || work.lags.iter().filter(|lag| lag.from < next && lag.to >= next);
        let rests = lags().filter(|lag| lag.to == next).map(|lag| starts[lag.from] + lag.least.longest);
        let dues = lags().map(|lag| starts[lag.from] + lag.most).chain(work.stretches[next..].iter().map(|it| it.due));
        let start = rests.fold(self.network.end(&self.sequence).max(work.stretches[next].release.longest), f64::max);
        (start, dues.fold(f64::INFINITY, f64::min))
    }

    fn finds_its_places(&self, job: usize) -> bool {
        let next = Some(self.placed[job]);
        let is_needed = |span: &Span| (span.from.stretch..=span.to.stretch).contains(&next);
        self.jobs[job].claims.iter().filter(|own| own.spans.iter().any(is_needed)).all(|own| {
            (0..self.jobs.len()).filter(|other| *other != job).all(|other| {
                let (placed, claims) = (Some(self.placed[other]), &self.jobs[other].claims);
                claims.iter().filter(|claim| claim.places[0] == own.places[0]).all(|claim| {
                    let mut open = claim.spans.iter().filter(|span| span.to.stretch >= placed);
                    match (own.usage, claim.usage) {
                        (Usage::Adds, Usage::Adds) => true,
                        (Usage::Borrows, Usage::Borrows) => open.all(|span| span.from.stretch >= placed),
                        _ => other > job || open.next().is_none(),
                    }
                })
            })
        })
    }
}
