//! A model may write numbers with units, directions in either frame, and a tool change as one step. This file turns
//! those into the cell's own steps, which are what the operator sees. It also refuses a step that a person would only be
//! warned of, since a model that gives two destinations has not made up its mind.

use std::sync::Arc;

use glam::DMat3;
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use crate::{
    cell::{Cell, Direction},
    cell_kinds::step_kind,
    motion::frames,
    queue::{Plan, Queue, Values, set_fields},
    sheet::{read_number, read_typed},
    steps::{
        COMMENT, DISABLED, MARK, ON_FAILURE, RawStep, STEP_LISTS, StepKind, Task, WITHIN, given, is_blank, is_disabled,
    },
    text,
    tools::{CHANGE_TOOL, LocalTool},
};

/// A direction of the room counts as one of the tool's if they are within 2°.
const LEAST_ALIGNMENT: f64 = 0.9994;
/// For fewer steps, another core would cost more time than it saves.
const STEPS_FOR_A_CORE: usize = 150;

/// Follows the steps that a model has written, as far as it must to translate them.
#[derive(Clone)]
pub struct Translator<'a> {
    /// The draft's plan. Its steps and those of the library are a person's, and pass as they are.
    pub plan: &'a Plan,
    pub tool: Option<String>,
    /// Joint values that give the tool's present orientation, if that is known.
    pub joints: Option<Vec<f64>>,
    /// The poses to which the queue may give values of its own. The orientation at those is not known.
    pub own_poses: Vec<String>,
}

