//! `treeseal seal`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use treeseal::trust::with_entries;
use treeseal::{Code, Refusal, Request, Seal, Verified};

use crate::failure::{Failure, Outcome};
use crate::flags::RequestFlags;
use crate::output::{self, Document, OutputFlags};
use crate::progress;

/// Record a verified install or a folder in a file, to check it against later
#[derive(clap::Args)]
pub struct Args {
    /// A name on PATH, the path of a command, or a folder
    command: String,
    /// The seal to write, or `-` for standard output. Only a seal or an empty file is replaced
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    file: PathBuf,
    #[command(flatten)]
    request: RequestFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    pub fn run(self) -> Outcome {
        let request = self.request.request(&self.command)?;
        if self.file.as_os_str() == "-" {
            return self.print(&request);
        }
        let verified = match progress::watch(&request.progress, || verify(&request)) {
            Ok(verified) => verified,
            Err(refusal) => return self.output.emit(refusal.report()),
        };
        if is_covered(&self.file, &verified) {
            return Err(Failure::file(
                &self.file,
                "is part of what was verified, so writing it would change that",
            ));
        }
        Seal::of(&verified).save(&self.file).map_err(|error| Failure::file(&self.file, error))?;
        self.output.emit(verified.report())
    }

    /// Standard output gets the seal or nothing, so the report goes to standard error.
    fn print(&self, request: &Request) -> Outcome {
        if !self.output.is_human() {
            return Err(Failure::new(
                "`-o -` takes standard output for the seal, so there is none for a report",
            ));
        }
        let verdict = progress::watch(&request.progress, || verify(request));
        if let Ok(verified) = &verdict {
            output::print(|out| Seal::of(verified).write(out))?;
        }
        let _ =
            verdict.as_ref().map_or_else(Refusal::report, Verified::report).human(&mut anstream::stderr());
        Ok(ExitCode::from(u8::from(verdict.is_err())))
    }
}

/// A bare name is a folder only if no command has it, so that the working folder cannot stand in for one.
fn verify(request: &Request) -> Result<Verified, Refusal> {
    match treeseal::verify_ignoring_approvals(&with_entries(request)?) {
        Err(refusal)
            if refusal.findings()[0].code == Code::CommandNotFound
                && refusal.report().chain.is_empty()
                && Path::new(&request.command).is_dir() =>
        {
            treeseal::verify_folder(request)
        }
        verdict => verdict?.unpack(),
    }
}

fn is_covered(file: &Path, verified: &Verified) -> bool {
    let folder = || std::path::absolute(file).ok()?.parent()?.canonicalize().ok();
    file.canonicalize().ok().or_else(folder).is_some_and(|real| verified.covers(&real))
}
