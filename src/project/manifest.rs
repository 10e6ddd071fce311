//! What one `pyxc.toml` says. Nothing here looks at the disk.

use std::ops::RangeInclusive;

use super::document::{self, TomlTable, TomlValue};
use super::git::Repository;
use super::model::{BackendChoice, Located, Profile, RemoteSettings};
use crate::diagnostic::{Diagnostic, Excerpt, Source};

type Strings = Vec<Located<String>>;

pub struct Manifest {
    pub name: Located<String>,
    pub version: String,
    /// `None` leaves the default root.
    pub sources: Option<Strings>,
    pub entry: Option<Located<String>>,
    pub c: CTable,
    pub link: LinkTable,
    pub dependencies: Vec<Dependency>,
}

/// The tables that count only in the manifest that the user builds.
pub struct RootTables {
    pub binaries: Vec<BinTable>,
    pub library: Option<LibTable>,
    pub dev: Profile,
    pub release: Profile,
    pub remote: RemoteSettings,
}

pub struct BinTable {
    pub name: Located<String>,
    pub entry: Option<Located<String>>,
}

pub struct LibTable {
    pub at: Excerpt,
    pub name: Option<Located<String>>,
    pub entry: Option<Located<String>>,
    pub is_static: bool,
    pub is_shared: bool,
}

pub struct CTable {
    pub sources: Strings,
    pub include: Strings,
    pub defines: Strings,
    pub flags: Strings,
}

pub struct LinkTable {
    pub libraries: Strings,
    pub search: Strings,
    pub pkg_config: Strings,
    pub flags: Strings,
    pub force_driver: bool,
}

pub struct Dependency {
    pub name: Located<String>,
    pub origin: Located<PackageSource>,
    /// Waives the allow-list.
    pub trust_flags: bool,
}

pub enum PackageSource {
    Path(String),
    Git(Repository),
}

impl Manifest {
    pub fn of_root(source: &Source) -> Result<(Self, RootTables), Vec<Diagnostic>> {
        let (manifest, tables) = document::read(source, |file| (Self::read(file), RootTables::read(file)))?;
        Ok((manifest.expect("a missing name is reported"), tables))
    }

    pub fn of_dependency(source: &Source) -> Result<Self, Vec<Diagnostic>> {
        let manifest = document::read(source, |file| {
            for ignored in ["bin", "lib", "profile", "remote"] {
                file.get(ignored);
            }
            Self::read(file)
        })?;
        Ok(manifest.expect("a missing name is reported"))
    }

    fn read(file: &mut TomlTable) -> Option<Self> {
        let c = file.get("c").table(|c| CTable {
            sources: c.get("sources").list().iter().filter_map(|item| item.checked(check_pattern)).collect(),
            include: c.get("include").strings(),
            defines: c.get("defines").strings(),
            flags: c.get("flags").strings(),
        });
        let link = file.get("link").table(|link| LinkTable {
            libraries: link.get("libraries").list().iter().filter_map(|item| item.checked(check_library)).collect(),
            search: link.get("search").strings(),
            pkg_config: link.get("pkg-config").strings(),
            flags: link.get("flags").strings(),
            force_driver: link.get("linker").choice(&[("auto", false), ("cc", true)]).unwrap_or_default(),
        });
        let dependencies = file.get("dependencies").table(|table| {
            table.entries().into_iter().filter_map(|(name, value)| Dependency::read(name, value)).collect()
        });
        file.required("project").table(|project| {
            let name = project.required("name").checked(check_output_name);
            let version = project.get("version").string().map_or_else(|| "0.0.0".to_owned(), |version| version.value);
            let sources = Some(project.get("sources")).filter(TomlValue::exists).map(|sources| sources.strings());
            let entry = project.get("entry").string();
            Some(Self { name: name?, version, sources, entry, c, link, dependencies })
        })
    }
}

impl RootTables {
    fn read(file: &mut TomlTable) -> Self {
        let binaries = file.get("bin").tables(|bin| {
            let (name, entry) = (bin.required("name").checked(check_output_name), bin.get("entry").string());
            Some(BinTable { name: name?, entry })
        });
        let library = Some(file.get("lib")).filter(TomlValue::exists).map(|lib| lib.table(LibTable::read));
        let (dev, release) = file.get("profile").table(|profiles| {
            let mut read = |name, opt_level| profiles.get(name).table(|table| read_profile(table, opt_level));
            (read("dev", 0), read("release", 2))
        });
        let remote = file.get("remote").table(|remote| RemoteSettings {
            cache: remote.get("cache").string(),
            executor: remote.get("executor").string(),
            instance: remote.get("instance").string().map(|instance| instance.value),
            upload: remote.get("upload").boolean(),
        });
        Self { binaries, library, dev, release, remote }
    }
}

