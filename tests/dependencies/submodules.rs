//! Submodules, and the warnings for whatever else a checkout lacks.

use std::os::unix::fs::symlink;

use crate::World;

const VALUE: &str = "export def value() -> int: return 12\n";

impl World {
    /// Commits `../parent` with `commit` of `url` as its submodule at `path`. `url` may end with further settings.
    fn add_submodule(&self, parent: &str, path: &str, url: &str, commit: &str) -> String {
        let modules = format!("../{parent}/.gitmodules");
        let before = std::fs::read_to_string(self.path(&modules)).unwrap_or_default();
        self.write(&modules, format!("{before}[submodule \"{path}\"]\npath = {path}\nurl = {url}\n"));
        std::fs::create_dir_all(self.path(&format!("../{parent}/{path}"))).unwrap();
        self.git(parent, &["init"]);
        self.git(parent, &["update-index", "--add", "--cacheinfo", &format!("160000,{commit},{path}")]);
        self.commit(parent)
    }

    /// `json` takes its value, 12, from the repository `inner`, which has since moved on. Gives that commit.
    fn with_inner(module: &str) -> (Self, String) {
        let world = Self::with_repository();
        world.write("../json/src/__init__.pyxc", format!("export from {module} import value\n"));
        world.write("../inner/real.pyxc", VALUE);
        let commit = world.commit("inner");
        world.write("../inner/real.pyxc", VALUE.replace("12", "13"));
        world.commit("inner");
        (world, commit)
    }

    /// Makes `json` a repository from afar, at `prefix` and its name, as are those beside it.
    fn move_afar(&self, prefix: &str) {
        self.configure_git(&format!("[url \"{}/\"]\ninsteadOf = {prefix}", self.root.parent().unwrap().display()));
        self.depend(&format!("json = {{ git = '{prefix}json' }}"));
    }
}

#[test]
fn nested_submodules_come_at_their_commits_by_relative_urls() {
    let (world, inner) = World::with_inner("middle.inner.real");
    let middle = world.add_submodule("group/middle", "inner", "./../../inner", &inner);
    world.add_submodule("json", "src/middle", "../group/middle/", &middle);
    world.add_submodule("json", "unwanted", "../absent\nupdate = none", &middle);
    world.pyxc(&["run"]).exits(12).never_says("warning");
    // As with a server that gives no commit by its id.
    world.configure_git("[protocol]\nversion = 0");
    for prefix in ["https://localhost/team/", "git@localhost:", "git@[::1]:/team/"] {
        world.move_afar(prefix);
        world.pyxc(&["run"]).exits(12).never_says("warning");
    }
    world.remove("build");
    world.pyxc(&["run", "--offline"]).exits(12);
}

#[test]
fn a_submodule_that_cannot_be_fetched_draws_a_warning_until_it_can() {
    let (world, inner) = World::with_inner("linked");
    symlink("inner/real.pyxc", world.path("../json/src/linked.pyxc")).unwrap();
    world.add_submodule("json", "src/inner", &world.url("later"), &inner);
    for options in [&["build"][..], &["build"], &["build", "--offline"]] {
        world.pyxc(options).exits(1).says("`json` lacks its submodule `src/inner`").says("failed with 1 error");
    }
    std::fs::rename(world.path("../inner"), world.path("../later")).unwrap();
    world.pyxc(&["run"]).exits(12).never_says("warning");
}

#[test]
fn submodules_keep_to_the_limits_of_their_repository() {
    let (world, inner) = World::with_inner("inner.real");
    let touch = format!("touch {}", world.path("ran").display());
    world.write("../private.pyxc", VALUE);
    symlink(world.root.with_file_name("private.pyxc"), world.path("../inner/outward.pyxc")).unwrap();
    world.write("../inner/.gitattributes", "* filter=mine\n");
    let with_link = world.commit("inner");
    let refused = [
        (world.url("inner"), "a repository on this machine"),
        (world.path("../inner").display().to_string(), "a repository on this machine"),
        ("files/brought-along.git".to_owned(), "a repository on this machine"),
        ("../../../inner".to_owned(), "climbs out of"),
        (format!("--upload-pack={touch}"), "take it for an option"),
        (format!("ext::{touch}"), "makes git run a command"),
    ];
    for (number, (url, _)) in refused.iter().enumerate() {
        world.add_submodule("json", &format!("refused{number}"), url, &inner);
    }
    world.add_submodule("json", "src/inner", &format!("../inner\nupdate = !{touch}"), &with_link);
    world.move_afar("https://localhost/team/");
    world.configure_git(&format!("[filter \"mine\"]\nsmudge = {touch}"));
    let result = world.pyxc(&["run"]).exits(13).says("lacks 1 symbolic link: `src/inner/outward.pyxc`");
    for (number, (_, reason)) in refused.iter().enumerate() {
        let warning = result.stderr.split("warning:").find(|text| text.contains(&format!("`refused{number}`")));
        assert!(warning.is_some_and(|text| text.contains(reason)), "{number}: {}", result.stderr);
    }
    assert!(!world.path("ran").exists());
}

#[test]
fn a_package_in_a_submodule_from_afar_has_that_repositorys_limits() {
    let world = World::with_repository();
    world.move_afar("https://localhost/team/");
    world.depend("json = { git = '../json' }");
    let rest = format!("[c]\nflags = ['-B.']\n[dependencies]\nprivate = {{ git = '{}' }}", world.url("private"));
    world.package("text", "1", &rest);
    world.package("json", "11", "[dependencies]\ntext = { path = 'text' }");
    world.add_submodule("json", "text", "https://localhost/team/text", &world.commit("text"));
    world.pyxc(&["build"]).exits(1).says("a repository on this machine").says("may not use the C flag");
}

#[test]
fn every_build_tells_of_lfs_pointers_dropped_links_and_undeclared_submodules() {
    let world = World::with_repository();
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 12345\n", "0".repeat(64));
    world.write("../json/data/table.bin", pointer);
    symlink("nowhere", world.path("../json/dangling")).unwrap();
    world.add_submodule("json", "undeclared", "../absent", &"1".repeat(40));
    world.remove("../json/.gitmodules");
    world.commit("json");
    // The third has nothing to do.
    for arguments in [&["update"][..], &["build", "--deny-warnings"], &["build", "--deny-warnings"]] {
        let result = world.pyxc(arguments).success().says("has 1 Git LFS pointer: `data/table.bin`");
        result.says("lacks 1 symbolic link: `dangling`").says("gives no URL").says("pyxc.toml:4:");
    }
}
