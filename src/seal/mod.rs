//! A record of a verified install, to check the install against later. docs/seals.md has the format.

mod apart;
mod diff;
mod origin;
mod read;
mod signed;
mod store;
mod unpacked;
mod write;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use self::diff::place;
use crate::examine::{Evidence, Examination, Inquiry, SharedRuntime, examine, examine_folder};
use crate::model::change::Changes;
use crate::model::code::Code;
use crate::model::declaration::Declaration;
use crate::model::digest::Digest;
use crate::model::finding::Finding;
use crate::model::inventory::{Inventory, Root};
use crate::model::options::{Options, Setting};
use crate::model::path;
use crate::model::report::Kind;
use crate::model::request::Request;
use crate::model::text::{grouped, printable};
use crate::verify::{Refusal, Verified, conclude};

/// The first line of a seal, before its version.
const HEADER: &str = "treeseal seal ";
/// The newest version. A seal is written in the oldest that can hold it.
const VERSION: u32 = 2;

/// Three times the seal of half a million files.
const MAX_BYTES: u64 = 256 << 20;

/// Twice the seal of half a million files. A short line costs more to read and keep than its bytes.
const MAX_LINES: u64 = 1_000_000;

/// A verified install, apart from where it stands. `Display` writes it as text.
///
/// ```no_run
/// use treeseal::{Request, Seal};
///
/// Seal::of(&treeseal::verify(&Request::here("gemini")?)?).save("gemini.seal")?;
///
/// let seal = Seal::open("gemini.seal")?;
/// let verified = seal.check(&seal.request(std::env::vars_os(), std::env::current_dir()?))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seal {
    command: String,
    /// A folder has none.
    declaration: Option<Declaration>,
    options: Options,
    kind: Kind,
    digest: Digest,
    runtime: SealedRuntime,
    inventory: Inventory,
    /// Why the file that it came from cannot be relied on. Each check reports these.
    distrust: Vec<Finding>,
}

/// The hashes of what runs the command, without their paths.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct SealedRuntime {
    interpreter: Option<Digest>,
    /// With their file names.
    libraries: Vec<(String, Digest)>,
}

/// Why a seal cannot be read or written. The text is safe to show.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SealError {
    /// The system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It had to be signed, and is not signed as it stands by a listed key.
    #[error(transparent)]
    Refused(Refusal),
    /// There is no text.
    #[error("is empty")]
    Empty,
    /// The first line is not a seal's.
    #[error("is not a seal: it does not start with `{HEADER}1`")]
    NotASeal,
    /// A later release wrote it.
    #[error("is a version {0} seal, and this release reads up to version {VERSION}; upgrade treeseal")]
    Newer(u32),
    /// It is past a limit on size.
    #[error(
        "is larger than the {} bytes or {} lines that a seal may be",
        grouped(MAX_BYTES),
        grouped(MAX_LINES)
    )]
    TooLarge,
    /// The last line is missing.
    #[error("is cut short: it has no complete `end` line")]
    CutShort,
    /// The checksum does not match.
    #[error("was edited: its lines do not match the checksum on its `end` line")]
    Edited,
    /// The checksum matches, but treeseal did not write this.
    #[error("is malformed at line {line}: {}", printable(cause))]
    Malformed {
        /// Counted from 1.
        line: u64,
        /// What is wrong there.
        cause: String,
    },
}

impl Seal {
    /// Records a verified install, with the command, declaration and options that it was verified by.
    /// A relative path among those is made absolute.
    ///
    /// A program that the command unpacks is recorded only after [`Verified::unpack`]. Without it, such
    /// a command never matches the seal.
    pub fn of(verified: &Verified) -> Self {
        let (request, evidence, kind) = (verified.request(), verified.evidence(), verified.subject().kind());
        let is_path = kind == Kind::Folder || request.command.contains('/');
        let is_whole = verified.is_vouched_for();
        let roots = evidence.hashed.contents().filter(|it| is_whole || !it.is_unpacked());
        let roots = roots.map(Root::portable).collect();
        Self {
            command: if is_path { request.anchored(&request.command) } else { request.command.clone() },
            declaration: verified.declaration().cloned(),
            options: request.anchored_options(),
            kind,
            digest: if is_whole { evidence.digest } else { evidence.installed_digest() },
            runtime: SealedRuntime::of(evidence),
            inventory: Inventory { entrypoint: evidence.hashed.entrypoint.clone(), roots },
            distrust: Vec::new(),
        }
    }

    /// The digest of the sealed install.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The sealed command, declaration and options, in the given surroundings.
    ///
    /// Release 0.1.0 could record a relative folder for the load guard. It is left out, since it
    /// would admit the code of whichever project is open. All other paths lead to what is hashed.
    pub fn request<K: Into<OsString>, V: Into<OsString>>(
        &self,
        env: impl IntoIterator<Item = (K, V)>,
        cwd: impl Into<PathBuf>,
    ) -> Request {
        let mut request = Request::new(&self.command, env, cwd);
        request.declaration = self.declaration.clone();
        request.options = self.split_options(&request).0;
        request
    }

    /// The options that hold in a request's surroundings, and the admitted folders that do not.
    fn split_options(&self, request: &Request) -> (Options, Vec<String>) {
        let (allow_load, relative) =
            self.options.allow_load.iter().cloned().partition(|it| request.is_anchored(it));
        (Options { allow_load, ..self.options.clone() }, relative)
    }

