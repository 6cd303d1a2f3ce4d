//! The form of a step, made from its type's fields. It works on the step as written, so a faulty one
//! can be mended in it, and what is typed goes into the queue at once, so the two never differ.

pub mod inputs;
mod repeat;
mod special;

use eframe::egui::Ui;
use inputs::Change;
use serde_json::{Value, json};

use super::widgets::{Button, muted};
use crate::{
    cell::{Cell, NO_TOOL, RackKind},
    queue::{COMMENT, Field, FieldChanges, FieldKind, Queue, RawStep, StepType, is_blank, step_type, step_types},
    text::plain,
};

#[derive(Clone)]
pub struct Form<'a> {
    pub cell: &'a Cell,
    pub queue: &'a Queue,
    /// Placeholders such as `$tag` from the repeats around the step.
    pub placeholders: Vec<String>,
    pub fitted_tool: &'a str,
}

pub type Changes = Option<Change<FieldChanges>>;

fn one(name: &str, change: Change<Value>) -> Change<FieldChanges> {
    change.map(|value| vec![(name.to_owned(), value)])
}

fn given<'a>(step: &'a RawStep, name: &str) -> Option<&'a Value> {
    step.get(name).filter(|value| !is_blank(value))
}

fn word<'a>(step: &'a RawStep, name: &str) -> &'a str {
    step.get(name).and_then(Value::as_str).unwrap_or_default()
}

