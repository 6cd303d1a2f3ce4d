//! The hand-over report tells the next shift what happened and what still waits. This module writes it as a page for
//! people and as a table for spreadsheets, and reads the times that bound it. It also exports one run as MCAP.

mod charts;
mod mcap_file;
mod page;
mod sample_sections;
mod sample_table;
mod span;
mod table;

use jiff::Timestamp;
pub use mcap_file::run_as_mcap;
pub use sample_table::{ColumnKind, SampleColumn, samples_to_csv};
pub use span::read_span;

use crate::{
    messages::{Report, ReportedRun},
    text,
};

impl Report {
    /// A name for the report's files, without an extension.
    pub fn file_stem(&self) -> String {
        format!("hand-over-{}", text::local_time(&self.made_at).replace(' ', "-").replace(':', ""))
    }
}

impl ReportedRun {
    /// The sample that the run was for, or else all that it moved.
    fn samples(&self) -> String {
        let moved: indexmap::IndexSet<_> = self.moves.iter().map(|it| &it.sample).collect();
        self.summary.sample.clone().unwrap_or_else(|| text::list(moved))
    }

    fn seconds(&self) -> Option<f64> {
        let ended: Timestamp = self.summary.ended_at.as_ref()?.parse().ok()?;
        Some(ended.duration_since(self.summary.started_at.parse().ok()?).as_millis() as f64 / 1e3)
    }

    fn unit_of(&self, signal: &str) -> &str {
        self.signal_units.get(signal).map_or("", String::as_str)
    }
}
