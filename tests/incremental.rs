//! A build does the work that an edit calls for: no more, and never less.

mod support;

use std::fs::{self, File};
use std::process::Stdio;

use support::{MANIFEST, Project, copy_tree, run};

const HUB: &str = "\
export struct Point:
    x: int
export const LIMIT = 4
export def rare(n: int32) -> int: return n
export def small(n: int) -> int: return n + 1
export def largest[T](a: T, b: T) -> T: return a if a > b else b
export class Counter:
    n: int
    def up() -> int: return ++self.n
    def down() -> int32: return int32(--self.n)
";

/// What each of the first few modules does with the hub. All the others only import it.
const USES: [&str; 7] =
    ["rare(1)", "rare(2)", "sizeof(Point)", "small(1)", "largest(1, 2)", "LIMIT", "Counter().down()"];

fn hub_and_spokes(count: usize) -> Project {
    let project = Project::new(&[("src/hub.pyxc", HUB)]);
    let mut main = String::from_iter((0..count - 2).map(|at| format!("import part{}.m{at}\n", at / 50)));
    main += "def main():\n    var total = 0\n";
    for at in 0..count - 2 {
        let value = USES.get(at).unwrap_or(&"Counter().up()");
        let body = format!("import hub\nexport def run{at}() -> int:\n    return 1000 + {value}\n");
        project.write(&format!("src/part{}/m{at}.pyxc", at / 50), body);
        main += &format!("    total += run{at}()\n");
    }
    project.write("src/main.pyxc", main + "    print(total)\n");
    project
}

fn small_project() -> Project {
    let project = Project::new(&[
        ("pyxc.toml", "[project]\nname = \"app\"\nsources = [\"src\", \"lib\"]\n"),
        ("src/main.pyxc", "import util\ndef main(): print(answer())\n"),
        ("lib/util.pyxc", "export def answer() -> int: return 1\n"),
    ]);
    project.build(&[]).did(2, 2, true);
    project
}

fn rebuilt(project: &Project) -> String {
    project.build(&[]).success();
    project.output()
}

fn executable(project: &Project) -> Vec<u8> {
    fs::read(project.path("build/dev/app")).unwrap()
}

#[test]
fn each_edit_of_a_thousand_modules_does_only_its_own_work() {
    let project = hub_and_spokes(1000);
    assert_eq!(project.build(&[]).did(1000, 1000, true).finished()["modules"], 1000);
    let (original, total) = (executable(&project), project.output().trim().parse::<i64>().unwrap());
    project.build(&[]).did(0, 0, false);
    run(project.tool("find").args([".", "-name", "*.pyxc", "-exec", "touch", "{}", "+"])).success();
    project.build(&[]).did(0, 0, false);
    for (file, old, new, checked, compiled, change) in [
        ("hub", "    x: int\n", "    # A comment.\n    x: int\n\n", 1, 0, 0),
        ("part3/m150", "1000", "1001", 1, 1, 1),
        ("hub", "n + 1", "n + 2", 1, 1, 1),
        ("hub", "export const", "export def extra(): pass\nexport const", 1, 1, 0),
        ("hub", "rare(n: int32)", "rare(n: int16)", 3, 3, 0),
        ("hub", "    x: int\n", "    x: int\n    y: int\n", 2, 1, 8),
        ("hub", "a > b", "a < b", 2, 1, -1),
        ("hub", "LIMIT = 4", "LIMIT = 5", 2, 1, 1),
        ("hub", "int32: return int32(", "int16: return int16(", 2, 2, 0),
    ] {
        let path = format!("src/{file}.pyxc");
        project.replace(&path, old, new);
        project.build(&[]).did(checked, compiled, true);
        assert_eq!(project.output(), format!("{}\n", total + change), "{new}");
        project.replace(&path, new, old);
        project.build(&[]).did(checked, 0, true);
        assert!(executable(&project) == original);
    }
    copy_tree(&project.root, &project.path("../copy"));
    project.build(&["--manifest-path", "../copy/pyxc.toml"]).did(1000, 0, true);
    assert!(fs::read(project.path("../copy/build/dev/app")).unwrap() == original);
}

#[test]
fn with_release_an_inlined_body_recompiles_its_callers_and_no_others() {
    let project = hub_and_spokes(12);
    let before = project.pyxc(&["run", "--release"]).success().stdout;
    project.replace("src/hub.pyxc", "n + 1", "n + 2");
    // The hub, its one caller, and `main`, into which that is inlined in turn.
    project.build(&["--release", "--explain"]).did(3, 3, true).says("`small` changed in `hub`").says("part0.m3");
    assert_ne!(project.pyxc(&["run", "--release"]).success().stdout, before);
    project.replace("src/hub.pyxc", "export struct", "# A comment.\nexport struct");
    project.build(&["--release"]).did(1, 0, true);
}

