//! Medians of time, peaks of memory, and their cells in a table.

use std::process::{Command, Stdio};
use std::time::Instant;

/// Each time is the median of at least `MIN_RUNS`, and of more for as long as `PATIENCE_MS` lasts.
const MIN_RUNS: usize = 5;
const MAX_RUNS: usize = 101;
const PATIENCE_MS: f64 = 1500.0;

/// How many milliseconds some work takes.
pub fn clock(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1e3
}

/// How many milliseconds a whole process takes. It has to succeed.
pub fn process(command: &mut Command) -> f64 {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    clock(|| assert!(command.status().unwrap().success(), "{command:?} failed"))
}

/// What a command prints. It has to succeed.
pub fn output(command: &mut Command) -> String {
    let output = command.stderr(Stdio::inherit()).output().unwrap_or_else(|it| panic!("{command:?}: {it}"));
    assert!(output.status.success(), "{command:?} failed");
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

pub fn middle(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median of repeated runs, after one that warms the caches.
pub fn median(mut run: impl FnMut() -> f64) -> f64 {
    run();
    let mut times = Vec::new();
    while times.len() < MIN_RUNS || (times.len() < MAX_RUNS && times.iter().sum::<f64>() < PATIENCE_MS) {
        times.push(run());
    }
    middle(times)
}

/// The medians of commands that take turns, so that drift in the machine's speed favours none.
pub fn in_turns<const N: usize>(rounds: usize, mut commands: [Command; N], prepare: impl Fn()) -> [f64; N] {
    let mut times = [const { Vec::new() }; N];
    for _ in 0..=rounds {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            prepare();
            times.push(process(command));
        }
    }
    times.map(|mut times| middle(times.split_off(1)))
}

/// A command as the arguments of another, such as `time`.
pub fn under(wrapper: &[&str], command: &Command) -> Command {
    let mut wrapped = Command::new(wrapper[0]);
    wrapped.args(&wrapper[1..]).arg(command.get_program()).args(command.get_args());
    wrapped.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    wrapped.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    wrapped
}

/// The most resident memory, in MB, of the largest process that a command runs.
pub fn peak_mb(command: &Command) -> f64 {
    let record = tempfile::NamedTempFile::new().unwrap();
    process(&mut under(&["/usr/bin/time", "-f", "%M", "-o", record.path().to_str().unwrap()], command));
    kib_as_mb(&std::fs::read_to_string(record).unwrap())
}

pub fn kib_as_mb(kib: &str) -> f64 {
    kib.trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}

pub fn number(value: f64) -> String {
    format!("{value:.*}", usize::from(value < 100.0))
}

/// A time, and how many times faster it is than a baseline.
pub fn faster(ms: f64, baseline: Option<f64>) -> String {
    number(ms) + &baseline.map(|baseline| format!(" ({:.1}x)", baseline / ms)).unwrap_or_default()
}

/// A time, and its multiple of a baseline.
pub fn multiple(ms: f64, baseline: f64) -> String {
    format!("{} ({:.2})", number(ms), ms / baseline)
}

pub fn header(columns: &[&str]) {
    println!("| {} |\n|---{}|", columns.join(" | "), "|--:".repeat(columns.len() - 1));
}

pub fn row(name: &str, cells: impl IntoIterator<Item = String>) {
    println!("| {name} | {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}
