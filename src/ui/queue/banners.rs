//! The banners above the rows report problems, how runs ended, what the agent changed, and which part of the queue is
//! chosen to run.

use std::time::Duration;

use eframe::egui::{Color32, Ui};

use super::{parameters, recovery};
use crate::{
    messages::{AgentChange, Command, JobEdit, LOST_TRACK},
    queue::{Plan, Scope},
    steps::Severity,
    text,
    ui::{
        actions::Action,
        style::{
            icon,
            theme::{GUTTER, palette},
        },
        view::{RemovedJobs, View},
        widgets::{self, Button, padded, small},
    },
};

/// Draws the banners that concern the whole cell, which every layout shows.
pub fn of_cell(ui: &mut Ui, view: &mut View) {
    let (state, colours) = (view.state.clone(), palette(ui));
    let dismiss = || Button::icon_only(icon::CLOSE, "Dismiss").quiet();
    // This banner has no Dismiss button: it goes when the journal has been written.
    if let Some(error) = &state.store_error {
        let words = format!("The journal cannot be written, so nothing more is sent. cellpilot keeps trying. {error}.");
        banner(ui, icon::FAILED, colours.error, &words, None);
    }
    if let Some(notice) = &state.notice
        && banner(ui, icon::INFO, colours.warning, notice, Some(dismiss().enabled(view.may_command())))
    {
        view.send(Command::DismissNotice);
    }
    if let Some(message) = view.message.clone() {
        let (icon, colour) = if message.is_ok() { (icon::CHECK, colours.good) } else { (icon::INFO, colours.error) };
        if banner(ui, icon, colour, &message.unwrap_or_else(|error| error), Some(dismiss())) {
            view.message = None;
        }
    }
    alerts(ui, view);
}

pub fn show(ui: &mut Ui, view: &mut View) {
    let (state, colours) = (view.state.clone(), palette(ui));
    of_cell(ui, view);
    if view.shows_samples {
        return;
    }
    recovery::show(ui, view);
    undo_removal(ui, view);
    if view.jobs_are_shown() {
        return;
    }
    if let Some(run) = state.live_run().filter(|_| view.runs_other_rows()) {
        let words = format!("These rows are not what is running. Run {} goes on as it was approved.", run.id);
        view.shows_jobs |= banner(ui, icon::INFO, colours.info, &words, Some(Button::new("Show the run").quiet()));
    }
    if let Some(change) = &state.draft.agent_change
        && banner(
            ui,
            icon::SPARKLE,
            colours.good,
            &agent_summary(change, &state.plan),
            Some(Button::new("Reject").quiet().enabled(view.may_command())),
        )
    {
        view.send(Command::RejectAgentChange);
    }
    let plan = &state.plan;
    if plan.scope.only.is_none() && plan.scope.start_in(&plan.queue) == Some((0, 0)) && plan.scope != Scope::default() {
        let words = format!("The whole queue will run{}", plan.starting_with());
        banner(ui, icon::PLAY, colours.info, &words, None);
    } else if plan.scope != Scope::default() {
        let whole = Button::new("Whole queue").quiet().enabled(Action::RunAll.is_enabled(view));
        if banner(ui, icon::PLAY, colours.info, &scope_summary(plan), Some(whole)) {
            Action::RunAll.perform(view);
        }
    }
    for finding in state.plan.findings_of(None).iter().filter(|finding| !parameters::shows(finding) && !finding.is_note)
    {
        let colour = if finding.severity == Severity::Error { colours.error } else { colours.warning };
        let fix = finding.fix.as_ref().map(|(label, _)| Button::new(label).enabled(view.may_command()));
        if banner(ui, icon::WARNING, colour, &finding.message, fix) {
            finding.fix.iter().for_each(|(_, edit)| view.edit(edit.clone()));
        }
    }
}

