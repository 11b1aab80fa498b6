//! `treeseal check`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use treeseal::trust::with_entries;
use treeseal::{Finding, Report};

use crate::failure::Outcome;
use crate::flags::{RequestFlags, open_signed_seal};
use crate::output::{Document, OutputFlags};
use crate::progress;
use crate::render::changes::Detail;
use crate::render::report;

/// Hold every approved command on this machine to its approval, or one install to a seal
#[derive(clap::Args)]
pub struct Args {
    /// The seal. It supplies the command, the declaration and the options, unless they are given
    file: Option<PathBuf>,
    /// Where the command is now [default: as it was sealed]
    command: Option<String>,
    /// Require the seal's `.sig` to be by a key in this `allowed_signers` file
    #[arg(long, value_name = "FILE", requires = "file")]
    signers: Option<PathBuf>,
    #[command(flatten)]
    detail: Detail,
    #[command(flatten)]
    request: RequestFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    pub fn run(self) -> Outcome {
        let Some(file) = &self.file else {
            let template = self.request.request("")?;
            return self.output.emit(&progress::watch(&template.progress, || treeseal::check(&template)));
        };
        let seal = match open_signed_seal(file, self.signers.as_deref())? {
            Ok(seal) => seal,
            Err(refusal) => return self.output.emit(refusal.report()),
        };
        let request = self.request.sealed_request(&seal, self.command.as_deref())?;
        let outcome = progress::watch(&request.progress, || seal.check(&with_entries(&request)?));
        let report = outcome.as_ref().map_or_else(|refusal| refusal.report(), |verified| verified.report());
        self.output.emit(&Checked { report, file, detail: self.detail })
    }
}

#[derive(Serialize)]
#[serde(transparent)]
struct Checked<'a> {
    report: &'a Report,
    #[serde(skip)]
    file: &'a Path,
    #[serde(skip)]
    detail: Detail,
}

impl Document for Checked<'_> {
    fn passed(&self) -> bool {
        self.report.passed()
    }

    fn findings(&self) -> Vec<&Finding> {
        self.report.findings()
    }

    fn reports(&self) -> Option<Vec<&Report>> {
        self.report.reports()
    }

    fn seal(&self) -> Option<&Path> {
        Some(self.file)
    }

    fn human(&self, out: &mut dyn Write) -> io::Result<()> {
        report::write(out, self.report, self.detail)
    }
}
