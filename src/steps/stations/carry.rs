//! The steps `transfer`, `pick` and `place` carry a sample between places.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use super::{Errand, NOTHING_GRIPPED};
use crate::{
    cell::Cell,
    deck::Place,
    steps::{Field, RawStep, Runs, Step, built_in::BuiltIn, field::PlaceName, form::Layout, words::Title},
};

/// The second is a camera's error, which comes before the arm has gone to the place.
const HARMLESS: &[&str] = &[NOTHING_GRIPPED, "DETECTION_FAILED"];

/// Take a sample from one place to another.
#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Transfer {
    /// A place, such as "rack B3". Without it: where the job's sample is.
    from: Option<PlaceName>,
    /// A place, or a station for its first free place.
    to: PlaceName,
}

/// Pick a sample up.
#[skip_serializing_none]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct Pick {
    /// A place. Without it: where the job's sample is.
    from: Option<PlaceName>,
}

/// Put the held sample down.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
pub struct PutDown {
    /// A place, or a station for its first free place.
    to: PlaceName,
}

/// Wraps steps in a repeat over all the places of a station. That is the first of several places from which they pick.
pub fn for_each_place(steps: &[RawStep], cell: &Cell) -> Option<RawStep> {
    let place = |value: &Value| Place::find(value.as_str()?, cell);
    let has_several = |from: &Place| from.station(&cell.stations).is_some_and(|station| station.size() > 1);
    let is_carrying = |step: &RawStep| {
        [Transfer::NAME, Pick::NAME, PutDown::NAME]
            .iter()
            .any(|name| step.get("task_type").is_some_and(|it| it == name))
    };
    let from =
        steps.iter().filter(|step| is_carrying(step)).filter_map(|step| place(step.get("from")?)).find(has_several)?;
    let (station, mut steps) = (from.station(&cell.stations)?, steps.to_vec());
    let values = steps.iter_mut().filter(|step| is_carrying(step)).flat_map(|step| step.values_mut());
    values.filter(|value| place(value).as_ref() == Some(&from)).for_each(|value| *value = "$from".into());
    let places = Vec::from_iter((0..station.size()).map(|index| station.place_name(index)));
    json!({"task_type": "repeat", "for_each": {"from": places}, "tasks": steps}).as_object().cloned()
}

fn adjust(field: &mut Field) {
    field.hint = Some(match field.name.as_str() {
        "from" => "If it is not set, the step picks wherever the job's sample is.",
        _ => "A station stands for its first free place.",
    });
}

fn name(place: &Option<PlaceName>) -> Option<&str> {
    place.as_ref().map(|place| place.0.as_str())
}

impl BuiltIn for Transfer {
    const NAME: &str = "transfer";
    const TITLE: &str = "Transfer";
    const IS_SENT: bool = false;
    const CAN_RECOVER: bool = true;

    fn adjust(field: &mut Field) {
        adjust(field);
    }

    fn layout(_: &RawStep) -> Layout {
        Layout::showing(&["from", "to"])
    }
}

impl Step for Transfer {
    fn runs(&self) -> Runs<'_> {
        Runs::AsErrand(Errand::Carry { from: Some(name(&self.from)), to: Some(&self.to.0) })
    }

    fn title(&self) -> Title {
        Title::new(
            Self::TITLE,
            format!("{} to {}", name(&self.from).unwrap_or("the sample"), self.to.0),
            &["from", "to"],
        )
    }

    fn harmless_errors(&self) -> &'static [&'static str] {
        HARMLESS
    }
}

impl BuiltIn for Pick {
    const NAME: &str = "pick";
    const TITLE: &str = "Pick";
    const IS_SENT: bool = false;
    const CAN_RECOVER: bool = true;

    fn adjust(field: &mut Field) {
        adjust(field);
    }

    fn layout(_: &RawStep) -> Layout {
        Layout::showing(&["from"])
    }
}

impl Step for Pick {
    fn runs(&self) -> Runs<'_> {
        Runs::AsErrand(Errand::Carry { from: Some(name(&self.from)), to: None })
    }

    fn title(&self) -> Title {
        Title::new(Self::TITLE, name(&self.from).map_or("the sample".into(), |from| format!("from {from}")), &["from"])
    }

    fn harmless_errors(&self) -> &'static [&'static str] {
        HARMLESS
    }
}

impl BuiltIn for PutDown {
    const NAME: &str = "place";
    const TITLE: &str = "Place";
    const IS_SENT: bool = false;

    fn adjust(field: &mut Field) {
        adjust(field);
    }
}

impl Step for PutDown {
    fn runs(&self) -> Runs<'_> {
        Runs::AsErrand(Errand::Carry { from: None, to: Some(&self.to.0) })
    }

    fn title(&self) -> Title {
        Title::new(Self::TITLE, format!("at {}", self.to.0), &["to"])
    }
}
