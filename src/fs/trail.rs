//! Follows paths as the kernel would, and remembers every step.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Component, Path, PathBuf};

use super::{Cursor, Fault};
use crate::model::limits::Limits;
use crate::model::path::RealPath;
use crate::platform::{self, FileKind, Stamp};

/// Linux gives up on a path after this many links.
const MAX_LINKS: usize = 40;

/// What is read from the disk costs system calls, so its bytes count this many times against the limit.
const DISK_COST: u64 = 4;

/// Everything that resolution looked at, including where it found nothing.
///
/// A path is asked about once, so all stages reason about one state of the disk.
#[derive(Default)]
pub(crate) struct Trail {
    cursor: Cursor,
    seen: HashMap<OsString, Look>,
    limits: Limits,
    /// The bytes of the paths that were asked about, and of the link texts that were read.
    spent: u64,
    /// The path at which that passed its limit. Every later question fails with it.
    spent_at: Option<PathBuf>,
}

struct Look {
    stamp: Option<Stamp>,
    relied_on: bool,
}

/// What was at one path, for the closing pass.
#[derive(Clone, Debug)]
pub(crate) struct Sighting {
    pub path: OsString,
    pub stamp: Option<Stamp>,
    /// Whether it lay on the way to something that was found.
    pub relied_on: bool,
}

/// Something that exists.
#[derive(Clone, Debug)]
pub(crate) struct Found {
    pub real: RealPath,
    pub stamp: Stamp,
    /// The links that led there, in order.
    pub links: Vec<RealPath>,
}

impl Trail {
    pub(crate) fn new(limits: Limits) -> Self {
        Self { limits, ..Self::default() }
    }

    /// What is at `name` in a real folder. A link is not followed.
    pub(crate) fn child(&mut self, folder: &RealPath, name: &str) -> Result<Option<Found>, Fault> {
        let real = folder.child(name);
        Ok(self.look(real.as_ref())?.map(|stamp| Found { real, stamp, links: Vec::new() }))
    }

    /// Where an absolute path leads, or nothing if it is missing, dangles or loops.
    pub(crate) fn find(&mut self, path: impl AsRef<Path>) -> Result<Option<Found>, Fault> {
        self.follow(&RealPath::top(), path)
    }

    /// Where a path leads from a real folder, or nothing if it is missing, dangles or loops.
    pub(crate) fn follow(
        &mut self,
        folder: &RealPath,
        path: impl AsRef<Path>,
    ) -> Result<Option<Found>, Fault> {
        self.reach(folder, path.as_ref(), &mut Vec::new()).map(Result::ok)
    }

    /// The real folder in which a path leads nowhere, if it does.
    ///
    /// The caller relies on the path staying absent, and so on the way to where it ends.
    pub(crate) fn gap(&mut self, folder: &RealPath, path: &str) -> Result<Option<(PathBuf, Stamp)>, Fault> {
        let mut passed = Vec::new();
        let Err(mut gap) = self.reach(folder, path.as_ref(), &mut passed)? else { return Ok(None) };
        self.rely_on(&mut passed);
        gap.pop();
        Ok(self.look(&gap)?.map(|stamp| (gap, stamp)))
    }

    /// Where a path leads, or else the real path at which the way ends.
    fn reach(
        &mut self,
        folder: &RealPath,
        path: &Path,
        passed: &mut Vec<OsString>,
    ) -> Result<Result<Found, PathBuf>, Fault> {
        let mut at = PathBuf::from(&**folder);
        let mut ahead: Vec<OsString> = steps(path).collect();
        let mut links = Vec::new();
        while let Some(step) = ahead.pop() {
            match step.to_str() {
                Some(".") => continue,
                Some("..") => {
                    at.pop();
                    continue;
                }
                _ => at.push(step),
            }
            let Some(stamp) = self.look(&at)? else { return Ok(Err(at)) };
            passed.push(at.clone().into_os_string());
            match stamp.kind() {
                FileKind::Link if links.len() == MAX_LINKS => return Ok(Err(at)),
                FileKind::Link => {
                    ahead.extend(steps(&self.read_link(&at)?));
                    links.push(RealPath::vouched(at.to_string_lossy().into_owned()));
                    at.pop();
                }
                FileKind::Folder => {}
                _ if ahead.is_empty() => {}
                _ => return Ok(Err(at)),
            }
        }

        let stamp = self.look(&at)?.ok_or_else(|| Fault::changed(&at))?;
        self.rely_on(passed);
        let real = at.into_os_string().into_string().map_err(Fault::not_utf8)?;
        Ok(Ok(Found { real: RealPath::vouched(real), stamp, links }))
    }

    fn rely_on(&mut self, paths: &mut Vec<OsString>) {
        for path in paths.drain(..) {
            self.seen.entry(path).and_modify(|seen| seen.relied_on = true);
        }
    }

    /// The text of the link at `name` in an absolute folder, if that is a link.
    pub(crate) fn link_text(&mut self, folder: &str, name: &str) -> Result<Option<String>, Fault> {
        let Some(folder) = self.find(folder)? else { return Ok(None) };
        let link = self.child(&folder.real, name)?.filter(|it| matches!(it.stamp.kind(), FileKind::Link));
        let Some(link) = link else { return Ok(None) };
        let text = self.read_link(link.real.as_ref())?.into_os_string();
        text.into_string().map(Some).map_err(|_| Fault::not_utf8(&link.real))
    }

