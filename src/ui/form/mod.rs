//! The form edits one step, and is built from the fields that its kind of step declares. It works on the step as
//! written, so a faulty step can be mended in it. What is typed goes into the draft at once, so the form and the draft
//! never differ.

pub mod inputs;
mod parameters;
mod repeat;
mod rules;
mod special;

use super::widgets::{Button, muted};
use crate::{
    cell::{Cell, NEXT_WELL, NO_TOOL},
    cell_kinds::{step_kind, step_kinds},
    deck::Place,
    project::ParameterKind,
    queue::{Edit, Library, Queue, Target},
    steps::{COMMENT, CheckValue, Field, FieldChanges, FieldKind, MARK, RawStep, StepKind, Unit, given, inner_steps},
    text::plain,
};
use eframe::egui::Ui;
use indexmap::IndexSet;
use inputs::Change;
use parameters::Slot;
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Form<'a> {
    pub cell: &'a Cell,
    pub queue: &'a Queue,
    pub library: &'a Library,
    /// Where the form leaves the edit that declares a new parameter. If None, no field can become one.
    pub made_parameter: Option<&'a std::cell::Cell<Option<Edit>>>,
    /// Placeholders such as `$tag`, from the protocol and from the repeats around the step.
    pub placeholders: Vec<String>,
    pub fitted_tool: &'a str,
}

pub type Changes = Option<Change<FieldChanges>>;

fn one(name: &str, change: Change<Value>) -> Change<FieldChanges> {
    change.map(|value| vec![(name.to_owned(), value)])
}

fn word<'a>(step: &'a RawStep, name: &str) -> &'a str {
    step.get(name).and_then(Value::as_str).unwrap_or_default()
}

impl<'a> Form<'a> {
    /// A form for plain values, without placeholders.
    pub fn plain(target: &'a Target, queue: &'a Queue) -> Self {
        let Target { cell, library, .. } = target;
        Self { cell, queue, library, made_parameter: None, placeholders: Vec::new(), fitted_tool: "" }
    }

    pub fn show(&self, ui: &mut Ui, step: &RawStep) -> Changes {
        let Some(kind) = &step_kind(word(step, "task_type"), self.cell) else {
            let names = step_kinds(self.cell).iter().map(|kind| kind.name.clone()).collect();
            return inputs::line(ui, "type", |ui| inputs::pick(ui, "type", step.get("task_type"), names, None))
                .map(|it| one("task_type", it));
        };
        let layout = kind.layout(step);
        let (of_way, mut changes) = layout.ways.as_ref().map(|ways| special::ways(ui, ways)).unwrap_or_default();
        let usual = [of_way, layout.usual].concat();
        let shows_all = ui.data(|data| data.get_temp(ui.scope_id().with("more"))).unwrap_or(false);
        let mut fields: Vec<&Field> = kind
            .fields
            .iter()
            .filter(|field| !field.is_set_by_another)
            .filter(|field| !field.is_always_ignored || given(step, &field.name).is_some())
            .collect();
        let rank = |field: &Field| usual.iter().position(|name| *name == field.name);
        let is_shown = |field: &&Field| {
            layout.shows_all || field.required || rank(field).is_some() || given(step, &field.name).is_some()
        };
        let has_more = layout.offers_more;
        fields.retain(|field| (shows_all && has_more) || is_shown(field));
        fields.sort_by_key(|field| rank(field).unwrap_or(usize::MAX));
        for field in fields {
            changes = ui.push_id(&field.name, |ui| self.field(ui, kind, field, step)).inner.or(changes);
        }
        changes = self.rules(ui, step, shows_all && has_more).or(changes);
        let comment =
            inputs::line(ui, "comment", |ui| inputs::text(ui, "comment", step.get(COMMENT), "For people; never sent"));
        if has_more && Button::new(if shows_all { "Fewer fields" } else { "More fields" }).quiet().clicked(ui) {
            ui.data_mut(|data| data.insert_temp(ui.scope_id().with("more"), !shows_all));
        }
        comment.map(|change| one(COMMENT, change)).or(changes)
    }

