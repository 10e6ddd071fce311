//! Linking, with the built-in linker and through the C compiler driver.

mod support;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::FileTypeExt;
use std::process::Stdio;

use support::{MANIFEST, PYXC, Project, Run, copy_tree, run};

const PROGRAM: &str = "build/dev/app";
const PRINTF: &str = "extern def printf(format: ptr[int8], ...) -> int32\n";

/// Runs `test` once for each way of linking, on a project with these `[link]` keys.
fn with_both_linkers(keys: &str, main: &str, test: impl Fn(&Project)) {
    for linker in ["auto", "cc"] {
        let manifest = format!("{MANIFEST}[link]\nlinker = \"{linker}\"\n{keys}\n");
        test(&Project::new(&[("pyxc.toml", &manifest), ("src/main.pyxc", main)]));
    }
}

/// A program that prints an `int` expression, which may call the C function `answer`.
fn printing(expression: &str) -> String {
    format!(
        "{PRINTF}extern def answer() -> int\ndef main() -> int:\n    printf(\"%ld\\n\", {expression})\n    return 0\n"
    )
}

fn shell(project: &Project, script: &str) -> Run {
    run(project.tool("sh").args(["-ec", script, PYXC]))
}

/// Makes a static or shared library, by the extension of `path`, whose `answer` returns `value`.
fn make_library(project: &Project, path: &str, value: i32) {
    project.write("answer.c", format!("long answer(void) {{ return {value}; }}\n"));
    let pack = if path.ends_with(".a") { "ar rcs" } else { "cc -shared -o" };
    shell(project, &format!("mkdir -p $(dirname {path}); cc -fPIC -c answer.c; {pack} {path} answer.o")).success();
}

/// Writes an executable script. A shell does it, since a file that this process has open for writing cannot be run.
fn write_script(project: &Project, path: &str, body: &str) {
    project.write("script", format!("#!/bin/sh\n{body}\n"));
    shell(project, &format!("mkdir -p $(dirname {path}); cat script >{path}; chmod +x {path}")).success();
}

fn real_cc(project: &Project) -> String {
    shell(project, "command -v cc").success().stdout.trim().to_owned()
}

fn is_from_builtin_linker(project: &Project) -> bool {
    run(project.tool("readelf").args(["-p", ".comment", PROGRAM])).success().stdout.contains("Wild")
}

/// Builds until the stamps of young files have settled, so that the next link has a cause.
fn settle(build: impl Fn() -> Run) {
    assert!((0..100).any(|_| build().success().finished()["linked"] == false), "every build links");
}

#[test]
fn settings_choose_the_linker() {
    let project = Project::new(&[("src/main.pyxc", &printing("1"))]);
    project.build(&[]).success();
    assert!(is_from_builtin_linker(&project));

    run(project.command(&["build"]).env("CC", "cc")).success();
    assert!(!is_from_builtin_linker(&project));

    for (keys, builtin) in
        [("linker = \"cc\"", false), ("libraries = [\"z\"]", true), ("flags = [\"-Wl,-z,now\"]", false)]
    {
        project.write("pyxc.toml", format!("{MANIFEST}[link]\n{keys}\n"));
        assert_eq!(project.build(&[]).success().finished()["compiled"], 0);
        assert_eq!(is_from_builtin_linker(&project), builtin, "{keys}");
        assert_eq!(project.output(), "1\n");
    }
}

#[test]
fn the_maths_library_is_linked_and_the_stack_is_not_executable() {
    let main = format!("extern def cbrt(x: float64) -> float64\n{}", printing("int(cbrt(64.5))"));
    with_both_linkers("", &main, |project| {
        project.build(&[]).success();
        assert_eq!(project.output(), "4\n");
        run(project.tool("readelf").args(["-lW", PROGRAM])).success().says("GNU_STACK").never_says("RWE");
    });
}

#[test]
fn a_replaced_library_is_linked_again() {
    with_both_linkers("libraries = [\"answer\"]\nsearch = [\"first\", \"second\"]", &printing("answer()"), |project| {
        for (value, library) in
            (1..).zip(["second/libanswer.a", "second/libanswer.a", "first/libanswer.a", "first/libanswer.so"])
        {
            make_library(project, library, value);
            project.build(&[]).success();
            assert_eq!(project.output(), format!("{value}\n"));
            settle(|| project.build(&[]));
        }
    });
}

