//! Compiles C with the toolchain's compiler, through the store.
//!
//! Invariant: an object is stored under the hash of its own bytes, and is tied to its source only if no file that
//! the compiler read was written while it ran.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::flags::Flag;
use super::footprint::{Request, portable};
use super::messages;
use super::settings::{Settings, route};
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
    pub was_compiled: bool,
    /// The file that changed since the last time.
    pub reason: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Outcome {
    object: Key,
    /// As the compiler wrote them, with relative paths.
    messages: String,
}

struct Attempt {
    /// `None` if the source has errors.
    object: Option<CompiledObject>,
    messages: String,
    inputs: Inputs,
    /// A file that the compiler read may have been written meanwhile.
    is_unsettled: bool,
}

/// One source, with all that decides its object.
pub(super) struct Job<'a> {
    pub toolchain: &'a Toolchain,
    pub root: &'a Path,
    pub flags: Vec<Flag>,
    pub source: CSource<'a>,
    /// What debug information calls `root`.
    pub debug_root: Option<PathBuf>,
}

#[derive(Clone, Copy)]
pub(super) enum CSource<'a> {
    File(&'a Path),
    Generated(&'a str),
}

impl CompileOptions {
    pub(super) fn flags(&self) -> Vec<Flag> {
        let cpu = self.cpu.as_ref().map(|cpu| format!("-march={cpu}"));
        Flag::parse([Some(format!("-O{}", self.opt_level)), self.debug.then(|| "-g".into()), cpu].iter().flatten())
    }

    /// LLVM may know a processor that an older C compiler does not. Generic code runs on it too.
    pub(super) fn run(&self, compile: impl Fn(&Self) -> Compiled) -> Compiled {
        let compiled = compile(self);
        if self.cpu.is_some() && compiled.result.as_ref().is_err_and(|error| rejects_cpu(&error.message)) {
            return compile(&Self { cpu: None, ..*self });
        }
        compiled
    }
}

pub(super) fn rejects_cpu(message: &str) -> bool {
    message.contains("'-march='") || message.contains("unknown target CPU")
}

impl Compiler<'_> {
    pub fn compile(&self, source: &Path, settings: &Settings) -> Compiled {
        self.options.run(|options| Compiler { options, ..*self }.job(source, settings).run(self.store))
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

    fn job<'a>(&'a self, source: &'a Path, settings: &'a Settings) -> Job<'a> {
        let flags = [self.options.flags(), settings.flags.clone(), user_flags(self.toolchain)].concat();
        let route = route(self.project_root, &settings.root).filter(|_| !settings.is_git);
        let debug_root = match route {
            _ if settings.root == self.project_root => ".".into(),
            route => route.unwrap_or_else(|| settings.root.clone()),
        };
        let (toolchain, root, source) = (self.toolchain, settings.root.as_path(), CSource::File(source));
        let has_debug_information = flags.iter().any(Flag::is_debug);
        Job { toolchain, root, flags, source, debug_root: has_debug_information.then_some(debug_root) }
    }
}

/// The flags of `CC`, `CPPFLAGS` and `CFLAGS`. They come last, so they override the project's.
pub(super) fn user_flags(toolchain: &Toolchain) -> Vec<Flag> {
    let current = env::current_dir().unwrap_or_default();
    let flags = Flag::parse(toolchain.command().get_args().skip_while(|word| !is_option(word)));
    flags.iter().map(|flag| flag.anchored(&current)).collect()
}

fn is_option(word: &OsStr) -> bool {
    word.as_encoded_bytes().starts_with(b"-")
}

