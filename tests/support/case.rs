//! A program whose comments say what to expect of it.
//!
//!     #> text         one line of standard output; all of them, in order, are the whole output
//!     #< text         one line of standard input
//!     #! exit N       the exit status (default 0), or minus the signal that ends it
//!     #! beyond WHY   a note that the tutorial's compiler, the reference, gets the case wrong
//!     #~ error        at the end of a line: compilation fails, and a diagnostic points at this line
//!     #~ error: WORD  the same, and the diagnostic contains WORD
//!     #~ warning: WORD  the program runs, and a warning points at this line and contains WORD
//!     #~ stops: WORD  the program prints its output, then dies of a signal, naming this line and WORD on stderr
//!     #~ faults: WORD the same, but an optimised program need not name the line

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};

use walkdir::WalkDir;

pub struct Expectation {
    pub stdout: String,
    stdin: String,
    status: i32,
    pub errors: Vec<Mark>,
    warnings: Vec<Mark>,
    stops: Vec<Mark>,
    faults: Vec<Mark>,
    pub is_optimized: bool,
}

/// A file's name, a line, and a word.
pub type Mark = (String, usize, String);

fn read(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap()).replace("\r\n", "\n").replace('\r', "\n")
}

fn marks(case: &Path, kind: &str) -> Vec<Mark> {
    let mut marks = Vec::new();
    let files = WalkDir::new(case).into_iter().flatten();
    for file in files.filter(|file| file.path().extension().is_some_and(|it| it == "pyxc")) {
        for (number, line) in (1..).zip(read(file.path()).lines()) {
            if let Some((_, word)) = line.split_once(kind) {
                marks.push((
                    file.file_name().to_string_lossy().into(),
                    number,
                    word.trim_start_matches(':').trim().into(),
                ));
            }
        }
    }
    marks
}

#[track_caller]
fn assert_mentions(stderr: &str, marks: &[Mark], with_lines: bool) {
    // A quoted line carries the marker itself, so it cannot count as naming the word.
    let message: String = stderr.lines().filter(|line| !line.contains("#~ ")).collect();
    for (file, line, word) in marks {
        let is_named = [':', '\n'].iter().any(|end| stderr.contains(&format!("{file}:{line}{end}")));
        assert!(is_named || !with_lines, "nothing points at {file}:{line}\n{stderr}");
        assert!(message.contains(word), "the message does not mention {word:?}\n{stderr}");
    }
}

impl Expectation {
    /// `entry` says what the program does. Any file under `case` may have marks.
    pub fn of(entry: &Path, case: &Path) -> Self {
        let text = read(entry);
        let marked = |mark: &str| -> String {
            text.lines()
                .filter_map(|line| line.strip_prefix(mark))
                .map(|line| format!("{}\n", line.strip_prefix(' ').unwrap_or(line)))
                .collect()
        };
        Self {
            stdout: marked("#>"),
            stdin: marked("#<"),
            status: marked("#! exit").trim().parse().unwrap_or(0),
            errors: marks(case, "#~ error"),
            warnings: marks(case, "#~ warning"),
            stops: marks(case, "#~ stops"),
            faults: marks(case, "#~ faults"),
            is_optimized: false,
        }
    }

    /// `stderr` is the compiler's.
    #[track_caller]
    pub fn check_warnings(&self, stderr: &str) {
        assert_mentions(stderr, &self.warnings, true);
    }

    /// Runs the program, or for a case with errors, the compiler.
    #[track_caller]
    pub fn check(&self, command: &mut Command) {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        _ = child.stdin.take().unwrap().write_all(self.stdin.as_bytes());
        let output = child.wait_with_output().unwrap();
        let status = output.status.code().or(output.status.signal().map(|signal| -signal));
        let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        if !self.errors.is_empty() {
            assert_eq!(status, Some(1), "expected a compile error\n{stderr}");
            return assert_mentions(&stderr, &self.errors, true);
        }
        let must_die = !self.stops.is_empty() || !self.faults.is_empty();
        let wanted =
            if must_die { status.filter(|&status| status < 0).or(Some(-libc::SIGABRT)) } else { Some(self.status) };
        assert_eq!((status, &*stdout), (wanted, &*self.stdout), "\n{stderr}");
        assert_mentions(&stderr, &self.stops, true);
        assert_mentions(&stderr, &self.faults, !self.is_optimized);
    }
}
