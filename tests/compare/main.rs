//! `treeseal compare`: an install against the tarballs that it was published as.

#[path = "../common/mod.rs"]
mod common;

mod archives;
mod binaries;
mod bounds;
mod dependencies;
mod diff;
mod fetching;
mod files;
mod folders;
mod installs;
mod published;
mod registry;
