//! A permit approves one protocol in advance, within bounds. This file works out what a permit covers.
//!
//! The approver is shown the protocol's steps for the lowest values, and how they change with every choice and with the
//! other end of every range. A job is covered if it is of the same protocol, its values are within the bounds, its
//! steps differ from those only in values, and it has no other finding.

use std::{collections::BTreeSet, sync::Arc};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Digest, Finding, JobDetails, JobStart, Plan, PlannedStep, Queue, Target, Values, accept_value, describe_step,
    show_value,
};
use crate::{
    cell::Station,
    project::{Parameter, ParameterKind},
    text,
};

/// The values that a permit allows for one parameter.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Bound {
    Range(f64, f64),
    OneOf(Vec<Value>),
}

/// Bounds by parameter name.
pub type Bounds = IndexMap<String, Bound>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
pub enum PermitError {
    #[error("{0}")]
    Protocol(String),
    #[error("The protocol has no parameter \"{0}\".")]
    NoSuchParameter(String),
    #[error("List the values that {0} may have.")]
    NeedsValues(String),
    #[error("The bounds of {0} are given twice.")]
    Twice(String),
    #[error("The bounds of {0} must be written as LOWEST..HIGHEST, or as a list of values with commas between them.")]
    Unreadable(String),
    #[error("A bound of {name} {cause}.")]
    Refused { name: String, cause: String },
    #[error("The protocol cannot run with the lowest of these values. {0}")]
    Faulty(String),
    #[error("These bounds allow more than {MOST_CASES} choices, which nobody could check. Narrow them.")]
    TooManyChoices,
}

const MOST_CASES: usize = 200;

/// Why a permit does not cover a job.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum NotCovered {
    #[error("Its protocol is not the one that the permit is for.")]
    OtherProtocol,
    #[error("Its {0} is outside the permit's bounds.")]
    OutOfBounds(String),
    #[error("Its values choose other steps or poses than the permit's approver saw.")]
    OtherSteps,
    #[error("It has a finding that the permit's approver did not see: {0}")]
    NewFinding(String),
}

impl Bound {
    /// The widest bound that the parameter allows. If it has no limits, as with a pose or a text, the bound allows only
    /// its default.
    pub fn widest(parameter: &Parameter) -> Option<Self> {
        Some(match parameter.kind {
            ParameterKind::Number | ParameterKind::Integer => Self::Range(parameter.range().0, parameter.range().1),
            ParameterKind::Choice => Self::OneOf(parameter.choices.iter().map(|choice| json!(choice)).collect()),
            ParameterKind::Flag => Self::OneOf(vec![json!(false), json!(true)]),
            _ => Self::OneOf(vec![parameter.default.clone()?]),
        })
    }

    /// Reads a bound as a person types it: `1..10`, or `a, b, c`.
    fn read(name: &str, typed: &str, parameter: &Parameter) -> Result<Self, PermitError> {
        let unreadable = || PermitError::Unreadable(name.into());
        let number = |text: &str| text.trim().parse().ok().filter(|it: &f64| it.is_finite()).ok_or_else(unreadable);
        let items = typed.split(',').map(str::trim).filter(|item| !item.is_empty());
        let values: Result<_, _> = match (parameter.kind, typed.split_once("..")) {
            (ParameterKind::Number | ParameterKind::Integer, Some((low, high))) => {
                return Ok(Self::Range(number(low)?, number(high)?));
            }
            (ParameterKind::Number | ParameterKind::Integer, None) => {
                items.map(|it| number(it).map(Value::from)).collect()
            }
            (ParameterKind::Flag, _) => {
                let flag = |item| ["no", "yes"].iter().position(|word| *word == item).ok_or_else(unreadable);
                items.map(|item| flag(item).map(|index| json!(index == 1))).collect()
            }
            _ => Ok(items.map(Value::from).collect()),
        };
        values.map(Self::OneOf)
    }

