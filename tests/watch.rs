//! `pyxc watch`, followed through its JSON messages. What it does on a terminal is in `terminal.rs`.

mod support;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{MetadataExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use support::{MANIFEST, Project, run};

const PATIENCE: Duration = Duration::from_secs(60);
/// Longer than the watcher waits for a file to come back. A busy machine can only hide a stray build.
const QUIET: Duration = Duration::from_millis(400);
const MAIN: &str = "import shape\n\ndef main() -> int:\n    print(value())\n    return 0\n";

fn value(number: usize) -> String {
    format!("export def value() -> int:\n    return {number}\n")
}

fn project() -> Project {
    Project::new(&[("src/main.pyxc", MAIN), ("src/shape.pyxc", &value(0))])
}

fn save_by_rename(project: &Project, path: &str, text: &str) {
    project.write(&format!("{path}.tmp"), text);
    fs::rename(project.path(&format!("{path}.tmp")), project.path(path)).unwrap();
}

fn save_by_moving_aside(project: &Project, path: &str, text: &str) {
    let backup = project.path(&format!("{path}~"));
    fs::rename(project.path(path), &backup).unwrap();
    project.write(path, text);
    fs::remove_file(backup).unwrap();
}

fn save_in_pieces(project: &Project, path: &str, text: &str) {
    let mut file = fs::File::create(project.path(path)).unwrap();
    text.as_bytes().chunks(8).for_each(|piece| file.write_all(piece).unwrap());
    drop(file);
    fs::set_permissions(project.path(path), fs::metadata(project.path(path)).unwrap().permissions()).unwrap();
}

const EDITORS: [fn(&Project, &str, &str); 3] = [save_by_rename, save_by_moving_aside, save_in_pieces];

struct Watch<'a> {
    project: &'a Project,
    process: Child,
    lines: Receiver<String>,
}

impl<'a> Watch<'a> {
    fn command(project: &Project, arguments: &[&str]) -> Command {
        let mut command = project.command(&["watch", "--message-format", "json"]);
        command.args(arguments).stdout(Stdio::piped());
        command
    }

