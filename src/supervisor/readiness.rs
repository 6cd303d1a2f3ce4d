//! These rules say whether the cell's state allows a goal to be sent. Only the supervisor can call them, and clients
//! are sent their results as a `Readiness`.

use crate::{
    cell::Cell,
    messages::{CellState, GripReading, JobList, LinkState, Readiness, Refusal},
    project::{Declaration, Holding, SignalState},
    queue::Plan,
};

impl CellState {
    pub(super) fn readiness(&self, draft: &Plan, list: &JobList) -> Readiness {
        let cell = &draft.target.cell;
        let next_job = list.in_line().next().filter(|job| !list.runs_on && job.rest.is_none());
        let next_tool = next_job.map(|job| list.protocol_of(job).queue.start_tool_in(cell));
        let against_step = |step: &Declaration| Some((step.name.clone(), self.serves(step).err()?));
        Readiness {
            doubt: self.is_settled().err(),
            not_free: self.is_free().err(),
            against_any_run: self
                .is_settled()
                .and(self.keeps_journal())
                .and(self.is_free())
                .and(self.interlocks_hold(cell))
                .err(),
            against_draft: self.admits(draft, true).err(),
            against_next_job: next_tool.and_then(|tool| self.admits_tool(tool, true).err()),
            against_steps: cell.declarations().filter_map(|step| against_step(step)).collect(),
            against_settling: self.can_be_settled().err(),
            not_at_rest: self.is_at_rest().err(),
            needs_tool_confirmed: self.tool().is_none(),
            interlocks: self.interlocks(cell).map(|(name, refusal)| (name.to_owned(), refusal)).collect(),
            reduced_speed: Some(self.share_of_speed(cell)).filter(|share| *share < 1.0),
        }
    }

