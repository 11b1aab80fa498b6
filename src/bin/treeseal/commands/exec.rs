//! `treeseal exec`

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitCode;

use treeseal::text::printable;
use treeseal::{Start, Started};

use crate::failure::{Failure, Outcome};
use crate::flags::{RequestFlags, open_seal};
use crate::output::Document;

const REFUSED: u8 = 126;

/// Verify a command, then become it
#[derive(clap::Args)]
pub struct Args {
    /// A name on PATH, or a path
    command: String,
    /// The command's own arguments
    #[arg(last = true)]
    args: Vec<OsString>,
    /// Start the command only if its install matches this seal
    #[arg(long, value_name = "FILE")]
    seal: Option<PathBuf>,
    /// Name each module that the load guard keeps out, on standard error
    #[arg(long)]
    trace_guard: bool,
    #[command(flatten)]
    request: RequestFlags,
}

impl Args {
    pub fn run(self) -> Outcome {
        let seal = self.seal.as_deref().map(open_seal).transpose()?;
        let mut request = match &seal {
            Some(seal) => self.request.sealed_request(seal, Some(&self.command))?,
            None => self.request.request(&self.command)?,
        };
        request.trace_guard = self.trace_guard;
        let mut stderr = anstream::stderr();
        let started = treeseal::start(&request, &Start { seal: seal.as_ref(), require_approval: false });
        if let Ok(Started { followed: Some(version), .. }) = &started {
            let _ = writeln!(stderr, "treeseal: approved the update to {}", printable(version));
        }
        let verdict = started.map(|started| started.verified);
        for notice in verdict.iter().flat_map(treeseal::Verified::notices) {
            let _ = writeln!(stderr, "treeseal: {notice}");
        }
        let handoff = match verdict.and_then(|verified| verified.handoff()) {
            Ok(handoff) => handoff,
            Err(refusal) => {
                let _ = refusal.report().human(&mut stderr);
                return Ok(ExitCode::from(REFUSED));
            }
        };
        if !handoff.removed.is_empty() {
            let _ = writeln!(stderr, "treeseal: removed {}", printable(&handoff.removed.join(", ")));
        }
        let error = handoff.command().args(self.args).exec();
        Err(Failure::file(handoff.program.as_ref(), format!("cannot be started: {error}")))
    }
}
