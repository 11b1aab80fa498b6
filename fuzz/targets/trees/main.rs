//! Builds real installs, verifies them, and holds each verdict against a naive model's.

#![no_main]

mod build;
mod model;

use std::collections::BTreeMap;
use std::sync::Mutex;

use treeseal::{Code, Digest, Request, Seal, Verified};
use treeseal_fuzz::install::NODE;
use treeseal_fuzz::scratch::Scratch;
use treeseal_fuzz::script::steps;
use treeseal_fuzz::{assert_printable, digest_of};

use model::Model;

/// For each digest so far, the hash of another description of its tree.
static SEEN: Mutex<BTreeMap<String, blake3::Hash>> = Mutex::new(BTreeMap::new());
const MAX_SEEN: usize = 1_000_000;

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    // Two installs in two places, one step apart.
    let steps: Vec<_> = steps(script).collect();
    let [old_place, new_place] = [Scratch::default(), Scratch::default()];
    let Some(old) = build::install(&old_place, &steps[..steps.len().saturating_sub(1)]) else { return };
    let Some(new) = build::install(&new_place, &steps) else { return };

    let (sealed, current) = (judge(&old, &old_place), judge(&new, &new_place));
    let Some(sealed) = sealed else { return };
    let seal = Seal::of(&sealed);
    assert_eq!(Seal::read(seal.to_string().as_bytes()).unwrap(), seal);

    let checked = seal.check(&new);
    let is_same = current.as_ref().is_some_and(|current| current.digest() == sealed.digest());
    assert_eq!(checked.is_ok(), is_same, "{checked:?}");
    if let (Some(_), Err(refusal)) = (current, checked) {
        assert!(refusal.findings().iter().all(|finding| finding.code == Code::SealMismatch), "{refusal}");
    }
});

fn judge(request: &Request, place: &Scratch) -> Option<Verified> {
    let model = Model::of(place, request.options.bind_external);
    let verdict = treeseal::verify(request);
    let (hashed, _) = request.progress.bytes();
    let covered = model.bytes + NODE.len() as u64;
    assert!(hashed <= covered, "hashed {hashed} bytes, and the roots hold {covered}: {model:#?}");

    let verified = match verdict {
        Ok(verified) => verified,
        Err(refusal) => {
            assert!(!model.faults.is_empty() || model.is_odd, "needlessly refused: {refusal}\n{model:#?}");
            assert!(refusal.report().digest.is_none() && refusal.report().invocation.is_none());
            refusal.findings().iter().for_each(assert_printable);
            return None;
        }
    };
    assert!(model.faults.is_empty(), "wrongly verified: {model:#?}");
    assert_eq!(hashed, covered);
    assert_eq!(verified.digest().to_string(), digest_of(&model.records), "{model:#?}");
    for package in &verified.report().packages {
        assert_eq!(package.package_digest.unwrap().to_string(), model::package_digest(package.path.as_ref()));
    }
    require_unique(verified.digest(), &model);
    Some(verified)
}

fn require_unique(digest: Digest, model: &Model) {
    let description = blake3::hash(format!("{:?}", model.records).as_bytes());
    let mut seen = SEEN.lock().unwrap();
    if seen.len() == MAX_SEEN {
        seen.clear();
    }
    assert_eq!(
        *seen.entry(digest.to_string()).or_insert(description),
        description,
        "two trees share {digest}"
    );
}
