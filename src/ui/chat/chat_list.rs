//! This list shows the project's saved chats, and lets the operator open, rename or delete one.

use eframe::egui::{Key, Rect, ScrollArea, Ui, Vec2, vec2};

use crate::{
    chat::{ChatId, ChatSummary},
    messages::{Command, ProjectQuery},
    text,
    ui::{
        background::Fetched,
        style::{
            icon,
            theme::{CONTROL_HEIGHT, palette},
        },
        view::View,
        widgets::{self, Button, list_item, muted, small},
    },
};

#[derive(Default)]
pub struct ChatList {
    chats: Fetched<u64, Vec<ChatSummary>>,
    /// The chat whose title is being edited, and that title.
    edited: Option<(ChatId, String)>,
}

impl ChatList {
    pub fn show(&mut self, ui: &mut Ui, view: &View, height: f32) {
        if Button::new("New chat").icon(icon::ADD).clicked(ui) {
            view.send(Command::OpenChat(None));
            ui.close();
        }
        match self.chats.get(view, view.state.history_revision, Command::ReadProject(ProjectQuery::Chats)).as_deref() {
            Some(Ok(chats)) if chats.is_empty() => _ = muted(ui, "Chats are saved here as you go."),
            Some(Ok(chats)) => {
                let area = ScrollArea::vertical().max_height(height - 50.0).min_scrolled_height(height - 50.0);
                area.show(ui, |ui| {
                    chats.iter().for_each(|chat| _ = ui.push_id(chat.id, |ui| self.entry(ui, view, chat)))
                });
            }
            Some(Err(error)) => _ = ui.label(small(error.to_string(), palette(ui).error)),
            None => {}
        }
    }

    fn entry(&mut self, ui: &mut Ui, view: &View, chat: &ChatSummary) {
        let (colours, id) = (palette(ui), chat.id);
        let title = if chat.title.is_empty() { "Untitled" } else { &chat.title };
        let look =
            if id == view.state.agent.chat_id { (icon::CHECK, colours.info) } else { (icon::HISTORY, colours.faint) };
        let item = list_item(ui, look, title, &text::local_time(&chat.updated_at));
        if item.clicked() {
            view.ask(Command::ReadProject(ProjectQuery::Chat(id)), |view, chat| {
                view.send(Command::OpenChat(Some(chat)))
            });
            ui.close();
        }
        let corner = Rect::from_center_size(item.rect.right_center() - vec2(18.0, 0.0), Vec2::splat(CONTROL_HEIGHT));
        if ui.place(corner, Button::icon_only(icon::MORE, &format!("Change {title}")).quiet()).clicked() {
            self.edited = self.edited.take().is_none_or(|(edited, _)| edited != id).then(|| (id, chat.title.clone()));
        }
        let Some((_, typed)) = self.edited.as_mut().filter(|(edited, _)| *edited == id) else { return };
        let is_entered =
            widgets::text_field(ui, typed, "Title").lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
        let (renames, deletes) = ui
            .horizontal(|ui| {
                (Button::new("Rename").clicked(ui), Button::new("Delete the chat").solid(colours.stop).clicked(ui))
            })
            .inner;
        if renames || is_entered || deletes {
            view.send(if deletes { Command::DeleteChat(id) } else { Command::RenameChat(id, typed.trim().to_owned()) });
            self.edited = None;
        }
    }
}
