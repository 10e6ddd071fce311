//! What pyxc does on a terminal, through a pseudo-terminal, and how its command line behaves anywhere.

mod support;

use std::process::Stdio;

use rexpect::session::{PtySession, spawn_command};
use support::{PYXC, Project, run};

const MAIN: &str = "def main() -> int:\n    return 0\n";
const GREEN: &str = "\x1b[32m";

struct Terminal(PtySession);

impl Terminal {
    /// Runs a shell script, in which `$PYXC` is the binary.
    fn new(project: &Project, script: &str) -> Self {
        let mut command = project.tool("sh");
        command.args(["-c", &format!("stty rows 24 cols 100; {script}")]).stdin(Stdio::inherit());
        command.env("PYXC", PYXC).env("TERM", "xterm").env("XDG_STATE_HOME", project.path("../state"));
        let mut session = spawn_command(command, Some(15_000)).unwrap();
        session.process_mut().set_kill_timeout(Some(2_000));
        Self(session)
    }

    /// Gives what came before `text`.
    #[track_caller]
    fn sees(&mut self, text: &str) -> String {
        self.0.exp_string(text).unwrap()
    }

    fn types(&mut self, keys: &str) -> &mut Self {
        self.0.send(keys).and_then(|_| self.0.flush()).unwrap();
        self
    }

    #[track_caller]
    fn at_prompt(&mut self, keys: &str) -> &mut Self {
        self.sees("ready> ");
        self.types(keys)
    }

    #[track_caller]
    fn rest(mut self) -> String {
        self.0.exp_eof().unwrap()
    }
}

#[test]
fn the_repl_edits_completes_and_remembers_lines() {
    let project = Project::empty();
    let mut terminal = Terminal::new(&project, "exec $PYXC");
    terminal.at_prompt("var distance: int = 700\r").sees("\n");
    terminal.at_prompt("dist\t + 1\r").sees("701\r\n");
    terminal.at_prompt("\x1b[A\x7f2\r").sees("702\r\n");
    // Several lines at once, and Tab to indent.
    terminal.at_prompt("if True:\r\tprint(distance + 3)\r\r\r").sees("703\r\n");
    terminal.at_prompt("\x1b[200~def f() -> int:\n    return 800\nf() + 4\x1b[201~\r").sees("804\r\n");
    terminal.at_prompt("900 + 5\r").sees("905\r\n");
    terminal.at_prompt("\x04");
    terminal.rest();

    Terminal::new(&project, "exec $PYXC").at_prompt("\x1b[A\r").sees("905\r\n");
}

#[test]
fn in_the_repl_ctrl_c_ends_only_the_item() {
    let project = Project::empty();
    let mut terminal = Terminal::new(&project, "trap : INT; $PYXC; echo status $?");
    terminal.at_prompt("var n: int = 40\r").sees("\n");
    for _ in 0..2 {
        terminal.at_prompt("while True: print(n++ + 1000)\r").sees("1040\r\n");
        terminal.types("\x03").sees("interrupted");
    }
    terminal.at_prompt("unfinished(").sees("unfinished");
    terminal.types("\x03").sees("\n");
    terminal.at_prompt("n + 2\r").sees("42\r\n");
    terminal.at_prompt("\x04").sees("status 0");
}

#[test]
fn the_prompt_stays_out_of_redirected_output() {
    let project = Project::empty();
    for settings in ["", "TERM=dumb"] {
        let mut terminal = Terminal::new(&project, &format!("{settings} exec $PYXC > values"));
        terminal.at_prompt("6 * 7\r");
        while project.read("values").is_empty() {
            terminal.sees("ready> ");
        }
        assert_eq!(project.read("values"), "42\n");
    }
}

/// It ignores Ctrl-C, reads single keys, and never puts the terminal's modes back.
const KEYS: &str = r#"extern def system(command: ptr[int8]) -> int32
extern def signal(number: int32, handler: int) -> int
extern def getchar() -> int32

def main() -> int:
    signal(2, 1)
    system("stty -a | grep -o '.icanon'; stty -icanon")
    print("first")
    while True:
        print("key", getchar())
    return 0
"#;

#[test]
fn a_watched_program_has_the_terminal_and_gives_it_back() {
    let project = Project::new(&[("src/main.pyxc", KEYS)]);
    let script = "trap : INT; $PYXC watch run; echo status $?; stty -a | grep -o '.icanon'";
    let mut terminal = Terminal::new(&project, script);
    terminal.sees("first");
    terminal.types("A").sees("key 65");
    project.replace("src/main.pyxc", "first", "second");
    terminal.sees(" icanon\r\nsecond");
    terminal.types("B").sees("key 66");
    terminal.types("\x03").sees("status 130\r\n icanon");
}

