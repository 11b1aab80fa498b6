//! Signs and writes what was reviewed.

use std::path::PathBuf;

use crate::model::digest::Digest;
use crate::model::report::Report;
use crate::model::text::printable;
use crate::seal::Seal;
use crate::signature;
use crate::trust::command::Binding;
use crate::trust::record::{self, ApprovedRelease, ApprovedRuntime, Head};
use crate::trust::write::Pen;
use crate::trust::{Follow, Trust, TrustError};
use crate::verify::Verified;

/// All that an approval will say.
#[derive(Debug)]
pub(super) struct PendingApproval {
    pub verified: Verified,
    pub version: Option<String>,
    pub follow: Option<Follow>,
    pub overrides: Vec<String>,
    pub unpublished: Vec<String>,
    /// Absent if it needs no new approval.
    pub runtime: Option<ApprovedRuntime>,
    pub binding: Option<(String, Binding)>,
    pub sign: Option<PathBuf>,
    pub is_settled: bool,
    /// Whether the review said that the release is revoked.
    pub lifts_revocation: bool,
    /// The same, of the runtime.
    pub lifts_runtimes_revocation: bool,
}

impl PendingApproval {
    /// Gives the path of the release's file, and the verification with what the command unpacked.
    pub(super) fn record(
        self,
        check: impl FnOnce(&Trust) -> Result<(), TrustError>,
    ) -> Result<(String, Report), TrustError> {
        let Self { verified, version, follow, overrides, unpublished, runtime, binding, sign, .. } = self;
        let verified = verified.unpack().map_err(TrustError::new)?;
        let request = verified.request();
        let declaration = verified.declaration().expect("a command has a declaration").clone();
        let seal = Seal::of(&verified).apart();
        let text = seal.to_string();
        // What could not be read back would refuse the package for good.
        Seal::read(text.as_bytes()).map_err(|error| TrustError::new(format!("the list of files {error}")))?;
        let release = ApprovedRelease {
            version,
            platform: record::platform(),
            digest: seal.digest(),
            declaration,
            options: seal.options().clone(),
            follow,
            overrides,
            unpublished,
            seal: Digest::of(text.as_bytes()),
        };

        // A key may wait for a passphrase or a touch, so nothing is locked yet.
        let signed = |message: &str| {
            let signature =
                sign.as_ref().map(|key| signature::sign(message.as_bytes(), key, &request.env, &request.cwd));
            Ok::<_, TrustError>((message.to_owned(), signature.transpose().map_err(TrustError::new)?))
        };
        let of_release = signed(release.lines().as_str())?;
        let of_runtime = runtime.as_ref().map(|runtime| signed(runtime.lines().as_str())).transpose()?;

        let pen = Pen::take(request)?;
        check(&pen.trust)?;
        of_runtime.iter().chain([&of_release]).try_for_each(|it| require_counting(&pen.trust, it))?;
        let shelf = pen.trust.releases(&release.declaration.package_name)?;
        let runtimes = pen.trust.runtimes()?;
        let is_revoked = |runtime: &ApprovedRuntime| runtimes.is_revoked(runtime.version.as_deref());
        if (!self.lifts_revocation && shelf.is_revoked(release.version.as_deref()))
            || (!self.lifts_runtimes_revocation && runtime.as_ref().is_some_and(is_revoked))
        {
            return Err(TrustError::new(
                "nothing was recorded: it or its runtime was revoked since the review",
            ));
        }
        // Each step leaves a sound folder: a package is held only once its runtime is approved.
        if let (Some(runtime), Some((_, signature))) = (&runtime, &of_runtime) {
            pen.approve(&runtimes, runtime, "", signature.as_deref())?;
        }
        pen.approve(&shelf, &release, &text, of_release.1.as_deref())?;
        binding.iter().try_for_each(|(name, binding)| pen.bind(name, binding))?;
        let file = pen.trust.folder.path(&format!("{}/{}", shelf.inner, release.label().file()));
        Ok((file, verified.report().clone()))
    }
}

fn require_counting(
    trust: &Trust,
    (message, signature): &(String, Option<String>),
) -> Result<(), TrustError> {
    let Some(signers) = &trust.signers else { return Ok(()) };
    let signature = signature.as_ref().ok_or_else(|| unsigned(trust))?;
    let checked = signers.check(message.as_bytes(), signature.as_bytes(), std::time::SystemTime::now());
    checked.map(drop).map_err(|bad| TrustError::new(format!("nothing was recorded: the approval {bad}")))
}

pub(super) fn unsigned(trust: &Trust) -> TrustError {
    let folder = printable(&trust.folder.path(""));
    TrustError::new(format!(
        "{folder} holds `allowed_signers`, so only a signed approval counts: add `--sign KEY`"
    ))
}
