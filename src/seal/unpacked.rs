//! Holds a command that unpacks its program to a seal, whether or not the copy has been made here.

use super::Seal;
use crate::examine::Examination;
use crate::model::code::Code;
use crate::model::digest::Digest;
use crate::model::finding::Finding;
use crate::model::inventory::{self, Root};

impl Seal {
    /// Whether the two are compared without the unpacked program, because one of them lacks it.
    ///
    /// A copy that is not made yet is no difference: the start makes it, and holds it to this seal.
    pub(super) fn leaves_out_unpacked(&self, examination: &Examination) -> bool {
        let is_made = examination.evidence.as_ref().is_some_and(|it| it.unpacked().is_some());
        examination.unpacks() && !(is_made && self.has_unpacked())
    }

    /// The digest without the unpacked program.
    pub(crate) fn installed_digest(&self) -> Digest {
        let roots = self.inventory.roots.iter().filter(|root| !root.is_unpacked());
        inventory::digest(&self.inventory.entrypoint, roots)
    }

    /// What to do about an install that is the sealed one, and whose unpacked program is not.
    pub(crate) fn unpacked_mismatch(&self, examination: &Examination) -> Option<Finding> {
        let evidence = examination.evidence.as_ref().filter(|_| examination.unpacks())?;
        if evidence.installed_digest() != self.installed_digest() {
            return None;
        }
        if !self.has_unpacked() {
            let message = "has the sealed files, but also runs a program that it unpacks, which the seal does not cover";
            let finding = Finding::new(Code::SealMismatch, evidence.hashed.roots[0].place(), message);
            return Some(finding.help("Seal it again, with the same options. That covers the program too."));
        }
        let copy = evidence.unpacked().filter(|_| evidence.digest != self.digest)?;
        let finding =
            Finding::new(Code::SealMismatch, &copy.folder, "is not the program that the command unpacked");
        Some(finding.help("Delete this folder. The next start has the verified command unpack it anew."))
    }

    fn has_unpacked(&self) -> bool {
        self.inventory.roots.iter().any(Root::is_unpacked)
    }
}
