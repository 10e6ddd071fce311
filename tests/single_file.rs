//! `pyxc FILE` and `pyxc --emit`.

mod support;

use support::{Project, run};

const HELLO: &str = "def twice(n: int) -> int: return 2 * n\ndef main() -> int:\n    var total = twice(3)\n    print(total)\n    return 0\n";

fn files(files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    files.iter().for_each(|(path, text)| project.write(path, text));
    project
}

#[track_caller]
fn output_of(project: &Project, program: &str) -> String {
    run(&mut project.tool(project.path(program))).success().stdout
}

#[track_caller]
fn gcc(project: &Project, arguments: &[&str]) {
    assert_eq!(run(project.tool("gcc").args(arguments)).success().stderr, "");
}

#[test]
fn each_kind_has_its_default_output_and_prints_nothing() {
    let project = files(&[("dir/hello.pyxc", HELLO)]);
    for kind in ["exe", "obj", "asm", "llvm-ir"] {
        let emitted = project.pyxc(&["--emit", kind, "dir/hello.pyxc"]).success();
        assert_eq!(emitted.stdout + &emitted.stderr, "");
    }
    gcc(&project, &["out.o", "-o", "from_object"]);
    gcc(&project, &["out.s", "-o", "from_assembly"]);
    for program in ["dir/hello", "from_object", "from_assembly"] {
        assert_eq!(output_of(&project, program), "6\n");
    }
    let ir = project.read("out.ll");
    assert!(["twice", "%n", "%total"].iter().all(|name| ir.contains(name)) && !ir.contains("!dbg"), "{ir}");
}

#[test]
fn options_take_every_spelling_and_position() {
    let project = files(&[("a.pyxc", HELLO)]);
    let ir = |arguments: &[&str]| project.pyxc(arguments).success().stdout;
    let (plain, optimised) =
        (ir(&["--emit=llvm-ir", "-o", "-", "a.pyxc"]), ir(&["a.pyxc", "-O2", "-emit", "llvm-ir", "-o=-"]));
    assert!(plain.contains("%total = alloca") && !optimised.contains("%total"));
    assert_eq!(optimised, ir(&["-O0", "-O", "2", "-emit=llvm-ir", "a.pyxc", "-o-"]));
    assert_eq!(plain, ir(&["-O3", "--emit", "llvm-ir", "a.pyxc", "-O0", "-o", "-"]));
    assert!(project.pyxc(&["-v", "-g", "a.pyxc"]).success().says("6\n").stderr.contains("define"));
    assert!(project.pyxc(&["--dump-ir", "--emit", "obj", "a.pyxc"]).success().stderr.contains("define"));
    assert!(project.pyxc(&["--version"]).success().stdout.starts_with("pyxc "));
}

#[test]
fn wrong_usage_exits_with_2_before_any_input_is_read() {
    let project = Project::empty();
    let misuses = [
        "--nonsense a",
        "--emit nonsense a",
        "-O4 a",
        "--emit obj",
        "-o x a",
        "a b",
        "--emit obj -o x a b",
        "--emit exe a b",
    ];
    for misuse in misuses {
        project.pyxc(&Vec::from_iter(misuse.split(' '))).exits(2).never_says("No such file");
    }
}

#[test]
fn failures_exit_with_1_and_name_their_cause() {
    let project = files(&[
        ("a.pyxc", HELLO),
        ("b.pyxc", HELLO),
        ("none.pyxc", "print(1)\n"),
        ("missing.pyxc", "extern def nowhere()\ndef main():\n    print(1)\n    nowhere()\n"),
        ("a.txt", HELLO),
        ("bad.o", "text"),
    ]);
    for (command, cause) in [
        ("absent.pyxc", "No such file or directory"),
        ("--emit obj absent.pyxc", "No such file or directory"),
        ("--emit exe -o x absent.o", "No such file or directory"),
        (".", "Is a directory"),
        ("biuld", "did you mean `build`?"),
        ("--emit obj -o absent/a.o a.pyxc", "No such file or directory"),
        ("--emit exe -o a.pyxc/x a.pyxc", "a.pyxc"),
        ("--emit asm -o a.pyxc a.pyxc", "would overwrite"),
        ("--emit exe a.txt", "a.txt"),
        ("--emit exe -o x a.pyxc bad.o", "bad.o"),
        ("--emit exe none.pyxc", "no `main`"),
        ("--emit exe -o x a.pyxc b.pyxc", "more than one input defines `main`"),
        ("--emit exe missing.pyxc", "missing.pyxc:1:12"),
        ("missing.pyxc", "missing.pyxc:1:12"),
    ] {
        assert_eq!(project.pyxc(&Vec::from_iter(command.split(' '))).exits(1).says(cause).stdout, "");
    }
    assert_eq!(project.read("a.pyxc"), HELLO);
}

