//! Approvals: `approve`, `revoke`, `check`, and the verifications that are held to them.

#[path = "../common/mod.rs"]
mod common;
#[path = "../compare/published.rs"]
#[allow(dead_code, reason = "the comparison's own tests use the rest")]
mod published;
#[path = "../compare/registry.rs"]
#[allow(dead_code, reason = "the comparison's own tests use the rest")]
mod registry;

mod folder;
mod following;
mod holding;
mod reviewing;
mod signing;
mod steps;
