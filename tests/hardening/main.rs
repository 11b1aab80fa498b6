//! What hostile trees, a hostile moment and a failing system must not achieve. SECURITY.md cites these.

#[path = "../common/mod.rs"]
mod common;

mod caps;
mod faults;
mod forgery;
mod launch;
mod limits;
mod racer;
mod races;
