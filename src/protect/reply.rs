//! Gets a refusal into the reply that a host shows its user.
//!
//! OpenClaw shows the start of a failed command's standard error, except when it talks to the command
//! in streamed JSON, as to Claude Code. There it reports only a broken pipe, unless the reason comes as the turn's result.

use std::ffi::OsString;
use std::io::{self, BufRead, Read, Write};

use serde::Deserialize;
use serde_json::json;

use super::launcher::Launcher;
use crate::model::finding::Finding;
use crate::model::path;
use crate::model::report::Report;
use crate::model::text::printable;

/// A turn's message holds the prompt and its images.
const MAX_INPUT_BYTES: u64 = 64 << 20;

#[derive(Deserialize)]
struct Message {
    r#type: String,
    request_id: Option<String>,
}

impl Launcher {
    /// For a host, a refusal in one line, to go before the report: a chat shows only the first 240 characters.
    pub fn headline(&self, report: &Report) -> Option<String> {
        let Finding { code, path, message, help } = report.findings.first().filter(|_| self.for_host)?;
        let inside = report.packages.first().and_then(|owner| path::within(&owner.path, path));
        let file = inside.filter(|it| !it.is_empty()).unwrap_or(path::basename(path));
        Some(printable(&format!(
            "treeseal refused {}: [{code}] {file} {message}. {help}",
            path::basename(self.command())
        )))
    }

    /// Whether it was written for a host, and these arguments ask for streamed JSON.
    pub fn answers_in_stream(&self, args: &[OsString]) -> bool {
        self.for_host && args.windows(2).any(|pair| pair == ["--input-format", "stream-json"])
    }
}

/// Agrees to the host's opening requests, and fails its first turn with `reason`.
///
/// # Errors
/// If the host says something else, or has gone.
pub fn fail_turn(reason: &str, input: impl BufRead, mut output: impl Write) -> io::Result<()> {
    for message in serde_json::Deserializer::from_reader(Read::take(input, MAX_INPUT_BYTES)).into_iter() {
        let Message { r#type, request_id } = message?;
        if r#type != "control_request" {
            break;
        }
        let response = json!({ "subtype": "success", "request_id": request_id, "response": {} });
        writeln!(output, "{}", json!({ "type": "control_response", "response": response }))?;
        output.flush()?;
    }
    let result = json!({ "type": "result", "subtype": "error_during_execution", "is_error": true, "result": reason, "errors": [reason] });
    writeln!(output, "{result}")?;
    output.flush()
}
