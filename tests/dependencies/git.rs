//! Fetching, the lock file, and recovery from whatever goes wrong on the way.

use std::process::Stdio;

use crate::World;
use crate::support::{copy_tree, fixture, run};

#[test]
fn tags_branches_and_revs_each_pick_their_commit() {
    let world = World::with_repository();
    world.git("json", &["tag", "--annotate", "--message", "One", "v1"]);
    let middle = world.release("12");
    world.release("13");
    // A branch and a tag of one name are different things.
    world.git("json", &["branch", "v1"]);
    world.release("14");
    let (full, short) = (format!(", rev = \"{middle}\""), format!(", rev = \"{}\"", &middle[..7]));
    for (reference, value) in [(", tag = \"v1\"", 11), (&full, 12), (", branch = \"v1\"", 13), (&short, 12), ("", 14)] {
        world.depend(&format!("json = {{ git = \"{}\"{reference} }}", world.url("json")));
        world.pyxc(&["run"]).exits(value);
    }
    world.depend("json = { git = \"../json\", tag = \"v2\" }");
    world.pyxc(&["build"]).exits(1).says("couldn't find remote ref refs/tags/v2").says("pyxc.toml:4:16");
    world.depend("json = { git = \"../json\", rev = \"0123456\" }");
    world.pyxc(&["build"]).exits(1).says("has no commit 0123456");
}

#[test]
fn the_lock_holds_until_an_update() {
    let world = World::with_repository();
    world.pyxc(&["run"]).exits(11).says("Fetching");
    let lock = world.read("pyxc.lock");
    let newer = world.release("12");

    // As on a teammate's machine, whose server gives no commit by its id.
    world.remove("../cache");
    world.configure_git("[protocol]\nversion = 0");
    world.pyxc(&["run", "--locked"]).exits(11);
    assert_eq!(world.read("pyxc.lock"), lock);

    world.pyxc(&["update"]).success().says(&format!("-> {}", &newer[..8]));
    world.pyxc(&["run"]).exits(12);
    world.pyxc(&["update"]).success().says("Unchanged");
    world.write("pyxc.lock", lock);
    world.pyxc(&["run"]).exits(11);
}

#[test]
fn an_update_by_name_moves_only_that_package() {
    let world = World::new();
    let needs_text = format!("[dependencies]\ntext = {{ git = \"{}\" }}", world.url("text"));
    let release = |own: u8, text: &str| {
        world.package("json", &format!("text.value() + {own}"), &needs_text);
        world.package("text", text, "");
        world.commit("json");
        world.commit("text");
    };
    release(1, "10");
    world.depend("json = { git = \"../json\" }");
    world.pyxc(&["run"]).exits(11);
    release(2, "20");
    world.pyxc(&["update", "txet"]).exits(1).says("did you mean `text`?");
    world.pyxc(&["update", "text"]).success();
    world.pyxc(&["run"]).exits(21);
}

#[test]
fn locked_refuses_any_change_to_the_lock() {
    let world = World::with_repository();
    world.pyxc(&["build", "--locked"]).exits(1).says("`--locked` forbids").never_says("Fetching");
    assert!(!world.path("pyxc.lock").exists());
    world.pyxc(&["build"]).success();
    let lock = world.read("pyxc.lock").replace('\n', "\r\n");
    world.write("pyxc.lock", &lock);
    world.pyxc(&["build", "--locked"]).success();
    for changed in ["json = { git = \"../json\", branch = \"main\" }", "json = { path = \"../json\" }"] {
        world.depend(changed);
        world.pyxc(&["build", "--locked"]).exits(1).says("`--locked` forbids");
        assert_eq!(world.read("pyxc.lock"), lock);
    }
    world.pyxc(&["build"]).success();
    assert!(!world.read("pyxc.lock").contains("json"));
}

#[test]
fn what_was_fetched_once_needs_no_git() {
    let world = World::with_repository();
    let path = world.path_with_git("touch \"$0.ran\"; exit 1");
    let without_git = |arguments| run(world.command(arguments).env("PATH", &path));
    without_git(&["build", "--offline"]).exits(1).says("`--offline` forbids");
    world.pyxc(&["build"]).success();
    world.remove("build");
    without_git(&["run"]).exits(11);
    world.remove("pyxc.lock");
    without_git(&["run", "--offline"]).exits(11);
    assert!(!world.path("../bin/git.ran").exists());
    run(world.command(&["update"]).env("PATH", world.path("src"))).exits(1).says("the `git` command is not installed");
}

#[test]
fn a_force_push_changes_nothing_until_an_update() {
    let world = World::with_repository();
    world.pyxc(&["run"]).exits(11);
    world.remove("../json/.git");
    world.release("12");
    world.remove("build");
    world.pyxc(&["run"]).exits(11);
    let elsewhere = run(world.command(&["build"]).env("PYXC_CACHE_DIR", world.path("../empty")));
    elsewhere.exits(1).says("has no commit").says("`pyxc update` moves on");
    world.pyxc(&["update"]).success();
    world.pyxc(&["run"]).exits(12);
}

