//! The one call that every start makes, from `exec`, a launcher or a host.

use crate::examine::{Examination, SharedRuntime};
use crate::model::approval::Approval;
use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::request::Request;
use crate::seal::Seal;
use crate::trust::{self, Trust, command, hold};
use crate::verify::{Refusal, Verified, conclude};

/// What a start demands besides the rules and the package's approvals.
#[derive(Clone, Copy, Debug, Default)]
pub struct Start<'a> {
    /// A seal that the install has to equal. It rules out following.
    pub seal: Option<&'a Seal>,
    /// Refuses a package that was never approved.
    pub require_approval: bool,
}

/// A command that may start.
#[derive(Debug)]
#[non_exhaustive]
pub struct Started {
    /// Start it with [`Verified::handoff`].
    pub verified: Verified,
    /// The version that this call approved, by following an update.
    pub followed: Option<String>,
}

impl Start<'_> {
    /// Verifies a command under these demands. Like [`verify`](crate::verify()), it judges what
    /// `PATH` finds, and neither writes nor uses the network.
    ///
    /// # Errors
    /// Whatever cannot be established is a [`Refusal`].
    pub fn verify(&self, request: &Request) -> Result<Verified, Refusal> {
        match self.seal {
            Some(seal) if seal.is_of_folder() && !self.require_approval => seal.check(request),
            _ => conclude(self.examine(request)),
        }
    }

    fn examine(&self, request: &Request) -> Examination {
        let mut examination = hold::examine(request, &mut SharedRuntime::new());
        if let Some(seal) = self.seal {
            let widened = std::mem::take(&mut examination.inquiry.widened);
            seal.judge(&mut examination);
            let by_seal = &mut examination.inquiry.widened;
            by_seal.extend(Vec::from_iter(widened.into_iter().filter(|it| !by_seal.contains(it))));
        }
        let is_unapproved = examination.inquiry.held.as_ref().is_none_or(|it| it.approval == Approval::None);
        if self.require_approval && is_unapproved && examination.inquiry.resolved.is_some() {
            let flags = request.declaration.as_ref().map(trust::flags_to_declare).unwrap_or_default();
            let approve = trust::approve_line(request, Trust::of(request).ok().flatten().as_ref(), &flags);
            let finding = Finding::new(Code::NotApproved, &request.command, "has no approval");
            examination.findings.push(finding.help(format!("To review it, {approve}.")));
        }
        examination
    }
}

/// Verifies a command that is about to start, and holds it to its approvals.
///
/// Where `PATH` leads to a dispatcher, the program that was approved under the command's name is
/// verified instead. Where the approval follows, a newer release is compared with what was published
/// and recorded. Only then does this run `npm` or write.
///
/// # Errors
/// Whatever cannot be established is a [`Refusal`].
pub fn start(request: &Request, demands: &Start) -> Result<Started, Refusal> {
    let request = Request { starts_itself: true, ..request.clone() };
    let request = command::redirected(&request);
    #[cfg_attr(not(feature = "npm"), allow(unused_mut))]
    let mut examination = demands.examine(&request);
    #[cfg(feature = "npm")]
    if demands.seal.is_none() && crate::approve::follow::applies(&examination) {
        match crate::approve::follow::update(&request) {
            Ok(followed) => return Ok(Started { verified: demands.verify(&request)?, followed }),
            Err(findings) => examination.findings.extend(findings),
        }
    }
    Ok(Started { verified: conclude(examination)?, followed: None })
}