    pub(crate) fn may_execute(&mut self, found: &Found) -> Result<bool, Fault> {
        Ok(found.stamp.is_file() && self.cursor.may_execute(&found.real)?)
    }

    /// Opens a file, unless it changed since it was found.
    pub(crate) fn open(&mut self, found: &Found) -> Result<File, Fault> {
        self.cursor.open(&found.real, &found.stamp)
    }

    /// The first `limit` bytes of a file, or all of a shorter one.
    pub(crate) fn read(&mut self, found: &Found, limit: usize) -> Result<Vec<u8>, Fault> {
        let mut bytes = vec![0; usize::try_from(found.stamp.size).map_or(limit, |size| size.min(limit))];
        platform::read_exact_at(&self.open(found)?, &mut bytes, 0)
            .map_err(|error| Fault::io(&found.real, error))?;
        Ok(bytes)
    }

    /// All that was looked at, in byte order of path.
    pub(crate) fn into_sightings(self) -> Vec<Sighting> {
        let seen = self.seen.into_iter();
        let mut sightings: Vec<_> =
            seen.map(|(path, Look { stamp, relied_on })| Sighting { path, stamp, relied_on }).collect();
        sightings.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        sightings
    }

    fn look(&mut self, path: &Path) -> Result<Option<Stamp>, Fault> {
        let seen = self.seen.get(path.as_os_str()).map(|seen| seen.stamp);
        self.spend(path, path.as_os_str().len() as u64 * if seen.is_some() { 1 } else { DISK_COST })?;
        if let Some(stamp) = seen {
            return Ok(stamp);
        }
        let stamp = self.cursor.stamp(path)?;
        self.seen.insert(path.into(), Look { stamp, relied_on: false });
        Ok(stamp)
    }

    /// The text is charged whole, as its `.` and `..` steps look at nothing.
    fn read_link(&mut self, path: &Path) -> Result<PathBuf, Fault> {
        let text = self.cursor.read_link(path)?;
        self.spend(path, (path.as_os_str().len() + text.as_os_str().len()) as u64 * DISK_COST)?;
        Ok(text)
    }

    fn spend(&mut self, path: &Path, bytes: u64) -> Result<(), Fault> {
        self.spent += bytes;
        let limit = self.limits.max_lookup_bytes();
        if self.spent > limit {
            return Err(Fault::spent(self.spent_at.get_or_insert_with(|| path.to_owned()), limit));
        }
        Ok(())
    }
}

/// A path's components, last first. A trailing `/` or `/.` demands a folder, so it becomes a step.
fn steps(path: &Path) -> impl Iterator<Item = OsString> {
    let bytes = path.as_os_str().as_encoded_bytes();
    let trailing = (bytes.ends_with(b"/") || bytes.ends_with(b"/.")).then_some(Component::CurDir);
    path.components().chain(trailing).rev().map(|component| component.as_os_str().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::code::Code;
    use crate::model::finding::Finding;
    use crate::model::path;

    #[test]
    fn steps_that_look_at_nothing_count_against_the_limit() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Trail::default().find(scratch.path()).unwrap().unwrap().real;
        let follow_often = |name: &str, text: String| {
            std::os::unix::fs::symlink(text, path::join(&folder, name)).unwrap();
            let mut trail =
                Trail { spent: Limits::default().max_lookup_bytes() - 200_000, ..Trail::default() };
            (0..100).find_map(|_| trail.follow(&folder, name).err()).map(|fault| Finding::from(fault).code)
        };
        assert_eq!(follow_often("short", "..".into()), None);
        assert_eq!(follow_often("up", "../".repeat(300)), Some(Code::OversizedTree));
        assert_eq!(follow_often("still", "./".repeat(450)), Some(Code::OversizedTree));
    }

    #[test]
    fn the_disk_costs_more_than_what_was_seen_and_all_of_the_limit_can_be_spent() {
        let scratch = tempfile::tempdir().unwrap();
        let link = scratch.path().canonicalize().unwrap().join("link");
        std::os::unix::fs::symlink("text", &link).unwrap();
        let length = link.as_os_str().len() as u64;
        let cost = length * DISK_COST + length + (length + 4) * DISK_COST;

        let limit = Limits::default().max_lookup_bytes();
        let mut trail = Trail { spent: limit - cost, ..Trail::default() };
        assert_eq!(trail.look(&link).unwrap(), trail.look(&link).unwrap());
        assert_eq!((trail.read_link(&link).unwrap(), trail.spent), ("text".into(), limit));
        assert!(trail.look(&link).is_err());
    }

    #[test]
    fn only_a_link_has_a_text() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().to_str().unwrap();
        std::os::unix::fs::symlink("./file", path::join(folder, "link")).unwrap();
        std::fs::write(path::join(folder, "file"), "").unwrap();
        let texts = ["link", "file", "missing"].map(|name| Trail::default().link_text(folder, name).unwrap());
        assert_eq!(texts, [Some("./file".into()), None, None]);
    }
}
