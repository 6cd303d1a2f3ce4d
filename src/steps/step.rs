//! The `Step` trait lists the questions that every step answers.
//!
//! Most have a default, so a simple step needs only its title.

use std::{fmt::Debug, sync::Arc};

use super::{
    ArmMove, Call, CallError, CallProtocol, Check, CheckValue, DeclaredStep, Errand, Field, GripTest, HandlingContext,
    HeldItems, If, Problem, ProtocolPart, RawStep, Repeat, Sending, SimulatedFailure, Surroundings, Task, Test,
    WaitUntil, Wording, World,
    words::{self, Title},
};
use crate::{
    cell::{Cell, Poses, Well},
    deck::Handling,
    motion::TipMove,
    project::{DETECTION_OUTPUTS, Declaration},
};

pub trait Step: Debug + Send + Sync {
    /// Says who carries the step out.
    fn runs(&self) -> Runs<'_>;

    /// The server to which cellpilot itself sends the step.
    fn server(&self) -> Option<&Arc<Declaration>> {
        None
    }

    /// Says in a few words what the step does.
    fn title(&self) -> Title;

    /// The first detail of the step's row, which says how the step is done.
    fn lead(&self) -> Option<String> {
        None
    }

    /// A detail of the step's row that follows those of the fields.
    fn remark(&self, _: &Surroundings) -> Option<String> {
        None
    }

    /// The whole row. By default it lists every field that the title does not already give.
    fn wording(&self, task: &Task, surroundings: &Surroundings) -> Wording {
        words::usual_wording(task, surroundings)
    }

    /// Whether the field says what the step does, and not only how. Two steps that agree in these fields count as
    /// the same step when a plan would repeat one.
    fn is_defined_by(&self, field: &Field) -> bool {
        self.title().fields.contains(&field.name.as_str()) && self.reads(&field.name)
    }

    /// Why the cell will not look at this field, as a clause. It is None if the cell reads the field.
    fn why_ignored(&self, _field: &str) -> Option<&'static str> {
        None
    }

    fn reads(&self, field: &str) -> bool {
        self.why_ignored(field).is_none()
    }

    /// What is wrong with how the step's fields combine, in any cell.
    fn problems(&self) -> Vec<Problem> {
        Vec::new()
    }

    /// Checks the step against the cell, and against what is on the wrist when its turn comes.
    fn check(&self, _: &mut Check) {}

    /// Changes what is on the wrist, as the step will.
    fn apply(&self, _: &mut HeldItems, _: &Cell) {}

    /// What the step does to samples and wells, for the ledger.
    fn handlings(&self, _: &HandlingContext) -> Vec<Handling> {
        Vec::new()
    }

    /// The tag of the sample's place at which it leaves the arm, so that a later step may grip or release there.
    fn approaches(&self, _: &Cell) -> Option<super::Near<'static>> {
        None
    }

    /// The rack whose next unused well the step asks for.
    fn wants_next_well(&self) -> Option<&str> {
        None
    }

    /// The steps that run in its place. Only a step that runs as `Runs::AsParts` is asked. `next_well` is the answer to
    /// `wants_next_well`.
    fn parts(&self, _: &Cell, _next_well: Option<Well>) -> Result<Vec<StepPart>, Problem> {
        Ok(Vec::new())
    }

    /// Whether the arm may move even if the step names no pose.
    fn moves_arm(&self) -> bool {
        true
    }

    /// The pose at which the arm ends, if the step names one.
    fn end_pose(&self) -> Option<&str> {
        None
    }

    /// The move that it makes, if that has to be worked out from the robot's description.
    fn tip_move(&self) -> Option<TipMove<'_>> {
        None
    }

    /// The tag that the step moves to, and the metres that it adds to the height unless it uses the tool's own offset.
    /// It is None if the step ends beside the tag, since that direction depends on how the tag is turned.
    fn aims_at(&self) -> Option<(u32, Option<f64>)> {
        None
    }

    /// Roughly how long it takes, apart from travel between named poses.
    fn work_seconds(&self) -> f64 {
        0.0
    }

    /// Whether the cell's planner joins this step with neighbouring steps that also fuse. It runs them as one motion,
    /// which it will not interrupt.
    fn fuses(&self) -> bool {
        false
    }

    /// Whether the step uses the usual offset for a sample at a tag that the cell file does not describe.
    fn guesses_its_place(&self, _: &Cell) -> bool {
        false
    }

    /// Whether it works the gripper where the step before it has left the arm.
    fn grips_or_releases(&self) -> bool {
        false
    }

    /// What the gripper must report after it, in a cell that can tell.
    fn grip_test(&self) -> Option<GripTest> {
        None
    }

    /// Why it must not be sent while the arm has these live joints, as a clause.
    fn why_not_from(&self, _: &Cell, _joints: Option<&[f64]>) -> Option<String> {
        None
    }

    /// How many metres the operator may jog the tool while the step asks its question.
    fn jog_limit(&self) -> Option<f64> {
        None
    }

    /// Whether the step changes the tool. If such a step breaks off, nobody knows which tool is fitted.
    fn changes_tool(&self) -> bool {
        false
    }

    /// The errors after which nothing is in doubt: the step has taken nothing, left nothing and stopped in a known way.
    /// Only these can be named in `on_failure`.
    fn harmless_errors(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether its result reports what the camera detected.
    fn uses_camera(&self) -> bool {
        false
    }

    /// The tag of the sample that it picks or places. The simulated arm goes down to that sample.
    fn sample_tag(&self) -> Option<u32> {
        None
    }

    /// Changes the simulated cell, once the arm has arrived.
    fn simulate(&self, _: &mut World) -> Result<(), SimulatedFailure> {
        Ok(())
    }
}

