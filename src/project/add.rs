//! Adds a dependency to the manifest, leaving the rest of the file as the user wrote it.

use std::path::{Path, PathBuf};

use anyhow::Context as _;
use toml_edit::{DocumentMut, InlineTable, Item, Table, value};

use super::document;
use super::files::{failure, folder_of, replace_file};
use super::git::{Fetched, GitReference, Repository};
use super::lock::{LOCK_FILE, Lock, Pin};
use super::manifest::{Manifest, check_dependency_name};
use super::model::Status;
use super::resolve::{LoadOptions, Loader, read_dependency, save_lock};
use crate::cache::Inputs;
use crate::diagnostic::{Diagnostic, Source, display_path};

/// Paths, those of repositories included, are relative to the current folder.
pub enum NewDependency {
    Path(PathBuf),
    Git { url: String, reference: GitReference },
}

/// Writes nothing unless the project still loads. Without a `name`, the package's own is used. Gives the warnings.
pub fn add(
    manifest: &Path,
    name: Option<&str>,
    dependency: NewDependency,
    options: LoadOptions,
    cache_folder: &Path,
    status: Status,
) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
    let source = document::open(manifest)?;
    let (project, _) = Manifest::of_root(&source)?;
    let lock_path = manifest.with_file_name(LOCK_FILE);
    let old = Lock::read(&lock_path)?;
    let (loader, home) = (Loader { options, cache_folder, status }, folder_of(manifest));

    let (folder, place, pin) = match dependency {
        NewDependency::Path(path) => {
            let place = respell(&path, home).map_err(failure)?;
            (path, place, None)
        }
        NewDependency::Git { url, reference } => {
            let mut repository = Repository { url, reference };
            repository.check().map_err(|error| vec![error])?;
            if repository.is_path() {
                repository.url = respell(Path::new(&repository.url), home).map_err(failure)?;
            }
            let pinned = old.0.keys().find_map(|name| old.commit(name, &repository));
            let Fetched { commit, folder, .. } =
                loader.check_out(&repository.seen_from(home), pinned).map_err(|error| vec![error])?;
            (folder, repository.to_string(), Some(Pin { repository, commit }))
        }
    };
    let own_name = read_dependency(&folder, &place, None)?.name;
    if let Some(name) = name.filter(|name| *name != own_name.value) {
        let error = Diagnostic::error(format!("the package at {place} is named `{}`, not `{name}`", own_name.value));
        return Err(vec![error.help("leave the name out")]);
    }
    if own_name.value == project.name.value {
        return Err(vec![Diagnostic::error(format!("`{}` cannot depend on itself, or a namesake", own_name.value))]);
    }
    check_dependency_name(&own_name.value).map_err(|error| vec![error.at(own_name.at)])?;
    let name = own_name.value;

    let fields: Vec<_> =
        pin.as_ref().map_or_else(|| vec![("path", place.as_str())], |pin| pin.repository.fields().collect());
    let edited = Source::new(manifest, with_dependency(&source.text, &name, &fields).map_err(failure)?);
    let mut pins = Lock(old.0.clone());
    pins.0.extend(pin.clone().map(|pin| (name.clone(), pin)));
    let (project, new) = loader.resolve(&edited, &pins, &mut Inputs::default())?;

    replace_file(manifest, edited.text.as_bytes()).map_err(failure)?;
    status("Added", &format!("{name} from {place}"));
    if new != old {
        save_lock(&lock_path, &old, &new, status)?;
    }
    Ok(project.warnings)
}

/// A path that the user typed, as a manifest in `home` spells it. An absolute one stays so.
fn respell(path: &Path, home: &Path) -> anyhow::Result<String> {
    let real = path.canonicalize().with_context(|| format!("cannot find the folder {}", display_path(path)))?;
    let spelled = pathdiff::diff_paths(real, home).filter(|_| path.is_relative()).unwrap_or_else(|| path.to_owned());
    let text = spelled.to_str().with_context(|| format!("{} is not UTF-8, as a manifest must be", path.display()))?;
    Ok(if text.is_empty() { "." } else { text }.to_owned())
}

fn with_dependency(text: &str, name: &str, fields: &[(&str, &str)]) -> anyhow::Result<String> {
    // toml_edit drops a byte order mark and carriage returns.
    let body = text.trim_start_matches('\u{feff}');
    let mut file: DocumentMut = body.replace("\r\n", "\n").parse()?;
    if !file.contains_key("dependencies") {
        // Comments at the end of the file stay with the table that they follow.
        let ending = file.trailing().as_str().unwrap_or_default().trim_end().to_owned();
        file.set_trailing("");
        let mut table = Table::new();
        table.decor_mut().set_prefix(if ending.is_empty() { "\n".to_owned() } else { ending + "\n\n" });
        file["dependencies"] = Item::Table(table);
    }
    let entry = file["dependencies"][name].or_insert(value(InlineTable::new()));
    let table = entry.as_table_like_mut().context("a dependency is a table")?;
    // Trust was given to one repository.
    let is_same_repository = table.get("git").and_then(Item::as_str).is_some_and(|url| fields.contains(&("git", url)));
    let keys: Vec<_> = table.iter().map(|(key, _)| key.to_owned()).collect();
    for key in keys.iter().filter(|key| !(is_same_repository && *key == "trust-flags")) {
        if !fields.iter().any(|(field, _)| field == key) {
            table.remove(key);
        }
    }
    for (key, text) in fields {
        let slot = table.entry(key).or_insert(value(*text));
        if let Some(old) = slot.as_value_mut() {
            let decor = old.decor().clone();
            *old = (*text).into();
            *old.decor_mut() = decor;
        }
    }
    if let Some(inline) = entry.as_inline_table_mut() {
        inline.fmt();
    }
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Ok(format!("{}{}", &text[..text.len() - body.len()], file.to_string().replace('\n', line_end)))
}
