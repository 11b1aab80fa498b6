//! `treeseal exec`

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use treeseal::text::printable;
use treeseal::{Handoff, Refusal, Start, StartError, Started};

use crate::failure::{Failure, Outcome};
use crate::flags::{RequestFlags, open_signed_seal};
use crate::output::Document;

pub const REFUSED: u8 = 126;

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
    /// Require the seal's `.sig` to be by a key in this `allowed_signers` file
    #[arg(long, value_name = "FILE", requires = "seal")]
    signers: Option<PathBuf>,
    /// Name each module that the load guard keeps out, on standard error
    #[arg(long)]
    trace_guard: bool,
    #[command(flatten)]
    request: RequestFlags,
}

impl Args {
    pub fn run(self) -> Outcome {
        let seal = self.seal.as_deref().map(|path| open_signed_seal(path, self.signers.as_deref()));
        let seal = match seal.transpose()?.transpose() {
            Ok(seal) => seal,
            Err(refusal) => return refuse(&refusal),
        };
        let mut request = match &seal {
            Some(seal) => self.request.sealed_request(seal, Some(&self.command))?,
            None => self.request.request(&self.command)?,
        };
        request.trace_guard = self.trace_guard;
        let started = treeseal::start(&request, &Start { seal: seal.as_ref(), require_approval: false });
        match started.inspect(announce).and_then(|started| started.verified.handoff()) {
            Ok(handoff) => start(&handoff, self.args),
            Err(refusal) => refuse(&refusal),
        }
    }
}

/// Says what the user may not expect of a start that passed.
pub fn announce(started: &Started) {
    let followed =
        started.followed.iter().map(|version| format!("approved the update to {}", printable(version)));
    for notice in followed.chain(started.verified.notices()) {
        let _ = writeln!(anstream::stderr(), "treeseal: {notice}");
    }
}

/// Becomes the command, and so returns only on failure.
pub fn start(handoff: &Handoff, args: Vec<OsString>) -> Outcome {
    if !handoff.removed.is_empty() {
        let _ = writeln!(anstream::stderr(), "treeseal: removed {}", printable(&handoff.removed.join(", ")));
    }
    match handoff.exec(args) {
        StartError::Refused(refusal) => refuse(&refusal),
        error => Err(Failure::file(handoff.program.as_ref(), error.to_string())),
    }
}

fn refuse(refusal: &Refusal) -> Outcome {
    let _ = refusal.report().human(&mut anstream::stderr());
    Ok(ExitCode::from(REFUSED))
}
