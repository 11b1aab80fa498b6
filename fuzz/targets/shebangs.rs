//! Reads any bytes as the start of a script, and holds what is accepted against the kernel's reading.

#![no_main]

use treeseal::fuzzing::shebang;
use treeseal_fuzz::assert_loads_nothing;

libfuzzer_sys::fuzz_target!(|head: &[u8]| {
    let parsed = shebang(head);
    let line = head.split(|&byte| byte == b'\n').next().unwrap();
    assert_eq!(shebang(&[line, b"\n--require x"].concat()), parsed, "only the first line counts");
    let Some((env, node, flags)) = &parsed else { return };

    // The kernel takes one word as the program, and the rest as one argument. `env -S` splits that.
    assert!(line.len() < 256 && !line.contains(&0), "the kernel reads less of it");
    let line = str::from_utf8(line).unwrap().strip_prefix("#!").unwrap();
    let line = line.strip_suffix('\r').unwrap_or(line);
    let blank = [' ', '\t'];
    let (program, argument) =
        line.trim_matches(blank).split_once(blank).unwrap_or((line.trim_matches(blank), ""));
    let mut words = shlex::split(argument).unwrap();
    assert_eq!(program, env.as_ref().unwrap_or(node));
    if env.is_some() {
        assert!(matches!(program, "/usr/bin/env" | "/bin/env"));
        words.drain(..usize::from(words[0] == "-S"));
        assert_eq!(words.remove(0), *node);
        assert!(!node.contains(['=', '$']), "`env` would not take it for a program");
    }
    assert_eq!(words, *flags);
    flags.iter().for_each(|flag| assert_loads_nothing(flag));

    assert!(node.starts_with('/') || (env.is_some() && !node.contains('/')), "the working folder chooses it");
    let version = node.rsplit('/').next().unwrap().strip_prefix("node").unwrap().trim_start_matches("js");
    assert!(version.chars().all(|c| c.is_ascii_digit() || "-.".contains(c)), "{node:?}");
    if line.len() < 250 {
        assert_eq!(shebang(format!("#!{line}\r\n").as_bytes()), parsed);
    }
});
