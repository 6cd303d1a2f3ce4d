//! `[arm]` and `[gripper]` name a cell's two controllers. With them, the cell has the steps that work at stations.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Declaration, Settings, TRAJECTORY_ACTION, declaration::ARM_SERVER, signal::Interlock};

pub const GRIPPER_ACTION: &str = "control_msgs/action/GripperCommand";
pub const PARALLEL_GRIPPER_ACTION: &str = "control_msgs/action/ParallelGripperCommand";

/// After `move`, each joint must stand this near its pose, so that a line from there begins where it was solved from.
const MOVE_TOLERANCE_DEGREES: f64 = 0.1;

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ArmSettings {
    pub action: String,
    /// The top speed of a joint that turns, in deg/s.
    pub speed: f64,
    /// The top speed of the tool along a line, and of a joint that slides, in mm/s.
    pub line_speed: f64,
    /// How near its target the tool must stand for a move to count as done.
    #[serde(default = "one")]
    pub tolerance_mm: f64,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GripperSettings {
    pub action: Option<String>,
    #[serde(rename = "type")]
    pub interface: Option<String>,
    open: Option<f64>,
    closed: Option<f64>,
    max_effort: Option<f64>,
    /// In place of an action, these two name declared steps.
    grip: Option<GripperStep>,
    release: Option<GripperStep>,
    pub holding: Option<Holding>,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "this must be the name of a declared step, or such a step as a queue has it")]
enum GripperStep {
    Name(String),
    Whole(Map<String, Value>),
}

/// How the cell tells that the gripper holds something.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "holding must be \"stalled\", or a table of signal and equals, at_least or at_most")]
pub enum Holding {
    Stalled(Stalled),
    Signal {
        signal: String,
        #[serde(flatten)]
        test: Interlock,
    },
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Stalled {
    Stalled,
}

/// One record of a station having been moved. A station's offset is the sum of these.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StationMove {
    pub station: String,
    /// Along x, y and z of `base_link`.
    pub mm: [f64; 3],
    #[serde(default)]
    pub at: String,
    #[serde(default)]
    pub by: String,
}

impl StationMove {
    pub const MOST_MM: f64 = 100.0;
}

fn one() -> f64 {
    1.0
}

fn declaration(name: &str, keys: Value) -> Declaration {
    let mut declaration: Declaration = serde_json::from_value(keys).expect("the keys are a declaration's");
    declaration.complete("move").expect("the settings have been checked");
    declaration.name = name.into();
    declaration
}

impl ArmSettings {
    fn common_keys(&self) -> Value {
        json!({
            "action": self.action, "type": TRAJECTORY_ACTION,
            "success": {"error_code": 0}, "error_field": "error_string", "timeout_seconds": 10,
        })
    }

    /// The server of the moves that cellpilot solves, which make their own messages.
    pub fn server(&self) -> Declaration {
        let mut keys = self.common_keys();
        keys["description"] = json!("The arm.");
        declaration(ARM_SERVER, keys)
    }

    /// The step `move`. Its first point is where the arm is, and both have velocities, as MotoROS2 demands.
    pub fn move_step(&self, sliding: &[bool]) -> Declaration {
        let (mut keys, at_rest) = (self.common_keys(), vec![0; sliding.len()]);
        keys["title"] = json!("Move to");
        keys["description"] =
            json!("Move the arm to a named pose, straight in joint space. No planner avoids obstacles.");
        keys["parameters"] = json!({"pose": {"type": "pose"}});
        keys["joint_target"] = json!({"pose": "pose", "straight": true, "tolerance_degrees": MOVE_TOLERANCE_DEGREES, "tolerance_mm": self.tolerance_mm});
        for (slides, name, unit, most) in
            [(false, "speed", "deg/s", self.speed), (true, "slide_speed", "mm/s", self.line_speed)]
        {
            if sliding.contains(&slides) {
                keys["parameters"][name] =
                    json!({"type": "number", "unit": unit, "min": most.min(1.0), "max": most, "default": most});
                keys["joint_target"][name] = json!(name);
            }
        }
        keys["message"] = json!({"trajectory": {"joint_names": {"from": "arm_joints"}, "points": [
            {"positions": {"from": "live_joints"}, "velocities": at_rest},
            {"positions": {"from": "pose", "unit": "rad"}, "velocities": at_rest, "time_from_start": {"from": "travel_time"}},
        ]}});
        declaration("move", keys)
    }
}

