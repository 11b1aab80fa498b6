//! A seal of an install apart from its runtime, as an approval holds it.

use super::{Seal, SealedRuntime, diff};
use crate::examine::{Evidence, Examination};
use crate::model::inventory;
use crate::model::report::Kind;

impl Seal {
    /// The same on every machine that has this install, however its command was spelt.
    #[cfg(feature = "npm")]
    pub(crate) fn apart(self) -> Self {
        let command = self.declaration.as_ref().map(|it| it.package_name.to_string()).unwrap_or_default();
        Self { command, runtime: SealedRuntime::default(), ..self }
    }

    #[cfg(feature = "npm")]
    pub(crate) fn options(&self) -> &crate::model::options::Options {
        &self.options
    }

    /// Without the program that the command unpacks, which is made only once it is approved.
    #[cfg(feature = "npm")]
    pub(crate) fn without_unpacked(mut self) -> Self {
        self.digest = self.installed_digest();
        self.inventory.roots.retain(|root| !root.is_unpacked());
        self
    }

    /// Whether it is of another script, and of exactly the same files.
    pub(crate) fn is_of_sibling(&self, Evidence { hashed, .. }: &Evidence) -> bool {
        let sealed = &self.inventory.entrypoint;
        self.kind == Kind::PackageTree
            && *sealed != hashed.entrypoint
            && inventory::digest(sealed, hashed.contents()) == self.digest
    }

    /// A folder is no package, and has no approval.
    pub(crate) fn is_of_folder(&self) -> bool {
        self.declaration.is_none()
    }

    /// Holds what was examined to this seal, whatever its runtime, and leaves the finding to the
    /// caller. Gives the differences in a few words, if there are any.
    pub(crate) fn judge_install(mut self, examination: &mut Examination) -> Option<String> {
        self.runtime = examination.evidence.as_ref().map(SealedRuntime::of).unwrap_or_default();
        let findings = std::mem::take(&mut examination.findings);
        self.judge(examination);
        let is_equal = std::mem::replace(&mut examination.findings, findings).is_empty();
        if is_equal {
            examination.inquiry.changes = None;
            return None;
        }
        Some(examination.inquiry.changes.as_ref().map_or_else(|| "its files".into(), diff::few_words))
    }
}