impl Translator<'_> {
    fn cell(&self) -> &Cell {
        &self.plan.target.cell
    }

    pub fn steps(&mut self, written: Vec<RawStep>) -> Result<Vec<RawStep>, String> {
        let (mut steps, mut numbers) = (Vec::with_capacity(written.len()), Vec::new());
        for (step, number) in written.into_iter().zip(1..) {
            self.add(step, &mut steps).map_err(|fault| format!("Step {number}: {fault}"))?;
            numbers.resize(steps.len(), number);
        }
        let numbered = steps.par_iter().zip(numbers).with_min_len(STEPS_FOR_A_CORE);
        let fault =
            numbered.find_map_first(|(step, number)| Some(format!("Step {number}: {}", self.refusal_of(step)?)));
        fault.map_or(Ok(steps), Err)
    }

    /// The changes that turn a row into what it is with these fields, once that has been translated.
    pub fn fields(&mut self, row: &RawStep, fields: &RawStep) -> Result<RawStep, String> {
        // A field that the step does not know is a person's, and stays as it is.
        let mut row = row.clone();
        if let Some(kind) = self.kind_of(&row).filter(|_| !fields.contains_key("task_type")) {
            row.retain(|name, _| is_known(&kind, name));
        }
        let (mut edited, mut steps) = (row.clone(), Vec::new());
        set_fields(&mut edited, Vec::from_iter(fields.clone()));
        self.add(edited, &mut steps)?;
        let [translated] = &steps[..] else {
            return Err("That makes several steps of one row. Remove it, and insert them.".into());
        };
        self.refusal_of(translated).map_or(Ok(()), Err)?;
        let names = row.keys().chain(translated.keys()).chain(fields.keys());
        let changed = names.filter(|name| fields.contains_key(*name) || row.get(*name) != translated.get(*name));
        Ok(changed.map(|name| (name.clone(), translated.get(name).cloned().unwrap_or_default())).collect())
    }

    fn kind_of(&self, step: &RawStep) -> Option<Arc<StepKind>> {
        step_kind(step.get("task_type")?.as_str()?, self.cell())
    }

    fn add(&mut self, mut step: RawStep, steps: &mut Vec<RawStep>) -> Result<(), String> {
        if is_disabled(&step) {
            steps.push(step);
            return Ok(());
        }
        let name = step.get("task_type").map(text::plain).unwrap_or_default();
        let is_declared = self.cell().declared.contains_key(&name);
        if name == CHANGE_TOOL && !is_declared && self.cell().has_tools() {
            let wanted = step.get("tool").map(text::plain).ok_or("change_tool needs tool.")?;
            let fitted = self
                .tool
                .replace(wanted.clone())
                .ok_or("The fitted tool is not known. Ask the operator to declare it in the Cell tab.")?;
            self.joints = None;
            return self.cell().kind().tool_change(self.cell(), &fitted, &wanted).map(|change| steps.extend(change));
        }
        if step_kind(&name, self.cell()).is_none() && LocalTool::ALL.iter().any(|tool| tool.name() == name) {
            return Err(format!("{name} is a tool and no step. Call it by itself."));
        }
        if name == "shift" && !is_declared {
            return self.shift(step).map(|step| steps.push(step));
        }
        for list in STEP_LISTS.into_iter().filter(|_| !is_declared) {
            if let Some(inner) = step.get(list).and_then(|it| serde_json::from_value(it.clone()).ok()) {
                let mut within = Self { joints: None, ..self.clone() };
                step[list] = json!(within.steps(inner)?);
                self.tool = within.tool;
            }
        }
        self.read_units(&mut step)?;
        self.follow(&step);
        steps.push(step);
        Ok(())
    }

    /// Why a step of the cell's own is refused, if a part of it would not be honoured.
    fn refusal_of(&self, step: &RawStep) -> Option<String> {
        let kind = self.kind_of(step).filter(|_| !is_disabled(step))?;
        self.fault_in(&kind, step).filter(|_| !self.is_a_persons(step))
    }

    fn read_units(&self, step: &mut RawStep) -> Result<(), String> {
        let Some(kind) = self.kind_of(step) else { return Ok(()) };
        let texts = step.iter().filter(|(name, value)| value.is_string() && *name != "equals");
        let units =
            texts.filter_map(|(name, _)| Some((&kind.field(name)?.name, kind.unit_of(self.cell(), step, name, 0)?)));
        for (name, unit) in Vec::from_iter(units) {
            step[name] = in_unit(name, &step[name], &unit)?;
        }
        if let Some(seconds) = step.get_mut(WITHIN).and_then(|within| within.get_mut("seconds")) {
            *seconds = in_unit("seconds", seconds, "s")?;
        }
        let called = step.get("protocol").and_then(|name| self.plan.target.library.get(name.as_str()?).ok());
        if let Some((protocol, Value::Object(values))) = called.zip(step.get_mut("with")) {
            *values = Map::from_iter(read_values(Values::from_iter(std::mem::take(values)), protocol, self.cell())?);
        }
        Ok(())
    }

    fn fault_in(&self, kind: &StepKind, step: &RawStep) -> Option<String> {
        if let Some((name, _)) = step.iter().find(|(name, value)| !is_known(kind, name) && !is_blank(value)) {
            let fields = text::list(kind.fields.iter().filter(|it| !it.is_always_ignored).map(|it| &it.name));
            let cure = if fields.is_empty() { "It takes none.".into() } else { format!("Its fields are: {fields}.") };
            return Some(format!("{} has no field {name}. {cure}", kind.name));
        }
        self.cell().kind().fault_in_proposed(self.cell(), &*Task::parse(step, self.cell()).ok()?, step)
    }

    fn is_a_persons(&self, step: &RawStep) -> bool {
        fn holds(outer: &RawStep, step: &RawStep) -> bool {
            let inner = STEP_LISTS.into_iter().filter_map(|list| outer.get(list)?.as_array()).flatten();
            outer == step || inner.filter_map(Value::as_object).any(|inner| holds(inner, step))
        }
        let library = &self.plan.target.library;
        let mut queues = [&self.plan.queue].into_iter().chain(library.names().filter_map(|it| library.get(it).ok()));
        queues.any(|queue| queue.rows.iter().any(|row| holds(&row.raw, step)))
    }

    fn follow(&mut self, step: &RawStep) {
        let cell = &self.plan.target.cell;
        let name = |field| given(step, field).and_then(Value::as_str);
        match (name("task_type").unwrap_or_default(), name("pose").or(name("target"))) {
            ("move" | "moveto", Some(pose)) => {
                self.joints = cell.poses.get(pose).filter(|_| !self.own_poses.iter().any(|own| own == pose)).cloned()
            }
            ("wait" | "wait_until" | "confirm", _) => {}
            ("tool_exchange", _) => {
                let loaded = name("gripper").filter(|_| name("operation") == Some("load"));
                (self.tool, self.joints) = (Some(loaded.unwrap_or(crate::cell::NO_TOOL).into()), None);
            }
            _ => self.joints = None,
        }
    }

    /// The cell moves in one frame: an orchestrator in the tool's, and a plain arm in the room's.
    fn shift(&self, mut step: RawStep) -> Result<RawStep, String> {
        let own = if self.cell().has_orchestrator { "tool" } else { "room" };
        let frame = step.shift_remove("frame").map(|it| text::plain(&it));
        if !self.cell().has_orchestrator && frame.as_deref().is_none_or(|frame| frame == own) {
            return self.read_units(&mut step).map(|()| step);
        }
        let frame =
            frame.filter(|it| it == "room" || it == "tool").ok_or("shift needs frame, which is room or tool.")?;
        let direction = step.shift_remove("direction").and_then(|it| serde_json::from_value::<Direction>(it).ok());
        let mut direction = direction.ok_or("shift needs direction: forward, backward, left, right, up or down.")?;
        let distance = in_unit("distance", &step.shift_remove("distance").unwrap_or_default(), "m")?;
        if frame != own {
            // The comment tells what was asked, since a later edit may turn the tool another way.
            step.entry(COMMENT).or_insert(json!(format!("Asked for as {direction} in the {frame}'s frame")));
            direction = self
                .in_own_frame(direction)
                .map_err(|why| format!("{why} Give the direction in the {own}'s frame."))?;
        }
        let mut own_step =
            self.cell().kind().jog(self.cell(), direction, 1.0).ok_or("This cell has no straight moves.")?;
        own_step.insert("distance".into(), distance);
        own_step.extend(step.into_iter().filter(|(name, _)| name != "task_type"));
        self.read_units(&mut own_step).map(|()| own_step)
    }

    fn in_own_frame(&self, direction: Direction) -> Result<Direction, &'static str> {
        let arm = self.tool.as_deref().and_then(|tool| self.cell().arm(tool)).or(self.cell().any_arm());
        let (arm, joints) = arm
            .zip(self.joints.as_deref())
            .ok_or("It is not known how the tool will point here. A move to a pose before it would tell.")?;
        let frame = frames(arm, joints)[arm.flange].matrix3;
        // By ROS-Industrial's convention, x runs along the tool in the frame `flange`, and z does in any other.
        let flange = if arm.link("flange").is_some() {
            frame
        } else {
            DMat3::from_cols(frame.z_axis, frame.x_axis, frame.y_axis)
        };
        let alignment = |own: &Direction| match self.cell().has_orchestrator {
            true => (flange * own.axis()).dot(direction.in_base()),
            false => (flange * direction.axis()).dot(own.in_base()),
        };
        Direction::WORDS
            .into_iter()
            .find(|own| alignment(own) > LEAST_ALIGNMENT)
            .ok_or("The tool is at an angle to the room here.")
    }
}

