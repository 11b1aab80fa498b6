//! Specs, held against the parser inside the real `npm`.

use std::io::{Seek, Write};
use std::process::Command;

use super::*;
use crate::tools;

const VERSIONS: &str = "0.0.0 0.0.1 0.0.3 0.1.0 0.2.3 0.2.9 0.3.0 1.0.0-alpha 1.0.0-beta 1.0.0-rc.1 1.0.0 1.0.1 \
                        1.1.0 1.2.0 1.2.3-0 1.2.3-rc.2 1.2.3 1.2.4 1.3.0 2.0.0-0 2.0.0 2.3.9 3.0.0 5.0.0";

/// For each spec, `elsewhere`, or the package's name and a digit for each version.
const ORACLE: &str = r"
const load = require('module').createRequire(process.argv[1]);
const [npa, semver] = [load('npm-package-arg'), load('semver')];
const [specs, versions] = JSON.parse(require('fs').readFileSync(0, 'utf8'));
for (const spec of specs) {
  let read = {};
  try { read = npa.resolve('a', spec); } catch {}
  const { registry, name, type, fetchSpec } = read.subSpec ?? read;
  const admits = (it) => type === 'tag' || ['', '*'].includes(fetchSpec) || semver.satisfies(it, fetchSpec, true);
  console.log(registry ? `${name} ${versions.map((it) => +admits(it)).join('')}` : 'elsewhere');
}";

fn specs() -> Vec<String> {
    let odd = "|*|latest|ts5.0|next-1.x|v|beta_2|5.0ts|1.2.3.4|>=|npm:b|NPM:@s/b@^1|npm:b@ts5.0|npm:b@|npm:b@file:c|\
               npm:b@npm:c|a/b|github:a/b#semver:^1|git@a.b:c|https://a.b/c.tgz|file:..|.|..|~/a|a.tgz|\
               1.0.0-a.tar|workspace:^1|1.0.0 a/b|not a tag|^1 junk| 1.2.3 ";
    let operators = ["", "", "=", "^", "~", "~>", ">", ">=", "<", "<=", ">= ", "^ ", "v", "=v", "^v", ">=v"];
    let operands = "0 1 2 x * 0.0 0.2 1.2 1.x 1.X.x 1.2.* 0.0.3 0.2.3 1.0.0 1.2.3 2.0.0 01.2.0 1.02.3 1.0.0beta \
                    1.0.0-beta 1.2.3-rc.1 1.2.3-0 1.2.3+5";
    let operands: Vec<&str> = operands.split(' ').collect();
    let all = operators.iter().flat_map(|it| operands.iter().map(move |operand| format!("{it}{operand}")));
    let mut specs: Vec<String> = all.collect();

    let mut random = fastrand::Rng::with_seed(1);
    let simple = specs.len();
    for _ in 0..3000 {
        let [a, b, c] = [(); 3].map(|()| &specs[random.usize(..simple)]);
        let [low, high] = [(); 2].map(|()| operands[random.usize(..operands.len())]);
        specs.push(match random.u8(..4) {
            0 => format!("{a} {b}"),
            1 => format!("{a}||{b}"),
            2 => format!("{a}  {b} || {c}"),
            _ => format!("{low} - {high}"),
        });
    }
    specs.extend(odd.split('|').map(str::to_owned));
    specs
}

#[test]
fn specs_mean_what_they_do_to_npm() {
    let (specs, versions) = (specs(), Vec::from_iter(VERSIONS.split(' ')));
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(&serde_json::to_vec(&(&specs, &versions)).unwrap()).unwrap();
    input.rewind().unwrap();
    let npm =
        tools::find(tools::folders(std::env::var_os("PATH").as_deref()), "npm").expect("npm is on PATH");
    let mut node = Command::new("node");
    let output = node.args(["-e", ORACLE]).arg(npm.canonicalize().unwrap()).stdin(input).output().unwrap();
    let answers = String::from_utf8(output.stdout).unwrap();
    assert_eq!(answers.lines().count(), specs.len(), "{}", String::from_utf8_lossy(&output.stderr));

    let differing: Vec<_> =
        specs.iter().zip(answers.lines()).filter(|(spec, npm)| !agrees(spec, npm)).collect();
    assert!(differing.is_empty(), "{} differ: {differing:?}", differing.len());
}

fn agrees(spec: &str, npm: &str) -> bool {
    let Spec { alias, choice } = Spec::parse(spec);
    let Some((name, digits)) = npm.split_once(' ') else { return matches!(choice, Choice::Elsewhere) };
    // npm drops the prereleases from a compound range in `<1 ^1.0.0-a` and `* || 1.0.0-a`, where we keep them.
    let is_compound = spec.contains("||") || spec.split(' ').filter(|it| it.len() > 1).count() > 1;
    let names_it = |version: &str| spec.contains(version.split('-').next().unwrap());
    let same = |(version, digit): (&str, char)| match (choice.admits(&version.parse().unwrap()), digit == '1')
    {
        (true, false) => is_compound && version.contains('-') && names_it(version),
        (ours, theirs) => ours == theirs,
    };
    alias.unwrap_or("a") == name && VERSIONS.split(' ').zip(digits.chars()).all(same)
}