impl Job<'_> {
    pub fn run(&self, store: &Store) -> Compiled {
        let (path, text) = self.source.parts();
        let debug_root = self.debug_root.as_ref().map(|root| root.as_os_str());
        let key = Key::of(&("C object", self.toolchain.identity(), portable(path, self.root), text, debug_root));
        let request = Request::new(key, self.root, &self.flags, self.toolchain.include_folders());
        let mut inputs = Inputs::default();
        let recalled = request.recall(store, &mut inputs);
        let outcome = recalled.as_ref().ok().and_then(|&key| store.get_value::<Outcome>(key));
        if let Some((bytes, outcome)) = outcome.and_then(|outcome| Some((store.get(outcome.object)?, outcome))) {
            let result = Ok(CompiledObject { key: outcome.object, bytes });
            let warnings = messages::parse(&outcome.messages, self.root);
            return Compiled { result, warnings, inputs, was_compiled: false, reason: None };
        }

        // A file saved just before the compiler started looks like one saved after, so it gets a second chance.
        let attempt = match self.attempt(&request, store) {
            Ok(attempt) if attempt.is_unsettled => self.attempt(&request, store),
            other => other,
        };
        let (result, warnings) = match attempt {
            Ok(Attempt { object, messages: output, inputs: read, .. }) => {
                inputs.extend(&read);
                let (errors, warnings) =
                    messages::parse(&output, self.root).into_iter().partition(Diagnostic::is_error);
                (object.ok_or_else(|| self.failure(errors, &output)), warnings)
            }
            Err(error) => (Err(error.into()), Vec::new()),
        };
        Compiled { result, warnings, inputs, was_compiled: true, reason: recalled.err().flatten() }
    }

    fn attempt(&self, request: &Request, store: &Store) -> Result<Attempt> {
        let mut inputs = Inputs::default();
        let scratch = tempfile::tempdir().context("cannot create a temporary folder")?;
        let (object, rule) = (scratch.path().join("object.o"), scratch.path().join("object.d"));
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
            return Ok(Attempt { object: None, messages, inputs, is_unsettled });
        }

        let bytes = fs_err::read(&object).context("the C compiler wrote no object")?;
        let outcome = Outcome { object: Key::of_bytes(&bytes), messages };
        store.put(outcome.object, &bytes)?;
        if !is_unsettled {
            store.put_value(request.result_key(&footprint), &outcome)?;
            request.remember(store, &footprint, &mut inputs)?;
        }
        let object = Some(CompiledObject { key: outcome.object, bytes });
        Ok(Attempt { object, messages: outcome.messages, inputs, is_unsettled })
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
        command.args(["-c", "-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections"]);
        let flags = self.flags.iter().filter(|flag| !flag.hides_inputs());
        command.args(flags.flat_map(|flag| flag.relative_to(self.root).words()));
        match self.source {
            CSource::Generated(_) => command.args(["-xc", "-"]),
            CSource::File(path) => match portable(path, self.root) {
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
            CSource::File(path) => display_path(path),
            CSource::Generated(_) => "generated code".into(),
        };
        messages::failure(errors, output, &name)
    }
}

impl<'a> CSource<'a> {
    /// The path and the text, one of which is empty.
    fn parts(self) -> (&'a Path, &'a str) {
        match self {
            Self::File(path) => (path, ""),
            Self::Generated(text) => (Path::new(""), text),
        }
    }
}

/// Whether the assembler may be told to read a file. In C, `.include` is more often a field.
fn has_assembler_directive(text: &[u8]) -> bool {
    let is_directive =
        |at: usize| matches!(text[at + ".include".len()..].trim_ascii_start().first(), Some(b'"' | b'\\'));
    memchr::memmem::find(text, b".incbin").is_some() || memchr::memmem::find_iter(text, b".include").any(is_directive)
}

/// Whether the file, or the link that leads to it, may have changed at or after `time`.
fn was_written(path: &Path, time: i64) -> bool {
    const SECOND: i64 = 1_000_000_000;
    [path.metadata(), path.symlink_metadata()].iter().any(|metadata| match metadata.as_ref().map(Stamp::from) {
        // Times in whole seconds give away a coarse file system; FAT counts in twos.
        Ok(Stamp::Present { changed, .. }) if changed % SECOND == 0 => changed + 2 * SECOND > time,
        Ok(Stamp::Present { changed, .. }) => changed >= time,
        _ => true,
    })
}

/// The files after the colon in the first rule of a makefile that a compiler wrote.
fn prerequisites(rule: &[u8]) -> Vec<OsString> {
    let mut rest = memchr::memmem::find(rule, b": ").map_or(&[][..], |colon| &rule[colon + 1..]);
    let mut words = vec![Vec::new()];
    loop {
        let (byte, length) = match rest {
            [] | [b'\n', ..] => break,
            [b'\\', b'\n', ..] => (None, 2),
            [b' ', ..] => (None, 1),
            [b'\\', byte @ (b' ' | b'\t' | b'#'), ..] | [b'$', byte @ b'$', ..] => (Some(*byte), 2),
            [byte, ..] => (Some(*byte), 1),
        };
        match (byte, words.last_mut()) {
            (Some(byte), Some(word)) => word.push(byte),
            _ => words.push(Vec::new()),
        }
        rest = &rest[length..];
    }
    words.into_iter().filter(|word| !word.is_empty()).map(OsString::from_vec).collect()
}
