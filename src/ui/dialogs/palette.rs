//! The palette finds a kind of step to add, or any command, from a few typed letters.

use std::sync::Arc;

use eframe::egui::{Key, Modifiers, ScrollArea, Ui};

use super::Next;
use crate::{
    steps::{StepKind, step_kinds},
    ui::{
        actions::{self, Action},
        icon,
        theme::{RADIUS, palette},
        view::View,
        widgets::{self, list_item, muted},
    },
};

pub struct Palette {
    pub with_commands: bool,
    typed: String,
    highlighted: usize,
}

#[derive(Clone)]
enum Choice {
    Add(Arc<StepKind>),
    Do(Action),
}

impl Palette {
    pub fn new(with_commands: bool) -> Self {
        Self { with_commands, typed: String::new(), highlighted: 0 }
    }

    /// Returns the choices that match, each with its title and its second line. Matches by title come first.
    fn matches(&self, view: &View) -> Vec<(Choice, String, String)> {
        let commands = actions::all()
            .filter(|(_, action)| self.with_commands && *action != Action::Palette && action.is_enabled(view));
        let commands = commands
            .map(|(menu, action)| (Choice::Do(action), action.label(view), format!("{menu}   {}", action.keys(view))));
        let prefix = if self.with_commands { "Add: " } else { "" };
        let steps = step_kinds(&view.state.plan.target.cell).into_iter().filter(|_| Action::AddStep.is_enabled(view));
        let steps = steps.map(|kind| {
            (
                Choice::Add(kind.clone()),
                format!("{prefix}{}", kind.title),
                format!("{} · {}", kind.name, kind.description.replace('`', "")),
            )
        });
        let typed = self.typed.to_lowercase();
        let holds_all = |text: &str| typed.split_whitespace().all(|word| text.to_lowercase().contains(word));
        let mut matches: Vec<_> =
            commands.chain(steps).filter(|(_, title, detail)| holds_all(&format!("{title} {detail}"))).collect();
        matches.sort_by_key(|(_, title, _)| !holds_all(title));
        matches
    }

    pub(super) fn show(&mut self, ui: &mut Ui, view: &mut View) -> Next {
        let pressed = |key| ui.input_mut(|input| input.consume_key(Modifiers::NONE, key));
        let (up, down, enter) = (pressed(Key::ArrowUp), pressed(Key::ArrowDown), pressed(Key::Enter));
        let field = widgets::text_field(ui, &mut self.typed, "Search");
        field.request_focus();
        let matches = self.matches(view);
        let moved = (self.highlighted + usize::from(down)).saturating_sub(usize::from(up));
        self.highlighted = if field.changed() { 0 } else { moved.min(matches.len().saturating_sub(1)) };

        let mut chosen = matches.get(self.highlighted).filter(|_| enter).map(|(choice, ..)| choice.clone());
        if matches.is_empty() {
            muted(ui, "Nothing matches.");
        }
        ScrollArea::vertical().max_height(400.0).min_scrolled_height(400.0).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            for (index, (choice, title, detail)) in matches.iter().enumerate() {
                let icon = if matches!(choice, Choice::Add(_)) { icon::ADD } else { icon::FOLDED };
                let backdrop = ui.painter().add(eframe::egui::Shape::Noop);
                let item = list_item(ui, (icon, palette(ui).muted), title, detail);
                if index == self.highlighted {
                    ui.painter()
                        .set(backdrop, eframe::egui::Shape::rect_filled(item.rect, RADIUS, palette(ui).selected));
                    if up || down || field.changed() {
                        item.scroll_to_me(None);
                    }
                }
                if item.clicked() {
                    chosen = Some(choice.clone());
                }
            }
        });
        match chosen {
            Some(Choice::Add(kind)) => view.add_step(&kind),
            Some(Choice::Do(action)) => action.perform(view),
            None => return Next::Stay,
        }
        Next::Close
    }
}
