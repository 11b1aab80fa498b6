//! Arithmetic on `/`-separated paths that hold no `.`, `..` or empty component, unless said so.

mod kinds;

pub(crate) use kinds::{InnerPath, RealPath, TypedPath};

pub(crate) const NODE_MODULES: &str = "node_modules";

/// `relative` under `folder`. Either may be empty.
pub(crate) fn join(folder: &str, relative: &str) -> String {
    let separator = if folder.is_empty() || folder == "/" || relative.is_empty() { "" } else { "/" };
    [folder, separator, relative].concat()
}

/// The folder that holds a path, and its name there.
pub(crate) fn split(path: &str) -> (&str, &str) {
    match path.rsplit_once('/') {
        Some(("", name)) => ("/", name),
        Some(parts) => parts,
        None => ("", path),
    }
}

pub(crate) fn parent(path: &str) -> &str {
    split(path).0
}

pub(crate) fn basename(path: &str) -> &str {
    split(path).1
}

/// The path, then each folder above it.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |&path| Some(parent(path)).filter(|&above| above != path))
}

/// `path` relative to `folder`, if it is that folder or inside it.
pub(crate) fn within<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    match path.strip_prefix(folder)? {
        rest if rest.is_empty() || folder.is_empty() || folder == "/" => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

/// Resolves any text against an absolute folder without the disk, as Node's `path.resolve` does.
pub(crate) fn resolve(folder: &str, text: &str) -> String {
    let base = if text.starts_with('/') { "" } else { folder };
    let mut names = Vec::new();
    for name in base.split('/').chain(text.split('/')) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            name => names.push(name),
        }
    }
    format!("/{}", names.join("/"))
}

/// Whether a folder is a `node_modules`. A case-insensitive disk opens it by any spelling.
pub(crate) fn is_node_modules(folder: &str) -> bool {
    basename(folder).eq_ignore_ascii_case(NODE_MODULES)
}

/// Whether a folder is a `node_modules/.bin`, where package managers put dependencies' commands.
pub(crate) fn is_dot_bin(folder: &str) -> bool {
    basename(folder) == ".bin" && basename(parent(folder)) == NODE_MODULES
}

/// The folder of the innermost package that a path relative to a root is in, or is.
///
/// Packages stand at `(node_modules/NAME/)+`. The root's own folder is the empty path.
pub(crate) fn package_folder(relative: &str) -> &str {
    let mut names = relative.split('/');
    let mut end = 0;
    while names.next() == Some(NODE_MODULES) {
        let length = match names.next() {
            Some(scope) if scope.starts_with('@') => names.next().map(|name| scope.len() + 1 + name.len()),
            name => name.filter(|name| !name.starts_with('.')).map(str::len),
        };
        let Some(length) = length else { break };
        end += usize::from(end > 0) + NODE_MODULES.len() + 1 + length;
    }
    &relative[..end]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_and_splits_at_the_top() {
        assert_eq!(
            [join("/", "a"), join("/a", ""), join("", "a"), join("/a", "b")],
            ["/a", "/a", "a", "/a/b"]
        );
        assert_eq!(ancestors("/a/b").collect::<Vec<_>>(), ["/a/b", "/a", "/"]);
        assert_eq!(ancestors("a/b").collect::<Vec<_>>(), ["a/b", "a", ""]);
    }

    #[test]
    fn within_compares_whole_components() {
        assert_eq!(["/a", "/a/b", "/ab", "/"].map(|p| within("/a", p)), [Some(""), Some("b"), None, None]);
        assert_eq!([within("/", "/a"), within("", "a")], [Some("a"), Some("a")]);
    }

    #[test]
    fn resolves_as_node_does() {
        let texts = ["./c//d/", "../../../x", "/etc/./x", ""];
        assert_eq!(texts.map(|text| resolve("/a/b", text)), ["/a/b/c/d", "/x", "/etc/x", "/a/b"]);
    }

    #[test]
    fn node_modules_in_any_case_is_a_boundary() {
        assert!(is_node_modules("/a/Node_Modules") && !is_node_modules("/node_modules/a"));
    }

    #[test]
    fn finds_the_innermost_package() {
        for (path, folder) in [
            ("lib/node_modules/a/x.js", ""),
            ("node_modules/.bin/a", ""),
            ("node_modules/@s", ""),
            ("node_modules/a", "node_modules/a"),
            ("node_modules/a/node_modules/.bin/b", "node_modules/a"),
            ("node_modules/a/node_modules/@s/b/x.js", "node_modules/a/node_modules/@s/b"),
        ] {
            assert_eq!(package_folder(path), folder, "{path}");
        }
    }
}
