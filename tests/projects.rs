//! `pyxc build`, `run`, `check` and `clean` on whole projects.

mod support;

use support::case::Expectation;
use support::{MANIFEST, Project, run};

const MAIN: &str = "import util\ndef main() -> int:\n    print(answer())\n    return 0\n";
const UTIL: &str = "export def answer() -> int: return 42\n";

fn two_modules() -> Project {
    Project::new(&[("src/main.pyxc", MAIN), ("src/util.pyxc", UTIL)])
}

fn sample_prints_its_output(name: &str, options: &[&str]) {
    let project = Project::copy_of(&format!("programs/{name}"));
    let expectation = Expectation::of(&project.path("main.pyxc"), &project.root);
    assert!(!expectation.stdout.is_empty());
    expectation.check(project.command(&["run"]).args(options));
    project.build(options).did(0, 0, false);
}

#[test]
fn the_vm_runs_in_both_profiles() {
    sample_prints_its_output("vm", &[]);
    sample_prints_its_output("vm", &["--release"]);
}

#[test]
fn the_raytracer_runs_in_both_profiles() {
    sample_prints_its_output("raytracer", &[]);
    sample_prints_its_output("raytracer", &["--release"]);
}

#[test]
fn run_passes_on_arguments_and_the_exit_status_from_any_folder() {
    let project = Project::new(&[(
        "src/main.pyxc",
        "def main(argc: int32, argv: ptr[ptr[int8]]) -> int:\n    print(argv[1], argv[2])\n    return 256 + argc\n",
    )]);
    let ran = run(project.command(&["run", "-q", "--", "--release", "a b"]).current_dir(project.path("src"))).exits(3);
    assert_eq!((&*ran.stdout, &*ran.stderr), ("--release a b\n", ""));
}

#[test]
fn json_messages_end_with_the_counts() {
    let built = two_modules().build(&[]).success();
    let last = r#"{"event":"finished","ok":true,"modules":2,"checked":2,"compiled":2,"linked":true}"#;
    assert_eq!(built.stdout.lines().last(), Some(last));
    assert!(built.events("artifact")[0]["path"].as_str().unwrap().ends_with("build/dev/app"));
}

#[test]
fn programs_share_their_modules() {
    let project = two_modules();
    project.write("pyxc.toml", format!("{MANIFEST}[[bin]]\nname = \"tool\"\nentry = \"src/tool.pyxc\"\n"));
    project.write("src/tool.pyxc", "import util\ndef main(): print(answer() + 1)\n");
    project.build(&[]).did(3, 3, true);
    assert_eq!(project.pyxc(&["run", "--bin", "tool"]).success().stdout, "43\n");
    assert_eq!(project.pyxc(&["run"]).success().stdout, "42\n");
    project.pyxc(&["run", "--bin", "tol"]).exits(1).says("did you mean `tool`?");
}

#[test]
fn source_roots_are_searched_in_order_and_then_the_include_folders() {
    let project = Project::new(&[
        ("pyxc.toml", "[project]\nname = \"app\"\nsources = [\"src\", \"first\", \"second\"]\n"),
        ("src/main.pyxc", "import a\nimport b\nimport c\ndef main(): print(a.n(), b.n(), c.n())\n"),
        ("first/a.pyxc", "export def n() -> int: return 1\n"),
        ("second/a.pyxc", "export def n() -> int: return 2\n"),
        ("flag/a.pyxc", "export def n() -> int: return 3\n"),
        ("flag/b.pyxc", "export def n() -> int: return 4\n"),
        ("variable/b.pyxc", "export def n() -> int: return 5\n"),
        ("variable/c.pyxc", "export def n() -> int: return 6\n"),
    ]);
    assert_eq!(run(project.command(&["run", "-I", "flag"]).env("PYXC_PATH", "variable")).success().stdout, "1 4 6\n");
    assert_eq!(run(project.command(&["run"]).env("PYXC_PATH", "variable")).success().stdout, "1 5 6\n");
    run(project.command(&["build"]).env("PYXC_PATH", "variable").current_dir(project.path("src"))).exits(1);
    project.pyxc(&["build"]).exits(1).says("cannot find the module `b`").says("second/b.pyxc");
}

