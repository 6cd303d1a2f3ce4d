//! A `Library` holds the project's saved queues as they were last read, so that a plan can call them without I/O.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Queue;
use crate::text;

#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Library(BTreeMap<String, SavedFile>);

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
struct SavedFile {
    /// The file's text, or why it cannot be read.
    text: Result<String, String>,
    /// A file is parsed when it is first needed, since most are never called.
    #[serde(skip)]
    queue: OnceLock<Result<Arc<Queue>, String>>,
}

impl PartialEq for SavedFile {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

/// `Eq` lets two `Arc`s of the same library be compared by pointer, without comparing the files.
impl Eq for SavedFile {}

#[derive(Debug, thiserror::Error)]
pub enum LibraryError {
    #[error("The library has no protocol \"{name}\".{}", meant.as_ref().map(|meant| format!(" Did you mean {meant}?")).unwrap_or_default())]
    Missing { name: String, meant: Option<String> },
    #[error("Several folders have a protocol \"{name}\". Write {}.", meant.join(" or "))]
    Ambiguous { name: String, meant: Vec<String> },
    #[error("The protocol {name} cannot be read: {cause}.")]
    Unreadable { name: String, cause: String },
}

impl FromIterator<(String, Result<String, String>)> for Library {
    fn from_iter<I: IntoIterator<Item = (String, Result<String, String>)>>(files: I) -> Self {
        Self(files.into_iter().map(|(name, text)| (name, SavedFile { text, queue: OnceLock::new() })).collect())
    }
}

impl Library {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    fn file(&self, name: &str) -> Option<&SavedFile> {
        self.0.get(name).or_else(|| self.0.get(name.strip_suffix(".json")?))
    }

    pub fn text_of(&self, name: &str) -> Option<&str> {
        self.file(name)?.text.as_deref().ok()
    }

    /// Finds a queue by its path within the library, with or without `.json`.
    pub fn get(&self, name: &str) -> Result<&Arc<Queue>, LibraryError> {
        let Some(file) = self.file(name) else {
            let ending = format!("/{}", name.trim_end_matches(".json"));
            let in_folders = self.names().filter(|own| own.ends_with(&ending));
            let meant = Vec::from_iter(in_folders.map(str::to_owned));
            if meant.len() > 1 {
                return Err(LibraryError::Ambiguous { name: name.into(), meant });
            }
            let meant = text::closest(name, self.names()).map(str::to_owned);
            return Err(LibraryError::Missing { name: text::capped(name.into(), 120), meant });
        };
        let parse = || Queue::parse(file.text.as_ref()?).map(Arc::new).map_err(|error| error.to_string());
        let parsed = file.queue.get_or_init(parse).as_ref();
        parsed.map_err(|cause| LibraryError::Unreadable { name: name.into(), cause: cause.clone() })
    }

    /// The queues that have parameters, each with its name.
    pub fn protocols(&self) -> impl Iterator<Item = (&str, &Arc<Queue>)> {
        // Looking at the text first spares parsing the long queues that have none.
        let may_be_one = |file: &SavedFile| file.text.as_ref().is_ok_and(|text| text.contains("\"parameters\""));
        let names = self.0.iter().filter(move |(_, file)| may_be_one(file)).map(|(name, _)| name.as_str());
        names.filter_map(|name| Some((name, self.get(name).ok().filter(|queue| queue.is_protocol())?)))
    }
}
