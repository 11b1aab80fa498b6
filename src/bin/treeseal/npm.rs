//! Has the user's own `npm` fetch tarballs, so that their registries, proxy and cache apply.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, RwLock};
use std::{env, fs, io, thread};

use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use serde::Deserialize;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use tempfile::TempDir;
use treeseal::compare::{Fetched, Install, Release};

/// One `npm pack` fetches one package at a time, and mostly waits.
const PROCESSES: usize = 4;

/// Enough to repay npm's start, and little to repeat when one package fails.
const BATCH: usize = 40;

/// How often failed batches are halved to find the package at fault. Finding one takes up to six.
const MAX_SPLITS: usize = 120;

/// npm's errors that concern one package. Others, such as a dead network, would only recur.
const ONE_PACKAGE: [&str; 8] =
    ["E401", "E403", "E404", "E410", "ETARGET", "ENOVERSIONS", "EINTEGRITY", "ENOTCACHED"];

/// These override the user's configuration. Without workspaces, npm stops its search for a
/// project, and that project's `.npmrc`, at the first package.json: ours.
const PACK: [&str; 9] = [
    "pack",
    "--ignore-scripts",
    "--workspaces=false",
    "--pack-destination=.",
    "--dry-run=false",
    "--json",
    "--loglevel=error",
    "--update-notifier=false",
    "--",
];

/// A private scratch folder, which is removed with all that was fetched into it.
pub struct Npm {
    scratch: TempDir,
    /// Held to add to the scratch folder. A signal takes it for good.
    open: Arc<RwLock<()>>,
    /// The user's PATH, without the folders where the install could supply `npm` or `node`.
    path: OsString,
    runs: AtomicUsize,
    splits: AtomicUsize,
}

/// Why `npm pack` failed, as its `--json` says.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Error {
    code: String,
    summary: String,
}

impl Npm {
    pub fn new(install: &Install) -> io::Result<Self> {
        let private = fs::Permissions::from_mode(0o700);
        let scratch = tempfile::Builder::new().prefix("treeseal-").permissions(private).tempdir()?;
        let open = Arc::default();
        remove_on_signal(scratch.path().to_owned(), Arc::clone(&open))?;
        let is_apart = |folder: &PathBuf| {
            folder.is_absolute()
                && !folder.ends_with("node_modules/.bin")
                && !["npm", "node"].iter().any(|program| install.holds(&folder.join(program)))
        };
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(env::split_paths(&path).filter(is_apart)).map_err(io::Error::other)?;
        Ok(Self { scratch, open, path, runs: AtomicUsize::new(0), splits: AtomicUsize::new(0) })
    }

    /// An answer for each release, in order.
    pub fn fetch(&self, releases: &[Release]) -> Vec<Fetched> {
        let style = ProgressStyle::with_template("fetching {wide_bar} {pos} of {len} packages");
        let bar = ProgressBar::new(releases.len() as u64).with_style(style.expect("the template is valid"));
        bar.tick();
        let batches = batches(releases);
        let fetch = |batch: &Vec<_>| {
            let answers = self.isolate(batch);
            bar.inc(batch.len() as u64);
            answers
        };
        let answers: Vec<Vec<Fetched>> = match rayon::ThreadPoolBuilder::new().num_threads(PROCESSES).build()
        {
            Ok(pool) => pool.install(|| batches.par_iter().with_max_len(1).map(fetch).collect()),
            Err(_) => batches.iter().map(fetch).collect(),
        };
        bar.finish_and_clear();
        let answers: HashMap<_, _> =
            batches.into_iter().flatten().zip(answers.into_iter().flatten()).collect();
        releases.iter().map(|release| answers[release].clone()).collect()
    }

    /// Fetches a batch. npm gives up on all of it for one package, so a failed batch is halved.
    fn isolate(&self, batch: &[&Release]) -> Vec<Fetched> {
        let Error { code, summary } = match self.pack(batch) {
            Ok(folder) => return batch.iter().map(|release| Ok(folder.join(release.file_name()))).collect(),
            Err(error) => error,
        };
        if batch.len() > 1 && ONE_PACKAGE.contains(&&*code) && self.splits.fetch_add(1, Relaxed) < MAX_SPLITS
        {
            return batch.chunks(batch.len().div_ceil(2)).flat_map(|half| self.isolate(half)).collect();
        }
        let cause = summary.lines().next().unwrap_or_default().trim_end_matches('.');
        let what = if batch.len() == 1 { "it" } else { "its batch" };
        vec![Err(format!("npm did not fetch {what}: {cause}")); batch.len()]
    }

    /// Runs npm once, and gives the folder that it wrote to.
    fn pack(&self, batch: &[&Release]) -> Result<PathBuf, Error> {
        let folder = self.scratch.path().join(self.runs.fetch_add(1, Relaxed).to_string());
        let run = || {
            let open = self.open.read();
            fs::create_dir(&folder)?;
            fs::write(folder.join("package.json"), "{}")?;
            drop(open);
            let specs = batch.iter().map(ToString::to_string);
            let mut npm = Command::new("npm");
            npm.args(PACK).args(specs).env("PATH", &self.path);
            npm.current_dir(&folder).stdin(Stdio::null()).output()
        };
        match run() {
            Ok(output) if output.status.success() => Ok(folder),
            Ok(output) => Err(Error::of(&output)),
            Err(error) => {
                let summary = format!("no `npm` from outside the install can be started: {error}");
                Err(Error { summary, ..Error::default() })
            }
        }
    }
}

/// Waits out a signal's handling, so that an interrupted fetch is not reported as a refusal.
impl Drop for Npm {
    fn drop(&mut self) {
        drop(self.open.read());
    }
}

/// Has Ctrl-C or `kill` remove a folder, and then end the process as it would have.
fn remove_on_signal(folder: PathBuf, open: Arc<RwLock<()>>) -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    let wait = move || {
        let Some(signal) = signals.forever().next() else { return };
        let _closed = open.write();
        // Each running npm can add a file in the midst of a removal.
        while fs::remove_dir_all(&folder).is_err_and(|it| it.kind() == io::ErrorKind::DirectoryNotEmpty) {}
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    };
    thread::Builder::new().spawn(wait).map(drop)
}

impl Error {
    fn of(output: &Output) -> Self {
        #[derive(Deserialize)]
        struct Reply {
            error: Error,
        }
        serde_json::from_slice(&output.stdout).map(|Reply { error }| error).unwrap_or_else(|_| {
            let summary = format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr).trim());
            Self { summary, ..Self::default() }
        })
    }
}

/// Splits releases into batches, in none of which two tarballs have one name on any disk.
fn batches(releases: &[Release]) -> Vec<Vec<&Release>> {
    let mut taken: HashMap<String, usize> = HashMap::new();
    let mut groups: BTreeMap<usize, Vec<&Release>> = BTreeMap::new();
    for release in releases {
        let earlier = taken.entry(release.file_name().to_ascii_lowercase()).or_default();
        groups.entry(*earlier).or_default().push(release);
        *earlier += 1;
    }
    groups.values().flat_map(|group| group.chunks(BATCH).map(<[_]>::to_vec)).collect()
}
