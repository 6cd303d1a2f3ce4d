//! This file draws the scrolling list of rows, and handles selecting and folding them. Only the lines in view are laid
//! out, so a long queue stays fast.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use eframe::egui::{Align, DragAndDrop, Modifiers, Rect, ScrollArea, Ui, pos2, vec2};

use super::{
    drag::{self, Dragged, Gap},
    lines::{Item, add_items_of_row},
    row,
};
use crate::{
    messages::Progress,
    queue::{Plan, RowId, RunId},
    steps::{ELSE, THEN},
    ui::{
        actions,
        desktop::preferences::Tab,
        frame::layout::Layout,
        view::{Line, View},
    },
};

const USUAL_HEIGHT: f32 = 52.0;
/// The end of a branch and the top of the next row are at one height, so their gaps are set this far to either side.
const GAP_APART: f32 = 4.0;

#[derive(Default)]
pub struct RowList {
    /// The plan that `lines` were made for.
    plan: Option<Arc<Plan>>,
    lines: Arc<Vec<Line>>,
    items: Arc<Vec<Item>>,
    item_of_line: Vec<usize>,
    /// The height of each item when it was last drawn.
    heights: Vec<f32>,
    /// The rows that are not folded as they began. Rack rows begin unfolded, and all others folded.
    toggled: HashSet<RowId>,
    /// Whether `lines` were made with each phase as one line, and the row that was under way then.
    folding: (bool, Option<usize>),
    /// The phases that the operator has opened again.
    opened_phases: HashSet<RowId>,
    /// Where each row was in the last run's queue.
    rows_in_run: (Option<RunId>, HashMap<RowId, usize>),
    followed: Option<(RunId, usize)>,
    /// The run whose rest the list was last scrolled to, and the row and the offset at which that begins.
    rest: Option<(RunId, (usize, usize))>,
    /// Where a range selected with Shift begins.
    anchor: Option<RowId>,
}

impl RowList {
    pub fn show(&mut self, ui: &mut Ui, view: &mut View) {
        let state = view.state.clone();
        let live_run = state.run_of_draft().filter(|run| run.ending.is_none());
        // Every step is on screen for an approver, unless they have folded it themselves.
        let is_folded = view.folds_phases || (live_run.is_some() && view.layout == Layout::Run);
        let folding =
            (is_folded, live_run.and_then(|run| Some(run.plan.steps.get(run.completed)?.row)).filter(|_| is_folded));
        if std::mem::replace(&mut self.folding, folding) != folding {
            self.opened_phases.retain(|_| is_folded);
            self.plan = None;
        }
        let rest =
            state.plan.scope.continues.map(|it| it.run).zip(state.plan.steps.first().map(|it| (it.row, it.offset)));
        let is_new_rest = std::mem::replace(&mut self.rest, rest) != rest;
        if self.plan.as_ref().is_none_or(|plan| !Arc::ptr_eq(plan, &state.plan)) {
            self.make_lines(&state.plan);
        }
        if let Some(run) = live_run {
            self.unfold_later_round(run, &state.plan);
        }
        view.lines = self.lines.clone();
        ScrollArea::vertical().id_salt("rows").auto_shrink(false).show_viewport(ui, |ui, in_view| {
            let (origin, width) = (ui.max_rect().min, ui.available_width());
            let revealed = view.row_to_reveal.take().and_then(|row| state.plan.queue.position(row));
            let revealed = revealed.map(|row| self.item_at(row, view.inner_step()));
            let (wanted, items) = (self.item_to_follow(live_run), self.items.clone());
            let (mut top, mut gaps, is_dragging) =
                (0.0, Vec::new(), DragAndDrop::has_payload_of_type::<Dragged>(ui.ctx()));
            for (index, item) in items.iter().enumerate() {
                if top + self.heights[index] >= in_view.top() && top <= in_view.bottom() {
                    let place = Rect::from_min_size(origin + vec2(0.0, top), vec2(width, 0.0));
                    self.heights[index] = match item {
                        Item::Line(line, differences) => self.line(ui, view, *line, differences.as_deref(), place),
                        Item::Branch { test, holds } => row::branch_heading(ui, &state, *test, *holds, place),
                    };
                    if is_dragging {
                        gaps.extend(gaps_at(item, &state.plan, place.top(), self.heights[index]));
                    }
                }
                if wanted.or(revealed) == Some(index) {
                    let line = Rect::from_min_size(pos2(origin.x, origin.y + top), vec2(width, self.heights[index]));
                    ui.scroll_to_rect(line, wanted.map(|_| Align::Center));
                }
                if rest.is_some_and(|(_, (row, _))| is_new_rest && index == self.item_at(row, None)) {
                    ui.scroll_to_rect(Rect::from_min_size(origin + vec2(0.0, top), vec2(width, 0.0)), Some(Align::Min));
                }
                top += self.heights[index];
            }
            ui.set_height(top);
            gaps.push((origin.y + top + GAP_APART, Gap::BeforeRow(state.plan.queue.rows.len())));
            drag::take_drop(ui, view, in_view.translate(origin.to_vec2()), &gaps);
        });
    }

