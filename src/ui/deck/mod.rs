//! The Deck tab draws what the ledger believes: the sample at each place and the used wells of each rack, either now or
//! after the selected step. A click opens the way to correct it.

mod grid;
mod questions;
mod rack;
mod tile;

use std::sync::Arc;

pub use self::questions::Question;
use eframe::egui::Ui;

use self::tile::{Tile, tile_grid, tiles};
use super::{
    background::Computed,
    dialogs::Dialog,
    style::{
        icon,
        theme::{CONTROL_HEIGHT, palette},
    },
    view::View,
    widgets::{self, Button, from_right, muted, small},
};
use crate::{
    cell::Cell,
    deck::{Correction, Deck, Grip, Place, Slot, Whereabouts},
    messages::{Command, LOST_TRACK, Ledger},
    queue::Digest,
    text,
};

#[derive(Default)]
pub struct DeckPane {
    /// Whether the operator has chosen to see the present although a step is selected.
    stays_with_now: bool,
    prediction: Computed<PredictionKey, Arc<Deck>>,
}

/// The draft's revision and digest, the first and the last step that are taken to run, and the deck that they start
/// from.
type PredictionKey = (u64, Option<Digest>, [usize; 2], Arc<Deck>);

/// The deck that is drawn, and what it is compared with.
struct Shown<'a> {
    deck: &'a Deck,
    ledger: &'a Ledger,
    cell: &'a Cell,
    /// Only the present can be corrected.
    is_now: bool,
}

impl DeckPane {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View) {
        let state = view.state.clone();
        let (plan, ledger) = (&state.plan, &state.cell.ledger);
        let next = state.run_of_draft().filter(|run| run.ending.is_none()).map_or(0, |run| run.completed);
        let step = view.selected_step().filter(|step| *step >= next && !view.jobs_are_shown());
        self.choose_time(ui, step.map(|step| plan.number(step)));
        let deck = match step.filter(|_| !self.stays_with_now) {
            Some(step) => {
                let key = (state.draft.revision, plan.digest, [next, step], ledger.deck.clone());
                let predict = || {
                    let (plan, deck) = (plan.clone(), ledger.deck.clone());
                    move || Arc::new(plan.deck_before(step + 1, next, &deck))
                };
                let Some(deck) = self.prediction.get(view, key, predict) else { return };
                muted(ui, "This is how the plan would leave it. What changes is outlined.");
                Some(deck.clone())
            }
            None => {
                muted(ui, "The cell cannot see, so this is a belief. Click anything that is wrong to correct it.");
                None
            }
        };
        view.disable_if_watching(ui);
        let shown = Shown {
            deck: deck.as_ref().unwrap_or(&ledger.deck),
            ledger,
            cell: &plan.target.cell,
            is_now: deck.is_none(),
        };
        if shown.deck.has_lost_track() {
            widgets::noted(ui, icon::QUESTION, palette(ui).warning, small(LOST_TRACK, palette(ui).warning));
            if shown.is_now && Button::new("I have looked: this is right").clicked(ui) {
                view.send(Command::Correct(Correction::Confirm));
            }
        }
        places(ui, view, &shown);
        tip(ui, view, &shown);
        for (name, size) in &shown.cell.grids {
            rack::show(ui, view, &shown, name, *size);
        }
    }

    fn choose_time(&mut self, ui: &mut Ui, step_number: Option<String>) {
        let Some(number) = step_number else { return };
        let (later, accent) = (format!("After step {number}"), palette(ui).accent);
        widgets::segments(ui, |ui| {
            for (label, is_now) in [("Now", true), (&later, false)] {
                if widgets::segment(ui, label, label, (self.stays_with_now == is_now).then_some(accent)) {
                    self.stays_with_now = is_now;
                }
            }
        });
    }
}

/// Draws a heading with room for a button on its right. Returns whether that was clicked.
fn heading(ui: &mut Ui, title: &str, detail: &str, button: Option<Button>) -> bool {
    let row = ui.horizontal(|ui| {
        ui.set_min_height(CONTROL_HEIGHT);
        ui.label(widgets::strong(ui, text::capitalised(&text::capped(title.replace('_', " "), 40))));
        muted(ui, detail);
        from_right(ui, |ui| button.is_some_and(|button| button.clicked(ui)))
    });
    row.inner
}

