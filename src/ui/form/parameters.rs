//! This part of the form deals with a protocol's parameters: the input for a parameter's value, the values that a
//! `call` passes on, and the button that turns a field into a parameter.

use eframe::egui::{Align, Layout, Ui};
use serde_json::Value;

use super::{
    Form, hint,
    inputs::{self, Change},
};
use crate::{
    cell::Station,
    deck::Place,
    project::{Parameter, ParameterKind},
    queue::{Edit, accept_value, parameter_for, set_fields},
    steps::{FieldKind, Unit, placeholder_name},
    text::plain,
    ui::{style::icon, widgets::Button},
};

/// One value of a step, which could become a parameter.
pub struct Slot<'a> {
    /// What the parameter would be called.
    pub name: &'a str,
    pub label: &'a str,
    pub kind: &'a FieldKind,
    /// The value that the step has now, or else its default.
    pub value: Option<&'a Value>,
}

impl Form<'_> {
    /// The placeholders that could stand for one of these choices. A repeat's list could hold anything.
    pub(super) fn placeholders_for(&self, kind: ParameterKind, choices: &[String]) -> Vec<String> {
        let parameters = self.queue.parameters().unwrap_or_default();
        let fits = |placeholder: &&String| {
            parameters.get(&placeholder[1..]).is_none_or(|parameter| match parameter.kind {
                ParameterKind::Choice => parameter.choices.iter().any(|choice| choices.contains(choice)),
                own => own == kind,
            })
        };
        self.placeholders.iter().filter(fits).cloned().collect()
    }

    pub fn parameter_input(
        &self,
        ui: &mut Ui,
        name: &str,
        parameter: &Parameter,
        value: Option<&Value>,
    ) -> Option<Change<Value>> {
        let default = parameter.default.as_ref();
        let unset = default.map(|default| format!("{} (default)", plain(default)));
        let mut pick = |choices: Vec<String>| {
            inputs::pick(
                ui,
                name,
                value,
                [self.placeholders_for(parameter.kind, &choices), choices].concat(),
                unset.as_deref(),
            )
        };
        match parameter.kind {
            ParameterKind::Choice => pick(parameter.choices.clone()),
            ParameterKind::Pose => pick(self.pose_names(true)),
            ParameterKind::Tool => pick(self.cell.tools.keys().cloned().collect()),
            ParameterKind::Place => {
                let is_of_station = |name: &String| {
                    parameter.station.as_ref().is_none_or(|station| Station::place_named(station, name).is_some())
                };
                pick(Place::names_in(self.cell).filter(is_of_station).collect())
            }
            ParameterKind::Flag => inputs::flag(ui, name, value, default),
            ParameterKind::Number | ParameterKind::Integer => {
                let typed =
                    inputs::number(ui, name, value, Some(&Unit::Declared(parameter.unit.as_str().into())), default)?;
                Some(typed.map(|number| accept_value(parameter, &number).unwrap_or(number)))
            }
            ParameterKind::Text | ParameterKind::Well | ParameterKind::Poses => {
                inputs::text(ui, name, value, &default.map(plain).unwrap_or_default())
            }
        }
    }

    /// Draws an input for each parameter of the protocol that a step calls.
    pub(super) fn arguments(&self, ui: &mut Ui, protocol: &str, given: Option<&Value>) -> Option<Change<Value>> {
        let mut values = given.and_then(Value::as_object).cloned().unwrap_or_default();
        let called = self.library.get(protocol).ok().and_then(|called| called.parameters().ok()).unwrap_or_default();
        let mut changed = None;
        for (name, parameter) in &called {
            let value = values.get(name);
            let input = |ui: &mut Ui| self.parameter_input(ui, name, parameter, value);
            let own = self.library.get(protocol).ok().map(|called| called.written_parameters[name].clone());
            let own = own.filter(|_| value.and_then(placeholder_name).is_none()).map(|mut own| {
                let accepted = value.and_then(|value| accept_value(parameter, value).ok());
                accepted.into_iter().for_each(|value| own["default"] = value);
                own
            });
            if let Some(change) = self.line_with(ui, name, name, own, input) {
                changed = Some(change.map(|value| set_fields(&mut values, vec![(name.clone(), value)])));
            }
        }
        let strays: Vec<String> = values.keys().filter(|name| !called.contains_key(*name)).cloned().collect();
        if !strays.is_empty() {
            hint(ui, &format!("The protocol has no {}.", crate::text::list(&strays)));
            if inputs::line(ui, "", |ui| Button::new("Remove those values").quiet().clicked(ui)) {
                values.retain(|name, _| called.contains_key(name));
                changed = Some(Change::whole(()));
            }
        }
        changed.map(|change| change.map(|()| if values.is_empty() { Value::Null } else { values.into() }))
    }

    /// Draws a labelled input, and beside it the button that makes its value a parameter.
    pub(super) fn line(
        &self,
        ui: &mut Ui,
        slot: Slot,
        input: impl FnOnce(&mut Ui) -> Option<Change<Value>>,
    ) -> Option<Change<Value>> {
        let is_placeholder = slot.value.and_then(placeholder_name).is_some();
        let mut parameter = if is_placeholder { None } else { parameter_for(slot.kind, slot.value) };
        // A tag that is one of a station's several is most likely to be another of them in the next job.
        let tag = slot.value.and_then(Value::as_u64).filter(|_| slot.name == "tag_id");
        if let Some((parameter, station)) = parameter.as_mut().zip(tag.and_then(|tag| self.cell.station_at(tag as u32)))
            && station.tags.len() > 1
        {
            parameter["min"] = station.tags.iter().min().copied().into();
            parameter["max"] = station.tags.iter().max().copied().into();
        }
        self.line_with(ui, slot.name, slot.label, parameter, input)
    }

    fn line_with(
        &self,
        ui: &mut Ui,
        name: &str,
        label: &str,
        parameter: Option<Value>,
        input: impl FnOnce(&mut Ui) -> Option<Change<Value>>,
    ) -> Option<Change<Value>> {
        let offer = self.made_parameter.zip(parameter);
        inputs::line(ui, label, |ui| {
            let row = ui.with_layout(Layout::right_to_left(Align::Min), |ui| {
                let words = format!("Make {label} a parameter");
                let is_clicked =
                    Button::icon_only(icon::PARAMETER, &words).quiet().enabled(offer.is_some()).clicked(ui);
                let typed = ui.with_layout(Layout::left_to_right(Align::Min), input).inner;
                let Some((made, parameter)) = offer.filter(|_| is_clicked) else { return typed };
                let numbered = (2..).map(|number| format!("{name}_{number}"));
                let is_free = |name: &String| !self.placeholders.contains(&format!("${name}"));
                let name = [name.to_owned()].into_iter().chain(numbered).find(is_free)?;
                made.set(Some(Edit::SetParameter(name.clone(), parameter)));
                Some(Change::whole(format!("${name}").into()))
            });
            row.inner
        })
    }
}