    fn is_unfolded(&self, plan: &Plan, index: usize) -> bool {
        let row = &plan.rows[index];
        plan.has_inner_steps(index) && (row.has_body() || row.is_errand()) == self.toggled.contains(&row.id)
    }

    fn is_closed_phase(&self, plan: &Plan, index: usize) -> bool {
        let (row, (is_folded, under_way)) = (&plan.rows[index], self.folding);
        is_folded && row.is_phase() && under_way != Some(index) && !self.opened_phases.contains(&row.id)
    }

    /// Unfolds a repeat when the running step has no line in it, since a folded repeat shows each step only once.
    fn unfold_later_round(&mut self, run: &Progress, plan: &Arc<Plan>) {
        let Some(step) = run.plan.steps.get(run.completed) else { return };
        let row = &run.plan.rows[step.row];
        let has_line = |line: &Line| line.step.is_some() && line.steps(plan).contains(&run.completed);
        let line = self.items.get(self.item_at(step.row, Some(run.completed))).and_then(Item::line);
        if row.has_body()
            && step.in_repeat.is_some()
            && !line.as_ref().is_some_and(has_line)
            && self.toggled.insert(row.id)
        {
            self.make_lines(plan);
        }
    }

    fn make_lines(&mut self, plan: &Arc<Plan>) {
        let mut items = Vec::with_capacity(plan.rows.len());
        for row in 0..plan.rows.len() {
            match self.is_closed_phase(plan, row) {
                true => items.push(Item::Line(Line { row, step: None, count: 0, is_unfolded: false }, None)),
                false => add_items_of_row(&mut items, plan, row, self.is_unfolded(plan, row)),
            }
        }
        self.items = items.into();
        let mut lines = (Vec::with_capacity(self.items.len()), Vec::with_capacity(self.items.len()));
        lines.extend(self.items.iter().enumerate().filter_map(|(index, item)| Some((item.line()?, index))));
        (self.lines, self.item_of_line) = (lines.0.into(), lines.1);
        self.heights.resize(self.items.len(), USUAL_HEIGHT);
        self.plan = Some(plan.clone());
    }

    /// The last line that begins at this step of the row or before it, as an index into `items`.
    fn item_at(&self, row: usize, step: Option<usize>) -> usize {
        let line = self.lines.partition_point(|line| (line.row, line.step) <= (row, step)).saturating_sub(1);
        self.item_of_line.get(line).copied().unwrap_or(0)
    }

    /// Returns the running step's line to scroll to, only once for each step, so that the operator can scroll away.
    fn item_to_follow(&mut self, run: Option<&Progress>) -> Option<usize> {
        let run = run?;
        let row = run.plan.steps.get(run.completed)?.row;
        let is_new = self.followed.replace((run.id, run.completed)) != Some((run.id, run.completed));
        is_new.then(|| self.item_at(row, Some(run.completed)))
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
        let own = run.plan.step_at((index, plan.steps[step].offset))?;
        (own + line.count <= steps.end).then_some(own..own + line.count)
    }

    fn line(&mut self, ui: &mut Ui, view: &mut View, line: Line, differences: Option<&str>, place: Rect) -> f32 {
        let state = view.state.clone();
        let id = state.plan.queue.rows[line.row].id;
        let ran = state.run_of_draft().and_then(|run| Some((run, self.steps_in_run(&state.plan, run, line)?)));

        let drawn = row::show(ui, view, line, differences, ran, place);
        let step = line.step.map(|step| (id, state.plan.steps[step].offset));
        // A step can be dragged if it is written in its row, and is not one of the parts that cellpilot makes.
        let inner = line
            .step
            .filter(|_| drawn.response.drag_started())
            .and_then(|it| state.plan.written_step(it, line.count > 1));
        let is_dragged = inner.is_some() || (drawn.response.drag_started() && step.is_none());
        if drawn.fold_clicked {
            self.plan = None;
            if self.is_closed_phase(&state.plan, line.row) {
                self.opened_phases.insert(id);
            } else if !self.opened_phases.remove(&id) && !self.toggled.remove(&id) {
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
        if is_dragged && view.may_command() {
            DragAndDrop::set_payload(ui.ctx(), inner.map_or(Dragged::SelectedRows, Dragged::Inner));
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

/// The places at this item where a dragged step could go, each with its height on screen.
fn gaps_at(item: &Item, plan: &Plan, top: f32, height: f32) -> Vec<(f32, Gap)> {
    match *item {
        Item::Line(Line { row, step: None, .. }, _) => vec![(top + GAP_APART, Gap::BeforeRow(row))],
        Item::Line(Line { step: Some(step), count, .. }, _) => {
            let Some(written) = plan.written_step(step, count > 1) else { return Vec::new() };
            // The heading of its first branch follows a test.
            let after = (count > 1 || plan.steps[step].fork.is_none())
                .then(|| (top + height - GAP_APART, Gap::Within(written.place.clone().after())));
            [(top + GAP_APART, Gap::Within(written.place))].into_iter().chain(after).collect()
        }
        Item::Branch { test, holds } => Vec::from_iter(
            plan.top_of_branch(test, if holds { THEN } else { ELSE })
                .map(|place| (top + height - GAP_APART, Gap::Within(place))),
        ),
    }
}
