//! BLAKE3 digests, and the encoding of the records that they are taken over.

use std::fmt;
use std::io::{BufWriter, Write};
use std::ops::Deref;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const PREFIX: &str = "blake3:";

/// A BLAKE3 hash, written `blake3:<hex>`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(extend("pattern" = "^blake3:[0-9a-f]{64}$")))]
#[serde(try_from = "String", into = "String")]
pub struct Digest(#[cfg_attr(feature = "schema", schemars(with = "String"))] pub(crate) blake3::Hash);

/// Text that is not a digest.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("a digest is `blake3:` and 64 hexadecimal digits")]
pub struct InvalidDigest;

impl Digest {
    pub(crate) fn as_bytes(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }

    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes))
    }

    /// The 64 hexadecimal digits.
    pub fn hex(&self) -> impl Deref<Target = str> + fmt::Display + use<> {
        let mut digits = [0; 64];
        base16ct::lower::encode(self.0.as_bytes(), &mut digits).expect("there are two digits for each byte");
        Hex(digits)
    }
}

/// A large install's digest takes one of these for each file, and BLAKE3's own are slow to make.
struct Hex([u8; 64]);

impl Deref for Hex {
    type Target = str;

    fn deref(&self) -> &str {
        str::from_utf8(&self.0).expect("digits are text")
    }
}

impl fmt::Display for Hex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}", self.0)
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = InvalidDigest;

    fn from_str(text: &str) -> Result<Self, InvalidDigest> {
        text.strip_prefix(PREFIX).and_then(|hex| hex.parse().ok()).map(Self).ok_or(InvalidDigest)
    }
}

impl TryFrom<String> for Digest {
    type Error = InvalidDigest;

    fn try_from(text: String) -> Result<Self, InvalidDigest> {
        text.parse()
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}

/// Hashes many short pieces of text, buffered so that BLAKE3's vector code gets whole blocks.
pub(crate) struct Transcript(BufWriter<blake3::Hasher>);

impl Transcript {
    pub(crate) fn new() -> Self {
        Self(BufWriter::with_capacity(64 * 1024, blake3::Hasher::new()))
    }

    pub(crate) fn text(&mut self, text: &str) {
        self.0.write_all(text.as_bytes()).expect("a hasher takes any bytes");
    }

    /// Adds fields, each ended by NUL. No path holds one, and a record's first field fixes how many
    /// follow, so two lists of records never give the same bytes.
    pub(crate) fn record(&mut self, fields: &[&str]) {
        for field in fields {
            self.text(field);
            self.text("\0");
        }
    }

    pub(crate) fn finish(mut self) -> Digest {
        self.0.flush().expect("a hasher takes any bytes");
        Digest(self.0.get_ref().finalize())
    }
}