impl LibTable {
    fn read(lib: &mut TomlTable) -> Self {
        let kind = lib.get("kind");
        let items = kind.list();
        let shared: Vec<_> =
            items.iter().filter_map(|item| item.choice(&[("static", false), ("shared", true)])).collect();
        if kind.is_empty_list() {
            lib.report(Diagnostic::error("`lib.kind` needs `\"static\"`, `\"shared\"` or both").at(kind.at()));
        }
        Self {
            at: lib.at(),
            name: lib.get("name").checked(check_output_name),
            entry: lib.get("entry").string(),
            is_static: shared.is_empty() || shared.contains(&false),
            is_shared: shared.contains(&true),
        }
    }
}

fn read_profile(table: &mut TomlTable, default_opt_level: u8) -> Profile {
    let backends =
        [("auto", BackendChoice::Auto), ("llvm", BackendChoice::Llvm), ("cranelift", BackendChoice::Cranelift)];
    let backend = table.get("backend");
    let profile = Profile {
        opt_level: table.get("opt-level").integer(0..=3).map_or(default_opt_level, |level| level.value),
        debug: table.get("debug").boolean().is_some_and(|debug| debug.value),
        checks: table.get("checks").boolean().is_none_or(|checks| checks.value),
        cpu: table.get("cpu").string().unwrap_or_else(|| Located { value: "generic".to_owned(), at: table.at() }),
        backend: backend.choice(&backends).unwrap_or_default(),
    };
    if profile.opt_level > 0 && profile.backend == BackendChoice::Cranelift {
        let error = Diagnostic::error("the `cranelift` back end cannot optimise").at(backend.at());
        table.report(error.help("set `backend = \"auto\"`, or `opt-level = 0`"));
    }
    profile
}

impl Dependency {
    fn read(name: Located<String>, value: TomlValue) -> Option<Self> {
        if let Err(error) = check_dependency_name(&name.value) {
            value.report(error.at(name.at.clone()));
        }
        let needs_source = || {
            name.error(format!("the dependency `{}` needs either `path` or `git`", name.value))
                .help(format!("write `{0} = {{ path = \"../{0}\" }}` or `{0} = {{ git = \"URL\" }}`", name.value))
        };
        if !value.is_table() {
            value.report(needs_source());
            return None;
        }
        value.table(|table| {
            let (path, git) = (table.get("path"), table.get("git"));
            let repository = Repository::read(&git, table);
            let trust_flags = table.get("trust-flags").boolean().is_some_and(|trust| trust.value);
            if path.exists() == git.exists() {
                table.report(needs_source());
            }
            let origin = match repository {
                Some(repository) => Located { value: PackageSource::Git(repository), at: git.at() },
                None => Located { value: PackageSource::Path(path.string()?.value), at: path.at() },
            };
            Some(Self { name: name.clone(), origin, trust_flags })
        })
    }
}

/// The name of a project, program or library becomes that of a file in `build/`.
pub fn check_output_name(name: &str) -> Result<(), Diagnostic> {
    const LONGEST: usize = 200;
    /// Some systems store `é` as a letter and an accent.
    const ACCENTS: RangeInclusive<char> = '\u{300}'..='\u{36f}';
    let is_allowed = |letter: char| letter.is_alphanumeric() || "_-.+".contains(letter) || ACCENTS.contains(&letter);
    let error = Diagnostic::error(format!("`{name}` cannot be the name of a project or program"));
    if !name.starts_with(|first: char| first.is_alphanumeric() || first == '_') || !name.chars().all(is_allowed) {
        Err(error
            .note("it names a file in `build/`, so it holds letters, digits and `_`, and after those `-`, `.` or `+`"))
    } else if name.len() > LONGEST {
        Err(error.note(format!("it names a file in `build/`, so it is at most {LONGEST} bytes long")))
    } else {
        Ok(())
    }
}

pub fn check_dependency_name(name: &str) -> Result<(), Diagnostic> {
    let error = Diagnostic::error(format!("`{}` cannot be the name of a dependency", name.escape_debug()));
    match name {
        "stdlib" => Err(error.note("that is the name of the standard library")),
        _ if is_name(name) => Ok(()),
        _ => Err(error.note("`import` spells it, so it holds only ASCII letters, digits and `_`, and no digit first")),
    }
}

fn check_pattern(pattern: &str) -> Result<(), Diagnostic> {
    glob::Pattern::new(pattern)
        .map(drop)
        .map_err(|error| Diagnostic::error(format!("`{pattern}` is not a valid pattern: {}", error.msg)))
}

fn check_library(name: &str) -> Result<(), Diagnostic> {
    if name.starts_with('-') {
        let error = Diagnostic::error(format!("`{name}` is an option, not the name of a library"));
        return Err(error.help("write `\"z\"` for `-lz`; other options go in `flags`"));
    }
    Ok(())
}

/// Whether `text` is spelled like a name of the language.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
