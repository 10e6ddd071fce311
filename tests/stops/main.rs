//! Traces, and the sites behind them. What each check says is in `fixtures/conformance/checks`.

mod ranges;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::os::unix::process::ExitStatusExt;

use support::{Project, Run, run};

const PROFILES: [(&[&str], &str); 4] =
    [(&[], "dev"), (&["-g"], "dev"), (&["--release"], "release"), (&["--release", "-g"], "release")];

/// From another folder, so that the sources must be found from the executable.
fn stop(project: &Project, profile: &str, arguments: [&str; 2]) -> Run {
    let stopped = run(project.tool(project.path(&format!("build/{profile}/app"))).args(arguments).current_dir("/"));
    assert_eq!(stopped.status, None, "{}", stopped.stderr);
    stopped
}

#[test]
fn a_trace_reads_the_same_in_every_build() {
    let project = Project::copy_of("stops");
    let trace = "\
error: the index 4 is out of range for an array of length 3
  in pick[int] at src/shelf.pyxc:3:12
      return items[0][at]
  in weight at src/shelf.pyxc:7:12
      return pick(addr(weights), at)
  in total at src/main.pyxc:7:18
      return sum + weight(at)
  in main at src/main.pyxc:12:11
      print(total(atol(argv[2])))
";
    for (options, profile) in PROFILES {
        project.build(options).success();
        let stopped = stop(&project, profile, ["0", "4"]);
        assert_eq!((&*stopped.stdout, &*stopped.stderr), ("1\nweighing\n", trace), "{options:?}");
    }
    run(project.tool("strip").arg("build/release/app")).success();
    fs::remove_dir_all(project.path("src")).unwrap();
    let without_sources: String = trace.split_inclusive('\n').filter(|line| !line.starts_with("    ")).collect();
    assert_eq!(stop(&project, "release", ["0", "4"]).stderr, without_sources);
}

#[test]
fn a_comment_compiles_nothing_and_the_lines_follow_it() {
    for (options, profile) in PROFILES {
        let project = Project::copy_of("stops");
        project.build(options).success();
        project.replace("src/shelf.pyxc", "export def pick", "# One.\n# Two.\nexport def pick");
        project.build(options).did(1, 0, true);
        stop(&project, profile, ["7", "0"]).says("pick[int8] at src/shelf.pyxc:4:5").says("left:  7\n");
        project.replace("src/shelf.pyxc", "    return items", "    # Inside.\n    return items");
        assert_eq!(project.build(options).success().finished()["compiled"], 0);
        stop(&project, profile, ["3", "0"]).says("src/shelf.pyxc:6:12");
        stop(&project, profile, ["0", "3"]).says("src/shelf.pyxc:6:12").says("src/shelf.pyxc:10:12");

        let program = format!("build/{profile}/app");
        if options != ["--release"] {
            project
                .gdb(&program, &["break shelf.pyxc:6", "run 0 0", "backtrace"])
                .says("6\t    return items[0][at]")
                .says("at src/main.pyxc:11");
        }
        let edited = fs::read(project.path(&program)).unwrap();
        fs::remove_dir_all(project.path("build")).unwrap();
        project.build(options).success();
        assert!(edited == fs::read(project.path(&program)).unwrap(), "{options:?}");
    }
}

#[test]
fn a_comment_is_patched_into_the_executable() {
    let project = Project::copy_of("stops");
    project.build(&[]).success();
    project.replace("src/main.pyxc", "def total", "# A comment.\ndef total");
    project.build(&[]).did(1, 0, true);
    assert!(!project.path("build/.pyxc/dev/app.link/executable/files-read").exists());
}

#[test]
fn a_debugger_follows_lines_without_being_asked_for() {
    let project = Project::copy_of("stops");
    for manifest in ["", "[profile.dev]\nbackend = \"llvm\"\n"] {
        project.write("pyxc.toml", format!("[project]\nname = \"app\"\n{manifest}"));
        project.build(&[]).success();
        let commands = ["break total", "run 0 1", "next", "step", "step", "backtrace", "finish"];
        let session = project.gdb("build/dev/app", &commands).says(" in main () at src/main.pyxc:12");
        assert_eq!(session.lines_shown()[..4], [5, 6, 7, 6], "{}", session.stdout);
    }
}

#[test]
fn every_statement_is_stepped_to_once() {
    let main = "def main() -> int:\n    var total = 0\n    var limit = 2\n    for i in range(limit):\n        \
        var is_odd = i == 1\n        if is_odd:\n            total += i\n        else:\n            total = 7\n    \
        var copy = total\n    while copy > 7:\n        copy -= 1\n    return copy\n";
    let project = Project::new(&[("src/main.pyxc", main)]);
    let expected = [2, 3, 4, 5, 6, 9, 4, 5, 6, 7, 4, 10, 11, 12, 11, 13];
    for options in [&[][..], &["-g"]] {
        project.build(options).success();
        let session = project.gdb("build/dev/app", &[&["break main.pyxc:2", "run"][..], &["next"; 15]].concat());
        assert_eq!(session.lines_shown(), expected, "{}", session.stdout);
    }
}