#[test]
fn a_file_that_only_a_flag_names_is_an_input() {
    let manifest = format!("{MANIFEST}[link]\nflags = [\"vendor/answer.a\"]\n");
    let project = Project::new(&[("pyxc.toml", &manifest), ("src/main.pyxc", &printing("answer()"))]);
    let build = || run(project.command(&["build", "--message-format", "json"]).current_dir(project.path("src")));
    for value in [1, 2] {
        make_library(&project, "vendor/answer.a", value);
        build().success();
        assert_eq!(project.output(), format!("{value}\n"));
        settle(build);
    }
}

#[test]
fn a_program_finds_its_shared_library_after_the_project_moves() {
    with_both_linkers("libraries = [\"answer\"]\nsearch = [\"lib\"]", &printing("answer()"), |project| {
        make_library(project, "lib/libanswer.so", 42);
        project.build(&[]).success();
        let moved = project.root.with_file_name("moved");
        fs::rename(&project.root, &moved).unwrap();
        run(project.tool(moved.join(PROGRAM)).current_dir("/")).success().says("42");
    });
}

#[test]
fn a_library_of_objects_for_link_time_optimisation_links() {
    with_both_linkers("libraries = [\"answer\"]\nsearch = [\".\"]", &printing("answer()"), |project| {
        project.write("answer.c", "long answer(void) { return 42; }\n");
        shell(project, "gcc -flto -c answer.c; gcc-ar rcs libanswer.a answer.o").success();
        project.build(&[]).success();
        assert_eq!(project.output(), "42\n");
    });
}

#[test]
fn a_failed_link_names_every_cause_and_keeps_the_last_program() {
    with_both_linkers("", &printing("1"), |project| {
        project.build(&[]).success();
        project.write("src/main.pyxc", format!("extern def question() -> int\n{}", printing("question() + answer()")));
        for _ in 0..2 {
            project.pyxc(&["build"]).exits(1).says("extern def question").says("extern def answer");
        }
        project.replace("pyxc.toml", "[link]\n", "[link]\nlibraries = [\"absent\"]\n");
        project.pyxc(&["build"]).exits(1).says("cannot find the library `absent`").says("pyxc.toml:");
        project.replace("pyxc.toml", "libraries = [\"absent\"]", "flags = [\"-Wl,--no-such-option\"]");
        project.pyxc(&["build"]).exits(1).says("cannot link").says("no-such-option");
        assert_eq!(project.output(), "1\n");
    });
}

#[test]
fn a_missing_or_broken_compiler_is_named() {
    let project = Project::new(&[("src/main.pyxc", &printing("1"))]);
    run(project.command(&["build"]).env("CC", "no-such-cc")).exits(1).says("cannot find the C compiler `no-such-cc`");
    run(project.command(&["build"]).env("CFLAGS", "-fno-such-flag")).exits(1).says("-fno-such-flag");
    project.build(&[]).success();
}

#[test]
fn another_compiler_under_the_same_name_links_again() {
    let project = Project::new(&[("src/main.pyxc", &printing("1"))]);
    project.write("pyxc.toml", format!("{MANIFEST}[link]\nlinker = \"cc\"\n"));
    let path = format!("{0}/first:{0}/second:{1}", project.root.display(), std::env::var("PATH").unwrap());
    let build = || run(project.command(&["build", "--message-format", "json"]).env("PATH", &path));
    settle(build);
    for (script, mark) in [("second/cc", "shadowed"), ("second/cc", "upgraded"), ("first/cc", "shadowed_again")] {
        write_script(&project, script, &format!("exec {} -Wl,--defsym={mark}=0 \"$@\"", real_cc(&project)));
        build().success();
        run(project.tool("nm").arg(PROGRAM)).success().says(mark);
        settle(build);
    }
    run(project
        .command(&["build", "--message-format", "json"])
        .env("PATH", format!("{path}:/absent"))
        .env("TERM", "x"))
    .did(0, 0, false);
}

