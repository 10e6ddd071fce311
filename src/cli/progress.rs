//! The progress bar, which appears only once the modules have taken a noticeable time.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;

const NOTICEABLE: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Progress {
    /// Dropping the sender calls off the bar's appearance.
    round: Mutex<Option<(ProgressBar, Sender<()>)>>,
}

impl Progress {
    pub fn start(&self, verb: String, total: usize, module: &str) {
        let style = ProgressStyle::with_template("{prefix} [{bar:27}] {pos}/{len}: {wide_msg}");
        let bar = ProgressBar::with_draw_target(Some(total as u64), ProgressDrawTarget::hidden())
            .with_style(style.expect("the template is valid").progress_chars("=> "))
            .with_prefix(verb)
            .with_message(module.to_owned());
        let ((sender, receiver), waiting) = (mpsc::channel(), bar.clone());
        std::thread::spawn(move || {
            if receiver.recv_timeout(NOTICEABLE) == Err(RecvTimeoutError::Timeout) {
                waiting.set_draw_target(ProgressDrawTarget::stderr());
                waiting.tick();
            }
        });
        *self.round.lock() = Some((bar, sender));
    }

    pub fn advance(&self, module: &str) {
        let mut round = self.round.lock();
        if let Some((bar, _)) = &*round {
            bar.inc(1);
            bar.set_message(module.to_owned());
            if Some(bar.position()) == bar.length() {
                bar.finish_and_clear();
                *round = None;
            }
        }
    }

    /// Takes the bar off the screen while `write` runs.
    pub fn suspend(&self, write: impl FnOnce()) {
        match &*self.round.lock() {
            Some((bar, _)) => bar.suspend(write),
            None => write(),
        }
    }
}
