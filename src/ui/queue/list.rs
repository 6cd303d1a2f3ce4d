//! The scrolling list of rows. Only the lines in view are laid out, so its length costs nothing.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use eframe::egui::{Align, DragAndDrop, Modifiers, Rect, ScrollArea, Ui, pos2, vec2};

use super::{
    drag::{self, Dragged},
    row::{self, Line},
};
use crate::{
    queue::{Plan, Row, RowId},
    runner::Progress,
    store::RunId,
    ui::{actions, inspector::Tab, view::View},
};

const USUAL_HEIGHT: f32 = 52.0;

#[derive(Default)]
pub struct RowList {
    /// The plan that `lines` were made for.
    plan: Option<Arc<Plan>>,
    lines: Vec<Line>,
    /// As last drawn.
    heights: Vec<f32>,
    /// Rack macros start unfolded and repeats folded; these are the other way.
    toggled: HashSet<RowId>,
    /// Where each row was in the last run's queue.
    rows_in_run: (Option<RunId>, HashMap<RowId, usize>),
    followed: Option<(RunId, usize)>,
    /// Where a range selected with Shift begins.
    anchor: Option<RowId>,
}

impl RowList {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View) {
        let state = view.state.clone();
        if let Some(run) = state.live_run() {
            self.unfold_later_round(run);
        }
        if self.plan.as_ref().is_none_or(|plan| !Arc::ptr_eq(plan, &state.plan)) {
            self.make_lines(&state.plan);
        }
        ScrollArea::vertical().id_salt("rows").auto_shrink(false).show_viewport(ui, |ui, in_view| {
            let (origin, width) = (ui.max_rect().min, ui.available_width());
            let revealed = view.row_to_reveal.take().and_then(|row| state.plan.queue.position(row));
            let revealed = revealed.map(|row| self.lines.partition_point(|line| line.row < row));
            let wanted = self.line_to_follow(state.live_run());
            let (mut top, mut gaps) = (0.0, Vec::new());
            for index in 0..self.lines.len() {
                if top + self.heights[index] >= in_view.top() && top <= in_view.bottom() {
                    let place = Rect::from_min_size(origin + vec2(0.0, top), vec2(width, 0.0));
                    let line = self.lines[index];
                    self.heights[index] = self.line(ui, view, line, place);
                    gaps.extend(line.step.is_none().then_some((place.top(), line.row)));
                }
                if wanted.or(revealed) == Some(index) {
                    let line = Rect::from_min_size(pos2(origin.x, origin.y + top), vec2(width, self.heights[index]));
                    ui.scroll_to_rect(line, wanted.map(|_| Align::Center));
                }
                top += self.heights[index];
            }
            ui.set_height(top);
            gaps.push((origin.y + top, state.plan.queue.rows.len()));
            drag::take_drop(ui, view, in_view.translate(origin.to_vec2()), &gaps);
        });
    }

    fn is_unfolded(&self, row: &Row) -> bool {
        row.expands() && row.is_repeat() == self.toggled.contains(&row.id)
    }

    /// A folded repeat shows only one round, and the running step must be in view.
    fn unfold_later_round(&mut self, run: &Progress) {
        let Some(step) = run.plan.steps.get(run.completed) else { return };
        let row = &run.plan.queue.rows[step.row];
        let first_offset = run.plan.steps[run.plan.steps_of(step.row).start].offset;
        let is_later = row.is_repeat() && step.offset - first_offset >= round_length(&run.plan, step.row);
        if is_later && self.toggled.insert(row.id) {
            self.plan = None;
        }
    }

    fn make_lines(&mut self, plan: &Arc<Plan>) {
        let mut lines = Vec::with_capacity(plan.queue.rows.len());
        for (index, row) in plan.queue.rows.iter().enumerate() {
            let is_unfolded = self.is_unfolded(row);
            lines.push(Line { row: index, step: None, is_unfolded });
            // Even folded, a repeat shows one round in full, so that no value of it goes unseen.
            let steps = plan.steps_of(index);
            let shown = if is_unfolded { steps.len() } else { round_length(plan, index) };
            lines.extend(steps.take(shown).map(|step| Line { row: index, step: Some(step), is_unfolded }));
        }
        self.heights.resize(lines.len(), USUAL_HEIGHT);
        (self.plan, self.lines) = (Some(plan.clone()), lines);
    }

    /// The line of the running step, once for each step, so that the operator can still scroll away.
    fn line_to_follow(&mut self, run: Option<&Progress>) -> Option<usize> {
        let run = run?;
        let row = run.plan.steps.get(run.completed)?.row;
        let is_new = self.followed.replace((run.id, run.completed)) != Some((run.id, run.completed));
        is_new.then(|| {
            self.lines.partition_point(|line| (line.row, line.step) <= (row, Some(run.completed))).saturating_sub(1)
        })
    }

    /// The steps of the last run that a line stands for. An edited row has none.
    fn steps_in_run(&mut self, plan: &Plan, run: &Progress, line: Line) -> Option<std::ops::Range<usize>> {
        if self.rows_in_run.0 != Some(run.id) {
            self.rows_in_run = (Some(run.id), run.plan.queue.rows.iter().map(|row| row.id).zip(0..).collect());
        }
        let row = &plan.queue.rows[line.row];
        let index = *self.rows_in_run.1.get(&row.id).filter(|index| Arc::ptr_eq(&run.plan.queue.rows[**index], row))?;
        let steps = run.plan.steps_of(index);
        let Some(step) = line.step else { return Some(steps) };
        let first_offset = run.plan.steps[steps.clone()].first()?.offset;
        let own = steps.start + plan.steps[step].offset.checked_sub(first_offset)?;
        steps.contains(&own).then_some(own..own + 1)
    }

    fn line(&mut self, ui: &mut Ui, view: &mut View, line: Line, place: Rect) -> f32 {
        let state = view.state.clone();
        let id = state.plan.queue.rows[line.row].id;
        let ran = state.run.as_ref().and_then(|run| Some((run, self.steps_in_run(&state.plan, run, line)?)));
        let drawn = row::show(ui, view, line, ran, place);
        if drawn.fold_clicked {
            self.plan = None;
            if !self.toggled.remove(&id) {
                self.toggled.insert(id);
            }
        } else if drawn.response.clicked() {
            view.chosen_step = line.step.map(|step| (id, state.plan.steps[step].offset));
            self.select(view, line.row, ui.input(|input| input.modifiers));
        } else if (drawn.response.secondary_clicked() || drawn.response.drag_started()) && !view.selection.contains(&id)
        {
            self.select(view, line.row, Modifiers::NONE);
        }
        if drawn.response.drag_started() && !view.is_locked() {
            DragAndDrop::set_payload(ui.ctx(), Dragged::SelectedRows);
        }
        drawn.response.context_menu(|ui| actions::items(ui, view, actions::FOR_ROWS));
        drawn.response.rect.height()
    }

    fn select(&mut self, view: &mut View, index: usize, modifiers: Modifiers) {
        let queue = view.state.plan.queue.clone();
        let id = queue.rows[index].id;
        view.preferences.tab = Tab::Step;
        view.context.memory_mut(|memory| memory.stop_text_input());
        if let Some(anchor) = self.anchor.and_then(|anchor| queue.position(anchor)).filter(|_| modifiers.shift) {
            return view.selection =
                queue.rows[anchor.min(index)..=anchor.max(index)].iter().map(|row| row.id).collect();
        }
        self.anchor = Some(id);
        if !modifiers.command {
            view.selection = [id].into();
        } else if !view.selection.remove(&id) {
            view.selection.insert(id);
        }
    }
}

/// Of the whole repeat, even if the run begins within it. 0 for any other row.
fn round_length(plan: &Plan, row: usize) -> usize {
    let last = plan.steps[plan.steps_of(row)].last();
    last.zip(plan.queue.rows[row].rounds()).map_or(0, |(last, rounds)| (last.offset + 1).div_ceil(rounds))
}
