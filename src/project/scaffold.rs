//! Starts a project in a folder, around whatever is there already.

use std::io::Write;
use std::path::Path;

use anyhow::Context;

use super::files::MANIFEST;
use super::git::git;
use super::layout::{DEFAULT_ROOT, MAIN_MODULE, PACKAGE_MODULE, scan};
use super::manifest::{check_dependency_name, check_output_name};
use super::model::Status;
use crate::cache::Inputs;
use crate::diagnostic::{Diagnostic, display_path};

const PROGRAM: &str = r#"def greeting(name: str) -> str:
    return f"Hello, {name}!"

def main() -> int:
    print(greeting("world"))
    return 0

def test_greeting():
    assert greeting("you") == "Hello, you!"
"#;

const LIBRARY: &str = "export def add(a: int, b: int) -> int:
    return a + b

def test_add():
    assert add(2, 2) == 4
";

const IGNORED: &str = "/build/";

pub struct Scaffold<'a> {
    pub folder: &'a Path,
    /// The folder's name by default.
    pub name: Option<&'a str>,
    pub is_library: bool,
    pub use_git: bool,
}

impl Scaffold<'_> {
    pub fn create(&self, status: Status) -> Result<(), Diagnostic> {
        let manifest = self.folder.join(MANIFEST);
        if manifest.symlink_metadata().is_ok() {
            return Err(Diagnostic::error(format!("{} exists already", display_path(&manifest))));
        }
        let name = self.name()?;
        self.write(&name)?;
        // A project is whole without a repository, so git's trouble is only worth a mention.
        if self.use_git
            && git(self.folder, &["rev-parse", "--git-dir"]).is_err()
            && let Err(error) = git(self.folder, &["init", "--quiet"])
        {
            status("Skipped", &format!("making a repository: {error:#}"));
        }
        let kind = if self.is_library { "library" } else { "program" };
        status("Created", &format!("the {kind} `{name}` in {}", display_path(self.folder)));
        Ok(())
    }

    fn name(&self) -> Result<String, Diagnostic> {
        let name = self.name.map_or_else(|| self.folder_name(), str::to_owned);
        check_output_name(&name)
            .and_then(|()| if self.is_library { check_dependency_name(&name) } else { Ok(()) })
            .map_err(|error| error.help("choose another with `--name`"))?;
        Ok(name)
    }

    /// `import` has to spell a library's name, so it cannot hold a dash.
    fn folder_name(&self) -> String {
        let folder = self.folder.canonicalize().unwrap_or_else(|_| self.folder.to_owned());
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        if self.is_library { name.replace([' ', '-', '.'], "_") } else { name.replace(' ', "-") }
    }

    fn write(&self, name: &str) -> anyhow::Result<()> {
        let root = self.folder.join(DEFAULT_ROOT);
        let mut manifest = format!("[project]\nname = \"{name}\"\nversion = \"0.1.0\"\n");
        let (module, text) = if self.is_library { (PACKAGE_MODULE, LIBRARY) } else { (MAIN_MODULE, PROGRAM) };
        if !root.exists() && self.folder.join(module).is_file() {
            manifest.push_str("sources = [\".\"]\n");
        } else if scan(&root, &mut Inputs::default()).is_empty() || !(self.is_library || root.join(module).exists()) {
            fs_err::create_dir_all(&root)?;
            create(&root.join(module), text)?;
        }
        if self.use_git {
            ignore_output(&self.folder.join(".gitignore"))?;
        }
        create(&self.folder.join(MANIFEST), &(manifest + "\n[dependencies]\n"))
    }
}

fn create(path: &Path, text: &str) -> anyhow::Result<()> {
    Ok(fs_err::File::create_new(path)?.write_all(text.as_bytes())?)
}

fn ignore_output(path: &Path) -> anyhow::Result<()> {
    let mut file = fs_err::OpenOptions::new().create(true).append(true).open(path)?;
    let text = String::from_utf8_lossy(&fs_err::read(path)?).into_owned();
    if text.lines().any(|line| line.trim().trim_matches('/') == IGNORED.trim_matches('/')) {
        return Ok(());
    }
    let separator = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    writeln!(file, "{separator}{IGNORED}").context("cannot add to .gitignore")
}
