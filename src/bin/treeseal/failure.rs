//! Errors that leave a command without a verdict.

use std::fmt::Display;
use std::path::Path;
use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue};
use treeseal::text::printable;

/// A command's exit status, or why it could not do its job.
pub type Outcome = Result<ExitCode, Failure>;

/// Bad usage, an unusable input file, or output that could not be written. It is safe to show.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Failure(String);

impl Failure {
    /// `message` holds no untrusted text, or has escaped it.
    pub fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }

    /// A problem with a file that the user named.
    pub fn file(path: &Path, cause: impl Display) -> Self {
        Self(format!("{}: {cause}", printable(&path.to_string_lossy())))
    }
}

/// Escapes the arguments that a usage error quotes, which a script may have taken from a manifest.
pub fn escape_usage(mut error: clap::Error) -> clap::Error {
    let escaped = error.context().filter_map(|(kind, value)| match value {
        ContextValue::String(text) => Some((kind, printable(text))).filter(|(_, shown)| shown != text),
        _ => None,
    });
    for (kind, shown) in escaped.collect::<Vec<_>>() {
        error.insert(kind, ContextValue::String(shown));
        // A tip repeats the argument, among styles that cannot be told from the argument's own.
        error.remove(ContextKind::Suggested);
    }
    error
}
