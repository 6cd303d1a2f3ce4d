//! The layout says which panels fill the window. This file also turns the window to the run view and back.

use crate::messages::{Outcome, Progress, Snapshot};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Layout {
    #[default]
    AllPanels,
    Run,
    Chat,
    Queue,
    /// The 3D view, the camera or the deck.
    Cell,
    Inspector,
}

impl Layout {
    pub const ALL: [Self; 6] = [Self::AllPanels, Self::Run, Self::Chat, Self::Queue, Self::Cell, Self::Inspector];

    pub fn hides_queue(self) -> bool {
        matches!(self, Self::Chat | Self::Cell | Self::Inspector)
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::AllPanels => "All panels",
            Self::Run => "Run view",
            Self::Chat => "Only the chat",
            Self::Queue => "Only the queue",
            Self::Cell => "Only the 3D view, camera or deck",
            Self::Inspector => "Only the inspector",
        }
    }
}

/// Whether work is under way that an operator has started. A script's jobs come all the time, and a manual control is
/// over at once, so neither takes the panels away.
pub fn is_worth_watching(state: &Snapshot) -> bool {
    let is_submitted = |run: &Progress| state.jobs.get(run.job).is_some_and(|job| job.submitted.is_some());
    state.jobs.runs_on || state.live_run().is_some_and(|run| !run.is_manual() && !is_submitted(run))
}

/// The layout to begin in.
pub fn first(state: &Snapshot) -> Layout {
    if is_worth_watching(state) { Layout::Run } else { Layout::AllPanels }
}

/// The layout once the state has changed from `old` to `new`.
pub fn after(layout: Layout, old: &Snapshot, new: &Snapshot) -> Layout {
    let prompt = |state: &Snapshot| state.agent.prompt.as_ref().map(|prompt| prompt.id);
    let ended = new.run.as_ref().filter(|_| old.is_at_work() && !new.is_at_work());
    let needs_help = ended
        .and_then(|run| run.ending.as_ref())
        .is_some_and(|ending| matches!(ending.outcome, Outcome::Failed | Outcome::Unknown));
    let has_moved_on = (old.run.is_some() && new.run.is_none()) || old.draft.loads != new.draft.loads;
    match layout {
        _ if prompt(new).is_some() && prompt(new) != prompt(old) => Layout::AllPanels,
        Layout::AllPanels if is_worth_watching(new) && !is_worth_watching(old) => Layout::Run,
        // The run view stays after a failure or after the list's last job, so that the result can be read from across
        // the room.
        Layout::Run if ended.is_some_and(|run| !run.is_of_list && !needs_help) => Layout::AllPanels,
        Layout::Run if has_moved_on && !new.is_at_work() => Layout::AllPanels,
        _ if layout.hides_queue() && (needs_help || (ended.is_some() && new.jobs.halt.is_some())) => Layout::Run,
        same => same,
    }
}