/// The ways in which a step can be carried out.
#[derive(Debug, Clone, Copy)]
pub enum Runs<'a> {
    /// It is sent to the orchestrator, in a goal that other steps may share.
    OnOrchestrator,
    /// It is sent alone, as one call to an action or a service.
    AsCall(&'a DeclaredStep),
    /// It is sent alone, as a trajectory that cellpilot has solved.
    AsArmMove(&'a ArmMove),
    /// The parts that the cell has for this errand run in its place.
    AsErrand(Errand<'a>),
    AsWait {
        seconds: f64,
        /// The mark or the kind of the earlier step from whose end the time counts.
        since: Option<&'a str>,
        /// How long it may last, if other jobs may use the arm meanwhile.
        at_most: Option<f64>,
    },
    AsWaitUntil(&'a WaitUntil),
    AsCheck(&'a CheckValue),
    /// It decides which of two ways the run takes.
    AsTest(&'a Test),
    AsPicture {
        timeout_seconds: f64,
    },
    /// A test and the steps of both branches take its place.
    AsBranches(&'a If),
    /// These steps run in its place, as this part of the protocol.
    AsGroup(&'a [RawStep], ProtocolPart),
    /// The steps of another protocol run in its place.
    AsProtocol(&'a CallProtocol),
    AsQuestion(&'a str),
    AsRounds(&'a Repeat),
    /// The steps that `Step::parts` gives run in its place.
    AsParts,
    /// It has errors, so no plan that holds it can be approved.
    Never,
}

impl dyn Step + '_ {
    pub fn runs_in_app(&self) -> bool {
        matches!(
            self.runs(),
            Runs::AsWait { .. }
                | Runs::AsWaitUntil(_)
                | Runs::AsCheck(_)
                | Runs::AsTest(_)
                | Runs::AsPicture { .. }
                | Runs::AsQuestion(_)
        )
    }

    /// The names of the outputs that it gives.
    pub fn output_names(&self) -> impl Iterator<Item = &str> {
        let declared = self.server().into_iter().flat_map(|server| server.outputs.keys()).map(String::as_str);
        declared.chain(DETECTION_OUTPUTS.into_iter().filter(|_| self.uses_camera()))
    }

    /// The test of a value that it makes, if it makes one.
    pub fn tested_value(&self) -> Option<&CheckValue> {
        match self.runs() {
            Runs::AsCheck(check) => Some(check),
            Runs::AsTest(test) => test.value(),
            _ => None,
        }
    }

    pub fn is_orchestrated(&self) -> bool {
        matches!(self.runs(), Runs::OnOrchestrator)
    }

    pub fn as_arm_move(&self) -> Option<&ArmMove> {
        if let Runs::AsArmMove(step) = self.runs() { Some(step) } else { None }
    }

    /// The call that cellpilot itself makes for it, if it makes one.
    pub fn call(&self, cell: &Cell, poses: &Poses, sending: Sending) -> Option<Result<Call, CallError>> {
        let of_arm = || Some(self.as_arm_move()?.call(cell, sending.joints));
        self.as_call().map(|step| step.call(cell, poses, sending)).or_else(of_arm)
    }

    pub fn as_call(&self) -> Option<&DeclaredStep> {
        if let Runs::AsCall(step) = self.runs() { Some(step) } else { None }
    }
}

/// One of the steps that another expands to.
#[derive(Debug, Clone)]
pub struct StepPart {
    pub task: Arc<Task>,
    pub role: &'static PartRole,
    /// It goes to the cell in one goal with the part after it.
    pub joins_next: bool,
    pub handling: Option<Handling>,
}

/// What a part does for the step that it belongs to. For example, a plain move can be the one that presses a tip on.
#[derive(Debug)]
pub struct PartRole {
    /// A check that runs before the part's own checks.
    pub check: fn(&mut Check),
    /// Changes what is on the wrist, in place of the part's own `Step::apply`.
    pub apply: Option<fn(&mut HeldItems)>,
    /// What a row calls the part that breaks the motion of a shared goal, as in "before or after the pipetting".
    pub break_in_motion: &'static str,
}
