//! This file draws the hand-over's timeline and plots as SVG, so that the page needs no script.

use indexmap::IndexMap;
use jiff::Timestamp;
use maud::{Markup, html};

use super::SampleColumn;
use crate::{
    messages::{SampleRecord, SampleStay},
    text,
    visible::in_row,
};

/// A lane for each place, with a bar for each stay that is over.
pub(super) fn timeline(samples: &[SampleRecord]) -> Markup {
    const LEFT: f64 = 170.0;
    const WIDTH: f64 = 930.0;
    const LANE: usize = 24;
    let start = |stay: &SampleStay| stay.since.parse::<Timestamp>().unwrap_or_default().as_millisecond() as f64 / 1e3;
    let mut lanes = IndexMap::<&str, Vec<_>>::new();
    for sample in samples {
        sample
            .stays
            .iter()
            .filter(|it| it.is_over)
            .for_each(|stay| lanes.entry(&stay.place).or_default().push((sample, stay)));
    }
    let (first, last) =
        bounds(lanes.values().flatten().flat_map(|(_, stay)| [start(stay), start(stay) + stay.seconds]));
    let (scale, bottom) = (WIDTH / (last - first).max(1e-3), (lanes.len() + 1) * LANE);
    let clock = |seconds: f64| text::local_milliseconds((seconds * 1e3) as i64);
    html! {
        @if !lanes.is_empty() {
            h3 { "Timeline" }
            svg.timeline viewBox={ "0 0 " (LEFT + WIDTH) " " (bottom) } role="img" aria-label="The stays at each place" {
                @for (lane, (place, stays)) in lanes.iter().enumerate() {
                    text x="0" y=(lane * LANE + 15) { (in_row(place)) }
                    @for (sample, stay) in stays {
                        rect.(sample.verdict.name()) x=(format!("{:.1}", LEFT + (start(stay) - first) * scale)) y=(lane * LANE + 2)
                            width=(format!("{:.1}", (stay.seconds * scale).max(1.0))) height=(LANE - 6) rx="2" {
                            title { (in_row(&sample.id)) ": " (in_row(&stay.in_words())) }
                        }
                    }
                }
                text x=(LEFT) y=(bottom - 8) { (clock(first)) }
                text x=(LEFT + WIDTH) y=(bottom - 8) text-anchor="end" { (clock(last)) }
            }
        }
    }
}

/// The column's numbers against the order of the samples.
pub(super) fn plot(column: &SampleColumn, samples: &[SampleRecord]) -> Markup {
    let points = Vec::from_iter(column.values.iter().enumerate().filter_map(|(row, it)| Some((row, it.as_f64()?))));
    let (lowest, highest) = bounds(points.iter().map(|(_, value)| *value));
    let x = |row: usize| format!("{:.1}", 80.0 + 260.0 * (row as f64 + 0.5) / samples.len() as f64);
    let y = |value: f64| if highest > lowest { 120.0 - 108.0 * (value - lowest) / (highest - lowest) } else { 66.0 };
    html! {
        @if points.len() > 1 {
            figure {
                svg.plot viewBox="0 0 350 132" role="img" aria-label=(in_row(&column.heading())) {
                    @for value in [lowest, highest] {
                        line x1="76" x2="346" y1=(y(value)) y2=(y(value)) {}
                        text x="70" y=(y(value) + 4.0) text-anchor="end" { (text::to_six_digits(value)) }
                    }
                    @for (row, value) in points {
                        circle.(samples[row].verdict.name()) cx=(x(row)) cy=(format!("{:.1}", y(value))) r="4" {
                            title { (in_row(&samples[row].id)) ": " (in_row(&column.in_words(row))) }
                        }
                    }
                }
                figcaption { (in_row(&column.heading_with_unit())) ", in the order of the samples" }
            }
        }
    }
}

fn bounds(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::INFINITY, f64::NEG_INFINITY), |(lowest, highest), value| (lowest.min(value), highest.max(value)))
}
