//! Reads any text as a policy file, and tries a version against it.

#![no_main]

use semver::Version;
use serde_json::{Value, json};
use treeseal::Declaration;
use treeseal::fuzzing::check_version;
use treeseal_fuzz::{as_saved_on_windows, assert_only_names, assert_printable};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (version, policy) = text.split_once('\n').unwrap_or(("1.0.0", text));
    let strict = serde_json::from_str::<Declaration>(policy);
    let declaration: Declaration = match policy.parse() {
        Ok(declaration) => declaration,
        Err(error) => {
            assert_printable(&error);
            assert!(strict.is_err(), "plain JSON was refused: {error}");
            return;
        }
    };
    assert!(strict.is_err() || strict.unwrap() == declaration, "plain JSON was misread");
    assert_only_names(declaration.package_name.as_str());

    let mut json = serde_json::to_value(&declaration).unwrap();
    assert_eq!((&json["kind"], &json["entrypoint"]), (&json!("bundled-package-tree"), &json!("command")));
    assert_eq!(as_saved_on_windows(&format!("{json:#}")).parse::<Declaration>().unwrap(), declaration);
    if let Some(policy) = &declaration.version_policy {
        let allowed = allows(&json["exactToolAvailabilityVersionPolicy"], version).unwrap_or(false);
        assert_eq!(check_version(policy, version).is_ok(), allowed, "{version:?}");
    }

    json["extra"] = true.into();
    assert!(json.to_string().parse::<Declaration>().unwrap_err().to_string().contains("`extra`"));
});

/// Whether a version reaches the floor of its own channel, if both exist.
fn allows(policy: &Value, version: &str) -> Option<bool> {
    let version = version.trim();
    let version = Version::parse(version.strip_prefix('v').unwrap_or(version)).ok()?;
    let floor = match version.pre.split('.').next()? {
        "" => &policy["stableMinimum"],
        channel if channel.chars().all(|c| c.is_ascii_digit()) => return None,
        channel => &policy["prereleaseMinimums"][channel],
    };
    let rank = |it: Version| (it.major, it.minor, it.patch, it.pre);
    Some(rank(version) >= rank(floor.as_str()?.parse().unwrap()))
}
