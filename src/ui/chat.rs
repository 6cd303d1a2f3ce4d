//! The agent's pane: the mode switch, the transcript, and the box to type in.

use std::collections::HashSet;

use eframe::egui::{
    Align, CentralPanel, Frame, Id, Key, KeyboardShortcut, Label, Layout, Modifiers, Panel, RichText, Role, ScrollArea,
    Sense, Spinner, TextEdit, Ui, WidgetInfo,
};
use egui_commonmark::{CommonMarkCache, CommonMarkViewer};

use super::{
    dialogs::{self, Dialog},
    icon,
    theme::{GUTTER, RADIUS, SMALL, palette},
    view::View,
    widgets::{self, Button, card, code, from_left, from_right, glyph, muted, noted, padded, small, strong},
};
use crate::{
    agent::{self, CallCard, CallState, ChatItem},
    engine::{Command, Prompt},
    tools::{Mode, ServerStatus, decide},
};

#[derive(Default)]
pub struct ChatPanel {
    typed: String,
    markdown: CommonMarkCache,
    unfolded: HashSet<usize>,
    has_had_focus: bool,
}

impl ChatPanel {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View) {
        widgets::header(ui, "chat header", |ui| header(ui, view));
        Panel::bottom("composer")
            .show_separator_line(false)
            .frame(padded(GUTTER - 2, 12))
            .show(ui, |ui| self.composer(ui, view));
        CentralPanel::no_frame().show(ui, |ui| {
            ScrollArea::vertical().auto_shrink(false).stick_to_bottom(true).show(ui, |ui| {
                padded(GUTTER, GUTTER).show(ui, |ui| self.transcript(ui, view));
            });
        });
    }

    fn transcript(&mut self, ui: &mut Ui, view: &mut View) {
        let (state, colours) = (view.state.clone(), palette(ui));
        ui.spacing_mut().item_spacing.y = 10.0;
        if !state.chat.iter().any(|item| matches!(**item, ChatItem::Request(_))) {
            welcome(ui, view);
        }
        for (index, item) in state.chat.iter().enumerate() {
            ui.push_id(index, |ui| match &**item {
                ChatItem::Request(text) => request_bubble(ui, text),
                ChatItem::Reply(text) => {
                    ui.style_mut().interaction.selectable_labels = true;
                    CommonMarkViewer::new().show(ui, &mut self.markdown, text);
                }
                ChatItem::Call(call) => match &state.prompt {
                    Some(prompt) if call.state == CallState::Running => prompt_card(ui, view, prompt),
                    _ => self.call_card(ui, index, call),
                },
                ChatItem::Note(text) => _ = ui.vertical_centered(|ui| ui.label(small(text, colours.faint))),
                ChatItem::Error(text) => noted(ui, icon::FAILED, colours.error, small(text, colours.error)),
            });
        }
        let is_in_call = matches!(state.chat.last().map(|item| &**item), Some(ChatItem::Call(call)) if call.state == CallState::Running);
        if state.agent_busy && !is_in_call {
            ui.add(Spinner::new().size(14.0).color(colours.muted)).accessible_name("The agent is working");
        }
    }

    fn call_card(&mut self, ui: &mut Ui, index: usize, call: &CallCard) {
        let (colours, is_unfolded) = (palette(ui), self.unfolded.contains(&index));
        card(ui, colours.line, |ui| {
            let top = ui.horizontal(|ui| {
                match call.state {
                    CallState::Running => glyph(ui, icon::PLAY, colours.info),
                    CallState::Done => glyph(ui, icon::CHECK, colours.good),
                    CallState::Failed => glyph(ui, icon::CLOSE, colours.error),
                }
                from_right(ui, |ui| {
                    glyph(ui, if is_unfolded { icon::UNFOLDED } else { icon::FOLDED }, colours.faint);
                    from_left(ui, |ui| {
                        ui.add(Label::new(RichText::new(&call.tool).monospace().color(colours.strong)).truncate());
                        if call.state != CallState::Failed {
                            let summary = if call.state == CallState::Running { "running" } else { &call.summary };
                            ui.add(Label::new(small(summary, colours.muted)).truncate());
                        }
                    });
                });
            });
            let toggle = ui.interact(top.response.rect.expand(5.0), ui.scope_id().with("fold"), Sense::click());
            toggle.widget_info(|| {
                WidgetInfo::selected(Role::Button, true, is_unfolded, format!("Details of {}", call.tool))
            });
            widgets::focus_ring(ui, &toggle);
            if toggle.clicked() && !self.unfolded.remove(&index) {
                self.unfolded.insert(index);
            }
            ui.spacing_mut().item_spacing.y = 4.0;
            if call.state == CallState::Failed {
                muted(ui, &call.summary);
            }
            if is_unfolded {
                muted(ui, "Arguments");
                code(ui, &format!("{:#}", call.arguments));
                if !call.result.is_empty() {
                    muted(ui, "Result");
                    code(ui, &call.result);
                }
            }
        });
    }

    fn composer(&mut self, ui: &mut Ui, view: &View) {
        let (colours, id, is_busy) = (palette(ui), Id::unique("request"), view.state.agent_busy);
        let has_focus = ui.memory(|memory| memory.has_focus(id));
        let edge = if has_focus { colours.accent } else { colours.control };
        padded(10, 8).fill(colours.well).stroke((1.0, edge)).corner_radius(RADIUS + 2).show(ui, |ui| {
            let field = TextEdit::multiline(&mut self.typed)
                .id(id)
                .frame(Frame::NONE)
                .hint_text("Describe a task")
                .desired_rows(2)
                .desired_width(f32::INFINITY)
                .return_key(KeyboardShortcut::new(Modifiers::SHIFT, Key::Enter));
            let field = ScrollArea::vertical()
                .min_scrolled_height(36.0)
                .max_height(140.0)
                .show(ui, |ui| ui.add(field))
                .inner
                .accessible_name("Request");
            if !std::mem::replace(&mut self.has_had_focus, true) {
                field.request_focus();
            }
            let mut sends = has_focus && ui.input(|input| input.key_pressed(Key::Enter) && !input.modifiers.shift);
            let can_send = !is_busy && !self.typed.trim().is_empty();
            ui.horizontal(|ui| {
                from_right(ui, |ui| {
                    if !is_busy {
                        sends |=
                            Button::icon_only(icon::UP, "Send").solid(colours.accent).enabled(can_send).clicked(ui);
                    } else if Button::new("Interrupt").clicked(ui) {
                        view.send(Command::Interrupt);
                    }
                    let model = if view.model.is_offline() {
                        "Offline planner · not a language model"
                    } else {
                        view.model.name()
                    };
                    from_left(ui, |ui| {
                        ui.add(Label::new(RichText::new(model).size(SMALL - 1.0).color(colours.muted)).truncate())
                    });
                });
            });
            if sends && can_send {
                view.send(Command::Say(std::mem::take(&mut self.typed)));
            }
        });
    }
}

