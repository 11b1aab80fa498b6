//! An audit, for a person: one row a command.

use std::io::{self, Write};

use treeseal::report::Verdict;
use treeseal::text::printable;
use treeseal::{Audit, Finding, Report};

use super::findings;
use super::style::{BAD, FAINT, GOOD, NOTICE, paint, size};
use crate::output::Document;

const HEADINGS: [&str; 6] = ["COMMAND", "PACKAGE", "VERSION", "SIZE", "VERDICT", "REASON"];
const VERDICT_COLUMN: usize = 4;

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
        let rows: Vec<[String; 6]> = self.commands.iter().map(|it| row(&it.report)).collect();
        let widths: [usize; 6] = std::array::from_fn(|at| {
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

        let mut notes = Vec::new();
        for command in &self.commands {
            let name = printable(&command.report.command);
            let shadows =
                |path: &String| format!("{name} shadows {}, which was not verified", printable(path));
            notes.extend(command.shadowed.iter().map(shadows));
        }
        if !self.passed() {
            notes.push("`treeseal verify COMMAND` shows every reason for a refusal, with its remedy".into());
        }
        if !notes.is_empty() {
            writeln!(out)?;
        }
        notes.iter().try_for_each(|note| writeln!(out, "{} {note}", paint(NOTICE, "note:")))
    }
}

fn row(report: &Report) -> [String; 6] {
    let owner = report.packages.first().filter(|_| !report.matched_by_name_only);
    let or_dash = |text: Option<&str>| printable(text.unwrap_or("-"));
    let native = report.matched_by_name_only.then_some("(matched by name alone)");
    [
        printable(&report.command),
        or_dash(owner.and_then(|owner| owner.name.as_deref()).or(native)),
        or_dash(owner.and_then(|owner| owner.version.as_deref())),
        or_dash((report.file_count > 0).then(|| size(report.total_bytes)).as_deref()),
        if report.passed() { "verified" } else { "refused" }.into(),
        report.findings.first().map(|finding| finding.code.to_string()).unwrap_or_default(),
    ]
}
