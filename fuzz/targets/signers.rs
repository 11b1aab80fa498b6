//! An `allowed_signers` file, and after it a signature. The seeds' are on the word `signed`.

#![no_main]

use std::time::{Duration, UNIX_EPOCH};

use treeseal::signature::{Signer, Signers};
use treeseal_fuzz::{as_saved_on_windows, assert_printable};

fn check(list: &str, message: &str, signature: &str) -> Option<Signer> {
    let now = UNIX_EPOCH + Duration::from_secs(1_900_000_000);
    let signers = Signers::parse(list.as_bytes()).inspect_err(assert_printable).ok()?;
    signers.check(message.as_bytes(), signature.as_bytes(), now).inspect_err(assert_printable).ok()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Signers::parse(bytes);
    let text = String::from_utf8_lossy(bytes);
    let (list, signature) = text.split_at(text.find("-----").unwrap_or(text.len()));
    let signer = check(list, "signed", signature);

    if !text.contains('\r') {
        assert_eq!(check(&as_saved_on_windows(list), "signed", &as_saved_on_windows(signature)), signer);
    }

    if signer.is_some() {
        assert_eq!(check(list, "edited", signature), None);
        assert_eq!(check(&format!("#{}", list.replace('\n', "\n#")), "signed", signature), None);
        assert_eq!(
            check(&format!("{list}\nname unknown=\"option\" ssh-ed25519 AAAA"), "signed", signature),
            None
        );
    }
});
