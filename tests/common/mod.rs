//! A scratch install, laid out as `npm install --global` does it, and ways to ask treeseal about it.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use treeseal::{Code, Declaration, Refusal, Request, Verified};

pub const PACKAGE: &str = "@acme/cli";
pub const SHEBANG: &str = "#!/usr/bin/env node";

/// The package's root and entrypoint, relative to the world.
pub const ROOT: &str = "lib/node_modules/@acme/cli";
pub const ENTRY: &str = "lib/node_modules/@acme/cli/bin/cli.js";

/// A path in the package, relative to the world.
pub fn root(path: &str) -> String {
    format!("{ROOT}/{path}")
}

/// The real path of a program on this process's PATH.
pub fn which(name: &str) -> PathBuf {
    let folders = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect::<Vec<_>>();
    let found = folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("the tests need `{name}` on PATH")).canonicalize().unwrap()
}

/// Fails a test that has to act as a second user, and cannot.
#[track_caller]
pub fn require_root() {
    assert!(rustix::process::geteuid().is_root(), "this test needs root");
}

/// Installs one of the pinned inputs if need be, and returns its folder.
pub fn input(name: &str) -> PathBuf {
    static INSTALLING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _alone = INSTALLING.lock();
    let output =
        Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/inputs")).arg(name).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Path::new(String::from_utf8(output.stdout).unwrap().trim_end()).join(name)
}

pub struct World {
    _guard: TempDir,
    pub dir: PathBuf,
    pub env: BTreeMap<String, String>,
}

