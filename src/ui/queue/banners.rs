//! What stands above the rows: problems, the agent's change, the part chosen to run, and how the last run ended.

use eframe::egui::{Color32, Label, Ui};

use crate::{
    engine::{AgentChange, Command},
    queue::{Plan, Scope, Severity, describe_task},
    runner::{Ending, Progress, advice},
    store::{History, Outcome},
    text,
    ui::{
        actions::Action,
        dialogs::Dialog,
        icon,
        theme::{CONTROL_HEIGHT, GUTTER, Palette, palette},
        view::View,
        widgets::{self, Button, from_right, glyph, muted, padded, small, strong},
    },
};

pub fn outcome_title(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Succeeded => "Run succeeded",
        Outcome::Failed => "Run failed",
        Outcome::Stopped => "Run stopped",
        Outcome::Unknown => "Outcome unknown",
    }
}

pub fn outcome_look(outcome: &str, colours: &Palette) -> (&'static str, Color32) {
    match outcome {
        "succeeded" => (icon::DONE, colours.good),
        "failed" => (icon::FAILED, colours.error),
        "stopped" => (icon::STOPPED, colours.warning),
        "running" => (icon::PLAY, colours.info),
        _ => (icon::QUESTION, colours.warning),
    }
}

pub fn show(ui: &mut Ui, view: &mut View) {
    let (state, colours) = (view.state.clone(), palette(ui));
    let dismiss = || Button::icon_only(icon::CLOSE, "Dismiss").quiet();
    if let Some(run) = &state.interrupted {
        strip(ui, colours.warning, |ui| {
            widgets::noted(ui, icon::QUESTION, colours.warning, strong(ui, format!("Run {}: outcome unknown", run.id)));
            ui.label(small(
                format!("{} Nothing has been resumed. Look at the cell before you run anything.", run.message),
                colours.text,
            ));
            ui.horizontal(|ui| {
                if Button::new("Show the record").clicked(ui) {
                    view.dialog = Some(Dialog::record(run.id));
                }
                if Button::new("I have checked the cell").clicked(ui) {
                    view.send(Command::DismissInterruption);
                }
            });
        });
    }
    if let Some(notice) = &state.notice
        && one_line(ui, icon::INFO, colours.error, notice, Some(dismiss()))
    {
        view.send(Command::DismissNotice);
    }
    if let Some(message) = view.message.clone() {
        let (icon, colour) = if message.is_ok() { (icon::CHECK, colours.good) } else { (icon::INFO, colours.error) };
        if one_line(ui, icon, colour, &message.unwrap_or_else(|error| error), Some(dismiss())) {
            view.message = None;
        }
    }
    if let Some((run, ending)) = state.run.as_ref().and_then(|run| Some((run, run.ending.as_ref()?))) {
        run_report(ui, view, run, ending);
    }
    if let Some(change) = &state.agent_change
        && one_line(
            ui,
            icon::SPARKLE,
            colours.good,
            &agent_summary(change, &state.plan),
            Some(Button::new("Reject").quiet()),
        )
    {
        view.send(Command::RejectAgentChange);
    }
    if state.plan.scope != Scope::default() {
        let whole = Button::new("Whole queue").quiet().enabled(Action::RunAll.is_enabled(view));
        if one_line(ui, icon::PLAY, colours.info, &scope_summary(&state.plan), Some(whole)) {
            Action::RunAll.perform(view);
        }
    }
    for finding in state.plan.findings_of(None) {
        let colour = if finding.severity == Severity::Error { colours.error } else { colours.warning };
        let fix = finding.fix.as_ref().map(|(label, _)| Button::new(label));
        if one_line(ui, icon::WARNING, colour, &finding.message, fix) {
            finding.fix.iter().for_each(|(_, edit)| view.edit(edit.clone()));
        }
    }
}

fn strip<R>(ui: &mut Ui, colour: Color32, add: impl FnOnce(&mut Ui) -> R) -> R {
    let shown = padded(GUTTER, 8).fill(palette(ui).tint(colour)).show(ui, |ui| {
        ui.set_width(ui.available_width());
        ui.spacing_mut().item_spacing.y = 6.0;
        add(ui)
    });
    ui.add_space(1.0);
    shown.inner
}

