//! The inspector is the pane on the right. Its top shows the cell: the 3D view, the camera, the deck, or the tool and
//! joints. Below that are tabs for the selected step, the poses, the library, the history and the agent's thinking.

mod cell;
mod history;
mod library;
mod poses;
mod simulated_values;
mod step;
mod thinking;

use eframe::egui::{CentralPanel, Frame, Panel, ScrollArea, Ui};

use super::{
    style::theme::{GUTTER, HEADER_HEIGHT},
    view::{FocusTarget, View},
    widgets::{self, padded},
};
use crate::ui::desktop::preferences::Tab;

#[derive(Default)]
pub struct Inspector {
    preview: super::preview::PreviewPane,
    deck: super::deck::DeckPane,
    poses: poses::PoseList,
    library: library::Library,
    history: history::HistoryList,
    thoughts: super::chat::TranscriptView,
}

impl Inspector {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View) {
        let room = ui.available_height();
        let top = if view.preferences.shows_cell {
            Panel::top("cell").resizable(true).default_size(room * 0.47).size_range(room * 0.3..=room * 0.85)
        } else {
            Panel::top("folded cell").exact_size(HEADER_HEIGHT)
        };
        top.frame(Frame::new()).show(ui, |ui| self.show_cell(ui, view));
        self.show_tabs(ui, view);
    }

    pub fn show_cell(&mut self, ui: &mut Ui, view: &mut View) {
        cell::show(ui, view, &mut self.preview, &mut self.deck);
    }

    pub fn show_tabs(&mut self, ui: &mut Ui, view: &mut View) {
        widgets::header(ui, "tabs", |ui| {
            ui.spacing_mut().item_spacing.x = ((ui.available_width() - 320.0) / 5.0).clamp(-6.0, 8.0);
            for (tab, label) in [
                (Tab::Step, "Step"),
                (Tab::Poses, "Poses"),
                (Tab::Library, "Library"),
                (Tab::History, "History"),
                (Tab::Thinking, "Thinking"),
            ] {
                let shown = widgets::tab(ui, label, view.preferences.tab == tab);
                if view.preferences.tab == tab {
                    view.offer_focus(FocusTarget::Inspector, &shown);
                }
                if shown.clicked() {
                    view.preferences.tab = tab;
                }
            }
        });
        CentralPanel::no_frame().show(ui, |ui| {
            ScrollArea::vertical().id_salt(view.preferences.tab as u8).auto_shrink(false).show(ui, |ui| {
                padded(GUTTER, 12).show(ui, |ui| match view.preferences.tab {
                    Tab::Step => step::show(ui, view),
                    Tab::Poses => self.poses.show(ui, view),
                    Tab::Library => self.library.show(ui, view),
                    Tab::History => self.history.show(ui, view),
                    Tab::Thinking => thinking::show(ui, view, &mut self.thoughts),
                });
            });
        });
    }
}
