//! Decides when to build: at once after a whole save, and never in the middle of one.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use crate::cache::Stamp;

/// How long a file that is being written may stay silent. Not every write ends in a close.
const WRITING: Duration = Duration::from_millis(500);
/// How long an editor may take between moving a file aside and writing it anew.
const MISSING: Duration = Duration::from_millis(200);
/// Whoever makes a folder or a new file is seldom done with that.
const SETTLING: Duration = Duration::from_millis(40);
/// A file that is written without end must not hold up builds for ever.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// What an event means for the build.
#[derive(Clone, Copy)]
pub enum Cue {
    /// An input was closed after a write, or renamed into place.
    Saved,
    /// The same happened to a file that may become an input.
    Written,
    Writing,
    Missing,
    /// Something happened that may or may not matter.
    Doubt,
}

#[derive(Default)]
pub struct Pending {
    /// When the first event asked for a build.
    earliest: Option<Instant>,
    /// The files that are halfway through a save, and when to stop waiting for each.
    unfinished: FxHashMap<PathBuf, Instant>,
    is_save: bool,
    /// The stamp that each file had at its last save, however fresh.
    saves: FxHashMap<PathBuf, Stamp>,
    last_report: Option<Instant>,
}

impl Pending {
    pub fn note(&mut self, cue: Cue, path: &Path, arrival: Instant) {
        let patience = match cue {
            Cue::Doubt => return self.doubt(),
            Cue::Written => {
                self.unfinished.remove(path);
                return self.doubt();
            }
            Cue::Writing => WRITING,
            Cue::Missing => MISSING,
            Cue::Saved => {
                let stamp = Stamp::of_own_file(path);
                let is_echo = self.saves.insert(path.to_owned(), stamp) == Some(stamp);
                // The build that was running then may already have read it.
                let is_overtaken = self.last_report.is_some_and(|report| arrival < report);
                self.is_save |= !is_echo && !is_overtaken;
                self.unfinished.remove(path);
                return self.build_by(arrival);
            }
        };
        self.unfinished.insert(path.to_owned(), arrival + patience);
        self.doubt();
    }

    pub fn doubt(&mut self) {
        self.build_by(Instant::now() + SETTLING);
    }

    fn build_by(&mut self, time: Instant) {
        self.earliest = Some(self.earliest.map_or(time, |earliest| earliest.min(time)));
    }

    pub fn due(&self) -> Option<Instant> {
        let earliest = self.earliest?;
        Some(self.unfinished.values().max().map_or(earliest, |&time| time.clamp(earliest, earliest + LONGEST_WAIT)))
    }

    /// Starts afresh for a build, and tells whether a save is waiting for its answer.
    pub fn take(&mut self) -> bool {
        self.earliest = None;
        self.unfinished.clear();
        std::mem::take(&mut self.is_save)
    }

    pub fn has_save(&self) -> bool {
        self.is_save
    }

    pub fn reported(&mut self) {
        self.last_report = Some(Instant::now());
    }
}
