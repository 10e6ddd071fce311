//! Indexing, slicing, every method and the parsing of `str`, against CPython's on random text.
//!
//! `TEXT_COUNT=200000 TEXT_SEED=1 cargo test --test text_methods` is a longer run.

mod support;

use std::fs::File;

use support::{Project, run, setting};

/// `command` runs the program. It gets one in `fraction` of the cases, which `choice` is passed on to.
fn compare(level: &str, command: &[&str], fraction: u64, choice: &[&str]) {
    let (seed, count) = (setting("TEXT_SEED", 0) * 10 + fraction, setting("TEXT_COUNT", 4000) / fraction);
    let project = Project::copy_of("text");
    run(project.tool("python3").args(["cases.py", &seed.to_string(), &count.to_string()]).args(choice)).success();
    project.pyxc(&["--emit", "exe", level, "-o", "program", "main.pyxc"]).success();
    let ours = run(project.tool(command[0]).args(&command[1..]).stdin(File::open(project.path("cases")).unwrap()));
    let (expected, described, mut lines) = (project.read("expected"), project.read("described"), ours.stdout.lines());
    for (python, case) in expected.lines().zip(described.lines()) {
        assert_eq!(lines.next(), Some(python), "{case}\n{}", ours.stderr);
    }
    assert!(expected.lines().count() as u64 > count / 2);
    assert_eq!((ours.status, ours.stderr.as_str()), (Some(0), ""));
}

#[test]
fn an_optimised_build_agrees_with_python_also_on_every_character() {
    compare("-O2", &["./program"], 1, &["--every-code"]);
}

#[test]
fn a_development_build_agrees_with_python() {
    compare("-O0", &["./program"], 2, &[]);
}

#[test]
fn valgrind_finds_no_leak_or_bad_access() {
    let valgrind = ["valgrind", "-q", "--leak-check=full", "--show-leak-kinds=all", "./program"];
    compare("-O0", &valgrind, 4, &["--no-stops"]);
}
