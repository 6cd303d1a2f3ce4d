//! This part of the form edits what any step can say to cellpilot itself: its `on_failure`, its `mark` and its `within`.

use eframe::egui::Ui;
use serde_json::{Value, json};

use super::{
    Changes, Form, hint,
    inputs::{self, Change},
    one,
};
use crate::{
    queue::set_fields,
    steps::{MARK, ON_FAILURE, RawStep, Task, Unit, WITHIN, given, placeholder_name},
    ui::{style::theme::palette, widgets},
};

impl Form<'_> {
    /// Draws the rules that the step has. With `shows_all`, it also draws those that it could have.
    pub(super) fn rules(&self, ui: &mut Ui, step: &RawStep, shows_all: bool) -> Changes {
        let (rule, mark) = (given(step, ON_FAILURE), given(step, MARK));
        let mut changes = None;
        if rule.is_some() || (shows_all && self.could_recover(step)) {
            changes = on_failure(ui, rule).map(|change| one(ON_FAILURE, change));
        }
        if mark.is_some() || shows_all {
            let typed = inputs::line(ui, MARK, |ui| {
                inputs::text(ui, MARK, mark, "A name for a wait or a deadline to count from")
            });
            changes = typed.map(|change| one(MARK, change)).or(changes);
        }
        if given(step, WITHIN).is_some() || shows_all {
            changes = self.within(ui, given(step, WITHIN)).map(|change| one(WITHIN, change)).or(changes);
        }
        changes
    }

    /// Clearing the time takes the deadline away.
    fn within(&self, ui: &mut Ui, written: Option<&Value>) -> Option<Change<Value>> {
        let mut within = written.and_then(Value::as_object).cloned().unwrap_or_default();
        let seconds = inputs::line(ui, "begin within", |ui| {
            inputs::number(ui, "begin within", within.get("seconds"), Some(&Unit::Seconds), None)
        });
        let mut change = seconds.map(|change| one("seconds", change));
        if written.is_some() {
            let since = inputs::line(ui, "counted from", |ui| {
                inputs::pick(ui, "counted from", within.get("since"), self.marks_and_kinds(), None)
            });
            change = since.map(|change| one("since", change)).or(change);
        }
        change.map(|change| {
            change.map(|fields| {
                set_fields(&mut within, fields);
                if within.contains_key("seconds") { within.into() } else { Value::Null }
            })
        })
    }

    /// Whether the step has errors from which it could recover. If it cannot be parsed without its placeholders, it is
    /// assumed to have some.
    fn could_recover(&self, step: &RawStep) -> bool {
        let mut fixed = step.clone();
        fixed.retain(|_, value| placeholder_name(value).is_none());
        !Task::parse(&fixed, self.cell).is_ok_and(|task| task.step.harmless_errors().is_empty())
    }
}

fn on_failure(ui: &mut Ui, rule: Option<&Value>) -> Option<Change<Value>> {
    let mut rule = rule.and_then(Value::as_object).cloned().unwrap_or_default();
    let retries =
        inputs::line(ui, "retries", |ui| inputs::number(ui, "retries", rule.get("retries"), None, Some(&json!(0))));
    let mut change = retries.map(|change| one("retries", change));
    let (skips, accent) = (rule.get("then").is_some_and(|then| then == "skip_job"), palette(ui).accent);
    inputs::line(ui, "and then", |ui| {
        widgets::segments(ui, |ui| {
            for (label, then) in [("Halt", Value::Null), ("Skip the job", json!("skip_job"))] {
                let is_chosen = skips != then.is_null();
                if widgets::segment(ui, label, label, is_chosen.then_some(accent)) && !is_chosen {
                    change = Some(one("then", Change::whole(then)));
                }
            }
        });
    });
    hint(ui, "Only after an error that leaves nothing in doubt. The row names those errors.");
    change.map(|change| {
        change.map(|fields| {
            set_fields(&mut rule, fields);
            if rule.keys().all(|key| key == "errors") { Value::Null } else { rule.into() }
        })
    })
}
