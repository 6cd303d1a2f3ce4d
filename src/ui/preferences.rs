//! The window remembers its layout, its theme and the recent files between starts, in `window.json`.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::inspector::Tab;
use crate::files;

const MOST_RECENT: usize = 8;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Preferences {
    pub is_light: bool,
    pub window_size: [f32; 2],
    pub chat_width: f32,
    pub inspector_width: f32,
    pub shows_cell: bool,
    pub shows_joints: bool,
    pub shows_camera: bool,
    pub camera_beside: bool,
    pub tab: Tab,
    pub recent_files: Vec<PathBuf>,
}

impl Default for Preferences {
    fn default() -> Self {
        Self {
            is_light: false,
            window_size: [1440.0, 900.0],
            chat_width: 390.0,
            inspector_width: 420.0,
            shows_cell: true,
            shows_joints: false,
            shows_camera: false,
            camera_beside: false,
            tab: Tab::default(),
            recent_files: Vec::new(),
        }
    }
}

fn path(home: &Path) -> PathBuf {
    home.join("window.json")
}

impl Preferences {
    /// Loads the preferences, or the defaults if the file cannot be read: they are not worth refusing to start for.
    pub fn load(home: &Path) -> Self {
        files::read_with(&path(home), files::parse_json).unwrap_or_default()
    }

    pub fn save(&self, home: &Path) {
        let saved = serde_json::to_string_pretty(self).map_err(|error| error.to_string());
        if let Err(error) =
            saved.and_then(|text| files::write_atomically(&path(home), &text).map_err(|error| error.to_string()))
        {
            tracing::warn!("the window's layout was not saved: {error}");
        }
    }

    pub fn remember(&mut self, file: &Path) {
        let file = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
        self.recent_files.retain(|recent| *recent != file);
        self.recent_files.insert(0, file);
        self.recent_files.truncate(MOST_RECENT);
    }
}
