//! This file draws the timeline of overlapping jobs: a lane for the arm and for each place, with a bar for each sample.

use std::{sync::Arc, time::Instant};

use eframe::egui::{Align2, Color32, Rect, Role, ScrollArea, Sense, Ui, WidgetInfo, pos2, vec2};
use indexmap::IndexMap;

use crate::{
    deck::Place,
    messages::{JobId, Snapshot},
    queue::RunId,
    text,
    timeline::{Lane, TimedJob, Timeline},
    ui::{
        background::Computed,
        style::theme::{self, Palette, SMALL, palette},
        view::View,
    },
    visible,
};

const LANE_HEIGHT: f32 = 20.0;
const LABEL_WIDTH: f32 = 96.0;
const MOST_LANES_SHOWN: f32 = 6.5;
/// The lanes scroll sideways if a job would get fewer points than this.
const LEAST_WIDTH_PER_JOB: f32 = 10.0;
/// A live timeline is worked out again this often, and whenever a step ends.
const FRESH_SECONDS: u64 = 10;

/// A timeline of these jobs, from the moment at which it was worked out.
pub struct Forecast {
    pub timeline: Timeline,
    pub jobs: Vec<JobId>,
    pub made: Instant,
}

/// The list's address, how far each live run has come, and the age of the run in front.
type ForecastKey = (usize, Vec<(RunId, usize)>, u64);

/// The forecast of the list. The last one stays on screen while the next is being worked out.
#[derive(Default)]
pub struct ListForecast {
    pub shown: Option<Arc<Forecast>>,
    next: Computed<ForecastKey, Arc<Forecast>>,
    is_working: bool,
    key: ForecastKey,
}

impl Forecast {
    pub fn of(jobs: IndexMap<JobId, TimedJob>, state: &Snapshot, made: Instant) -> Self {
        let (ids, jobs): (Vec<_>, Vec<_>) = jobs.into_iter().unzip();
        Self { timeline: Timeline::of(&jobs, &state.plan.target.cell), jobs: ids, made }
    }

    /// In how many real seconds this time of the timeline comes. A list at rest is taken to start now.
    pub fn seconds_until(&self, seconds: f64, state: &Snapshot) -> f64 {
        let speed = state.run.as_ref().map_or(1.0, |run| run.clock_speed);
        seconds / speed - if state.is_at_work() { self.made.elapsed().as_secs_f64() } else { 0.0 }
    }
}

impl ListForecast {
    pub fn refresh(&mut self, view: &View) {
        let state = &view.state;
        if !state.live_runs().iter().any(|run| run.can_overlap) && !state.jobs.in_line().any(|job| job.work().is_some())
        {
            return *self = Self::default();
        }
        if !self.is_working {
            let age = state.live_run().map_or(0, |run| run.started.elapsed().as_secs() / FRESH_SECONDS);
            self.key = (
                Arc::as_ptr(&state.jobs) as usize,
                state.live_runs().iter().map(|run| (run.id, run.completed)).collect(),
                age,
            );
        }
        let work = || {
            let state = state.clone();
            move || Arc::new(Forecast::of(TimedJob::all_in(&state, Instant::now()), &state, Instant::now()))
        };
        let next = self.next.get(view, self.key.clone(), work).cloned();
        // The state may have moved on while this one was being worked out.
        if std::mem::replace(&mut self.is_working, next.is_none()) && next.is_some() {
            view.context.request_repaint();
        }
        self.shown = next.or(self.shown.take());
    }
}

/// Neighbouring jobs differ in colour. None is the colour of a success, a warning or an error.
fn colour_of(job: JobId, colours: &Palette) -> Color32 {
    [colours.accent, Color32::from_rgb(0x80, 0x58, 0xc8), colours.faint][job.0 as usize % 3]
}