#[test]
fn an_edit_of_a_huge_module_compiles_a_small_part_of_it() {
    let function = |at| {
        format!(
            "var g{at} = {at}\ndef f{at}(n: int) -> int: return largest(f{}(n), 0) + g{at}{}\n",
            at + 1,
            " + n".repeat(60)
        )
    };
    let source = String::from_iter((0..700).map(function))
        + "def f700(n: int) -> int: return 1000 + n\ndef main(): print(f0(0))\n";
    let project = Project::new(&[("src/main.pyxc", &format!("import hub\n{source}")), ("src/hub.pyxc", HUB)]);
    let cache_size = || -> u64 {
        walkdir::WalkDir::new(&project.cache)
            .into_iter()
            .flatten()
            .filter(|it| it.file_type().is_file())
            .map(|it| it.metadata().unwrap().len())
            .sum()
    };
    project.build(&[]).did(2, 2, true);
    let whole = cache_size();
    assert_eq!(project.output(), "245650\n");
    project.replace("src/main.pyxc", "1000", "2000");
    project.build(&[]).did(1, 1, true);
    assert_eq!(project.output(), "246650\n");
    assert!(cache_size() - whole < whole / 2);
}

#[test]
fn a_file_that_looks_unchanged_is_still_rebuilt() {
    let project = small_project();
    let path = project.path("lib/util.pyxc");
    project.write("older", "export def answer() -> int: return 0\n");
    for value in 2..9 {
        let modified = path.metadata().unwrap().modified().unwrap();
        project.write("lib/util.pyxc", format!("export def answer() -> int: return {value}\n"));
        File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
        assert_eq!(rebuilt(&project), format!("{value}\n"));
    }
    fs::rename(project.path("older"), &path).unwrap();
    assert_eq!(rebuilt(&project), "0\n");
}

#[test]
fn a_fresh_unpack_does_nothing() {
    let project = small_project();
    run(project
        .tool("sh")
        .args(["-c", "tar cf ../all.tar src lib pyxc.toml && rm -r src lib pyxc.toml && tar xmf ../all.tar"]))
    .success();
    project.build(&[]).did(0, 0, false);
}

#[test]
fn saves_during_builds_leave_nothing_wrong_in_the_cache() {
    let project = hub_and_spokes(40);
    let versions = [HUB.to_owned(), HUB.replace("x: int", "x: int[9]").replace("n + 1", "n + 7")];
    let save = |version: usize| {
        project.write("draft", &versions[version]);
        fs::rename(project.path("draft"), project.path("src/hub.pyxc")).unwrap();
    };
    for round in 0..6 {
        // The hub is then read late, when the edited module needs it.
        project.write("src/part0/m2.pyxc", project.read("src/part0/m2.pyxc") + "#\n");
        let mut build = project.command(&["build", "-q"]).spawn().unwrap();
        for flip in 0..400 {
            save((flip + round) % 2);
        }
        assert!(build.wait().unwrap().success());
    }
    for (version, total) in [(0, "38049\n"), (1, "38119\n")] {
        save(version);
        assert_eq!(rebuilt(&project), total);
    }
}

#[test]
fn a_deleted_module_is_missed_every_time() {
    let project = small_project();
    fs::rename(project.path("lib/util.pyxc"), project.path("lib/renamed.pyxc")).unwrap();
    for _ in 0..2 {
        project.pyxc(&["build"]).exits(1).says("cannot find the module `util`").says("src/main.pyxc:1:8");
    }
    project.replace("src/main.pyxc", "util", "renamed");
    assert_eq!(project.build(&[]).success().finished()["modules"], 2);
    run(project.tool("nm").arg("build/dev/app")).success().says("app.renamed::answer").never_says("app.util");
}

#[test]
fn a_dependency_that_leaves_the_manifest_is_missed() {
    let project = Project::new(&[
        ("pyxc.toml", "[project]\nname = \"app\"\n[dependencies]\nkit = { path = \"../kit\" }\n"),
        ("src/main.pyxc", "import kit\ndef main(): print(n())\n"),
        ("../kit/pyxc.toml", "[project]\nname = \"kit\"\n"),
        ("../kit/src/__init__.pyxc", "export def n() -> int: return 1\n"),
    ]);
    assert_eq!(rebuilt(&project), "1\n");
    project.write("pyxc.toml", MANIFEST);
    project.pyxc(&["build"]).exits(1).says("cannot find the module `kit`");
}

