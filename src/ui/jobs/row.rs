//! This file draws one job of the list, and the menu of what can be done with it.

use std::{ops::Range, sync::Arc};

use eframe::egui::{Align2, Color32, DragAndDrop, Popup, Rect, Role, Sense, Ui, Vec2, WidgetInfo, pos2, vec2};

use super::columns::{Columns, NUMBER_WIDTH, STATUS_WIDTH, cell};
use crate::{
    messages::{Activity, Command, Job, JobEdit, NewJobs, Progress, Snapshot},
    queue::{JobDetails, describe_step},
    steps::Severity,
    text,
    ui::{
        dialogs::Dialog,
        queue::outcome_look,
        style::{
            icon,
            theme::{self, BODY, CONTROL_HEIGHT, Palette, SMALL, palette},
        },
        view::View,
        widgets::{Button, focus_ring},
    },
};

pub const HEIGHT: f32 = 44.0;

/// `ends` is in how many seconds the job should end.
pub fn show(ui: &mut Ui, view: &mut View, columns: &Columns, index: usize, ends: Option<f64>, rect: Rect) {
    let (state, colours) = (view.state.clone(), palette(ui));
    let (list, job) = (&state.jobs, &state.jobs.jobs[index]);
    let name = list.name_of(job);
    let response = ui.interact(rect, ui.scope_id().with(job.id), Sense::click_and_drag());
    response.widget_info(|| WidgetInfo::labeled(Role::ListItem, true, format!("{name}: {}", job.standing())));
    let painter = ui.painter().clone();
    if job.is_running() || response.hovered() {
        painter.rect_filled(rect, 0, if job.is_running() { colours.tint(colours.info) } else { colours.bar });
    }
    if let Some(run) = live_run_of(&state, job) {
        let done = vec2(rect.width() * run.count().share(), 2.0);
        painter.rect_filled(Rect::from_min_size(rect.left_bottom() - vec2(0.0, 2.0), done), 0, colours.info);
    }
    painter.hline(rect.x_range(), rect.bottom() - 0.5, colours.hairline());
    focus_ring(ui, &response);

    let (remark, remark_ink) = remark(&state, columns, job, colours);
    let (left, upper, lower) = (rect.left() + NUMBER_WIDTH, rect.top() + 14.0, rect.top() + 31.0);
    let number = (index + 1).to_string();
    painter.text(pos2(left - 12.0, upper), Align2::RIGHT_CENTER, number, theme::regular(SMALL + 0.5), colours.faint);
    let [bold, ink] = if job.is_held { [colours.faint; 2] } else { [colours.strong, colours.text] };
    cell(ui, pos2(left, upper), columns.name_width, &name, theme::semibold(BODY), bold);
    let mut column_left = left + columns.name_width;
    for (parameter, width) in &columns.shown {
        let value = columns.value(job, parameter).unwrap_or_default();
        cell(ui, pos2(column_left, upper), *width, &value, theme::regular(BODY), ink);
        column_left += width;
    }
    cell(ui, pos2(left, lower), rect.right() - STATUS_WIDTH - left + 30.0, &remark, theme::regular(SMALL), remark_ink);
    let (right, (icon, ink)) = (rect.right() - 46.0, look(job, colours));
    let status = painter.text(pos2(right, upper), Align2::RIGHT_CENTER, job.standing(), theme::regular(SMALL), ink);
    painter.text(status.left_center() - vec2(5.0, 0.0), Align2::RIGHT_CENTER, icon, theme::icons(BODY + 1.0), ink);
    let when = ends
        .map(|seconds| format!("ends ~{}", text::clock_in(seconds)))
        .or(job.attempt.map(|it| format!("run {}", it.run)));
    painter.text(
        pos2(right, lower),
        Align2::RIGHT_CENTER,
        when.unwrap_or_default(),
        theme::regular(SMALL),
        colours.muted,
    );

    let corner = Rect::from_center_size(rect.right_center() - vec2(24.0, 0.0), Vec2::splat(CONTROL_HEIGHT));
    // The button's id is the job's, so an open menu stays with its job when the list moves.
    let label = format!("Actions on {name}");
    let mut child = ui.new_child(eframe::egui::UiBuilder::new().max_rect(corner).scope_id(response.id.with("actions")));
    Popup::menu(&child.add(Button::icon_only(icon::MORE, &label).quiet().enabled(view.may_command())))
        .show(|ui| menu(ui, view, index));
    response.context_menu(|ui| menu(ui, view, index));
    if response.clicked() {
        let ended = job.attempt.or(job.rest.map(|rest| rest.attempt)).filter(|attempt| attempt.outcome.is_some());
        let is_continued = state.live_run().is_some_and(|run| job.is_running() && !run.is_of_list);
        view.dialog = Some(ended.map_or(Dialog::job((!is_continued).then_some(job.id)), |it| Dialog::record(it.run)));
    } else if response.drag_started() && job.is_waiting() && view.may_command() {
        DragAndDrop::set_payload(ui.ctx(), job.id);
    }
}

fn live_run_of<'a>(state: &'a Snapshot, job: &Job) -> Option<&'a Progress> {
    state.runs().find(|run| job.is_running() && job.attempt.is_some_and(|it| it.run == run.id))
}

