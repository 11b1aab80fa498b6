//! The approval of a release and of a runtime, as files: a head, a seal, and signatures of the head.
//!
//! The head decides, and is a few lines. It holds the hash of the seal, which is parsed only to
//! explain a difference.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::text::RecordLines;
use crate::model::declaration::Declaration;
use crate::model::digest::{Digest, Transcript};
use crate::model::name::PackageName;
use crate::model::options::Options;
use crate::seal::Seal;

const SIGNATURE: &str = "-----BEGIN SSH SIGNATURE-----";

/// What a file of approval says.
pub(crate) trait Head: DeserializeOwned {
    /// Its first line, which keeps a signature of one kind of file from serving another.
    const HEADER: &str;

    fn write(&self, lines: &mut RecordLines);
    fn label(&self) -> ApprovalName;

    /// Equal for the same files, wherever they stand.
    fn digest(&self) -> Digest;

    /// The hash of the seal that follows it, if one does.
    fn seal(&self) -> Option<Digest>;

    /// The package that it approves, which has to be that of the folder that it is in.
    fn package(&self) -> Option<&PackageName>;

    /// The text that is signed.
    fn lines(&self) -> RecordLines {
        let mut lines = RecordLines::headed(Self::HEADER);
        self.write(&mut lines);
        lines.checksummed()
    }
}

/// One release of a package, as it is installed on one platform.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ApprovedRelease {
    pub version: Option<String>,
    pub platform: String,
    pub digest: Digest,
    pub declaration: Declaration,
    pub options: Options,
    pub follow: Option<Follow>,
    /// The releases that the user chose, outside their dependents' ranges.
    #[serde(default, rename = "override")]
    pub overrides: Vec<String>,
    /// What differed from the published packages, and was accepted.
    #[serde(default)]
    pub unpublished: Vec<String>,
    pub seal: Digest,
}

/// The terms on which newer releases are approved at their first start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Follow {
    /// The seconds for which a release has to have been published.
    #[serde(default)]
    pub min_age: u64,
}

/// An interpreter with its libraries, or the libraries of a native command.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ApprovedRuntime {
    /// What Node says of itself. It only serves to name the runtime.
    pub version: Option<String>,
    pub platform: String,
    pub interpreter: Option<Digest>,
    /// By file name.
    #[serde(default, rename = "library")]
    pub libraries: Vec<(String, Digest)>,
}

impl Head for ApprovedRelease {
    const HEADER: &str = "treeseal approval 1";

    fn write(&self, lines: &mut RecordLines) {
        lines.field("declaration", &self.declaration);
        lines.field("version", &self.version);
        lines.field("platform", &self.platform);
        lines.field("digest", &self.digest);
        lines.field("options", &self.options);
        self.follow.iter().for_each(|follow| lines.field("follow", follow));
        self.overrides.iter().for_each(|release| lines.field("override", release));
        self.unpublished.iter().for_each(|path| lines.field("unpublished", path));
        lines.field("seal", &self.seal);
    }

    fn label(&self) -> ApprovalName {
        ApprovalName::new(self.version.as_deref(), &self.platform, self.digest)
    }

    fn digest(&self) -> Digest {
        self.digest
    }

    fn seal(&self) -> Option<Digest> {
        Some(self.seal)
    }

    fn package(&self) -> Option<&PackageName> {
        Some(&self.declaration.package_name)
    }
}

impl Head for ApprovedRuntime {
    const HEADER: &str = "treeseal runtime 1";

    fn digest(&self) -> Digest {
        let mut transcript = Transcript::new();
        transcript.record(&["treeseal-runtime-1"]);
        self.interpreter.iter().for_each(|digest| transcript.record(&["interpreter", &digest.hex()]));
        self.libraries.iter().for_each(|(name, digest)| transcript.record(&["library", name, &digest.hex()]));
        transcript.finish()
    }

    fn write(&self, lines: &mut RecordLines) {
        lines.field("version", &self.version);
        lines.field("platform", &self.platform);
        self.interpreter.iter().for_each(|digest| lines.field("interpreter", digest));
        self.libraries.iter().for_each(|library| lines.field("library", library));
    }

    fn label(&self) -> ApprovalName {
        ApprovalName::new(self.version.as_deref(), &self.platform, self.digest())
    }

    fn seal(&self) -> Option<Digest> {
        None
    }

    fn package(&self) -> Option<&PackageName> {
        None
    }
}

