//! Cleans any text as `NODE_OPTIONS`.

#![no_main]

use treeseal::fuzzing::node_options;
use treeseal_fuzz::assert_loads_nothing;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (kept, removed) = node_options(text);
    let unquoted = text.replace(['"', '\\'], "");
    for flag in &kept {
        assert_loads_nothing(flag);
        // `-C` is kept under its long name.
        let bare = flag.replace(['"', '\\'], "");
        let mut parts = bare.split('=').filter(|part| *part != "--conditions");
        assert!(parts.all(|part| unquoted.contains(part)), "{flag:?} was made up");
    }
    for name in &removed {
        assert!(
            name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)),
            "{name:?} shows a value"
        );
    }

    // What stays is complete: it reads the same again, and takes no later word for its value.
    assert_eq!(node_options(&format!("{} word", kept.join(" "))), (kept.clone(), vec![]));

    // Inside quotes, all of it is the value of one flag.
    let quoted = text.replace('\\', r"\\").replace('"', r#"\""#);
    assert_eq!(node_options(&format!(r#"--require="{quoted}""#)), (vec![], vec!["--require".into()]));

    let (after_loader, removed) = node_options(&format!("--import=x {text}"));
    assert_eq!((after_loader, removed[0].as_str()), (kept, "--import"));
});
