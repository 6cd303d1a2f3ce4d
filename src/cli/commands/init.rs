//! `cellpilot init` drafts a project in a folder.

use std::path::Path;

use serde_json::json;

use crate::{
    cli::{
        CommandResult,
        output::{hints::quoted, print, print_data, tell},
    },
    host::survey,
    project::{RosNames, ros_network_settings},
    setup::DraftProject,
    text, visible,
};

pub fn init(folder: &Path, is_from_graph: bool, as_json: bool) -> CommandResult {
    let graph = is_from_graph.then(|| survey(&[], &RosNames::default())).transpose()?;
    if graph.as_ref().is_some_and(|graph| graph.is_empty()) {
        tell(format_args!("No other node was found, so nothing was written ({}).", ros_network_settings()));
        return Ok(false);
    }
    let draft = DraftProject::new(folder, graph.as_ref());
    let files = draft.write_to(folder)?;
    if as_json {
        print_data(json!({"folder": folder.to_string_lossy(), "files": files, "notes": draft.notes}));
        return Ok(true);
    }
    draft.notes.iter().for_each(|note| print(visible::in_row(note)));
    print(format_args!("Wrote {} in {}", text::list(files), folder.display()));
    let (project, link) = (quoted(&folder.to_string_lossy()), if is_from_graph { " --ros" } else { "" });
    tell(format_args!("Read the files, and then try: cellpilot doctor --project {project}{link}"));
    Ok(true)
}