#[test]
fn imports_do_not_leave_the_source_root() {
    let project =
        Project::new(&[("src/main.pyxc", "import util\nfrom .. import util\ndef main(): pass\n"), ("util.pyxc", UTIL)]);
    project.pyxc(&["build"]).exits(1).says("cannot find the module `util`").says("leaves the source root `src`");
}

#[test]
fn two_files_of_one_name_are_both_shown() {
    let project = Project::new(&[
        ("pyxc.toml", "[project]\nname = \"app\"\nsources = [\"src\", \"lib\"]\n"),
        ("src/main.pyxc", "import util\nimport other\ndef main(): pass\n"),
        ("src/util.pyxc", UTIL),
        ("lib/util.pyxc", UTIL),
        ("lib/other.pyxc", "import util\n"),
    ]);
    project.pyxc(&["build"]).exits(1).says("the module `util`").says("src/util.pyxc").says("lib/util.pyxc");
}

#[test]
fn an_unknown_name_suggests_a_module_that_nothing_imports() {
    let project = Project::new(&[("src/main.pyxc", "def main(): print(answer())\n"), ("src/deep/util.pyxc", UTIL)]);
    project.pyxc(&["build"]).exits(1).says("from deep.util import answer");
}

#[test]
fn one_run_reports_every_mistake_and_keeps_the_last_good_program() {
    let project = two_modules();
    project.build(&[]).success();
    project.write("src/util.pyxc", "export def answer() -> int: return (4 *\ndef other() -> bool: return 1\n");
    project.write(
        "src/main.pyxc",
        "import util\ndef main() -> int:\n    var n: int = $\n    print(anser())\n    return n\n",
    );
    let failed = project.build(&[]).exits(1);
    let place = |event: &serde_json::Value| {
        format!("{}:{}:{}", event["file"].as_str().unwrap(), event["line"], event["column"])
    };
    let places: Vec<_> = failed.events("diagnostic").iter().map(place).collect();
    assert_eq!(places, ["src/main.pyxc:3:18", "src/main.pyxc:4:11", "src/util.pyxc:1:40", "src/util.pyxc:2:29"]);
    assert_eq!(failed.says("did you mean `answer`?").finished()["ok"], false);
    assert_eq!(project.output(), "42\n");
}

#[test]
fn check_covers_unimported_modules_and_makes_no_code() {
    let project = two_modules();
    project.write("src/spare.pyxc", "export def spare() -> int: return True\n");
    project.pyxc(&["check"]).exits(1).says("src/spare.pyxc:1:");
    project.replace("src/spare.pyxc", "True", "1");
    project.pyxc(&["check", "--message-format", "json"]).did(1, 0, false);
    project.pyxc(&["check", "--message-format", "json"]).did(0, 0, false);
    project.write("src/new.pyxc", "oops\n");
    project.pyxc(&["check"]).exits(1).says("src/new.pyxc:1:");
    assert!(!project.path("build/dev").exists());
    project.build(&[]).did(2, 2, true);
}

#[test]
fn a_package_without_an_entry_compiles_its_modules() {
    let project = Project::new(&[("src/util.pyxc", UTIL), ("src/more/util.pyxc", UTIL)]);
    project.build(&[]).did(2, 2, false);
    project.pyxc(&["run"]).exits(1).says("no program to run");
}

#[test]
fn unused_things_draw_warnings_in_projects_only() {
    let source = "\
import util as u
from util import answer, answer as _spare
import util
var idle: int
def forgotten(): forgotten()
def _excused(): pass
def test_it(): pass
def used_by_a_generic() -> int: return 1
export def generic[T](x: T) -> int: return used_by_a_generic()
def main():
    var written = 1
    written = 2
    var _ignored = 1
    for _ in range(2): pass
";
    let project = Project::new(&[("src/main.pyxc", source), ("src/util.pyxc", UTIL)]);
    let messages: Vec<_> =
        project.build(&[]).success().events("diagnostic").iter().map(|event| event["message"].clone()).collect();
    let expected = ["import `u`", "import `answer`", "variable `idle`", "function `forgotten`", "variable `written`"];
    assert_eq!(messages, expected.map(|what| format!("unused {what}")));
    project.pyxc(&["build", "--deny-warnings"]).exits(1).says("error: unused variable `written`");
    project.pyxc(&["build"]).success().says("warning: unused variable `written`");
    assert_eq!(project.pyxc(&["src/main.pyxc"]).success().stderr, "");
}

