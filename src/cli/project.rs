//! `pyxc build`, `check` and `run`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use clap::{Args, ValueHint};

use super::context::{CommandContext, CommandResult};
use crate::diagnostic::{Diagnostic, display_path};
use crate::engine::{BuildFolder, Goal, Outcome, Request, Session};
use crate::project::LoadOptions;
use crate::views::timings;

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
    /// Make warnings errors
    #[arg(long)]
    deny_warnings: bool,
    /// Name the changed input of each module that is built again
    #[arg(long)]
    explain: bool,
    /// Write build/timings.html and a Chrome trace of the build
    #[arg(long)]
    timings: bool,
    #[command(flatten)]
    selection: Selection,
}

/// The options that decide which modules make up the project.
#[derive(Args, Clone, Default)]
pub struct Selection {
    /// Only this program
    #[arg(long, value_name = "NAME")]
    bin: Option<String>,
    /// Also look for modules here, after the source roots
    #[arg(short = 'I', value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    include: Vec<PathBuf>,
    /// Fail rather than change pyxc.lock
    #[arg(long)]
    locked: bool,
    /// Use no network
    #[arg(long)]
    offline: bool,
}

impl Selection {
    pub(super) fn request(self, context: &CommandContext) -> anyhow::Result<Request> {
        let Self { bin, include, locked, offline } = self;
        let load = LoadOptions { locked, offline };
        Ok(Request { manifest: context.manifest()?, bin, include, load, ..Request::default() })
    }
}

impl BuildOptions {
    pub(super) fn session(self, goal: Goal, context: &CommandContext) -> anyhow::Result<Session> {
        let Self { release, opt_level, debug, deny_warnings, explain, timings, selection } = self;
        let selected = selection.request(context)?;
        let request = Request { goal, release, opt_level, debug, deny_warnings, explain, timings, ..selected };
        Ok(Session::new(request, context.workers()))
    }

    pub(super) fn run(self, goal: Goal, context: &CommandContext) -> CommandResult {
        Ok(if build_once(self.session(goal, context)?, context).is_ok() {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }
}

/// Reports the end of a build.
pub(super) fn conclude(request: &Request, outcome: &Outcome, context: &CommandContext) {
    match request.timings.then(|| write_timings(request, outcome)) {
        Some(Ok(page)) => context.console.status("Timings", &format!("written to {}", display_path(&page))),
        Some(Err(error)) => context.console.diagnostic(&Diagnostic::warning(format!("{error:#}"))),
        None => {}
    }
    context.console.finished(request, outcome);
}

fn write_timings(request: &Request, outcome: &Outcome) -> anyhow::Result<PathBuf> {
    let folder = BuildFolder::beside(&request.manifest);
    let project = request.manifest.parent().and_then(|root| root.file_name()).unwrap_or_default();
    let page = timings::page(&format!("{} ({})", project.display(), request.profile()), outcome);
    folder.write("timings.json", timings::trace(&outcome.timeline).as_bytes())?;
    Ok(folder.write("timings.html", page.as_bytes())?.0)
}

/// Builds, reports the outcome, and only then spends time on saving the state.
pub(super) fn build_once(mut session: Session, context: &CommandContext) -> Outcome {
    let report = &|event: crate::engine::Event| context.console.event(event);
    let outcome = session.build(report);
    conclude(&session.request, &outcome, context);
    session.save(report);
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
    pub(super) fn run(self, context: &CommandContext) -> CommandResult {
        let mut session = self.options.session(Goal::Build, context)?;
        session.request.default_only = true;
        let Some(program) = build_once(session, context).artifacts.into_iter().next() else {
            return Ok(ExitCode::FAILURE);
        };
        let name = display_path(program.path());
        context.console.status("Running", &name);
        // The program takes this process's place, so its signals and exit status are the command's.
        let error = crate::link::exec(Command::new(program.path()).args(self.arguments));
        Err(anyhow::Error::from(error).context(format!("cannot run {name}")).into())
    }
}
