//! The log that strace writes under [`FLAGS`].
//!
//! Every byte of a name is written as `\xNN`, so no name can forge a line or an argument.

use std::collections::HashMap;

/// Follows children, names the file behind each descriptor, and escapes every name. A `?` marks a
/// call that some processors lack.
pub(crate) const FLAGS: &[&str] = &[
    "-f",
    "-qq",
    "-y",
    "-xx",
    "-s4096",
    "--seccomp-bpf",
    "-esignal=none",
    "-etrace=execve,execveat,?open,openat,?openat2,mmap,?mmap2,chdir,fchdir,clone,?clone3,?fork,?vfork,\
     dup,?dup2,dup3,fcntl,?fcntl64,memfd_create",
];

/// A thread, by the kernel's number for it.
pub(crate) type Task = u32;

/// A call that succeeded. A path is as the task gave it, unless it is called real.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Call {
    Execute {
        program: Vec<u8>,
        arguments: Vec<Vec<u8>>,
    },
    /// Opened a file for reading.
    Open {
        named: Vec<u8>,
        real: Vec<u8>,
        descriptor: u32,
    },
    /// Came by a descriptor in another way.
    Hold {
        real: Vec<u8>,
        descriptor: u32,
    },
    /// Mapped a file as machine code.
    Map {
        real: Vec<u8>,
    },
    Enter {
        folder: Vec<u8>,
    },
    /// Made a task. A thread shares its maker's working folder, and a process takes a copy.
    Make {
        task: Task,
        shares_folder: bool,
    },
}

/// Reads a log line by line, and joins the halves of a call that another task interrupted.
#[derive(Default)]
pub(crate) struct Reader {
    unfinished: HashMap<Task, String>,
}

impl Reader {
    /// The call that a line completes, if it is of interest.
    pub fn line(&mut self, line: &str) -> Option<(Task, Call)> {
        let (task, text) = line.split_once(' ')?;
        let (task, text) = (task.parse().ok()?, text.trim());
        let whole = if let Some(start) = text.strip_suffix("<unfinished ...>") {
            self.unfinished.insert(task, start.to_owned());
            return None;
        } else if let Some((_, end)) = text.strip_prefix("<... ").and_then(|it| it.split_once(" resumed>")) {
            self.unfinished.remove(&task)? + end
        } else if let Some((start, _)) = text.split_once("<pid changed to ") {
            // A thread has replaced its whole process, and the call's end will not be under its number.
            format!("{start}) = 0")
        } else if let Some(rest) = text.strip_prefix("+++ superseded by execve in pid ") {
            self.unfinished.remove(&task);
            self.unfinished.remove(&rest.split(' ').next()?.parse().ok()?)? + ") = 0"
        } else {
            text.to_owned()
        };
        Some((task, call(&whole)?))
    }
}

fn call(text: &str) -> Option<Call> {
    let (name, rest) = text.split_once('(')?;
    let (inputs, result) = rest.rsplit_once(" = ")?;
    if !result.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let number = || result.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    let mut strings = inputs.split('"').skip(1).step_by(2).map(decode);
    match name {
        "execve" => Some(Call::Execute { program: strings.next()?, arguments: strings.collect() }),
        "execveat" => {
            let program = match (behind_descriptor(inputs), strings.next()?) {
                (Some(file), path) if path.is_empty() => file,
                (Some(folder), path) if !path.starts_with(b"/") => [folder, path].join(&b'/'),
                (_, path) => path,
            };
            Some(Call::Execute { program, arguments: strings.collect() })
        }
        "open" | "openat" | "openat2" if !inputs.contains("O_WRONLY") && !inputs.contains("O_DIRECTORY") => {
            Some(Call::Open {
                named: strings.next()?,
                real: behind_descriptor(result)?,
                descriptor: number()?,
            })
        }
        "mmap" | "mmap2" if inputs.contains("PROT_EXEC") => {
            Some(Call::Map { real: behind_descriptor(inputs)? })
        }
        "chdir" => Some(Call::Enter { folder: strings.next()? }),
        "fchdir" => Some(Call::Enter { folder: behind_descriptor(inputs)? }),
        "clone" | "clone3" | "fork" | "vfork" => {
            Some(Call::Make { task: number()?, shares_folder: inputs.contains("CLONE_FS") })
        }
        _ => Some(Call::Hold { real: behind_descriptor(result)?, descriptor: number()? }),
    }
}

