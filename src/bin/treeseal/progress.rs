//! A progress bar on standard error, for work that turns out to be long.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use treeseal::Progress;
use treeseal::compare::{Fetched, Npm, Release};

/// Most work ends before this, and then nothing is drawn.
const PATIENCE: Duration = Duration::from_millis(400);

const REDRAW: Duration = Duration::from_millis(100);

/// Runs `work`, showing its progress if standard error is a terminal.
pub fn watch<T>(progress: &Progress, work: impl FnOnce() -> T) -> T {
    show("reading {wide_bar} {decimal_bytes} of {decimal_total_bytes}", || progress.bytes(), work)
}

/// Fetches releases, with a bar in the same way.
pub fn fetch(npm: &Npm, releases: &[Release]) -> Vec<Fetched> {
    let counts = || (npm.counts().0 as u64, npm.counts().1 as u64);
    show("fetching {wide_bar} {pos} of {len} packages", counts, || npm.fetch(releases))
}

fn show<T>(template: &str, counts: impl Fn() -> (u64, u64) + Send, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    let (working, finished) = mpsc::channel::<()>();
    let draw = move || {
        let goes_on = |wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
        if !goes_on(PATIENCE) {
            return;
        }
        let style = ProgressStyle::with_template(template);
        let bar = ProgressBar::new(0).with_style(style.expect("the template is valid"));
        while goes_on(REDRAW) {
            let (done, total) = counts();
            bar.set_length(total.max(1));
            bar.set_position(done);
        }
        bar.finish_and_clear();
    };
    std::thread::scope(|scope| {
        // With no thread to spare, there is no bar.
        let _ = std::thread::Builder::new().spawn_scoped(scope, draw);
        let _working = working;
        work()
    })
}
