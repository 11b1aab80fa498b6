//! What to verify, and in which surroundings.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use super::declaration::Declaration;
use super::entry::Entry;
use super::options::Options;
use super::progress::Progress;

/// A command to verify, with the environment and working folder that it would start in.
#[derive(Clone)]
#[non_exhaustive]
pub struct Request {
    /// A name to find on `PATH`, or a path.
    pub command: String,
    /// The expected owner. Without one, the catalogue is asked.
    pub declaration: Option<Declaration>,
    /// Entries to add to the built-in catalogue.
    pub entries: Vec<Entry>,
    /// Choices that bear on the verdict.
    pub options: Options,
    /// The trust folder. By default `/etc/treeseal` if that is one, and otherwise the user's.
    pub trust: Option<PathBuf>,
    /// The command's environment. `PATH` is read from it.
    pub env: BTreeMap<OsString, OsString>,
    /// The absolute folder that relative paths start from. Empty if the process's own was deleted.
    pub cwd: PathBuf,
    /// The most threads to use. By default one a core, up to 16.
    pub threads: Option<NonZeroUsize>,
    /// Has the load guard name, on standard error, each module that it keeps out.
    pub trace_guard: bool,
    /// Clone this to watch or cancel the work from another thread.
    pub progress: Arc<Progress>,
    /// The caller will start the handoff, so a launcher that the search passes over will not run.
    pub(crate) starts_itself: bool,
}

impl Request {
    /// A request with the default options.
    pub fn new<K: Into<OsString>, V: Into<OsString>>(
        command: impl Into<String>,
        env: impl IntoIterator<Item = (K, V)>,
        cwd: impl Into<PathBuf>,
    ) -> Self {
        Self {
            command: command.into(),
            declaration: None,
            entries: Vec::new(),
            options: Options::default(),
            trust: None,
            env: env.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
            cwd: cwd.into(),
            threads: None,
            trace_guard: false,
            progress: Arc::default(),
            starts_itself: false,
        }
    }

    /// A request in this process's own environment and working folder.
    ///
    /// # Errors
    /// If the working folder exists and cannot be named. A deleted one stops only relative paths.
    pub fn here(command: impl Into<String>) -> io::Result<Self> {
        let cwd = match std::env::current_dir() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => PathBuf::new(),
            cwd => cwd?,
        };
        Ok(Self::new(command, std::env::vars_os(), cwd))
    }

    /// The options, with each path spelled so that it means the same in every working folder.
    pub(crate) fn anchored_options(&self) -> Options {
        let mut options = self.options.clone();
        let interpreter = options.interpreter.iter_mut().filter(|name| name.contains('/'));
        for path in interpreter.chain(&mut options.allow_load).chain(&mut options.cover) {
            *path = self.anchored(path);
        }
        options
    }

    /// A path that the caller gave, made absolute if it depends on the working folder.
    pub(crate) fn anchored(&self, path: &str) -> String {
        if self.is_anchored(path) {
            return path.to_owned();
        }
        self.locate(path).components().collect::<PathBuf>().to_string_lossy().into_owned()
    }

    /// Whether a path that the caller gave means the same in every working folder.
    pub(crate) fn is_anchored(&self, path: &str) -> bool {
        self.expand(path).is_absolute()
    }

    /// Where a path that the caller gave leads from the working folder.
    pub(crate) fn locate(&self, path: &str) -> PathBuf {
        self.cwd.join(self.expand(path))
    }

    /// Configuration files write `~/` for the home folder.
    fn expand(&self, path: &str) -> PathBuf {
        match (path.strip_prefix("~/"), self.var("HOME")) {
            (Some(rest), Some(home)) => Path::new(home).join(rest),
            _ => path.into(),
        }
    }

    pub(crate) fn var(&self, name: &str) -> Option<&OsStr> {
        self.env.get(OsStr::new(name)).map(OsString::as_os_str)
    }
}

/// Leaves out the environment, which holds secrets.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("command", &self.command)
            .field("declaration", &self.declaration)
            .field("options", &self.options)
            .field("cwd", &self.cwd)
            .finish_non_exhaustive()
    }
}
