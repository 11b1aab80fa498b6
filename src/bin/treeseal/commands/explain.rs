//! `treeseal explain`

use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;
use treeseal::report::SCHEMA_VERSION;
use treeseal::{Code, Rule};

use crate::failure::Outcome;
use crate::output::{print, print_json};
use crate::render::style::{FAINT, STRONG, paint};

/// Show a rule, its reason and its remedy
#[derive(clap::Args)]
pub struct Args {
    /// A finding's code [default: list them all]
    #[arg(value_parser = codes(), hide_possible_values = true)]
    code: Option<Code>,
    /// Print the rules as JSON
    #[arg(long)]
    json: bool,
}

fn codes() -> impl TypedValueParser<Value = Code> {
    let named =
        |name: String| Code::ALL.iter().copied().find(|code| code.rule().code == name).ok_or("no such code");
    PossibleValuesParser::new(Code::ALL.iter().map(|code| code.rule().code)).try_map(named)
}

impl Args {
    pub fn run(self) -> Outcome {
        let codes = if self.code.is_some() { self.code.as_slice() } else { Code::ALL };
        let rules: Vec<Rule> = codes.iter().map(|code| code.rule()).collect();
        match rules.as_slice() {
            _ if self.json => print_json(&json!({ "schema": SCHEMA_VERSION, "rules": rules })),
            [Rule { code, summary, reason, remedy }] => print(|out| {
                writeln!(out, "{}\n{summary}\n", paint(STRONG, code))?;
                writeln!(out, "{} {reason}\n\n{} {remedy}", paint(FAINT, "Why:"), paint(FAINT, "Remedy:"))
            }),
            _ => print(|out| {
                let line = |rule: &Rule| {
                    format!("{} {}", paint(STRONG, format_args!("{:22}", rule.code)), rule.summary)
                };
                rules.iter().try_for_each(|rule| writeln!(out, "{}", line(rule)))
            }),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