/// The banner goes after a while, since it needs no answer.
fn undo_removal(ui: &mut Ui, view: &mut View) {
    const SHOWN_FOR: Duration = Duration::from_secs(30);
    let Some(RemovedJobs { name, ids, at }) = view.removed_jobs.take().filter(|it| it.at.elapsed() < SHOWN_FOR) else {
        return;
    };
    ui.ctx().request_repaint_after(SHOWN_FOR.saturating_sub(at.elapsed()));
    let undo = Button::new("Undo the removal").enabled(view.may_command());
    if banner(ui, icon::INFO, palette(ui).info, &format!("You removed {name}."), Some(undo)) {
        view.send(Command::EditJobs(JobEdit::Restore(ids)));
    } else {
        view.removed_jobs = Some(RemovedJobs { name, ids, at });
    }
}

/// These banners have no Dismiss button: each goes when what it reports is no longer so.
fn alerts(ui: &mut Ui, view: &mut View) {
    const MOST_OVERSTAYS_SHOWN: usize = 3;
    let (state, colours) = (view.state.clone(), palette(ui));
    // The report of a job that broke off names the samples at risk itself.
    let most = if super::is_deciding(&state) && !view.layout.hides_queue() && !view.shows_samples {
        0
    } else {
        MOST_OVERSTAYS_SHOWN
    };
    for overstay in state.cell.ledger.overstays(&state.plan.target.cell.stations).iter().take(most) {
        if banner(ui, icon::WARNING, colours.error, overstay, Some(Button::new("Show the deck").quiet())) {
            Action::ShowDeck.perform(view);
        }
    }
    // While a run lasts nobody should be at the cell to look.
    if state.cell.ledger.deck.has_lost_track()
        && !state.is_at_work()
        && banner(ui, icon::QUESTION, colours.warning, LOST_TRACK, Some(Button::new("Show the deck").quiet()))
    {
        Action::ShowDeck.perform(view);
    }
    for words in state.alerts.late_step.iter().cloned().chain(state.alerts.webhook_failures_in_words()) {
        banner(ui, icon::WARNING, colours.warning, &words, None);
    }
}

/// Draws one banner. Returns whether its button was clicked.
pub fn banner(ui: &mut Ui, icon: &str, colour: Color32, text: &str, button: Option<Button>) -> bool {
    let shown = padded(GUTTER, 3).fill(palette(ui).tint(colour)).show(ui, |ui| {
        let line = ui.horizontal_top(|ui| {
            ui.with_layout(eframe::egui::Layout::right_to_left(eframe::egui::Align::Min), |ui| {
                let clicked = button.is_some_and(|button| button.clicked(ui));
                ui.vertical(|ui| padded(0, 5).show(ui, |ui| widgets::noted(ui, icon, colour, small(text, colour))));
                clicked
            })
        });
        line.inner.inner
    });
    ui.add_space(1.0);
    shown.inner
}

fn agent_summary(change: &AgentChange, plan: &Plan) -> String {
    let parts = [
        (!change.marked.is_empty()).then(|| format!("wrote {}", text::count(change.marked.len(), "step"))),
        (change.removed > 0).then(|| format!("removed {}", text::count(change.removed, "step"))),
        change.start_tool_changed.then(|| format!("set the start tool to {}", plan.queue.start_tool)),
    ];
    let author = change.by.as_ref().map_or("The agent".into(), |name| format!("The outside agent {name}"));
    format!("{author} {}", parts.into_iter().flatten().collect::<Vec<_>>().join(" and "))
}

fn scope_summary(plan: &Plan) -> String {
    let part = match plan.steps.len() {
        0 => return "Only a part of the queue is chosen, and it has no steps to run".into(),
        1 => format!("step {}", plan.number(0)),
        count if plan.scope.only.is_some() => format!("the {count} chosen steps"),
        count => format!("steps {} to {}", plan.number(0), plan.number(count - 1)),
    };
    format!("Only {part} will run{}", plan.starting_with())
}
