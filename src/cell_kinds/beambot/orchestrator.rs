//! This file is the orchestrator's ROS interface: its names, and the fields of its messages.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    cell::Poses,
    cell_kinds::{Detection, GripSensor, Orchestrator, OrchestratorNames, OrchestratorResult},
    project::RosNames,
    steps::{SimulatedFailure, Step, Task, World},
};

pub struct MtcServer;

#[derive(Default, Deserialize)]
#[serde(default)]
struct MtcResult {
    success: bool,
    error_message: String,
    completed_steps: i32,
    detected_position: Vec<Option<f64>>,
    detected_orientation: Vec<Option<f64>>,
}

impl Orchestrator for MtcServer {
    fn names(&self, settings: &RosNames) -> OrchestratorNames {
        let name = |chosen: &Option<String>, usual: &str| chosen.clone().unwrap_or_else(|| usual.into());
        OrchestratorNames {
            action: name(&settings.action, "beambot_execution"),
            action_type: "beambot_interfaces/action/MTCExecution",
            tool_topic: name(&settings.tool_topic, "/beambot/current_gripper"),
            state_topic: name(&settings.state_topic, "/beambot/execution_state"),
            pause_service: name(&settings.pause_service, "beambot/pause"),
            resume_service: name(&settings.resume_service, "beambot/resume"),
        }
    }

    fn goal(&self, json: &str) -> Value {
        json!({"full_json": json, "dry_run": false})
    }

    fn read_feedback(&self, feedback: &Value) -> Option<usize> {
        Some(feedback["current_step"].as_u64()? as usize)
    }

    fn read_result(&self, result: Value) -> Option<OrchestratorResult> {
        let result: MtcResult = serde_json::from_value(result).ok()?;
        Some(OrchestratorResult {
            success: result.success,
            error: result.error_message,
            completed_steps: result.completed_steps,
            detection: Detection { position: result.detected_position, orientation: result.detected_orientation },
        })
    }

    fn read_tool(&self, message: String) -> Option<String> {
        Some(message).filter(|tool| !["", "unknown"].contains(&tool.as_str()))
    }

    fn is_holding(&self, message: &str) -> bool {
        message == "PAUSED"
    }

    /// The ePick's status is 0 while it is still regulating, 1 or 2 while it holds something, and 3 if it holds nothing.
    fn grip_sensor(&self) -> GripSensor {
        GripSensor {
            tool: super::tools::VACUUM,
            topic: "/object_detection_status",
            message_type: "epick_msgs/msg/ObjectDetectionStatus",
            is_holding: |message| {
                message["status"].as_i64().filter(|status| (1..=3).contains(status)).map(|status| status != 3)
            },
        }
    }

    fn simulate_start(&self, world: &mut World, start_tool: &str) -> Result<(), SimulatedFailure> {
        world.begin(start_tool)
    }

    fn simulate_planning(&self, world: &World, task: &Task, poses: &Poses) -> Result<(), SimulatedFailure> {
        world.can_plan(task, poses)
    }

    fn simulate_way(&self, world: &World, step: &dyn Step) -> Result<Vec<Vec<f64>>, SimulatedFailure> {
        world.way(step)
    }
}
