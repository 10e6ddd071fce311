//! What each function and global is called at link time, who may see it, and which Unit defines it.
//!
//! A symbol is `module::name`, so it never collides with another module's or captures a call to C.

use std::hash::BuildHasher;

use compact_str::{CompactString, format_compact};
use oxc_index::IndexVec;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::ir::Linkage;
use super::lending::{Audience, Lender};
use crate::analysis::{Offer, Origin, Sharing};
use crate::diagnostic::Diagnostic;
use crate::elaborate::program::{FunctionId, GlobalId, Program};
use crate::modules::{Def, Detail, Inquiry, LookupScope, Namespace, library};
use crate::syntax::ast::Decl;

/// A module is cut into a Unit for about this many nodes, or 2,500 lines.
const NODES_IN_A_UNIT: usize = 16_384;

/// What the object is going to be joined with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Linking {
    /// The other modules of its closure.
    Program,
    /// Anything: it knows other modules by their bare names, starts itself, and brings C's `main`.
    Alone,
    /// The module's own earlier text, which ends at this offset, and any that is added later.
    Appended(u32),
}

/// Where a symbol is defined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Residence {
    /// In each Unit that uses it, or in none of this module's.
    Anywhere,
    /// In the module's Unit with this number.
    Module(usize),
    /// In a Unit that has nothing else.
    Apart,
}

pub struct LinkName {
    pub symbol: CompactString,
    pub residence: Residence,
    pub linkage: Linkage,
    /// What the Units that do not define it see of it.
    pub loan: Audience,
}

impl LinkName {
    fn new(symbol: CompactString, linkage: Linkage) -> Self {
        Self { symbol, residence: Residence::Anywhere, linkage, loan: Audience::Withheld }
    }

    fn at(self, residence: Residence) -> Self {
        Self { residence, ..self }
    }

    /// For a Unit that does not define it.
    pub fn linkage_in(&self, unit: Residence) -> Linkage {
        match self.loan {
            Audience::ToAll => Linkage::Inlinable,
            Audience::ToInstances if unit == Residence::Apart => Linkage::Inlinable,
            _ if self.residence == Residence::Anywhere => self.linkage,
            _ => Linkage::Imported,
        }
    }
}

pub struct LinkageTable {
    /// More than one for a large module, so that they compile in parallel and an edit compiles one.
    pub unit_count: usize,
    /// For all that the program mentions.
    pub functions: IndexVec<FunctionId, Option<LinkName>>,
    pub globals: IndexVec<GlobalId, Option<LinkName>>,
    /// Further names, for C.
    pub aliases: Vec<(CompactString, Offer)>,
    pub tests: FxHashSet<FunctionId>,
    /// Whether the object runs its own top-level code, and has C's `main`.
    pub starts_itself: bool,
}

impl LinkageTable {
    /// Unless `shares_instances`, each Unit has its own copy of those that it uses.
    pub fn new(
        program: &Program,
        inquiry: &mut Inquiry,
        linking: Linking,
        detail: Detail,
        shares_instances: bool,
    ) -> Result<Self, Diagnostic> {
        let (unit_count, shared_names) = (unit_count(program, linking, detail), shared_names(inquiry, detail));
        let mut namer = Namer {
            program,
            inquiry,
            linking,
            lender: detail.inlines.then(|| Lender::new(program)),
            shares_instances,
            unit_count,
            shared_names,
            bare_names: FxHashMap::default(),
        };
        let functions = program.mentions.functions.iter_enumerated();
        let functions = functions.map(|(id, is_used)| is_used.then(|| namer.function(id)).transpose());
        let functions = functions.collect::<Result<_, _>>()?;
        let globals = program.mentions.globals.iter_enumerated();
        let globals = globals.map(|(id, is_used)| is_used.then(|| namer.global(id)).transpose());
        let globals = globals.collect::<Result<_, _>>()?;
        let mut aliases = Vec::new();
        for (name, offer) in &program.offers {
            let def = match *offer {
                Offer::Function(id) => program.functions[id].origin.def(),
                // The module that defines it gives the name.
                Offer::Global(id) if program.globals[id].def.is_some_and(|def| !namer.is_own(def)) => continue,
                Offer::Global(id) => program.globals[id].def,
            };
            namer.bare(name, def.filter(|_| linking == Linking::Alone))?;
            aliases.push((name.clone(), *offer));
        }
        let tests = program.own_functions.iter().copied().filter(|&id| {
            let (name, signature) = (&program.functions[id].name, &program.functions[id].signature);
            is_test(name) && signature.parameters.is_empty() && !program.types.is_aggregate(signature.result)
        });
        Ok(Self {
            unit_count,
            functions,
            globals,
            aliases,
            tests: tests.collect(),
            starts_itself: linking == Linking::Alone,
        })
    }
}

