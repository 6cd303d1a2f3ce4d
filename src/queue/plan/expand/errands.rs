//! This file turns an errand into its parts. For that it follows the samples and the arm through the steps so far, so that
//! it knows where the job's sample is, which places are free, and where a line begins.

use std::{collections::HashMap, sync::Arc};

use sha2::{Digest as _, Sha256};

use super::{
    Expanded,
    prediction::{Prediction, Spot},
};
use crate::{
    cell::{Cell, Station},
    deck::{Deck, Name, Place},
    motion::{TaughtStation, contacts, frames, pose_as_moved},
    queue::{Queue, Scope, Target},
    steps::{
        ArmStart, Errand, HandlingContext, HeldItems, Problem, StepPart, Task, WorkedPlace, problem::unknown_place,
        stations,
    },
};

/// What a part knows of the pick or the place that it belongs to.
#[derive(Debug)]
pub struct Visit {
    pub place: Place,
    pub takes: bool,
    /// How many parts of the same visit come before and after it.
    pub parts_before: usize,
    pub parts_after: usize,
    /// Whether the step leaves its place to the plan.
    pub is_chosen: bool,
    /// This is set if another place of the station could have been chosen, on another deck.
    pub among: Option<Arc<Candidates>>,
}

/// All the places of a station, as an approval covers them.
#[derive(Debug)]
pub struct Candidates {
    pub station: Name,
    /// A hash of all that would be sent for any of them, but for the settings of the arm and the gripper.
    pub content: [u8; 32],
    problems: Vec<Problem>,
}

/// A step that the errands have yet to take into account.
struct Passed {
    task: Arc<Task>,
    row: RowFacts,
}

#[derive(Clone, Copy, Default)]
pub struct RowFacts {
    /// Whether the row will run. One that is left out fills and empties no place.
    pub is_in_scope: bool,
    /// Whether a parameter names the place from which the step that is being expanded takes.
    pub takes_by_parameter: bool,
}

pub struct Errands<'a> {
    cell: &'a Cell,
    deck: &'a Deck,
    queue: &'a Queue,
    /// The choices to make again, in order.
    fixed: &'a [Place],
    /// The places that other jobs have at the times when this one needs them.
    taken: &'a [Place],
    /// Most queues have no errand, so the steps are only listed until one comes.
    passed: Vec<Passed>,
    prediction: Prediction,
    candidates: HashMap<&'a str, Arc<Candidates>>,
    visits: HashMap<(Place, bool), Vec<StepPart>>,
    /// The place that was last chosen among several, until the step that puts a sample there has been passed.
    last_choice: Option<Place>,
    pub row: RowFacts,
    pub chosen: Vec<Place>,
    /// How many errands there have been. Rounds of a repeat that have one may differ from each other.
    pub count: usize,
}

impl<'a> Errands<'a> {
    pub fn new(target: &'a Target, queue: &'a Queue, scope: &'a Scope) -> Self {
        let name = scope.sample.as_deref().or(queue.values.get("sample").and_then(|name| name.as_str()));
        let mut places = name.into_iter().flat_map(|name| target.deck.places_of(name));
        let is_on_top = |place: &Place| target.deck.at(place).samples().any(|top| Some(&**top) == name);
        let sample = places.next().filter(|place| places.next().is_none() && is_on_top(place));
        // The joints between two jobs can change with their order. Only a manual control is solved from them.
        let joints = scope.follows.as_ref().filter(|_| scope.is_manual).and_then(|follows| follows.joints.clone());
        Self {
            cell: &target.cell,
            deck: &target.deck,
            queue,
            fixed: &scope.places,
            taken: &scope.taken_places,
            passed: Vec::new(),
            prediction: Prediction::new(sample.cloned(), joints),
            candidates: HashMap::new(),
            visits: HashMap::new(),
            last_choice: None,
            row: RowFacts::default(),
            chosen: Vec::new(),
            count: 0,
        }
    }

    pub fn pass(&mut self, steps: &[Expanded]) {
        let facts = |step: &Expanded| RowFacts {
            takes_by_parameter: self.row.takes_by_parameter || step.takes_by_parameter,
            ..self.row
        };
        self.passed.extend(steps.iter().map(|step| Passed { task: step.task.clone(), row: facts(step) }));
    }

    /// What the steps so far have done.
    pub fn prediction(&mut self) -> &mut Prediction {
        self.catch_up();
        &mut self.prediction
    }

    /// Whether a pick with this `from` leaves its place to the plan, and a branch decides where the sample is.
    pub fn depends_on_branch(&mut self, from: Option<&str>) -> bool {
        from.is_none_or(|name| Place::find(name, self.cell).is_none()) && self.prediction().only_spot().is_none()
    }

