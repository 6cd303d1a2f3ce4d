//! The History tab lists and searches past runs. Clicking a run opens its record.

use eframe::egui::Ui;

use crate::{
    messages::{Command, HistoryQuery, RunSummary},
    text,
    ui::{
        actions::Action,
        background::Fetched,
        dialogs::Dialog,
        queue::outcome_look,
        style::{icon, theme::palette},
        view::View,
        widgets::{self, Button, from_right, list_item, muted, small},
    },
};

const MOST_LISTED: u32 = 200;

#[derive(Default)]
pub struct HistoryList {
    search: String,
    runs: Fetched<(u64, String), Vec<RunSummary>>,
}

impl HistoryList {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View) {
        ui.horizontal(|ui| {
            from_right(ui, |ui| {
                if Button::new("Hand-over…").clicked(ui) {
                    Action::Report.perform(view);
                }
                widgets::text_field(ui, &mut self.search, "Search runs and samples");
            })
        });
        let key = (view.state.history_revision, self.search.clone());
        let query = HistoryQuery::Runs { search: self.search.clone(), limit: MOST_LISTED, cell: None };
        let Some(runs) = self.runs.get(view, key, Command::ReadHistory(query)) else { return };
        let runs = match &*runs {
            Ok(runs) => runs,
            Err(error) => {
                return widgets::noted(
                    ui,
                    icon::FAILED,
                    palette(ui).error,
                    small(error.to_string(), palette(ui).error),
                );
            }
        };
        if runs.is_empty() {
            let title = if self.search.is_empty() { "No runs yet" } else { "No run matches" };
            return widgets::empty_state(ui, icon::HISTORY, title, "Every run is recorded here, step by step.");
        }
        ui.spacing_mut().item_spacing.y = 2.0;
        for run in runs {
            let (RunSummary { id, completed, total, link, .. }, outcome) = (run, run.standing());
            let detail = format!("{outcome} {completed}/{total} · {} · {link}", text::local_time(&run.started_at));
            if list_item(ui, outcome_look(outcome, palette(ui)), &format!("Run {id} · {}", run.title()), &detail)
                .clicked()
            {
                view.dialog = Some(Dialog::record(*id));
            }
        }
        if runs.len() == MOST_LISTED as usize {
            muted(ui, format!("These are the newest {MOST_LISTED}. Search to find older ones."));
        }
    }
}
