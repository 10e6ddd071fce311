//! Keeps the memory of a resident process flat.
//!
//! libwild never frees about 400 bytes for each object that it reads. So a process runs it only so many times, and
//! then hands its links to a copy of itself, which is in turn replaced. A fresh process for every link would be
//! simpler, but a third slower.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rustix::thread::{disable_transparent_huge_pages, transparent_huge_pages_are_disabled};

const LINKS_PER_PROCESS: usize = 16;
const WORKER_ARGUMENT: &str = "--internal-link-worker";

/// Runs libwild, and tells whether it succeeded.
pub fn run_linker(arguments: &[&str]) -> bool {
    static LINKS: AtomicUsize = AtomicUsize::new(0);
    static WORKER: Mutex<Option<Worker>> = Mutex::new(None);
    if LINKS.fetch_add(1, Ordering::Relaxed) < LINKS_PER_PROCESS {
        return run_here(arguments);
    }
    let mut slot = WORKER.lock();
    let answer = slot.take().map_or_else(Worker::start, Ok).and_then(|mut worker| {
        let succeeded = worker.ask(arguments)?;
        *slot = (worker.links < LINKS_PER_PROCESS).then_some(worker);
        Ok(succeeded)
    });
    answer.unwrap_or_else(|_| run_here(arguments))
}

/// Call this first in `main`. In a worker it answers a line of JSON with another until its input ends, and then exits.
pub fn serve_if_worker() {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == WORKER_ARGUMENT) {
        let serve = |line: io::Result<String>| -> Result<()> {
            let arguments: Vec<String> = serde_json::from_str(&line?)?;
            Ok(writeln!(io::stdout(), "{}", run_here(&arguments))?)
        };
        std::process::exit(io::stdin().lines().try_for_each(serve).is_err().into());
    }
}

fn run_here(arguments: &[impl AsRef<str>]) -> bool {
    // A link touches tens of megabytes once. A hypervisor takes back free huge pages within seconds, and getting them
    // again slows the first link after a pause. Programs inherit the setting, so it is put back.
    let was_disabled = transparent_huge_pages_are_disabled();
    _ = disable_transparent_huge_pages(true);
    let result = libwild::Args::new(|| arguments.iter()).and_then(|mut parsed| {
        parsed.on_warning(Box::new(drop));
        parsed.parse(|| arguments.iter())?;
        libwild::run(parsed)
    });
    _ = was_disabled.and_then(disable_transparent_huge_pages);
    result.is_ok()
}

struct Worker {
    process: Child,
    links: usize,
}

impl Worker {
    fn start() -> Result<Self> {
        // This path names the running program even after an upgrade has replaced its file.
        let mut command = Command::new("/proc/self/exe");
        command.arg(WORKER_ARGUMENT).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        Ok(Self { process: command.spawn()?, links: 0 })
    }

    fn ask(&mut self, arguments: &[&str]) -> Result<bool> {
        let (requests, answers) = self.process.stdin.as_mut().zip(self.process.stdout.as_mut()).context("no pipes")?;
        requests.write_all((serde_json::to_string(arguments)? + "\n").as_bytes())?;
        let mut answer = String::new();
        BufReader::new(answers).read_line(&mut answer)?;
        self.links += 1;
        Ok(serde_json::from_str(&answer)?)
    }
}

impl Drop for Worker {
    /// Waiting closes the worker's input, which ends it.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
