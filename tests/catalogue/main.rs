//! What the catalogue does to a start, and what `trace` sees of one.

mod clis;
#[path = "../common/mod.rs"]
mod common;
mod starts;
mod tracing;
mod unpacking;

use common::{Ran, World};

/// Asserts how a run ended, and returns all that it printed.
#[track_caller]
fn ended(ran: Ran, status: i32) -> String {
    assert_eq!(ran.status, Some(status), "{ran:#?}");
    ran.stdout + &ran.stderr
}

/// Approves a command, with its package in `folder` as what the publisher released.
#[track_caller]
fn approve(world: &World, folder: &str, args: &[&str]) {
    let mut tar = std::process::Command::new("tar");
    ended(
        Ran::of(tar.arg("-czf").arg(world.path("published.tgz")).arg(".").current_dir(world.path(folder))),
        0,
    );
    ended(world.run(&[&["approve", "--tarball", "published.tgz"], args].concat()), 0);
}
