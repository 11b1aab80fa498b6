//! Real build tools, which spawn, fork, hook the loaders and load addons, doing real work under the guard.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::common::input;
use crate::install::text;
use crate::pinned_node;

const PROJECT: [(&str, &str); 9] = [
    ("package.json", "{}"),
    (
        "sum.ts",
        "export const sum = (a: number, b: number): number => a + b;\nexport const wrong: string = 1;\n",
    ),
    ("eslint.config.mjs", "export default [{ rules: { 'no-unused-vars': 'error' } }];"),
    (
        "main.js",
        "import './style.css';\nconst unused = 1;\ndocument.title = [1, 2].map((n) => n * 2).join();\n",
    ),
    ("style.css", "body { color: #ff0000 }"),
    ("index.html", "<script type=\"module\" src=\"main.js\"></script>"),
    ("vite.config.mjs", "export default { build: { outDir: 'out' } };"),
    ("a.test.js", "test('adds', () => expect(1 + 1).toBe(2));"),
    ("b.test.js", "test('fails', () => expect([1]).toEqual([2]));"),
];

/// Marks of the lines that depend on how busy the machine is. So do blank ones, by which test ends last.
const TIMED: [&str; 6] = ["Time:", "PASS ", "FAIL ", "force exited", "PoorConcurrency", "--trace-warnings"];

/// The status, the output and the files under `out`, from a run in a fresh project.
fn work(
    node: &str,
    guarded: bool,
    package: &str,
    tool: &str,
    args: &[&str],
) -> (Option<i32>, String, Vec<String>) {
    let scratch = TempDir::new().unwrap();
    let project = scratch.path().canonicalize().unwrap();
    PROJECT.iter().for_each(|(name, content)| fs::write(project.join(name), content).unwrap());
    let program = input("tools").join("bin").join(tool);
    let mut command =
        Command::new(if guarded { Path::new(env!("CARGO_BIN_EXE_treeseal")) } else { &program });
    if guarded {
        // A project's configuration and tests are its own code.
        command.args(["exec", "--package", package, "--allow-load", "."]).arg(&program).arg("--");
    }
    let path = format!("{}:/usr/bin:/bin", pinned_node(node).parent().unwrap().display());
    command.args(args).env_clear().env("PATH", path).env("HOME", &project).env("TMPDIR", &project);
    let output = command.current_dir(&project).output().unwrap();
    let mut said: Vec<String> = [text(&output.stdout), text(&output.stderr)]
        .concat()
        .replace(project.to_str().unwrap(), "")
        .lines()
        .filter(|line| !line.is_empty() && !TIMED.iter().any(|mark| line.contains(mark)))
        .map(str::to_owned)
        .collect();
    said.sort();
    (output.status.code(), said.join("\n"), contents(&project.join("out")))
}

fn contents(path: &Path) -> Vec<String> {
    let Ok(entries) = fs::read_dir(path) else { return Vec::from_iter(fs::read_to_string(path)) };
    let mut files: Vec<String> = entries.flat_map(|entry| contents(&entry.unwrap().path())).collect();
    files.sort();
    files
}

fn works_as_without_the_guard(package: &str, tool: &str, args: &[&str], proof: &str) {
    for node in ["nodes/20.20.2", "node24"] {
        let [plain, guarded] = [false, true].map(|guarded| work(node, guarded, package, tool, args));
        assert!(format!("{plain:?}").contains(proof), "{node}: {plain:?}");
        assert_eq!(guarded, plain, "{node}");
    }
}

#[test]
#[ignore = "needs scripts/inputs"]
fn tsc_checks_and_compiles() {
    works_as_without_the_guard("typescript", "tsc", &["sum.ts", "--lib", "es5", "--outDir", "out"], "TS2322");
}

#[test]
#[ignore = "needs scripts/inputs"]
fn eslint_lints() {
    works_as_without_the_guard(
        "eslint",
        "eslint",
        &["main.js", "a.test.js", "--concurrency=2", "--no-warn-ignored"],
        "no-unused-vars",
    );
}

#[test]
#[ignore = "needs scripts/inputs"]
fn vite_builds() {
    works_as_without_the_guard("vite", "vite", &["build", "--logLevel", "warn"], "color:red");
}

#[test]
#[ignore = "needs scripts/inputs"]
fn jest_tests_in_child_processes() {
    works_as_without_the_guard(
        "jest",
        "jest",
        &["--maxWorkers=2", "--workerIdleMemoryLimit=1GB"],
        "1 failed, 1 passed",
    );
}
