//! A runtime as it is approved, and in words.

use std::io::Read;

use memchr::memmem;

use super::record::{self, ApprovedRuntime};
use crate::examine::{Evidence, HashedFile};
use crate::fs::{Cursor, Trail};
use crate::model::limits::Limits;
use crate::model::{path, report};

/// Node's inspector answers with this and the version, so every build holds it as text.
const VERSION_MARK: &[u8] = b"node.js/v";

/// The mark and a long prerelease.
const OVERLAP: usize = 64;

const CHUNK_BYTES: u64 = 1 << 20;

impl ApprovedRuntime {
    /// What runs a command, unless that is a native one that brings no library.
    pub(crate) fn of(Evidence { hashed, .. }: &Evidence) -> Option<Self> {
        hashed.runtime().next()?;
        let named = |file: &HashedFile| (path::basename(&file.real).to_owned(), file.digest);
        let mut libraries: Vec<_> = hashed.libraries.iter().map(named).collect();
        libraries.sort_by(|a, b| (&a.0, a.1.0.as_bytes()).cmp(&(&b.0, b.1.0.as_bytes())));
        let interpreter = hashed.interpreter.as_ref().map(|file| file.digest);
        Some(Self { version: None, platform: record::platform(), interpreter, libraries })
    }

    /// Adds Node's version, which takes a second reading of it. Nothing is run.
    pub(crate) fn with_version(self, Evidence { hashed, .. }: &Evidence) -> Self {
        let libnode =
            hashed.libraries.iter().filter(|file| path::basename(&file.real).starts_with("libnode"));
        let version = |file: &HashedFile| version_in(Cursor::default().open(&file.real, &file.stamp).ok()?);
        Self { version: libnode.chain(&hashed.interpreter).find_map(version), ..self }
    }

    /// `Node 24.16.0 with 3 libraries`.
    pub(crate) fn words(&self) -> String {
        let libraries = match &self.libraries[..] {
            [(name, _)] => format!("the library {name}"),
            several => format!("{} libraries", several.len()),
        };
        let node =
            self.version.as_ref().map_or("a Node of unknown version".into(), |it| format!("Node {it}"));
        match self.interpreter {
            None => libraries,
            Some(_) if self.libraries.is_empty() => node,
            Some(_) => format!("{node} with {libraries}"),
        }
    }
}

/// The version of the Node in a report, if its files still hold the bytes that were hashed. It takes
/// a second reading of them. Nothing is run.
pub fn node_version(runtime: &report::Runtime) -> Option<String> {
    let libnode = runtime.libraries.iter().filter(|file| path::basename(&file.path).starts_with("libnode"));
    libnode.chain(&runtime.interpreter).find_map(|file| {
        let found = Trail::new(Limits::default()).find(&file.path).ok()??;
        let open = || Cursor::default().open(&found.real, &found.stamp).ok();
        let version = version_in(open()?)?;
        let hash = blake3::Hasher::new().update_reader(open()?).ok()?.finalize();
        (hash.as_bytes() == file.digest.as_bytes()).then_some(version)
    })
}

fn version_in(mut reader: impl Read) -> Option<String> {
    let mut window = Vec::new();
    while reader.by_ref().take(CHUNK_BYTES).read_to_end(&mut window).ok()? > 0 {
        let version = memmem::find_iter(&window, VERSION_MARK).find_map(|at| {
            let text = &window[at + VERSION_MARK.len()..];
            let text = &text[..text.iter().take(OVERLAP).position(|&byte| byte == 0)?];
            semver::Version::parse(str::from_utf8(text).ok()?).ok()
        });
        if let Some(version) = version {
            return Some(version.to_string());
        }
        window.drain(..window.len().saturating_sub(OVERLAP + VERSION_MARK.len()));
    }
    None
}
