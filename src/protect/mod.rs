//! Launchers: files that take a command's name in `PATH`, and start it only through the handoff.
//!
//! A launcher is a copy of treeseal that carries its own settings, so no variable can point it at
//! another trust folder, and it goes on working when treeseal is upgraded, moved or removed.
//!
//! | Module | Job |
//! |---|---|
//! | `launcher` | a launcher's settings, and what it starts |
//! | `write` | writing and removing launchers, for a shell |
//! | `host` | writing them for a host, which verifies some commands itself |
//! | `protection` | what stands before a command, for an audit |
//! | `log` | the bounded log of starts |
//! | `reply` | a refusal, as a host will show it |

mod host;
mod launcher;
mod log;
mod protection;
mod reply;
mod write;

pub use host::{Placed, Placement, Plan, Route};
pub use launcher::{Denial, Duty, Launcher};
pub use log::log_start;
pub use protection::Protection;
pub use reply::fail_turn;
pub use write::{ProtectError, Writer, Written, default_folder, launchers_in, remove};
