//! Two answers are alike if the same things happen, however their steps are written: the same samples go to the same
//! places, with the same waits, limits and values, and the simulator ends in the same state.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    deck::{Handling, Slot},
    messages::Snapshot,
    motion::{TipMove, TipTarget},
    queue::{Plan, PlannedStep},
    steps::{Runs, STEP_LISTS},
    text,
};

#[derive(Debug, Clone, PartialEq)]
enum Event {
    GoesTo(String),
    Waits(f64),
    Other(String),
}

/// What the plans do, in order, on both sides of each branch.
#[derive(Default)]
pub struct Events {
    events: Vec<Event>,
    end: String,
}

impl Event {
    fn of(step: &PlannedStep, plan: &Plan) -> Vec<Self> {
        let (cell, task) = (&plan.target.cell, &step.task);
        let handled = |handling: &Handling| match handling {
            Handling::Takes { from: place, .. } | Handling::Grasps(Some(place)) => {
                Some(format!("picks at {}", place.label(&cell.stations)))
            }
            Handling::Puts(place) | Handling::Releases(Some(place)) => {
                Some(format!("places at {}", place.label(&cell.stations)))
            }
            Handling::Uses { rack, well, .. } => Some(format!("uses {rack} {well}")),
            _ => None,
        };
        let handlings = Vec::from_iter(step.handlings.iter().filter_map(handled).map(Self::Other));
        if !handlings.is_empty() || step.visit.is_some() {
            return handlings;
        }
        vec![match (task.step.runs(), task.step.tip_move(), task.step.end_pose()) {
            (Runs::AsWait { seconds, .. }, ..) => Self::Waits(seconds),
            (Runs::AsQuestion(_), ..) => Self::Other("asks the operator".into()),
            (_, Some(TipMove { target: TipTarget::Relative(by), .. }), _) => {
                Self::Other(format!("moves {}", text::way(by)))
            }
            (_, _, Some(pose)) if ["move", "moveto"].contains(&task.kind_name()) => {
                Self::GoesTo(match plan.poses.get(pose) {
                    own if own == cell.poses.get(pose) => pose.into(),
                    own => format!("{pose} as {}", json!(own)),
                })
            }
            _ => {
                let mut fields = task.values();
                let is_default = |name: &str, value: &Value| task.field(name).is_some_and(|it| it.is_default(value));
                fields.retain(|name, value| {
                    *value != "" && !is_default(name, value) && !STEP_LISTS.contains(&name.as_str())
                });
                fields.values_mut().filter(|it| it.is_number()).for_each(|value| *value = json!(value.as_f64()));
                fields.sort_keys();
                Self::Other(format!("does {}", Value::Object(fields)))
            }
        }]
    }

    fn in_words(event: Option<&Self>) -> String {
        match event {
            Some(Self::GoesTo(pose)) => format!("goes to {pose}"),
            Some(Self::Waits(seconds)) => format!("waits {seconds} s"),
            Some(Self::Other(words)) => words.clone(),
            None => "ends".into(),
        }
    }
}

impl Events {
    pub fn of(plans: &[Arc<Plan>]) -> Self {
        let mut events = Vec::new();
        for plan in plans {
            for (index, step) in plan.steps.iter().enumerate() {
                events.extend(plan.begins_else(index).then(|| Event::Other("otherwise".into())));
                for event in Event::of(step, plan) {
                    match (events.last_mut(), event) {
                        (Some(Event::Waits(earlier)), Event::Waits(more)) => *earlier += more,
                        (Some(Event::GoesTo(earlier)), Event::GoesTo(same)) if *earlier == same => {}
                        (_, event) => events.push(event),
                    }
                }
            }
        }
        Self { events, end: String::new() }
    }

    /// Notes the simulator's state after the run. The samples' names depend on how they were queued, so they do not count.
    pub fn end_with(&mut self, state: &Snapshot) {
        let full = state.cell.ledger.deck.places().filter(|(_, slot)| matches!(slot, Slot::Has(_)));
        let places = text::list(full.map(|(place, _)| place.label(&state.plan.target.cell.stations)));
        self.end = format!("the tool {} and samples at [{places}]", state.cell.tool().unwrap_or_default());
    }

    /// The first way in which these events differ from the right ones. While the arm handles something, a move to a
    /// taught pose changes nothing about the outcome, so such a move may be added unless the answer must be `exact`.
    pub fn difference_from(&self, right: &Self, exact: bool) -> Option<String> {
        let handles = |event: &Event| matches!(event, Event::Other(it) if ["picks", "places", "uses"].iter().any(|verb| it.starts_with(verb)));
        let is_lenient = !exact && right.events.iter().any(handles);
        let ends_at_pose = matches!(right.events.last(), Some(Event::GoesTo(_)));
        let mut due = right.events.iter().peekable();
        for (event, number) in self.events.iter().map(Some).chain([None]).zip(1..) {
            let is_harmless = matches!(event, Some(Event::GoesTo(pose)) if !pose.contains(" as "))
                && (due.peek().is_some() || !ends_at_pose);
            if due.peek().copied() == event {
                due.next();
            } else if !(is_lenient && is_harmless) {
                let [given, due] = [event, due.peek().copied()].map(Event::in_words);
                return Some(format!("As action {number} it {given}, where the right answer {due}."));
            }
        }
        let has_run = !self.end.is_empty();
        (has_run && self.end != right.end)
            .then(|| format!("It ends with {}, and should end with {}.", self.end, right.end))
    }
}
