//! Where a command's messages go: text on stderr, and with `--message-format json` objects on stdout.

use std::io::{ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use anyhow::Context;
use clap::ColorChoice;
use serde::Serialize;

use crate::build::{Event, Explanation, Outcome, Request};
use crate::diagnostic::{Diagnostic, display_path};

const VERB: Style = AnsiColor::Green.on_default().bold();

static HAS_LOST_READER: AtomicBool = AtomicBool::new(false);

pub fn has_lost_reader() -> bool {
    HAS_LOST_READER.load(Ordering::Relaxed)
}

pub struct Console {
    is_quiet: bool,
    pub is_json: bool,
}

/// Writes to stdout. A reader that has gone is no error.
pub fn print(bytes: &[u8]) -> anyhow::Result<()> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {
            HAS_LOST_READER.store(true, Ordering::Relaxed);
            Ok(())
        }
        result => result.context("cannot write to standard output"),
    }
}

impl Console {
    pub fn new(is_quiet: bool, color: ColorChoice, is_json: bool) -> Self {
        match color {
            ColorChoice::Auto => {}
            ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
            ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        }
        Self { is_quiet, is_json }
    }

    /// In one write, so that workers' lines do not mix.
    fn line(&self, text: &str) {
        let mut styled = anstream::AutoStream::new(Vec::new(), anstream::AutoStream::choice(&std::io::stderr()));
        _ = writeln!(styled, "{text}");
        _ = std::io::stderr().write_all(&styled.into_inner());
    }

    pub fn json(&self, event: &str, fields: impl Serialize) {
        #[derive(Serialize)]
        struct Message<'a, T> {
            event: &'a str,
            #[serde(flatten)]
            fields: T,
        }
        _ = serde_json::to_string(&Message { event, fields }).map(|line| print((line + "\n").as_bytes()));
    }

    pub fn status(&self, verb: &str, text: &str) {
        if !self.is_quiet && !self.is_json {
            self.line(&format!("{VERB}{verb:>12}{VERB:#} {text}"));
        }
    }

    pub fn diagnostic(&self, diagnostic: &Diagnostic) {
        if self.is_json {
            self.json("diagnostic", diagnostic.to_json())
        } else {
            self.line(&(diagnostic.render() + "\n"))
        }
    }

    pub fn event(&self, event: Event) {
        match event {
            Event::Blocking(text) => self.line(&format!("{VERB}{:>12}{VERB:#} {text}", "Blocking")),
            Event::Status(verb, text) => self.status(verb, text),
            Event::Diagnostic(diagnostic) => self.diagnostic(diagnostic),
            Event::Progress { .. } => {}
            Event::Ir(text) => _ = std::io::stderr().write_all(text),
            Event::Explanation(explanation) if self.is_json => self.json("explain", explanation),
            Event::Explanation(Explanation { module, reason, compiled, linked, .. }) => {
                let verb = if *linked {
                    "Linked"
                } else if *compiled {
                    "Compiled"
                } else {
                    "Checked"
                };
                self.line(&format!("{VERB}{verb:>12}{VERB:#} {module}: {reason}"));
            }
        }
    }

    /// The last words on a project's build.
    pub fn finished(&self, request: &Request, outcome: &Outcome) {
        #[derive(Serialize)]
        struct Finished {
            ok: bool,
            #[serde(flatten)]
            work: crate::build::Work,
        }
        let work = outcome.work;
        if self.is_json {
            for artifact in &outcome.artifacts {
                self.json("artifact", serde_json::json!({"kind": artifact.kind, "name": artifact.name, "path": artifact.path().to_string_lossy()}));
            }
            return self.json("finished", Finished { ok: outcome.is_ok(), work });
        }
        if let (true, Some(converted), Some(parsed)) = (request.explain, work.converted, work.headers_parsed) {
            self.line(&format!(
                "{VERB}{:>12}{VERB:#} {converted} declarations of C headers, {parsed} headers parsed",
                "Converted"
            ));
        }
        if !outcome.is_ok() {
            let errors = if outcome.errors == 1 { "1 error".into() } else { format!("{} errors", outcome.errors) };
            return self.line(&Diagnostic::error(format!("the build failed with {errors}")).render());
        }
        let what = match &outcome.artifacts[..] {
            [only] => display_path(only.path()),
            _ => request.profile().to_owned(),
        };
        let seconds = outcome.elapsed.as_secs_f64();
        self.status(
            "Finished",
            &format!(
                "{what} in {seconds:.2}s (modules: {}, checked: {}, compiled: {})",
                work.modules, work.checked, work.compiled
            ),
        );
    }
}
