//! `openclaw.compat.pluginApi`: terms separated by spaces, all of which must hold.
//!
//! It looks like an npm range but is not one, nor one of Cargo's, so `semver::VersionReq` cannot
//! judge it: prereleases always take part, `2026.3` means `>=2026.3.0`, `<=2026.3` means
//! `<=2026.3.0`, and there is no `||` and no hyphen range.

use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeBounds;

use semver::{Prerelease, Version};

use super::version::{self, HostVersion};

/// Longest first, so that `>=` is not read as `>`.
const OPERATORS: [&str; 7] = [">=", "<=", ">", "<", "=", "^", "~"];

type Interval = (Bound<Version>, Bound<Version>);

pub(super) struct ApiRange(Vec<Term>);

struct Term {
    interval: Interval,
    names_prerelease: bool,
}

/// Why a text is not a range.
#[derive(Debug, thiserror::Error)]
pub(super) enum RangeError {
    #[error("expected a range such as \">=2026.3.24\"")]
    Empty,
    #[error("OpenClaw does not support `||`")]
    Alternatives,
    #[error("OpenClaw does not support hyphen ranges")]
    Hyphen,
    #[error("a version must follow `{0}` without a space")]
    LoneOperator(String),
    #[error("`{0}` is not a version with an optional operator")]
    Term(String),
}

impl ApiRange {
    pub(super) fn parse(text: &str) -> Result<Self, RangeError> {
        if text.contains("||") {
            return Err(RangeError::Alternatives);
        }
        let terms = text.split_whitespace().map(|word| match word {
            "-" => Err(RangeError::Hyphen),
            _ if OPERATORS.contains(&word) => Err(RangeError::LoneOperator(word.to_owned())),
            _ => Term::parse(word).ok_or_else(|| RangeError::Term(word.to_owned())),
        });
        match terms.collect::<Result<Vec<_>, _>>()? {
            terms if terms.is_empty() => Err(RangeError::Empty),
            terms => Ok(Self(terms)),
        }
    }

    pub(super) fn admits(&self, host: &HostVersion) -> bool {
        self.0.iter().all(|term| term.interval.contains(&host.plugin_api(term.names_prerelease)))
    }
}

impl Term {
    fn parse(word: &str) -> Option<Self> {
        let operator = OPERATORS.into_iter().find(|op| word.starts_with(op)).unwrap_or("");
        let target = &word[operator.len()..];
        let target = target.strip_prefix('v').unwrap_or(target);

        if let Some(exact) = version::parse(target) {
            return Some(Self {
                names_prerelease: !exact.pre.is_empty(),
                interval: around(operator, version::without_build(&exact)),
            });
        }
        let interval = match version::parse(&format!("{target}.0")) {
            Some(month) if month.pre.is_empty() && month.build.is_empty() => {
                around(if operator.is_empty() { ">=" } else { operator }, month)
            }
            _ => wildcard(operator, target)?,
        };
        Some(Self { interval, names_prerelease: false })
    }
}

/// The versions that an operator admits before a full version.
fn around(operator: &str, version: Version) -> Interval {
    let numbers = [version.major, version.minor, version.patch];
    match operator {
        ">=" => (Included(version), Unbounded),
        ">" => (Excluded(version), Unbounded),
        "<=" => (Unbounded, Included(version)),
        "<" => (Unbounded, Excluded(version)),
        "~" => (Included(version), Excluded(first_after(&numbers[..2]))),
        "^" => (Included(version), Excluded(first_after(caret_prefix(&numbers)))),
        _ => (Included(version.clone()), Included(version)),
    }
}

/// The versions that an operator admits before `2026`, `2026.x`, `2026.3.x` or `*`.
fn wildcard(operator: &str, target: &str) -> Option<Interval> {
    let parts: Vec<&str> = target.split('.').collect();
    let is_wild = |part: &&str| matches!(*part, "x" | "X" | "*");
    let (fixed, wild) = parts.split_at(parts.iter().position(is_wild).unwrap_or(parts.len()));
    // The host ignores a number that follows a wildcard, but only after these two operators.
    let ignored = |part: &&str| matches!(operator, "^" | "~") && number(part).is_some();
    if parts.len() > 3 || !wild.iter().all(|part| is_wild(part) || ignored(part)) {
        return None;
    }
    let prefix = match fixed {
        [] if matches!(operator, "<" | ">") => return None,
        [] => return Some((Unbounded, Unbounded)),
        [major] => vec![number(major)?],
        [major, minor] => vec![number(major)?, number(minor)?],
        _ => return None,
    };
    let (first, after) = (first_of(&prefix), first_after(&prefix));
    Some(match operator {
        ">=" => (Included(first), Unbounded),
        ">" => (Included(after), Unbounded),
        "<=" => (Unbounded, Excluded(after)),
        "<" => (Unbounded, Excluded(first)),
        "^" => (Included(first), Excluded(first_after(caret_prefix(&prefix)))),
        _ => (Included(first), Excluded(after)),
    })
}

fn number(text: &str) -> Option<u64> {
    version::parse(&format!("{text}.0.0")).map(|version| version.major)
}

/// What `^` holds still: the numbers up to the first that is not zero.
fn caret_prefix(numbers: &[u64]) -> &[u64] {
    let significant = numbers.iter().position(|number| *number != 0);
    significant.map_or(numbers, |index| &numbers[..=index])
}

/// The lowest version, prereleases included, that starts with `prefix`.
fn first_of(prefix: &[u64]) -> Version {
    let at = |index| prefix.get(index).copied().unwrap_or(0);
    Version { pre: Prerelease::new("0").expect("0 is a prerelease"), ..Version::new(at(0), at(1), at(2)) }
}

/// The lowest version above all that start with `prefix`.
fn first_after(prefix: &[u64]) -> Version {
    let mut next = prefix.to_vec();
    if let Some(last) = next.last_mut() {
        *last += 1;
    }
    first_of(&next)
}
