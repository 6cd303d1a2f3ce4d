//! This part of the form edits the lists of values that a repeat goes through, and the steps inside a repeat, a branch
//! or a group.

use eframe::egui::{Label, Ui};
use serde_json::{Value, json};

use super::{
    Form, hint,
    inputs::{self, Change},
    word,
};
use crate::{
    cell::Cell,
    cell_kinds::{step_kind, step_kinds},
    queue::set_fields,
    steps::{BODY, DISABLED, Field, RawStep, given, parse_values, show_values},
    ui::{
        style::{
            icon,
            theme::{CONTROL_HEIGHT, palette},
        },
        widgets::{self, Button, card, from_left, from_right, strong},
    },
};

pub fn lists(ui: &mut Ui, value: Option<&Value>) -> Option<Change<Value>> {
    let mut lists: Vec<(String, Value)> =
        value.and_then(Value::as_object).cloned().unwrap_or_default().into_iter().collect();
    if lists.is_empty() {
        lists.push(("tag".into(), json!([])));
    }
    let mut changed = None;
    for index in 0..lists.len() {
        let (name, values) = lists[index].clone();
        let shown = values.as_array().map(|values| show_values(values)).unwrap_or_default();
        ui.push_id(index, |ui| {
            let renamed = inputs::line(ui, "name", |ui| inputs::typed(ui, "name", name.clone(), "tag", ""));
            if let Some(change) = renamed.filter(|change| lists.iter().all(|(name, _)| *name != change.value)) {
                changed = Some(change.map(|name| lists[index].0 = name));
            }
            if let Some(change) =
                inputs::line(ui, "values", |ui| inputs::typed(ui, "values", shown, "1-12, or A1-A6", ""))
            {
                changed = Some(change.map(|typed| lists[index].1 = parse_values(&typed).into()));
            }
        });
    }
    hint(ui, &format!("Put ${} in a field below. Lengths in a list are in metres.", lists[0].0));
    inputs::line(ui, "", |ui| {
        if Button::new("Add a list").quiet().clicked(ui) {
            lists.push((format!("list{}", lists.len() + 1), json!([])));
            changed = Some(Change::whole(()));
        }
        if lists.len() > 1 && Button::new("Remove the last").quiet().clicked(ui) {
            lists.pop();
            changed = Some(Change::whole(()));
        }
    });
    changed.map(|change| change.map(|()| Value::Object(lists.into_iter().collect())))
}

enum BodyEdit {
    Raise(usize),
    Remove(usize),
    Enable(usize),
}

pub fn body(ui: &mut Ui, form: &Form, repeat: &RawStep, list: &Field) -> Option<Change<Value>> {
    let add = match (list.name.as_str(), word(repeat, "task_type")) {
        (BODY, kind) => format!("Add a step to the {}", kind.replace('_', "-")),
        _ => {
            ui.label(strong(ui, crate::text::capitalised(&list.label)));
            format!("Add a step to “{}”", list.label)
        }
    };
    let tasks = given(repeat, &list.name).cloned().unwrap_or_else(|| json!([]));
    // Any edit here writes the whole list back, which would drop what could not be read.
    let Ok(mut steps) = serde_json::from_value::<Vec<RawStep>>(tasks) else {
        hint(ui, "Its tasks cannot be edited here, since not all of them are steps. Mend them in the file.");
        return None;
    };
    let mut inner = form.clone();
    let names = repeat.get("for_each").and_then(Value::as_object).into_iter().flat_map(|lists| lists.keys());
    inner.placeholders.extend(names.map(|name| format!("${name}")));

    let (mut changed, mut edit) = (None, None);
    let open_id = ui.scope_id().with("open");
    let mut open: Option<usize> = ui.data(|data| data.get_temp(open_id)).flatten();
    for (index, step) in steps.iter_mut().enumerate() {
        ui.push_id(index, |ui| {
            card(ui, palette(ui).line, |ui| {
                edit = heading(ui, form.cell, index, step, &mut open).or(edit.take());
                if let Some(change) = (open == Some(index)).then(|| inner.show(ui, step)).flatten() {
                    changed = Some(change.map(|fields| set_fields(step, fields)));
                }
            });
        });
    }
    let types = step_kinds(form.cell);
    let titles = types.iter().map(|kind| kind.title.clone()).collect();
    let added = inputs::pick(ui, &add, None, titles, Some(&add));
    if let Some(kind) = added.and_then(|title| types.iter().find(|kind| title.value == kind.title)) {
        open = Some(steps.len());
        changed = Some(Change::whole(()));
        steps.push(kind.new_step(form.cell, form.fitted_tool));
    }
    if let Some(edit) = edit {
        open = None;
        changed = Some(Change::whole(()));
        match edit {
            BodyEdit::Raise(index) => steps.swap(index - 1, index),
            BodyEdit::Remove(index) => _ = steps.remove(index),
            BodyEdit::Enable(index) => _ = steps[index].shift_remove(DISABLED),
        }
    }
    ui.data_mut(|data| data.insert_temp(open_id, open));
    changed.map(|change| change.map(|()| json!(steps)))
}

fn heading(ui: &mut Ui, cell: &Cell, index: usize, step: &RawStep, open: &mut Option<usize>) -> Option<BodyEdit> {
    let (number, is_open, name) = (index + 1, *open == Some(index), word(step, "task_type"));
    let line = ui.horizontal(|ui| {
        ui.set_min_height(CONTROL_HEIGHT);
        if Button::icon_only(if is_open { icon::UNFOLDED } else { icon::FOLDED }, &format!("Edit its step {number}"))
            .quiet()
            .clicked(ui)
        {
            *open = (!is_open).then_some(index);
        }
        from_right(ui, |ui| {
            let removes = Button::icon_only(icon::CLOSE, &format!("Remove its step {number}")).quiet().clicked(ui);
            let raises =
                index > 0 && Button::icon_only(icon::UP, &format!("Move its step {number} up")).quiet().clicked(ui);
            let enables = step.get(DISABLED) == Some(&json!(true)) && Button::new("Enable").quiet().clicked(ui);
            from_left(ui, |ui| {
                ui.label(strong(
                    ui,
                    format!("{number}. {}", step_kind(name, cell).as_ref().map_or(name, |kind| &kind.title)),
                ));
                // A number is left out, since here it would have no unit.
                let values =
                    step.iter().filter(|(name, _)| *name != "task_type").filter_map(|(_, value)| value.as_str());
                ui.add(Label::new(widgets::small(crate::text::list(values.take(3)), palette(ui).muted)).truncate());
            });
            let edits = [
                (removes, BodyEdit::Remove(index)),
                (raises, BodyEdit::Raise(index)),
                (enables, BodyEdit::Enable(index)),
            ];
            edits.into_iter().find_map(|(is_clicked, edit)| is_clicked.then_some(edit))
        })
    });
    line.inner
}
