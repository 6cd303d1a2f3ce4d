//! This file draws the scrolling list of rows, and handles selecting and folding them. Only the lines in view are laid
//! out, so a long queue stays fast.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use eframe::egui::{Align, DragAndDrop, Modifiers, Rect, ScrollArea, Ui, pos2, vec2};

use super::{
    drag::{self, Dragged},
    row,
};
use crate::{
    messages::Progress,
    queue::{FoldedStep, Plan, RowId, RunId},
    ui::{
        actions,
        desktop::preferences::Tab,
        view::{Line, View},
    },
};

const USUAL_HEIGHT: f32 = 52.0;

#[derive(Default)]
pub struct RowList {
    /// The plan that `lines` were made for.
    plan: Option<Arc<Plan>>,
    lines: Arc<[Line]>,
    /// The steps shown under folded repeats, each with words for what differs in its other rounds.
    folded: HashMap<usize, Option<String>>,
    /// The height of each line when it was last drawn.
    heights: Vec<f32>,
    /// The rows that are not folded as they began. Rack rows begin unfolded, and repeats and transfers begin folded.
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
        if self.plan.as_ref().is_none_or(|plan| !Arc::ptr_eq(plan, &state.plan)) {
            self.make_lines(&state.plan);
        }
        let live_run = state.run_of_draft().filter(|run| run.ending.is_none());
        if let Some(run) = live_run {
            self.unfold_later_round(run, &state.plan);
        }
        view.lines = self.lines.clone();
        ScrollArea::vertical().id_salt("rows").auto_shrink(false).show_viewport(ui, |ui, in_view| {
            let (origin, width) = (ui.max_rect().min, ui.available_width());
            let revealed = view.row_to_reveal.take().and_then(|row| state.plan.queue.position(row));
            let revealed =
                revealed.map(|row| self.lines.partition_point(|line| (line.row, line.step) < (row, view.inner_step())));
            let wanted = self.line_to_follow(live_run);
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

    fn is_unfolded(&self, plan: &Plan, index: usize) -> bool {
        let row = &plan.rows[index];
        plan.has_inner_steps(index) && (row.is_repeat() || row.is_errand()) == self.toggled.contains(&row.id)
    }

    /// Unfolds a repeat when the running step has no line in it, since a folded repeat shows each step only once.
    fn unfold_later_round(&mut self, run: &Progress, plan: &Arc<Plan>) {
        let Some(step) = run.plan.steps.get(run.completed) else { return };
        let row = &run.plan.rows[step.row];
        if row.is_repeat() && !self.folded.contains_key(&run.completed) && self.toggled.insert(row.id) {
            self.make_lines(plan);
        }
    }

    fn make_lines(&mut self, plan: &Arc<Plan>) {
        let mut lines = Vec::with_capacity(plan.queue.rows.len());
        self.folded.clear();
        for (index, row) in plan.rows.iter().enumerate() {
            let is_unfolded = self.is_unfolded(plan, index);
            lines.push(Line { row: index, step: None, is_unfolded });
            let line = |step| Line { row: index, step: Some(step), is_unfolded };
            if is_unfolded {
                lines.extend(plan.steps_of(index).map(line));
            } else if row.is_repeat() {
                // Even folded, a repeat shows every value that it sends.
                for FoldedStep { step, differences } in plan.folded(index) {
                    lines.push(line(step));
                    self.folded.insert(step, differences);
                }
            }
        }
        self.heights.resize(lines.len(), USUAL_HEIGHT);
        self.plan = Some(plan.clone());
        self.lines = lines.into();
    }

    /// Returns the running step's line to scroll to, only once for each step, so that the operator can scroll away.
    fn line_to_follow(&mut self, run: Option<&Progress>) -> Option<usize> {
        let run = run?;
        let row = run.plan.steps.get(run.completed)?.row;
        let is_new = self.followed.replace((run.id, run.completed)) != Some((run.id, run.completed));
        is_new.then(|| {
            self.lines.partition_point(|line| (line.row, line.step) <= (row, Some(run.completed))).saturating_sub(1)
        })
    }

    /// Returns the steps of the last run that a line stands for, or None if its row has been edited since.
    fn steps_in_run(&mut self, plan: &Plan, run: &Progress, line: Line) -> Option<std::ops::Range<usize>> {
        if self.rows_in_run.0 != Some(run.id) {
            self.rows_in_run = (Some(run.id), run.plan.queue.rows.iter().map(|row| row.id).zip(0..).collect());
        }
        let row = &plan.rows[line.row];
        let index = *self.rows_in_run.1.get(&row.id).filter(|index| run.plan.rows[**index].raw == row.raw)?;
        let steps = run.plan.steps_of(index);
        let Some(step) = line.step else { return Some(steps) };
        let first_offset = run.plan.steps[steps.clone()].first()?.offset;
        let own = steps.start + plan.steps[step].offset.checked_sub(first_offset)?;
        steps.contains(&own).then_some(own..own + 1)
    }

    fn line(&mut self, ui: &mut Ui, view: &mut View, line: Line, place: Rect) -> f32 {
        let state = view.state.clone();
        let id = state.plan.queue.rows[line.row].id;
        let ran = state.run_of_draft().and_then(|run| Some((run, self.steps_in_run(&state.plan, run, line)?)));
        let differences = line.step.and_then(|step| self.folded.get(&step)?.as_deref());
        let drawn = row::show(ui, view, line, differences, ran, place);
        let step = line.step.map(|step| (id, state.plan.steps[step].offset));
        // A step within a row cannot be dragged out of it.
        let is_dragged = drawn.response.drag_started() && step.is_none();
        if drawn.fold_clicked {
            self.plan = None;
            if !self.toggled.remove(&id) {
                self.toggled.insert(id);
            }
        } else if drawn.response.clicked() {
            view.chosen_step = step;
            self.select(view, line.row, ui.input(|input| input.modifiers));
        } else if drawn.response.secondary_clicked() || is_dragged {
            view.chosen_step = step;
            if step.is_some() || !view.selection.contains(&id) {
                self.select(view, line.row, Modifiers::NONE);
            }
        }
        if is_dragged {
            DragAndDrop::set_payload(ui.ctx(), Dragged::SelectedRows);
        }
        drawn.response.context_menu(|ui| actions::items(ui, view, actions::FOR_ROWS));
        drawn.height
    }

    fn select(&mut self, view: &mut View, index: usize, modifiers: Modifiers) {
        let queue = view.state.plan.queue.clone();
        let id = queue.rows[index].id;
        view.open_tab(Tab::Step);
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
