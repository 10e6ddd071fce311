//! What is compiled grows no faster than the source.

mod support;

use support::{Project, run};

fn each(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

/// Of the code that a file lowers to.
fn instructions(source: &str) -> usize {
    let project = Project::empty();
    project.write("one.pyxc", source);
    let unit = project.pyxc(&["--emit", "unit", "one.pyxc"]).success().stdout;
    unit.lines().filter(|line| line.starts_with("    ")).count()
}

#[test]
fn defers_and_the_jumps_past_them_cost_their_sum() {
    for jump in ["return x", "break", "continue"] {
        let steps = |count| each(count, |n| format!("        defer total += {n}\n        if x == {n}: {jump}\n"));
        let [few, many] = [10, 100].map(|count| {
            instructions(&format!(
                "var total = 0\ndef f(x: int) -> int:\n    while x < 9:\n{}    return 0\n",
                steps(count)
            ))
        });
        assert!(many < 11 * few, "{jump}: {few}, then {many}");
    }
}

#[test]
fn a_constant_table_is_data() {
    let sources: [fn(usize) -> String; 7] = [
        |count| format!("var all = [{}]\n", each(count, |n| format!("{n}, "))),
        |count| format!("var all = {{{}}}\n", each(count, |n| format!("\"{n}\": {n}.5, "))),
        |count| {
            let labels = each(count / 50 + 600, |n| format!("{n}, "));
            format!("def f(x: int):\n    switch x:\n        case {labels}-1: print(x)\n")
        },
        |count| format!("var all: int32[{count}] = [{}]\n", each(count, |n| format!("-{n}, "))),
        |count| format!("def f(x: int) -> bool: return x in [{}]\n", each(count, |n| format!("{n}, "))),
        |count| format!("def f(x: int):\n    var all: int[{count}][2] = [[x, x], {}]\n", "[1, 2], ".repeat(count - 1)),
        |count| {
            let rows = each(count, |n| format!("Row(\"{n}\", f), "));
            format!(
                "struct Row:\n    name: ptr[int8]\n    run: ptr[def()]\ndef f():\n    var all: Row[{count}] = [{rows}]\n"
            )
        },
    ];
    for source in sources {
        assert_eq!(instructions(&source(50)), instructions(&source(500)), "{}", source(2));
    }
}

/// Or else the variables of each would be live through all that follows, at a cost to the register allocator.
#[test]
fn a_loop_lies_where_it_is_written() {
    let project = Project::empty();
    let declarations = each(3, |n| format!("extern def step{n}() -> bool\n"));
    let body = "def main():\n    while True:\n        if step0(): break\n        while step1(): pass\n    step2()\n";
    project.write("one.pyxc", declarations + body);
    project.pyxc(&["--emit", "obj", "one.pyxc", "-o", "one.o"]).success();
    let calls = run(project.tool("objdump").args(["-dr", "one.o"])).success().stdout;
    assert_eq!(calls.split("\tstep").skip(1).map(|rest| &rest[..1]).collect::<String>(), "012", "{calls}");
}

#[test]
fn tests_share_the_code_that_starts_their_modules() {
    let [few, many] = [20, 200].map(|count| {
        let project = Project::new(&[("src/main.pyxc", "def main(): pass\n"), ("src/m0.pyxc", "")]);
        for n in 1..count {
            let text = format!("import m{}\nvar seen = {n}\ndef test_it(): assert seen == {n}\n", n - 1);
            project.write(&format!("src/m{n}.pyxc"), text);
        }
        project.pyxc(&["test", "--list"]).success();
        let programs = walkdir::WalkDir::new(project.path("build/dev")).into_iter().flatten();
        let programs = programs.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path());
        let code = run(project.tool("objdump").arg("-d").args(programs)).success().stdout;
        code.matches("call").count()
    });
    assert!(many < 11 * few, "{few} calls, then {many}");
}

#[test]
fn a_test_starts_what_its_module_imports_in_the_order_of_a_program() {
    let module = |name: &str, imports: &str| format!("{imports}print(\"<{name}>\")\ndef test_it(): assert False\n");
    let project = Project::new(&[
        ("src/main.pyxc", "def main(): pass\n"),
        ("src/a.pyxc", &module("a", "import quiet\nimport c\n")),
        ("src/quiet.pyxc", "import b\n"),
        ("src/b.pyxc", &module("b", "import a\nimport c\n")),
        ("src/c.pyxc", &module("c", "")),
    ]);
    let output = project.pyxc(&["test", "-j1"]).exits(1);
    let text = output.stdout + &output.stderr;
    let order: String = text.lines().filter_map(|line| line.trim().strip_prefix('<')?.strip_suffix('>')).collect();
    assert_eq!(order, ["cba", "cab", "c"].concat(), "{text}");
}

#[test]
fn a_long_sum_is_cut_and_keeps_its_value() {
    let project = Project::empty();
    let terms = each(300, |n| format!("    total += (argc + {n}) / (argc | 1)\n"));
    let header = "def main(argc: int32, argv: ptr[ptr[int8]]):\n    var total: int32 = 0\n";
    project.write("one.pyxc", format!("{header}{terms}    print(total)\n"));
    project.pyxc(&["-O2", "one.pyxc"]).success().says("45150\n");
    project.pyxc(&["-O2", "--emit", "asm", "one.pyxc", "-o", "one.s"]).success();
    assert!(project.read("one.s").matches("#APP").count() >= 4);
}
