//! The least that can be verified: a package `acme`, its script, and something that passes for Node.

use std::fs::File;
use std::io::Read;
use std::num::NonZeroUsize;
use std::sync::LazyLock;

use treeseal::{Declaration, Request};

use crate::scratch::{Item, Scratch};

pub const OWNER: &str = "node_modules/acme";
pub const MANIFEST: &str = r#"{"name":"acme","version":"1.0.0","bin":"cli.js"}"#;
pub const SCRIPT: &str = "#!/usr/bin/env node\n";

/// This program's 64-bit ELF header, with one empty segment and no libraries. It is never started.
pub static NODE: LazyLock<[u8; 120]> = LazyLock::new(|| {
    let mut elf = [0; 120];
    File::open(std::env::current_exe().unwrap()).unwrap().read_exact(&mut elf[..64]).unwrap();
    elf[32..40].copy_from_slice(&64_u64.to_ne_bytes()); // e_phoff
    elf[56..58].copy_from_slice(&1_u16.to_ne_bytes()); // e_phnum
    elf[64..68].copy_from_slice(&1_u32.to_ne_bytes()); // PT_LOAD
    elf
});

/// Writes the script and Node, and asks about them. The manifest is left to the caller.
pub fn request(scratch: &Scratch) -> Request {
    let script = format!("{OWNER}/cli.js");
    scratch.put(&script, Item::File { bytes: SCRIPT.as_bytes(), mode: 0o755 });
    scratch.put("runtime/node", Item::File { bytes: &*NODE, mode: 0o755 });
    let mut request = Request::new(scratch.path(&script), [("PATH", scratch.path("runtime"))], &scratch.top);
    request.declaration = Some(Declaration::new("acme".parse().unwrap()));
    request.threads = Some(NonZeroUsize::MIN);
    request
}
