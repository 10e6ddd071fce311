//! A program compiles and holds each instance of a generic once.

mod support;

use support::{Project, Run, run};

const MAIN: &str = "import a\nimport b\ndef main(): print(in_a(), in_b())\n";
const LARGER: &str = "export def larger[T](x: T, y: T) -> T: return x if x > y else y\n";

fn list_of(module: &str, item: &str, fields: &str) -> String {
    format!(
        "struct {item}:\n{fields}export def in_{module}() -> int:\n    var items: List[{item}] = []\n    \
         items.append({item}(1, 2))\n    return int(items[0].y)\n"
    )
}

/// The symbols of the development build that hold `text`.
fn symbols(project: &Project, text: &str) -> Vec<String> {
    let listing = run(project.tool("nm").arg(project.path("build/dev/app"))).success().stdout;
    listing.lines().filter(|line| line.contains(text)).map(str::to_owned).collect()
}

/// Each instance that a build says it compiled, with the module that it counts for.
fn explained(build: &Run) -> Vec<(String, String)> {
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let events = build.events("explain");
    let of_module = |event: &serde_json::Value| {
        let instances = event["instances"].as_array().into_iter().flatten();
        Vec::from_iter(instances.map(|instance| (text(&event["module"]), text(instance))))
    };
    events.iter().flat_map(of_module).collect()
}

#[test]
fn structs_of_one_layout_share_the_code_of_their_lists() {
    let (integers, floats) = ("    x: int\n    y: int\n", "    x: float\n    y: float\n");
    let project = Project::new(&[
        ("src/main.pyxc", MAIN),
        ("src/a.pyxc", &list_of("a", "A", integers)),
        ("src/b.pyxc", &list_of("b", "B", integers)),
    ]);
    project.build(&[]).did(3, 3, true);
    assert_eq!((project.output().as_str(), symbols(&project, ".append").len()), ("2 2\n", 1));

    project.write("src/b.pyxc", list_of("b", "B", floats));
    project.build(&[]).did(1, 1, true);
    assert_eq!((project.output().as_str(), symbols(&project, ".append").len()), ("2 2\n", 2));
}

#[test]
fn a_first_use_of_a_list_compiles_one_module_and_only_the_instances_that_are_new() {
    let plain = |module: &str| format!("export def in_{module}() -> int: return 1\n");
    let listing = |module: &str| format!("export def in_{module}() -> int:\n    var xs = [1, 2]\n    return len(xs)\n");
    let project = Project::new(&[("src/main.pyxc", MAIN), ("src/a.pyxc", &plain("a")), ("src/b.pyxc", &plain("b"))]);
    project.build(&[]).success();

    project.write("src/a.pyxc", listing("a"));
    let first = explained(&project.build(&["--explain"]).did(1, 1, true));
    assert!(first.contains(&("a".into(), "stdlib.collections::List[int].__len__".into())), "{first:?}");
    assert!(first.iter().all(|(module, _)| module == "a"), "{first:?}");

    project.write("src/b.pyxc", listing("b"));
    assert_eq!(explained(&project.build(&["--explain"]).did(1, 1, true)), []);

    // The module that had them compiled no longer needs them, but the other does.
    project.write("src/a.pyxc", plain("a"));
    project.build(&[]).did(1, 0, true);
    assert_eq!(project.output(), "1 2\n");

    project.write("src/b.pyxc", plain("b"));
    project.build(&[]).did(1, 0, true);
    assert_eq!(symbols(&project, "List[int]"), [""; 0]);
}

#[test]
fn an_edit_of_a_generic_compiles_its_instance_once_and_none_of_its_callers() {
    let user = |module: &str| format!("import generic\nexport def in_{module}() -> int: return larger(1, 2)\n");
    let project = Project::new(&[
        ("src/main.pyxc", MAIN),
        ("src/generic.pyxc", LARGER),
        ("src/a.pyxc", &user("a")),
        ("src/b.pyxc", &user("b")),
    ]);
    project.build(&[]).success();
    project.replace("src/generic.pyxc", "x > y", "x < y");
    let instances = explained(&project.build(&["--explain"]).did(3, 1, true));
    assert_eq!(Vec::from_iter(instances.iter().map(|(_, symbol)| symbol)), ["app.generic::larger[int]"]);
    assert_eq!((project.output().as_str(), symbols(&project, "larger").len()), ("1 1\n", 1));
}

#[test]
fn another_project_finds_the_instances_in_the_cache() {
    let project = Project::new(&[("src/main.pyxc", "def main(): print({1: [2]})\n")]);
    assert_ne!(explained(&project.build(&["--explain"]).success()), []);
    project.write("../other/pyxc.toml", "[project]\nname = \"other\"\n");
    project.write("../other/src/main.pyxc", "def main(): print({3: [4]})\n");
    let mut other = project.command(&["build", "--message-format", "json", "--explain"]);
    assert_eq!(explained(&run(other.current_dir(project.path("../other"))).did(1, 1, true)), []);
}

#[test]
fn instances_that_the_cache_has_lost_are_made_again() {
    let fields = "    x: int\n    y: int\n";
    let project = Project::new(&[
        ("src/main.pyxc", MAIN),
        ("src/a.pyxc", &list_of("a", "A", fields)),
        ("src/b.pyxc", &list_of("b", "B", fields)),
    ]);
    for (options, program) in [(&[][..], "build/dev/app"), (&["--release"], "build/release/app")] {
        project.build(options).success();
        let before = std::fs::read(project.path(program)).unwrap();
        project.pyxc(&["cache", "clear"]).success();
        std::fs::remove_file(project.path(program)).unwrap();
        project.build(options).success();
        assert!(std::fs::read(project.path(program)).unwrap() == before, "{options:?}");
    }
}
