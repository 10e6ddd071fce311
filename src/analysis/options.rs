//! What a caller may ask of analysis.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use crate::modules::Detail;
use crate::syntax::ast::DeclId;
use crate::target::Target;

#[derive(Clone, Copy)]
pub struct AnalysisOptions<'g> {
    pub target: Target,
    pub detail: Detail,
    /// Whether to warn of what is unused.
    pub lints: bool,
    pub wants_index: bool,
    pub aliases: Option<&'g Aliases>,
    /// The items before this offset are already compiled, and are only declared.
    pub from: u32,
    /// Whether `main` starts the program. If not, top-level expressions show their values instead.
    pub has_main: bool,
    /// For the hint about an unknown name: a module outside the closure that exports it.
    pub exporter_of: &'g (dyn Fn(&str) -> Option<String> + Sync),
    /// Whether the build has the general instance with this symbol. Without it, no instance is general.
    pub is_compiled: Option<&'g (dyn Fn(&str) -> bool + Sync)>,
}

impl<'g> AnalysisOptions<'g> {
    /// For the whole of an ordinary module.
    pub fn new(target: Target, detail: Detail, exporter_of: &'g (dyn Fn(&str) -> Option<String> + Sync)) -> Self {
        Self {
            target,
            detail,
            lints: false,
            wants_index: false,
            aliases: None,
            from: 0,
            has_main: true,
            exporter_of,
            is_compiled: None,
        }
    }
}

/// Asks a module to offer bare names to C.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Aliases {
    /// A file on the command line offers its methods too, and every `def` if it has no `module` line.
    pub is_input: bool,
    /// `None` for all that it can offer.
    pub only: Option<Vec<CompactString>>,
    /// The library whose entry the module is.
    pub library: Option<String>,
    /// Its globals that another module offers through `export from`, by their names there.
    pub forwarded_globals: Vec<(CompactString, DeclId)>,
}