#[test]
fn a_dependency_draws_no_warnings() {
    let project = Project::new(&[
        ("pyxc.toml", "[project]\nname = \"app\"\n[dependencies]\nkit = { path = \"../kit\" }\n"),
        ("src/main.pyxc", "import kit.util\ndef main(): print(answer())\n"),
        ("../kit/pyxc.toml", "[project]\nname = \"kit\"\n"),
        ("../kit/src/util.pyxc", "def idle(): pass\nexport def answer() -> int: return 1\n"),
    ]);
    project.pyxc(&["build", "--deny-warnings"]).success().never_says("unused");
}

#[test]
fn clean_removes_only_what_pyxc_made() {
    let project = two_modules();
    project.build(&["-g"]).success();
    project.build(&["--release"]).success();
    project.write("build/dev/notes.txt", "mine");
    project.pyxc(&["clean"]).success();
    let left = walkdir::WalkDir::new(project.path("build")).into_iter().map(|entry| entry.unwrap().into_path());
    assert_eq!(Vec::from_iter(left), ["build", "build/dev", "build/dev/notes.txt"].map(|path| project.path(path)));
    project.build(&["-g"]).did(2, 0, true);
}

#[test]
fn files_as_people_save_them_build_the_same_program() {
    let source = "import util\ndef main() -> int:\n    if True:\n        print(answer(),\n  \"é\")\n    return 0\n";
    let build = |folder: &str, save: fn(&str) -> Vec<u8>| {
        let project = Project::empty();
        for (path, text) in [("pyxc.toml", MANIFEST), ("src/main.pyxc", source), ("src/util.pyxc", UTIL)] {
            project.write(
                &format!("{folder}/{path}"),
                if path.ends_with("toml") && folder == "cr" { text.into() } else { save(text) },
            );
        }
        project.pyxc(&["build", "--manifest-path", &format!("{folder}/pyxc.toml")]).success();
        // Lines and columns may differ, and they are in the executable too.
        let program = format!("{folder}/build/dev/app");
        support::run(project.tool("objcopy").args(["-O", "binary", "-j", ".text", &program, "code"])).success();
        std::fs::read(project.path("code")).unwrap()
    };
    let clean = build("clean", |text| text.into());
    assert!(clean == build("crlf", |text| text.replace('\n', "\r\n").into()));
    assert!(clean == build("cr", |text| text.replace('\n', "\r").into()));
    assert!(clean == build("bom", |text| format!("\u{feff}{text}").into()));
    assert!(clean == build("tabs", |text| text.replace("    ", "\t").trim_end().into()));
    assert!(clean == build("my café 'x'", |text| text.replace('\n', "  \n\n").into()));
}

#[test]
fn symbolic_links_and_read_only_sources_build() {
    use std::os::unix::fs::symlink;
    let project = Project::new(&[
        ("../real/main.pyxc", "import linked.util\nimport cycle.cycle.own\ndef main(): print(answer(), own())\n"),
        ("../real/own.pyxc", "export def own() -> int: return 1\n"),
        ("../outside/util.pyxc", "import linked.inner\nexport def answer() -> int: return inner()\n"),
        ("../outside/inner.pyxc", "export def inner() -> int: return 2\n"),
        ("../elsewhere/util.pyxc", UTIL),
    ]);
    symlink("../real", project.path("src")).unwrap();
    symlink(".", project.path("src/cycle")).unwrap();
    symlink("../outside", project.path("src/linked")).unwrap();
    run(project.tool("chmod").args(["a-w", "src/main.pyxc", "src/own.pyxc"])).success();
    assert_eq!(project.pyxc(&["run"]).success().stdout, "2 1\n");
    project.pyxc(&["check"]).success();
    std::fs::remove_file(project.path("src/linked")).unwrap();
    symlink("../elsewhere", project.path("src/linked")).unwrap();
    assert_eq!(project.pyxc(&["run"]).success().stdout, "42 1\n");
}
