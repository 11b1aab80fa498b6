//! Has the user's own `npm` fetch tarballs, so that their registries, credentials, proxy and cache apply.

mod batches;
mod run;
mod times;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs, io};

use self::run::{Bounds, Failed};
use super::{Fetched, Install, Release};
use crate::model::progress::Progress;
use crate::platform::Scratch;
use crate::resolve::launcher;
use crate::tools;

/// Set for npm. If a wrapper leads from npm back into treeseal, this ends the loop.
const FETCHING: &str = "TREESEAL_FETCHING";

/// These override the user's configuration. Without workspaces, npm stops its search for a project,
/// and that project's `.npmrc`, at the first package.json: ours. By default it waits 70 s between tries.
const SETTINGS: [&str; 7] = [
    "--ignore-scripts",
    "--workspaces=false",
    "--json",
    "--loglevel=error",
    "--update-notifier=false",
    "--fetch-retry-mintimeout=500",
    "--fetch-retry-maxtimeout=5000",
];

/// The user's `npm`, and a private folder for what it fetches.
///
/// When this is dropped, or the process ends in any way, npm is killed and the folder is removed.
///
/// ```no_run
/// use treeseal::compare::{Install, Npm};
///
/// let install = Install::examine(&treeseal::Request::here("gemini")?)?;
/// let npm = Npm::new(&install)?;
/// let comparison = install.compare_fetching(&[], |releases| npm.fetch(releases))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Npm {
    scratch: Scratch,
    /// The program, or why there is none to run.
    program: Result<PathBuf, &'static str>,
    env: BTreeMap<OsString, OsString>,
    progress: Arc<Progress>,
    max_bytes: u64,
    deadline: Duration,
    answers: Mutex<HashMap<Release, Fetched>>,
    asked: AtomicUsize,
    runs: AtomicUsize,
}

impl Npm {
    /// How long one call may take, unless [`deadline`](Self::deadline) says otherwise.
    pub const DEADLINE: Duration = Duration::from_secs(600);

    /// The `npm` of the environment that the install was verified in. Cancelling that request ends it.
    ///
    /// # Errors
    /// If there can be no scratch folder.
    pub fn new(install: &Install) -> io::Result<Self> {
        Self::with_env(install, install.verified.request().env.clone())
    }

    /// The same, in another environment.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn with_env<K: Into<OsString>, V: Into<OsString>>(
        install: &Install,
        env: impl IntoIterator<Item = (K, V)>,
    ) -> io::Result<Self> {
        let mut env: BTreeMap<OsString, OsString> =
            env.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let is_unsafe = |program: PathBuf| install.holds(&program) || launcher::is_marked(&program);
        let is_apart = |folder: &PathBuf| !["npm", "node"].iter().any(|it| is_unsafe(folder.join(it)));
        let path = env.get(OsStr::new("PATH")).map(OsString::as_os_str);
        let folders: Vec<PathBuf> = tools::folders(path).filter(is_apart).collect();
        env.insert("PATH".into(), env::join_paths(&folders).map_err(io::Error::other)?);
        let program = match env.insert(FETCHING.into(), "1".into()) {
            Some(_) => Err("npm itself started this treeseal, so running it again would never end"),
            None => tools::find(folders, "npm").ok_or("there is no `npm` from outside the install on PATH"),
        };
        let request = install.verified.request();
        Ok(Self {
            scratch: Scratch::new()?,
            program,
            env,
            progress: Arc::clone(&request.progress),
            max_bytes: request.options.limits.max_bytes,
            deadline: Self::DEADLINE,
            answers: Mutex::default(),
            asked: AtomicUsize::new(0),
            runs: AtomicUsize::new(0),
        })
    }

    /// Sets how long each call may take.
    #[must_use]
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.deadline = deadline;
        self
    }

    /// Sets the user's cache aside, from which npm would answer when the registry cannot be reached.
    #[must_use]
    pub fn uncached(mut self) -> Self {
        self.env.insert("npm_config_cache".into(), self.scratch.path().join("cache").into());
        self
    }

    /// An answer for each release, in order. None is fetched twice.
    pub fn fetch(&self, releases: &[Release]) -> Vec<Fetched> {
        let is_new = |release: &&Release| release.is_safe_to_fetch() && !self.answers().contains_key(release);
        let wanted = Vec::from_iter(releases.iter().filter(is_new).collect::<BTreeSet<_>>());
        self.asked.fetch_add(wanted.len(), Relaxed);
        let bounds = self.bounds();
        let pack = |batch: &[&Release]| {
            let words = ["pack", "--pack-destination=.", "--dry-run=false"];
            let bounds = if batch.len() > 1 { bounds.for_batch() } else { bounds };
            Ok(self.run(&words, batch.iter().map(ToString::to_string), &bounds)?.0)
        };
        batches::fetch(&wanted, pack, |release, fetched| {
            drop(self.answers().insert(release.clone(), fetched))
        });
        let answers = self.answers();
        releases.iter().map(|it| answers.get(it).cloned().unwrap_or_else(|| Err(misread(it)))).collect()
    }

    /// When the registry says that a release was published.
    ///
    /// # Errors
    /// Why that is not known. Like a [`Fetched`] error, it is untrusted text.
    pub fn published(&self, release: &Release) -> Result<SystemTime, String> {
        if !release.is_safe_to_fetch() {
            return Err(misread(release));
        }
        let reply = self.run(&["view"], [release.to_string(), "time".to_owned()], &self.bounds());
        let (_, reply) = reply.map_err(|failed| format!("npm did not look it up: {}", failed.summary))?;
        let time = times::of(&reply, &release.version().to_string());
        time.ok_or_else(|| "the registry gives no time for it".to_owned())
    }

    /// How many releases have an answer, and how many were asked for. Another thread can draw them.
    pub fn counts(&self) -> (usize, usize) {
        (self.answers().len(), self.asked.load(Relaxed))
    }

    fn answers(&self) -> MutexGuard<'_, HashMap<Release, Fetched>> {
        self.answers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn bounds(&self) -> Bounds<'_> {
        let Self { deadline, max_bytes, .. } = *self;
        Bounds { started: Instant::now(), deadline, batch_started: None, progress: &self.progress, max_bytes }
    }

    /// Runs npm in a folder of its own, and gives that folder and what it printed.
    fn run(
        &self,
        words: &[&str],
        operands: impl IntoIterator<Item = String>,
        bounds: &Bounds,
    ) -> Result<(PathBuf, Vec<u8>), Failed> {
        bounds.proceed()?;
        let mut npm = Command::new(self.program.as_ref().map_err(|why| Failed::new(*why))?);
        let folder = self.scratch.path().join(self.runs.fetch_add(1, Relaxed).to_string());
        project(&folder)?;
        npm.args(words).args(SETTINGS).arg("--").args(operands).env_clear().envs(&self.env);
        npm.current_dir(&folder).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let printed = bounds.watch(self.scratch.spawn(&mut npm)?, &folder);
        if printed.is_err() {
            let _ = fs::remove_dir_all(&folder);
        }
        Ok((folder, printed?))
    }
}

/// Makes an empty project.
fn project(folder: &Path) -> io::Result<()> {
    fs::create_dir(folder)?;
    fs::write(folder.join("package.json"), "{}")
}

fn misread(release: &Release) -> String {
    format!("npm could misread `{release}`, so it is never asked for")
}
