//! What each function and global is called at link time, and who may see it.
//!
//! A symbol is `module::name`, so it never collides with another module's or captures a call to C.

use std::rc::Rc;

use compact_str::{CompactString, format_compact};
use rustc_hash::FxHashSet;

use super::{Linking, Lowering};
use crate::check::program::{FunctionId, GlobalId, Offer, Origin};
use crate::diagnostic::Diagnostic;
use crate::modules::{Def, Detail, Graph, ModuleId, Namespace, library};
use crate::syntax::ast::{Decl, DeclKind};
use crate::unit::{Alias, Contents, Data, Linkage, Symbol, SymbolId};

/// The exports of a module, and whatever the bodies that others may borrow mention. Only its own text decides.
pub fn shared_names(graph: &Graph, module: ModuleId, detail: Detail) -> FxHashSet<&str> {
    let Some(tree) = graph[module].file.tree() else { return FxHashSet::default() };
    let mentions = |decl: &Decl| match &decl.kind {
        DeclKind::Function(function) => {
            let body = function.borrowable.iter().filter(|body| body.is_generic || detail.inlines);
            body.flat_map(|body| &body.mentions).map(|&span| tree.text(span)).collect()
        }
        _ => Vec::new(),
    };
    let is_method = |decl: &&Decl| matches!(&decl.kind, DeclKind::Function(function) if function.owner.is_some());
    let mut waiting: Vec<_> = tree.decls.iter().filter(is_method).flat_map(mentions).collect();
    waiting
        .extend(tree.decls.iter().filter(|decl| decl.is_exported && !is_method(decl)).map(|decl| tree.text(decl.name)));
    let mut names = FxHashSet::default();
    while let Some(name) = waiting.pop() {
        if names.insert(name) {
            waiting.extend(
                graph[module]
                    .summary()
                    .find(Namespace::Function, name)
                    .iter()
                    .flat_map(|it| mentions(&tree.decls[it.decl])),
            );
        }
    }
    names
}

impl<'a> Lowering<'a> {
    pub(super) fn function_symbol(&mut self, id: FunctionId) -> SymbolId {
        if let Some(symbol) = self.functions[id] {
            return symbol;
        }
        let (program, function) = (self.program, &self.program.functions[id]);
        let (name, linkage) = match &function.origin {
            Origin::Foreign => self.bare(&function.name, None),
            Origin::Initialiser => match self.linking {
                Linking::Program => (self.qualified(program.module, &function.name), Linkage::Hidden),
                Linking::Alone => (self.qualified(program.module, &function.name), Linkage::Internal),
                Linking::Repl(start) => {
                    (self.qualified(program.module, &format!("{}.{start}", function.name)), Linkage::Hidden)
                }
            },
            Origin::Declared { def, full_name, is_copied: true } => {
                let is_private = program.has_private_instances || self.linking != Linking::Program;
                (self.qualified(def.module, full_name), if is_private { Linkage::Internal } else { Linkage::Shared })
            }
            Origin::Declared { def, full_name, .. } => {
                match self.declared(*def, Namespace::Function, &function.name, full_name) {
                    (name, Linkage::Imported) if function.body.is_some() && def.module != program.module => {
                        (name, Linkage::Inlinable)
                    }
                    other => other,
                }
            }
        };
        let signature = self.builder.signature(&self.abi.convention(&function.signature, &[]).signature);
        let symbol = self.builder.symbol(name, linkage, Some(signature));
        self.builder.unit.symbols[symbol].returns_twice |= program.returning_twice.contains(&id);
        self.functions[id] = Some(symbol);
        if !matches!(linkage, Linkage::Foreign | Linkage::Imported) {
            self.waiting.push_back((id, symbol));
        }
        symbol
    }

    pub(super) fn global_symbol(&mut self, id: GlobalId) -> SymbolId {
        if let Some(symbol) = self.globals[id] {
            return symbol;
        }
        let global = &self.program.globals[id];
        // `var` is reserved, so no function has this name.
        let full_name = format_compact!("var.{}", global.name);
        let (name, linkage) = match global.def {
            None => self.bare(&global.name, None),
            Some(def) if library::contains(def.module) => (self.qualified(def.module, &full_name), Linkage::Shared),
            Some(def) => self.declared(def, Namespace::Variable, &global.name, &full_name),
        };
        let symbol = self.builder.symbol(name, linkage, None);
        self.builder.unit.symbols[symbol].is_far =
            global.def.is_some() && self.abi.layout(global.ty).size > Symbol::MAX_NEAR_SIZE;
        self.globals[id] = Some(symbol);
        if !matches!(linkage, Linkage::Foreign | Linkage::Imported) {
            self.builder.unit.data.push(Data { symbol, contents: Contents::Zeroed(self.abi.layout(global.ty)) });
            self.describe_global(global, symbol);
        }
        symbol
    }