fn is_known(kind: &StepKind, field: &str) -> bool {
    kind.field(field).is_some() || ["task_type", COMMENT, DISABLED, MARK, WITHIN, ON_FAILURE].contains(&field)
}

/// The text of a value, unless it is empty or a placeholder.
fn written_text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty() && !text.starts_with('$'))
}

/// Reads a text such as "10 min" as a number in `unit`. Any other value, and a placeholder, stays as it is.
pub fn in_unit(name: &str, value: &Value, unit: &str) -> Result<Value, String> {
    match written_text(value) {
        Some(text) => read_number(text, unit).map(|number| json!(number)).ok_or_else(|| {
            format!(
                "{name} is \"{}\", but must be one number, in {unit} or with its unit.",
                text::capped(text.into(), 60)
            )
        }),
        None => Ok(value.clone()),
    }
}

/// Reads the values that are given as text, as a sheet's cells are read.
pub fn read_values(mut values: Values, protocol: &Queue, cell: &Cell) -> Result<Values, String> {
    let parameters = protocol.parameters().map_err(|error| error.to_string())?;
    for (name, value) in &mut values {
        let parameter = parameters.get(name).ok_or_else(|| {
            format!("The protocol has no parameter {name}. Its parameters are: {}.", text::list(parameters.keys()))
        })?;
        if let Some(text) = written_text(value) {
            *value = read_typed(text, parameter, protocol, cell).map_err(|error| format!("{name} {error}."))?;
        }
    }
    Ok(values)
}
