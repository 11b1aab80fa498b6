//! The installs that are timed.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use treeseal::report::{Kind, Role};
use treeseal::{Declaration, Report, Request};

use crate::measure::output;

pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");
pub const SCRATCH: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/speed");

pub const TINY: &str = "3-file package";
pub const GEMINI: &str = "Gemini 0.72.0";
pub const CODEX: &str = "Codex";
pub const CLAUDE: &str = "Claude Code's binary";
pub const LARGE: &str = "Gemini 0.20.2";

pub struct Install {
    pub name: &'static str,
    pub request: Request,
    pub report: Report,
}

/// Installs one of the pinned inputs if need be, and returns its folder.
pub fn input(name: &str) -> PathBuf {
    Path::new(&output(Command::new(format!("{REPOSITORY}/scripts/inputs")).arg(name))).join(name)
}

pub fn all() -> Vec<Install> {
    let real = |name, prefix: &str, command: &str| Install::new(name, &input(prefix), command);
    let large = real(LARGE, "gemini-large", "gemini");
    let sample = |name, files| Install::new(name, &sample(Path::new(large.root()), files), "sample");
    vec![
        sample(TINY, 1),
        real(GEMINI, "clis", "gemini"),
        real(CODEX, "clis", "codex"),
        real(CLAUDE, "claude-native", "claude"),
        sample("8,000 small files", 8000),
        real("Qwen Code", "clis", "qwen"),
        real("Copilot", "clis", "copilot"),
        real("Claude Code 2.0.77", "claude-script", "claude"),
        large,
    ]
}

pub fn only<'a>(installs: &'a [Install], names: &'a [&str]) -> impl Iterator<Item = &'a Install> {
    installs.iter().filter(|install| names.contains(&install.name))
}

/// Ten hard-linked copies of a real tree, under raised limits.
pub fn tenfold(source: &Install) -> Install {
    let prefix = Path::new(SCRATCH).join("tenfold");
    if !prefix.join("bin/sample").exists() {
        let _ = fs::remove_dir_all(&prefix);
        fs::create_dir_all(prefix.join("sample")).unwrap();
        // The links are to a copy, as they would change the times of the input's own files.
        for copy in 0..10 {
            let first = prefix.join("sample/0");
            let (flags, from) = if copy == 0 { ("-a", Path::new(source.root())) } else { ("-al", &*first) };
            output(Command::new("cp").arg(flags).arg(from).arg(prefix.join(format!("sample/{copy}"))));
        }
        sample_package(&prefix, "sample", "1.0.0");
    }
    let mut request = source.request.clone();
    (request.command, request.declaration) =
        ("sample".into(), Some(Declaration::new("sample".parse().unwrap())));
    (request.options.limits.max_files, request.options.limits.max_bytes) = (1_000_000, 8 << 30);
    Install::verified("Ten times Gemini 0.20.2", request, &prefix)
}

/// Writes a package with an empty script, and returns its command in the prefix's `bin`.
pub fn sample_package(prefix: &Path, name: &str, version: &str) -> PathBuf {
    let (root, command) = (prefix.join(name), prefix.join("bin").join(name));
    fs::create_dir_all(&root).unwrap();
    let manifest = json!({ "name": name, "version": version, "bin": "cli.js" });
    fs::write(root.join("package.json"), manifest.to_string()).unwrap();
    fs::write(root.join("cli.js"), "#!/usr/bin/env node\n").unwrap();
    fs::set_permissions(root.join("cli.js"), fs::Permissions::from_mode(0o755)).unwrap();
    fs::create_dir_all(prefix.join("bin")).unwrap();
    if !command.exists() {
        symlink(format!("../{name}/cli.js"), &command).unwrap();
    }
    command
}

/// A prefix with the command `sample`: a manifest, a script, and the first files under 16 kB of a real tree.
fn sample(source: &Path, files: usize) -> PathBuf {
    let prefix = Path::new(SCRATCH).join(format!("sample-{files}"));
    let (root, command) = (prefix.join("sample"), prefix.join("bin/sample"));
    if command.exists() {
        return prefix;
    }
    let listing = output(Command::new("find").args([".", "-type", "f", "-size", "-17k"]).current_dir(source));
    let mut paths: Vec<&str> = listing.lines().collect();
    paths.sort_unstable();
    for path in &paths[..files] {
        let copy = root.join("lib").join(path);
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(source.join(path), copy).unwrap();
    }
    sample_package(&prefix, "sample", "1.0.0");
    prefix
}

impl Install {
    /// A command in a prefix's `bin`, on this machine's default Node.
    fn new(name: &'static str, prefix: &Path, command: &str) -> Self {
        let mut request = Request::new(command, [("PATH", std::env::var_os("PATH").unwrap())], "/");
        // A home with no approvals in it.
        request.env.insert("HOME".into(), format!("{SCRATCH}/home").into());
        request.declaration = (command == "sample").then(|| Declaration::new(command.parse().unwrap()));
        Self::verified(name, request, prefix)
    }

    pub fn on_node_24(&self) -> Self {
        Self::verified(self.name, self.request.clone(), &input("node24").join("env"))
    }

    fn verified(name: &'static str, mut request: Request, prefix: &Path) -> Self {
        let path = request.env.get_mut(std::ffi::OsStr::new("PATH")).unwrap();
        *path = format!("{}/bin:{}", prefix.display(), path.display()).into();
        let report = treeseal::verify(&request).unwrap().report().clone();
        Self { name, request, report }
    }

    /// The owner's folder, or a native command's file.
    pub fn root(&self) -> &str {
        let step = |role| self.report.chain.iter().find(|step| step.role == role);
        &step(if self.report.kind == Some(Kind::Native) { Role::Entrypoint } else { Role::Owner })
            .unwrap()
            .path
    }

    /// Everything that a verification reads.
    pub fn covered(&self) -> impl Iterator<Item = &str> {
        let runtime = self.report.runtime.interpreter.iter().chain(&self.report.runtime.libraries);
        runtime.map(|file| file.path.as_str()).chain([self.root()])
    }

    /// Any program, with this install on PATH and an empty home.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.request.env);
        command
    }

    /// `treeseal`, with these words and then this install's command.
    pub fn treeseal(&self, words: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_treeseal"));
        command.args(words).arg(&self.request.command);
        command.args(self.request.declaration.iter().flat_map(|it| ["--package", it.package_name.as_str()]));
        let limits = self.request.options.limits;
        if limits != Default::default() {
            command.args([
                format!("--max-files={}", limits.max_files),
                format!("--max-bytes={}", limits.max_bytes),
            ]);
        }
        command
    }

    /// The request, as both OpenClaw's verifier and the npm package take it.
    pub fn json(&self) -> Value {
        let env = self.request.env.iter().map(|(name, value)| (name.to_str().unwrap(), value.to_str()));
        let env: BTreeMap<_, _> = env.collect();
        let (command, declaration) = (&self.request.command, &self.report.declaration);
        json!({ "command": command, "env": env, "cwd": "/", "runtimeArtifact": declaration })
    }
}
