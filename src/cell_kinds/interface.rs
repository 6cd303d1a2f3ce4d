//! These traits list what each kind of cell provides. A method's default is right for a cell that lacks the feature.

use serde_json::Value;

use crate::{
    cell::{Cell, Direction, Poses, Well},
    deck::Place,
    files::FileError,
    project::{RosNames, Settings},
    steps::{
        FieldChanges, NOTHING_GRIPPED, Problem, RawStep, SAMPLE_LOST, SimulatedFailure, Step, StepKind, StepPart, Task,
        World,
    },
};

pub trait CellKind: Sync {
    /// Adds what the kind's own keys of the cell file and the settings say. `text` is the whole cell file.
    fn read_own_keys(&self, cell: &mut Cell, text: &str, settings: &Settings) -> Result<(), FileError>;

    /// Its built-in steps, in the order in which the palette and the model's schema list them.
    fn step_kinds(&self) -> Vec<StepKind> {
        Vec::new()
    }

    /// The server that runs its built-in steps.
    fn orchestrator(&self) -> Option<&'static dyn Orchestrator> {
        None
    }

    fn diagnose(&self, error: &str) -> Diagnosis {
        Diagnosis::of_grip(error)
    }

    /// The errors that the simulator offers to fail with.
    fn simulated_errors(&self) -> &'static [&'static str];

    /// The places that its built-in steps use, and that the cell file does not name.
    fn own_places(&self) -> Vec<Place> {
        Vec::new()
    }

    fn takes_tips(&self, _tool: &str) -> bool {
        false
    }

    fn move_to_pose(&self, cell: &Cell, pose: &str) -> Option<RawStep>;

    /// The parts with which the arm takes a sample from a place, or leaves one there.
    fn visit(&self, cell: &Cell, place: &Place, takes: bool) -> Result<Vec<StepPart>, Problem>;

    /// A short straight move of the tool.
    fn jog(&self, cell: &Cell, direction: Direction, metres: f64) -> Option<RawStep>;

    /// The jog that leads away from a sample, and a sentence that says what the directions of a jog mean.
    fn jog_directions(&self) -> (Direction, &'static str);

    /// The step with which this tool grips or releases.
    fn grip(&self, _: &Cell, _tool: &str, _closes: bool) -> Option<RawStep> {
        None
    }

    /// A pick and a place for each station.
    fn transfers(&self, _: &Cell) -> Vec<RawStep> {
        Vec::new()
    }

    /// Wraps steps that handle one sample in a repeat over samples.
    fn for_each_sample(&self, _: &Cell, _steps: Vec<RawStep>) -> Option<RawStep> {
        None
    }

    /// The step that an agent has proposed, with what the cell file says of it filled in. It is None if there is
    /// nothing to fill in.
    fn complete_proposed(&self, _: &Cell, _step: &RawStep) -> Option<RawStep> {
        None
    }

    /// The rack and the well that a built-in step names as it is written, even if the step has errors.
    fn chosen_well<'a>(&self, _step: &'a RawStep) -> (Option<&'a str>, Option<Well>) {
        (None, None)
    }

    /// The changes to a built-in step that choose a well. `label` may be a placeholder.
    fn choose_well(&self, _label: Value) -> FieldChanges {
        Vec::new()
    }

    /// Its part of the system prompt.
    fn prompt(&self) -> &'static str {
        ""
    }

    /// What a model needs to know of the cell for the built-in steps.
    fn facts_for_model(&self, _: &Cell) -> Vec<(&'static str, Value)> {
        Vec::new()
    }

    /// The steps that change the fitted tool for another. There are none if they are the same.
    fn tool_change(&self, _: &Cell, _fitted: &str, _wanted: &str) -> Result<Vec<RawStep>, String> {
        Err("This cell cannot change its tool.".into())
    }

    /// Why a model may not propose this step, and what it should write instead. A person would only be warned.
    fn fault_in_proposed(&self, _: &Cell, _: &Task, _written: &RawStep) -> Option<String> {
        None
    }
}

