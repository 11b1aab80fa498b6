//! What package.json says about the hosts that a plugin works with.
//!
//! Every field is optional: the host installs a plugin without them, and its own have none.

use serde_json::Value;

use super::range::ApiRange;
use super::shape::Shape::{self, Open, Text};
use super::shape::optional;
use super::version::HostVersion;

const VERSIONS: Shape = Open(&[
    optional("compat", Open(&[optional("pluginApi", Text), optional("minGatewayVersion", Text)])),
    optional("install", Open(&[optional("minHostVersion", Text)])),
    optional("build", Open(&[optional("openclawVersion", Text), optional("pluginSdkVersion", Text)])),
]);

/// Whether a field's text admits the host (any, if there is none), or why it is malformed.
type Judge = fn(&str, Option<&HostVersion>) -> Result<bool, String>;

const FIELDS: [(&str, &str, Judge); 5] = [
    ("compat", "pluginApi", range),
    ("compat", "minGatewayVersion", |text, host| minimum(text, true, host)),
    ("install", "minHostVersion", |text, host| minimum(text, false, host)),
    ("build", "openclawVersion", built_with),
    ("build", "pluginSdkVersion", built_with),
];

#[derive(Default)]
pub(super) struct Faults {
    pub(super) malformed: Vec<String>,
    pub(super) excluding_host: Vec<String>,
}

pub(super) fn faults(package: &Value, host: Option<&HostVersion>) -> Faults {
    let block = &package["openclaw"];
    let mut faults = Faults::default();
    if block.is_object() {
        faults.malformed = VERSIONS.faults(block, "openclaw");
    }
    for (group, key, judge) in FIELDS {
        let Some(text) = block[group][key].as_str() else { continue };
        let stated = format!("openclaw.{group}.{key} is {text:?}");
        match (judge(text, host), host) {
            (Err(why), _) => faults.malformed.push(format!("{stated}; {why}")),
            (Ok(false), Some(host)) => {
                faults.excluding_host.push(format!("{stated}, which excludes OpenClaw {host}"));
            }
            (Ok(_), _) => {}
        }
    }
    faults
}

fn range(text: &str, host: Option<&HostVersion>) -> Result<bool, String> {
    let range = ApiRange::parse(text).map_err(|why| why.to_string())?;
    Ok(host.is_none_or(|host| range.admits(host)))
}

fn minimum(text: &str, bare: bool, host: Option<&HostVersion>) -> Result<bool, String> {
    let minimum = HostVersion::minimum(text, bare).ok_or("expected a minimum such as \">=2026.3.24\"")?;
    Ok(host.is_none_or(|host| host.reaches(&minimum)))
}

/// The host only quotes these in its diagnostics, so a valid one fits every host.
fn built_with(text: &str, _: Option<&HostVersion>) -> Result<bool, String> {
    text.parse::<HostVersion>().map(|_| true).map_err(|why| why.to_string())
}
