//! The one list of commands that menus and shortcuts are made from.

use eframe::egui::{Button, Key, KeyboardShortcut, Modifiers, Ui, ViewportCommand};

use super::{
    dialogs::{Dialog, PathPurpose},
    view::View,
};
use crate::{
    engine::Command,
    queue::{Edit, Queue, Scope},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    New,
    Open,
    Save,
    SaveAs,
    Quit,
    Undo,
    Redo,
    Delete,
    RunSelection,
    RunFromHere,
    RunAll,
    DeclareTool,
}

use Action::*;

const MENUS: &[(&str, &[Action])] = &[
    ("File", &[New, Open, Save, SaveAs, Quit]),
    ("Edit", &[Undo, Redo, Delete]),
    ("Run", &[RunSelection, RunFromHere, RunAll, DeclareTool]),
];

pub const FOR_ROWS: &[Action] = &[RunSelection, RunFromHere, Delete];

impl Action {
    pub fn label(self, view: &View) -> &'static str {
        match self {
            New => "New queue",
            Open => "Open…",
            Save => "Save",
            SaveAs => "Save as…",
            Quit => "Quit",
            Undo => "Undo",
            Redo => "Redo",
            Delete => "Delete",
            RunSelection if view.selection.len() > 1 => "Run only these steps",
            RunSelection => "Run only this step",
            RunFromHere => "Run from here",
            RunAll => "Run the whole queue",
            DeclareTool => "Tool changed by hand…",
        }
    }

    fn shortcut(self) -> Option<KeyboardShortcut> {
        let (plain, shifted) = (Modifiers::COMMAND, Modifiers::COMMAND | Modifiers::SHIFT);
        let (modifiers, key) = match self {
            New => (plain, Key::N),
            Open => (plain, Key::O),
            Save => (plain, Key::S),
            SaveAs => (shifted, Key::S),
            Quit => (plain, Key::Q),
            Undo => (plain, Key::Z),
            Redo => (shifted, Key::Z),
            Delete => (Modifiers::NONE, Key::Delete),
            RunSelection | RunFromHere | RunAll | DeclareTool => return None,
        };
        Some(KeyboardShortcut::new(modifiers, key))
    }

    /// A text field has its own use for these keys.
    fn yields_to_typing(self) -> bool {
        matches!(self, Undo | Redo | Delete)
    }

    pub fn is_enabled(self, view: &View) -> bool {
        let state = &view.state;
        match self {
            Quit => true,
            Save | SaveAs => !state.plan.queue.rows.is_empty(),
            _ if view.is_locked() => false,
            New | Open | DeclareTool => true,
            Undo => state.can_undo,
            Redo => state.can_redo,
            Delete | RunSelection | RunFromHere => !view.selection.is_empty(),
            RunAll => state.plan.scope != Scope::default(),
        }
    }

    /// None of them starts motion. The three that say "Run" choose what the next approval covers.
    pub fn perform(self, view: &mut View) {
        match self {
            New => {
                view.send(Command::Load { queue: Queue::default(), source: "the operator".into() });
                view.file = None;
            }
            Open => view.ask_for_path(PathPurpose::Open),
            Save => match view.file.clone() {
                Some(file) => view.save_queue(file),
                None => SaveAs.perform(view),
            },
            SaveAs => view.ask_for_path(PathPurpose::SaveQueue),
            Quit => view.context.send_viewport_cmd(ViewportCommand::Close),
            Undo => view.send(Command::Undo),
            Redo => view.send(Command::Redo),
            Delete => view.send(Command::Edit(Edit::Remove(view.selection.clone()))),
            RunSelection => view.send(Command::SetScope(Scope { only: Some(view.selection.clone()), from: None })),
            RunFromHere => {
                let from = view.selected_rows().next().map(|(_, row)| (row.id, 0));
                view.send(Command::SetScope(Scope { only: None, from }));
            }
            RunAll => view.send(Command::SetScope(Scope::default())),
            DeclareTool => view.dialog = Some(Dialog::DeclareTool { tool: None }),
        }
    }
}

pub fn run_shortcuts(view: &mut View) {
    let is_typing = view.context.text_edit_focused();
    let mut bound: Vec<_> =
        MENUS.iter().flat_map(|(_, actions)| *actions).filter_map(|it| Some((*it, it.shortcut()?))).collect();
    // egui lets Ctrl+S match Ctrl+Shift+S too, so the shifted ones go first.
    bound.sort_by_key(|(_, shortcut)| !shortcut.modifiers.shift);
    for (action, shortcut) in bound.into_iter().filter(|(action, _)| !(is_typing && action.yields_to_typing())) {
        if view.context.input_mut(|input| input.consume_shortcut(&shortcut)) && action.is_enabled(view) {
            action.perform(view);
        }
    }
}

pub fn menu(ui: &mut Ui, view: &mut View) {
    ui.set_min_width(130.0);
    ui.spacing_mut().button_padding.y = 5.0;
    for (title, actions) in MENUS {
        ui.menu_button(*title, |ui| items(ui, view, actions));
    }
}

pub fn items(ui: &mut Ui, view: &mut View, actions: &[Action]) {
    ui.set_min_width(220.0);
    (ui.spacing_mut().button_padding, ui.spacing_mut().item_spacing.y) = ([8.0, 5.0].into(), 0.0);
    for action in actions {
        let keys = action.shortcut().map(|shortcut| ui.ctx().format_shortcut(&shortcut)).unwrap_or_default();
        let item = ui.add_enabled(action.is_enabled(view), Button::new(action.label(view)).shortcut_text(keys));
        if item.accessible_name(action.label(view)).clicked() {
            action.perform(view);
        }
    }
}
