//! The loop that waits for a cue, builds, and hands the outcome to the command.

use std::ops::ControlFlow;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use signal_hook::consts::{SIGINT, SIGQUIT, SIGTERM};

use super::message::Message;
use super::pending::Pending;
use super::program::RunningProgram;
use super::watches::Watches;
use crate::diagnostic::Diagnostic;
use crate::engine::{Event, Outcome, Request, Session, die_of};

/// How long after a build its state is written, so that the next save of a quick series does not wait for that.
const IDLE: Duration = Duration::from_millis(300);
const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How long a signal waits for the state to be written, or for a build that is about to end.
const LAST_WORDS: Duration = Duration::from_millis(300);

/// The command that is being repeated.
pub trait Client: Sync {
    fn event(&self, event: Event);
    /// Breaks if nobody is listening any more.
    fn finished(&self, request: &Request, outcome: &Outcome) -> ControlFlow<()>;
    /// Acts on a successful build. A command that it gives runs until the next one.
    /// Work that takes long should stop once `is_outdated` says that another save has come.
    fn follow(&self, outcome: &Outcome, is_outdated: &(dyn Fn() -> bool + Sync)) -> Option<Command>;
    fn exited(&self, status: ExitStatus);
}

struct Watcher<'a> {
    session: Session,
    client: &'a dyn Client,
    watches: Watches,
    pending: Pending,
    sender: Sender<Message>,
    messages: Receiver<Message>,
    program: Arc<Mutex<Option<RunningProgram>>>,
    /// What the last reported build said.
    diagnostics: Vec<Diagnostic>,
    modules: usize,
    save_at: Option<Instant>,
}

/// Returns only if the client stops listening. A signal ends the process.
pub fn run(session: Session, polls: bool, client: &dyn Client) -> Result<()> {
    let (sender, messages) = mpsc::channel();
    let program = Arc::default();
    handle_signals(sender.clone(), Arc::clone(&program)).context("cannot handle signals")?;
    let watches = Watches::new(&session.request.manifest, (!polls).then(|| sender.clone()));
    let (pending, diagnostics, modules, save_at) = Default::default();
    let mut watcher =
        Watcher { session, client, watches, pending, sender, messages, program, diagnostics, modules, save_at };
    let mut is_save = true;
    while watcher.build(is_save).is_continue() {
        is_save = watcher.wait();
    }
    watcher.save_state();
    watcher.program.lock().take();
    Ok(())
}

/// On a thread of its own, so that a long build does not delay the end.
fn handle_signals(sender: Sender<Message>, program: Arc<Mutex<Option<RunningProgram>>>) -> std::io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGQUIT])?;
    let handle = move || {
        let Some(signal) = signals.forever().next() else { return };
        // The lock is kept, so that no other program starts.
        let mut program = program.lock();
        program.take();
        _ = sender.send(Message::Signal(signal));
        std::thread::sleep(LAST_WORDS);
        die_of(signal);
    };
    std::thread::Builder::new().spawn(handle).map(drop)
}

impl Watcher<'_> {
    /// Unless it answers a save, a build that changes nothing says nothing.
    fn build(&mut self, is_save: bool) -> ControlFlow<()> {
        let (client, diagnostics, statuses) = (self.client, Mutex::new(Vec::new()), Mutex::new(Vec::new()));
        let outcome = self.session.build(&|event| match event {
            Event::Diagnostic(diagnostic) => diagnostics.lock().push(diagnostic.clone()),
            Event::Status(verb, text) if !is_save => statuses.lock().push((verb.to_owned(), text.to_owned())),
            event => client.event(event),
        });
        let (diagnostics, work) = (std::mem::take(&mut *diagnostics.lock()), outcome.work);
        // A module with errors is checked every time.
        let has_worked = work.linked || work.compiled > 0 || (work.checked > 0 && outcome.is_ok());
        let is_news = is_save || has_worked || diagnostics != self.diagnostics || work.modules != self.modules;
        if is_news {
            statuses.lock().iter().for_each(|(verb, text)| client.event(Event::Status(verb, text)));
            diagnostics.iter().for_each(|diagnostic| client.event(Event::Diagnostic(diagnostic)));
            (self.diagnostics, self.modules) = (diagnostics, work.modules);
            self.pending.reported();
            client.finished(&self.session.request, &outcome)?;
        }
        self.update_watches();
        self.save_at = Some(Instant::now() + IDLE);
        if is_news && outcome.is_ok() {
            self.restart(&outcome);
        }
        ControlFlow::Continue(())
    }

    fn update_watches(&mut self) {
        let has_grown = self.watches.update(&self.session).unwrap_or_else(|warning| {
            self.client.event(Event::Diagnostic(&warning));
            false
        });
        // A save may have landed after the build read the file and before its folder was watched.
        if has_grown && self.is_behind() {
            self.pending.doubt();
        }
    }

    fn is_behind(&self) -> bool {
        self.watches.sources(&self.session).any(|(path, stamp)| !stamp.holds_for(path))
    }

    fn restart(&mut self, outcome: &Outcome) {
        self.program.lock().take();
        let (client, this) = (self.client, Mutex::new(&mut *self));
        let is_outdated = || {
            let mut this = this.lock();
            this.receive_waiting();
            this.pending.has_save()
        };
        let Some(command) = client.follow(outcome, &is_outdated) else { return };
        let mut program = self.program.lock();
        match RunningProgram::start(command, self.sender.clone()) {
            Ok(started) => *program = Some(started),
            Err(error) => self.client.event(Event::Diagnostic(&error.into())),
        }
    }

    fn save_state(&mut self) {
        self.save_at = None;
        self.session.save(&|event| self.client.event(event));
    }

    /// Sleeps until it is time to build, and tells whether that is for a save.
    fn wait(&mut self) -> bool {
        let mut poll_at = self.watches.polls().then(|| Instant::now() + POLL_INTERVAL);
        loop {
            let message = match [self.pending.due(), self.save_at, poll_at].into_iter().flatten().min() {
                Some(time) => self.messages.recv_timeout(time.saturating_duration_since(Instant::now())).ok(),
                None => self.messages.recv().ok(),
            };
            message.into_iter().for_each(|message| self.receive(message));
            self.receive_waiting();
            let has_come = |time: Option<Instant>| time.is_some_and(|time| time <= Instant::now());
            if has_come(self.pending.due()) {
                return self.pending.take();
            }
            if has_come(self.save_at) {
                self.save_state();
            }
            if has_come(poll_at) {
                poll_at = Some(Instant::now() + POLL_INTERVAL);
                if self.is_behind() {
                    self.pending.doubt();
                }
            }
        }
    }

    fn receive_waiting(&mut self) {
        while let Ok(message) = self.messages.try_recv() {
            self.receive(message);
        }
    }

    fn receive(&mut self, message: Message) {
        match message {
            Message::Files(Ok(event), arrival) if !event.need_rescan() => {
                for path in &event.paths {
                    if let Some(cue) = self.watches.interpret(event.kind, path) {
                        self.pending.note(cue, path, arrival);
                    }
                }
            }
            // Events were lost.
            Message::Files(..) => {
                self.watches.distrust("/".as_ref());
                self.pending.doubt();
            }
            Message::ProgramEnded => {
                let status =
                    self.program.lock().take_if(|program| program.status().is_some()).and_then(|it| it.status());
                status.into_iter().for_each(|status| self.client.exited(status));
            }
            Message::Signal(signal) => {
                self.save_state();
                die_of(signal);
            }
        }
    }
}
