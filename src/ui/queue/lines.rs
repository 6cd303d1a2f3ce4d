//! This file lists what the queue shows, from the top: its rows, the steps within them, and the headings of branches.

use crate::{
    queue::{FoldedStep, Plan},
    steps::{Runs, Test},
    ui::view::Line,
};

#[derive(Clone)]
pub enum Item {
    /// For a step of a folded row, the text says what differs in its other rounds.
    Line(Line, Option<String>),
    /// The heading of one branch of the `if` whose test is this step.
    Branch { test: usize, holds: bool },
}

impl Item {
    pub fn line(&self) -> Option<Line> {
        if let Self::Line(line, _) = self { Some(*line) } else { None }
    }
}

pub fn add_items_of_row(items: &mut Vec<Item>, plan: &Plan, row: usize, is_unfolded: bool) {
    items.push(Item::Line(Line { row, step: None, count: 0, is_unfolded }, None));
    let has_body = plan.rows[row].has_body();
    if !is_unfolded && !has_body {
        return;
    }
    let alone = |step: usize| FoldedStep { steps: step..step + 1, differences: None };
    // The row's own line stands for the test of an `if`. Even folded, a row shows every value that it sends.
    let is_own_test = |step: &usize| has_body && plan.steps[*step].in_repeat.is_none();
    let shown = match is_unfolded {
        true => Vec::from_iter(plan.steps_of(row).map(alone)),
        false => plan.steps_of(row).take(1).filter(is_own_test).map(alone).chain(plan.folded(row)).collect(),
    };
    // Each `else` that is still to come, with the step at which it begins.
    let mut later: Vec<(usize, Item)> = Vec::new();
    for FoldedStep { steps, differences } in shown {
        let (step, planned) = (steps.start, &plan.steps[steps.start]);
        items.extend(std::iter::from_fn(|| later.pop_if(|(start, _)| *start <= step)).map(|(_, heading)| heading));
        if !is_own_test(&step) {
            items.push(Item::Line(Line { row, step: Some(step), count: steps.len(), is_unfolded }, differences));
        }
        if let (Runs::AsTest(Test::If(_)), Some(fork)) = (planned.task.step.runs(), &planned.fork) {
            items.push(Item::Branch { test: step, holds: true });
            later.push((fork.steps(step, false).start, Item::Branch { test: step, holds: false }));
        }
    }
    items.extend(later.into_iter().rev().map(|(_, heading)| heading));
}
