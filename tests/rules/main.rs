//! Each rule of `verify`, through the library: what it refuses, and what it must still accept.

#[path = "../common/mod.rs"]
mod common;

mod clock;
mod command;
mod dependencies;
mod digests;
mod folders;
mod limits;
mod native;
mod owner;
mod tree;
mod writers;
