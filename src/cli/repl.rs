//! The REPL's prompt.

use super::{Context, Exit};
use crate::build::{Repl, Single};

pub(super) fn run(options: &Single, context: &Context) -> Exit {
    let mut repl = Repl::new(options, context.workers())?;
    for line in std::io::stdin().lines() {
        repl.run((line.map_err(anyhow::Error::from)? + "\n").as_bytes(), &|event| context.console.event(event))?;
    }
    Ok(std::process::ExitCode::SUCCESS)
}
