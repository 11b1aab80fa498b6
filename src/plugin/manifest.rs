//! openclaw.plugin.json: what the host knows about a plugin before it runs it.

use std::collections::BTreeSet;

use serde_json::Value;

use super::shape::Shape::{self, Any, Boolean, List, Name, Open, Several, Table};
use super::shape::{items, name, optional, required};

const MANIFEST: Shape = Open(&[
    required("id", Name),
    required("configSchema", Table(&Any)),
    required("cliBackends", Several(&Name)),
    optional("setup", Open(&[optional("cliBackends", List(&Name)), optional("requiresRuntime", Boolean)])),
    required("activation", Open(&[required("onStartup", Boolean)])),
]);

const RESERVED_ID: &str = "node-mcp";

/// Backend ids, which the host compares without case or surrounding space.
pub(super) struct BackendIds(BTreeSet<String>);

impl BackendIds {
    pub(super) fn of(manifest: &Value) -> Self {
        Self(items(&manifest["cliBackends"]).iter().filter_map(name).map(str::to_lowercase).collect())
    }

    pub(super) fn contains(&self, id: &str) -> bool {
        self.0.contains(&id.to_lowercase())
    }

    pub(super) fn into_set(self) -> BTreeSet<String> {
        self.0
    }
}

pub(super) fn faults(manifest: &Value) -> Vec<String> {
    let mut faults = MANIFEST.faults(manifest, "");
    if name(&manifest["id"]).is_some_and(|id| id.eq_ignore_ascii_case(RESERVED_ID)) {
        faults.push(format!("id is {RESERVED_ID:?}, which OpenClaw keeps for itself"));
    }
    let owned = BackendIds::of(manifest);
    let for_setup = items(&manifest["setup"]["cliBackends"]).iter().filter_map(name);
    let strays = for_setup.filter(|id| !owned.contains(id));
    faults.extend(strays.map(|id| format!("setup.cliBackends has {id:?}, which is not in cliBackends")));
    faults
}
