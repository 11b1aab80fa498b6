//! Replays a log, to learn which files the traced tasks ran.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::How;
use crate::parse::strace::{Call, Task};
use crate::platform::observe::path_of;

/// Programs that run the file that their first argument names, whatever it is called.
const INTERPRETERS: &[&str] =
    &["ash", "bash", "bun", "dash", "deno", "ksh", "node", "perl", "php", "python", "ruby", "sh", "zsh"];

/// Endings of the files that a runtime reads in order to run them.
const CODE_ENDINGS: &[&str] =
    &["bash", "cjs", "cts", "js", "jsc", "jsx", "mjs", "mts", "node", "py", "pyc", "sh", "ts", "tsx", "wasm"];

/// The folder in which Node keeps bytecode, which it runs in place of the source.
const BYTECODE_FOLDER: &str = "node-compile-cache";

/// How much of a script Linux reads.
const SHEBANG_BYTES: u64 = 256;

/// What the threads of one process share.
#[derive(Clone, Default)]
struct Process {
    folder: PathBuf,
    /// The real path of the script, if the program is an interpreter.
    script: Option<PathBuf>,
    descriptors: HashMap<u32, PathBuf>,
}

pub(super) struct Tasks {
    /// Who made each task, and whether as a thread. A task can appear in the log before its making does.
    makers: HashMap<Task, (Task, bool)>,
    process_of: HashMap<Task, usize>,
    processes: Vec<Process>,
    start: PathBuf,
}

impl Tasks {
    pub fn new(start: &Path) -> Self {
        Self {
            makers: HashMap::new(),
            process_of: HashMap::new(),
            processes: Vec::new(),
            start: start.into(),
        }
    }

    /// The first pass over the log.
    pub fn foresee(&mut self, maker: Task, call: &Call) {
        if let Call::Make { task, shares_folder } = call {
            self.makers.insert(*task, (maker, *shares_folder));
        }
    }

    /// The second pass. Returns the file that a call ran, if it ran one.
    pub fn replay(&mut self, task: Task, call: Call) -> Option<(PathBuf, How)> {
        let index = self.process(task);
        let process = &mut self.processes[index];
        match call {
            Call::Execute { program, arguments } => {
                let program = process.folder.join(path_of(program));
                let program = self.behind_proc(index, program)?;
                let Process { folder, script, .. } = &mut self.processes[index];
                let first = arguments.into_iter().skip(1).find(|argument| !argument.starts_with(b"-"));
                *script = first.filter(|_| is_interpreter(&program)).map(|it| real(folder.join(path_of(it))));
                Some((program, How::Started))
            }
            Call::Open { named, real, descriptor } => {
                let real = path_of(real);
                process.descriptors.insert(descriptor, real.clone());
                let is_script =
                    process.script.as_ref() == Some(&real) && !real.starts_with("/dev") && !real.is_dir();
                let is_code = is_script || is_named_as_code(&real) || is_named_as_code(&path_of(named));
                (is_code && real.is_absolute()).then_some((real, How::Read))
            }
            Call::Hold { real, descriptor } => {
                process.descriptors.insert(descriptor, path_of(real));
                None
            }
            Call::Map { real } => Some((path_of(real), How::Mapped)),
            Call::Enter { folder } => {
                process.folder.push(path_of(folder));
                None
            }
            Call::Make { task, .. } => {
                self.process(task);
                None
            }
        }
    }

    /// A task's process. A new one starts as a copy of its maker's.
    fn process(&mut self, task: Task) -> usize {
        let mut unseen = Vec::new();
        let mut at = Some(task);
        while let Some(task) = at.filter(|task| !self.process_of.contains_key(task)) {
            let made = self.makers.remove(&task);
            unseen.push((task, made.is_some_and(|(_, is_thread)| is_thread)));
            at = made.map(|(maker, _)| maker);
        }
        let mut index = at.map(|task| self.process_of[&task]);
        for (task, is_thread) in unseen.into_iter().rev() {
            if !is_thread {
                let first = || Process { folder: self.start.clone(), ..Process::default() };
                self.processes.push(index.map_or_else(first, |maker| self.processes[maker].clone()));
                index = Some(self.processes.len() - 1);
            }
            self.process_of.extend(index.map(|index| (task, index)));
        }
        self.process_of[&task]
    }

    /// The file that a program's path stood for, or nothing if a process started its own program again.
    fn behind_proc(&self, own: usize, program: PathBuf) -> Option<PathBuf> {
        let parts: Vec<&str> = program.to_str().unwrap_or_default().split('/').collect();
        let (holder, descriptor) = match parts[..] {
            ["", "proc", "self", "exe"] => return None,
            ["", "proc", "self", "fd", descriptor] | ["", "dev", "fd", descriptor] => (Some(own), descriptor),
            ["", "proc", task, "fd", descriptor] => {
                (task.parse().ok().and_then(|task| self.process_of.get(&task).copied()), descriptor)
            }
            _ => return Some(real(program)),
        };
        let opened = holder.zip(descriptor.parse().ok());
        let opened = opened.and_then(|(holder, it)| self.processes[holder].descriptors.get(&it).cloned());
        Some(opened.unwrap_or(program))
    }
}

/// A path without its links. That of a file which is gone stays as it is.
fn real(path: PathBuf) -> PathBuf {
    path.canonicalize().unwrap_or(path)
}

fn is_interpreter(program: &Path) -> bool {
    let name = program.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    INTERPRETERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

fn is_named_as_code(file: &Path) -> bool {
    file.extension().is_some_and(|ending| CODE_ENDINGS.iter().any(|it| ending == *it))
        || file.iter().any(|part| part == BYTECODE_FOLDER)
}

/// The program that a script's first line names. The kernel starts it with no call to show for it.
pub(super) fn interpreter_of(script: &Path) -> Option<PathBuf> {
    let mut head = Vec::new();
    let file = script.is_file().then(|| File::open(script).ok())??;
    file.take(SHEBANG_BYTES).read_to_end(&mut head).ok()?;
    let line = head.strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?;
    let word = line.split(|byte| matches!(byte, b' ' | b'\t')).find(|word| !word.is_empty())?;
    Some(real(path_of(word.to_vec())))
}
