//! This file shows a finding, with a button that opens its entry in the manual.

use eframe::egui::{Align, Layout, Popup, Ui};

use super::{
    style::{icon, theme::palette},
    widgets::{Button, noted, padded, plain, small, strong},
};
use crate::{queue::Finding, steps::Severity};

/// The page is built in, since the computer beside a cell may have neither the docs nor a network.
const MANUAL: &str = include_str!("../../docs/reference/findings.md");

fn cause_and_cure(code: &str) -> Option<&'static str> {
    MANUAL.split("\n### ").find_map(|section| section.strip_prefix(code)?.strip_prefix('\n'))
}

pub fn show(ui: &mut Ui, finding: &Finding, words: &str) {
    let colour = if finding.severity == Severity::Error { palette(ui).error } else { palette(ui).warning };
    ui.horizontal_top(|ui| {
        ui.with_layout(Layout::right_to_left(Align::Min), |ui| {
            help(ui, &finding.code);
            ui.vertical(|ui| padded(0, 4).show(ui, |ui| noted(ui, icon::WARNING, colour, small(words, colour))));
        })
    });
}

pub fn for_approver(finding: &Finding) -> String {
    if finding.is_note {
        format!("A note on this cell, which you are asked about only once: {finding}")
    } else {
        finding.to_string()
    }
}

fn help(ui: &mut Ui, code: &str) {
    let Some(entry) = cause_and_cure(code) else { return };
    let button = ui.add(Button::icon_only(icon::QUESTION, &format!("Cause and cure of {code}")).quiet());
    Popup::from_toggle_button_response(&button).width(360.0).show(|ui| {
        ui.set_width(360.0);
        ui.label(strong(ui, code));
        for paragraph in entry.trim().split("\n\n") {
            ui.label(plain(paragraph.replace("**", "").replace('`', "").replace('\n', " ")));
        }
    });
}
