//! This card appears while the agent waits for the operator to approve the queue, allow a call or answer a question.

use eframe::egui::Ui;

use crate::{
    messages::{Command, Prompt, PromptKind},
    ui::{
        dialogs,
        style::{icon, theme::palette},
        view::View,
        widgets::{self, Button, card, code, muted, noted, strong},
    },
};

pub fn show(ui: &mut Ui, view: &mut View, prompt: &Prompt) {
    let (colours, is_seen) = (palette(ui), widgets::has_been_on_screen(ui, "prompt", prompt.id));
    let title = match prompt.kind {
        PromptKind::Queue => "The agent asks to run the queue".into(),
        PromptKind::Call(_) => format!("The agent asks to call {}", prompt.tool),
        PromptKind::Question(_) => "The agent has a question".into(),
    };
    card(ui, colours.warning, |ui| {
        noted(ui, icon::QUESTION, colours.warning, strong(ui, title));
        ui.label(widgets::plain(&prompt.text));
        match &prompt.kind {
            PromptKind::Call(arguments) => code(ui, &format!("{arguments:#}")),
            PromptKind::Question(choices) => {
                for choice in choices {
                    if ui.add_enabled(is_seen, eframe::egui::Button::new(widgets::plain(choice)).wrap()).clicked() {
                        view.send(Command::Reply { prompt: prompt.id, answer: choice.clone() });
                    }
                }
                muted(ui, "Or type an answer below. An answer approves nothing.");
            }
            PromptKind::Queue => {}
        }
        ui.horizontal_wrapped(|ui| {
            let main = |label| Button::new(label).solid(colours.accent);
            match prompt.kind {
                PromptKind::Queue if main("Review and run…").enabled(view.state.plan.digest.is_some()).clicked(ui) => {
                    dialogs::review(view)
                }
                PromptKind::Call(_) if main("Allow once").enabled(is_seen).clicked(ui) => {
                    view.send(Command::AllowTool { prompt: prompt.id, allow: true });
                }
                _ => {}
            }
            if Button::new("Refuse").clicked(ui) {
                view.send(Command::AllowTool { prompt: prompt.id, allow: false });
            }
        });
    });
}
