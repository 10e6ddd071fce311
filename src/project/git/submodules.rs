//! Fills a commit's submodules, as `git clone --recursive` would.
//!
//! `git submodule` itself would obey a stranger's `.gitmodules`. Here only paths and URLs are taken from it, and the
//! URLs are held to the rules for a dependency's dependencies.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use super::fetch::Download;
use super::gaps::MissingSubmodule;
use super::repository::{Commit, Repository};

/// What `.gitmodules` says of one submodule.
#[derive(Default)]
struct SubmoduleSettings {
    path: PathBuf,
    url: Option<String>,
    /// By `update = none`.
    is_left_out: bool,
}

/// How the submodules of a checkout fared, at any depth.
#[derive(Default)]
pub struct Submodules {
    pub missing: Vec<MissingSubmodule>,
    /// The paths of those that came from the network.
    pub from_afar: Vec<OsString>,
}

impl Submodules {
    /// Fills the submodules in `files`, which are those of `download` from `repository` and lie at `prefix` in the
    /// checkout. Further downloads work in `workplace`.
    pub fn fill(
        &mut self,
        files: &Path,
        prefix: &Path,
        download: &Download,
        repository: &Repository,
        workplace: &Path,
    ) -> Result<()> {
        let links = gitlinks(download)?;
        let declarations = if links.is_empty() { Vec::new() } else { declarations(download) };
        for (path, commit) in links {
            let declaration = declarations.iter().find(|declaration| declaration.path == path);
            if declaration.is_some_and(|declaration| declaration.is_left_out) {
                continue;
            }
            let (folder, path) = (files.join(&path), prefix.join(path));
            let mut miss = |reason, source| {
                self.missing.push(MissingSubmodule { path: path.display().to_string(), reason, source });
            };
            let Ok(inner) = locate(repository, declaration).map_err(|error| miss(format!("{error:#}"), None)) else {
                continue;
            };
            match check_out(workplace, &inner, &commit) {
                Ok((download, inner_files)) => {
                    ensure!(fs_err::canonicalize(&folder)? == folder, "the submodule {path:?} lies behind a link");
                    fs_err::rename(inner_files, &folder)?;
                    self.fill(&folder, &path, &download, &inner, workplace)?;
                    self.from_afar.extend((!inner.is_local()).then(|| path.into()));
                }
                Err(error) => miss(format!("cannot fetch {}: {error:#}", inner.url), Some((inner.url, commit))),
            }
        }
        Ok(())
    }
}

/// One submodule, and the folder of its own files.
pub fn check_out(workplace: &Path, repository: &Repository, commit: &Commit) -> Result<(Download, PathBuf)> {
    let download = Download::new(workplace, repository, Some(commit))?;
    download.files().map(|files| (download, files))
}

/// The path and commit of each submodule.
fn gitlinks(download: &Download) -> Result<Vec<(PathBuf, Commit)>> {
    let listing = download.git(&["ls-tree", "-r", "-z", download.commit.as_str()])?;
    let link = |row: &[u8]| {
        let (id, path) = cut(row.strip_prefix(b"160000 commit ")?, b'\t')?;
        Some((OsStr::from_bytes(path).into(), Commit::parse(&String::from_utf8_lossy(id))?))
    };
    Ok(listing.split(|&byte| byte == 0).filter_map(link).collect())
}

/// A `.gitmodules` that is absent or malformed declares nothing.
fn declarations(download: &Download) -> Vec<SubmoduleSettings> {
    let blob = format!("--blob={}:.gitmodules", download.commit.as_str());
    let listing = download.git(&["config", &blob, "--no-includes", "-z", "--list"]).unwrap_or_default();
    let mut declarations = BTreeMap::<_, SubmoduleSettings>::new();
    for (key, value) in listing.split(|&byte| byte == 0).filter_map(|row| cut(row, b'\n')) {
        let key = String::from_utf8_lossy(key);
        let Some((name, field)) = key.strip_prefix("submodule.").and_then(|key| key.rsplit_once('.')) else { continue };
        let declaration = declarations.entry(name.to_owned()).or_default();
        match field {
            "path" => declaration.path = OsStr::from_bytes(value).into(),
            "url" => declaration.url = Some(String::from_utf8_lossy(value).into_owned()),
            "update" => declaration.is_left_out = value == b"none",
            _ => {}
        }
    }
    declarations.into_values().collect()
}

fn cut(row: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    memchr::memchr(separator, row).map(|at| (&row[..at], &row[at + 1..]))
}

fn locate(parent: &Repository, declaration: Option<&SubmoduleSettings>) -> Result<Repository> {
    let url = declaration.and_then(|it| it.url.as_deref()).context("`.gitmodules` gives no URL for it")?;
    let is_relative = url.starts_with("./") || url.starts_with("../");
    let repository = Repository::at(if is_relative { join(parent, url)? } else { url.to_owned() });
    let verdict = repository.check().and_then(|()| repository.check_reach(parent.is_local()));
    verdict.map_err(|error| anyhow!([vec![error.message], error.notes].concat().join(": ")))?;
    Ok(repository)
}

/// Git's rule: the parent's URL counts as a folder. The scheme and the host cannot be climbed out of.
fn join(parent: &Repository, relative: &str) -> Result<String> {
    let url = parent.url.as_str();
    let after = |start: usize, mark: char| url[start..].find(mark).map_or(url.len(), |at| start + at);
    let (site, path) = url.split_at(match url.find("://") {
        _ if parent.is_path() => 0,
        Some(scheme) => after(scheme + "://".len(), '/'),
        // `host:path`, where the host may be `[::1]`.
        None => after(url.find("]:").unwrap_or(0), ':') + 1,
    });
    let mut parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
    for part in relative.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop().with_context(|| format!("its URL `{relative}` climbs out of {url}"))?,
            _ => parts.push(part),
        }
    }
    let slash = if site.ends_with(':') && !path.starts_with('/') { "" } else { "/" };
    Ok(format!("{site}{slash}{}", parts.join("/")))
}