    /// The place of this station on which a step works. If the job's sample is not known, it is the only one that could be meant.
    pub fn place_of_sample(&mut self, name: &str) -> Result<WorkedPlace, Problem> {
        self.catch_up();
        self.count += 1;
        let station = self.cell.station_named(name).ok_or_else(|| unknown_place(name, self.cell))?;
        let (places, spots) = (Place::all_of(station), self.prediction.spots());
        let index_of = |place: &Place| places.iter().position(|own| own == place);
        let is_filled = |place: &&Place| places.len() == 1 || self.prediction.count_at(place, self.deck, self.cell) > 0;
        let found = match (&spots[..], &Vec::from_iter(places.iter().filter(is_filled))[..]) {
            ([Spot { place: Some(place), was_chosen, .. }], _) => index_of(place).map(|index| (index, *was_chosen)),
            ([_], [only]) => index_of(only).map(|index| (index, false)),
            _ => None,
        };
        let message = || {
            format!(
                "This step works on the sample at the {}, and no earlier step has put it there for certain.",
                station.name
            )
        };
        let (index, is_chosen) = found.ok_or_else(|| Problem::error("not-at-station", message()))?;
        Ok(WorkedPlace { place: places[index].clone(), index, is_chosen })
    }

    fn catch_up(&mut self) {
        let held = HeldItems::with_tool("");
        for Passed { task, row } in std::mem::take(&mut self.passed) {
            for handling in task.step.handlings(&HandlingContext { cell: self.cell, held: &held, near: None }) {
                self.prediction.follow(handling, row, &mut self.last_choice, self.deck, self.cell);
            }
            self.prediction.leeway += task.step.jog_limit().unwrap_or(0.0);
            let solved = task.step.as_arm_move();
            if task.moves_arm() {
                let named = || {
                    let pose = task.step.end_pose()?;
                    pose_as_moved(self.cell, pose, self.queue.poses.get(pose).or(self.cell.poses.get(pose))?)
                };
                self.prediction.joints = solved.map(|step| step.end().to_vec()).or_else(named);
                self.prediction.leeway =
                    if solved.is_some_and(|step| step.is_line()) { self.prediction.leeway } else { 0.0 };
            }
        }
    }

    /// The errand's parts. What is wrong with a place that was not chosen, but could be, goes into `problems`.
    pub fn parts(&mut self, errand: Errand, problems: &mut Vec<Problem>) -> Result<Vec<Expanded>, Problem> {
        self.catch_up();
        self.count += 1;
        let (cell, joints) =
            (self.cell, self.prediction.joints.as_deref().filter(|joints| joints.len() == self.cell.joints.len()));
        let start = joints.map(|joints| ArmStart { joints, leeway: self.prediction.leeway });
        let parts = match errand {
            Errand::Carry { from, to } => return self.carry(from, to, problems),
            Errand::Shift(by) => vec![stations::shift_part(cell, by, start)?],
            Errand::Try(name) => {
                stations::trial_parts(cell, &Place::find(name, cell).ok_or_else(|| unknown_place(name, cell))?, start)?
            }
            Errand::WorkGripper { closes } => vec![stations::gripper_part(cell, closes)?],
            Errand::MoveTo(pose) => {
                let step = Task::parse(&cell.kind().move_to_pose(cell, pose).unwrap_or_default(), cell);
                vec![StepPart::of_errand(step.map_err(|mut problems| problems.swap_remove(0))?)]
            }
        };
        let parts = Vec::from_iter(parts.into_iter().map(Expanded::part));
        self.pass(&parts);
        Ok(parts)
    }

    fn carry(
        &mut self,
        from: Option<Option<&str>>,
        to: Option<&str>,
        problems: &mut Vec<Problem>,
    ) -> Result<Vec<Expanded>, Problem> {
        let mut parts = Vec::new();
        for (written, takes) in from.map(|from| (from, true)).into_iter().chain(to.map(|to| (Some(to), false))) {
            let named = written.and_then(|name| Place::find(name, self.cell));
            let (is_chosen, (place, is_among_several)) = match named {
                Some(place) => (false, (place, false)),
                None => (true, self.choose(written, takes)?),
            };
            let station = place.station(&self.cell.stations).filter(|_| is_among_several);
            let among = station.map(|station| self.candidates_of(station, problems));
            self.last_choice = station.filter(|_| !takes).map(|_| place.clone());
            let key = (place.clone(), takes);
            if !self.visits.contains_key(&key) {
                let is_first_use = |own: &&Station| {
                    self.visits.keys().all(|(other, _)| other.station(&self.cell.stations) != Some(own))
                };
                problems.extend(
                    place.station(&self.cell.stations).filter(is_first_use).and_then(|own| transposed(self.cell, own)),
                );
                self.visits.insert(key.clone(), self.cell.kind().visit(self.cell, &place, takes)?);
            }
            let (own, first) = (&self.visits[&key], parts.len());
            parts.extend(own.iter().cloned().enumerate().map(|(parts_before, part)| {
                let parts_after = own.len() - 1 - parts_before;
                let visit =
                    Visit { place: place.clone(), takes, parts_before, parts_after, is_chosen, among: among.clone() };
                Expanded { visit: Some(Arc::new(visit)), ..Expanded::part(part) }
            }));
            self.pass(&parts[first..]);
            self.catch_up();
        }
        Ok(parts)
    }

