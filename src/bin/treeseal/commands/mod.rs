//! One file a command.

pub mod exec;
pub mod explain;
pub mod generate;
pub mod plugin;
pub mod verify;
