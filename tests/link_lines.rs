//! A link gives what the C compiler's driver would: the same libraries, order, visibility and run paths.

mod support;

use std::fs;

use support::{MANIFEST, Project, Run, run};

const CALLS_ANSWER: &str = "extern def answer() -> int\ndef main(): print(answer())\n";

/// Runs `test` once for each way of linking, on a project whose manifest ends in these `[link]` keys.
fn with_both_linkers(keys: &str, files: &[(&str, &str)], test: impl Fn(&Project)) {
    for linker in ["auto", "cc"] {
        let project = Project::new(&[&[("src/main.pyxc", CALLS_ANSWER)], files].concat());
        project.write("pyxc.toml", format!("{MANIFEST}[link]\nlinker = \"{linker}\"\n{keys}\n"));
        test(&project);
    }
}

fn shell(project: &Project, script: &str) -> String {
    run(project.tool("sh").args(["-ec", script])).success().stdout
}

/// Makes a library from C, static or shared by the extension of `path`. `more` is for the latter's link.
fn make_library(project: &Project, path: &str, source: &str, more: &str) {
    project.write("library.c", source);
    let pack = if path.ends_with(".a") { "ar rcs" } else { "cc -shared -o" };
    shell(
        project,
        &format!("mkdir -p \"$(dirname '{path}')\"; cc -fPIC -c library.c; {pack} '{path}' library.o {more}"),
    );
}

fn answering(value: i32) -> String {
    format!("long answer(void) {{ return {value}; }}\n")
}

#[track_caller]
fn run_with(project: &Project, variables: &[(&str, &str)]) -> Run {
    run(project.command(&["run", "-q"]).envs(variables.to_vec()))
}

#[track_caller]
fn prints(project: &Project, variables: &[(&str, &str)], expected: &str) {
    assert_eq!(run_with(project, variables).success().stdout.trim_end(), expected);
}

fn describe(project: &Project, name: &str, fields: &str) {
    project.write(&format!("pc/{name}.pc"), format!("Name: x\nDescription: x\nVersion: 1\n{fields}\n"));
}

const PC: (&str, &str) = ("PKG_CONFIG_PATH", "pc");

#[test]
fn the_first_folder_with_a_library_wins() {
    let main = "extern def zlibVersion() -> int\nextern def cbrt(x: float64) -> float64\n\
                def main(): print(zlibVersion(), int(cbrt(8.0)))\n";
    with_both_linkers("libraries = [\"z\"]\nsearch = [\"vendor\"]", &[("src/main.pyxc", main)], |project| {
        make_library(project, "vendor/libz.a", "long zlibVersion(void) { return 7; }", "");
        make_library(project, "vendor/libm.a", "double cbrt(double x) { return 9; }", "");
        prints(project, &[], "7 9");
    });
}

#[test]
fn a_request_for_archives_passes_shared_libraries_by() {
    let keys = "search = [\"first\", \"second\"]\nflags = [\"-Wl,-Bstatic,-lanswer,-Bdynamic\"]";
    with_both_linkers(keys, &[], |project| {
        make_library(project, "first/libanswer.so", &answering(1), "");
        for (value, path) in [(2, "second/libanswer.a"), (3, "first/libanswer.a")] {
            make_library(project, path, &answering(value), "");
            prints(project, &[], &value.to_string());
        }
        assert!(!shell(project, "readelf -d build/dev/app").contains("RUNPATH"));
    });
}

#[test]
fn shared_libraries_find_their_neighbours() {
    for (listed, needs) in [("\"a\", \"b\"", "-Lone -lb"), ("\"a\"", "-Lone -lb"), ("\"a\", \"b\"", "")] {
        with_both_linkers(&format!("libraries = [{listed}]\nsearch = [\"one\", \"two\"]"), &[], |project| {
            make_library(project, "two/libc3.so.1", "long c(void) { return 2; }", "-Wl,-soname,libc3.so.1");
            make_library(project, "one/libb.so", "long c(void); long b(void) { return c(); }", "two/libc3.so.1");
            make_library(project, "one/liba.so", "long b(void); long answer(void) { return b(); }", needs);
            prints(project, &[], "2");
            make_library(project, "other/liba.so", &answering(3), "");
            prints(project, &[("LD_LIBRARY_PATH", "other")], "3");
        });
    }
}

#[test]
fn a_run_path_avoids_colons_or_is_refused() {
    with_both_linkers("libraries = [\"answer\"]\nsearch = [\"../lib\"]", &[], |project| {
        make_library(project, "../a:b/lib/libanswer.so", &answering(4), "");
        shell(project, "mkdir ../a:b/app; cp -r pyxc.toml src ../a:b/app");
        project.pyxc(&["run", "--manifest-path", "../a:b/app"]).success().says("4\n");
        project.replace("pyxc.toml", "../lib", "../a:b/lib");
        project.pyxc(&["build"]).exits(1).says("a:b/lib").says("run path");
    });
}

