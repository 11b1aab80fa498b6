//! The only door to a judged tree.
//!
//! Every path is opened from `/` through directory handles, one component at a time. The kernel is
//! never asked to follow a link, and no open can block. [`Trail`] follows links itself, and
//! remembers all that it saw, so that the closing pass can look again.

mod buffer;
mod cursor;
mod fault;
mod stamp;
mod trail;
mod workers;

pub(crate) use buffer::{BUFFER_BYTES, Buffer};
pub(crate) use cursor::Cursor;
pub(crate) use fault::Fault;
pub(crate) use stamp::{FileKind, Stamp};
pub(crate) use trail::{Found, Sighting, Trail};
pub(crate) use workers::Workers;