#[test]
fn rebuilding_leaves_a_running_program_and_a_hard_link_alone() {
    let main = "extern def getchar() -> int32\nextern def write(file: int32, text: ptr[int8], size: int) -> int\n\
                def main() -> int:\n    write(1, \"\\n\", 1)\n    getchar()\n    return 3\n";
    with_both_linkers("", main, |project| {
        project.build(&[]).success();
        fs::hard_link(project.path(PROGRAM), project.path("kept")).unwrap();
        let mut old = project.tool(project.path(PROGRAM)).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(old.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        for status in [4, 5] {
            project.replace("src/main.pyxc", &format!("return {}", status - 1), &format!("return {status}"));
            project.pyxc(&["run"]).exits(status);
        }
        old.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
        assert_eq!(old.wait().unwrap().code(), Some(3));
        run(&mut project.tool(project.path("kept"))).exits(3);
    });
}

#[test]
fn a_program_that_is_briefly_open_for_writing_still_starts() {
    let project = Project::new(&[("src/main.pyxc", &printing("1"))]);
    settle(|| project.build(&[]));
    let writer = fs::OpenOptions::new().write(true).open(project.path(PROGRAM)).unwrap();
    let mut running = project.command(&["run"]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(running.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("Running")));
    drop(writer);
    assert!(running.wait().unwrap().success());
}

/// Adds modules with long names, each of which adds 1 to what `main` prints.
fn add_modules(project: &Project, indices: impl Iterator<Item = usize>) {
    let folder = "long_".repeat(20);
    for index in indices {
        let text = format!("module {folder}.m{index}\nexport def one{index}() -> int:\n    return 1\n");
        project.write(&format!("src/{folder}/m{index}.pyxc"), text);
        let main = project
            .read("src/main.pyxc")
            .replace("    printf(\"%ld\\n\", ", &format!("    printf(\"%ld\\n\", one{index}() + "));
        project.write("src/main.pyxc", format!("import {folder}.m{index}\n{main}"));
    }
}

#[test]
fn the_bytes_depend_on_neither_folder_nor_threads_nor_history() {
    with_both_linkers("", &printing("0"), |project| {
        for parity in [0, 1] {
            add_modules(project, (parity..100).step_by(2));
            project.build(&["-j", "3"]).success();
        }
        assert_eq!(project.output(), "100\n");

        let elsewhere = project.root.with_file_name("a \"b\" c'd \\ $e, #é");
        copy_tree(&project.path("src"), &elsewhere.join("src"));
        fs::copy(project.path("pyxc.toml"), elsewhere.join("pyxc.toml")).unwrap();
        let build = || run(project.command(&["build", "-j", "1", "--message-format", "json"]).current_dir(&elsewhere));
        settle(build);
        assert!(fs::read(elsewhere.join(PROGRAM)).unwrap() == fs::read(project.path(PROGRAM)).unwrap());
    });
}

#[test]
fn the_driver_gets_a_short_command_line() {
    let project = Project::new(&[("src/main.pyxc", &printing("0"))]);
    add_modules(&project, 0..100);
    write_script(&project, "picky-cc", "[ $# -le 8 ] || exit 1\nexec cc \"$@\"");
    run(project.command(&["build"]).env("CC", project.path("picky-cc"))).success();
    assert_eq!(project.output(), "100\n");
}

#[test]
fn an_output_that_is_not_a_file_stays_what_it_is() {
    let project = Project::new(&[("main.pyxc", &printing("1"))]);
    shell(
        &project,
        "mkfifo pipe; timeout 60 cat pipe >copy & \"$0\" --emit exe main.pyxc -o pipe; wait; chmod +x copy; ./copy",
    )
    .success()
    .says("1");
    assert!(project.path("pipe").metadata().unwrap().file_type().is_fifo());
}

/// A project with four C sources, and a compiler that notes in `overlap` when `limit` others are running.
fn project_that_counts_jobs(limit: usize) -> Project {
    let project = Project::new(&[("src/main.pyxc", &printing("1"))]);
    project.write("pyxc.toml", format!("{MANIFEST}[c]\nsources = [\"*.c\"]\n"));
    (0..4).for_each(|index| project.write(&format!("{index}.c"), format!("int variable{index};\n")));
    let count = format!("touch job.$$; sleep 0.05; [ $(ls job.* | wc -l) -le {limit} ] || touch overlap; rm job.$$");
    let body = format!("case \"$*\" in *[0-3].c*) (cd {}; {count}) ;; esac\nexec cc \"$@\"", project.root.display());
    write_script(&project, "counting-cc", &body);
    project
}

#[test]
fn under_make_a_build_keeps_to_its_tokens() {
    let project = project_that_counts_jobs(1);
    // The other recipe holds the only spare token until the build is over.
    let recipes = "all: hog build\nhog:\n\tuntil [ -e done ]; do sleep 0.02; done\n";
    project.write("Makefile", format!("{recipes}build:\n\t+'{PYXC}' build; status=$$?; touch done; exit $$status\n"));
    run(project.tool("make").arg("-j2").env("CC", project.path("counting-cc"))).success().never_says("jobserver");
    assert!(!project.path("overlap").exists());
    assert_eq!(project.output(), "1\n");
}

#[test]
fn jobserver_tokens_come_back_after_success_and_failure() {
    for server in ["3,3", "fifo:tokens"] {
        let project = project_that_counts_jobs(3);
        let script = format!(
            "rm -f tokens; mkfifo tokens; exec 3<>tokens; printf ab >&3
             MAKEFLAGS='-j3 --jobserver-auth={server}' CC=$PWD/counting-cc \"$0\" build && echo built
             printf '\\n' >&3; read -r left <&3; echo \"${{#left}} tokens\""
        );
        shell(&project, &script).success().says("built").says("2 tokens");
        assert!(!project.path("overlap").exists());
        project.write("src/main.pyxc", printing("answer()"));
        shell(&project, &script).success().never_says("built").says("2 tokens");
    }
}

/// Edits that leave an object's outline alone are patched into the last executable, and the others are linked.
#[test]
fn a_patched_program_has_the_bytes_of_a_linked_one() {
    const STATEMENTS: [&str; 7] = [
        "x += 1",
        "x += 2",
        "x = x * 3 + 100000",
        "x += other(x) % 7",
        "x += labs(x - 50)",
        "total += x",
        "printf(\"%ld \", x)",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    let other = "module other\nexport def other(x: int) -> int:\n    return x + 5\n";
    let main = format!("import edited\n{}", printing("first(1) + last(2)"));
    let project = Project::new(&[("src/other.pyxc", other), ("src/main.pyxc", &main)]);
    let mut bodies = [(); 4].map(|()| vec![STATEMENTS[0], STATEMENTS[3], STATEMENTS[4], STATEMENTS[6]]);
    let mut patched = 0;
    for _ in 0..24 {
        let body = &mut bodies[random.usize(..4)];
        let (place, replaced) = (random.usize(..body.len()), random.usize(..2));
        body.splice(place..place + replaced, random.choice(STATEMENTS));
        let [first, middle, inner, last] = bodies.each_ref().map(|body| body.join("\n    "));
        let text = format!(
            "module edited\nimport other\n{PRINTF}extern def labs(x: int) -> int\nvar total: int\n\
             export def first(x: int) -> int:\n    {first}\n    return middle(x) + total\n\
             def middle(x: int) -> int:\n    {middle}\n    return inner(x)\n\
             def inner(x: int) -> int:\n    {inner}\n    return x\n\
             export def last(x: int) -> int:\n    {last}\n    return inner(x)\n"
        );
        project.write("src/edited.pyxc", text);
        let linked = project.build(&[]).success().finished()["linked"] == true;
        patched += usize::from(linked && !project.path("build/.pyxc/dev/app.link/executable/files-read").exists());

        let incremental = fs::read(project.path(PROGRAM)).unwrap();
        fs::remove_file(project.path(PROGRAM)).unwrap();
        project.build(&[]).did(0, 0, true);
        assert!(fs::read(project.path(PROGRAM)).unwrap() == incremental, "{}", project.read("src/edited.pyxc"));
    }
    assert!((1..24).contains(&patched), "{patched} of the edits were patched");
}
