//! These banners say how the last run ended, and offer ways to go on from it or from any other unfinished run.

use crate::{queue::Scope, steps::ProtocolPart};
use std::sync::Arc;

use eframe::egui::{Color32, Label, Ui};

use super::unfinished_run_buttons;
use crate::{
    messages::{Command, Ending, HistoryQuery, Outcome, Progress, RunRecord, StepState, standing},
    queue::{Unfinished, describe_step},
    text,
    timeline::samples_at_risk,
    ui::{
        deck::Question,
        dialogs::Dialog,
        frame::layout::Layout,
        style::{
            icon,
            theme::{CONTROL_HEIGHT, GUTTER, Palette, palette},
        },
        view::{FocusTarget, View},
        widgets::{Button, from_left, from_right, glyph, muted, padded, small, strong},
    },
    visible,
};

pub fn outcome_look(outcome: &str, colours: &Palette) -> (&'static str, Color32) {
    match outcome {
        "succeeded" | "done" => (icon::DONE, colours.good),
        "deviated" => (icon::WARNING, colours.warning),
        "not_run" => (icon::PAUSE, colours.muted),
        "failed" => (icon::FAILED, colours.error),
        "stopped" | "skipped" => (icon::STOPPED, colours.warning),
        "running" | "under_way" => (icon::PLAY, colours.info),
        _ => (icon::QUESTION, colours.warning),
    }
}

pub fn show(ui: &mut Ui, view: &mut View) {
    let state = view.state.clone();
    if state.is_at_work() {
        return;
    }
    let reported = state.run.as_ref().and_then(|run| Some((run, run.ending.as_ref()?))).filter(|(run, ending)| {
        let is_routine = run.is_manual() && ending.outcome == Outcome::Succeeded;
        !is_routine && !state.jobs.is_in_line_again(run.id)
    });
    let has_card = reported.is_some_and(|(_, ending)| ending.outcome != Outcome::Succeeded);
    if let Some((run, ending)) = reported {
        run_report(ui, view, run, ending);
    }
    // Such a job goes on with the others, so it needs no banner while one of those has one.
    let together = state.jobs.broken_together(&state.plan.target.unfinished);
    let has_banner = |run: &&Unfinished| {
        !state.jobs.is_in_line_again(run.id)
            && (run.needs_decision() || state.run.as_ref().is_some_and(|last| last.id == run.id))
    };
    let speaker = together.iter().copied().find(has_banner).or(together.last().copied()).map(|run| run.id);
    let goes_on_unasked = |run: &Unfinished| {
        together.iter().any(|it| it.id == run.id) && !run.needs_decision() && Some(run.id) != speaker
    };
    if !together.is_empty()
        && !has_card
        && let Some(words) = at_risk(ui, view)
    {
        super::banner(ui, icon::WARNING, palette(ui).warning, &words, None);
    }
    let is_reported = |run: &&Unfinished| state.run.as_ref().is_some_and(|last| last.id == run.id);
    let mut others = state.undecided_runs().rev().filter(|run| !is_reported(run) && !goes_on_unasked(run));
    // One run is decided at a time, and the next then takes its place.
    let room = usize::from(!state.undecided_runs().any(|run| is_reported(&run) && !goes_on_unasked(run)));
    others.by_ref().take(room).for_each(|run| unfinished_run(ui, view, run));
    let older: Vec<_> = others.map(|run| run.id).collect();
    if !older.is_empty() {
        let words = format!("Other unfinished runs come next, and are in the History tab: {}", text::list(older));
        strip(ui, palette(ui).warning, 4, |ui| ui.add(Label::new(small(words, palette(ui).muted)).truncate()));
    }
    if let Some(question) = Question::next(&state).filter(|_| !has_card) {
        strip(ui, palette(ui).warning, 8, |ui| question.show(ui, view));
    }
}

/// Says which samples are where they cannot stay. The run view's band says so already.
fn at_risk(ui: &Ui, view: &View) -> Option<String> {
    let samples = Some(samples_at_risk(&view.state)).filter(|it| !it.is_empty() && view.layout != Layout::Run)?;
    ui.ctx().request_repaint_after(std::time::Duration::from_secs(1));
    Some(visible::in_row(&text::capped(samples.join(" "), 600)))
}

fn strip<R>(ui: &mut Ui, colour: Color32, padding: i8, add: impl FnOnce(&mut Ui) -> R) {
    padded(GUTTER, padding).fill(palette(ui).tint(colour)).show(ui, |ui| {
        ui.set_width(ui.available_width());
        ui.spacing_mut().item_spacing.y = 6.0;
        add(ui)
    });
    ui.add_space(1.0);
}

fn unfinished_run(ui: &mut Ui, view: &mut View, run: &Unfinished) {
    let colours = palette(ui);
    strip(ui, colours.warning, 6, |ui| {
        ui.horizontal(|ui| {
            glyph(ui, if run.is_unknown { icon::QUESTION } else { icon::STOPPED }, colours.warning);
            ui.label(strong(ui, format!("Run {} is unfinished", run.id)));
            ui.add(Label::new(small(&run.title, colours.muted)).truncate());
        });
        let fate = match (run.begun > run.completed, run.is_unknown) {
            (true, true) => "has no known outcome",
            (true, false) => "broke off",
            (false, _) => "was not begun",
        };
        ui.label(small(format!("{}. Step {} {fate}.", run.count(), run.next_step), colours.text));
        ui.horizontal_wrapped(|ui| {
            unfinished_run_buttons(ui, view, run);
            if Button::new("Record").quiet().clicked(ui) {
                view.dialog = Some(Dialog::record(run.id));
            }
        });
    });
}

