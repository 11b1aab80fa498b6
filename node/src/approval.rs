//! The job of approving a command.

use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use treeseal::approve::{self, Approve};
use treeseal::compare::Npm;
use treeseal::report::Verdict;
use treeseal::trust::Follow;
use treeseal::{Digest, Request};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub(crate) struct Approval {
    tarballs: Vec<PathBuf>,
    fetch: Option<bool>,
    fetch_timeout: Option<u64>,
    overrides: Vec<String>,
    release: Option<String>,
    accept_unpublished: bool,
    follow: Option<bool>,
    min_age: Option<u64>,
    sign: Option<PathBuf>,
    name: Option<String>,
    fresh: bool,
    diff: bool,
    dry_run: bool,
    /// The fingerprint of a dry run that a person has seen.
    expect: Option<Digest>,
}

impl Approval {
    pub(crate) fn answer(self, request: &Request) -> Result<Value, Box<dyn Error>> {
        if self.min_age.is_some() && self.follow != Some(true) {
            return Err("`minAge` needs `follow: true`".into());
        }
        let mut how = Approve::default();
        let deadline = self.fetch_timeout.map_or(Npm::DEADLINE, Duration::from_secs);
        how.fetch = self.fetch.unwrap_or(self.tarballs.is_empty()).then_some(deadline);
        how.tarballs = self.tarballs.iter().map(|path| request.cwd.join(path)).collect();
        how.overrides = self.overrides.iter().map(|release| release.parse()).collect::<Result<_, _>>()?;
        how.release = self.release.map(|version| version.parse()).transpose()?;
        let terms = Follow { min_age: self.min_age.unwrap_or(0) };
        how.follow = self.follow.map(|follows| follows.then_some(terms));
        (how.accept_unpublished, how.fresh, how.diff) = (self.accept_unpublished, self.fresh, self.diff);
        (how.sign, how.name) = (self.sign, self.name);

        let mut review = approve::review(request, &how)?;
        if review.verdict == Verdict::Verified && !self.dry_run {
            if self.expect.is_some_and(|expected| review.report.fingerprint != Some(expected)) {
                return Err("the install or its runtime changed since the review that `expect` names".into());
            }
            review.record()?;
        }
        Ok(json!(review))
    }
}
