//! Gathers the tarballs of a comparison, and says which one vouches for each package.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use super::Fetched;
use super::archive::{InvalidTarball, PublishedFile, TarballIndex, TarballReader};
use super::binary::LoneBinary;
use super::install::Install;
use super::release::Release;
use super::terms::ManifestTerms;
use crate::fs::Workers;
use crate::model::path;
use crate::parse::manifest::MANIFEST;

pub(super) struct TarballShelf<'a> {
    install: &'a Install,
    reader: TarballReader<'a>,
    workers: Workers,
    tarballs: HashMap<Release, Tarball>,
    /// Why a release could not be fetched.
    failures: HashMap<Release, String>,
    /// The given tarballs of releases that are not installed.
    pub unused: Vec<PathBuf>,
}

pub(super) struct Tarball {
    pub listing: TarballIndex,
    /// Its path, if the caller gave it. A fetched one is only a temporary file.
    pub given: Option<PathBuf>,
    /// Whether its manifest says that it brings dependencies along.
    pub bundles: bool,
}

/// Where the published form of a package is.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub tarball: &'a Tarball,
    /// The package whose tarball this is, if that is another one.
    pub bundler: Option<usize>,
    /// The package's folder in the tarball.
    folder: &'a str,
}

impl<'a> Source<'a> {
    pub(super) fn file(&self, relative: &str) -> Option<&'a PublishedFile> {
        self.tarball.listing.files.get(path::join(self.folder, relative).as_str())
    }

    /// The files below the package's folder, relative to it, in byte order.
    pub(super) fn files(&self) -> impl Iterator<Item = (&'a str, &'a PublishedFile)> + use<'a> {
        let prefix = if self.folder.is_empty() { String::new() } else { format!("{}/", self.folder) };
        let files = self.tarball.listing.files.range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded));
        files.map_while(move |(path, file)| Some((path.strip_prefix(&prefix)?, file)))
    }
}

impl<'a> TarballShelf<'a> {
    /// Reads the tarballs that the caller gives.
    pub(super) fn of(install: &'a Install, given: &[PathBuf]) -> Result<Self, InvalidTarball> {
        let request = install.verified.request();
        let mut shelf = Self {
            install,
            reader: install.tarball_reader(),
            workers: Workers::new(request.threads, request.progress.clone()),
            tarballs: HashMap::new(),
            failures: HashMap::new(),
            unused: Vec::new(),
        };
        let builds = Vec::from_iter(install.binary.iter().flat_map(LoneBinary::releases));
        let installed: HashSet<&Release> =
            install.packages.iter().filter_map(|it| it.release()).chain(&builds).collect();
        let read = shelf.each(given, PathBuf::as_path, |path| {
            let (listing, lease) = shelf.reader.read(path)?;
            let Some(ManifestTerms { release: Some(release), bundles, .. }) =
                ManifestTerms::parse(&listing.manifest)
            else {
                let cause = "has a package.json with no valid name and version".to_owned();
                return Err(InvalidTarball { path: path.clone(), cause });
            };
            if !installed.contains(&release) {
                return Ok(None);
            }
            lease.keep();
            Ok(Some((release, Tarball { listing, given: Some(path.clone()), bundles })))
        });
        for (path, read) in read {
            match read? {
                Some((release, tarball)) => shelf.add_given(path, release, tarball)?,
                None => shelf.unused.push(path.clone()),
            }
        }
        shelf.unused.sort();
        Ok(shelf)
    }

    fn add_given(&mut self, path: &Path, release: Release, tarball: Tarball) -> Result<(), InvalidTarball> {
        match self.tarballs.entry(release) {
            Entry::Vacant(place) => drop(place.insert(tarball)),
            Entry::Occupied(first) if first.get().listing == tarball.listing => {}
            Entry::Occupied(first) => {
                let other = first.get().given.as_deref().unwrap_or(path).display();
                let cause = format!("says it is {}, as {other} does, but holds other files", first.key());
                return Err(InvalidTarball { path: path.to_owned(), cause });
            }
        }
        Ok(())
    }

    /// Fetches what is missing. Each tarball stands for the release that was asked for, whatever its
    /// own manifest claims: a registry does not check that, so one package could pose as another.
    pub(super) fn complete(&mut self, mut fetch: impl FnMut(&[Release]) -> Vec<Fetched>) {
        loop {
            let wanted = self.missing();
            if wanted.is_empty() || self.workers.progress.is_cancelled() {
                return;
            }
            let mut answers = fetch(&wanted).into_iter();
            let mut files = Vec::new();
            for release in wanted {
                match answers.next().unwrap_or_else(|| Err("it was not fetched".to_owned())) {
                    Ok(file) => files.push((release, file)),
                    Err(why) => drop(self.failures.insert(release, why)),
                }
            }
            let read = self.each(
                &files,
                |(_, file)| file,
                |(_, file)| self.reader.read(file).map(|(listing, lease)| (listing, lease.keep()).0),
            );
            for ((release, _), read) in read {
                match read {
                    Ok(listing) => {
                        let bundles =
                            ManifestTerms::parse(&listing.manifest).is_some_and(|terms| terms.bundles);
                        self.tarballs.insert(release.clone(), Tarball { listing, given: None, bundles });
                    }
                    Err(error) => {
                        self.failures.insert(release.clone(), format!("its tarball {}", error.cause));
                    }
                }
            }
        }
    }