    pub(super) fn text_symbol(&mut self, text: &Rc<[u8]>) -> SymbolId {
        *self.texts.entry(text.clone()).or_insert_with(|| {
            let unit = &mut self.builder.unit;
            let symbol = unit.symbols.push(Symbol::new("".into(), Linkage::Internal, None));
            unit.data.push(Data { symbol, contents: Contents::Text([text, &[0][..]].concat()) });
            symbol
        })
    }

    fn qualified(&self, module: ModuleId, name: &str) -> CompactString {
        format_compact!("{}::{name}", self.graph[module].identity.name)
    }

    /// For what exactly one module defines.
    fn declared(&mut self, def: Def, namespace: Namespace, name: &'a str, full_name: &str) -> (CompactString, Linkage) {
        let module = &self.graph[def.module];
        let Some(decl) = module.file.tree().map(|tree| &tree.decls[def.decl]) else {
            return (name.into(), Linkage::Foreign);
        };
        let is_exported =
            || decl.is_exported || module.summary().find(namespace, name).iter().any(|entry| entry.is_exported);
        let is_own = def.module == self.program.module;
        let is_shared = name.contains('.') || self.shared_names.contains(name) || self.piece.count > 1;
        let linkage = match self.linking {
            Linking::Alone if is_exported() && !is_own => return self.bare(name, Some(def)),
            Linking::Alone if !is_own => {
                // Compiled alone, that module was named after its file.
                let stem = module.identity.name.rsplit('.').next().unwrap_or_default();
                return (format_compact!("{stem}::{full_name}"), Linkage::Foreign);
            }
            _ if !self.piece.holds(name) => Linkage::Imported,
            Linking::Alone if is_shared && !is_exported() => Linkage::Hidden,
            Linking::Repl(start) if is_own && decl.span.start >= start => Linkage::Hidden,
            Linking::Program if is_own && (is_shared || name == "main" || name.starts_with("test_")) => Linkage::Hidden,
            Linking::Alone | Linking::Program if is_own => Linkage::Internal,
            _ => Linkage::Imported,
        };
        (self.qualified(def.module, full_name), linkage)
    }

    /// A name without a module, which must then mean one thing only.
    fn bare(&mut self, name: &'a str, def: Option<Def>) -> (CompactString, Linkage) {
        let first = *self.bare_names.entry(name).or_insert(def);
        // C's name may well lead back to an alias of this very module.
        let is_own = |def: Option<Def>| def.is_none_or(|def| def.module == self.program.module);
        if first != def && !(is_own(first) && is_own(def)) {
            let error = Diagnostic::error(format!(
                "two things named `{name}` are used, and a file compiled alone knows both by that name"
            ));
            let excerpts = [first, def].into_iter().flatten().filter_map(|def| {
                self.graph[def.module].file.tree().map(|tree| tree.source.excerpt(tree.decls[def.decl].name))
            });
            let error = excerpts.fold(error, |error, excerpt| error.related(excerpt, "one is here"));
            self.clash = Some(error.help("rename one, or build the whole program with `--emit exe`"));
        }
        (name.into(), Linkage::Foreign)
    }

    pub(super) fn add_aliases(&mut self) {
        for (name, offer) in &self.program.offers {
            let (target, def) = match *offer {
                Offer::Function(id) => (self.function_symbol(id), self.program.functions[id].origin.def()),
                // The module that defines it gives the name.
                Offer::Global(id)
                    if self.program.globals[id].def.is_some_and(|def| def.module != self.program.module) =>
                {
                    continue;
                }
                Offer::Global(id) => (self.global_symbol(id), self.program.globals[id].def),
            };
            self.bare(name, def.filter(|_| self.linking == Linking::Alone));
            if matches!(self.builder.unit.symbols[target].linkage, Linkage::Internal | Linkage::Hidden) {
                self.builder.symbols.insert(name.clone(), target);
                self.builder.unit.aliases.push(Alias { name: name.clone(), target });
            } else {
                self.forward(name, target);
            }
        }
    }
}
