//! Importing C headers: real libraries, laziness, and when a header is read again.
//! What each kind of declaration becomes is in `fixtures/conformance/headers`.

mod agreement;
#[path = "../support/clang.rs"]
mod clang;
mod layouts;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use support::{MANIFEST, Project, Run, run};

const SHOW_VALUE: &str = "import \"value.h\"\n\ndef main():\n    print(VALUE)\n";

fn with_includes(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    project.write("pyxc.toml", format!("{MANIFEST}[c]\ninclude = [\"first\", \"second\"]\n"));
    fs::create_dir_all(project.path("first")).unwrap();
    fs::create_dir_all(project.path("second")).unwrap();
    project
}

#[track_caller]
fn prints(project: &Project, expected: &str) -> Run {
    let build = project.build(&[]).success();
    assert_eq!(project.output(), expected);
    build
}

/// The headers parsed and the declarations converted.
fn header_work(build: &Run) -> (u64, u64) {
    let count = |key: &str| build.finished()[key].as_u64().unwrap();
    (count("headers_parsed"), count("converted"))
}

/// Builds, and tells which libclang the dynamic loader opened.
fn loaded_libclang(project: &Project) -> Option<PathBuf> {
    let build = run(project.command(&["build"]).env("LD_DEBUG", "files")).success();
    let mut files = build.stderr.lines().filter_map(|line| line.split_once("calling init: "));
    files.find(|(_, file)| file.contains("libclang")).map(|(_, file)| file.into())
}

#[test]
fn data_makes_a_round_trip_through_zlib() {
    prints(&Project::copy_of("c/zlib"), "smaller: True\nrestored: 10000 True\ncrc: cbf43926\n");
}

#[test]
fn sqlite_calls_back_for_each_row() {
    prints(&Project::copy_of("c/sqlite"), "name Titan\nradius 2575\nname Io\nradius 1822\n2 rows\n");
}

#[test]
fn threads_start_and_have_their_own_errno() {
    prints(&Project::copy_of("c/threads"), "total: 4000\nerrno is per thread: True\n");
}

#[test]
fn a_single_file_takes_libraries_from_the_command_line() {
    let project = Project::copy_of("c/zlib");
    project.pyxc(&["-lz", "src/main.pyxc"]).success().says("crc: cbf43926");
    project.pyxc(&["--emit", "exe", "src/main.pyxc", "-l", "z", "-o", "packer"]).success();
    run(&mut project.tool(project.path("packer"))).success().says("crc: cbf43926");
}

#[test]
fn an_object_file_brings_the_inline_functions_that_it_uses() {
    let project = Project::empty();
    project.write("twice.h", "static inline long twice(long n) { return 2 * n; }\n");
    project.write("part.pyxc", "import \"twice.h\"\n\ndef answer() -> int:\n    return twice(21)\n");
    project.write("main.c", "long answer(void);\nint main(void) { return answer(); }\n");
    project.pyxc(&["--emit", "obj", "part.pyxc"]).success();
    run(project.tool("cc").args(["main.c", "out.o"])).success();
    run(&mut project.tool(project.path("a.out"))).exits(42);
}

#[test]
fn one_call_converts_few_declarations() {
    let main =
        "import \"sqlite3.h\"\n\ndef main():\n    var db: ptr[sqlite3]\n    sqlite3_open(\":memory:\", addr(db))\n";
    let project = Project::copy_of("c/sqlite");
    project.write("src/main.pyxc", main);
    assert_eq!(header_work(&project.build(&[]).success()), (1, 2));

    project.write("src/main.pyxc", format!("{main}    sqlite3_close(db)\n"));
    project.pyxc(&["build", "--explain"]).success().says("1 declaration");
}

#[test]
fn a_hundred_modules_share_one_parse() {
    let project = Project::copy_of("c/sqlite");
    let mut main = String::new();
    for n in 0..100 {
        let body = format!("export def version{n}() -> int:\n    return sqlite3_libversion_number()\n");
        project.write(&format!("src/group{}/m{n}.pyxc", n % 7), format!("import \"sqlite3.h\"\n{body}"));
        main += &format!("import group{}.m{n}\n", n % 7);
    }
    project.write("src/main.pyxc", main + "def main():\n    print(version0() == version99())\n");
    assert_eq!(header_work(&prints(&project, "True\n")), (1, 1));
}

