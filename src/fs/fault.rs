//! A failure to read a path, and the finding that it becomes.

use std::io;
use std::path::Path;

use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::text::grouped;
use crate::platform;

#[derive(Debug)]
pub(crate) struct Fault {
    path: String,
    cause: Cause,
}

#[derive(Debug)]
enum Cause {
    Io(io::Error),
    Changed,
    NotUtf8,
    /// Resolution passed this limit.
    Spent(u64),
}

impl Fault {
    fn new(path: impl AsRef<Path>, cause: Cause) -> Self {
        Self { path: path.as_ref().to_string_lossy().into_owned(), cause }
    }

    pub(crate) fn changed(path: impl AsRef<Path>) -> Self {
        Self::new(path, Cause::Changed)
    }

    pub(crate) fn not_utf8(path: impl AsRef<Path>) -> Self {
        Self::new(path, Cause::NotUtf8)
    }

    pub(super) fn spent(path: impl AsRef<Path>, limit: u64) -> Self {
        Self::new(path, Cause::Spent(limit))
    }

    /// An error on a path that was there a moment ago. If it is now gone, shorter or of another
    /// kind, it changed.
    pub(crate) fn io(path: impl AsRef<Path>, error: io::Error) -> Self {
        if platform::is_replacement(&error) || error.kind() == io::ErrorKind::UnexpectedEof {
            return Self::changed(path);
        }
        Self::new(path, Cause::Io(error))
    }

    pub(crate) fn is_permission_denied(&self) -> bool {
        matches!(&self.cause, Cause::Io(error) if error.kind() == io::ErrorKind::PermissionDenied)
    }
}

impl From<Fault> for Finding {
    fn from(Fault { path, cause }: Fault) -> Self {
        match cause {
            Cause::Io(error) => Finding::new(Code::Unreadable, path, format!("cannot be read: {error}")),
            Cause::Changed => {
                Finding::new(Code::ChangedWhileReading, path, "changed during the verification")
            }
            Cause::Spent(limit) => {
                let message = format!("is past the limit of {} bytes of paths to look up", grouped(limit));
                Finding::new(Code::OversizedTree, path, message)
            }
            Cause::NotUtf8 => {
                Finding::new(Code::InvalidName, path, "has a name or link text that is not UTF-8")
            }
        }
    }
}
