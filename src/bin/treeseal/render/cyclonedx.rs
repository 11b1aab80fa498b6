//! The covered packages as a CycloneDX 1.6 bill of materials.

use percent_encoding::utf8_percent_encode;
use serde_json::{Value, json};
use treeseal::report::Package;
use treeseal::{PackageName, Report};

use super::PATH_ESCAPES;

/// Each command is an application, with its packages as components. There is no time or serial
/// number, so the same install gives the same document.
pub fn bom(reports: &[&Report]) -> Value {
    json!({
        "$schema": "http://cyclonedx.org/schema/bom-1.6.schema.json",
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": { "tools": { "components": [
            { "type": "application", "name": "treeseal", "version": env!("CARGO_PKG_VERSION") },
        ]}},
        "components": reports.iter().enumerate().map(|(index, report)| command(index, report)).collect::<Value>(),
    })
}

fn command(index: usize, report: &Report) -> Value {
    let mut properties = vec![property("verdict", report.verdict)];
    properties.extend(report.digest.map(|digest| property("digest", digest)));
    properties.extend(report.findings.iter().map(|finding| property("finding", finding.to_string())));
    let packages = report.packages.iter().enumerate();
    json!({
        "type": "application",
        "bom-ref": format!("command-{index}"),
        "name": report.command,
        "properties": properties,
        "components": packages.map(|(at, it)| package(format!("command-{index}/package-{at}"), it)).collect::<Value>(),
    })
}

/// `packageDigest` is a property, since a reader would take one of `hashes` for the tarball's.
fn package(reference: String, package: &Package) -> Value {
    let mut component = json!({
        "type": "library",
        "bom-ref": reference,
        "name": package.name.as_ref().unwrap_or(&package.path),
        "properties": [property("packageDigest", package.package_digest), property("path", &package.path)],
    });
    if let Some(version) = &package.version {
        component["version"] = json!(version);
    }
    if let Some(name) = package.name.as_ref().filter(|name| name.parse::<PackageName>().is_ok()) {
        let encoded = |text| utf8_percent_encode(text, PATH_ESCAPES).to_string();
        let version =
            package.version.as_ref().map(|version| format!("@{}", encoded(version).replace('/', "%2F")));
        component["purl"] = json!(format!("pkg:npm/{}{}", encoded(name), version.unwrap_or_default()));
    }
    component
}

fn property(name: &str, value: impl serde::Serialize) -> Value {
    json!({ "name": format!("treeseal:{name}"), "value": value })
}
