//! All that the compiling of one module may learn of the others.
//!
//! Invariant: whatever an [`Inquiry`] gives is the module's own text or imports, or is covered by a question that it
//! has recorded. It never hands out the graph, another file's tree or the means to make up a [`Def`], so the list of
//! its lookups is an exact account of what the result depends on.

use compact_str::CompactString;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::hints::Hints;
use super::library;
use super::lookup::{Lookup, Question};
use super::module::{Def, HeaderId, HeaderRequest, Identity, ImportTarget, ModuleId, Resolved};
use super::names::{Answer, Found, LookupScope, Names};
use super::summary::{Anchor, Namespace, Summary};
use crate::c_headers::Header;
use crate::c_headers::declaration::RecordName;
use crate::syntax::ast::{Decl, DeclId};
use crate::syntax::{Nodes, Tree};

pub struct Inquiry<'g> {
    names: &'g Names<'g>,
    module: ModuleId,
    tree: &'g Tree,
    /// With the answer, if the question is about a name.
    asked: IndexMap<(ModuleId, Question), Option<Answer>, FxBuildHasher>,
    is_recorded: bool,
    is_spoilt: bool,
}

/// The module itself.
impl<'g> Inquiry<'g> {
    /// `None` if its file has changed during the build.
    pub fn new(names: &'g Names<'g>, module: ModuleId) -> Option<Self> {
        let tree = names.graph[module].file.tree()?;
        Some(Self { names, module, tree, asked: IndexMap::default(), is_recorded: true, is_spoilt: false })
    }

    #[inline]
    pub fn module(&self) -> ModuleId {
        self.module
    }

    pub fn own_tree(&self) -> &'g Tree {
        self.tree
    }

    pub fn own_summary(&self) -> &'g Summary {
        self.names.graph[self.module].summary()
    }

    pub fn own_imports(&self) -> &'g [Resolved] {
        &self.names.graph[self.module].imports
    }

    pub fn own_def(&self, decl: DeclId) -> Def {
        Def { module: self.module, decl }
    }
}

/// Questions.
impl Inquiry<'_> {
    pub fn find(&mut self, scope: LookupScope, module: ModuleId, namespace: Namespace, name: &str) -> Answer {
        let names = self.names;
        if scope == LookupScope::Own && module == self.module && !namespace.is_of_impls() {
            return names.find(scope, module, namespace, name);
        }
        let answer = self.asked.entry((module, Question::Name(scope, namespace, name.into()))).or_insert_with(|| {
            let mut answer = names.find(scope, module, namespace, name);
            for found in &mut answer {
                match found.def().map(|def| names.graph[def.module].file.tree()) {
                    Some(Some(tree)) => self.is_spoilt |= !tree.errors.is_empty(),
                    Some(None) => *found = Found::Broken,
                    None => {}
                }
            }
            Some(answer)
        });
        answer.clone().unwrap_or_default()
    }

    pub fn exports(&mut self, target: ImportTarget, namespace: Namespace, name: &str) -> Answer {
        match target {
            ImportTarget::Module(module) => self.find(LookupScope::Exports, module, namespace, name),
            _ if self.is_broken(target) => Answer::from([Found::Broken]),
            // Whatever gave the header also gave its fingerprint, which covers all that is in it.
            _ => self.names.exports(target, namespace, name),
        }
    }

    /// Of this module, in source order, and then what it passes on.
    pub fn export_names(&mut self, own_only: bool) -> IndexSet<CompactString> {
        if !own_only {
            self.asked.insert((self.module, Question::ExportNames), None);
        }
        self.names.export_names(self.module, own_only)
    }

    /// Whether this module declares or passes on such a function. C has one namespace, so a global then yields the name.
    pub fn has_function(&mut self, name: &str) -> bool {
        [LookupScope::Own, LookupScope::Exports]
            .iter()
            .any(|&it| !self.find(it, self.module, Namespace::Function, name).is_empty())
    }

    /// Of two globals of one module.
    pub fn is_above(&mut self, first: Def, second: Def) -> bool {
        let [one, other] = [first, second].map(|def| self.name(def));
        self.asked.insert((first.module, Question::IsAbove(one.into(), other.into())), None);
        self.names.is_above(first.module, one, other)
    }

    pub fn imports_directly(&mut self, importer: ModuleId, imported: ModuleId) -> bool {
        self.asked.insert((importer, Question::ImportsDirectly(self.identity(imported).tag)), None);
        self.names.imports_directly(importer, imported)
    }

    /// Whether a name that one of this module's imports gives has been asked for, and found.
    pub fn has_found_import(&self, namespace: Namespace, name: &str) -> bool {
        let asked = self.asked.get(&(self.module, Question::Name(LookupScope::Imported, namespace, name.into())));
        asked.is_some_and(|answer| answer.as_ref().is_some_and(|answer| !answer.is_empty()))
    }
}

