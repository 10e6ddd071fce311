//! Runs every case of `fixtures/conformance`, and every whole program in the manual, in every mode.
//!
//! A case is one `.pyxc` file, or a folder with a `main.pyxc`. `support/case.rs` has the format.

mod support;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use libtest_mimic::{Arguments, Trial};
use support::case::Expectation;
use support::{Project, fixture, run};

/// Between them, these cover both back ends and both ways of linking. The JIT has no options.
const MODES: [(&str, &[&str]); 5] = [
    ("exe", &["--emit", "exe"]),
    ("debug", &["--emit", "exe", "-g"]),
    ("llvm", &["--emit", "exe", "-g", "--backend", "llvm", "--linker", "cc"]),
    ("opt", &["--emit", "exe", "-O2"]),
    ("jit", &[]),
];

/// One more mode for the cases under `memory`, apart from those that leak on purpose or would take minutes.
const VALGRIND: (&str, &[&str]) = ("valgrind", &["--emit", "exe"]);
const UNWATCHED: [&str; 3] =
    ["a_cycle_stays.pyxc", "a_long_chain_is_freed_without_recursion.pyxc", "long_chains_through_collections.pyxc"];

fn sorted(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn find_cases(path: &Path) -> Vec<PathBuf> {
    if path.extension().is_some_and(|it| it == "pyxc") || path.join("main.pyxc").exists() {
        return vec![path.into()];
    }
    if path.is_dir() { sorted(path).iter().flat_map(|child| find_cases(child)).collect() } else { Vec::new() }
}

/// Writes each `pyxc` block of the manual to a file of its own.
fn extract_examples(into: &Path) {
    let root = fixture("..");
    for page in sorted(&root.join("docs")).into_iter().chain([root.join("README.md")]) {
        let text = std::fs::read_to_string(&page).unwrap_or_default();
        for (number, block) in text.split("```pyxc\n").skip(1).enumerate() {
            let name = format!("{}_{}.pyxc", page.file_stem().unwrap().display(), number + 1);
            support::write(&into.join(name), block.split("```").next().unwrap());
        }
    }
}

fn check(shared: &Project, case: &Path, (mode, options): (&str, &[&str])) {
    let entry = if case.is_dir() { case.join("main.pyxc") } else { case.into() };
    let (mut expectation, scratch) = (Expectation::of(&entry, case), tempfile::tempdir().unwrap());
    expectation.is_optimized = options.contains(&"-O2");
    let mut command = shared.command(options);
    command.arg(&entry).current_dir(&scratch);
    if !options.is_empty() {
        let program = scratch.path().join("program");
        command.arg("-o").arg(&program);
        if expectation.errors.is_empty() {
            expectation.check_warnings(&run(&mut command).success().stderr);
            command = if mode == VALGRIND.0 { shared.valgrind(program) } else { shared.tool(program) };
            command.current_dir(&scratch);
        }
    }
    expectation.check(&mut command);
}

fn main() -> std::process::ExitCode {
    // One cache for all, so that a key which missed an input would show as a wrong result.
    let shared = Arc::new(Project::empty());
    // A copy, so that no walk up from a case finds another's files.
    support::copy_tree(&fixture("conformance"), &shared.root);
    extract_examples(&shared.path("manual"));
    let mut trials = Vec::new();
    for case in find_cases(&shared.root) {
        let is_watched = case.starts_with(shared.path("memory")) && !UNWATCHED.iter().any(|name| case.ends_with(name));
        for (mode, options) in MODES.into_iter().chain(is_watched.then_some(VALGRIND)) {
            let (shared, case) = (shared.clone(), case.clone());
            let name = format!("{} [{mode}]", case.strip_prefix(&shared.root).unwrap().display());
            trials.push(Trial::test(name, move || {
                check(&shared, &case, (mode, options));
                Ok(())
            }));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
