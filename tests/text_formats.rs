//! Random format specifications on random values, against CPython's. Each is tried as a literal and at run time.
//!
//! `FORMAT_COUNT=20000 FORMAT_SEED=1 cargo test --test text_formats` is a longer run.

mod support;

use std::fs::File;

use support::{Project, run, setting};

/// One in `fraction` of the cases.
fn cases(fraction: u64) -> Project {
    let (seed, count) = (setting("FORMAT_SEED", 0) * 10 + fraction, setting("FORMAT_COUNT", 600) / fraction);
    let project = Project::copy_of("formats");
    run(project.tool("python3").args(["cases.py", &seed.to_string(), &count.to_string()])).success();
    project
}

fn compare(project: &Project, output: &str) {
    let (expected, described, mut lines) = (project.read("expected"), project.read("described"), output.lines());
    assert!(!expected.is_empty());
    for (python, case) in expected.lines().zip(described.lines()) {
        assert_eq!(lines.next(), Some(python), "{case}");
    }
}

#[test]
fn a_development_build_formats_as_python_does() {
    let project = cases(1);
    compare(&project, &project.pyxc(&["main.pyxc"]).success().stdout);
}

#[test]
fn so_does_an_optimised_one_and_valgrind_finds_nothing() {
    let project = cases(4);
    project.pyxc(&["--emit", "exe", "-O2", "-o", "program", "main.pyxc"]).success();
    compare(&project, &run(&mut project.valgrind("./program")).success().stdout);
}

#[test]
fn what_python_refuses_does_not_compile() {
    let project = cases(2);
    let errors = project.pyxc(&["--message-format", "json", "refused.pyxc"]).exits(1).events("diagnostic");
    let found = Vec::from_iter(errors.iter().map(|error| error["line"].as_u64().unwrap()));
    let source = project.read("refused.pyxc");
    let marked = (1..).zip(source.lines()).filter(|(_, line)| line.contains("#~ error")).map(|(number, _)| number);
    assert_eq!(found, Vec::from_iter(marked));
}

#[test]
fn what_python_refuses_stops_the_program_if_it_comes_at_run_time() {
    let project = cases(3);
    project.pyxc(&["--emit", "exe", "-o", "program", "late.pyxc"]).success();
    let refused = project.read("late");
    assert!(!refused.is_empty());
    for line in refused.lines() {
        project.write("input", line);
        let outcome = run(project.tool("./program").stdin(File::open(project.path("input")).unwrap()));
        assert_eq!(outcome.says(&format!("the format `{}` does not suit", &line[1..])).status, None);
    }
}
