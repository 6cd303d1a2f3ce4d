//! These dialogs edit, teach, rename, delete and import poses. Each asks the supervisor to change the pose registry's
//! file, and the new poses are then read from that file as after any other change.

use std::path::{Path, PathBuf};

use eframe::egui::Ui;

use super::{Dialog, Next, buttons};
use crate::{
    cell::{PoseEdit, Poses, read_poses},
    files::{self, FileError},
    messages::{Command, ProjectChange, ProjectQuery, Refusal},
    motion::{pose_to_teach, tool_frame},
    queue::{Link, Plan, Queue},
    text,
    ui::{
        background::Fetched,
        form::inputs,
        style::{icon, theme::palette},
        view::View,
        widgets::{Button, muted, noted, plain, small},
    },
};

pub struct PoseDialog {
    /// The pose's name when the dialog opened, or None for a new pose.
    pub original: Option<String>,
    name: String,
    angles: Vec<String>,
    /// The pose's angles in the registry when the dialog opened.
    shown: Vec<f64>,
    was_taught: bool,
    is_deleting: bool,
    failure: Option<String>,
    users: Fetched<(), Vec<String>>,
}

impl PoseDialog {
    pub fn new(original: Option<&String>, view: &View) -> Self {
        let cell = &view.state.plan.target.cell;
        let known = original.and_then(|name| cell.poses.get(name)).into_iter().flatten().map(ToString::to_string);
        Self {
            original: original.cloned(),
            name: original.cloned().unwrap_or_default(),
            angles: known.chain(std::iter::repeat(String::new())).take(cell.joints.len()).collect(),
            shown: original.and_then(|name| cell.poses.get(name)).cloned().unwrap_or_default(),
            was_taught: false,
            is_deleting: false,
            failure: None,
            users: Fetched::default(),
        }
    }

    pub(super) fn show(&mut self, ui: &mut Ui, view: &mut View) -> Next {
        let (plan, colours) = (view.state.plan.clone(), palette(ui));
        if let Some(name) = self.original.clone().filter(|_| self.is_deleting) {
            let is_known = self.warn_of_users(ui, view, &name);
            let delete = Button::new("Delete the pose").solid(colours.stop).enabled(is_known);
            return buttons(ui, delete, || write(view, vec![PoseEdit::Delete(name)]));
        }
        ui.spacing_mut().item_spacing.y = 6.0;
        if let Some(change) = inputs::line(ui, "name", |ui| inputs::typed(ui, "Pose name", self.name.clone(), "", "")) {
            self.name = change.value;
        }
        for (index, (joint, angle)) in plan.target.cell.joints.iter().zip(&mut self.angles).enumerate() {
            let (label, unit) = (text::joint_label(joint), if plan.target.cell.slides(index) { "m" } else { "°" });
            if let Some(change) = inputs::line(ui, &label, |ui| inputs::typed(ui, &label, angle.clone(), "", unit)) {
                *angle = change.value;
            }
        }
        if ui.horizontal_wrapped(|ui| self.tools(ui, view)).inner == Next::Close {
            return Next::Close;
        }
        if self.was_taught && plan.target.link == Link::Simulator {
            noted(
                ui,
                icon::WARNING,
                colours.warning,
                small("These are the simulator's joints, not a real arm's.", colours.warning),
            );
        }
        if let Some((arm, values)) = plan
            .target
            .cell
            .any_arm()
            .zip(self.values())
            .filter(|(_, values)| values.len() == self.shown.len() && *values != self.shown)
        {
            let by = tool_frame(arm, &values).translation - tool_frame(arm, &self.shown).translation;
            muted(ui, format!("The tool's place changes by {:.1} mm.", by.length() * 1e3));
        }
        if let Some(old) = self.original.clone().filter(|old| old != self.name.trim()) {
            self.warn_of_users(ui, view, &old);
        }
        if let Some(failure) = &self.failure {
            noted(ui, icon::WARNING, colours.error, small(format!("Not saved. {failure}"), colours.error));
        }
        let edits = self.edits(&plan);
        if let Err(why) = &edits {
            muted(ui, *why);
        }
        buttons(ui, Button::new("Save the pose").solid(colours.accent).enabled(edits.is_ok()), || {
            self.save(view, edits.unwrap_or_default())
        })
    }

    /// Saves the pose and closes the dialog. If saving fails, the dialog reopens with what was typed or taught.
    fn save(&self, view: &View, edits: Vec<PoseEdit>) -> Next {
        let client = view.client.clone();
        let (original, name, angles, was_taught) =
            (self.original.clone(), self.name.clone(), self.angles.clone(), self.was_taught);
        view.in_background(
            move || Ok::<_, Refusal>(client.ask::<PathBuf>(Command::ChangeProject(ProjectChange::Poses(edits)))),
            move |view, saved| match saved {
                Ok(path) => view.report_saved(&path),
                Err(error) => {
                    let dialog = Self {
                        name,
                        angles,
                        was_taught,
                        failure: Some(error.to_string()),
                        ..Self::new(original.as_ref(), view)
                    };
                    view.dialog = Some(Dialog::Pose(dialog));
                }
            },
        );
        Next::Close
    }

    fn tools(&mut self, ui: &mut Ui, view: &mut View) -> Next {
        let live = view.state.cell.live_joints();
        if Button::new("Take from the arm").icon(icon::POSE).enabled(live.is_some()).clicked(ui) {
            self.take_from_arm(view);
        }
        if live.is_none() {
            muted(ui, "The joint data is not live.");
        }
        let Some(name) = &self.original else { return Next::Stay };
        self.is_deleting = Button::new("Delete…").quiet().clicked(ui);
        let cell = &view.state.plan.target.cell;
        if let Some(step) = cell.kind().move_to_pose(cell, name)
            && Button::new("Add to the queue").quiet().clicked(ui)
        {
            view.add_steps(vec![step]);
            return Next::Close;
        }
        Next::Stay
    }

