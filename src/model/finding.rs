//! One reason for a refusal, and the bounded set that collects them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

use super::code::Code;
use super::text::{clipped, printable};

/// Enough to show a pattern, while a tree of nothing but faults still gives a readable report.
const KEPT_PER_CODE: usize = 100;

/// Room for two long paths. Only hostile manifest text goes past it.
const MAX_TEXT_CHARS: usize = 2000;

/// One reason for a refusal.
///
/// The fields hold untrusted text as it is. `Display` escapes it for a terminal or a log.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Finding {
    /// The rule that refuses.
    pub code: Code,
    /// The file or folder concerned, or the command's name if none was found.
    pub path: String,
    /// What is wrong there.
    pub message: String,
    /// What to do about it.
    pub help: String,
}

impl Finding {
    /// A finding whose help is its rule's remedy.
    pub(crate) fn new(code: Code, path: impl Into<String>, message: impl AsRef<str>) -> Self {
        let message = clipped(message.as_ref(), MAX_TEXT_CHARS);
        Self { code, path: path.into(), message, help: code.rule().remedy.to_owned() }
    }

    pub(crate) fn help(self, help: impl AsRef<str>) -> Self {
        Self { help: clipped(help.as_ref(), MAX_TEXT_CHARS), ..self }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { code, path, message, help } = self;
        write!(f, "{code}: {}: {}. {}", printable(path), printable(message), printable(help))
    }
}

/// The findings of one run. Which are kept does not depend on the order in which they arrive.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    kept: BTreeMap<Code, BTreeSet<Finding>>,
    omitted: u64,
}

impl Findings {
    pub(crate) fn push(&mut self, finding: impl Into<Finding>) {
        let finding = finding.into();
        let kept = self.kept.entry(finding.code).or_default();
        kept.insert(finding);
        if kept.len() > KEPT_PER_CODE {
            kept.pop_last();
            self.omitted += 1;
        }
    }

    /// Keeps the error of a check whose failure need not stop the run.
    pub(crate) fn note<T>(&mut self, result: Result<T, impl Into<Finding>>) -> Option<T> {
        result.map_err(|finding| self.push(finding)).ok()
    }

    pub(crate) fn merge(&mut self, other: Findings) {
        self.omitted += other.omitted;
        self.extend(other.kept.into_values().flatten());
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }

    pub(crate) fn has(&self, code: Code) -> bool {
        self.kept.contains_key(&code)
    }

    /// The findings by code and path, and how many more there were.
    pub(crate) fn into_sorted(self) -> (Vec<Finding>, u64) {
        (self.kept.into_values().flatten().collect(), self.omitted)
    }
}

impl From<Finding> for Findings {
    fn from(finding: Finding) -> Self {
        let mut findings = Self::default();
        findings.push(finding);
        findings
    }
}

impl Extend<Finding> for Findings {
    fn extend<I: IntoIterator<Item = Finding>>(&mut self, findings: I) {
        findings.into_iter().for_each(|finding| self.push(finding));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_keeps_the_first_of_each_code_whatever_the_order() {
        let link = |n: u32| Finding::new(Code::RedirectingSymlink, format!("{n:03}"), "link");
        let (mut findings, mut more) = (Findings::default(), Findings::default());
        more.extend((100..250).rev().map(link));
        findings.extend((0..100).map(link));
        findings.push(Finding::new(Code::SpecialFile, "pipe", "FIFO"));
        findings.merge(more);

        let (kept, omitted) = findings.into_sorted();
        assert_eq!(kept[..100], (0..100).map(link).collect::<Vec<_>>());
        assert_eq!((kept[100].code, kept.len(), omitted), (Code::SpecialFile, 101, 150));
    }
}
