//! `treeseal compare`

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use semver::Version;
use treeseal::approve::Approve;
use treeseal::compare::{Install, Npm, Release};
use treeseal::trust::with_entries;

use crate::failure::{Failure, Outcome};
use crate::flags::RequestFlags;
use crate::output::OutputFlags;
use crate::progress;

/// Compare an install with what was published
///
/// Your own `npm` fetches the tarballs, with your registries, proxy and cache. With `--tarball`,
/// nothing is fetched.
#[derive(clap::Args)]
pub struct Args {
    /// A name on PATH, or a path
    command: String,
    #[command(flatten)]
    compare: CompareFlags,
    #[command(flatten)]
    request: RequestFlags,
    #[command(flatten)]
    output: OutputFlags,
}

/// The flags that say what was published.
#[derive(clap::Args)]
pub struct CompareFlags {
    /// A published tarball, or a folder of `.tgz` files; repeatable
    #[arg(long, value_name = "FILE")]
    tarball: Vec<PathBuf>,

    /// Fetch the packages that `--tarball` leaves out
    #[arg(long)]
    fetch: bool,

    /// How long npm may take to fetch
    #[arg(long, value_name = "SECONDS", default_value_t = Npm::DEADLINE.as_secs())]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    fetch_timeout: u64,

    /// A release that your own `overrides` chose, outside its dependents' ranges; repeatable
    #[arg(long = "override", value_name = "NAME@VERSION")]
    overrides: Vec<Release>,

    /// The version of a binary that lies in no package [default: the one in its path]
    #[arg(long, value_name = "VERSION", value_parser = |text: &str| text.trim_start_matches('v').parse::<Version>())]
    release: Option<Version>,
}

impl Args {
    pub fn run(self) -> Outcome {
        let request = self.request.request(&self.command)?;
        let tarballs = self.compare.tarballs()?;
        let install = match progress::watch(&request.progress, || Install::examine(&with_entries(&request)?))
        {
            Ok(install) => self.compare.apply(install),
            Err(refusal) => return self.output.emit(refusal.report()),
        };
        let comparison = match self.compare.npm(&install)? {
            Some(npm) => install.compare_fetching(&tarballs, |releases| progress::fetch(&npm, releases)),
            None => progress::watch(&request.progress, || install.compare(&tarballs)),
        };
        self.output.emit(&comparison.map_err(Failure::new)?)
    }
}

impl CompareFlags {
    /// The given tarballs.
    pub fn tarballs(&self) -> Result<Vec<PathBuf>, Failure> {
        let expanded =
            self.tarball.iter().map(|path| expand(path).map_err(|error| Failure::file(path, error)));
        Ok(expanded.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// Tells an install which releases the user chose.
    pub fn apply(&self, install: Install) -> Install {
        let install = install.overriding(self.overrides.iter().cloned());
        self.release.iter().cloned().fold(install, Install::as_version)
    }

    /// Passes them on to an approval.
    pub fn fill(&self, how: &mut Approve) -> Result<(), Failure> {
        how.tarballs = self.tarballs()?;
        how.fetch = (self.fetch || self.tarball.is_empty()).then(|| Duration::from_secs(self.fetch_timeout));
        (how.overrides, how.release) = (self.overrides.clone(), self.release.clone());
        Ok(())
    }

    /// The fetcher, unless nothing is to be fetched.
    pub fn npm(&self, install: &Install) -> Result<Option<Npm>, Failure> {
        if !self.fetch && !self.tarball.is_empty() {
            return Ok(None);
        }
        let npm =
            Npm::new(install).map_err(|error| Failure::new(format!("no scratch folder for npm: {error}")))?;
        Ok(Some(npm.deadline(Duration::from_secs(self.fetch_timeout))))
    }
}

/// The tarballs that a path stands for.
fn expand(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.metadata()?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "tgz"));
    files.sort();
    if files.is_empty() { Err(io::Error::other("is a folder with no `.tgz` file")) } else { Ok(files) }
}