    /// A dialog that gives the pose of this name these values, whether or not the registry has it.
    pub(super) fn taught(name: &String, joints: &[f64], view: &View) -> Self {
        let is_known = view.state.plan.target.cell.poses.contains_key(name);
        let mut dialog = Self { name: name.clone(), ..Self::new(is_known.then_some(name), view) };
        dialog.take(joints, view);
        dialog
    }

    /// A station's offset is added to its poses, so that is taken off again.
    pub(super) fn take_from_arm(&mut self, view: &View) {
        let (cell, Some(live)) = (&view.state.plan.target.cell, view.state.cell.live_joints()) else { return };
        let station = cell.stations.iter().find(|station| station.index_of_pose(self.name.trim()).is_some());
        if let Some(joints) = station.map_or(Some(live.to_vec()), |station| pose_to_teach(cell, station, live)) {
            self.take(&joints, view);
        }
    }

    /// A thousandth of a degree is about a hundredth of a millimetre at the tool.
    fn take(&mut self, joints: &[f64], view: &View) {
        let decimals = |joint| if view.state.plan.target.cell.slides(joint) { 5 } else { 3 };
        self.angles = joints.iter().enumerate().map(|(joint, value)| format!("{value:.*}", decimals(joint))).collect();
        self.was_taught = true;
    }

    pub fn values(&self) -> Option<Vec<f64>> {
        self.angles.iter().map(|angle| angle.trim().parse().ok().filter(|angle: &f64| angle.is_finite())).collect()
    }

    fn edits(&self, plan: &Plan) -> Result<Vec<PoseEdit>, &'static str> {
        let (name, registry) = (self.name.trim().to_owned(), &plan.target.cell.poses);
        let values = self.values().ok_or("Each joint needs a number, written with a point.")?;
        match self.original.clone() {
            _ if name.is_empty() => Err("The pose needs a name."),
            Some(old) if old == name => {
                Ok(vec![PoseEdit::Expect(old, self.shown.clone()), PoseEdit::Set(name, values)])
            }
            _ if registry.contains_key(&name) => Err("Another pose has this name."),
            Some(old) => Ok(vec![
                PoseEdit::Expect(old.clone(), self.shown.clone()),
                PoseEdit::Rename { from: old, to: name.clone() },
                PoseEdit::Set(name, values),
            ]),
            None => Ok(vec![PoseEdit::Add(name, values)]),
        }
    }

    /// Says which saved queues use the pose. Returns false until they have been read.
    fn warn_of_users(&mut self, ui: &mut Ui, view: &View, name: &str) -> bool {
        let colours = palette(ui);
        let query = Command::ReadProject(ProjectQuery::UsersOfPose(name.into()));
        let Some(users) = self.users.get(view, (), query) else { return false };
        match &*users {
            Ok(users) if users.is_empty() => _ = muted(ui, format!("No saved queue uses {name}.")),
            Ok(users) => noted(
                ui,
                icon::WARNING,
                colours.warning,
                small(format!("{name} is used by: {}.", text::list(users)), colours.text),
            ),
            Err(error) => noted(ui, icon::WARNING, colours.error, small(error.to_string(), colours.error)),
        }
        true
    }
}

fn write(view: &View, edits: Vec<PoseEdit>) -> Next {
    view.ask(Command::ChangeProject(ProjectChange::Poses(edits)), |view, path: PathBuf| view.report_saved(&path));
    Next::Close
}

pub struct Import {
    name: String,
    values: Vec<f64>,
    is_ticked: bool,
}

/// Reads the poses to import, from another registry or from a queue file's own poses.
pub fn read_imports(path: &Path) -> Result<Poses, FileError> {
    let is_queue = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    if is_queue { files::read_with(path, Queue::parse).map(|queue| queue.poses) } else { read_poses(path) }
}

pub fn offer_imports(view: &mut View, poses: Poses) {
    let cell = &view.state.plan.target.cell;
    let news = poses.into_iter().filter(|(name, values)| cell.poses.get(name) != Some(values));
    let is_safe =
        |name: &String, values: &Vec<f64>| !cell.poses.contains_key(name) && values.len() == cell.joints.len();
    view.dialog = Some(Dialog::ImportPoses(
        news.map(|(name, values)| Import { is_ticked: is_safe(&name, &values), name, values }).collect(),
    ));
}

pub(super) fn import(ui: &mut Ui, view: &View, imports: &mut [Import]) -> Next {
    let cell = &view.state.plan.target.cell;
    ui.spacing_mut().item_spacing.y = 3.0;
    if imports.is_empty() {
        muted(ui, "The file has no pose that the registry lacks.");
    }
    for Import { name, values, is_ticked } in imports.iter_mut() {
        let fits = values.len() == cell.joints.len();
        ui.add_enabled_ui(fits, |ui| ui.checkbox(is_ticked, plain(name.as_str())));
        let note = match cell.poses.get(name) {
            _ if !fits => format!(", but the arm has {}", text::count(cell.joints.len(), "joint")),
            Some(old) => format!(", replacing {}", cell.pose_in_words(old)),
            None => String::new(),
        };
        muted(ui, format!("{}{note}", cell.pose_in_words(values)));
    }
    let edits: Vec<_> =
        imports.iter().filter(|it| it.is_ticked).map(|it| PoseEdit::Set(it.name.clone(), it.values.clone())).collect();
    let label = format!("Import {}", text::count(edits.len(), "pose"));
    buttons(ui, Button::new(&label).solid(palette(ui).accent).enabled(!edits.is_empty()), || write(view, edits))
}
