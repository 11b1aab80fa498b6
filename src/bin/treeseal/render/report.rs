//! One verification, for a person: the verdict, the chain, what is covered, and the findings.

use std::io::{self, Write};

use treeseal::report::{Approval, Kind, Role, Verdict};
use treeseal::text::printable;
use treeseal::{Finding, Report};

use super::changes::{self, Detail};
use super::findings;
use super::style::{FAINT, STRONG, count, paint, release, size, verdict};
use crate::output::Document;

impl Document for Report {
    fn passed(&self) -> bool {
        self.verdict == Verdict::Verified
    }

    fn findings(&self) -> Vec<&Finding> {
        self.findings.iter().collect()
    }

    fn reports(&self) -> Option<Vec<&Report>> {
        Some(vec![self])
    }

    fn human(&self, out: &mut dyn Write) -> io::Result<()> {
        write(out, self, Detail::default())
    }
}

pub fn write(out: &mut dyn Write, report: &Report, detail: Detail) -> io::Result<()> {
    headline(out, report)?;
    let rows = rows(report);
    if !rows.is_empty() {
        writeln!(out)?;
    }
    for (label, value) in rows {
        writeln!(out, "  {} {value}", paint(FAINT, format_args!("{label:12}")))?;
    }
    if let Some(changes) = &report.changes {
        changes::write(out, changes, detail)?;
    }
    findings::write(out, &report.findings, report.omitted_findings)
}

/// The verdict, the command and its package, on one line.
pub fn headline(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    write!(out, "{} {}", verdict(report.passed()), paint(STRONG, printable(&report.command)))?;
    match (report.kind, report.packages.first()) {
        _ if report.matched_by_name_only => writeln!(out, ": a native executable, matched by its name alone"),
        (Some(Kind::Folder), _) => writeln!(out, ": a folder"),
        (_, Some(owner)) => writeln!(out, ": {}", release(owner.name.as_deref(), owner.version.as_deref())),
        _ => writeln!(out),
    }
}

fn rows(report: &Report) -> Vec<(&'static str, String)> {
    let mut rows = Vec::new();
    for step in &report.chain {
        let label = match step.role {
            Role::Command => "command",
            Role::Shim => "shim",
            Role::Entrypoint => "entrypoint",
            Role::Owner => "owner",
            Role::Interpreter => "interpreter",
            _ => "link",
        };
        rows.push((label, printable(&step.path)));
    }
    rows.extend(report.folders.iter().map(|folder| ("folder", printable(folder))));
    let runtime = &report.runtime;
    if !runtime.libraries.is_empty() || !runtime.system_libraries.is_empty() {
        let system = printable(&runtime.system_libraries.join(", "));
        let system = if system.is_empty() { system } else { format!("; left to the system: {system}") };
        rows.push(("libraries", format!("{} hashed{system}", runtime.libraries.len())));
    }
    rows.extend(
        runtime.allow_load.iter().map(|folder| ("also loads", format!("{}, unhashed", printable(folder)))),
    );
    if report.file_count > 0 {
        rows.push(("covers", coverage(report)));
    }
    if report.passed() && report.changes.is_some() {
        rows.push(("seal", "matches".into()));
    }
    rows.extend(report.widened.iter().map(|it| ("widened", format!("by {it}"))));
    rows.extend(report.ignored.iter().map(|it| ("ignored", format!("{it}, a relative path; seal again"))));
    if report.approval == Some(Approval::Approved) {
        rows.extend(report.approval_file.iter().map(|file| ("approval", printable(file))));
    }
    rows.extend(report.digest.map(|digest| ("digest", digest.to_string())));
    rows.extend(report.fingerprint.map(|fingerprint| ("fingerprint", fingerprint.to_string())));
    rows
}

fn coverage(report: &Report) -> String {
    let scripts: usize = report.packages.iter().map(|package| package.install_scripts.len()).sum();
    let mut parts = vec![count(report.file_count, "file"), size(report.total_bytes)];
    if report.kind != Some(Kind::Native) || !report.folders.is_empty() {
        let counts = [
            (report.packages.len(), "package"),
            (report.native_files.len(), "native file"),
            (scripts, "install script"),
        ];
        parts.extend(
            counts.into_iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun)),
        );
    }
    parts.join(", ")
}
