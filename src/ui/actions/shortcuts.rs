//! This file gives the actions their keys, and carries out those whose keys were pressed.

use super::{
    Action::{self, *},
    all,
};
use crate::ui::{
    frame::layout::Layout,
    view::{FocusTarget, View},
};
use eframe::egui::{
    Event, FocusDirection, Key, KeyboardShortcut, Modifiers, Popup, text_selection::LabelSelectionState,
};

impl Action {
    fn shortcut(self, view: &View) -> Option<KeyboardShortcut> {
        let (plain, shifted) = (Modifiers::COMMAND, Modifiers::COMMAND | Modifiers::SHIFT);
        let (modifiers, key) = match self {
            New => (plain, Key::N),
            Open => (plain, Key::O),
            Save => (plain, Key::S),
            SaveAs => (shifted, Key::S),
            Quit => (plain, Key::Q),
            Undo => (plain, Key::Z),
            Redo => (shifted, Key::Z),
            AddStep => (plain, Key::I),
            Cut => (plain, Key::X),
            Copy => (plain, Key::C),
            Paste => (plain, Key::V),
            Duplicate => (plain, Key::D),
            // On a Mac, the key labelled Delete sends Backspace, and most keyboards have no forward delete key.
            Delete if view.context.os().is_mac() => (Modifiers::NONE, Key::Backspace),
            Delete => (Modifiers::NONE, Key::Delete),
            Settings => (plain, Key::Comma),
            Disable => (plain, Key::E),
            MoveUp => (Modifiers::ALT, Key::ArrowUp),
            MoveDown => (Modifiers::ALT, Key::ArrowDown),
            SelectAll => (plain, Key::A),
            SelectPrevious => (Modifiers::NONE, Key::ArrowUp),
            SelectNext => (Modifiers::NONE, Key::ArrowDown),
            ExtendUp => (Modifiers::SHIFT, Key::ArrowUp),
            ExtendDown => (Modifiers::SHIFT, Key::ArrowDown),
            GoTo(FocusTarget::Request) => (plain, Key::L),
            GoTo(FocusTarget::Approval) => (plain, Key::R),
            GoTo(FocusTarget::Inspector) => (plain, Key::T),
            SwitchToJobs => (plain, Key::J),
            Palette => (plain, Key::P),
            Manual => (plain, Key::K),
            Lay(Layout::AllPanels) => (shifted, Key::A),
            Lay(Layout::Run) => (shifted, Key::R),
            Show(tab) => (plain, [Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5][tab as usize]),
            _ => return None,
        };
        Some(KeyboardShortcut::new(modifiers, key))
    }

    pub fn keys(self, view: &View) -> String {
        self.shortcut(view).map(|shortcut| view.context.format_shortcut(&shortcut)).unwrap_or_default()
    }

    /// Whether the shortcut works in a text field or an open menu. The other actions' keys mean something else there.
    fn works_while_typing(self) -> bool {
        matches!(
            self,
            New | Open
                | Save
                | SaveAs
                | Settings
                | Quit
                | AddStep
                | Palette
                | Show(_)
                | GoTo(_)
                | SwitchToJobs
                | Manual
                | Lay(_)
        )
    }
}

pub fn run_shortcuts(view: &mut View) {
    let context = view.context.clone();
    let is_typing = context.text_edit_focused() || Popup::is_any_open(&context);
    let mut bound: Vec<_> = all().filter_map(|(_, action)| Some((action, action.shortcut(view)?))).collect();
    // egui lets Ctrl+S match Ctrl+Shift+S too, so the shortcuts with more modifiers are tried first.
    bound.sort_by_key(|(_, keys)| !(keys.modifiers.shift || keys.modifiers.alt));
    bound.retain(|(action, keys)| {
        (!is_typing || action.works_while_typing()) && context.input_mut(|input| input.consume_shortcut(keys))
    });
    let mut pressed: Vec<_> = bound.into_iter().map(|(action, _)| action).collect();

    // egui reports the keys for cut, copy and paste as events of their own, not as key presses.
    let has_text_selected = context.plugin::<LabelSelectionState>().lock().has_selection();
    for event in context.input(|input| input.events.clone()).into_iter().filter(|_| !is_typing) {
        match event {
            Event::Copy if !has_text_selected => pressed.push(Copy),
            Event::Cut if !has_text_selected => pressed.push(Cut),
            Event::Paste(text) if Paste.is_enabled(view) => view.paste(&text),
            _ => {}
        }
    }
    if !pressed.is_empty() {
        // egui would also move the focus by an arrow key, perhaps onto Run.
        context.memory_mut(|memory| memory.move_focus(FocusDirection::None));
    }
    for action in pressed {
        if action.is_enabled(view) {
            action.perform(view);
        }
    }
}
