//! The examples have blanks such as `<station>`, which this file fills with the cell's own names.

use std::{cmp::Reverse, collections::HashMap, sync::LazyLock};

use regex::Regex;
use serde_json::{Value, json};

use super::words_of;
use crate::{
    cell::{Cell, NO_TOOL, Station},
    messages::Snapshot,
    project::{Declaration, Parameter, ParameterKind},
    queue::Queue,
    text,
};

/// The examples name a job and a row that do not exist, so that a model which copies them changes nothing.
const JOB: &str = "X-1";
const ROW: &str = "r0";

static BLANK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<([a-z._]+)>").expect("a fixed pattern"));

pub struct Names(HashMap<&'static str, String>);

impl Names {
    pub fn nearest_to(request: &str, state: &Snapshot) -> Self {
        let (target, wanted, mut names) = (&state.plan.target, words_of(request), Self(HashMap::new()));
        let cell = &target.cell;
        // A name is nearer if the request has more of its words, and then if it has fewer others.
        let distance = |name: &str| {
            let own = words_of(&name.replace('_', " "));
            let shared = own.intersection(&wanted).count() + words_of(name).intersection(&wanted).count();
            (Reverse(shared), if shared == 0 { 0 } else { own.len() })
        };
        let nearest = |all: Vec<&String>| all.into_iter().min_by_key(|name| distance(name)).cloned();
        let station = |fits: &dyn Fn(&Station) -> bool| {
            nearest(cell.stations.iter().filter(|it| fits(it)).map(|it| &it.name).collect())
        };
        let devices =
            Vec::from_iter(cell.declared.values().filter_map(|step| Some((&**step, station_of(step, cell)?))));
        let is_device = |it: &Station| devices.iter().any(|(_, own)| own.name == it.name);

        // The arm visits a station's poses only to pick and to place.
        let free = || cell.poses.keys().filter(|pose| !cell.stations.iter().any(|it| it.taught_poses().contains(pose)));
        let pose = nearest(free().collect());
        names.set("pose.other", nearest(free().filter(|it| Some(*it) != pose.as_ref()).collect()));
        names.set("pose", pose);
        names.set("station", station(&|it| !it.stocked && it.capacity == 1));
        names.set("shelf", station(&|it| !it.stocked && it.capacity == 1 && !is_device(it)));
        names.set("bin", station(&|it| !it.stocked && it.capacity > 1));
        names.set("taught", station(&|it| !it.taught_poses().is_empty()));
        names.set("signal", nearest(cell.signals.keys().collect()));
        names.set("tool", nearest(cell.tools.keys().filter(|it| cell.has_tools() && *it != NO_TOOL).rev().collect()));
        names.set("tool.none", cell.tools.contains_key(NO_TOOL).then_some(NO_TOOL));
        if let Some(rack) = cell.stations.iter().find(|it| it.stocked && it.size() > 2) {
            for (index, place, label) in [(1, "place", "place.label"), (2, "place.other", "place.other_label")] {
                names.set(place, Some(rack.place_name(index)));
                names.set(label, Some(rack.label(index)));
            }
        }
        let device = devices.iter().min_by_key(|(step, station)| distance(&format!("{} {}", step.name, station.name)));
        if let Some((step, station)) = device {
            names.set_device(step, station, cell);
        }
        if let Some((name, protocol)) = target.library.protocols().min_by_key(|(name, _)| distance(name)) {
            names.set_protocol(name, protocol, cell);
        }
        if let Some(job) = state.jobs.jobs.iter().find(|job| job.is_waiting()) {
            let last = values_for(&state.jobs.protocol_of(job).queue, cell, 1).pop();
            names.set("job", Some(JOB));
            names.set("job.value", last.as_ref().map(|(_, value)| text::plain(value)));
            names.set("job.parameter", last.map(|(name, _)| name));
        }
        if !state.plan.queue.rows.is_empty() {
            names.set("row", Some(ROW));
            names.set("row.exists", Some(""));
        }
        names
    }

    fn set(&mut self, blank: &'static str, name: Option<impl Into<String>>) {
        self.0.extend(name.map(|name| (blank, name.into())));
    }

    fn set_device(&mut self, step: &Declaration, station: &Station, cell: &Cell) {
        let needed = step.parameters.iter().filter(|(_, it)| it.default.is_none());
        let values = needed.map(|(name, it)| Some((name, value_for(it, cell, 1)?))).collect::<Option<Vec<_>>>();
        let Some(values) = values else { return };
        let mut raw = json!({"task_type": step.name});
        values.iter().for_each(|(name, value)| raw[name] = value.clone());
        let spoken = values.iter().map(|(_, value)| format!(" for {}", text::plain(value)));
        self.set("device", Some(&step.name));
        self.set("device.station", Some(&station.name));
        self.set("device.step", Some(raw.to_string()));
        self.set("device.values", Some(String::from_iter(spoken)));
        self.set("device.needed", values.first().map(|(name, _)| *name));
        self.set("device.output", step.outputs.keys().next());
    }

    /// The example has two jobs, which differ in their first value.
    fn set_protocol(&mut self, name: &str, protocol: &Queue, cell: &Cell) {
        let (first, mut second) = (values_for(protocol, cell, 1), values_for(protocol, cell, 2));
        let Some(((parameter, one), shared)) = first.split_first() else { return };
        second.splice(1.., shared.iter().cloned());
        let shared = String::from_iter(shared.iter().map(|(name, it)| format!(", with {name} {}", text::plain(it))));
        let words = format!("{parameter} {} and {}{shared}", text::plain(one), text::plain(&second[0].1));
        let jobs = [first.clone(), second].map(|values| json!({"values": Value::from_iter(values)}));
        self.set("protocol", Some(name));
        self.set("protocol.words", Some(words));
        self.set("protocol.jobs", Some(json!(jobs).to_string()));
    }

    /// Returns None if the cell has nothing for one of the blanks.
    pub fn fill(&self, template: &str) -> Option<String> {
        BLANK.captures_iter(template).all(|blank| self.0.contains_key(&blank[1])).then_some(())?;
        Some(BLANK.replace_all(template, |blank: &regex::Captures| self.0[&blank[1]].clone()).into_owned())
    }
}

/// The station at which a declared step works: the one that it sets, or else the one that its description names.
fn station_of<'a>(step: &Declaration, cell: &'a Cell) -> Option<&'a Station> {
    let is_described = |it: &&Station| !it.stocked && step.description.contains(&it.name);
    match &step.station {
        Some(name) => cell.station_named(name),
        None => cell.stations.iter().find(is_described),
    }
}

/// Values for a protocol's first two parameters.
fn values_for(protocol: &Queue, cell: &Cell, nth: usize) -> Vec<(String, Value)> {
    let parameters = protocol.parameters().unwrap_or_default();
    parameters.iter().filter_map(|(name, it)| Some((name.clone(), value_for(it, cell, nth)?))).take(2).collect()
}

/// A value that the parameter accepts. `nth` is 1 or 2, and gives different ones where it can.
fn value_for(parameter: &Parameter, cell: &Cell, nth: usize) -> Option<Value> {
    let range = parameter.min.zip(parameter.max);
    match parameter.kind {
        ParameterKind::Number => {
            let number = range.map(|(min, max)| (max * nth as f64 / 4.0).max(min).min(max))?;
            Some(text::quantity(number, &parameter.unit).into())
        }
        ParameterKind::Integer => range.map(|(min, max)| json!((min + nth as f64).min(max) as i64)),
        ParameterKind::Place => {
            let station = cell.station_named(parameter.station.as_deref()?)?;
            Some(station.label(nth.min(station.size().checked_sub(1)?)).into())
        }
        _ => parameter.default.clone().or(parameter.choices.first().map(|it| json!(it))),
    }
}
