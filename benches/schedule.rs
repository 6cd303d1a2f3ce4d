//! Measures the scheduler: the time of a forecast and of a choice, and the deadlines that are missed in many nights.
//!
//! With `--lists`, it prints seeded lists and how long each took, for `schedule_reference.py`.

#[path = "../tests/support/nights.rs"]
mod nights;

use std::time::Instant;

use cellpilot::internals::schedule::{MARGIN, forecast};
use nights::List;
use serde_json::json;

const LISTS: u64 = 40;
const NIGHTS: u64 = 10_000;

fn main() {
    if std::env::args().any(|argument| argument == "--lists") {
        // The search was tuned on other seeds.
        for seed in 1000..1000 + LISTS {
            let list = List::new(seed, 6..=12);
            let seconds = list.run(|| 1.0 + MARGIN).seconds;
            println!("{}", json!({"seed": seed, "jobs": list.works(), "seconds": seconds}));
        }
        return;
    }

    let time_forecast = |seed| {
        let works = List::new(seed, 1000..=1000).works();
        let began = Instant::now();
        std::hint::black_box(forecast(&Vec::from_iter(&works), 0));
        began.elapsed()
    };
    let mut forecasts = Vec::from_iter((0..LISTS).map(time_forecast));
    forecasts.sort();
    println!(
        "forecast of 1,000 jobs: median {:.0?}, worst {:.0?}",
        forecasts[forecasts.len() / 2],
        forecasts[forecasts.len() - 1]
    );

    let (mut choices, mut missed, mut random) = (Vec::new(), 0, fastrand::Rng::with_seed(0));
    for seed in 0..NIGHTS {
        let night = List::new(seed, 6..=12).run(|| 1.0 + MARGIN * (2.0 * random.f64() - 1.0));
        missed += night.missed_deadlines;
        choices.extend(night.choices);
    }
    choices.sort();
    let [median, p99, p999, worst] =
        [0.5, 0.99, 0.999, 1.0].map(|share| choices[((choices.len() - 1) as f64 * share) as usize]);
    println!("{NIGHTS} nights: all finished, {missed} deadlines missed");
    println!("{} choices: median {median:.0?}, p99 {p99:.0?}, p99.9 {p999:.0?}, worst {worst:.0?}", choices.len());
}
