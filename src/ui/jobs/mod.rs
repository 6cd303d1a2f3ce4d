//! The Jobs tab, in the middle pane, shows the list of jobs: what each is, where it stands, and when it should end.
//!
//! The tab is there only while the list has jobs, so an operator who just approves and runs a queue never sees it.

mod banners;
mod columns;
mod footer;
mod new_version;
mod row;
mod schedule;
pub mod timeline;

pub use self::footer::{at_rest, while_running};
pub use self::new_version::{NewVersion, NewVersionOffer};
pub use self::schedule::Schedule;
use eframe::egui::{
    DragAndDrop, Label, Panel, Rect, RichText, ScrollArea, TextStyle, TextWrapMode, Ui, WidgetText, pos2, vec2,
};

use super::{
    actions::Action,
    dialogs::Dialog,
    style::{
        icon,
        theme::{GUTTER, palette},
    },
    view::View,
    widgets::{Button, from_left, muted, padded},
};
use crate::{
    messages::{Command, Job, JobEdit, JobId, JobList, NewJobs},
    queue::{JobDetails, Queue},
    text,
};

#[derive(Default)]
pub struct JobsPanel {
    /// The running job that the list was last scrolled to.
    followed: Option<JobId>,
}

/// The jobs that one approval would cover.
pub fn approvable(list: &JobList) -> impl Iterator<Item = &Job> {
    list.in_line().filter(|job| !job.is_approved && job.check.as_ref().is_some_and(|check| check.digest.is_some()))
}

impl View {
    pub fn add_draft_as_job(&self) {
        let protocol = Queue::clone(&self.state.plan.queue);
        let values = protocol.values_with_defaults(&protocol.parameters().unwrap_or_default());
        let sample = values.get("sample").map(text::plain).unwrap_or_default();
        let jobs = vec![JobDetails { sample, values, ..JobDetails::default() }];
        self.send(Command::AddJobs(Box::new(NewJobs { protocol, origin: self.state.draft.origin.clone(), jobs })));
    }

    fn edit_jobs(&self, edit: JobEdit) {
        self.send(Command::EditJobs(edit));
    }
}

/// Draws the header's right side.
pub fn header(ui: &mut Ui, view: &mut View) {
    let list = view.state.jobs.clone();
    let may_command = view.may_command();
    let (label, is_roomy) = ("From a sheet…", ui.available_width() > 440.0);
    if if is_roomy { Button::new(label).icon(icon::SHEET) } else { Button::icon_only(icon::SHEET, label) }
        .enabled(may_command)
        .clicked(ui)
    {
        Action::OpenSheet.perform(view);
    }
    let more = ui.add(Button::icon_only(icon::MORE, "Actions on all jobs").enabled(may_command));
    eframe::egui::Popup::menu(&more).show(|ui| {
        ui.spacing_mut().button_padding = vec2(8.0, 4.0);
        let ids = |is_wanted: fn(&Job) -> bool| -> Vec<JobId> {
            list.jobs.iter().filter(|job| is_wanted(job)).map(|job| job.id).collect()
        };
        if ui.button("Withdraw every approval").clicked() {
            view.edit_jobs(JobEdit::Withdraw(ids(|job| job.is_approved)));
        }
        if ui.button("Clear the jobs that have ended").clicked() {
            view.edit_jobs(JobEdit::Remove(ids(|job| !job.is_waiting() && !job.is_running())));
        }
        if ui.button("Remove every waiting job…").clicked() {
            let jobs: Vec<_> = ids(Job::is_waiting);
            let name = text::count(jobs.len(), "job");
            view.dialog = Some(Dialog::remove_jobs(jobs, name));
        }
    });
    let ended = list.jobs.iter().filter(|job| !job.is_waiting() && !job.is_running()).count();
    let (count, end) = (format!("{ended} of {} ended", list.jobs.len()), Schedule::of(view).end_in_words());
    let quiet = |words: String| RichText::new(words).color(palette(ui).muted);
    let both = quiet(end.iter().fold(count.clone(), |count, end| format!("{count} · {end}")));
    let galley = WidgetText::from(both.clone()).into_galley(ui, Some(TextWrapMode::Extend), 0.0, TextStyle::Body);
    // In a narrow pane the rows show how many have ended, so only the time is kept.
    let facts = if galley.size().x <= ui.available_width() { both } else { quiet(end.unwrap_or(count)) };
    from_left(ui, |ui| ui.add(Label::new(facts).truncate()));
}

impl JobsPanel {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View) {
        let (state, colours) = (view.state.clone(), palette(ui));
        let (list, schedule) = (&state.jobs, Schedule::of(view));
        ui.ctx().request_repaint_after(std::time::Duration::from_secs(20));
        banners::show(ui, view, &schedule);
        if let Some(forecast) = view.forecast.shown.as_ref().filter(|it| it.timeline.has_overlap) {
            Panel::bottom("timeline").resizable(false).frame(padded(GUTTER, 8).fill(colours.bar)).show(ui, |ui| {
                let saved =
                    text::duration((forecast.timeline.seconds_one_at_a_time - forecast.timeline.seconds).max(0.0));
                let end =
                    schedule.end_in_words().map(|end| format!("{} · ", text::capitalised(&end))).unwrap_or_default();
                muted(ui, format!("{end}overlap saves about {saved}"));
                timeline::show(ui, forecast, &state);
            });
        }
        let columns = columns::Columns::of(ui, &state);
        columns.headings(ui);
        let running = list.jobs.iter().rposition(Job::is_running);
        let is_new = std::mem::replace(&mut self.followed, running.map(|at| list.jobs[at].id)) != self.followed;
        ScrollArea::vertical().id_salt("jobs").auto_shrink(false).show_viewport(ui, |ui, in_view| {
            let (origin, width) = (ui.max_rect().min, ui.available_width());
            let place = |index: usize| {
                Rect::from_min_size(origin + vec2(0.0, index as f32 * row::HEIGHT), vec2(width, row::HEIGHT))
            };
            ui.set_height(list.jobs.len() as f32 * row::HEIGHT);
            let (first, last) = ((in_view.top() / row::HEIGHT) as usize, (in_view.bottom() / row::HEIGHT) as usize);
            for index in first..list.jobs.len().min(last + 1) {
                row::show(ui, view, &columns, index, schedule.ends[index], place(index));
            }
            if let Some(index) = running.filter(|_| is_new) {
                ui.scroll_to_rect(place(index), None);
            }
            take_drop(ui, view, in_view.translate(origin.to_vec2()), origin.y);
        });
    }
}

/// Follows a job that is dragged over the list, and moves it on release. `top` is where the first row begins.
fn take_drop(ui: &Ui, view: &View, in_view: Rect, top: f32) {
    let Some(job) = DragAndDrop::payload::<JobId>(ui.ctx()) else { return };
    let Some(pointer) = ui.input(|input| input.pointer.latest_pos()).filter(|at| in_view.contains(*at)) else { return };
    let jobs = &view.state.jobs.jobs;
    let gap = (((pointer.y - top) / row::HEIGHT).round() as usize).min(jobs.len());
    let line =
        Rect::from_center_size(pos2(in_view.center().x, top + gap as f32 * row::HEIGHT), vec2(in_view.width(), 3.0));
    ui.painter().rect_filled(line, 1, palette(ui).accent);
    if ui.input(|input| input.pointer.any_released()) {
        view.edit_jobs(JobEdit::Move { job: *job, before: jobs.get(gap).map(|job| job.id) });
    }
}
