//! `treeseal trace`

use std::ffi::OsString;
use std::io;
use std::process::{ExitCode, Stdio};
use std::sync::Arc;

use signal_hook::consts::{SIGINT, SIGQUIT};
use treeseal::trace::{TraceError, trace};

use crate::failure::{Failure, Outcome};
use crate::flags::RequestFlags;
use crate::output::{Document, print, print_json};
use crate::render;

/// Run a verified command under strace, and list the code that it ran from outside what was hashed
#[derive(clap::Args)]
pub struct Args {
    /// A name on PATH, or a path
    command: String,
    /// The command's own arguments
    #[arg(last = true)]
    args: Vec<OsString>,
    /// Print the result as JSON, and send the command's own output to standard error
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    request: RequestFlags,
}

impl Args {
    pub fn run(self) -> Outcome {
        let mut request = self.request.request(&self.command)?;
        request.trace_guard = true;
        let traced = treeseal::verify(&request).map_err(TraceError::from).and_then(|verified| {
            // The keys that end the command must not end its trace too.
            for signal in [SIGINT, SIGQUIT] {
                signal_hook::flag::register(signal, Arc::default())?;
            }
            trace(verified, &self.args, if self.json { io::stderr().into() } else { Stdio::inherit() })
        });
        match &traced {
            Ok(trace) if self.json => print_json(trace),
            Ok(trace) => print(|out| render::trace::write(out, trace)),
            Err(TraceError::Refused(refusal)) if self.json => print_json(refusal.report()),
            Err(TraceError::Refused(refusal)) => print(|out| refusal.report().human(out)),
            Err(error) => Err(Failure::new(error)),
        }?;
        Ok(ExitCode::from(u8::from(!traced.is_ok_and(|trace| trace.outside.is_empty()))))
    }
}
