//! This file loads a cell's arms and obstacles. A cell works without them, so nothing here is an error. What cannot be
//! read is kept as a notice, and a queue that moves the arm gets a finding for what that leaves unchecked.

use std::{path::PathBuf, sync::Arc};

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Arm, Cell, Obstacle, QuickMap, Tool,
    description::ArmSpec,
    paths::{locate, workspace},
    scene::read_scene,
    sources::{DescriptionError, Sources, XacroArguments, read_xml},
    urdf::Semantics,
};
use crate::text;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct GeometrySources {
    pub scene_file: Option<PathBuf>,
    pub package: Option<String>,
    /// These two settings apply to every tool that does not give its own.
    pub srdf_file: Option<PathBuf>,
    pub xacro_args: XacroArguments,
}

/// The meshes and shapes of a cell.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CellGeometry {
    arms: QuickMap<String, Arc<Arm>>,
    scene: Arc<[Obstacle]>,
}

impl CellGeometry {
    /// Whether both were loaded at the same time. This does not compare the meshes.
    pub fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.scene, &other.scene)
            && self.arms.values().map(Arc::as_ptr).eq(other.arms.values().map(Arc::as_ptr))
    }
}

impl Cell {
    pub fn geometry(&self) -> CellGeometry {
        CellGeometry { arms: self.arms.clone(), scene: self.scene.clone() }
    }

    pub fn set_geometry(&mut self, geometry: CellGeometry) {
        self.arms = geometry.arms;
        self.scene = geometry.scene;
    }
    /// Whether some tool names no URDF file, and so needs the description that the robot publishes.
    pub fn needs_published_description(&self) -> bool {
        !self.joints.is_empty() && self.tools.values().any(|tool| tool.urdf_file.is_none())
    }

    /// Loads the scene and each tool's arm. `published` is the robot's own URDF, for tools that name no file.
    pub fn load_geometry(&mut self, published: Option<&str>) {
        let scene_fault = self.load_scene();
        let mut unreadable = IndexSet::<String>::from_iter(scene_fault.clone());
        let mut notices = unreadable.clone();
        let mut descriptions = Sources::new(workspace(&self.path));
        self.arms.clear();
        for (name, tool) in &self.tools {
            let mut unchecked = Vec::from_iter(scene_fault.clone());
            match self.read_arm(tool, published, &mut descriptions) {
                Some(Ok(arm)) => {
                    if tool.urdf_file.is_none() && self.tools.len() > 1 {
                        notices.insert(format!("{name} has no urdf_file, so it is shown as the arm is described now."));
                    }
                    unchecked.extend(self.collision_gaps(&arm));
                    self.arms.insert(name.clone(), arm.into());
                }
                Some(Err(cause)) => {
                    let fault = format!("{} not previewed or checked. {cause}", self.moves_with(name));
                    unreadable.insert(fault.clone());
                    notices.insert(fault.clone());
                    unchecked.push(fault);
                }
                None if self.scene.is_empty() => {}
                None => {
                    let moves = self.moves_with(name);
                    unchecked.push(format!("{moves} not checked against the scene: there is no robot description."));
                }
            }
            self.unchecked.insert(name.clone(), unchecked);
        }
        self.note_unchecked_links();
        notices.extend(self.gaps_in_arms());
        self.geometry_notices = notices.into_iter().collect();
        self.unreadable_geometry = unreadable.into_iter().collect();
    }

    pub fn take_geometry_of(&mut self, other: &Self) {
        self.set_geometry(other.geometry());
        self.has_scene = other.has_scene;
        self.geometry_notices.clone_from(&other.geometry_notices);
        self.unreadable_geometry.clone_from(&other.unreadable_geometry);
        self.unchecked.clone_from(&other.unchecked);
    }

    /// Loads the scene file, if one is named. Returns a notice if it cannot be read.
    fn load_scene(&mut self) -> Option<String> {
        let name = self.geometry_sources.scene_file.as_ref()?;
        let scene = locate(&self.path, "scene_file", name).and_then(|path| read_scene(&path));
        self.has_scene = scene.is_ok();
        self.scene = scene.as_deref().unwrap_or_default().into();
        scene.err().map(|error| format!("Collisions are not checked. {error}"))
    }

