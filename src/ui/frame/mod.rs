//! These files draw what surrounds the panes, and decide which panes are shown.

pub mod bars;
pub mod layout;
pub mod layout_menu;
pub mod shift;
pub mod strips;
