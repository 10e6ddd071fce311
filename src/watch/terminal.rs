//! Lends the terminal to the program's process group, as a shell does to a job.

use std::io::stdin;
use std::mem::MaybeUninit;

use rustix::process::{self, Pid, Signal};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr, tcsetpgrp};

#[derive(Clone)]
pub struct Terminal {
    /// As they were before the program ran.
    modes: Termios,
}

fn is_held_by(group: Pid) -> bool {
    tcgetpgrp(stdin()) == Ok(group)
}

impl Terminal {
    /// The standard input, if it is the terminal that controls pyxc.
    pub fn ours() -> Option<Self> {
        tcgetpgrp(stdin()).and_then(|_| tcgetattr(stdin())).ok().map(|modes| Self { modes })
    }

    /// In the background, pyxc has nothing to lend.
    pub fn lend(&self, group: Pid) {
        if is_held_by(process::getpgrp()) {
            _ = tcsetpgrp(stdin(), group);
        }
    }

    pub fn take_back(&self, group: Pid) {
        if is_held_by(group) {
            with_blocked(libc::SIGTTOU, || _ = tcsetpgrp(stdin(), process::getpgrp()));
            _ = tcsetattr(stdin(), OptionalActions::Now, &self.modes);
        }
    }

    /// Stops pyxc's own job too, and returns when the shell continues it.
    pub fn suspend(&self, group: Pid) {
        let programs_modes = tcgetattr(stdin()).ok().filter(|_| is_held_by(group));
        self.take_back(group);
        // Sent to the group, the signal could stop this thread only after it had gone on. Its own copy cannot, and
        // whichever of the two is still pending is discarded when the job continues.
        with_blocked(libc::SIGTSTP, || {
            _ = signal_hook::low_level::raise(libc::SIGTSTP);
            _ = process::kill_current_process_group(Signal::TSTP);
        });
        if let Some(modes) = programs_modes.filter(|_| is_held_by(process::getpgrp())) {
            _ = tcsetattr(stdin(), OptionalActions::Now, &modes);
        }
        self.lend(group);
    }
}

/// Holds back a signal from this thread alone. Ignoring it instead would be inherited by the program.
fn with_blocked(signal: i32, action: impl FnOnce()) {
    let (mut blocked, mut old) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is written by the first call that is given it.
    unsafe {
        libc::sigemptyset(blocked.as_mut_ptr());
        libc::sigaddset(blocked.as_mut_ptr(), signal);
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), old.as_mut_ptr());
        action();
        libc::pthread_sigmask(libc::SIG_SETMASK, old.as_ptr(), std::ptr::null_mut());
    }
}
