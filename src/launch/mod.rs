//! From a verified command to a process that loads only what was verified.

mod environment;
mod guard;
pub(crate) mod handoff;
