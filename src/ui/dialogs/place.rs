//! This dialog shows one place of the deck or one sample, and lets a person place, move, name or remove the sample.

use eframe::egui::{Grid, Popup, Ui};

use super::Next;
use crate::{
    deck::{Correction, Name, Place, Slot},
    messages::{CellAndLink, Command, HistoryQuery, LedgerReport},
    text,
    ui::{
        background::Fetched,
        style::{icon, theme::palette},
        view::View,
        widgets::{self, Button, from_right, muted, noted, plain, small, strong},
    },
};

const MOST_MOVES_SHOWN: usize = 12;

pub struct PlaceDialog {
    place: Option<Place>,
    /// The sample, if the dialog was opened on one that is at no known place.
    sample: Option<Name>,
    typed_name: String,
    typed_place: String,
    refusal: Option<String>,
    past: Fetched<u64, LedgerReport>,
}

impl PlaceDialog {
    pub fn new(place: Option<Place>, sample: Option<Name>) -> Self {
        let (typed_name, typed_place, refusal, past) = Default::default();
        Self { place, sample, typed_name, typed_place, refusal, past }
    }

    pub fn title(&self, view: &View) -> String {
        let place = self.place.as_ref().map(|it| text::capitalised(&it.label(&view.state.plan.target.cell.stations)));
        text::capped(place.or(self.sample.as_deref().map(Into::into)).unwrap_or("Place a sample".into()), 50)
    }

    pub(super) fn show(&mut self, ui: &mut Ui, view: &View) -> Next {
        let (ledger, cell) = (&view.state.cell.ledger, &view.state.plan.target.cell);
        let slot = self.place.as_ref().map(|place| ledger.deck.at(place));
        let correction = match (slot, self.sample.clone()) {
            (Some(Slot::Has(_)), None)
                if let Some(bin) = self.place.clone().filter(|it| it.capacity(&cell.stations) > 1) =>
            {
                self.for_bin(ui, view, bin)
            }
            (Some(Slot::Has(sample)), None) => self.for_sample(ui, view, sample),
            (_, Some(sample)) => self.for_sample(ui, view, &sample),
            _ => self.for_place(ui, view, slot),
        };
        match &self.refusal {
            Some(refusal) => noted(ui, icon::WARNING, palette(ui).error, small(refusal, palette(ui).error)),
            None => _ = muted(ui, "This moves nothing. It corrects the ledger, under your name."),
        }
        let Some(correction) = correction else { return Next::Stay };
        // The supervisor checks it too. This keeps the dialog open on a mistake.
        let is_listed = |name: &_| ledger.samples.contains_key(name);
        if let Err(refusal) = correction.check(&ledger.deck, cell, &cell.kind().own_places(), is_listed) {
            self.refusal = Some(refusal.to_string());
            return Next::Stay;
        }
        view.send(Command::Correct(correction));
        Next::Close
    }

    fn for_sample(&mut self, ui: &mut Ui, view: &View, sample: &Name) -> Option<Correction> {
        ui.label(strong(ui, &**sample));
        self.show_past(ui, view, sample);
        let rename = field_with_button(ui, &mut self.typed_name, "Another name", "Rename");
        let moved = self.ask_for_place(ui, view, "Move");
        let remove = Button::new("It has left the cell").clicked(ui);
        let sample = sample.clone();
        match (rename, moved) {
            (true, _) => Some(Correction::Rename { sample, to: self.typed_name.trim().into() }),
            (_, Some(place)) => Some(Correction::Put { sample, place }),
            _ => remove.then_some(Correction::Remove { sample }),
        }
    }

    /// A click on one of the samples turns the dialog to that sample.
    fn for_bin(&mut self, ui: &mut Ui, view: &View, place: Place) -> Option<Correction> {
        eframe::egui::ScrollArea::vertical().max_height(200.0).show(ui, |ui| {
            ui.horizontal_wrapped(|ui| {
                for sample in view.state.cell.ledger.deck.samples_at(&place) {
                    if Button::new(&text::capped(sample.to_string(), 30)).quiet().clicked(ui) {
                        self.sample = Some(sample.clone());
                    }
                }
            })
        });
        let is_put = field_with_button(ui, &mut self.typed_name, "The name of another sample that is here", "Place");
        if Button::new("It has been emptied").clicked(ui) {
            return Some(Correction::Clear { places: vec![place] });
        }
        is_put.then(|| Correction::Put { sample: self.typed_name.trim().into(), place })
    }