    /// Chooses the place for a step that names a whole station, or nothing. It also says whether another deck could have led
    /// to another place.
    fn choose(&mut self, written: Option<&str>, takes: bool) -> Result<(Place, bool), Problem> {
        let cell = self.cell;
        let station =
            written.map(|name| cell.station_named(name).ok_or_else(|| unknown_place(name, cell))).transpose()?;
        let is_of_station =
            |place: &Place| station.is_none_or(|station| place.station(&cell.stations) == Some(station));
        let fixed = self.fixed.get(self.chosen.len()).filter(|place| is_of_station(place)).cloned();
        let (place, is_among_several) = match station.filter(|_| !takes) {
            Some(station) => {
                let free = || {
                    Place::all_of(station)
                        .into_iter()
                        .filter(|place| !self.taken.contains(place))
                        .find(|place| self.prediction.count_at(place, self.deck, cell) < station.capacity)
                };
                let full = || {
                    let message = format!(
                        "By the ledger and what runs first, the {} has no free place at this step. If that is not so, correct the ledger.",
                        station.name
                    );
                    Problem::error("occupied-place", message)
                };
                (fixed.or_else(free).ok_or_else(full)?, true)
            }
            None => {
                let known = self.prediction.only_spot().and_then(|spot| Some((spot.place.clone()?, spot.was_chosen)));
                let known = known.filter(|(place, _)| *place != Place::Gripper && is_of_station(place));
                let unknown = || {
                    let at = station.map_or(String::new(), |station| format!(" at the {}", station.name));
                    Problem::error(
                        "unknown-place",
                        format!(
                            "No earlier step has put the sample{at} down where it can be picked, and the ledger does not say where it is. Name its place in from."
                        ),
                    )
                };
                let is_among_several = known.as_ref().is_some_and(|(_, was_chosen)| *was_chosen);
                (fixed.or(known.map(|(place, _)| place)).ok_or_else(unknown)?, is_among_several)
            }
        };
        self.chosen.push(place.clone());
        Ok((place, is_among_several))
    }

    /// The problems are reported at the first step that could use these places.
    fn candidates_of(&mut self, station: &'a Station, problems: &mut Vec<Problem>) -> Arc<Candidates> {
        let cell = self.cell;
        let first_use = || {
            let candidates = Arc::new(Candidates::of(cell, station));
            problems.extend_from_slice(&candidates.problems);
            candidates
        };
        self.candidates.entry(&station.name).or_insert_with(first_use).clone()
    }
}

fn transposed(cell: &Cell, station: &Station) -> Option<Problem> {
    let [along_row, along_column] =
        TaughtStation::of(cell, station).ok().filter(TaughtStation::seems_transposed)?.spacing()?;
    let message = format!(
        "The places of the {} lie {along_row:.1} mm apart in a row, and {along_column:.1} mm in a column. Its last two corners may be exchanged.",
        station.name
    );
    Some(Problem::warning("odd-grid", message).for_a_person())
}

impl Candidates {
    fn of(cell: &Cell, station: &Station) -> Self {
        let (mut content, mut problems, mut touched) = (Sha256::new(), Vec::new(), Vec::new());
        let taught = TaughtStation::of(cell, station).ok().zip(cell.any_arm()).filter(|_| cell.arm_settings.is_some());
        for (index, place) in Place::all_of(station).iter().enumerate() {
            let Some((taught, arm)) = &taught else {
                let parts = [true, false].into_iter().flat_map(|takes| cell.kind().visit(cell, place, takes)).flatten();
                parts.for_each(|part| content.update(part.task.json.get()));
                continue;
            };
            let line = taught.way_out(index).inspect_err(|cause| problems.push(cause.as_problem(place)));
            for joints in line.iter().flat_map(|line| line.iter()) {
                joints.iter().for_each(|value| content.update(value.to_le_bytes()));
                for contact in contacts(arm, &frames(arm, joints), &cell.scene) {
                    if !touched.contains(&contact.obstacle) {
                        let message =
                            format!("On the approach to {place}, {} touches {}.", contact.link, contact.obstacle);
                        problems.push(Problem::warning("collision", message).for_a_person());
                        touched.push(contact.obstacle);
                    }
                }
            }
        }
        Self { station: station.name.as_str().into(), content: content.finalize().into(), problems }
    }
}
