//! The user's additions to the catalogue. They say what a command may load, so they are signed too.

use std::time::SystemTime;

use super::Trust;
use super::folder::damaged;
use crate::catalogue;
use crate::model::finding::Finding;
use crate::model::request::Request;
use crate::signature::{self, BadSignature};
use crate::verify::Refusal;

const FILE: &str = "catalogue.json";

/// A request with the entries of its trust folder's `catalogue.json`. Whatever holds a command to its
/// approvals adds them itself: this is for [`Seal::check`](crate::Seal::check) and the like.
///
/// # Errors
/// If the folder or that file breaks a rule, or cannot be read.
pub fn with_entries(request: &Request) -> Result<Request, Refusal> {
    let entered = Trust::of(request).and_then(|it| it.map_or(Ok(request.clone()), |it| it.enter(request)));
    entered.map_err(|finding| Refusal::unexamined(request, finding))
}

impl Trust {
    /// A request with this folder's entries after its own.
    pub(crate) fn enter(&self, request: &Request) -> Result<Request, Finding> {
        let mut request = request.clone();
        let Some(bytes) = self.folder.read(FILE, catalogue::MAX_BYTES as u64)? else { return Ok(request) };
        let path = self.folder.path(FILE);
        if let Some(signers) = &self.signers {
            let signature =
                self.folder.read(&format!("{FILE}.sig"), signature::MAX_BYTES)?.ok_or(BadSignature::Missing);
            signature
                .and_then(|it| signers.check(&bytes, &it, SystemTime::now()))
                .map_err(|bad| bad.finding(&path))?;
        }
        let broken = |cause: String| damaged(&path, cause).help("Correct the file, or remove it.");
        let text = String::from_utf8(bytes).map_err(|_| broken("is not UTF-8 text".into()))?;
        request.entries.extend(catalogue::parse(&text).map_err(|invalid| broken(invalid.to_string()))?);
        Ok(request)
    }
}
