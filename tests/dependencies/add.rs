//! `pyxc add`.

use crate::World;
use crate::support::{MANIFEST, run};

#[test]
fn comments_layout_and_line_ends_are_kept() {
    let world = World::new();
    world.package("json", "11", "");
    world.package("text", "12", "");
    let rows = [
        (
            "# Mine.\n[project]\nname   = 'app'  # why\n# version = \"2\"\n",
            "# Mine.\n[project]\nname   = 'app'  # why\n# version = \"2\"\n\n[dependencies]\njson = { path = \"../json\" }\n",
        ),
        (
            "\u{feff}[dependencies]\r\n# Words.\r\ntext={path='../text'}\r\n\r\n[project]\r\nname = 'app'\r\n",
            "\u{feff}[dependencies]\r\n# Words.\r\ntext={path='../text'}\r\njson = { path = \"../json\" }\r\n\r\n[project]\r\nname = 'app'\r\n",
        ),
        (
            "project.name = 'app'\n[dependencies]\n# Above.\njson = { git = 'old', tag = 'v1', trust-flags = true } # Beside.\n",
            "project.name = 'app'\n[dependencies]\n# Above.\njson = { path = \"../json\" } # Beside.\n",
        ),
        (
            "project.name = 'app'\n[dependencies.json]\n# Above.\npath = 'old' # Beside.\n",
            "project.name = 'app'\n[dependencies.json]\n# Above.\npath = \"../json\" # Beside.\n",
        ),
    ];
    for (before, after) in rows {
        world.write("pyxc.toml", before);
        // The path is typed from where the user stands.
        run(world.command(&["add", "json", "--path", "../../json"]).current_dir(world.path("src"))).success();
        assert_eq!(world.read("pyxc.toml"), after);
    }
    world.pyxc(&["run"]).exits(11);
}

#[test]
fn a_git_dependency_is_named_and_locked_at_once() {
    let world = World::with_repository();
    world.git("json", &["tag", "v1"]);
    world.release("12");
    world.depend("");
    world.pyxc(&["add", "--git", &world.url("json"), "--tag", "v1"]).success();
    assert!(world.read("pyxc.toml").contains(&format!("json = {{ git = \"{}\", tag = \"v1\" }}", world.url("json"))));
    world.pyxc(&["run", "--locked", "--offline"]).exits(11);
}

#[test]
fn a_failure_leaves_the_manifest_as_it_was() {
    let world = World::new();
    world.package("json", "11", "[dependencies]\ntext = { path = \"../absent\" }");
    world.commit("json");
    world.pyxc(&["add", "--path", "../absent"]).exits(1).says("cannot find the folder");
    world.pyxc(&["add", "yaml", "--path", "../json"]).exits(1).says("is named `json`, not `yaml`");
    world.pyxc(&["add", "--path", "../json"]).exits(1).says("there is no folder `../absent`");
    world.pyxc(&["add", "--git", "../json", "--branch", "absent"]).exits(1).says("cannot fetch");
    world.pyxc(&["add", "--git=--upload-pack=false"]).exits(1).says("take it for an option");
    world.pyxc(&["add", "--path", "."]).exits(1).says("itself");
    world.pyxc(&["add", "json"]).exits(2);
    world.pyxc(&["add", "--path", "../json", "--tag", "v1"]).exits(2);
    assert_eq!(world.read("pyxc.toml"), MANIFEST);
    assert!(!world.path("pyxc.lock").exists());
}
