//! One table each. Times are in milliseconds.

use std::fs;
use std::path::Path;
use std::process::Command;

use treeseal::text::grouped;

use crate::install::{CLAUDE, CODEX, GEMINI, Install, LARGE, SCRATCH, TINY, only, tenfold};
use crate::measure::{
    clock, faster, header, in_turns, median, middle, multiple, number, peak_mb, process, row,
};
use crate::peers::{self, Driver};
use crate::{chart, probe};

fn time(mut command: Command) -> f64 {
    median(|| process(&mut command))
}

/// Each interface against OpenClaw.
pub fn verify(installs: &[Install]) {
    let (mut openclaw, mut npm_package) = (Driver::openclaw(), Driver::npm_package());
    let mut bars = Vec::new();
    let interfaces = ["Command", "Rust", "Node", "Node's stall", "One thread"];
    header(&[&["Install", "Files", "MB", "OpenClaw"], &interfaces[..], &["mtree"]].concat());
    for install in installs {
        let host = openclaw.time(install);
        let command = time(install.treeseal(&["verify"]));
        let rust = median(|| clock(|| drop(treeseal::verify(&install.request).unwrap())));
        let mut stalls = Vec::new();
        let node = median(|| {
            let answer = npm_package.ask(install);
            stalls.push(answer["stall"].as_f64().unwrap());
            answer["ms"].as_f64().unwrap()
        });
        let size =
            [grouped(install.report.file_count).to_string(), number(install.report.total_bytes as f64 / 1e6)];
        let ours = [command, rust, node].map(|ms| faster(ms, host));
        let single = time(install.treeseal(&["verify", "--threads", "1"]));
        let rest = [middle(stalls), single, time(peers::mtree(install))].map(number);
        row(install.name, [&size[..], &[host.map_or("refuses".into(), number)], &ours, &rest].concat());
        bars.extend(host.map(|host| (install.name, host / command)));
    }
    let file = Path::new(SCRATCH).join("benchmark.svg");
    fs::write(&file, chart::svg(&bars)).unwrap();
    eprintln!("the chart is {}", file.display());
}

/// The command against programs that hash the same bytes and check nothing.
pub fn floor(installs: &[Install]) {
    header(&["Install", "`verify`", "Read and hash", "`verify` takes", "`find` and `b3sum`", "`verify` is"]);
    for install in installs {
        let commands = [install.treeseal(&["verify"]), probe::command(install), peers::b3sum(install)];
        let [verify, probe, b3sum] = in_turns(21, commands, || ());
        let [takes, is] =
            [format!("{:.2}x as long", verify / probe), format!("{:.2}x as fast", b3sum / verify)];
        row(install.name, [number(verify), number(probe), takes, number(b3sum), is]);
    }
}

/// Peak resident megabytes.
pub fn memory(installs: &[Install]) {
    header(&["Install", "OpenClaw, before", "OpenClaw", "`verify`", "`check`", "`b3sum`", "mtree"]);
    let tenfold = tenfold(only(installs, &[LARGE]).next().unwrap());
    for install in only(installs, &[TINY, GEMINI, CODEX, CLAUDE, LARGE]).chain([&tenfold]) {
        let mut openclaw = Driver::openclaw();
        openclaw.ask(&installs[0]);
        let idle = openclaw.peak_mb();
        let host = openclaw.time(install).map_or("refuses".into(), |_| number(openclaw.peak_mb()));
        let check = install.treeseal(&["check", &sealed(install)]);
        let commands = [install.treeseal(&["verify"]), check, peers::b3sum(install), peers::mtree(install)];
        row(install.name, [number(idle), host].into_iter().chain(commands.iter().map(peak_mb).map(number)));
    }
}

fn sealed(install: &Install) -> String {
    let seal = format!("{SCRATCH}/install.seal");
    process(&mut install.treeseal(&["seal", "-o", &seal]));
    seal
}