fn run_report(ui: &mut Ui, view: &mut View, run: &Progress, ending: &Ending) {
    let colours = palette(ui);
    let (icon, colour) = outcome_look(standing(ending.outcome.name(), !run.deviations.is_empty()), colours);
    strip(ui, colour, 8, |ui| {
        ui.horizontal(|ui| {
            ui.set_min_height(CONTROL_HEIGHT);
            glyph(ui, icon, colour);
            ui.label(strong(ui, run.title_of(ending.outcome)));
            if let Some(job) = view.state.jobs.get(run.job).filter(|_| run.is_of_list) {
                ui.label(small(text::capped(view.state.jobs.name_of(job), 40), colours.text));
            }
            from_right(ui, |ui| {
                if Button::icon_only(icon::CLOSE, "Dismiss the result").quiet().enabled(view.may_command()).clicked(ui)
                {
                    view.send(Command::DismissRun);
                }
                if Button::new("Record").quiet().clicked(ui) {
                    view.dialog = Some(Dialog::record(run.id));
                }
                if ending.outcome == Outcome::Failed && Button::new("Replay").quiet().clicked(ui) {
                    view.open_replay(run.id);
                }
                let time = text::duration(run.elapsed_seconds(ending.at));
                let facts = small(format!("{} in {time}", run.count()), colours.muted);
                from_left(ui, |ui| ui.add(Label::new(facts).truncate()));
            });
        });
        if ending.outcome != Outcome::Succeeded {
            at_risk(ui, view).into_iter().for_each(|words| _ = ui.label(strong(ui, words).color(colours.warning)));
            // Once a recovery option is chosen, the steps to approve need the room. The record keeps the cause.
            if view.state.plan.scope.continues.is_none_or(|it| it.run != run.id) {
                what_went_wrong(ui, view, run, ending);
            }
            // Nobody should go to the cell to answer a question until its doubt is settled.
            if view.state.readiness.doubt.is_none() {
                Question::next(&view.state).into_iter().for_each(|question| question.show(ui, view));
                recovery_options(ui, view, run, ending);
            }
        } else if !run.deviations.is_empty() {
            ui.label(small(text::capped(run.deviations.join(" "), 400), colours.text));
        } else if run.stopping {
            muted(ui, "Stop came too late: the cell finished the last step.");
        }
    });
}

fn what_went_wrong(ui: &mut Ui, view: &View, run: &Progress, ending: &Ending) {
    let (colours, next) = (palette(ui), run.completed);
    if next < run.total() {
        let step = run.step_reached();
        let fate = Some(run.steps[step].state)
            .filter(|state| *state != StepState::NotRun)
            .map_or("not begun", StepState::name);
        let title = text::capped(describe_step(step, &run.plan).title(), 200);
        let phase = run.plan.phase_of(step).map(|name| format!("{} · ", text::name_in_words(name))).unwrap_or_default();
        ui.label(small(format!("{phase}Step {} ({title}): {fate}.", run.plan.number(step)), colours.text));
    }
    if let Some(error) = &ending.error {
        ui.add(Label::new(small(text::capped(error.clone(), 600), colours.strong)).selectable(true));
        run.plan
            .target
            .cell
            .kind()
            .diagnose(error)
            .advice
            .into_iter()
            .for_each(|advice| _ = ui.label(small(advice, colours.text)));
    }
    run.wrist(&view.state.cell).into_iter().for_each(|wrist| _ = muted(ui, wrist));
    if run.begun() > next + 1 {
        let steps = format!("{} to {}", run.plan.number(next), run.plan.number(run.begun() - 1));
        let advice = "To go on from a later one, choose its row and “Run from here”.";
        muted(ui, format!("The cell had steps {steps} as one goal, and any of them may be done. {advice}"));
    }
}

fn recovery_options(ui: &mut Ui, view: &mut View, run: &Progress, ending: &Ending) {
    ui.horizontal_wrapped(|ui| {
        if let Some(unfinished) = view.state.plan.target.unfinished.clone().iter().find(|it| it.id == run.id) {
            unfinished_run_buttons(ui, view, unfinished);
        }
        let queue = &view.state.plan.queue;
        let is_of_draft = view.state.run_of_draft().is_some() && !run.is_of_list;
        if let Some(row) = queue.row_of(ProtocolPart::CleanUp).filter(|_| is_of_draft && run.plan.scope.only.is_none())
            && Button::new("Only the clean-up").enabled(view.may_command()).clicked(ui)
        {
            view.send(Command::SetScope(Scope { only: Some([row.id].into()), ..Scope::default() }));
        }
        let can_explain = ending.outcome != Outcome::Stopped && !view.state.agent.is_offline;
        if can_explain
            && Button::new("Ask the agent why")
                .icon(icon::SPARKLE)
                .enabled(!view.state.agent.is_talking && view.may_command())
                .clicked(ui)
        {
            let step = run.plan.number(run.step_reached());
            let question = format!("Why did run {} end at step {step}?", run.id);
            view.go_to(FocusTarget::Request);
            view.ask(Command::ReadHistory(HistoryQuery::Run(run.id)), |view, record: Arc<RunRecord>| {
                view.send(Command::Diagnose { question, journal: record.excerpt() })
            });
        }
    });
}
