//! A rest is a step during which other jobs may use the arm: a wait with `at_most`, or a step at a station. This file finds
//! the rests of a job's plan at which that is safe, and the places that the job needs.

use std::{ops::RangeInclusive, sync::Arc};

use foldhash::HashMap;
use indexmap::IndexMap;

use super::{Plan, PlannedStep, forks::Branching, step_preview::Angles};
use crate::{
    deck::{Deck, Grip, Handling, Name, Place},
    motion::station_around,
    schedule::{Time, Usage},
    steps::{Estimator, Runs},
};

/// The scheduler goes through what is left of a job at every choice, which must stay quick.
const MOST_STEPS: usize = 2000;
const MOST_RESTS: usize = 32;
const MOST_BORROWED: usize = u64::BITS as usize;
/// How many of the job's poses stand for the places where another job may have left the arm.
const MOST_POSES: usize = 16;

#[derive(Debug)]
pub struct Rests {
    pub steps: Vec<usize>,
    /// This is false for the rest of a run that broke off while it had the arm.
    pub begins_resting: bool,
    /// The places and the devices that it uses. Those that it borrows come first.
    pub(super) uses: IndexMap<Name, Use>,
    /// A bit for each borrowed place that may hold the job's sample, as each step begins.
    pub(super) held: Vec<u64>,
    /// The moves that may begin where another job has left the arm, each with its time.
    pub(super) entries: HashMap<usize, Time>,
    /// Where the job may leave the arm to another.
    exits: Vec<Angles>,
}

#[derive(Debug)]
pub(super) struct Use {
    pub usage: Usage,
    /// The steps that touch it.
    pub steps: Vec<usize>,
    /// The places that would do as well.
    pub others: Vec<Name>,
    /// For a device, the steps at whose beginning the job holds it.
    pub held_during: Option<RangeInclusive<usize>>,
}

/// Why a job that has rests must run alone, as a clause.
pub type WhyAlone = String;

#[derive(Clone)]
struct Standing {
    deck: Deck,
    is_clear: bool,
}

impl PlannedStep {
    pub(super) fn is_rest(&self) -> bool {
        self.worked_place().is_some() || matches!(self.task.step.runs(), Runs::AsWait { at_most: Some(_), .. })
    }

    pub(super) fn worked_place(&self) -> Option<&Place> {
        Some(&self.task.step.as_call()?.place.as_ref()?.place)
    }

    pub(super) fn places(&self) -> impl Iterator<Item = &Place> {
        self.handlings.iter().filter_map(Handling::place).chain(self.worked_place())
    }

    /// Whether it matters to this step where the arm is. A camera may be on the arm.
    fn needs_arm(&self) -> bool {
        match self.task.step.runs() {
            // The gripper's steps are calls too, and have a role.
            Runs::AsCall(_) => self.task.moves_arm() || !self.handlings.is_empty() || self.role.is_some(),
            Runs::AsPicture { .. } => true,
            _ => !self.task.step.runs_in_app(),
        }
    }

    /// Whether it takes the arm to the same place, wherever that was before.
    fn is_absolute(&self) -> bool {
        self.task.step.as_arm_move().map_or(!self.task.poses.is_empty(), |step| !step.is_line())
    }

    /// The server of a step that may switch something on or off, since it does nothing that cellpilot can follow.
    fn device(&self) -> Option<Name> {
        let step = self.task.step.as_call().filter(|step| step.declaration.outputs.is_empty())?;
        (!self.needs_arm() && !self.is_rest()).then(|| format!("server {}", step.declaration.server()).into())
    }
}

impl Rests {
    pub fn borrows(&self, place: &Place) -> bool {
        self.uses.get(&*place.to_string()).is_some_and(|it| it.usage == Usage::Borrows)
    }

    pub(super) fn borrowed(&self) -> impl Iterator<Item = &Name> {
        self.uses.iter().filter(|(_, it)| it.usage == Usage::Borrows).map(|(name, _)| name)
    }
}

