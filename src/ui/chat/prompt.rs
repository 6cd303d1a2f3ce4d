//! This card appears while the agent waits for the operator to approve the queue, allow a call, accept a change or
//! answer a question.

use eframe::egui::{Id, Label, Ui};

use crate::{
    messages::{Command, Prompt, PromptKind},
    ui::{
        dialogs,
        style::{icon, theme::palette},
        view::View,
        widgets::{self, Button, card, code, muted, noted, small, strong},
    },
    visible,
};

pub fn show(ui: &mut Ui, view: &mut View, prompt: &Prompt) {
    let (colours, is_seen) = (palette(ui), widgets::has_been_on_screen(ui, "prompt", prompt.id));
    let title = match prompt.kind {
        PromptKind::Queue => "The agent asks to run the queue".into(),
        PromptKind::Call(_) => format!("The agent asks to call {}", prompt.tool),
        PromptKind::Question(_) => "The agent has a question".into(),
        PromptKind::Change(_) => "The agent proposes a change".into(),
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
            PromptKind::Change(change) => {
                for line in &change.lines {
                    ui.add(Label::new(small(visible::in_row(line), colours.strong)).wrap());
                }
            }
            PromptKind::Queue => {}
        }
        ui.horizontal_wrapped(|ui| {
            let main = |label| Button::new(label).solid(colours.accent);
            // A second click would make the change twice, so the button goes with the first.
            let accepted = Id::unique("accepted change");
            let is_accepted =
                ui.data(|data| data.get_temp(accepted)) == Some((view.client.connections_made(), prompt.id));
            if is_accepted {
                return;
            }
            match &prompt.kind {
                PromptKind::Change(change) if main("Accept").enabled(is_seen).clicked(ui) => {
                    ui.data_mut(|data| data.insert_temp(accepted, (view.client.connections_made(), prompt.id)));
                    let (client, id, change) = (view.client.clone(), prompt.id, change.clone());
                    view.in_background(move || client.ask::<()>(client.accept(id, &change)), |_, ()| {});
                }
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
