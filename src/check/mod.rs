//! Checks one module and gives its bodies as typed trees, with every language rule applied.
//!
//! Invariant: a declaration is known without its body. Names, signatures, layouts and bodies are each worked
//! out when first asked for, so import cycles need no special case and no module waits for another.
//!
//! Each check has tables of its own and learns of other modules only through [`Checker::ask`]. So it takes no
//! lock, its ids do not depend on other threads, and the questions that it asked are all that it depends on.

mod body;
mod frame;
mod items;
pub mod program;
mod report;
pub mod types;

use compact_str::CompactString;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use self::frame::{Env, Frame};
use self::items::Memos;
use self::program::Program;
use self::types::TypeId;
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::{Answer, Detail, Lookup, ModuleId, Names, Namespace, Scope, library};
use crate::syntax::ast::DeclId;
use crate::syntax::{DeferredBodies, parse_deferred};

#[derive(Clone, Copy)]
pub struct Options<'g> {
    pub detail: Detail,
    /// Whether to warn of what is unused.
    pub lints: bool,
    pub aliases: Option<&'g Aliases>,
    /// In the REPL, where the newest item starts. What stands before it is already compiled.
    pub repl_start: Option<u32>,
    /// For the hint about an unknown name: a module outside the closure that exports it.
    pub exporter_of: &'g (dyn Fn(&str) -> Option<String> + Sync),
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

pub struct Checked {
    /// `None` if this module, or a declaration that it uses, has a mistake.
    pub program: Option<Program>,
    /// A mistake in a declaration is reported by each module that meets it, in the same words.
    pub diagnostics: Vec<Diagnostic>,
    /// All that the result depends on beyond the module's own text and imports, if that can be listed.
    pub lookups: Option<Vec<Lookup>>,
}

pub fn check(names: &Names, module: ModuleId, options: Options) -> Checked {
    match check_once(names, module, options) {
        // Inlining must never fail a module, as a borrowed body could by bringing in a rival C struct.
        Checked { program: None, .. } if options.detail.inlines => {
            let unborrowed =
                check_once(names, module, Options { detail: Detail { inlines: false, ..options.detail }, ..options });
            Checked { lookups: None, ..unborrowed }
        }
        checked => checked,
    }
}

fn check_once<'g>(names: &'g Names<'g>, module: ModuleId, options: Options<'g>) -> Checked {
    let Some(tree) = names.graph[module].file.tree() else {
        return Checked { program: None, diagnostics: Vec::new(), lookups: None };
    };
    let bodies = &parse_deferred(tree);
    let diagnostics = [&tree.errors[..], &bodies.tree.errors].concat();
    let mut checker = Checker {
        names,
        bodies,
        options,
        program: Program::new(module),
        frame: Frame::new(Env::of_module(module, tree)),
        memos: Memos::default(),
        answers: IndexMap::default(),
        used: FxHashSet::default(),
        array_types: FxHashMap::default(),
        has_failed: !diagnostics.is_empty(),
        diagnostics,
        lists_other_modules: false,
        is_spoilt: false,
    };
    checker.module();
    let lookups = checker.answers.iter().filter(|((_, module, ..), _)| !library::contains(*module));
    let lookups = lookups
        .map(|(&(scope, module, namespace, ref name), answer)| names.record(scope, module, namespace, name, answer));
    Checked {
        lookups: (!checker.lists_other_modules).then(|| lookups.collect()),
        program: (!checker.has_failed && !checker.is_spoilt).then_some(checker.program),
        diagnostics: checker.diagnostics,
    }
}

struct Checker<'g> {
    names: &'g Names<'g>,
    bodies: &'g DeferredBodies,
    options: Options<'g>,
    program: Program,
    /// Where the text that is being checked stands, and the body that is being built from it.
    frame: Frame<'g>,
    memos: Memos<'g>,
    answers: IndexMap<(Scope, ModuleId, Namespace, CompactString), Answer, FxBuildHasher>,
    /// This module's declarations that something mentions.
    used: FxHashSet<DeclId>,
    /// Where this module first spells each array type. Their sizes are checked last, when all are known.
    array_types: FxHashMap<TypeId, Span>,
    diagnostics: Vec<Diagnostic>,
    /// Whether it went through all of another module's exports, which no lookup records.
    lists_other_modules: bool,
    has_failed: bool,
    /// Whether it used a file with a mistake in its syntax, which may have damaged what was used. No lookup
    /// records this, so it must not change any diagnostic.
    is_spoilt: bool,
}
