//! Runs the stages in order, and gathers their findings. It draws no conclusion.
//!
//! | Stage | Gives |
//! |---|---|
//! | resolve the command | [`Resolved`]: the file that would start |
//! | [`subject`] | [`Subject`]: what that file is, and all that has to be hashed for it |
//! | [`catalogued`] | its entries in the catalogue, and the program that it unpacked as one more root |
//! | a later feature's own, if any | more roots for the subject |
//! | [`read`] | the hash of every file in it |
//! | [`evidence`] | [`Evidence`]: those hashes, after the closing pass |

mod catalogued;
mod evidence;
mod read;
mod subject;

pub(crate) use self::evidence::{Evidence, Hashed, HashedFile};
pub(crate) use self::read::SharedRuntime;
pub(crate) use self::subject::{Form, Subject};
use crate::fs::{Trail, Workers, Writers};
use crate::model::approval::Held;
use crate::model::change::Changes;
use crate::model::declaration::Declaration;
use crate::model::digest::Digest;
use crate::model::finding::{Finding, Findings};
use crate::model::options::Setting;
use crate::model::request::Request;
use crate::package::Manifests;
use crate::resolve::{self, Resolved};

/// All that was learnt about a command or a folder.
pub(crate) struct Examination {
    pub inquiry: Inquiry,
    pub subject: Option<Subject>,
    /// Present if every covered file was hashed.
    pub evidence: Option<Evidence>,
    pub findings: Findings,
}

/// What was asked, and what is known of it besides the subject and the evidence.
pub(crate) struct Inquiry {
    pub request: Request,
    /// Absent for a folder, and if no command was found.
    pub resolved: Option<Resolved>,
    /// The one that it was judged by. A folder needs none.
    pub declaration: Option<Declaration>,
    /// How it differs from a seal, once it has been held to one.
    pub changes: Option<Changes>,
    /// The digest of each seal or approval that it was held to. Only they vouch for an unpacked program.
    pub vouched: Vec<Digest>,
    /// What the request allows beyond the options of that seal.
    pub widened: Vec<Setting>,
    /// The options of that seal that were not applied.
    pub ignored: Vec<Setting>,
    /// How it stands to its approvals, once it has been held to them.
    pub held: Option<Held>,
}

/// A stage returns a finding when nothing more can be learnt, and records one when it can go on.
pub(crate) struct Examiner<'a> {
    pub request: &'a Request,
    pub trail: Trail,
    pub manifests: Manifests,
    pub findings: Findings,
    workers: Workers,
    writers: Writers,
}

impl Inquiry {
    pub(crate) fn new(request: &Request) -> Self {
        Self {
            request: request.clone(),
            resolved: None,
            declaration: None,
            changes: None,
            held: None,
            vouched: Vec::new(),
            widened: Vec::new(),
            ignored: Vec::new(),
        }
    }
}

pub(crate) fn examine(request: &Request, shared: &mut SharedRuntime) -> Examination {
    examine_with(request, shared, |_, _| Ok(()))
}

/// The same, with a stage that can add roots to the subject before anything is hashed.
pub(crate) fn examine_with(
    request: &Request,
    shared: &mut SharedRuntime,
    stage: impl FnOnce(&mut Examiner, &mut Subject) -> Result<(), Finding>,
) -> Examination {
    Examiner::new(request).run(shared, |examiner, inquiry| {
        let resolved = resolve::command(request, &mut examiner.trail, &mut examiner.findings)?;
        let resolved = inquiry.resolved.insert(resolved);
        examiner.writers = Writers::trusting(resolved.target.stamp.owner);
        let declaration = inquiry.declaration.insert(examiner.declaration(resolved)?);
        let Some(mut subject) = examiner.subject(resolved, declaration)? else { return Ok(None) };
        examiner.consult_catalogue(resolved, declaration, &mut subject)?;
        stage(examiner, &mut subject)?;
        Ok(Some(subject))
    })
}

/// Examines the folder that the request's `command` names.
pub(crate) fn examine_folder(request: &Request) -> Examination {
    Examiner::new(request).run(&mut SharedRuntime::new(), |examiner, _| examiner.folder_subject().map(Some))
}

impl<'a> Examiner<'a> {
    fn new(request: &'a Request) -> Self {
        Self {
            request,
            trail: Trail::new(request.options.limits),
            manifests: Manifests::new(request.options.limits),
            findings: Findings::default(),
            workers: Workers::new(request.threads, request.progress.clone()),
            writers: Writers::default(),
        }
    }

    fn run(
        mut self,
        shared: &mut SharedRuntime,
        find_subject: impl FnOnce(&mut Self, &mut Inquiry) -> Result<Option<Subject>, Finding>,
    ) -> Examination {
        let mut inquiry = Inquiry::new(self.request);
        let subject = find_subject(&mut self, &mut inquiry);
        let subject = self.findings.note(subject).flatten();
        let hashed = subject.as_ref().map(|subject| self.read(&inquiry, subject, shared));

        let sightings = std::mem::take(&mut self.trail).into_sightings();
        let Self { mut findings, workers, writers, manifests, .. } = self;
        let subject = subject.map(|subject| Subject { licenses: manifests.into_licenses(), ..subject });
        if inquiry.resolved.is_some() || subject.is_some() {
            writers.check_way(&sightings, &mut findings);
        }
        let hashed = hashed.and_then(|hashed| findings.note(hashed)).flatten();
        let evidence = hashed.map(|hashed| Evidence::close(hashed, sightings, &workers, &mut findings));
        Examination { inquiry, subject, evidence: evidence.and_then(|it| findings.note(it)), findings }
    }
}