    /// Reads the arm with this tool fitted. Returns None if the tool has no description at all.
    fn read_arm(&self, tool: &Tool, published: Option<&str>, files: &mut Sources) -> Option<Result<Arm, String>> {
        let shared = &self.geometry_sources;
        let arguments = shared.xacro_args.clone().into_iter().chain(tool.xacro_args.clone()).collect();
        let mut read = |file: &PathBuf| {
            let beside = locate(&self.path, "", file).ok();
            let path = beside.or_else(|| Some(files.package(shared.package.as_ref()?)?.join("urdf").join(file)));
            let path = path.ok_or(DescriptionError::NotFound)?;
            Ok((read_xml(&path, &arguments)?, path))
        };
        let srdf = tool.srdf_file.as_ref().or(shared.srdf_file.as_ref()).map(|file| {
            let semantics = read(file).and_then(|(text, _)| Ok(quick_xml::de::from_str::<Semantics>(&text)?));
            semantics.map_err(|cause: DescriptionError| format!("The SRDF is not used. {}: {cause}.", file.display()))
        });
        let (source, name) = match &tool.urdf_file {
            Some(file) => (read(file), file.display().to_string()),
            None => (Ok((published?.to_owned(), self.path.clone())), "The published description".into()),
        };
        let none = Semantics::default();
        let wanted = ArmSpec {
            joints: &self.joints,
            tip_frame: tool.tip_frame.as_deref(),
            semantics: srdf.iter().flatten().next().unwrap_or(&none),
            all_in_degrees: self.poses_hold_only_angles,
        };
        let mut arm = source.and_then(|(text, path)| files.arm(&text, &path, wanted));
        if let (Ok(arm), Some(Err(notice))) = (&mut arm, &srdf) {
            arm.lacks.push(notice.clone());
        }
        Some(arm.map_err(|cause| format!("{name}: {cause}")))
    }

    fn moves_with(&self, tool: &str) -> String {
        match tool {
            _ if !self.has_tools() => "The arm's moves are".into(),
            super::NO_TOOL => "Steps without a tool are".into(),
            _ => format!("Steps with {tool} fitted are"),
        }
    }

    /// The joints, links and obstacles that the checks have to leave out.
    fn collision_gaps(&self, arm: &Arm) -> Vec<String> {
        let mut gaps = Vec::from_iter(self.unplaced_obstacles(arm));
        let is_unbounded = |joint: &usize| arm.limits[*joint].is_none() && !arm.continuous[*joint];
        let unbounded = text::list((0..self.joints.len()).filter(is_unbounded).map(|joint| &self.joints[joint]));
        if !unbounded.is_empty() {
            gaps.push(format!(
                "The description gives no usable limits for {unbounded}, so no value is checked against them."
            ));
        }
        if self.scene.is_empty() {
            return gaps;
        }
        if arm.unchecked.is_empty() && arm.links.iter().all(|link| !link.moves || link.solids.is_empty()) {
            gaps.push("Collisions are not checked: the robot description has no collision shapes.".into());
        }
        gaps
    }

    /// The tools share most of their links, so one note names the links of them all.
    fn note_unchecked_links(&mut self) {
        let arms = || self.arms.iter().filter(|(_, arm)| !arm.unchecked.is_empty() && !self.scene.is_empty());
        let links = text::list(IndexSet::<_>::from_iter(arms().flat_map(|(_, arm)| &arm.unchecked)));
        let cause =
            arms().find_map(|(_, arm)| arm.first_mesh_error.as_deref()).unwrap_or("they have no collision shapes");
        for (tool, _) in arms() {
            let note = format!("These links are not checked for collisions: {links} ({cause}).");
            self.unchecked.entry(tool.clone()).or_default().push(note);
        }
    }

    fn unplaced_obstacles(&self, arm: &Arm) -> impl Iterator<Item = String> {
        let is_fixed = |frame: &str| frame == "base_link" || arm.link(frame).is_some_and(|it| !arm.links[it].moves);
        self.scene.iter().filter(move |it| !is_fixed(&it.frame)).map(|it| {
            format!("The obstacle {} is not checked: {} is no fixed link of the description.", it.name, it.frame)
        })
    }

    fn gaps_in_arms(&self) -> Vec<String> {
        let mut gaps = Vec::new();
        let cause = self.arms.values().find_map(|arm| arm.first_mesh_error.as_ref());
        gaps.extend(cause.map(|cause| format!("Some meshes are missing, and drawn as placeholders ({cause}).")));
        let unchecked: IndexSet<_> = self.arms.values().flat_map(|arm| &arm.unchecked).collect();
        if !unchecked.is_empty() {
            gaps.push(format!("These links are not checked for collisions: {}.", text::list(unchecked)));
        }
        for (tool, arm) in &self.arms {
            if arm.tip.is_none() {
                gaps.push(format!("The description for {tool} lacks its tip_frame, so its tip is not known."));
            }
            gaps.extend(self.unplaced_obstacles(arm).chain(arm.lacks.iter().cloned()));
        }
        gaps
    }
}
