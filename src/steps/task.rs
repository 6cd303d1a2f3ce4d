//! A `Task` is a step that has been read from a queue, together with the exact JSON that stands for it in a goal.

use std::{
    hash::{Hash, Hasher},
    sync::{Arc, OnceLock},
};

use serde_json::{Value, value::RawValue};
use sha2::{Digest, Sha256};

use super::{
    DeclaredStep, Field, FieldKind, MARK, Near, ON_FAILURE, OnFailure, Problem, RawStep, Runs, Step, StepKind,
    Surroundings, WITHIN, Within, Wording, WorkedPlace, given,
    kind::ParsedStep,
    words::{self, Title},
};
use crate::{cell::Cell, motion::TipTarget, text, visible};

#[derive(Debug)]
pub struct Task {
    pub step: Box<dyn Step>,
    /// The step's kind, which is None for a step with errors, and for a part that cellpilot has worked out.
    kind: Option<Arc<StepKind>>,
    pub json: Box<RawValue>,
    /// A hash of `json`. It is stored, so it must stay the same from release to release.
    pub fingerprint: i64,
    /// Caches `purpose()`, which is needed only when a run begins or has broken off.
    purpose: OnceLock<i64>,
    /// The poses that the cell will look up, each with the index of its field among `known_fields`. Defaults count, and
    /// ignored fields do not.
    pub poses: Vec<(usize, String)>,
    pub warnings: Vec<Problem>,
    pub on_failure: Option<Arc<OnFailure>>,
    pub mark: Option<Arc<str>>,
    pub within: Option<Arc<Within>>,
}

pub type Parsed = Result<Arc<Task>, Vec<Problem>>;

impl Task {
    pub fn of_kind(kind: Arc<StepKind>, raw: &RawStep) -> Parsed {
        let read = kind.definition.read(&kind, raw)?;
        // A declared step may have a parameter of any of these names.
        let common = |name: &str| given(raw, name).filter(|_| kind.field(name).is_none());
        let on_failure = common(ON_FAILURE).map(|rule| OnFailure::read(rule, &*read.step).map(Arc::new));
        let on_failure = on_failure.transpose().map_err(|problem| vec![problem])?;
        let mark = common(MARK).and_then(Value::as_str).map(Arc::from);
        let within = common(WITHIN).map(Within::read).transpose().map_err(|problem| vec![problem])?.map(Arc::new);
        Ok(Arc::new(Self { on_failure, mark, within, ..Self::new(Some(kind), read) }))
    }

    /// A declared step, as it works on the sample at this place of its station.
    pub fn at_place(&self, step: &DeclaredStep, place: WorkedPlace) -> Arc<Self> {
        let step = Box::new(DeclaredStep { place: Some(place), ..step.clone() });
        let (on_failure, mark, within) = (self.on_failure.clone(), self.mark.clone(), self.within.clone());
        Arc::new(Self {
            on_failure,
            mark,
            within,
            ..Self::new(self.kind.clone(), ParsedStep { step, sent: self.values(), warnings: Vec::new() })
        })
    }

    /// A part that cellpilot has worked out, and that no queue can have. `purpose` says what it does, and not how.
    pub(super) fn of_part(step: Box<dyn Step>, sent: Value, purpose: &str) -> Arc<Self> {
        let sent = if let Value::Object(fields) = sent { fields } else { RawStep::new() };
        Arc::new(Self {
            purpose: short_hash(purpose).into(),
            ..Self::new(None, ParsedStep { step, sent, warnings: Vec::new() })
        })
    }

    /// A step with errors, which has only a title.
    pub fn with_errors(raw: &RawStep, title: String) -> Arc<Self> {
        Arc::new(Self::new(
            None,
            ParsedStep { step: Box::new(Broken { title }), sent: raw.clone(), warnings: Vec::new() },
        ))
    }

    fn new(kind: Option<Arc<StepKind>>, ParsedStep { step, sent, warnings }: ParsedStep) -> Self {
        let json = serde_json::value::to_raw_value(&sent).expect("plain data");
        let poses = kind.as_ref().map(|kind| poses_used(kind, &*step, &sent)).unwrap_or_default();
        let fingerprint = short_hash(json.get());
        Self {
            poses,
            step,
            kind,
            json,
            fingerprint,
            purpose: OnceLock::new(),
            warnings,
            on_failure: None,
            mark: None,
            within: None,
        }
    }

