//! The REPL on a pipe. What it does on a terminal is in `terminal.rs`.
//!
//! Each `fixtures/repl/NAME.in` is a session, and `NAME.out` is both its streams with each diagnostic cut to its line.

mod support;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use serde_json::Value;
use support::{Project, Run, fixture, run};

fn transcript(project: &Project, options: &[&str], input: &[u8]) -> String {
    project.write("../input", input);
    let (mut reader, writer) = std::io::pipe().unwrap();
    let mut command = project.command(&[&["--message-format", "json"], options].concat());
    command.stdin(File::open(project.path("../input")).unwrap()).stdout(writer.try_clone().unwrap()).stderr(writer);
    let (mut process, mut text) = (command.spawn().unwrap(), String::new());
    drop(command);
    reader.read_to_string(&mut text).unwrap();
    assert!(process.wait().unwrap().success(), "{text}");
    let shorten = |line: &str| match line.find(r#"{"event""#).map(|at| line.split_at(at)) {
        None => line.to_owned(),
        Some((before, json)) => match &serde_json::from_str::<Value>(json).unwrap()["line"] {
            Value::Null => format!("{before}error\n"),
            number => format!("{before}error on line {number}\n"),
        },
    };
    // These depend on the size of the stack, and on the C library.
    let varies = |line: &&str| line.ends_with("more times\n") || line.contains(" of libc.");
    text.split_inclusive('\n').filter(|line| !varies(line)).map(shorten).collect()
}

fn assert_sessions(options: &[&str], adapt: impl Fn(&str) -> String, is_chosen: impl Fn(&str) -> bool) {
    let project = Project::copy_of("repl");
    let files = fs::read_dir(fixture("repl")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names: Vec<_> = files.filter_map(|it| Some(it.strip_suffix(".in")?.to_owned())).collect();
    assert!(names.iter().any(|name| is_chosen(name)));
    for name in names.iter().filter(|name| is_chosen(name)) {
        let actual = transcript(&project, options, adapt(&project.read(&format!("{name}.in"))).as_bytes());
        assert_eq!(actual, project.read(&format!("{name}.out")), "{name}.in gave:\n{actual}");
    }
}

fn repl(input: &[u8]) -> Run {
    let project = Project::empty();
    project.write("input", input);
    run(project.command(&[]).stdin(File::open(project.path("input")).unwrap()))
}

#[test]
fn sessions_match_their_transcripts() {
    assert_sessions(&[], str::to_owned, |_| true);
}

#[test]
fn optimising_changes_nothing() {
    // A fault is undefined behaviour, which an optimiser may remove.
    assert_sessions(&["-O2", "-g"], str::to_owned, |name| ["echo", "imports"].contains(&name));
}

#[test]
fn every_kind_of_line_end_is_the_same() {
    let is_chosen = |name: &str| ["blocks", "reading"].contains(&name);
    assert_sessions(&[], |text| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")), is_chosen);
    assert_sessions(&[], |text| text.replace('\n', "\r"), is_chosen);
}

#[test]
fn only_values_and_output_go_to_stdout() {
    let empty = repl(b"").success();
    assert_eq!((&*empty.stdout, &*empty.stderr), ("", "ready> "));
    let session = repl(b"1\nmissing\n2").success().says("<stdin>:2:1");
    assert_eq!(session.stdout, "1\n2\n");
}

#[test]
fn bytes_that_are_not_text_fail_only_their_item() {
    let session = repl(b"1 # \xff\xfe\n\"\xc3\"\n\xff(\x00\n2\n(\"\xff\" + \xe9\n3\n").success().says("UTF-8");
    assert_eq!(session.stdout, "1\n2\n3\n");
}

#[test]
fn the_program_may_exit_even_after_a_fault() {
    let session = repl(b"extern def exit(status: int32)\nassert False\n1\nexit(7)\n2\n").exits(7).says("SIGABRT");
    assert_eq!(session.stdout, "1\n");
}

#[test]
fn a_program_that_reads_the_descriptor_gets_what_follows_its_item() {
    let declarations = "extern def read(file: int32, into: ptr[int8], size: int) -> int\nvar text: int8[4]\n";
    let session = repl(format!("{declarations}read(0, addr(text[0]), 3)\nabcprint(addr(text[0]))\n").as_bytes());
    assert_eq!(session.success().stdout, "3\nabc\n");
}

#[test]
fn items_run_at_once_and_an_imported_file_may_change() {
    let project = Project::copy_of("repl");
    let mut process = project.command(&[]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (process.stdin.take().unwrap(), BufReader::new(process.stdout.take().unwrap()).lines());
    let mut ask = |item: &str| {
        input.write_all(item.as_bytes()).unwrap();
        output.next().unwrap().unwrap()
    };
    assert_eq!(ask("import shapes.square\n"), "loaded once");
    project.write("shapes/square.pyxc", "export def area(side: float) -> float:\n    return half finished\n");
    assert_eq!(ask("area(4)\n"), "16");
    assert_eq!(ask("for var i: int = 5, i < 6, 1:\n    print(i)\n\n"), "5");
    assert_eq!(ask("do: print(6) while False\n"), "6");
    drop(input);
    assert!(process.wait().unwrap().success());
}