#[test]
fn a_run_path_holds_when_the_build_folder_is_a_link() {
    with_both_linkers("libraries = [\"answer\"]\nsearch = [\"lib\"]", &[], |project| {
        make_library(project, "lib/libanswer.so", &answering(5), "");
        shell(project, "mkdir -p ../far/away; ln -s ../far/away build");
        prints(project, &[], "5");
    });
}

#[test]
fn ldflags_reach_programs_tests_and_libraries() {
    let library =
        "extern def answer() -> int\nexport def ask() -> int: return answer()\ndef test_it(): assert ask() == 2\n";
    with_both_linkers(
        "libraries = [\"answer\"]\n[lib]\nkind = [\"shared\"]",
        &[("src/lib.pyxc", library)],
        |project| {
            make_library(project, "one/libanswer.a", &answering(1), "");
            make_library(project, "t wo/libanswer.so", &answering(2), "");
            prints(project, &[("LDFLAGS", "-Lone")], "1");
            prints(project, &[("LDFLAGS", "-L 't wo'")], "2");
            let from_below = |command, flags| {
                run(project.command(&[command]).current_dir(project.path("src")).env("LDFLAGS", flags))
            };
            from_below("test", "'-L../t wo'").success().says("1 passed");
            from_below("build", "-L../one -pie -Wl,-z,now").success();
            let dynamic = shell(project, "readelf -d build/dev/libapp.so");
            assert!(dynamic.contains("BIND_NOW") && !dynamic.contains("PIE"), "{dynamic}");
            from_below("build", "'-L").exits(1).says("LDFLAGS");
            run_with(project, &[]).exits(1).says("cannot find the library `answer`");
        },
    );
}

#[test]
fn pkg_configs_words_keep_their_order() {
    with_both_linkers("pkg-config = [\"plug\"]", &[], |project| {
        make_library(project, "lib/libplug.a", "long count; long answer(void) { return count; }", "");
        project.write("driver.c", "extern long count; __attribute__((constructor)) static void r(void) { count++; }");
        shell(project, "cc -fPIC -c driver.c; ar rs lib/libplug.a driver.o");
        describe(project, "plug", "Libs: -Llib -Wl,--whole-archive -lplug -Wl,--no-whole-archive");
        prints(project, &[PC], "1");
    });
}

#[test]
fn an_uninstalled_pc_file_is_an_input() {
    let files =
        [("src/u.h", "enum { SEEN = LEVEL };\n"), ("src/main.pyxc", "import \"u.h\"\ndef main(): print(SEEN)\n")];
    let project = Project::new(&files);
    project.write("pyxc.toml", format!("{MANIFEST}[link]\npkg-config = [\"zlib >= 1, u\"]\n"));
    for (name, level) in [("u", "1"), ("u-uninstalled", "22"), ("u-uninstalled", "333")] {
        describe(&project, name, &format!("Cflags: -DLEVEL={level}"));
        // The first build may find the file too young to trust.
        (0..2).for_each(|_| prints(&project, &[PC], level));
    }
    prints(&project, &[PC, ("PKG_CONFIG_DISABLE_UNINSTALLED", "1")], "1");
}

#[test]
fn a_static_link_takes_private_libraries() {
    with_both_linkers("pkg-config = [\"outer\"]", &[], |project| {
        make_library(project, "lib/libouter.a", "long inner(void); long answer(void) { return inner() + 1; }", "");
        make_library(project, "lib/libinner.a", "long inner(void) { return 41; }", "");
        describe(project, "outer", "Libs: -Llib -louter\nLibs.private: -linner");
        run_with(project, &[PC]).exits(1).says("`inner`");
        for variable in [("LDFLAGS", "-static"), ("LDFLAGS", "-static-pie"), ("CFLAGS", "-static")] {
            prints(project, &[PC, variable], "42");
        }
        project.replace("pyxc.toml", "[link]", "[link]\nflags = [\"-static\"]");
        prints(project, &[PC], "42");
    });
}

#[test]
fn a_packages_libraries_come_before_those_of_its_dependencies() {
    let keys = "[dependencies]\nbase = { path = \"../base\" }\nupper = { path = \"../upper\" }";
    let base = "[project]\nname = \"base\"\n[link]\nlibraries = [\"base\"]\nflags = [\"-Llib\"]\n";
    let upper = "[project]\nname = \"upper\"\n[link]\nlibraries = [\"upper\"]\nsearch = [\"lib\"]\n\
                 [dependencies]\nbase = { path = \"../base\" }\n";
    with_both_linkers(keys, &[("../base/pyxc.toml", base), ("../upper/pyxc.toml", upper)], |project| {
        make_library(project, "../base/lib/libbase.a", "long base(void) { return 6; }", "");
        make_library(project, "../upper/lib/libupper.a", "long base(void); long answer(void) { return base(); }", "");
        prints(project, &[], "6");
    });
}

