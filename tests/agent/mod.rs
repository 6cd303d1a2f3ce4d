//! The agent: its turns, its tools, the gate and the model providers.

pub mod changes;
mod chats;
pub mod eval;
mod examples;
pub mod gate;
pub mod mcp;
pub mod offline;
pub mod proposals;
pub mod providers;
pub mod ros_mcp;
mod small_models;
pub mod thinking;
pub mod turns;
mod unspoken;
pub mod window;
