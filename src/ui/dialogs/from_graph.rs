//! This dialog adds a step or a signal to the settings, chosen from the live ROS graph. The message's fields are its form.

use std::{path::PathBuf, sync::Arc};

use eframe::egui::{ScrollArea, Ui};
use serde_json::json;

use super::{Dialog, Next, buttons, footer::list_height};
use crate::{
    messages::{Command, GraphEntry, ProjectChange, Refusal, RosGraph},
    project::{Endpoint, Settings, ros_network_settings},
    setup::{FieldChoice, NewSignal, NewStep},
    text,
    ui::{
        background::Fetched,
        form::{
            hint,
            inputs::{self, line},
        },
        style::{icon, theme::palette},
        view::View,
        widgets::{Button, from_right, list_item, muted, noted, segment, segments, small, strong, text_field},
    },
};

#[derive(Default)]
pub struct FromGraphDialog {
    graph: Survey,
    lists_signals: bool,
    search: String,
    form: Option<Form>,
    error: Option<String>,
}

enum Form {
    Step(NewStep),
    Signal(NewSignal),
}

/// A survey of the graph, which begins when it is first shown.
#[derive(Default)]
pub struct Survey {
    fetched: Fetched<(), Arc<RosGraph>>,
}

impl Survey {
    /// Returns the graph once it is known to have something. Until then, it draws how the survey is going.
    pub fn show(&mut self, ui: &mut Ui, view: &View) -> Option<Arc<RosGraph>> {
        let why = match self.fetched.get(view, (), Command::SurveyGraph).as_deref() {
            None => {
                muted(ui, "Listening to the ROS graph. This takes a few seconds, and sends no goal.");
                return None;
            }
            Some(Ok(graph)) if !graph.is_empty() => return Some(graph.clone()),
            Some(Ok(_)) => format!("No other node was found ({}).", ros_network_settings()),
            Some(Err(refusal)) => refusal.to_string(),
        };
        noted(ui, icon::WARNING, palette(ui).warning, small(why, palette(ui).text));
        if Button::new("Look again").clicked(ui) {
            *self = Self::default();
        }
        None
    }
}

fn typed(ui: &mut Ui, label: &str, text: &mut String, hint: &str) {
    line(ui, label, |ui| text_field(ui, text, hint).accessible_name(label));
}

impl FromGraphDialog {
    pub fn title(&self) -> String {
        match &self.form {
            None => "Add from the ROS graph".into(),
            Some(Form::Step(step)) => format!("A step for {}", step.entry.name),
            Some(Form::Signal(signal)) => format!("A signal from {}", signal.entry.name),
        }
    }

    pub(super) fn show(&mut self, ui: &mut Ui, view: &View) -> Next {
        ui.spacing_mut().item_spacing.y = 6.0;
        let toml = match &mut self.form {
            Some(Form::Step(step)) => step_form(ui, step),
            Some(Form::Signal(signal)) => signal_form(ui, signal),
            None => {
                self.list(ui, view);
                return Next::Stay;
            }
        };
        let fault = Settings::parse(&toml).err().map(|error| error.to_string());
        match fault.as_ref().or(self.error.as_ref()) {
            Some(fault) => noted(ui, icon::WARNING, palette(ui).warning, small(fault, palette(ui).text)),
            None => {
                _ = muted(
                    ui,
                    "It is added to the end of cellpilot.toml, and the settings are reloaded. Adding it sends nothing.",
                )
            }
        }
        if Button::new("Choose another").clicked(ui) {
            (self.form, self.error) = (None, None);
        }
        buttons(ui, Button::new("Add").solid(palette(ui).accent).enabled(fault.is_none()), || {
            let (client, command) = (view.client.clone(), Command::ChangeProject(ProjectChange::AddToSettings(toml)));
            view.in_background(
                move || Ok::<_, Refusal>(client.ask::<PathBuf>(command)),
                |view, added| match (&mut view.dialog, added) {
                    (Some(Dialog::FromGraph(dialog)), Err(refusal)) => dialog.error = Some(refusal.to_string()),
                    (dialog, added) => {
                        dialog.take_if(|dialog| matches!(dialog, Dialog::FromGraph(_)));
                        view.message =
                            Some(added.map(|file| format!("Added to {}", file.display())).map_err(|it| it.to_string()));
                    }
                },
            );
            Next::Stay
        })
    }

