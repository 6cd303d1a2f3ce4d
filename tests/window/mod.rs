//! The window, driven as an operator would drive it.

pub mod basics;
pub mod branches;
pub mod dialogs;
pub mod editor;
pub mod keyboard;
pub mod pictures;
pub mod pointer;
pub mod posing;
