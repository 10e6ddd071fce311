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
    /// An input's times or permissions changed, which may be the tail of a save.
    Touched,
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
        match cue {
            Cue::Saved => {
                let (old, new) = self.restamp(path);
                self.is_save |= old != Some(new) && !self.is_overtaken(arrival);
                self.unfinished.remove(path);
                return self.build_by(arrival);
            }
            Cue::Touched if !self.unfinished.contains_key(path) => {
                let modified = |stamp| if let Stamp::Present { modified, .. } = stamp { Some(modified) } else { None };
                let (old, new) = self.restamp(path);
                self.is_save |= old.and_then(modified) != modified(new) && !self.is_overtaken(arrival);
            }
            Cue::Written => drop(self.unfinished.remove(path)),
            Cue::Writing => drop(self.unfinished.insert(path.to_owned(), arrival + WRITING)),
            Cue::Missing => drop(self.unfinished.insert(path.to_owned(), arrival + MISSING)),
            Cue::Touched | Cue::Doubt => {}
        }
        self.doubt();
    }

    /// The file's stamp at its last save, and now. One save can cause several events.
    fn restamp(&mut self, path: &Path) -> (Option<Stamp>, Stamp) {
        let stamp = Stamp::of_own_file(path);
        (self.saves.insert(path.to_owned(), stamp), stamp)
    }

    /// Whether a build has been reported since, which may already have read the file.
    fn is_overtaken(&self, arrival: Instant) -> bool {
        self.last_report.is_some_and(|report| arrival < report)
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
