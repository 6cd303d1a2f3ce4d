//! Code points in the Phosphor icon font.

pub const ADD: &str = "\u{E3D4}";
pub const CHECK: &str = "\u{E182}";
pub const CLOSE: &str = "\u{E4F6}";
pub const DONE: &str = "\u{E184}";
pub const FAILED: &str = "\u{E4F8}";
pub const FILE: &str = "\u{E256}";
pub const FIX: &str = "\u{E5D4}";
pub const FOLDED: &str = "\u{E13A}";
pub const HISTORY: &str = "\u{E1A0}";
pub const INFO: &str = "\u{E4E2}";
pub const LOCK: &str = "\u{E308}";
pub const MENU: &str = "\u{E2F0}";
pub const MORE: &str = "\u{E1FE}";
pub const PAUSE: &str = "\u{E39E}";
pub const PLAY: &str = "\u{E3D0}";
pub const POSE: &str = "\u{E1D6}";
pub const QUESTION: &str = "\u{E3E8}";
pub const QUEUE: &str = "\u{E2F8}";
pub const REDO: &str = "\u{E08C}";
pub const SPARKLE: &str = "\u{E6A2}";
pub const STOPPED: &str = "\u{E46E}";
pub const THINKING: &str = "\u{E74E}";
pub const UNDO: &str = "\u{E08A}";
pub const UNFOLDED: &str = "\u{E136}";
pub const UP: &str = "\u{E08E}";
pub const WARNING: &str = "\u{E4E0}";
