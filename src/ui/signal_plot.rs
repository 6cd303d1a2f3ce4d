//! This file plots a signal against time, for the Cell tab and for a replay.

use eframe::egui::{Sense, Ui};
use egui_plot::{Line, Plot, VLine};
use serde_json::Value;

use super::style::theme::palette;
use crate::messages::{CellState, Recording, Series};

pub const LIVE_MILLISECONDS: i64 = 10 * 60 * 1000;
/// A longer line is thinned to the lowest and the highest value of each of this many parts.
const MOST_PARTS: usize = 400;

/// Adds what the signals read now, and forgets what is too old to plot. Without a connection nothing is known of them.
pub fn follow(recent: &mut Recording, cell: Option<&CellState>) {
    let now = jiff::Timestamp::now().as_millisecond();
    match cell {
        Some(cell) => recent.add_signals(now, cell),
        None => recent.signals.values_mut().for_each(|series| series.add(now, Value::Null)),
    }
    recent.signals.values_mut().for_each(|series| series.forget_before(now - LIVE_MILLISECONDS));
}

/// The stretches in which the signal had a number, as points of seconds since `from` and values. A value holds until
/// the next, and a gap stays a gap.
pub fn lines(series: &Series<Value>, from: i64, until: i64) -> Vec<Vec<[f64; 2]>> {
    let ends = series.0.iter().skip(1).map(|(at, _)| *at).chain([until]);
    let spans = Vec::from_iter(series.0.iter().zip(ends).map(|((at, value), end)| (*at, end, value.as_f64())));
    let seconds = |at: i64| (at.clamp(from, until.max(from)) - from) as f64 / 1e3;
    let line = |spans: &[(i64, i64, Option<f64>)]| {
        let steps =
            spans.iter().filter_map(|(at, end, value)| Some([[seconds(*at), (*value)?], [seconds(*end), (*value)?]]));
        thinned(steps.flatten().collect())
    };
    spans.split(|(.., value)| value.is_none()).filter(|spans| !spans.is_empty()).map(line).collect()
}

fn thinned(points: Vec<[f64; 2]>) -> Vec<[f64; 2]> {
    let extremes = |part: &[[f64; 2]]| {
        let by_value = |one: &&[f64; 2], other: &&[f64; 2]| one[1].total_cmp(&other[1]);
        let mut kept =
            Vec::from_iter([part.iter().min_by(by_value), part.iter().max_by(by_value)].into_iter().flatten().copied());
        kept.sort_by(|one, other| one[0].total_cmp(&other[0]));
        kept
    };
    if points.len() <= 2 * MOST_PARTS {
        points
    } else {
        points.chunks(points.len() / MOST_PARTS).flat_map(extremes).collect()
    }
}

/// Draws a plot that is `seconds` wide. With a cursor, it returns the time at which the operator has pressed on it.
pub fn show(ui: &mut Ui, name: &str, lines: &[Vec<[f64; 2]>], seconds: f64, cursor: Option<f64>) -> Option<f64> {
    let colours = palette(ui);
    let plot = Plot::new(("signal", name, cursor.is_some()))
        .height(64.0)
        .min_size([64.0, 32.0].into())
        .include_x(0.0)
        .include_x(seconds)
        .set_margin_fraction([0.0, 0.15].into())
        .show_axes([false, true])
        .y_axis_min_width(40.0)
        .show_grid(false)
        .show_x(false)
        .show_y(false)
        .allow_zoom(false)
        .allow_scroll(false)
        .allow_drag(false)
        .allow_axis_zoom_drag(false)
        .allow_boxed_zoom(false)
        .sense(if cursor.is_some() { Sense::click_and_drag() } else { Sense::hover() });
    let shown = plot.show(ui, |plot| {
        lines.iter().for_each(|points| plot.line(Line::new("", points.clone()).color(colours.accent)));
        cursor.into_iter().for_each(|cursor| plot.vline(VLine::new("", cursor).color(colours.strong)));
    });
    let pressed = shown.response.interact_pointer_pos().map(|at| shown.transform.value_from_position(at).x);
    shown.response.accessible_name(format!("Plot of {name}"));
    pressed
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_line_has_a_gap_where_the_signal_was_stale_and_keeps_a_spike_when_thinned() {
        let series = Series(vec![(0, json!(1)), (2000, Value::Null), (3000, json!(5))]);
        assert_eq!(lines(&series, 1000, 4000), [[[0.0, 1.0], [1.0, 1.0]], [[2.0, 5.0], [3.0, 5.0]]]);
        let long = Series((0..10_000).map(|at| (at * 100, json!(if at == 777 { 99 } else { at % 2 }))).collect());
        let line = &lines(&long, 0, 1_000_000)[0];
        assert!(line.len() <= 2 * MOST_PARTS + 2 && line.iter().any(|point| point[1] == 99.0));
    }
}
