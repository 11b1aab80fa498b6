//! Setup authority: a record that binds a backend to the install that was verified for it.
//!
//! A host mints one when a user sets a backend up, stores it, and revalidates it before relying on
//! that setup again. The backend's id and the fingerprint decide. The rest of the record only says
//! what changed.
//!
//! ```no_run
//! use treeseal::authority::{Authority, Backend};
//!
//! let declaration = treeseal::Declaration::new("@acme/acme-cli".parse()?);
//! let backend = Backend { id: "acme-cli".into(), declaration: Some(declaration) };
//! let request = treeseal::Request::here("acme")?;
//!
//! let authority = Authority::mint(&backend, &request)?;
//! let verified = authority.revalidate(&backend, &request)?;
//! verified.handoff()?.command().status()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::json;

use crate::model::code::Code;
use crate::model::declaration::Declaration;
use crate::model::digest::Digest;
use crate::model::finding::Finding;
use crate::model::report::Report;
use crate::model::request::Request;
use crate::model::text::printable;
use crate::trust::verify;
use crate::verify::{Refusal, Verified};

/// The version of the stored record.
const VERSION: u32 = 1;

/// What a plugin registers, and a user cannot override.
#[derive(Clone, Debug)]
pub struct Backend {
    /// Its id, such as `claude-cli`.
    pub id: String,
    /// Its `runtimeArtifact`. Without one it gets no authority, even for a well-known command.
    pub declaration: Option<Declaration>,
}

/// Binds a backend to a fingerprint. It is not signed: store it where the backend cannot write.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an authority record")]
pub struct Authority {
    #[serde(deserialize_with = "known_schema")]
    schema: u32,
    backend_id: String,
    fingerprint: Digest,
    basis: BTreeMap<Aspect, String>,
}

/// Something that an authority rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Aspect {
    /// The backend's id.
    Backend,
    /// Its `runtimeArtifact`.
    Declaration,
    /// The owner's version.
    Version,
    /// The install's digest.
    Contents,
    /// The interpreter and libraries, with their digests.
    Runtime,
    /// The program, its `argv[0]` and its leading arguments.
    Invocation,
    /// The folders that the load guard admits.
    AllowLoad,
    /// The fingerprint itself. It is named only if nothing else explains the difference.
    Fingerprint,
}

/// One difference from an authority's record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// What differs.
    pub what: Aspect,
    /// Its value when the authority was minted.
    pub was: String,
    /// Its value now.
    pub now: String,
}

/// Why an authority no longer holds.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Lapse {
    /// The backend's command is no longer verified.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// It is verified, but it is not what the authority was minted for.
    #[error("{}", .changes.iter().map(Change::to_string).collect::<Vec<_>>().join("\n"))]
    Changed {
        /// The differences. There is at least one.
        changes: Vec<Change>,
        /// What is there now.
        report: Box<Report>,
    },
}

impl Backend {
    /// The request chooses the command. Only the backend says who must own it.
    fn verify(&self, request: &Request) -> Result<Verified, Refusal> {
        if self.declaration.is_none() {
            let message = format!("backend `{}` declares no `runtimeArtifact`", self.id);
            let help =
                "Declare the package that owns the command in the plugin's call to `registerCliBackend`.";
            return Err(Refusal::unexamined(
                request,
                Finding::new(Code::NoDeclaration, &request.command, message).help(help),
            ));
        }
        verify(&Request { declaration: self.declaration.clone(), ..request.clone() })
    }
}

impl Authority {
    /// Verifies the request's command, which may be a user's override, against the backend's
    /// declaration. A declaration in the request is not used.
    ///
    /// # Errors
    /// If the backend has no declaration, or the command is refused.
    pub fn mint(backend: &Backend, request: &Request) -> Result<Self, Refusal> {
        Ok(Self::of(backend, &backend.verify(request)?))
    }

    /// Verifies the backend again, as [`mint`](Self::mint) does, and compares it with this record.
    ///
    /// # Errors
    /// Unless the same backend would start the same thing.
    pub fn revalidate(&self, backend: &Backend, request: &Request) -> Result<Verified, Lapse> {
        let verified = backend.verify(request)?;
        let now = Self::of(backend, &verified);
        if (&self.backend_id, self.fingerprint) == (&now.backend_id, now.fingerprint) {
            return Ok(verified);
        }
        Err(Lapse::Changed { changes: self.changes(&now), report: Box::new(verified.report().clone()) })
    }

    /// The backend that it was minted for.
    pub fn backend_id(&self) -> &str {
        &self.backend_id
    }

    /// The fingerprint that it is bound to.
    pub fn fingerprint(&self) -> Digest {
        self.fingerprint
    }

    fn of(backend: &Backend, verified: &Verified) -> Self {
        // Stored records are compared with this text, so it is spelt out here.
        let subject = verified.subject();
        let runtime = verified.evidence().hashed.runtime();
        let runtime: Vec<_> =
            runtime.map(|file| json!({ "digest": file.digest, "path": *file.real })).collect();
        let invocation = subject
            .invocation()
            .map(|it| json!({ "args": it.args, "argv0": it.argv0, "program": it.program }));
        let allow_load: Vec<&str> = subject.allow_load.iter().map(|folder| &**folder).collect();
        let basis = BTreeMap::from([
            (Aspect::Declaration, json!(verified.declaration()).to_string()),
            (Aspect::Version, verified.version().unwrap_or("unknown").to_owned()),
            (Aspect::Contents, verified.digest().to_string()),
            (Aspect::Runtime, json!(runtime).to_string()),
            (Aspect::Invocation, json!(invocation).to_string()),
            (Aspect::AllowLoad, json!(allow_load).to_string()),
        ]);
        Self { schema: VERSION, backend_id: backend.id.clone(), fingerprint: verified.fingerprint(), basis }
    }

    fn changes(&self, now: &Self) -> Vec<Change> {
        let change = |what, was: &str, now: &str| {
            (was != now).then(|| Change { what, was: was.into(), now: now.into() })
        };
        let explained = self.basis.iter().filter_map(|(what, was)| change(*what, was, now.basis.get(what)?));
        let mut changes: Vec<_> = explained.collect();
        if changes.is_empty() {
            changes.extend(change(
                Aspect::Fingerprint,
                &self.fingerprint.to_string(),
                &now.fingerprint.to_string(),
            ));
        }
        change(Aspect::Backend, &self.backend_id, &now.backend_id).into_iter().chain(changes).collect()
    }
}

fn known_schema<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        VERSION => Ok(VERSION),
        other => {
            Err(de::Error::custom(format!("the record has schema {other}, not {VERSION}: mint it again")))
        }
    }
}

/// One line, safe to show.
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} changed from {} to {}", json!(self.what), printable(&self.was), printable(&self.now))
    }
}
