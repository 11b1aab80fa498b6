//! Findings as a SARIF 2.1.0 log, with all that GitHub's code scanning requires.

mod place;

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, json};
use treeseal::report::{Changes, PackageChange, Release};
use treeseal::text::printable;
use treeseal::{Code, Finding, Report};

use self::place::{Artifact, Line, Record};
use super::changes::word;
use crate::output::Document;

/// How many of a package's differing files a message names.
const NAMED_FILES: usize = 10;

/// One result, before it is written.
struct Alert<'a> {
    finding: &'a Finding,
    /// What it is about, in words that stay the same from run to run and from machine to machine.
    subject: String,
    text: String,
    line: Option<Line>,
}

pub fn log(document: &impl Document) -> Value {
    let reports = document.reports().unwrap_or_default();
    let findings = document.findings();
    let record = |report: &&Report| {
        let file = document.seal().or(report.approval_file.as_deref().map(Path::new));
        file.filter(|_| !findings.is_empty()).and_then(Record::open)
    };
    let records: Vec<_> = reports.iter().map(record).collect();

    let (mut results, mut seen) = (Vec::new(), HashMap::new());
    for finding in findings {
        let holds = |report: &&Report| report.findings.iter().any(|it| std::ptr::eq(it, finding));
        let origin = reports.iter().position(holds).or((reports.len() == 1).then_some(0));
        let (report, record) = (origin.map(|at| reports[at]), origin.and_then(|at| records[at].as_ref()));
        let command = report.and_then(|report| report.command.rsplit('/').next()).unwrap_or_default();

        let changes = report.and_then(|report| changes_behind(finding, report));
        let alerts = match changes {
            Some(changes) => differences(finding, command, changes, record),
            None => vec![whole(finding, report, record)],
        };
        for alert in alerts {
            let identity = json!([finding.code, command, alert.subject]).to_string();
            let hash = blake3::hash(identity.as_bytes()).to_hex();
            let repeat = seen.entry(identity).and_modify(|count| *count += 1).or_insert(1);
            results.push(result(&alert, record, &format!("{}:{repeat}", &hash[..32])));
        }
    }

    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "treeseal",
                "version": env!("CARGO_PKG_VERSION"),
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": Code::ALL.iter().map(|code| rule(*code)).collect::<Value>(),
            }},
            "results": results,
        }],
    })
}

fn rule(code: Code) -> Value {
    let rule = code.rule();
    json!({
        "id": rule.code,
        "shortDescription": { "text": rule.summary },
        "fullDescription": { "text": rule.reason },
        "help": { "text": rule.remedy },
        "defaultConfiguration": { "level": "error" },
        "properties": { "tags": ["security"], "security-severity": severity(code) },
    })
}

/// Code scanning calls 7 to 8.9 high, 4 to 6.9 medium, and less low.
fn severity(code: Code) -> &'static str {
    match code {
        // The bytes are not those that somebody vouched for.
        Code::SealMismatch
        | Code::BadSignature
        | Code::NotApproved
        | Code::DamagedApproval
        | Code::UnpublishedContent => "8.0",
        // Nothing was learnt about the install, good or bad.
        Code::NoDeclaration
        | Code::CommandNotFound
        | Code::NotUnpacked
        | Code::Cancelled
        | Code::PluginPackage
        | Code::PluginCompat
        | Code::IncompatibleHost
        | Code::PluginManifest
        | Code::PluginBackend => "3.0",
        // Code that nobody has hashed could run.
        _ => "6.0",
    }
}

fn whole<'a>(finding: &'a Finding, report: Option<&Report>, record: Option<&Record>) -> Alert<'a> {
    let owner = report.and_then(|report| report.packages.first());
    let inner = owner.and_then(|owner| Path::new(&finding.path).strip_prefix(&owner.path).ok()?.to_str());
    Alert {
        finding,
        subject: inner.unwrap_or(&finding.path).to_owned(),
        text: format!("{} {}", finding.path, finding.message),
        line: record.map(|record| record.keyword("command")),
    }
}