#[test]
fn ctrl_z_suspends_the_watcher_with_its_program() {
    let project = Project::new(&[("src/main.pyxc", KEYS)]);
    let mut terminal = Terminal::new(&project, "ENV= exec sh -i");
    terminal.types("$PYXC watch run\n").sees("first");
    terminal.types("\x1a").sees("Stopped");
    terminal.types("fg\n").sees("watch run");
    terminal.types("C\n").sees("key 67");
    project.replace("src/main.pyxc", "first", "second");
    terminal.sees("second");
    terminal.types("\x03").sees("\n");
}

#[test]
fn a_long_build_shows_a_progress_bar() {
    let project = Project::new(&[]);
    let function = |name| format!("export def {name}(n: int):\n    for var i: int = 0, i < n, 1: print(i * i)\n");
    for module in 0..100 {
        project.write(
            &format!("src/m{module}.pyxc"),
            String::from_iter((0..100).map(|it| function(format!("f{module}_{it}")))),
        );
    }
    project.write("src/main.pyxc", String::from_iter((0..100).map(|module| format!("import m{module}\n"))) + MAIN);
    let mut terminal = Terminal::new(&project, "exec $PYXC build --release -j1");
    terminal.sees("Building");
    terminal.sees("/101: m");
}

#[test]
fn colours_are_for_terminals_unless_the_user_says_otherwise() {
    let project = Project::new(&[("src/main.pyxc", MAIN)]);
    let piped = project.pyxc(&["build"]).success().says("Compiling app").never_says("\x1b").never_says("\r");
    assert!(piped.stdout.is_empty());
    project.pyxc(&["build", "--color", "always"]).says(GREEN).says("up to date");
    let on_terminal = |script| Terminal::new(&project, script).rest();
    let plain = on_terminal("$PYXC build");
    assert!(plain.contains(GREEN) && !plain.contains("Building"), "{plain:?}");
    for script in ["NO_COLOR=1 $PYXC build", "$PYXC --color never build", "NO_COLOR=1 $PYXC --help"] {
        let text = on_terminal(script);
        assert!(text.contains("build") && !text.contains('\x1b'), "{text:?}");
    }
    assert_eq!(on_terminal("$PYXC -q -j 1 build"), "");
}

#[test]
fn every_command_has_help_with_examples() {
    let project = Project::empty();
    let help = project.pyxc(&["--help"]).success().says("Examples:").stdout;
    let lines =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).map_while(|it| it.split_whitespace().next());
    let commands: Vec<_> = lines.filter(|command| *command != "help").collect();
    assert!(commands.contains(&"watch"), "{help}");
    for command in commands {
        project.pyxc(&[command, "--help"]).success().says(&format!("Examples:\n  pyxc {command}"));
    }
}

#[test]
fn bash_completes_commands_and_options() {
    let project = Project::empty();
    project.write("complete", project.pyxc(&["completions", "bash"]).success().stdout);
    let script =
        r#". ./complete; COMP_WORDS=(pyxc build --rel); COMP_CWORD=2; _pyxc pyxc --rel build; echo $COMPREPLY"#;
    assert_eq!(run(project.tool("bash").args(["-c", script])).success().stdout, "--release\n");
    project.pyxc(&["completions", "zsh"]).success().says("watch");
    project.pyxc(&["completions", "fish"]).success().says("watch");
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let project = Project::new(&[("src/main.pyxc", MAIN)]);
    for command in [
        "--help",
        "completions bash",
        "graph",
        "cache stats",
        "build --message-format json",
        "--emit ast src/main.pyxc",
    ] {
        let (_, writer) = std::io::pipe().unwrap();
        let ended = run(project.command(&Vec::from_iter(command.split(' '))).stdout(writer)).success();
        assert_eq!(ended.stderr, "", "{command}");
    }
}

#[test]
fn the_exit_status_tells_usage_from_failure_from_the_program() {
    let project = Project::new(&[("src/main.pyxc", &MAIN.replace('0', "7"))]);
    project.pyxc(&["run"]).exits(7);
    project.pyxc(&["build", "--relaese"]).exits(2).says("--release");
    project.pyxc(&["build", "-j", "0"]).exits(2);
    project.replace("src/main.pyxc", "7", "seven");
    for command in ["build", "check", "run"] {
        project.pyxc(&[command]).exits(1).says("failed with 1 error\n");
    }
    Project::empty().pyxc(&["watch"]).exits(1).says("pyxc init");
}
