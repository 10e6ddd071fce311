//! Counted handles among threads, across objects and libraries, and what they cost code that has none.

#[path = "support/clang.rs"]
mod clang;
mod support;

use regex_lite::Regex;
use support::{Project, Run, run};

const FLAG: &str = "@__libc_single_threaded = external global [0 x i8]";

fn llvm_ir(project: &Project, file: &str) -> String {
    project.pyxc(&["--emit", "llvm-ir", "-o", "-", file]).success().stdout
}

/// Gives the program, to run.
fn compiled_by_clang(project: &Project, ir: &str, options: &[&str]) -> std::process::Command {
    project.write("program.ll", ir);
    run(project.tool(clang::clang()).args(options).args(["-w", "program.ll", "-lm", "-o", "program"])).success();
    project.tool(project.path("program"))
}

fn under_race_detector(project: &Project, ir: &str) -> Run {
    let ir = Regex::new(r"(?m)^attributes #\d+ = \{").unwrap().replace_all(ir, "$0 sanitize_thread");
    let mut program = compiled_by_clang(project, &ir, &["-fsanitize=thread"]);
    run(program.env("TSAN_OPTIONS", "halt_on_error=1"))
}

#[test]
fn threads_share_handles_without_a_race() {
    let project = Project::copy_of("handles");
    let (ir, expected) = (llvm_ir(&project, "threads.pyxc"), "90300\n".repeat(4));
    assert_eq!(under_race_detector(&project, &ir).success().stdout, expected);
    for level in ["-O0", "-O2"] {
        project.pyxc(&["--emit", "exe", level, "threads.pyxc"]).success();
        assert_eq!(run(&mut project.tool("./threads")).success().stdout, expected);
    }
    assert_eq!(project.pyxc(&["threads.pyxc"]).success().stdout, expected);
    // The detector does notice if counting takes no heed of threads.
    assert!(ir.contains(FLAG));
    let heedless = ir.replace(FLAG, "@__libc_single_threaded = internal constant i8 1");
    under_race_detector(&project, &heedless).says("ThreadSanitizer: data race");
}

#[test]
fn counting_takes_no_atomic_step_until_a_thread_starts() {
    let project = Project::copy_of("handles");
    let atomic = Regex::new(r"(?m)^.* = (atomicrmw|cmpxchg) ").unwrap();
    let ir = llvm_ir(&project, "alone.pyxc");
    let mut program = compiled_by_clang(&project, &atomic.replace_all(&ir, "  call void @llvm.trap()\n$0"), &[]);
    assert_eq!(run(&mut program).success().stdout, "['21st', '21st']\n");
    assert_eq!(run(program.arg("with a thread")).status, None);
}

#[test]
fn a_function_without_handles_is_the_same_beside_those_with_them() {
    let plain = "\
struct Point:
    x: int
    name: ptr[int8]

export def plain(points: Point[4], scale: ptr[def(Point) -> int]) -> int:
    var total = 0
    defer points[0].name = null
    for point in points:
        if point.name != null and point.x > 0: total += scale(point)
    return total
";
    let project = Project::copy_of("handles");
    let function = Regex::new(r"(?ms)^define [^\n]*::plain.*?^\}").unwrap();
    let [alone, beside] = [String::new(), project.read("maker.pyxc")].map(|others| {
        project.write("a.pyxc", format!("{plain}{others}"));
        llvm_ir(&project, "a.pyxc")
    });
    assert!(!alone.contains("objects::") && beside.contains("objects::"));
    let numbers = Regex::new(r"[#!]\d+").unwrap();
    let [alone, beside] = [&alone, &beside].map(|ir| numbers.replace_all(function.find(ir).unwrap().as_str(), ""));
    assert_eq!(alone, beside);
}

#[test]
fn handles_pass_between_objects_that_were_compiled_apart() {
    let project = Project::copy_of("handles");
    project.pyxc(&["--emit", "obj", "-O2", "-o", "maker.o", "maker.pyxc"]).success();
    project.pyxc(&["--emit", "obj", "-o", "user.o", "user.pyxc"]).success();
    run(project.tool("cc").args(["maker.o", "user.o", "-lm", "-o", "user"])).success();
    assert_eq!(run(&mut project.valgrind("./user")).success().stdout, "drop text and more!\nTrue 1\ndrop own\n");
}

#[test]
fn a_library_keeps_handles_and_lends_them_to_c() {
    let project = Project::copy_of("handles/library");
    project.build(&[]).success();
    for library in [&["build/dev/libnotes.a"][..], &["build/dev/libnotes.so", "-Wl,-rpath,build/dev"]] {
        run(project.tool("cc").args(["-Wall", "-Werror", "-Ibuild/dev", "caller.c", "-o", "caller"]).args(library))
            .success();
        assert_eq!(run(&mut project.valgrind("./caller")).success().stdout, "FIRST\ndrop FIRST\nSECOND\n6\n");
    }
}
