//! The manifest, and the commands that write a first one.

mod support;

use std::fs;
use std::os::unix::fs::symlink;

use support::{MANIFEST, Project, run};

const MAIN: &str = "def main() -> int:\n    return 7\n";

fn with_manifest(text: &str) -> Project {
    Project::new(&[
        ("pyxc.toml", text),
        ("src/main.pyxc", MAIN),
        ("src/tool.pyxc", "def main() -> int:\n    return 8\n"),
    ])
}

/// Each row is what follows the two lines of a sound manifest, the place of the mistake, and words of its message.
#[test]
fn a_mistake_points_into_the_file() {
    let rows = [
        ("version = \"1", "3:13", "not valid TOML"),
        ("name = \"again\"", "3:1", "duplicate key"),
        ("verison = \"1\"", "3:1", "did you mean `version`?"),
        ("edition = 2024", "3:1", "the keys here are `name`"),
        ("[dependancies]", "3:2", "did you mean `dependencies`?"),
        ("[profile.relase]", "3:10", "did you mean `release`?"),
        ("[profile.dev]\nopt_level = 1", "4:1", "did you mean `opt-level`?"),
        ("[profile.dev]\nopt-level = 4", "4:13", "a number from 0 to 3"),
        ("[profile.dev]\ndebug = \"yes\"", "4:9", "`true` or `false`"),
        ("[profile.dev]\nbackend = \"lvm\"", "4:11", "did you mean `llvm`?"),
        ("[profile.release]\nbackend = \"cranelift\"", "4:11", "cannot optimise"),
        ("sources = \"src\"", "3:11", "must be a list"),
        ("sources = [\"scr\"]", "3:12", "did you mean `src`?"),
        ("sources = [\"src\", \"\"]", "3:19", "cannot be an empty string"),
        ("sources = [\"/\"]", "3:12", "the whole file system"),
        ("entry = \"src/mian.pyxc\"", "3:9", "did you mean `src/main.pyxc`?"),
        ("entry = \"src\\tool.pyxc\"", "3:9", "folders are separated by `/`"),
        ("[bin]\nname = \"tool\"", "3:1", "each headed `[[bin]]`"),
        ("[[bin]]\nentry = \"src/tool.pyxc\"", "3:1", "`name` is missing"),
        ("[[bin]]\nname = \"absent\"", "4:8", "has no entry module"),
        ("[[bin]]\nname = \"app\"\nentry = \"src/tool.pyxc\"", "4:8", "two programs are named `app`"),
        ("[[bin]]\nname = \"app.h\"\nentry = \"src/tool.pyxc\"\n[lib]\nentry = \"src/tool.pyxc\"", "4:8", "overwrite"),
        ("[lib]", "3:1", "the library has no entry module"),
        ("[lib]\nkind = []", "4:8", "or both"),
        ("[lib]\nkind = [\"dynamic\"]", "4:9", "the choices are `static`, `shared`"),
        ("[c]\nsources = [\"a**.c\"]", "4:12", "not a valid pattern"),
        ("[link]\nlibraries = [\"-lz\"]", "4:14", "is an option"),
        ("[dependencies]\njson = \"1.2\"", "4:1", "needs either `path` or `git`"),
        ("[dependencies]\njson = { path = \"a\", git = \"b\" }", "4:1", "needs either `path` or `git`"),
        ("[dependencies]\njson = { path = \"a\", tag = \"b\" }", "4:28", "goes only with `git`"),
        ("[dependencies]\njson = { git = \"a\", tag = \"b\", rev = \"c\" }", "4:38", "only one of"),
        ("[dependencies]\njson = { path = \"absent\" }", "4:17", "there is no folder `absent`"),
        ("[dependencies]\njson = { path = \"src\" }", "4:17", "has no pyxc.toml"),
        ("[dependencies]\nmy-json = { path = \"a\" }", "4:1", "cannot be the name of a dependency"),
        ("[dependencies]\nstdlib = { path = \"a\" }", "4:1", "the standard library"),
        ("[remote]\ncache = \"http://localhost\"", "4:9", "`grpc://HOST:PORT`"),
    ];
    let project = with_manifest(MANIFEST);
    for (text, place, words) in rows {
        project.write("pyxc.toml", format!("{MANIFEST}{text}\n"));
        project.pyxc(&["build"]).exits(1).says(words).says(&format!("pyxc.toml:{place}"));
    }
}

