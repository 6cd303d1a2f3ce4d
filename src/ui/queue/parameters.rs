//! A protocol's form stands above its rows. It has an input for each parameter's value, and a menu that changes the
//! parameter itself.

use eframe::egui::{Popup, PopupCloseBehavior, ScrollArea, Ui};
use serde_json::Value;

use crate::{
    messages::Command,
    project::{Parameter, ParameterKind, WEEK_SECONDS},
    queue::{Edit, Finding},
    steps::{Unit, placeholder_name},
    ui::{
        actions::Action,
        form::{
            Form,
            inputs::{self, Change},
        },
        style::{
            icon,
            theme::{GUTTER, palette},
        },
        view::View,
        widgets::{Button, from_left, from_right, muted, padded, small},
    },
};

/// Whether the form shows this finding, beside the input that mends it.
pub fn shows(finding: &Finding) -> bool {
    matches!(&*finding.code, "missing-value" | "bad-value")
}

pub fn show(ui: &mut Ui, view: &mut View) {
    let (plan, colours) = (view.state.plan.clone(), palette(ui));
    let Some(parameters) = plan.queue.parameters().ok().filter(|parameters| !parameters.is_empty()) else { return };
    let (form, height) = (Form::plain(&plan.target, &plan.queue), ui.available_height() * 0.4);
    padded(GUTTER, 10).fill(colours.bar).show(ui, |ui| {
        view.disable_if_watching(ui);
        ui.spacing_mut().item_spacing.y = 6.0;
        ScrollArea::vertical().id_salt("parameters").max_height(height).auto_shrink([false, true]).show(ui, |ui| {
            for (index, (name, parameter)) in parameters.iter().enumerate() {
                ui.push_id(index, |ui| inputs::line(ui, name, |ui| line(ui, view, &form, name, parameter)));
            }
        });
        ui.horizontal(|ui| {
            for (action, icon) in [(Action::AddAsJob, icon::ADD), (Action::OpenSheet, icon::SHEET)] {
                if Button::new(&action.label(view)).icon(icon).enabled(action.is_enabled(view)).clicked(ui) {
                    action.perform(view);
                }
            }
        });
        if let Some(finding) = plan.findings_of(None).iter().find(|finding| shows(finding)) {
            ui.label(small(
                &finding.message,
                if finding.code == "bad-value" { colours.error } else { colours.warning },
            ));
        }
    });
}

fn send(view: &View, change: Change<Edit>) {
    view.send(if change.continues { Command::Amend(change.value) } else { Command::Edit(change.value) });
}

fn line(ui: &mut Ui, view: &View, form: &Form, name: &str, parameter: &Parameter) {
    let width = (ui.available_width() * 0.45).min(220.0);
    let value = form.queue.values.get(name);
    let input = ui.allocate_ui([width, 0.0].into(), |ui| form.parameter_input(ui, name, parameter, value));
    if let Some(change) = input.inner {
        send(view, change.map(|value| Edit::SetValue(name.into(), value)));
    }
    ui.horizontal(|ui| {
        from_right(ui, |ui| {
            let more = ui.add(Button::icon_only(icon::MORE, &format!("Change the parameter {name}")).quiet());
            let menu = Popup::menu(&more).close_behavior(PopupCloseBehavior::CloseOnClickOutside).width(300.0);
            menu.show(|ui| padded(6, 6).show(ui, |ui| definition(ui, view, form, name, parameter)));
            // A field's own limit, such as a week or the largest integer, tells the operator nothing.
            let range = parameter.min.zip(parameter.max).filter(|(_, max)| *max < WEEK_SECONDS);
            let range = range.map(|(min, max)| format!("{min} to {}", crate::text::quantity(max, &parameter.unit)));
            let about = [range, Some(parameter.description.clone()).filter(|words| !words.is_empty())];
            let about = small(about.into_iter().flatten().collect::<Vec<_>>().join(" · "), palette(ui).muted);
            from_left(ui, |ui| ui.add(eframe::egui::Label::new(about).truncate()));
        });
    });
}

/// Edits the parameter itself. A change that would make it faulty is not sent, since the form would vanish with it.
fn definition(ui: &mut Ui, view: &View, form: &Form, name: &str, parameter: &Parameter) {
    ui.set_width(300.0);
    ui.spacing_mut().item_spacing.y = 6.0;
    let renamed = inputs::line(ui, "name", |ui| inputs::typed(ui, "Parameter name", name.into(), "", ""));
    if let Some(change) = renamed.filter(|to| placeholder_name(&format!("${}", to.value).into()).is_some()) {
        send(view, change.map(|to| Edit::RenameParameter { from: name.into(), to }));
    }
    let written = &form.queue.written_parameters[name];
    let set = |key: &str, change: Option<Change<Value>>| {
        let Some(change) = change else { return };
        let mut fields = written.as_object().cloned().unwrap_or_default();
        let change = change.map(|value| crate::queue::set_fields(&mut fields, vec![(key.into(), value)]));
        if serde_json::from_value::<Parameter>(fields.clone().into()).is_ok_and(|new| new.check().is_ok()) {
            send(view, change.map(|()| Edit::SetParameter(name.into(), fields.into())));
        }
    };
    set("description", inputs::line(ui, "about", |ui| inputs::text(ui, "Description", written.get("description"), "")));
    if matches!(parameter.kind, ParameterKind::Number | ParameterKind::Integer) {
        let unit = Unit::Declared(parameter.unit.as_str().into());
        for (key, label) in [("min", "Lowest"), ("max", "Highest")] {
            set(key, inputs::line(ui, label, |ui| inputs::number(ui, label, written.get(key), Some(&unit), None)));
        }
    }
    let without_default = Parameter { default: None, ..parameter.clone() };
    let input = |ui: &mut Ui| form.parameter_input(ui, "Default", &without_default, written.get("default"));
    set("default", inputs::line(ui, "default", input));
    muted(ui, "Without a default, every job must give a value.");
    if Button::new("Remove the parameter").clicked(ui) {
        view.edit(Edit::SetParameter(name.into(), Value::Null));
    }
}
