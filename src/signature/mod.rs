//! SSH signatures, in the formats of `ssh-keygen -Y`.
//!
//! ```no_run
//! use treeseal::signature::Signers;
//!
//! let signers = Signers::parse(&std::fs::read("allowed_signers")?)?;
//! let (text, signature) = (std::fs::read("gemini.seal")?, std::fs::read("gemini.seal.sig")?);
//! let signer = signers.check(&text, &signature, std::time::SystemTime::now())?;
//! // Parse `text` itself: the file may have changed since it was read.
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Checking starts no program. Signing runs the user's `ssh-keygen`, so no private key is read here.
//!
//! | Module | Job |
//! |---|---|
//! | `pattern` | OpenSSH's lists of wildcard patterns |
//! | `terms` | the options of one key: its namespaces and validity times |
//! | `signers` | an `allowed_signers` file |
//! | `check` | one signature against the listed keys |
//! | `sign` | has `ssh-keygen` make a signature |

mod check;
mod pattern;
mod sign;
mod signers;
mod terms;

pub use check::{BadSignature, Signer};
pub use sign::{SignError, sign};
pub use signers::{InvalidSigners, Signers};

/// What a signature must have been made for, as in `ssh-keygen -n treeseal`. It keeps a signature
/// on a commit or an email from passing for an approval.
pub const NAMESPACE: &str = "treeseal";

/// The most bytes in a signature. One by the largest RSA key has under 6,000.
pub const MAX_BYTES: u64 = 16 << 10;

/// What some editors put at the start of a file.
const BYTE_ORDER_MARK: char = '\u{feff}';
