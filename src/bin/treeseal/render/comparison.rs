//! A comparison with what was published, for a person.

use std::io::{self, Write};

use treeseal::compare::{Comparison, PackageComparison, Status, UncomparedFolder};
use treeseal::report::Verdict;
use treeseal::text::printable;
use treeseal::{Finding, Report};

use super::style::{FAINT, count, paint, release};
use super::{findings, report};
use crate::output::Document;

/// Enough rows of one kind to show the pattern. `--json` has them all.
const SHOWN: usize = 10;

impl Document for Comparison {
    fn passed(&self) -> bool {
        self.verdict == Verdict::Verified
    }

    fn findings(&self) -> Vec<&Finding> {
        self.findings.iter().collect()
    }

    fn reports(&self) -> Option<Vec<&Report>> {
        Some(vec![&self.report])
    }

    fn human(&self, out: &mut dyn Write) -> io::Result<()> {
        report::headline(out, &self.report)?;
        let with = |status| self.packages.iter().filter(move |package| package.status == status);
        let names = |status| with(status).map(name).collect();
        let files: u64 = with(Status::Identical).map(|package| package.file_count).sum();
        let identical = Some(with(Status::Identical).count()).filter(|packages| *packages > 0);
        let identical = identical.map(|it| format!("{}, {}", count(it, "package"), count(files, "file")));
        let different =
            with(Status::Different).map(|it| format!("{}: {}", name(it), count(it.changes.len(), "file")));
        let kinds: [(&str, Vec<String>); 9] = [
            ("as published", identical.into_iter().collect()),
            (
                "identical to",
                self.packages.iter().flat_map(|it| it.published_as.as_deref()).map(printable).collect(),
            ),
            ("script made", self.packages.iter().flat_map(copies).collect()),
            ("different", different.collect()),
            ("undeclared", names(Status::Undeclared)),
            ("uncompared", names(Status::Uncompared)),
            ("only hashed", self.folders.iter().map(folder).collect()),
            ("not used", self.unused_tarballs.iter().map(|path| printable(path)).collect()),
            ("digest", self.digest.iter().map(ToString::to_string).collect()),
        ];
        if kinds.iter().any(|(_, rows)| !rows.is_empty()) {
            writeln!(out)?;
        }
        for (label, rows) in kinds {
            let more = (rows.len() > SHOWN).then(|| format!("and {} more", rows.len() - SHOWN));
            for row in rows.into_iter().take(SHOWN).chain(more) {
                writeln!(out, "  {} {row}", paint(FAINT, format_args!("{label:12}")))?;
            }
        }
        findings::write(out, &self.findings, self.omitted_findings)
    }
}

fn name(package: &PackageComparison) -> String {
    release(package.name.as_deref(), package.version.as_deref())
}

fn folder(folder: &UncomparedFolder) -> String {
    format!("{}: {} that no tarball vouches for", printable(&folder.path), count(folder.file_count, "file"))
}

/// The files that an install script put in place.
fn copies(package: &PackageComparison) -> impl Iterator<Item = String> {
    package.allowances.iter().filter_map(|allowance| {
        let original = printable(allowance.original.as_ref()?);
        Some(format!("{} in {}, identical to {original}", printable(&allowance.path), name(package)))
    })
}
