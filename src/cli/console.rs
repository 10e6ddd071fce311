//! Where a command's messages go: text on stderr, and with `--message-format json` objects on stdout.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anstream::AutoStream;
use anstyle::{AnsiColor, Style};
use anyhow::Context;
use clap::ColorChoice;
use serde::Serialize;
use serde_json::json;

use super::progress::Progress;
use crate::diagnostic::{Diagnostic, counted, display_path};
use crate::engine::{Event, Explanation, Goal, Outcome, Request, Work};

pub const STEP: Style = AnsiColor::Green.on_default().bold();
/// For what is still going on.
pub const WAIT: Style = AnsiColor::Cyan.on_default().bold();

static HAS_LOST_READER: AtomicBool = AtomicBool::new(false);

pub struct Console {
    pub is_quiet: bool,
    pub is_json: bool,
    progress: Progress,
}

pub fn print(bytes: &[u8]) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush()).context("cannot write to standard output").or_else(excuse)
}

/// A reader that has gone, as `head` does, is no error.
pub fn excuse(error: anyhow::Error) -> anyhow::Result<()> {
    if error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == ErrorKind::BrokenPipe) {
        HAS_LOST_READER.store(true, Ordering::Relaxed);
        return Ok(());
    }
    Err(error)
}

pub fn has_lost_reader() -> bool {
    HAS_LOST_READER.load(Ordering::Relaxed)
}

/// Without its styles, unless stderr is to have colours.
fn fitted(text: &str) -> String {
    match AutoStream::choice(&io::stderr()) {
        anstream::ColorChoice::Never => anstream::adapter::strip_str(text).to_string(),
        _ => text.to_owned(),
    }
}

fn margin(style: Style, verb: &str) -> String {
    format!("{style}{verb:>12}{style:#}")
}

impl Console {
    pub fn new(is_quiet: bool, color: ColorChoice, is_json: bool) -> Self {
        match color {
            ColorChoice::Auto => {}
            ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
            ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        }
        Self { is_quiet, is_json, progress: Progress::default() }
    }

    /// In one write, so that workers' lines do not mix.
    fn write(&self, bytes: &[u8]) {
        self.progress.suspend(|| _ = io::stderr().write_all(bytes).map_err(Into::into).or_else(excuse));
    }

    fn line(&self, text: &str) {
        self.write((fitted(text) + "\n").as_bytes());
    }

    /// Even with `--quiet`.
    fn announce(&self, style: Style, verb: &str, text: &str) {
        self.line(&format!("{} {text}", margin(style, verb)));
    }

    fn is_chatty(&self) -> bool {
        !self.is_quiet && !self.is_json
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
        if self.is_chatty() {
            self.announce(STEP, verb, text);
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
            Event::Status(verb, text) => self.status(verb, text),
            Event::Blocking(text) => self.announce(WAIT, "Blocking", text),
            Event::Diagnostic(diagnostic) => self.diagnostic(diagnostic),
            Event::Progress { done: 0, total, module } if self.is_chatty() && io::stderr().is_terminal() => {
                self.progress.start(fitted(&margin(WAIT, "Building")), total, module);
            }
            Event::Progress { module, .. } => self.progress.advance(module),
            Event::Ir(text) => self.write(text),
            Event::Explanation(explanation) if self.is_json => self.json("explain", explanation),
            Event::Explanation(Explanation { module, reason, compiled, instances, linked, .. }) => {
                let verb = match (linked, compiled) {
                    (true, _) => "Linked",
                    (_, true) => "Compiled",
                    _ => "Checked",
                };
                let with = if instances.is_empty() {
                    String::new()
                } else {
                    format!(" (with {})", counted(instances.len(), "instance"))
                };
                self.announce(STEP, verb, &format!("{module}: {reason}{with}"));
            }
        }
    }

    /// The last words on a project's build.
    pub fn finished(&self, request: &Request, outcome: &Outcome) {
        #[derive(Serialize)]
        struct Finished {
            ok: bool,
            #[serde(flatten)]
            work: Work,
        }
        let work = outcome.work;
        if self.is_json {
            for it in &outcome.artifacts {
                self.json("artifact", json!({"kind": it.kind, "name": it.name, "path": it.path().to_string_lossy()}));
            }
            return self.json("finished", Finished { ok: outcome.is_ok(), work });
        }
        if let (true, Some(converted), Some(parsed)) = (request.explain, work.converted, work.headers_parsed) {
            let (converted, parsed) = (counted(converted, "declaration"), counted(parsed, "header"));
            self.announce(STEP, "Converted", &format!("{converted} from C, after parsing {parsed}"));
        }
        let task = if request.goal == Goal::Check { "check" } else { "build" };
        if !outcome.is_ok() {
            let error = Diagnostic::error(format!("the {task} failed with {}", counted(outcome.errors, "error")));
            return self.line(&error.render());
        }
        let what = match &outcome.artifacts[..] {
            [] => "checking".to_owned(),
            [only] => display_path(only.path()),
            [first, ..] => display_path(first.path().parent().unwrap_or(first.path())) + "/",
        };
        let done = match work {
            Work { checked: 0, compiled: 0, linked: false, .. } => "up to date".to_owned(),
            Work { checked, .. } if outcome.artifacts.is_empty() => format!("{checked} checked"),
            Work { checked, compiled, .. } => format!("{checked} checked, {compiled} compiled"),
        };
        let (time, modules) = (outcome.elapsed.as_secs_f64(), counted(work.modules, "module"));
        let decimals = if time < 0.1 { 3 } else { 2 };
        self.status("Finished", &format!("{what} in {time:.decimals$}s ({modules}, {done})"));
    }
}
