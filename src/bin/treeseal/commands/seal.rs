//! `treeseal seal`

use std::path::{Path, PathBuf};

use treeseal::{Code, Refusal, Request, Seal, Verified};

use crate::failure::{Failure, Outcome};
use crate::flags::RequestFlags;
use crate::output::OutputFlags;
use crate::progress;

/// Record a verified install or a folder in a file, to check it against later
#[derive(clap::Args)]
pub struct Args {
    /// A name on PATH, the path of a command, or a folder
    command: String,
    /// The seal to write. A refusal or a failure leaves what is there untouched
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
}

/// A bare name is a folder only if no command has it, so that the working folder cannot stand in for one.
fn verify(request: &Request) -> Result<Verified, Refusal> {
    match treeseal::verify(request) {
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