    /// Writes the bound as `read` takes it.
    pub fn as_typed(&self) -> String {
        let word = |value: &Value| {
            value.as_bool().map_or_else(|| text::plain(value), |it| ["no", "yes"][usize::from(it)].into())
        };
        match self {
            Self::Range(low, high) => format!("{low}..{high}"),
            Self::OneOf(values) => text::list(values.iter().map(word)),
        }
    }

    fn in_words(&self, parameter: &Parameter) -> String {
        match self {
            Self::Range(low, high) => format!("{low} to {}", text::quantity(*high, &parameter.unit)),
            Self::OneOf(values) => values.iter().map(|it| show_value(parameter, it)).collect::<Vec<_>>().join(" or "),
        }
    }

    /// Returns the bound with its values in their standard form, and also the ends of its range or every value of its
    /// list.
    fn checked(self, name: &str, parameter: &Parameter) -> Result<(Self, Vec<Value>), PermitError> {
        let accept = |value: &Value| {
            accept_value(parameter, value)
                .map_err(|error| PermitError::Refused { name: name.into(), cause: error.to_string() })
        };
        match self {
            Self::Range(low, high) if low <= high => {
                let (high, low) = (accept(&json!(high))?, accept(&json!(low))?);
                Ok((self, if low == high { vec![low] } else { vec![low, high] }))
            }
            Self::Range(..) => Err(PermitError::Unreadable(name.into())),
            Self::OneOf(values) => {
                let values: Vec<Value> = values.iter().map(accept).collect::<Result<_, _>>()?;
                if values.is_empty() {
                    return Err(PermitError::NeedsValues(name.into()));
                }
                Ok((Self::OneOf(values.clone()), values))
            }
        }
    }

    fn allows(&self, value: &Value) -> bool {
        match self {
            Self::Range(low, high) => value.as_f64().is_some_and(|number| (*low..=*high).contains(&number)),
            Self::OneOf(values) => values.contains(value),
        }
    }
}

/// Reads the bounds that a person has typed for a saved protocol. Each comes with its parameter's name.
pub fn read_bounds<'a>(
    protocol: &str,
    typed: impl IntoIterator<Item = (&'a str, &'a str)>,
    target: &Target,
) -> Result<Bounds, PermitError> {
    let protocol = target.library.get(protocol).map_err(|error| PermitError::Protocol(error.to_string()))?;
    let parameters = protocol.parameters().map_err(|error| PermitError::Protocol(error.to_string()))?;
    let mut bounds = Bounds::new();
    for (name, typed) in typed {
        let parameter = parameters.get(name.trim()).ok_or_else(|| PermitError::NoSuchParameter(name.into()))?;
        if bounds.insert(name.trim().into(), Bound::read(name, typed, parameter)?).is_some() {
            return Err(PermitError::Twice(name.into()));
        }
    }
    Ok(bounds)
}

/// What the protocol does with other values than the lowest.
#[derive(Debug)]
pub struct Case {
    /// The values that differ, as in "distance 50 mm".
    pub values: String,
    /// The steps that differ, each in words. A step that comes several times is here once.
    pub steps: Vec<String>,
    pub step_count: usize,
    /// Why the permit would not run a job with these values, if it would not.
    pub refusal: Option<NotCovered>,
}

impl Case {
    pub fn heading(&self) -> String {
        match &self.refusal {
            Some(why) => format!("With {}, the permit does not run the job. {why}", self.values),
            None if self.steps.is_empty() => {
                format!("With {}: {}, none of them new.", self.values, text::count(self.step_count, "step"))
            }
            None => format!("With {}: {}, of which these differ.", self.values, text::count(self.step_count, "step")),
        }
    }
}

