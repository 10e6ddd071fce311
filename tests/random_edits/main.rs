//! After any history of edits, a build gives the diagnostics and the bytes of a build with an empty cache.
//!
//! Each step is built three ways: once from nothing, once by a one-shot build that has seen the whole history, and
//! once by a resident watcher. `EDIT_STEPS` and `EDIT_SEED` choose a longer or another run.

mod model;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use fastrand::Rng;
use model::Model;
use serde_json::Value;
use support::{Project, setting};

type Files = BTreeMap<String, String>;

#[derive(Debug, PartialEq)]
struct Result {
    diagnostics: Vec<Value>,
    /// `None` if the build failed.
    executable: Option<blake3::Hash>,
}

fn result(project: &Project, diagnostics: Vec<Value>, finished: &Value) -> Result {
    let hash = || blake3::hash(&std::fs::read(project.path("build/dev/app")).unwrap());
    Result { diagnostics, executable: (finished["ok"] == true).then(hash) }
}

fn build(project: &Project, options: &[&str]) -> Result {
    let built = project.build(options);
    result(project, built.events("diagnostic"), &built.finished())
}

fn update(project: &Project, old: &Files, new: &Files, by_rename: bool) {
    for path in old.keys().filter(|path| !new.contains_key(*path)).map(|path| project.path(path)) {
        std::fs::remove_file(&path).unwrap();
        // Empty folders go too, since an error may depend on whether one exists.
        path.ancestors().skip(1).take_while(|folder| std::fs::remove_dir(folder).is_ok()).count();
    }
    for (path, text) in new.iter().filter(|(path, text)| old.get(*path) != Some(text)) {
        if by_rename && old.contains_key(path) {
            project.write("../draft", text);
            std::fs::rename(project.path("../draft"), project.path(path)).unwrap();
        } else {
            project.write(path, text);
        }
    }
}

struct Watcher {
    project: Project,
    process: Child,
    /// The diagnostics and the last line of each build.
    builds: Receiver<(Vec<Value>, Value)>,
    latest: Option<(Vec<Value>, Value)>,
}

impl Watcher {
    fn start(project: Project) -> Self {
        let mut process =
            project.command(&["watch", "--message-format", "json"]).stdout(Stdio::piped()).spawn().unwrap();
        let ((sender, builds), stdout) = (channel(), BufReader::new(process.stdout.take().unwrap()));
        std::thread::spawn(move || {
            let mut diagnostics = Vec::new();
            for event in stdout.lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap()) {
                match event["event"].as_str() {
                    Some("diagnostic") => diagnostics.push(event),
                    Some("finished") => _ = sender.send((std::mem::take(&mut diagnostics), event)),
                    _ => {}
                }
            }
        });
        Self { project, process, builds, latest: None }
    }

    /// An edit may take it several builds, or none.
    fn settle_on(&mut self, expected: &Result) -> Option<Result> {
        loop {
            self.latest = self.builds.try_iter().last().or(self.latest.take());
            let now = self
                .latest
                .as_ref()
                .map(|(diagnostics, finished)| result(&self.project, diagnostics.clone(), finished));
            if now.as_ref() == Some(expected) {
                return now;
            }
            let Ok(next) = self.builds.recv_timeout(Duration::from_secs(60)) else { return now };
            self.latest = Some(next);
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn follow_a_history(seed: u64, settings: &str) {
    let seed = 4 * setting("EDIT_SEED", 0) + seed;
    let manifest = format!("[project]\nname = \"app\"\nsources = [\"src\", \"lib\"]\n{settings}");
    let create = |files: &Files| {
        let project = Project::new(&[("pyxc.toml", &manifest)]);
        update(&project, &Files::new(), files, false);
        project
    };
    let mut rng = Rng::with_seed(seed);
    let mut model = Model::new(&mut rng);
    let (mut last_good, mut files) = (model.clone(), model.files());
    let (one_shot, mut watcher) = (create(&files), Watcher::start(create(&files)));
    let (steps, mut failures) = (setting("EDIT_STEPS", 15), 0);
    for step in 0..steps {
        let expected = build(&create(&files), &["-j1"]);
        assert_eq!(build(&one_shot, &[]), expected, "one-shot, seed {seed}, step {step}\n{files:#?}");
        assert_eq!(
            watcher.settle_on(&expected).as_ref(),
            Some(&expected),
            "watcher, seed {seed}, step {step}\n{files:#?}"
        );
        match expected.executable {
            Some(_) => last_good = model.clone(),
            None => failures += 1,
        }
        if expected.executable.is_none() && rng.usize(..3) > 0 {
            model = last_good.clone();
        }
        while model.files() == files || rng.usize(..4) == 0 {
            model.edit(&mut rng);
        }
        let (old, by_rename) = (std::mem::replace(&mut files, model.files()), rng.bool());
        [&one_shot, &watcher.project].into_iter().for_each(|project| update(project, &old, &files, by_rename));
    }
    println!("seed {seed}: {steps} steps, of which {failures} had errors");
    assert!(failures < steps * 3 / 4, "too few builds succeeded to prove much");
}

#[test]
fn with_cranelift_and_the_built_in_linker() {
    follow_a_history(0, "");
}

#[test]
fn with_llvm_and_the_driver() {
    follow_a_history(1, "[profile.dev]\nbackend = \"llvm\"\n[link]\nlinker = \"cc\"\n");
}

#[test]
fn with_inlining() {
    follow_a_history(2, "[profile.dev]\nopt-level = 2\n");
}

#[test]
fn with_debug_information() {
    follow_a_history(3, "[profile.dev]\ndebug = true\n");
}
