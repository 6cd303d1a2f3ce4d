//! The settings and the cell file can be read again while nothing runs, so that a new step needs no restart.

use super::{Core, consequences::Event};
use crate::{
    files::FileError,
    messages::{Answer, CellState, LinkState, Refusal},
    project::Settings,
    queue::Link,
    supervisor::events::{Effect, Reloaded},
};
use std::time::Instant;

impl Core {
    /// The old link must owe the cell nothing, since it is dropped.
    pub(super) fn may_reload(&self) -> Result<(), Refusal> {
        self.require_rest()?;
        match self.runner.cell() {
            CellState { link: LinkState::Lost(_), .. } => Ok(()),
            CellState { busy: true, .. } => Err(Refusal::Busy),
            CellState { goal_unanswered: true, .. } => Err(Refusal::Unanswered),
            _ => Ok(()),
        }
    }

    /// A plan that goes to a changed station gets another digest, which withdraws its approval.
    pub(super) fn take_stations(&mut self, Reloaded { settings, cell, file }: Reloaded) -> Answer {
        self.draft.cell_mut().stations = cell.stations;
        self.react_to(Event::StationChanged);
        let mut in_use = Settings::clone(&self.agent.shown().settings);
        (in_use.stations, in_use.station_moves) = (settings.stations, settings.station_moves);
        self.agent.use_settings(in_use, &mut self.out);
        Answer::Path(file)
    }

    pub(super) fn reload(
        &mut self,
        Reloaded { settings, mut cell, file }: Reloaded,
        now: Instant,
    ) -> Result<Answer, Refusal> {
        self.may_reload()?;
        let (old, link) = (&self.draft.target().cell, &self.draft.target().link);
        let action = cell.kind().orchestrator().map(|it| it.names(&settings.ros).action).unwrap_or_default();
        // The ledger, the stored jobs and the watcher of the poses all belong to the cell that cellpilot started with.
        let differences = [
            (cell.path != old.path, "the cell file"),
            (cell.name != old.name, "the cell's name"),
            (cell.has_orchestrator != old.has_orchestrator, "orchestrator"),
            (matches!(link, Link::Ros { action: own, .. } if *own != action), "ros.action"),
            (cell.poses_path != old.poses_path, "poses_file"),
        ];
        if let Some((_, what)) = differences.iter().find(|(differs, _)| *differs) {
            return Err(FileError::new(
                &file,
                format!("{what} has changed, which needs a restart. Nothing was reloaded"),
            )
            .into());
        }
        (cell.id, cell.step_times) = (old.id.clone(), old.step_times.clone());
        self.draft.use_cell(cell, settings.dispatch);
        self.react_to(Event::SettingsReloaded);
        self.agent.use_settings(settings.clone(), &mut self.out);
        let tool = self.runner.cell().tool().map(str::to_owned);
        self.runner.forget_link(now);
        self.out.push(Effect::Reconnect { target: self.draft.target().clone(), settings: Box::new(settings), tool });
        Ok(Answer::Path(file))
    }
}
