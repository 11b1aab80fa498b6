use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::*;

/// A template of our own, with each kind of variable part that the real ones have.
const SCRIPT: &str = r#"#!/bin/sh
basedir=${0%/*}
export NODE_PATH="/srv/app/node_modules/acme/node_modules:/srv/app/node_modules:$NODE_PATH"
if test -x "$basedir/node" ; then
  exec "$basedir/node" "$basedir/../cli.js" "$@"
fi
exec node "$basedir/../cli.js" "$@"
# cmd-shim-target=/srv/app/node_modules/acme/cli.js
"#;

/// Parses with a table that holds only the template above.
fn read(script: &str) -> Option<Shim> {
    let row = format!("{} invoked acme 1.0.0", Skeleton::of(SCRIPT).unwrap().digest());
    parse_with(&row, script.as_bytes())
}

fn named(name: &str) -> Program {
    Program::Named { name: name.into(), exe_beside: false, exe_on_path: false }
}

#[test]
fn the_variable_parts_are_read() {
    let script = SCRIPT
        .replace(r#""$basedir/../cli.js""#, r#" --no-warnings "$basedir"/'it'\''s $a `b`.js'"#)
        .replace("/node\"", "//opt/é/node-22\"")
        .replace("exec node", "exec /opt/é/node-22");
    let expected = Shim {
        basedir: Basedir::Invoked,
        target: "it's $a `b`.js".into(),
        program: named("/opt/é/node-22"),
        flags: vec!["--no-warnings".into()],
        search_path: ["/srv/app/node_modules/acme/node_modules", "/srv/app/node_modules"]
            .map(|it| Searched::Absolute(it.into()))
            .into(),
    };
    assert_eq!(read(&script), Some(expected));
}

#[test]
fn comments_and_blank_lines_do_not_count() {
    assert_eq!(read(&SCRIPT.replace("fi\n", "fi\n\n  # $(note) \\\n")).unwrap().program, named("node"));
}

#[test]
fn nothing_active_fits_in_a_variable_part() {
    let edits = [
        ("/srv/app/node_modules:", "$(id):"),
        ("/srv/app/node_modules:", "`id`:"),
        ("$NODE_PATH\"", "${NODE_PATH:=x}\""),
        ("$NODE_PATH\"", "$NODE_PATH\";id"),
        ("$NODE_PATH\"", "$NODE_PATH\" NODE_OPTIONS=x"),
        ("$NODE_PATH\"", "$NODE_PATH\\\""),
        ("$NODE_PATH\"", "$NODE_PATH"),
        ("../cli.js\" ", "$(id).js\" "),
        ("../cli.js\" ", "$HOME.js\" "),
        ("../cli.js\" ", "\"*.js "),
        ("../cli.js\" ", "../cli.js\" --yolo "),
        ("\"$basedir/../", "\"$HOME/../"),
        (" \"$basedir/../", " ;id \"$basedir/../"),
        (" \"$basedir/../", " \"$FLAGS\" \"$basedir/../"),
        ("node", "node;id"),
        ("exec node \"$basedir/../cli.js", "exec node \"$basedir/../other.js"),
        ("exec node ", "exec node --inspect "),
        ("exec node ", "exec other "),
        ("exec node ", "exec \"/bin/other\" "),
        ("exec node ", "exec \u{2} "),
        ("#!/bin/sh", "#!/bin/other"),
        ("#!/bin/sh", " #!/bin/sh"),
        ("\n", "\r\n"),
    ];
    for (old, new) in edits {
        assert!(SCRIPT.contains(old), "{old}");
        assert_eq!(read(&SCRIPT.replace(old, new)), None, "{old} -> {new}");
    }
}

#[test]
fn a_wrappers_target_is_guessed() {
    for (wrapper, target) in [
        (SCRIPT, Some("../cli.js")),
        ("#!/bin/sh\nexport A=1\nexec /usr/lib/acme/cli.js \"$@\"\n", Some("/usr/lib/acme/cli.js")),
        ("#! /bin/bash -e\nexec \"/s/node\"  /s/cli.js --flag \"$@\" \n", Some("/s/cli.js")),
        ("#!/bin/sh\nexec asdf exec \"acme\" \"$@\"\n", None),
    ] {
        assert_eq!(probable_target(wrapper.as_bytes()).as_deref(), target);
    }
}

#[test]
fn the_portable_form_ignores_where_the_install_stands_and_nothing_else() {
    let form = |script: &str, at: &str| {
        relocate(&script.replace("/srv/app", at), &format!("{at}/node_modules/acme/node_modules/.bin"))
    };
    assert_eq!(form(SCRIPT, "/srv/app"), form(SCRIPT, "/home/a: b/it's/deeper"));
    for (old, new) in [("acme/node_modules:", "other/node_modules:"), (":/srv/app/", ":../../../../")] {
        assert_ne!(form(SCRIPT, "/srv/app"), form(&SCRIPT.replace(old, new), "/srv/app"));
    }
    assert_eq!(portable(SCRIPT.as_bytes(), "/srv/app"), None, "not in the real table");
}

/// Stored digests hold these forms.
#[test]
fn each_path_counts_its_levels_from_the_deepest_folder_that_it_shares() {
    for (line, form) in [
        (
            "export NODE_PATH=\"/a/it's/c/d:/a/it's/cd:/a/x:/a:/ab/c:/\"",
            "export NODE_PATH=\"<0>/d:<1>/cd:<2>/x:/a:/ab/c:/\"",
        ),
        (r"  export NODE_PATH='/a/it'\''s/x:/a/its/x'", "  export NODE_PATH='<1>/x:<2>/its/x'"),
        ("# cmd-shim-target=/a/it's/c/a/x /a/x", "# cmd-shim-target=<0>/a/x /a/x"),
        ("# other=/a/x", "# other=/a/x"),
    ] {
        assert_eq!(relocate(line, "/a/it's/c"), form.replace(['<', '>'], "\0"));
    }
}

/// Each shim that `scripts/shim-samples` kept, with the release that wrote it.
fn samples() -> Vec<(String, String)> {
    let folder = env::var_os("TREESEAL_SHIM_SAMPLES").map(PathBuf::from).unwrap_or_else(|| {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/inputs");
        let output = std::process::Command::new(script).arg("shims").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Path::new(str::from_utf8(&output.stdout).unwrap().trim_end()).join("shims")
    });
    let children = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut samples = Vec::new();
    for release in children(&folder) {
        let name = release.file_name().unwrap().to_str().unwrap();
        for shim in children(&release).flat_map(|project| children(&project.join("node_modules/.bin"))) {
            samples.push((name.to_owned(), fs::read_to_string(shim).unwrap()));
        }
    }
    assert!(!samples.is_empty());
    samples
}

/// On failure, prints the rows that the table lacks.
#[test]
#[ignore = "needs scripts/inputs"]
fn every_sample_is_known() {
    let mut missing = BTreeMap::<_, Vec<_>>::new();
    for (release, script) in samples().iter().filter(|(_, script)| parse(script.as_bytes()).is_none()) {
        let skeleton = Skeleton::of(script).unwrap_or_else(|| panic!("{release} has a new form:\n{script}"));
        let basedir = match (skeleton.text.contains("readlink"), skeleton.text.contains("pwd -P")) {
            (false, _) => "invoked",
            (true, false) => "followed",
            (true, true) => "real",
        };
        let (manager, version) = release.split_once('@').unwrap();
        let release = (manager.to_owned(), semver::Version::parse(version).unwrap());
        missing.entry(format!("{} {basedir:8}", skeleton.digest())).or_default().push(release);
    }
    missing.values_mut().for_each(|releases| releases.sort());
    let mut missing = Vec::from_iter(missing);
    missing.sort_by(|(_, a), (_, b)| a[0].cmp(&b[0]));
    for (key, releases) in &missing {
        let series = releases.chunk_by(|a, b| (&a.0, a.1.major) == (&b.0, b.1.major) || a.0 == "cmd-shim");
        let ranges = series.map(|series| match (&series[0], &series[series.len() - 1]) {
            (first, last) if first == last => format!("{} {}", first.0, first.1),
            (first, last) => format!("{} {} to {}", first.0, first.1, last.1),
        });
        println!("{key} {}", ranges.collect::<Vec<_>>().join(", "));
    }
    assert!(missing.is_empty(), "read these templates, then add the rows above to known.txt");
}

#[test]
#[ignore = "needs scripts/inputs"]
fn no_sample_survives_an_added_or_changed_command() {
    let distinct: BTreeMap<_, _> =
        samples().into_iter().map(|(_, script)| (Skeleton::of(&script).unwrap().text, script)).collect();
    for (skeleton, script) in &distinct {
        // One manager's template is another's with a line less.
        let is_another = |text: String| text != *skeleton && distinct.contains_key(&text);
        let lines: Vec<_> = script.lines().collect();
        for (number, line) in lines.iter().enumerate() {
            let mut edits = vec![format!("{line}\nid"), format!("id;{line}")];
            if !line.is_empty() && !line.trim_start().starts_with('#') {
                edits.extend([String::new(), format!("{line};id"), format!("{line}\n{line}")]);
            }
            for edit in edits {
                let edited = [&lines[..number], &[&edit], &lines[number + 1..]].concat().join("\n");
                let refused = parse(edited.as_bytes()).is_none();
                assert!(refused || is_another(Skeleton::of(&edited).unwrap().text), "{line} -> {edit}");
            }
        }
    }
}