fn places(ui: &mut Ui, view: &mut View, shown: &Shown) {
    let stations = &shown.cell.stations;
    let overstays: Vec<_> = shown.ledger.stays(stations).filter(|stay| stay.sample.has_overstayed).collect();
    let tile = |place: Place, label: String| {
        let (slot, now) = (shown.deck.at(&place), shown.ledger.deck.at(&place));
        let has_overstayed = shown.is_now && overstays.iter().any(|stay| slot.samples().any(|it| it == stay.name));
        // The ledger does not count a supply, so it cannot say that one is empty.
        let is_supply = place.is_supply(stations);
        let shown_slot = if is_supply && *slot == Slot::Empty { Slot::Unknown } else { slot.clone() };
        let label = match place.capacity(stations) {
            _ if label.is_empty() => label,
            _ if is_supply => format!("{label} · a supply"),
            1 => label,
            most => format!("{label} · {} of {most}", shown.deck.samples_at(&place).count()),
        };
        Tile {
            name: place.label(stations),
            label,
            slot: shown_slot,
            has_changed: slot != now,
            has_overstayed,
            is_assumed_full: place.begins_full(stations),
            place,
        }
    };
    let (racks, single): (Vec<_>, Vec<_>) = stations.iter().partition(|station| station.size() > 1);
    let single = single.iter().flat_map(|it| Place::all_of(it).into_iter().map(|place| tile(place, it.name.clone())));
    let mut clicked = tiles(ui, shown.is_now, [tile(Place::Gripper, "gripper".into())].into_iter().chain(single));
    for station in racks {
        let (places, label) = (Place::all_of(station), format!("Restock the {}", station.name));
        let is_known = places.iter().any(|place| *shown.deck.at(place) != Slot::Unknown);
        if heading(
            ui,
            &station.name,
            "",
            (shown.is_now && is_known && (station.stocked || !station.tags.is_empty()))
                .then(|| Button::new(&label).quiet()),
        ) {
            view.send(Command::Correct(Correction::Restock { places }));
        }
        let own = Place::all_of(station).into_iter();
        clicked = clicked.or(match station.grid {
            Some(size) => {
                tile_grid(ui, shown.is_now, size, &Vec::from_iter(own.map(|place| tile(place, String::new()))))
            }
            None => tiles(ui, shown.is_now, own.map(|place| tile(place.clone(), place.to_string()))),
        });
    }
    let is_other = |(place, slot): &(&Place, &Slot)| {
        **place != Place::Gripper && place.station(stations).is_none() && **slot != Slot::Empty
    };
    let others: Vec<_> = shown.deck.places().filter(is_other).map(|(it, _)| tile(it.clone(), it.to_string())).collect();
    if !others.is_empty() {
        heading(ui, "Other places", "", None);
        clicked = clicked.or(tiles(ui, shown.is_now, others));
    }
    if let Some(place) = clicked {
        view.dialog = Some(Dialog::place(Some(place), None));
    }
    if shown.is_now {
        unplaced(ui, view, shown.ledger);
    }
}

fn unplaced(ui: &mut Ui, view: &mut View, ledger: &Ledger) {
    ui.horizontal_wrapped(|ui| {
        for (name, _) in ledger.samples.iter().filter(|(_, sample)| sample.whereabouts == Whereabouts::Unknown) {
            let label = format!("{} is at no known place", text::capped(name.to_string(), 30));
            if Button::new(&label).icon(icon::QUESTION).clicked(ui) {
                view.dialog = Some(Dialog::place(None, Some(name.clone())));
            }
        }
        if Button::new("Place a sample…").icon(icon::ADD).quiet().clicked(ui) {
            view.dialog = Some(Dialog::place(None, None));
        }
    });
}

fn tip(ui: &mut Ui, view: &View, shown: &Shown) {
    let kind = view.state.plan.target.cell.kind();
    let Some((tool, grip)) = shown.deck.tip().filter(|(tool, _)| kind.takes_tips(tool)) else { return };
    let (colours, is_on) = (palette(ui), grip == Grip::Holding);
    let (words, colour) = match grip {
        Grip::Holding => (format!("A tip is on the {tool}."), colours.text),
        Grip::Empty => (format!("No tip is on the {tool}."), colours.text),
        Grip::InDoubt | Grip::Unknown => (format!("A tip may be on the {tool}."), colours.warning),
    };
    ui.horizontal(|ui| {
        ui.set_min_height(CONTROL_HEIGHT);
        ui.label(small(words, colour));
        let button = Button::new(if is_on { "It is off" } else { "One is on" }).quiet();
        if shown.is_now && from_right(ui, |ui| button.clicked(ui)) {
            view.send(Command::Correct(Correction::SetTip { tool: tool.clone(), is_on: !is_on }));
        }
    });
}
