//! An `allowed_signers` file, as `ssh-keygen` documents it. Each line is `PRINCIPALS [OPTIONS] TYPE KEY`.

use ssh_key::{Algorithm, PublicKey};

use super::terms::KeyTerms;
use super::{BYTE_ORDER_MARK, pattern};
use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::text::{clipped, grouped, printable};

/// The most bytes in a line's names. Patterns are matched against each other, in quadratic time.
const MAX_PRINCIPALS_BYTES: usize = 1024;

/// The keys whose signatures count. With none, no signature does.
#[derive(Clone, Debug)]
pub struct Signers {
    pub(super) listed: Vec<ListedKey>,
}

/// One line.
#[derive(Clone, Debug)]
pub(super) struct ListedKey {
    pub principals: String,
    pub terms: KeyTerms,
    pub key: PublicKey,
}

/// An `allowed_signers` file that cannot be used. `Display` is safe to show.
///
/// One bad line spoils the file, where `ssh-keygen` would skip it: what it meant cannot be known.
#[derive(Debug, thiserror::Error)]
#[error("{}", printable(.0))]
pub struct InvalidSigners(String);

impl InvalidSigners {
    /// The same as a `bad-signature` finding on the file.
    pub fn finding(&self, path: impl Into<String>) -> Finding {
        Finding::new(Code::BadSignature, path, &self.0)
            .help("Write each line as a name, any options, and the text of a `.pub` file.")
    }
}

impl Signers {
    /// The most bytes in the file: room for 10,000 Ed25519 keys.
    pub const MAX_BYTES: u64 = 1 << 20;

    /// Reads the file's bytes. A time without `Z` is in the machine's own zone.
    ///
    /// # Errors
    /// If it is too large, or a line is malformed or has an option that is not understood.
    pub fn parse(bytes: &[u8]) -> Result<Self, InvalidSigners> {
        if bytes.len() as u64 > Self::MAX_BYTES {
            let limit = grouped(Self::MAX_BYTES);
            return Err(InvalidSigners(format!(
                "is larger than the {limit} bytes that a list of signers may be"
            )));
        }
        let text = String::from_utf8_lossy(bytes);
        let read = |(line, number): (&str, u64)| {
            let invalid = |cause: String| InvalidSigners(format!("line {number}: {}", clipped(&cause, 200)));
            ListedKey::parse(line.trim_start_matches(BYTE_ORDER_MARK).trim()).map_err(invalid).transpose()
        };
        Ok(Self { listed: text.lines().zip(1..).filter_map(read).collect::<Result<_, _>>()? })
    }
}

impl ListedKey {
    /// Gives nothing for a blank line or a comment.
    fn parse(line: &str) -> Result<Option<Self>, String> {
        if line.contains(['\0', '\r']) {
            return Err("holds a NUL or a lone CR: save the file as UTF-8, with LF or CRLF line ends".into());
        }
        if line.is_empty() || line.starts_with('#') {
            return Ok(None);
        }
        let (principals, rest) = field(line)?;
        let (second, after_second) = field(rest)?;
        let (terms, key) = if is_key_type(second) || second.is_empty() {
            (KeyTerms::default(), rest)
        } else if is_key_type(principals) {
            return Err("a name has to stand before the key".into());
        } else {
            (KeyTerms::parse(second)?, after_second)
        };
        if principals.len() > MAX_PRINCIPALS_BYTES {
            return Err(format!("the names are longer than {MAX_PRINCIPALS_BYTES} bytes"));
        }
        Ok(Some(Self { principals: principals.replace('"', ""), terms, key: public_key(key)? }))
    }

    /// Whether its exceptions leave a name to sign under. `!alice` and `*,!*` leave none.
    pub(super) fn names_someone(&self) -> bool {
        let mut names = self.principals.split(',').filter(|it| !it.is_empty() && !it.starts_with('!'));
        names.any(|name| pattern::admits(&self.principals, name))
    }
}

/// Splits at the first blank outside double quotes.
fn field(text: &str) -> Result<(&str, &str), String> {
    let mut quoted = false;
    let end = text.find(|c: char| {
        quoted ^= c == '"';
        c.is_whitespace() && !quoted
    });
    if quoted {
        return Err("a double quote is not closed".into());
    }
    let (field, rest) = text.split_at(end.unwrap_or(text.len()));
    Ok((field, rest.trim_start()))
}

fn is_key_type(word: &str) -> bool {
    !word.contains('=') && Algorithm::new(word).is_ok()
}

fn public_key(text: &str) -> Result<PublicKey, String> {
    let mut words = text.split_whitespace();
    match (words.next(), words.next()) {
        (Some(kind), _) if !is_key_type(kind) => {
            Err(format!("`{kind}` is not a key type; only commas may separate options"))
        }
        (Some(kind), Some(key)) => PublicKey::from_openssh(&format!("{kind} {key}"))
            .map_err(|_| format!("the {kind} key is damaged, or was wrapped onto another line")),
        _ => Err("there is no key on it".into()),
    }
}
