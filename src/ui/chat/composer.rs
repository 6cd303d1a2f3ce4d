//! The composer is the box in which the operator types to the agent. It completes the chat's `/` commands.

use eframe::egui::{
    Frame, Id, Key, KeyboardShortcut, Label, Modifiers, RichText, ScrollArea, TextEdit, Ui,
    text::{CCursor, CCursorRange},
};

use crate::{
    chat::{ChatCommand, Tokens, completions},
    messages::{Command, PromptKind},
    ui::{
        style::{
            icon,
            theme::{RADIUS, SMALL, palette},
        },
        view::{FocusTarget, View},
        widgets::{Button, from_left, from_right, padded, small},
    },
};

#[derive(Default)]
pub struct Composer {
    typed: String,
    has_had_focus: bool,
}

impl Composer {
    pub fn show(&mut self, ui: &mut Ui, view: &View) {
        let (state, colours, id) = (&view.state, palette(ui), Id::unique("request"));
        view.disable_if_watching(ui);
        let has_focus = ui.memory(|memory| memory.has_focus(id));
        let is_completing = self.complete(ui, id, has_focus);
        let is_answer =
            state.agent.prompt.as_ref().is_some_and(|prompt| matches!(prompt.kind, PromptKind::Question(_)));
        if let Some(sheet) = &state.sheet {
            ui.horizontal(|ui| {
                from_right(ui, |ui| {
                    if Button::icon_only(icon::CLOSE, "Take the sheet away").quiet().clicked(ui) {
                        view.send(Command::AttachSheet(None));
                    }
                    let words = small(format!("The agent can read {}", sheet.name), colours.muted);
                    from_left(ui, |ui| ui.add(Label::new(words).truncate()));
                })
            });
        }
        let edge = if has_focus { colours.accent } else { colours.control };
        padded(10, 8).fill(colours.well).stroke((1.0, edge)).corner_radius(RADIUS + 2).show(ui, |ui| {
            let field = TextEdit::multiline(&mut self.typed)
                .id(id)
                .frame(Frame::NONE)
                .hint_text(if is_answer { "Type your answer" } else { "Describe a task, or type / for commands" })
                .desired_rows(2)
                .desired_width(f32::INFINITY)
                .lock_focus(is_completing)
                .return_key(KeyboardShortcut::new(Modifiers::SHIFT, Key::Enter));
            let field = ScrollArea::vertical()
                .min_scrolled_height(36.0)
                .max_height(140.0)
                .show(ui, |ui| ui.add(field))
                .inner
                .accessible_name("Request");
            view.offer_focus(FocusTarget::Request, &field);
            if !std::mem::replace(&mut self.has_had_focus, true) {
                field.request_focus();
            }
            let is_heard = !state.agent.is_talking || is_answer || ChatCommand::parse(&self.typed).is_some();
            let can_send = is_heard && !self.typed.trim().is_empty();
            let is_clicked = ui.horizontal(|ui| from_right(ui, |ui| buttons(ui, view, can_send))).inner;
            let is_entered = has_focus && ui.input(|input| input.key_pressed(Key::Enter) && !input.modifiers.shift);
            if can_send && (is_clicked || is_entered) {
                view.send(Command::Say(std::mem::take(&mut self.typed)));
            }
        });
    }

    /// Lists the commands that fit what is typed; Tab takes the first. Returns false if no command fits.
    fn complete(&mut self, ui: &mut Ui, id: Id, has_focus: bool) -> bool {
        let fitting = completions(&self.typed);
        let is_tabbed =
            has_focus && !fitting.is_empty() && ui.input_mut(|input| input.consume_key(Modifiers::NONE, Key::Tab));
        let mut chosen = fitting.first().filter(|_| is_tabbed).map(|(name, _)| *name);
        ui.scope(|ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            for (name, help) in &fitting {
                ui.horizontal(|ui| {
                    chosen = chosen.or(Button::new(&format!("/{name}")).quiet().clicked(ui).then_some(name));
                    ui.add(Label::new(small(*help, palette(ui).faint)).truncate());
                });
            }
        });
        if let Some(name) = chosen {
            self.typed = format!("/{name} ");
            let mut state = TextEdit::load_state(ui.ctx(), id).unwrap_or_default();
            state.cursor.set_char_range(Some(CCursorRange::one(CCursor::new(self.typed.len()))));
            state.store(ui.ctx(), id);
            self.has_had_focus = false;
        }
        !fitting.is_empty()
    }
}

/// Draws Send, Interrupt and the model's name. Returns whether Send was clicked.
fn buttons(ui: &mut Ui, view: &View, can_send: bool) -> bool {
    let colours = palette(ui);
    let sends = Button::icon_only(icon::UP, "Send").solid(colours.accent).enabled(can_send).clicked(ui);
    if view.state.agent.is_busy && Button::new("Interrupt").clicked(ui) {
        view.send(Command::Interrupt);
    }
    let model = match view.state.agent.tokens {
        _ if view.state.agent.is_offline => "Offline planner · not a language model".to_owned(),
        Tokens { input: 0, output: 0 } => view.state.agent.model_name.to_owned(),
        Tokens { input, output } => format!("{} · {input} tokens in, {output} out", view.state.agent.model_name),
    };
    from_left(ui, |ui| ui.add(Label::new(RichText::new(model).size(SMALL - 1.0).color(colours.muted)).truncate()));
    sends
}
