//! These controls choose the size and the direction of a jog, for the manual controls and for an `align` step.

use eframe::egui::Ui;

use crate::{
    cell::Direction,
    messages::{Command, Jog, Progress},
    text,
    ui::{
        style::theme::{CONTROL_HEIGHT, palette},
        view::View,
        widgets::{self, Button, muted},
    },
};

const USUAL_METRES: f64 = 0.001;
const METRES: [f64; 5] = [0.0001, USUAL_METRES, 0.005, 0.01, 0.05];

pub struct JogSize(pub f64);

impl Default for JogSize {
    fn default() -> Self {
        Self(USUAL_METRES)
    }
}

impl JogSize {
    /// Offers the sizes up to `most` metres. Returns whether one was clicked.
    pub fn choose(&mut self, ui: &mut Ui, most: f64) -> bool {
        let (accent, mut is_clicked) = (palette(ui).accent, false);
        widgets::segments(ui, |ui| {
            for metres in METRES.into_iter().filter(|metres| *metres <= most) {
                let name = format!("Jog by {}", text::millimetres(metres));
                let label = text::shift_decimal(metres, 3).to_string();
                if widgets::segment(ui, &label, &name, (self.0 == metres).then_some(accent)) {
                    (self.0, is_clicked) = (metres, true);
                }
            }
        });
        ui.horizontal(|ui| {
            ui.set_min_height(CONTROL_HEIGHT);
            muted(ui, "mm")
        });
        is_clicked
    }
}

pub fn label(direction: Direction) -> String {
    text::capitalised(&direction.to_string())
}

/// Each click here moves the tool at once, since the step's approval covers it.
pub fn align(ui: &mut Ui, view: &View, run: &Progress, limit: f64, is_ready: bool) {
    let id = ui.scope_id().with("jog size");
    let mut size = ui.data(|data| data.get_temp(id)).map_or_else(JogSize::default, JogSize);
    size.0 = size.0.min(limit);
    ui.horizontal_wrapped(|ui| {
        if size.choose(ui, limit) {
            ui.data_mut(|data| data.insert_temp(id, size.0));
        }
        for direction in Direction::WORDS {
            let jog = Jog { direction, metres: size.0 };
            let is_within = (glam::DVec3::from(run.jogged) + jog.by()).length() <= limit + 1e-9;
            if Button::new(&label(direction)).enabled(is_ready && is_within && view.may_command()).clicked(ui) {
                view.send(Command::Jog { question: (run.id, run.completed), jog });
            }
        }
    });
    let so_far =
        Some(text::way(run.jogged.into())).filter(|words| !words.is_empty()).map(|words| format!("So far: {words}. "));
    let (_, directions) = run.plan.target.cell.kind().jog_directions();
    muted(
        ui,
        format!(
            "{}Each click moves the tool, by up to {} in all. {directions}",
            so_far.unwrap_or_default(),
            text::millimetres(limit)
        ),
    );
}
