//! What gdb sees in a program that was built with `-g`.

mod support;

use std::fs;

use support::{Project, Run, copy_tree, fixture, run};

const BACK_ENDS: [&str; 2] = ["cranelift", "llvm"];
const DEVELOPMENT: &str = "build/dev/app";

/// The program, with the package that it depends on beside it.
fn project() -> Project {
    let project = Project::copy_of("debugger/app");
    copy_tree(&fixture("debugger/geometry"), &project.path("../geometry"));
    project
}

fn built(options: &[&str]) -> Project {
    let project = project();
    project.build(options).success();
    project
}

/// With `-g` and no optimisation, by each back end.
fn by_each_back_end() -> [Project; 2] {
    BACK_ENDS.map(|back_end| {
        let project = project();
        project.write("pyxc.toml", project.read("pyxc.toml") + &format!("[profile.dev]\nbackend = \"{back_end}\"\n"));
        project.build(&["-g"]).success();
        project
    })
}

/// What each `print` showed, without addresses.
fn values_shown(session: &Run) -> Vec<String> {
    let address = regex_lite::Regex::new("0x[0-9a-f]{6,}").unwrap();
    let values = session.stdout.lines().filter_map(|line| line.strip_prefix('$')?.split_once(" = "));
    values.map(|(_, value)| address.replace_all(value, "0x").into_owned()).collect()
}

#[test]
fn breaks_in_an_imported_module_and_shows_the_way_there() {
    for project in by_each_back_end() {
        project
            .gdb(DEVELOPMENT, &["break stock.pyxc:28", "run", "backtrace", "up", "print argc"])
            .says("28\t        total += share")
            .says("#0  weigh (item=0x")
            .says("is_rounded=true) at src/stock.pyxc:28")
            .says(" in main (argc=1, argv=0x")
            .says("src/main.pyxc:10")
            .says("$1 = 1");
    }
}

#[test]
fn steps_statement_by_statement() {
    let mut commands = vec!["break main.pyxc:9", "run", "next", "step"];
    commands.extend(["next"; 10]);
    commands.extend(["finish", "next"]);
    for project in by_each_back_end() {
        let session = project.gdb(DEVELOPMENT, &commands);
        assert_eq!(
            session.lines_shown(),
            [9, 10, 24, 25, 26, 27, 28, 26, 27, 28, 26, 29, 30, 10, 11],
            "{}",
            session.stdout
        );
        session.says("Value returned is $1 = 6");
    }
}

#[test]
fn prints_every_kind_of_variable() {
    let expectations = [
        ("share", "2.5"),
        ("round", "0"),
        ("is_rounded", "true"),
        ("visits", "41"),
        ("started", "7"),
        ("copy.name", "(int8 *) 0x \"pear\""),
        ("item", "(struct Item *) 0x"),
        ("item->next->next->weight", "1.25"),
        ("item->sizes[1][2]", "-6"),
        (
            "*item",
            "{name = 0x \"apple\", weight = 1.25, sizes = {{1, 2, 3}, {4, 5, -6}}, state = State.Stale, next = 0x}",
        ),
    ];
    let prints = expectations.map(|(expression, _)| format!("print {expression}"));
    let mut commands = vec!["break stock.pyxc:28", "run"];
    commands.extend(prints.iter().map(String::as_str));
    commands.extend(["whatis visits", "whatis copy.sizes", "delete", "advance 29", "echo locals:\\n", "info locals"]);
    for project in by_each_back_end() {
        let session = project.gdb(DEVELOPMENT, &commands);
        assert_eq!(values_shown(&session), expectations.map(|(_, value)| value));
        let session = session.says("type = uint32").says("type = int16 [2][3]");
        assert!(session.stdout.ends_with("locals:\ntotal = 5\n"), "{}", session.stdout);
    }
}

#[test]
fn finds_top_level_code_methods_and_generic_instances() {
    let breaks = ["break main.pyxc:4", "break Tally.bump", "break stock.pyxc:21"];
    for project in by_each_back_end() {
        let session =
            project.gdb(DEVELOPMENT, &[&breaks[..], &["run", "continue", "print *self", "continue"]].concat());
        assert_eq!(session.lines_shown(), [4, 18, 21], "{}", session.stdout);
        session.says("by=9)").says("$1 = {sum = 0}").says("(one=9, other=7)");
    }
}

#[test]
fn shows_the_sources_of_dependencies_and_the_standard_library() {
    let commands = ["break area", "break main.pyxc:14", "run", "continue", "step", "frame"];
    for project in by_each_back_end() {
        let session = project.gdb(DEVELOPMENT, &commands);
        session
            .says("build/deps/geometry/")
            .says("2\t    return side * side")
            .says("build/deps/stdlib/")
            .never_says("No such file");
    }
}

#[test]
fn optimised_code_keeps_its_lines_and_its_behaviour() {
    let project = built(&["-g", "--release"]);
    project
        .gdb("build/release/app", &["break puts", "run", "backtrace", "print started", "delete", "continue"])
        .says("weigh (")
        .says("src/stock.pyxc:29")
        .says("src/main.pyxc:10")
        .says("pear\n6 9\n");
}

