//! These files define the colours, fonts and icons of the window.

pub mod icon;
pub mod theme;
