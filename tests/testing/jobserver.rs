//! Builds and tests under make's jobserver.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::support::{MANIFEST, Project, run};
use crate::wait_until;

/// Each of two tests says that it has started, and ends when it is told to.
const PAIR: &str = "\
from stdlib.stdlib import system
def test_one(): system(\"touch one; until [ -e go ]; do sleep 0.02; done\")
def test_two(): system(\"touch two; until [ -e go ]; do sleep 0.02; done\")
";

/// The pipe of tokens that make keeps.
struct Jobserver(File);

impl Jobserver {
    fn new(project: &Project, tokens: &str, command: &mut Command) -> Self {
        let path = project.path("../tokens");
        run(project.tool("mkfifo").arg(&path)).success();
        command.env("MAKEFLAGS", format!("-j9 --jobserver-auth=fifo:{}", path.display()));
        command.stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        let mut this = Self(rustix::fs::open(path, OFlags::RDWR | OFlags::NONBLOCK, Mode::empty()).unwrap().into());
        this.give(tokens);
        this
    }

    fn give(&mut self, tokens: &str) {
        self.0.write_all(tokens.as_bytes()).unwrap();
    }

    fn take_all(&mut self) -> String {
        let mut tokens = Vec::new();
        self.0.read_to_end(&mut tokens).expect_err("the pipe stays open");
        tokens.sort();
        String::from_utf8(tokens).unwrap()
    }
}

#[test]
fn with_no_token_free_tests_run_one_at_a_time() {
    let source = "import \"unistd.h\"\nimport \"sys/stat.h\"\n\
        def alone():\n    assert mkdir(\"busy\", 448) == 0\n    usleep(200000)\n    rmdir(\"busy\")\n\
        def test_one(): alone()\ndef test_two(): alone()\n";
    let project = Project::new(&[("src/pair.pyxc", source)]);
    let mut command = project.command(&["test", "-j4"]);
    let mut jobserver = Jobserver::new(&project, "", &mut command);
    assert!(command.status().unwrap().success());
    assert_eq!(jobserver.take_all(), "");
}

#[test]
fn a_token_that_comes_free_starts_another_test_and_goes_back() {
    for is_interrupted in [false, true] {
        let project = Project::new(&[("src/pair.pyxc", PAIR)]);
        let mut command = project.command(&["test", "-j4"]);
        let mut jobserver = Jobserver::new(&project, "", &mut command);
        let mut pyxc = command.spawn().unwrap();
        wait_until("the first test runs", || project.path("one").exists());
        jobserver.give("ab");
        wait_until("the second test runs", || project.path("two").exists());
        if is_interrupted {
            kill_process(Pid::from_child(&pyxc), Signal::TERM).unwrap();
        } else {
            project.write("go", "");
        }
        assert_eq!(pyxc.wait().unwrap().success(), !is_interrupted);
        assert_eq!(jobserver.take_all(), "ab");
    }
}

#[test]
fn a_build_that_a_signal_ends_gives_its_tokens_back() {
    let ends = [("build", Signal::TERM), ("build", Signal::HUP), ("build", Signal::USR1), ("watch", Signal::TERM)];
    for (verb, signal) in ends {
        let project = Project::new(&[("src/main.pyxc", "def main(): pass\n"), ("slow.c", "int slow;\n")]);
        project.write("pyxc.toml", format!("{MANIFEST}[c]\nsources = [\"slow.c\"]\n"));
        project.write("cc", "#!/bin/sh\ncase \"$*\" in *slow.c*) touch started; sleep 600;; esac\nexec cc \"$@\"\n");
        // A child makes the script, so that no other test's fork holds it open.
        run(project.tool("install").args(["cc", "slow-cc"])).success();
        let mut command = project.command(&[verb, "-j4"]);
        let mut jobserver = Jobserver::new(&project, "ab", &mut command);
        let mut pyxc = command.env("CC", project.path("slow-cc")).spawn().unwrap();
        wait_until("the compiler runs", || project.path("started").exists());
        let free = jobserver.take_all();
        kill_process(Pid::from_child(&pyxc), signal).unwrap();
        let status = pyxc.wait().unwrap();
        _ = kill_process_group(Pid::from_child(&pyxc), Signal::KILL);
        assert_eq!((&*free, status.signal(), &*jobserver.take_all()), ("", Some(signal.as_raw()), "ab"), "{verb}");
    }
}

#[test]
fn a_jobserver_that_cannot_be_reached_draws_a_warning() {
    let project = Project::new(&[("src/main.pyxc", "def main(): pass\n")]);
    for flags in ["--jobserver-auth=fifo:absent", "--jobserver-auth=98,99", "--jobserver-auth=-2,-2"] {
        let result = run(project.command(&["test", "--deny-warnings"]).env("MAKEFLAGS", flags)).success();
        assert_eq!(result.stderr.matches("jobserver cannot be reached").count(), 1, "{}", result.stderr);
    }
    run(project.command(&["build"]).env("MAKEFLAGS", "-k")).success().never_says("jobserver");
}
