//! The Step tab shows the selected step: its form, its findings with their fixes, and exactly what it sends. With
//! nothing selected, it shows the queue's name.

use eframe::egui::{CollapsingHeader, Label, Popup, Ui};

use crate::{
    messages::Command,
    queue::{Edit, Row, describe_row, describe_step},
    text,
    ui::{
        actions::{self, Action},
        finding,
        form::{
            Form,
            inputs::{self, Change},
        },
        style::{
            icon,
            theme::{CONTROL_HEIGHT, palette},
        },
        view::View,
        widgets::{Button, code, from_left, from_right, muted, small, strong},
    },
};

const MOST_SHOWN: usize = 50;

pub fn show(ui: &mut Ui, view: &mut View) {
    let plan = view.state.plan.clone();
    if view.jobs_are_shown() {
        muted(ui, "This tab edits the queue's steps. Select a job to see its own.");
        return;
    }
    let Some((index, row)) = view.selected_rows().next().map(|(index, row)| (index, row.clone())) else {
        return whole_queue(ui, view);
    };
    if view.selection.len() > 1 {
        ui.label(strong(ui, format!("{} selected", text::count(view.selection.len(), "step"))));
        return buttons(
            ui,
            view,
            &[
                Action::RunSelection,
                Action::Repeat,
                Action::RepeatForSamples,
                Action::Duplicate,
                Action::Disable,
                Action::Copy,
                Action::Delete,
            ],
        );
    }
    ui.horizontal(|ui| {
        ui.set_min_height(CONTROL_HEIGHT);
        from_right(ui, |ui| {
            Popup::menu(&ui.add(Button::icon_only(icon::MORE, "Actions on the step").quiet()))
                .show(|ui| actions::items(ui, view, actions::FOR_ROWS));
            let title = strong(ui, format!("{}. {}", index + 1, describe_row(index, &plan).title()));
            from_left(ui, |ui| ui.add(Label::new(title).truncate()));
        });
    });
    // This is the step in full. Its row leaves out the angles of the registry's poses.
    if let Some(step) = view.inner_step() {
        muted(ui, format!("Step {}: {}", plan.number(step), text::capped(describe_step(step, &plan).detail(), 2000)));
    }
    // The form comes before the findings, so that they do not move it while the operator types.
    ui.push_id(row.id, |ui| form(ui, view, index, &row));
    if view.inner_step().is_none() && !plan.has_inner_steps(index) {
        muted(ui, text::capped(describe_row(index, &plan).detail(), 2000));
    }
    findings(ui, view, index);
    ui.add_space(4.0);
    buttons(ui, view, &[Action::RunSelection, Action::RunFromHere]);
    let sent = plan.steps_of(index).filter(|step| !plan.steps[*step].task.step.runs_in_app()).take(MOST_SHOWN);
    let exact = |step| {
        plan.call(step, None).map_or_else(|| plan.steps[step].task.json.get().into(), |call| call.message.to_string())
    };
    let sent: Vec<String> = sent.map(exact).collect();
    if !sent.is_empty() {
        CollapsingHeader::new(small("What is sent", palette(ui).muted))
            .show_unindented(ui, |ui| code(ui, &sent.join("\n\n")));
    }
}

fn send(view: &View, change: Change<Edit>) {
    view.send(if change.continues { Command::Amend(change.value) } else { Command::Edit(change.value) });
}

fn form(ui: &mut Ui, view: &View, index: usize, row: &Row) {
    view.disable_if_watching(ui);
    let (plan, fitted_tool) = (&view.state.plan, &view.tool_at(index));
    let made = std::cell::Cell::new(None);
    let placeholders = plan.queue.parameters().unwrap_or_default().keys().map(|name| format!("${name}")).collect();
    let form =
        Form { placeholders, fitted_tool, made_parameter: Some(&made), ..Form::plain(&plan.target, &plan.queue) };
    if let Some(change) = form.show(ui, &row.raw) {
        let edit = |fields| {
            Edit::All(made.take().into_iter().chain([Edit::SetFields { rows: [row.id].into(), fields }]).collect())
        };
        send(view, change.map(edit));
    }
}

fn findings(ui: &mut Ui, view: &View, index: usize) {
    for finding in view.state.plan.findings_of(Some(index)).iter().take(MOST_SHOWN) {
        finding::show(ui, finding, &finding.message);
        if let Some((label, edit)) = &finding.fix
            && Button::new(label).icon(icon::FIX).enabled(view.may_command()).clicked(ui)
        {
            view.edit(edit.clone());
        }
    }
}

fn buttons(ui: &mut Ui, view: &mut View, actions: &[Action]) {
    ui.horizontal_wrapped(|ui| {
        for action in actions {
            if Button::new(&action.label(view)).enabled(action.is_enabled(view)).clicked(ui) {
                action.perform(view);
            }
        }
    });
}

fn whole_queue(ui: &mut Ui, view: &mut View) {
    let name = view.state.plan.queue.name.clone().unwrap_or_default();
    let input = |ui: &mut Ui| {
        view.disable_if_watching(ui);
        inputs::typed(ui, "Queue name", name, "None", "")
    };
    if let Some(change) = inputs::line(ui, "queue name", input) {
        send(view, change.map(Edit::SetName));
    }
    view.state.plan.findings_of(None).iter().take(MOST_SHOWN).for_each(|it| finding::show(ui, it, &it.message));
    muted(ui, "Select a row to edit it.");
    buttons(ui, view, &[Action::AddStep, Action::Save, Action::Export]);
}
