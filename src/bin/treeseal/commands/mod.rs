//! One file a command.

pub mod approve;
pub mod audit;
pub mod check;
pub mod compare;
pub mod diff;
pub mod exec;
pub mod explain;
pub mod generate;
pub mod plugin;
pub mod protect;
pub mod revoke;
pub mod seal;
pub mod trace;
pub mod verify;
