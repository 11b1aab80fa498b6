//! `treeseal verify`

use crate::failure::Outcome;
use crate::flags::RequestFlags;
use crate::output::OutputFlags;
use crate::progress;

/// Say whether a command starts its declared package, and why not
#[derive(clap::Args)]
pub struct Args {
    /// A name on PATH, or a path
    command: String,
    #[command(flatten)]
    request: RequestFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    pub fn run(self) -> Outcome {
        let request = self.request.request(&self.command)?;
        match progress::watch(&request.progress, || treeseal::verify(&request)) {
            Ok(verified) => self.output.emit(verified.report()),
            Err(refusal) => self.output.emit(refusal.report()),
        }
    }
}
