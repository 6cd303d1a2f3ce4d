//! One well-formed step, together with the exact JSON that stands for it in a goal.

use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use sha2::{Digest, Sha256};

use super::{
    DeclaredStep, Field, FieldKind, RawStep, Severity, Step, StepType,
    describe::fields_in_title,
    fields::built_in_type,
    finding::Problem,
    ignored::{self, is_read},
    step_type, step_types,
    validate::{self, is_blank},
};
use crate::{cell::Cell, project::Declaration};

/// Fields that any step may carry for the operator's sake. They are never sent.
pub const COMMENT: &str = "comment";
pub const DISABLED: &str = "disabled";

#[derive(Debug)]
pub struct Task {
    pub step: Step,
    pub kind: Arc<StepType>,
    pub json: Box<RawValue>,
    /// Of `json`. It is stored, so it must stay the same from release to release.
    pub(super) fingerprint: i64,
    /// See `purpose`. It is worked out only when a run begins or has broken off.
    purpose: OnceLock<i64>,
    /// The poses that the cell will look up, each with its field. Defaults count; leftovers do not.
    pub poses: Vec<(String, String)>,
    pub(super) warnings: Vec<Problem>,
}

pub(super) type Parsed = Result<Arc<Task>, Vec<Problem>>;

fn has_error(problems: &[Problem]) -> bool {
    problems.iter().any(|problem| problem.severity == Severity::Error)
}

impl Task {
    /// As a step of this cell.
    pub(super) fn parse(raw: &RawStep, cell: &Cell) -> Parsed {
        let kind = kind_of(raw, cell).map_err(|problem| vec![problem])?;
        match cell.declared.get(&kind.name) {
            Some(declaration) => Self::declared(kind, declaration, raw),
            None => Self::built_in(kind, raw),
        }
    }

    /// None if it is not of a built-in type.
    pub(super) fn parse_built_in(raw: &RawStep) -> Option<Parsed> {
        Some(Self::built_in(built_in_type(raw.get("task_type")?.as_str()?)?.clone(), raw))
    }

    fn declared(kind: Arc<StepType>, declaration: &Arc<Declaration>, raw: &RawStep) -> Parsed {
        // A default goes through the same reading as a value, so that the two give one digest.
        let mut whole = raw.clone();
        for field in kind.fields.iter().filter(|field| raw.get(&field.name).is_none_or(is_blank)) {
            whole.extend(field.default.clone().map(|default| (field.name.clone(), default)));
        }
        let (known, problems) = validate::fields(&kind, &whole);
        if has_error(&problems) {
            return Err(problems);
        }
        let value = |field: &Field| (field.name.clone(), known.get(&field.name).cloned().unwrap_or("".into()));
        let values: RawStep = kind.fields.iter().map(value).collect();
        let sent = [("task_type".to_owned(), kind.name.clone().into())].into_iter().chain(values.clone()).collect();
        let step = Step::Declared(DeclaredStep { declaration: declaration.clone(), values });
        Ok(Self::new(step, kind, &sent, problems))
    }

    fn built_in(kind: Arc<StepType>, raw: &RawStep) -> Parsed {
        let (known, mut problems) = validate::fields(&kind, raw);
        if has_error(&problems) {
            return Err(problems);
        }
        let malformed = |error: serde_json::Error| vec![Problem::error("wrong-type", error.to_string())];
        let step = Step::deserialize(known).map_err(malformed)?;
        validate::combination(&step, &mut problems);
        problems.extend(validate::blanks(&kind, &step, raw));
        if has_error(&problems) {
            return Err(problems);
        }

        // Written back from the typed step, so that key order and `1` for `1.0` change nothing.
        let Value::Object(mut sent) = serde_json::to_value(&step).map_err(malformed)? else {
            unreachable!("a step is an object")
        };
        // The cell would read any other blank as a value. These two it expects, and the site's GUI sends them.
        let is_usual_blank =
            |name: &str| matches!(step, Step::MoveTo(_)) && ["target", "planning_type"].contains(&name);
        let is_unknown = |name: &str| kind.field(name).is_none() && !["task_type", COMMENT, DISABLED].contains(&name);
        let mut passed_through: Vec<_> = raw
            .iter()
            .filter(
                |(name, value)| if is_blank(value) { *value == "" && is_usual_blank(name) } else { is_unknown(name) },
            )
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        passed_through.sort_by(|a, b| a.0.cmp(&b.0));
        sent.extend(passed_through);
        problems.extend(ignored::warnings(&kind, &step, &sent));
        Ok(Self::new(step, kind, &sent, problems))
    }

