//! The version in the path of a binary, where its vendor's installer puts it.

use semver::Version;

/// The version nearest to the end of a path: a whole name, or what follows a `-` or `@` in one.
pub(crate) fn version_in_path(path: &str) -> Option<Version> {
    path.rsplit('/').find_map(|name| {
        let mut starts = [0].into_iter().chain(name.match_indices(['-', '@']).map(|(at, _)| at + 1));
        starts.find_map(|start| name[start..].trim_start_matches('v').parse().ok())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_version_where_installers_put_it() {
        for (path, version) in [
            ("/home/a/.local/share/claude/versions/2.1.358", Some("2.1.358")),
            ("/opt/homebrew/Caskroom/claude-code/2.1.358/claude", Some("2.1.358")),
            ("/nix/store/0a1-claude-code-2.1.358/bin/claude", Some("2.1.358")),
            ("/opt/1.0.0/amp/v0.0.17-g76/amp", Some("0.0.17-g76")),
            ("/usr/lib/python3.12/1.2/claude", None),
        ] {
            assert_eq!(version_in_path(path).map(|it| it.to_string()).as_deref(), version, "{path}");
        }
    }
}
