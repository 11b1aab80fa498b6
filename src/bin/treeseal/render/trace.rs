//! What a traced command ran, for a person.

use std::io::{self, Write};

use treeseal::text::printable;
use treeseal::trace::Trace;

use super::style::{BAD, FAINT, GOOD, count, paint};

pub fn write(out: &mut dyn Write, trace: &Trace) -> io::Result<()> {
    let found = match trace.outside.len() {
        0 => paint(GOOD, "no code"),
        files => paint(BAD, count(files, "file")),
    };
    let ended = trace.exit_code.map_or("was ended by a signal".into(), |code| format!("exited with {code}"));
    writeln!(out, "\n{} ran {found} from outside what was hashed; it {ended}", printable(&trace.command))?;
    for file in &trace.outside {
        writeln!(out, "  {}  {}", paint(FAINT, format!("{:7}", file.how)), printable(&file.path))?;
    }
    Ok(())
}
