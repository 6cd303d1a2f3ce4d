//! The agent: its turns, its tools, the gate and the model providers.

pub mod chats;
pub mod eval;
pub mod gate;
pub mod mcp;
pub mod offline;
pub mod proposals;
pub mod providers;
pub mod ros_mcp;
pub mod thinking;
pub mod turns;
pub mod window;
