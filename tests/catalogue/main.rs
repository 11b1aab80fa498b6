//! What the catalogue does to a start, and what `trace` sees of one.

mod clis;
#[path = "../common/mod.rs"]
mod common;
mod starts;
mod tracing;
mod unpacking;

use common::Ran;

/// Asserts how a run ended, and returns all that it printed.
#[track_caller]
fn ended(ran: Ran, status: i32) -> String {
    assert_eq!(ran.status, Some(status), "{ran:#?}");
    ran.stdout + &ran.stderr
}
