//! This file turns a job's plan, or what is left of it, into the stretches and limits that the scheduler works with.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Deadline, DeadlineKind, Plan,
    rests::{Rests, Use},
};
use crate::{
    deck::Name,
    schedule::{Claim, Lag, MARGIN, Moment, NEVER, Span, Stretch, Time, Work},
    steps::Runs,
};

/// Where a job under way stands.
pub struct UnderWay<'a> {
    /// The step with which it goes on.
    pub next: usize,
    /// The rest that it is in or has just had, and when that ends.
    pub rest: Option<(usize, Offset)>,
    pub has_arm: bool,
    /// For how long the deadline of this index has been counting, if it has begun to.
    pub counted: &'a dyn Fn(usize) -> Option<f64>,
}

/// A time from the start of a stretch, or from now, with the margin on both sides.
#[derive(Debug, Clone, Copy, Default)]
pub struct Offset {
    pub shortest: f64,
    pub time: Time,
}

/// The steps of one stretch, on any way.
struct Walk {
    starts: BTreeMap<usize, Offset>,
    ends: BTreeMap<usize, Offset>,
    /// The rests at which it can end.
    rests: Vec<usize>,
    /// A bit for each stretch that can follow it.
    leads_to: u64,
    time: Time,
}

impl Offset {
    /// What is left of a step of this estimate, once `spent` of it has passed.
    pub fn left_of(seconds: f64, spent: f64) -> Self {
        let [shortest, expected, longest] =
            [1.0 - MARGIN, 1.0, 1.0 + MARGIN].map(|share| (seconds * share - spent).max(0.0));
        Self { shortest, time: Time { expected, longest } }
    }

    pub fn exactly(seconds: f64) -> Self {
        Self { shortest: seconds, time: Time::exactly(seconds) }
    }

    fn then(self, Self { shortest, time }: Self) -> Self {
        let time = Time { expected: self.time.expected + time.expected, longest: self.time.longest + time.longest };
        Self { shortest: self.shortest + shortest, time }
    }

    fn or(self, other: Self) -> Self {
        Self { shortest: self.shortest.min(other.shortest), time: self.time.max(other.time) }
    }
}

fn stretch_after(rest: usize, work: &Work) -> usize {
    work.stretches.iter().rposition(|stretch| stretch.id == rest).expect("a stretch follows every rest")
}

impl Plan {
    /// Returns None for a job that runs alone. A job under way keeps the places that it has.
    pub fn work(&self, under_way: Option<&UnderWay>) -> Option<Work> {
        Some(self.work_with(self.rests()?, under_way))
    }

    pub(super) fn work_with(&self, rests: &Rests, under_way: Option<&UnderWay>) -> Work {
        // A stretch has the index of the rest before it as its id.
        let (next, rest) = under_way.map_or((0, None), |it| (it.next, it.rest.map(|(rest, _)| rest)));
        let first = self.walk_from(next, rests);
        let mut work = Work {
            stretches: vec![Stretch::new(rest.filter(|rest| *rest != next).unwrap_or(usize::MAX), first.time)],
            ..Work::default()
        };
        let (mut reached, mut walks) = (BTreeSet::from_iter(first.rests.clone()), vec![first]);
        while let Some(rest) = reached.pop_first() {
            let walk = self.walk_from(self.steps[rest].next.beyond, rests);
            reached.extend(&walk.rests);
            work.stretches.push(Stretch::new(rest, walk.time));
            walks.push(walk);
        }
        work.stretches[0].release = under_way.and_then(|it| it.rest).map(|(_, end)| end.time).unwrap_or_default();
        if under_way.map_or(!rests.begins_resting, |it| it.has_arm) {
            work.stretches[0].due = 0.0;
        }
        for from in (0..walks.len()).rev() {
            for rest in walks[from].rests.clone() {
                // The length of a wait comes with its deadline.
                let (to, times) = (
                    stretch_after(rest, &work),
                    if self.steps[rest].worked_place().is_some() { &walks[from].ends } else { &walks[from].starts },
                );
                work.lags.push(Lag { from, to, least: times[&rest].time, most: NEVER });
                walks[from].leads_to |= 1 << to | walks[to].leads_to;
            }
        }
        let of_what_is_left = self.deadlines.iter().enumerate().filter(|(_, deadline)| !deadline.is_waived);
        of_what_is_left
            .for_each(|(index, deadline)| self.add_deadline(&mut work, &walks, (index, deadline), under_way));
        work.claims = self.claims(rests, &work, &walks, under_way);
        work.sort_by_time();
        work
    }

    fn walk_from(&self, first: usize, rests: &Rests) -> Walk {
        let starts = BTreeMap::from([(first, Offset::default())]);
        let (mut walk, mut next) =
            (Walk { starts, ends: BTreeMap::new(), rests: Vec::new(), leads_to: 0, time: Time::default() }, first);
        while let Some((&index, &start)) = walk.starts.range(next..).next() {
            (next, walk.time) = (index + 1, walk.time.max(start.time));
            let Some(step) = self.steps.get(index) else { break };
            let end = start.then(self.duration_of(index, rests));
            walk.ends.insert(index, end);
            if rests.steps.contains(&index) {
                walk.rests.push(index);
                continue;
            }
            for later in [step.next.if_holds, step.next.otherwise] {
                walk.starts.entry(later).and_modify(|other| *other = other.or(end)).or_insert(end);
            }
        }
        walk
    }

