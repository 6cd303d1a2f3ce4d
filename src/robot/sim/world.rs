//! What is where in the simulated cell, and which steps fail because of it. The error texts are the
//! real server's.

use std::{collections::BTreeSet, sync::Arc};

use glam::{DAffine3, DVec3};

use super::{EarlierSteps, camera};
use crate::{
    cell::{Cell, NO_TOOL, PIPETTOR, Poses, RackKind, SAMPLE_METRES, VACUUM},
    image::Image,
    motion::{frames, outside_limits, solve},
    queue::{Exchange, Pipetting, Reach, Step, Task, ToolExchange, reach},
    robot::SimulatedState,
};

/// Where no description gives one.
const JOINT_LIMIT_DEGREES: f64 = 360.0;

pub struct World {
    cell: Arc<Cell>,
    pub joints: Vec<f64>,
    pub tool: Option<String>,
    /// The sample or tip on the tool, by name.
    held: Option<String>,
    /// Tags whose place has been left without a sample.
    vacant: BTreeSet<u32>,
}

impl World {
    pub fn new(cell: Arc<Cell>, tool: Option<String>) -> Self {
        let home = cell.poses.get("home").or(cell.poses.values().next()).filter(|pose| pose.len() == cell.joints.len());
        let empty_stations = cell.stations.iter().filter(|station| !station.stocked);
        Self {
            joints: home.cloned().unwrap_or_else(|| vec![0.0; cell.joints.len()]),
            vacant: empty_stations.flat_map(|station| station.tags.iter().copied()).collect(),
            held: None,
            tool: if cell.has_orchestrator { tool } else { Some(NO_TOOL.into()) },
            cell,
        }
    }

    pub fn after(cell: Arc<Cell>, earlier: EarlierSteps) -> Self {
        let mut world = Self::new(cell, Some(earlier.start_tool));
        // They did succeed, even if they would not in a world that begins afresh.
        earlier.completed.iter().for_each(|task| _ = world.finish(&task.step));
        world.fit(&earlier.tool);
        world.joints = earlier.joints.unwrap_or(world.joints);
        world
    }

    pub fn state(&self) -> SimulatedState {
        let carries_sample = self.held.is_some() && self.fitted() != PIPETTOR;
        SimulatedState { held: self.held.clone(), carries_sample, samples: self.samples(), next_failure: None }
    }

    fn samples(&self) -> Vec<DVec3> {
        let tags = self.cell.stations.iter().flat_map(|station| &station.tags);
        tags.filter(|tag| !self.vacant.contains(tag)).filter_map(|tag| self.cell.sample_place(*tag)).collect()
    }

    pub fn photograph(&self) -> Image {
        camera::photograph(&self.cell, self.cell.arm(self.fitted()), &self.joints, &self.samples())
    }

    /// The joints that put the tip on the sample of a pick or a place, where the cell file says where that lies.
    pub fn touchdown(&self, step: &Step) -> Option<Vec<f64>> {
        let (Step::PickSample(step) | Step::PlaceSample(step)) = step else { return None };
        let (arm, place) = (self.cell.arm(self.fitted())?, self.cell.sample_place(step.tag()?)?);
        let now = frames(arm, &self.joints)[arm.tip?];
        solve(arm, arm.tip?, DAffine3 { translation: place + DVec3::Z * SAMPLE_METRES, ..now }, &self.joints)
    }

    pub fn fit(&mut self, tool: &str) {
        self.held.take_if(|_| self.tool.as_deref() != Some(tool));
        self.tool = Some(tool.to_owned());
    }

    fn fitted(&self) -> &str {
        self.tool.as_deref().unwrap_or(NO_TOOL)
    }

    pub fn begin(&mut self, start_tool: &str) -> Result<(), String> {
        if !self.cell.tools.contains_key(start_tool) {
            return Err(format!("Unknown gripper: {start_tool}"));
        }
        self.tool.get_or_insert_with(|| start_tool.to_owned());
        self.needs(start_tool)
    }

    fn needs(&self, tool: &str) -> Result<(), String> {
        let fitted = self.fitted();
        if fitted == tool {
            Ok(())
        } else {
            Err(format!("EXECUTION_FAILED: this needs {tool}, but {fitted} is fitted"))
        }
    }

    pub fn can_plan(&self, task: &Task, poses: &Poses) -> Result<(), String> {
        for (_, name) in &task.poses {
            let pose = self.cell.resolve_pose(name, poses);
            let pose = pose.ok_or_else(|| format!("PLANNING_FAILED: no pose named {name}"))?;
            let is_outside = match self.cell.arm(self.fitted()) {
                Some(arm) => outside_limits(arm, pose).is_some(),
                None => pose.iter().any(|angle| angle.abs() > JOINT_LIMIT_DEGREES),
            };
            if pose.len() != self.joints.len() || is_outside {
                return Err(format!("PLANNING_FAILED: {name} is outside the joint limits"));
            }
        }
        Ok(())
    }

