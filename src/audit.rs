//! Several commands at once: what is installed here, and does it verify?

use serde::Serialize;

use crate::catalogue::Catalogue;
use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::report::{Report, SCHEMA_VERSION, Verdict};
use crate::model::request::Request;
use crate::resolve;
use crate::verify::verify_each;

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
#[non_exhaustive]
pub struct Audited {
    /// Its verification.
    #[serde(flatten)]
    pub report: Report,
    /// Other programs of the same name, later on `PATH`. They were not verified.
    pub shadowed: Vec<String>,
}

/// Verifies each command as `template` would be, or with none, every well-known command on `PATH`.
pub fn audit(commands: &[String], template: &Request) -> Audit {
    let known: Vec<String> = Catalogue::of(template).commands().into_iter().map(str::to_owned).collect();
    let (mut requests, mut shadowed) = (Vec::new(), Vec::new());
    for command in if commands.is_empty() { &known } else { commands } {
        let request = Request { command: command.clone(), ..template.clone() };
        // A search that failed is not an absence: the verification will say what went wrong.
        let copies = resolve::copies(&request);
        if !commands.is_empty() || !copies.as_ref().is_ok_and(Vec::is_empty) {
            requests.push(request);
            shadowed.push(copies.into_iter().flatten().skip(1).collect());
        }
    }

    let reports = verify_each(&requests).map(|outcome| match outcome {
        Ok(verified) => verified.report().clone(),
        Err(refusal) => refusal.report().clone(),
    });
    let commands: Vec<_> =
        reports.zip(shadowed).map(|(report, shadowed)| Audited { report, shadowed }).collect();
    let nothing = commands.is_empty().then(|| {
        Finding::new(Code::CommandNotFound, "PATH", format!("holds none of {}", known.join(", ")))
            .help("Add their folder to PATH, or name the commands to audit.")
    });
    let passed = nothing.is_none() && commands.iter().all(|it| it.report.verdict == Verdict::Verified);
    let verdict = if passed { Verdict::Verified } else { Verdict::Refused };
    Audit { schema: SCHEMA_VERSION, verdict, commands, findings: nothing.into_iter().collect() }
}
