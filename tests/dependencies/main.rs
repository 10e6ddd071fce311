//! Packages that depend on each other, by path and through git repositories on this disk.

#[path = "../support/mod.rs"]
mod support;

mod add;
mod git;
mod hostile;
mod path;
mod revisions;
mod submodules;

use std::process::Command;

use support::{Project, Run, run};

/// An app whose exit status is `json.value()`, with room for packages and repositories beside it.
struct World(Project);

impl std::ops::Deref for World {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

impl World {
    fn new() -> Self {
        let world =
            Self(Project::new(&[("src/main.pyxc", "import json\ndef main() -> int:\n    return json.value()\n")]));
        world.write("../gitconfig", "[user]\nname = test\nemail = test@localhost\n[init]\ndefaultBranch = main\n");
        world
    }

    /// An app that follows the repository `../json`, whose value is 11.
    fn with_repository() -> Self {
        let world = Self::new();
        world.package("json", "11", "");
        world.commit("json");
        world.depend("json = { git = \"../json\" }");
        world
    }

    fn depend(&self, lines: &str) {
        self.write("pyxc.toml", format!("{}[dependencies]\n{lines}\n", support::MANIFEST));
    }

    /// Writes a package in `../folder`, named as the last part of that, with `rest` at the end of its manifest.
    fn package(&self, folder: &str, value: &str, rest: &str) {
        let name = folder.rsplit('/').next().unwrap();
        let import = value.split_once('.').map_or(String::new(), |(package, _)| format!("import {package}\n"));
        self.write(&format!("../{folder}/pyxc.toml"), format!("[project]\nname = \"{name}\"\n{rest}\n"));
        self.write(
            &format!("../{folder}/src/__init__.pyxc"),
            format!("{import}export def value() -> int:\n    return {value}\n"),
        );
    }

    /// Commits all of `../folder` and returns the commit's id.
    fn commit(&self, folder: &str) -> String {
        for arguments in [&["init"][..], &["add", "--all"], &["commit", "--quiet", "--allow-empty", "-m", "Change"]] {
            self.git(folder, arguments);
        }
        self.git(folder, &["rev-parse", "HEAD"])
    }

    fn release(&self, value: &str) -> String {
        self.package("json", value, "");
        self.commit("json")
    }

    fn git(&self, folder: &str, arguments: &[&str]) -> String {
        let mut git = self.isolated(self.tool("git"));
        run(git.current_dir(self.path("..").join(folder)).args(arguments)).success().stdout.trim().to_owned()
    }

    fn configure_git(&self, text: &str) {
        self.write("../gitconfig", self.read("../gitconfig") + text + "\n");
    }

    fn url(&self, folder: &str) -> String {
        format!("file://{}", self.root.with_file_name(folder).display())
    }

    fn command(&self, arguments: &[&str]) -> Command {
        self.isolated(self.0.command(arguments))
    }

    fn pyxc(&self, arguments: &[&str]) -> Run {
        run(&mut self.command(arguments))
    }

    /// Git reads this world's settings alone, and can reach no network whatever the URL.
    fn isolated(&self, mut command: Command) -> Command {
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"GIT_")) {
            command.env_remove(name);
        }
        command.env("GIT_CONFIG_GLOBAL", self.path("../gitconfig")).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("GIT_ALLOW_PROTOCOL", "file").env("LC_ALL", "C");
        command
    }

    fn remove(&self, path: &str) {
        run(self.tool("rm").args(["-r", "-f", path])).success();
    }

    /// Writes a shell script that can be run at once: a child makes it, so no other test's fork holds it open.
    fn script(&self, path: &str, text: &str) {
        self.write("../script", format!("#!/bin/sh\n{text}\n"));
        run(self.tool("install").args(["-D", "../script", path])).success();
    }

    /// A `PATH` on which `git` runs `script`, where `real_git` is the one that it hides.
    fn path_with_git(&self, script: &str) -> String {
        self.script("../bin/git", &format!("real_git() {{ PATH=${{PATH#*:}} git \"$@\"; }}\n{script}"));
        format!("{}:{}", self.path("../bin").display(), std::env::var("PATH").unwrap())
    }
}
