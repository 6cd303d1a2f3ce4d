//! These files fit the window into the desktop that it runs on.

pub mod desktop_notices;
pub mod failure;
#[cfg(target_os = "macos")]
pub mod mac_menu;
pub mod preferences;
