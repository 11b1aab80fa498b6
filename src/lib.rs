//! Verifies that a command starts the installed package that is declared to own it, and hashes
//! everything that the package can load.
//!
//! ```no_run
//! let request = treeseal::Request::here("gemini")?;
//! let verified = treeseal::verify(&request)?;
//! println!("{}", verified.fingerprint());
//! verified.handoff()?.command_with(["--version"])?.status()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`verify`] gives a [`Verified`], the only value that can be started, or a [`Refusal`] whose
//! [`Finding`]s each name a rule, a path and a remedy. The library takes its environment and working
//! folder from the [`Request`]. It never prints and never exits.
//!
//! # The stages
//!
//! Each module imports only from those above it.
//!
//! | Module | Job |
//! |---|---|
//! | `platform` | all that is particular to an operating system |
//! | `model` | declarations, limits, findings, digests and reports, with no I/O |
//! | `parse` | manifests, shebangs, shims and executables, from bytes to values |
//! | `fs` | directory handles and no-follow opens: the only door to a judged tree |
//! | [`catalogue`] | what is known of particular CLIs, as data |
//! | `resolve` | from a command to the file that starts, its interpreter and libraries |
//! | `package` | the owner, its entrypoint and its dependency graph |
//! | `tree` | the bounded walk, the parallel hash and the closing pass |
//! | `profile` | OpenClaw's stricter rules, and the identity that it would compute |
//! | `examine` | runs those stages, and gathers their evidence and findings |
//! | `describe` | the [`Report`], which is a view of the evidence |
//! | `fingerprint` | the hash of all that decides what would start |
//! | `verify` | the verdict, and the only constructor of [`Verified`] |
//! | `tools` | finds the user's own `ssh-keygen` and `npm` |
//! | [`signature`] | SSH signatures, and the keys that may make them |
//! | `launch` | the clean environment, the load guard and the [`Handoff`] |
//! | [`trace`] | a start under strace, and the outside code that it ran |
//! | `seal` | a [`Seal`] as text, and its difference from an install or another seal |
//! | [`trust`] | the trust folder, and [`verify`], which holds a package to its approvals |
//! | `compare` | an install against its published tarballs |
//! | `approve` | reviews an install and records its approval |
//! | `start` | [`start`], which every start calls: it may also follow an update |
//! | [`protect`] | launchers, which take a command's name and call [`start`] |
//! | `audit` | several commands at once |
//! | [`authority`] | a record that binds a backend to a fingerprint, for a host to store |
//! | `plugin` | an OpenClaw backend plugin against the host's contracts |

#![forbid(unsafe_code)]

#[cfg(not(unix))]
compile_error!("treeseal supports Linux and macOS only: its checks rest on Unix links, modes and shebangs.");

#[cfg(feature = "npm")]
pub mod approve;
mod audit;
pub mod authority;
pub mod catalogue;
#[cfg(feature = "compare")]
pub mod compare;
mod describe;
mod examine;
mod fingerprint;
mod fs;
#[cfg(fuzzing)]
pub mod fuzzing;
mod launch;
mod model;
mod package;
mod parse;
mod platform;
#[cfg(feature = "plugin")]
pub mod plugin;
mod profile;
pub mod protect;
mod resolve;
mod seal;
pub mod signature;
mod start;
mod tools;
pub mod trace;
mod tree;
#[cfg_attr(not(feature = "npm"), allow(dead_code, reason = "only `approve` writes approvals"))]
pub mod trust;
mod verify;

pub use audit::{Audit, Audited, audit, check};
pub use launch::handoff::{Handoff, StartError};
pub use model::approval::Standing;
pub use model::code::{Code, Rule};
pub use model::declaration::{Declaration, InvalidDeclaration};
pub use model::digest::{Digest, InvalidDigest};
pub use model::finding::Finding;
pub use model::limits::Limits;
pub use model::name::{InvalidPackageName, PackageName};
pub use model::options::{LimitOverrides, Options, Overrides, Profile};
pub use model::progress::Progress;
pub use model::report::Report;
pub use model::request::Request;
pub use model::text;
pub use model::version::VersionPolicy;
pub use seal::{Seal, SealError};
pub use start::{Start, Started, start};
pub use trust::{verify, verify_each};
pub use verify::{Refusal, Verified, verify_folder, verify_ignoring_approvals};

/// The parts of a [`Report`].
pub mod report {
    pub use crate::model::approval::Approval;
    pub use crate::model::change::{Change, Changes, FileChange, PackageChange, PropertyChange, Release};
    pub use crate::model::executable::{Architecture, Executable, Format};
    pub use crate::model::host::{HostArtifact, HostFile, HostIdentity, HostInvocation};
    pub use crate::model::options::Setting;
    pub use crate::model::report::{
        Invocation, Kind, NativeFile, Package, Role, Runtime, RuntimeFile, SCHEMA_VERSION, Step, Verdict,
    };
}
