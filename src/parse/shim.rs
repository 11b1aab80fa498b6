//! The shell shims that pnpm and npm's cmd-shim write in place of a link.
//!
//! A host may run a shim itself once we have verified its target, so recognition is exact: a script
//! is a shim only if its [`skeleton`] is in the table of known templates, `shim/known.txt`.

mod skeleton;
#[cfg(test)]
mod tests;
mod words;

use skeleton::{EXPORT, Skeleton};

/// No longer file is a shim. The longest template is 5 kB, and repeats a path about a dozen times.
pub(crate) const MAX_BYTES: usize = 64 * 1024;

const KNOWN: &str = include_str!("shim/known.txt");

/// What a recognised shim would start.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Shim {
    /// How the shim finds the folder that `target` is relative to.
    pub basedir: Basedir,
    /// The file that the shim stands for.
    pub target: String,
    /// What runs the target.
    pub program: Program,
    /// The program's arguments before the target. Nothing here has judged them.
    pub flags: Vec<String>,
    /// What it adds to `NODE_PATH`, in every branch. Nothing here has judged that either.
    pub search_path: Vec<Searched>,
}

/// A folder in a shim's `NODE_PATH`.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Searched {
    Absolute(String),
    /// Relative to `$basedir_abs`, which only a [`Basedir::Real`] template sets.
    Beside(String),
    /// It depends on how or where the shim is started.
    Varying,
}

/// How a template finds its own folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Basedir {
    /// The folder of the path that it was started by, even if that path is a link.
    Invoked,
    /// The same, after following links to the file. Links to folders stay as they are spelled.
    Followed,
    /// The real folder of the real file.
    Real,
}

/// What a shim hands its target to.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Program {
    /// Nothing: the kernel starts the target itself.
    Target,
    /// The absolute path of a Node that pnpm chose.
    Pinned(String),
    /// The program of the target's shebang: the one in the shim's folder, or else the usual one.
    Named {
        /// A name to look up in `PATH`, or a path.
        name: String,
        /// Whether `NAME.exe` in the shim's folder can come first.
        exe_beside: bool,
        /// Whether `NAME.exe` in `PATH` can come before `NAME` in `PATH`.
        exe_on_path: bool,
    },
}

/// Reads a whole file as a shim. Any added, removed or changed command makes it `None`.
pub(crate) fn parse(bytes: &[u8]) -> Option<Shim> {
    parse_with(KNOWN, bytes)
}

fn parse_with(table: &str, bytes: &[u8]) -> Option<Shim> {
    if bytes.len() > MAX_BYTES {
        return None;
    }
    let skeleton = Skeleton::of(str::from_utf8(bytes).ok()?)?;
    let digest = skeleton.digest().to_hex();
    let row = table.lines().find_map(|row| row.strip_prefix(digest.as_str()))?;
    let basedir = match row.split_whitespace().next()? {
        "invoked" => Basedir::Invoked,
        "followed" => Basedir::Followed,
        "real" => Basedir::Real,
        _ => return None,
    };
    let Skeleton { target, program, flags, search_path, .. } = skeleton;
    Some(Shim { basedir, target, program, flags, search_path })
}

/// A guess, for help text only, at the file that any shell wrapper starts: the last path on its last
/// line that passes the arguments on. A relative answer is relative to the wrapper's folder.
pub(crate) fn probable_target(bytes: &[u8]) -> Option<String> {
    String::from_utf8_lossy(bytes).lines().rev().find_map(|line| {
        let (command, _) = line.split_once("\"$@\"")?;
        words::split(command.trim())?.iter().rev().find_map(|word| match word.below_variable() {
            Some((base, path)) => base.starts_with("basedir").then(|| path.to_owned()),
            None => word.literal().filter(|path| path.starts_with('/')).map(str::to_owned),
        })
    })
}

/// A form of a recognised shim that is the same wherever the install stands. `folder` is the real
/// path of the folder that holds the shim.
///
/// pnpm writes absolute paths into `NODE_PATH` and into a closing comment. Where such a path starts
/// with an ancestor of `folder`, that part becomes the number of levels up, between NUL bytes. A
/// shim holds no NUL, so two different shims in one folder never have the same form.
pub(crate) fn portable(bytes: &[u8], folder: &str) -> Option<Vec<u8>> {
    parse(bytes)?;
    Some(relocate(str::from_utf8(bytes).ok()?, folder).into_bytes())
}

fn relocate(script: &str, folder: &str) -> String {
    let folder = format!("{folder}/");
    let in_single_quotes = folder.replace('\'', r"'\''");
    let depth = slashes(&folder);
    let mut form = String::with_capacity(script.len());
    for mut line in script.split_inclusive('\n') {
        let exported = line.trim_start_matches(' ').strip_prefix(EXPORT);
        if exported.is_some() || line.starts_with("# cmd-shim-target=") {
            let spelling =
                if exported.is_some_and(|it| it.starts_with('\'')) { &in_single_quotes } else { &folder };
            // Each match is passed over whole, so the work is linear however deep the folder lies.
            while let Some(before) = line.find(['=', ':', '"', '\'']) {
                form.push_str(&line[..=before]);
                line = &line[before + 1..];
                if let Some(ancestor) = shared_folder(line, spelling) {
                    form.push_str(&format!("\0{}\0", depth - slashes(ancestor) - 1));
                    line = &line[ancestor.len()..];
                }
            }
        }
        form.push_str(line);
    }
    form
}

/// The deepest folder, other than `/`, that two texts both start with and go on from with a `/`.
fn shared_folder<'a>(text: &'a str, other: &str) -> Option<&'a str> {
    let shared = text.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let end = text.as_bytes()[..shared].iter().rposition(|&byte| byte == b'/')?;
    (end > 0).then(|| &text[..end])
}

fn slashes(path: &str) -> usize {
    path.bytes().filter(|&byte| byte == b'/').count()
}
