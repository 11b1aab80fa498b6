//! From a verified command to a process that loads only what was verified.

pub(crate) mod catalogued;
mod environment;
mod guard;
pub(crate) mod handoff;
mod scratch;
mod unpack;
