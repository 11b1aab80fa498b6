//! Has the user's `ssh-keygen` sign, so that agents, passphrases and hardware keys work.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use super::check::{BadSignature, covers, decode};
use super::{MAX_BYTES, NAMESPACE};
use crate::model::text::printable;
use crate::platform::private_folder;
use crate::tools;

/// Why nothing was signed. `Display` is safe to show.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SignError {
    /// There is no `ssh-keygen` to run.
    #[error("signing needs `ssh-keygen` on PATH; install OpenSSH's client")]
    NoSshKeygen,
    /// The system refused.
    #[error("`ssh-keygen` could not be run: {0}")]
    Io(#[from] io::Error),
    /// It failed, and has said why on standard error.
    #[error("`ssh-keygen` did not sign with {} ({status})", printable(key))]
    Declined {
        /// The key's file.
        key: String,
        /// How it ended.
        status: ExitStatus,
    },
    /// It made a signature that would never count.
    #[error("what `ssh-keygen` made {0}")]
    Unusable(#[from] BadSignature),
}

/// Signs these bytes for [`NAMESPACE`], and gives the text of a `.sig` file.
///
/// `key` is a private key's file, or a public key's if an agent holds the private one. `ssh-keygen`
/// shares this process's standard input and error, to ask for a passphrase or a touch.
///
/// # Errors
/// If `ssh-keygen` is missing or fails, or what it makes does not check.
pub fn sign<K: AsRef<OsStr>, V: AsRef<OsStr>>(
    message: &[u8],
    key: &Path,
    env: impl IntoIterator<Item = (K, V)>,
    cwd: &Path,
) -> Result<String, SignError> {
    let env: BTreeMap<OsString, V> = env.into_iter().map(|(name, it)| (name.as_ref().into(), it)).collect();
    let folders = tools::folders(env.get(OsStr::new("PATH")).map(AsRef::as_ref));
    let program = tools::find(folders, "ssh-keygen").ok_or(SignError::NoSshKeygen)?;

    // With the message on standard input, `ssh-keygen` may not ask the terminal for a passphrase.
    let scratch = private_folder()?;
    let file = scratch.path().join("message");
    fs::write(&file, message)?;
    let mut command = Command::new(program);
    command.args(["-q", "-Y", "sign", "-n", NAMESPACE, "-f"]).arg(cwd.join(key)).arg(&file);
    let status = command.env_clear().envs(env).current_dir(cwd).stdout(Stdio::null()).status()?;
    if !status.success() {
        return Err(SignError::Declined { key: key.to_string_lossy().into_owned(), status });
    }
    let signature = io::read_to_string(File::open(file.with_extension("sig"))?.take(MAX_BYTES + 1))?;
    covers(&decode(signature.as_bytes())?, message)?;
    Ok(signature)
}
