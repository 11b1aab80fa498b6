//! `treeseal audit`

use crate::failure::Outcome;
use crate::flags::RequestFlags;
use crate::output::OutputFlags;
use crate::progress;

/// Verify several commands, and show one table
#[derive(clap::Args)]
pub struct Args {
    /// Names on PATH, or paths [default: every well-known or approved command on PATH]
    #[arg(value_name = "COMMAND")]
    commands: Vec<String>,
    #[command(flatten)]
    request: RequestFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    pub fn run(self) -> Outcome {
        let template = self.request.request("")?;
        self.output.emit(&progress::watch(&template.progress, || treeseal::audit(&self.commands, &template)))
    }
}
