//! Which folders are watched, and what an event in one of them means.
//!
//! Both follow from the last build's inputs. Folders are watched, never files, since editors replace those.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::time::Instant;

use notify::event::{AccessKind, ModifyKind, RenameMode};
use notify::{Config, ErrorKind, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use rustc_hash::{FxHashMap, FxHashSet};

use super::message::Message;
use super::pending::Cue;
use crate::cache::Stamp;
use crate::diagnostic::Diagnostic;
use crate::engine::{BuildFolder, Session};

/// Linux follows no longer chain of symbolic links.
const MAX_LINKS: usize = 40;

/// Why a path matters. One that has several roles takes the last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Interest {
    /// Or the place for a file or folder that is absent.
    File,
    /// A folder, or the place for one, on the way to an input.
    Ancestor,
    /// A folder whose entries the build depends on.
    Listed,
}

pub struct Watches {
    manifest: PathBuf,
    outputs: BuildFolder,
    /// `None` when polling.
    watcher: Option<notify::Result<RecommendedWatcher>>,
    watched: FxHashSet<PathBuf>,
    roles: FxHashMap<PathBuf, Interest>,
    /// The inputs from which `roles` was derived. Empty once a folder or a link has changed.
    basis: FxHashSet<OsString>,
}

impl Watches {
    /// Without a `sender` nothing is watched, and the caller must poll.
    pub fn new(manifest: &Path, sender: Option<Sender<Message>>) -> Self {
        let config = Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let watcher = sender.map(|sender| {
            RecommendedWatcher::new(move |event| _ = sender.send(Message::Files(event, Instant::now())), config)
        });
        let (watched, roles, basis) = Default::default();
        Self { manifest: manifest.into(), outputs: BuildFolder::beside(manifest), watcher, watched, roles, basis }
    }

    pub fn polls(&self) -> bool {
        self.watcher.is_none()
    }

