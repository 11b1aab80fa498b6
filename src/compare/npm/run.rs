//! One run of `npm`, within bounds on its time, its output and its files.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Child, ExitStatus};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde::Deserialize;

use crate::model::progress::Progress;
use crate::model::text::{clipped, grouped};
use crate::platform::Tethered;

/// `npm pack` lists every file in about 100 bytes, so this is room for more files than an install may have.
const MAX_PRINTED_BYTES: u64 = 64 << 20;

/// What is kept of each stream: room for the times of 100,000 releases.
const KEPT_BYTES: usize = 8 << 20;

/// How often the clock, the caller and the folder are looked at.
const TICK: Duration = Duration::from_millis(20);

/// A batch may take one part in so many of the deadline. The rest is for its packages one by one.
const BATCH_SHARE: u32 = 4;

/// Our code for a batch that took longer.
pub(super) const STALLED: &str = "stalled";

/// Why a run gave nothing, in the shape of npm's own `--json` errors.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Failed {
    /// npm's name for it, such as `E404`. Ours have none, but for [`STALLED`].
    pub code: String,
    pub summary: String,
}

impl Failed {
    pub(super) fn new(summary: impl Into<String>) -> Self {
        Self { code: String::new(), summary: summary.into() }
    }

    fn of(status: ExitStatus, [stdout, stderr]: &[Vec<u8>; 2]) -> Self {
        #[derive(Deserialize)]
        struct Reply {
            error: Failed,
        }
        let Self { code, summary } = match serde_json::from_slice(stdout) {
            Ok(Reply { error }) => error,
            Err(_) => Self::new(format!("{status}: {}", String::from_utf8_lossy(stderr).trim())),
        };
        let line = summary.lines().next().unwrap_or_default();
        Self { code, summary: clipped(line.trim_end_matches(['.', ':', ' ']), 300) }
    }
}

impl From<io::Error> for Failed {
    fn from(error: io::Error) -> Self {
        Self::new(format!("it could not be run: {error}"))
    }
}

/// What ends the runs of one request early.
#[derive(Clone, Copy)]
pub(super) struct Bounds<'a> {
    pub started: Instant,
    pub deadline: Duration,
    /// When this run began, if it is of several packages.
    pub batch_started: Option<Instant>,
    pub progress: &'a Progress,
    /// The most that one run may leave in its folder.
    pub max_bytes: u64,
}

impl Bounds<'_> {
    pub(super) fn for_batch(self) -> Self {
        Self { batch_started: Some(Instant::now()), ..self }
    }

    pub(super) fn proceed(&self) -> Result<(), Failed> {
        if self.progress.is_cancelled() {
            return Err(Failed::new("it was cancelled"));
        }
        if self.started.elapsed() >= self.deadline {
            return Err(Failed::new(format!("the deadline of {} s passed", self.deadline.as_secs_f64())));
        }
        if self.batch_started.is_some_and(|started| started.elapsed() >= self.deadline / BATCH_SHARE) {
            return Err(Failed { code: STALLED.into(), summary: "it stalled".into() });
        }
        Ok(())
    }

    /// Waits for a run that works in `folder`, and gives the start of its standard output.
    pub(super) fn watch(&self, mut npm: Tethered, folder: &Path) -> Result<Vec<u8>, Failed> {
        let chunks = listen(&mut npm.child)?;
        let (mut kept, mut printed) = ([Vec::new(), Vec::new()], 0);
        loop {
            self.proceed()?;
            within("printed", printed, MAX_PRINTED_BYTES)?;
            within("wrote", size(folder), self.max_bytes)?;
            let status = npm.child.try_wait()?;
            if status.is_some() {
                // What it left running would hold its output open.
                npm.end();
            }
            match (chunks.recv_timeout(TICK), status) {
                (Ok((stream, chunk)), _) => {
                    printed += chunk.len() as u64;
                    let room = KEPT_BYTES - kept[stream].len();
                    kept[stream].extend_from_slice(&chunk[..chunk.len().min(room)]);
                }
                (Err(RecvTimeoutError::Timeout), _) => {}
                (Err(RecvTimeoutError::Disconnected), None) => thread::sleep(TICK),
                (Err(_), Some(status)) if status.success() => return Ok(std::mem::take(&mut kept[0])),
                (Err(_), Some(status)) => return Err(Failed::of(status, &kept)),
            }
        }
    }
}

fn within(verb: &str, bytes: u64, limit: u64) -> Result<(), Failed> {
    if bytes > limit {
        Err(Failed::new(format!("it {verb} more than {} bytes", grouped(limit))))
    } else {
        Ok(())
    }
}

fn size(folder: &Path) -> u64 {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).fold(0, |sum, file| file.len().saturating_add(sum))
}

/// The chunks of standard output (0) and error (1). A child that prints faster than they are taken waits.
fn listen(child: &mut Child) -> io::Result<Receiver<(usize, Vec<u8>)>> {
    fn forward(stream: usize, mut pipe: impl Read, chunks: &SyncSender<(usize, Vec<u8>)>) {
        let mut buffer = vec![0; 64 << 10];
        loop {
            match pipe.read(&mut buffer) {
                Ok(read @ 1..) if chunks.send((stream, buffer[..read].to_vec())).is_ok() => {}
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => return,
            }
        }
    }
    let (out, chunks) = mpsc::sync_channel(1);
    let (err, stdout, stderr) = (out.clone(), child.stdout.take(), child.stderr.take());
    thread::Builder::new().spawn(move || stdout.map(|pipe| forward(0, pipe, &out)))?;
    thread::Builder::new().spawn(move || stderr.map(|pipe| forward(1, pipe, &err)))?;
    Ok(chunks)
}
