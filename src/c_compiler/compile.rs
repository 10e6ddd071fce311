//! Compiles C with the toolchain's compiler, through the store.
//!
//! Invariant: an object is stored under the hash of its own bytes, and is tied to its source only if no file that
//! the compiler read was written while it ran.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::files_read::{has_assembler_directive, prerequisites, was_written};
use super::flags::Flag;
use super::footprint::{Preprocessing, portable};
use super::messages;
use super::settings::{Settings, route};
use super::side_files::{self, SideFiles};
use crate::cache::{Inputs, Key, Stamp, Store};
use crate::diagnostic::{Diagnostic, display_path};
use crate::toolchain::Toolchain;

#[derive(Clone, Copy)]
pub struct Compiler<'a> {
    pub toolchain: &'a Toolchain,
    pub store: &'a Store,
    /// Debug information names files from here.
    pub project_root: &'a Path,
    pub options: &'a CompileOptions,
    /// Whether symbols are hidden unless the source says otherwise, as a library wants.
    pub hides_symbols: bool,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct CompileOptions {
    pub opt_level: u8,
    pub debug: bool,
    /// A processor's name, never `native`.
    pub cpu: Option<String>,
}

#[derive(Clone, Debug)]
pub struct CompiledObject {
    /// The store has the bytes under this key.
    pub key: Key,
    pub bytes: Vec<u8>,
}

pub struct Compiled {
    pub result: Result<CompiledObject, Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    pub inputs: Inputs,
    /// The headers that it included from outside the system's folders.
    pub headers: Vec<PathBuf>,
    /// What the compiler left beside the object, and what a run may leave there.
    pub side_files: Vec<PathBuf>,
    pub was_compiled: bool,
    /// The file that changed since the last time.
    pub reason: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct StoredResult {
    object: Key,
    /// As the compiler wrote them, with relative paths.
    messages: String,
    headers: Vec<OsString>,
    side_files: SideFiles,
}

struct Attempt {
    /// `None` if the source has errors.
    bytes: Option<Vec<u8>>,
    outcome: StoredResult,
    inputs: Inputs,
    /// A file that the compiler read may have been written meanwhile.
    is_unsettled: bool,
}

/// One source, with all that decides its object.
pub struct Compilation<'a> {
    pub toolchain: &'a Toolchain,
    pub root: &'a Path,
    pub flags: Vec<Flag>,
    pub source: CSource<'a>,
    /// What debug information calls `root`.
    pub debug_root: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub enum CSource<'a> {
    /// With the path to compile it to, if that matters.
    File(&'a Path, Option<&'a Path>),
    Generated(&'a str),
}

impl CompileOptions {
    pub fn flags(&self) -> Vec<Flag> {
        let cpu = self.cpu.as_ref().map(|cpu| format!("-march={cpu}"));
        Flag::parse([Some(format!("-O{}", self.opt_level)), self.debug.then(|| "-g".into()), cpu].iter().flatten())
    }

    /// LLVM may know a processor that an older C compiler does not. Generic code runs on it too.
    pub fn run(&self, compile: impl Fn(&Self) -> Compiled) -> Compiled {
        let compiled = compile(self);
        if self.cpu.is_some() && compiled.result.as_ref().is_err_and(|error| rejects_cpu(&error.message)) {
            return compile(&Self { cpu: None, ..*self });
        }
        compiled
    }
}

pub fn rejects_cpu(message: &str) -> bool {
    message.contains("'-march='") || message.contains("unknown target CPU")
}

impl Compiler<'_> {
    /// `side_folder` is this source's alone, and is made only if a flag asks for more than an object.
    pub fn compile(&self, source: &Path, settings: &Settings, side_folder: &Path) -> Compiled {
        let object = side_folder.join(source.file_name().unwrap_or_default()).with_extension("o");
        self.options.run(|options| {
            let compiler = Compiler { options, ..*self };
            let mut job = compiler.job(source, settings);
            if job.flags.iter().filter_map(Flag::switch).any(side_files::are_asked_for) {
                job.source = CSource::File(source, Some(&object));
                // Without a seed, gcc stamps its notes with the time.
                job.flags.splice(..0, Flag::parse(["-frandom-seed=pyxc"]));
            }
            job.run(self.store)
        })
    }

