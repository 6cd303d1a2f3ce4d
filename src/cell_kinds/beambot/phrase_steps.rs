//! This file turns the offline planner's actions into steps, and adds a tool change where an action needs another tool.

use super::{
    move_to::joint_move_to,
    phrases::{Action, understand},
    ready::transfer_at,
    tools::{PIPETTOR, VACUUM},
};
use crate::{
    cell::{Cell, NO_TOOL, Well},
    cell_kinds::phrases::{Built, Phrase, PhraseError},
};
use serde_json::{Value, json};
use std::ops::RangeInclusive;

const USUAL_VOLUME: f64 = 0.5;

struct Builder<'a> {
    cell: &'a Cell,
    tasks: Vec<Value>,
    start_tool: Option<String>,
    tool: Option<String>,
    first_picked: Option<u32>,
    last_placed: Option<u32>,
    drawn: f64,
}

pub fn build(
    phrases: &[Phrase],
    samples: Option<RangeInclusive<u32>>,
    cell: &Cell,
    fitted: Option<&str>,
) -> Result<Built, PhraseError> {
    let tool = fitted.map(str::to_owned);
    let mut builder = Builder {
        cell,
        tasks: Vec::new(),
        start_tool: tool.clone(),
        tool,
        first_picked: None,
        last_placed: None,
        drawn: USUAL_VOLUME,
    };
    match samples {
        Some(samples) => builder.tasks = builder.for_each(samples.collect(), phrases)?,
        None => builder.add(phrases)?,
    }
    if builder.tasks.is_empty() {
        return Err(PhraseError::NothingToDo);
    }
    let start_tool = builder.start_tool.as_deref().or(cell.simulator_tool.as_deref()).unwrap_or(NO_TOOL).to_owned();
    Ok(Built { start_tool: Some(start_tool), tasks: builder.tasks })
}

fn move_to(pose: &str) -> Value {
    joint_move_to(pose).into()
}

fn at_well(task_type: &str, well: Well) -> Value {
    json!({"task_type": task_type, "row": well.row, "col": well.col, "position": well.to_string()})
}

/// The cell's own spelling of a spoken name.
fn spelt<'a>(spoken: &'a str, mut names: impl Iterator<Item = &'a String>) -> &'a str {
    let is_it = |name: &&String| name.replace('_', " ").to_lowercase() == spoken.replace('_', " ").to_lowercase();
    names.find(is_it).map_or(spoken, String::as_str)
}