/// All that a permit covers.
#[derive(Debug)]
pub struct Coverage {
    /// The plan for the lowest values, which the approver is shown. Its target is the cell as it was then.
    pub example: Plan,
    /// A case for every other choice, for the other end of every range, and for all of those together.
    pub cases: Vec<Case>,
    /// The digest of the protocol, the bounds, and the protocols and poses that they name.
    pub digest: Digest,
    bounds: Bounds,
    protocol: Digest,
    shape: u64,
    /// The saved queues and the registry's poses that the permit relies on.
    files: BTreeSet<String>,
    poses: BTreeSet<String>,
}

impl Coverage {
    /// `name` is that of a saved queue. A parameter that `narrowed` leaves out gets its widest bound.
    pub fn of(name: &str, narrowed: &Bounds, target: &Target) -> Result<Self, PermitError> {
        let Target { library, cell, .. } = target;
        let protocol = library.get(name).map_err(|error| PermitError::Protocol(error.to_string()))?;
        let parameters = protocol.parameters().map_err(|error| PermitError::Protocol(error.to_string()))?;
        if let Some(stray) = narrowed.keys().find(|name| !parameters.contains_key(*name)) {
            return Err(PermitError::NoSuchParameter(stray.clone()));
        }
        let (mut bounds, mut values, mut highest, mut changes) =
            (Bounds::new(), Values::new(), Values::new(), Vec::new());
        for (name, parameter) in &parameters {
            let bound = narrowed.get(name).cloned().or_else(|| Bound::widest(parameter));
            let (bound, allowed) =
                bound.ok_or_else(|| PermitError::NeedsValues(name.clone()))?.checked(name, parameter)?;
            bounds.insert(name.clone(), bound);
            values.insert(name.clone(), allowed[0].clone());
            highest.extend(allowed[1..].last().map(|value| (name.clone(), value.clone())));
            changes.extend(allowed[1..].iter().map(|value| Values::from_iter([(name.clone(), value.clone())])));
        }
        if changes.len() > MOST_CASES {
            return Err(PermitError::TooManyChoices);
        }
        changes.extend((highest.len() > 1).then_some(highest));
        // A warning about the ledger or an unfinished run is about one moment, so it cannot be acknowledged in advance.
        let timeless = Target { unfinished: [].into(), ..target.clone() };
        let plan_with = |changed: &Values| {
            let values = values.clone().into_iter().chain(changed.clone()).collect();
            timeless.job_plan(protocol, &JobDetails { values, ..JobDetails::default() }, JobStart::default())
        };
        let example = plan_with(&Values::new());
        if example.digest.is_none() {
            let error = example.findings.iter().find(|finding| finding.severity == crate::steps::Severity::Error);
            return Err(PermitError::Faulty(error.map_or("It has no steps.".into(), Finding::to_string)));
        }
        let (mut files, mut poses) = (BTreeSet::new(), example.poses.keys().cloned().collect::<BTreeSet<_>>());
        // Any text could become the name of a protocol or a pose through a parameter, so every text counts.
        let (mut unread, mut texts) = (vec![json!(name), json!(bounds)], Vec::new());
        while let Some(value) = unread.pop() {
            match value {
                Value::Array(items) => unread.extend(items),
                Value::Object(fields) => unread.extend(fields.into_values()),
                Value::String(word) => {
                    if let Some(queue) = library.get(&word).ok().filter(|_| files.insert(word.clone())) {
                        unread.push(queue.to_json());
                        texts.push(queue.content_digest());
                    }
                    poses.extend(cell.poses.contains_key(&word).then_some(word));
                }
                _ => {}
            }
        }
        let joints: Vec<_> = poses.iter().map(|name| (name, cell.poses.get(name))).collect();
        let digest = Digest::of(&(example.digest, &bounds, texts, joints));
        let (protocol, shape) = (protocol.content_digest(), example.shape());
        let mut coverage = Self { example, cases: Vec::new(), digest, bounds, protocol, shape, files, poses };
        for changed in &changes {
            let words = changed.iter().map(|(name, value)| format!("{name} {}", show_value(&parameters[name], value)));
            coverage.cases.push(coverage.case(text::list(words), &plan_with(changed)));
        }
        Ok(coverage)
    }