    /// The source's entry in `compile_commands.json`.
    pub fn compile_command(&self, source: &Path, settings: &Settings) -> Value {
        let command = self.job(source, settings).command();
        let words = [command.get_program()].into_iter().chain(command.get_args());
        json!({
            "directory": settings.root.to_string_lossy(),
            "file": source.to_string_lossy(),
            "arguments": words.map(OsStr::to_string_lossy).collect::<Vec<_>>(),
        })
    }

    fn job<'a>(&'a self, source: &'a Path, settings: &'a Settings) -> Compilation<'a> {
        // As in a position-independent executable, a function may be inlined though others can see it.
        let visibility = if self.hides_symbols { "-fvisibility=hidden" } else { "-fno-semantic-interposition" };
        let flags =
            [Flag::parse([visibility]), self.options.flags(), settings.flags.clone(), user_flags(self.toolchain)]
                .concat();
        let route = route(self.project_root, &settings.root).filter(|_| !settings.is_git);
        let debug_root = match route {
            _ if settings.root == self.project_root => ".".into(),
            route => route.unwrap_or_else(|| settings.root.clone()),
        };
        let (toolchain, root, source) = (self.toolchain, settings.root.as_path(), CSource::File(source, None));
        let has_debug_information = flags.iter().any(Flag::is_debug);
        Compilation { toolchain, root, flags, source, debug_root: has_debug_information.then_some(debug_root) }
    }
}

/// The flags of `CC`, `CPPFLAGS` and `CFLAGS`. They come last, so they override the project's.
pub fn user_flags(toolchain: &Toolchain) -> Vec<Flag> {
    let current = env::current_dir().unwrap_or_default();
    let flags = Flag::parse(toolchain.command().get_args().skip_while(|word| !is_option(word)));
    flags.iter().map(|flag| flag.anchored(&current)).collect()
}

fn is_option(word: &OsStr) -> bool {
    word.as_encoded_bytes().starts_with(b"-")
}

