//! Seeded lists of jobs as the scheduler sees them, and a night that runs one. The benchmark uses these too.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use cellpilot::internals::schedule::{
    Choice, Claim, Lag, MARGIN, Moment, NEVER, Scheduler, Span, Stretch, Time, Usage, Work,
};

/// A job visits some stations in turn. There is a stretch before each rest, and one after the last.
#[derive(Clone)]
pub struct Route {
    pub moves: Vec<f64>,
    pub rests: Vec<Rest>,
}

#[derive(Clone)]
pub struct Rest {
    pub station: usize,
    pub seconds: f64,
    pub at_most: f64,
}

pub struct List {
    /// How many places each station has.
    pub stations: Vec<usize>,
    pub routes: Vec<Route>,
}

pub struct Night {
    pub seconds: f64,
    pub missed_deadlines: usize,
    pub choices: Vec<Duration>,
}

impl List {
    /// It has 2 to 5 stations of 1 to 3 places. Its jobs have one or two protocols, and rests of their own length.
    pub fn new(seed: u64, jobs: std::ops::RangeInclusive<usize>) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let stations = Vec::from_iter((0..random.usize(2..=5)).map(|_| random.usize(1..=3)));
        let protocol = |random: &mut fastrand::Rng| {
            let mut visited = Vec::from_iter(0..stations.len());
            random.shuffle(&mut visited);
            visited.truncate(random.usize(2..=stations.len().min(4)));
            let moves = Vec::from_iter((0..=visited.len()).map(|_| f64::from(random.u8(2..=8) * 5)));
            let rest = |station| {
                let slack = if random.u8(..4) == 0 { NEVER } else { f64::from(random.u8(20..=150)) };
                Rest { station, seconds: f64::from(random.u16(30..=300)), at_most: slack }
            };
            Route { moves, rests: visited.into_iter().map(rest).collect() }
        };
        let protocols = Vec::from_iter((0..random.usize(1..=2)).map(|_| protocol(&mut random)));
        let route = |_| {
            let mut route = protocols[random.usize(..protocols.len())].clone();
            for rest in &mut route.rests {
                rest.seconds = (rest.seconds * (0.75 + random.f64() / 2.0)).round();
                rest.at_most += rest.seconds;
            }
            route
        };
        let count = fastrand::Rng::with_seed(seed + 1).usize(jobs);
        Self { routes: (0..count).map(route).collect(), stations }
    }

    pub fn works(&self) -> Vec<Work> {
        let time = |seconds: f64| Time { expected: seconds, longest: seconds * (1.0 + MARGIN) };
        let work = |Route { moves, rests }: &Route| {
            let lag = |(from, rest): (usize, &Rest)| {
                let (least, most) = (time(moves[from]).plus(rest.seconds), moves[from] * (1.0 - MARGIN) + rest.at_most);
                Lag { from, to: from + 1, least, most }
            };
            let claim = |(from, rest): (usize, &Rest)| {
                let [from, to] = [from, from + 1].map(|stretch| Moment { stretch: Some(stretch), seconds: 0.0 });
                let places = (0..self.stations[rest.station]).map(|place| format!("{} {place}", rest.station).into());
                Claim { places: places.collect(), usage: Usage::Borrows, spans: vec![Span { from, to }] }
            };
            Work {
                stretches: moves.iter().enumerate().map(|(step, seconds)| Stretch::new(step, time(*seconds))).collect(),
                lags: rests.iter().enumerate().map(lag).collect(),
                claims: rests.iter().enumerate().map(claim).collect(),
                deadlines: Vec::new(),
            }
        };
        self.routes.iter().map(work).collect()
    }

    /// Runs the list. `pace` gives the share of its estimate that each stretch really takes. It panics if a place is
    /// overfilled, a rest is cut short, or the jobs cannot go on.
    pub fn run(&self, mut pace: impl FnMut() -> f64) -> Night {
        let (mut works, mut scheduler, mut now) = (self.works(), Scheduler::default(), 0.0);
        let (mut starts, mut rests_since) = (Vec::<Vec<f64>>::new(), vec![0.0; works.len()]);
        let (mut holders, mut missed_deadlines, mut choices) = (HashMap::<Arc<str>, usize>::new(), 0, Vec::new());
        loop {
            let left = |job: usize| {
                let (mut left, done) = (works[job].after(&starts[job], now), starts[job].len());
                let (next, rest) = (left.stretches.first_mut()?, &self.routes[job].rests[done - 1]);
                next.release = Time::exactly(rests_since[job] + rest.seconds - now);
                Some((job, left))
            };
            let under_way = Vec::from_iter((0..starts.len()).filter_map(left));
            let under_way = Vec::from_iter(under_way.iter().map(|(job, work)| (*job, work)));
            let (waiting, began) = (Vec::from_iter(works.iter().enumerate().skip(starts.len())), Instant::now());
            let choice = scheduler.choose(&under_way, &waiting);
            choices.push(began.elapsed());
            assert!(choices.len() < 100 * works.len(), "the jobs do not get on");
            let job = match choice {
                None => break,
                Some(Choice::Wait(seconds)) => {
                    now += seconds;
                    continue;
                }
                Some(Choice::Resume(job)) => job,
                Some(Choice::Start(start)) => {
                    works[starts.len()] = works[starts.len()].at(&start.places);
                    scheduler.begin(start);
                    starts.push(Vec::new());
                    starts.len() - 1
                }
            };
            let (stretch, route) = (starts[job].len(), &self.routes[job]);
            if let Some(claim) = works[job].claims.get(stretch) {
                assert_eq!(holders.insert(claim.places[0].clone(), job), None, "a place is overfilled");
            }
            if let Some(last) = stretch.checked_sub(1) {
                holders.remove(&works[job].claims[last].places[0]);
                assert!(now - rests_since[job] > route.rests[last].seconds - 0.01, "a rest is cut short");
                missed_deadlines += usize::from(now - rests_since[job] > route.rests[last].at_most + 0.01);
            }
            starts[job].push(now);
            now += route.moves[stretch] * pace();
            rests_since[job] = now;
        }
        assert!(
            starts.iter().map(Vec::len).eq(self.routes.iter().map(|route| route.moves.len())),
            "a job is not finished"
        );
        Night { seconds: now, missed_deadlines, choices }
    }
}
