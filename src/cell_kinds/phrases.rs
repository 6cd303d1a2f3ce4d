//! The offline planner and the palette turn clauses such as "place it on the hotplate" into steps.

use regex::Captures;
use serde_json::{Value, json};

use super::step_kind;
use crate::{
    cell::{Cell, Direction},
    deck::Place,
    steps::{
        declared, flow,
        patterns::{Rules, number},
    },
};

/// What one clause asks for. A place that is None follows from the clauses before it.
#[derive(Debug, Clone, PartialEq)]
pub enum Phrase {
    Step(Value),
    MoveTo(String),
    Shift(Direction, f64),
    Pick(Option<String>),
    PutDown(Option<String>),
    Transfer(Option<String>, String),
}

/// Why clauses that were understood still give no steps, in words for the operator.
#[derive(Debug, thiserror::Error)]
pub enum PhraseError {
    #[error("I do not know where to pick it up. Name a place.")]
    NowhereToPick,
    #[error("I do not know where it came from. Name a place.")]
    NowhereToReturn,
    #[error("This cell has no place “{0}”.")]
    UnknownPlace(String),
    #[error("This cell has no such move.")]
    ImpossibleMove,
}

static RULES: Rules<Phrase> = Rules::new(&[
    (r"(?:move|go) (?:by )?(?<n>NUMBER) ?(?<unit>mm|cm) (?<way>WAY)", shift),
    (r"(?:move|go|return)(?: back)? (?:to (?:the )?)?home", |_| Some(Phrase::MoveTo("home".into()))),
    (r"(?:move|go) to (?:the )?(?:pose )?(?<it>.+)", |found| Some(Phrase::MoveTo(found["it"].into()))),
    (r"(?:transfer|move|take) (?:it|(?<it>.+)) to (?<to>.+)", |found| {
        Some(Phrase::Transfer(named(found), found["to"].into()))
    }),
    (r"pick (?:it|the sample) up(?: again)?|pick(?: up)? the sample", |_| Some(Phrase::Pick(None))),
    (r"pick(?: up)? (?<it>.+)", |found| Some(Phrase::Pick(named(found)))),
    (r"put (?:it|the sample) back", |_| Some(Phrase::PutDown(None))),
    (r"(?:place|put)(?: it| the sample)? (?:at|on|in) (?<it>.+)", |found| Some(Phrase::PutDown(named(found)))),
]);

fn named(found: &Captures) -> Option<String> {
    Some(found.name("it")?.as_str().into())
}

fn shift(found: &Captures) -> Option<Phrase> {
    let way = found["way"].to_lowercase();
    let direction = Direction::WORDS.into_iter().find(|it| it.to_string().starts_with(way.trim_end_matches('s')))?;
    Some(Phrase::Shift(direction, number(found, if found["unit"].eq_ignore_ascii_case("mm") { -3 } else { -2 })?))
}

const EACH_PLACE: &str = "$sample_place";

/// Sample 3 lies at tag 3.
fn spoken_tag(spoken: &str) -> Option<u32> {
    let words = spoken.to_lowercase();
    words.strip_prefix("sample ").or(words.strip_prefix("tag "))?.parse().ok()
}

/// A pick or a place. A tag need not belong to a station, so it gets the cell's own step.
fn visit(spoken: &str, takes: bool, cell: &Cell) -> Result<Value, PhraseError> {
    if let Some(Ok([part])) =
        spoken_tag(spoken).map(|tag| cell.kind().visit(cell, &Place::Tag(tag), takes)).as_ref().map(|it| it.as_deref())
    {
        return Ok(part.task.values().into());
    }
    let name = if spoken == EACH_PLACE { spoken.into() } else { place(spoken, cell)? };
    Ok(if takes { json!({"task_type": "pick", "from": name}) } else { json!({"task_type": "place", "to": name}) })
}

/// The cell's name for a spoken place.
fn place(spoken: &str, cell: &Cell) -> Result<String, PhraseError> {
    let words = spoken.to_lowercase();
    let words = words.trim_start_matches("the ");

    let at_station =
        |tag| cell.stations.iter().find_map(|it| Some(it.place_name(it.tags.iter().position(|own| *own == tag)?)));
    let name = match spoken_tag(words) {
        Some(tag) => at_station(tag).or(Place::find(&format!("tag {tag}"), cell).map(|it| it.to_string())),
        None => Place::names_in(cell).find(|name| name.eq_ignore_ascii_case(words)),
    };
    name.ok_or_else(|| PhraseError::UnknownPlace(spoken.into()))
}

