//! Loads a cell's arms and obstacles. A cell works without them, so what is wrong becomes a notice.

use std::path::PathBuf;

use indexmap::IndexSet;

use super::{
    Cell,
    description::Descriptions,
    file::{locate, workspace},
    scene::read_scene,
};
use crate::text;

#[derive(Debug, Clone)]
pub struct GeometrySources {
    pub scene_file: Option<PathBuf>,
    pub package: Option<String>,
}

impl Cell {
    /// Whether some tool has no description but the one that the robot publishes.
    #[cfg(feature = "ros")]
    pub fn needs_published_description(&self) -> bool {
        !self.joints.is_empty() && self.tools.values().any(|tool| tool.urdf_file.is_none())
    }

    /// `published` is the robot's own URDF, for tools that name no file.
    pub fn load_geometry(&mut self, published: Option<&str>) {
        let GeometrySources { scene_file, package } = self.geometry_sources.clone();
        let mut notices = IndexSet::new();
        match scene_file.map(|name| read_scene(&locate(&self.path, "scene_file", &name)?)) {
            Some(Ok(scene)) => (self.scene, self.has_scene) = (scene.into(), true),
            Some(Err(error)) => _ = notices.insert(format!("Collisions are not checked. {error}")),
            None => {}
        }
        let mut descriptions = Descriptions::new(workspace(&self.path));
        self.arms.clear();
        for (name, tool) in &self.tools {
            let tip = tool.tip_frame.as_deref();
            let (source, arm) = match (&tool.urdf_file, published) {
                (Some(file), _) => {
                    let beside = Some(self.path.with_file_name("").join(file)).filter(|path| path.exists());
                    let path =
                        beside.or_else(|| Some(descriptions.package(package.as_ref()?)?.join("urdf").join(file)));
                    let arm = path.map(|path| descriptions.arm_in_file(&path, &self.joints, tip));
                    (file.display().to_string(), arm.unwrap_or(Err("it was not found".into())))
                }
                (None, Some(urdf)) => {
                    if self.tools.len() > 1 {
                        notices.insert(format!("{name} has no urdf_file, so it is shown as the arm is described now."));
                    }
                    ("The published description".into(), descriptions.arm(urdf, &self.path, &self.joints, tip))
                }
                (None, None) => continue,
            };
            match arm {
                Ok(arm) => _ = self.arms.insert(name.clone(), arm.into()),
                Err(cause) => {
                    _ = notices.insert(format!("Steps with {name} are not previewed or checked. {source}: {cause}"))
                }
            }
        }
        notices.extend(self.gaps_in_arms());
        self.geometry_notices = notices.into_iter().collect();
    }

    pub fn take_geometry_of(&mut self, other: &Self) {
        (self.arms, self.scene, self.has_scene) = (other.arms.clone(), other.scene.clone(), other.has_scene);
        self.geometry_notices.clone_from(&other.geometry_notices);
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
            let is_fixed = |frame: &str| frame == "base_link" || arm.link(frame).is_some_and(|it| !arm.links[it].moves);
            gaps.extend(self.scene.iter().filter(|it| !is_fixed(&it.frame)).map(|it| {
                format!("The obstacle {} is not checked: {} is no fixed link of the description.", it.name, it.frame)
            }));
        }
        gaps
    }
}