    /// Says how the options of a request differ from the sealed ones.
    fn note_options(&self, inquiry: &mut Inquiry) {
        let (options, relative) = self.split_options(&inquiry.request);
        inquiry.widened = options.widened_by(&inquiry.request.anchored_options());
        let relative = relative.into_iter().filter(|it| !inquiry.request.options.allow_load.contains(it));
        inquiry.ignored = relative.map(|value| Setting { option: "allowLoad", value }).collect();
    }

    /// The oldest version of the format whose readers understand all of it.
    fn version(&self) -> u32 {
        let Options { cover, keep_env, .. } = &self.options;
        let has_added_root = self.inventory.roots.iter().any(|root| root.label.starts_with('+'));
        if self.kind == Kind::Folder || has_added_root || !cover.is_empty() || !keep_env.is_empty() {
            2
        } else {
            1
        }
    }

    /// Verifies a command, and requires its install and runtime to be the sealed ones.
    ///
    /// # Errors
    /// As [`verify`](crate::verify), and `seal-mismatch`, with the differences in the report's `changes`.
    /// A seal from a file that others can write is an `untrusted-writer`.
    pub fn check(&self, request: &Request) -> Result<Verified, Refusal> {
        let mut examination = match self.kind {
            Kind::Folder => examine_folder(request),
            Kind::PackageTree | Kind::Native => examine(request, &mut SharedRuntime::new()),
        };
        self.judge(&mut examination);
        conclude(examination)
    }

    /// Holds what was examined to this seal. Without evidence there is a refusal already.
    pub(crate) fn judge(&self, examination: &mut Examination) {
        examination.findings.extend(self.distrust.iter().cloned());
        self.note_options(&mut examination.inquiry);
        let Some(changes) = self.changes(examination) else { return };
        examination.findings.extend(self.unpacked_mismatch(examination));
        if let Some(evidence) = examination.evidence.as_ref().filter(|_| !changes.is_empty()) {
            let place = evidence.hashed.roots[0].place();
            examination.findings.push(Finding::new(Code::SealMismatch, place, diff::summary(&changes)));
        }
        examination.inquiry.changes = Some(changes);
        examination.inquiry.vouched.push(self.digest);
    }

    fn changes(&self, examination: &Examination) -> Option<Changes> {
        let (subject, evidence) = examination.subject.as_ref().zip(examination.evidence.as_ref())?;
        let (hashed, is_whole) = (&evidence.hashed, !self.leaves_out_unpacked(examination));
        let now =
            properties(subject.kind(), &SealedRuntime::of(evidence), &hashed.entrypoint, hashed.contents());
        let changes = diff::between(
            (self.properties(), self.inventory.roots.iter().filter(|it| is_whole || !it.is_unpacked())),
            (now, hashed.contents().filter(|it| is_whole || !it.is_unpacked())),
        );
        Some(match is_whole {
            true => diff::or_digest(changes, self.digest, evidence.digest),
            false => diff::or_digest(changes, self.installed_digest(), evidence.installed_digest()),
        })
    }

    /// How a newer seal differs from this one, in the install and in how it is verified.
    pub fn diff(&self, newer: &Seal) -> Changes {
        let [old, new] = [self, newer].map(|seal| {
            let mut properties = seal.properties();
            properties.insert("command".into(), seal.command.clone());
            properties.insert("declaration".into(), write::json(&seal.declaration));
            properties.insert("options".into(), write::json(&seal.options));
            (properties, seal.inventory.roots.iter())
        });
        diff::or_digest(diff::between(old, new), self.digest, newer.digest)
    }

    fn properties(&self) -> BTreeMap<String, String> {
        properties(self.kind, &self.runtime, &self.inventory.entrypoint, self.inventory.roots.iter())
    }
}

impl SealedRuntime {
    fn of(Evidence { hashed, .. }: &Evidence) -> Self {
        let libraries = hashed.libraries.iter();
        Self {
            interpreter: hashed.interpreter.as_ref().map(|file| file.digest),
            libraries: libraries.map(|file| (path::basename(&file.real).to_owned(), file.digest)).collect(),
        }
    }
}

/// All that must stay the same besides the entries, by a name that a person can read.
fn properties<'a, S: 'a>(
    kind: Kind,
    runtime: &SealedRuntime,
    entrypoint: &str,
    roots: impl Iterator<Item = &'a Root<S>>,
) -> BTreeMap<String, String> {
    let mut properties: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let mut add = |name: String, value: String| properties.entry(name).or_default().push(value);
    add("kind".into(), write::json(&kind).replace('"', ""));
    add("entrypoint".into(), entrypoint.to_owned());
    runtime.interpreter.iter().for_each(|digest| add("interpreter".into(), digest.to_string()));
    runtime.libraries.iter().for_each(|(name, digest)| add(format!("library {name}"), digest.to_string()));

    for root in roots {
        for edge in &root.uses {
            let name = format!("dependency {} of {}", edge.name, place(&root.label, &edge.from));
            add(name, place(&edge.root, &edge.folder));
        }
    }
    properties.into_iter().map(|(name, values)| (name, values.join(" "))).collect()
}
