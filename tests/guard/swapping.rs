//! Sealed starts against a writer that keeps swapping files. `TREESEAL_ROUNDS` sets how many.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{scope, sleep};
use std::time::Duration;

use crate::install::{Install, text};

const FILES: [&str; 6] = ["cli.js", "lib/a.js", "lib/b.mjs", "lib/c.cjs", "lib/tool", "lib/d.node"];
const CODE: &str = "console.log('sealed!');
    require('./lib/a.js');
    try { require('./lib/d.node') } catch {}
    require('child_process').spawnSync(__dirname + '/lib/tool', { stdio: 'inherit' });
    import('./lib/b.mjs')";

/// A file, with what was sealed and what the writer puts there.
struct Target {
    path: PathBuf,
    versions: [Vec<u8>; 2],
}

impl Target {
    /// Scripts are also overwritten in place. No check can hold native code still until the kernel has it.
    fn put(&self, version: usize, in_place: bool, spare: &Path) {
        if in_place && !self.versions[0].starts_with(b"\x7fELF") {
            return fs::File::options()
                .write(true)
                .open(&self.path)
                .unwrap()
                .write_all(&self.versions[version])
                .unwrap();
        }
        fs::write(spare, &self.versions[version]).unwrap();
        fs::set_permissions(spare, fs::metadata(&self.path).unwrap().permissions()).unwrap();
        fs::rename(spare, &self.path).unwrap();
    }
}

/// Starts a command, and swaps its files back and forth from the moment that it is Node.
fn race(mut command: Command, targets: &[Target], spare: &Path, seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let exe = format!("/proc/{}/exe", child.id());
    let is_over = AtomicBool::new(false);
    scope(|scope| {
        scope.spawn(|| {
            // In most rounds it lets the verdict pass, or nothing would ever start.
            while seed % 8 != 7 && fs::read_link(&exe).is_ok_and(|it| it.ends_with("treeseal")) {
                sleep(Duration::from_micros(200));
            }
            let (target, in_place) = (&targets[seed as usize % targets.len()], random.bool());
            while !is_over.load(Relaxed) {
                for version in [1, 0] {
                    target.put(version, in_place, spare);
                    sleep(Duration::from_micros(random.u64(..400)));
                }
            }
        });
        let output = child.wait_with_output().unwrap();
        is_over.store(true, Relaxed);
        text(&output.stdout).to_owned()
    })
}

pub fn a_swapping_writer_never_gets_a_byte_run(install: &Install) {
    let rounds = std::env::var("TREESEAL_ROUNDS").map_or(12, |rounds| rounds.parse().unwrap());
    let entrypoint = install.entrypoint("cli.js", CODE);
    install.write("cli/lib/a.js", "console.log('sealed!')");
    install.write("cli/lib/b.mjs", "import './c.cjs'; console.log('sealed!')");
    install.write("cli/lib/c.cjs", "console.log('sealed!')");
    install.program("cli/lib/tool", "sealed!");
    install.library("cli/lib/d.node", "sealed!", &[]);
    let targets = FILES.map(|name| {
        let path = install.path(&format!("cli/{name}"));
        let good = fs::read(&path).unwrap();
        let at = good.windows(7).position(|word| word == b"sealed!").unwrap();
        Target { path, versions: [good.clone(), [&good[..at], b"outside", &good[at + 7..]].concat()] }
    });
    let mut seal = install.command(env!("CARGO_BIN_EXE_treeseal"));
    assert!(
        seal.args(["seal", "--package", "cli", "-o", "cli.seal"])
            .arg(&entrypoint)
            .output()
            .unwrap()
            .status
            .success()
    );

    let spare = install.home.join("spare");
    let is_beaten = |seed| {
        let mut plain = install.node();
        plain.arg(&entrypoint);
        race(plain, &targets, &spare, seed).contains("outside")
    };
    assert!((0..100).any(is_beaten), "the writer never wins, even without treeseal");

    let (mut whole, mut partial) = (0, 0);
    for seed in 0..rounds {
        let output = race(install.exec(&entrypoint, &["--seal", "cli.seal"]), &targets, &spare, seed);
        assert!(output.lines().all(|line| line == "sealed!"), "round {seed}: {output}");
        whole += u64::from(output.lines().count() == FILES.len());
        partial += u64::from((1..FILES.len()).contains(&output.lines().count()));
    }
    println!(
        "{rounds} starts: {whole} ran whole, {partial} were stopped on the way, and the rest ran nothing"
    );
    assert!(whole + partial > 0);
}