    /// Its `task_type`, which is empty if it has no kind.
    pub fn kind_name(&self) -> &str {
        self.kind.as_ref().map_or("", |kind| &kind.name)
    }

    pub fn pose_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.poses.iter().map(|(_, name)| name.as_str())
    }

    pub fn known_fields(&self) -> &[Field] {
        self.kind.as_ref().map_or(&[], |kind| &kind.fields)
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.kind.as_ref()?.field(name)
    }

    /// A fingerprint of what the step does, and not of how: a pick of the same tag has the same purpose whatever its
    /// offsets, and whether or not a default is written out. It is stored, so it must stay the same from release to
    /// release.
    pub fn purpose(&self) -> i64 {
        *self.purpose.get_or_init(|| {
            let sent = self.values();
            let defining = self.known_fields().iter().filter(|field| self.step.is_defined_by(field));
            let values = defining.filter_map(|field| {
                Some((&field.name, given(&sent, &field.name).filter(|value| !field.is_default(value))?))
            });
            short_hash(&serde_json::json!([self.kind_name(), values.collect::<Vec<_>>()]).to_string())
        })
    }

    /// Whether the arm may move during this step, even if it ends where it began.
    pub fn moves_arm(&self) -> bool {
        !self.poses.is_empty() || (self.step.moves_arm() && !self.step.runs_in_app())
    }

    /// Where the arm is after this step, given where it was. Relative moves from a tag go down to its sample and back.
    pub fn leaves_near<'a>(&'a self, near: Option<Near<'a>>, cell: &Cell) -> Option<Near<'a>> {
        let from_before = match (near, self.step.tip_move().map(|it| it.target)) {
            _ if !self.moves_arm() => near,
            (Some(Near::Tag(tag, moved)), Some(TipTarget::Relative(by))) => Some(Near::Tag(tag, moved + by)),
            _ => None,
        };
        self.step.approaches(cell).or(self.step.end_pose().map(Near::Pose)).or(from_before)
    }

    /// Its fields as they are sent.
    pub fn values(&self) -> RawStep {
        serde_json::from_str(self.json.get()).expect("written from an object")
    }

    pub fn wording(&self, surroundings: &Surroundings) -> Wording {
        let mut wording = self.step.wording(self, surroundings);
        wording.details.extend(self.mark.as_ref().map(|mark| visible::in_row(&format!("marked “{mark}”"))));
        wording.details.extend(self.within.as_ref().map(|within| within.in_words()));
        wording.details.extend(self.on_failure.as_ref().map(|rule| rule.in_words()));
        wording
    }
}

/// Two tasks are equal if they are sent as the same JSON.
impl PartialEq for Task {
    fn eq(&self, other: &Self) -> bool {
        self.json.get() == other.json.get()
    }
}

impl Eq for Task {}

impl Hash for Task {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.fingerprint.hash(state);
    }
}

#[derive(Debug)]
struct Broken {
    title: String,
}

impl Step for Broken {
    fn runs(&self) -> Runs<'_> {
        Runs::Never
    }

    fn title(&self) -> Title {
        Title::new(text::capped(self.title.clone(), 120), "", &[])
    }

    fn wording(&self, task: &Task, _: &Surroundings) -> Wording {
        let fields: Vec<_> = words::unknown_fields(task, &task.values()).map(|it| text::capped(it, 120)).collect();
        Wording::new(&self.title(), &fields)
    }
}

fn short_hash(text: &str) -> i64 {
    i64::from_le_bytes(*Sha256::digest(text).first_chunk().expect("32 bytes"))
}

fn poses_used(kind: &StepKind, step: &dyn Step, sent: &RawStep) -> Vec<(usize, String)> {
    let mut poses = Vec::new();
    let holds_poses = |(_, field): &(usize, &Field)| matches!(field.kind, FieldKind::Pose | FieldKind::Poses);
    for (index, field) in kind.fields.iter().enumerate().filter(holds_poses) {
        let value = given(sent, &field.name).or(field.default.as_ref());
        let Some(value) = value.filter(|_| step.reads(&field.name)) else { continue };
        let names = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        poses.extend(names.iter().filter_map(Value::as_str).map(|name| (index, name.into())));
    }
    poses
}
