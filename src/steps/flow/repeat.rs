//! The step `repeat` holds other steps, which run a number of times or once for each value in a list.
//!
//! The queue's expander unrolls it, so the runner never sees one.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use super::{BODY, inner_steps, show_values};
use crate::{
    cell::Cell,
    steps::{
        FieldKind, Problem, RawStep, Runs, Step, Surroundings, Task, Unit, Ways, Wording,
        built_in::BuiltIn,
        form::Layout,
        given,
        problem::missing_field,
        words::{Title, usual_wording},
    },
    text, visible,
};

/// Run `tasks` several times: `count` times, or once for each value in `for_each`.
#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Repeat {
    #[schemars(range(min = 1))]
    pub count: Option<u32>,
    /// Lists of equal length by name, such as {"tag": [1, 2, 3]}. In `tasks`, the value "$tag" stands for each in turn.
    #[schemars(extend("x-kind" = "values"))]
    pub for_each: Option<IndexMap<String, Vec<Value>>>,
    /// Ends the repeat after a round if this holds. It has a check's fields, such as {"value": "mass", "at_least": 5}.
    #[schemars(title = "end early", extend("x-kind" = "test"))]
    pub until: Option<RawStep>,
    /// Steps of any type.
    #[schemars(extend("x-kind" = "steps"))]
    pub tasks: Vec<RawStep>,
}

impl Repeat {
    pub fn rounds(&self) -> usize {
        match (&self.for_each, self.count) {
            (Some(lists), _) => lists.values().next().map_or(0, Vec::len),
            (None, count) => count.unwrap_or(0) as usize,
        }
    }

    /// With `around`, the title gives the lists' values in their units, which depend on the cell.
    fn title_in(&self, around: Option<&Surroundings>) -> Title {
        let list = |(name, values): (&String, &Vec<Value>)| {
            let unit = around.and_then(|around| unit_of(&format!("${name}"), self.tasks.iter(), around));
            let in_unit =
                |it: &Value| unit.as_ref().zip(it.as_f64()).map_or(it.clone(), |(unit, it)| unit.show(it).into());
            let values: Vec<Value> = values.iter().map(in_unit).collect();
            format!("{name} {}", text::capped(show_values(&values), 2000))
        };
        let rounds = match &self.for_each {
            Some(lists) => format!("for {}", lists.iter().map(list).collect::<Vec<_>>().join(" with ")),
            None => text::count(self.rounds(), "time"),
        };
        let body = text::count(self.tasks.len(), "step");
        let until = self.until.as_ref().map(|_| " at most").unwrap_or_default();
        Title::new("Repeat", format!("{body} {rounds}{until}"), &["count", "for_each", "until", BODY])
    }

    /// Names a round by its value in the first list, as in "Sample 3". Rounds count from 1.
    pub fn heading(&self, round: usize) -> String {
        let first = self.for_each.iter().flatten().next();
        match first.and_then(|(name, values)| Some((name.as_str(), values.get(round - 1)?))) {
            Some(("tag" | "sample", Value::Number(tag))) => format!("Sample {tag}"),
            Some((name, Value::String(value))) => {
                format!("{} {}", text::capitalised(name), text::capped(value.clone(), 60))
            }
            _ => format!("Round {round}"),
        }
    }

    /// A new repeat of these steps, for the operator to adjust.
    pub fn around(steps: Vec<RawStep>) -> RawStep {
        serde_json::from_value(json!({"task_type": Self::NAME, "count": 2, "tasks": steps})).expect("an object")
    }
}

impl BuiltIn for Repeat {
    const NAME: &str = "repeat";
    const TITLE: &str = "Repeat";
    const IS_SENT: bool = false;

    fn layout(step: &RawStep) -> Layout {
        let all: &[(&str, &[&str])] = &[("Count", &["count"]), ("For each", &["for_each"])];
        let given = all.iter().rposition(|(_, fields)| given(step, fields[0]).is_some_and(|it| *it != json!([])));
        Layout { ways: Some(Ways { label: "repeat", all, given }), offers_more: false, ..Layout::showing(&["until"]) }
    }

    fn first_values(_: &Cell, _: &str) -> Value {
        json!({"count": 2, "tasks": []})
    }
}

impl Step for Repeat {
    fn runs(&self) -> Runs<'_> {
        Runs::AsRounds(self)
    }

    fn title(&self) -> Title {
        self.title_in(None)
    }

    fn wording(&self, task: &Task, surroundings: &Surroundings) -> Wording {
        let object = visible::in_row(&self.title_in(Some(surroundings)).object);
        Wording { object, ..usual_wording(task, surroundings) }
    }

    fn problems(&self) -> Vec<Problem> {
        vec![match (&self.for_each, self.count) {
            _ if self.tasks.is_empty() => missing_field("repeat", "a step in tasks"),
            (None, None) if self.until.is_some() => missing_field("repeat", "count, the most rounds that it may run"),
            (None, None) => missing_field("repeat", "count or for_each"),
            (Some(_), Some(_)) => Problem::error("repeat-conflict", "Give count or for_each, not both."),
            (Some(_), None) if self.rounds() == 0 => missing_field("repeat", "a value in for_each"),
            (Some(lists), None) if lists.values().any(|list| list.len() != self.rounds()) => {
                Problem::error("wrong-length", "The lists in for_each must be equally long.")
            }
            _ => return Vec::new(),
        }]
    }
}

/// The unit of the first field that this placeholder stands in, in the steps or in any repeat among them.
fn unit_of<'a>(placeholder: &str, mut steps: impl Iterator<Item = &'a RawStep>, around: &Surroundings) -> Option<Unit> {
    let Surroundings { cell, step_kind, .. } = around;
    steps.find_map(|step| {
        let kind = step_kind(step.get("task_type")?.as_str()?, cell)?;
        kind.fields.iter().find_map(|field| match (&field.kind, step.get(&field.name)?) {
            (FieldKind::Number { unit: Unit::Declared(_), .. }, value) if value == placeholder => {
                kind.unit_of(cell, step, &field.name, 0).map(|unit| Unit::Declared(unit.into()))
            }
            (FieldKind::Number { unit, .. }, value) if value == placeholder => Some(unit.clone()),
            (FieldKind::Cartesian, Value::Array(parts)) => parts
                .iter()
                .position(|it| it == placeholder)
                .map(|at| if at < 3 { Unit::Metres } else { Unit::Degrees }),
            (FieldKind::Steps, _) => unit_of(placeholder, Vec::from_iter(inner_steps(step)).into_iter(), around),
            _ => None,
        })
    })
}