#[test]
fn a_broken_importer_fails_again_without_an_edit() {
    let project = small_project();
    project.replace("lib/util.pyxc", "answer()", "answer(_: int)");
    let [first, second] = [(); 2].map(|()| project.build(&[]).exits(1).says("takes 1 argument").events("diagnostic"));
    assert_eq!(first, second);
}

#[test]
fn a_module_in_an_earlier_place_takes_over() {
    let project = small_project();
    for (path, value) in [("src/Inputs/util.pyxc", 2), ("src/util/__init__.pyxc", 3), ("src/util.pyxc", 4)] {
        project.write(path, format!("export def answer() -> int: return {value}\n"));
        assert_eq!(rebuilt(&project), format!("{value}\n"));
    }
    fs::remove_file(project.path("src/util.pyxc")).unwrap();
    assert_eq!(rebuilt(&project), "3\n");
}

#[test]
fn a_name_that_was_looked_for_in_vain_is_an_input() {
    let project = small_project();
    project.write(
        "lib/util.pyxc",
        project.read("lib/util.pyxc") + "extern def puts(text: ptr[int8])\nexport def print(_: int): puts(\"mine\")\n",
    );
    assert_eq!(rebuilt(&project), "mine\n");
}

#[test]
fn options_rebuild_and_the_rest_of_the_environment_does_not() {
    let project = small_project();
    let original = executable(&project);
    project.build(&["-O1"]).did(2, 2, true);
    project.build(&["-j", "1"]).did(2, 0, true);
    assert!(executable(&project) == original);
    run(project.command(&["build", "--message-format=json", "-j5"]).env("TERM", "dumb").env("MAKEFLAGS", "-k"))
        .did(0, 0, false);
    project.build(&["-O1"]).did(2, 0, true);
}

#[test]
fn a_warning_is_printed_every_time() {
    let project = small_project();
    project.write("lib/util.pyxc", project.read("lib/util.pyxc") + "def idle(): pass\n");
    let first = project.build(&[]).did(1, 1, true).says("unused function `idle`").events("diagnostic");
    for _ in 0..3 {
        assert_eq!(project.build(&[]).did(0, 0, false).events("diagnostic"), first);
    }
    project.replace("src/main.pyxc", "answer()", "-answer()");
    assert_eq!(project.build(&[]).did(1, 1, true).events("diagnostic"), first);
}

#[test]
fn a_syntax_error_in_an_import_does_not_change_an_importers_warnings() {
    let project = small_project();
    project.write("src/main.pyxc", project.read("src/main.pyxc") + "def idle(): pass\n");
    project.build(&[]).success();
    project.write("lib/util.pyxc", project.read("lib/util.pyxc") + "$\n");
    let incremental = project.build(&[]).exits(1).events("diagnostic");
    project.pyxc(&["clean"]).success();
    assert_eq!(project.build(&[]).exits(1).says("unused function").events("diagnostic"), incremental);
}

#[test]
fn explain_names_the_input_that_changed() {
    let project = small_project();
    project.replace("lib/util.pyxc", "-> int", "-> int32");
    let explained = project.pyxc(&["build", "--explain"]).success();
    explained.says("util: lib/util.pyxc changed").says("main: `answer` changed in `util`");
    project.pyxc(&["build", "--explain", "-g"]).success().says("main: the options changed");
    fs::remove_file(project.path("build/dev/app")).unwrap();
    project.pyxc(&["build", "--explain", "-g"]).success().says("build/dev/app changed").never_says("main:");
}

#[test]
fn a_moved_tree_hits_with_debug_information_and_shows_its_new_place() {
    let project = small_project();
    project.write("lib/util.pyxc", project.read("lib/util.pyxc") + "def idle(): pass\n");
    project.build(&["-g"]).success();
    let original = executable(&project);
    fs::rename(&project.root, project.root.with_file_name("moved")).unwrap();
    fs::create_dir(&project.root).unwrap();
    project.build(&["-g", "--manifest-path", "../moved/pyxc.toml"]).did(2, 0, true).says("moved/lib/util.pyxc");
    assert!(fs::read(project.path("../moved/build/dev/app")).unwrap() == original);
}

#[test]
fn two_trees_that_share_a_cache_each_run_their_own_code() {
    let project = small_project();
    copy_tree(&project.root, &project.path("../other"));
    project.replace("../other/lib/util.pyxc", "1", "2");
    for _ in 0..2 {
        assert_eq!(project.pyxc(&["run", "--manifest-path", "../other/pyxc.toml"]).success().stdout, "2\n");
        assert_eq!(project.pyxc(&["run"]).success().stdout, "1\n");
    }
}

