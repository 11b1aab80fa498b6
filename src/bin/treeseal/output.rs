//! Chooses a format, prints a result in it, and turns the result into an exit status.

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use serde::Serialize;
use treeseal::text::ascii_json;
use treeseal::{Finding, Report};

use crate::failure::{Failure, Outcome};
use crate::render::{cyclonedx, sarif};

/// A command's result. Its `Serialize` form is what `--json` prints.
pub trait Document: Serialize {
    /// Whether the exit status is 0.
    fn passed(&self) -> bool;

    fn findings(&self) -> Vec<&Finding>;

    /// The verifications that it holds, if it is about installed packages.
    fn reports(&self) -> Option<Vec<&Report>> {
        None
    }

    /// The seal file that they were compared with.
    fn seal(&self) -> Option<&Path> {
        None
    }

    /// Writes it for a person. Untrusted text goes through `printable`.
    fn human(&self, out: &mut dyn Write) -> io::Result<()>;
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// How to print the result
    #[arg(long, value_enum, default_value = "human")]
    format: Format,

    /// The same as `--format json`
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Human,
    Json,
    /// The findings, as SARIF 2.1.0
    Sarif,
    /// The covered packages, as CycloneDX 1.6
    Cyclonedx,
}

impl OutputFlags {
    pub fn is_human(&self) -> bool {
        !self.json && matches!(self.format, Format::Human)
    }

    pub fn emit(&self, document: &impl Document) -> Outcome {
        match if self.json { Format::Json } else { self.format } {
            Format::Human => print(|out| document.human(out))?,
            Format::Json => print_json(document)?,
            Format::Sarif => print_json(&sarif::log(document))?,
            Format::Cyclonedx => {
                let reports = document.reports();
                let reports =
                    reports.ok_or_else(|| Failure::new("this command lists no packages for CycloneDX"))?;
                print_json(&cyclonedx::bom(&reports))?;
            }
        }
        Ok(ExitCode::from(u8::from(!document.passed())))
    }
}

pub fn print_json(value: &impl Serialize) -> Result<(), Failure> {
    let json = serde_json::to_string_pretty(value).map_err(Failure::new)?;
    print(|out| writeln!(out, "{}", ascii_json(&json)))
}

/// Writes to standard output, in colour on a terminal. A reader that leaves early changes no verdict.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let choice = anstream::AutoStream::choice(&io::stdout());
    let buffered: Box<dyn Write> = Box::new(BufWriter::with_capacity(64 * 1024, io::stdout().lock()));
    let mut out = anstream::AutoStream::new(buffered, choice);
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::new(format!("standard output cannot be written: {error}")))
        }
        _ => Ok(()),
    }
}
