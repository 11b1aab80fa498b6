//! Fetches many releases in few runs, so that a package that fails takes no other with it.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Mutex;

use rayon::prelude::*;

use super::run::{Failed, STALLED};
use crate::compare::{Fetched, Release};

/// One `npm pack` fetches one package at a time, and mostly waits.
const PROCESSES: usize = 4;

/// Enough to repay npm's start, and little to repeat when one package fails.
const BATCH: usize = 40;

/// npm's errors that show that npm and the registry both work.
const ONE_PACKAGE: [&str; 9] =
    ["E401", "E403", "E404", "E410", "ETARGET", "ENOVERSIONS", "EINTEGRITY", "ENOTCACHED", "Z_DATA_ERROR"];

/// After so many other failures in a row, npm or the network is taken to be down.
const MAX_STRIKES: usize = 12;

/// Gives `answer` the outcome for each release. `pack` runs npm once, and gives the folder that it filled.
///
/// npm gives up on a whole batch for one package, so a failed batch is tried again in halves. There
/// is no time to wait for each half, so one that stalled is tried again one package at a time.
pub(super) fn fetch(
    releases: &[&Release],
    pack: impl Fn(&[&Release]) -> Result<PathBuf, Failed> + Sync,
    answer: impl Fn(&Release, Fetched) + Sync,
) {
    let strikes = Strikes::default();
    let attempt = |batch: &[&Release]| {
        let outcome = strikes.out().map_or_else(|| strikes.count(pack(batch)), Err);
        if let Some(failed) = outcome.as_ref().err().filter(|_| batch.len() > 1) {
            return Some(if failed.code == STALLED { 1 } else { batch.len().div_ceil(2) });
        }
        for &release in batch {
            let file = outcome.as_ref().map(|folder| folder.join(release.file_name()));
            answer(release, file.map_err(|failed| format!("npm did not fetch it: {}", failed.summary)));
        }
        None
    };
    let batches = batches(releases);
    let all = || batches.par_iter().with_max_len(1).for_each(|batch| divide(batch, &attempt));
    match rayon::ThreadPoolBuilder::new().num_threads(PROCESSES).build() {
        Ok(pool) => pool.install(all),
        Err(error) => releases.iter().for_each(|it| answer(it, Err(format!("npm was not run: {error}")))),
    }
}

/// Tries a batch, and then its parts if `attempt` gives their size. No part waits for another.
fn divide(batch: &[&Release], attempt: &(impl Fn(&[&Release]) -> Option<usize> + Sync)) {
    if let Some(size) = attempt(batch) {
        batch.par_chunks(size).with_max_len(1).for_each(|part| divide(part, attempt));
    }
}

/// The failures since npm last showed that it works.
#[derive(Default)]
struct Strikes(Mutex<Vec<Failed>>);

impl Strikes {
    fn count<T>(&self, outcome: Result<T, Failed>) -> Result<T, Failed> {
        if let Ok(mut strikes) = self.0.lock() {
            match &outcome {
                Err(failed) if failed.code == STALLED => {}
                Err(failed) if !ONE_PACKAGE.contains(&&*failed.code) => strikes.push(failed.clone()),
                _ => strikes.clear(),
            }
        }
        outcome
    }

    fn out(&self) -> Option<Failed> {
        self.0.lock().ok()?.get(MAX_STRIKES - 1).cloned()
    }
}

/// Splits releases into batches, in none of which two tarballs have one name on any disk.
fn batches<'a>(releases: &[&'a Release]) -> Vec<Vec<&'a Release>> {
    let mut taken: HashMap<String, usize> = HashMap::new();
    let mut groups: BTreeMap<usize, Vec<&Release>> = BTreeMap::new();
    for release in releases {
        let earlier = taken.entry(release.file_name().to_ascii_lowercase()).or_default();
        groups.entry(*earlier).or_default().push(release);
        *earlier += 1;
    }
    groups.values().flat_map(|group| group.chunks(BATCH).map(<[_]>::to_vec)).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::Relaxed;

    use super::*;

    /// The numbers of the releases, out of 200, that were not fetched, and how many runs it took.
    fn failures(code: &str, is_bad: impl Fn(u64) -> bool + Sync) -> (Vec<u64>, usize) {
        let releases: Vec<Release> = (0..200).map(|n| format!("a@{n}.0.0").parse().unwrap()).collect();
        let (runs, answers) = (AtomicUsize::new(0), Mutex::new(BTreeMap::new()));
        let pack = |batch: &[&Release]| {
            runs.fetch_add(1, Relaxed);
            let fails = batch.iter().any(|release| is_bad(release.version().major));
            if fails { Err(Failed { code: code.into(), summary: String::new() }) } else { Ok(PathBuf::new()) }
        };
        fetch(&Vec::from_iter(&releases), pack, |release, fetched| {
            assert!(answers.lock().unwrap().insert(release.version().major, fetched.is_ok()).is_none());
        });
        let answers = answers.into_inner().unwrap();
        assert_eq!(answers.len(), 200);
        (answers.into_iter().filter(|(_, ok)| !ok).map(|(number, _)| number).collect(), runs.into_inner())
    }

    #[test]
    fn only_the_packages_at_fault_fail() {
        assert_eq!(failures("E500", |n| n == 7 || n == 150).0, [7, 150]);
        assert_eq!(failures(STALLED, |n| n == 7), (vec![7], 200 / BATCH + BATCH));
        assert_eq!(failures("E404", |n| n % 2 == 0).0, Vec::from_iter((0..200).step_by(2)));
    }

    #[test]
    fn a_dead_network_is_not_tried_for_each_package() {
        let (failed, runs) = failures("ECONNREFUSED", |_| true);
        assert_eq!(failed.len(), 200);
        assert!(runs < MAX_STRIKES + PROCESSES, "{runs}");
    }
}