#[test]
fn one_run_reports_every_mistake_in_order() {
    let project = with_manifest("[link]\nlibs = []\n[project]\nversion = 1\n");
    let errors = project.build(&[]).exits(1).events("diagnostic");
    assert_eq!(errors.iter().map(|error| error["line"].as_u64().unwrap()).collect::<Vec<_>>(), [2, 3, 4]);
}

#[test]
fn a_manifest_that_says_nothing_is_explained() {
    let project = with_manifest("");
    project.pyxc(&["build"]).exits(1).says("`project` is missing");
    project.write("pyxc.toml", b"[project]\nname = \"caf\xe9\"\n");
    project.pyxc(&["build"]).exits(1).says("pyxc.toml").says("UTF-8");
    Project::new(&[]).pyxc(&["build"]).exits(1).says("`app` has no source folder");
    Project::empty().pyxc(&["build"]).exits(1).says("pyxc init");
}

#[test]
fn a_name_cannot_leave_the_build_folder() {
    let project = with_manifest(MANIFEST);
    let outside = project.path("outside").display().to_string();
    for name in ["../../outside", &outside, "..", ".", "a/b", "-o", &"long".repeat(100)] {
        for table in ["[project]\n".to_owned(), format!("{MANIFEST}[[bin]]\n"), format!("{MANIFEST}[lib]\n")] {
            project.write("pyxc.toml", format!("{table}name = \"{name}\"\nentry = \"src/main.pyxc\"\n"));
            project.pyxc(&["build"]).exits(1).says("cannot be the name");
        }
    }
    assert!(!project.path("outside").exists());
}

#[test]
fn a_manifest_saved_on_windows_reads_the_same() {
    let project = with_manifest("\u{feff}[project]\r\nname = \"cafe\u{301}-été\"\r\nsources = [\"mes sources\"]\r\n");
    project.write("mes sources/main.pyxc", "def main() -> int:\n    return 9\n");
    project.pyxc(&["run"]).exits(9);
    assert!(project.path("build/dev/cafe\u{301}-été").is_file());
    project.replace("pyxc.toml", "[project]", "[projet]");
    project.pyxc(&["build"]).exits(1).says("pyxc.toml:1:2");
}

#[test]
fn the_manifest_is_found_from_below_or_named() {
    let project = with_manifest(MANIFEST);
    run(project.command(&["run"]).current_dir(project.path("src"))).exits(7);
    for path in ["app", "app/pyxc.toml"] {
        run(project.command(&["run", "--manifest-path", path]).current_dir(project.path(".."))).exits(7);
    }
    project.pyxc(&["build", "--manifest-path", "absent.toml"]).exits(1).says("there is no manifest at absent.toml");
}

#[test]
fn the_default_entry_is_in_the_first_root_that_has_one() {
    let project = with_manifest(&format!("{MANIFEST}sources = [\"first\", \"src\"]\n"));
    project.write("first/other.pyxc", "");
    project.pyxc(&["run"]).exits(7);
    project.write("first/main.pyxc", "def main() -> int:\n    return 1\n");
    project.pyxc(&["run"]).exits(1).never_says("error");
    fs::remove_file(project.path("first/main.pyxc")).unwrap();
    project.pyxc(&["run"]).exits(7);
}

#[test]
fn a_further_program_finds_its_entry_by_name() {
    let project = with_manifest(&format!(
        "{MANIFEST}[[bin]]\nname = \"tool\"\n[[bin]]\nname = \"app\"\nentry = \"src/main.pyxc\"\n"
    ));
    project.pyxc(&["run", "--bin", "tool"]).exits(8);
    project.pyxc(&["run", "--bin", "app"]).exits(7);
}

#[test]
fn a_library_package_builds_the_modules_of_its_roots_and_nothing_else() {
    let project = Project::new(&[
        ("pyxc.toml", &format!("{MANIFEST}sources = [\".\"]\n")),
        ("a/b.pyxc", ""),
        ("../shared/c.pyxc", ""),
    ]);
    for ignored in
        ["not-a-name.pyxc", "a/b.pyxc~", ".hidden/d.pyxc", "build/e.pyxc", "nested/f.pyxc", "nested/pyxc.toml"]
    {
        project.write(ignored, "not pyxc $");
    }
    for (link, target) in
        [("a/loop", ".."), ("a/.#b.pyxc", "nobody"), ("late.pyxc", "../late.pyxc"), ("shared", "../shared")]
    {
        symlink(target, project.path(link)).unwrap();
    }
    assert_eq!(project.build(&[]).success().finished()["modules"], 2);
    project.build(&[]).did(0, 0, false);
    project.write("../late.pyxc", "not pyxc $");
    project.build(&[]).exits(1).says("late.pyxc");
}

