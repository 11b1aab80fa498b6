//! The values that the stages pass on. Nothing here does I/O.

pub(crate) mod approval;
pub(crate) mod change;
pub(crate) mod code;
pub(crate) mod declaration;
pub(crate) mod digest;
pub(crate) mod entry;
pub(crate) mod executable;
pub(crate) mod finding;
pub(crate) mod host;
pub(crate) mod inventory;
pub(crate) mod limits;
pub(crate) mod name;
pub(crate) mod options;
pub(crate) mod path;
pub(crate) mod progress;
pub(crate) mod report;
pub(crate) mod request;
pub mod text;
pub(crate) mod version;
