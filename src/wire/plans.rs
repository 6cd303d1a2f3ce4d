//! A plan is sent as its inputs: its queue, its scope and its target. The client makes the plan again, so the digest
//! that it approves belongs to the plan that it showed.

use std::{collections::HashMap, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pieces::{Piece, assemble, if_changed, pieces};
use crate::{
    cell::{Cell, CellGeometry},
    deck::Deck,
    project::Dispatch,
    queue::{Library, Link, Plan, Queue, Row, Scope, Target, Unfinished},
};

/// The geometries that a client has, by id.
pub type Geometries = HashMap<String, CellGeometry>;

/// A part that is None is taken from a plan that the client already has.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlanSource {
    queue: QueueSource,
    scope: Scope,
    /// The cell, and the id of its geometry.
    cell: Option<(Arc<Cell>, String)>,
    link: Link,
    dispatch: Dispatch,
    unfinished: Option<Arc<[Unfinished]>>,
    library: Option<Arc<Library>>,
    deck: Option<Arc<Deck>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
enum QueueSource {
    Unchanged,
    /// The queue of the run that the client knows, as after undoing an edit that was made during that run.
    OfRun,
    Changed {
        without_rows: Box<Queue>,
        rows: Vec<Piece<Arc<Row>>>,
    },
}

/// The plans that a client has already.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub draft: Option<&'a Arc<Plan>>,
    pub run: Option<&'a Arc<Plan>>,
}

impl Known<'_> {
    fn rows(&self) -> &[Arc<Row>] {
        self.draft.map_or(&[], |plan| &plan.queue.rows)
    }
}

impl PlanSource {
    pub fn of(plan: &Plan, known: Known, geometry_id: &mut impl FnMut(&Cell) -> String) -> Self {
        let has_its_queue = |other: &Arc<Plan>| Arc::ptr_eq(&other.queue, &plan.queue);
        let queue = if known.draft.is_some_and(has_its_queue) {
            QueueSource::Unchanged
        } else if known.run.is_some_and(has_its_queue) {
            QueueSource::OfRun
        } else {
            let mut without_rows = Box::new(Queue::clone(&plan.queue));
            let rows = pieces(known.rows(), &std::mem::take(&mut without_rows.rows), Arc::as_ptr);
            QueueSource::Changed { without_rows, rows }
        };
        let (old, new) = (known.draft.map(|plan| &plan.target), &plan.target);
        Self {
            queue,
            scope: plan.scope.clone(),
            cell: if_changed(old.map(|old| &old.cell), &new.cell).map(|cell| (cell, geometry_id(&new.cell))),
            link: new.link.clone(),
            dispatch: new.dispatch,
            unfinished: if_changed(old.map(|old| &old.unfinished), &new.unfinished),
            library: if_changed(old.map(|old| &old.library), &new.library),
            deck: if_changed(old.map(|old| &old.deck), &new.deck),
        }
    }

    /// Returns None if a part was left out that the client does not have.
    pub fn into_plan(self, known: Known, geometries: &Geometries) -> Option<Arc<Plan>> {
        let queue = match self.queue {
            QueueSource::Unchanged => known.draft?.queue.clone(),
            QueueSource::OfRun => known.run?.queue.clone(),
            QueueSource::Changed { without_rows: mut queue, rows } => {
                queue.rows = assemble(known.rows(), rows)?;
                queue.into()
            }
        };
        let old = known.draft.map(|plan| &plan.target);
        let cell = match self.cell {
            Some((mut cell, geometry)) => {
                Arc::make_mut(&mut cell).set_geometry(geometries.get(&geometry)?.clone());
                cell
            }
            None => old?.cell.clone(),
        };
        let target = Target {
            cell,
            link: self.link,
            dispatch: self.dispatch,
            unfinished: self.unfinished.or_else(|| Some(old?.unfinished.clone()))?,
            library: self.library.or_else(|| Some(old?.library.clone()))?,
            deck: self.deck.or_else(|| Some(old?.deck.clone()))?,
        };
        Some(Arc::new(Plan::new(queue, target, self.scope)))
    }
}