/// How a run of the command ended.
#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl World {
    /// Nothing installed. `node` is a small native stand-in, which is quick to hash.
    pub fn empty() -> Self {
        let has_system_trust = Path::new("/etc/treeseal/format").exists();
        assert!(
            !has_system_trust,
            "the tests would use this machine's /etc/treeseal: run them in a container"
        );
        let guard = TempDir::new().unwrap();
        let dir = guard.path().canonicalize().unwrap();
        let env = [
            ("PATH", format!("{0}/bin:{0}/runtime", dir.display())),
            ("HOME", format!("{}/home", dir.display())),
        ];
        let world =
            Self { _guard: guard, dir, env: env.map(|(name, value)| (name.to_owned(), value)).into() };
        world.native("runtime/node", "true");
        world
    }

    /// `@acme/cli`, with its command `acme` on PATH.
    pub fn new() -> Self {
        let world = Self::empty();
        world.manifest(json!({}));
        world.write(root("lib/a.js"), "exports.a = 1\n");
        world.write(root("lib/b.js"), "exports.b = 2\n");
        world.script(ENTRY, format!("{SHEBANG}\nconsole.log('ran')\n"));
        world.link("bin/acme", format!("../{ENTRY}"));
        world
    }

    /// The same, with the real Node and this code in the entrypoint.
    pub fn running(code: &str) -> Self {
        let world = Self::new();
        world.link("runtime/node", which("node"));
        world.script(ENTRY, format!("{SHEBANG}\n{code}\n"));
        world
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.dir.join(path)
    }

    pub fn text(&self, path: impl AsRef<Path>) -> String {
        self.path(path).into_os_string().into_string().unwrap()
    }

    /// Makes room for a new entry.
    pub fn clear(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let _ = fs::remove_file(&path);
        path
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.clear(path);
        fs::write(&path, content).unwrap();
        path
    }

    pub fn script(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.write(path, content);
        self.chmod(&path, 0o755);
        path
    }

    /// Copies a system program. `cp` does it, since a file that this process had open for writing
    /// while another test forked could not be started.
    pub fn native(&self, path: impl AsRef<Path>, program: &str) -> PathBuf {
        let path = self.clear(path);
        assert!(Command::new("cp").arg(which(program)).arg(&path).status().unwrap().success());
        path
    }

    pub fn link(&self, path: impl AsRef<Path>, target: impl AsRef<Path>) -> PathBuf {
        let path = self.clear(path);
        symlink(target, &path).unwrap();
        path
    }

    /// Has the cmd-shim that comes with npm write its shim for a script.
    pub fn shim(&self, path: impl AsRef<Path>, target: impl AsRef<Path>) -> PathBuf {
        let path = self.clear(path);
        let write = "const [, npm, ...paths] = process.argv; module.constructor.createRequire(npm)('cmd-shim')(...paths)";
        let mut node = Command::new(which("node"));
        let ran = Ran::of(node.args(["-e", write]).arg(which("npm")).arg(self.path(target)).arg(&path));
        assert_eq!(ran.status, Some(0), "the tests need npm's own `npm` on PATH: {ran:#?}");
        path
    }

    pub fn fifo(&self, path: impl AsRef<Path>) {
        assert!(Command::new("mkfifo").arg(self.clear(path)).status().unwrap().success());
    }

    pub fn chmod(&self, path: impl AsRef<Path>, mode: u32) {
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(mode)).unwrap();
    }

    /// Writes the owner's manifest, with these fields added or replaced.
    pub fn manifest(&self, fields: Value) {
        let manifest = json!({ "name": PACKAGE, "version": "1.0.0", "bin": { "acme": "bin/cli.js" } });
        self.write(root("package.json"), merged(manifest, fields));
    }

    /// A package with an `index.js`, and these fields in its manifest.
    pub fn package(&self, folder: impl AsRef<Path>, name: &str, fields: Value) -> PathBuf {
        let folder = self.path(folder);
        self.write(folder.join("package.json"), merged(json!({ "name": name, "version": "1.0.0" }), fields));
        self.write(folder.join("index.js"), "");
        folder
    }

    /// A request for `acme`, declared as `@acme/cli`.
    pub fn request(&self) -> Request {
        let mut request = Request::new("acme", self.env.clone(), &self.dir);
        request.declaration = Some(Declaration::new(PACKAGE.parse().unwrap()));
        request
    }

    #[track_caller]
    pub fn verified(&self) -> Verified {
        verified(&self.request())
    }

    /// Asserts a refusal with exactly this code.
    #[track_caller]
    pub fn refused(&self, code: Code) -> Refusal {
        refused(&self.request(), code)
    }

    /// The `treeseal` command, in this world's environment and folder.
    pub fn command(&self, args: &[&str]) -> Command {
        let treeseal = env!("CARGO_BIN_EXE_treeseal");
        // scripts/cross names one for a build that this processor cannot run.
        let emulator = std::env::var("TREESEAL_EMULATOR").ok().map(|name| which(&name));
        let mut command = Command::new(emulator.as_deref().unwrap_or(treeseal.as_ref()));
        command.args(emulator.map(|_| treeseal));
        command.args(args).env_clear().envs(&self.env).current_dir(&self.dir);
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }

    /// A run's status and output, without what differs between machines.
    pub fn transcript(&self, args: &[&str]) -> String {
        let Ran { status, stdout, stderr } = self.run(args);
        let text =
            format!("exit {}\n{stdout}{stderr}", status.unwrap()).replace(self.dir.to_str().unwrap(), "");
        let stable = |line: &str| match line.find("blake3:") {
            _ if line.starts_with("  libraries") => None,
            Some(at) if line.contains("fingerprint") => Some(format!("{}blake3:…\n", &line[..at])),
            _ => Some(format!("{line}\n")),
        };
        text.lines().filter_map(stable).collect()
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

#[track_caller]
pub fn verified(request: &Request) -> Verified {
    match treeseal::verify(request) {
        Ok(verified) => verified,
        Err(refusal) => panic!("refused:\n{refusal}"),
    }
}

/// Asserts a refusal with exactly this code, and that it carries no authority.
#[track_caller]
pub fn refused(request: &Request, code: Code) -> Refusal {
    let refusal = treeseal::verify(request).expect_err("verified");
    let codes = BTreeSet::from_iter(refusal.findings().iter().map(|finding| finding.code));
    assert!(codes == [code].into(), "not exactly {code}:\n{refusal}");
    let report = refusal.report();
    assert!(report.digest.is_none() && report.fingerprint.is_none() && report.invocation.is_none());
    refusal
}

fn merged(mut base: Value, fields: Value) -> String {
    base.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    base.to_string()
}