    /// What stands in a plan for a step with errors. It has the type's title, but none of its fields.
    pub(super) fn broken(raw: &RawStep, cell: &Cell) -> Arc<Self> {
        let name = raw.get("task_type").and_then(Value::as_str).unwrap_or("Step");
        let title = step_type(name, cell).map_or(name.to_owned(), |kind| kind.title.clone());
        let kind =
            StepType { name: String::new(), title, description: String::new(), fields: Vec::new(), is_declared: false };
        Self::new(Step::Broken, Arc::new(kind), raw, Vec::new())
    }

    fn new(step: Step, kind: Arc<StepType>, sent: &RawStep, warnings: Vec<Problem>) -> Arc<Self> {
        let json = serde_json::value::to_raw_value(sent).expect("plain data");
        let (poses, fingerprint) = (poses_used(&kind, &step, sent), short_hash(json.get()));
        Arc::new(Self { poses, step, kind, json, fingerprint, purpose: OnceLock::new(), warnings })
    }

    /// A fingerprint of what the step does, and not of how: a pick of the same tag has the same purpose whatever its
    /// offsets, and whether or not a default is written out. It is stored, so it must stay the same from release to
    /// release.
    pub(super) fn purpose(&self) -> i64 {
        *self.purpose.get_or_init(|| {
            let sent = self.fields();
            let tells = |field: &&Field| match &self.step {
                Step::Declared(_) => field.required,
                Step::Broken => false,
                step => {
                    fields_in_title(step).contains(&field.name.as_str())
                        && field.name != "planning_type"
                        && is_read(step, &field.name)
                }
            };
            let values = self.kind.fields.iter().filter(tells).filter_map(|field| {
                Some((&field.name, sent.get(&field.name).filter(|value| !is_blank(value) && !field.is_default(value))?))
            });
            short_hash(&serde_json::json!([self.kind.name, values.collect::<Vec<_>>()]).to_string())
        })
    }

    /// Whether the arm may stand elsewhere afterwards, or have been elsewhere meanwhile.
    pub(super) fn moves_arm(&self) -> bool {
        match &self.step {
            Step::VisionMoveTo(step) => step.detect_only != Some(true) || !self.poses.is_empty(),
            Step::Declared(step) => step.declaration.moves_arm || !self.poses.is_empty(),
            step => !step.runs_in_app() && !matches!(step, Step::EndEffector(_) | Step::Pipettor(_)),
        }
    }

    pub fn fields(&self) -> RawStep {
        serde_json::from_str(self.json.get()).expect("written from an object")
    }
}

fn short_hash(text: &str) -> i64 {
    i64::from_le_bytes(*Sha256::digest(text).first_chunk().expect("32 bytes"))
}

fn kind_of(raw: &RawStep, cell: &Cell) -> Result<Arc<StepType>, Problem> {
    match raw.get("task_type") {
        Some(Value::String(name)) => step_type(name, cell).ok_or_else(|| {
            let types = step_types(cell);
            let known = types.iter().map(|kind| kind.name.as_str());
            Problem::error("unknown-type", format!("There is no step type \"{name}\".")).suggesting_for(
                "task_type",
                name,
                known,
            )
        }),
        Some(other) => Err(Problem::error("wrong-type", format!("task_type must be text, not {other}."))),
        None => Err(Problem::error("missing-field", "The step has no task_type.")),
    }
}

fn poses_used(kind: &StepType, step: &Step, sent: &RawStep) -> Vec<(String, String)> {
    let mut poses = Vec::new();
    for field in kind.fields.iter().filter(|field| matches!(field.kind, FieldKind::Pose | FieldKind::Poses)) {
        let value = sent.get(&field.name).filter(|value| !is_blank(value)).or(field.default.as_ref());
        let Some(value) = value.filter(|_| is_read(step, &field.name)) else { continue };
        let names = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        poses.extend(names.iter().filter_map(Value::as_str).map(|name| (field.name.clone(), name.to_owned())));
    }
    poses
}
