//! The command line.

mod cache;
mod console;
mod packages;
mod project;
mod repl;
mod single;
mod test;
mod watch;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ColorChoice, CommandFactory, Parser, Subcommand, ValueEnum};

use self::console::Console;
use crate::build::{self, BuildFolder, Goal, Workers};
use crate::diagnostic::Diagnostic;

/// The compiler and build tool for pyxc, which looks like Python and behaves like C.
#[derive(Parser)]
#[command(name = "pyxc", version, args_conflicts_with_subcommands = true, args_override_self = true)]
#[command(
    override_usage = "pyxc <COMMAND> [OPTIONS]\n       pyxc [OPTIONS] [FILE]... [-- ARGUMENTS...]",
    after_help = "\
Examples:
  pyxc new hello && cd hello && pyxc run   Start a project and run it
  pyxc watch run                           Rebuild and restart on every save
  pyxc script.pyxc -- one two              Run one file, with no manifest
  pyxc --emit exe -O2 -o app app.pyxc      Compile one file to an executable
  pyxc                                     Start the REPL"
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    single: single::Options,
    #[command(flatten)]
    common: Common,
}

/// The options of every command.
#[derive(Args)]
#[command(next_help_heading = "General options")]
struct Common {
    /// The project's pyxc.toml, if it is not in or above the current folder
    #[arg(long, global = true, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
    /// How many workers to use [default: one for each processor]
    #[arg(short, long, global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Print only warnings and errors
    #[arg(short, long, global = true)]
    quiet: bool,
    /// When to use colours
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
    /// With `json`, write one object a line to stdout
    #[arg(long, global = true, value_name = "FORMAT", default_value = "human")]
    message_format: MessageFormat,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum MessageFormat {
    Human,
    Json,
}

#[derive(Subcommand)]
enum Command {
    New(packages::New),
    Init(packages::Init),
    /// Compile the project's programs and library into build/
    #[command(
        visible_alias = "b",
        after_help = "\
Examples:
  pyxc build                 A quick build, in build/dev/
  pyxc build --release       An optimised one, in build/release/
  pyxc build -g --bin tool   One program, for a debugger
  pyxc build --explain       Say why each module is built again"
    )]
    Build(project::BuildOptions),
    /// Build a program and run it
    #[command(
        visible_alias = "r",
        after_help = "\
Examples:
  pyxc run
  pyxc run --release --bin tool -- input.txt"
    )]
    Run(project::Run),
    /// Report the mistakes in every module of the source roots, without generating code
    #[command(
        visible_alias = "c",
        after_help = "\
Examples:
  pyxc check
  pyxc check --deny-warnings --message-format json"
    )]
    Check(project::BuildOptions),
    Test(test::Test),
    Watch(watch::Watch),
    Add(packages::Add),
    Update(packages::Update),
    /// Remove what pyxc made in build/
    #[command(
        after_help = "Examples:\n  pyxc clean\n  pyxc cache clear   Empty the cache that all projects share, too"
    )]
    Clean,
    /// Inspect or empty the cache that all projects share
    #[command(subcommand, after_help = "Examples:\n  pyxc cache stats\n  pyxc cache verify")]
    Cache(cache::Command),
    /// Print a script that completes pyxc's commands in a shell
    #[command(after_help = "Examples:\n  pyxc completions bash > ~/.local/share/bash-completion/completions/pyxc")]
    Completions {
        shell: clap_complete::Shell,
    },
    /// What a build farm runs.
    #[command(hide = true)]
    CompileUnit {
        request: PathBuf,
        object: PathBuf,
    },
}

/// What a command needs besides its own options.
struct Context {
    console: Console,
    manifest_path: Option<PathBuf>,
    jobs: Option<NonZeroUsize>,
    jobserver: Option<jobserver::Client>,
}

/// The errors that end a command, and are not yet reported.
struct Failure(Vec<Diagnostic>);

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self(vec![error.into()])
    }
}

impl From<Vec<Diagnostic>> for Failure {
    fn from(errors: Vec<Diagnostic>) -> Self {
        Self(errors)
    }
}

type Exit = Result<ExitCode, Failure>;

impl Context {
    fn workers(&self) -> Workers {
        Workers::new(self.jobs, self.jobserver.clone())
    }

    fn manifest(&self) -> anyhow::Result<PathBuf> {
        crate::project::find_manifest(self.manifest_path.as_deref())
    }
}

pub fn main() -> ExitCode {
    // SAFETY: no file has been opened yet, so the descriptors that make names cannot be something else's.
    let jobserver = unsafe { jobserver::Client::from_env_ext(true) }.client.ok();
    let Cli { command, single, common } = Cli::parse_from(arguments());
    let console = Console::new(common.quiet, common.color, common.message_format == MessageFormat::Json);
    let context = Context { console, manifest_path: common.manifest_path, jobs: common.jobs, jobserver };
    let exit = match command {
        Some(command) => command.run(&context),
        None => single.run(&context),
    };
    exit.unwrap_or_else(|Failure(errors)| {
        errors.iter().for_each(|error| context.console.diagnostic(error));
        ExitCode::FAILURE
    })
}

/// `-emit` may have one dash, which clap would take for four short options.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    for argument in arguments.iter_mut().take_while(|argument| *argument != "--") {
        if argument == "-emit" || argument.as_encoded_bytes().starts_with(b"-emit=") {
            *argument = OsString::from_iter(["-".as_ref(), argument.as_os_str()]);
        }
    }
    arguments
}

impl Command {
    fn run(self, context: &Context) -> Exit {
        let (console, manifest) = (&context.console, context.manifest_path.as_deref());
        let status = &|verb: &str, text: &str| console.status(verb, text);
        match self {
            Self::Build(options) => return options.run(Goal::Build, context),
            Self::Check(options) => return options.run(Goal::Check, context),
            Self::Run(run) => return run.run(context),
            Self::Test(test) => return test.run(context),
            Self::Watch(watch) => return watch.run(context),
            Self::New(new) => new.run(manifest, status)?,
            Self::Init(init) => init.run(manifest, status)?,
            Self::Add(add) => add.run(manifest, status)?,
            Self::Update(update) => update.run(manifest, status)?,
            Self::Cache(command) => command.run()?,
            Self::Clean => {
                let count = BuildFolder::beside(&context.manifest()?).clean(&|event| console.event(event))?;
                status("Removed", &format!("{count} output{}", if count == 1 { "" } else { "s" }));
            }
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "pyxc", &mut script);
                console::print(&script)?;
            }
            Self::CompileUnit { request, object } => {
                let bytes = build::compile_request(&fs_err::read(request).map_err(anyhow::Error::from)?)?;
                fs_err::write(object, bytes).map_err(anyhow::Error::from)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
