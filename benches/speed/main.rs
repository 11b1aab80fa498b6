//! Times treeseal beside OpenClaw's verifier, `b3sum`, mtree and a plain hash, and prints Markdown tables.
//!
//! `cargo bench [-- SECTION...]` installs its own pinned inputs. docs/benchmark.md has the method.

mod approved;
mod chart;
mod install;
mod measure;
mod peers;
mod probe;
mod sections;

use install::Install;

type Section = fn(&[Install]);

const SECTIONS: [(&str, Section); 9] = [
    ("verify", sections::verify),
    ("floor", sections::floor),
    ("memory", sections::memory),
    ("commands", sections::commands),
    ("start", sections::start),
    ("approved", approved::table),
    ("turn", approved::turn),
    ("compare", sections::compare),
    ("cold", sections::cold),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    match wanted.as_slice() {
        [word, paths @ ..] if word == probe::WORD => return probe::run(paths),
        [word] if word == sections::OFFLINE => return sections::start_offline(&install::all()),
        _ => {}
    }
    let names = SECTIONS.map(|(name, _)| name);
    assert!(wanted.iter().all(|name| names.contains(&name.as_str())), "the sections are {names:?}");

    let installs = install::all();
    println!("{}", peers::machine());
    for (name, section) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n### {name}\n");
            section(&installs);
        }
    }
}