impl Plan {
    /// Returns None if the job has no step that could be a rest.
    pub(super) fn find_rests(&self) -> Option<Result<Rests, WhyAlone>> {
        let earlier = self.continued().filter(|run| run.has_overlapped());
        let is_of_job = self.scope.follows.is_some() && !self.scope.is_manual && self.digest.is_some();
        (is_of_job && (earlier.is_some() || self.steps.iter().any(PlannedStep::is_rest))).then(|| {
            self.why_never_shared().map_or(Ok(()), |why| Err(why.to_owned()))?;
            let rests = self.follow_arm(earlier.is_none_or(|run| run.is_resting()))?;
            let fits = earlier.is_some() || self.work_with(&rests, None).fits_alone();
            if fits {
                Ok(rests)
            } else {
                Err("its deadlines leave no margin for steps that take 20% more or less than their estimates".into())
            }
        })
    }

    fn why_never_shared(&self) -> Option<&'static str> {
        let has = |is_wanted: fn(&Handling) -> bool| self.handlings(0..self.steps.len()).any(is_wanted);
        let has_finding = |code: &str| self.findings.iter().any(|finding| finding.code == code);
        Some(if self.steps.len() > MOST_STEPS {
            "it has too many steps"
        } else if self.steps.iter().any(|step| matches!(step.task.step.runs(), Runs::AsQuestion(_))) {
            "it asks a question, and nobody can tell when that will be answered"
        } else if has(|it| matches!(it, Handling::AwaitsRefill { .. })) {
            "it waits for a refill"
        } else if has(|it| matches!(it, Handling::LosesTrack | Handling::Grasps(None))) || has_finding("not-followed") {
            "the ledger cannot follow its sample"
        } else if has_finding("skip-leaves-sample") {
            "a skip could leave its sample where other jobs need room"
        } else {
            return None;
        })
    }

    fn follow_arm(&self, begins_resting: bool) -> Result<Rests, WhyAlone> {
        let (cell, end, uses) = (&self.target.cell, self.steps.len(), self.uses());
        let borrowed = Vec::from_iter(
            uses.iter().take_while(|(_, it)| it.usage == Usage::Borrows).map(|(name, it)| (Place::from(&**name), it)),
        );
        if borrowed.len() > MOST_BORROWED {
            return Err("it uses too many places".into());
        }
        let can_enter = self.ways_begin_anywhere();
        let obstacle = |step: usize, next: usize, now: &Standing| {
            let (held, is_full) = (self.held_before(step), |grip| matches!(grip, Grip::Holding | Grip::InDoubt));
            if is_full(held.sample) || is_full(held.tip) || is_full(now.deck.at(&Place::Gripper).grip()) {
                Some("the tool holds something")
            } else if held.tool != self.held_before(end).tool {
                Some("another tool is fitted than the job ends with")
            } else if !now.is_clear {
                Some("the arm has not gone clear to a pose")
            } else {
                (!can_enter[next]).then_some("the arm's next step begins where it stands")
            }
        };
        // An orchestrator plans each move from wherever the arm is, so a skipped step cannot keep a job from its rest.
        let is_at_rest =
            cell.kind().orchestrator().is_some() && self.continued().is_some_and(|run| run.had_rest_at_start_of(self));
        let mut now = Standing { deck: Deck::clone(&self.footprint.before), is_clear: begins_resting || is_at_rest };
        if let Some(why) = obstacle(0, 0, &now).filter(|_| self.continued().is_none()) {
            return Err(format!("as it begins, {why}"));
        }
        let (mut steps, mut held, mut why_not, mut branching) = (Vec::new(), Vec::new(), None, Branching::new());
        for (index, step) in self.steps.iter().enumerate() {
            let is_held = |(place, used): &(Place, &Use)| match &used.held_during {
                Some(steps) => steps.contains(&index),
                None => now.deck.samples_at(place).next().is_some() || step.worked_place() == Some(place),
            };
            held.push(borrowed.iter().enumerate().fold(0, |bits, (bit, it)| bits | u64::from(is_held(it)) << bit));
            match step.is_rest().then(|| obstacle(index, step.next.beyond, &now)) {
                Some(None) if steps.len() < MOST_RESTS => steps.push(index),
                Some(Some(why)) => _ = why_not.get_or_insert_with(|| format!("at step {}, {why}", self.number(index))),
                _ => {}
            }
            step.assume_its_place(&mut now.deck);
            step.handlings.iter().for_each(|handling| now.deck.predict(handling, &cell.stations));
            now.is_clear = self.is_clear_after(step, now.is_clear);
            branching.pass(index, step.fork.as_deref(), &mut now, |_, first, second| {
                second.deck.join(&first.deck, &cell.stations);
                second.is_clear &= first.is_clear;
            });
        }
        held.push(0);
        if let Some(why) =
            obstacle(end, end, &now).map(|why| format!("as it ends, {why}")).or(why_not.filter(|_| steps.is_empty()))
            && self.continued().is_none()
        {
            return Err(why);
        }
        let ends_there = |step: &PlannedStep| step.next.if_holds.max(step.next.otherwise) == end;
        let last_steps =
            self.steps.iter().enumerate().filter(|(index, step)| steps.contains(index) || ends_there(step));
        let mut exits = Vec::from_iter(last_steps.filter_map(|(_, step)| step.preview.end.clone()));
        exits.extend(self.final_joints.iter().flatten().map(|joints| Arc::from(&joints[..])));
        exits.dedup();
        Ok(Rests { entries: self.entries(&steps, &exits), steps, begins_resting, uses, held, exits })
    }

    /// For each step, whether every way on from it takes the arm to a pose before it relies on where that is.
    fn ways_begin_anywhere(&self) -> Vec<bool> {
        let mut can = vec![true; self.steps.len() + 1];
        for (index, step) in self.steps.iter().enumerate().rev() {
            can[index] =
                if step.needs_arm() { step.is_absolute() } else { can[step.next.if_holds] && can[step.next.otherwise] };
        }
        can
    }

    fn is_clear_after(&self, step: &PlannedStep, was_clear: bool) -> bool {
        let cell = &self.target.cell;
        match &step.visit {
            Some(visit) => visit.parts_after == 0,
            None if !step.task.moves_arm() => was_clear && step.handlings.iter().all(|it| it.place().is_none()),
            None => {
                let is_in_station = step.preview.end.as_ref().is_some_and(|end| station_around(cell, end).is_some());
                step.is_absolute() && step.task.step.approaches(cell).is_none() && !is_in_station
            }
        }
    }

    fn entries(&self, rests: &[usize], exits: &[Angles]) -> HashMap<usize, Time> {
        let mut follows_other_job = vec![false; self.steps.len() + 1];
        rests
            .iter()
            .map(|rest| self.steps[*rest].next.beyond)
            .chain([0])
            .for_each(|step| follows_other_job[step] = true);
        let (estimator, mut entries) = (Estimator::new(&self.target.cell, &self.poses), HashMap::default());
        let starts =
            Vec::from_iter(exits.iter().map(|it| &**it).chain(self.poses.values().map(Vec::as_slice)).take(MOST_POSES));
        for (index, step) in self.steps.iter().enumerate() {
            if follows_other_job[index] && step.needs_arm() {
                let times = Vec::from_iter(starts.iter().map(|start| estimator.seconds(&step.task, &mut Some(start))));
                let longest = times.iter().copied().fold(step.seconds, f64::max);
                let mean = (times.iter().sum::<f64>() + step.seconds) / (times.len() + 1) as f64;
                entries.insert(index, Time { expected: if step.is_measured { step.seconds } else { mean }, longest });
            } else if follows_other_job[index] {
                [step.next.if_holds, step.next.otherwise].into_iter().for_each(|next| follows_other_job[next] = true);
            }
        }
        entries
    }

    fn uses(&self) -> IndexMap<Name, Use> {
        let mut touched = IndexMap::<&Place, Vec<usize>>::new();
        for (index, step) in self.steps.iter().enumerate() {
            step.places().for_each(|place| touched.entry(place).or_default().push(index));
        }
        let (stations, before) = (&self.target.cell.stations, &self.footprint.before);
        let mut after = Deck::clone(before);
        self.footprint.leave_on(&mut after);
        let is_empty = |deck: &Deck, place: &Place| deck.samples_at(place).next().is_none();
        let usage = |place: &Place| match touched[place].iter().map(|step| self.steps[*step].takes_from(place)) {
            _ if self.continued().is_some_and(|run| run.borrows(place)) => Usage::Borrows,
            mut takes if place.capacity(stations) > 1 => {
                if takes.any(|takes| takes) {
                    Usage::Changes
                } else {
                    Usage::Adds
                }
            }
            mut takes => {
                let is_borrowed = takes.next() == Some(false) && is_empty(before, place) && is_empty(&after, place);
                if is_borrowed { Usage::Borrows } else { Usage::Changes }
            }
        };
        // The job can be given another place of a station if it leaves all its places there to the plan, and borrows them.
        let is_chosen = |place: &Place| {
            let is_left_open =
                |step: &PlannedStep| step.visit.as_ref().map_or(step.is_rest(), |visit| visit.among.is_some());
            usage(place) == Usage::Borrows && touched[place].iter().all(|step| is_left_open(&self.steps[*step]))
        };
        let others = |place: &Place| {
            let station = place.station(stations).filter(|_| self.continued().is_none())?;
            let is_free =
                |other: &Place| !touched.contains_key(other) && is_empty(before, other) && !other.begins_full(stations);
            let all = Place::all_of(station);
            let can_move = all.iter().filter(|it| touched.contains_key(it)).all(is_chosen);
            can_move.then(|| all.into_iter().filter(is_free).map(|other| other.to_string().into()).collect())
        };
        let of_places = touched.iter().map(|(place, steps)| {
            let usage = usage(place);
            let others = (usage == Usage::Borrows).then(|| others(place)).flatten().unwrap_or_default();
            (place.to_string().into(), Use { usage, steps: steps.clone(), others, held_during: None })
        });

        let mut uses = IndexMap::from_iter(of_places.chain(self.devices()));
        uses.sort_by(|_, one, _, other| (one.usage != Usage::Borrows).cmp(&(other.usage != Usage::Borrows)));
        uses
    }

    /// What a job has set on a device may matter to its sample at any later rest, and a step of another server may switch
    /// it off. So the job keeps each device from its first use until it has neither kind of step left.
    fn devices(&self) -> impl Iterator<Item = (Name, Use)> {
        let last = self.steps.iter().rposition(|step| step.is_rest() || step.device().is_some());
        let inherited = self.continued().into_iter().flat_map(|run| run.devices_held()).map(|name| (name.clone(), 0));
        let mut held_from = IndexMap::<Name, usize>::from_iter(inherited);
        for (index, step) in self.steps.iter().enumerate() {
            step.device().into_iter().for_each(|device| _ = held_from.entry(device).or_insert(index + 1));
        }
        held_from.into_iter().filter_map(move |(name, from)| {
            let (steps, held_during) = (vec![from.saturating_sub(1), last?], Some(from..=last?));
            Some((name, Use { usage: Usage::Borrows, steps, others: Vec::new(), held_during }))
        })
    }

    pub fn rests(&self) -> Option<&Rests> {
        self.rests.as_ref()?.as_ref().ok()
    }

    pub fn why_alone(&self) -> Option<&WhyAlone> {
        self.rests.as_ref()?.as_ref().err()
    }

    /// Whether no move between this job and the others would touch something that the approver was not shown. `joints` are
    /// where the arm is.
    pub fn can_take_turns_with(&self, others: &[Arc<Self>], joints: Option<&[f64]>) -> bool {
        let is_clear = |plan: &Self, from: &[f64]| {
            plan.rests()
                .is_some_and(|rests| rests.entries.keys().all(|step| plan.unapproved_contact(*step, from).is_none()))
        };
        let can_follow = |plan: &Self, earlier: &Self| {
            earlier.rests().is_some_and(|it| it.exits.iter().all(|exit| is_clear(plan, exit)))
        };
        joints.is_none_or(|joints| is_clear(self, joints))
            && others.iter().all(|other| can_follow(self, other) && can_follow(other, self))
    }
}

impl PlannedStep {
    pub(super) fn takes_from(&self, place: &Place) -> bool {
        let takes = |handling: &&Handling| matches!(handling, Handling::Takes { .. } | Handling::Grasps(_));
        self.handlings.iter().filter(takes).any(|handling| handling.place() == Some(place))
    }
}
