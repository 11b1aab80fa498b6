//! From a verified command to a process that runs only what was verified.

mod arguments;
mod bunfig;
pub(crate) mod catalogued;
mod environment;
mod guard;
pub(crate) mod handoff;
mod library_path;
mod pack;
mod program;
mod scratch;
mod table;
mod unpack;
