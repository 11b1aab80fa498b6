//! Finds the trust folder, and reads it under the rule on writers.
//!
//! A package with no approval is let through, so nothing that is broken may pass for absent.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::text::RecordLines;
use crate::fs::{Fault, Found, Trail, Writers};
use crate::model::code::Code;
use crate::model::finding::{Finding, Findings};
use crate::model::path::RealPath;
use crate::model::request::Request;
use crate::model::text::{clipped, grouped, shell_word};
use crate::platform;

const SYSTEM: &str = "/etc/treeseal";

pub(super) const FORMAT: &str = "format";
pub(super) const FORMAT_LINE: &str = "treeseal trust 1";

pub(super) const COMMANDS: &str = "commands";
pub(super) const PACKAGES: &str = "packages";
pub(super) const RUNTIMES: &str = "runtimes";

/// Any of these makes a folder a trust folder.
const MARKS: [&str; 4] = [FORMAT, COMMANDS, PACKAGES, RUNTIMES];

/// A release a day on four platforms takes 68 years to reach this.
const MAX_ENTRIES: usize = 100_000;

/// A writer may replace a file between the look and the open. It cannot keep doing so by chance.
const ATTEMPTS: usize = 4;

/// Where a request's approvals are, or would be.
pub(crate) struct TrustPlace {
    pub path: PathBuf,
    /// Whether the caller chose it.
    pub is_named: bool,
}

impl TrustPlace {
    pub(crate) fn of(request: &Request) -> Result<Option<Self>, Finding> {
        if let Some(named) = &request.trust {
            let path = match (named.strip_prefix("~"), request.var("HOME")) {
                (Ok(rest), Some(home)) => request.cwd.join(home).join(rest),
                _ => request.cwd.join(named),
            };
            let place = Self { path, is_named: true };
            let is_sound = place.path.is_absolute() && !named.as_os_str().is_empty();
            return if is_sound { Ok(Some(place)) } else { Err(place.not_a_trust_folder()) };
        }
        if is_marked(Path::new(SYSTEM))? {
            return Ok(Some(Self { path: SYSTEM.into(), is_named: false }));
        }
        // A relative one would let the open project choose its own approvals.
        let absolute = |name| request.var(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let home = || Some(absolute("HOME").or_else(platform::listed_home)?.join(".config"));
        let configuration = absolute("XDG_CONFIG_HOME").or_else(home);
        Ok(configuration.map(|folder| Self { path: folder.join("treeseal"), is_named: false }))
    }

    pub(super) fn not_a_trust_folder(&self) -> Finding {
        let path = self.path.to_string_lossy();
        let help = format!("Correct `--trust`, or run `treeseal approve --trust {}`.", shell_word(&path));
        Finding::new(Code::NotApproved, path, "is not a trust folder").help(help)
    }
}

pub(crate) fn homeless() -> Finding {
    Finding::new(Code::Unreadable, "HOME", "is not set, so there is no place for approvals")
        .help("Set it, or name a trust folder with `--trust`.")
}

fn is_marked(folder: &Path) -> Result<bool, Finding> {
    if !exists(folder)? {
        return Ok(false);
    }
    if !folder.exists() {
        return Err(leads_nowhere(folder));
    }
    MARKS.iter().try_fold(false, |marked, mark| Ok(marked || exists(&folder.join(mark))?))
}

/// Whether there is an entry at a path, be it a link that dangles.
fn exists(path: &Path) -> Result<bool, Finding> {
    match path.symlink_metadata() {
        Ok(_) => Ok(true),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(false),
        Err(error) => Err(Finding::from(Fault::io(path, error)).help(
            "Approvals may be kept there. Let this user read it, or name another folder with `--trust`.",
        )),
    }
}

fn leads_nowhere(path: &Path) -> Finding {
    damaged(path.to_string_lossy(), "is a link that leads nowhere")
}

pub(super) fn damaged(path: impl Into<String>, message: impl AsRef<str>) -> Finding {
    Finding::new(Code::DamagedApproval, path, message)
}

/// A folder whose format is known, or that holds no approval yet.
pub(crate) struct TrustFolder {
    real: RealPath,
    writers: Writers,
    pub(super) has_format: bool,
}

impl TrustFolder {
    pub(super) fn open(place: &TrustPlace) -> Result<Option<Self>, Finding> {
        if !exists(&place.path)? {
            return Ok(None);
        }
        let mut folder = Self { real: RealPath::top(), writers: Writers::default(), has_format: false };
        let found = folder.follow(&place.path)?.ok_or_else(|| leads_nowhere(&place.path))?;
        if !found.stamp.is_folder() {
            return Err(damaged(found.real, "is not a folder"));
        }
        folder.real = found.real;
        folder.has_format = folder.check_format()?;
        Ok(Some(folder))
    }

