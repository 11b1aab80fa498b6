//! `treeseal plugin`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use treeseal::Finding;
use treeseal::plugin::{HostVersion, Plugin, PluginReport, Registration};
use treeseal::report::Verdict;
use treeseal::text::printable;

use crate::failure::{Failure, Outcome};
use crate::flags::{RequestFlags, read_text};
use crate::output::{Document, OutputFlags};
use crate::progress;
use crate::render::style::{FAINT, STRONG, paint, verdict};
use crate::render::{findings, report};

/// Check an OpenClaw backend plugin's contracts, without running its code
#[derive(clap::Args)]
#[command(mut_args(|arg| if arg.get_help_heading() == Some("Declaration") { arg.hide(true) } else { arg }))]
pub struct Args {
    /// The folder that holds the plugin's package.json
    dir: PathBuf,

    /// The OpenClaw release that the plugin has to fit, such as 2026.9.6
    #[arg(long, value_name = "VERSION")]
    host_version: Option<HostVersion>,

    /// A backend's registration as JSON, from `registrationData` in the npm package
    #[arg(long, value_name = "FILE")]
    backend: Option<PathBuf>,

    #[command(flatten)]
    request: RequestFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    pub fn run(self) -> Outcome {
        let surroundings = self.request.request("")?;
        if surroundings.declaration.is_some() {
            return Err(Failure::new(
                "a plugin's declaration is its `runtimeArtifact`; no flag can replace it",
            ));
        }
        let backend = self.backend.as_deref().map(read_registration).transpose()?;
        let plugin = Plugin { folder: self.dir, host_version: self.host_version, backend };
        let report = progress::watch(&surroundings.progress, || plugin.check(&surroundings));
        self.output.emit(&report.map_err(Failure::new)?)
    }
}

fn read_registration(path: &Path) -> Result<Registration, Failure> {
    Registration::parse(path.to_string_lossy(), &read_text(path, "registration")?)
        .map_err(|error| Failure::file(path, error))
}

impl Document for PluginReport {
    fn passed(&self) -> bool {
        self.verdict == Verdict::Verified
    }

    fn findings(&self) -> Vec<&Finding> {
        self.findings.iter().collect()
    }

    fn human(&self, out: &mut dyn Write) -> io::Result<()> {
        let label = |text: &str| paint(FAINT, format_args!("  {text:12}"));
        writeln!(out, "{} plugin {}\n", verdict(self.passed()), paint(STRONG, printable(&self.path)))?;
        if !self.cli_backends.is_empty() {
            let ids: Vec<String> = self.cli_backends.iter().map(|id| printable(id)).collect();
            writeln!(out, "{} {}", label("backends"), ids.join(", "))?;
        }
        let host = self.host_version.as_deref().unwrap_or("not checked; needs --host-version");
        writeln!(out, "{} {host}", label("host"))?;
        write!(out, "{} ", label("command"))?;
        match &self.verification {
            Some(verification) => report::headline(out, verification)?,
            None => writeln!(out, "not checked; needs --backend, with a command and a runtimeArtifact")?,
        }
        findings::write(out, &self.findings, self.omitted_findings)
    }
}
