//! Reads the arguments, and runs the command that they name.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::Styles;
use clap::{ArgMatches, Args, ColorChoice, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};

use super::console::{self, Console, STEP, WAIT};
use super::context::{CommandContext, CommandResult, Failure};
use super::{cache, graph, packages, project, single, test, watch};
use crate::diagnostic::{Diagnostic, counted};
use crate::engine::{self, BuildFolder, Goal, Parallelism};

const STYLES: Styles =
    Styles::styled().header(STEP).usage(STEP).literal(WAIT).placeholder(anstyle::AnsiColor::Cyan.on_default());

/// The compiler and build tool for pyxc, which looks like Python and behaves like C.
#[derive(Parser)]
#[command(name = "pyxc", version, styles = STYLES, args_conflicts_with_subcommands = true, args_override_self = true)]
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
    single: single::FileOptions,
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
    Graph(graph::GraphCommand),
    Add(packages::Add),
    Update(packages::Update),
    /// Remove what pyxc made in build/
    #[command(
        after_help = "Examples:\n  pyxc clean\n  pyxc cache clear   Empty the cache that all projects share, too"
    )]
    Clean,
    /// Inspect or empty the cache that all projects share
    #[command(subcommand, after_help = "Examples:\n  pyxc cache stats\n  pyxc cache verify")]
    Cache(cache::CacheCommand),
    /// Print a script that completes pyxc's commands in a shell
    #[command(after_help = "\
Examples:
  pyxc completions bash > ~/.local/share/bash-completion/completions/pyxc
  pyxc completions fish > ~/.config/fish/completions/pyxc.fish
  pyxc completions zsh > ~/.zfunc/_pyxc")]
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
    /// What a build farm runs.
    #[command(hide = true)]
    CompileUnit {
        request: PathBuf,
        object: PathBuf,
    },
}

pub fn main() -> ExitCode {
    crate::link::serve_if_worker();
    let matches = Cli::command().get_matches_from(arguments());
    let Cli { command, single, common } = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    // SAFETY: no file has been opened yet.
    let (parallelism, warning) = unsafe { Parallelism::inherit(common.jobs) };
    let console = Console::new(common.quiet, common.color, common.message_format == MessageFormat::Json);
    let context = CommandContext {
        grammar: Cli::command,
        console,
        manifest_path: common.manifest_path,
        parallelism,
        jobserver_warning: warning.into(),
    };
    let exit = match command.zip(matches.subcommand()) {
        Some((command, (_, given))) => command.run(given, &context),
        None => single.run(&context),
    };
    exit.unwrap_or_else(|Failure(errors)| {
        errors.iter().for_each(|error| context.console.diagnostic(error));
        ExitCode::FAILURE
    })
}

/// The command line, in the form that clap understands.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    if let Some(position) = late_command(&arguments) {
        arguments[1..=position].rotate_right(1);
    }
    // `-emit` may have one dash, which clap would take for four short options.
    for argument in arguments.iter_mut().take_while(|argument| *argument != "--") {
        if argument == "-emit" || argument.as_encoded_bytes().starts_with(b"-emit=") {
            *argument = OsString::from_iter(["-".as_ref(), argument.as_os_str()]);
        }
    }
    arguments
}

/// Where the command is, if general options come before it as in `pyxc -q build`. It would pass for a file there.
fn late_command(arguments: &[OsString]) -> Option<usize> {
    #[derive(Parser)]
    struct Leading {
        #[command(flatten)]
        common: Common,
        #[arg(trailing_var_arg = true)]
        rest: Vec<OsString>,
    }
    arguments.get(1).filter(|first| first.as_encoded_bytes().starts_with(b"-"))?;
    let position = arguments.len() - Leading::try_parse_from(arguments).ok()?.rest.len();
    let word = arguments.get(position).filter(|_| !arguments[..position].contains(&"--".into()))?;
    Cli::command().find_subcommand(word).map(|_| position)
}

impl Command {
    fn run(self, given: &ArgMatches, context: &CommandContext) -> CommandResult {
        let (console, manifest) = (&context.console, context.manifest_path.as_deref());
        let status = &|verb: &str, text: &str| console.status(verb, text);
        let warn = |warning: &Diagnostic| console.diagnostic(warning);
        match self {
            Self::Build(options) => return options.run(Goal::Build, context),
            Self::Check(options) => return options.run(Goal::Check, context),
            Self::Run(run) => return run.run(context),
            Self::Test(test) => return test.run(context),
            Self::Watch(watch) => return watch.run(given, context),
            Self::Graph(graph) => return graph.run(context),
            Self::New(new) => new.run(manifest, status)?,
            Self::Init(init) => init.run(manifest, status)?,
            Self::Add(add) => add.run(manifest, status)?.iter().for_each(warn),
            Self::Update(update) => update.run(manifest, status)?.iter().for_each(warn),
            Self::Cache(command) => command.run().or_else(console::excuse)?,
            Self::Clean => {
                let count = BuildFolder::beside(&context.manifest()?).clean(&|event| console.event(event))?;
                status("Removed", &counted(count, "output"));
            }
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "pyxc", &mut script);
                console::print(&script)?;
            }
            Self::CompileUnit { request, object } => {
                let bytes = engine::compile_request(&fs_err::read(request).map_err(anyhow::Error::from)?)?;
                fs_err::write(object, bytes).map_err(anyhow::Error::from)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
