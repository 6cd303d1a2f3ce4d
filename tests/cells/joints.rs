//! Telling two sources of one joint from an arm that moves. `declared_ros` does the same across DDS.

use std::time::{Duration, Instant};

use cellpilot::internals::*;

/// A joint's name, the milliseconds between its readings, and its angle in degrees at a time in seconds.
type Source<'a> = (&'a str, u64, &'a dyn Fn(f64) -> Option<f64>);

/// What the feed reports of the joint `elbow` over ten seconds, each report with its time.
fn reports(sources: &[Source]) -> Vec<(f64, Joints)> {
    let (mut feed, start, mut reports) = (JointFeed::new(&["elbow".into()], &[false]), Instant::now(), Vec::new());
    for milliseconds in 0..10_000_u64 {
        let (now, seconds) = (start + Duration::from_millis(milliseconds), milliseconds as f64 / 1e3);
        for (name, _, angle) in sources.iter().filter(|(_, period, _)| milliseconds % period == 0) {
            angle(seconds).into_iter().for_each(|degrees| feed.read(&[name.to_string()], &[degrees.to_radians()], now));
            reports.extend(feed.news(now).map(|joints| (seconds, joints)));
        }
    }
    reports
}

fn is_disputed_at(reports: &[(f64, Joints)], seconds: f64) -> bool {
    reports.iter().rfind(|(at, _)| *at <= seconds).unwrap().1.disputed.is_some()
}

#[test]
fn a_second_source_is_noticed_at_any_rate_and_forgotten_once_it_has_gone() {
    for (own_period, stray_period) in [(2, 100), (10, 10), (100, 100), (100, 7), (10, 1000)] {
        for degrees in [2.0, 90.0] {
            let stray = |seconds: f64| (1.0..5.0).contains(&seconds).then_some(0.0);
            let reports = reports(&[("elbow", own_period, &|_| Some(degrees)), ("elbow", stray_period, &stray)]);
            let seen = [0.9, 4.5, 9.9].map(|seconds| is_disputed_at(&reports, seconds));
            assert_eq!(seen, [false, true, false], "{own_period} {stray_period} {degrees}");
        }
    }
}

#[test]
fn the_first_reading_of_a_stray_source_is_never_taken_for_the_arm() {
    let reports = reports(&[("elbow", 10, &|_| Some(90.0)), ("elbow", 100, &|seconds| (seconds > 1.0).then_some(0.0))]);
    assert!(reports.iter().all(|(_, joints)| joints.disputed.is_some() || (joints.degrees[0] - 90.0).abs() < 1e-9));
}

#[test]
fn one_source_is_never_disputed_however_the_arm_moves() {
    let swinging = |seconds: f64| Some(60.0 * (seconds * 3.0).sin());
    let wrapping = |seconds: f64| Some(if (seconds * 1e3) as u64 % 20 < 10 { 179.999 } else { -179.999 });
    let restarted = |seconds: f64| (!(3.0..5.0).contains(&seconds)).then_some(if seconds < 4.0 { 0.0 } else { 90.0 });
    for period in [2, 10, 100] {
        for angle in [&swinging as &dyn Fn(f64) -> Option<f64>, &wrapping, &restarted] {
            let reports = reports(&[("elbow", period, angle), ("finger", 100, &|_| Some(0.0))]);
            assert!(reports.iter().all(|(_, joints)| joints.disputed.is_none()), "{period}");
            assert!((reports.last().unwrap().1.degrees[0].abs() - angle(9.95).unwrap().abs()).abs() < 20.0);
        }
    }
}

#[test]
fn a_fast_arm_that_goes_back_and_forth_is_not_two_sources_if_it_has_one_publisher() {
    for (publishers, is_disputed) in [(1, false), (2, true)] {
        let (names, start) = (["elbow".to_owned()], Instant::now());
        let (mut feed, at) =
            (JointFeed::new(&names, &[false]), |tenths: u32| start + Duration::from_millis(100) * tenths);
        feed.set_publishers(publishers);
        (0..10).for_each(|tenths| feed.read(&names, &[f64::from(tenths % 2) / 2.0], at(tenths)));
        assert_eq!(feed.news(at(10)).unwrap().disputed.is_some(), is_disputed);
    }
}

#[test]
fn readings_are_wanted_at_once_only_after_the_arm_has_moved_or_a_goal_has_ended() {
    let (names, start) = (["elbow".to_owned()], Instant::now());
    let (mut feed, at) = (JointFeed::new(&names, &[false]), |seconds| start + Duration::from_secs(seconds));
    let mut is_wanted_after = |radians, seconds| {
        feed.read(&names, &[radians], at(seconds));
        feed.news(at(seconds));
        feed.wants_readings_at_once(at(seconds))
    };
    let seen = [(0.5, 0), (0.5, 5), (0.51, 6), (0.51, 7), (0.51, 9)].map(|(angle, time)| is_wanted_after(angle, time));
    assert_eq!(seen, [true, false, true, true, false]);
    feed.renew(at(10));
    assert_eq!([10, 15].map(|seconds| feed.wants_readings_at_once(at(seconds))), [true, false]);
}
