//! Holds the code to what the project says of it.

use std::fs;
use std::path::{Path, PathBuf};

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| sources(entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|it| it == "rs").then_some(path)),
    }
}

#[test]
fn each_module_imports_only_from_those_above_it() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let rows = include_str!("../src/lib.rs").lines().filter(|line| line.starts_with("//! | "));
    let order: Vec<&str> = rows.filter_map(|row| row.split('`').nth(1)).collect();

    for file in sources(src.clone()) {
        let top = file.strip_prefix(&src).unwrap().iter().next().unwrap();
        let module = top.to_str().unwrap().trim_end_matches(".rs");
        if ["lib", "bin", "fuzzing"].contains(&module) {
            continue;
        }
        let rank = order.iter().position(|it| *it == module).unwrap_or_else(|| panic!("{module} has no row"));
        let text = fs::read_to_string(&file).unwrap();
        for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
            for rest in line.split("crate::").skip(1) {
                let imported = rest.split(|c: char| !c.is_alphanumeric()).next().unwrap();
                assert!(order[..=rank].contains(&imported), "{} imports {imported}", file.display());
            }
        }
        let is_pure = ["model", "parse"].contains(&module) && !file.ends_with("tests.rs");
        assert!(!(is_pure && text.contains("std::fs")), "{} does I/O", file.display());
    }
}

#[test]
fn only_the_platform_module_knows_the_operating_system() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let is_exempt = |file: &PathBuf| {
        ["platform", "bin"].iter().any(|it| file.starts_with(src.join(it))) || file.ends_with("tests.rs")
    };
    for file in sources(src.clone()).iter().filter(|file| !is_exempt(file)) {
        let text = fs::read_to_string(file).unwrap();
        let code = text.split("#[cfg(test)]\n").next().unwrap();
        for mark in
            ["os::unix", "os::fd", "rustix", "libc::", "cap_std", "walkdir", "target_os", " 0o", "(0o"]
        {
            assert!(!code.contains(mark), "{} has `{mark}`", file.display());
        }
    }
}

#[test]
fn the_threat_table_cites_tests_that_exist() {
    let tests = sources(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests"));
    let code: String = tests.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    let table = include_str!("../SECURITY.md").lines().skip_while(|line| !line.starts_with("| Threat"));
    let cells: Vec<&str> = table.skip(2).map_while(|row| row.rsplit('|').nth(1)).collect();
    assert!(cells.len() > 20);
    for name in cells.iter().flat_map(|cell| cell.split('`').skip(1).step_by(2)) {
        assert!(code.contains(&format!("fn {name}(")), "no test is named {name}");
    }
}
