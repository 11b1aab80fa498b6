//! A seal that counts only with a signature beside it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

use super::{MAX_BYTES, Seal, SealError, origin};
use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::request::Request;
use crate::model::text::shell_word;
use crate::signature::{self, BadSignature, Signers};
use crate::verify::Refusal;

impl Seal {
    /// Reads a seal whose `.sig` file is a signature on it, by a key that the file `signers` lists.
    ///
    /// The seal is read once, and nothing in it is parsed until the signature has passed. As with
    /// [`open`](Self::open), every check is refused if other users could have written it or `signers`.
    ///
    /// # Errors
    /// [`SealError::Refused`] with `bad-signature`, and as for [`open`](Self::open).
    pub fn open_signed(path: impl AsRef<Path>, signers: impl AsRef<Path>) -> Result<Self, SealError> {
        let (path, list) = (path.as_ref(), signers.as_ref());
        let refuse = |finding| {
            let request = Request::new(path.to_string_lossy(), [("", ""); 0], "/");
            SealError::Refused(Refusal::unexamined(&request, finding))
        };
        let (signers, mut distrust) = read_signers(list).map_err(refuse)?;
        let (file, more) = origin::open(path)?;
        distrust.extend(more);
        if file.metadata()?.len() > MAX_BYTES {
            return Err(SealError::TooLarge);
        }
        let text = read_past(file, MAX_BYTES)?;
        check(path, &text, &signers).map_err(refuse)?;
        Ok(Self { distrust, ..Self::read(text.as_slice())? })
    }
}

fn read_signers(path: &Path) -> Result<(Signers, Vec<Finding>), Finding> {
    let read = || {
        origin::open(path).and_then(|(file, distrust)| Ok((read_past(file, Signers::MAX_BYTES)?, distrust)))
    };
    let (bytes, distrust) =
        read().map_err(|error| unreadable(path, &error).help("Give an `allowed_signers` file."))?;
    Ok((Signers::parse(&bytes).map_err(|error| error.finding(path.to_string_lossy()))?, distrust))
}

fn check(path: &Path, text: &[u8], signers: &Signers) -> Result<(), Finding> {
    let mut beside = path.as_os_str().to_owned();
    beside.push(".sig");
    let beside = Path::new(&beside);
    // Opening a FIFO would wait for ever.
    let verdict = if beside.is_file() {
        let signature = File::open(beside).and_then(|file| read_past(file, signature::MAX_BYTES));
        signers.check(text, &signature.map_err(|error| unreadable(beside, &error))?, SystemTime::now())
    } else {
        Err(BadSignature::Missing)
    };
    let path = path.to_string_lossy();
    let sign = format!("ssh-keygen -Y sign -n {} -f KEY {}", signature::NAMESPACE, shell_word(&path));
    let help = format!("If the seal is as it should be, have the holder of a listed key run `{sign}`.");
    verdict.map(drop).map_err(|bad| bad.finding(&*path).help(help))
}

/// Reads one byte more than `limit`, so that the parser can tell what is too large.
fn read_past(file: File, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(limit + 1).read_to_end(&mut bytes).map(|_| bytes)
}

fn unreadable(path: &Path, error: &io::Error) -> Finding {
    Finding::new(Code::BadSignature, path.to_string_lossy(), format!("cannot be read: {error}"))
}