impl GripperSettings {
    /// The name under which the cell keeps the server that closes or opens the gripper.
    pub fn server_name(closes: bool) -> &'static str {
        if closes { "[grip]" } else { "[release]" }
    }

    /// Returns None unless the gripper is an action.
    pub fn server(&self, closes: bool) -> Option<Declaration> {
        let (position, interface) =
            (if closes { self.closed? } else { self.open? }, self.interface.as_deref().unwrap_or(GRIPPER_ACTION));
        let command = match interface {
            GRIPPER_ACTION => json!({"position": position, "max_effort": self.max_effort.unwrap_or(0.0)}),
            _ => json!({"position": [position], "effort": Vec::from_iter(self.max_effort)}),
        };
        // A gripper that closes on something stalls. One that stalls as it opens has not let go.
        let success =
            if closes { json!([{"reached_goal": true}, {"stalled": true}]) } else { json!({"reached_goal": true}) };
        let keys = json!({
            "description": "The gripper.", "action": self.action.as_ref()?, "type": interface,
            "message": {"command": command}, "success": success, "timeout_seconds": 10,
        });
        Some(declaration(Self::server_name(closes), keys))
    }

    /// The declared step that closes or opens the gripper, if that is no action.
    pub fn declared_step(&self, closes: bool) -> Option<Map<String, Value>> {
        Some(match if closes { &self.grip } else { &self.release }.clone()? {
            GripperStep::Name(name) => Map::from_iter([("task_type".into(), name.into())]),
            GripperStep::Whole(step) => step,
        })
    }

    pub fn can_be_worked(&self) -> bool {
        self.action.is_some() || self.grip.is_some()
    }
}

impl Settings {
    pub(super) fn check_devices(&self) -> Result<(), &'static str> {
        let require = |holds: bool, cause| if holds { Ok(()) } else { Err(cause) };
        if let Some(ArmSettings { speed, line_speed, tolerance_mm, .. }) = self.arm {
            require(!self.has_orchestrator(), "[arm] needs orchestrator = false")?;
            require(
                [speed, line_speed].iter().all(|it| (0.01..=10_000.0).contains(it)),
                "[arm]: speed and line_speed must be from 0.01 to 10000",
            )?;
            require((0.01..=10.0).contains(&tolerance_mm), "[arm]: tolerance_mm must be from 0.01 to 10")?;
        }
        let is_small = |it: &StationMove| it.mm.iter().all(|mm| mm.abs() <= StationMove::MOST_MM);
        require(
            self.station_moves.iter().all(is_small),
            "[[station_moves]]: a station can move by up to 100 mm. Teach it again instead",
        )?;
        let Some(gripper) = &self.gripper else { return Ok(()) };
        let GripperSettings { action, interface, open, closed, max_effort, grip, release, holding } = gripper;
        let keys = [action.is_some(), open.is_some(), closed.is_some(), grip.is_some(), release.is_some()];
        match keys {
            [false, false, false, false, false] if self.has_orchestrator() => {}
            _ if self.has_orchestrator() => return Err("with an orchestrator, [gripper] can have only holding"),
            [true, true, true, false, false] | [false, false, false, true, true] => {}
            _ => return Err("[gripper] needs action, open and closed, or else grip and release"),
        }
        require(
            [open, closed, max_effort].into_iter().flatten().all(|it| it.is_finite()),
            "[gripper]: open, closed and max_effort must be numbers",
        )?;
        require(action.is_none() || open != closed, "[gripper]: open and closed must differ")?;
        let is_known = |name: &String| [GRIPPER_ACTION, PARALLEL_GRIPPER_ACTION].contains(&name.as_str());
        require(
            interface.iter().all(is_known),
            "[gripper]: type must be control_msgs/action/GripperCommand or ParallelGripperCommand",
        )?;
        let is_declared = |step: Map<String, Value>| {
            let declared = step.get("task_type").and_then(|name| self.steps.get(name.as_str()?));
            declared.is_some_and(|it| it.joint_target.is_none() && !it.moves_arm)
        };
        let mut steps = [true, false].into_iter().filter_map(|closes| gripper.declared_step(closes));
        require(
            steps.all(is_declared),
            "[gripper]: grip and release must name steps under [steps] that do not move the arm",
        )?;
        match holding {
            Some(Holding::Stalled(_)) => require(action.is_some(), "[gripper]: holding = \"stalled\" needs an action"),
            Some(Holding::Signal { signal, test }) => {
                require(self.signals.contains_key(signal), "[gripper]: holding must name a signal under [signals]")?;
                require(
                    test.example().is_some(),
                    "[gripper]: holding needs equals, at_least or at_most, and must allow some value",
                )
            }
            None => Ok(()),
        }
    }
}