#[test]
fn a_programs_c_is_visible_and_a_librarys_is_not() {
    let heap = "#include <dlfcn.h>\n#include <stdlib.h>\n#include <string.h>\n\
        static _Alignas(16) char heap[1 << 24];\nstatic size_t used;\n\
        static void *take(size_t n) { char *p = heap + used; used += (n + 31) & ~15ul; return p; }\n\
        void *malloc(size_t n) { return take(n); }\nvoid *calloc(size_t a, size_t b) { return take(a * b); }\n\
        void *realloc(void *p, size_t n) { return p ? memmove(take(n), p, n) : take(n); }\nvoid free(void *p) {}\n\
        long answer(void) { return ((size_t)realpath(\".\", 0) - (size_t)heap < sizeof heap) + 10 * !!dlsym(0, \"answer\"); }\n";
    let files = [("src/heap.c", heap), ("src/lib.pyxc", "export def one() -> int: return 1\n")];
    with_both_linkers("[c]\nsources = [\"src/*.c\"]\n[lib]\nkind = [\"static\", \"shared\"]", &files, |project| {
        project.build(&[]).success();
        assert_eq!(project.output(), "1\n");
        for library in ["-D build/dev/libapp.so", "-A build/dev/libapp.a"] {
            assert_eq!(shell(project, &format!("nm -g --defined-only {library} | sed 's/.* //'")), "one\n");
        }
        project.replace("pyxc.toml", "[link]", "[link]\nflags = [\"-rdynamic\"]");
        prints(project, &[], "11");
    });
}

#[test]
fn a_build_id_follows_the_contents() {
    let main = "extern def answer() -> int\ndef main(): print(answer() + 10)\n";
    let files = [("src/main.pyxc", main), ("src/lib.pyxc", "export def one() -> int: return 1\n")];
    with_both_linkers("libraries = [\"answer\"]\nsearch = [\"lib\"]\n[lib]\nkind = [\"shared\"]", &files, |project| {
        let id = |file| shell(project, &format!("readelf -n build/dev/{file} | grep 'Build ID: .*[1-9a-f]'"));
        let mut ids = Vec::new();
        for (value, added) in [(1, 10), (2, 10), (2, 11), (2, 12)] {
            if added == 10 {
                make_library(project, "lib/libanswer.a", &answering(value), "");
            }
            project.write("src/main.pyxc", main.replace("10", &added.to_string()));
            project.build(&[]).success();
            assert!(!ids.contains(&id("app")));
            ids.push(id("app"));
        }
        assert!(!ids.contains(&id("libapp.so")));
        fs::remove_dir_all(project.path("build")).unwrap();
        project.build(&[]).success();
        assert_eq!(ids.last(), Some(&id("app")));
    });
}

#[test]
fn another_archiver_or_linker_makes_the_output_again() {
    let project = Project::new(&[("src/lib.pyxc", "export def one() -> int: return 1\n")]);
    let keys = "[lib]\nkind = [\"static\", \"shared\"]\n[link]\nflags = [\"-fuse-ld=bfd\"]\n";
    project.write("pyxc.toml", format!("{MANIFEST}{keys}"));
    let usual = std::env::var("PATH").unwrap();
    let path = format!("{}:{usual}", project.path("tools").display());
    let build = || run(project.command(&["build", "--message-format", "json"]).env("PATH", &path)).success();
    for (tool, mark) in [("ar", "new"), ("ar", "upgraded"), ("objcopy", "copied"), ("ld.bfd", "linked")] {
        assert!((0..100).any(|_| build().finished()["linked"] == false));
        project.write("script", format!("#!/bin/sh\ntouch {mark}\nPATH='{usual}' exec {tool} \"$@\"\n"));
        shell(&project, &format!("mkdir -p tools; cat script >tools/{tool}; chmod +x tools/{tool}"));
        build();
        assert!(project.path(mark).exists(), "{mark}");
    }
}

#[test]
fn paths_in_ldflags_follow_the_current_folder() {
    let project = Project::new(&[("src/main.pyxc", CALLS_ANSWER), ("src/exports.map", "{ global: *; };\n")]);
    make_library(&project, "answer.a", &answering(1), "");
    make_library(&project, "src/answer.a", &answering(2), "");
    (0..2).for_each(|_| prints(&project, &[("LDFLAGS", "answer.a")], "1"));
    for flags in ["answer.a", "-Wl,-L.,-l:answer.a,--version-script=exports.map"] {
        let from_below = run(project.command(&["run"]).current_dir(project.path("src")).env("LDFLAGS", flags));
        assert_eq!(from_below.success().stdout, "2\n");
    }
}
