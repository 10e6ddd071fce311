//! `pyxc test`.

#[path = "../support/mod.rs"]
mod support;

mod jobserver;
mod tap;

use std::process::Stdio;
use std::time::{Duration, Instant};

use support::{Project, run};

const MATHS: &str = "\
export def add(a: int, b: int) -> int:
    return a + b

def test_add():
    print(\"chatter\")
    assert add(2, 2) == 4

def test_negative():
    assert add(-2, 2) == 0
";

const TAP_PROGRAM: &str = "\
import maths
import stdlib.test

def main() -> int:
    plan(2)
    ok(add(1, 1) == 2, \"small\")
    equal(add(100, 1), 101, \"large\")
    return done()
";

const FAULTY: &str = "\
from stdlib.stdlib import exit
from stdlib.test import equal

def test_assertion():
    print(\"ok 99 - some context\")
    assert 1 + 1 == 3, \"arithmetic\"

def test_crash():
    print(\"last words\")
    ptr[int](8)[0] = 1

def test_exit():
    exit(3)

def test_check():
    equal(\"got\", \"wanted\", \"words\")

def test_sound():
    print(\"chatter\")
";

/// Starts a process that outlives it unless something ends that too, and says who that is.
const SPAWNER: &str = "\
from stdlib.stdlib import system

def test_spawner():
    system(\"sleep 1000 & echo $! > pid.new; mv pid.new pid; wait\")
";

fn passing() -> Project {
    Project::new(&[
        ("src/main.pyxc", "import maths\ndef main(): print(\"the program\", add(1, 2))\n"),
        ("src/maths.pyxc", MATHS),
        ("src/deep/unimported.pyxc", "def test_alone(): pass\n"),
        ("tests/program.pyxc", TAP_PROGRAM),
        ("tests/functions.pyxc", "import maths\ndef test_outside(): assert add(1, 2) == 3\n"),
    ])
}

fn wait_until(what: &str, is_so: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(60), "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn wait_for_the_spawned_process_to_end(project: &Project) {
    let path = format!("/proc/{}/stat", project.read("pid").trim());
    wait_until("it ends", || std::fs::read_to_string(&path).map_or(true, |stat| stat.contains(") Z ")));
}

#[test]
fn runs_the_tests_of_the_source_roots_and_of_the_tests_folder() {
    let project = passing();
    for options in [&["test"][..], &["test", "--release"]] {
        let result = project.pyxc(options).success().says("5 passed; 0 failed");
        result
            .says("maths.test_add ... ok")
            .says("tests.program ... ok")
            .never_says("chatter")
            .never_says("the program");
    }
    assert!(project.path("build/release/app.test").exists());
    project.pyxc(&["test", "--quiet"]).success().says("5 passed").never_says("test_add");
}

#[test]
fn lists_and_filters_by_name() {
    let project = passing();
    project.write("src/faulty.pyxc", FAULTY);
    let listed = project.pyxc(&["test", "--list", "maths", "alone"]).success().stdout;
    assert_eq!(listed, "deep.unimported.test_alone\nmaths.test_add\nmaths.test_negative\n");
    assert_eq!(project.pyxc(&["test", "--list"]).success().stdout.lines().count(), 10);
    project.pyxc(&["test", "negative", "sound"]).success().says("2 passed; 0 failed; 8 filtered out");
    project.pyxc(&["test", "nothing"]).success().says("no test's name contains `nothing`");
}

#[test]
fn a_failure_or_a_crash_fails_that_test_alone_and_shows_its_output() {
    let project = Project::new(&[("src/faulty.pyxc", FAULTY)]);
    let result = project.pyxc(&["test"]).exits(1).says("1 passed; 4 failed").never_says("chatter");
    result
        .says("test_assertion ... FAILED (killed by SIGABRT)")
        .says("some context\nerror: assertion failed: 1 + 1 == 3: arithmetic\n  left:  2\n  right: 3\n")
        .says("  in test_assertion at src/faulty.pyxc:6:5\n")
        .says("test_crash ... FAILED (killed by SIGSEGV)")
        .says("---- faulty.test_crash ----\nlast words")
        .says("test_exit ... FAILED (exit status 3)")
        .says("# wanted: 'wanted'");
}

#[test]
fn a_function_passes_only_if_it_returns() {
    let early = r#"import "unistd.h"
import "pthread.h"
from stdlib.stdlib import exit, _Exit
def test_exit(): exit(0)
def test_abrupt(): _Exit(0)
def test_thread(): pthread_exit(null)
def test_exec(): execl("/bin/true", "true", ptr[int8](0))
def test_only_its_child_returns():
    if fork() != 0:
        usleep(100000)
        exit(0)
"#;
    let sound = r#"import "unistd.h"
def test_daemon():
    for descriptor in range(256): close(int32(descriptor))
    chdir("/")
    setuid(65534)
def test_child_returns_too(): fork()
"#;
    // Names that the executable's own start needs from C.
    let namesakes = "export def open() -> int: return 1\nexport def close(): assert False\n";
    let top_level = "from stdlib.stdlib import exit\nexit(0)\ndef test_unreached(): pass\n";
    let project = Project::new(&[("src/early.pyxc", early), ("src/sound.pyxc", sound), ("src/top.pyxc", top_level)]);
    project.write("src/namesakes.pyxc", namesakes);
    for (options, profile) in [(&["test"][..], "dev"), (&["test", "--release"], "release")] {
        let result = project.pyxc(options).exits(1).says("2 passed; 6 failed");
        assert_eq!(result.stdout.matches("FAILED (exited before it returned)").count(), 6, "{}", result.stdout);
        // As under a debugger, with nobody to tell.
        run(project.tool(project.path(&format!("build/{profile}/app.test"))).arg("5")).success();
    }
}

#[test]
fn a_hang_fails_that_test_alone_and_leaves_nothing_running() {
    let hangs = "def test_flood():\n    while True: print(\"again and again\")\ndef test_sound(): pass\n";
    let project = Project::new(&[("src/hangs.pyxc", hangs), ("src/spawner.pyxc", SPAWNER)]);
    let result = project.pyxc(&["test", "--timeout", "3", "-j", "3"]).exits(1).says("1 passed; 2 failed");
    let result = result.says("test_flood ... FAILED (timed out after 3s)").says("again and again");
    assert!(result.says("test_spawner ... FAILED (timed out").stdout.len() < 1 << 20);
    wait_for_the_spawned_process_to_end(&project);
}

#[test]
fn tests_end_with_pyxc() {
    let project = Project::new(&[("src/spawner.pyxc", SPAWNER)]);
    let mut pyxc = project.command(&["test"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the test runs", || project.path("pid").exists());
    pyxc.kill().unwrap();
    pyxc.wait().unwrap();
    wait_for_the_spawned_process_to_end(&project);
}

#[test]
fn each_test_has_its_own_process_in_the_project_folder_and_they_run_in_parallel() {
    let source = "\
from stdlib.stdio import fopen
var runs = 10

def meet(mine: ptr[int8], theirs: ptr[int8]):
    assert ++runs == 11 and fopen(\"pyxc.toml\", \"r\") != null
    fopen(mine, \"w\")
    while fopen(theirs, \"r\") == null: pass

def test_one(): meet(\"one\", \"two\")
def test_two(): meet(\"two\", \"one\")
";
    let project = Project::new(&[("src/pair.pyxc", source)]);
    run(project.command(&["test", "-j", "2"]).current_dir(project.path("src"))).success().says("2 passed");
}

#[test]
fn json_messages_give_each_result() {
    let project = Project::new(&[("src/faulty.pyxc", FAULTY)]);
    let result = project.pyxc(&["test", "--message-format", "json", "crash", "sound"]).exits(1);
    assert!(result.stdout.lines().all(|line| line.starts_with('{')), "{}", result.stdout);
    let tests = result.events("test");
    let trace = "error: a null pointer was used\n  in test_crash at src/faulty.pyxc:10\n      ptr[int](8)[0] = 1\n";
    assert_eq!((&tests[0]["output"], &tests[1]["ok"]), (&format!("last words\n{trace}").into(), &true.into()));
    assert_eq!(result.events("tested")[0]["failed"], 1);
}

#[test]
fn mistakes_are_reported_before_any_test_runs() {
    let project = passing();
    for seconds in ["0", "soon", "1e99"] {
        project.pyxc(&["test", "--timeout", seconds]).exits(2).says("number of seconds");
    }
    project.write("tests/broken.pyxc", "def test_broken(): nonsense\n");
    project.pyxc(&["test"]).exits(1).says("tests/broken.pyxc:1:").never_says("passed");
}

#[test]
fn a_project_without_tests_passes() {
    let project = Project::new(&[("src/main.pyxc", "def main(): pass\n")]);
    project.pyxc(&["test"]).success().says("0 passed");
    assert_eq!(project.pyxc(&["test", "--tap"]).success().stdout, "1..0 # SKIP no tests\n");
}

#[test]
fn a_new_project_has_a_passing_test() {
    let project = Project::empty();
    project.pyxc(&["new", "hello"]).success();
    project.pyxc(&["test", "--manifest-path", "hello/pyxc.toml"]).success().says("1 passed");
}

#[test]
fn the_json_formatter_passes_its_tests() {
    let project = Project::copy_of("programs/json");
    project.pyxc(&["test", "--deny-warnings"]).success().says("0 failed").says("documents ... ok");
    let formatted = project.pyxc(&["run", "--", "--sort-keys", "--width", "0", "example.json"]).success().stdout;
    let python = ["-m", "json.tool", "--indent", "2", "--sort-keys", "--no-ensure-ascii", "example.json"];
    assert_eq!(formatted, run(project.tool("python3").env("PYTHONUTF8", "1").args(python)).success().stdout);
}