fn is_test(name: &str) -> bool {
    name.starts_with("test_")
}

/// An optimiser wants the whole module, and so does a name that cannot leave its Unit.
fn unit_count(program: &Program, linking: Linking, detail: Detail) -> usize {
    let is_whole =
        linking != Linking::Program || detail.inlines || program.has_private_instances || !program.offers.is_empty();
    let bodies = program.own_functions.iter().filter_map(|&id| program.bodies[id].as_ref());
    let nodes: usize = bodies.map(|body| body.nodes.len()).sum();
    if is_whole { 1 } else { (nodes / NODES_IN_A_UNIT).min(program.own_functions.len()).next_power_of_two() }
}

/// The exports of a module, and whatever its defaults and lent bodies mention. Only its own text decides.
fn shared_names<'g>(inquiry: &Inquiry<'g>, detail: Detail) -> FxHashSet<&'g str> {
    let (tree, summary) = (inquiry.own_tree(), inquiry.own_summary());
    let mentions = |decl: &'g Decl| {
        let body = decl.function().and_then(|function| function.borrowable.as_ref());
        let body = body.filter(|body| body.is_generic || detail.inlines);
        let defaults = decl.function().into_iter().flat_map(|it| &it.header.defaults).flat_map(|it| &it.mentions);
        body.into_iter().flat_map(|body| &body.mentions).chain(defaults).map(|&span| tree.text(span))
    };
    let mut waiting: Vec<_> = tree.decls.iter().filter(|decl| decl.is_method()).flat_map(mentions).collect();
    let exports = tree.decls.iter().filter(|decl| decl.is_exported && !decl.is_method());
    waiting.extend(exports.map(|decl| tree.text(decl.name)));
    let mut names = FxHashSet::default();
    while let Some(name) = waiting.pop() {
        if names.insert(name) {
            waiting
                .extend(summary.find(Namespace::Function, name).iter().flat_map(|it| mentions(&tree.decls[it.decl])));
        }
    }
    names
}

struct Namer<'a, 'g> {
    program: &'a Program,
    inquiry: &'a mut Inquiry<'g>,
    linking: Linking,
    /// When optimising.
    lender: Option<Lender<'a>>,
    shares_instances: bool,
    unit_count: usize,
    /// The module's own names that other Units may refer to.
    shared_names: FxHashSet<&'g str>,
    /// The declaration that each bare name stands for, or `None` for C's.
    bare_names: FxHashMap<&'a str, Option<Def>>,
}

