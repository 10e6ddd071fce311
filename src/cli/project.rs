//! `pyxc build`, `check` and `run`.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use clap::Args;

use super::{Context, Exit};
use crate::build::{Goal, Outcome, Request, Session};
use crate::diagnostic::display_path;
use crate::project::LoadOptions;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Build options")]
pub struct BuildOptions {
    /// Use the release profile, which optimises
    #[arg(short, long)]
    release: bool,
    /// Optimise at this level, whatever the profile says
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..=3))]
    opt_level: Option<u8>,
    /// Add debug information, whatever the profile says
    #[arg(short = 'g')]
    debug: bool,
    /// Only this program
    #[arg(long, value_name = "NAME")]
    bin: Option<String>,
    /// Also look for modules here, after the source roots
    #[arg(short = 'I', value_name = "FOLDER")]
    include: Vec<PathBuf>,
    /// Make warnings errors
    #[arg(long)]
    deny_warnings: bool,
    /// Name the changed input of each module that is built again
    #[arg(long)]
    explain: bool,
    /// Write build/timings.html and a Chrome trace of the build
    #[arg(long)]
    timings: bool,
    /// Fail rather than change pyxc.lock
    #[arg(long)]
    locked: bool,
    /// Use no network
    #[arg(long)]
    offline: bool,
}

impl BuildOptions {
    pub(super) fn session(self, goal: Goal, context: &Context) -> anyhow::Result<Session> {
        let Self { release, opt_level, debug, bin, include, deny_warnings, explain, timings, locked, offline } = self;
        let (manifest, load) = (context.manifest()?, LoadOptions { locked, offline });
        let request = Request {
            manifest,
            goal,
            release,
            opt_level,
            debug,
            bin,
            default_only: false,
            include,
            load,
            deny_warnings,
            explain,
            timings,
        };
        Ok(Session::new(request, context.workers()))
    }

    pub(super) fn run(self, goal: Goal, context: &Context) -> Exit {
        Ok(if build_once(self.session(goal, context)?, context).is_ok() {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }
}

/// Builds, reports the outcome, and only then spends time on saving the state.
pub(super) fn build(session: &mut Session, context: &Context) -> Outcome {
    let report = &|event: crate::build::Event| context.console.event(event);
    let outcome = session.build(report);
    context.console.finished(&session.request, &outcome);
    session.save(report);
    outcome
}

pub(super) fn build_once(mut session: Session, context: &Context) -> Outcome {
    let outcome = build(&mut session, context);
    // Freeing a large program's trees would take longer than a rebuild.
    std::mem::forget(session);
    outcome
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    options: BuildOptions,
    /// For the program
    #[arg(trailing_var_arg = true)]
    arguments: Vec<OsString>,
}

impl Run {
    pub(super) fn run(self, context: &Context) -> Exit {
        let mut session = self.options.session(Goal::Build, context)?;
        session.request.default_only = true;
        let Some(program) = build_once(session, context).artifacts.into_iter().next() else {
            return Ok(ExitCode::FAILURE);
        };
        let name = display_path(program.path());
        context.console.status("Running", &name);
        // The program takes this process's place, so its signals and exit status are the command's.
        let error = Command::new(program.path()).args(self.arguments).exec();
        Err(anyhow::Error::from(error).context(format!("cannot run {name}")).into())
    }
}