#[test]
fn a_script_takes_a_shebang_and_arguments_and_is_compiled_once() {
    let source = "#!/usr/bin/env pyxc\nimport util\ndef main(argc: int32, argv: ptr[ptr[int8]]) -> int32:\n    print(n(), argv[1])\n    return argc\n";
    let project = files(&[("script", source), ("util.pyxc", "export def n() -> int: return 1\n")]);
    let entries = || project.pyxc(&["cache", "stats"]).success().stdout;
    assert_eq!(project.pyxc(&["script", "--", "-x"]).exits(2).stdout, "1 -x\n");
    let after_first = entries();
    assert_eq!(project.pyxc(&["script", "--", "y", "z"]).exits(3).stdout, "1 y\n");
    assert_eq!(entries(), after_first);
    project.replace("util.pyxc", "1", "2");
    assert_eq!(project.pyxc(&["script", "--", "y"]).exits(2).stdout, "2 y\n");
    assert_ne!(entries(), after_first);
}

#[test]
fn a_large_script_follows_edits_of_its_imports() {
    let padding = "# A long comment makes it large enough for its records to be kept.\n".repeat(1000);
    let project = files(&[("main.pyxc", &format!("{padding}import util\nprint(sizeof(T))\n")), ("util.pyxc", "")]);
    for (ty, size) in [("int8", "1\n"), ("int8", "1\n"), ("int", "8\n"), ("bool", "1\n")] {
        project.write("util.pyxc", format!("export type T = {ty}\n"));
        assert_eq!(project.pyxc(&["main.pyxc"]).success().stdout, size);
    }
    project.write("util.pyxc", "");
    project.pyxc(&["main.pyxc"]).exits(1).says("unknown type `T`");
}

#[test]
fn an_object_offers_bare_names_to_c_and_starts_itself() {
    let project = files(&[
        (
            "kit.pyxc",
            "module kit\nextern def printd(x: float64)\nexport var seed = 40\nseed += 1\ndef abs(n: int) -> int: return 0\n\
             export def answer() -> int:\n    printd(1.0)\n    return seed + abs(5)\n\
             export class Tally:\n    n: int\n    def bump() -> int: return ++self.n\n",
        ),
        (
            "main.c",
            "#include <stdio.h>\nlong answer(void), bump(long *) __asm__(\"Tally.bump\"); extern long seed;\n\
             void printd(double x) { printf(\"C's %g\\n\", x); }\n\
             int main(void) { long n = 1; seed++; printf(\"%ld %ld\\n\", answer(), bump(&n)); }\n",
        ),
    ]);
    project.pyxc(&["--emit", "obj", "-o", "kit.o", "kit.pyxc"]).success();
    run(project.tool("nm").args(["-g", "kit.o"])).success().says("U printd").never_says(" abs\n");
    gcc(&project, &["main.c", "kit.o", "-o", "by_gcc"]);
    gcc(&project, &["-c", "main.c", "-o", "MAIN.OBJ"]);
    project.pyxc(&["--emit", "exe", "-o", "by_pyxc", "MAIN.OBJ", "kit.pyxc"]).success();
    for program in ["by_gcc", "by_pyxc"] {
        assert_eq!(output_of(&project, program), "C's 1\n42 2\n");
    }
}

