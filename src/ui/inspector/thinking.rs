//! The Thinking tab shows the agent working through a request apart from the chat, as after `/think`: its progress,
//! reasoning, notes and tool calls.

use std::time::Instant;

use eframe::egui::{ProgressBar, Ui};

use crate::{
    messages::Command,
    text,
    ui::{
        chat::TranscriptView,
        style::{icon, theme::palette},
        view::View,
        widgets::{self, Button, muted, strong},
    },
};

pub fn show(ui: &mut Ui, view: &mut View, transcript: &mut TranscriptView) {
    let state = view.state.clone();
    let chains = &state.settings.chains;
    if let Some(thinking) = &state.agent.thinking {
        let seconds = (Instant::now() - thinking.started).as_secs_f64();
        ui.label(strong(ui, text::capped(thinking.request.clone(), 200)));
        let spent = (f64::from(thinking.turn) / f64::from(chains.max_thinking_turns))
            .max(seconds / f64::from(chains.thinking_timeout_seconds));
        ui.add(ProgressBar::new(spent as f32).desired_height(4.0).fill(palette(ui).accent))
            .accessible_name("Share of its limits used");
        muted(
            ui,
            format!(
                "Turn {} of at most {} · {} · {}",
                thinking.turn,
                chains.max_thinking_turns,
                text::duration(seconds.ceil()),
                thinking.doing
            ),
        );
        ui.horizontal(|ui| {
            for (label, command) in [("Present it now", "/talk"), ("Discard", "/stop")] {
                if Button::new(label).enabled(view.may_command()).clicked(ui) {
                    view.send(Command::Say(command.into()));
                }
            }
        });
        ui.separator();
    } else if state.agent.thoughts.is_empty() {
        let how =
            "Type /think before a request, and the agent works it through here. Only its conclusion enters the chat.";
        return widgets::empty_state(ui, icon::THINKING, "Not thinking", how);
    }
    if chains.show_thoughts {
        transcript.show(ui, view, &state.agent.thoughts);
    } else {
        muted(ui, "The project's settings hide the thoughts themselves.");
    }
}
