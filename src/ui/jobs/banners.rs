//! The banners above the jobs say why the list has halted, and what would hold it up.

use eframe::egui::Ui;

use super::Schedule;
use crate::{
    messages::JobEdit,
    text,
    ui::{
        dialogs::Dialog,
        queue::{banner, is_deciding},
        style::{icon, theme::palette},
        view::View,
        widgets::Button,
    },
};

pub fn show(ui: &mut Ui, view: &mut View, schedule: &Schedule) {
    let (state, colours) = (view.state.clone(), palette(ui));
    let list = &state.jobs;
    // Beside the report of a failure only the clean-up is offered, since it may switch a device off.
    let is_deciding = is_deciding(&state);
    if let Some(why) = list.halt.as_ref().filter(|_| !is_deciding) {
        let words = if state.live_run().is_some() { "No further job will begin." } else { "The jobs have halted." };
        banner(ui, icon::STOPPED, colours.warning, &format!("{words} {why}"), None);
    }
    if let Some(clean_up) = list.clean_up_to_offer().filter(|_| state.live_run().is_none()) {
        let is_next = list.in_line().next().is_some_and(|next| next.id == clean_up.id);
        let words = if is_next { "The clean-up has not run. It is next." } else { "The clean-up has not run." };
        let button = (!is_next).then(|| Button::new("Clean up first").enabled(view.may_command()));
        if banner(ui, icon::INFO, colours.warning, words, button) {
            view.edit_jobs(JobEdit::CleanUpNext(clean_up.id));
        }
    }
    if is_deciding {
        return;
    }
    let outdated = list.outdated_poses(&state.plan.target.cell);
    if !outdated.is_empty() {
        let names = text::capped(text::list(&outdated), 200);
        let words = format!("Waiting jobs will go to their own copy of {names}, and not to what the registry now has.");
        if banner(
            ui,
            icon::WARNING,
            colours.warning,
            &words,
            Some(Button::new("Use the registry's").enabled(view.may_command())),
        ) {
            view.edit_jobs(JobEdit::UseRegistryPoses(outdated.into_iter().map(str::to_owned).collect()));
        }
    }
    schedule.hold_ups.iter().for_each(|words| _ = banner(ui, icon::QUESTION, colours.warning, words, None));
    if let Some(run) = state.live_run().filter(|run| !run.is_of_list && !run.is_manual()) {
        let words = format!("Run {} is of the queue as it was approved, and is not in this list.", run.id);
        if banner(ui, icon::PLAY, colours.info, &words, Some(Button::new("Show its steps").quiet())) {
            view.dialog = Some(Dialog::job(None));
        }
    }
}
