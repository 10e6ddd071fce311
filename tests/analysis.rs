//! What the front end keeps and tells: the whole tree, the facts about it, generics' own mistakes, and fixes.

mod support;

use serde_json::{Value, json};
use support::Project;

fn diagnostics(project: &Project) -> Vec<Value> {
    project.pyxc(&["check", "--message-format", "json"]).events("diagnostic")
}

#[test]
fn a_file_with_mistakes_still_has_a_tree_and_an_analysis() {
    let project = Project::copy_of("stages");
    for kind in ["syntax", "analysis"] {
        let shown = project.pyxc(&["--emit", kind, "broken.pyxc"]).says("expected a name");
        assert_eq!(shown.stdout, project.read(&format!("{kind}.txt")), "{kind}");
    }
}

#[test]
fn a_mistake_in_an_unused_generic_is_a_warning() {
    let project = Project::copy_of("diagnostics");
    assert_eq!(project.pyxc(&["generics.pyxc"]).success().stderr, project.read("generics.txt"));
}

#[test]
fn it_is_one_error_once_the_generic_is_used() {
    let generic = "export class Box[T]:\n    item: T\n    def get() -> T: return self.itme\n";
    let project = Project::new(&[("src/box.pyxc", generic), ("src/main.pyxc", "import box\ndef main(): Box[int]()\n")]);
    let found = || Vec::from_iter(diagnostics(&project).iter().map(|it| (it["severity"].clone(), it["line"].clone())));
    assert_eq!(found(), [(json!("warning"), json!(3))]);
    project.replace("src/main.pyxc", "()\n", "().get()\n");
    assert_eq!(found(), [(json!("error"), json!(3))]);
}

#[test]
fn an_unknown_name_in_an_unused_generic_is_an_error() {
    let project = Project::new(&[("src/main.pyxc", "export def f[T](x: T): print(x, missing)\ndef main(): pass\n")]);
    project.pyxc(&["check"]).exits(1).says("error: unknown variable `missing`").never_says("warning");
}

#[test]
fn a_range_may_cover_several_lines() {
    let project = Project::new(&[("src/main.pyxc", "def main():\n    var _n: int = (\"é\" ==\r\n        \"é\")\n")]);
    let found = &diagnostics(&project)[0];
    assert_eq!(["line", "column", "end_line", "end_column"].map(|key| found[key].as_u64()), [2, 19, 3, 13].map(Some));
    assert!(found["rendered"].as_str().unwrap().contains("3 | |         \"é\")"), "{found}");
}

fn apply(project: &Project, fix: &Value) {
    for edit in fix["edits"].as_array().unwrap().iter().rev() {
        let (path, number) = (edit["file"].as_str().unwrap(), |key: &str| edit[key].as_u64().unwrap() as usize - 1);
        let mut text = project.read(path);
        let offset = |line, column| {
            let start: usize = text.split_inclusive('\n').take(number(line)).map(str::len).sum();
            start + text[start..].chars().take(number(column)).map(char::len_utf8).sum::<usize>()
        };
        text.replace_range(offset("line", "column")..offset("end_line", "end_column"), edit["text"].as_str().unwrap());
        project.write(path, text);
    }
}

#[test]
fn each_fix_mends_its_mistake() {
    let main = "import shapes
enum Light: Red, Green
class Lamp:
    watts: int
    def double() -> int: return 2 * watts
def bump(p: ptr[int]): p[0]++
def main():
    var width = 3, lamp = Lamp()
    var small: int8 = width, none: ptr[int] = None, zero: ptr[int] = 0
    bump(width)
    if width & 4: print(\"é\", widht, lamp.wats, Light.Gren, Red, sqrt(4.0), shapes.aera(), hidden(), small)
    if not none: print(lamp.double(), zero == none, Square(sied=1).side, Square().side)
";
    let shapes =
        "export struct Square:\n    side: int\nexport def area() -> int: return 5\ndef hidden() -> int: return 6\n";
    for ending in ["\n", "\r\n"] {
        let project = Project::new(&[("src/main.pyxc", &main.replace('\n', ending)), ("src/shapes.pyxc", shapes)]);
        let mut applied = 0;
        while let Some(error) = diagnostics(&project).iter().find(|it| it["severity"] == "error") {
            applied += 1;
            assert!(applied < 20 && error["fixes"][0].is_object(), "{error}\n{}", project.read("src/main.pyxc"));
            apply(&project, &error["fixes"][0]);
        }
        assert_eq!(project.pyxc(&["run"]).success().stdout, "é 4 0 Light.Green Light.Red 2.0 5 6 3\n0 True 1 0\n");
        assert_eq!(project.read("src/main.pyxc").matches(ending).count(), main.lines().count() + 1);
    }
}

#[test]
fn fixes_upgrade_a_released_program() {
    let main = r#"from stdlib.stdio import printf
def count(names: List[ptr[int8]]) -> int: return len(names)
def twice(n: int) -> int: return 2 * n
def main():
    var s = "abc", names = ["a", "b"], x = 0
    var first: int8 = s[0]
    printf("%% %3d %ld\n", 5000000000, count(names))
    print(first, twice(x=4), x)
"#;
    let project = Project::new(&[("src/main.pyxc", main)]);
    for _ in 0..4 {
        apply(&project, &diagnostics(&project)[0]["fixes"][0]);
    }
    assert_eq!(project.pyxc(&["run"]).success().stdout, "% 5000000000 2\n97 8 4\n");
}

#[test]
fn a_conversion_that_drops_volatile_is_warned_of() {
    let main = "import \"flag.h\"\ndef main():\n    var _kept = addr(flag), _cast = ptr[int32](addr(flag))\n    var _lost: ptr[int32] = addr(flag)\n";
    let project = Project::new(&[("src/flag.h", "static volatile int flag;\n"), ("src/main.pyxc", main)]);
    assert_eq!(Vec::from_iter(diagnostics(&project).iter().map(|it| it["line"].as_u64())), [Some(4)]);
}
