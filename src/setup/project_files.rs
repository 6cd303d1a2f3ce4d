//! This file drafts a project's files. The arm and the gripper become `[arm]` and `[gripper]`. Every other action and service becomes a step
//! that is commented out, since only a person can know what it does.

use std::{collections::BTreeSet, fmt::Write, fs, path::Path};

use serde_json::json;

use super::forms::{NewStep, in_toml};
use crate::{
    files::{self, FileError},
    messages::{GraphEntry, RosGraph},
    project::{Endpoint, GRIPPER_ACTION, PARALLEL_GRIPPER_ACTION, TRAJECTORY_ACTION},
    steps::stations,
    text,
};

/// What a project without a survey begins with.
const EXAMPLE_STEP: &str = r#"[steps.door]
description = "Open or close the cell's door."
service = "/door/set_open"
type = "std_srvs/srv/SetBool"
parameters.open = { type = "flag" }
message.data = { from = "open" }
success = { success = true }
error_field = "message"
timeout_seconds = 20
"#;

pub struct DraftProject {
    /// Each file's name and text. The settings come last, so that a folder which has them is whole.
    files: Vec<(&'static str, String)>,
    /// What was found and what was not, in sentences.
    pub notes: Vec<String>,
}

struct UrdfJoint {
    name: String,
    slides: bool,
    limits: Option<(f64, f64)>,
}

/// The joints that move by themselves, and whether the description has the flange that ROS-Industrial calls `tool0`.
fn read_urdf(urdf: &str) -> Option<(Vec<UrdfJoint>, bool)> {
    let document = roxmltree::Document::parse(urdf).ok()?;
    let parts = |tag: &'static str| document.root_element().children().filter(move |it| it.has_tag_name(tag));
    let joint = |joint: roxmltree::Node| {
        let (kind, child) = (joint.attribute("type")?, |tag| joint.children().find(|it| it.has_tag_name(tag)));
        let limit = |end| child("limit")?.attribute(end)?.parse().ok();
        let moves = ["revolute", "continuous", "prismatic"].contains(&kind) && child("mimic").is_none();
        moves.then_some(UrdfJoint {
            name: joint.attribute("name")?.into(),
            slides: kind == "prismatic",
            limits: limit("lower").zip(limit("upper")),
        })
    };
    Some((
        parts("joint").filter_map(joint).collect(),
        parts("link").any(|link| link.attribute("name") == Some("tool0")),
    ))
}

fn commented(text: &str) -> String {
    text.lines().map(|line| format!("# {line}\n")).collect()
}

/// The only active action of these types in cellpilot's own namespace, where the joints and the description come from too.
/// If none is active, it is the only one at all.
fn controller<'a>(graph: &'a RosGraph, types: &[&str]) -> Option<&'a GraphEntry> {
    let namespace = graph.full_name("joint_states").rsplit_once('/').unwrap_or_default().0;
    let is_here = |action: &GraphEntry| {
        let own = action.name.strip_prefix(namespace).filter(|rest| rest.starts_with('/'));
        own.is_some_and(|rest| rest.matches('/').count() <= 2)
    };
    let all =
        Vec::from_iter(graph.of_kind(Endpoint::Action).filter(|it| types.contains(&&*it.type_name) && is_here(it)));
    let is_active = |action: &&GraphEntry| graph.controller_states.get(action.parent()).is_none_or(|it| it == "active");
    match (&all[..], &Vec::from_iter(all.iter().copied().filter(is_active))[..]) {
        ([only], _) | (_, [only]) => Some(only),
        _ => None,
    }
}