/// What an error text means for the ledger, and for the person beside the cell.
#[derive(Debug, Default)]
pub struct Diagnosis {
    /// The known faults that the text names.
    pub faults: Vec<&'static str>,
    pub advice: Option<&'static str>,
    /// The server has given up on a motion, which may go on without it.
    pub may_be_moving: bool,
    /// The sample is no longer on the tool.
    pub loses_sample: bool,
}

impl Diagnosis {
    /// Reads the errors that cellpilot itself finds at the gripper, which are the same in every kind of cell.
    pub fn of_grip(error: &str) -> Self {
        const ADVICE: [(&str, &str); 3] = [
            (SAMPLE_LOST, "The sample may have been dropped. Find it, and say on the Deck tab where it is."),
            (NOTHING_GRIPPED, "The place may be empty, or the tool may have missed the sample. Look at that place."),
            ("\"stalled\":true", "If the gripper has closed on a sample, set allow_stalling: true in its controller."),
        ];
        let advice = ADVICE.iter().find(|(words, _)| error.contains(words)).map(|(_, advice)| *advice);
        Self { advice, loses_sample: error.contains(SAMPLE_LOST), ..Self::default() }
    }
}

/// An orchestrator is an action server that takes several steps as one goal, can pause between them, and reports the
/// fitted tool. This trait gives its messages, and its behaviour on the simulator. Only the supervisor sends to it.
pub trait Orchestrator: Sync {
    fn names(&self, settings: &RosNames) -> OrchestratorNames;

    /// The action's goal for an approved goal's JSON.
    fn goal(&self, json: &str) -> Value;

    /// The step that the feedback tells of, counting from 1 within the goal.
    fn read_feedback(&self, feedback: &Value) -> Option<usize>;

    /// Returns None if the result cannot be read, and the outcome is then unknown.
    fn read_result(&self, result: Value) -> Option<OrchestratorResult>;

    /// Reads a message of the tool topic. It is None if the server does not know its tool.
    fn read_tool(&self, message: String) -> Option<String>;

    /// Whether a message of the state topic says that the server is holding a goal between steps.
    fn is_holding(&self, message: &str) -> bool;

    /// The topic on which one of its tools says whether it holds something, if the cell publishes that.
    fn grip_sensor(&self) -> GripSensor;

    /// Takes a goal on the simulator, or fails as the server would.
    fn simulate_start(&self, world: &mut World, start_tool: &str) -> Result<(), SimulatedFailure>;

    /// Fails as the server would if it cannot plan the way to the task's poses.
    fn simulate_planning(&self, world: &World, task: &Task, poses: &Poses) -> Result<(), SimulatedFailure>;

    /// The joint values that the arm passes through as the step then moves the tip.
    fn simulate_way(&self, world: &World, step: &dyn Step) -> Result<Vec<Vec<f64>>, SimulatedFailure>;
}

pub struct GripSensor {
    pub tool: &'static str,
    pub topic: &'static str,
    pub message_type: &'static str,
    /// Returns None while the tool cannot tell.
    pub is_holding: fn(&Value) -> Option<bool>,
}

/// The two topics are `std_msgs/msg/String`, and the two services `std_srvs/srv/Trigger`.
pub struct OrchestratorNames {
    pub action: String,
    pub action_type: &'static str,
    pub tool_topic: String,
    pub state_topic: String,
    pub pause_service: String,
    pub resume_service: String,
}

pub struct OrchestratorResult {
    pub success: bool,
    pub error: String,
    pub completed_steps: i32,
    pub detection: Detection,
}

/// The pose of what the camera found last. Both lists are empty if the goal did not use the camera.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Detection {
    pub position: Vec<Option<f64>>,
    pub orientation: Vec<Option<f64>>,
}
