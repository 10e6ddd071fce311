//! A commit and its files are the same whatever the repository's hash and the user's settings.

use std::os::unix::fs::symlink;

use crate::World;
use crate::support::run;

impl World {
    /// Runs the app afresh, and then from its lock file: with nothing cached, and with no network.
    #[track_caller]
    fn assert_locks(&self, keys: &str, value: i32) {
        self.depend(&format!("json = {{ git = '{}'{keys} }}", self.url("json")));
        self.pyxc(&["run"]).exits(value);
        self.remove("../cache");
        self.pyxc(&["run", "--locked"]).exits(value);
        self.pyxc(&["run", "--locked", "--offline"]).exits(value);
    }
}

#[test]
fn either_hash_is_fetched_whatever_the_users_default() {
    for (theirs, default) in [("sha256", "sha1"), ("sha1", "sha256")] {
        let world = World::new();
        world.package("json", "11", "");
        world.git("json", &["init", &format!("--object-format={theirs}")]);
        let first = world.commit("json");
        world.release("12");
        world.configure_git(&format!("[init]\ndefaultObjectFormat = {default}"));
        world.assert_locks("", 12);
        for digits in [&first, &first[..40], &first[..7]] {
            world.assert_locks(&format!(", rev = '{digits}'"), 11);
        }
        assert!(world.read("pyxc.lock").contains(&format!("commit = \"{first}\"")));
    }
}

#[test]
fn a_rev_may_be_a_tags_id_or_a_name_of_digits() {
    let world = World::with_repository();
    let first = world.git("json", &["rev-parse", "HEAD"]);
    world.git("json", &["tag", "--annotate", "--message", "One", "v1"]);
    world.git("json", &["tag", "20240101"]);
    let tag = world.git("json", &["rev-parse", "v1"]);
    world.release("12");
    // A name cannot capture the id that it imitates.
    world.git("json", &["tag", &first[..9]]);
    world.assert_locks(&format!(", tag = '{}'", &first[..9]), 12);
    for rev in [&tag, &tag[..9], &first[..9], "20240101"] {
        world.assert_locks(&format!(", rev = '{rev}'"), 11);
    }
    world.git("json", &["tag", "--force", "20240101"]);
    world.remove("../cache");
    world.pyxc(&["run", "--locked"]).exits(11);
    world.pyxc(&["update"]).success();
    world.pyxc(&["run"]).exits(12);
}

#[test]
fn a_lock_cannot_move_a_rev_to_another_commit() {
    let world = World::with_repository();
    let (first, second) = (world.git("json", &["rev-parse", "HEAD"]), world.release("12"));
    world.pyxc(&["run"]).exits(12);
    world.depend(&format!("json = {{ git = '../json', rev = '{}' }}", &first[..9]));
    world.pyxc(&["run"]).exits(11);
    world.replace("pyxc.lock", &first, &second);
    world.pyxc(&["run", "--locked"]).exits(1).says("`--locked` forbids");
    world.pyxc(&["run", "--offline"]).exits(11);
}

#[test]
fn the_files_do_not_depend_on_checkout_settings() {
    let world = World::with_repository();
    world.write("../json/.gitattributes", "* text eol=crlf ident\n");
    world.write("../json/src/Real.pyxc", "export def value() -> int: return 12\n");
    world.write("../json/src/real.pyxc", "# $Id$\nexport def value() -> int: return 13\n");
    world.remove("../json/src/__init__.pyxc");
    symlink("real.pyxc", world.path("../json/src/__init__.pyxc")).unwrap();
    world.commit("json");
    world.configure_git("[core]\nsymlinks = false\nautocrlf = true\nignoreCase = true\nsparseCheckout = true");
    world.pyxc(&["run"]).exits(13);
    let fetched = run(world.tool("find").args(["../cache", "-name", "real.pyxc", "-exec", "cat", "{}", ";"]));
    assert_eq!(fetched.stdout, world.read("../json/src/real.pyxc"));
}

#[test]
fn a_server_without_shallow_fetches_serves_in_any_language() {
    let world = World::with_repository();
    let refuse = "echo 'Schwerwiegend: keine flachen Klone' >&2; exit 128";
    let path = world.path_with_git(&format!("case \"$*\" in *--depth*) {refuse};; esac\nreal_git \"$@\""));
    run(world.command(&["run"]).env("PATH", path)).exits(11);
}
