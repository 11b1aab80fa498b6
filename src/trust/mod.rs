//! Approvals, and the verification that holds a package to them. docs/approvals.md has the format.
//!
//! | Module | Job |
//! |---|---|
//! | `text`, `record` | the files' formats, from bytes to values |
//! | `folder` | finds the trust folder, and reads it under the rule on writers |
//! | `shelf` | the approvals of one package or of the runtimes, and their signatures |
//! | `command` | which package a command's name belongs to |
//! | `entries` | the user's additions to the catalogue |
//! | `runtime` | a runtime as it is approved, and in words |
//! | `hold` | examines a command on the terms of its approval |
//! | `judge` | holds what was examined to the approvals |
//! | `write` | changes the folder |

pub(crate) mod command;
mod entries;
pub(crate) mod folder;
pub(crate) mod hold;
mod judge;
pub(crate) mod record;
pub(crate) mod runtime;
pub(crate) mod shelf;
mod text;
pub(crate) mod write;

use std::path::PathBuf;

pub use command::{ApprovedCommand, commands};
pub use entries::with_entries;
pub use record::Follow;
pub use runtime::node_version;
pub use write::{Revoked, TrustError, revoke};

use self::folder::{TrustFolder, TrustPlace};
use crate::examine::SharedRuntime;
use crate::model::declaration::Declaration;
use crate::model::finding::Finding;
use crate::model::request::Request;
use crate::model::text::shell_word;
use crate::signature::Signers;
use crate::verify::{Refusal, Verified, conclude};

const SIGNERS: &str = "allowed_signers";

/// Verifies a command, and holds its package to its approvals if it has any. It executes nothing,
/// writes nothing and uses no network.
///
/// # Errors
/// Whatever cannot be established is a [`Refusal`], failures to read included.
pub fn verify(request: &Request) -> Result<Verified, Refusal> {
    conclude(hold::examine(request, &mut SharedRuntime::new()))
}

/// Verifies commands in turn, hashing an interpreter or library that they share only once.
pub fn verify_each(requests: &[Request]) -> impl Iterator<Item = Result<Verified, Refusal>> {
    let mut shared = SharedRuntime::new();
    requests.iter().map(move |request| conclude(hold::examine(request, &mut shared)))
}

/// The absolute path of the folder that holds a request's approvals, or would.
///
/// # Errors
/// If the system's folder cannot be looked into, or there is no home folder.
pub fn folder(request: &Request) -> Result<PathBuf, Finding> {
    Ok(TrustPlace::of(request)?.ok_or_else(folder::homeless)?.path)
}

/// A trust folder, with the keys whose approvals count in it.
pub(crate) struct Trust {
    pub folder: TrustFolder,
    /// Without them, every approval counts.
    pub signers: Option<Signers>,
}

impl Trust {
    /// The folder that a request is held to, if there is one.
    pub(crate) fn of(request: &Request) -> Result<Option<Self>, Finding> {
        let Some(place) = TrustPlace::of(request)? else { return Ok(None) };
        let trust = Self::at(&place)?;
        if place.is_named && !trust.as_ref().is_some_and(|trust| trust.folder.is_for_trust()) {
            return Err(place.not_a_trust_folder());
        }
        Ok(trust)
    }

    /// The folder at a place, if that exists.
    pub(crate) fn at(place: &TrustPlace) -> Result<Option<Self>, Finding> {
        let Some(folder) = TrustFolder::open(place)? else { return Ok(None) };
        let signers = folder.read(SIGNERS, Signers::MAX_BYTES)?;
        let signers = signers.map(|bytes| Signers::parse(&bytes)).transpose();
        let signers = signers.map_err(|invalid| invalid.finding(folder.path(SIGNERS)))?;
        Ok(Some(Self { folder, signers }))
    }

    /// Whether this user could change what a file approves. Under signatures that takes the list of keys.
    pub(crate) fn is_rewritable(&self, file: &str) -> bool {
        let deciding = if self.signers.is_some() { self.folder.path(SIGNERS) } else { file.to_owned() };
        crate::platform::could_replace(deciding.as_ref())
    }

    /// Whether a start can record a newer release here. It has no key to sign with.
    pub(crate) fn can_follow(&self) -> bool {
        cfg!(feature = "npm") && self.signers.is_none() && self.folder.is_writable()
    }
}

/// The command that approves a request's command, to end a refusal with.
pub(crate) fn approve_line(request: &Request, trust: Option<&Trust>, flags: &str) -> String {
    let command =
        if request.command.starts_with('-') { "COMMAND".into() } else { shell_word(&request.command) };
    let mut line = format!("treeseal approve {command}{flags}");
    // These decide what is hashed, so an approval without them would not settle it.
    let options = &request.options;
    line.extend(options.bind_external.then_some(" --bind-external"));
    line.extend(options.interpreter.iter().map(|node| format!(" --interpreter {}", shell_word(node))));
    line.extend(options.cover.iter().map(|folder| format!(" --cover {}", shell_word(folder))));
    if let Some(named) = &request.trust {
        line += &format!(" --trust {}", shell_word(&named.to_string_lossy()));
    }
    match trust {
        Some(trust) if trust.signers.is_some() => format!("have a key holder run `{line} --sign KEY`"),
        Some(trust) if !trust.folder.is_writable() => format!("have the trust folder's owner run `{line}`"),
        _ => format!("run `{line}`"),
    }
}

/// The flags that make a declaration, for that command.
pub(crate) fn flags_to_declare(declaration: &Declaration) -> String {
    let native =
        declaration.native_executable_names.iter().map(|name| format!(" --native {}", shell_word(name)));
    format!(" --package {}{}", shell_word(declaration.package_name.as_str()), native.collect::<String>())
}
