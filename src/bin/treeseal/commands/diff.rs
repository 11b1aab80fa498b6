//! `treeseal diff`

use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;
use treeseal::report::SCHEMA_VERSION;

use crate::failure::Outcome;
use crate::flags::open_seal;
use crate::output::{print, print_json};
use crate::render::changes::{self, Detail};
use crate::render::style::{GOOD, NOTICE, paint};

/// Show what changed between two seals
#[derive(clap::Args)]
pub struct Args {
    /// The earlier seal
    old: PathBuf,
    /// The later seal
    new: PathBuf,
    #[command(flatten)]
    detail: Detail,
    /// Print every difference as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let changes = open_seal(&self.old)?.diff(&open_seal(&self.new)?);
        let (style, verdict) = if changes.is_empty() { (GOOD, "equal") } else { (NOTICE, "different") };
        if self.json {
            print_json(&json!({ "schema": SCHEMA_VERSION, "verdict": verdict, "changes": changes }))?;
        } else {
            print(|out| {
                writeln!(out, "{}", paint(style, verdict))?;
                changes::write(out, &changes, self.detail)
            })?;
        }
        Ok(ExitCode::from(u8::from(!changes.is_empty())))
    }
}
