//! The chat pane is where the operator talks to the agent. Its header holds the switch between Plan and Run mode, and
//! the lists of tools and saved chats. Below that come the transcript, any prompt that awaits the operator, and the box
//! to type in.

mod chat_list;
mod composer;
mod prompt;
mod tool_tree;
mod transcript;

use std::time::{Duration, Instant};

pub use self::tool_tree::permission_switch;
pub use self::transcript::TranscriptView;
use eframe::egui::{
    CentralPanel, Panel, Popup, PopupCloseBehavior, Role, ScrollArea, Sense, StrokeKind, Ui, WidgetInfo,
};

use super::{
    actions::Action,
    style::{
        icon,
        theme::{GUTTER, RADIUS, palette},
    },
    view::View,
    widgets::{self, Button, card, from_right, muted, padded, small, strong},
};
use crate::{
    cell_kinds::example_requests,
    chat::ChatItem,
    messages::Command,
    project::Chain,
    text,
    tools::{Mode, ServerStatus, decide},
    ui::desktop::preferences::Tab,
};

#[derive(Default)]
pub struct ChatPanel {
    composer: composer::Composer,
    transcript: TranscriptView,
    chats: chat_list::ChatList,
}

impl ChatPanel {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View) {
        widgets::header(ui, "chat header", |ui| self.header(ui, view));
        Panel::bottom("composer")
            .show_separator_line(false)
            .frame(padded(GUTTER - 2, 12))
            .show(ui, |ui| self.composer.show(ui, view));
        CentralPanel::no_frame().show(ui, |ui| {
            ScrollArea::vertical().id_salt(view.state.agent.chat_id).auto_shrink(false).stick_to_bottom(true).show(
                ui,
                |ui| {
                    padded(GUTTER, GUTTER).show(ui, |ui| self.body(ui, view));
                },
            );
        });
    }

    fn body(&mut self, ui: &mut Ui, view: &mut View) {
        let state = view.state.clone();
        ui.spacing_mut().item_spacing.y = 10.0;
        if state.agent.chat.iter().all(|item| matches!(**item, ChatItem::Note(_))) {
            ui.add_enabled_ui(view.may_command(), |ui| welcome(ui, view));
        }
        self.transcript.show(ui, view, &state.agent.chat);
        if let Some(prompt) = &state.agent.prompt {
            ui.add_enabled_ui(view.may_command(), |ui| prompt::show(ui, view, prompt));
        } else if state.agent.is_talking && state.live_run().is_none() {
            ui.horizontal(|ui| {
                ui.add(eframe::egui::Spinner::new().size(14.0).color(palette(ui).muted))
                    .accessible_name("The agent is working");
                if state.agent.is_reading {
                    widgets::muted(ui, "The model is reading…");
                }
            });
        } else if state.agent.chat.last().is_some_and(|item| matches!(**item, ChatItem::Error(_)))
            && Button::new("Try again").enabled(view.may_command()).clicked(ui)
        {
            view.send(Command::RetryTurn);
        }
        if let Some(thinking) = &state.agent.thinking {
            ui.ctx().request_repaint_after(Duration::from_millis(500));
            let label =
                format!("Thinking for {}", text::duration((Instant::now() - thinking.started).as_secs_f64().ceil()));
            if Button::new(&label).icon(icon::THINKING).hint("show").clicked(ui) {
                Action::Show(Tab::Thinking).perform(view);
            }
        }
    }

    fn header(&mut self, ui: &mut Ui, view: &mut View) {
        let (state, colours) = (view.state.clone(), palette(ui));
        if ui.available_width() > 320.0 {
            ui.label(strong(ui, "Agent"));
        }
        view.disable_if_watching(ui);
        widgets::segments(ui, |ui| {
            for (mode, label, colour) in [(Mode::Plan, "Plan", colours.accent), (Mode::Run, "Run", colours.warning)] {
                if widgets::segment(ui, label, &format!("{label} mode"), (state.mode == mode).then_some(colour)) {
                    view.send(Command::SetMode(mode));
                }
            }
        });
        let offered =
            state.agent.tools.tools.iter().filter(|tool| decide(&state.situation(Chain::Talking), tool).is_offered());
        let label = format!("Tools {}", offered.count());
        let has_failure = state.agent.tools.servers.values().any(|status| matches!(status, ServerStatus::Failed(_)));
        from_right(ui, |ui| {
            let tools = ui.add(if has_failure { Button::new(&label).icon(icon::WARNING) } else { Button::new(&label) });
            if tools.clicked() {
                view.send(Command::ReloadInstructions);
            }
            drop_down(&tools, 460.0, |ui, height| {
                ScrollArea::vertical()
                    .max_height(height - 70.0)
                    .min_scrolled_height(height - 70.0)
                    .show(ui, |ui| tool_tree::show(ui, view));
                tool_tree::footer(ui, view);
            });
            let chats = ui.add(Button::icon_only(icon::HISTORY, "Chats").quiet());
            drop_down(&chats, 380.0, |ui, height| self.chats.show(ui, view, height));
        });
    }
}

/// Shows a popup below the button and inside the window. `add` is told how tall it may be.
fn drop_down(button: &eframe::egui::Response, width: f32, add: impl FnOnce(&mut Ui, f32)) {
    let window = button.ctx.content_rect();
    let (width, height) = (width.min(window.width() - 40.0), window.bottom() - button.rect.bottom() - 60.0);
    let corner = eframe::egui::pos2((button.rect.right() - width).max(window.left() + 8.0), button.rect.bottom() + 6.0);
    let popup = Popup::from_toggle_button_response(button).at_position(corner).align_alternatives(&[]);
    popup.close_behavior(PopupCloseBehavior::CloseOnClickOutside).width(width).show(|ui| {
        ui.set_width(width);
        padded(6, 6).show(ui, |ui| add(ui, height));
    });
}

fn welcome(ui: &mut Ui, view: &View) {
    let colours = palette(ui);
    ui.label(strong(ui, "What should the robot do?"));
    muted(ui, "The agent proposes steps. Nothing moves until you approve them.");
    if view.state.agent.is_offline {
        muted(
            ui,
            "No model is set up, so the offline planner answers. It follows fixed rules; type “help” to see them.",
        );
    }
    for example in example_requests(&view.state.plan.target.cell) {
        let shown = card(ui, colours.line, |ui| ui.label(small(&example, colours.text))).response;
        let response = ui.interact(shown.rect, ui.scope_id().with(&example), Sense::click());
        response.widget_info(|| WidgetInfo::labeled(Role::Button, ui.is_enabled(), format!("Example: {example}")));
        if response.hovered() || response.has_focus() {
            ui.painter().rect_stroke(shown.rect, RADIUS, (1.0, colours.accent), StrokeKind::Inside);
        }
        if response.clicked() {
            view.send(Command::Say(example));
        }
    }
}