#[test]
fn an_interrupted_fetch_or_checkout_is_redone() {
    for (step, damage) in [("fetch", "touch objects.git/shallow.lock"), ("read-tree", "rm -r files/src")] {
        let world = World::with_repository();
        let path = world
            .path_with_git(&format!("real_git \"$@\"\ncase \" $* \" in *\" {step} \"*) {damage}; kill -9 $PPID; esac"));
        assert_eq!(run(world.command(&["build"]).env("PATH", path)).status, None, "killed at {step}");
        world.pyxc(&["run"]).exits(11);
        assert_eq!(run(world.tool("find").args(["../cache", "-name", "partial-*"])).stdout, "");
    }
}

#[test]
fn a_damaged_checkout_is_fetched_again_and_a_copied_one_is_not() {
    let world = World::with_repository();
    world.pyxc(&["run"]).exits(11);
    for damage in [&["-exec", "sed", "-i", "s/11/99/", "{}", ";"][..], &["-delete"]] {
        run(world.tool("find").args(["../cache", "-name", "__init__.pyxc"]).args(damage)).success();
        world.pyxc(&["run"]).exits(11).says("Fetching");
    }
    copy_tree(&world.cache, &world.path("../restored"));
    run(world.command(&["run", "--offline"]).env("PYXC_CACHE_DIR", world.path("../restored"))).exits(11);
}

#[test]
fn builds_that_start_together_all_succeed() {
    let world = World::with_repository();
    let builds: Vec<_> = (0..6).map(|_| world.command(&["run"]).stderr(Stdio::piped()).spawn().unwrap()).collect();
    for build in builds {
        let output = build.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(11), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn the_users_url_rewrites_and_ssh_settings_apply() {
    let world = World::with_repository();
    world.configure_git(&format!("[url \"{}\"]\ninsteadOf = https://localhost/team/json.git", world.url("json")));
    world.depend("json = { git = \"https://localhost/team/json.git\" }");
    world.pyxc(&["run"]).exits(11);
    assert!(world.read("pyxc.lock").contains("git = \"https://localhost/team/json.git\""));

    // This stand-in for ssh runs the command here.
    world.configure_git(&format!("[core]\nsshCommand = {}\n[ssh]\nvariant = simple", world.path("../ssh").display()));
    world.depend(&format!("json = {{ git = \"git@localhost:{}\" }}", world.path("../json").display()));
    let over_ssh = || run(world.command(&["run"]).env("GIT_ALLOW_PROTOCOL", "ssh"));
    world.script("../ssh", "echo 'Permission denied (publickey).' >&2; exit 255");
    over_ssh().exits(1).says("Permission denied (publickey).");
    world.script("../ssh", "exec sh -c \"$2\"");
    over_ssh().exits(11);
}

#[test]
fn a_build_inside_a_git_hook_leaves_that_repository_alone() {
    let world = World::with_repository();
    world.commit("app");
    let mut build = world.command(&["run"]);
    run(build.env("GIT_DIR", world.path(".git")).env("GIT_INDEX_FILE", world.path(".git/index"))).exits(11);
    assert_eq!(world.git("app", &["status", "--porcelain", "--untracked-files=no"]), "");
}

#[test]
fn a_lock_that_cannot_be_read_is_kept_and_explained() {
    let world = World::with_repository();
    let short_commit = "version = 1\n[[package]]\nname = \"json\"\ngit = \"../json\"\ncommit = \"../..\"\n";
    for (lock, words) in [
        ("version = 2\nnew = 1\n", "a newer pyxc"),
        (short_commit, "40 hexadecimal"),
        ("<<<<<<< HEAD\n", "pyxc.lock:1:"),
    ] {
        world.write("pyxc.lock", lock);
        world.pyxc(&["build"]).exits(1).says(words).says("`pyxc update` writes this file anew");
        assert_eq!(world.read("pyxc.lock"), lock);
    }
    world.pyxc(&["update"]).success();
    world.pyxc(&["run", "--locked"]).exits(11);
}

/// Users commit these two files, so every later pyxc must open them. Add fixtures for new formats; never edit this one.
#[test]
fn a_manifest_and_lock_of_format_1_open() {
    let world = World::new();
    copy_tree(&fixture("stored/format_1"), &world.path(".."));
    world.git("json", &["init"]);
    world.git("json", &["add", "--all"]);
    // A fixed date gives the commit the id that the lock holds.
    let mut commit = world.isolated(world.tool("git"));
    let date = "2000-01-01T00:00:00Z";
    run(commit
        .args(["-C", "../json", "commit", "--message", "One"])
        .envs([("GIT_AUTHOR_DATE", date), ("GIT_COMMITTER_DATE", date)]))
    .success();
    world.git("json", &["tag", "v1"]);
    let lock = world.read("pyxc.lock");
    world.pyxc(&["run", "--locked"]).exits(11);
    world.remove("pyxc.lock");
    world.pyxc(&["build"]).success();
    assert_eq!(world.read("pyxc.lock"), lock);
}

#[test]
fn a_cache_that_takes_no_checkout_costs_only_time() {
    let world = World::with_repository();
    crate::support::write(&world.cache.join("pyxc-store/git"), "");
    world.write("../tmp/.keep", "");
    run(world.command(&["run"]).env("TMPDIR", world.path("../tmp"))).exits(11).says("cannot take git checkouts");
}
