//! The words of a link line, as far as pyxc must understand them. Their order is kept.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use serde::Serialize;

/// Options whose value is a path. It follows at once, after `=` or as the next word.
const TAKE_A_PATH: [&str; 9] =
    ["-L", "-T", "@", "--script", "--version-script", "--dynamic-list", "--retain-symbols-file", "-specs", "--specs"];

/// Options whose value looks like an input file, and is not one.
const TAKE_A_NAME: [&str; 4] = ["-soname", "--soname", "-h", "--exclude-libs"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum Argument {
    /// As it follows `-l`.
    Library(String),
    /// As it follows `-L`.
    Folder(OsString),
    /// A word that the driver passes on, from `-Wl,` or `-Xlinker`.
    Linker(OsString),
    Driver(OsString),
}

impl Argument {
    pub fn parse(words: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Self> {
        let mut words = words.into_iter().map(|word| word.as_ref().to_owned());
        let mut arguments = Vec::new();
        let for_linker = |word: &str| match word.strip_prefix("-l") {
            Some(name) if !name.is_empty() => Self::Library(name.into()),
            _ => Self::Linker(word.into()),
        };
        while let Some(word) = words.next() {
            let mut value = |joined: &str| if joined.is_empty() { words.next() } else { Some(joined.to_owned()) };
            let argument = match word.split_at_checked(2) {
                Some(("-l", name)) => value(name).map(Self::Library),
                Some(("-L", folder)) => value(folder).map(|folder| Self::Folder(folder.into())),
                Some(("-X", "linker")) => value("").map(|word| for_linker(&word)),
                Some(("-W", list)) if list.starts_with("l,") => {
                    arguments.extend(list.split(',').skip(1).map(for_linker));
                    continue;
                }
                _ => None,
            };
            arguments.push(argument.unwrap_or(Self::Driver(word.into())));
        }
        arguments
    }

    /// Makes arguments that were meant from the folder `home` mean the same in any other.
    pub fn anchor(arguments: &mut [Self], home: &Path) {
        let mut previous = String::new();
        for argument in arguments {
            let word = argument.word().unwrap_or_default().to_owned();
            let (option, path) = split_path(&word);
            let is_value = !option.is_empty() || TAKE_A_PATH.contains(&&*previous);
            let is_input = path.contains('.') && !path.starts_with('-') && !TAKE_A_NAME.contains(&&*previous);
            // A file that is not there is left for the linker's own search.
            let is_path =
                !path.is_empty() && (is_value && home.join(path).exists() || is_input && home.join(path).is_file());
            match argument {
                Self::Folder(folder) => *folder = home.join(&folder).into(),
                Self::Linker(word) | Self::Driver(word) if is_path => {
                    *word = OsString::from_iter([option.as_ref(), home.join(path).as_os_str()]);
                }
                _ => {}
            }
            previous = word;
        }
    }

    /// Whether it asks for archives in place of shared libraries, for the whole link or from here on.
    pub fn asks_for_archives(&self) -> bool {
        matches!(self.word(), Some("-static" | "--static" | "-static-pie" | "-Bstatic" | "-dn" | "-non_shared"))
    }

    /// Whether it chooses a kind of executable, which means nothing for a library.
    pub(super) fn is_for_executables(&self) -> bool {
        matches!(self, Self::Driver(_)) && (self.asks_for_archives() || matches!(self.word(), Some("-pie" | "-no-pie")))
    }

    /// Whether it only names a library or a folder, and so needs no driver.
    pub(super) fn is_plain(&self) -> bool {
        matches!(self, Self::Library(_) | Self::Folder(_))
    }

    /// The text of an argument that is not plain.
    pub(super) fn word(&self) -> Option<&str> {
        match self {
            Self::Linker(word) | Self::Driver(word) => word.to_str(),
            Self::Library(_) | Self::Folder(_) => None,
        }
    }

    /// As the driver takes it.
    pub(super) fn words(&self) -> Vec<OsString> {
        match self {
            Self::Library(name) => vec![format!("-l{name}").into()],
            Self::Folder(folder) => vec!["-L".into(), folder.clone()],
            Self::Linker(word) => vec!["-Xlinker".into(), word.clone()],
            Self::Driver(word) => vec![word.clone()],
        }
    }

    pub(super) fn for_linker(word: impl AsRef<OsStr>) -> Self {
        Self::Linker(word.as_ref().into())
    }
}

/// The one of [`TAKE_A_PATH`] that a word begins with, if any, and the rest.
fn split_path(word: &str) -> (&str, &str) {
    let rest = TAKE_A_PATH.iter().find_map(|option| word.strip_prefix(option));
    let rest = rest.map_or(word, |rest| rest.strip_prefix('=').unwrap_or(rest));
    word.split_at(word.len() - rest.len())
}
