//! A plan with branches is still one list of steps. At a fork comes a test, then the steps that run if it holds, and then
//! those that run if it does not.
//!
//! A check passes through that list once. `Branching` gives each branch the state from before the fork, and joins the two
//! states after it. So the work grows with the steps, and not with the ways through them.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::project::Output;

/// Each fork has its checks copy the deck, which must not make a plan slow.
pub const MAX_FORKS: usize = 5000;

/// The two branches that follow a test. This is a stored format.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fork {
    /// The forks of a whole queue count from 0, whatever part of it runs.
    pub number: usize,
    /// How many steps each branch has.
    pub then: usize,
    pub otherwise: usize,
    pub decider: Decider,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Decider {
    /// The value that the step tests.
    #[default]
    Value,
    /// The test holds if the run has gone through this earlier branch.
    Branch(Branch),
    /// That earlier branch lies before the plan's first step, so the answer is known.
    Known(bool),
}

/// One of a fork's two branches. This is a stored format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Branch {
    pub fork: usize,
    /// Whether it is the branch that runs if the test holds.
    pub holds: bool,
}

/// The branch that a run has taken, and the value that decided it. This is a stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    #[serde(flatten)]
    pub branch: Branch,
    pub value: Option<Output>,
}

impl Fork {
    /// The steps of one branch, given where the test is.
    pub fn steps(&self, test: usize, holds: bool) -> Range<usize> {
        let middle = test + 1 + self.then;
        if holds { test + 1..middle } else { middle..self.end(test) }
    }

    pub fn end(&self, test: usize) -> usize {
        test + 1 + self.then + self.otherwise
    }
}

/// What runs after a step. At the end of the list, that is the list's length.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Next {
    /// These two differ only after a test.
    pub if_holds: usize,
    pub otherwise: usize,
    /// The step after this one and any branches that it has.
    pub beyond: usize,
}

impl Next {
    pub fn of_all<'a>(forks: impl Iterator<Item = Option<&'a Fork>>) -> Vec<Self> {
        // Each open branch has its end, and the step to which that leads.
        let mut open: Vec<(usize, usize)> = Vec::new();
        let next = |(step, fork): (usize, Option<&Fork>)| {
            while open.pop_if(|(end, _)| *end <= step).is_some() {}
            let end = fork.map_or(step + 1, |fork| fork.end(step));
            let beyond = open.last().filter(|(own, _)| *own == end).map_or(end, |(_, leads_to)| *leads_to);
            let Some(fork) = fork else { return Self { if_holds: beyond, otherwise: beyond, beyond } };
            let [otherwise, if_holds] = [false, true].map(|holds| {
                let steps = fork.steps(step, holds);
                open.push((steps.end, beyond));
                if steps.is_empty() { beyond } else { steps.start }
            });
            match fork.decider {
                Decider::Known(true) => Self { if_holds, otherwise: if_holds, beyond },
                Decider::Known(false) => Self { if_holds: otherwise, otherwise, beyond },
                Decider::Value | Decider::Branch(_) => Self { if_holds, otherwise, beyond },
            }
        };
        forks.enumerate().map(next).collect()
    }

    pub fn way(self, holds: bool) -> usize {
        if holds { self.if_holds } else { self.otherwise }
    }
}

/// Carries a state through the steps in their order.
pub struct Branching<S> {
    open: Vec<OpenFork<S>>,
}

struct OpenFork<S> {
    test: usize,
    fork: Fork,
    is_in_first: bool,
    /// In the first branch, this is the state from before the fork. In the second, it is what the first has left.
    kept: S,
}

impl<S: Clone> Branching<S> {
    pub fn new() -> Self {
        Self { open: Vec::new() }
    }

    /// Turns the state after `step` into the one before the list's next step. Where a fork ends, `join` is given its test
    /// and what its first branch has left, and must merge that into what the second has left.
    pub fn pass(&mut self, step: usize, fork: Option<&Fork>, state: &mut S, mut join: impl FnMut(usize, S, &mut S)) {
        // A fork whose way is known has only that branch left, so there is nothing to join.
        let fork = fork.filter(|fork| !matches!(fork.decider, Decider::Known(_)));
        self.open.extend(fork.map(|fork| OpenFork { test: step, fork: *fork, is_in_first: true, kept: state.clone() }));
        while let Some(open) = self.open.last_mut().filter(|it| it.fork.steps(it.test, it.is_in_first).end == step + 1)
        {
            if std::mem::take(&mut open.is_in_first) {
                std::mem::swap(state, &mut open.kept);
            } else if let Some(OpenFork { test, kept, .. }) = self.open.pop() {
                join(test, kept, state);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn random_steps(random: &mut fastrand::Rng, depth: u8) -> Vec<Option<Fork>> {
        let mut steps = Vec::new();
        for _ in 0..random.u8(..3) {
            if depth == 0 || random.bool() {
                steps.push(None);
            } else {
                let [then, otherwise] = [(); 2].map(|()| random_steps(random, depth - 1));
                steps.push(Some(Fork { then: then.len(), otherwise: otherwise.len(), ..Fork::default() }));
                steps.extend(then.into_iter().chain(otherwise));
            }
        }
        steps
    }

    #[test]
    fn one_pass_finds_the_same_ways_as_following_each_step_to_the_next() {
        fn follow(next: &[Next], way: Vec<usize>, step: usize) -> BTreeSet<Vec<usize>> {
            let Some(own) = next.get(step) else { return [way].into() };
            let way = [way, vec![step]].concat();
            BTreeSet::from([own.if_holds, own.otherwise])
                .into_iter()
                .flat_map(|it| follow(next, way.clone(), it))
                .collect()
        }
        for seed in 0..500 {
            let steps = random_steps(&mut fastrand::Rng::with_seed(seed), 3);
            let (mut branching, mut ways) = (Branching::new(), vec![Vec::new()]);
            for (step, fork) in steps.iter().enumerate() {
                ways.iter_mut().for_each(|way| way.push(step));
                branching.pass(step, fork.as_ref(), &mut ways, |_, first, second| second.extend(first));
            }
            let next = Next::of_all(steps.iter().map(Option::as_ref));
            assert_eq!(BTreeSet::from_iter(ways), follow(&next, Vec::new(), 0), "seed {seed}");
        }
    }
}