#[test]
fn a_profile_can_drop_the_checks_on_arrays_and_arithmetic() {
    let main = "struct Pair:\n    first: int[1]\n    second: int\n\
        def main(argc: int32, argv: ptr[ptr[int8]]):\n    var pair = Pair([1], 2)\n    print(pair.first[argc])\n    \
        print(List[int]()[argc])\n";
    let project = Project::new(&[("src/main.pyxc", main)]);
    project.pyxc(&["run"]).says("an array of length 1");
    project.write("pyxc.toml", project.read("pyxc.toml") + "[profile.dev]\nchecks = false\n");
    assert_eq!(project.pyxc(&["run"]).says("a List of length 0").stdout, "2\n");
}

#[test]
fn a_library_reports_its_stops_and_leaves_faults_to_its_host() {
    let library = "export def share(total: int, people: ptr[int]) -> int:\n    return total / people[0]\n";
    let host = "long share(long, long *);\nstatic long none;\n\
        long divide(int argc) { return share(6, argc > 1 ? 0 : &none) + 1; }\n\
        int main(int argc, char **argv) { return divide(argc); }\n";
    let manifest = "[project]\nname = \"app\"\n[lib]\nentry = \"src/share.pyxc\"\nkind = [\"static\", \"shared\"]\n";
    let project = Project::empty();
    [("pyxc.toml", manifest), ("src/share.pyxc", library), ("host.c", host)]
        .iter()
        .for_each(|it| project.write(it.0, it.1));
    project.build(&[]).success();
    for library in ["build/dev/libapp.a", "build/dev/libapp.so"] {
        run(project.tool("cc").args(["host.c", library, "-Wl,--gc-sections,-rpath,build/dev", "-o", "host"])).success();
        run(&mut project.tool(project.path("host")))
            .says("6 is divided by zero\n  in share at src/share.pyxc:2:12\n")
            .says("  in divide\n  in main\n");
        let fault = project.tool(project.path("host")).arg("null").output().unwrap();
        assert_eq!((fault.status.signal(), &*fault.stderr), (Some(libc::SIGSEGV), &[][..]));
    }
}

#[test]
fn what_other_tools_finish_still_names_the_place() {
    let project = Project::empty();
    project.write("half.pyxc", "export def half(n: int, by: int) -> int:\n    assert n > 0\n    return n / by\n");
    project
        .write("one.pyxc", "import half\ndef main(argc: int32, argv: ptr[ptr[int8]]):\n    print(half(2 / argc, 0))\n");
    for (emit, extension) in [("obj", "o"), ("asm", "s")] {
        let outputs = ["one", "half"].map(|name| format!("{name}.{extension}"));
        for (source, output) in ["one.pyxc", "half.pyxc"].into_iter().zip(&outputs) {
            project.pyxc(&["-O2", "--emit", emit, source, "-o", output]).success();
        }
        run(project.tool("cc").args(outputs).args(["-o", "one"])).success();
        let stopped = run(&mut project.tool(project.path("one")));
        let stopped = stopped.says("2 is divided by zero\n  in half at half.pyxc:3:12\n");
        assert_eq!(stopped.stderr.contains("in main at one.pyxc:3:11"), emit == "obj");
        run(project.tool(project.path("one")).args(["a", "b"])).says("n > 0").says("half.pyxc:2:5");
    }
}

#[test]
fn recursion_without_a_pattern_shows_its_two_ends() {
    let walk = "var seed: uint64\ndef walk(depth: int) -> int:\n    seed = seed * 6364136223846793005 + 1\n    \
        if seed >> 63 == 0: return walk(depth - 1) + 1\n    return 1 / int(depth > 0) + walk(depth - 1)\n\
        def main():\n    print(walk(5000))\n";
    let project = Project::empty();
    project.write("walk.pyxc", walk);
    let stopped = project.pyxc(&["walk.pyxc"]).says("calls are left out").says("in main at walk.pyxc:7:11");
    assert!(stopped.stderr.lines().count() < 150, "{}", stopped.stderr);
}

#[test]
fn a_dependency_shows_its_lines() {
    let project = Project::copy_of("stops");
    project.write("../store/pyxc.toml", "[project]\nname = \"store\"\n");
    project.write("../store/src/shelf.pyxc", project.read("src/shelf.pyxc"));
    project.replace("src/main.pyxc", "from shelf", "from store.shelf");
    project.write("pyxc.toml", project.read("pyxc.toml") + "[dependencies]\nstore = { path = \"../store\" }\n");
    project.build(&[]).success();
    stop(&project, "dev", ["0", "3"]).says("build/deps/store/src/shelf.pyxc:3:12\n      return items[0][at]\n");
}