/// A file of approval, cut into its parts. Nothing in it is believed yet.
pub(super) struct Parts<'a> {
    pub head: RecordLines,
    pub seal: &'a [u8],
    pub signatures: Vec<&'a [u8]>,
}

impl<'a> Parts<'a> {
    pub(super) fn of<H: Head>(bytes: &'a [u8]) -> Result<Self, String> {
        let (head, rest) = RecordLines::read_checksummed(H::HEADER, bytes)?;
        // A seal spells a line break in a name as `\n`, so no name can start a line.
        let starts_line = |at: &usize| *at == 0 || rest[at - 1] == b'\n';
        let mut cuts: Vec<usize> = memchr::memmem::find_iter(rest, SIGNATURE).filter(starts_line).collect();
        cuts.push(rest.len());
        let signatures = cuts.windows(2).map(|cut| &rest[cut[0]..cut[1]]).collect();
        Ok(Self { head, seal: &rest[..cuts[0]], signatures })
    }

    /// The head, if the rest of the file is what it says.
    pub(super) fn parse<H: Head>(&self) -> Result<H, String> {
        let head: H = self.head.parse()?;
        match head.seal() {
            None if self.seal.trim_ascii().is_empty() => {}
            None => return Err("has text after its checksum".into()),
            Some(hash) if hash == Digest::of(self.seal) => {}
            Some(hash) if hash == hash_of_tidied(self.seal) => {}
            Some(_) => return Err("has a list of files that was edited or cut short".into()),
        }
        let is_whole = |text: &&[u8]| text.trim_ascii().ends_with(b"-----END SSH SIGNATURE-----");
        self.signatures
            .iter()
            .all(is_whole)
            .then_some(head)
            .ok_or_else(|| "ends in a broken signature".into())
    }

    pub(super) fn read_seal(&self) -> Result<Seal, String> {
        Seal::read(self.seal).map_err(|error| format!("has a list of files that {error}"))
    }
}

#[cfg(fuzzing)]
pub(crate) fn texts<H: Head>(bytes: &[u8]) -> Option<[String; 2]> {
    let parts = Parts::of::<H>(bytes).ok()?;
    let written = parts.parse::<H>().ok()?.lines();
    Some([parts.head, written].map(|lines| lines.as_str().to_owned()))
}

/// The hash that text had before git or an editor changed its line ends and spacing.
fn hash_of_tidied(text: &[u8]) -> Digest {
    let mut hasher = blake3::Hasher::new();
    for line in text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()) {
        hasher.update(line).update(b"\n");
    }
    Digest(hasher.finalize())
}

/// What the name of a file of approval says: `VERSION_PLATFORM_DIGEST.approval`.
///
/// It lets the right file be chosen unread. The head has to agree with it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ApprovalName {
    pub version: String,
    pub platform: String,
    short_digest: String,
}

impl ApprovalName {
    fn new(version: Option<&str>, platform: &str, digest: Digest) -> Self {
        Self { version: word(version), platform: word(Some(platform)), short_digest: short(digest) }
    }

    pub(crate) fn parse(file: &str) -> Option<Self> {
        let words: Vec<&str> = file.strip_suffix(".approval")?.split('_').collect();
        let [version, platform, digest] = words[..] else { return None };
        let label = Self { version: version.into(), platform: platform.into(), short_digest: digest.into() };
        words.iter().all(|it| word(Some(it)) == *it).then_some(label)
    }

    pub(crate) fn file(&self) -> String {
        format!("{}_{}_{}.approval", self.version, self.platform, self.short_digest)
    }

    pub(super) fn may_be(&self, digest: Digest) -> bool {
        self.short_digest == short(digest)
    }

    pub(crate) fn semver(&self) -> Option<semver::Version> {
        self.version.parse().ok()
    }
}

fn short(digest: Digest) -> String {
    digest.hex()[..16].to_owned()
}

/// A version from a manifest, as part of a file's name.
pub(crate) fn word(text: Option<&str>) -> String {
    let text = text.unwrap_or_default().trim_start_matches(|c: char| c == 'v' || !c.is_ascii_alphanumeric());
    let safe = |c: char| if c.is_ascii_alphanumeric() || ".+-".contains(c) { c } else { '-' };
    if text.is_empty() { "unknown".into() } else { text.chars().take(100).map(safe).collect() }
}

/// This machine, in npm's words: `linux-x64`.
pub(crate) fn platform() -> String {
    let system = match std::env::consts::OS {
        "macos" => "darwin",
        other => other,
    };
    let processor = match std::env::consts::ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        other => other,
    };
    format!("{system}-{processor}")
}
