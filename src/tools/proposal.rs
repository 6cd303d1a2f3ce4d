//! These are the arguments of the tools with which the agent proposes steps, edits and jobs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use serde_with::{DisplayFromStr, serde_as};

use super::LocalTool;
use crate::{
    cell::Poses,
    files,
    queue::{Edit, RowId, Values},
    steps::{MAX_STEPS, RawStep},
};

/// The pose that cellpilot adds to a proposal whose first step is a straight line from where the arm stands.
pub const START_POSE: &str = "where_the_arm_stood";

/// The arguments of `propose_tasks`, `check_draft` and `edit_tasks`.
#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Proposal {
    pub tasks: Vec<RawStep>,
    pub start_gripper: Option<String>,
    pub poses: Option<Poses>,
    pub replace: Option<bool>,
    /// Only `edit_tasks` gives these.
    #[serde(default)]
    pub edits: Vec<RowEdit>,
}

/// A change to one row. A model is given a row's id as text, since some providers round long numbers.
#[serde_as]
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum RowEdit {
    Set {
        #[serde_as(as = "DisplayFromStr")]
        id: RowId,
        fields: RawStep,
    },
    Remove {
        #[serde_as(as = "DisplayFromStr")]
        id: RowId,
    },
    /// Inserts steps before a row, or at the end if `id` is None.
    Insert {
        #[serde_as(as = "Option<DisplayFromStr>")]
        id: Option<RowId>,
        tasks: Vec<RawStep>,
    },
}

/// The arguments of `propose_jobs`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JobsProposal {
    pub protocol: String,
    /// Values for every job that does not give its own.
    #[serde(default)]
    pub values: Values,
    #[serde(default)]
    pub jobs: Vec<ProposedJob>,
    #[serde(default)]
    pub from_sheet: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProposedJob {
    #[serde(default)]
    pub sample: String,
    #[serde(default)]
    pub values: Values,
}

#[derive(Debug, thiserror::Error)]
pub enum ProposalError {
    #[error("{key}: {cause}")]
    NestedJson { key: &'static str, cause: files::SyntaxError },
    #[error(transparent)]
    WrongShape(#[from] serde_path_to_error::Error<serde_json::Error>),
    #[error("tasks is empty. To empty the queue, call clear_proposed_tasks")]
    Empty,
    #[error("tasks holds more than {MAX_STEPS} steps")]
    TooLong,
    #[error("only edit_tasks takes edits, and it needs at least one")]
    MisplacedEdits,
    #[error("give either jobs or from_sheet")]
    NoSingleSource,
}

/// Some models send nested JSON as text.
fn unwrap_texts(arguments: &mut Map<String, Value>, keys: &[&'static str]) -> Result<(), ProposalError> {
    for &key in keys {
        if let Some(Value::String(text)) = arguments.get(key) {
            arguments[key] = files::parse_json(text).map_err(|cause| ProposalError::NestedJson { key, cause })?;
        }
    }
    Ok(())
}

pub fn read_arguments<T: DeserializeOwned>(
    mut arguments: Map<String, Value>,
    nested: &[&'static str],
) -> Result<T, ProposalError> {
    unwrap_texts(&mut arguments, nested)?;
    Ok(serde_path_to_error::deserialize(arguments)?)
}

impl Proposal {
    pub fn parse(mut arguments: Map<String, Value>) -> Result<Self, ProposalError> {
        unwrap_texts(&mut arguments, &["tasks"])?;
        // Steps that are objects already are moved out first, since serde would build each of them again.
        let steps =
            arguments.get_mut("tasks").and_then(Value::as_array_mut).filter(|steps| steps.iter().all(Value::is_object));
        let steps: Vec<RawStep> = steps
            .into_iter()
            .flat_map(|steps| steps.drain(..))
            .filter_map(|mut step| step.as_object_mut().map(std::mem::take))
            .collect();
        let mut proposal: Self = read_arguments(arguments, &["poses"])?;
        proposal.tasks.extend(steps);
        match proposal.tasks.len() {
            _ if !proposal.edits.is_empty() => Err(ProposalError::MisplacedEdits),
            0 => Err(ProposalError::Empty),
            1..=MAX_STEPS => Ok(proposal),
            _ => Err(ProposalError::TooLong),
        }
    }

    pub fn parse_edits(arguments: Map<String, Value>) -> Result<Self, ProposalError> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Edits {
            edits: Vec<RowEdit>,
        }
        let Edits { edits } = read_arguments(arguments, &["edits"])?;
        if edits.is_empty() {
            return Err(ProposalError::MisplacedEdits);
        }
        Ok(Self { edits, replace: Some(false), ..Self::default() })
    }

    /// The tool whose permission this proposal needs.
    pub fn tool(&self) -> LocalTool {
        if self.edits.is_empty() { LocalTool::ProposeTasks } else { LocalTool::EditTasks }
    }
}

impl JobsProposal {
    pub fn parse(arguments: Map<String, Value>) -> Result<Self, ProposalError> {
        let proposal: Self = read_arguments(arguments, &["jobs", "values"])?;
        if proposal.jobs.is_empty() == proposal.from_sheet { Ok(proposal) } else { Err(ProposalError::NoSingleSource) }
    }
}

impl RowEdit {
    pub fn row(&self) -> Option<RowId> {
        match *self {
            Self::Set { id, .. } | Self::Remove { id } => Some(id),
            Self::Insert { id, .. } => id,
        }
    }
}

impl From<RowEdit> for Edit {
    fn from(edit: RowEdit) -> Self {
        match edit {
            RowEdit::Set { id, fields } => Self::SetFields { rows: [id].into(), fields: fields.into_iter().collect() },
            RowEdit::Remove { id } => Self::Remove([id].into()),
            RowEdit::Insert { id, tasks } => Self::Insert { before: id, steps: tasks },
        }
    }
}
