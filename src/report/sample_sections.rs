//! These parts of the hand-over's page tell of the samples. They come before the runs.

use maud::{Markup, html};

use super::{ColumnKind, SampleColumn, charts, page::table};
use crate::{
    messages::SampleRecord,
    visible::{in_block, in_row},
};

fn name_and_verdict(sample: &SampleRecord) -> Markup {
    html! {
        td.name {
            @match sample.runs.last() {
                Some(run) => a href={ "#run-" (run) } { b { (in_row(&sample.id)) } },
                None => b { (in_row(&sample.id)) },
            }
        }
        td.name { span.badge.(sample.verdict.name()) { (sample.verdict.in_words()) } }
    }
}

pub(super) fn not_as_approved(samples: &[SampleRecord]) -> Markup {
    let rows = html! {
        @for sample in samples.iter().filter(|it| it.stands_out()) {
            tr { (name_and_verdict(sample)) td { @for remark in sample.remarks() { div { (in_row(remark)) } } } }
        }
    };
    html! { @if !rows.0.is_empty() { h3 { "Not as approved" } (table(&["Sample", "Verdict", "What happened"], rows)) } }
}

pub(super) fn all(samples: &[SampleRecord]) -> Markup {
    let columns = SampleColumn::all_of(samples);
    let own = Vec::from_iter(columns.iter().map(|it| in_row(&it.heading())));
    let headings = ["Sample", "Verdict"].into_iter().chain(own.iter().map(String::as_str)).chain(["Place", "Notes"]);
    let rows = html! {
        @for (row, sample) in samples.iter().enumerate() {
            tr {
                (name_and_verdict(sample))
                @for column in &columns { td { (in_row(&column.in_words(row))) } }
                td { (in_row(sample.place.as_deref().unwrap_or_default())) }
                td.notes { (in_block(&sample.notes)) }
            }
        }
    };
    html! {
        @if !samples.is_empty() {
            h3 { "All samples" }
            (table(&Vec::from_iter(headings), rows))
            (charts::timeline(samples))
            @for column in columns.iter().filter(|it| it.kind != ColumnKind::Parameter) { (charts::plot(column, samples)) }
        }
    }
}
