//! The offline planner understands these clauses for the orchestrator's steps.

use regex::Captures;

use super::rack::RACKS;
use crate::{
    cell::{Cell, NO_TOOL, Well},
    cell_kinds::Phrase,
    steps::patterns::{Rules, number},
};

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    MoveTo(String),
    MoveToTag(u32),
    MoveBy {
        direction: String,
        metres: f64,
    },
    /// Picks the sample at this tag or, if None, from where the last sample was placed.
    Pick(Option<u32>),
    /// Places the sample at this tag or, if None, back where the first sample came from.
    Place(Option<u32>),
    Grip(bool),
    LookFor(u32),
    ChangeTo(String),
    TakeTip(Well),
    Draw {
        fraction: Option<f64>,
        vial: Option<Well>,
    },
    Dispense {
        fraction: Option<f64>,
        vial: Option<Well>,
    },
    EjectTip,
}

static RULES: Rules<Action> = Rules::new(&[
    (r"(?:move|go) (?:by )?(?<n>NUMBER) ?(?<unit>mm|cm|m) (?<way>WAY)", move_by),
    (r"(?:move|go) (?<way>WAY) (?:by )?(?<n>NUMBER) ?(?<unit>mm|cm|m)", move_by),
    (r"(?:move|go|return)(?: back)? (?:to (?:the )?)?home", |_| Some(Action::MoveTo("home".into()))),
    (r"(?:move|go) to (?:the )?tag (?<tag>\d+)", |found| Some(Action::MoveToTag(tag(found)?))),
    (r"(?:move|go|return)(?: back)? to (?:the )?(?:pose )?(?<name>.+)", |found| {
        Some(Action::MoveTo(found["name"].into()))
    }),
    (r"(?:pick|take|get|fetch)(?: up)? (?:a |the )?tip (?:at |from )?(?<well>WELL)", |found| {
        Some(Action::TakeTip(well(found)?))
    }),
    (
        r"(?:pick|take|get|fetch)(?: up)? (?:sample|(?:it |the sample )?(?:up )?(?:at |from )?tag) (?<tag>\d+)",
        |found| Some(Action::Pick(Some(tag(found)?))),
    ),
    (r"pick (?:it|the sample) up(?: again)?|pick(?: up)? the sample", |_| Some(Action::Pick(None))),
    (r"(?:place|put)(?: it| the sample)?(?: down)? (?:at|on) tag (?<tag>\d+)", |found| {
        Some(Action::Place(Some(tag(found)?)))
    }),
    (r"(?:put (?:it|the sample) back|return (?:it|the sample))", |_| Some(Action::Place(None))),
    (r"grip|grasp|close (?:the )?gripper|(?:turn )?(?:the )?vacuum on", |_| Some(Action::Grip(true))),
    (r"release|let go|open (?:the )?gripper|(?:turn )?(?:the )?vacuum off", |_| Some(Action::Grip(false))),
    (r"(?:look for|find|scan|detect) tag (?<tag>\d+)", |found| Some(Action::LookFor(tag(found)?))),
    (r"dock (?:the )?tool", |_| Some(Action::ChangeTo(NO_TOOL.into()))),
    (r"(?:(?:change|switch|swap)(?: tools?)? to|load|fit) (?:the )?(?<name>\S+)(?: tool)?", |found| {
        Some(Action::ChangeTo(found["name"].into()))
    }),
    (r"(?:draw|aspirate|suck)(?: up)?(?: (?<n>NUMBER) ?%)?(?: from vial (?<well>WELL))?", |found| {
        Some(Action::Draw { fraction: number(found, -2), vial: well(found) })
    }),
    (r"(?:dispense|expel)(?: it| (?<n>NUMBER) ?%)?(?: into vial (?<well>WELL))?", |found| {
        Some(Action::Dispense { fraction: number(found, -2), vial: well(found) })
    }),
    (r"(?:eject|drop) (?:the )?tip", |_| Some(Action::EjectTip)),
]);

pub fn understand(clause: &str) -> Option<Action> {
    RULES.understand(clause)
}

/// The phrases suit any sample if their first pick names no tag.
pub fn suit_any_sample(phrases: &[Phrase]) -> bool {
    let picked_tag = |phrase: &Phrase| match phrase {
        Phrase::OfCellKind(clause) if let Some(Action::Pick(tag)) = understand(clause) => Some(tag),
        _ => None,
    };
    phrases.iter().find_map(picked_tag) == Some(None)
}

fn tag(found: &Captures) -> Option<u32> {
    found["tag"].parse().ok()
}

fn well(found: &Captures) -> Option<Well> {
    Well::from_label(found.name("well")?.as_str())
}

fn move_by(found: &Captures) -> Option<Action> {
    let shift = match found["unit"].to_lowercase().as_str() {
        "mm" => -3,
        "cm" => -2,
        _ => 0,
    };
    let direction = match found["way"].to_lowercase().trim_end_matches('s') {
        "back" => "backward".into(),
        way => way.into(),
    };
    Some(Action::MoveBy { direction, metres: number(found, shift)? })
}

pub const HELP: &str = "- `move to POSE`, `move to tag 30`, `move 20 mm up`
- `pick sample 3`, `place it at tag 30`, `put it back`
- `for samples 1 to 12: pick it up, place it at tag 30, pick it up, put it back`
- `grip`, `release`, `look for tag 3`
- `change to TOOL`, `dock the tool`
- `pick up tip A4`, `draw 40% from vial A2`, `dispense`, `eject the tip`
";

/// Requests that the planner understands in this cell.
pub fn examples(cell: &Cell) -> Vec<String> {
    let pose = cell.in_registry("home").or(cell.poses.keys().next().map(String::as_str));
    let tag =
        |stocked: bool, nth: usize| cell.stations.iter().find(|station| station.stocked == stocked)?.tags.get(nth);
    let has_racks = RACKS.iter().all(|key| cell.racks.contains_key(*key));
    let stocked = cell.stations.iter().find(|it| it.stocked).and_then(|it| it.tags.first().zip(it.tags.last()));
    let transfer = pose.zip(tag(true, 2)).zip(tag(false, 0));
    let examples = [
        transfer.map(|((pose, from), to)| format!("Move to {pose}, pick sample {from}, place it at tag {to}")),
        stocked.zip(tag(false, 0)).map(|((first, last), to)| {
            format!(
                "For samples {first} to {last}: pick it up, place it at tag {to}, wait 5 s, pick it up, put it back"
            )
        }),
        has_racks.then(|| "Pick up tip A1, draw 40% from vial A1".to_owned()),
        pose.map(|pose| format!("Move to {pose}, then move 20 mm backward")),
    ];
    examples.into_iter().flatten().collect()
}
