//! The transcript draws a list of chat items: requests, replies in Markdown, and cards that fold. The chat pane and the
//! Thinking tab both use it.

use std::sync::Arc;

use eframe::egui::{Align, Color32, Label, Layout, Role, Sense, Ui, WidgetInfo};
use egui_commonmark::{CommonMarkCache, CommonMarkViewer};

use super::tool_tree;
use crate::{
    chat::{CallCard, CallState, ChatId, ChatItem},
    text,
    ui::{
        style::{
            icon,
            theme::{self, BODY, RADIUS, palette},
        },
        view::View,
        widgets::{self, Button, card, code, from_left, from_right, glyph, muted, noted, padded, small, strong},
    },
    visible,
};

/// Items in a page. Laying out all of a long chat would slow each frame, so only the last one or two pages are shown
/// until the operator asks for more.
const PAGE: usize = 40;
/// The most that is shown of one reply. All of that is laid out in every frame, and a slow frame holds up Stop.
const MOST_BYTES_SHOWN: usize = 50_000;

#[derive(Default)]
pub struct TranscriptView {
    markdown: CommonMarkCache,
    /// The chat in which the operator asked for earlier pages, and for how many.
    earlier_pages: (ChatId, usize),
}

impl TranscriptView {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View, items: &[Arc<ChatItem>]) {
        let (colours, is_asking) = (palette(ui), view.state.agent.prompt.is_some());
        let (chat, pages) = (view.state.agent.chat_id, &mut self.earlier_pages);
        let asked_for = if pages.0 == chat { pages.1 } else { 0 };
        let first = (items.len() / PAGE).saturating_sub(1 + asked_for) * PAGE;
        if first > 0 && Button::new("Show earlier messages").hint(&format!("{first} more")).quiet().clicked(ui) {
            *pages = (chat, asked_for + 1);
        }
        for (index, item) in items.iter().enumerate().skip(first) {
            ui.push_id(index, |ui| match &**item {
                ChatItem::Request(text) => request_bubble(ui, &visible::in_block(text)),
                ChatItem::Reply(text) => self.markdown(ui, text),
                ChatItem::Call(call) => call_card(ui, call, is_asking),
                ChatItem::Note(text) => _ = ui.vertical_centered(|ui| muted(ui, text)),
                ChatItem::Warning(text) => noted(ui, icon::WARNING, colours.warning, small(text, colours.warning)),
                ChatItem::Error(text) => noted(ui, icon::FAILED, colours.error, small(text, colours.error)),
                ChatItem::Thought { seconds, conclusion } => {
                    let title = format!("Thought for {}", text::duration(*seconds));
                    card(ui, colours.line, |ui| {
                        if fold(ui, (icon::THINKING, colours.muted), &title, |ui| _ = muted(ui, &title)) {
                            self.markdown(ui, conclusion);
                        }
                    });
                }
                ChatItem::Tools => {
                    card(ui, colours.line, |ui| {
                        ui.label(strong(ui, "Tools"));
                        tool_tree::show(ui, view);
                        tool_tree::footer(ui, view);
                    });
                }
            });
        }
    }

    /// Draws Markdown. No image loader is installed, so its pictures are never fetched. A link opens only on a click.
    fn markdown(&mut self, ui: &mut Ui, text: &str) {
        ui.style_mut().interaction.selectable_labels = true;
        let text = text::capped(text.to_owned(), MOST_BYTES_SHOWN);
        CommonMarkViewer::new().show(ui, &mut self.markdown, &visible::in_block(&text));
    }
}

/// Draws a card's first line, which folds or unfolds the card when clicked. Returns whether the card is unfolded.
fn fold(ui: &mut Ui, (icon, ink): (&str, Color32), name: &str, title: impl FnOnce(&mut Ui)) -> bool {
    let id = ui.scope_id().with("fold");
    let is_unfolded = ui.data(|data| data.get_temp(id)).unwrap_or(false);
    let line = ui.horizontal(|ui| {
        glyph(ui, icon, ink);
        from_right(ui, |ui| {
            glyph(ui, if is_unfolded { icon::UNFOLDED } else { icon::FOLDED }, palette(ui).faint);
            from_left(ui, title);
        });
    });
    let toggle = ui.interact(line.response.rect.expand(5.0), id, Sense::click());
    toggle.widget_info(|| WidgetInfo::selected(Role::Button, true, is_unfolded, format!("Details of {name}")));
    widgets::focus_ring(ui, &toggle);
    if toggle.clicked() {
        ui.data_mut(|data| data.insert_temp(id, !is_unfolded));
    }
    is_unfolded
}

fn call_card(ui: &mut Ui, call: &CallCard, is_asking: bool) {
    let colours = palette(ui);
    let (look, summary) = match call.state {
        CallState::Running => ((icon::PLAY, colours.info), if is_asking { "waiting" } else { "running" }),
        CallState::Done => ((icon::CHECK, colours.good), call.summary.as_str()),
        CallState::Failed => ((icon::CLOSE, colours.error), ""),
    };
    card(ui, colours.line, |ui| {
        ui.spacing_mut().item_spacing.y = 4.0;
        let is_unfolded = fold(ui, look, &call.tool, |ui| {
            ui.add(Label::new(widgets::plain(&call.tool).monospace().color(colours.strong)).truncate());
            ui.add(Label::new(small(summary, colours.muted)).truncate());
        });
        if call.state == CallState::Failed {
            muted(ui, &call.summary);
        }
        if is_unfolded {
            muted(ui, "Arguments");
            code(ui, &format!("{:#}", call.arguments));
        }
        if is_unfolded && !call.result.is_empty() {
            muted(ui, "Result");
            code(ui, &call.result);
        }
    });
}

fn request_bubble(ui: &mut Ui, text: &str) {
    let colours = palette(ui);
    let words =
        ui.painter().layout(text.to_owned(), theme::regular(BODY), colours.strong, ui.available_width() * 0.88 - 24.0);
    ui.with_layout(Layout::top_down(Align::Max), |ui| {
        let fill = colours.canvas.lerp_to_gamma(colours.accent, 0.22);
        padded(12, 9).fill(fill).corner_radius(RADIUS + 3).show(ui, |ui| {
            ui.allocate_ui_with_layout(words.size(), Layout::top_down(Align::Min), |ui| {
                ui.add(Label::new(words).selectable(true))
            });
        });
    });
}
