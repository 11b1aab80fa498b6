//! What was covered, as a CycloneDX 1.6 bill of materials: one flat list, and a graph over it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use percent_encoding::utf8_percent_encode;
use serde_json::{Value, json};
use treeseal::report::{Package, RuntimeFile};
use treeseal::trust::node_version;
use treeseal::{Digest, PackageName, Report};

use super::PATH_ESCAPES;

/// The reference of what the whole document describes. That of anything on disk is its real path.
const ROOT: &str = "commands";

/// Commands can share a runtime or a package, which is then listed once.
#[derive(Default)]
struct Bom {
    components: Vec<Value>,
    /// Has a key for every component.
    edges: BTreeMap<String, BTreeSet<String>>,
}

/// There is no time or serial number, so the same install gives the same document.
pub fn bom(reports: &[&Report]) -> Value {
    let mut bom = Bom::default();
    bom.edges.insert(ROOT.into(), BTreeSet::new());
    for (index, report) in reports.iter().enumerate() {
        bom.add_report(&format!("command-{index}"), report);
    }
    let names: Vec<&str> = reports.iter().map(|report| report.command.as_str()).collect();
    json!({
        "$schema": "http://cyclonedx.org/schema/bom-1.6.schema.json",
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "component": { "type": "application", "bom-ref": ROOT, "name": names.join(", ") },
            "tools": { "components": [
                { "type": "application", "name": "treeseal", "version": env!("CARGO_PKG_VERSION") },
            ]},
        },
        "components": bom.components,
        "dependencies": bom.edges.iter().map(|(from, to)| json!({ "ref": from, "dependsOn": to })).collect::<Value>(),
    })
}

impl Bom {
    fn add(&mut self, reference: &str, mut component: Value) {
        if !self.edges.contains_key(reference) {
            self.edges.insert(reference.into(), BTreeSet::new());
            component["bom-ref"] = json!(reference);
            self.components.push(component);
        }
    }

    fn link(&mut self, from: &str, to: &str) {
        self.edges.entry(from.into()).or_default().insert(to.into());
    }

    fn add_report(&mut self, start: &str, report: &Report) {
        self.add(start, command(report));
        self.link(ROOT, start);

        let packages: HashMap<&str, &Package> =
            report.packages.iter().map(|it| (it.path.as_str(), it)).collect();
        let holder = |path: &str| {
            let mut above = Path::new(path).ancestors().skip(1);
            above.find_map(|folder| packages.get(folder.to_str()?)).map(|package| package.path.as_str())
        };
        // The command leads to its owner. What no declaration reaches hangs from whatever holds it.
        let mut reached = HashSet::new();
        for it in &report.packages {
            self.add(&it.path, package(it));
            if !reached.contains(it.path.as_str()) {
                self.link(holder(&it.path).filter(|it| reached.contains(it)).unwrap_or(start), &it.path);
                reach(&it.path, &packages, &mut reached);
            }
        }
        for it in &report.packages {
            it.dependencies.iter().for_each(|dependency| self.link(&it.path, dependency));
        }

        // A native command can lie in a platform package beside its owner.
        let owner = report.packages.first().filter(|owner| owner.package_digest.is_none());
        for native in &report.native_files {
            self.add(&native.path, file(&native.path, native.digest));
            self.link(
                holder(&native.path).or(owner.map(|it| it.path.as_str())).unwrap_or(start),
                &native.path,
            );
        }

        let interpreter = report.runtime.interpreter.as_ref();
        if let Some(node) = interpreter {
            if !self.edges.contains_key(&node.path) {
                self.add(&node.path, platform(node, node_version(&report.runtime)));
            }
            self.link(start, &node.path);
        }
        for library in &report.runtime.libraries {
            self.add(&library.path, file(&library.path, library.digest));
            self.link(interpreter.map_or(start, |node| &node.path), &library.path);
        }
    }
}