/// The other commands, as multiples of `verify`.
pub fn commands(installs: &[Install]) {
    header(&["Install", "`verify`", "`check`", "`seal`", "`audit`", "`--profile openclaw`", "OpenClaw"]);
    let mut openclaw = Driver::openclaw();
    for install in only(installs, &[TINY, GEMINI, CODEX, CLAUDE, LARGE]) {
        let seal = sealed(install);
        let commands = [&["verify"][..], &["check", &seal], &["seal", "-o", &seal], &["audit"]];
        let [verify, others @ ..] = in_turns(15, commands.map(|words| install.treeseal(words)), || ());
        let multiple = |ms| multiple(ms, verify);
        let mut profile = install.treeseal(&["verify", "--profile", "openclaw"]);
        let profile = profile.output().unwrap().status.success().then(|| time(profile));
        let profile = profile.map_or("refuses".into(), multiple);
        let host = openclaw.time(install).map_or("refuses".into(), number);
        row(install.name, [&[number(verify)][..], &others.map(multiple), &[profile, host]].concat());
    }
}

/// Answering `--version`: directly, under the load guard alone, and through `treeseal exec`.
///
/// A handoff is started by the process that made it, so the whole section runs without a network.
pub fn start(_: &[Install]) {
    let this = std::env::current_exe().unwrap();
    let status = Command::new("unshare").args(["--map-root-user", "--net"]).arg(this).arg(OFFLINE).status();
    assert!(status.unwrap().success());
}

/// The word that makes the benchmark's own executable run [`start_offline`].
pub const OFFLINE: &str = "start-offline";

pub fn start_offline(installs: &[Install]) {
    header(&["Install", "Node", "Direct", "Guarded", "`exec`"]);
    let home = tempfile::tempdir().unwrap();
    for install in only(installs, &[TINY, GEMINI]) {
        for (install, node) in [(install, "default"), (&install.on_node_24(), "24")] {
            let handoff = treeseal::verify(&install.request).unwrap().handoff().unwrap();
            let invocation = install.report.invocation.as_ref().unwrap();
            let [mut direct, mut guarded] = [(); 2].map(|()| install.program(&invocation.program));
            let mut exec = install.treeseal(&["exec"]);
            direct.args(&invocation.args);
            guarded.args(&handoff.args);
            exec.arg("--");
            let mut commands = [direct, guarded, exec];
            commands.iter_mut().for_each(|command| _ = command.arg("--version").env("HOME", home.path()));
            let [direct, others @ ..] =
                in_turns(if install.name == TINY { 101 } else { 15 }, commands, || ());
            let added = others.map(|ms| format!("{} ({:+.1}%)", number(ms), (ms / direct - 1.0) * 100.0));
            row(install.name, [node.into(), number(direct)].into_iter().chain(added));
        }
    }
}

/// `compare` on local tarballs.
pub fn compare(installs: &[Install]) {
    header(&["Install", "Packages", "`tar` and `diff`", "`compare`", "Its peak MB"]);
    let empty = Path::new(SCRATCH).join("unpacked");
    let clear = || {
        let _ = fs::remove_dir_all(&empty);
        fs::create_dir_all(&empty).unwrap();
    };
    for install in only(installs, &[GEMINI, CODEX, LARGE]) {
        let tarballs = peers::tarballs(install);
        let mut compare = install.treeseal(&["compare"]);
        compare.args(tarballs.iter().flat_map(|[_, tarball]| ["--tarball", tarball]));
        let peak = peak_mb(&compare);
        let [unpack, compare] = in_turns(3, [peers::tar_and_diff(&tarballs, &empty), compare], clear);
        let count = tarballs.len().to_string();
        row(install.name, [count, number(unpack), faster(compare, Some(unpack)), number(peak)]);
    }
    clear();
}

/// With the kernel's caches dropped before each run.
pub fn cold(installs: &[Install]) {
    let drop_caches = || fs::write("/proc/sys/vm/drop_caches", "3");
    rustix::fs::sync();
    if let Err(error) = drop_caches() {
        return println!("Not measured, as the kernel's caches cannot be dropped: {error}");
    }
    header(&["Install", "`b3sum`", "`verify`"]);
    for install in only(installs, &[GEMINI, CLAUDE, LARGE]) {
        let commands = [peers::b3sum(install), install.treeseal(&["verify"])];
        let [b3sum, verify] = in_turns(5, commands, || drop_caches().unwrap());
        row(install.name, [number(b3sum), faster(verify, Some(b3sum))]);
    }
}
