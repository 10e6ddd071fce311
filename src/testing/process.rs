//! One test's process, in a group of its own so that whatever it starts ends with it.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};

use super::tap::TapReader;
use crate::diagnostic::display_path;

/// Of the start of the output, and again of its end.
const KEPT_BYTES: usize = 256 << 10;
const CANCEL_INTERVAL: Duration = Duration::from_millis(20);
/// How long to wait for more output from a descendant that has left the group.
const LINGER: Duration = Duration::from_secs(2);

pub struct Limits<'a> {
    pub timeout: Duration,
    pub is_cancelled: &'a dyn Fn() -> bool,
}

pub enum End {
    Exited(ExitStatus),
    TimedOut,
    Cancelled,
}

enum ProcessEvent {
    Line { bytes: Vec<u8>, is_stdout: bool },
    Exited(std::io::Result<ExitStatus>),
}

/// Runs `command`, and returns how it ended and what it printed. `tap` reads the whole of its standard output.
pub fn run(mut command: Command, limits: Limits, mut tap: Option<&mut TapReader>) -> Result<(End, String)> {
    if (limits.is_cancelled)() {
        return Ok((End::Cancelled, String::new()));
    }
    let (sender, messages) = mpsc::sync_channel(1024);
    let listen = |is_stdout| {
        let ((reader, writer), sender) = (std::io::pipe()?, sender.clone());
        thread::spawn(move || forward(reader, is_stdout, &sender));
        std::io::Result::Ok(writer)
    };
    let stdout = listen(true)?;
    // One pipe keeps the two streams in order, but TAP is only what is on standard output.
    let stderr = if tap.is_some() { listen(false)? } else { stdout.try_clone()? };
    let group = Group(crate::watch::sentinel()?);
    command.stdin(Stdio::null()).stdout(stdout).stderr(stderr).process_group(group.id().as_raw_pid());
    let mut child = crate::link::spawn(&mut command)
        .with_context(|| format!("cannot run {}", display_path(command.get_program().as_ref())))?;
    drop(command);
    thread::spawn(move || sender.send(ProcessEvent::Exited(child.wait())));

    let (start, mut output) = (Instant::now(), KeptOutput::default());
    let mut ended: Option<(End, Instant)> = None;
    loop {
        let mut end = None;
        match messages.recv_timeout(CANCEL_INTERVAL) {
            Ok(ProcessEvent::Line { bytes, is_stdout }) => {
                tap.iter_mut().filter(|_| is_stdout).for_each(|tap| tap.read(&bytes));
                output.add(&bytes);
            }
            Ok(ProcessEvent::Exited(status)) => end = Some(End::Exited(status?)),
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            Err(mpsc::RecvTimeoutError::Disconnected) => break,
        }
        if let Some((_, since)) = &ended {
            if since.elapsed() > LINGER {
                break;
            }
        } else if let Some(end) = end.or_else(|| limits.reached(start)) {
            group.kill();
            ended = Some((end, Instant::now()));
        }
    }
    Ok((ended.context("lost track of a test's process")?.0, output.into_text()))
}

impl Limits<'_> {
    fn reached(&self, start: Instant) -> Option<End> {
        (self.is_cancelled)().then_some(End::Cancelled).or((start.elapsed() > self.timeout).then_some(End::TimedOut))
    }
}

fn forward(pipe: PipeReader, is_stdout: bool, sender: &SyncSender<ProcessEvent>) {
    let mut pipe = BufReader::new(pipe);
    loop {
        let mut bytes = Vec::new();
        let size = pipe.by_ref().take(KEPT_BYTES as u64).read_until(b'\n', &mut bytes).unwrap_or(0);
        if size == 0 || sender.send(ProcessEvent::Line { bytes, is_stdout }).is_err() {
            return;
        }
    }
}

/// Led by a sentinel, so that it ends however pyxc does.
struct Group(Child);

impl Group {
    fn id(&self) -> Pid {
        Pid::from_child(&self.0)
    }

    fn kill(&self) {
        _ = kill_process_group(self.id(), Signal::KILL);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        _ = self.0.wait();
    }
}

/// Bounded, since a test may print without end.
#[derive(Default)]
struct KeptOutput {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

impl KeptOutput {
    fn add(&mut self, bytes: &[u8]) {
        if self.head.len() < KEPT_BYTES {
            return self.head.extend(bytes);
        }
        self.tail.extend(bytes);
        self.dropped += self.tail.drain(..self.tail.len().saturating_sub(KEPT_BYTES)).len();
    }

    fn into_text(mut self) -> String {
        if self.dropped > 0 {
            self.head.extend(format!("[{} bytes left out]\n", self.dropped).bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}
