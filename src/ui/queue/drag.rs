//! This file handles dragging rows, an inner step or a pose into the list: it marks the place, scrolls, and makes the edit on release.

use eframe::egui::{DragAndDrop, Rect, Ui, pos2, vec2};

use crate::{
    queue::{Edit, InnerPlace, WrittenStep},
    steps::RawStep,
    ui::{style::theme::palette, view::View},
};

/// The list scrolls while the pointer is within `EDGE` of its top or bottom, by `SCROLL` in each frame.
const EDGE: f32 = 30.0;
const SCROLL: f32 = 14.0;

pub enum Dragged {
    SelectedRows,
    Inner(WrittenStep),
    Step(RawStep),
}

pub enum Gap {
    /// Before the row of this index, or at the end.
    BeforeRow(usize),
    Within(InnerPlace),
}

/// Follows a drag over the list, and takes the drop. `gaps` gives each place where a step could go, with its height on
/// screen.
pub fn take_drop(ui: &Ui, view: &mut View, in_view: Rect, gaps: &[(f32, Gap)]) {
    let Some(dragged) = DragAndDrop::payload::<Dragged>(ui.ctx()) else { return };
    let Some(pointer) = ui.input(|input| input.pointer.latest_pos()).filter(|pointer| in_view.contains(*pointer))
    else {
        return;
    };
    let nearest = gaps.iter().min_by(|a, b| (a.0 - pointer.y).abs().total_cmp(&(b.0 - pointer.y).abs()));
    let Some((height, gap)) = nearest else { return };
    let line =
        Rect::from_center_size(pos2(in_view.center().x, height.max(in_view.top() + 1.5)), vec2(in_view.width(), 3.0));
    let indent = if matches!(gap, Gap::Within(_)) { super::row::INNER_LEFT } else { 0.0 };
    ui.painter().rect_filled(line.with_min_x(line.left() + indent), 1, palette(ui).accent);
    if !in_view.shrink2(vec2(0.0, EDGE)).contains(pointer) {
        ui.scroll_with_delta(vec2(0.0, if pointer.y < in_view.center().y { SCROLL } else { -SCROLL }));
        ui.ctx().request_repaint();
    }
    if !ui.input(|input| input.pointer.any_released()) {
        return;
    }
    match gap {
        Gap::BeforeRow(index) => drop_before_row(view, &dragged, *index),
        Gap::Within(place) => drop_within(view, &dragged, place),
    }
}

fn drop_within(view: &mut View, dragged: &Dragged, place: &InnerPlace) {
    let edit = match dragged {
        Dragged::Step(step) => Some(place.with_steps(vec![step.clone()])),
        Dragged::Inner(step) => step.moved_to(place),
        Dragged::SelectedRows if view.selection.contains(&place.row()) => None,
        Dragged::SelectedRows => {
            Some(Edit::All(vec![place.with_steps(view.selected_steps()), Edit::Remove(view.selection.clone())]))
        }
    };
    if let Some(edit) = edit {
        view.edit(edit);
        (view.selection, view.chosen_step) = ([place.row()].into(), None);
    }
}

fn drop_before_row(view: &mut View, dragged: &Dragged, index: usize) {
    let before = view.state.plan.queue.rows.get(index).map(|row| row.id);
    match dragged {
        Dragged::Inner(step) => {
            view.edit_and_select(Edit::All(vec![step.removed(), Edit::Insert { before, steps: vec![step.raw()] }]))
        }
        Dragged::Step(step) => view.edit_and_select(Edit::Insert { before, steps: vec![step.clone()] }),
        Dragged::SelectedRows => {
            // A click that slipped a little must not count as an edit, which would withdraw the approval.
            let (first, count) = (view.selected_rows().next().map_or(0, |(first, _)| first), view.selection.len());
            let is_block = view.selected_rows().last().is_some_and(|(last, _)| last + 1 == first + count);
            if !(is_block && (first..=first + count).contains(&index)) {
                view.edit(Edit::Move { rows: view.selection.clone(), before });
            }
        }
    }
}