    fn duration_of(&self, index: usize, rests: &Rests) -> Offset {
        let step = &self.steps[index];
        let up_to = |longest| Offset { shortest: 0.0, time: Time { expected: step.seconds, longest } };
        match step.task.step.runs() {
            Runs::AsWait { seconds, since: None, .. } => Offset::exactly(seconds),
            // If the steps before it are quick, more of the wait is left.
            Runs::AsWait { seconds, .. } => up_to(step.seconds + MARGIN * (seconds - step.seconds)),
            Runs::AsWaitUntil(wait) => up_to(wait.timeout_seconds()),
            _ if let Some(time) = rests.entries.get(&index) => {
                Offset { shortest: 0.0, time: Time { longest: time.longest * (1.0 + MARGIN), ..*time } }
            }
            _ => Offset::left_of(step.seconds, 0.0),
        }
    }

    fn add_deadline(
        &self,
        work: &mut Work,
        walks: &[Walk],
        (index, deadline): (usize, &Deadline),
        under_way: Option<&UnderWay>,
    ) {
        let (step, present_rest) = (deadline.step, under_way.and_then(|it| it.rest));
        let wait = match self.steps[step].task.step.runs() {
            Runs::AsWait { seconds, .. } if deadline.kind == DeadlineKind::AtMost => Some(seconds),
            _ => None,
        };
        // Each target is a stretch, the latest time in it that the deadline must allow, and whether the wait ends there.
        let target = |(stretch, walk): (usize, &Walk)| match deadline.kind {
            DeadlineKind::AtMost if walk.rests.contains(&step) => Some((stretch_after(step, work), 0.0, true)),
            DeadlineKind::Stay(_) => Some((stretch, walk.ends.get(&step)?.time.longest, false)),
            _ => Some((stretch, walk.starts.get(&step)?.time.longest, false)),
        };
        let mut targets = Vec::from_iter(walks.iter().enumerate().filter_map(target));
        targets.extend(present_rest.filter(|(rest, _)| *rest == step && wait.is_some()).map(|_| (0, 0.0, true)));

        let counted = under_way.and_then(|it| (it.counted)(index));
        let mut origins = Vec::from_iter(counted.map(|seconds| (None, Offset::exactly(-seconds))));
        origins.extend(
            present_rest
                .filter(|(rest, _)| counted.is_none() && deadline.counts_from.steps.contains(rest))
                .map(|(_, end)| (None, end)),
        );
        for (stretch, walk) in walks.iter().enumerate() {
            let own_start = walk
                .starts
                .get(&step)
                .filter(|_| wait.is_some() && deadline.counts_from.steps.is_empty() && counted.is_none());
            let ends = deadline.counts_from.steps.iter().filter_map(|origin| walk.ends.get(origin));
            origins.extend(ends.chain(own_start).map(|offset| (Some(stretch), *offset)));
        }

        for (from, origin) in origins {
            let later = Vec::from_iter(
                targets.iter().filter(|(to, ..)| from.is_none_or(|from| walks[from].leads_to >> to & 1 == 1)),
            );
            if !later.is_empty() && deadline.kind != DeadlineKind::Wait {
                work.deadlines.push(Moment { stretch: from, seconds: origin.time.expected + deadline.seconds });
            }
            for &(to, offset, ends_wait) in later {
                let least = wait.filter(|_| ends_wait).map(|seconds| origin.time.plus(seconds)).unwrap_or_default();
                let (most, stretch) = (origin.shortest + deadline.seconds - offset, &mut work.stretches[to]);
                match from {
                    Some(from) => work.lags.push(Lag { from, to, least, most }),
                    None => (stretch.release, stretch.due) = (stretch.release.max(least), stretch.due.min(most)),
                }
            }
        }
    }

    fn claims(&self, rests: &Rests, work: &Work, walks: &[Walk], under_way: Option<&UnderWay>) -> Vec<Claim> {
        let first = under_way.map_or(0, |it| it.rest.map_or(it.next, |(rest, _)| rest));
        let claim = |(bit, (name, used)): (usize, (&Name, &Use))| {
            let is_held = |step: usize| rests.held[step].checked_shr(bit as u32).is_some_and(|bits| bits & 1 == 1);
            let touches = |stretch: usize| {
                used.steps.iter().filter_map(move |step| Some(walks[stretch].starts.get(step)?.time.expected))
            };
            let at = |stretch: usize, seconds: Option<f64>| Moment {
                stretch: Some(stretch),
                seconds: seconds.unwrap_or(0.0),
            };
            let first_touch = |stretch| at(stretch, touches(stretch).next());
            let last_touch = |stretch| at(stretch, touches(stretch).next_back());
            // A job that has yet to begin holds nothing, though its first step may be at a station.
            let was_held = is_held(first) && (under_way.is_some() || self.continued().is_some());
            let mut spans = Vec::from_iter(was_held.then(|| Span { from: Moment::default(), to: first_touch(0) }));
            for (stretch, walk) in walks.iter().enumerate() {
                spans.extend(
                    touches(stretch).next().map(|_| Span { from: first_touch(stretch), to: last_touch(stretch) }),
                );
                let over =
                    |rest: &usize| Span { from: last_touch(stretch), to: first_touch(stretch_after(*rest, work)) };
                spans.extend(walk.rests.iter().filter(|rest| is_held(**rest)).map(over));
            }
            let others = used.others.iter().filter(|_| under_way.is_none());
            Claim { places: [name].into_iter().chain(others).cloned().collect(), usage: used.usage, spans }
        };
        rests.uses.iter().enumerate().map(claim).filter(|claim| !claim.spans.is_empty()).collect()
    }
}