impl DraftProject {
    /// The cell is named after the project's folder. `graph` is None if the graph was not surveyed.
    pub fn new(folder: &Path, graph: Option<&RosGraph>) -> Self {
        let folder = std::path::absolute(folder).unwrap_or_default();
        let name = folder.file_name().map_or("My cell".into(), |name| name.to_string_lossy());
        let mut draft = Self { files: Vec::new(), notes: Vec::new() };
        let mut settings = "cell = \"cell.yaml\"\norchestrator = false\n".to_owned();
        let mut cell = format!("name: {}\nposes_file: poses.yaml\n", json!(name));
        let mut poses =
            "# Joint values in the order of arm_joints: degrees, or metres for a joint that slides.\n".to_owned();
        match graph {
            None => {
                settings += &format!(
                    "\n# Each action or service of the cell becomes a step like this one.\n{}",
                    commented(EXAMPLE_STEP)
                );
                cell += "\n# robot:\n#   arm_joints: [joint_1, joint_2, joint_3]\n#   urdf_file: robot.urdf\n";
            }
            Some(graph) => {
                let (joints, has_tool0) = graph.description.as_deref().and_then(read_urdf).unwrap_or_default();
                settings += &draft.camera(graph);
                let (arm, gripper) = (
                    controller(graph, &[TRAJECTORY_ACTION]),
                    controller(graph, &[GRIPPER_ACTION, PARALLEL_GRIPPER_ACTION]),
                );
                let arm = arm
                    .map(|action| (action, arm_joints(action, gripper, &joints, graph)))
                    .filter(|(_, names)| !names.is_empty());
                let slides = |name: &String| joints.iter().any(|joint| joint.slides && joint.name == *name);
                match &arm {
                    Some((action, names)) => {
                        let sliding = Vec::from_iter(names.iter().filter(|name| slides(name)));
                        settings += &format!("\n[arm]\naction = {}\nspeed = 20 # deg/s\nline_speed = 50 # mm/s\n", in_toml(&*action.name));
                        _ = write!(cell, "\nrobot:\n  arm_joints: {}\n", json!(names));
                        cell += &draft.description(graph, &sliding, has_tool0);
                        poses += &start_pose(graph, names, slides).unwrap_or_default();
                        draft.notes.push(format!("The arm is {}, with the joints {}.", action.name, text::list(names)));
                    }
                    None => {
                        draft.notes.push("No arm was found. That needs one active FollowJointTrajectory action in this namespace, with known joints.".into())
                    }
                }
                let gripper = gripper.and_then(|action| Some((action, draft.gripper(action, &joints, graph)?)));
                settings.extend(gripper.iter().map(|(_, step)| step.as_str()));
                let used = [arm.map(|(action, _)| action), gripper.map(|(action, _)| action)];
                settings += &draft.other_steps(graph, |entry| used.iter().flatten().any(|it| it.name == entry.name));
            }
        }
        draft.files.extend([("cell.yaml", cell), ("poses.yaml", poses), ("cellpilot.toml", settings)]);
        draft
    }

    fn camera(&mut self, graph: &RosGraph) -> String {
        let of_type = |wanted: &'static str| graph.published_topics().filter(move |topic| topic.type_name == wanted);
        let mut topics =
            Vec::from_iter(of_type("sensor_msgs/msg/Image").chain(of_type("sensor_msgs/msg/CompressedImage")));
        topics.retain(|topic| !topic.name.ends_with("Depth"));
        topics.sort_by_key(|topic| topic.name.contains("depth"));
        let Some((first, others)) = topics.split_first() else { return String::new() };
        self.notes.push(format!("The camera is {}.", first.name));
        let keys = |topic: &GraphEntry| {
            let compressed = if topic.type_name.contains("Compressed") { "image_is_compressed = true\n" } else { "" };
            format!("image_topic = {}\n{compressed}", in_toml(&*topic.name))
        };
        format!("\n[ros]\n{}{}", keys(first), String::from_iter(others.iter().map(|topic| commented(&keys(topic)))))
    }

    /// Returns the rest of the cell file's `robot` section.
    fn description(&mut self, graph: &RosGraph, sliding: &[&String], has_tool0: bool) -> String {
        let Some(urdf) = &graph.description else {
            self.notes.push("No description is published, so moves cannot be previewed. Name a urdf_file in cell.yaml, and list any joints that slide.".into());
            return "  # urdf_file: robot.urdf\n  # sliding_joints: []\n".into();
        };
        self.files.push(("robot.urdf", urdf.clone()));
        let tip =
            if has_tool0 { "  tip_frame: tool0\n" } else { "  # tip_frame: the link at the tool's working point\n" };
        let copy = "  # This is a copy of the published description, so that the simulator has it. Leave it out to use the live one.";
        format!("  sliding_joints: {}\n{tip}{copy}\n  urdf_file: robot.urdf\n", json!(sliding))
    }

