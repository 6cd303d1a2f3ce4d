//! The window remembers its layout, its theme and the recent files and servers between starts, in `window.json`.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::files;

const MOST_RECENT: usize = 8;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Preferences {
    pub is_light: bool,
    /// Whether desktop notices come without a sound.
    pub is_muted: bool,
    pub window_size: [f32; 2],
    pub chat_width: f32,
    pub inspector_width: f32,
    pub shows_cell: bool,
    pub shows_joints: bool,
    pub shows_camera: bool,
    pub shows_deck: bool,
    pub camera_beside: bool,
    pub tab: Tab,
    pub recent_files: Vec<PathBuf>,
    pub recent_servers: Vec<RecentServer>,
    pub draft_file: Option<DraftFile>,
    /// The people who have been on shift, beginning with the one who is now.
    pub shift_names: Vec<String>,
}

/// A server that a window has connected to. Its token is never stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RecentServer {
    pub url: String,
    pub ca: Option<PathBuf>,
}

/// The file that the draft was opened from or saved as.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DraftFile {
    pub path: PathBuf,
    /// The digest of the draft's content. Save must not write any other draft over the file.
    pub draft: String,
}

impl Default for Preferences {
    fn default() -> Self {
        Self {
            is_light: false,
            is_muted: false,
            window_size: [1440.0, 900.0],
            chat_width: 390.0,
            inspector_width: 420.0,
            shows_cell: true,
            shows_joints: false,
            shows_camera: false,
            shows_deck: false,
            camera_beside: false,
            tab: Tab::default(),
            recent_files: Vec::new(),
            recent_servers: Vec::new(),
            draft_file: None,
            shift_names: Vec::new(),
        }
    }
}

/// The tabs at the top of the inspector. The file stores them as flags, as every release has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CellTab {
    Preview,
    Camera,
    Deck,
    Joints,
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

    pub fn cell_tab(&self) -> CellTab {
        let flags = [
            (self.shows_camera, CellTab::Camera),
            (self.shows_deck, CellTab::Deck),
            (self.shows_joints, CellTab::Joints),
        ];
        flags.into_iter().find(|(is_shown, _)| *is_shown).map_or(CellTab::Preview, |(_, tab)| tab)
    }

    pub fn show_cell_tab(&mut self, tab: CellTab) {
        self.shows_cell = true;
        self.shows_camera = tab == CellTab::Camera;
        self.shows_deck = tab == CellTab::Deck;
        self.shows_joints = tab == CellTab::Joints;
    }

    /// Saves the server at once, since other windows read it and this one may never close in an orderly way.
    pub fn remember_server(home: &Path, server: RecentServer) {
        let mut saved = Self::load(home);
        saved.recent_servers.retain(|recent| recent.url != server.url);
        saved.recent_servers.insert(0, server);
        saved.recent_servers.truncate(MOST_RECENT);
        saved.save(home);
    }

    /// Saves the draft's file at once, since this window may never close in an orderly way.
    pub fn remember_draft_file(home: &Path, file: DraftFile) {
        Self { draft_file: Some(file), ..Self::load(home) }.save(home);
    }

    pub fn remember(&mut self, file: &Path) {
        let file = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
        self.recent_files.retain(|recent| *recent != file);
        self.recent_files.insert(0, file);
        self.recent_files.truncate(MOST_RECENT);
    }
}

/// The inspector's tabs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Tab {
    Step,
    Poses,
    #[default]
    Library,
    History,
    Thinking,
}