    fn field(&self, ui: &mut Ui, kind: &StepKind, field: &Field, step: &RawStep) -> Changes {
        let (label, value) = (field.label.as_str(), given(step, &field.name));
        let slot = Slot { name: &field.name, label, kind: &field.kind, value: value.or(field.default.as_ref()) };
        let change = match &field.kind {
            FieldKind::Well { rack } => return self.well(ui, rack, slot, step).map(Change::whole),
            FieldKind::Steps => repeat::body(ui, self, step, field),
            FieldKind::Test => self.test(ui, label, value),
            FieldKind::Values => repeat::lists(ui, value),
            FieldKind::Cartesian => special::cartesian(ui, self, value),
            FieldKind::Colour => special::colour(ui, self, value),
            FieldKind::Poses => self.pose_list(ui, field, value),
            FieldKind::Arguments => {
                let naming = kind.fields.iter().find(|field| field.kind == FieldKind::Protocol);
                self.arguments(ui, naming.map_or("", |field| word(step, &field.name)), value)
            }
            // A signal's bound has the unit of whichever signal is chosen.
            FieldKind::Number { min, max, unit: Unit::Declared(_) } => {
                let unit = Unit::Declared(kind.unit_of(self.cell, step, &field.name, 0).unwrap_or_default().into());
                let in_unit = FieldKind::Number { min: *min, max: *max, unit: unit.clone() };
                let input = |ui: &mut Ui| inputs::number(ui, label, value, Some(&unit), field.default.as_ref());
                self.line(ui, Slot { kind: &in_unit, ..slot }, input)
            }
            _ => self.line(ui, slot, |ui| self.input(ui, kind, field, step)),
        };
        let pose = value.and_then(Value::as_str).filter(|_| field.kind == FieldKind::Pose);
        if let Some(angles) = pose.and_then(|pose| self.queue.poses.get(pose).or(self.cell.poses.get(pose))) {
            hint(ui, &crate::text::capped(self.cell.pose_in_words(angles), 200));
        }
        field.hint.into_iter().for_each(|text| hint(ui, text));
        let change = change?;
        let implied = kind.implied(self.cell, step, &field.name, &change.value);
        let mut changes = one(&field.name, change);
        changes.value.extend(implied);
        Some(changes)
    }

    fn input(&self, ui: &mut Ui, kind: &StepKind, field: &Field, step: &RawStep) -> Option<Change<Value>> {
        let (label, value, default) = (field.label.as_str(), given(step, &field.name), field.default.as_ref());
        let unset = (!field.required)
            .then(|| default.map_or("not set".into(), |default| format!("{} (default)", plain(default))));
        let parameter_kind = match field.kind {
            FieldKind::Pose => ParameterKind::Pose,
            FieldKind::Place => ParameterKind::Place,
            FieldKind::Tool => ParameterKind::Tool,
            FieldKind::Choice(_) => ParameterKind::Choice,
            _ => ParameterKind::Text,
        };
        let pick = |ui: &mut Ui, choices: Vec<String>| {
            inputs::pick(
                ui,
                label,
                value,
                [self.placeholders_for(parameter_kind, &choices), choices].concat(),
                unset.as_deref(),
            )
        };
        match &field.kind {
            FieldKind::Integer { .. } => inputs::number(ui, label, value, None, default),
            FieldKind::Number { unit, .. } => inputs::number(ui, label, value, Some(unit), default),
            FieldKind::Flag if value.is_some_and(Value::is_string) => inputs::text(ui, label, value, ""),
            FieldKind::Flag => inputs::flag(ui, label, value, default),
            FieldKind::Protocol => pick(ui, self.library.names().map(str::to_owned).collect()),
            FieldKind::Place => pick(ui, Place::names_in(self.cell).collect()),
            FieldKind::Output => pick(
                ui,
                IndexSet::<_>::from_iter(self.cell.values()).iter().map(|(name, _)| name.to_string()).collect(),
            ),
            FieldKind::Signal => pick(ui, self.cell.signals.keys().cloned().collect()),
            FieldKind::EarlierStep => pick(ui, self.marks_and_kinds()),
            FieldKind::Choice(choices) => pick(ui, choices.clone()),
            FieldKind::Pose => pick(ui, self.pose_names(field.takes_planner_states)),
            FieldKind::Tool => pick(ui, self.cell.tools.keys().filter(|tool| *tool != NO_TOOL).cloned().collect()),
            FieldKind::ToolState => {
                let named = kind
                    .fields
                    .iter()
                    .find(|it| it.kind == FieldKind::Tool)
                    .and_then(|it| given(step, &it.name)?.as_str());
                let fitted = self
                    .cell
                    .tools
                    .get(named.unwrap_or(self.fitted_tool))
                    .filter(|tool| tool.states().next().is_some());
                let tools = fitted.map_or_else(|| self.cell.tools.values().collect(), |tool| vec![tool]);
                pick(ui, tools.iter().flat_map(|tool| tool.states()).map(str::to_owned).collect())
            }

            FieldKind::Object => {
                inputs::typed(ui, label, value.map(plain).unwrap_or_default(), "JSON", "").map(|change| {
                    change.map(|text| crate::files::parse_json(&text).unwrap_or_else(|_| inputs::text_or_null(text)))
                })
            }
            _ => inputs::text(ui, label, value, &default.map(plain).unwrap_or_default()),
        }
    }

