//! The only door to a judged tree.
//!
//! Every path is opened from `/` through directory handles, one component at a time. The kernel is
//! never asked to follow a link, and no open can block. [`Trail`] follows links itself, and
//! remembers all that it saw, so that the closing pass can look again.

mod ahead;
mod clock;
mod cursor;
mod fault;
mod reader;
mod replace;
mod trail;
mod workers;
mod writers;

pub(crate) use clock::Clock;
pub(crate) use cursor::Cursor;
pub(crate) use fault::Fault;
pub(crate) use reader::{BUFFER_BYTES, Reader};
pub(crate) use replace::replace;
pub(crate) use trail::{Found, Sighting, Trail};
pub(crate) use workers::Workers;
pub(crate) use writers::Writers;
