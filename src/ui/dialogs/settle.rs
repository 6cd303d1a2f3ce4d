//! This dialog settles a cell's doubts: a person looks, and says which tool is fitted and that the arm is at rest.

use eframe::egui::Ui;

use super::{Next, buttons};
use crate::{
    cell::NO_TOOL,
    messages::Command,
    ui::{
        style::{icon, theme::palette},
        view::View,
        widgets::{Button, muted, noted, plain, small, strong},
    },
};

/// The operator's answers. They start empty, so that a doubt cannot be settled by just accepting a default.
#[derive(Default)]
pub struct SettleDialog {
    tool: Option<String>,
    is_at_rest: bool,
}

impl SettleDialog {
    pub(super) fn show(&mut self, ui: &mut Ui, view: &View) -> Next {
        let (state, colours) = (&view.state, palette(ui));
        let cell = &state.plan.target.cell;
        for doubt in &state.cell.ledger.doubts {
            noted(ui, icon::QUESTION, colours.warning, small(doubt, colours.text));
        }
        if cell.has_tools() {
            ui.label(strong(ui, "Which tool is fitted?"));
            ui.horizontal_wrapped(|ui| {
                for tool in cell.tools.keys() {
                    ui.radio_value(&mut self.tool, Some(tool.clone()), plain(tool));
                }
            });
        } else {
            self.tool = Some(NO_TOOL.into());
        }
        ui.checkbox(&mut self.is_at_rest, "I have looked: the arm is at rest");
        let obstacle = state.readiness.against_settling.clone();
        match &obstacle {
            Some(refusal) => noted(ui, icon::WARNING, colours.warning, small(refusal.to_string(), colours.text)),
            None => {
                _ = muted(ui, "The cell cannot see, so cellpilot will believe you. Your answer goes in the journal.")
            }
        }
        let is_ready = self.tool.is_some() && self.is_at_rest && obstacle.is_none();
        buttons(ui, Button::new("Settle").solid(colours.accent).enabled(is_ready), || {
            view.send(Command::Settle { tool: self.tool.clone().unwrap_or_default() });
            Next::Close
        })
    }
}
