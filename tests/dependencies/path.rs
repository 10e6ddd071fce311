//! Dependencies by path, and the rules that hold for every source.

use crate::World;

#[test]
fn a_dependency_brings_its_own_and_edits_to_them_count() {
    let world = World::new();
    world.package("json", "text.value() + 1", "[dependencies]\ntext = { path = \"../libs/text\" }");
    world.package("libs/text", "20", "");
    world.depend("json = { path = \"../json\" }");
    world.pyxc(&["run", "--locked", "--offline"]).exits(21);
    world.package("libs/text", "30", "");
    world.pyxc(&["run"]).exits(31);
    assert!(!world.path("pyxc.lock").exists(), "there is no commit to pin");

    world.replace("src/main.pyxc", "import json", "import json\nimport text");
    world.pyxc(&["build"]).exits(1).says("`text`");
}

#[test]
fn one_folder_by_two_paths_is_one_package_and_cycles_end() {
    let world = World::new();
    world.package("json", "text.value()", "[dependencies]\ntext = { path = \"../link\" }\napp = { path = \"../app\" }");
    world.package("text", "12", "[dependencies]\njson = { path = \"../json/\" }");
    std::os::unix::fs::symlink("text", world.path("../link")).unwrap();
    world.depend("json = { path = \"../json\" }\ntext = { path = \"../text\" }");
    world.pyxc(&["run"]).exits(12);
}

#[test]
fn two_sources_for_one_name_show_who_asked_for_each() {
    let world = World::new();
    world.package("json", "text.value()", "[dependencies]\ntext = { path = \"../old/text\" }");
    world.package("old/text", "1", "");
    world.package("text", "2", "");
    world.commit("text");
    for source in ["path", "git"] {
        world.depend(&format!("json = {{ path = \"../json\" }}\ntext = {{ {source} = \"../text\" }}"));
        let build = world.pyxc(&["build"]).exits(1).says("the package `text` has two sources");
        build.says("`json` asks for").says("json/pyxc.toml:4:17").says("`app` asks for").says(" pyxc.toml:5:");
    }
}

#[test]
fn the_key_must_be_the_packages_own_name() {
    let world = World::new();
    world.package("yaml", "11", "");
    world.depend("json = { path = \"../yaml\" }");
    world.pyxc(&["build"]).exits(1).says("the dependency `json` calls itself `yaml`");
    world.replace("../yaml/pyxc.toml", "yaml", "json");
    world.pyxc(&["run"]).exits(11);
}

#[test]
fn a_dependencys_programs_profiles_and_servers_are_ignored() {
    let world = World::new();
    let rest = "entry = \"absent\"\n[[bin]]\nname = \"absent\"\n[profile.dev]\ncpu = \"absent\"\n[remote]\ncache = \"nonsense\"";
    world.package("json", "11", rest);
    world.depend("json = { path = \"../json\" }");
    world.pyxc(&["run"]).exits(11).never_says("warning");
}

#[test]
fn a_dependency_compiled_for_one_project_is_cached_for_the_next() {
    let world = World::with_repository();
    world.pyxc(&["run"]).exits(11);
    world.write("../next/src/main.pyxc", "import json\ndef main() -> int:\n    return json.value() + 1\n");
    for source in ["git", "path"] {
        let manifest =
            format!("[project]\nname = \"by_{source}\"\n[dependencies]\njson = {{ {source} = \"../json\" }}\n");
        world.write("../next/pyxc.toml", manifest);
        let build =
            world.pyxc(&["build", "--message-format", "json", "--manifest-path", "../next"]).success().finished();
        assert_eq!((build["modules"].as_u64(), build["compiled"].as_u64()), (Some(2), Some(1)), "by {source}");
    }
}
