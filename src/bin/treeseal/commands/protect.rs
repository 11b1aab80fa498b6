//! `treeseal protect`

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use treeseal::Request;
use treeseal::protect::{self, Plan, Writer, Written};
use treeseal::text::{printable, shell_word};

use crate::failure::{Failure, Outcome};
use crate::flags::working_folder;
use crate::output::{print, print_json};
use crate::render::style::{GOOD, NOTICE, STRONG, paint};

const MAX_PLAN_BYTES: u64 = 1 << 20;

/// Write launchers, so that a plain command starts through treeseal
#[derive(clap::Args)]
pub struct Args {
    /// The commands' names [default: every approved command]
    commands: Vec<String>,
    /// The folder of the launchers [default: ~/.local/share/treeseal/bin]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// The trust folder to hold the commands to [default: /etc/treeseal, or else ~/.config/treeseal]
    #[arg(long, value_name = "DIR")]
    trust: Option<PathBuf>,
    /// Warn of a refusal and log it, but start the command anyway
    #[arg(long)]
    monitor: bool,
    /// Remove the launchers of these commands, or all
    #[arg(long, conflicts_with_all = ["monitor", "trust"])]
    remove: bool,
    /// For the npm package: place the plan on standard input, and answer in JSON
    #[arg(long, hide = true, requires = "dir", conflicts_with_all = ["commands", "trust", "monitor", "remove"])]
    for_host: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let mut here = Request::new("", std::env::vars_os(), working_folder()?);
        here.trust = self.trust;
        let folder = self.dir.map(|dir| here.cwd.join(dir).components().collect());
        let folder = folder.or_else(|| protect::default_folder(&here));
        let folder =
            folder.ok_or_else(|| Failure::new("HOME is not an absolute path: name a folder with --dir"))?;

        if self.remove {
            let removed = protect::remove(&self.commands, &folder).map_err(Failure::new)?;
            print(|out| write_removed(out, &removed, &folder))?;
            return Ok(ExitCode::SUCCESS);
        }
        let writer = Writer::new(&here).map_err(Failure::new)?;
        if self.for_host {
            let plan: Plan = serde_json::from_reader(io::stdin().lock().take(MAX_PLAN_BYTES))
                .map_err(|error| Failure::new(printable(&error.to_string())))?;
            print_json(&writer.place(&plan, &folder).map_err(Failure::new)?)?;
        } else {
            let written = writer.protect(&self.commands, &folder, self.monitor).map_err(Failure::new)?;
            print(|out| write_written(out, &written, &folder, self.monitor))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn write_removed(out: &mut dyn Write, names: &[String], folder: &Path) -> io::Result<()> {
    if names.is_empty() {
        writeln!(out, "{} holds no launcher.", printable(&folder.to_string_lossy()))?;
    }
    names
        .iter()
        .try_for_each(|name| writeln!(out, "removed {}", printable(&folder.join(name).to_string_lossy())))
}

fn write_written(out: &mut dyn Write, written: &[Written], folder: &Path, monitor: bool) -> io::Result<()> {
    let verb = if monitor { paint(NOTICE, "monitoring") } else { paint(GOOD, "protected") };
    for Written { command, remedy, .. } in written {
        write!(out, "{verb} {}", paint(STRONG, printable(command)))?;
        if let Some(remedy) = remedy {
            write!(out, ", which is not approved yet: {}", printable(remedy))?;
        }
        writeln!(out)?;
    }
    let folder = printable(&shell_word(&folder.to_string_lossy()));
    let line = match std::env::var_os("SHELL").is_some_and(|shell| Path::new(&shell).ends_with("fish")) {
        true => format!("fish_add_path --move --path {folder}"),
        false => format!("export PATH={folder}:\"$PATH\""),
    };
    writeln!(out, "\nTo put the launchers first in PATH, end your shell's start-up file with:\n\n  {line}")
}
