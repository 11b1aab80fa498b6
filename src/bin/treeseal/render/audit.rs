//! An audit, for a person: one row a command.

use std::io::{self, Write};

use treeseal::report::{Approval, Verdict};
use treeseal::text::printable;
use treeseal::{Audit, Audited, Finding, Report};

use super::findings;
use super::style::{BAD, FAINT, GOOD, NOTICE, paint, size};
use crate::output::Document;

const HEADINGS: [&str; 8] =
    ["COMMAND", "PACKAGE", "VERSION", "SIZE", "APPROVAL", "LAUNCHER", "VERDICT", "REASON"];
const VERDICT_COLUMN: usize = 6;

/// A wider cell is shown whole, but does not widen the other rows.
const MAX_PADDING: usize = 120;

impl Document for Audit {
    fn passed(&self) -> bool {
        self.verdict == Verdict::Verified
    }

    fn findings(&self) -> Vec<&Finding> {
        self.commands.iter().flat_map(|it| &it.report.findings).chain(&self.findings).collect()
    }

    fn reports(&self) -> Option<Vec<&Report>> {
        Some(self.commands.iter().map(|it| &it.report).collect())
    }

    fn human(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.commands.is_empty() {
            writeln!(out, "{} nothing was found to audit", paint(BAD, "refused:"))?;
            return findings::write(out, &self.findings, 0);
        }
        let rows: Vec<[String; 8]> = self.commands.iter().map(row).collect();
        let widths: [usize; 8] = std::array::from_fn(|at| {
            let cells = rows.iter().map(|row| row[at].chars().count());
            cells.fold(HEADINGS[at].len(), usize::max).min(MAX_PADDING)
        });
        let padded = |at: usize, cell: &str| format!("{cell:0$}", widths[at]);

        let headings: Vec<_> = HEADINGS.iter().enumerate().map(|(at, cell)| padded(at, cell)).collect();
        writeln!(out, "{}", paint(FAINT, headings.join("  ").trim_end()))?;
        for (row, command) in rows.iter().zip(&self.commands) {
            let mut cells: Vec<_> = row.iter().enumerate().map(|(at, cell)| padded(at, cell)).collect();
            cells[VERDICT_COLUMN] =
                paint(if command.report.passed() { GOOD } else { BAD }, &cells[VERDICT_COLUMN]);
            writeln!(out, "{}", cells.join("  ").trim_end())?;
        }

        let notes = notes(self);
        if !notes.is_empty() {
            writeln!(out)?;
        }
        notes.iter().try_for_each(|note| writeln!(out, "{} {note}", paint(NOTICE, "note:")))
    }
}

/// What the table has no room for. It ends with what to do.
fn notes(audit: &Audit) -> Vec<String> {
    let mut notes = Vec::new();
    for Audited { report, name, shadowed, .. } in &audit.commands {
        let (is_direct, name) = (*name == report.command, printable(name));
        notes.extend(shadowed.iter().map(|path| printable(path)).map(|path| match is_direct {
            true => format!("{name} shadows {path}, which was not verified"),
            false => {
                format!("{name} was verified at {}, and not at {path} on PATH", printable(&report.command))
            }
        }));
    }
    let named = |chosen: fn(&Audited) -> bool| {
        let names =
            Vec::from_iter(audit.commands.iter().filter(|it| chosen(it)).map(|it| printable(&it.name)));
        (!names.is_empty()).then(|| names.join(", "))
    };
    let rewritable = named(|it| it.approval_rewritable);
    notes.extend(rewritable.map(|names| format!("this user could rewrite the approval of {names}")));
    let outdated =
        named(|it| it.launcher.as_ref().is_some_and(|it| it.written_by != env!("CARGO_PKG_VERSION")));
    notes.extend(outdated.map(|names| {
        format!("another release of treeseal starts {names}, until you run `treeseal protect`")
    }));
    notes.extend(audit.commands.iter().filter_map(|it| {
        let folder = printable(it.launcher.as_ref()?.other_trust.as_ref()?);
        Some(format!("the launcher of {} holds to another trust folder, {folder}", printable(&it.name)))
    }));
    let unapproved = named(|it| it.report.passed() && it.report.approval == Some(Approval::None));
    notes.extend(
        unapproved
            .map(|names| format!("an edit to {names} would go unnoticed until you run `treeseal approve`")),
    );
    if !audit.passed() {
        notes.push("`treeseal verify COMMAND` shows every reason for a refusal".into());
    }
    for Audited { report, name, .. } in &audit.commands {
        notes.extend(report.findings.first().map(|Finding { path, message, help, .. }| {
            format!("{}: {}: {}. {}", printable(name), printable(path), printable(message), printable(help))
        }));
    }
    notes
}

fn row(Audited { report, name, launcher, .. }: &Audited) -> [String; 8] {
    let owner = report.packages.first().filter(|_| !report.matched_by_name_only);
    let or_dash = |text: Option<&str>| printable(text.unwrap_or("-"));
    let native = report.matched_by_name_only.then_some("(matched by name alone)");
    [
        printable(name),
        or_dash(owner.and_then(|owner| owner.name.as_deref()).or(native)),
        or_dash(owner.and_then(|owner| owner.version.as_deref())),
        or_dash((report.file_count > 0).then(|| size(report.total_bytes)).as_deref()),
        match report.approval {
            Some(Approval::Approved) => "approved",
            Some(Approval::Changed) => "changed",
            _ => "none",
        }
        .into(),
        launcher
            .as_ref()
            .map_or("none", |it| if it.enforcing { "enforcing" } else { "not enforcing" })
            .into(),
        if report.passed() { "verified" } else { "refused" }.into(),
        report.findings.first().map(|finding| finding.code.to_string()).unwrap_or_default(),
    ]
}