    fn case(&self, values: String, plan: &Plan) -> Case {
        let refusal = self.covers(self.protocol, plan, plan.shape()).err();
        let content = |step: &PlannedStep| format!("{}{:?}", step.task.json.get(), step.on_failure);
        let mut shown: BTreeSet<String> = self.example.steps.iter().map(content).collect();
        let new = (0..plan.steps.len()).filter(|step| refusal.is_none() && shown.insert(content(&plan.steps[*step])));
        let in_words = |step| {
            let wording = describe_step(step, plan);
            let parts = [format!("{}  {}", plan.number(step), wording.title()), wording.detail()];
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
        };
        Case {
            values: crate::visible::in_row(&values),
            steps: new.map(in_words).collect(),
            step_count: plan.steps.len(),
            refusal,
        }
    }

    /// The bounds, as in "tag 1 to 10".
    pub fn bounds_in_words(&self) -> Vec<String> {
        let parameters = self.example.queue.parameters().unwrap_or_default();
        self.bounds.iter().map(|(name, bound)| format!("{name} {}", bound.in_words(&parameters[name]))).collect()
    }

    /// Names something that the permit relies on and that is no longer as it was.
    pub fn change_in(&self, now: &Target) -> Option<String> {
        let then = &self.example.target;
        let file = self.files.iter().find(|name| {
            !Arc::ptr_eq(&then.library, &now.library) && then.library.text_of(name) != now.library.text_of(name)
        });
        let pose = self.poses.iter().find(|name| then.cell.poses.get(*name) != now.cell.poses.get(*name));
        let is_changed = |station: &&Station| {
            let is_moved = |pose: &String| then.cell.poses.get(pose) != now.cell.poses.get(pose);
            !now.cell.stations.contains(station) || station.taught_poses().iter().any(is_moved)
        };
        let station = then.cell.stations.iter().find(is_changed).or(now.cell.stations.get(then.cell.stations.len()));
        let changed = file.map(|name| format!("The protocol {name}")).or(pose.map(|name| format!("The pose {name}")));
        changed.or(station.map(|it| format!("The station {}", it.name)))
    }

    /// `protocol` is the content digest of the queue that the plan was made from.
    pub fn covers(&self, protocol: Digest, plan: &Plan, shape: u64) -> Result<(), NotCovered> {
        if protocol != self.protocol {
            return Err(NotCovered::OtherProtocol);
        }
        let values = plan.queue.values_with_defaults(&plan.queue.parameters().unwrap_or_default());
        let is_within = |name: &str, bound: &Bound| values.get(name).is_some_and(|value| bound.allows(value));
        if let Some((name, _)) = self.bounds.iter().find(|(name, bound)| !is_within(name, bound)) {
            return Err(NotCovered::OutOfBounds(name.clone()));
        }
        if let Some(finding) = plan.findings.iter().find(|finding| !finding.is_among(&self.example.findings)) {
            return Err(NotCovered::NewFinding(finding.to_string()));
        }
        let is_covered = |pose: &String| self.poses.contains(pose) || !plan.target.cell.poses.contains_key(pose);
        let is_as_seen =
            shape == self.shape && plan.poses.keys().all(is_covered) && self.change_in(&plan.target).is_none();
        if is_as_seen { Ok(()) } else { Err(NotCovered::OtherSteps) }
    }
}

impl Queue {
    /// A digest of the queue that ignores its file's spacing, its parameters' values and its remembered sheet columns.
    pub fn content_digest(&self) -> Digest {
        let mut content = self.with_values(Values::new()).to_json();
        content.as_object_mut().map(|keys| keys.shift_remove(super::document::SHEET_COLUMNS));
        content.sort_all_objects();
        Digest::of(&content)
    }
}