    /// Each interlock's name, with its refusal if it is not met. A signal that scales the speed is one of them while it
    /// holds the robot or cannot be right.
    pub(super) fn interlocks<'a>(&'a self, cell: &'a Cell) -> impl Iterator<Item = (&'a str, Option<Refusal>)> {
        cell.signals.iter().filter_map(|(name, signal)| {
            let (last, name_of) = (self.signals.get(name), || name.clone());
            let reading = || last.map(|reading| reading.in_words(&signal.unit)).unwrap_or_default();
            let refusal = match (last.map(|it| signal.state_at(it.value, it.text.as_deref())), self.live_reading(name))
            {
                // A robot that was last known to be held is not taken to be free because its driver has gone silent.
                (Some(SignalState::Held), _) => Some(Refusal::SpeedIsZero { name: name_of() }),
                (Some(SignalState::OutOfRange), _) => {
                    Some(Refusal::SpeedOutOfRange { name: name_of(), reading: reading() })
                }
                _ if signal.interlock.is_none() => return None,
                (_, None) => Some(Refusal::InterlockStale { name: name_of() }),
                (Some(SignalState::NotMet), _) => Some(Refusal::InterlockOpen { name: name_of(), reading: reading() }),
                _ => None,
            };
            Some((name.as_str(), refusal))
        })
    }

    pub(super) fn interlocks_hold(&self, cell: &Cell) -> Result<(), Refusal> {
        self.interlocks(cell).find_map(|(_, refusal)| refusal).map_or(Ok(()), Err)
    }

    /// The share of full speed at which the robot is known to run.
    pub(super) fn share_of_speed(&self, cell: &Cell) -> f64 {
        let shares = cell.signals.iter().filter_map(|(name, signal)| signal.share_of_speed(self.live_signal(name)?));
        shares.fold(1.0, f64::min)
    }

    /// Whether this tool holds something. A gripper that tells by stalling has no reading between its goals.
    pub(super) fn grip(&self, cell: &Cell, tool: &str) -> GripReading {
        match cell.holding() {
            _ if !cell.senses_grip_of(tool) => GripReading::NoSensor,
            Some(Holding::Signal { signal, test }) => match self.live_reading(signal) {
                Some(reading) if test.allows(reading.value, reading.text.as_deref()) => GripReading::Holding,
                Some(_) => GripReading::Empty,
                None => GripReading::Unsure,
            },
            Some(Holding::Stalled(_)) | None => self.grip_sensor,
        }
    }

    /// Says why there are no live joints.
    pub(super) fn lack_of_joints(&self) -> Refusal {
        self.disputed_joint().map_or(Refusal::NoJoints, |joint| Refusal::TwoJointSources(joint.to_owned()))
    }

    pub(super) fn is_settled(&self) -> Result<(), Refusal> {
        if self.ledger.doubts.is_empty() { Ok(()) } else { Err(Refusal::InDoubt(self.ledger.doubts.clone())) }
    }

    /// Whether a person could truly say that the arm is at rest, as far as the cell tells.
    pub(super) fn can_be_settled(&self) -> Result<(), Refusal> {
        match self.link {
            LinkState::Ready if self.busy => Err(Refusal::Busy),
            LinkState::Ready if self.goal_unanswered => Err(Refusal::Unanswered),
            _ => Ok(()),
        }
    }

    /// Whether all that the cell tells shows that no goal is moving the arm.
    fn is_at_rest(&self) -> Result<(), Refusal> {
        self.is_settled()?;
        self.servers.values().try_for_each(is_ready)?;
        self.is_free()
    }

    pub(super) fn is_free(&self) -> Result<(), Refusal> {
        is_ready(&self.link)?;
        if self.app_has_panicked {
            Err(Refusal::Panicked)
        } else if self.busy {
            Err(Refusal::Busy)
        } else if self.goal_unanswered {
            Err(Refusal::Unanswered)
        } else {
            Ok(())
        }
    }

    /// Whether a run could start. `vouched` is whether the operator's confirmation stands in for a cell that does not
    /// know its tool.
    pub(super) fn admits(&self, plan: &Plan, vouched: bool) -> Result<(), Refusal> {
        self.is_settled()?;
        self.keeps_journal()?;
        self.admits_tool(plan.start_tool(), vouched)?;
        self.interlocks_hold(&plan.target.cell)?;
        plan.declared.iter().try_for_each(|declaration| self.serves(declaration))?;
        let joints = self.live_joints().filter(|_| plan.target.cell.arm_settings.is_some());
        let sweep = |joints| plan.sweep_from(plan.steps.iter().position(|step| step.task.moves_arm())?, joints);
        joints.and_then(sweep).map_or(Ok(()), |why| Err(Refusal::InsideStation { why }))
    }

    fn keeps_journal(&self) -> Result<(), Refusal> {
        if self.journal_is_failing { Err(Refusal::NoJournal) } else { Ok(()) }
    }

    pub(super) fn admits_tool(&self, expected: &str, vouched: bool) -> Result<(), Refusal> {
        self.is_free()?;
        // A cell forgets its tool when it restarts, and the ledger does not.
        match self.tool().or(self.ledger.tool.as_deref()) {
            Some(fitted) if fitted != expected => {
                Err(Refusal::WrongTool { fitted: fitted.to_owned(), expected: expected.to_owned() })
            }
            _ if self.tool().is_none() && !vouched => Err(Refusal::UnknownTool { expected: expected.to_owned() }),
            _ => Ok(()),
        }
    }

    pub(super) fn serves(&self, declaration: &Declaration) -> Result<(), Refusal> {
        is_ready(self.server(Some(declaration.server())))?;
        if declaration.needs_joints() && self.live_joints().is_none() { Err(self.lack_of_joints()) } else { Ok(()) }
    }
}

fn is_ready(server: &LinkState) -> Result<(), Refusal> {
    match server {
        LinkState::Ready => Ok(()),
        LinkState::Connecting => Err(Refusal::Connecting),
        LinkState::Absent(why) | LinkState::Duplicate(why) | LinkState::Lost(why) => Err(Refusal::NoLink(why.clone())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ready_with(reported: Option<&str>, in_ledger: Option<&str>) -> CellState {
        let mut state =
            CellState { link: LinkState::Ready, reported_tool: reported.map(Into::into), ..CellState::default() };
        state.ledger.tool = in_ledger.map(Into::into);
        state
    }

    #[test]
    fn a_confirmation_stands_in_for_an_unknown_tool_but_not_against_the_ledger() {
        assert!(matches!(ready_with(None, None).admits_tool("cup", false), Err(Refusal::UnknownTool { .. })));
        assert_eq!(ready_with(None, None).admits_tool("cup", true), Ok(()));
        assert!(matches!(ready_with(None, Some("jaws")).admits_tool("cup", true), Err(Refusal::WrongTool { .. })));
    }

    #[test]
    fn a_busy_cell_cannot_be_settled_and_an_absent_one_can() {
        let busy = CellState { busy: true, ..ready_with(None, None) };
        assert_eq!(busy.can_be_settled(), Err(Refusal::Busy));
        assert_eq!(CellState { link: LinkState::Absent("Gone.".into()), ..busy }.can_be_settled(), Ok(()));
    }
}