#[test]
fn a_native_build_is_keyed_by_the_processor_that_it_ran_on() {
    let project = small_project();
    project.write("pyxc.toml", project.read("pyxc.toml") + "[profile.release]\ncpu = \"native\"\n");
    project.build(&["--release"]).did(2, 2, true);
    project.build(&["--release"]).did(0, 0, false);
    // Valgrind shows the program a processor of its own.
    let elsewhere = run(project.tool("valgrind").args([
        "-q",
        "--tool=none",
        support::PYXC,
        "build",
        "--release",
        "--message-format=json",
    ]));
    assert_eq!(elsewhere.success().finished()["compiled"], 2);
    project.build(&["--release"]).did(2, 0, true);
}

#[test]
fn an_interrupted_build_keeps_the_objects_that_were_finished() {
    use std::os::unix::process::ExitStatusExt;
    let project = hub_and_spokes(400);
    let mut build = project.command(&["build", "-O1", "-j1"]).stderr(Stdio::null()).spawn().unwrap();
    while walkdir::WalkDir::new(&project.cache)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .count()
        < 30
    {
        assert!(build.try_wait().unwrap().is_none(), "the build ended before it could be interrupted");
    }
    rustix::process::kill_process(rustix::process::Pid::from_child(&build), rustix::process::Signal::INT).unwrap();
    assert_eq!(build.wait().unwrap().signal(), Some(libc::SIGINT));
    let compiled = project.build(&["-O1"]).success().finished()["compiled"].as_u64().unwrap();
    assert!((1..=380).contains(&compiled), "{compiled}");
}

#[test]
fn a_damaged_state_is_a_miss() {
    let project = small_project();
    let mut state = fs::read(project.path("build/.pyxc/dev/build.state")).unwrap();
    state[40] ^= 1;
    for damaged in [&state[..], &state[..10], &[]] {
        project.write("build/.pyxc/dev/build.state", damaged);
        project.write("build/.pyxc/dev/build.receipt", damaged);
        project.build(&[]).did(2, 0, true);
    }
}

#[test]
fn the_order_of_another_modules_globals_counts() {
    let project = Project::new(&[
        ("src/main.pyxc", "from lib import a\ndef main(): print(a)\n"),
        ("src/other.pyxc", "export var b: float64 = 2.5\n"),
        ("src/lib.pyxc", "import other\nexport var a = b\nvar b: int64 = 7\n"),
    ]);
    assert_eq!(rebuilt(&project), "2.5\n");
    project.write("src/lib.pyxc", "import other\nvar b: int64 = 7\nexport var a = b\n");
    project.pyxc(&["build", "--explain"]).success().says("the order of `b` and `a` changed in `lib`");
    assert_eq!(project.output(), "7\n");
}

#[test]
fn an_instance_follows_the_imports_of_its_generic() {
    let extension = |n| {
        format!("import c\ntrait T{n}:\n    def m() -> int\nexport impl T{n} for C:\n    def m() -> int: return {n}\n")
    };
    let project = Project::new(&[
        ("src/main.pyxc", "from g import f\nfrom c import C\ndef main(): print(f(C()))\n"),
        ("src/c.pyxc", "export class C:\n    x: int\n"),
        ("src/m1.pyxc", &extension(1)),
        ("src/m2.pyxc", &extension(2)),
        ("src/both.pyxc", "import m1\nimport m2\n"),
    ]);
    for n in [1, 2, 1] {
        project.write("src/g.pyxc", format!("import both\nimport m{n}\nexport def f[T](x: T) -> int: return x.m()\n"));
        assert_eq!(rebuilt(&project), format!("{n}\n"));
    }
}

/// Or else each module would depend on every `impl`, and their cost would be quadratic.
#[test]
fn an_impl_concerns_only_the_users_of_its_class() {
    let class = |n| {
        format!(
            "import core\nexport class C{n}:\n    x: int\nexport impl T for C{n}:\n    def m() -> int: return {n}\n"
        )
    };
    let project = Project::new(&[
        ("src/core.pyxc", "export trait T:\n    def m() -> int\nexport def call[X: T](x: X) -> int: return x.m()\n"),
        ("src/m1.pyxc", &class(1)),
        ("src/m2.pyxc", &class(2)),
        ("src/main.pyxc", "import m1\nimport m2\ndef main(): print(call(C1()))\n"),
    ]);
    assert_eq!(rebuilt(&project), "1\n");
    project.write("src/m2.pyxc", class(2) + &class(3));
    project.build(&[]).did(1, 1, true);
}
