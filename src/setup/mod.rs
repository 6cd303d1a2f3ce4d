//! This module sets a cell up from a survey of the ROS graph. It drafts a project, writes the settings for one more step or
//! signal, and says where the settings and the graph disagree.

mod diagnosis;
mod forms;
mod project_files;

pub use diagnosis::{diagnose_graph, names_in_use};
pub use forms::{FieldChoice, NewSignal, NewStep};
pub use project_files::DraftProject;