fn header(ui: &mut Ui, view: &mut View) {
    let (state, colours) = (view.state.clone(), palette(ui));
    if ui.available_width() > 280.0 {
        ui.label(strong(ui, "Agent"));
    }
    widgets::segments(ui, |ui| {
        for (mode, label, colour) in [(Mode::Plan, "Plan", colours.accent), (Mode::Run, "Run", colours.warning)] {
            if widgets::segment(ui, label, &format!("{label} mode"), (state.mode == mode).then_some(colour)) {
                view.send(Command::SetMode(mode));
            }
        }
    });
    let offered =
        state.tools.tools.iter().filter(|tool| decide(state.mode, tool, &state.settings).is_offered()).count();
    let label = format!("Tools {offered}");
    let has_failure = state.tools.servers.values().any(|status| matches!(status, ServerStatus::Failed(_)));
    let button = if has_failure { Button::new(&label).icon(icon::WARNING) } else { Button::new(&label) };
    if from_right(ui, |ui| button.clicked(ui)) {
        view.dialog = Some(Dialog::Tools);
    }
}

fn welcome(ui: &mut Ui, view: &View) {
    let colours = palette(ui);
    ui.label(strong(ui, "What should the robot do?"));
    muted(ui, "The agent proposes steps. Nothing moves until you approve them.");
    if view.model.is_offline() {
        muted(
            ui,
            "No model is set up, so the offline planner answers. It follows fixed rules; type “help” to see them.",
        );
    }
    for example in agent::examples(&view.state.plan.target.cell) {
        let shown = card(ui, colours.line, |ui| ui.label(small(&example, colours.text))).response;
        let response = ui.interact(shown.rect, ui.scope_id().with(&example), Sense::click());
        response.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Example: {example}")));
        if response.hovered() || response.has_focus() {
            ui.painter().rect_stroke(shown.rect, RADIUS, (1.0, colours.accent), eframe::egui::StrokeKind::Inside);
        }
        if response.clicked() {
            view.send(Command::Say(example));
        }
    }
}

fn request_bubble(ui: &mut Ui, text: &str) {
    let colours = palette(ui);
    let font = super::theme::regular(super::theme::BODY);
    let words = ui.painter().layout(text.to_owned(), font, colours.strong, ui.available_width() * 0.88 - 24.0);
    ui.with_layout(Layout::top_down(Align::Max), |ui| {
        let fill = colours.canvas.lerp_to_gamma(colours.accent, 0.22);
        padded(12, 9).fill(fill).corner_radius(RADIUS + 3).show(ui, |ui| {
            ui.allocate_ui_with_layout(words.size(), Layout::top_down(Align::Min), |ui| {
                ui.add(Label::new(words).selectable(true))
            });
        });
    });
}

fn prompt_card(ui: &mut Ui, view: &mut View, prompt: &Prompt) {
    let colours = palette(ui);
    card(ui, colours.warning, |ui| {
        let title = if prompt.is_for_queue {
            "The agent asks to run the queue".into()
        } else {
            format!("The agent asks to call {}", prompt.tool)
        };
        noted(ui, icon::QUESTION, colours.warning, strong(ui, title));
        muted(ui, &prompt.reason);
        if !prompt.is_for_queue {
            code(ui, &format!("{:#}", prompt.arguments));
        }
        let is_seen = widgets::has_been_on_screen(ui, "prompt", prompt.id);
        ui.horizontal_wrapped(|ui| {
            if prompt.is_for_queue {
                if Button::new("Review and run…")
                    .solid(colours.accent)
                    .enabled(view.state.plan.digest.is_some())
                    .clicked(ui)
                {
                    dialogs::review(view);
                }
            } else if Button::new("Allow once").solid(colours.accent).enabled(is_seen).clicked(ui) {
                view.send(Command::Permit { prompt: prompt.id, allow: true });
            }
            if Button::new("Refuse").clicked(ui) {
                view.send(Command::Permit { prompt: prompt.id, allow: false });
            }
        });
    });
}