    fn check_format(&self) -> Result<bool, Finding> {
        let path = self.path(FORMAT);
        let broken = |message: &str| {
            let help =
                format!("If this is a trust folder, run `echo {FORMAT_LINE} > {}`.", shell_word(&path));
            Err(damaged(&path, message).help(help))
        };
        // The format is written first, so one that is still missing after a mark was seen is lost.
        let is_marked = is_marked(self.real.as_ref())?;
        let Some(bytes) = self.read(FORMAT, 4096)? else {
            return if is_marked { broken("is missing") } else { Ok(false) };
        };
        let lines = RecordLines::read(&bytes).unwrap_or_default();
        match lines.as_str().split_whitespace().collect::<Vec<_>>()[..] {
            ["treeseal", "trust", "1"] => Ok(true),
            ["treeseal", "trust", version] if version.parse::<u32>().is_ok_and(|it| it > 1) => {
                let message =
                    format!("says version {}, and this release reads version 1", clipped(version, 10));
                Err(damaged(&path, message).help("Upgrade treeseal."))
            }
            _ => broken(&format!("does not say `{FORMAT_LINE}`")),
        }
    }

    /// Whether it holds approvals, or is ready for them. A mistyped path to another folder is neither.
    pub(super) fn is_for_trust(&self) -> bool {
        let is_ours = |name: &String| name == super::SIGNERS || name.starts_with("catalogue.");
        self.has_format
            || self.list("").is_ok_and(|it| it.is_some_and(|it| it.is_empty() || it.iter().any(is_ours)))
    }

    /// The path of an entry, for a person or a write.
    pub(crate) fn path(&self, inner: &str) -> String {
        crate::model::path::join(&self.real, inner)
    }

    pub(crate) fn is_writable(&self) -> bool {
        platform::may_write(self.real.as_ref())
    }

    /// A file's bytes, if it exists.
    pub(crate) fn read(&self, inner: &str, limit: u64) -> Result<Option<Vec<u8>>, Finding> {
        let attempt = || {
            let Some(found) = self.find(inner)? else { return Ok(None) };
            if !found.stamp.is_file() {
                return Err(damaged(found.real, "is not a regular file"));
            }
            if found.stamp.size > limit {
                return Err(damaged(
                    found.real,
                    format!("is larger than the {} bytes that it may be", grouped(limit)),
                ));
            }
            Ok(Some(Trail::default().read(&found, usize::MAX)?))
        };
        let is_final =
            |result: &Result<_, Finding>| !matches!(result, Err(it) if it.code == Code::ChangedWhileReading);
        (1..ATTEMPTS).map(|_| attempt()).find(is_final).unwrap_or_else(attempt)
    }

    /// A folder's names in order, without hidden ones, if it exists.
    pub(crate) fn list(&self, inner: &str) -> Result<Option<Vec<String>>, Finding> {
        let Some(Found { real, stamp, .. }) = self.find(inner)? else { return Ok(None) };
        if !stamp.is_folder() {
            return Err(damaged(real, "is not a folder"));
        }
        let entries = std::fs::read_dir(&real).and_then(|entries| {
            entries.take(MAX_ENTRIES + 1).map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>, _>>()
        });
        let entries = entries.map_err(|error| Fault::io(&real, error))?;
        if entries.len() > MAX_ENTRIES {
            return Err(damaged(real, format!("has more than {} entries", grouped(MAX_ENTRIES as u64))));
        }
        let names = entries.into_iter().filter_map(|name| name.into_string().ok());
        let mut names: Vec<String> = names.filter(|name| !name.starts_with('.')).collect();
        names.sort();
        Ok(Some(names))
    }

    /// An entry, unless it is plainly absent from a folder that only trusted users can change.
    fn find(&self, inner: &str) -> Result<Option<Found>, Finding> {
        let path = PathBuf::from(self.path(inner));
        if exists(&path)? {
            let found = self.follow(&path)?;
            return if found.is_none() && path.is_symlink() { Err(leads_nowhere(&path)) } else { Ok(found) };
        }
        match crate::model::path::parent(inner) {
            "" => Ok(None),
            above => match self.find(above)? {
                Some(found) if !found.stamp.is_folder() => Err(damaged(found.real, "is not a folder")),
                _ => Ok(None),
            },
        }
    }

    /// Where a path leads, if only trusted users can change that and the way to it.
    fn follow(&self, path: &Path) -> Result<Option<Found>, Finding> {
        let mut trail = Trail::default();
        let Some(found) = trail.find(path)? else { return Ok(None) };
        let mut findings = Findings::default();
        self.writers.check_way(&trail.into_sightings(), &mut findings);
        if found.stamp.is_sticky() {
            findings.note(self.writers.check(found.real.as_ref(), None, &found.stamp));
        }
        findings.into_sorted().0.into_iter().next().map_or(Ok(Some(found)), Err)
    }
}
