//! `treeseal seal`

use std::path::{Path, PathBuf};

use treeseal::{Report, Seal};

use crate::failure::{Failure, Outcome};
use crate::flags::RequestFlags;
use crate::output::OutputFlags;
use crate::progress;

/// Record a verified install in a file, to check it against later
#[derive(clap::Args)]
pub struct Args {
    /// A name on PATH, or a path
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
        let verified = match progress::watch(&request.progress, || treeseal::verify(&request)) {
            Ok(verified) => verified,
            Err(refusal) => return self.output.emit(refusal.report()),
        };
        if is_covered(&self.file, verified.report()) {
            return Err(Failure::file(
                &self.file,
                "is part of what was verified, so writing it would change that",
            ));
        }
        Seal::of(&verified).save(&self.file).map_err(|error| Failure::file(&self.file, error))?;
        self.output.emit(verified.report())
    }
}

fn is_covered(file: &Path, report: &Report) -> bool {
    let folder = || std::path::absolute(file).ok()?.parent()?.canonicalize().ok();
    let Some(real) = file.canonicalize().ok().or_else(folder) else { return false };
    let steps = report.chain.iter().map(|step| &step.path);
    steps.chain(report.packages.iter().map(|package| &package.path)).any(|covered| real.starts_with(covered))
}
