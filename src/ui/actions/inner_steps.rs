//! This file decides what the actions for rows do while one step within a repeat or a rack row is selected. They act on
//! that step, and say so in their labels. An action that cannot is disabled, so that it never acts on the whole row by
//! surprise.

use super::Action;
use crate::{messages::Command, queue::Scope, ui::view::View};

/// Whether `action` would otherwise act on the selected row.
pub fn concerns(action: Action) -> bool {
    use Action::*;
    matches!(
        action,
        RunSelection
            | RunFromHere
            | Cut
            | Copy
            | Duplicate
            | Delete
            | Disable
            | Repeat
            | RepeatForSamples
            | MoveUp
            | MoveDown
    )
}

pub fn label(action: Action, step: usize, view: &View) -> Option<String> {
    let (number, is_written) = (view.state.plan.number(step), view.written_step().is_some());
    let is_repeated = view.state.plan.rows[view.state.plan.steps[step].row].is_repeat();
    Some(match action {
        Action::Delete if is_written && !is_repeated => format!("Delete step {number}"),
        Action::Disable if is_written && !is_repeated => format!("Disable step {number}"),
        Action::Duplicate if is_written && !is_repeated => format!("Duplicate step {number}"),
        Action::AddStep if is_written && !is_repeated => format!("Add step after {number}"),
        Action::RunSelection => format!("Run only step {number}"),
        Action::RunFromHere => format!("Run from step {number}"),
        Action::Delete if is_written => "Delete from every round".into(),
        Action::Disable if is_written => "Disable in every round".into(),
        Action::Duplicate if is_written => "Duplicate in every round".into(),
        Action::AddStep if is_written => "Add step to every round".into(),
        Action::Paste => format!("Paste after step {}", view.state.plan.steps[step].row + 1),
        _ => return None,
    })
}

pub fn is_enabled(action: Action, view: &View) -> bool {
    match action {
        Action::Copy => view.written_step().is_some(),

        // A part of the queue can be one step, but not the several parts of one errand.
        Action::RunSelection => view.inner_step().is_some_and(|step| view.steps_in_line(step) == 1),
        Action::RunFromHere => true,
        Action::Delete | Action::Disable | Action::Duplicate => view.written_step().is_some(),
        _ => false,
    }
}

pub fn perform(action: Action, step: usize, view: &mut View) {
    let plan = view.state.plan.clone();
    let (row, offset) = (&plan.queue.rows[plan.steps[step].row], plan.steps[step].offset);
    match (action, view.written_step()) {
        (Action::RunSelection, _) => view.send(Command::SetScope(Scope::one_step(row, offset))),
        (Action::RunFromHere, _) => view.send(Command::SetScope(Scope::starting_at(row, offset))),
        (Action::Copy, Some(written)) => view.context.copy_text(plan.clipboard_text_of(written.filled_in)),
        (Action::Duplicate, Some(written)) => view.edit(written.duplicated()),
        (Action::Delete | Action::Disable, Some(written)) => {
            view.edit(if action == Action::Delete { written.removed() } else { written.disabled() });
            // Otherwise the selection would pass to another step or the whole row, and a second press would act on
            // that.
            view.selection.clear();
        }
        _ => {}
    }
}