#[test]
fn the_example_manifest_builds() {
    let project = with_manifest(include_str!("../pyxc.toml.example"));
    project.write("src/api.pyxc", "export def answer() -> int:\n    return 42\n");
    project.write("native/fast.c", "int fast(void) { return FAST; }\n");
    project.write("../geometry/pyxc.toml", "[project]\nname = \"geometry\"\n");
    project.pyxc(&["build"]).success();
    for output in ["app", "tool", "libapp.a", "libapp.so", "app.h"] {
        assert!(project.path("build/dev").join(output).is_file(), "{output}");
    }
}

#[test]
fn a_new_program_runs_and_passes_its_test() {
    let project = Project::empty();
    project.pyxc(&["new", "my app"]).success().says("`my-app`");
    let inside = |arguments| run(project.command(arguments).current_dir(project.path("my app")));
    assert_eq!(inside(&["run"]).success().never_says("warning").stdout, "Hello, world!\n");
    inside(&["test"]).success().says("1 passed");
    let untracked = run(project.tool("git").args(["-C", "my app", "ls-files", "--others", "--exclude-standard"]));
    assert_eq!(untracked.success().stdout, ".gitignore\npyxc.toml\nsrc/main.pyxc\n");
}

#[test]
fn a_new_library_can_be_imported() {
    let project =
        Project::new(&[("src/main.pyxc", "import my_sums\ndef main() -> int:\n    return my_sums.add(2, 3)\n")]);
    run(project.tool("git").arg("init")).success();
    project.pyxc(&["new", "--lib", "my-sums"]).success();
    assert!(!project.path("my-sums/.git").exists(), "it lies in a repository already");
    project.pyxc(&["add", "--path", "my-sums"]).success();
    project.pyxc(&["run"]).exits(5);
    project.pyxc(&["test", "--manifest-path", "my-sums"]).success().says("1 passed");
}

#[test]
fn starting_a_project_overwrites_nothing() {
    let project = Project::empty();
    project.write("src/main.pyxc", MAIN);
    project.write(".gitignore", "*.log");
    project.pyxc(&["new", "."]).exits(1).says("pyxc init");
    project.pyxc(&["init"]).success();
    assert_eq!(project.read(".gitignore"), "*.log\n/build/\n");
    project.pyxc(&["init", "--name", "other"]).exits(1).says("pyxc.toml exists already");
    project.pyxc(&["run"]).exits(7);
    assert!(project.path("build/dev/app").is_file());
}

#[test]
fn init_adopts_a_main_module_beside_the_manifest() {
    let project = Project::empty();
    project.write("main.pyxc", MAIN);
    project.pyxc(&["init", "--vcs", "none"]).success();
    project.pyxc(&["run"]).exits(7);
    assert!(["src", ".git", ".gitignore"].iter().all(|path| !project.path(path).exists()));
}

#[test]
fn a_bad_name_makes_no_folder() {
    let project = Project::empty();
    project.pyxc(&["new", "a\"b"]).exits(1).says("--name");
    project.pyxc(&["new", "--lib", "3d"]).exits(1).says("--name");
    assert_eq!(fs::read_dir(&project.root).unwrap().count(), 0);
}

#[test]
fn folders_that_all_link_to_each_other_are_checked_in_full() {
    const FOLDERS: usize = 12;
    let project = with_manifest(MANIFEST);
    for from in 0..FOLDERS {
        project.write(&format!("src/f{from}/part.pyxc"), "export def one() -> int: return 1\n");
        for to in (0..FOLDERS).filter(|&to| to != from) {
            symlink(format!("../f{to}"), project.path(&format!("src/f{from}/to{to}"))).unwrap();
        }
    }
    let check = project.pyxc(&["check", "--message-format", "json"]).success();
    assert_eq!(check.finished()["checked"], FOLDERS + 2);
}