    /// Edits a repeat's `until` with the fields of a `check`.
    fn test(&self, ui: &mut Ui, label: &str, value: Option<&Value>) -> Option<Change<Value>> {
        let kind = step_kind("check", self.cell).filter(|kind| kind.field("value").is_some())?;
        let is_on = inputs::line(ui, label, |ui| inputs::flag(ui, label, Some(&json!(value.is_some())), None));
        let mut step = match (is_on, value.and_then(Value::as_object)) {
            (Some(_), Some(_)) => return Some(Change::whole(Value::Null)),
            (Some(_), None) => kind.new_step(self.cell, self.fitted_tool),
            (None, fields) => CheckValue::step_with(fields?),
        };
        let fields = kind
            .fields
            .iter()
            .filter_map(|field| ui.push_id(&field.name, |ui| self.field(ui, &kind, field, &step)).inner);
        let change = fields.last().or(value.is_none().then(|| Change::whole(Vec::new())))?;
        Some(change.map(|fields| {
            crate::queue::set_fields(&mut step, fields);
            step.shift_remove("task_type");
            step.into()
        }))
    }

    fn pose_names(&self, with_planner_states: bool) -> Vec<String> {
        let states = self.cell.planner_states.keys().filter(|_| with_planner_states);
        let names: indexmap::IndexSet<_> =
            self.cell.poses.keys().chain(self.queue.poses.keys()).chain(states).collect();
        names.into_iter().cloned().collect()
    }

    /// What a wait could count from: the marks in the queue, and then the kinds of its steps.
    fn marks_and_kinds(&self) -> Vec<String> {
        const MOST_ROWS_READ: usize = 1000;
        let rows = || self.queue.rows.iter().take(MOST_ROWS_READ).map(|row| &row.raw);
        let inner = rows().flat_map(inner_steps);
        let steps: Vec<&RawStep> = rows().chain(inner).collect();
        let names = [MARK, "task_type"].into_iter().flat_map(|field| steps.iter().map(move |step| word(step, field)));
        let names: indexmap::IndexSet<&str> = names.filter(|name| !name.is_empty()).collect();
        names.into_iter().map(str::to_owned).collect()
    }

    fn well(&self, ui: &mut Ui, rack: &str, slot: Slot, step: &RawStep) -> Option<FieldChanges> {
        let kind = self.cell.kind();
        let (chosen_rack, chosen_well) = kind.chosen_well(step);
        let rack = chosen_rack.unwrap_or(rack);
        let choices = [NEXT_WELL.to_owned()].into_iter().chain(self.placeholders_for(ParameterKind::Well, &[]));
        let well = chosen_well.map(|well| json!(well.to_string()));
        let value = well.as_ref().or(slot.value);
        let pick = |ui: &mut Ui| inputs::pick(ui, "well", value, choices.collect(), None);
        let placeholder = self.line(ui, Slot { name: "well", label: "well", value, ..slot }, pick);
        special::wells(ui, self, rack, step)
            .or(placeholder.map(|change| change.value))
            .map(|label| kind.choose_well(label))
    }

    fn pose_list(&self, ui: &mut Ui, field: &Field, value: Option<&Value>) -> Option<Change<Value>> {
        let mut names = value.and_then(Value::as_array).cloned().unwrap_or_default();
        let poses = self.pose_names(false);
        let choices = [self.placeholders_for(ParameterKind::Pose, &poses), poses].concat();
        let picks = (0..=names.len()).map(|index| {
            let (label, name) = (format!("{} {}", field.label, index + 1), names.get(index));
            let unset = if name.is_some() { "remove" } else { "add a pose" };
            let slot = Slot { name: "pose", label: &label, kind: &FieldKind::Pose, value: name };
            Some((index, self.line(ui, slot, |ui| inputs::pick(ui, &label, name, choices.clone(), Some(unset)))?))
        });
        let (index, change) = picks.flatten().last()?;
        names.splice(index..names.len().min(index + 1), Some(change.value).filter(|name| !name.is_null()));
        Some(Change::whole(if names.is_empty() { Value::Null } else { json!(names) }))
    }
}

pub fn hint(ui: &mut Ui, text: &str) {
    inputs::line(ui, "", |ui| ui.vertical(|ui| muted(ui, text)));
}