#[test]
fn libclang_is_loaded_only_for_a_new_question() {
    let project = Project::new(&[("src/main.pyxc", "def main():\n    print(1)\n")]);
    assert_eq!(loaded_libclang(&project), None);

    project.write("src/main.pyxc", "import \"stdio.h\"\n\ndef main():\n    puts(\"a\")\n");
    assert!(loaded_libclang(&project).is_some());

    project.replace("src/main.pyxc", "puts(\"a\")", "puts(\"b\")\n    print(len([1]))");
    assert_eq!(loaded_libclang(&project), None);

    project.replace("src/main.pyxc", "puts(\"b\")", "putchar('c')");
    assert!(loaded_libclang(&project).is_some());
    assert_eq!(project.output(), "c1\n");
}

#[test]
fn a_missing_libclang_says_what_to_install() {
    let project = Project::new(&[("src/main.pyxc", SHOW_VALUE), ("src/value.h", "#define VALUE 1\n")]);
    let build = || run(project.command(&["build"]).env("LIBCLANG_PATH", project.path("nowhere")));
    build().exits(1).says("src/main.pyxc:1:").says("apt install libclang-dev");

    prints(&project, "1\n");
    project.replace("src/main.pyxc", "(VALUE)", "(VALUE + 1)");
    build().success();
    project.replace("src/main.pyxc", "VALUE + 1", "__STDC__");
    build().exits(1).says("apt install libclang-dev");
    prints(&project, "1\n");
}

#[test]
fn another_libclang_is_found_under_condas_name_and_parses_again() {
    let project = Project::new(&[("src/main.pyxc", SHOW_VALUE), ("src/value.h", "#define VALUE 1\n")]);
    support::write(&project.path("llvm/lib/libclang.so.13"), fs::read(loaded_libclang(&project).unwrap()).unwrap());
    let build = || run(project.command(&["build", "--message-format", "json"]).env("LIBCLANG_PATH", "llvm/lib"));
    assert_eq!(header_work(&build().did(1, 0, false)), (1, 1));

    project.write("llvm/lib/libclang.so.13", "not a library");
    build().exits(1).says("cannot load libclang");
}

#[test]
fn an_edit_reaches_only_the_modules_that_use_the_declaration() {
    let project = with_includes(&[
        ("src/main.pyxc", "import a\nimport b\nimport c\n\ndef main():\n    print(a(), b(), c())\n"),
        ("src/a.pyxc", "import \"outer.h\"\nexport def a() -> int: return A\n"),
        ("src/b.pyxc", "import \"outer.h\"\nexport def b() -> int: return sizeof(B)\n"),
        ("src/c.pyxc", "export def c() -> int: return 0\n"),
        ("second/outer.h", "#include <inner.h>\n"),
        ("second/inner.h", "#define A 1\nstruct B { char x[2]; };\nint unused(void);\n"),
    ]);
    prints(&project, "1 2 0\n");
    project.replace("second/inner.h", "unused(void)", "unused(long)");
    project.build(&[]).did(2, 0, false);
    project.replace("second/inner.h", "A 1", "A 3");
    prints(&project, "3 2 0\n").did(2, 1, true);
    project.replace("second/inner.h", "x[2]", "x[4]");
    prints(&project, "3 4 0\n").did(2, 1, true);
    project.write("second/unrelated.h", "");
    project.build(&[]).did(0, 0, false);
}

#[test]
fn an_edit_to_an_inline_body_is_linked_in() {
    let header = "static inline long value(void) { return 1; }\n";
    let project = Project::new(&[("src/main.pyxc", &SHOW_VALUE.replace("VALUE", "value()")), ("src/value.h", header)]);
    prints(&project, "1\n");
    project.replace("src/value.h", "return 1", "return 2");
    prints(&project, "2\n");
}

#[test]
fn a_header_that_appears_earlier_in_the_search_is_used() {
    let project = with_includes(&[
        ("src/main.pyxc", SHOW_VALUE),
        ("second/value.h", "#include <deep/inner.h>\n"),
        ("second/deep/inner.h", "#if __has_include(\"extra\")\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n"),
    ]);
    prints(&project, "1\n");
    project.write("second/deep/extra", "");
    prints(&project, "2\n");
    fs::remove_file(project.path("second/deep/extra")).unwrap();
    prints(&project, "1\n");
    for (value, path) in [(3, "first/deep/inner.h"), (4, "first/value.h"), (5, "src/value.h")] {
        project.write(path, format!("#define VALUE {value}\n"));
        prints(&project, &format!("{value}\n"));
    }
}

