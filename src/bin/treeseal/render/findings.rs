//! Findings, for a person.

use std::io::{self, Write};

use treeseal::Finding;
use treeseal::text::printable;

use super::style::{BAD, FAINT, STRONG, count, paint};

/// Enough of one code to show the pattern. `--json` has more.
const SHOWN_PER_CODE: usize = 10;

/// Writes each finding with its remedy. `findings` is sorted by code; `omitted` more were not kept.
pub fn write(out: &mut dyn Write, findings: &[Finding], omitted: u64) -> io::Result<()> {
    let mut hidden = omitted;
    for same_code in findings.chunk_by(|a, b| a.code == b.code) {
        let shown = &same_code[..same_code.len().min(SHOWN_PER_CODE)];
        hidden += (same_code.len() - shown.len()) as u64;
        for same_help in shown.chunk_by(|a, b| a.help == b.help) {
            writeln!(out)?;
            for Finding { code, path, message, .. } in same_help {
                writeln!(out, "{} {}", paint(BAD, code), paint(STRONG, printable(path)))?;
                writeln!(out, "  {}", printable(message))?;
            }
            writeln!(out, "  {} {}", paint(FAINT, "help:"), printable(&same_help[0].help))?;
        }
    }
    if hidden > 0 {
        writeln!(
            out,
            "\n{} not shown. `--json` lists up to 100 of each code.",
            count(hidden, "more finding")
        )?;
    }
    Ok(())
}
