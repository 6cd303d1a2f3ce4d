//! `Sources` finds and reads the files that describe a robot: packages, xacro files and meshes. Each is read once.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use indexmap::IndexMap;
use serde_json::Value;

use super::{
    mesh::{MeshError, MeshPart, read_mesh},
    urdf::Package,
};
use crate::{files, text};

/// The arguments for xacro, by name.
pub type XacroArguments = IndexMap<String, Value>;

pub struct Sources {
    workspace: Option<PathBuf>,
    packages: HashMap<String, Option<PathBuf>>,
    meshes: HashMap<PathBuf, Result<Arc<[MeshPart]>, MeshError>>,
}

/// Whether a folder is this package. A checkout's folder often has another name than its `package.xml` gives.
fn is_package(folder: &Path, name: &str) -> bool {
    let manifest = files::read_text(&folder.join("package.xml")).ok();
    manifest.and_then(|text| quick_xml::de::from_str::<Package>(&text).ok()).is_some_and(|it| it.name.trim() == name)
}

impl Sources {
    pub fn new(workspace: Option<PathBuf>) -> Self {
        Self { workspace, packages: HashMap::new(), meshes: HashMap::new() }
    }

    /// Finds a ROS package under the workspace's `src`, or in a sourced ROS prefix. A folder with that name also
    /// counts.
    pub fn package(&mut self, name: &str) -> Option<PathBuf> {
        let find = || {
            let walk = self.workspace.iter().flat_map(|root| {
                let walk = walkdir::WalkDir::new(root.join("src")).follow_links(true).sort_by_file_name();
                walk.into_iter().filter_entry(|entry| entry.file_type().is_dir() && entry.file_name() != ".git")
            });
            let folders: Vec<PathBuf> = walk.flatten().map(|entry| entry.into_path()).collect();
            let named = folders.iter().filter(|folder| folder.ends_with(name));
            let in_source = folders.iter().filter(|folder| is_package(folder, name)).chain(named).cloned();
            in_source.chain(files::in_ros_shares(name)).find(|folder| folder.is_dir())
        };
        self.packages.entry(name.to_owned()).or_insert_with(find).clone()
    }

    /// Reads the mesh that the description in the file `urdf` refers to as `name`.
    pub fn mesh(&mut self, name: &str, urdf: &Path) -> Result<Arc<[MeshPart]>, String> {
        let path = match name.strip_prefix("package://").and_then(|rest| rest.split_once('/')) {
            Some((package, rest)) => {
                let around = |is_it: &dyn Fn(&Path) -> bool| urdf.ancestors().find(|it| is_it(it)).map(Path::to_owned);
                let around = around(&|it| is_package(it, package)).or_else(|| around(&|it| it.ends_with(package)));
                let folder = around.or_else(|| self.package(package));
                folder.ok_or_else(|| format!("the package {package} was not found"))?.join(rest)
            }
            None => urdf.with_file_name("").join(name.trim_start_matches("file://")),
        };
        let mesh = self.meshes.entry(path).or_insert_with_key(|path| read_mesh(path).map(Arc::from));
        mesh.clone().map_err(|cause| format!("{name}: {cause}"))
    }
}

/// Reads a URDF or an SRDF. One that ends in `.xacro` is expanded by that program.
pub fn read_xml(path: &Path, arguments: &XacroArguments) -> Result<String, DescriptionError> {
    if path.extension().is_none_or(|extension| extension != "xacro") {
        return files::read_text(path).map_err(|error| DescriptionError::Unreadable { cause: error.cause });
    }
    let arguments = arguments.iter().map(|(name, value)| format!("{name}:={}", text::plain(value)));
    let output = Command::new("xacro").arg(path).args(arguments).output().map_err(DescriptionError::NoXacro)?;
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(DescriptionError::XacroFailed { output: text(&output.stderr).trim().into() })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum DescriptionError {
    #[error("it was not found")]
    NotFound,
    #[error("{cause}")]
    Unreadable { cause: String },
    #[error("it needs the xacro program, which did not start: {0}")]
    NoXacro(std::io::Error),
    #[error("xacro failed: {output}")]
    XacroFailed { output: String },
    #[error("it has no joint {name}")]
    NoJoint { name: String },
    #[error("{name} is among the cell's arm_joints, so it must be revolute, continuous or prismatic, and no mimic")]
    NotDriven { name: String },
    #[error("it has no link {name}")]
    NoLink { name: String },
    #[error("its links form a loop")]
    Loop,
    #[error("the link {link} has two parents")]
    TwoParents { link: String },
    #[error("its joints are not connected to its root")]
    Disconnected,
    #[error("the joint {joint} has no axis")]
    NoAxis { joint: String },
    #[error("in the joint {joint}, {cause}")]
    BadNumber { joint: String, cause: String },
    #[error("the joint {joint} mimics {leader}, which does not exist")]
    NoLeader { joint: String, leader: String },
    #[error("the joint {joint} is in a cycle of mimic joints")]
    MimicCycle { joint: String },
}

impl From<quick_xml::DeError> for DescriptionError {
    fn from(error: quick_xml::DeError) -> Self {
        Self::Unreadable { cause: error.to_string() }
    }
}