pub fn show(ui: &mut Ui, forecast: &Forecast, state: &Snapshot) {
    let (timeline, stations) = (&forecast.timeline, &state.plan.target.cell.stations);
    let places = timeline.places.iter().map(|(name, lane)| (Place::from(&**name).label(stations), lane));
    let lanes = Vec::from_iter([("Arm".to_owned(), &timeline.arm)].into_iter().chain(places));
    let height = (lanes.len() + 1) as f32 * LANE_HEIGHT;
    let most = (MOST_LANES_SHOWN + 1.0) * LANE_HEIGHT;
    let area = ScrollArea::vertical().id_salt("lanes").max_height(most).min_scrolled_height(most);
    area.auto_shrink([false, true]).show(ui, |ui| {
        ui.horizontal_top(|ui| {
            let (labels, response) = ui.allocate_exact_size(vec2(LABEL_WIDTH, height), Sense::hover());
            let names = text::list(lanes.iter().map(|(name, _)| name));
            response.widget_info(|| WidgetInfo::labeled(Role::Image, true, format!("Timeline of {names}")));
            for ((name, _), row) in lanes.iter().zip(1..) {
                let at = labels.left_top() + vec2(0.0, (row as f32 + 0.5) * LANE_HEIGHT);
                ui.painter_at(labels).text(
                    at,
                    Align2::LEFT_CENTER,
                    visible::in_row(name),
                    theme::regular(SMALL),
                    palette(ui).muted,
                );
            }
            ScrollArea::horizontal().id_salt("time").show(ui, |ui| {
                let width = ui.available_width().max(forecast.jobs.len() as f32 * LEAST_WIDTH_PER_JOB);
                let (rect, _) = ui.allocate_exact_size(vec2(width, height), Sense::hover());
                let chart = Chart { forecast, state, rect };
                chart.clock(ui);
                lanes
                    .iter()
                    .zip(1..)
                    .for_each(|((_, lane), row)| chart.lane(ui, lane, rect.top() + row as f32 * LANE_HEIGHT));
            });
        });
    });
}

struct Chart<'a> {
    forecast: &'a Forecast,
    state: &'a Snapshot,
    rect: Rect,
}

impl Chart<'_> {
    fn x(&self, seconds: f64) -> f32 {
        self.rect.left() + (seconds.max(0.0) / self.forecast.timeline.seconds.max(1e-3)) as f32 * self.rect.width()
    }

    fn by_the_clock(&self, seconds: f64) -> String {
        text::clock_in(self.forecast.seconds_until(seconds, self.state).max(0.0))
    }

    fn clock(&self, ui: &Ui) {
        let (count, colours) = ((self.rect.width() / 130.0).max(1.0) as usize, palette(ui));
        for tick in 0..=count {
            let seconds = self.forecast.timeline.seconds * tick as f64 / count as f64;
            let (anchor, words) = match tick {
                0 => (Align2::LEFT_TOP, "now".into()),
                _ => (if tick == count { Align2::RIGHT_TOP } else { Align2::CENTER_TOP }, self.by_the_clock(seconds)),
            };
            ui.painter().text(
                pos2(self.x(seconds), self.rect.top()),
                anchor,
                words,
                theme::regular(SMALL),
                colours.faint,
            );
        }
    }

    fn lane(&self, ui: &Ui, lane: &Lane, top: f32) {
        let (colours, list, rows) = (palette(ui), &self.state.jobs, top + 2.0..=top + LANE_HEIGHT - 2.0);
        let name = |job: usize| {
            list.get(self.forecast.jobs[job]).map(|job| visible::in_row(&list.name_of(job))).unwrap_or_default()
        };
        ui.painter().rect_filled(Rect::from_x_y_ranges(self.rect.x_range(), rows.clone()), 2, colours.well);
        for bar in &lane.bars {
            let rect = Rect::from_x_y_ranges(
                self.x(bar.start)..=(self.x(bar.end) - 0.5).max(self.x(bar.start) + 1.0),
                rows.clone(),
            );
            if !ui.is_rect_visible(rect) {
                continue;
            }
            ui.painter().rect_filled(rect, 2, colour_of(self.forecast.jobs[bar.job], colours));
            if rect.width() > 24.0 {
                let label = ui.painter().layout_no_wrap(name(bar.job), theme::regular(SMALL - 1.0), colours.on_solid);
                let fits = (label.size().x + 4.0 < rect.width()).then_some(label);
                fits.into_iter()
                    .for_each(|label| ui.painter().galley(rect.center() - label.size() / 2.0, label, colours.on_solid));
            }
            if ui.rect_contains_pointer(rect) {
                let (from, time) = (self.by_the_clock(bar.start), text::duration(bar.end - bar.start.max(0.0)));
                let due = lane.deadlines.iter().find(|(job, at)| *job == bar.job && *at >= bar.start);
                let due =
                    due.map(|(_, at)| format!(". Its deadline is {}", self.by_the_clock(*at))).unwrap_or_default();
                ui.interact(rect, ui.scope_id().with("bar"), Sense::hover())
                    .on_hover_text(format!("{}: {time}, from {from}{due}", name(bar.job)));
            }
        }
        for (_, at) in lane.deadlines.iter().filter(|(_, at)| *at <= self.forecast.timeline.seconds) {
            ui.painter().vline(self.x(*at), top..=top + 7.0, (1.5, colours.warning));
        }
    }
}