impl Phrase {
    pub fn understand(clause: &str, cell: &Cell) -> Option<Self> {
        let is_possible = |phrase: &Self| match phrase {
            Self::Pick(_) | Self::PutDown(_) | Self::Transfer(..) => carries(cell),
            _ => cell.has_orchestrator || cell.arm_settings.is_some(),
        };
        let step = declared::understand(clause, cell).or_else(|| flow::PHRASES.understand(clause));
        step.map(Self::Step).or_else(|| RULES.understand(clause).filter(is_possible))
    }

    pub fn is_declared(clause: &str, cell: &Cell) -> bool {
        declared::understand(clause, cell).is_some()
    }

    /// The steps for these phrases. With `samples`, they are one repeat, whose first pick takes each sample in turn.
    pub fn steps(phrases: &[Self], samples: Option<Vec<u32>>, cell: &Cell) -> Result<Vec<Value>, PhraseError> {
        let (mut origin, mut left_at) = (None, samples.as_ref().map(|_| EACH_PLACE.to_owned()));
        let given = |spoken: &Option<String>| spoken.as_ref().map(|it| place(it, cell)).transpose();
        let mut step = |phrase: &Self| match phrase {
            Self::Step(step) => Ok(step.clone()),
            Self::MoveTo(spoken) => {
                let pose =
                    cell.poses.keys().find(|it| it.replace('_', " ").eq_ignore_ascii_case(&spoken.replace('_', " ")));
                cell.kind()
                    .move_to_pose(cell, pose.unwrap_or(spoken))
                    .map(Value::from)
                    .ok_or(PhraseError::ImpossibleMove)
            }
            Self::Shift(way, metres) => {
                cell.kind().jog(cell, *way, *metres).map(Value::from).ok_or(PhraseError::ImpossibleMove)
            }
            Self::Pick(from) => {
                let from = from.clone().or(left_at.clone()).ok_or(PhraseError::NowhereToPick)?;
                origin.get_or_insert(from.clone());
                visit(&from, true, cell)
            }
            Self::PutDown(to) => {
                let to = to.clone().or_else(|| origin.take()).ok_or(PhraseError::NowhereToReturn)?;
                visit(left_at.insert(to), false, cell)
            }
            Self::Transfer(from, to) => {
                let mut step = json!({"task_type": "transfer"});
                given(from)?.into_iter().for_each(|from| step["from"] = from.into());
                step["to"] = json!(left_at.insert(place(to, cell)?));
                Ok(step)
            }
        };
        let steps = phrases.iter().map(&mut step).collect::<Result<Vec<_>, _>>()?;
        let Some(samples) = samples else { return Ok(steps) };
        let places = samples.iter().map(|it| place(&format!("sample {it}"), cell)).collect::<Result<Vec<_>, _>>()?;
        Ok(vec![json!({"task_type": "repeat", "for_each": {"sample_place": places}, "tasks": steps})])
    }
}

fn carries(cell: &Cell) -> bool {
    ["transfer", "pick", "place"]
        .iter()
        .all(|name| step_kind(name, cell).is_some() && !cell.declared.contains_key(*name))
}

fn station_examples(cell: &Cell) -> Vec<String> {
    let station = |is_stocked| cell.stations.iter().find(|it| it.stocked == is_stocked && carries(cell));
    let Some((rack, other)) = station(true).zip(station(false)) else { return Vec::new() };
    let (start, to) = (cell.in_registry("home").map_or("Pick", |_| "Move to home, pick"), &other.name);
    match &rack.tags[..] {
        [first, _, third, .., last] => vec![
            format!("{start} sample {third}, place it on the {to}"),
            format!(
                "For samples {first} to {last}: pick it up, place it on the {to}, wait 5 s, pick it up, put it back"
            ),
        ],
        _ => vec![format!("Transfer {0} to {to}, then move it to {0}", rack.place_name(0))],
    }
}

/// A list in Markdown of the clauses that are understood in this cell.
pub fn phrase_help(cell: &Cell) -> String {
    let moves = Phrase::understand("move to home", cell).is_some_and(|it| matches!(it, Phrase::MoveTo(_)));
    let examples = station_examples(cell).into_iter().chain(moves.then(|| "move to POSE`, `move 20 mm up".into()));
    let own: String = examples.chain(declared::examples(cell)).map(|example| format!("- `{example}`\n")).collect();
    own + flow::HELP
}

/// Whole requests that are understood in this cell.
pub fn example_requests(cell: &Cell) -> Vec<String> {
    station_examples(cell).into_iter().chain(declared::examples(cell).take(4)).collect()
}