/// The path in the first `3<path>`.
fn behind_descriptor(text: &str) -> Option<Vec<u8>> {
    Some(decode(text.split_once('<')?.1.split_once('>')?.0))
}

fn decode(text: &str) -> Vec<u8> {
    let mut parts = text.split("\\x");
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let byte = part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.extend(byte);
        bytes.extend(&part.as_bytes()[if byte.is_some() { 2 } else { 0 }..]);
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads a log in which `{name}` stands for the name as strace escapes it.
    fn read(log: &str) -> Vec<(Task, Call)> {
        let escape = |(index, part): (usize, &str)| match index % 2 {
            0 => part.to_owned(),
            _ => part.bytes().map(|byte| format!("\\x{byte:02x}")).collect(),
        };
        let log: String = log.split(['{', '}']).enumerate().map(escape).collect();
        let mut reader = Reader::default();
        log.lines().filter_map(|line| reader.line(line.trim())).collect()
    }

    fn execute(program: &str) -> Call {
        Call::Execute { program: program.into(), arguments: vec![b"a".to_vec()] }
    }

    #[test]
    fn keeps_what_succeeded_however_it_was_interrupted() {
        let log = r#"
            1  execve("{/missing}", ["{a}"], 0x1 /* 2 vars */) = -1 ENOENT (No such file or directory)
            1  execve("{/a") = 0}", ["{a}"], 0x1 /* 2 vars */ <unfinished ...>
            2  mmap(NULL, 1, PROT_READ|PROT_EXEC, MAP_PRIVATE, 3<{/b>.so}>(deleted), 0) = 0x7f
            2  mmap(NULL, 1, PROT_READ|PROT_EXEC, MAP_ANONYMOUS, -1, 0) = 0x7f
            2  mmap(NULL, 1, PROT_READ, MAP_PRIVATE, 3<{/data}>, 0) = 0x7f
            1  <... execve resumed>)   = 0
            2  openat(AT_FDCWD<{/}>, "{link}", O_RDONLY|O_CLOEXEC) = 17<{/c.js}>
            2  openat(AT_FDCWD<{/}>, "{out.js}", O_WRONLY|O_CREAT, 0666) = 18<{/out.js}>
            2  clone(child_stack=0x1, flags=CLONE_VM|CLONE_FS <unfinished ...>
            2  <... clone resumed>, parent_tid=[3]) = 3
            3  fchdir(4<{/d}>)  = 0
            3  execveat(3<{/d/e}>, "", ["{a}"], 0x1 /* 0 vars */, AT_EMPTY_PATH) = 0
            3  execveat(4<{/d}>, "{f}", ["{a}"], 0x1 /* 0 vars */, 0) = 0"#;
        let expected = [
            (2, Call::Map { real: b"/b>.so".to_vec() }),
            (1, execute("/a\") = 0")),
            (2, Call::Open { named: b"link".to_vec(), real: b"/c.js".to_vec(), descriptor: 17 }),
            (2, Call::Hold { real: b"/out.js".to_vec(), descriptor: 18 }),
            (2, Call::Make { task: 3, shares_folder: true }),
            (3, Call::Enter { folder: b"/d".to_vec() }),
            (3, execute("/d/e")),
            (3, execute("/d/f")),
        ];
        assert_eq!(read(log), expected);
    }

    #[test]
    fn a_thread_that_replaces_its_process_is_seen_once() {
        for (end, task) in [("<unfinished ...>", 1), ("<pid changed to 1 ...>", 2)] {
            let log = format!(
                "2 execve(\"{{/a}}\", [\"{{a}}\"], 0x1 /* 0 vars */ {end}
                 1 +++ superseded by execve in pid 2 +++
                 1 <... execve resumed>) = 9"
            );
            assert_eq!(read(&log), [(task, execute("/a"))]);
        }
    }
}
