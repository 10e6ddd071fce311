//! `pyxc.lock`: the commit that each git dependency stands at.

use std::collections::BTreeMap;
use std::path::Path;

use toml_edit::{ArrayOfTables, DocumentMut, Table, value};

use super::document::{self, TomlTable};
use super::files::replace_file;
use super::git::{Commit, Repository};
use crate::diagnostic::Diagnostic;

pub const LOCK_FILE: &str = "pyxc.lock";
const FORMAT: u8 = 1;
const HEADER: &str = "# Written by pyxc. Commit this file, and move it on with `pyxc update`.\n";

/// Pins by package name.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Lock(pub BTreeMap<String, Pin>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    pub repository: Repository,
    pub commit: Commit,
}

impl Lock {
    /// An absent file pins nothing.
    pub fn read(path: &Path) -> Result<Self, Vec<Diagnostic>> {
        if !path.exists() {
            return Ok(Self::default());
        }
        let pins = document::open(path).and_then(|source| document::read(&source, Self::read_pins));
        pins.map(|pins| Self(pins.into_iter().collect())).map_err(|mut errors| {
            errors.truncate(1);
            errors[0].help.push("`pyxc update` writes this file anew, with the newest commits".to_owned());
            errors
        })
    }

    fn read_pins(file: &mut TomlTable) -> Vec<(String, Pin)> {
        if let Some(version) = file.required("version").integer(1..=u8::MAX).filter(|version| version.value != FORMAT) {
            let message = format!("this lock file has format {}, but this pyxc reads format {FORMAT}", version.value);
            file.report(version.error(message).help("install a newer pyxc"));
            file.entries();
            return Vec::new();
        }
        file.get("package").tables(|package| {
            let name = package.required("name").string();
            let repository = Repository::read(&package.required("git"), package);
            let commit = package.required("commit").string()?;
            let Some(commit) = Commit::parse(&commit.value) else {
                package.report(commit.error("a commit is written as 40 hexadecimal digits, or 64 for SHA-256"));
                return None;
            };
            Some((name?.value, Pin { repository: repository?, commit }))
        })
    }

    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        let packages = self.0.iter().map(|(name, Pin { repository, commit })| {
            let fields = [("name", name.as_str())].into_iter().chain(repository.fields());
            fields.chain([("commit", commit.as_str())]).collect::<Table>()
        });
        let mut file = DocumentMut::new();
        file["version"] = value(i64::from(FORMAT));
        file["package"] = packages.collect::<ArrayOfTables>().into();
        replace_file(path, format!("{HEADER}{file}").as_bytes())
    }

    /// The commit for `name`, unless the manifest has since asked for something else.
    pub fn commit(&self, name: &str, repository: &Repository) -> Option<&Commit> {
        self.0.get(name).filter(|pin| pin.repository == *repository).map(|pin| &pin.commit)
    }
}
