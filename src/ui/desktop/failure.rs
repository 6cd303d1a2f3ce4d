//! This small window says why cellpilot did not start, for someone who launched it without a terminal.

use eframe::egui::{CentralPanel, Label, ScrollArea, Ui, ViewportBuilder, ViewportCommand};

use crate::ui::{
    style::theme::{self, palette},
    widgets::{Button, padded, strong},
};

struct Failure(String);

pub fn show_failure(message: String) {
    let viewport = ViewportBuilder::default().with_app_id("cellpilot").with_inner_size([560.0, 220.0]);
    let options = eframe::NativeOptions { viewport, centered: true, ..Default::default() };
    // If this fails too, standard error and the log have the message.
    _ = eframe::run_native(
        "cellpilot",
        options,
        Box::new(|creation| {
            theme::install(&creation.egui_ctx);
            Ok(Box::new(Failure(message)))
        }),
    );
}

impl eframe::App for Failure {
    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        CentralPanel::default().frame(padded(20, 18).fill(palette(ui).canvas)).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 12.0;
            ui.label(strong(ui, "cellpilot did not start"));
            ScrollArea::vertical().max_height(110.0).show(ui, |ui| ui.add(Label::new(&self.0).selectable(true)));
            if Button::new("Close").large(96.0).clicked(ui) {
                ui.ctx().send_viewport_cmd(ViewportCommand::Close);
            }
        });
    }
}
