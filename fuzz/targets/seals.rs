//! Reads any bytes as a seal, and again with a right digest and checksum, as a forger would give them.

#![no_main]

use serde_json::Value;
use treeseal::Seal;
use treeseal_fuzz::{as_saved_on_windows, assert_printable, digest_of};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    read(bytes);
    let text = String::from_utf8_lossy(bytes);
    let Some(seal) = read(sign(text.lines()).as_bytes()) else { return };

    let written = seal.to_string();
    assert!(written.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n')), "{written:?}");
    assert_eq!(read(written.as_bytes()).as_ref(), Some(&seal));
    assert_eq!(read(as_saved_on_windows(&written).as_bytes()).as_ref(), Some(&seal));
    assert_eq!(sign(written.lines()), written, "the digest is not the documented one");
    assert!(seal.diff(&seal).is_empty());

    // The input chooses a place to damage.
    let chance = usize::from_le_bytes(blake3::hash(bytes).as_bytes()[..8].try_into().unwrap());
    let at = chance % (written.len() - 1);
    assert_eq!(read(&written.as_bytes()[..at]), None, "cut at {at}");
    let mut edited = written.clone().into_bytes();
    edited[at] ^= 1;
    assert_eq!(read(&edited), None, "edited at {at}");

    // A check passes when the difference is empty, so a change of digest must show in it.
    let mut lines: Vec<&str> = written.lines().collect();
    let lost = lines.remove(chance % lines.len());
    if let Some(other) = read(sign(lines.into_iter()).as_bytes()).filter(|it| it.digest() != seal.digest()) {
        assert!(
            !seal.diff(&other).is_empty() && !other.diff(&seal).is_empty(),
            "no difference without {lost}"
        );
    }
});

fn read(bytes: &[u8]) -> Option<Seal> {
    Seal::read(bytes).inspect_err(assert_printable).ok()
}

/// A seal of these lines, with its `digest` and `end` lines made to fit.
fn sign<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let lines = lines.map(str::trim_ascii).filter(|line| !line.is_empty() && !line.starts_with("end "));
    let lines: Vec<&str> = lines.collect();
    let digest =
        format!("digest {}", digest_of(&lines.iter().filter_map(|it| record(it)).collect::<Vec<_>>()));
    let fitted = lines.iter().map(|&line| if line.starts_with("digest ") { digest.as_str() } else { line });
    let text: String = fitted.flat_map(|line| [line, "\n"]).collect();
    format!("{text}end blake3:{}\n", blake3::hash(text.as_bytes()))
}

/// What a line adds to the digest.
fn record(line: &str) -> Option<Vec<String>> {
    let (keyword, rest) = line.split_once(' ')?;
    let values = |text| serde_json::Deserializer::from_str(text).into_iter::<Value>().map_while(Result::ok);
    let (keyword, fields): (&str, Vec<Value>) = match keyword {
        "entrypoint" => ("treeseal-digest-1", values(rest).collect()),
        "root" | "folder" | "link" => (keyword, values(rest).collect()),
        "uses" => {
            let edge = values(rest).next()?;
            (keyword, ["from", "name", "root", "folder"].map(|key| edge[key].clone()).into())
        }
        "file" | "exec" | "shim" => {
            let (hash, path) = rest.split_once(' ')?;
            (keyword, vec![values(path).next()?, hash.into()])
        }
        _ => return None,
    };
    [keyword.into()].iter().chain(&fields).map(|field| field.as_str().map(str::to_owned)).collect()
}
