//! `treeseal revoke`

use std::process::ExitCode;

use crate::failure::{Failure, Outcome};
use crate::flags::TrustFlag;
use crate::output;

/// Withdraw the approval of one version, or of all
///
/// The package stays held to its approvals, so what is revoked is refused.
#[derive(clap::Args)]
pub struct Args {
    /// A command, a package's name, or `node` for the runtimes
    command: String,
    /// The version to withdraw, on every platform [default: all]
    #[arg(id = "release", value_name = "VERSION")]
    version: Option<String>,
    #[command(flatten)]
    trust: TrustFlag,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let request = self.trust.request(&self.command)?;
        let revoked = treeseal::trust::revoke(&request, self.version.as_deref()).map_err(Failure::new)?;
        if self.json {
            output::print_json(&revoked)?;
            return Ok(ExitCode::SUCCESS);
        }
        let list =
            |versions: &[String]| if versions.is_empty() { "none".into() } else { versions.join(", ") };
        output::print(|out| {
            writeln!(out, "revoked {}: {}", revoked.package, list(&revoked.versions))?;
            writeln!(out, "still approved: {}", list(&revoked.remaining))
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