#[test]
fn the_compilers_variables_apply_to_headers() {
    let project = Project::new(&[
        ("src/main.pyxc", SHOW_VALUE),
        ("one/value.h", "#ifndef VALUE\n#define VALUE 1\n#endif\n"),
        ("two/value.h", "#define VALUE 2\n"),
    ]);
    let output = |variables: &[(&str, &str)]| run(project.command(&["run"]).envs(variables.to_vec())).success().stdout;
    assert_eq!(output(&[("CPATH", "one")]), "1\n");
    assert_eq!(output(&[("CPATH", "two")]), "2\n");
    assert_eq!(output(&[("C_INCLUDE_PATH", "one"), ("CFLAGS", "-DVALUE=3")]), "3\n");
    assert_eq!(output(&[("CFLAGS", "-Itwo -Wall -fno-tree-sra")]), "2\n");
}

#[test]
fn trees_that_share_a_cache_hit_where_they_agree_and_only_there() {
    let files = [("src/main.pyxc", SHOW_VALUE), ("second/value.h", "#define VALUE 1\n")];
    let (original, mut twin) = (with_includes(&files), with_includes(&files));
    twin.cache = original.cache.clone();
    prints(&original, "1\n");
    let build = prints(&twin, "1\n");
    assert_eq!((header_work(&build), &build.finished()["compiled"]), ((0, 0), &0.into()));

    twin.replace("second/value.h", "1", "2");
    prints(&twin, "2\n");
    fs::remove_dir_all(original.path("build")).unwrap();
    assert_eq!(header_work(&prints(&original, "1\n")), (0, 0));
}

#[test]
fn saving_a_header_during_builds_leaves_nothing_stale() {
    let project = Project::new(&[("src/main.pyxc", SHOW_VALUE)]);
    let save = |value: u32| {
        project.write("src/value.new", (0..8).map(|n| format!("#define VALUE{n} {value}\n")).collect::<String>());
        fs::rename(project.path("src/value.new"), project.path("src/value.h")).unwrap();
    };
    let ask_for = |n: u32| project.write("src/main.pyxc", SHOW_VALUE.replace("VALUE", &format!("VALUE{n}")));
    let is_over = AtomicBool::new(false);
    save(0);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for round in (0..).take_while(|_| !is_over.load(Ordering::Relaxed)) {
                save(round % 2);
                std::thread::sleep(std::time::Duration::from_millis(15));
            }
        });
        for n in 0..8 {
            ask_for(n);
            project.build(&[]);
        }
        is_over.store(true, Ordering::Relaxed);
    });
    for (value, n) in (0..2).flat_map(|value| (0..8).map(move |n| (value, n))) {
        save(value);
        ask_for(n);
        prints(&project, &format!("{value}\n"));
    }
}

#[test]
fn a_missing_header_lists_the_places_tried() {
    let project = with_includes(&[("src/main.pyxc", SHOW_VALUE), ("second/values.h", "")]);
    let build = project.pyxc(&["build"]).exits(1).says("src/main.pyxc:1:").says("cannot find the header `value.h`");
    build.says("src/value.h").says("first/value.h").says("/usr/include/value.h").says("did you mean `values.h`");
    project.write("first/value.h", "#define VALUE 1\n");
    prints(&project, "1\n");
}

#[test]
fn an_error_in_a_header_shows_the_import_and_the_line() {
    let project = with_includes(&[("src/main.pyxc", SHOW_VALUE), ("src/value.h", "\n#include \"inner.h\"\n")]);
    for _ in 0..2 {
        project
            .pyxc(&["build"])
            .exits(1)
            .says("src/main.pyxc:1:")
            .says("src/value.h:2:10")
            .says("inner.h: No such file");
    }
    project.write("second/inner.h", "#define VALUE 1\nint broken(widget w);\n");
    project.pyxc(&["build"]).exits(1).says("second/inner.h:2:12").says("int broken(widget w);");
    project.replace("second/inner.h", "widget", "int");
    prints(&project, "1\n");
}

#[test]
fn a_header_saved_on_windows_in_an_odd_folder_reads_the_same() {
    let project = Project::new(&[
        ("src/main.pyxc", &SHOW_VALUE.replace("value.h", "mes en-têtes/$1 #é.h").replace("VALUE", "value()")),
        (
            "src/mes en-têtes/$1 #é.h",
            "\u{feff}#include \\\r\n \"n.h\"\r\nstatic inline int value(void) { return N; }\r\n",
        ),
        ("src/mes en-têtes/n.h", "#define N 1\r\n"),
    ]);
    prints(&project, "1\n");
    project.replace("src/mes en-têtes/n.h", "1", "2");
    prints(&project, "2\n");
}
