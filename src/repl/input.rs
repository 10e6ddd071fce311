//! Where the REPL's lines come from: a line editor on a terminal, or else the standard input as it is.

use std::collections::{BTreeSet, VecDeque};
use std::io::{IsTerminal, Write, stderr, stdin};
use std::path::PathBuf;

use anyhow::{Context, Result};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{Behavior, CompletionType, Config, Editor};

use crate::syntax::TokenKind;

const PROMPT: &str = "ready> ";
/// Lines inside a block get no prompt, but line up with the first.
const MARGIN: &str = "       ";
const INDENT: &str = "    ";
/// The words that have a meaning without being reserved.
const BUILT_IN: &str = "and as assert const defer enum from hex in len null or pass print repr str union Dict List Set";

unsafe extern "C" {
    #[link_name = "stdin"]
    static C_STDIN: *mut libc::FILE;
}

pub enum Typed {
    /// Without its line break.
    Line(Vec<u8>),
    /// Ctrl-C.
    Cancel,
    End,
}

pub struct Input {
    editor: Option<Box<LineEditor>>,
}

struct LineEditor {
    editor: Editor<Words, FileHistory>,
    history: Option<PathBuf>,
    /// The rest of a paste.
    waiting: VecDeque<String>,
}

impl Input {
    pub fn new() -> Self {
        // SAFETY: nothing has read the stream yet. With no buffer, a program that reads it by any means gets
        // just what follows its item.
        unsafe { libc::setvbuf(C_STDIN, std::ptr::null_mut(), libc::_IONBF, 0) };
        // On these, the editor would write the prompt to stdout.
        let is_dumb = std::env::var("TERM").is_ok_and(|name| ["dumb", "cons25", "emacs"].contains(&&*name));
        let can_edit = stdin().is_terminal() && stderr().is_terminal() && !is_dumb;
        Self { editor: can_edit.then(LineEditor::new).and_then(Result::ok).map(Box::new) }
    }

    pub fn is_terminal(&self) -> bool {
        stdin().is_terminal()
    }

    pub fn is_edited(&self) -> bool {
        self.editor.is_some()
    }

    /// Announces that the next line starts an item. The editor draws the prompt when it reads.
    pub fn prompt(&self) {
        if self.is_edited() { self.start_line() } else { _ = stderr().write_all(PROMPT.as_bytes()) }
    }

    /// The editor would erase output that has no line break. A line's worth of spaces wraps only after such output.
    pub fn start_line(&self) {
        if let (true, Ok(size)) = (self.is_edited(), rustix::termios::tcgetwinsize(stderr())) {
            _ = stderr().write_all((" ".repeat(size.ws_col.into()) + "\r").as_bytes());
        }
    }

    pub fn read(&mut self, starts_item: bool, names: &[String]) -> Result<Typed> {
        match &mut self.editor {
            Some(editor) => editor.read(if starts_item { PROMPT } else { MARGIN }, names),
            None => Ok(read_plain()),
        }
    }
}

/// Through C's stream, which may hold a character that the program's `scanf` has put back.
fn read_plain() -> Typed {
    let mut line = Vec::new();
    // SAFETY: the stream is C's own standard input.
    let next = || u8::try_from(unsafe { libc::fgetc(C_STDIN) }).ok();
    loop {
        match next() {
            None if line.is_empty() => return Typed::End,
            None | Some(b'\n') => return Typed::Line(line),
            Some(b'\r') => {
                if let Some(byte) = next().filter(|&byte| byte != b'\n') {
                    // SAFETY: as above.
                    unsafe { libc::ungetc(byte.into(), C_STDIN) };
                }
                return Typed::Line(line);
            }
            Some(byte) => line.push(byte),
        }
    }
}

impl LineEditor {
    fn new() -> rustyline::Result<Self> {
        let config = Config::builder().behavior(Behavior::PreferTerm).completion_type(CompletionType::List);
        let mut editor = Editor::with_history(config.max_history_size(1000)?.build(), FileHistory::new())?;
        let folder = directories::BaseDirs::new().and_then(|folders| Some(folders.state_dir()?.join("pyxc")));
        // The REPL works as well without a history.
        let history = folder.filter(|folder| std::fs::create_dir_all(folder).is_ok()).map(|it| it.join("history"));
        history.iter().for_each(|path| _ = editor.load_history(path));
        Ok(Self { editor, history, waiting: VecDeque::new() })
    }

    fn read(&mut self, prompt: &str, names: &[String]) -> Result<Typed> {
        if self.waiting.is_empty() {
            self.editor.set_helper(Some(Words(names.to_vec())));
            // SAFETY: the stream is C's own standard input. A Ctrl-D that a program read must not end its later reads.
            unsafe { libc::clearerr(C_STDIN) };
            let text = match self.editor.readline(prompt) {
                Err(ReadlineError::Eof) => return Ok(Typed::End),
                Err(ReadlineError::Interrupted) => return Ok(Typed::Cancel),
                Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                    return Ok(Typed::Line(vec![0xff]));
                }
                text => text.context("cannot read the terminal")?,
            };
            if let (Ok(true), Some(path)) = (self.editor.add_history_entry(text.trim_end()), &self.history) {
                _ = self.editor.append_history(path);
            }
            self.waiting.extend(text.split('\n').map(String::from));
        }
        Ok(Typed::Line(self.waiting.pop_front().unwrap_or_default().into()))
    }
}

/// The names that have been declared or imported.
struct Words(Vec<String>);

impl Completer for Words {
    type Candidate = String;

    /// At the start of a line, Tab indents.
    fn complete(&self, line: &str, at: usize, _: &rustyline::Context) -> rustyline::Result<(usize, Vec<String>)> {
        if line[..at].trim().is_empty() {
            return Ok((at, vec![INDENT.to_owned()]));
        }
        let start = line[..at].trim_end_matches(|it: char| it.is_ascii_alphanumeric() || it == '_').len();
        let words = TokenKind::RESERVED_WORDS.iter().copied().chain(BUILT_IN.split(' '));
        let words = words.chain(self.0.iter().map(String::as_str)).filter(|word| word.starts_with(&line[start..at]));
        Ok((start, BTreeSet::from_iter(words).into_iter().map(String::from).collect()))
    }
}

impl rustyline::Helper for Words {}
impl rustyline::highlight::Highlighter for Words {}
impl rustyline::validate::Validator for Words {}
impl rustyline::hint::Hinter for Words {
    type Hint = String;
}
