//! Errors that leave a command without a verdict.

use std::fmt::Display;
use std::path::Path;
use std::process::ExitCode;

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
