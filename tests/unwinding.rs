//! Exceptions, `pthread_exit`, `backtrace` and debuggers pass through pyxc's frames.

mod support;

use support::case::Expectation;
use support::{Project, run};

const BUILD: [&str; 7] = ["main.pyxc", "-L.", "-lhost", "--emit", "exe", "-o", "program"];

fn project() -> Project {
    let project = Project::copy_of("unwinding");
    run(project.tool("g++").args(["-O2", "-shared", "-fPIC", "host.cpp", "-o", "libhost.so"])).success();
    project
}

#[test]
fn foreign_code_unwinds_through_every_kind_of_build() {
    let project = project();
    let expectation = Expectation::of(&project.path("main.pyxc"), &project.root);
    for options in [&[][..], &["--linker", "cc"], &["-g"], &["--backend", "llvm"], &["-O2"]] {
        run(project.command(&BUILD).args(options)).success();
        expectation.check(project.tool(project.path("program")).env("LD_LIBRARY_PATH", "."));
    }
    for level in ["-O0", "-O2"] {
        expectation.check(&mut project.command(&["-L.", "-lhost", level, "main.pyxc"]));
    }
}

/// A profiler or a signal may stop a function anywhere, its prologue and each of its epilogues included.
#[test]
fn the_caller_is_known_at_every_instruction() {
    let project = Project::empty();
    let count = "def count(n: int) -> int:\n    if n == 0: return 1\n    return n + count(n - 1) * count(n - 1)\n";
    project.write("one.pyxc", format!("{count}def main() -> int: return count(1) - 2\n"));
    project.pyxc(&["--emit", "exe", "one.pyxc"]).success();
    let steps = "break *'one::count'\nrun\ndelete\nwhile $_caller_matches(\".*count\", 0)\nbacktrace\nstepi\nend\n";
    project.write("steps", steps);
    let session = run(project.tool("gdb").args(["-batch", "-nx", "-x", "steps", "one"])).success().never_says("??");
    let traces: Vec<_> = session.stdout.split("#0 ").skip(1).collect();
    assert!(traces.len() > 30 && traces.iter().all(|trace| trace.contains("main")), "{}", session.stdout);
}
