//! `pyxc FILE` and `pyxc --emit`, which need no manifest.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context as _;
use clap::Args;

use super::console;
use super::context::{CommandContext, CommandResult};
use crate::diagnostic::{Diagnostic, display_path};
use crate::engine::{Emit, Event, Single};
use crate::project::BackendChoice;
use crate::repl;
use crate::target::Target;

#[derive(Args)]
#[command(next_help_heading = "Options for files")]
pub struct FileOptions {
    /// A file to run, or to compile with --emit. With none, the REPL starts
    #[arg(value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// Write this instead of running the program
    #[arg(long, value_name = "KIND")]
    emit: Option<Emit>,
    /// Where to write it; `-` is stdout
    #[arg(short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Optimise at this level
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 0, value_parser = clap::value_parser!(u8).range(0..=3))]
    opt_level: u8,
    /// Add debug information
    #[arg(short = 'g')]
    debug: bool,
    /// Also print LLVM IR to stderr
    #[arg(short = 'v', long)]
    dump_ir: bool,
    /// Also look for modules and headers here
    #[arg(short = 'I', value_name = "FOLDER")]
    include: Vec<PathBuf>,
    /// Use this C library
    #[arg(short = 'l', value_name = "NAME")]
    libraries: Vec<String>,
    /// Also look for C libraries here
    #[arg(short = 'L', value_name = "FOLDER")]
    library_search: Vec<PathBuf>,
    /// With `llvm`, use LLVM even without -O
    #[arg(long, value_parser = ["auto", "llvm"], default_value = "auto")]
    backend: String,
    /// With `cc`, link through the C compiler
    #[arg(long, value_parser = ["auto", "cc"], default_value = "auto")]
    linker: String,
    /// For the program
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

impl FileOptions {
    pub(super) fn run(self, context: &CommandContext) -> CommandResult {
        if let Some(mistake) = self.misuse() {
            context.misuse(mistake);
        }
        let single = Single {
            backend: if self.backend == "llvm" { BackendChoice::Llvm } else { BackendChoice::Auto },
            force_driver: self.linker == "cc",
            inputs: self.inputs,
            target: Target::HOST,
            opt_level: self.opt_level,
            debug: self.debug,
            dump_ir: self.dump_ir,
            include: self.include,
            libraries: self.libraries,
            library_search: self.library_search,
        };
        let Some(first) = single.inputs.first() else {
            repl::run(&single, &|| context.workers(), &|event| context.console.event(event))?;
            return Ok(ExitCode::SUCCESS);
        };
        let Some(emit) = self.emit else { return run_script(&single, self.arguments, context) };
        let default: &Path = match emit {
            Emit::Exe => &first.with_extension(""),
            Emit::Obj => "out.o".as_ref(),
            Emit::Asm => "out.s".as_ref(),
            Emit::LlvmIr => "out.ll".as_ref(),
            _ => "-".as_ref(),
        };
        write(&single, emit, self.output.as_deref().unwrap_or(default), context)
    }

    fn misuse(&self) -> Option<&'static str> {
        match (self.emit, self.inputs.len(), &self.output) {
            (Some(_), 0, _) => Some("`--emit` needs an input file"),
            (None, _, Some(_)) => Some("`-o` needs `--emit`"),
            (None, 2.., _) => Some("several inputs need `--emit exe`; a program's own arguments go after `--`"),
            (Some(kind), 2.., _) if kind != Emit::Exe => Some("several inputs need `--emit exe`"),
            (_, 2.., None) => Some("several inputs need `-o`"),
            (Some(_), ..) | (_, 0, _) if !self.arguments.is_empty() => Some("arguments after `--` need a file to run"),
            _ => None,
        }
    }
}

fn write(single: &Single, emit: Emit, output: &Path, context: &CommandContext) -> CommandResult {
    let (report, workers) = (&|event: Event| context.console.event(event), &mut context.workers());
    let real = output.canonicalize().ok();
    if let Some(input) = single.inputs.iter().find(|input| real.is_some() && input.canonicalize().ok() == real) {
        return Err(anyhow::anyhow!("the output would overwrite the input `{}`", display_path(input)).into());
    }
    if emit == Emit::Exe {
        let is_known = |path: &&PathBuf| {
            path.extension()
                .is_some_and(|it| ["pyxc", "o", "obj", "c"].iter().any(|known| it.eq_ignore_ascii_case(known)))
        };
        if let Some(input) = single.inputs.iter().find(|path| !is_known(path)) {
            return Err(anyhow::anyhow!("`{}` is not a `.pyxc`, `.c`, `.o` or `.obj` file", display_path(input)).into());
        }
        // A file is replaced by renaming, which must not happen to a device or a pipe.
        if output != "-" && output.metadata().ok().is_none_or(|metadata| metadata.is_file()) {
            return Ok(single.link(output, workers, report).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS));
        }
    }
    let Some(bytes) = single.emit(emit, workers, report) else { return Ok(ExitCode::FAILURE) };
    if output == "-" {
        console::print(&bytes)?;
    } else {
        std::fs::write(output, bytes).with_context(|| format!("cannot write `{}`", display_path(output)))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn run_script(single: &Single, arguments: Vec<OsString>, context: &CommandContext) -> CommandResult {
    let script = &single.inputs[0];
    if let Err(error) = script.metadata() {
        let commands =
            (context.grammar)().get_subcommands().map(|command| command.get_name().to_owned()).collect::<Vec<_>>();
        let error = Diagnostic::error(format!("cannot read `{}`: {error}", script.display()));
        return Err(vec![error.suggest(&script.to_string_lossy(), commands)].into());
    }
    let Some(mut session) = single.load(&mut context.workers(), &|event| context.console.event(event)) else {
        return Ok(ExitCode::FAILURE);
    };
    // SAFETY: this only gives back the default that Rust set aside, which a C program expects.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let status = session.run_main(&[&[script.into()], &arguments[..]].concat())?;
    // The program's `atexit` handlers still need its code.
    std::process::exit(status)
}
