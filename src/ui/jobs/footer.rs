//! These buttons, in the bar under the jobs, approve the jobs and run them.

use eframe::egui::Ui;

use super::approvable;
use crate::{
    messages::Command,
    text,
    ui::{
        deck::Question,
        dialogs::Dialog,
        queue::{is_deciding, main_button, two_lines},
        style::{icon, theme::palette},
        view::View,
        widgets::{Button, from_right, has_been_on_screen},
    },
};

/// Whether the next job may start, and which job that is. A button that starts it waits until that has been seen.
fn can_start(ui: &Ui, view: &View) -> bool {
    let state = &view.state;
    let next = state.jobs.in_line().next().filter(|job| job.is_approved).map(|job| job.id);
    has_been_on_screen(ui, "run jobs", (next, state.jobs.runs_on, state.live_run().is_some()))
        && next.is_some()
        && view.may_command()
}

fn approve_button(ui: &mut Ui, view: &mut View) {
    let count = approvable(&view.state.jobs).count();
    let label = format!("Approve {}", text::count(count, "job"));
    if count > 0 && main_button(ui, view, Button::new(&label).large(100.0), palette(ui).accent) {
        view.dialog = Some(Dialog::approve_jobs(view));
    }
}

pub fn at_rest(ui: &mut Ui, view: &mut View) {
    let (state, colours) = (view.state.clone(), palette(ui));
    let list = &state.jobs;
    if is_deciding(&state) {
        let detail =
            format!("{} will wait until you have dealt with the run above", text::count(list.in_line().count(), "job"));
        return two_lines(ui, "The jobs have halted", detail, colours.muted);
    }
    from_right(ui, |ui| {
        let is_ready = state.readiness.doubt.is_none() && state.readiness.not_free.is_none();
        let can_run = can_start(ui, view) && !list.runs_on && is_ready;
        let run = Button::new("Run jobs").icon(icon::PLAY).large(112.0).enabled(can_run);
        if main_button(ui, view, run, colours.go) {
            view.send(Command::RunJobs);
        }
        approve_button(ui, view);
        let (waiting, ready) = (list.in_line().count(), list.in_line().take_while(|job| job.is_approved).count());
        let faulty = list.in_line().filter(|job| job.check.as_ref().is_some_and(|it| it.digest.is_none())).count();
        let place = state.plan.target.link.in_words();
        let (title, detail, colour) = match (waiting, ready) {
            _ if list.runs_on => ("Running", "The next job is about to start".into(), colours.muted),
            (0, _) => ("Nothing to run", "No job is waiting for its turn".into(), colours.muted),
            (_, 1..) => {
                ("Approved", format!("{ready} of {} will run on {place}", text::count(waiting, "job")), colours.good)
            }
            // A doubt about what is held gives errors that no edit can fix.
            _ if Question::next(&state).is_some() => {
                ("Needs your approval", "First answer the question above".into(), colours.warning)
            }
            _ if faulty > 0 => {
                ("Needs your approval", format!("Errors to fix in {}", text::count(faulty, "job")), colours.error)
            }
            _ => ("Needs your approval", format!("{} to run", text::count(waiting, "job")), colours.muted),
        };
        two_lines(ui, title, detail, colour);
    });
}

/// Draws the buttons that stand beside a run's progress, from the right.
pub fn while_running(ui: &mut Ui, view: &mut View) {
    let (state, can_start) = (view.state.clone(), can_start(ui, view));
    if state.jobs.runs_on {
        let is_seen = has_been_on_screen(ui, "stop after job", state.commands_handled);
        let label = if state.live_runs().iter().any(|run| run.can_overlap) {
            "Begin no more jobs"
        } else {
            "Stop after this job"
        };
        if Button::new(label).large(100.0).enabled(is_seen && view.may_command()).clicked(ui) {
            view.send(Command::StopAfterJob);
        }
    } else if state.jobs.in_line().next().is_some() {
        let can_follow = can_start && state.live_run().is_some_and(|run| !run.stopping);
        if Button::new("Run the jobs next").icon(icon::PLAY).large(100.0).enabled(can_follow).clicked(ui) {
            view.send(Command::RunJobs);
        }
    }
    approve_button(ui, view);
}
