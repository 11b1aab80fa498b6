//! What treeseal is timed beside, and the Node processes that time calls from inside.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::Value;

use crate::install::{Install, REPOSITORY, SCRATCH, input};
use crate::measure::{kib_as_mb, median, output};

/// A process that answers each line of JSON with one that has `ms`, the time inside the call alone.
pub struct Driver {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Driver {
    pub fn openclaw() -> Self {
        Self::start("scripts/host-identity.mjs", &input("openclaw").join("lib/node_modules/openclaw"))
    }

    pub fn npm_package() -> Self {
        output(&mut Command::new(format!("{REPOSITORY}/node/scripts/build")));
        Self::start("benches/speed/node-api.mjs", &Path::new(REPOSITORY).join("node/lib/index.js"))
    }

    /// Both run on the Node that OpenClaw needs.
    fn start(script: &str, argument: &Path) -> Self {
        let mut node = Command::new(input("node24").join("env/bin/node"));
        node.arg(Path::new(REPOSITORY).join(script)).arg(argument);
        let mut child = node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { answers: BufReader::new(child.stdout.take().unwrap()), child }
    }

    pub fn ask(&mut self, install: &Install) -> Value {
        writeln!(self.child.stdin.as_ref().unwrap(), "{}", install.json()).unwrap();
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// OpenClaw's median time, or nothing if it refuses the install.
    pub fn time(&mut self, install: &Install) -> Option<f64> {
        let accepts = !self.ask(install)["identity"].is_null();
        accepts.then(|| median(|| self.ask(install)["ms"].as_f64().unwrap()))
    }

    pub fn peak_mb(&self) -> f64 {
        kib_as_mb(field(&format!("/proc/{}/status", self.child.id()), "VmHWM").trim_end_matches("kB"))
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.child.wait();
    }
}

fn shell(script: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-euo", "pipefail", "-c", script, "bash"]);
    command
}

/// Hashes the same bytes on all cores, and checks nothing.
pub fn b3sum(install: &Install) -> Command {
    let mut command = shell(r#"find "$@" -type f -print0 | xargs -0 -P "$CORES" "$B3SUM""#);
    command.env("B3SUM", input("b3sum").join("bin/b3sum")).env("CORES", cores().to_string());
    command.args(install.covered());
    command
}

/// Records the package's folder with SHA-256. It leaves Node out.
pub fn mtree(install: &Install) -> Command {
    let folder = Path::new(install.root()).ancestors().find(|path| path.is_dir()).unwrap();
    let mut command = Command::new("mtree");
    command.args(["-c", "-K", "sha256", "-p"]).arg(folder);
    command
}

/// Each covered package's folder, with its published tarball. npm fetches those that are not yet here.
pub fn tarballs(install: &Install) -> Vec<[String; 2]> {
    let shelf = format!("{SCRATCH}/tarballs");
    let (mut pairs, mut missing) = (Vec::new(), Vec::new());
    // The report of a native command names only its owner, and its dependencies are compared too.
    let examined = treeseal::compare::Install::examine(&install.request).unwrap();
    for package in examined.compare(&[]).unwrap().packages {
        let (name, version) = (package.name.as_ref().unwrap(), package.version.as_ref().unwrap());
        let tarball = format!("{shelf}/{}-{version}.tgz", name.trim_start_matches('@').replace('/', "-"));
        if name == "sample" {
            std::fs::create_dir_all(&shelf).unwrap();
            output(Command::new("tar").args(["czf", &tarball, "-C", &format!("{}/..", package.path), name]));
        } else if !Path::new(&tarball).exists() {
            missing.push(format!("{name}@{version}"));
        }
        pairs.push([package.path.clone(), tarball]);
    }
    if !missing.is_empty() {
        std::fs::create_dir_all(&shelf).unwrap();
        let pack = ["pack", "--silent", "--ignore-scripts", "--"];
        output(Command::new("npm").args(pack).args(missing).current_dir(shelf));
    }
    pairs
}

/// Unpacks each tarball into an empty folder, and compares that with the package's.
pub fn tar_and_diff(tarballs: &[[String; 2]], empty: &Path) -> Command {
    let mut command = shell(
        r#"while (($#)); do
             mkdir "$EMPTY/$#" && tar xzf "$2" -C "$EMPTY/$#" --strip-components 1
             diff -rq -x node_modules "$EMPTY/$#" "$1" || (($? == 1))
             shift 2
           done"#,
    );
    command.env("EMPTY", empty).args(tarballs.iter().flatten());
    command
}

fn cores() -> usize {
    std::thread::available_parallelism().unwrap().get()
}

fn field(file: &str, name: &str) -> String {
    let text = std::fs::read_to_string(file).unwrap();
    let value = text.lines().find_map(|line| Some(line.strip_prefix(name)?.split_once(':')?.1.trim()));
    value.unwrap_or_default().to_owned()
}

pub fn machine() -> String {
    let [kernel, node] = [["uname", "-sr"], ["node", "--version"]]
        .map(|[program, flag]| output(Command::new(program).arg(flag)));
    format!("{} cores of {}, {kernel}, Node {node}", cores(), field("/proc/cpuinfo", "model name"))
}
