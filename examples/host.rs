//! What a host does before it trusts a backend: verify, keep the fingerprint, start what was verified.
//!
//! `cargo run --example host -- fixtures/bin/acme @acme/cli`

use std::error::Error;
use std::process::ExitCode;

use treeseal::{Declaration, Request};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let [_, command, package]: [String; 3] =
        std::env::args().collect::<Vec<_>>().try_into().map_err(|_| "usage: host COMMAND PACKAGE")?;

    let mut request = Request::here(command)?;
    request.declaration = Some(Declaration::new(package.parse()?));

    match treeseal::verify(&request) {
        Ok(verified) => {
            println!("verified as {}", verified.fingerprint());
            let status = verified.handoff()?.command_with(["--version"])?.status()?;
            Ok(ExitCode::from(u8::from(!status.success())))
        }
        Err(refusal) => {
            eprintln!("{refusal}");
            Ok(ExitCode::FAILURE)
        }
    }
}
