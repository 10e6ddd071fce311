//! Runs the real binary in a temporary folder with a cache of its own.

#![allow(dead_code, reason = "each test binary uses its own part of this")]

pub mod case;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const PYXC: &str = env!("CARGO_BIN_EXE_pyxc");
pub const MANIFEST: &str = "[project]\nname = \"app\"\n";

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(path)
}

/// A number from the environment, which makes a random test longer or different.
pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

pub fn copy_tree(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    run(Command::new("cp").arg("-RP").arg("--no-preserve=mode").arg(from.join(".")).arg(to)).success();
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

/// A scratch folder that holds `app/`, where commands run, and `cache/`.
pub struct Project {
    scratch: TempDir,
    pub root: PathBuf,
    pub cache: PathBuf,
}

impl Project {
    /// An empty folder, without a manifest.
    pub fn empty() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        fs::create_dir(base.join("app")).unwrap();
        Self { scratch, root: base.join("app"), cache: base.join("cache") }
    }

    /// A project named `app` with these files, which may replace the manifest.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self::empty();
        project.write("pyxc.toml", MANIFEST);
        for (path, text) in files {
            project.write(path, text);
        }
        project
    }

    pub fn copy_of(name: &str) -> Self {
        let project = Self::empty();
        copy_tree(&fixture(name), &project.root);
        project
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        write(&self.path(path), contents);
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} does not contain {old:?}");
        self.write(path, text.replace(old, new));
    }

    /// Any program, set up to run in the project and untouched by the user's own settings.
    pub fn tool(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PYXC_")) {
            command.env_remove(name);
        }
        for name in ["CC", "CFLAGS", "LDFLAGS", "MAKEFLAGS", "MFLAGS", "CARGO_MAKEFLAGS", "CLICOLOR_FORCE", "NO_COLOR"]
        {
            command.env_remove(name);
        }
        command.env("PYXC_CACHE_DIR", &self.cache).env("XDG_CONFIG_HOME", self.scratch.path().join("config"));
        command.current_dir(&self.root).stdin(Stdio::null());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.tool(PYXC);
        command.args(arguments);
        command
    }

    /// Runs `program` so that it fails at a bad access, or if it loses memory.
    pub fn valgrind(&self, program: impl AsRef<OsStr>) -> Command {
        let mut valgrind = self.tool("valgrind");
        valgrind.args(["-q", "--error-exitcode=99", "--leak-check=full", "--errors-for-leak-kinds=definite,indirect"]);
        valgrind.arg(program);
        valgrind
    }

    pub fn gdb(&self, program: &str, commands: &[&str]) -> Run {
        let mut gdb = self.tool("gdb");
        gdb.args(["-batch", "-nx", "-iex", "set debuginfod enabled off", "-iex", "add-auto-load-safe-path ."]);
        run(gdb.args(commands.iter().flat_map(|command| ["-ex", command])).arg(program)).success()
    }

    pub fn pyxc(&self, arguments: &[&str]) -> Run {
        run(&mut self.command(arguments))
    }

    /// `pyxc build` with JSON messages.
    pub fn build(&self, options: &[&str]) -> Run {
        run(self.command(&["build", "--message-format", "json"]).args(options))
    }

    /// What the development build of `app` prints.
    #[track_caller]
    pub fn output(&self) -> String {
        run(&mut self.tool(self.path("build/dev/app"))).success().stdout
    }
}

#[derive(Debug)]
pub struct Run {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

#[track_caller]
pub fn run(command: &mut Command) -> Run {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Run { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

impl Run {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    /// Asserts that either stream holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.mentions(text), "expected {text:?} in:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.mentions(text), "did not expect {text:?} in:\n{}{}", self.stdout, self.stderr);
        self
    }

    fn mentions(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    /// The JSON messages of one kind.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let events = self.stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        events.filter(|event| event["event"] == kind).collect()
    }

    /// The numbers of the source lines that gdb showed.
    pub fn lines_shown(&self) -> Vec<u32> {
        self.stdout.lines().filter_map(|line| line.split_once('\t')?.0.parse().ok()).collect()
    }

    #[track_caller]
    pub fn finished(&self) -> Value {
        self.events("finished").pop().unwrap_or_else(|| panic!("no `finished` message:\n{}", self.stderr))
    }

    /// Asserts a successful build that did exactly this much.
    #[track_caller]
    pub fn did(self, checked: u64, compiled: u64, linked: bool) -> Self {
        let this = self.success();
        let last = this.finished();
        let work = (last["checked"].as_u64(), last["compiled"].as_u64(), last["linked"].as_bool());
        assert_eq!(work, (Some(checked), Some(compiled), Some(linked)), "(checked, compiled, linked)");
        this
    }
}
