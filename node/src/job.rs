//! Turns a job from `lib/core.js` into calls on the library, and their result into JSON.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use treeseal::authority::{Authority, Backend, Lapse};
use treeseal::text::printable;
use treeseal::{Declaration, Overrides, Progress, Refusal, Request, Seal, SealError, Start, Verified, trust};

use crate::approval::Approval;

/// A job that cannot be started. A refusal is an answer, not an error.
type Unusable = Box<dyn Error>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Job {
    action: Action,
    command: Option<String>,
    runtime_artifact: Option<Declaration>,
    seal: Option<String>,
    signers: Option<PathBuf>,
    trust: Option<PathBuf>,
    #[serde(default)]
    require_approval: bool,
    env: BTreeMap<String, String>,
    cwd: PathBuf,
    /// Only the options that the caller gave. A seal supplies the rest.
    options: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Action {
    Verify,
    Handoff {
        args: Vec<String>,
    },
    Mint {
        backend_id: String,
    },
    Revalidate {
        backend_id: String,
        authority: Authority,
    },
    Approve(Approval),
    Revoke {
        version: Option<String>,
    },
    Audit {
        commands: Vec<String>,
    },
    Check,
    ApprovedCommands,
    /// Lets the tests see what a panic does.
    #[cfg(debug_assertions)]
    Panic,
}

pub(crate) fn answer(job: &str, progress: &Arc<Progress>) -> Result<Value, Unusable> {
    let job: Job = read(serde_json::from_str(job)?)?;
    let seal = match job.open_seal()? {
        Ok(seal) => seal,
        Err(refusal) => return Ok(json!({ "report": refusal.report() })),
    };
    let mut request = job.request(seal.as_ref())?;
    request.progress = Arc::clone(progress);

    let demands = Start { seal: seal.as_ref(), require_approval: job.require_approval };
    if job.require_approval && !matches!(job.action, Action::Verify | Action::Handoff { .. }) {
        return Err("only `verify` and `handoff` take `requireApproval`".into());
    }
    let backend = |id| Backend { id, declaration: job.runtime_artifact };
    let answer = match job.action {
        Action::Verify => demands.verify(&request).map(|verified| json!({ "report": verified.report() })),
        Action::Handoff { args } => {
            treeseal::start(&request, &demands).and_then(|started| handoff(&started.verified, &args))
        }
        Action::Mint { backend_id } => {
            Authority::mint(&backend(backend_id), &request).map(|authority| json!({ "authority": authority }))
        }
        Action::Revalidate { backend_id, authority } => {
            Ok(revalidation(authority.revalidate(&backend(backend_id), &request)))
        }
        Action::Approve(approval) => Ok(approval.answer(&request)?),
        Action::Revoke { version } => Ok(json!(trust::revoke(&request, version.as_deref())?)),
        Action::Audit { commands } => Ok(json!(treeseal::audit(&commands, &request))),
        Action::Check => Ok(json!(treeseal::check(&request))),
        Action::ApprovedCommands => {
            Ok(json!({ "commands": trust::commands(&request).map_err(|finding| finding.to_string())? }))
        }
        #[cfg(debug_assertions)]
        Action::Panic => panic!("as the test asked"),
    };
    Ok(answer.unwrap_or_else(|refusal| json!({ "report": refusal.report() })))
}

impl Job {
    fn open_seal(&self) -> Result<Result<Option<Seal>, Refusal>, Unusable> {
        let may_be_signed =
            self.seal.is_some() && matches!(self.action, Action::Verify | Action::Handoff { .. });
        if self.signers.is_some() && !may_be_signed {
            return Err("only `verify` and `handoff` take `signers`, and only with a `seal`".into());
        }
        let Some(path) = &self.seal else { return Ok(Ok(None)) };
        match self
            .signers
            .as_ref()
            .map_or_else(|| Seal::open(path), |signers| Seal::open_signed(path, signers))
        {
            Ok(seal) => Ok(Ok(Some(seal))),
            Err(SealError::Refused(refusal)) => Ok(Err(refusal)),
            Err(error) => Err(format!("seal {}: {error}", printable(path)).into()),
        }
    }

    fn request(&self, seal: Option<&Seal>) -> Result<Request, Unusable> {
        let mut request = match (seal, &self.command) {
            (Some(seal), _) => seal.request(&self.env, &self.cwd),
            (None, Some(command)) => Request::new(command, &self.env, &self.cwd),
            (None, None) => return Err("the request needs a `command` or a `seal`".into()),
        };
        request.command = self.command.clone().unwrap_or(request.command);
        request.declaration = self.runtime_artifact.clone().or(request.declaration);
        request.trust.clone_from(&self.trust);
        request.options.amend(&read::<Overrides>(self.options.clone())?);
        Ok(request)
    }
}

/// Deserialises, with an error that names the field.
fn read<T: DeserializeOwned>(value: Value) -> Result<T, Unusable> {
    Ok(serde_path_to_error::deserialize(value)?)
}

fn handoff(verified: &Verified, args: &[String]) -> Result<Value, Refusal> {
    let mut ready = verified.handoff()?;
    // Nothing is lost: the arguments, the environment and the folder came in as JSON strings.
    ready.args.extend(ready.arguments(args)?.iter().map(|arg| arg.to_string_lossy().into_owned()));
    let env = ready.env.iter().map(|(name, value)| (name.to_string_lossy(), value.to_string_lossy()));
    Ok(json!({
        "report": verified.report(),
        "handoff": {
            "program": ready.program,
            "argv0": ready.argv0,
            "args": ready.args,
            "env": env.collect::<BTreeMap<_, _>>(),
            "cwd": ready.cwd.to_string_lossy(),
            "removed": ready.removed,
        },
    }))
}

fn revalidation(result: Result<Verified, Lapse>) -> Value {
    let (status, changes, report) = match &result {
        Ok(verified) => ("valid", &[][..], verified.report()),
        Err(Lapse::Changed { changes, report }) => ("changed", &changes[..], &**report),
        Err(Lapse::Refused(refusal)) => ("refused", &[][..], refusal.report()),
    };
    json!({ "status": status, "changes": changes, "report": report })
}
