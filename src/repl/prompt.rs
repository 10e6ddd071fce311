//! The loop behind the prompt.

use super::checkpoint::{self, Ending};
use super::input::{Input, Typed};
use super::item::{Line, PendingItem};
use crate::diagnostic::Diagnostic;
use crate::engine::{Event, Repl, Report, Single, Workers};
use crate::syntax::ends_inside_string;

struct Prompt<'a> {
    repl: Repl,
    input: Input,
    workers: &'a dyn Fn() -> Workers,
    report: Report<'a>,
    /// The last item failed, so a block straight below it is its own, and goes without another message.
    is_dropping: bool,
}

/// `workers` is asked again after a crash, which leaves only one thread.
pub fn run(options: &Single, workers: &dyn Fn() -> Workers, report: Report) -> anyhow::Result<()> {
    let mut prompt =
        Prompt { repl: Repl::new(options, workers())?, input: Input::new(), workers, report, is_dropping: false };
    checkpoint::install();
    prompt.read_all()?;
    // The program's `atexit` handlers still need its code.
    std::mem::forget(prompt);
    Ok(())
}

impl Prompt<'_> {
    fn read_all(&mut self) -> anyhow::Result<()> {
        let mut item = PendingItem::default();
        self.input.prompt();
        loop {
            let line = match self.read_line(item.is_empty())? {
                Typed::Line(bytes) => Line::new(bytes),
                Typed::Cancel => {
                    (item, self.is_dropping) = (PendingItem::default(), false);
                    continue;
                }
                Typed::End if item.is_empty() => return Ok(()),
                Typed::End => return self.run(item),
            };
            if !item.admits(&line) {
                self.run(std::mem::take(&mut item))?;
            }
            self.is_dropping &= !item.is_empty() || line.is_indented();
            item.push(line);
            // Someone at a terminal needs a way to see an `if` run without typing the next item.
            if item.is_complete() || (item.blank_lines() > 1 && self.input.is_edited()) {
                self.run(std::mem::take(&mut item))?;
            }
        }
    }

    /// Reads on to the end of any string that the line leaves open.
    fn read_line(&mut self, starts_item: bool) -> anyhow::Result<Typed> {
        let mut text = Vec::new();
        loop {
            match self.input.read(starts_item && text.is_empty(), self.repl.names())? {
                Typed::Line(bytes) => text.extend(bytes.iter().chain(b"\n")),
                Typed::End if !text.is_empty() => break,
                other => return Ok(other),
            }
            if !ends_inside_string(&text) {
                break;
            }
        }
        text.pop();
        Ok(Typed::Line(text))
    }

    fn run(&mut self, item: PendingItem) -> anyhow::Result<()> {
        if std::mem::take(&mut self.is_dropping) {
            self.repl.skip(item.text());
            return Ok(());
        }
        let is_kept = !item.is_trivial() && self.attempt(item.text())?;
        if !is_kept {
            self.repl.skip(item.text());
        }
        self.is_dropping = !is_kept && !item.is_trivial() && item.blank_lines() == 0 && !self.input.is_edited();
        self.input.prompt();
        Ok(())
    }

    /// An item that fails gives `false` and defines nothing.
    fn attempt(&mut self, text: &[u8]) -> anyhow::Result<bool> {
        let Some(candidate) = self.repl.load(text, self.report) else { return Ok(false) };
        if candidate.runs_code() {
            self.repl.prepare()?;
            match checkpoint::guard(self.input.is_terminal(), || self.repl.run(&candidate))? {
                Ending::Returned(result) => result?,
                Ending::Stopped(signal) => {
                    self.repl.abandon_workers((self.workers)());
                    self.input.start_line();
                    (self.report)(Event::Diagnostic(&stopped(signal)));
                    return self.repl.discard(candidate).map(|()| false);
                }
            }
        }
        self.repl.keep(text, candidate);
        Ok(true)
    }
}

fn stopped(signal: i32) -> Diagnostic {
    let name = signal_hook::low_level::signal_name(signal).unwrap_or("a signal");
    let cause = match signal {
        libc::SIGINT => "was interrupted",
        libc::SIGABRT => "aborted",
        libc::SIGSEGV | libc::SIGBUS => "used a bad pointer, or ran out of stack",
        _ => "divided by zero, or did something else that has no result",
    };
    Diagnostic::error(format!("this item {cause} ({name})")).note("every variable is as it was before the item")
}