/// A runtime is approved apart from the install, so a mismatch at one of its files has no list of changes.
fn changes_behind<'a>(finding: &Finding, report: &'a Report) -> Option<&'a Changes> {
    let mut runtime = report.runtime.interpreter.iter().chain(&report.runtime.libraries);
    let of_install = finding.code == Code::SealMismatch && runtime.all(|file| file.path != finding.path);
    report.changes.as_ref().filter(|changes| of_install && !changes.is_empty())
}

/// A mismatch is one alert for each package or property that differs, so that each can be settled alone.
fn differences<'a>(
    finding: &'a Finding,
    command: &str,
    changes: &Changes,
    record: Option<&Record>,
) -> Vec<Alert<'a>> {
    let packages = changes.packages.iter().map(|package| Alert {
        finding,
        subject: json!([package.root, package.folder]).to_string(),
        text: format!("{command}: {}", describe(package)),
        line: record.map(|record| record.package(package)),
    });
    let properties = changes.properties.iter().map(|property| {
        let [old, new] = [&property.old, &property.new].map(|value| value.as_deref().unwrap_or("none"));
        Alert {
            finding,
            subject: property.name.clone(),
            text: format!("{command}: {} was {old}, and is now {new}", property.name),
            line: record.map(|record| record.keyword(&property.name)),
        }
    });
    packages.chain(properties).collect()
}

fn describe(package: &PackageChange) -> String {
    let named = |Release { name, version }: &Release| {
        let name = name.as_deref().unwrap_or("a package with no name");
        version.as_ref().map_or_else(|| name.to_owned(), |version| format!("{name} {version}"))
    };
    let headline = match (package.old.as_ref().map(named), package.new.as_ref().map(named)) {
        (None, None) => "files outside any package differ".to_owned(),
        (None, Some(new)) => format!("{new} was added"),
        (Some(old), None) => format!("{old} was removed"),
        (Some(old), Some(new)) if old == new => format!("{old} changed without a new version"),
        (Some(old), Some(new)) => format!("{old} is now {new}"),
    };
    let files =
        package.files.iter().take(NAMED_FILES).map(|file| format!("{} {}", word(file.change), file.path));
    let rest = package.files.len().checked_sub(NAMED_FILES).filter(|rest| *rest > 0);
    let files = files.chain(rest.map(|rest| format!("and {rest} more"))).collect();
    let lists: [(&str, Vec<String>); 3] = [
        ("Files", files),
        ("New native files", package.new_native_files.iter().take(NAMED_FILES).cloned().collect()),
        ("New install scripts", package.new_install_scripts.keys().cloned().collect()),
    ];
    let lists = lists.iter().filter(|(_, items)| !items.is_empty());
    lists.fold(headline, |text, (title, items)| format!("{text}. {title}: {}", items.join(", ")))
}

fn result(Alert { finding, text, line, .. }: &Alert, record: Option<&Record>, fingerprint: &str) -> Value {
    // In a SARIF message, brackets make a link and braces a placeholder.
    let text = printable(&format!("{text}. {}", finding.help));
    let text = text.replace('[', r"\[").replace(']', r"\]").replace('{', "{{").replace('}', "}}");
    let installed = Artifact::at(Path::new(&finding.path)).location(Line::START);
    let (primary, related) = match record.zip(*line) {
        Some((record, line)) => (record.artifact.location(line), vec![installed]),
        None => (installed, Vec::new()),
    };
    json!({
        "ruleId": finding.code,
        "ruleIndex": Code::ALL.iter().position(|code| *code == finding.code),
        "level": "error",
        "message": { "text": text },
        "locations": [primary],
        "relatedLocations": related,
        // Code scanning reads no other key.
        "partialFingerprints": { "primaryLocationLineHash": fingerprint },
    })
}