    fn spawn(project: &'a Project, mut command: Command) -> Self {
        let mut process = command.spawn().unwrap();
        let (stdout, (sender, lines)) = (BufReader::new(process.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || stdout.lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { project, process, lines }
    }

    /// Returns after a first build that succeeded.
    #[track_caller]
    fn start(project: &'a Project, arguments: &[&str]) -> Self {
        let watch = Self::spawn(project, Self::command(project, arguments));
        assert_eq!(watch.finished()["ok"], true);
        watch
    }

    /// The next line that holds `text`.
    #[track_caller]
    fn line(&self, text: &str) -> String {
        let mut skipped = Vec::new();
        loop {
            match self.lines.recv_timeout(PATIENCE) {
                Ok(line) if line.contains(text) => return line,
                Ok(line) => skipped.push(line),
                Err(error) => panic!("no line with {text:?} ({error}) in {skipped:#?}"),
            }
        }
    }

    #[track_caller]
    fn finished(&self) -> Value {
        serde_json::from_str(&self.line(r#""event":"finished""#)).unwrap()
    }

    #[track_caller]
    fn fails_with(&self, text: &str) {
        self.line(text);
        assert_eq!(self.finished()["ok"], false);
    }

    /// Passes over builds of the states in between.
    #[track_caller]
    fn comes_to_print(&self, number: usize) {
        while self.finished()["ok"] != true || self.project.output() != format!("{number}\n") {}
    }

    #[track_caller]
    fn stays_quiet(&self) {
        assert_eq!(self.lines.recv_timeout(QUIET).ok(), None);
    }

    fn signal(&mut self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
        assert_eq!(self.process.wait().unwrap().signal(), Some(signal.as_raw()));
    }

    fn proc_files(&self, folder: &str) -> impl Iterator<Item = PathBuf> {
        fs::read_dir(format!("/proc/{}/{folder}", self.process.id())).unwrap().map(|entry| entry.unwrap().path())
    }

    fn watches(&self, folder: &Path) -> bool {
        let inode = format!(" ino:{:x} ", folder.metadata().unwrap().ino());
        self.proc_files("fdinfo").any(|path| fs::read_to_string(path).is_ok_and(|text| text.contains(&inode)))
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[test]
fn a_lone_save_gives_one_build_however_it_is_made() {
    let project = project();
    let watch = Watch::start(&project, &[]);
    for (number, save) in (1..).zip(EDITORS.iter().flat_map(|save| [save; 5])) {
        save(&project, "src/shape.pyxc", &value(number));
        let finished = watch.finished();
        assert_eq!((&finished["checked"], &finished["compiled"]), (&1.into(), &1.into()), "save {number}");
        assert_eq!(project.output(), format!("{number}\n"));
    }
    project.write("src/shape.pyxc", project.read("src/shape.pyxc"));
    assert_eq!(watch.finished()["linked"], false);
    watch.stays_quiet();
    run(project.tool("touch").args(["--no-create", "src/shape.pyxc"])).success();
    assert_eq!(watch.finished()["checked"], 0);
    watch.stays_quiet();
}

#[test]
fn the_manifest_is_followed_however_it_is_saved() {
    let project = project();
    let watch = Watch::start(&project, &[]);
    for (number, save) in EDITORS.iter().cycle().take(6).enumerate() {
        save(&project, "pyxc.toml", &MANIFEST.replace("app", &format!("app{number}")));
        assert_eq!(watch.finished()["ok"], true);
        assert!(project.path(&format!("build/dev/app{number}")).exists());
    }
    project.write("pyxc.toml", "[project]\nnaem = \"app\"\n");
    watch.fails_with("naem");
    fs::remove_file(project.path("pyxc.toml")).unwrap();
    watch.fails_with("pyxc.toml");
    project.write("other/main.pyxc", MAIN);
    project.write("other/shape.pyxc", value(7));
    project.write("pyxc.toml", format!("{MANIFEST}sources = [\"other\"]\n"));
    watch.comes_to_print(7);
    project.write("other/shape.pyxc", value(8));
    watch.comes_to_print(8);
}

#[test]
fn it_sleeps_though_it_writes_inside_a_source_root() {
    let manifest = format!("{MANIFEST}sources = [\".\"]\n");
    let project =
        Project::new(&[("pyxc.toml", &manifest), ("main.pyxc", MAIN), ("shape.pyxc", &value(1)), (".git/HEAD", "")]);
    let watch = Watch::start(&project, &[]);
    let wakings = || {
        let statuses = watch.proc_files("task").filter_map(|task| fs::read_to_string(task.join("status")).ok());
        statuses
            .filter_map(|status| Some(status.split_once("voluntary_ctxt_switches")?.1.to_owned()))
            .collect::<Vec<_>>()
    };
    let has_slept = (0..100).any(|_| {
        let before = wakings();
        watch.stays_quiet();
        watch.watches(&project.root) && wakings() == before
    });
    assert!(has_slept);
    for folder in ["build", "build/dev", ".git"] {
        assert!(!watch.watches(&project.path(folder)), "{folder}");
    }
}

#[test]
fn litter_and_unrelated_files_build_nothing() {
    let project = project();
    let watch = Watch::start(&project, &[]);
    let names = ["src/.shape.pyxc.swp", "src/shape.pyxc~", "src/4913", "src/#shape.pyxc#", "src/notes.txt", "log"];
    names.iter().for_each(|name| project.write(name, "litter"));
    symlink("someone@somewhere.1234", project.path("src/.#shape.pyxc")).unwrap();
    watch.stays_quiet();
    project.write("src/shape.pyxc", value(1));
    watch.comes_to_print(1);
    names.iter().for_each(|name| fs::remove_file(project.path(name)).unwrap());
    watch.stays_quiet();
}

#[test]
fn errors_are_shown_and_it_carries_on() {
    let project = project();
    project.write("src/shape.pyxc", "export def value() -> int:\n    return missing\n");
    let watch = Watch::spawn(&project, Watch::command(&project, &[]));
    watch.fails_with("missing");
    project.replace("src/shape.pyxc", "missing", "lacking");
    watch.fails_with("lacking");
    fs::remove_file(project.path("src/shape.pyxc")).unwrap();
    watch.fails_with("shape");
    project.write("src/shape.pyxc", value(3));
    watch.comes_to_print(3);
    watch.stays_quiet();
}

#[test]
fn modules_are_found_in_new_folders() {
    let project = project();
    let watch = Watch::start(&project, &[]);
    project.replace("src/main.pyxc", "shape", "a.b.c.shape");
    watch.fails_with("a.b.c.shape");
    project.write("src/a/b/c/shape.pyxc", value(1));
    watch.comes_to_print(1);

    project.write("elsewhere/b/c/shape.pyxc", value(2));
    fs::rename(project.path("src/a"), project.path("old")).unwrap();
    fs::rename(project.path("elsewhere"), project.path("src/a")).unwrap();
    watch.comes_to_print(2);
    project.write("src/a/b/c/shape.pyxc", value(3));
    watch.comes_to_print(3);
}

#[test]
fn a_source_root_may_be_deleted_and_made_again() {
    let project = project();
    let watch = Watch::start(&project, &[]);
    for (number, waits) in [(1, true), (3, false)] {
        fs::remove_dir_all(project.path("src")).unwrap();
        while waits && watch.finished()["ok"] == true {}
        project.write("src/main.pyxc", MAIN);
        for number in [number, number + 1] {
            project.write("src/shape.pyxc", value(number));
            watch.comes_to_print(number);
        }
    }
}

#[test]
fn a_burst_ends_on_the_final_contents() {
    let project = project();
    let watch = Watch::start(&project, &[]);
    (1..=200).for_each(|number| project.write("src/shape.pyxc", value(number)));
    watch.comes_to_print(200);
}

#[test]
fn a_save_survives_an_overflow_of_the_event_queue() {
    let project = project();
    let watch = Watch::start(&project, &[]);
    project.write("src/shape.pyxc", value(1));
    watch.comes_to_print(1);
    let capacity: usize = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    kill_process(Pid::from_child(&watch.process), Signal::STOP).unwrap();
    // Equal events in a row would be merged.
    let mut files = ["src/.a", "src/.b"].map(|name| fs::File::create(project.path(name)).unwrap());
    (0..capacity + 1000).for_each(|index| files[index % 2].write_all(b"x").unwrap());
    project.write("src/shape.pyxc", value(2));
    kill_process(Pid::from_child(&watch.process), Signal::CONT).unwrap();
    watch.comes_to_print(2);
}

#[test]
fn a_save_during_the_first_build_is_not_lost() {
    let project = project();
    project.write("pyxc.toml", format!("{MANIFEST}[link]\nlinker = \"cc\"\n"));
    // The link comes after the sources are read, and before any folder is watched.
    project.write("next", value(1));
    project.write(
        "cc",
        format!(
            "case \"$*\" in *build/*) mv {0}/next {0}/src/shape.pyxc 2>/dev/null;; esac\nexec cc \"$@\"\n",
            project.root.display()
        ),
    );
    let mut command = Watch::command(&project, &[]);
    command.env("CC", format!("sh {}", project.path("cc").display()));
    let watch = Watch::spawn(&project, command);
    assert_eq!(watch.finished()["ok"], true);
    watch.comes_to_print(1);
}

#[test]
fn dependencies_ignored_files_and_links_are_followed() {
    let project = Project::new(&[
        ("pyxc.toml", &format!("{MANIFEST}[dependencies]\ngeometry = {{ path = \"../geometry\" }}\n")),
        (
            "src/main.pyxc",
            &MAIN.replace("shape", "geometry.shape\nimport ignored").replace("value()", "value() + more()"),
        ),
        (".gitignore", "generated/\nsrc/ignored.pyxc\n"),
        ("generated/more.pyxc", &value(10).replace("value", "more")),
        ("../geometry/pyxc.toml", &MANIFEST.replace("app", "geometry")),
        ("../geometry/src/shape.pyxc", &value(1)),
    ]);
    symlink("../generated/more.pyxc", project.path("src/ignored.pyxc")).unwrap();
    let watch = Watch::start(&project, &[]);
    project.write("../geometry/src/shape.pyxc", value(2));
    watch.comes_to_print(12);
    project.replace("generated/more.pyxc", "10", "20");
    watch.comes_to_print(22);
}

#[test]
fn headers_and_c_sources_are_followed() {
    let project = Project::new(&[
        ("pyxc.toml", &format!("{MANIFEST}[c]\nsources = [\"native/*.c\"]\ninclude = [\"native\"]\n")),
        ("src/main.pyxc", &MAIN.replace("shape", "\"value.h\"")),
        ("native/value.h", "int value(void);\n"),
        ("native/value.c", "#include \"deep/base.h\"\nint value(void) { return BASE + 1; }\n"),
        ("shared/base.h", "#define BASE 10\n"),
    ]);
    fs::create_dir(project.path("native/deep")).unwrap();
    symlink("../../shared/base.h", project.path("native/deep/base.h")).unwrap();
    let watch = Watch::start(&project, &[]);
    project.replace("shared/base.h", "10", "20");
    watch.comes_to_print(21);
    project.replace(
        "native/value.c",
        "int value(void) { return BASE + 1",
        "int more(void);\nint value(void) { return more()",
    );
    watch.fails_with("more");
    project.write("native/more.c", "int more(void) { return 5; }\n");
    watch.comes_to_print(5);
    project.write("native/value.h", "int value(int);\n");
    watch.fails_with("value");
}

#[test]
fn at_the_limit_of_watches_it_says_so_and_polls() {
    let project = project();
    project.write("limit.c", "#include <errno.h>\nint inotify_add_watch() { errno = ENOSPC; return -1; }\n");
    run(project.tool("cc").args(["-shared", "-fPIC", "-o", "limit.so", "limit.c"])).success();
    let mut command = Watch::command(&project, &[]);
    command.env("LD_PRELOAD", project.path("limit.so"));
    let watch = Watch::spawn(&project, command);
    watch.line("fs.inotify.max_user_watches");
    for number in 1..=2 {
        project.write("src/shape.pyxc", value(number));
        watch.comes_to_print(number);
    }
}

#[test]
fn check_covers_new_modules_and_polls_on_request() {
    let project = project();
    for options in [&["check"][..], &["--poll", "check"]] {
        let watch = Watch::start(&project, options);
        project.write("src/extra/unused.pyxc", "def f() -> int:\n    return nothing\n");
        watch.fails_with("nothing");
        fs::remove_dir_all(project.path("src/extra")).unwrap();
        assert_eq!(watch.finished()["ok"], true);
        assert!(!project.path("build/dev/app").exists());
    }
}

#[test]
fn tests_run_again_and_a_save_cuts_them_short() {
    let project = project();
    let tests = "import shape\n\ndef test_value():\n    while value() == 2: pass\n    assert value() == 1\n\ndef test_other(): assert False\n";
    project.write("src/checks.pyxc", tests);
    let watch = Watch::start(&project, &["test", "value", "--timeout", "1000"]);
    assert!(watch.line("tested").contains(r#""failed":1,"filtered":1"#));
    project.write("src/shape.pyxc", value(2));
    watch.finished();
    project.write("src/shape.pyxc", value(1));
    assert!(watch.line("tested").contains(r#""ok":true"#));
}

#[test]
fn options_go_on_either_side_of_the_command() {
    let project = project();
    for arguments in [["--release", "run"], ["run", "--release"]] {
        assert_eq!(Watch::start(&project, &arguments).line("0"), "0");
    }
    assert!(project.path("build/release/app").exists());
    project.pyxc(&["watch", "build", "--", "argument"]).exits(2);
    project.pyxc(&["watch", "run", "argument"]).exits(2).says("after `--`");
    project.pyxc(&["watch", "--tap"]).exits(2);
    project.pyxc(&["watch", "dance"]).exits(2);
}

#[test]
fn a_later_build_starts_from_what_the_watcher_knew() {
    let project = project();
    let mut watch = Watch::start(&project, &[]);
    while !project.path("build/.pyxc/dev/build.receipt").exists() {
        watch.stays_quiet();
    }
    watch.signal(Signal::TERM);
    project.build(&[]).did(0, 0, false);
}

#[test]
fn it_carries_on_after_a_clean() {
    let project = project();
    let watch = Watch::start(&project, &[]);
    project.pyxc(&["clean"]).success();
    project.pyxc(&["cache", "clear"]).success();
    project.write("src/shape.pyxc", value(1));
    assert_eq!(watch.finished()["ok"], true);
    assert_eq!(project.output(), "1\n");
}

#[test]
fn it_ends_when_its_reader_has_gone() {
    let project = project();
    let mut process = Watch::command(&project, &[]).spawn().unwrap();
    drop(process.stdout.take());
    while process.try_wait().unwrap().is_none() {
        project.write("src/shape.pyxc", value(1));
        std::thread::sleep(QUIET);
    }
    assert!(process.wait().unwrap().success());
}

/// Both processes ignore SIGTERM and hold a lock, as a server holds its port.
const STUBBORN: &str = r#"extern def signal(number: int32, handler: int) -> int
extern def creat(path: ptr[int8], mode: int32) -> int32
extern def flock(file: int32, operation: int32) -> int32
extern def fork() -> int32
extern def getpid() -> int32
extern def pause() -> int32
extern def fflush(stream: int) -> int32

def main() -> int:
    signal(15, 1)
    var lock: int32 = flock(creat("port", 420), 6)
    var child: int32 = fork()
    if child != 0:
        print("first", lock, getpid(), child)
        fflush(0)
    while True:
        pause()
    return 0
"#;

#[test]
fn the_whole_group_ends_before_a_restart_or_an_exit() {
    let project = Project::new(&[("src/main.pyxc", STUBBORN)]);
    let mut watch = Watch::start(&project, &["run"]);
    let processes = |line: String| {
        let words: Vec<_> = line.split(' ').collect();
        assert_eq!(words[1], "0", "the lock was still held");
        [words[2], words[3]].map(|pid| Path::new("/proc").join(pid))
    };
    let first = processes(watch.line("first"));
    project.replace("src/main.pyxc", "return 0", "return nothing");
    watch.fails_with("nothing");
    assert!(first.iter().all(|process| process.exists()), "a failed build leaves the program running");

    project.write("src/main.pyxc", STUBBORN.replace("first", "second"));
    let second = processes(watch.line("second"));
    assert!(!first.iter().any(|process| process.exists()));
    watch.signal(Signal::INT);
    assert!(!second.iter().any(|process| process.exists()));
}

#[test]
fn the_program_gets_its_arguments_and_its_end_is_reported() {
    let main = "def main(count: int32, words: ptr[ptr[int8]]) -> int:\n    print(words[1])\n    return 3\n";
    let project = Project::new(&[("src/main.pyxc", main)]);
    let watch = Watch::start(&project, &["run", "--", "--two words"]);
    watch.line("--two words");
    watch.line(r#"{"event":"exited","status":3}"#);
    project.replace("src/main.pyxc", "return 3", "assert count == 0\n    return 0");
    watch.line("--two words");
    watch.line(r#"{"event":"exited","signal":6}"#);
}
