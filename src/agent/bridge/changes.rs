//! With these tools the model proposes a change to the sheet or to the project's files. Each works out the change and
//! its words, and the call then waits for the operator to accept it.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Agent, jobs::NO_SHEET};
use crate::{
    agent::shorthand::in_unit,
    cell::{Direction, PoseEdit},
    messages::{Change, ChangeEdit, Expected, ProjectChange},
    project::{Settings, StationEdit, StationMove},
    queue::{ColumnRole, Plan, Queue, Scope, Target},
    sheet::{SAMPLE_NAME, Sheet},
    steps::{RawStep, Severity},
    text,
    tools::read_arguments,
};

/// A sentence that says what a change is about, and the change. The error is for the model.
pub(super) type Proposed = Result<(String, Change), String>;

/// The tables that describe the cell. The others hold permissions, keys and addresses, which no agent may touch.
const CELL_TABLES: [&str; 6] = ["steps", "signals", "stations", "arm", "gripper", "controls"];

pub(super) fn read<T: serde::de::DeserializeOwned>(
    arguments: Map<String, Value>,
    nested: &[&'static str],
) -> Result<T, String> {
    read_arguments(arguments, nested).map_err(|cause| format!("The arguments are wrong: {cause}."))
}

fn to_project(about: String, lines: Vec<String>, change: ProjectChange, expected: Option<Expected>) -> Proposed {
    Ok((about, Change { lines, edits: vec![ChangeEdit::Project(change)], expected: Vec::from_iter(expected) }))
}

impl Agent {
    pub(super) fn save_protocol(&self, arguments: Map<String, Value>) -> Proposed {
        #[derive(Deserialize)]
        struct Arguments {
            name: String,
            parameters: Map<String, Value>,
            tasks: Vec<RawStep>,
        }
        let Arguments { name, parameters, tasks } = read(arguments, &["parameters", "tasks"])?;
        let (name, library) = (name.trim_end_matches(".json").to_owned(), &self.state.plan.target.library);
        let (old, expected) =
            (library.get(&name).ok(), Expected::SavedQueue(name.clone(), library.text_of(&name).map(String::from)));
        let mut file = old.map_or(json!({"run_name": text::name_in_words(&name)}), |old| old.to_json());
        let mut translator = self.translator(None);
        translator.own_poses = old.iter().flat_map(|old| old.poses.keys().cloned()).collect();
        translator.tool = file["start_gripper"].as_str().map(String::from).or(translator.tool);
        if self.state.plan.target.cell.has_tools() {
            file["start_gripper"] = json!(translator.tool);
        }
        (file["parameters"], file["tasks"]) = (parameters.into(), json!(translator.steps(tasks)?));
        let queue = Queue::parse(&file.to_string()).map_err(|error| error.to_string())?;
        let errors_in = |target: Target| {
            let plan = Plan::new(queue.clone().into(), target, Scope::default());
            // Its jobs will bring the values.
            let errors = plan.findings.iter().filter(|it| it.severity == Severity::Error && it.code != "missing-value");
            Vec::from_iter(errors.map(ToString::to_string))
        };
        // The samples may be elsewhere when it runs, so it passes if it fits the deck as it is, or a fresh one.
        let now = &self.state.plan.target;
        let fresh = Target { deck: Arc::default(), unfinished: Arc::default(), ..now.clone() };
        let errors = if errors_in(now.clone()).is_empty() { Vec::new() } else { errors_in(fresh) };
        if queue.rows.is_empty() || !errors.is_empty() {
            return Err(format!("The protocol needs steps without errors, so it was not saved. {}", errors.join(" ")));
        }
        let (about, lines) = match old {
            Some(old) => (format!("Replace the saved protocol {name}."), old.differences_to(&queue)),
            None => (format!("Save a new protocol, {name}."), queue.in_words()),
        };
        to_project(
            about,
            lines,
            ProjectChange::SaveQueue { name, queue: queue.into(), replaces: old.is_some() },
            Some(expected),
        )
    }

    pub(super) fn map_sheet(&self, arguments: Map<String, Value>) -> Proposed {
        #[derive(Deserialize)]
        struct Arguments {
            protocol: String,
            #[serde(default)]
            columns: IndexMap<String, String>,
            rows: Option<Vec<usize>>,
        }
        let Arguments { protocol: name, columns, rows } = read(arguments, &["columns", "rows"])?;
        let target = &self.state.plan.target;
        let protocol = target.library.get(&name).map_err(|error| error.to_string())?;
        let parameters = protocol.parameters().map_err(|error| error.to_string())?;
        let (mut sheet, mut lines) = (Sheet::clone(self.state.sheet.as_ref().ok_or(NO_SHEET)?), Vec::new());
        for (heading, role) in &columns {
            let (role, words) = match role.as_str() {
                _ if parameters.contains_key(role) => (ColumnRole::Fills(role.clone()), format!("gives {role}")),
                SAMPLE_NAME => (ColumnRole::Fills(role.clone()), "names the sample".into()),
                "note" => (ColumnRole::Note, "is kept as a note".into()),
                "only_yes" => (ColumnRole::OnlyYes, "keeps only the rows that say yes".into()),
                "only_no" => (ColumnRole::OnlyNo, "keeps only the rows that do not say yes".into()),
                _ => {
                    return Err(format!(
                        "{role} is no parameter of {name}, which has: {}.",
                        text::list(parameters.keys())
                    ));
                }
            };
            lines.push(format!("The column “{heading}” {words}."));
            sheet.roles.insert(heading.clone(), role);
        }
        let jobs_of = |sheet: &Sheet| {
            sheet.jobs(protocol, &target.cell).map_err(|error| format!("The sheet cannot be used: {error}."))
        };
        if let Some(rows) = rows {
            let header = sheet.rows[jobs_of(&sheet)?.header].number;
            if let Some(lacking) =
                rows.iter().find(|it| **it <= header || sheet.rows.iter().all(|row| row.number != **it))
            {
                return Err(format!(
                    "Row {lacking} holds no sample, or an earlier choice dropped it. read_sheet gives the rows that are left."
                ));
            }
            sheet.rows.retain(|row| row.number <= header || rows.contains(&row.number));
            lines.push(format!(
                "Only these rows are kept: {}. To use others, attach the sheet again.",
                text::list(&rows)
            ));
        }
        let read = jobs_of(&sheet)?;
        if let Some(heading) = columns.keys().find(|heading| !read.columns.iter().any(|it| it.is_called(heading))) {
            return Err(format!(
                "There is no column {heading}. There are: {}.",
                text::list(read.columns.iter().map(|it| &it.heading))
            ));
        }
        if let Some(question) = read.questions.first() {
            return Err(format!("That leaves a question open. {question}"));
        }
        lines.extend(read.remarks);
        let names = text::capped(text::list(read.jobs.iter().map(|job| &job.sample).filter(|it| !it.is_empty())), 300);
        lines.push(format!("It then gives {}. {names}", text::count(read.jobs.len(), "job")));
        let about = format!("Read {} like this, for {name}. Its file does not change.", sheet.name);
        Ok((
            about,
            Change {
                lines,
                edits: vec![ChangeEdit::Sheet(Arc::new(sheet))],
                expected: Vec::from_iter(self.state.sheet.clone().map(Expected::Sheet)),
            },
        ))
    }

    pub(super) fn propose_pose(&self, arguments: Map<String, Value>) -> Proposed {
        #[derive(Deserialize)]
        struct Arguments {
            name: String,
            joints: Option<Vec<f64>>,
        }
        let (Arguments { name, joints }, cell) = (read(arguments, &["joints"])?, &self.state.plan.target.cell);
        let (joints, source) = match (joints, &self.state.readiness.not_at_rest) {
            (Some(joints), _) => (joints, "The agent gave these values, and nobody has taught them. Check each one."),
            (None, Some(why)) => return Err(why.to_string()),
            (None, None) => {
                let live = self.state.cell.rounded_joints().ok_or("The arm's joints are not known now.")?;
                (live, "These are the joints as the arm stands now.")
            }
        };
        if name.trim().is_empty() || joints.len() != cell.joints.len() {
            return Err(format!("A pose needs a name, and a value for each of: {}.", text::list(&cell.joints)));
        }
        let old = cell.poses.get(&name);
        let line = |(joint, new): (usize, &f64)| {
            let show = |value: f64| text::quantity(value, if cell.slides(joint) { "m" } else { "°" });
            let from = old.and_then(|old| old.get(joint)).map(|old| format!("from {} to ", show(*old)));
            format!("{}: {}{}", text::joint_label(&cell.joints[joint]), from.unwrap_or_default(), show(*new))
        };
        let lines = joints.iter().enumerate().map(line).collect();
        let (verb, edits) = match old {
            Some(old) => {
                ("Change", vec![PoseEdit::Expect(name.clone(), old.clone()), PoseEdit::Set(name.clone(), joints)])
            }
            None => ("Add", vec![PoseEdit::Add(name.clone(), joints)]),
        };
        to_project(format!("{verb} the pose {name}. {source}"), lines, ProjectChange::Poses(edits), None)
    }

    pub(super) fn propose_offset(&self, arguments: Map<String, Value>) -> Proposed {
        #[derive(Deserialize)]
        struct Arguments {
            station: String,
            direction: Direction,
            distance: Value,
        }
        let Arguments { station, direction, distance } = read(arguments, &[])?;
        let taught = self.state.plan.target.cell.station_named(&station).filter(|it| !it.taught_poses().is_empty());
        let taught = taught
            .ok_or(format!("There is no taught station {station}. One that the camera finds needs no offset."))?;
        let has_unit = distance.as_str().is_some_and(|it| it.trim().parse::<f64>().is_err());
        let mm = in_unit("distance", &distance, "mm")?
            .as_f64()
            .filter(|mm| has_unit && *mm > 0.0 && *mm <= StationMove::MOST_MM);
        let by = direction.in_base()
            * mm.ok_or(format!("distance needs its unit, and can be up to {} mm.", StationMove::MOST_MM))?;
        let [old, new] = [taught.offset(), taught.offset() + by / 1e3]
            .map(|it| Some(text::way(it)).filter(|it| !it.is_empty()).unwrap_or("none".into()));
        let about = format!("Shift every place of {} {}, in the room.", taught.name, text::way(by / 1e3));
        let moved = StationMove { station: taught.name.clone(), mm: by.into(), at: String::new(), by: String::new() };
        let lines = vec![
            format!("Its offset changes from {old} to {new}."),
            "Permits end, and work that goes there needs approval again.".into(),
        ];
        to_project(
            about,
            lines,
            ProjectChange::Station(StationEdit::Move(moved).into()),
            Some(Expected::StationOffset(taught.name.clone(), taught.offset().into())),
        )
    }

    pub(super) fn propose_settings(&self, added: String) -> Proposed {
        let tables = added.parse::<toml::Table>().map_err(|error| format!("That is not TOML: {error}"))?;
        // A bare key would land in the file's last table, whichever that is.
        let first = added.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
        if !first.is_some_and(|line| line.starts_with('['))
            || !tables.keys().all(|key| CELL_TABLES.contains(&key.as_str()))
        {
            return Err(format!(
                "The text must begin with a table's heading, and hold only: {}.",
                text::list(CELL_TABLES)
            ));
        }
        // Steps and signals can be checked without the rest of the file, so the operator need not accept faulty ones.
        let own = toml::Table::from_iter(tables.into_iter().filter(|(key, _)| key == "steps" || key == "signals"));
        Settings::parse(&own.to_string())
            .map_err(|error| format!("{error}. help gives the keys, under “Declared steps: Keys of a step”."))?;
        let lines = added.lines().filter(|line| !line.trim().is_empty()).map(|line| format!("+ {line}")).collect();
        let about =
            "Add these lines to cellpilot.toml, and connect to the cell anew. That ends all approvals and permits."
                .into();
        to_project(about, lines, ProjectChange::AddToSettings(added), None)
    }
}
