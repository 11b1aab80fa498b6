//! Release times, and diffs against older tarballs. Neither bears on the verdict.

use std::time::UNIX_EPOCH;

use super::Approve;
use super::review::{PackageDiff, Published, Review};
use crate::compare::{Install, Npm, Release};
use crate::model::change;

/// Each time takes a run of `npm`, and they run side by side.
const MAX_DATED: usize = 8;

pub(super) fn add(install: &Install, npm: Option<&Npm>, how: &Approve, review: &mut Review) {
    let owner = install.release();
    let previous = owner.as_ref().zip(review.previous.as_ref());
    let previous = previous.and_then(|(owner, version)| format!("{}@{version}", owner.name()).parse().ok());
    let changed = review.changes.iter().flat_map(|changes| &changes.packages).filter(|it| it.old != it.new);
    let mut dated: Vec<Release> = Vec::new();
    for release in owner.into_iter().chain(previous).chain(changed.filter_map(|it| release(it.new.as_ref()?)))
    {
        if dated.len() < MAX_DATED && !dated.contains(&release) {
            dated.push(release);
        }
    }
    review.published = npm.map(|npm| times(npm, &dated)).unwrap_or_default();
    if how.diff {
        review.diffs = diffs(install, npm, how, review);
    }
}

fn release(change::Release { name, version }: &change::Release) -> Option<Release> {
    format!("{}@{}", name.as_ref()?, version.as_ref()?).parse().ok()
}

fn times(npm: &Npm, releases: &[Release]) -> Vec<Published> {
    let ask = |release: &Release| {
        let time = npm.published(release).ok()?.duration_since(UNIX_EPOCH).ok()?.as_secs();
        Some(Published { release: release.to_string(), time })
    };
    std::thread::scope(|scope| {
        let spawn = |release| std::thread::Builder::new().spawn_scoped(scope, move || ask(release)).ok();
        let asking: Vec<_> = releases.iter().filter_map(spawn).collect();
        asking.into_iter().filter_map(|thread| thread.join().ok()?).collect()
    })
}

/// A diff for each package that stands where an approved one stood, and differs from it.
fn diffs(install: &Install, npm: Option<&Npm>, how: &Approve, review: &Review) -> Vec<PackageDiff> {
    let roots = &install.verified().evidence().hashed.roots;
    let changed = review.changes.iter().flat_map(|changes| &changes.packages).filter(|it| it.new.is_some());
    let pairs = changed.filter_map(|package| {
        let root = roots.iter().find(|root| root.contents.label == package.root)?;
        Some((release(package.old.as_ref()?)?, root.folder.child(&package.folder)))
    });
    let pairs: Vec<_> = pairs.collect();
    let given = |older: &Release| how.tarballs.iter().find(|path| path.ends_with(older.file_name())).cloned();
    let missing: Vec<Release> =
        pairs.iter().map(|(older, _)| older.clone()).filter(|it| given(it).is_none()).collect();
    // One fetch of them all, whose answers are remembered.
    let npm = npm.inspect(|npm| drop((how.fetch_with)(npm, &missing)));

    let diff = |older: &Release, folder: &str| {
        let fetched = || npm?.fetch(std::slice::from_ref(older)).pop();
        let tarball = given(older).map(Ok).or_else(fetched);
        let tarball = tarball.unwrap_or_else(|| Err(format!("no tarball is named {}", older.file_name())))?;
        install.diff(folder, &tarball).map_err(|error| error.to_string())
    };
    let diffs = pairs.iter().map(|(older, folder)| {
        let (diff, problem) =
            diff(older, folder).map_or_else(|why| (None, Some(why)), |diff| (Some(diff), None));
        PackageDiff { against: older.to_string(), diff, problem }
    });
    diffs.collect()
}
