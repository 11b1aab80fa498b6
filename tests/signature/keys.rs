//! Each kind of key, and each way for a signature to be wrong.

use std::fs;
use std::path::Path;

use sha2::{Digest, Sha256};
use ssh_key::public::{KeyData, SkEcdsaSha2NistP256, SkEd25519};
use ssh_key::{HashAlg, LineEnding, PrivateKey, PublicKey, Signature, SigningKey, SshSig};
use treeseal::signature::{BadSignature, SignError, sign};

use crate::common::{World, which};
use crate::keygen::*;

const EDITED: Result<(), BadSignature> = Err(BadSignature::Mismatch { has_crlf: false });

fn sign_in(world: &World, key: &str) -> Result<String, SignError> {
    sign(b"text\n", Path::new(key), [("PATH", which("ssh-keygen").parent().unwrap())], &world.dir)
}

#[test]
fn every_kind_of_key_works_in_both_directions() {
    for kind in ["ed25519", "ecdsa -b 256", "ecdsa -b 384", "ecdsa -b 521", "rsa -b 2048"] {
        let world = World::empty();
        let signers = format!("auditor {}\n", key(&world, "key", kind));
        // Half of P-521's numbers start with a zero byte, which the format leaves out.
        for hash in ["hashalg=sha256", "hashalg=sha512"].repeat(3) {
            let signature = signed(&world, "key", "text\n", &["-O", hash]);
            let signer = check(&signers, "text\n", &signature).unwrap_or_else(|it| panic!("{kind}: {it}"));
            assert_eq!(signer.principals, "auditor");
            assert!(run(&world, &["-l", "-f", "key.pub"]).contains(&signer.fingerprint));
        }
        let signature = sign_in(&world, "key").unwrap();
        assert!(accepts(&world, &signers, "text\n", &signature), "{kind}");
        assert_eq!(check(&signers, "text.\n", &signature).map(drop), EDITED, "{kind}");
    }
}

/// Signs as a security key does: over its application, its flags and counter, and the data.
fn sign_as_device(key: &impl SigningKey, public: KeyData, message: &str) -> String {
    let data = SshSig::signed_data("treeseal", HashAlg::Sha512, message.as_bytes()).unwrap();
    let touched_once = [1, 0, 0, 0, 1];
    let signed = key.sign(&[&Sha256::digest("ssh:")[..], &touched_once, &Sha256::digest(data)].concat());
    let signature = Signature::new(public.algorithm(), [signed.as_bytes(), &touched_once].concat()).unwrap();
    SshSig::new(public, "treeseal", HashAlg::Sha512, signature).unwrap().to_pem(LineEnding::LF).unwrap()
}

#[test]
fn security_keys_check_as_they_do_in_ssh_keygen() {
    for kind in ["ed25519", "ecdsa"] {
        let world = World::empty();
        key(&world, "key", kind);
        let private = PrivateKey::from_openssh(fs::read(world.path("key")).unwrap()).unwrap();
        let public: KeyData = match private.public_key().key_data() {
            KeyData::Ed25519(key) => SkEd25519::new(*key, "ssh:").into(),
            KeyData::Ecdsa(ssh_key::public::EcdsaPublicKey::NistP256(point)) => {
                SkEcdsaSha2NistP256::new(*point, "ssh:").into()
            }
            other => panic!("{other:?}"),
        };
        let signers = format!("auditor {}\n", PublicKey::from(public.clone()).to_openssh().unwrap());
        let signature = sign_as_device(&private, public, "text\n");
        assert!(accepts(&world, &signers, "text\n", &signature), "{kind}");
        check(&signers, "text\n", &signature).unwrap();
        assert_eq!(check(&signers, "other\n", &signature).map(drop), EDITED, "{kind}");
    }
}

#[test]
fn each_bad_signature_is_told_apart() {
    let world = World::empty();
    let signers =
        format!("auditor {}\nweak {}", key(&world, "key", "ed25519"), key(&world, "weak", "rsa -b 1024"));
    key(&world, "stranger", "ed25519");
    let good = signed(&world, "key", "text\n", &[]);
    for (message, signature, cause) in [
        ("text\n", signed(&world, "stranger", "text\n", &[]), "is not listed"),
        ("text\n", signed(&world, "weak", "text\n", &[]), "has 1024 bits, not 2048 to 8192"),
        ("text\n", signed(&world, "key", "text\n", &["-n", "git"]), "namespace `git`"),
        ("text\r\n", good.clone(), "CRLF"),
        ("text\n", String::new(), "damaged"),
        ("text\n", good[..good.len() / 2].to_owned(), "damaged"),
        ("text\n", good.repeat(2), "damaged"),
        ("text\n", good.replacen('\n', &"\n".repeat(20_000), 1), "damaged"),
    ] {
        let error = check(&signers, message, &signature).unwrap_err().to_string();
        assert!(error.contains(cause), "{cause}: {error}");
    }
    check(&signers, "text\n", &format!("\u{feff}{}", good.replace('\n', " \r\n  "))).unwrap();
    assert!(check("# nobody\n", "text\n", &good).is_err());
}

#[test]
fn signing_gives_a_usable_signature_or_an_error() {
    let world = World::empty();
    key(&world, "weak", "rsa -b 1024");
    assert!(matches!(sign_in(&world, "weak"), Err(SignError::Unusable(_))));
    assert!(matches!(sign_in(&world, "absent"), Err(SignError::Declined { .. })));

    world.link("node_modules/.bin/ssh-keygen", which("ssh-keygen"));
    let path = [("PATH", format!("node_modules/.bin:{}", world.text("node_modules/.bin")))];
    assert!(matches!(sign(b"", Path::new("weak"), path, &world.dir), Err(SignError::NoSshKeygen)));
}
