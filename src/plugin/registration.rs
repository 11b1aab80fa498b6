//! What a plugin passes to `api.registerCliBackend`, given as data.

use serde::Deserialize;
use serde_json::Value;

use super::backend_type::BACKEND;
use super::manifest::BackendIds;
use super::shape::name;
use crate::model::code::Code;
use crate::model::declaration::Declaration;
use crate::model::finding::{Finding, Findings};
use crate::model::report::Report;
use crate::model::request::Request;
use crate::model::text::printable;
use crate::trust::verify;

/// Each way of enforcing a choice of tools, and the hook that does it.
const ENFORCEMENT_HOOKS: [(&str, &str); 2] =
    [("execution-args", "resolveExecutionArgs"), ("prepare-execution", "prepareExecution")];

/// A `CliBackendPlugin` as JSON, with the string `"[function]"` for each function.
#[derive(Clone, Debug)]
pub struct Registration {
    source: String,
    backend: Value,
}

/// Text that is not a JSON object.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", printable(.0))]
pub struct InvalidRegistration(String);

impl Registration {
    /// Reads a registration. `source` says where it came from, and is the path of its findings.
    ///
    /// # Errors
    /// If the text is not a JSON object. Faults in its fields are left for the check to find.
    pub fn parse(source: impl Into<String>, text: &str) -> Result<Self, InvalidRegistration> {
        let object = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| InvalidRegistration(error.to_string()))?;
        Ok(Self { source: source.into(), backend: Value::Object(object) })
    }

    /// Judges the fields, then verifies the command. `owned` is absent if the manifest is unreadable.
    pub(super) fn check(
        &self,
        owned: Option<&BackendIds>,
        surroundings: &Request,
        findings: &mut Findings,
    ) -> Option<Report> {
        findings.extend(faults(&self.backend, owned).iter().map(|fault| self.finding(fault)));
        // `config.env` plays no part: the host does not let it change PATH.
        let mut request = surroundings.clone();
        request.declaration = Some(findings.note(self.declaration())?);
        request.command = name(&self.backend["config"]["command"])?.to_owned();
        let report = match verify(&request) {
            Ok(verified) => verified.report().clone(),
            Err(refusal) => refusal.report().clone(),
        };
        findings.extend(report.findings.iter().cloned());
        Some(report)
    }

    /// The built-in table is no substitute: the host takes this from the plugin alone.
    fn declaration(&self) -> Result<Declaration, Finding> {
        match &self.backend["runtimeArtifact"] {
            Value::Null => Err(Finding::new(Code::NoDeclaration, &self.source, "has no runtimeArtifact")
                .help(
                    "Add `runtimeArtifact: { kind: \"bundled-package-tree\", packageName: NAME, entrypoint: \
                 \"command\" }` to the backend. Without it, OpenClaw grants no verified setup authority.",
                )),
            Value::Array(_) => Err(self.finding("runtimeArtifact is a list; expected an object")),
            declared => Declaration::deserialize(declared)
                .map_err(|error| self.finding(&format!("runtimeArtifact is malformed: {error}"))),
        }
    }

    fn finding(&self, message: &str) -> Finding {
        Finding::new(Code::PluginBackend, &self.source, message)
    }
}

fn faults(backend: &Value, owned: Option<&BackendIds>) -> Vec<String> {
    let mut faults = BACKEND.faults(backend, "");
    if let Some((id, owned)) = name(&backend["id"]).zip(owned)
        && !owned.contains(id)
    {
        faults.push(format!("id is {id:?}, which is not in the manifest's cliBackends"));
    }

    let enforcement = &backend["toolAvailabilityEnforcement"];
    if backend["nativeToolMode"] == "selectable" && enforcement.is_null() {
        faults.push("nativeToolMode \"selectable\" needs toolAvailabilityEnforcement".to_owned());
    }
    for (mode, hook) in ENFORCEMENT_HOOKS {
        if enforcement == mode && backend[hook].is_null() {
            faults.push(format!("toolAvailabilityEnforcement {mode:?} needs the hook {hook}"));
        }
    }
    if !backend["manualCompaction"].is_null() && backend["ownsNativeCompaction"] != true {
        faults.push("manualCompaction needs ownsNativeCompaction to be true".to_owned());
    }
    faults
}