    fn list(&mut self, ui: &mut Ui, view: &View) {
        let Some(graph) = self.graph.show(ui, view) else { return };
        let accent = palette(ui).accent;
        ui.horizontal(|ui| {
            segments(ui, |ui| {
                for (label, lists_signals) in [("Steps", false), ("Signals", true)] {
                    if segment(ui, label, label, (self.lists_signals == lists_signals).then_some(accent)) {
                        self.lists_signals = lists_signals;
                    }
                }
            });
            text_field(ui, &mut self.search, "Search by name or type");
        });
        let search = self.search.trim().to_lowercase();
        let is_listed = |entry: &&GraphEntry| {
            let is_published = !entry.publishers.is_empty();
            entry.name != "/clock"
                && is_published == self.lists_signals
                && format!("{} {}", entry.name, entry.type_name).to_lowercase().contains(&search)
        };
        let mut entries = Vec::from_iter(graph.entries.iter().filter(is_listed));
        entries.sort_by_key(|entry| entry.kind == Endpoint::Topic);
        self.error
            .iter()
            .for_each(|error| noted(ui, icon::WARNING, palette(ui).warning, small(error, palette(ui).text)));
        if entries.is_empty() {
            muted(ui, "The graph has nothing like that.");
        }
        ScrollArea::vertical().max_height(list_height(ui, 380.0)).show(ui, |ui| {
            for entry in entries {
                let detail = format!("{} · {}", entry.kind.name(), entry.type_name);
                if list_item(ui, (icon::ADD, palette(ui).muted), &entry.name, &detail).clicked() {
                    self.choose(entry, view);
                }
            }
        });
    }

    fn choose(&mut self, entry: &GraphEntry, view: &View) {
        let cell = &view.state.plan.target.cell;
        let form = if self.lists_signals {
            NewSignal::new(entry, |name| cell.signals.contains_key(name)).map(Form::Signal)
        } else {
            NewStep::new(entry, |name| cell.declared.contains_key(name)).map(Form::Step)
        };
        self.error = form.as_ref().err().map(|why| format!("{}: {why}.", entry.name));
        self.form = form.ok();
    }
}

fn step_form(ui: &mut Ui, step: &mut NewStep) -> String {
    typed(ui, "name", &mut step.name, "");
    typed(ui, "description", &mut step.description, "What it does, for people and the agent");
    if step.entry.kind != Endpoint::Topic {
        typed(ui, "timeout in s", &mut step.timeout_seconds, "");
        line(ui, "", |ui| ui.checkbox(&mut step.moves_arm, "It moves the arm"));
    }
    for field in &mut step.fields {
        ui.horizontal(|ui| {
            ui.label(strong(ui, &field.path));
            let mut is_parameter = matches!(field.choice, FieldChoice::Parameter { .. });
            let tick = |ui: &mut Ui| {
                ui.checkbox(&mut is_parameter, "set in each step")
                    .accessible_name(format!("Set {} in each step", field.path))
                    .changed()
            };
            if !field.default.is_array() && from_right(ui, tick) {
                field.choice = if is_parameter { FieldChoice::parameter() } else { FieldChoice::fixed(&field.default) };
            }
        });
        match &mut field.choice {
            FieldChoice::Fixed(value) => {
                _ = line(ui, "always", |ui| text_field(ui, value, "").accessible_name(&field.path))
            }
            FieldChoice::Parameter { min, max, unit } if field.default.is_number() => {
                let unit_is_empty = unit.is_empty();
                for (label, text, hint) in [("min", min, ""), ("max", max, ""), ("the field's unit", unit, "None")] {
                    line(ui, label, |ui| text_field(ui, text, hint).accessible_name(format!("{} {label}", field.path)));
                }
                if !unit_is_empty {
                    hint(ui, "The number is sent as it is typed. This must be the unit that the server expects.");
                }
            }
            FieldChoice::Parameter { .. } => {}
        }
    }
    if let fields @ [_, ..] = &step.unread_reply()[..] {
        muted(
            ui,
            format!(
                "Any reply counts as success. To test its fields ({}), edit success in cellpilot.toml.",
                text::list(fields.iter().take(8))
            ),
        );
    }
    step.to_toml()
}

fn signal_form(ui: &mut Ui, signal: &mut NewSignal) -> String {
    typed(ui, "name", &mut signal.name, "");
    let (chosen, fields) = (json!(signal.field), NewSignal::fields_of(&signal.entry));
    if let Some(change) = line(ui, "field", |ui| inputs::pick(ui, "field", Some(&chosen), fields, None)) {
        signal.field = text::plain(&change.value);
    }
    typed(ui, "unit", &mut signal.unit, "None");
    typed(ui, "stale after s", &mut signal.stale_seconds, "");
    typed(ui, "interlock", &mut signal.interlock, "The value that allows motion, if it is one");
    signal.to_toml()
}
