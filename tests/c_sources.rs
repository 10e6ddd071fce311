//! Building C sources with a project, and linking C libraries.

mod support;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;
use support::{MANIFEST, Project, Run, run};

const CALL_VALUE: &str = "extern def value() -> int32\n\ndef main():\n    print(value())\n";

/// A program that prints what `native/value.c` returns.
fn returning(source: &str, settings: &str) -> Project {
    let manifest = format!("{MANIFEST}[c]\nsources = [\"native/**/*.c\"]\n{settings}");
    Project::new(&[("pyxc.toml", &manifest), ("src/main.pyxc", CALL_VALUE), ("native/value.c", source)])
}

/// Builds with these variables, checks the program's output, and gives the number of objects compiled.
#[track_caller]
fn build(project: &Project, variables: &[(&str, &str)], expected: &str) -> u64 {
    let build = run(project.command(&["build", "--message-format", "json"]).envs(variables.to_vec())).success();
    assert_eq!(project.output().trim_end(), expected);
    build.finished()["compiled"].as_u64().unwrap()
}

#[track_caller]
fn fails(project: &Project) -> Run {
    project.pyxc(&["build"]).exits(1)
}

fn script(project: &Project, path: &str, body: &str) -> String {
    project.write(path, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(project.path(path), fs::Permissions::from_mode(0o755)).unwrap();
    project.path(path).display().to_string()
}

/// Makes `vendor/libvalue.a`, whose `value()` returns `value`.
fn archive(project: &Project, value: u32) {
    project.write("vendor/value.c", format!("int value(void) {{ return {value}; }}\n"));
    run(project.tool("sh").args(["-c", "cd vendor && cc -c -fPIC value.c && ar rcs libvalue.a value.o"])).success();
}

#[test]
fn a_nested_header_rebuilds_its_users_and_no_others() {
    let project = Project::copy_of("c/native");
    assert_eq!(build(&project, &[], "41 1 10 7"), 3);
    project.build(&[]).did(0, 0, false);

    project.replace("include/detail.h", "1", "2");
    assert_eq!(build(&project, &[], "42 2 10 7"), 2);
    project.replace("include/detail.h", "2", "1");
    assert_eq!(build(&project, &[], "41 1 10 7"), 0);

    project.replace("native/unrelated.c", "\n", " /* The object stays the same. */\n");
    project.build(&[]).did(0, 1, false);
    project.replace("include/detail.h", "1", "3");
    project
        .pyxc(&["build", "--explain"])
        .success()
        .says("native/scale.c")
        .says("include/detail.h")
        .never_says("unrelated.c");
}

#[test]
fn a_system_header_is_an_input() {
    let project = returning(
        "#include <value.h>\nint value(void) { return VALUE; }\n",
        "flags = [\"-MMD\", \"-isystem\", \"sdk\"]",
    );
    for value in ["1", "2"] {
        project.write("sdk/value.h", format!("#define VALUE {value}\n"));
        build(&project, &[], value);
    }
}

#[test]
fn places_searched_in_vain_are_inputs() {
    let source = "#define CHOSEN(name) #name\n#include CHOSEN(computed.inc)\n#include \"plain.h\"\n\
                  int value(void) { return PLAIN + COMPUTED\n#if __has_include(<sub/extra.h>)\n+ 100\n#endif\n; }\n";
    let project = returning(source, "include = [\"first\", \"second\"]");
    project.write("first/.keep", "");
    project.write("second/plain.h", "#define PLAIN 1\n");
    project.write("second/computed.inc", "#define COMPUTED 10\n");
    build(&project, &[], "11");
    for (path, text, expected) in [
        ("first/plain.h", "#define PLAIN 2\n", "12"),
        ("native/plain.h", "#define PLAIN 3\n", "13"),
        ("native/computed.inc", "#define COMPUTED 20\n", "23"),
        ("first/sub/extra.h", "", "123"),
    ] {
        project.write(path, text);
        assert_eq!(build(&project, &[], expected), 1);
    }
    project.write("first/unrelated.h", "");
    assert_eq!(build(&project, &[], "123"), 0);
}

#[test]
fn a_header_saved_during_its_compilation_is_not_remembered() {
    let project = returning("#include \"value.h\"\nint value(void) { return VALUE; }\n", "");
    project.write("native/value.h", "#define VALUE 1\n");
    project.write("saving", "");
    let editor =
        "save() { [ ! -e saving ] || echo \"#define VALUE $1\" >native/value.h; }\nsave 2 && cc \"$@\" && save 1";
    let compiler = script(&project, "tools/cc", editor);
    build(&project, &[("CC", &compiler)], "2");
    fs::remove_file(project.path("saving")).unwrap();
    assert_eq!(build(&project, &[("CC", &compiler)], "1"), 1);
}

#[test]
fn the_compiler_is_known_by_its_contents() {
    let project = returning("int value(void) { return VERSION; }\n", "");
    let path = std::env::var("PATH").unwrap();
    let install = |folder: &str, version: u32| {
        script(&project, &format!("{folder}/cc"), &format!("PATH='{path}' exec cc -DVERSION={version} \"$@\""));
        format!("{}:{path}", project.path(folder).display())
    };
    build(&project, &[("PATH", &install("one", 1))], "1");
    build(&project, &[("PATH", &install("one", 2))], "2");
    build(&project, &[("PATH", &install("two", 3))], "3");
}

#[test]
fn only_variables_that_matter_rebuild() {
    let source = "#if __has_include(<value.h>)\n#include <value.h>\n#endif\n\
                  #ifndef VALUE\n#define VALUE 1\n#endif\nint value(void) { return VALUE; }\n";
    let project = returning(source, "");
    project.write("sdk/value.h", "#define VALUE 3\n");
    build(&project, &[], "1");
    assert_eq!(build(&project, &[("CFLAGS", "-DVALUE=2")], "2"), 1);
    assert_eq!(build(&project, &[("CPATH", "sdk")], "3"), 1);
    assert_eq!(build(&project, &[("C_INCLUDE_PATH", "sdk")], "3"), 1);
    assert_eq!(build(&project, &[("TERM", "odd"), ("MAKEFLAGS", "-k")], "1"), 0);

    let mut from_below = project.command(&["run"]);
    assert_eq!(run(from_below.current_dir(project.path("src")).env("CFLAGS", "-I../sdk")).success().stdout, "3\n");
}

#[test]
fn c_follows_the_profile() {
    let project = returning("int value(void) {\n#ifdef __OPTIMIZE__\nreturn 2;\n#endif\nreturn 0; }\n", "");
    assert_eq!(project.pyxc(&["run"]).success().stdout, "0\n");
    assert_eq!(project.pyxc(&["run", "--release"]).success().stdout, "2\n");
    assert_eq!(build(&project, &[], "0"), 0);
}

#[test]
fn a_warning_is_shown_by_every_build() {
    let project = returning("int value(void) {\n\treturn 1;\n#warning \"check this\"\n}\n", "");
    for _ in 0..2 {
        project.pyxc(&["build"]).success().says("check this").says("native/value.c:3:");
    }
    project.replace("src/main.pyxc", "value())", "value() + 1)");
    let warning = project.build(&[]).did(1, 1, true).events("diagnostic").remove(0);
    assert_eq!((&warning["severity"], &warning["line"]), (&"warning".into(), &3.into()));
}

#[test]
fn an_error_points_into_the_c_file_until_it_is_mended() {
    let project = returning("#include \"value.h\"\nint value(void) {\n\treturn VALUE + one; }\n", "");
    fails(&project).says("native/value.c:1:10").says("value.h");
    project.write("native/value.h", "#define VALUE 1\n");
    for _ in 0..2 {
        fails(&project).says("native/value.c:3:17").says("'one'");
    }
    project.write("native/value.h", "enum { VALUE = 1, one = 1 };\n");
    build(&project, &[], "2");
}

#[test]
fn files_of_one_name_each_get_an_object() {
    let project = returning("int a(void), b(void);\nint value(void) { return a() + b(); }\n", "");
    project.write("native/a/util.c", "static int n = 1;\nint a(void) { return n; }\n");
    project.write("native/b b/util.c", "static int n = 20;\nint b(void) { return n; }\n");
    project.write("src/util.pyxc", "export def hundreds() -> int32: return 300\n");
    project
        .write("src/main.pyxc", format!("import util\n{}", CALL_VALUE.replace("(value())", "(value() + hundreds())")));
    build(&project, &[], "321");
}

#[test]
fn patterns_notice_files_that_come_and_go() {
    let project = returning("__attribute__((weak)) int value(void) { return 1; }\n", "");
    build(&project, &[], "1");
    project.write("native/new/deep/strong.c", "int value(void) { return 2; }\n");
    project.write("native/.#value.c", "an editor's lock");
    build(&project, &[], "2");
    fs::remove_file(project.path("native/new/deep/strong.c")).unwrap();
    build(&project, &[], "1");
    fs::remove_file(project.path("native/value.c")).unwrap();
    fails(&project).says("pyxc.toml:4:").says("no C source matches `native/**/*.c`");
}

#[test]
fn c_calls_the_entry_modules_exports() {
    let project = returning("long base(void);\nint value(void) { return base() + 1; }\n", "");
    project.write("src/main.pyxc", format!("{CALL_VALUE}\nexport def base() -> int:\n    return 41\n"));
    build(&project, &[], "42");
}

#[test]
fn a_header_may_define_what_a_source_also_includes() {
    let project = returning("#include \"../src/state.h\"\nint value(void) { return ++count; }\n", "");
    project.write("src/state.h", "int count = 5;\nint value(void);\nint peek(void) { return count; }\n");
    project.write("src/main.pyxc", "import \"state.h\"\n\ndef main():\n    print(value(), peek(), count)\n");
    build(&project, &[], "6 6 6");
}

/// An application whose dependency, beside it, has a C source, a header that depends on a macro, and a library.
fn with_c_dependency() -> Project {
    let project = Project::new(&[
        ("pyxc.toml", &format!("{MANIFEST}[dependencies]\nsum = {{ path = \"../sum\" }}\n")),
        ("src/main.pyxc", "import sum\nimport \"sum.h\"\n\ndef main():\n    print(checksum(), sizeof(block))\n"),
        ("../sum/src/__init__.pyxc", "import \"sum.h\"\n\nexport def checksum() -> int:\n    return of_digit()\n"),
        ("../sum/c/sum.h", "struct block { char bytes[BLOCK]; };\nlong of_digit(void);\n"),
        (
            "../sum/c/sum.c",
            "#include <sum.h>\n#include <zlib.h>\nlong of_digit(void) { return adler32(0, (Bytef *)\"1\", 1); }\n",
        ),
    ]);
    let settings =
        "[c]\nsources = [\"c/sum.c\"]\ninclude = [\"c\"]\ndefines = [\"BLOCK=24\"]\n[link]\nlibraries = [\"z\"]\n";
    project.write("../sum/pyxc.toml", format!("[project]\nname = \"sum\"\n{settings}"));
    project
}

#[test]
fn a_dependency_brings_its_c_only_when_it_is_used() {
    let project = with_c_dependency();
    build(&project, &[], "3211313 24");
    project.write("../sum/c/sum.c", "#error unused\n");
    project.write("src/main.pyxc", "def main():\n    print(1)\n");
    build(&project, &[], "1");
}

#[test]
fn a_dependency_whose_header_alone_is_imported_is_used() {
    let project = with_c_dependency();
    project.write("src/main.pyxc", "import \"sum.h\"\n\ndef main():\n    print(of_digit())\n");
    build(&project, &[], "3211313");
}

#[test]
fn the_same_tree_elsewhere_compiles_nothing_and_gives_the_same_program() {
    let (original, mut twin) = (with_c_dependency(), with_c_dependency());
    original.build(&["-g"]).success();
    twin.build(&["-g"]).success();
    let program = |project: &Project| fs::read(project.path("build/dev/app")).unwrap();
    assert!(program(&original) == program(&twin), "the programs differ");

    twin.cache = original.cache.clone();
    fs::remove_dir_all(twin.path("build")).unwrap();
    assert_eq!(twin.build(&["-g"]).success().finished()["compiled"], 0);

    twin.replace("../sum/c/sum.h", "long of", "#define adler32 crc32\nlong of");
    twin.build(&["-g"]).success();
    original.build(&["-g"]).success();
    assert_ne!(original.output(), twin.output());
}

#[test]
fn a_debugger_sees_the_lines_of_c_and_of_pyxc() {
    let project = Project::copy_of("c/native");
    project.build(&["-g"]).success();
    let session =
        run(project.tool("gdb").args(["-batch", "-ex", "break scale", "-ex", "run", "-ex", "bt", "build/dev/app"]));
    session.says("scale (n=4) at native/scale.c:3").says("src/main.pyxc:4");
}

#[test]
fn compile_commands_can_be_run_as_they_stand() {
    let project = Project::copy_of("c/native");
    project.build(&[]).success();
    let entries: Vec<Value> = serde_json::from_str(&project.read("build/compile_commands.json")).unwrap();
    let files: Vec<_> = entries.iter().map(|entry| entry["file"].as_str().unwrap()).collect();
    assert_eq!(files, ["scale.c", "unrelated.c"].map(|name| project.path("native").join(name).display().to_string()));
    let words: Vec<_> = entries[0]["arguments"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
    run(project.tool(words[0]).args(&words[1..]).current_dir(entries[0]["directory"].as_str().unwrap())).success();
    assert!(project.path("scale.o").exists());
}

#[test]
fn a_replaced_static_library_is_linked_again() {
    let manifest = format!("{MANIFEST}[link]\nlibraries = [\"value\"]\nsearch = [\"vendor\"]\n");
    let project = Project::new(&[("pyxc.toml", &manifest), ("src/main.pyxc", CALL_VALUE), ("vendor/.keep", "")]);
    fails(&project).says("pyxc.toml:4:").says("libvalue");
    archive(&project, 1);
    build(&project, &[], "1");
    archive(&project, 2);
    assert_eq!(build(&project, &[], "2"), 0);
}

#[test]
fn pkg_config_is_asked_again_only_when_its_files_change() {
    let manifest = format!("{MANIFEST}[link]\npkg-config = [\"value >= 2\"]\n");
    let main = "import \"value.h\"\n\ndef main():\n    print(value(), EXTRA)\n";
    let project =
        Project::new(&[("pyxc.toml", &manifest), ("src/main.pyxc", main), ("vendor/value.h", "int value(void);\n")]);
    archive(&project, 1);
    fails(&project).says("pyxc.toml:4:").says("pkg-config cannot provide `value >= 2`");

    let describe = |name: &str, rest: &str| {
        project.write(&format!("pc/{name}.pc"), format!("Name: x\nDescription: x\nVersion: 2\n{rest}\n"))
    };
    let vendor = project.path("vendor").display().to_string();
    describe("value", &format!("Requires: extra\nCflags: -I{vendor}\nLibs: -L{vendor} -lvalue"));
    describe("extra", "Cflags: -DEXTRA=5");
    let logger = script(&project, "tools/pkg-config", "echo >>asked\nexec pkg-config \"$@\"");
    let variables = [("PKG_CONFIG_PATH", "pc"), ("PKG_CONFIG", &logger)];
    build(&project, &variables, "1 5");
    describe("extra", "Cflags: -DEXTRA=6");
    build(&project, &variables, "1 6");

    // The first of these may find the files too young to trust.
    project.replace("src/main.pyxc", "EXTRA", "EXTRA + 1");
    build(&project, &variables, "1 7");
    fs::remove_file(project.path("asked")).unwrap();
    project.replace("src/main.pyxc", "+ 1", "+ 2");
    build(&project, &variables, "1 8");
    assert!(!project.path("asked").exists());
}

#[test]
fn an_undefined_symbol_names_what_asked_for_it() {
    let project = Project::new(&[("src/main.pyxc", &format!("\n{CALL_VALUE}"))]);
    fails(&project).says("`value`").says("src/main.pyxc:2:");
    project.write("src/main.pyxc", "\n\nimport \"zlib.h\"\n\ndef main():\n    zlibVersion()\n");
    fails(&project).says("`zlibVersion`").says("src/main.pyxc:");
}

#[test]
fn an_executable_takes_c_files_and_libraries_from_the_command_line() {
    let project = Project::empty();
    archive(&project, 4);
    project.write("main.pyxc", CALL_VALUE.replace("value", "more"));
    project.write("more.c", "int value(void);\nint more(void) { return value() + 1; }\n");
    project.pyxc(&["--emit", "exe", "main.pyxc", "more.c", "-L", "vendor", "-lvalue", "-o", "program"]).success();
    assert_eq!(run(&mut project.tool(project.path("program"))).success().stdout, "5\n");
}

#[test]
fn what_the_assembler_reads_is_an_input() {
    let source = r#"
#define EMBED(name, file) __asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n.popsection")
EMBED(data, "native/my data.bin");
__asm__(".pushsection .rodata\n.include \"native/more.inc\"\n.popsection");
extern const char data[], more[];
int value(void) { return data[0] + more[0]; }
"#;
    let project = returning(source, "");
    project.write("native/my data.bin", [1]);
    project.write("native/more.inc", "more: .byte 10\n");
    build(&project, &[], "11");
    project.build(&[]).did(0, 0, false);
    project.write("native/my data.bin", [2]);
    assert_eq!(build(&project, &[], "12"), 1);
    project.write("native/more.inc", "more: .byte 20\n");
    assert_eq!(build(&project, &[], "22"), 1);
}

#[test]
fn a_dependency_whose_header_only_c_includes_is_used() {
    let project = with_c_dependency();
    project.replace("pyxc.toml", "[dependencies]", "[c]\nsources = [\"src/*.c\"]\n[dependencies]");
    project.write("src/value.c", "#include \"sum.h\"\nint value(void) { return of_digit(); }\n");
    project.write("src/main.pyxc", CALL_VALUE);
    build(&project, &[], "3211313");
    fs::remove_dir_all(project.path("build")).unwrap();
    assert_eq!(build(&project, &[], "3211313"), 0);

    project.write("src/value.c", "");
    project.write("src/own.h", "#include \"sum.h\"\n");
    for added in [0, 1] {
        project.write("src/main.pyxc", format!("import \"own.h\"\ndef main(): print(of_digit() + {added})\n"));
        build(&project, &[], &(3211313 + added).to_string());
    }
}

#[test]
fn coverage_notes_and_counts_are_left_beside_the_program() {
    let flags = "flags = [\"--coverage\"]\n";
    let project = returning("int value(void) { return 1; }\n", &format!("{flags}[link]\n{flags}"));
    let counts = "build/dev/c-files/app/native/value.c/value.gcda";
    for (compiles, value) in [(true, "1"), (false, "1"), (true, "2")] {
        project.write("native/value.c", format!("int value(void) {{ return {value}; }}\n"));
        assert_eq!(build(&project, &[], value) > 0, compiles);
        run(project.tool("gcov").args(["--stdout", counts])).success().says("1:    1:int value");
        project.pyxc(&["clean"]).success();
        assert!(!project.path("build").exists());
    }
}

#[test]
fn a_second_main_is_traced_to_its_source() {
    let project = returning("int value(void) { return 1; }\n", "");
    project.write("native/cli.c", "int main(void) { return 0; }\n");
    fails(&project).says("native/cli.c").says("src/main.pyxc").never_says("value.c");
}
