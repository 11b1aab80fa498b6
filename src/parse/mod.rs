//! Readers of untrusted bytes. Bytes go in and values come out; nothing here does I/O.

pub(crate) mod bin;
pub(crate) mod bun;
pub(crate) mod entries;
pub(crate) mod executable;
pub(crate) mod json;
pub(crate) mod libraries;
pub(crate) mod manifest;
pub(crate) mod node_flags;
pub(crate) mod shebang;
pub(crate) mod shim;
pub(crate) mod strace;
pub(crate) mod version;
