//! `treeseal generate`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::CommandFactory;
use schemars::generate::SchemaSettings;
use treeseal::Report;

use crate::Cli;
use crate::failure::{Failure, Outcome};
use crate::output::{print, print_json};

/// Write shell completions, man pages or the report's JSON Schema
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    what: What,
}

#[derive(clap::Subcommand)]
enum What {
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write a man page for each command
    Man {
        /// The folder to write them in
        dir: PathBuf,
    },
    /// Print the JSON Schema of the report that `verify --json` prints
    Schema,
}

impl Args {
    pub fn run(self) -> Outcome {
        match self.what {
            What::Completions { shell } => {
                // The generator panics on a failed write, so it gets a buffer.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "treeseal", &mut script);
                print(|out| out.write_all(&script))
            }
            What::Man { dir } => std::fs::create_dir_all(&dir)
                .and_then(|()| clap_mangen::generate_to(Cli::command(), &dir))
                .map_err(|error| Failure::file(&dir, error)),
            What::Schema => {
                let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
                print_json(&generator.into_root_schema_for::<Report>())
            }
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