/// Whether its button was clicked.
fn one_line(ui: &mut Ui, icon: &str, colour: Color32, text: &str, button: Option<Button>) -> bool {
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
    format!("The agent {}", parts.into_iter().flatten().collect::<Vec<_>>().join(" and "))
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

fn run_report(ui: &mut Ui, view: &mut View, run: &Progress, ending: &Ending) {
    let colours = palette(ui);
    let (icon, colour) = outcome_look(ending.outcome.name(), colours);
    strip(ui, colour, |ui| {
        ui.horizontal(|ui| {
            ui.set_min_height(CONTROL_HEIGHT);
            glyph(ui, icon, colour);
            ui.label(strong(ui, outcome_title(ending.outcome)));
            from_right(ui, |ui| {
                if Button::icon_only(icon::CLOSE, "Dismiss the result").quiet().clicked(ui) {
                    view.send(Command::DismissRun);
                }
                if Button::new("Record").quiet().clicked(ui) {
                    view.dialog = Some(Dialog::record(run.id));
                }
                let (steps, time) = (text::count(run.total(), "step"), text::duration(run.elapsed_seconds(ending.at)));
                let facts = small(format!("{} of {steps} completed in {time}", run.completed), colours.muted);
                widgets::from_left(ui, |ui| ui.add(Label::new(facts).truncate()));
            });
        });
        if ending.outcome != Outcome::Succeeded {
            recovery(ui, view, run, ending);
        } else if run.stopping {
            muted(ui, "Stop came too late: the cell finished the last step.");
        }
    });
}

fn recovery(ui: &mut Ui, view: &mut View, run: &Progress, ending: &Ending) {
    let (colours, next) = (palette(ui), run.completed);
    if let Some(step) = run.plan.steps.get(next) {
        let fate = if run.broke_off_mid_step() { run.steps[next].state.name() } else { "not begun" };
        let title = describe_task(&step.task, &run.plan).title();
        ui.label(small(format!("Step {} ({title}): {fate}.", run.plan.number(next)), colours.text));
    }
    if let Some(error) = &ending.error {
        ui.add(Label::new(small(text::capped(error.clone(), 600), colours.strong)).selectable(true));
        advice(error).into_iter().for_each(|advice| _ = ui.label(small(advice, colours.text)));
    }
    run.wrist(&view.state.cell).into_iter().for_each(|wrist| _ = muted(ui, wrist));

    let is_batch_unknown = ending.outcome == Outcome::Unknown && run.current.len() > 1;
    if is_batch_unknown {
        muted(ui, "Later steps may have run too. Choose the right row, then “Run from here”.");
        return;
    }
    if run.current.len() > 1 && run.broke_off_mid_step() {
        muted(ui, format!("The cell ran {} steps as one motion, and some of them may be done.", run.current.len()));
    }
    let (again, skip) = (run.plan.scope_from(next), run.plan.scope_from(next + 1));
    let choices = if run.broke_off_mid_step() {
        [("Retry this step", again), ("Skip this step", skip)]
    } else {
        [("Continue", again), ("Skip this step", skip)]
    };
    ui.horizontal_wrapped(|ui| {
        for (label, scope) in choices.into_iter().filter_map(|(label, scope)| Some((label, scope?))) {
            if view.state.plan.scope == scope {
                ui.label(small(format!("{label}: approve and run to go on."), colours.strong));
            } else if Button::new(label).clicked(ui) {
                view.send(Command::SetScope(scope));
            }
        }
        let can_explain = ending.outcome != Outcome::Stopped && !view.model.is_offline();
        if can_explain
            && Button::new("Ask the agent why").icon(icon::SPARKLE).enabled(!view.state.agent_talking).clicked(ui)
        {
            let (home, id) = (view.project.home.clone(), run.id);
            let question = format!("Why did run {id} end at step {}?", run.plan.number(next.min(run.total() - 1)));
            view.in_background(
                move || History::open(&home)?.run(id),
                |view, record| {
                    view.send(Command::Diagnose {
                        question,
                        journal: record.map(|record| record.excerpt()).unwrap_or_default(),
                    });
                },
            );
        }
    });
}
