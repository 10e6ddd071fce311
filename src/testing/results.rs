//! Words the results of tests, for people, for readers of TAP, or as JSON.

use std::time::Duration;

use anstyle::{AnsiColor, Style};

use super::runner::{Case, Verdict};
use crate::diagnostic::{Diagnostic, counted};

const PASSED: Style = AnsiColor::Green.on_default();
const FAILED: Style = AnsiColor::Red.on_default().bold();

/// Where the results go.
pub trait Listener {
    /// To standard output.
    fn print(&self, text: &str);
    fn json(&self, event: &str, fields: serde_json::Value);
    fn status(&self, verb: &str, text: &str);
    fn diagnostic(&self, diagnostic: &Diagnostic);
    /// Whether tests that pass go unmentioned.
    fn is_quiet(&self) -> bool;
}

#[derive(Clone, Copy, PartialEq)]
pub enum ResultFormat {
    Human,
    Tap,
    Json,
}

/// Writes the results to stdout as they come.
pub struct Results<'a> {
    format: ResultFormat,
    listener: &'a dyn Listener,
    pub passed: usize,
    /// Each one's name and output.
    failures: Vec<(String, String)>,
}

fn styled(style: Style, word: &str) -> String {
    let is_plain = anstream::AutoStream::choice(&std::io::stdout()) == anstream::ColorChoice::Never;
    if is_plain { word.to_owned() } else { format!("{style}{word}{style:#}") }
}

impl<'a> Results<'a> {
    pub fn new(format: ResultFormat, listener: &'a dyn Listener) -> Self {
        Self { format, listener, passed: 0, failures: Vec::new() }
    }

    pub fn build_failed(&self) {
        if self.format == ResultFormat::Tap {
            self.listener.print("Bail out! the build failed\n");
        }
    }

    pub fn count(&self) -> usize {
        self.passed + self.failures.len()
    }

    pub fn list(&self, case: &Case) {
        match self.format {
            ResultFormat::Json => self.listener.json("test", serde_json::json!({"name": case.name})),
            ResultFormat::Human | ResultFormat::Tap => self.listener.print(&format!("{}\n", case.name)),
        }
    }

    pub fn begin(&self, count: usize) {
        self.listener.status("Running", &counted(count, "test"));
        if self.format == ResultFormat::Tap {
            self.listener.print(&if count == 0 { "1..0 # SKIP no tests\n".into() } else { format!("1..{count}\n") });
        }
    }

    pub fn add(&mut self, Case { name, .. }: &Case, Verdict { failure, output, elapsed }: Verdict) {
        let number = self.count() + 1;
        match (self.format, &failure) {
            (ResultFormat::Human, None) if self.listener.is_quiet() => {}
            (ResultFormat::Human, None) => self.listener.print(&format!("test {name} ... {}\n", styled(PASSED, "ok"))),
            (ResultFormat::Human, Some(why)) => {
                self.listener.print(&format!("test {name} ... {} ({why})\n", styled(FAILED, "FAILED")))
            }
            (ResultFormat::Tap, None) => self.listener.print(&format!("ok {number} - {name}\n")),
            (ResultFormat::Tap, Some(why)) => {
                // A reader may take a carriage return for the end of a line.
                let lines = why.lines().chain(output.lines()).flat_map(|line| line.split('\r'));
                let comments: String = lines.map(|line| format!("# {line}\n")).collect();
                self.listener.print(&format!("not ok {number} - {name}\n{comments}"));
            }
            (ResultFormat::Json, _) => self.listener.json(
                "test",
                serde_json::json!({
                    "name": name, "ok": failure.is_none(), "seconds": elapsed.as_secs_f64(),
                    "reason": failure, "output": failure.as_ref().map(|_| &output),
                }),
            ),
        }
        match failure {
            None => self.passed += 1,
            Some(_) => self.failures.push((name.clone(), output)),
        }
    }

    pub fn finish(&self, filtered: usize, elapsed: Duration) {
        let (passed, failed) = (self.passed, self.failures.len());
        match self.format {
            ResultFormat::Tap => {}
            ResultFormat::Json => self.listener.json(
                "tested",
                serde_json::json!({"ok": failed == 0, "passed": passed, "failed": failed, "filtered": filtered}),
            ),
            ResultFormat::Human => {
                for (name, output) in self.failures.iter().filter(|(_, output)| !output.is_empty()) {
                    self.listener.print(&format!("\n---- {name} ----\n{}\n", output.trim_end_matches('\n')));
                }
                let result = if failed == 0 { styled(PASSED, "ok") } else { styled(FAILED, "FAILED") };
                let filtered = if filtered == 0 { String::new() } else { format!("; {filtered} filtered out") };
                let seconds = elapsed.as_secs_f64();
                self.listener.print(&format!(
                    "\ntest result: {result}. {passed} passed; {failed} failed{filtered}; in {seconds:.2}s\n"
                ));
            }
        }
    }
}