    /// Returns None unless the description says how far the gripper's joint goes.
    fn gripper(&mut self, action: &GraphEntry, joints: &[UrdfJoint], graph: &RosGraph) -> Option<String> {
        let name = graph.controller_joints.get(&action.name).and_then(|names| names.first());
        let joint = joints.iter().find(|joint| Some(&joint.name) == name);
        let Some((joint, (lower, upper))) = joint.and_then(|joint| Some((joint, joint.limits?))) else {
            self.notes
                .push(format!("The range of the gripper {} is not known, so its step is commented out.", action.name));
            return None;
        };
        // Fingers that slide usually open as their joint's value rises, and a knuckle that turns usually closes.
        let (open, closed) = if joint.slides { (upper, lower) } else { (lower, upper) };
        self.notes.push(format!(
            "The gripper is {}. It is taken to be open at {open} and closed at {closed}. Try that in the manual controls before you pick anything.",
            action.name
        ));
        Some(format!(
            "\n[gripper]\naction = {}\ntype = {}\nopen = {open:?}\nclosed = {closed:?}\nholding = \"stalled\" # its controller needs allow_stalling: true\n",
            in_toml(&*action.name),
            in_toml(&*action.type_name),
        ))
    }

    fn other_steps(&mut self, graph: &RosGraph, is_used: impl Fn(&GraphEntry) -> bool) -> String {
        let (mut steps, mut names) =
            (String::new(), BTreeSet::from_iter(stations::kinds().into_iter().map(|kind| kind.name)));
        let mut count = 0;
        for entry in graph.of_kind(Endpoint::Action).chain(graph.of_kind(Endpoint::Service)).filter(|it| !is_used(it)) {
            match NewStep::new(entry, |name| names.contains(name)) {
                Ok(step) => {
                    let reply = Some(text::list(step.unread_reply())).filter(|fields| !fields.is_empty());
                    let reply =
                        reply.map(|fields| format!("# Any reply counts as success. Its fields are {fields}.\n"));
                    steps += &format!("\n{}", commented(&(step.to_toml() + &reply.unwrap_or_default())));
                    names.insert(step.name);
                    count += 1;
                }
                Err(why) => self.notes.push(format!("{} was left out: {why}.", entry.name)),
            }
        }
        if count > 0 {
            self.notes.push(format!(
                "cellpilot.toml has {} commented out. Uncomment those that you want.",
                text::count(count, "more step")
            ));
        }
        steps
    }

    /// Writes the files into the folder, and returns their names. It replaces no file.
    pub fn write_to(&self, folder: &Path) -> Result<Vec<&'static str>, FileError> {
        if let Some(file) = self.files.iter().map(|(name, _)| folder.join(name)).find(|file| file.exists()) {
            return Err(FileError::new(&file, "it exists already, so nothing was written. Choose another folder"));
        }
        fs::create_dir_all(folder.join("queues")).map_err(|error| FileError::new(folder, error))?;
        self.files
            .iter()
            .map(|(name, text)| files::write_atomically(&folder.join(name), text).map(|()| *name))
            .collect()
    }
}

/// A controller that does not name its joints is taken to have all that are published, except a gripper's.
fn arm_joints(
    arm: &GraphEntry,
    gripper: Option<&GraphEntry>,
    described: &[UrdfJoint],
    graph: &RosGraph,
) -> Vec<String> {
    let of_gripper = gripper.and_then(|action| graph.controller_joints.get(&action.name));
    let is_of_arm = |name: &&String| {
        of_gripper.is_none_or(|own| !own.contains(name))
            && (described.is_empty() || described.iter().any(|it| it.name == **name))
    };
    let published = || graph.joints.iter().map(|(name, _)| name).filter(is_of_arm).cloned().collect();
    graph.controller_joints.get(&arm.name).cloned().unwrap_or_else(published)
}

/// Returns None unless the joints are live, and the description tells which of them slide.
fn start_pose(graph: &RosGraph, names: &[String], slides: impl Fn(&String) -> bool) -> Option<String> {
    graph.description.as_ref()?;
    let value = |name: &String| {
        let (_, position) = graph.joints.iter().find(|(own, _)| own == name)?;
        Some(((if slides(name) { *position } else { position.to_degrees() }) * 1e5).round() / 1e5 + 0.0)
    };
    let values: Vec<f64> = names.iter().map(value).collect::<Option<_>>()?;
    Some(format!("start: [{}] # where the arm stood when the project was made\n", text::list(values)))
}