/// Marks all that a package's dependencies lead to.
fn reach<'a>(path: &'a str, packages: &HashMap<&str, &'a Package>, reached: &mut HashSet<&'a str>) {
    let mut pending = vec![path];
    while let Some(path) = pending.pop() {
        if reached.insert(path) {
            pending
                .extend(packages.get(path).into_iter().flat_map(|it| &it.dependencies).map(String::as_str));
        }
    }
}

fn command(report: &Report) -> Value {
    let mut properties = vec![property("verdict", report.verdict)];
    properties.extend(report.digest.map(|digest| property("digest", digest)));
    properties.extend(report.findings.iter().map(|finding| property("finding", finding.to_string())));
    let mut component = json!({ "type": "application", "name": report.command, "properties": properties });
    // Nothing ties such a file to the declared package, so it does not get that package's purl.
    if let Some(native) = report.native_files.first().filter(|_| report.matched_by_name_only) {
        component["purl"] = json!(generic_purl(basename(&report.command), None, native.digest));
        component["hashes"] = hashes(native.digest);
    }
    component
}

fn package(package: &Package) -> Value {
    let mut properties =
        Vec::from_iter(package.package_digest.map(|digest| property("packageDigest", digest)));
    properties.push(property("path", &package.path));
    let name = package.name.as_ref().unwrap_or(&package.path);
    let mut component = json!({ "type": "library", "name": name, "properties": properties });
    if let Some(version) = &package.version {
        component["version"] = json!(version);
    }
    if package.name.as_ref().is_some_and(|name| name.parse::<PackageName>().is_ok()) {
        component["purl"] = json!(format!("pkg:npm/{}{}", encoded(name), at(package.version.as_deref())));
    }
    if let Some(digest) = package.package_digest {
        component["hashes"] = hashes(digest);
    }
    if let Some(text) = &package.license {
        component["licenses"] = json!([license(text)]);
    }
    component
}

/// A single licence is a name, as an `id` that is not on SPDX's list would make the document invalid.
fn license(text: &str) -> Value {
    let words: Vec<&str> = text.split([' ', '(', ')']).filter(|word| !word.is_empty()).collect();
    let fits = |(at, word): (usize, &&str)| match at % 2 {
        0 => word.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c)),
        _ => ["AND", "OR", "WITH"].contains(word),
    };
    if words.len() > 1 && words.len() % 2 == 1 && words.iter().enumerate().all(fits) {
        json!({ "expression": text, "acknowledgement": "declared" })
    } else {
        json!({ "license": { "name": text, "acknowledgement": "declared" } })
    }
}

/// Scanners know Node's advisories by its CPE.
fn platform(node: &RuntimeFile, version: Option<String>) -> Value {
    let mut component = file(&node.path, node.digest);
    component["type"] = json!("platform");
    component["name"] = json!("node");
    component["purl"] = json!(generic_purl("node", version.as_deref(), node.digest));
    if let Some(version) = version {
        component["cpe"] =
            json!(format!("cpe:2.3:a:nodejs:node.js:{}:*:*:*:*:*:*:*", version.replace('+', r"\+")));
        component["version"] = json!(version);
    }
    component
}

fn file(path: &str, digest: Digest) -> Value {
    json!({ "type": "file", "name": basename(path), "hashes": hashes(digest), "properties": [property("path", path)] })
}

fn generic_purl(name: &str, version: Option<&str>, digest: Digest) -> String {
    format!("pkg:generic/{}{}?checksum={digest}", encoded(name), at(version))
}

/// The part of a purl that gives the version.
fn at(version: Option<&str>) -> String {
    version.map(|version| format!("@{}", encoded(version).replace('/', "%2F"))).unwrap_or_default()
}

fn hashes(digest: Digest) -> Value {
    json!([{ "alg": "BLAKE3", "content": digest.to_string().trim_start_matches("blake3:") }])
}

fn basename(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, PATH_ESCAPES).to_string()
}

fn property(name: &str, value: impl serde::Serialize) -> Value {
    json!({ "name": format!("treeseal:{name}"), "value": value })
}
