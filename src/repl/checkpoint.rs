//! Lets the REPL outlive an item that crashes or is interrupted.
//!
//! Jumping out of a signal handler could leave the heap half changed and its lock held. So a copy of the process is
//! forked before code runs, and takes over if the item stops. The original then only waits, to pass on the exit status.

use std::io::Read;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use anyhow::{Result, ensure};
use rustix::io::retry_on_intr;
use rustix::process::{self, Pid, Signal, WaitOptions};

const FAULTS: [i32; 6] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGABRT];

/// The process that is running an item, or 0.
static OWNER: AtomicI32 = AtomicI32::new(0);
static COPY: AtomicI32 = AtomicI32::new(0);
/// The pipe that wakes the copy.
static ALARM: AtomicI32 = AtomicI32::new(-1);

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    fn fflush_unlocked(stream: *mut libc::FILE) -> i32;
}

pub enum Ending<T> {
    Returned(T),
    /// By this signal. Memory is as it was before, but this is another process, with no other threads.
    Stopped(i32),
}

/// Once only, so that the user's program may install handlers of its own.
pub fn install() {
    FAULTS.into_iter().for_each(catch);
    // SAFETY: this only gives back the default that Rust set aside, so that a closed pipe ends the session.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
}

fn catch(signal: i32) {
    // SAFETY: all zeros is a valid `sigaction`. Rust has given each of its threads the spare stack.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = hand_over as extern "C" fn(i32) as usize;
        action.sa_flags = libc::SA_ONSTACK | libc::SA_RESTART;
        libc::sigaction(signal, &action, std::ptr::null_mut());
    }
}

/// Call it on the main thread, while the others are idle.
pub fn guard<T>(survives_interrupt: bool, item: impl FnOnce() -> T) -> Result<Ending<T>> {
    if survives_interrupt {
        // Each time, since the line editor sets its own.
        catch(libc::SIGINT);
    }
    // The last copy was left to die while the next item compiled. The program must not meet it in a `wait`.
    if let Some(last) = Pid::from_raw(COPY.swap(0, SeqCst)) {
        _ = retry_on_intr(|| process::waitpid(Some(last), WaitOptions::empty()));
    }
    let (owner, (mut listener, alarm)) = (process::getpid(), std::io::pipe()?);
    // SAFETY: idle threads hold no lock that the copy needs, and it never turns to them.
    let forked = unsafe { libc::fork() };
    ensure!(forked >= 0, "cannot fork: {}", std::io::Error::last_os_error());
    let Some(copy) = Pid::from_raw(forked) else {
        drop(alarm);
        let mut signal = [0];
        if process::set_parent_process_death_signal(Some(Signal::KILL)).is_err()
            || listener.read_exact(&mut signal).is_err()
        {
            signal_hook::low_level::exit(0);
        }
        return Ok(Ending::Stopped(signal[0].into()));
    };
    COPY.store(copy.as_raw_pid(), SeqCst);
    ALARM.store(alarm.as_raw_fd(), SeqCst);
    OWNER.store(owner.as_raw_pid(), SeqCst);
    let result = item();
    OWNER.store(0, SeqCst);
    if process::getpid() != owner {
        // The item forked, and two REPLs must not read one input.
        signal_hook::low_level::exit(0);
    }
    _ = process::kill_process(copy, Signal::KILL);
    Ok(Ending::Returned(result))
}

extern "C" fn hand_over(signal: i32) {
    let owner = OWNER.load(SeqCst);
    // SAFETY: these are system calls, but for the flush. That takes no lock, and this process is past saving.
    unsafe {
        if owner != libc::getpid() {
            if signal != libc::SIGINT {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
            return;
        }
        // It is the main thread that must not go on reading.
        if libc::gettid() != owner {
            libc::syscall(libc::SYS_tgkill, owner, owner, signal);
            loop {
                libc::pause();
            }
        }
        libc::signal(libc::SIGINT, libc::SIG_IGN);
        fflush_unlocked(stdout);
        libc::write(ALARM.load(SeqCst), [signal as u8].as_ptr().cast(), 1);
    }
    let copy = Pid::from_raw(COPY.load(SeqCst));
    let end = retry_on_intr(|| process::waitpid(copy, WaitOptions::empty())).ok().flatten();
    let status = end.and_then(|(_, end)| end.exit_status().or(end.terminating_signal().map(|signal| 128 + signal)));
    signal_hook::low_level::exit(status.unwrap_or(1));
}