/// What an answer covers: a declaration by its digest, a module by its tag, and a header by its fingerprint.
impl<'g> Inquiry<'g> {
    #[inline]
    fn tree_of(&self, def: Def) -> &'g Tree {
        self.names.graph[def.module].file.tree().expect("a declaration is found only in a file that is parsed")
    }

    #[inline]
    pub fn decl(&self, def: Def) -> &'g Decl {
        &self.tree_of(def).decls[def.decl]
    }

    #[inline]
    pub fn nodes(&self, def: Def) -> &'g Nodes {
        self.tree_of(def)
    }

    pub fn name(&self, def: Def) -> &'g str {
        self.tree_of(def).name(def.decl)
    }

    /// The class or `impl` that a method stands in.
    pub fn owner(&self, def: Def) -> Option<Def> {
        Some(Def { decl: self.decl(def).function()?.owner?, ..def })
    }

    pub fn anchor(&self, def: Def) -> Anchor {
        Anchor::new(self.nodes(def), self.decl(def), self.owner(def).map(|owner| self.decl(owner)))
    }

    pub fn identity(&self, module: ModuleId) -> &'g Identity {
        &self.names.graph[module].identity
    }

    pub fn header(&self, id: HeaderId) -> Option<&'g Header> {
        self.names.header(id)
    }

    pub fn is_broken(&self, target: ImportTarget) -> bool {
        self.names.is_broken(target)
    }
}

/// The outcome.
impl<'g> Inquiry<'g> {
    /// Hints may look anywhere, so after one the lookups no longer tell the whole story.
    pub fn hints(&mut self) -> Hints<'g> {
        self.forgo_lookups();
        Hints::new(self.names)
    }

    /// The one header that brings a C struct to a library's callers. They may lack the others, so it is a system's
    /// if it can be. Any header of the closure may be the one.
    pub fn header_to_include(&mut self, record: &RecordName) -> Option<String> {
        self.forgo_lookups();
        let rank = |(id, request): (HeaderId, &HeaderRequest)| {
            let header = self.header(id).filter(|header| header.type_named(&record.display).is_some())?;
            Some((header.record(record).is_none(), !header.path().starts_with("/usr"), request.spelling.to_string()))
        };
        self.names.graph.headers.iter_enumerated().filter_map(rank).min().map(|(.., spelling)| spelling)
    }

    /// The module will be checked again whenever any declaration or import changes.
    pub fn forgo_lookups(&mut self) {
        self.is_recorded = false;
    }

    /// Forgets what was asked, though the decision to start again may have depended on it.
    pub fn start_again(&mut self) {
        (self.asked, self.is_recorded, self.is_spoilt) = (IndexMap::default(), false, false);
    }

    /// Whether an answer came from a file with a mistake in its syntax, which may have damaged it. No lookup records
    /// this, so it must not change any diagnostic.
    pub fn is_spoilt(&self) -> bool {
        self.is_spoilt
    }

    /// The standard library never changes, so what was asked of it is left out.
    pub fn into_lookups(self) -> Option<Vec<Lookup>> {
        let asked = self.asked.into_iter().filter(|((module, _), _)| !library::contains(*module));
        let lookups = asked.map(|((module, question), answer)| self.names.lookup(module, question, answer.as_ref()));
        self.is_recorded.then(|| lookups.collect())
    }
}