fn look(job: &Job, colours: &Palette) -> (&'static str, Color32) {
    match &job.check {
        _ if !job.is_waiting() => outcome_look(job.standing(), colours),
        _ if job.is_held => (icon::PAUSE, colours.muted),
        Some(check) if check.digest.is_none() => (icon::WARNING, colours.error),
        _ if job.is_approved => (icon::CHECK, colours.good),
        _ => ("", colours.muted),
    }
}

/// The row's second line: the phase or the step under way, the worst finding, or else what sets the job apart.
fn remark(state: &Snapshot, columns: &Columns, job: &Job, colours: &Palette) -> (String, Color32) {
    if let Some(run) = live_run_of(state, job).filter(|run| run.completed < run.total()) {
        if run.activity == Activity::AwaitingTurn {
            return (format!("Step {}: waiting for its turn", run.step_of_total()), colours.info);
        }
        if let Some(phase) = run.phase_in_words(std::time::Instant::now()) {
            return (phase, colours.info);
        }
        let title = describe_step(run.completed, &run.plan).title();
        return (format!("Step {}: {title}", run.step_of_total()), colours.info);
    }
    let findings = job.check.iter().filter(|_| job.is_waiting()).flat_map(|check| &check.findings);
    if let Some(worst) =
        findings.filter(|it| columns.tells_apart(it)).min_by_key(|finding| finding.severity == Severity::Warning)
    {
        return (worst.to_string(), if worst.severity == Severity::Error { colours.error } else { colours.warning });
    }
    let submitted = job.submitted.as_deref();
    if let Some(why) = submitted.and_then(|it| it.why_it_waits.as_ref()).filter(|_| job.is_waiting()) {
        return (why.to_string(), colours.warning);
    }
    let size = job.attempt.filter(|it| it.completed < it.total);
    let size = size.map(|attempt| format!("{} of {} completed", attempt.completed, text::count(attempt.total, "step")));
    let protocol = state.jobs.protocol_of(job).queue.name.clone().filter(|_| state.jobs.protocols.len() > 1);
    let notes = job.details.notes.iter().map(|(heading, note)| text::capped(format!("{heading}: {note}"), 200));
    let parts: Vec<_> = protocol
        .into_iter()
        .chain(columns.other_values(job))
        .chain(job.check.as_ref().filter(|_| job.is_waiting()).and_then(|check| check.continues_in_words()))
        .chain(size)
        .chain(submitted.map(|it| format!("from {}", it.by)))
        .chain(notes)
        .collect();
    (parts.join(" · "), colours.muted)
}

fn menu(ui: &mut Ui, view: &mut View, index: usize) {
    view.disable_if_watching(ui);
    ui.spacing_mut().button_padding = vec2(8.0, 4.0);
    let list = Arc::clone(&view.state.jobs);
    let (job, mut edits) = (&list.jobs[index], Vec::new());
    let before = |before: Option<&Job>| JobEdit::Move { job: job.id, before: before.map(|other| other.id) };
    if let Some(rest) = job.rest.filter(|_| job.is_waiting()) {
        if ui.button("Give up the rest").clicked() {
            view.send(Command::GiveUp { run: rest.attempt.run });
        }
    } else if job.is_waiting() {
        if ui.button("Change the values…").clicked() {
            view.dialog = Some(Dialog::job(Some(job.id)));
        }
        let waiting =
            |places: Range<usize>| Vec::from_iter(places.map(|place| &list.jobs[place]).filter(|job| job.is_waiting()));
        let (earlier, later) = (waiting(0..index), waiting(index + 1..list.jobs.len()));
        edits.extend(earlier.first().map(|first| ("Move to the front", before(Some(first)))));
        edits.extend(earlier.last().map(|previous| ("Move up", before(Some(previous)))));
        edits.extend(later.first().map(|_| ("Move down", before(later.get(1).copied()))));
        edits.extend(later.first().map(|_| ("Move to the end", before(None))));
        edits.push((if job.is_held { "Release" } else { "Hold" }, JobEdit::Hold(job.id, !job.is_held)));
        edits.extend(job.is_approved.then(|| ("Withdraw its approval", JobEdit::Withdraw(vec![job.id]))));
    }
    if job.is_waiting() && job.rest.is_none() {
        if ui.button("Remove…").clicked() {
            view.dialog = Some(Dialog::remove_jobs(vec![job.id], list.name_of(job)));
        }
    } else if !job.is_running() {
        edits.push(("Remove", JobEdit::Remove(vec![job.id])));
    }
    if ui.button("Add a copy to the end").clicked() {
        // The notes describe a row of a sheet, and a copy is as likely to be for another sample.
        let (protocol, jobs) =
            (list.protocol_of(job), vec![JobDetails { notes: Vec::new(), ..JobDetails::clone(&job.details) }]);
        let new = NewJobs { protocol: protocol.queue.clone(), origin: protocol.origin.clone(), jobs };
        view.send(Command::AddJobs(Box::new(new)));
    }
    edits.into_iter().filter(|(label, _)| ui.button(*label).clicked()).for_each(|(_, edit)| view.edit_jobs(edit));
}
