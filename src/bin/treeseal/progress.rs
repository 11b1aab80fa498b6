//! A progress bar on standard error, for work that turns out to be long.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use treeseal::Progress;

/// Most work ends before this, and then nothing is drawn.
const PATIENCE: Duration = Duration::from_millis(400);

const REDRAW: Duration = Duration::from_millis(100);

/// Runs `work`, showing its progress if standard error is a terminal.
pub fn watch<T>(progress: &Progress, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    let (working, finished) = mpsc::channel::<()>();
    let draw = move || {
        let goes_on = |wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
        if !goes_on(PATIENCE) {
            return;
        }
        let style =
            ProgressStyle::with_template("reading {wide_bar} {decimal_bytes} of {decimal_total_bytes}");
        let bar = ProgressBar::new(0).with_style(style.expect("the template is valid"));
        while goes_on(REDRAW) {
            let (done, total) = progress.bytes();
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
