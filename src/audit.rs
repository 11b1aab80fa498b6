//! Several commands at once: what is installed here, does it verify, and is it approved?

use serde::Serialize;

use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::report::{Report, SCHEMA_VERSION, Verdict};
use crate::model::request::Request;
use crate::protect::Protection;
use crate::resolve;
use crate::trust::{self, Trust, command};

/// The verdicts on several commands.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// The version of this shape.
    pub schema: u32,
    /// Verified only if there is a command, and every one is.
    pub verdict: Verdict,
    /// Each command, in the order given.
    pub commands: Vec<Audited>,
    /// The refusal of an audit that found no command. Other findings are with their commands.
    pub findings: Vec<Finding>,
}

/// One command of an audit.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Audited {
    /// Its verification.
    #[serde(flatten)]
    pub report: Report,
    /// The name or path that was asked about. The report's `command` is the approved program instead,
    /// where `PATH` leads to a dispatcher.
    pub name: String,
    /// Other programs of the same name on `PATH`. They were not verified.
    pub shadowed: Vec<String>,
    /// Whether the running user could rewrite its approval, and so approve anything.
    pub approval_rewritable: bool,
    /// The launcher that a shell would run in its place.
    pub launcher: Option<Protection>,
}

/// Verifies each command as `template` would be, or with none, every well-known or approved command
/// that is installed.
pub fn audit(commands: &[String], template: &Request) -> Audit {
    if !commands.is_empty() {
        return Audit::of(requests(commands.iter().cloned(), template).collect(), None);
    }
    let names = Vec::from_iter(command::names(template));
    let nothing = Trust::of(template).err().unwrap_or_else(|| {
        Finding::new(Code::CommandNotFound, "PATH", format!("holds none of {}", names.join(", ")))
            .help("Add their folder to PATH, or name the commands to audit.")
    });
    Audit::of(requests(names, template).filter(command::is_installed).collect(), Some(nothing))
}

/// Holds every approved command that is installed to its approval. Finding none is a refusal.
pub fn check(template: &Request) -> Audit {
    let names = Trust::of(template).and_then(|trust| trust.map(|it| it.command_names()).transpose());
    let names = match names {
        Ok(names) => names.unwrap_or_default(),
        Err(finding) => return Audit::of(Vec::new(), Some(finding)),
    };
    let nothing = if names.is_empty() {
        let folder = trust::folder(template).unwrap_or_default();
        Finding::new(Code::NotApproved, folder.to_string_lossy(), "holds no approved command")
    } else {
        Finding::new(
            Code::CommandNotFound,
            "PATH",
            format!("holds none of the approved {}", names.join(", ")),
        )
        .help("Install one, or add its folder to PATH.")
    };
    Audit::of(requests(names, template).filter(command::is_installed).collect(), Some(nothing))
}

fn requests(names: impl IntoIterator<Item = String>, template: &Request) -> impl Iterator<Item = Request> {
    names.into_iter().map(|command| Request { command, ..template.clone() })
}

impl Audit {
    /// `nothing` is the refusal if there is no request.
    fn of(asked: Vec<Request>, nothing: Option<Finding>) -> Self {
        let trust = asked.first().and_then(|request| Trust::of(request).ok().flatten());
        let requests: Vec<Request> = asked.iter().map(|it| command::redirected(it).into_owned()).collect();
        let mut commands = Vec::new();
        for ((asked, request), outcome) in asked.iter().zip(&requests).zip(trust::verify_each(&requests)) {
            let report = outcome.as_ref().map_or_else(|refusal| refusal.report(), |it| it.report()).clone();
            let verified_copies = usize::from(asked.command == request.command);
            let shadowed = resolve::copies(asked).into_iter().flatten().skip(verified_copies).collect();
            let file = trust.as_ref().zip(report.approval_file.as_deref());
            let approval_rewritable = file.is_some_and(|(trust, file)| trust.is_rewritable(file));
            let (name, launcher) = (asked.command.clone(), Protection::of(asked));
            commands.push(Audited { report, name, shadowed, approval_rewritable, launcher });
        }
        let passed = !commands.is_empty() && commands.iter().all(|it| it.report.verdict == Verdict::Verified);
        let verdict = if passed { Verdict::Verified } else { Verdict::Refused };
        let findings = nothing.into_iter().filter(|_| commands.is_empty()).collect();
        Self { schema: SCHEMA_VERSION, verdict, commands, findings }
    }
}
