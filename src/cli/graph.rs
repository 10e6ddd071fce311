//! `pyxc graph`.

use std::process::ExitCode;

use clap::{Args, ValueEnum};

use super::console;
use super::context::{CommandContext, CommandResult};
use super::project::Selection;
use crate::engine::Session;
use crate::views::graph::Imports;

/// Show which module imports which
#[derive(Args)]
#[command(after_help = "\
Examples:
  pyxc graph                                  A tree; (*) was shown before, (cycle) leads back up
  pyxc graph --why text.parser                The chain of imports that brings a module in
  pyxc graph --format dot | dot -Tsvg >g.svg  A picture, by Graphviz")]
pub struct GraphCommand {
    /// How to write it
    #[arg(long, default_value = "tree")]
    format: Format,
    /// Only a shortest chain of imports that leads to this module or header
    #[arg(long, value_name = "MODULE")]
    why: Option<String>,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Tree,
    Dot,
    Json,
}

impl GraphCommand {
    /// What could be found is shown even if an import is missing.
    pub(super) fn run(self, context: &CommandContext) -> CommandResult {
        let console = &context.console;
        let session = Session::new(self.selection.request(context)?, context.workers());
        let graph = session.into_graph(&|event| console.event(event))?;
        graph.errors.iter().for_each(|error| console.diagnostic(error));
        let mut imports = Imports::of(&graph);
        if let Some(name) = &self.why {
            imports = imports.why(name).map_err(|error| vec![error])?;
        }
        match self.format {
            _ if console.is_json => console.json("graph", imports.json()),
            Format::Tree => console::print(imports.tree().as_bytes())?,
            Format::Dot => console::print(imports.dot().as_bytes())?,
            Format::Json => console::print(format!("{:#}\n", imports.json()).as_bytes())?,
        }
        Ok(if graph.errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
