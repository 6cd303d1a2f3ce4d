//! A protocol remembers what the operator has said of a sheet's columns, so that the next sheet needs no questions.

use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Queue;
use crate::queue::ProtocolError;

pub const SHEET_COLUMNS: &str = "sheet_columns";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ColumnRole {
    /// The column fills this parameter. `sample` names the job.
    Fills(String),
    Note,
    /// Only the rows that say yes in this column become jobs.
    OnlyYes,
    /// Only the rows that say no in this column, or nothing, become jobs.
    OnlyNo,
}

/// The roles of columns, by their headings.
pub type ColumnRoles = IndexMap<String, ColumnRole>;

/// Headings are the same whatever their case, their spaces and a closing question mark.
pub fn is_same_heading(one: &str, other: &str) -> bool {
    let letters = |heading: &str| heading.split_whitespace().collect::<String>().trim_end_matches('?').to_lowercase();
    letters(one) == letters(other)
}

impl Queue {
    pub fn column_roles(&self) -> Result<ColumnRoles, ProtocolError> {
        let Some(written) = self.layout.get(SHEET_COLUMNS) else { return Ok(ColumnRoles::new()) };
        serde_path_to_error::deserialize(written).map_err(ProtocolError::ColumnRoles)
    }

    pub(super) fn remember_column_roles(&mut self, roles: ColumnRoles) {
        let mut all = self.column_roles().unwrap_or_default();
        all.retain(|heading, role| {
            roles.get(heading) == Some(role) || !roles.keys().any(|new| is_same_heading(new, heading))
        });
        all.extend(roles);
        Arc::make_mut(&mut self.layout).insert(SHEET_COLUMNS.into(), json!(all));
    }
}
