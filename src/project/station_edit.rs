//! This file changes the stations in `cellpilot.toml`, and leaves the rest of that file as it is.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table};

use super::StationMove;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub enum StationEdit {
    /// Adds a station, which has the keys of one in the cell file.
    Add(Map<String, Value>),
    /// Replaces the station that has the same name.
    Replace(Map<String, Value>),
    Remove(String),
    /// Adds to a station's offset. The supervisor fills in who did that, and when.
    Move(StationMove),
}

fn tables<'a>(document: &'a mut DocumentMut, key: &str) -> Result<&'a mut ArrayOfTables, String> {
    let item = document.entry(key).or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
    item.as_array_of_tables_mut().ok_or_else(|| format!("{key} must be written as [[{key}]] to be changed from here"))
}

fn table_of(keys: &impl Serialize) -> Result<Table, String> {
    Ok(toml_edit::ser::to_document(keys).map_err(|error| error.to_string())?.into_table())
}

impl StationEdit {
    /// Returns the settings' new text.
    pub fn applied_to(&self, text: &str) -> Result<String, String> {
        let mut document = text.parse::<DocumentMut>().map_err(|error| error.message().to_owned())?;
        let has = |table: &Table, key: &str, name: &str| table.get(key).and_then(Item::as_str) == Some(name);
        let stations = tables(&mut document, "stations")?;
        let index_of = |name: &str| {
            let index = stations.iter().position(|station| has(station, "name", name));
            index.ok_or_else(|| format!("it has no station {name}. One that is in the cell file must be changed there"))
        };
        match self {
            Self::Add(station) => stations.push(table_of(station)?),
            Self::Replace(station) => {
                let index = index_of(station.get("name").and_then(Value::as_str).unwrap_or_default())?;
                let old = stations.get_mut(index).expect("it has just been found");
                old.clear();
                old.extend(table_of(station)?);
            }
            Self::Remove(name) => {
                let index = index_of(name)?;
                stations.remove(index);
                tables(&mut document, "station_moves")?.retain(|moved| !has(moved, "station", name));
            }
            Self::Move(moved) => tables(&mut document, "station_moves")?.push(table_of(moved)?),
        }
        Ok(document.to_string())
    }
}
