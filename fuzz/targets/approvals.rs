//! Reads any bytes as each file of a trust folder, and again with a right checksum, as a forger would give it.

#![no_main]

use treeseal::fuzzing::{approval, approval_name, binding};
use treeseal_fuzz::as_saved_on_windows;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let name = approval_name(&text);
    assert!(name.len() < 255 && !name.contains(['/', '\0']) && !name.starts_with(['.', '-']), "{name}");

    if let Some(written) = binding(bytes) {
        assert!(written.is_ascii());
        assert_eq!(binding(as_saved_on_windows(&written).as_bytes()), Some(written));
    }

    approval(bytes);
    let lines = text.lines().map(str::trim_ascii).filter(|line| !line.is_empty());
    let head: String = lines.flat_map(|line| [line, "\n"]).collect();
    let forged = format!("{head}checksum blake3:{}\n", blake3::hash(head.as_bytes()));
    let Some([_, written]) = approval(forged.as_bytes()) else { return };
    assert!(written.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n')), "{written:?}");
    for saved in [written.clone(), as_saved_on_windows(&written)] {
        assert_eq!(approval(saved.as_bytes()), Some([written.clone(), written.clone()]));
    }

    // The input chooses a place to damage.
    let chance = usize::from_le_bytes(blake3::hash(bytes).as_bytes()[..8].try_into().unwrap());
    let at = chance % (written.len() - 1);
    assert_eq!(approval(&written.as_bytes()[..at]), None, "cut at {at}");
    let mut edited = written.into_bytes();
    edited[at] ^= 1;
    assert_eq!(approval(&edited), None, "edited at {at}");
});
