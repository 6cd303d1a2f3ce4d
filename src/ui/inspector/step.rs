//! The selected step: its findings with their fixes, and exactly what it sends.

use eframe::egui::Ui;

use crate::{
    engine::Command,
    queue::{Severity, describe_row},
    text,
    ui::{
        actions::Action,
        icon,
        theme::palette,
        view::View,
        widgets::{self, Button, code, muted, noted, small, strong},
    },
};

const MOST_STEPS_SHOWN: usize = 50;

pub fn show(ui: &mut Ui, view: &mut View) {
    let (plan, colours) = (view.state.plan.clone(), palette(ui));
    let Some((index, row)) = view.selected_rows().next().map(|(index, row)| (index, row.clone())) else {
        return widgets::empty_state(ui, icon::QUEUE, "No step selected", "Select a row to see exactly what it sends.");
    };
    let is_alone = view.selection.len() == 1;
    let title = if is_alone {
        format!("{}. {}", index + 1, describe_row(&row, &plan).title())
    } else {
        text::count(view.selection.len(), "step")
    };
    ui.label(strong(ui, title));
    ui.horizontal_wrapped(|ui| {
        for action in [Action::RunSelection, Action::RunFromHere, Action::Delete] {
            if Button::new(action.label(view)).enabled(action.is_enabled(view)).clicked(ui) {
                action.perform(view);
            }
        }
    });
    if !is_alone {
        return;
    }
    for finding in plan.findings_of(Some(index)) {
        let colour = if finding.severity == Severity::Error { colours.error } else { colours.warning };
        noted(ui, icon::WARNING, colour, small(&finding.message, colour));
        if let Some((label, edit)) = &finding.fix
            && Button::new(label).enabled(!view.is_locked()).clicked(ui)
        {
            view.send(Command::Edit(edit.clone()));
        }
    }
    let steps = &plan.steps[plan.steps_of(index)];
    let sent: Vec<&str> = steps
        .iter()
        .filter(|step| !step.task.step.runs_in_app())
        .map(|step| step.task.json.get())
        .take(MOST_STEPS_SHOWN)
        .collect();
    if !sent.is_empty() {
        ui.add_space(4.0);
        muted(ui, format!("Sent to the cell, with the tool {}", steps[0].hand.tool));
        code(ui, &sent.join("\n\n").replace(",\"", ", \""));
    }
}
