//! `treeseal compare`

use std::io;
use std::path::{Path, PathBuf};

use treeseal::compare::{Install, Release};

use crate::failure::{Failure, Outcome};
use crate::flags::RequestFlags;
use crate::npm::Npm;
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

    /// A published tarball, or a folder of `.tgz` files; repeatable
    #[arg(long, value_name = "FILE")]
    tarball: Vec<PathBuf>,

    /// Fetch the packages that `--tarball` leaves out
    #[arg(long)]
    fetch: bool,

    /// A release that your own `overrides` chose, outside its dependents' ranges; repeatable
    #[arg(long = "override", value_name = "NAME@VERSION")]
    overrides: Vec<Release>,

    #[command(flatten)]
    request: RequestFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    pub fn run(self) -> Outcome {
        let request = self.request.request(&self.command)?;
        let mut tarballs = Vec::new();
        for path in &self.tarball {
            tarballs.extend(expand(path).map_err(|error| Failure::file(path, error))?);
        }
        let install = match progress::watch(&request.progress, || Install::examine(&request)) {
            Ok(install) => install.overriding(self.overrides),
            Err(refusal) => return self.output.emit(refusal.report()),
        };
        let comparison = if self.fetch || self.tarball.is_empty() {
            let npm = Npm::new(&install)
                .map_err(|error| Failure::new(format!("no scratch folder for npm: {error}")))?;
            install.compare_fetching(&tarballs, |releases| npm.fetch(releases))
        } else {
            progress::watch(&request.progress, || install.compare(&tarballs))
        };
        self.output.emit(&comparison.map_err(Failure::new)?)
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