impl Builder<'_> {
    fn add(&mut self, phrases: &[Phrase]) -> Result<(), PhraseError> {
        for phrase in phrases {
            let task = match phrase {
                Phrase::Step(step) => Some(step.clone()),
                Phrase::OfCellKind(clause) => understand(clause).map_or(Ok(None), |action| self.task(&action))?,
            };
            self.tasks.extend(task);
        }
        Ok(())
    }

    /// Builds the steps for all the samples. They become one repeat, unless the rounds differ in more than their
    /// sample, as when the first changes the tool.
    fn for_each(&mut self, samples: Vec<u32>, phrases: &[Phrase]) -> Result<Vec<Value>, PhraseError> {
        let mut rounds = Vec::new();
        for sample in &samples {
            self.first_picked = None;
            self.last_placed = Some(*sample);
            self.add(phrases)?;
            rounds.push(std::mem::take(&mut self.tasks));
        }
        let pattern = |(round, sample): (&Vec<Value>, &u32)| {
            let mut round = round.clone();
            round.iter_mut().filter(|task| task["tag_id"] == *sample).for_each(|task| task["tag_id"] = json!("$tag"));
            round
        };
        let mut patterns: Vec<_> = rounds.iter().zip(&samples).map(pattern).collect();
        patterns.dedup();
        Ok(match &patterns[..] {
            [body] if !body.is_empty() => {
                vec![json!({"task_type": "repeat", "for_each": {"tag": samples}, "tasks": body})]
            }
            _ => rounds.concat(),
        })
    }

    fn task(&mut self, action: &Action) -> Result<Option<Value>, PhraseError> {
        let cell = self.cell;
        Ok(Some(match action {
            Action::MoveTo(pose) => move_to(spelt(pose, cell.poses.keys())),
            Action::MoveBy { direction, metres } => {
                json!({"task_type": "moveto", "direction": direction, "distance": metres, "planning_type": "cartesian"})
            }
            Action::Pick(tag) => {
                let tag = tag.or(self.last_placed).ok_or(PhraseError::NoPlaceToPick)?;
                self.first_picked.get_or_insert(tag);
                self.transfer("pick_sample", tag)?
            }
            Action::Place(tag) => {
                let tag = tag.or_else(|| self.first_picked.take()).ok_or(PhraseError::NoPlaceToReturn)?;
                self.last_placed = Some(tag);
                self.transfer("place_sample", tag)?
            }
            Action::Grip(closes) => {
                let tool = &cell.tools[&self.fit_gripper()?];
                json!({"task_type": "end_effector", "end_effector_action": if *closes { tool.grasp() } else { tool.release() }})
            }
            Action::LookFor(tag) => {
                self.tasks.extend(cell.scan_pose_for(*tag).map(move_to));
                json!({"task_type": "vision_moveto", "tag_id": tag, "detect_only": true})
            }
            Action::MoveToTag(tag) => {
                self.tasks.extend(cell.scan_pose_for(*tag).map(move_to));
                json!({"task_type": "vision_moveto", "tag_id": tag})
            }
            Action::ChangeTo(tool) => {
                if self.tool.is_none() {
                    return Err(PhraseError::UnknownTool);
                }
                let tool = if tool.eq_ignore_ascii_case("vacuum") { VACUUM } else { spelt(tool, cell.tools.keys()) };
                return self.fit(tool).map(|()| None);
            }
            Action::TakeTip(well) => self.fit(PIPETTOR).map(|()| at_well("pickup_tip", *well))?,
            Action::Draw { fraction, vial } => {
                self.drawn = fraction.unwrap_or(USUAL_VOLUME);
                self.pipette("SUCK", self.drawn, *vial)?
            }
            Action::Dispense { fraction, vial } => self.pipette("EXPEL", fraction.unwrap_or(self.drawn), *vial)?,
            Action::EjectTip => {
                self.fit(PIPETTOR).map(|()| json!({"task_type": "pipettor", "operation": "EJECT_TIP"}))?
            }
        }))
    }

    fn transfer(&mut self, task_type: &str, tag: u32) -> Result<Value, PhraseError> {
        self.fit_gripper()?;
        Ok(transfer_at(task_type, tag, self.cell).into())
    }

    fn pipette(&mut self, operation: &str, volume: f64, vial: Option<Well>) -> Result<Value, PhraseError> {
        self.fit(PIPETTOR)?;
        let mut task = vial.map_or_else(|| json!({"task_type": "pipettor"}), |well| at_well("pickup_vial", well));
        task[if vial.is_some() { "pipettor_operation" } else { "operation" }] = json!(operation);
        task["volume_pct"] = json!(volume);
        Ok(task)
    }

    fn fit_gripper(&mut self) -> Result<String, PhraseError> {
        let tools = &self.cell.tools;
        let fitted = self.tool.clone();
        let mut candidates = fitted.as_deref().into_iter().chain([VACUUM]).chain(tools.keys().map(String::as_str));
        let gripper = candidates.find(|name| tools.get(*name).is_some_and(|tool| tool.grasp().is_some()));
        let gripper = gripper.ok_or(PhraseError::NoGripper)?.to_owned();
        self.fit(&gripper).map(|()| gripper)
    }

    fn fit(&mut self, tool: &str) -> Result<(), PhraseError> {
        self.start_tool.get_or_insert_with(|| tool.to_owned());
        let Some(fitted) = self.tool.replace(tool.to_owned()).filter(|fitted| fitted != tool) else { return Ok(()) };
        let (cell, safe) = (self.cell, self.cell.tool_change_pose().map(move_to));
        self.tasks.extend(safe.clone());
        let exchanges =
            [("dock", fitted.as_str(), &cell.procedure.dock_approach), ("load", tool, &cell.procedure.load_approach)];
        for (operation, tool, approach) in exchanges.into_iter().filter(|(_, tool, _)| *tool != NO_TOOL) {
            let dock = cell.tools.get(tool).and_then(|tool| tool.dock_number);
            let dock = dock.ok_or_else(|| PhraseError::NoDock { tool: tool.into() })?;
            self.tasks.push(json!({
                "task_type": "tool_exchange", "operation": operation, "gripper": tool,
                "dock_number": dock, "approach_pose": approach,
            }));
        }
        self.tasks.extend(safe);
        Ok(())
    }
}