    /// The joints along a relative or Cartesian move. Empty where there is no description to work them out from.
    pub fn way(&self, step: &Step) -> Result<Vec<Vec<f64>>, String> {
        let (Step::MoveTo(step), Some(arm)) = (step, self.cell.arm(self.fitted())) else { return Ok(Vec::new()) };
        match reach(arm, step, Some(&self.joints), &self.cell.poses) {
            Reach::Straight(path) => Ok(path),
            Reach::Planned(end) => Ok(vec![end]),
            Reach::Unknown | Reach::MissingFrame(_) => Ok(Vec::new()),
            Reach::Unreachable => Err("NO_IK_SOLUTION: the target is out of reach".into()),
        }
    }

    /// Applies what the step does once the arm has arrived.
    pub fn finish(&mut self, step: &Step) -> Result<(), String> {
        match step {
            Step::MoveTo(_) | Step::VisionScan(_) | Step::Declared(_) => Ok(()),
            Step::VisionTask(step) => self.see(step.vision.tag()),
            Step::VisionMoveTo(step) => {
                let tag = step.vision.tag();
                self.see(tag)?;
                let is_tip_rack = self.cell.rack(RackKind::Tips).is_some_and(|rack| rack.marker_id == tag);
                if is_tip_rack && self.fitted() == PIPETTOR && step.detect_only != Some(true) {
                    self.held = Some("a tip".into());
                }
                Ok(())
            }
            Step::PickSample(step) => self.pick(step.tag()),
            Step::PlaceSample(step) => self.place(step.tag()),
            Step::PickSpincoater(_) => self.needs(VACUUM).and_then(|()| self.pick(None)),
            Step::PlaceSpincoater(_) => self.needs(VACUUM).and_then(|()| self.place(None)),
            Step::EndEffector(step) => self.set_state(&step.end_effector_action),
            Step::ToolExchange(step) => self.exchange(step),
            Step::Pipettor(step) => {
                self.needs(PIPETTOR)?;
                self.held.take_if(|_| step.operation == Pipetting::EjectTip);
                Ok(())
            }
            Step::PickupTip(_)
            | Step::PickupVial(_)
            | Step::Wait(_)
            | Step::Confirm(_)
            | Step::Repeat(_)
            | Step::Broken => Err("Unknown task type".into()),
        }
    }

    /// A cell file that lists no stations has every tag in view.
    fn see(&self, tag: u32) -> Result<(), String> {
        let on_rack = RackKind::ALL.iter().filter_map(|kind| self.cell.rack(*kind)).any(|rack| rack.marker_id == tag);
        let is_there = on_rack || self.cell.stations.is_empty() || self.cell.station_at(tag).is_some();
        if is_there { Ok(()) } else { Err(format!("DETECTION_FAILED: tag {tag} was not seen")) }
    }

    fn pick(&mut self, tag: Option<u32>) -> Result<(), String> {
        self.held = None;
        if let Some(tag) = tag {
            self.see(tag)?;
            if self.cell.station_at(tag).is_some() && !self.vacant.insert(tag) {
                return Err(format!("VACUUM_LOST: there is no sample at tag {tag}"));
            }
        }
        self.held = Some(tag.map_or("a sample".into(), |tag| format!("the sample from tag {tag}")));
        Ok(())
    }

    fn place(&mut self, tag: Option<u32>) -> Result<(), String> {
        tag.map_or(Ok(()), |tag| self.see(tag))?;
        if let Some(tag) = tag.filter(|tag| self.held.is_some() && self.cell.station_at(*tag).is_some())
            && !self.vacant.remove(&tag)
        {
            return Err(format!("EXECUTION_FAILED: another sample is already at tag {tag}"));
        }
        self.held = None;
        Ok(())
    }

    fn set_state(&mut self, state: &str) -> Result<(), String> {
        let tool = self.cell.tools.get(self.fitted()).filter(|tool| tool.states().any(|known| known == state));
        let tool = tool.ok_or_else(|| format!("PLANNING_FAILED: {} has no state {state}", self.fitted()))?;
        if tool.grasp() == Some(state) {
            self.held.get_or_insert_with(|| "a sample".into());
        } else {
            self.held = None;
        }
        Ok(())
    }

    fn exchange(&mut self, step: &ToolExchange) -> Result<(), String> {
        let tool = &step.gripper.0;
        let (before, after) = if step.operation == Exchange::Dock { (&**tool, NO_TOOL) } else { (NO_TOOL, &**tool) };
        self.needs(before)?;
        self.fit(after);
        Ok(())
    }
}