    /// The last build's inputs, without its own outputs.
    pub fn sources<'a>(&'a self, session: &'a Session) -> impl Iterator<Item = (&'a Path, Stamp)> {
        session.inputs().filter(|(path, _)| !path.starts_with(self.outputs.path()))
    }

    /// Follows the last build, and tells whether a watch was added. After an error, which is a warning, it polls.
    pub fn update(&mut self, session: &Session) -> Result<bool, Diagnostic> {
        let inputs: FxHashSet<_> = session.inputs().map(|(path, _)| path.as_os_str()).collect();
        if inputs.len() == self.basis.len() && inputs.iter().all(|&path| self.basis.contains(path)) {
            return Ok(false);
        }
        let Some(watcher) = self.watcher.take() else { return Ok(false) };
        let mut watcher = watcher.map_err(cannot_watch)?;
        self.basis = inputs.into_iter().map(OsString::from).collect();
        self.roles = roles(self.sources(session).map(|(path, _)| path));
        let wanted = self.folders();
        self.watched.extract_if(|folder| !wanted.contains(folder)).for_each(|folder| _ = watcher.unwatch(&folder));
        let mut has_grown = false;
        for folder in wanted {
            if !self.watched.contains(&folder) {
                has_grown = true;
                match watcher.watch(&folder, RecursiveMode::NonRecursive) {
                    Ok(()) => drop(self.watched.insert(folder)),
                    Err(error) if matches!(error.kind, ErrorKind::MaxFilesWatch) => return Err(cannot_watch(error)),
                    // It has just gone, or the build could not have listed it either.
                    Err(_) => self.basis.clear(),
                }
            }
        }
        self.watcher = Some(Ok(watcher));
        Ok(has_grown)
    }

    /// Those above the project, such as the home folder, are busy. They count only for an entry of their own.
    fn folders(&self) -> FxHashSet<PathBuf> {
        let is_above = |path: &Path| self.manifest.parent().is_some_and(|root| root.starts_with(path));
        let entries = self.roles.iter().filter(|&(path, &role)| role != Interest::Ancestor || !is_above(path));
        let folders: FxHashSet<_> = entries
            .flat_map(|(path, &role)| path.parent().into_iter().chain((role == Interest::Listed).then_some(&**path)))
            .collect();
        folders.into_iter().filter_map(|folder| folder.ancestors().find(|it| it.is_dir())).map(Path::to_owned).collect()
    }

    /// A watch stays with a folder that is moved and dies with one that is deleted, so these are made anew.
    pub fn distrust(&mut self, top: &Path) {
        self.basis.clear();
        if let Some(Ok(watcher)) = &mut self.watcher {
            self.watched.extract_if(|folder| folder.starts_with(top)).for_each(|folder| _ = watcher.unwatch(&folder));
        }
    }

    pub fn interpret(&mut self, kind: EventKind, path: &Path) -> Option<Cue> {
        let cue = match kind {
            // Each half has an event of its own.
            EventKind::Modify(ModifyKind::Name(RenameMode::Both)) => return None,
            EventKind::Modify(ModifyKind::Name(RenameMode::To)) | EventKind::Access(AccessKind::Close(_)) => Cue::Saved,
            EventKind::Modify(ModifyKind::Name(_)) | EventKind::Remove(_) => Cue::Missing,
            EventKind::Modify(ModifyKind::Data(_)) | EventKind::Create(_) => Cue::Writing,
            _ => Cue::Touched,
        };
        let Some(&role) = self.roles.get(path) else {
            let is_listed = self.roles.get(path.parent()?) == Some(&Interest::Listed);
            let is_source = path.extension().is_some_and(|it| it == "pyxc" || it == "c" || it == "h");
            let changes_listing =
                matches!(kind, EventKind::Create(_) | EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
            return match cue {
                _ if !is_listed || is_litter(path) => None,
                // A new source is not read before it is whole.
                Cue::Writing if is_source && !path.is_symlink() => Some(Cue::Writing),
                Cue::Saved if is_source => Some(Cue::Written),
                _ => changes_listing.then_some(Cue::Doubt),
            };
        };
        let is_plain = path.symlink_metadata().ok().is_none_or(|metadata| metadata.is_file());
        if role >= Interest::Ancestor || !is_plain {
            self.distrust(path);
            return Some(Cue::Doubt);
        }
        Some(cue)
    }
}

fn roles<'a>(inputs: impl Iterator<Item = &'a Path>) -> FxHashMap<PathBuf, Interest> {
    let mut roles = FxHashMap::default();
    for input in inputs {
        let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
        let role = if input.is_dir() { Interest::Listed } else { Interest::File };
        for path in std::iter::successors(std::path::absolute(input).ok(), follow).take(MAX_LINKS) {
            let ancestors = path.ancestors().skip(1).map(|ancestor| (ancestor, Interest::Ancestor));
            for (path, role) in std::iter::once((&*path, role)).chain(ancestors) {
                match roles.get_mut(path) {
                    Some(known) => {
                        *known = role.max(*known);
                        break;
                    }
                    None => drop(roles.insert(path.to_owned(), role)),
                }
            }
        }
    }
    roles
}

/// Editors' swap files, backups, locks and probes.
fn is_litter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(['.', '#']) || name.ends_with('~') || name.bytes().all(|byte| byte.is_ascii_digit())
}

fn cannot_watch(error: notify::Error) -> Diagnostic {
    let warning = |cause: &str| Diagnostic::warning(format!("{cause}, so pyxc polls for changes, which is slower"));
    let limit = match &error.kind {
        ErrorKind::MaxFilesWatch => "max_user_watches",
        ErrorKind::Io(error) if error.raw_os_error() == Some(libc::EMFILE) => "max_user_instances",
        _ => return warning(&format!("files cannot be watched ({error})")),
    };
    warning(&format!("the system's limit `fs.inotify.{limit}` is reached")).help("raise it with `sysctl`")
}
