//! One signature against the listed keys.

use std::ops::RangeInclusive;
use std::time::SystemTime;

use serde::Serialize;
use ssh_key::encoding::{Decode, Decoder};
use ssh_key::public::KeyData;
use ssh_key::{HashAlg, PublicKey, SshSig};

use super::signers::{ListedKey, Signers};
use super::{BYTE_ORDER_MARK, MAX_BYTES, NAMESPACE};
use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::text::{clipped, printable};

/// Shorter RSA keys are within reach of factoring, and the `rsa` crate takes no longer ones.
const RSA_BITS: RangeInclusive<u32> = 2048..=8192;

/// Who signed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Signer {
    /// The names on the key's line. They are untrusted text.
    pub principals: String,
    /// The key, as `ssh-keygen -l` prints it.
    pub fingerprint: String,
}

/// Why a signature does not count. `Display` is safe to show, after the name of the signed file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BadSignature {
    /// There is none.
    #[error("is not signed")]
    Missing,
    /// It is not a whole signature in the armour of `ssh-keygen -Y sign`.
    #[error("has a signature that is damaged, or is not one that `ssh-keygen -Y sign` writes")]
    Malformed,
    /// It was made for another purpose.
    #[error("is signed for the namespace `{}`, not `{NAMESPACE}`", printable(.0))]
    Namespace(String),
    /// Its key is unlisted, out of date, or of a kind that is not accepted.
    #[error("is signed by the key {fingerprint}, which {}", printable(cause))]
    Key {
        /// The key, as `ssh-keygen -l` prints it.
        fingerprint: String,
        /// What is wrong with the key.
        cause: String,
    },
    /// It is not a signature on these bytes.
    #[error("is not the text that was signed{}", if *has_crlf { "; its line ends may have become CRLF" } else { "" })]
    Mismatch {
        /// Whether the text has the line ends that git gives it on Windows.
        has_crlf: bool,
    },
}

impl BadSignature {
    /// The same as a `bad-signature` finding on the signed file.
    pub fn finding(&self, path: impl Into<String>) -> Finding {
        Finding::new(Code::BadSignature, path, self.to_string())
    }

    fn key(key: &KeyData, cause: &str) -> Self {
        Self::Key { fingerprint: fingerprint(key), cause: clipped(cause, 200) }
    }
}

impl Signers {
    /// Checks that a listed key, which is valid at `now`, signed exactly these bytes for [`NAMESPACE`].
    ///
    /// # Errors
    /// If anything else is the case.
    pub fn check(&self, message: &[u8], signature: &[u8], now: SystemTime) -> Result<Signer, BadSignature> {
        let signature = decode(signature)?;
        let key = signature.public_key();
        // The key comes first, so that no arithmetic is done on a stranger's numbers.
        let listed = self.listing(key, now).map_err(|cause| BadSignature::key(key, &cause))?;
        covers(&signature, message)?;
        Ok(Signer { principals: listed.principals.clone(), fingerprint: fingerprint(key) })
    }

    /// The first line that lets a key sign now, or else what is wrong with its last line.
    fn listing(&self, key: &KeyData, now: SystemTime) -> Result<&ListedKey, String> {
        let mut cause = "is not listed as a signer".to_owned();
        for listed in self.listed.iter().filter(|listed| listed.key.key_data() == key) {
            cause = match listed.terms.objection(now) {
                Some(objection) => objection,
                None if listed.names_someone() => return Ok(listed),
                None => "is listed under no name".to_owned(),
            };
        }
        Err(cause)
    }
}

/// Reads an armoured signature, however its lines are wrapped, ended or indented.
pub(super) fn decode(armoured: &[u8]) -> Result<SshSig, BadSignature> {
    let read = || {
        let text = str::from_utf8(armoured).ok().filter(|text| text.len() as u64 <= MAX_BYTES)?;
        let text = text.trim_start_matches(BYTE_ORDER_MARK).trim();
        let body = text.strip_prefix("-----BEGIN SSH SIGNATURE-----")?;
        let base64: String = body.strip_suffix("-----END SSH SIGNATURE-----")?.split_whitespace().collect();
        let mut decoder = Decoder::from_base64(base64.as_bytes()).ok()?;
        let signature = SshSig::decode(&mut decoder).ok()?;
        decoder.finish(signature).ok()
    };
    read().ok_or(BadSignature::Malformed)
}

/// Checks a signature by the key that it holds, whoever that is.
pub(super) fn covers(signature: &SshSig, message: &[u8]) -> Result<(), BadSignature> {
    let key = signature.public_key();
    match key {
        KeyData::Rsa(rsa) if !RSA_BITS.contains(&rsa.key_size()) => {
            let cause =
                format!("has {} bits, not {} to {}", rsa.key_size(), RSA_BITS.start(), RSA_BITS.end());
            return Err(BadSignature::key(key, &cause));
        }
        KeyData::Rsa(_) | KeyData::Ed25519(_) | KeyData::Ecdsa(_) => {}
        KeyData::SkEd25519(_) | KeyData::SkEcdsaSha2NistP256(_) => {}
        _ => return Err(BadSignature::key(key, "is not a plain Ed25519, ECDSA or RSA key")),
    }
    if signature.namespace() != NAMESPACE {
        return Err(BadSignature::Namespace(clipped(signature.namespace(), 100)));
    }
    let verdict = PublicKey::from(key.clone()).verify(NAMESPACE, message, signature);
    verdict.map_err(|_| BadSignature::Mismatch { has_crlf: message.windows(2).any(|pair| pair == b"\r\n") })
}

fn fingerprint(key: &KeyData) -> String {
    key.fingerprint(HashAlg::Sha256).to_string()
}
