//! The real host's verifier, in one process that answers many requests.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use treeseal::Request;

use crate::common::input;

pub struct OpenClaw {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl OpenClaw {
    pub fn start() -> Self {
        let mut process = Command::new(input("node24").join("env/bin/node"))
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/host-identity.mjs"))
            .arg(input("openclaw").join("lib/node_modules/openclaw"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self { answers: BufReader::new(process.stdout.take().unwrap()), process }
    }

    /// The host's identity for a command, or nothing if it refuses.
    pub fn identity(&mut self, request: &Request) -> Option<Value> {
        let env: BTreeMap<_, _> = request
            .env
            .iter()
            .map(|(name, value)| (name.to_string_lossy(), value.to_string_lossy()))
            .collect();
        let question = json!({ "command": request.command, "env": env, "cwd": request.cwd, "runtimeArtifact": request.declaration });
        writeln!(self.process.stdin.as_ref().unwrap(), "{question}").unwrap();
        let mut answer = String::new();
        self.answers.read_line(&mut answer).unwrap();
        let mut answer: Value = serde_json::from_str(&answer).expect("the host answers");
        Some(answer.get_mut("identity").unwrap().take()).filter(|identity| !identity.is_null())
    }
}

impl Drop for OpenClaw {
    /// Waiting closes its input, which ends it.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
