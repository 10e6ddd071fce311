//! A package's C calls that package's exports, in any program, test or library.

mod support;

use std::fs;

use support::{MANIFEST, Project, run};

const SOURCES: &str = "[c]\nsources = [\"src/*.c\"]\n";
const CALLS_BACK: &str = "long pyxc_side(void);\nextern long step;\nlong c_side(void) { return pyxc_side() + step; }\n";
const CALLED: &str = "export var step: int = 1\nvar base: int = 41\nexport def pyxc_side() -> int: return base\n";
const C_SIDE: &str = "extern def c_side() -> int\n";

/// An application, and beside it the dependency `mixed`, whose C calls its `__init__`.
fn with_mixed(linker: &str, keys: &str) -> Project {
    let manifest =
        format!("{MANIFEST}[link]\nlinker = \"{linker}\"\n[dependencies]\nmixed = {{ path = \"../mixed\" }}\n");
    Project::new(&[
        ("pyxc.toml", &format!("{manifest}{keys}")),
        ("../mixed/pyxc.toml", &format!("[project]\nname = \"mixed\"\n{SOURCES}include = [\"src\"]\n")),
        ("../mixed/src/n.c", CALLS_BACK),
        ("../mixed/src/n.h", "long c_side(void);\n"),
        ("../mixed/src/__init__.pyxc", &format!("{C_SIDE}{CALLED}export def go() -> int: return c_side()\n")),
        ("../mixed/src/part.pyxc", &format!("{C_SIDE}export def go() -> int: return c_side()\n")),
    ])
}

#[track_caller]
fn prints(project: &Project, options: &[&str], expected: &str) {
    assert_eq!(run(project.command(&["run", "-q"]).args(options)).success().stdout, expected);
}

#[test]
fn a_dependencys_c_calls_its_exports_however_it_is_reached() {
    for linker in ["auto", "cc"] {
        let project = with_mixed(linker, "");
        for (import, call) in [("mixed", "go"), ("mixed.part", "go"), ("\"n.h\"", "c_side")] {
            let test = format!("def test_it(): assert {call}() == 42\n");
            project.write("src/main.pyxc", format!("import {import}\ndef main(): print({call}())\n{test}"));
            prints(&project, &[], "42\n");
            project.pyxc(&["test"]).success().says("1 passed");
        }
        prints(&project, &["--release"], "42\n");
        run(project.command(&["run", "--release"]).env("CFLAGS", "-flto")).success().says("42\n");
        project.replace("../mixed/src/__init__.pyxc", "41", "51");
        assert_eq!(project.build(&[]).success().finished()["checked"], 1);
        assert_eq!(project.output(), "52\n");
    }
}

#[test]
fn a_library_keeps_its_dependencys_callbacks_to_itself() {
    for linker in ["auto", "cc"] {
        let project = with_mixed(linker, "[lib]\nkind = [\"static\", \"shared\"]\n");
        project.write("src/lib.pyxc", "import mixed.part\nexport def ask() -> int: return go()\n");
        project.write("caller.c", "long ask(void);\nint main(void) { return ask(); }\n");
        project.build(&[]).success();
        for (option, library) in [("-D", "build/dev/libapp.so"), ("-A", "build/dev/libapp.a")] {
            let script =
                format!("nm -g --defined-only {option} {library} | sed 's/.* //'; cc caller.c {library}; ./a.out");
            let caller = run(project.tool("sh").args(["-c", &script]).env("LD_LIBRARY_PATH", "build/dev"));
            assert_eq!(caller.exits(42).stdout, "ask\n");
        }
    }
}

#[test]
fn an_export_captures_no_call_to_a_library_or_to_another_package() {
    let project = with_mixed("auto", "");
    project.replace(
        "../mixed/src/n.c",
        "long c_side(void) { return",
        "int atoi(const char *);\nlong c_side(void) { return atoi(\"100\") +",
    );
    project.replace("../mixed/src/__init__.pyxc", "export def go", "export def atoi() -> int: return 0\nexport def go");
    project.write(
        "src/main.pyxc",
        "from mixed import go\nexport def pyxc_side() -> int: return 0\ndef main(): print(go())\n",
    );
    prints(&project, &[], "142\n");
}

#[test]
fn two_packages_cannot_give_their_c_one_name() {
    let project = with_mixed("auto", "twin = { path = \"../twin\" }\n");
    project.write("../twin/pyxc.toml", format!("[project]\nname = \"twin\"\n{SOURCES}"));
    project.write("../twin/src/t.c", CALLS_BACK.replace("long c_side", "long twin_side"));
    project.write("../twin/src/__init__.pyxc", CALLED);
    project.write("src/main.pyxc", "import mixed\nimport twin\ndef main(): print(go())\n");
    project.pyxc(&["build"]).exits(1).says("two different exports named `pyxc_side`").says("n.c").says("t.c");
}

#[test]
fn a_second_program_takes_the_firsts_callbacks_only_if_it_needs_them() {
    for linker in ["auto", "cc"] {
        let project = Project::new(&[
            ("pyxc.toml", &format!("{MANIFEST}{SOURCES}[link]\nlinker = \"{linker}\"\n[[bin]]\nname = \"tool\"\n")),
            ("src/n.c", CALLS_BACK),
            ("src/outer.c", "long c_side(void);\nlong outer(void) { return c_side(); }\n"),
            ("src/plain.c", "long plain(void) { return 7; }\n"),
            ("src/main.pyxc", &format!("{C_SIDE}{CALLED}print(\"started\")\ndef main(): print(c_side())\n")),
        ]);
        for (call, expected) in [("plain", "7\n"), ("outer", "started\n42\n")] {
            let test = "def test_it(): assert outer() == 42\n";
            let externs = "extern def plain() -> int\nextern def outer() -> int\n";
            project.write("src/tool.pyxc", format!("{externs}def main(): print({call}())\n"));
            project.write("src/checks.pyxc", format!("{externs}{test}"));
            prints(&project, &["--bin", "tool"], expected);
            let alone = fs::read(project.path("build/dev/tool")).unwrap();
            project.build(&[]).success();
            assert_eq!(project.output(), "started\n42\n");
            assert!(fs::read(project.path("build/dev/tool")).unwrap() == alone);
        }
        project.pyxc(&["test"]).success().says("1 passed");
    }
}