#[test]
fn objects_of_separate_modules_link_together() {
    let project = files(&[
        (
            "geo/shapes.pyxc",
            "module geo.shapes\nvar calls = 10\ndef next() -> int: return ++calls\nexport def area() -> int: return 6\n\
            export def tagged[T](x: T) -> int: return int(x) + next()\n",
        ),
        ("main.pyxc", "import geo.shapes\nextern def printd(x: float64)\ndef main(): printd(area() + tagged(1.5))\n"),
    ]);
    project.pyxc(&["--emit", "obj", "-O2", "-o", "main.o", "main.pyxc"]).success();
    project.pyxc(&["--emit", "obj", "-o", "shapes.o", "geo/shapes.pyxc"]).success();
    run(project.tool("nm").arg("main.o")).success().says("U area");
    project.pyxc(&["--emit", "exe", "-o", "app", "main.o", "shapes.o"]).success();
    assert_eq!(output_of(&project, "app"), "18.000000\n");
}

#[test]
fn alone_a_file_cannot_use_two_functions_of_one_name() {
    let project = files(&[
        ("a.pyxc", "export def f() -> int: return 1\n"),
        ("b.pyxc", "export def f() -> int: return 2\n"),
        ("main.pyxc", "import a\nimport b\ndef main(): print(a.f(), b.f())\n"),
    ]);
    project.pyxc(&["--emit", "obj", "main.pyxc"]).exits(1).says("a.pyxc:1:").says("b.pyxc:1:");
    assert_eq!(project.pyxc(&["main.pyxc"]).success().stdout, "1 2\n");
}

#[test]
fn inputs_start_in_order_and_call_each_other_by_bare_names() {
    let project = files(&[
        (
            "first.pyxc",
            "import shared\nprint(\"first\")\ndef helper() -> int: return 7\ndef labs(n: int) -> int: return 0\n",
        ),
        ("shared.pyxc", "extern def labs(n: int) -> int\nvar n = -3\nprint(\"shared\", labs(n))\n"),
        ("middle.pyxc", "print(\"middle\")\n"),
        ("last.pyxc", "import shared\nextern def helper() -> int\nprint(\"last\")\ndef main(): print(helper())\n"),
    ]);
    project.pyxc(&["--emit", "obj", "-o", "middle.o", "middle.pyxc"]).success();
    for middle in ["middle.pyxc", "middle.o"] {
        project.pyxc(&["--emit", "exe", "-o", "app", "first.pyxc", middle, "last.pyxc", "shared.pyxc"]).success();
        let expected = "shared 0\nfirst\nmiddle\nlast\n7\n";
        assert_eq!(output_of(&project, "app"), expected);
        project.pyxc(&["--emit", "exe", "-o", "app", "first.pyxc", middle, "last.pyxc"]).success();
        assert_eq!(output_of(&project, "app"), expected.replace("shared 0", "shared 3"));
    }
}

#[test]
fn code_does_not_depend_on_spacing_comments_or_the_folder() {
    let spaced = format!("# A comment.\n\n{}", HELLO.replace("2 * n", "2*n  # another").replace("    ", "\t"));
    let project = files(&[("one/a.pyxc", HELLO), ("two/deeper/a.pyxc", &spaced)]);
    for kind in ["llvm-ir", "asm", "unit", "ast", "interface"] {
        let emit = |file| project.pyxc(&["--emit", kind, "-o", "-", file]).success().stdout;
        assert_eq!(emit("one/a.pyxc"), emit("two/deeper/a.pyxc"));
    }
}

#[test]
fn each_stage_can_be_shown() {
    let project = Project::copy_of("stages");
    for kind in ["tokens", "ast", "interface", "unit"] {
        let file = if kind == "tokens" || kind == "unit" { "small.pyxc" } else { "tour.pyxc" };
        assert_eq!(
            project.pyxc(&["--emit", kind, file]).success().stdout,
            project.read(&format!("{kind}.txt")),
            "{kind}"
        );
    }
}

#[test]
fn diagnostics_read_as_recorded() {
    let project = Project::copy_of("diagnostics");
    assert_eq!(project.pyxc(&["main.pyxc"]).exits(1).stderr, project.read("expected.txt"));
}

#[test]
fn output_to_a_closed_pipe_ends_quietly() {
    let project = files(&[("a.pyxc", &"print(1 + 1)\n".repeat(20_000))]);
    let piped = run(project.tool("sh").args(["-c", "\"$0\" --emit tokens a.pyxc | head -1", support::PYXC])).success();
    assert_eq!((&*piped.stdout, &*piped.stderr), ("1:1\tName\tprint\n", ""));
}
