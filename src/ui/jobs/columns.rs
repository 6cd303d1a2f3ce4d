//! The list of jobs has a column for each parameter. This file lays those out, and draws their headings.

use eframe::egui::{
    Color32, FontId, Pos2, Sense, Ui, pos2,
    text::{LayoutJob, TextWrapping},
    vec2,
};
use indexmap::{IndexMap, IndexSet};

use crate::{
    messages::{Job, JobId, Snapshot},
    queue::{Finding, Parameters, show_value},
    steps::Severity,
    text,
    ui::style::theme::{self, BODY, SMALL, palette},
    visible,
};

pub const NUMBER_WIDTH: f32 = 46.0;
pub const STATUS_WIDTH: f32 = 160.0;
const GAP: f32 = 16.0;
const WIDEST: f32 = 180.0;

pub struct Columns<'a> {
    state: &'a Snapshot,
    parameters: IndexMap<JobId, Parameters>,
    pub name_width: f32,
    /// Each parameter that has room, with its width.
    pub shown: Vec<(String, f32)>,
}

impl<'a> Columns<'a> {
    pub fn of(ui: &Ui, state: &'a Snapshot) -> Self {
        /// The widths are those that this many of the first jobs need, and as many of the last.
        const MOST_MEASURED: usize = 25;
        let (list, count) = (&state.jobs, state.jobs.jobs.len());
        let measured = (0..count.min(MOST_MEASURED)).chain(count.saturating_sub(MOST_MEASURED)..count);
        let measured = Vec::from_iter(measured.map(|index| &list.jobs[index]));
        let protocols = IndexSet::<JobId>::from_iter(measured.iter().map(|job| job.protocol));
        let parameters =
            protocols.into_iter().map(|id| (id, list.protocols[&id].queue.parameters().unwrap_or_default()));
        let mut columns = Self { state, parameters: parameters.collect(), name_width: 0.0, shown: Vec::new() };
        let width = |heading: &str, cells: &mut dyn Iterator<Item = String>| {
            let longest = cells.chain([heading.into()]).max_by_key(|it| it.chars().count()).unwrap_or_default();
            let size =
                ui.painter().layout_no_wrap(text::capped(longest, 80), theme::semibold(BODY), Color32::WHITE).size();
            (size.x * 1.1).min(WIDEST) + GAP
        };
        let name_width = width("Sample", &mut measured.iter().map(|job| list.name_of(job)));
        // A parameter of this name is the job's own name.
        let names = IndexSet::<&String>::from_iter(
            columns.parameters.values().flat_map(Parameters::keys).filter(|it| *it != "sample"),
        );
        let (mut room, mut shown) = (ui.available_width() - NUMBER_WIDTH - STATUS_WIDTH - name_width, Vec::new());
        for name in names {
            let own = width(name, &mut measured.iter().filter_map(|job| columns.value(job, name)));
            if own <= room + GAP {
                room -= own;
                shown.push((name.clone(), own));
            }
        }
        columns.name_width = if shown.is_empty() { name_width + room } else { name_width };
        columns.shown = shown;
        columns
    }

    fn parameters_of(&self, job: &Job) -> std::borrow::Cow<'_, Parameters> {
        let read = || std::borrow::Cow::Owned(self.state.jobs.protocol_of(job).queue.parameters().unwrap_or_default());
        self.parameters.get(&job.protocol).map_or_else(read, std::borrow::Cow::Borrowed)
    }

    pub fn value(&self, job: &Job, name: &str) -> Option<String> {
        let parameters = self.parameters_of(job);
        let parameter = parameters.get(name)?;
        let takes_defaults = !job.details.runs_once() && (job.is_waiting() || !job.has_older_protocol);
        let default = parameter.default.as_ref().filter(|_| takes_defaults);
        Some(show_value(parameter, job.details.values.get(name).or(default)?))
    }

    /// The job's values that have no column, each with its name.
    pub fn other_values(&self, job: &Job) -> Vec<String> {
        let is_shown = |name: &str| self.shown.iter().any(|(own, _)| own == name);
        let in_words = |name: &String| {
            let value = self.value(job, name).filter(|value| name != "sample" || *value != job.details.sample)?;
            Some(format!("{name} {value}"))
        };
        self.parameters_of(job).keys().filter(|name| !is_shown(name)).filter_map(in_words).collect()
    }

    /// Whether a finding belongs in this job's row. A warning that every job has is shown once, at their approval.
    pub fn tells_apart(&self, finding: &Finding) -> bool {
        const MOST_COMPARED: usize = 50;
        let has_it = |job: &Job| job.check.as_ref().is_none_or(|check| check.findings.contains(finding));
        let jobs = Vec::from_iter(self.state.jobs.in_line().filter(|job| !job.details.runs_once()).take(MOST_COMPARED));
        finding.severity == Severity::Error || !(finding.is_note || (jobs.len() > 1 && jobs.into_iter().all(has_it)))
    }

    pub fn headings(&self, ui: &mut Ui) {
        if self.shown.is_empty() {
            return;
        }
        let (colours, (rect, _)) =
            (palette(ui), ui.allocate_exact_size(vec2(ui.available_width(), 26.0), Sense::hover()));
        let mut left = rect.left() + NUMBER_WIDTH;
        for (name, width) in [("sample", self.name_width)].into_iter().chain(self.shown.iter().map(|it| (&*it.0, it.1)))
        {
            cell(
                ui,
                pos2(left, rect.center().y),
                width,
                &text::name_in_words(name),
                theme::regular(SMALL),
                colours.muted,
            );
            left += width;
        }
        ui.painter().hline(rect.x_range(), rect.bottom() - 0.5, colours.hairline());
    }
}

/// Draws one line of text from its left middle, and cuts it to fit a column of this width.
pub fn cell(ui: &Ui, at: Pos2, width: f32, words: &str, font: FontId, ink: Color32) {
    let mut layout = LayoutJob::simple_singleline(visible::in_row(words), font, ink);
    layout.wrap = TextWrapping::truncate_at_width(width - GAP / 2.0);
    let galley = ui.painter().layout_job(layout);
    ui.painter().galley(at - vec2(0.0, galley.size().y / 2.0), galley, ink);
}
