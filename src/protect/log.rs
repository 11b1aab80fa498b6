//! The log of starts: one JSON line each, in two files of bounded size.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::launcher::Launcher;
use super::write::ProtectError;
use crate::model::code::Code;
use crate::model::digest::Digest;
use crate::model::report::{Report, Verdict};
use crate::model::request::Request;
use crate::model::text::{ascii_json, clipped};
use crate::platform::{self, Stamp};

/// About five thousand starts.
const MAX_BYTES: u64 = 1 << 20;
/// A manifest chooses the version, and could otherwise flush the log with one line.
const MAX_VERSION_CHARS: usize = 128;

#[derive(Serialize)]
struct Line<'a> {
    time: String,
    command: &'a str,
    version: Option<String>,
    digest: Option<Digest>,
    verdict: Verdict,
    /// A launcher that monitors starts what it refuses.
    started: bool,
    codes: Vec<Code>,
}

/// Adds a line to the user's log. `report` is missing if the launcher could not get as far as one.
///
/// # Errors
/// If the log cannot be written. That is no reason to hold up the start.
pub fn log_start(launcher: &Launcher, report: Option<&Report>, here: &Request) -> Result<(), ProtectError> {
    let verdict = report.map_or(Verdict::Refused, |report| report.verdict);
    let mut codes: Vec<_> = report.iter().flat_map(|it| &it.findings).map(|finding| finding.code).collect();
    codes.dedup();
    let version = report.and_then(|report| report.packages.first()?.version.as_deref());
    let line = Line {
        time: now(),
        command: crate::model::path::basename(launcher.command()),
        version: version.map(|version| clipped(version, MAX_VERSION_CHARS)),
        digest: report.and_then(|report| report.digest),
        verdict,
        started: verdict == Verdict::Verified || launcher.monitors(),
        codes,
    };
    let path = location(here).ok_or_else(|| ProtectError::new("HOME", "is not an absolute path"))?;
    let write = || append(&path, &format!("{}\n", ascii_json(&serde_json::to_string(&line)?)));
    write().map_err(ProtectError::at(&path))
}

fn location(here: &Request) -> Option<PathBuf> {
    let chosen = here.var("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let state = chosen.or_else(|| Some(crate::resolve::launcher::home(here)?.join(".local/state")))?;
    Some(state.join("treeseal/starts.jsonl"))
}

/// RFC 3339, to the second.
fn now() -> String {
    let Ok(now) = tz::UtcDateTime::now() else { return String::new() };
    let (year, month, day) = (now.year(), now.month(), now.month_day());
    format!("{year:04}-{month:02}-{day:02}T{:02}:{:02}:{:02}Z", now.hour(), now.minute(), now.second())
}

/// One appending write keeps the lines of several processes apart, so none of them ever waits.
fn append(path: &Path, line: &str) -> io::Result<()> {
    let mut file = platform::open_to_append(path).or_else(|_| {
        platform::create_folders(&path.with_file_name(""))?;
        platform::open_to_append(path)
    })?;
    file.write_all(line.as_bytes())?;
    let stamp = Stamp::of_file(&file)?;
    // Two that both found it full must not both move it: the second would replace it with the new one.
    let is_current = || Stamp::of_path(path).is_ok_and(|now| now.is_same_object(&stamp));
    if stamp.size >= MAX_BYTES && platform::try_lock(&file) && is_current() {
        std::fs::rename(path, path.with_extension("1.jsonl"))?;
    }
    Ok(())
}