impl<'a> Namer<'a, '_> {
    fn function(&mut self, id: FunctionId) -> Result<LinkName, Diagnostic> {
        let (program, function) = (self.program, &self.program.functions[id]);
        match &function.origin {
            Origin::Foreign => self.bare(&function.name, None),
            Origin::Initialiser => {
                let (name, module) = (&function.name, &program.home.module.name);
                let (symbol, linkage) = match self.linking {
                    Linking::Program => (format_compact!("{module}::{name}"), Linkage::Hidden),
                    Linking::Alone => (format_compact!("{module}::{name}"), Linkage::Internal),
                    Linking::Appended(start) => (format_compact!("{module}::{name}.{start}"), Linkage::Hidden),
                };
                Ok(LinkName::new(symbol, linkage).at(self.unit_of(name)))
            }
            Origin::Declared { def, full_name, sharing: Sharing::Ordinary } => {
                let link = self.declared(*def, Namespace::Function, &function.name, full_name)?;
                // Whatever a borrowable body mentions can be reached from other Units.
                let is_borrowable = self.inquiry.decl(*def).function().is_some_and(|it| it.borrowable.is_some());
                let may_lend = is_borrowable && matches!(link.linkage, Linkage::Imported | Linkage::Hidden);
                Ok(if may_lend { LinkName { loan: self.loan(id), ..link } } else { link })
            }
            Origin::Declared { def, full_name, sharing } => Ok(self.instance(id, *def, full_name, *sharing)),
        }
    }

    fn loan(&self, id: FunctionId) -> Audience {
        self.lender.as_ref().map_or(Audience::Withheld, |lender| lender.loan(id))
    }

    fn instance(&self, id: FunctionId, def: Def, full_name: &str, sharing: Sharing) -> LinkName {
        if sharing != Sharing::General && (self.program.has_private_instances || self.linking != Linking::Program) {
            return self.qualified(def, full_name, Linkage::Internal);
        }
        // No other module can use such a generic, and it may call what no other Unit can.
        let is_local = self.is_own(def)
            && !self.inquiry.decl(def).is_method()
            && !self.shared_names.contains(self.inquiry.name(def));
        if !self.shares_instances || is_local {
            return self.qualified(def, full_name, Linkage::Shared);
        }
        LinkName { residence: Residence::Apart, loan: self.loan(id), ..self.qualified(def, full_name, Linkage::Hidden) }
    }

    fn global(&mut self, id: GlobalId) -> Result<LinkName, Diagnostic> {
        let global = &self.program.globals[id];
        // `var` is reserved, so no function has this name.
        let full_name = format_compact!("var.{}", global.name);
        match global.def {
            None => self.bare(&global.name, None),
            Some(def) if library::contains(def.module) => Ok(self.qualified(def, &full_name, Linkage::Shared)),
            Some(def) => self.declared(def, Namespace::Variable, &global.name, &full_name),
        }
    }

    fn is_own(&self, def: Def) -> bool {
        def.module == self.inquiry.module()
    }

    /// A declaration is placed by its name, so that a new one moves no other.
    fn unit_of(&self, name: &str) -> Residence {
        Residence::Module(FxBuildHasher.hash_one(name) as usize % self.unit_count)
    }

    fn qualified(&self, def: Def, name: &str, linkage: Linkage) -> LinkName {
        LinkName::new(format_compact!("{}::{name}", self.inquiry.identity(def.module).name), linkage)
    }

    /// For what exactly one module defines.
    fn declared(
        &mut self,
        def: Def,
        namespace: Namespace,
        name: &'a str,
        full_name: &str,
    ) -> Result<LinkName, Diagnostic> {
        let (decl, is_own) = (self.inquiry.decl(def), self.is_own(def));
        let mut is_exported = || {
            let namesakes = self.inquiry.find(LookupScope::Own, def.module, namespace, name);
            decl.is_exported || namesakes.iter().filter_map(|it| it.def()).any(|it| self.inquiry.decl(it).is_exported)
        };
        let is_exported = self.linking == Linking::Alone && is_exported();
        let is_shared = || decl.is_method() || self.shared_names.contains(name) || self.unit_count > 1;
        let linkage = match self.linking {
            Linking::Alone if !is_own && is_exported => return self.bare(name, Some(def)),
            Linking::Alone if !is_own => {
                // Compiled alone, that module was named after its file.
                let stem = self.inquiry.identity(def.module).name.rsplit('.').next().unwrap_or_default();
                return Ok(LinkName::new(format_compact!("{stem}::{full_name}"), Linkage::Foreign));
            }
            _ if !is_own => return Ok(self.qualified(def, full_name, Linkage::Imported)),
            Linking::Appended(start) if decl.span.start < start => {
                return Ok(self.qualified(def, full_name, Linkage::Imported));
            }
            Linking::Appended(_) => Linkage::Hidden,
            Linking::Alone if is_shared() && !is_exported => Linkage::Hidden,
            Linking::Program if is_shared() || name == "main" || is_test(name) => Linkage::Hidden,
            Linking::Alone | Linking::Program => Linkage::Internal,
        };
        Ok(self.qualified(def, full_name, linkage).at(self.unit_of(name)))
    }

    /// A name without a module, which must then mean one thing only.
    fn bare(&mut self, name: &'a str, def: Option<Def>) -> Result<LinkName, Diagnostic> {
        let first = *self.bare_names.entry(name).or_insert(def);
        // C's name may well lead back to an alias of this very module.
        if first == def || [first, def].into_iter().flatten().all(|def| self.is_own(def)) {
            return Ok(LinkName::new(name.into(), Linkage::Foreign));
        }
        let message = format!("two things named `{name}` are used, and a file compiled alone knows both by that name");
        let excerpt = |def| self.inquiry.nodes(def).source.excerpt(self.inquiry.decl(def).name);
        let excerpts = [first, def].into_iter().flatten().map(excerpt);
        let error = excerpts.fold(Diagnostic::error(message), |error, excerpt| error.related(excerpt, "one is here"));
        Err(error.help("rename one, or build the whole program with `--emit exe`"))
    }
}
