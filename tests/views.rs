//! `pyxc graph` and `--timings`.

mod support;

use serde_json::{Value, json};
use support::{MANIFEST, Project};

const MAIN: &str = "def main() -> int:\n    return 0\n";

/// Its mistakes and its missing header would stop a build.
fn project() -> Project {
    Project::new(&[
        ("src/main.pyxc", "import text.parser\nimport report\nimport report\nnonsense()\n"),
        ("src/text/parser.pyxc", "from text import lexer\nimport util\n"),
        ("src/text/lexer.pyxc", "import text.parser\nimport \"absent.h\"\n"),
        ("src/report.pyxc", "import text.lexer\nimport util\n"),
        ("src/util.pyxc", ""),
        ("src/unused.pyxc", ""),
    ])
}

fn graph(project: &Project, options: &[&str]) -> String {
    project.pyxc(&[&["graph"], options].concat()).success().stdout
}

#[test]
fn the_tree_marks_repeats_and_cycles() {
    let expected = r#"main
├── text.parser
│   ├── text.lexer
│   │   ├── text.parser (cycle)
│   │   └── "absent.h"
│   └── util
└── report
    ├── text.lexer (*)
    └── util
"#;
    assert_eq!(graph(&project(), &[]), expected);
}

#[test]
fn dot_and_json_hold_the_same_graph() {
    let project = project();
    let dot = graph(&project, &["--format", "dot"]);
    assert_eq!((dot.matches(" -> ").count(), dot.matches("label=\"cycle\"").count()), (8, 2), "{dot}");
    assert!(dot.contains("\"main\" -> \"report\";"), "{dot}");

    let value: Value = serde_json::from_str(&graph(&project, &["--format", "json"])).unwrap();
    assert_eq!((&value["entries"], &value["cycles"]), (&json!(["main"]), &json!([["text.parser", "text.lexer"]])));
    let lexer = json!({"name": "text.lexer", "path": "src/text/lexer.pyxc", "imports": ["text.parser"], "headers": ["absent.h"]});
    assert!(value["modules"].as_array().unwrap().contains(&lexer), "{value}");
    assert_eq!(project.pyxc(&["graph", "--message-format", "json"]).events("graph")[0]["modules"], value["modules"]);
}

#[test]
fn why_gives_a_shortest_chain() {
    let project = project();
    assert_eq!(graph(&project, &["--why", "util"]), "main\n└── text.parser\n    └── util\n");
    assert_eq!(graph(&project, &["--why", "main"]), "main\n");
    assert!(graph(&project, &["--why", "absent.h"]).ends_with("text.lexer\n        └── \"absent.h\"\n"));
    project.pyxc(&["graph", "--why", "unused"]).exits(1).says("nothing imports");
    project.pyxc(&["graph", "--why", "reprot"]).exits(1).says("`report`");
}

#[test]
fn a_missing_import_is_an_error_beside_the_rest_of_the_graph() {
    let project = project();
    project.write("src/util.pyxc", "import nowhere\n");
    project.pyxc(&["graph"]).exits(1).says("`nowhere`").says("└── report");
}

#[test]
fn a_ring_of_ten_thousand_modules_stays_readable() {
    const COUNT: usize = 10_000;
    let project = Project::new(&[("src/main.pyxc", "import m0\n")]);
    (0..COUNT).for_each(|at| project.write(&format!("src/m{at}.pyxc"), format!("import m{}\n", (at + 1) % COUNT)));
    let tree = graph(&project, &[]);
    assert!(tree.ends_with("m0 (cycle)\n") && tree.lines().all(|line| line.chars().count() < 100));
    assert_eq!(tree.matches("└── ").count(), COUNT + 1);
    assert_eq!(graph(&project, &["--why", "m9999", "--format", "dot"]).matches(" -> ").count(), COUNT);
}

#[test]
fn timings_cover_every_module_and_phase() {
    let project = Project::new(&[("src/main.pyxc", &format!("import shape\n{MAIN}")), ("src/shape.pyxc", "")]);
    project.pyxc(&["build", "--timings", "-j2"]).success().says("build/timings.html");
    let (page, trace) = (project.read("build/timings.html"), project.read("build/timings.json"));
    let trace: Value = serde_json::from_str(&trace).unwrap();
    let modules = ["check", "lower", "compile"].into_iter().flat_map(|phase| [(phase, "main"), (phase, "shape")]);
    for (phase, subject) in modules.chain([("link", "app")]) {
        let is_it = |event: &&Value| event["cat"] == phase && event["name"] == subject && event["ph"] == "X";
        let event = trace["traceEvents"].as_array().unwrap().iter().find(is_it).expect(phase);
        assert!(page.contains(&format!("title=\"{phase} {subject}: ")), "{phase} {subject}");
        assert!(page.contains(&format!("<h3>worker {}</h3>", event["tid"])));
    }
    assert!(page.contains("<tr><th>shape<td>") && !page.contains("src=") && !page.contains("href="));

    project.pyxc(&["build", "--timings"]).success();
    assert!(project.read("build/timings.html").contains("No module was built again"));
    project.pyxc(&["clean"]).success();
    assert!(!project.path("build").exists());
}

#[test]
fn names_stay_text() {
    let name = r#"<script>"x" & 'y'\"#;
    let project = Project::empty();
    project.write(
        &format!("{name}/pyxc.toml"),
        format!("{MANIFEST}entry = '''{name}.pyxc'''\n[c]\nsources = [\"*.c\"]\n"),
    );
    project.write(&format!("{name}/{name}.pyxc"), MAIN);
    project.write(&format!("{name}/{name}.c"), "int unused;\n");
    project.pyxc(&["build", "--timings", "--manifest-path", name]).success();
    let page = project.read(&format!("{name}/build/timings.html"));
    assert_eq!(page.matches("<script>").count(), 1, "only the page's own");
    assert!(page.matches("&lt;script&gt;&quot;x&quot; &amp; ").count() > 2, "{page}");

    project.write(&format!("{name}/{name}.pyxc"), r#"import "a\"b\\.h""#);
    let dot = graph(&project, &["--format", "dot", "--manifest-path", name]);
    assert!(dot.contains(r#" -> "<a\"b\\.h>";"#), "{dot}");
}
