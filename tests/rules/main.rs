//! Each rule of `verify`, through the library: what it refuses, and what it must still accept.

#[path = "../common/mod.rs"]
mod common;

mod command;
mod dependencies;
mod digests;
mod limits;
mod owner;
mod tree;
mod writers;
