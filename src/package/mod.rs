//! From a command to the package that owns it, and all the packages that it can load.

pub(crate) mod entrypoint;
pub(crate) mod graph;
mod manifests;
pub(crate) mod native;
pub(crate) mod owner;

pub(crate) use manifests::Manifests;
