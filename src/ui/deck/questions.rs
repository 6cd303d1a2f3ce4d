//! After a failure, the window turns the ledger's doubts into questions about what a person can see. Each answer is a
//! correction, and the next question comes from what is still in doubt.

use eframe::egui::{Label, Ui};

use crate::{
    deck::{Correction, WellState, Whereabouts},
    messages::{Command, Snapshot},
    ui::{
        style::{icon, theme::palette},
        view::View,
        widgets::{Button, from_left, from_right, glyph, has_been_on_screen, strong},
    },
};

const MOST_WELLS_ASKED: usize = 4;

pub struct Question {
    words: String,
    yes: Correction,
    no: Correction,
}

impl Question {
    /// The gripper sorts before every other place, so it is asked about first. It is also the easiest to see.
    pub fn next(state: &Snapshot) -> Option<Self> {
        let (ledger, stations) = (&state.cell.ledger, &state.plan.target.cell.stations);
        let in_doubt = ledger.samples.iter().filter(|(_, it)| matches!(it.whereabouts, Whereabouts::InDoubt(_)));
        let places = in_doubt.filter_map(|(sample, it)| Some((it.whereabouts.places().first()?, sample)));
        let of_sample = places.min().map(|(place, sample)| Self {
            words: format!("Is {sample} {}?", place.phrase(stations)),
            yes: Correction::Put { sample: sample.clone(), place: place.clone() },
            no: Correction::NotAt { sample: sample.clone(), place: place.clone() },
        });
        let of_tip = ledger.deck.tip_in_doubt().map(|tool| {
            let tip = |is_on| Correction::SetTip { tool: tool.clone(), is_on };
            Self { words: format!("Is a tip on the {tool}?"), yes: tip(true), no: tip(false) }
        });
        // A rack that the cell file has lost cannot be corrected, so a question about it could never be answered.
        let grids = &state.plan.target.cell.grids;
        let of_well = grids.iter().find_map(|(rack, size)| {
            // A whole rack in doubt is quicker to put right in the Deck tab.
            let wells: Vec<_> = ledger.deck.wells(rack, WellState::InDoubt).filter(|well| size.has(*well)).collect();
            let well = *wells.first().filter(|_| wells.len() <= MOST_WELLS_ASKED)?;
            let used = |is_used| Correction::SetWell { rack: rack.as_str().into(), well, is_used };
            Some(Self { words: format!("Has {well} of the {rack} been used?"), yes: used(true), no: used(false) })
        });
        of_sample.or(of_tip).or(of_well)
    }

    pub fn show(self, ui: &mut Ui, view: &View) {
        // The next question takes this one's place, and a double click must not answer both.
        let is_seen = has_been_on_screen(ui, "deck question", &self.words);
        ui.horizontal(|ui| {
            from_right(ui, |ui| {
                for (label, correction) in [("No", self.no), ("Yes", self.yes)] {
                    let button = ui.add(Button::new(label).enabled(is_seen && view.may_command()));
                    // No is drawn first, so Tab goes from it to Yes.
                    if label == "No" && is_seen {
                        view.offer_focus(crate::ui::view::FocusTarget::Approval, &button);
                    }
                    if button.clicked() {
                        view.send(Command::Correct(correction));
                    }
                }
                from_left(ui, |ui| {
                    glyph(ui, icon::QUESTION, palette(ui).warning);
                    ui.add(Label::new(strong(ui, self.words)).wrap());
                });
            })
        });
    }
}