impl Form<'_> {
    pub fn show(&self, ui: &mut Ui, step: &RawStep) -> Changes {
        let Some(kind) = &step_type(word(step, "task_type"), self.cell) else {
            let names = step_types(self.cell).iter().map(|kind| kind.name.clone()).collect();
            return inputs::line(ui, "type", |ui| inputs::pick(ui, "type", step.get("task_type"), names, None))
                .map(|it| one("task_type", it));
        };
        let (usual, mut changes) = special::usual_fields(ui, kind, step);
        let shows_all = ui.data(|data| data.get_temp(ui.scope_id().with("more"))).unwrap_or(false);
        let mut fields: Vec<&Field> = kind
            .fields
            .iter()
            .filter(|field| kind.is_declared || !["row", "col"].contains(&field.name.as_str()))
            .filter(|field| !kind.always_ignores(field) || given(step, &field.name).is_some())
            .collect();
        let rank = |field: &Field| usual.iter().position(|name| *name == field.name);
        let is_shown = |field: &&Field| {
            kind.is_declared || field.required || rank(field).is_some() || given(step, &field.name).is_some()
        };
        let has_more = kind.name != "repeat" && !fields.iter().all(is_shown);
        fields.retain(|field| (shows_all && has_more) || is_shown(field));
        fields.sort_by_key(|field| rank(field).unwrap_or(usize::MAX));
        for field in fields {
            changes = ui.push_id(&field.name, |ui| self.field(ui, kind, field, step)).inner.or(changes);
        }
        let comment =
            inputs::line(ui, "comment", |ui| inputs::text(ui, "comment", step.get(COMMENT), "For people; never sent"));
        if has_more && Button::new(if shows_all { "Fewer fields" } else { "More fields" }).quiet().clicked(ui) {
            ui.data_mut(|data| data.insert_temp(ui.scope_id().with("more"), !shows_all));
        }
        comment.map(|change| one(COMMENT, change)).or(changes)
    }

    fn field(&self, ui: &mut Ui, kind: &StepType, field: &Field, step: &RawStep) -> Changes {
        let (label, value) = (field.label.as_str(), given(step, &field.name));
        let change = match &field.kind {
            FieldKind::Well => {
                let rack = if kind.name == "pickup_tip" { RackKind::Tips } else { RackKind::Vials };
                return special::wells(ui, self, rack, step).map(Change::whole);
            }
            FieldKind::Steps => repeat::body(ui, self, step),
            FieldKind::Values => repeat::lists(ui, value),
            FieldKind::Cartesian => special::cartesian(ui, value),
            _ if !kind.is_declared && field.name == "z_offset" => {
                let change = inputs::line(ui, label, |ui| self.input(ui, field, step));
                hint(ui, "Up is positive, in base_link. 0 or blank takes the tool's default.");
                change
            }
            _ => inputs::line(ui, label, |ui| self.input(ui, field, step)),
        }?;
        let follow_on = special::follow_on(self.cell, step, &field.name, &change.value);
        let mut changes = one(&field.name, change);
        changes.value.extend(follow_on);
        Some(changes)
    }

    fn input(&self, ui: &mut Ui, field: &Field, step: &RawStep) -> Option<Change<Value>> {
        let (label, value, default) = (field.label.as_str(), given(step, &field.name), field.default.as_ref());
        let unset = (!field.required)
            .then(|| default.map_or("not set".into(), |default| format!("{} (default)", plain(default))));
        let pick = |ui: &mut Ui, choices: Vec<String>| {
            inputs::pick(ui, label, value, [self.placeholders.clone(), choices].concat(), unset.as_deref())
        };
        match &field.kind {
            FieldKind::Integer { .. } => inputs::number(ui, label, value, None, default),
            FieldKind::Number { unit, .. } => inputs::number(ui, label, value, Some(unit), default),
            FieldKind::Flag => inputs::flag(ui, label, value, default),
            FieldKind::Choice(choices) => pick(ui, choices.clone()),
            FieldKind::Pose => pick(ui, self.pose_names(word(step, "task_type") == "moveto")),
            FieldKind::Tool => pick(ui, self.cell.tools.keys().filter(|tool| *tool != NO_TOOL).cloned().collect()),
            FieldKind::ToolState => {
                let named = Some(word(step, "end_effector_type")).filter(|tool| !tool.is_empty());
                let fitted = self
                    .cell
                    .tools
                    .get(named.unwrap_or(self.fitted_tool))
                    .filter(|tool| tool.states().next().is_some());
                let tools = fitted.map_or_else(|| self.cell.tools.values().collect(), |tool| vec![tool]);
                pick(ui, tools.iter().flat_map(|tool| tool.states()).map(str::to_owned).collect())
            }
            FieldKind::Poses => self.pose_list(ui, label, value),
            FieldKind::Colour => special::colour(ui, value),
            FieldKind::Object => {
                inputs::typed(ui, label, value.map(plain).unwrap_or_default(), "JSON", "").map(|change| {
                    change.map(|text| crate::files::parse_json(&text).unwrap_or_else(|_| inputs::text_or_null(text)))
                })
            }
            _ => inputs::text(ui, label, value, &default.map(plain).unwrap_or_default()),
        }
    }

    fn pose_names(&self, with_planner_states: bool) -> Vec<String> {
        let states = self.cell.planner_states.keys().filter(|_| with_planner_states);
        let names: indexmap::IndexSet<_> =
            self.cell.poses.keys().chain(self.queue.poses.keys()).chain(states).collect();
        names.into_iter().cloned().collect()
    }

    fn pose_list(&self, ui: &mut Ui, label: &str, value: Option<&Value>) -> Option<Change<Value>> {
        let mut names = value.and_then(Value::as_array).cloned().unwrap_or_default();
        let choices = [self.placeholders.clone(), self.pose_names(false)].concat();
        let shown = ui.vertical(|ui| {
            let picks = (0..=names.len()).map(|index| {
                let unset = if index < names.len() { "remove" } else { "add a pose" };
                Some((
                    index,
                    inputs::pick(
                        ui,
                        &format!("{label} {}", index + 1),
                        names.get(index),
                        choices.clone(),
                        Some(unset),
                    )?,
                ))
            });
            picks.flatten().last()
        });
        let (index, change) = shown.inner?;
        names.splice(index..names.len().min(index + 1), Some(change.value).filter(|name| !name.is_null()));
        Some(Change::whole(if names.is_empty() { Value::Null } else { json!(names) }))
    }
}

pub fn hint(ui: &mut Ui, text: &str) {
    inputs::line(ui, "", |ui| ui.vertical(|ui| muted(ui, text)));
}