impl Compilation<'_> {
    pub fn run(&self, store: &Store) -> Compiled {
        let (path, text) = self.source.parts();
        let debug_root = self.debug_root.as_ref().map(|root| root.as_os_str());
        let places = (portable(path, self.root), debug_root, self.source.object().map(Path::as_os_str));
        let key = Key::of(&("C object", self.toolchain.identity(), places, text));
        let request = Preprocessing::new(key, self.root, &self.flags, self.toolchain.include_folders());
        let mut inputs = Inputs::default();
        let recalled = request.recall(store, &mut inputs);
        let outcome = recalled.as_ref().ok().and_then(|&key| store.get_value::<StoredResult>(key));
        if let Some((bytes, outcome)) = outcome.and_then(|outcome| Some((store.get(outcome.object)?, outcome))) {
            return self.conclude(Attempt { bytes: Some(bytes), outcome, inputs, is_unsettled: false });
        }

        // A file saved just before the compiler started looks like one saved after, so it gets a second chance.
        let attempt = match self.attempt(&request, store) {
            Ok(attempt) if attempt.is_unsettled => self.attempt(&request, store),
            other => other,
        };
        let mut compiled = attempt.map_or_else(Compiled::failed, |attempt| self.conclude(attempt));
        compiled.inputs.extend(&inputs);
        Compiled { was_compiled: true, reason: recalled.err().flatten(), ..compiled }
    }

    fn conclude(&self, Attempt { bytes, outcome, mut inputs, .. }: Attempt) -> Compiled {
        let mut side_files = Vec::new();
        if let Some(object) = self.source.object() {
            match outcome.side_files.restore(object) {
                Ok(paths) => side_files = paths,
                Err(error) => return Compiled::failed(error.into()),
            }
            side_files.iter().for_each(|path| inputs.stamped(path, Stamp::of_own_file(path)));
            side_files.push(object.with_extension("gcda"));
        }
        let messages = messages::parse(&outcome.messages, self.root);
        let (errors, warnings) = messages.into_iter().partition(|it| it.is_error() && bytes.is_none());
        let object = bytes.map(|bytes| CompiledObject { key: outcome.object, bytes });
        let result = object.ok_or_else(|| self.failure(errors, &outcome.messages));
        let headers = outcome.headers.iter().map(|path| self.root.join(path)).collect();
        Compiled { result, warnings, inputs, headers, side_files, was_compiled: false, reason: None }
    }

    fn attempt(&self, request: &Preprocessing, store: &Store) -> Result<Attempt> {
        let mut inputs = Inputs::default();
        let scratch = tempfile::tempdir().context("cannot create a temporary folder")?;
        let object = self.source.object().map_or_else(|| scratch.path().join("object.o"), Path::to_owned);
        let rule = scratch.path().join("object.d");
        self.source.object().map(side_files::clear).transpose()?;
        let started = Stamp::clock();
        let output = self.spawn(&["-o".as_ref(), object.as_ref(), "-MD".as_ref(), "-MF".as_ref(), rule.as_ref()])?;
        if !output.status.success() {
            // A watcher must learn what a failed run read, missing headers included.
            self.spawn(&["-M", "-MG", "-MF"].map(OsStr::new).into_iter().chain([rule.as_ref()]).collect::<Vec<_>>())?;
        }

        // Assembly that is not preprocessed leaves no rule.
        let (start, text) = self.source.parts();
        let named =
            prerequisites(&std::fs::read(&rule).unwrap_or_default()).into_iter().map(|path| self.root.join(path));
        let paths: IndexSet<_> = text.is_empty().then(|| start.to_owned()).into_iter().chain(named).collect();
        // After a failure, the rule also names headers that do not exist.
        let paths = paths.into_iter().filter(|path| output.status.success() || inputs.path(path) != Stamp::Absent);
        let read = |path: PathBuf| (path.clone(), std::fs::read(path).unwrap_or_default());
        let mut files: Vec<_> = paths.map(read).collect();
        let assembles = self.flags.iter().all(|flag| flag.switch() != Some("-E"));
        if output.status.success() && assembles && files.iter().any(|(_, text)| has_assembler_directive(text)) {
            files.extend(self.assembler_inputs(scratch.path())?.into_iter().map(read));
        }
        let footprint = request.trace(text, start, &files);
        let messages = String::from_utf8_lossy(&output.stderr).into_owned();
        let unsettled = footprint.present().map(|path| self.root.join(path)).find(|path| was_written(path, started));
        let is_unsettled = unsettled.map(|path| inputs.stamped(path, Stamp::TooFresh)).is_some();
        if !output.status.success() || is_unsettled {
            inputs.extend(&footprint.stamps(self.root));
        }
        if !output.status.success() {
            let messages = if messages.is_empty() { output.status.to_string() } else { messages };
            return Ok(Attempt {
                bytes: None,
                outcome: StoredResult { messages, ..StoredResult::default() },
                inputs,
                is_unsettled,
            });
        }

        let bytes = fs_err::read(&object).context("the C compiler wrote no object")?;
        let is_systems = |path: &Path| self.toolchain.include_folders().iter().any(|folder| path.starts_with(folder));
        let headers = files.iter().map(|(path, _)| path).filter(|path| *path != start && !is_systems(path));
        let outcome = StoredResult {
            object: Key::of_bytes(&bytes),
            messages,
            headers: headers.map(|path| portable(path, self.root).to_owned()).collect(),
            side_files: self.source.object().map(SideFiles::collect).transpose()?.unwrap_or_default(),
        };
        store.put(outcome.object, &bytes);
        if !is_unsettled {
            store.put_value(request.result_key(&footprint), &outcome)?;
            request.remember(store, &footprint, &mut inputs)?;
        }
        Ok(Attempt { bytes: Some(bytes), outcome, inputs, is_unsettled })
    }

    /// The preprocessor's rule leaves these out, so the source is compiled once more for the assembler's own.
    fn assembler_inputs(&self, scratch: &Path) -> Result<Vec<PathBuf>> {
        let (object, rule) = (scratch.join("again.o"), scratch.join("again.d"));
        let ask: [&OsStr; 6] = [
            "-o".as_ref(),
            object.as_ref(),
            "-Xassembler".as_ref(),
            "--MD".as_ref(),
            "-Xassembler".as_ref(),
            rule.as_ref(),
        ];
        if !self.spawn(&ask)?.status.success() {
            // clang's built-in assembler writes no rule.
            self.spawn(&[&ask[..], &["-fno-integrated-as".as_ref()]].concat())?;
        }
        let rule =
            std::fs::read(rule).context("GNU as is needed to learn which files `.incbin` and `.include` read")?;
        // It also names the compiler's temporary file.
        Ok(prerequisites(&rule).into_iter().map(|path| self.root.join(path)).filter(|path| path.is_file()).collect())
    }

    fn spawn(&self, outputs: &[&OsStr]) -> Result<Output> {
        let mut command = self.command();
        command.args(["-fdiagnostics-color=never", "-ftabstop=1"]).args(outputs);
        if let Some(name) = &self.debug_root {
            let parts = ["-fdebug-prefix-map=".as_ref(), self.root.as_os_str(), "=".as_ref(), name.as_os_str()];
            command.arg(OsString::from_iter(parts));
        }
        if let CSource::Generated(text) = self.source {
            let mut file = tempfile::tempfile()?;
            file.write_all(text.as_bytes())?;
            file.rewind()?;
            command.stdin(file);
        }
        command.output().with_context(|| format!("cannot run the C compiler {}", command.get_program().display()))
    }

    pub fn command(&self) -> Command {
        let driver = self.toolchain.command();
        let mut command = Command::new(driver.get_program());
        command.args(driver.get_args().take_while(|word| !is_option(word)));
        command.envs(driver.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.current_dir(self.root).env("PWD", self.root);
        // These were meant from pyxc's own folder.
        let current = env::current_dir().unwrap_or_default();
        for (name, list) in ["CPATH", "C_INCLUDE_PATH"].iter().filter_map(|name| Some((name, env::var_os(name)?))) {
            let folders = env::split_paths(&list).filter(|_| !list.is_empty()).map(|folder| current.join(folder));
            let folders = folders.map(|folder| Path::new(".").join(portable(&folder, self.root)));
            command.env(name, env::join_paths(folders).unwrap_or_else(|_| list.clone()));
        }
        command.args(["-c", "-fPIC", "-ffunction-sections", "-fdata-sections"]);
        let flags = self.flags.iter().filter(|flag| !flag.hides_inputs());
        command.args(flags.flat_map(|flag| flag.relative_to(self.root).words()));
        match self.source {
            CSource::Generated(_) => command.args(["-fvisibility=hidden", "-xc", "-"]),
            CSource::File(path, _) => match portable(path, self.root) {
                name if is_option(name) || name.as_encoded_bytes().starts_with(b"@") => {
                    command.arg(Path::new(".").join(name))
                }
                name => command.arg(name),
            },
        };
        command
    }

    fn failure(&self, errors: Vec<Diagnostic>, output: &str) -> Diagnostic {
        let name = match self.source {
            CSource::File(path, _) => display_path(path),
            CSource::Generated(_) => "generated code".into(),
        };
        messages::failure(errors, output, &name)
    }
}

impl Compiled {
    fn failed(error: anyhow::Error) -> Self {
        let (warnings, inputs, headers, side_files, was_compiled, reason) = Default::default();
        Self { result: Err(error.into()), warnings, inputs, headers, side_files, was_compiled, reason }
    }
}

impl<'a> CSource<'a> {
    fn object(self) -> Option<&'a Path> {
        if let Self::File(_, object) = self { object } else { None }
    }

    /// The path and the text, one of which is empty.
    fn parts(self) -> (&'a Path, &'a str) {
        match self {
            Self::File(path, _) => (path, ""),
            Self::Generated(text) => (Path::new(""), text),
        }
    }
}