    fn for_place(&mut self, ui: &mut Ui, view: &View, slot: Option<&Slot>) -> Option<Correction> {
        let Some((place, slot)) = self.place.clone().zip(slot) else {
            widgets::text_field(ui, &mut self.typed_name, "The sample's name");
            let place = self.ask_for_place(ui, view, "Place")?;
            return Some(Correction::Put { sample: self.typed_name.trim().into(), place });
        };
        let mut correction = None;
        ui.label(match slot {
            Slot::Unknown => "The ledger does not know what is here.",
            Slot::Empty => "The ledger has nothing here.",
            _ => "It is in doubt what is here.",
        });
        ui.horizontal_wrapped(|ui| {
            for sample in slot.samples() {
                if Button::new(&format!("{} is here", text::capped(sample.to_string(), 30))).clicked(ui) {
                    correction = Some(Correction::Put { sample: sample.clone(), place: place.clone() });
                }
            }
            if *slot != Slot::Empty && Button::new("It is empty").clicked(ui) {
                correction = Some(Correction::Clear { places: vec![place.clone()] });
            }
            if *slot == Slot::Empty && Button::new("A new sample is here").clicked(ui) {
                correction = Some(Correction::Restock { places: vec![place.clone()] });
            }
        });
        let is_put = field_with_button(ui, &mut self.typed_name, "The name of a sample that is here", "Place");
        correction.or(is_put.then(|| Correction::Put { sample: self.typed_name.trim().into(), place }))
    }

    /// A place can be typed, since a cell may have places that its file does not list.
    fn ask_for_place(&mut self, ui: &mut Ui, view: &View, verb: &str) -> Option<Place> {
        let cell = &view.state.plan.target.cell;
        let deck = &view.state.cell.ledger.deck;
        let has_room = |place: &Place| {
            !matches!(deck.at(place), Slot::Has(_)) || deck.samples_at(place).count() < place.capacity(&cell.stations)
        };
        let row = ui.horizontal(|ui| {
            from_right(ui, |ui| {
                let is_clicked = Button::new(verb).enabled(!self.typed_place.trim().is_empty()).clicked(ui);
                Popup::menu(&ui.add(Button::icon_only(icon::UNFOLDED, "Choose a free place"))).show(|ui| {
                    let places = [Place::Gripper].into_iter().chain(cell.stations.iter().flat_map(Place::all_of));
                    eframe::egui::ScrollArea::vertical().max_height(320.0).show(ui, |ui| {
                        for place in places.filter(|it| has_room(it)) {
                            if ui.button(plain(place.label(&cell.stations))).clicked() {
                                self.typed_place = place.to_string();
                            }
                        }
                    });
                });
                widgets::text_field(ui, &mut self.typed_place, "Where it is, as in tag 7");
                is_clicked
            })
        });
        row.inner.then(|| Place::in_cell(self.typed_place.trim(), cell))
    }

    fn show_past(&mut self, ui: &mut Ui, view: &View, sample: &Name) {
        let query = Command::ReadHistory(HistoryQuery::Ledger(CellAndLink::of(&view.state.plan.target)));
        let past = self.past.get(view, view.state.history_revision, query);
        let Some(Ok(LedgerReport { moves, .. })) = past.as_deref() else { return };
        let own: Vec<_> = moves.iter().filter(|it| it.sample == *sample).collect();
        Grid::new("past places").num_columns(2).min_row_height(0.0).spacing([16.0, 3.0]).show(ui, |ui| {
            for past in &own[own.len().saturating_sub(MOST_MOVES_SHOWN)..] {
                muted(ui, text::local_time(&past.at));
                ui.label(small(text::capped(past.place.clone(), 60), palette(ui).text));
                ui.end_row();
            }
        });
    }
}

/// Returns whether the button was clicked.
fn field_with_button(ui: &mut Ui, text: &mut String, hint: &str, verb: &str) -> bool {
    let row = ui.horizontal(|ui| {
        from_right(ui, |ui| {
            let is_clicked = Button::new(verb).enabled(!text.trim().is_empty()).clicked(ui);
            widgets::text_field(ui, text, hint);
            is_clicked
        })
    });
    row.inner
}
