//! A small install to start with and without the guard.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::json;
use tempfile::TempDir;

/// Prints what becomes of a load: nothing more than the module prints, or the error's code.
const ATTEMPT: &str =
    "const attempt = async (load) => { try { await load() } catch (e) { console.log(e.code) } };";
pub const PROBE: &str = "try { require('extra') } catch (e) { console.log(e.code) }
    import('extra/other.mjs').catch((e) => console.log(e.code))";
pub const PROBE_LOADED: &str = "outside\noutside\n";
pub const PROBE_KEPT_OUT: &str = "MODULE_NOT_FOUND\nERR_MODULE_NOT_FOUND\n";

/// The package `cli`, with an undeclared package `extra` beside it, under an awkward path.
pub struct Install {
    node: PathBuf,
    pub home: PathBuf,
    _scratch: TempDir,
}

impl Install {
    pub fn new(node: &Path) -> Self {
        let scratch = TempDir::new().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        let install = Self { node: node.to_owned(), home: home.join("é 100%25 #?'\"$&"), _scratch: scratch };
        install.write("cli/probe.js", PROBE);
        install.write("extra/index.js", "console.log('outside')");
        install.write("extra/other.mjs", "console.log('outside')");
        install.write("extra/data.json", "1");
        install
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.join("node_modules").join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Makes `code` the package's command, in a file called `name`.
    pub fn entrypoint(&self, name: &str, code: &str) -> PathBuf {
        let manifest = json!({ "name": "cli", "version": "1.0.0", "bin": { name: name }, "imports": { "#extra": "extra" } });
        self.write("cli/package.json", &manifest.to_string());
        let name = format!("cli/{name}");
        self.write(&name, &format!("#!/usr/bin/env node\n{ATTEMPT}\n{code}"));
        self.path(&name)
    }

    /// Compiles a program that prints a line.
    pub fn program(&self, name: &str, line: &str) {
        self.compile(name, &format!("int main(void) {{ puts({line:?}); }}"), &[]);
    }

    /// Compiles a library that prints a line as it is loaded.
    pub fn library(&self, name: &str, line: &str, flags: &[&str]) {
        let source = format!(
            "__attribute__((constructor)) static void say(void) {{ puts({line:?}); fflush(stdout); }}"
        );
        self.compile(name, &source, &[&["-shared", "-fPIC"], flags].concat());
    }

    fn compile(&self, name: &str, source: &str, flags: &[&str]) {
        self.write("../source.c", &format!("#include <stdio.h>\n{source}"));
        let mut cc = Command::new("cc");
        cc.arg(self.home.join("source.c")).arg("-o").arg(self.path(name)).args(flags);
        assert!(cc.current_dir(self.path("cli")).status().unwrap().success());
    }

    pub fn node(&self) -> Command {
        self.command(&self.node)
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().env("HOME", &self.home).env("PATH", self.node.parent().unwrap());
        command.current_dir(&self.home);
        command
    }

    pub fn exec(&self, entrypoint: &Path, flags: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_treeseal"));
        command.args(["exec", "--package", "cli"]).args(flags).arg(entrypoint);
        command
    }

    pub fn plain(&self, entrypoint: &Path) -> Output {
        self.node().arg(entrypoint).output().unwrap()
    }

    pub fn guarded(&self, entrypoint: &Path, flags: &[&str]) -> Output {
        self.exec(entrypoint, flags).output().unwrap()
    }

    /// Checks what `code` prints without the guard, which proves the case, and then under it.
    #[track_caller]
    pub fn check(&self, name: &str, code: &str, plain: &str, guarded: &str) {
        let entrypoint = self.entrypoint(name, code);
        let output = self.plain(&entrypoint);
        assert_eq!(text(&output.stdout), plain, "{code}\n{output:?}");
        let noise = !output.stderr.is_empty();
        let output = self.guarded(&entrypoint, &[]);
        assert_eq!(text(&output.stdout), guarded, "{code}\n{output:?}");
        assert!(output.status.success(), "{code}\n{output:?}");
        assert!(noise || output.stderr.is_empty(), "{code}\n{output:?}");
    }

    pub fn can(&self, expression: &str) -> bool {
        let output = self.node().args(["-p", expression]).output().unwrap();
        text(&output.stdout) == "true\n"
    }

    /// As `can`, for a whole case. If this Node cannot, the output says that the case was skipped.
    pub fn needs(&self, expression: &str) -> bool {
        let can = self.can(expression);
        if !can {
            // The test harness would swallow `eprintln!`.
            let case = std::thread::current().name().unwrap_or_default().to_owned();
            let _ = writeln!(std::io::stderr(), "skipped {case}: this Node fails `{expression}`");
        }
        can
    }
}

pub fn text(bytes: &[u8]) -> &str {
    std::str::from_utf8(bytes).unwrap()
}
