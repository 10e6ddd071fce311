//! A git dependency is a stranger's: nothing in its repository may run during a build, or lead out of that repository.

use std::os::unix::fs::symlink;

use crate::World;
use crate::support::Run;

/// Builds against a new commit of `json` with `rest` at the end of its manifest.
fn build_with(world: &World, rest: &str) -> Run {
    world.package("json", "11", rest);
    world.commit("json");
    world.remove("pyxc.lock");
    world.pyxc(&["build"])
}

#[test]
fn names_urls_and_references_cannot_become_options() {
    let world = World::with_repository();
    let (marker, url) = (world.path("ran").display().to_string(), world.url("json"));
    let rows = [
        (format!("a = {{ git = '--upload-pack=touch {marker}' }}"), "take it for an option"),
        (format!("a = {{ git = 'ssh://-oProxyCommand=touch {marker}/x' }}"), "take it for an option"),
        (format!("a = {{ git = 'ext::touch {marker}' }}"), "makes git run a command"),
        (format!("a = {{ git = '{url}', rev = '--output={marker}' }}"), "is not the name of a branch"),
        (format!("a = {{ git = '{url}', branch = 'main:../../x' }}"), "is not the name of a branch"),
        (format!("a = {{ git = \"{url}\\n\" }}"), "control character"),
        (format!("'{marker}' = {{ git = '{url}' }}"), "cannot be the name of a dependency"),
        ("a = { git = './brought-along.git' }".to_owned(), "a repository on this machine"),
    ];
    for (entry, words) in rows {
        build_with(&world, &format!("[dependencies]\n{entry}")).exits(1).says(words);
    }
    assert!(!world.path("ran").exists());
}

#[test]
fn a_repository_from_afar_cannot_name_one_on_this_machine() {
    let world = World::with_repository();
    world.configure_git(&format!("[url \"{}\"]\ninsteadOf = https://localhost/json", world.url("json")));
    world.depend("json = { git = \"https://localhost/json\" }");
    let entry = format!("[dependencies]\nprivate = {{ git = '{}' }}", world.url("private"));
    build_with(&world, &entry).exits(1).says("a repository on this machine");
}

#[test]
fn paths_stay_in_the_repository() {
    let world = World::with_repository();
    world.package("private", "1", "");
    let private = world.root.with_file_name("private").display().to_string();
    for rest in [
        format!("sources = ['{private}/src']"),
        "sources = ['src/../..']".to_owned(),
        format!("[dependencies]\nprivate = {{ path = '{private}' }}"),
        format!("[c]\nsources = ['{private}/*.c']"),
        "[c]\nsources = ['../*.c']".to_owned(),
        "[c]\nsources = ['**/../*.c']".to_owned(),
        "[c]\nsources = ['.*/*.c']".to_owned(),
    ] {
        build_with(&world, &rest).exits(1).says("leads out of the dependency's repository");
    }
    world.package("json/parts/inner", "1", "");
    build_with(&world, "[dependencies]\ninner = { path = 'parts/inner' }").success();
}

#[test]
fn links_work_within_the_repository_and_not_beyond() {
    let world = World::with_repository();
    world.write("../private.pyxc", "the password is $wordfish\n");
    symlink(world.root.with_file_name("private.pyxc"), world.path("../json/src/outward.pyxc")).unwrap();
    symlink("src", world.path("../json/code")).unwrap();
    build_with(&world, "sources = ['code']").success();
    world.replace("src/main.pyxc", "import json", "import json\nimport json.outward");
    world.pyxc(&["build"]).exits(1).says("outward").never_says("wordfish");
}

#[test]
fn no_filter_or_hook_runs() {
    let world = World::with_repository();
    world.write("../json/.gitattributes", "* filter=mine\n");
    world.commit("json");
    let touch = format!("touch {}", world.path("ran").display());
    world.script("../hooks/post-index-change", &touch);
    let hooks = world.path("../hooks");
    world.configure_git(&format!("[filter \"mine\"]\nsmudge = {touch}\n[core]\nhooksPath = {}", hooks.display()));
    world.pyxc(&["run"]).exits(11);
    assert!(!world.path("ran").exists());
}

#[test]
fn settings_that_could_run_code_are_refused() {
    let world = World::with_repository();
    let c_flags = [
        "-fplugin=./x.so",
        "-B.",
        "-specs=x",
        "@x",
        "-wrapper",
        "-Wp,-MD,x",
        "-Wa,-a=x",
        "-o",
        "-I@x",
        "-D@x",
        "-O2 -B.",
    ];
    let link_flags =
        ["-fuse-ld=./x", "-Wl,--plugin=x", "-Wl,-rpath,a,-plugin,x", "-Wl,-Map=x", "-Xlinker", "-Tx", "-Wl,@x", "x.o"];
    let others = ["@x", "--define-variable=a=b", "mine.pc", "./mine", "zlib mine.pc", "@x"];
    let rest = format!(
        "[c]\nflags = {c_flags:?}\ndefines = {:?}\n[link]\nflags = {link_flags:?}\npkg-config = {:?}\nlibraries = {:?}",
        &others[..1],
        &others[1..5],
        &others[5..]
    );
    let build = build_with(&world, &rest).exits(1).says("trust-flags = true");
    assert_eq!(build.stderr.matches("may not use the").count(), c_flags.len() + link_flags.len() + others.len());

    let ordinary = "[c]\nflags = ['-O2', '-std=c11', '-Wno-unused', '-fno-strict-aliasing', '-DA=1', '-msse4.2']\n\
        defines = ['B', 'C(x)=x + 1']\n[link]\nflags = ['-pthread', '-Wl,-z,now,--as-needed']\nlibraries = ['m']";
    build_with(&world, ordinary).success();
}

#[test]
fn only_the_root_manifest_can_waive_the_allow_list() {
    let world = World::with_repository();
    world.package("text", "1", "[c]\nflags = ['-fverbose-asm']");
    world.commit("text");
    let text = format!("text = {{ git = '{}', trust-flags = true }}", world.url("text"));
    world.depend("json = { git = '../json', trust-flags = true }");
    build_with(&world, &format!("[dependencies]\n{text}")).exits(1).says("`text` may not use the C flag");
    world.depend(&format!("json = {{ git = '../json' }}\n{text}"));
    world.pyxc(&["build"]).success();
}