    /// The releases to fetch next. Those that may be bundled wait for the tarball around them.
    fn missing(&self) -> Vec<Release> {
        if let Some(binary) = &self.install.binary {
            // Each build is as large as the binary, so they are tried one at a time.
            let is_untried =
                |it: &Release| !self.tarballs.contains_key(it) && !self.failures.contains_key(it);
            let next = binary.releases().filter(Release::is_safe_to_fetch).find(is_untried);
            return Vec::from_iter(next.filter(|_| binary.judge(|release| self.index(release)).is_err()));
        }
        let packages = &self.install.packages;
        let open = |index: usize| {
            let release = packages[index].release().filter(|release| release.is_safe_to_fetch())?;
            (self.source(index).is_none() && !self.failures.contains_key(release)).then_some(release)
        };
        let may_bundle = |index: usize| {
            packages[index].terms.as_ref().is_some_and(|it| it.bundles) && open(index).is_some()
        };
        let ready = (0..packages.len()).filter(|&index| !self.install.around(index).any(may_bundle));
        ready.filter_map(open).cloned().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Does a job for each file on all cores, largest first. Gives nothing once cancelled.
    fn each<'j, Job: Sync, Done: Send>(
        &self,
        jobs: &'j [Job],
        file: impl Fn(&Job) -> &Path,
        work: impl Fn(&Job) -> Done + Sync,
    ) -> Vec<(&'j Job, Done)> {
        let size = |job| file(job).metadata().map_or(0, |metadata| metadata.len());
        let mut jobs: Vec<(&Job, u64)> = jobs.iter().map(|job| (job, size(job))).collect();
        jobs.sort_by_key(|(_, size)| Reverse(*size));
        jobs.iter().for_each(|(_, size)| self.workers.progress.expect(*size));
        self.workers.map(&jobs, |(): &mut (), &(job, _)| (job, work(job))).unwrap_or_default()
    }

    /// The tarball that vouches for a package: the outermost that bundles it, or else its own.
    pub(super) fn source(&self, index: usize) -> Option<Source<'_>> {
        let package = &self.install.packages[index];
        let bundled = self.install.around(index).filter_map(|bundler| {
            let around = &self.install.packages[bundler];
            let tarball = self.tarballs.get(around.release()?)?;
            let folder = path::within(&around.folder, &package.folder)?;
            let source = Source { tarball, bundler: Some(bundler), folder };
            // Installers may replace a package that a tarball holds and does not declare as bundled.
            let manifest = source.file(MANIFEST)?;
            (tarball.bundles || package.digest(MANIFEST) == Some(manifest.digest)).then_some(source)
        });
        bundled.last().or_else(|| {
            Some(Source { tarball: self.tarballs.get(package.release()?)?, bundler: None, folder: "" })
        })
    }

    /// A package's terms as they were published. Where those are not at hand, the installed ones
    /// stand in, and the package has a finding of its own unless they are the same.
    pub(super) fn terms(&self, index: usize) -> Option<Cow<'a, ManifestTerms>> {
        let package = &self.install.packages[index];
        match self.source(index).filter(|source| source.bundler.is_none()) {
            Some(own) if own.file(MANIFEST).map(|it| it.digest) != package.digest(MANIFEST) => {
                ManifestTerms::parse(&own.tarball.listing.manifest).map(Cow::Owned)
            }
            _ => package.terms.as_ref().map(Cow::Borrowed),
        }
    }

    /// Why a package has no source, and what to do about it.
    pub(super) fn absence(&self, index: usize) -> (String, String) {
        let Some(release) = self.install.packages[index].release() else {
            let why = "its package.json has no valid name and version";
            return (why.to_owned(), "Reinstall the package.".to_owned());
        };
        self.lack(release)
    }

    /// The files of a release, or why they are not at hand and what to do about it.
    pub(super) fn index(&self, release: &Release) -> Result<&TarballIndex, (String, String)> {
        self.tarballs.get(release).map(|tarball| &tarball.listing).ok_or_else(|| self.lack(release))
    }

    fn lack(&self, release: &Release) -> (String, String) {
        let give = "Give its tarball with `--tarball`";
        match self.failures.get(release) {
            Some(why) => (why.clone(), format!("{give}, or check that `npm pack` can fetch it.")),
            None if release.is_safe_to_fetch() => {
                (format!("no tarball of {release} was given"), format!("{give}, or add `--fetch`."))
            }
            None => (format!("npm could misread `{release}`, so it is never fetched"), format!("{give}.")),
        }
    }
}
