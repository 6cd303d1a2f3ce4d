//! These methods turn what the operator does with the selected rows into edits of the draft, and send them to the
//! supervisor.

use serde_json::Value;

use crate::{
    messages::Command,
    queue::{Edit, Queue, RowId, WrittenStep},
    steps::{DISABLED, RawStep, StepKind, for_each_place},
    ui::{desktop::preferences::Tab, view::View},
};

impl View {
    pub fn edit(&self, edit: Edit) {
        self.send(Command::Edit(edit));
    }

    /// Sends an edit, and selects the rows that it adds once they arrive in a snapshot.
    pub fn edit_and_select(&mut self, edit: Edit) {
        self.selects_new_rows = true;
        self.edit(edit);
    }

    fn row_id(&self, index: usize) -> Option<RowId> {
        self.state.plan.queue.rows.get(index).map(|row| row.id)
    }

    /// Where new steps go: after the selection, or at the end.
    pub fn insertion_index(&self) -> usize {
        self.selected_rows().last().map_or(self.state.plan.queue.rows.len(), |(index, _)| index + 1)
    }

    /// The tool that is fitted as a row begins.
    pub fn tool_at(&self, row: usize) -> String {
        let plan = &self.state.plan;
        let planned = &*plan.held_before(plan.steps_of(row).start).tool;
        if planned.is_empty() { self.state.cell.tool().unwrap_or_default() } else { planned }.to_owned()
    }

    /// The selected step within a repeat, as it is written in the queue. None for a rack row's moves, which come from
    /// the cell file.
    pub fn written_step(&self) -> Option<WrittenStep> {
        let step = self.inner_step()?;
        self.state.plan.written_step(step, self.steps_in_line(step) > 1)
    }

    pub fn add_step(&mut self, kind: &StepKind) {
        let blank = kind.new_step(&self.state.plan.target.cell, &self.tool_at(self.insertion_index()));
        self.add_steps(vec![blank]);
        self.open_tab(Tab::Step);
    }

    pub fn add_steps(&mut self, steps: Vec<RawStep>) {
        match self.written_step() {
            Some(written) => self.edit(written.place.after().with_steps(steps)),
            None => self.edit_and_select(Edit::Insert { before: self.row_id(self.insertion_index()), steps }),
        }
    }

    pub fn insert_queue(&mut self, queue: Queue, before: Option<RowId>) {
        match self.state.plan.insertion(queue, before) {
            Ok(edit) => self.edit_and_select(edit),
            Err(conflict) => self.message = Some(Err(format!("{conflict} Nothing was added."))),
        }
    }

    pub fn paste(&mut self, text: &str) {
        match Queue::from_clipboard(text) {
            Ok(queue) => self.insert_queue(queue, self.row_id(self.insertion_index())),
            Err(_) if !text.trim_start().starts_with(['{', '[']) && text.trim().contains('\n') => {
                self.paste_sheet(text)
            }
            Err(cause) => self.message = Some(Err(format!("The clipboard does not hold steps: {cause}"))),
        }
    }

    pub fn selected_steps(&self) -> Vec<RawStep> {
        self.selected_rows().map(|(_, row)| row.raw.clone()).collect()
    }

    pub fn selection_is_disabled(&self) -> bool {
        !self.selection.is_empty() && self.selected_rows().all(|(_, row)| row.disabled)
    }

    pub fn toggle_disabled(&self) {
        let value = if self.selection_is_disabled() { Value::Null } else { true.into() };
        self.edit(Edit::SetFields { rows: self.selection.clone(), fields: vec![(DISABLED.into(), value)] });
    }

    /// The selected steps as a repeat over samples, if they handle a sample of a rack.
    pub fn selection_for_each_sample(&self) -> Option<RawStep> {
        const MOST_ROWS: usize = 1000;
        let cell = &self.state.plan.target.cell;
        let steps = (self.selection.len() <= MOST_ROWS).then(|| self.selected_steps())?;
        for_each_place(&steps, cell).or_else(|| cell.kind().for_each_sample(cell, steps))
    }

    pub fn replace_selection(&mut self, repeat: RawStep) {
        let before = self.selected_rows().next().map(|(_, row)| row.id);
        self.edit_and_select(Edit::All(vec![
            Edit::Insert { before, steps: vec![repeat] },
            Edit::Remove(self.selection.clone()),
        ]));
        self.open_tab(Tab::Step);
    }

    pub fn nudge_selection(&mut self, is_up: bool) {
        let (first, after) = (self.selected_rows().next().map_or(0, |(index, _)| index), self.insertion_index());
        let before = if is_up { first.checked_sub(1) } else { self.row_id(after).map(|_| after + 1) };
        if let Some(before) = before {
            self.edit(Edit::Move { rows: self.selection.clone(), before: self.row_id(before) });
        }
    }

    /// Selects the line above or below, which may be a step within a repeat.
    pub fn select_next_line(&mut self, is_up: bool) {
        let (plan, step) = (self.state.plan.clone(), self.inner_step());
        let row = self.selected_rows().next().map(|(row, _)| row).filter(|_| self.selection.len() == 1);
        let Some(place) = self.lines.iter().position(|line| Some(line.row) == row && line.step == step) else {
            return self.select_neighbour(is_up);
        };
        let next = self.lines[if is_up { place.saturating_sub(1) } else { (place + 1).min(self.lines.len() - 1) }];
        let Some(row) = self.row_id(next.row) else { return };
        self.selection = [row].into();
        self.chosen_step = next.step.and_then(|step| Some((row, plan.steps.get(step)?.offset)));
        self.row_to_reveal = Some(row);
        self.open_tab(Tab::Step);
    }

    pub fn select_neighbour(&mut self, is_up: bool) {
        let first = self.selected_rows().next().map(|(index, _)| index);
        let next = first.map_or(0, |first| if is_up { first.saturating_sub(1) } else { self.insertion_index() });
        if let Some(row) = self.row_id(next) {
            self.selection = [row].into();
            self.row_to_reveal = Some(row);
            self.chosen_step = None;
            self.open_tab(Tab::Step);
        }
    }
}
