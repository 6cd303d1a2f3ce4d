//! The palette finds a step to add, or any command, from a few typed letters.
//!
//! Besides each kind of step, it offers steps that are complete: those that the cell's stations, poses and tool make,
//! and whatever is typed, if that is a phrase such as "wait 30 s". They need no form, so the palette stays open for
//! more.

use std::sync::Arc;

use eframe::egui::{Key, Modifiers, ScrollArea, Ui};

use super::Next;
use crate::{
    cell_kinds::{Phrase, step_kinds},
    queue::describe_new_step,
    steps::{RawStep, StepKind},
    text,
    ui::{
        actions::{self, Action},
        style::{
            icon,
            theme::{RADIUS, palette},
        },
        view::View,
        widgets::{self, list_item, muted},
    },
};

pub struct Palette {
    pub with_commands: bool,
    typed: String,
    highlighted: usize,
    /// The titles of the complete steps that have been added since it opened.
    added: Vec<String>,
}

#[derive(Clone)]
enum Choice {
    Add(Arc<StepKind>),
    AddComplete(Vec<RawStep>),
    Do(Action),
}

impl Palette {
    pub fn new(with_commands: bool) -> Self {
        Self { with_commands, typed: String::new(), highlighted: 0, added: Vec::new() }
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
        let complete = |steps: Vec<RawStep>| {
            let words: Vec<_> = steps.iter().map(|step| describe_new_step(step, &view.state.plan)).collect();
            let (title, detail) =
                (text::list(words.iter().map(|it| it.title())), text::list(words.iter().map(|it| it.detail())));
            (
                Choice::AddComplete(steps),
                format!("{prefix}{title}"),
                format!("Ready to add · {detail}").trim_end_matches([' ', '·']).to_owned(),
            )
        };
        let (cell, tool) = (&view.state.plan.target.cell, view.tool_at(view.insertion_index()));
        let can_add = Action::AddStep.is_enabled(view);
        let ready = cell.ready_steps(&tool).into_iter().filter(|_| can_add).map(|step| complete(vec![step]));

        let typed = self.typed.to_lowercase();
        let holds_all = |text: &str| typed.split_whitespace().all(|word| text.to_lowercase().contains(word));
        let all = commands.chain(steps).chain(ready);
        let mut matches: Vec<_> = all.filter(|(_, title, detail)| holds_all(&format!("{title} {detail}"))).collect();
        matches.sort_by_key(|(_, title, _)| !holds_all(title));
        let understood = self.typed_steps(view).and_then(Result::ok).filter(|_| can_add).map(complete);
        if let Some(understood) = understood.filter(|(_, title, _)| matches.iter().all(|(_, other, _)| other != title))
        {
            // A typed number is meant whole: “sample 3” is not the start of “tag 30”.
            let has_number = typed.contains(|letter: char| letter.is_ascii_digit());
            matches.insert(if has_number { 0 } else { matches.len() }, understood);
        }
        matches
    }

    /// The steps that the typed phrase stands for, or why they cannot be added as they are.
    fn typed_steps(&self, view: &View) -> Option<Result<Vec<RawStep>, String>> {
        let plan = &view.state.plan;
        let phrase = Phrase::understand(self.typed.trim(), &plan.target.cell)?;
        let built = Phrase::steps(&[phrase], None, &plan.target.cell).ok()?;
        let steps: Vec<RawStep> = built.iter().filter_map(|it| it.as_object().cloned()).collect();
        Some(steps.iter().find_map(|step| plan.fault_of_new_step(step)).map_or(Ok(steps), Err))
    }

    pub(super) fn show(&mut self, ui: &mut Ui, view: &mut View) -> Next {
        let pressed = |key| ui.input_mut(|input| input.consume_key(Modifiers::NONE, key));
        let (up, down, enter) = (pressed(Key::ArrowUp), pressed(Key::ArrowDown), pressed(Key::Enter));
        let field = widgets::text_field(ui, &mut self.typed, "Search");
        field.request_focus();
        let matches = self.matches(view);
        let moved = (self.highlighted + usize::from(down)).saturating_sub(usize::from(up));
        self.highlighted = if field.changed() { 0 } else { moved.min(matches.len().saturating_sub(1)) };

        let mut chosen = matches.get(self.highlighted).filter(|_| enter);
        // This line is always there, so that the list does not move under the pointer.
        let note = match self.added.last() {
            Some(last) => format!("{} added. The last: {last}", text::count(self.added.len(), "choice")),
            None => "You can also type a step, such as “wait 30 s”.".into(),
        };
        ui.add(eframe::egui::Label::new(widgets::small(note, palette(ui).muted)).truncate());
        if matches.is_empty() {
            muted(ui, self.typed_steps(view).and_then(Result::err).unwrap_or("Nothing matches.".into()));
        }
        ScrollArea::vertical().max_height(400.0).min_scrolled_height(400.0).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            for (index, entry @ (choice, title, detail)) in matches.iter().enumerate() {
                let icon = if matches!(choice, Choice::Do(_)) { icon::FOLDED } else { icon::ADD };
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
                    chosen = Some(entry);
                }
            }
        });
        match chosen {
            Some((Choice::Add(kind), ..)) => view.add_step(kind),
            Some((Choice::AddComplete(steps), title, _)) => {
                view.add_steps(steps.clone());
                // Within a repeat the selection does not move on, so further steps would come in the wrong order.
                if !self.with_commands && view.written_step().is_none() {
                    self.added.push(title.clone());
                    self.typed.clear();
                    self.highlighted = 0;
                    return Next::Stay;
                }
            }
            Some((Choice::Do(action), ..)) => action.perform(view),
            None => return Next::Stay,
        }
        Next::Close
    }
}
