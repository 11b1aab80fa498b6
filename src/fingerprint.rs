//! The fingerprint. Hosts store it, so its encoding is fixed: docs/digests.md specifies it.

use std::collections::BTreeSet;

use crate::examine::{Evidence, Inquiry, Subject};
use crate::model::declaration::Declaration;
use crate::model::digest::{Digest, Transcript};

pub(crate) fn of(inquiry: &Inquiry, subject: &Subject, evidence: &Evidence) -> Digest {
    let declaration = inquiry.declaration.as_ref().map_or_else(|| "null".to_owned(), encode);
    let mut transcript = Transcript::new();
    transcript.record(&["treeseal-fingerprint-1", &declaration, &evidence.digest.hex()]);
    for file in evidence.hashed.runtime() {
        transcript.record(&["runtime", &file.real, &file.digest.hex()]);
    }
    if let Some(invocation) = subject.invocation() {
        transcript.record(&["program", &invocation.program, &invocation.argv0]);
        invocation.args.iter().for_each(|arg| transcript.record(&["arg", arg]));
    }
    subject.allow_load.iter().for_each(|folder| transcript.record(&["allow-load", folder]));
    for name in BTreeSet::from_iter(&inquiry.request.options.keep_env) {
        transcript.record(&["keep-env", name]);
    }
    transcript.finish()
}

/// Spelt out, so that no change to how a declaration is printed elsewhere can move a fingerprint.
fn encode(declaration: &Declaration) -> String {
    let names: Vec<_> = declaration.native_executable_names.iter().map(|name| quoted(name)).collect();
    let mut text = format!(
        r#"{{"kind":"bundled-package-tree","packageName":"{}","entrypoint":"command","nativeExecutableNames":[{}]"#,
        declaration.package_name,
        names.join(","),
    );
    if let Some(policy) = &declaration.version_policy {
        text += &format!(r#","exactToolAvailabilityVersionPolicy":{{"stableMinimum":"{}""#, policy.stable());
        let floors = policy.prereleases().map(|(channel, floor)| format!(r#"{}:"{floor}""#, quoted(channel)));
        let floors = floors.collect::<Vec<_>>().join(",");
        if !floors.is_empty() {
            text += &format!(r#","prereleaseMinimums":{{{floors}}}"#);
        }
        text += "}";
    }
    text + "}"
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declaration_has_one_spelling() {
        let start = r#"{"kind":"bundled-package-tree","packageName":"@a/b","entrypoint":"command","#;
        for rest in [
            r#""nativeExecutableNames":[]}"#,
            r#""nativeExecutableNames":["é\"\n\u001f","a"],"exactToolAvailabilityVersionPolicy":{"stableMinimum":"1.2.3+b"}}"#,
            r#""nativeExecutableNames":[],"exactToolAvailabilityVersionPolicy":{"stableMinimum":"1.0.0","prereleaseMinimums":{"a\\":"1.0.0-a.1","b":"2.0.0-b"}}}"#,
        ] {
            let text = format!("{start}{rest}");
            assert_eq!(encode(&text.parse().unwrap()), text);
        }
    }
}