#[test]
fn optimised_code_has_dwarf_only_when_asked() {
    let project = Project::empty();
    project.write("one.pyxc", "def main() -> int:\n    var answer: int = 42\n    return answer - 42\n");
    for level in ["-O0", "-O2"] {
        for (option, has_dwarf) in [(None, level == "-O0"), (Some("-g"), true)] {
            run(project.command(&["--emit", "exe", level, "one.pyxc"]).args(option)).success();
            let sections = run(project.tool("readelf").args(["--sections", "one"])).success().stdout;
            assert_eq!(sections.contains(".debug_info"), has_dwarf, "{level} {option:?}");
        }
        project.gdb("one", &["break one.pyxc:3", "run", "print answer"]).says("$1 = 42");
    }
}

#[test]
fn the_same_tree_in_another_folder_shares_its_objects() {
    let (first, mut second) = (built(&["-g"]), project());
    second.cache = first.cache.clone();
    assert_eq!(second.build(&["-g"]).success().finished()["compiled"], 0);
    assert!(fs::read(first.path(DEVELOPMENT)).unwrap() == fs::read(second.path(DEVELOPMENT)).unwrap());
    drop(first);
    second.gdb(DEVELOPMENT, &["break area", "run"]).says("2\t    return side * side");
}

#[test]
fn shows_values_as_print_does() {
    let project = Project::copy_of("debugger/values");
    let source = project.read("main.pyxc");
    let printed = source.lines().filter_map(|line| line.strip_prefix("    print(")?.strip_suffix(')'));
    let others = [
        ("points", "[{x = 1, colour = Colour.Red}]"),
        ("unmade", "<never made>"),
        ("freed", "<freed>"),
        ("text", "'aa'"),
        ("empty", "''"),
        ("ring", "Node(name='ring', next=..., size=None)"),
        ("*node->next", "{__handles__ = 1, name = 'b', next = None, size = None}"),
        ("numbers->items[1]", "-2"),
        ("weak", "Weak(0x)"),
        ("dead", "Weak(None)"),
        ("bits", "{low = 5, high = -3, either = {whole = 1, halves = {1, 0}}}"),
        ("callback", "(void (*)(void)) 0x <stop>"),
        ("-raw-values -- colour", "Green"),
    ];
    let prints = Vec::from_iter(printed.chain(others.map(|(name, _)| name)).map(|name| format!("print {name}")));
    let commands =
        Vec::from_iter(["break stop", "run > printed", "up"].into_iter().chain(prints.iter().map(|it| &**it)));
    for options in [&[][..], &["--linker", "cc"], &["--backend", "llvm"]] {
        run(project.command(&["--emit", "exe", "-g", "main.pyxc"]).args(options)).success();
        let output = run(&mut project.tool(project.path("main"))).success().stdout;
        let expected = Vec::from_iter(output.lines().chain(others.map(|(_, value)| value)));
        let session = project.gdb("main", &commands);
        assert_eq!(values_shown(&session), expected, "{options:?}\n{}", session.stderr);
        project
            .gdb("main", &["set print elements 2", "break stop", "run", "up", "print numbers"])
            .says("= [1, -2, ...]");
    }
}

#[test]
fn a_release_is_a_step_at_its_declaration_but_no_breakpoint() {
    let project = Project::empty();
    project.write("one.pyxc", fs::read(fixture("debugger/releases.pyxc")).unwrap());
    for back_end in ["auto", "llvm"] {
        project.pyxc(&["--emit", "exe", "-g", "--backend", back_end, "one.pyxc"]).success();
        let session = project.gdb("one", &[&["break 7", "run"][..], &["next"; 10]].concat());
        assert_eq!(session.lines_shown(), [7, 8, 9, 10, 11, 10, 9, 8, 9, 10, 11], "{back_end}: {}", session.stdout);
        let session = project.gdb("one", &[&["break 2", "break 7", "break 9", "run"][..], &["continue"; 4]].concat());
        assert_eq!(session.lines_shown(), [7, 9, 2, 9, 2], "{back_end}: {}", session.stdout);
    }
}

#[test]
fn a_variable_is_seen_in_its_scope_and_can_be_changed() {
    let project = Project::empty();
    let source =
        "def main():\n    var x = 1\n    for i in range(2):\n        var x = 0.5\n        print(x)\n    print(x)\n";
    project.write("one.pyxc", source);
    for back_end in ["auto", "llvm"] {
        project.pyxc(&["--emit", "exe", "-g", "--backend", back_end, "one.pyxc"]).success();
        let inside = ["tbreak 5", "run", "print x", "print i", "set var x = 2.5"];
        let after = ["advance 6", "echo locals:\\n", "info locals", "set var x = 7", "continue"];
        let session = project.gdb("one", &[inside, after].concat());
        assert_eq!(values_shown(&session), ["0.5", "0"]);
        session.says("locals:\nx = 1\n2.5\n0.5\n7\n");
    }
}

#[test]
fn a_module_of_several_units_is_one_file_to_a_debugger() {
    let function = |n| format!("def f{n}(x: int) -> int:\n    var y = x + base{}\n    return y\n", " + x".repeat(40));
    let functions: String = (0..500).map(function).collect();
    let source = format!("var base = 5\n{functions}def main(): print(f3(1), f400(2))\n");
    let project = Project::new(&[("src/main.pyxc", &source)]);
    project.build(&["-g"]).success();
    let units = run(project.tool("readelf").args(["--debug-dump=info", "--dwarf-depth=1", DEVELOPMENT])).success();
    assert!(units.stdout.matches("src/main.pyxc").count() > 1, "{}", units.stdout);
    let commands =
        ["break main.pyxc:13", "break main.pyxc:1204", "run", "print y + base", "continue", "print y + base"];
    assert_eq!(values_shown(&project.gdb(DEVELOPMENT, &commands)), ["51", "92"]);
}
