//! All that is particular to an operating system: its calls, error numbers and mode bits.
//!
//! Nothing here judges anything. A test keeps such code out of the other modules.

mod accounts;
mod acl;
mod draft;
mod folders;
mod handle;
mod launcher;
mod namespace;
pub(crate) mod observe;
mod parcel;
mod private;
mod process;
pub(crate) mod scratch;
mod stamp;
mod start;
#[cfg(feature = "npm")]
mod tether;
mod threads;

pub(crate) use accounts::{Accounts, ROOT, current_user};
pub(crate) use acl::{Grantee, write_grants};
pub(crate) use draft::Draft;
pub(crate) use folders::{
    could_replace, create_folders, listed_home, lock_folder, may_write, open_to_readers,
};
pub(crate) use handle::{Handle, ListBuffer, await_write, is_replacement, list, os_str, read_exact_at};
pub(crate) use launcher::{
    become_program, can_start, make_link, make_program, open_to_append, own_program, try_lock,
};
pub(crate) use namespace::Unmapped;
pub(crate) use parcel::Parcel;
pub(crate) use private::private_folder;
pub(crate) use process::command_named;
pub(crate) use stamp::{FileKind, Stamp};
pub(crate) use start::{open_unblocked, pass_on, replace_process};
#[cfg(feature = "npm")]
pub(crate) use tether::{Scratch, Tethered};
pub(crate) use threads::{descriptor_limit, step_aside};

/// Whether programs here are Mach-O files, which dyld loads. Otherwise they are ELF.
pub(crate) const IS_MACOS: bool = cfg!(target_os = "macos");

/// The longest path that the system opens.
pub(crate) const MAX_PATH_BYTES: u64 = if IS_MACOS { 1023 } else { 4095 };

/// Whether an absolute path stands for a descriptor that this process has open.
pub(crate) fn names_descriptor(path: &std::path::Path) -> bool {
    let is_in = |folder: &str| path.parent() == Some(folder.as_ref());
    path == std::path::Path::new("/dev/stdin") || is_in("/dev/fd") || is_in("/proc/self/fd")
}
