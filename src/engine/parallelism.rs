//! How much may run at once: what `-j` says, within the tokens of make's jobserver.
//!
//! Invariant: each token that is taken goes back, even if a signal ends the process. Make would otherwise run with
//! fewer jobs to its end, and then complain.

use std::mem::MaybeUninit;
use std::num::NonZeroUsize;
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use jobserver::{Acquired, Client, FromEnvErrorKind};
use libc::{SIGABRT, SIGALRM, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
use parking_lot::Mutex;

use crate::diagnostic::Diagnostic;

/// Those that end a process unless it says otherwise. A panic and a stack overflow both end in `SIGABRT`.
const FATAL_SIGNALS: [i32; 11] =
    [SIGABRT, SIGALRM, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ];

/// Every token that this process holds. Dropping one writes it back.
static HELD: Mutex<Vec<Acquired>> = Mutex::new(Vec::new());
/// Which process that is, since a forked child has a copy of them.
static HOLDER: AtomicU32 = AtomicU32::new(0);

#[derive(Clone)]
pub struct Parallelism {
    jobs: Option<NonZeroUsize>,
    jobserver: Option<Client>,
}

/// Leave to run this many things beside the one that each process may. It goes back when it is dropped.
pub struct JobTokens {
    count: usize,
    are_from_make: bool,
}

impl Parallelism {
    /// Also gives a warning if make names a jobserver that cannot be reached.
    ///
    /// # Safety
    ///
    /// No file may be open yet but those inherited, or the descriptors that make names could be something else's.
    pub unsafe fn inherit(jobs: Option<NonZeroUsize>) -> (Self, Option<Diagnostic>) {
        // SAFETY: the caller has promised what this asks.
        let client = unsafe { Client::from_env_ext(true) }.client;
        let is_named = |kind| !matches!(kind, FromEnvErrorKind::NoEnvVar | FromEnvErrorKind::NoJobserver);
        let warning = client.as_ref().err().filter(|error| is_named(error.kind())).map(|error| {
            Diagnostic::warning("make's jobserver cannot be reached, so its limit on jobs does not hold")
                .note(error.to_string())
                .help("start the recipe's line with `+`, so that make passes the jobserver on")
        });
        (Self { jobs, jobserver: client.ok() }, warning)
    }

    /// How many things may run at once, given the tokens.
    pub fn most(&self) -> usize {
        self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }

    /// As many of `wanted` tokens as are free now.
    pub fn take(&self, wanted: usize) -> JobTokens {
        static CATCHING: Once = Once::new();
        let Some(client) = self.jobserver.as_ref().filter(|_| wanted > 0) else {
            return JobTokens { count: wanted, are_from_make: false };
        };
        CATCHING.call_once(|| FATAL_SIGNALS.into_iter().for_each(catch_if_fatal));
        HOLDER.store(std::process::id(), Ordering::SeqCst);
        let count = with_held(|held| {
            let before = held.len();
            held.extend(std::iter::from_fn(|| client.try_acquire().ok().flatten()).take(wanted));
            held.len() - before
        });
        JobTokens { count, are_from_make: true }
    }
}

impl JobTokens {
    pub fn count(&self) -> usize {
        self.count
    }
}

impl Drop for JobTokens {
    fn drop(&mut self) {
        if self.are_from_make {
            with_held(|held| held.truncate(held.len() - self.count));
        }
    }
}

/// Signals wait meanwhile, or go to another thread, so a handler never finds the lock held by the code it interrupted.
fn with_held<T>(change: impl FnOnce(&mut Vec<Acquired>) -> T) -> T {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: `all` is filled before it is read, and `before` is filled here for the call below.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), before.as_mut_ptr());
    }
    let result = change(&mut HELD.lock());
    // SAFETY: see above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    result
}

/// A signal that is ignored, as under `nohup`, or that has a handler already, is left alone.
fn catch_if_fatal(signal: i32) {
    extern "C" fn handle(signal: i32) {
        die_of(signal)
    }
    // SAFETY: all zeros is a valid `sigaction`, and `die_of` neither allocates nor blocks on a lock.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        if libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_DFL {
            action.sa_sigaction = handle as extern "C" fn(i32) as usize;
            libc::sigfillset(&mut action.sa_mask);
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

/// Gives the tokens back and ends the process. A shell stops its script only if the command died of the signal.
pub fn die_of(signal: i32) -> ! {
    /// In milliseconds. The wait has an end since `abort` gets through to the thread that holds the lock.
    const PATIENCE: usize = 1000;
    for _ in (0..PATIENCE).take_while(|_| HOLDER.load(Ordering::SeqCst) == std::process::id()) {
        if let Some(mut held) = HELD.try_lock() {
            held.clear();
            // The lock is kept, so that no thread takes another.
            std::mem::forget(held);
            break;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    _ = signal_hook::low_level::emulate_default_handler(signal);
    signal_hook::low_level::exit(128 + signal)
}
