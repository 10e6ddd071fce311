//! The user's program under `pyxc watch run`, in a process group of its own so that its children end with it.
//!
//! That group gets the terminal, and with it Ctrl-C and Ctrl-Z, which the program may well ignore. So its leader
//! is a sentinel, which does not: what happens to the sentinel is passed on to pyxc.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::Sender;
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::io::retry_on_intr;
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions, WaitIdStatus, WaitOptions};

use super::message::Message;
use super::terminal::Terminal;
use crate::diagnostic::display_path;

/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);

/// Starts a process group. Its leader kills it when its input ends, as that does however pyxc dies.
pub fn sentinel() -> Result<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "read line; kill -s KILL 0"]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    shell.process_group(0).spawn().context("cannot run /bin/sh")
}

/// Dropping it ends every process of the group, waits for them, and restores the terminal.
pub struct RunningProgram {
    sentinel: Child,
    relay: Option<JoinHandle<()>>,
    pid: Option<Pid>,
    status: Arc<OnceLock<ExitStatus>>,
    terminal: Option<Terminal>,
}

impl RunningProgram {
    pub fn start(mut command: Command, sender: Sender<Message>) -> Result<Self> {
        // Orphans become our children, so that they can be waited for.
        process::set_child_subreaper(Some(process::getpid()))?;
        let sentinel = sentinel()?;
        let (group, terminal) = (Pid::from_child(&sentinel), Terminal::ours());
        terminal.iter().for_each(|terminal| terminal.lend(group));
        let relay = terminal.clone().map(|terminal| thread::spawn(move || relay_keys(group, terminal)));
        let mut program = Self { sentinel, relay, pid: None, status: Arc::default(), terminal };

        let child = crate::link::spawn(command.process_group(group.as_raw_pid()))
            .with_context(|| format!("cannot run {}", display_path(command.get_program().as_ref())))?;
        let (pid, status) = (*program.pid.insert(Pid::from_child(&child)), Arc::clone(&program.status));
        thread::spawn(move || {
            if let Some(end) = observe(pid, WaitIdOptions::EXITED) {
                let raw = end.terminating_signal().or(end.exit_status().map(|code| code << 8));
                status.get_or_init(|| ExitStatus::from_raw(raw.unwrap_or_default()));
                _ = sender.send(Message::ProgramEnded);
            }
        });
        Ok(program)
    }

    /// `None` while it runs.
    pub fn status(&self) -> Option<ExitStatus> {
        self.status.get().copied()
    }
}

/// Leaves the process unreaped, so that its id cannot pass to a stranger before the group is signalled.
fn observe(pid: Pid, changes: WaitIdOptions) -> Option<WaitIdStatus> {
    retry_on_intr(|| process::waitid(WaitId::Pid(pid), changes | WaitIdOptions::NOWAIT)).ok()?
}

/// Does to pyxc's own group what the terminal did to the sentinel's.
fn relay_keys(sentinel: Pid, terminal: Terminal) {
    while let Some(change) = observe(sentinel, WaitIdOptions::EXITED | WaitIdOptions::STOPPED) {
        if !change.stopped() {
            let signal = change.terminating_signal().and_then(Signal::from_named_raw);
            let key = signal.filter(|signal| [Signal::INT, Signal::QUIT].contains(signal));
            return key.into_iter().for_each(|signal| _ = process::kill_current_process_group(signal));
        }
        terminal.suspend(sentinel);
        _ = process::kill_process_group(sentinel, Signal::CONT);
    }
}

impl Drop for RunningProgram {
    fn drop(&mut self) {
        // The program may have made a group of its own.
        let mut groups = Vec::from_iter(self.pid.into_iter().chain([Pid::from_child(&self.sentinel)]));
        let send = |groups: &[Pid], signal| groups.iter().for_each(|&it| _ = process::kill_process_group(it, signal));
        send(&groups, Signal::TERM);
        send(&groups, Signal::CONT);
        self.relay.take().map(JoinHandle::join);
        let deadline = Instant::now() + GRACE;
        while !groups.is_empty() {
            thread::sleep(Duration::from_millis(1));
            groups.retain(|&group| has_members(group));
            if Instant::now() > deadline {
                send(&groups, Signal::KILL);
            }
        }
        self.terminal.iter().for_each(|terminal| terminal.take_back(Pid::from_child(&self.sentinel)));
    }
}

/// Reaps those that have ended.
fn has_members(group: Pid) -> bool {
    loop {
        match process::waitpgid(group, WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            alive => return alive.is_ok(),
        }
    }
}
