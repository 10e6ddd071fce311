//! What to say about a name that was not found. It may look at any module, and gives only words for a message.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::library;
use super::module::{Def, HeaderId, ImportTarget, ModuleId};
use super::names::{Found, LookupScope, Names};
use super::summary::{Entry, Namespace};
use crate::diagnostic::{Diagnostic, Edit, Source, Span};
use crate::syntax::Tree;
use crate::syntax::ast::{DeclKind, ImportForm, ImportPath, ImportRequest, ItemKind};

#[derive(Clone, Copy)]
pub struct Hints<'g> {
    names: &'g Names<'g>,
}

/// A name where it stands.
#[derive(Clone, Copy)]
pub struct Mention<'a> {
    pub module: ModuleId,
    pub source: &'a Source,
    pub span: Span,
}

impl<'g> Hints<'g> {
    pub(super) fn new(names: &'g Names<'g>) -> Self {
        Self { names }
    }

    pub fn header_spelling(self, header: HeaderId) -> &'g str {
        &self.names.graph.headers[header].spelling
    }

    /// Of the methods in a class's own block.
    pub fn method_names(self, class: Def) -> impl Iterator<Item = &'g str> {
        let tree = self.names.graph[class.module].file.tree().into_iter();
        tree.flat_map(move |tree| {
            tree.decls[class.decl].record().into_iter().flat_map(|record| &record.methods).map(|&id| tree.name(id))
        })
    }

    /// Whether an import that failed, and is reported, may be why `module` lacks `name`.
    pub fn is_excused(self, module: ModuleId, name: &str) -> bool {
        let (names, graph) = (self.names, self.names.graph);
        let gives_bare_names = |form: &ImportForm| matches!(form, ImportForm::Plain | ImportForm::Star);
        let broken = names.broken_importers.get_or_init(|| {
            let files = graph.files().filter(|(_, it)| it.targets(gives_bare_names).any(|it| names.is_broken(it)));
            files.map(|(id, _)| id).collect()
        });
        let asks =
            |form: &ImportForm| matches!(form, ImportForm::Names(names) if names.iter().any(|it| it.ours == name));
        let mut namespaces = Namespace::OF_DECLARATIONS.into_iter().chain([Namespace::Module]);
        broken.iter().any(|&broken| broken == module || names.reaches(module, broken))
            || graph[module].targets(asks).next().is_some()
                && namespaces.all(|namespace| names.find(LookupScope::Imported, module, namespace, name).is_empty())
    }

    /// Says where one of the meanings of an ambiguous name in `here` comes from.
    pub fn origin(self, error: Diagnostic, here: ModuleId, found: &Found) -> Diagnostic {
        match found {
            Found::Decl(def, _) => {
                let declarer = &self.names.graph[def.module];
                let Some(tree) = declarer.file.tree() else { return error };
                let (module, name) = (declarer.identity.label(), tree.name(def.decl));
                let help = match self.qualifier(here, def.module) {
                    Some(qualifier) => format!("write `{qualifier}.{name}` for the one in `{module}`"),
                    None => format!("add `import {module}` and write `{module}.{name}` for the one in `{module}`"),
                };
                let excerpt = tree.source.excerpt(tree.decls[def.decl].name);
                error.related(excerpt, format!("`{module}` exports one")).help(help)
            }
            Found::C(header, name) => {
                let header = self.header_spelling(*header);
                error.note(format!(
                    "\"{header}\" declares one; write `c.{name}` for it, after `import \"{header}\" as c`"
                ))
            }
            Found::Qualifier(_) | Found::Broken => error,
        }
    }

    /// The name under which `here` has imported `module`.
    fn qualifier(self, here: ModuleId, module: ModuleId) -> Option<&'g str> {
        let importer = &self.names.graph[here];
        let imports = importer.summary().imports.iter().zip(&importer.imports);
        imports.filter(|(_, resolved)| resolved.target == ImportTarget::Module(module)).find_map(|(request, _)| match (
            &request.form,
            &request.path,
        ) {
            (ImportForm::As(name), _) | (ImportForm::Plain, ImportPath::Module { dotted: name, .. }) => {
                Some(name.as_str())
            }
            _ => None,
        })
    }

    /// The error for `a.b` before a dot, if some import of `here` starts with `a`.
    pub fn unimported_module(self, here: ModuleId, parts: &[&str]) -> Option<Diagnostic> {
        self.names.graph[here].summary().imports.iter().find(|request| starts_with(&request.path, parts[0]))?;
        let name = parts.join(".");
        let line = format!("import {name}");
        let error = Diagnostic::error(format!("`{name}` is not a module that is imported under that name"));
        Some(error.help(format!("add `{line}`")).fix(format!("add `{line}`"), self.add_import(here, &line)))
    }

    /// Before the first import, or else before the first item.
    fn add_import(self, here: ModuleId, line: &str) -> Option<Edit> {
        let tree = self.names.graph[here].file.tree()?;
        let items = || tree.items.iter().filter(|item| !matches!(item.kind, ItemKind::Module | ItemKind::Docstring));
        let next = items().find(|item| matches!(item.kind, ItemKind::Import(_))).or_else(|| items().next())?;
        Some(tree.source.insert_line(next.span.start, line))
    }

    /// If `name` is there in another namespace, or not yet.
    pub fn other_meaning(self, at: Mention, namespace: Namespace, is_local: bool) -> Option<String> {
        let (name, imports) = (&at.source[at.span], &self.names.graph[at.module].summary().imports);
        let is_visible = |namespace| {
            [LookupScope::Own, LookupScope::Imported]
                .iter()
                .any(|&it| !self.names.find(it, at.module, namespace, name).is_empty())
        };
        let is_prefix = |request: &ImportRequest| starts_with(&request.path, name) && request.form == ImportForm::Plain;
        if namespace == Namespace::Variable && is_visible(namespace) {
            Some("top-level code sees a global only below its `var`".into())
        } else if namespace == Namespace::Function && (is_local || is_visible(Namespace::Variable)) {
            Some(format!("`{name}` is a variable, and only a function pointer can be called"))
        } else if let Some(other) = Namespace::OF_DECLARATIONS.into_iter().find(|&other| is_visible(other)) {
            Some(format!("`{name}` is a {}", other.noun()))
        } else {
            (is_visible(Namespace::Module) || imports.iter().any(is_prefix))
                .then(|| format!("`{name}` only leads to the names in a module that is imported, and is never a value"))
        }
    }

    /// Looks for the name in other modules, and then for a misspelling of a declaration or one of `near`.
    /// `exporter_of` knows the modules outside the closure.
    pub fn search(
        self,
        error: Diagnostic,
        at: Mention,
        namespace: Namespace,
        near: Vec<&str>,
        exporter_of: &dyn Fn(&str) -> Option<String>,
    ) -> Diagnostic {
        let (graph, here, name) = (self.names.graph, at.module, &at.source[at.span]);
        let wanted = |entry: &&Entry| {
            entry.namespace == namespace || namespace != Namespace::Type && entry.namespace != Namespace::Variable
        };
        let declares = |module: ModuleId| {
            let summary = graph[module].summary();
            let mut entries = Namespace::OF_DECLARATIONS.into_iter().flat_map(|it| summary.find(it, name));
            Some((module, entries.find(wanted)?))
        };
        let prefix = |error: Diagnostic, help: String, prefix: &str| {
            error
                .help(help)
                .fix(format!("write `{prefix}.{name}`"), [at.source.insert(at.span.start, format!("{prefix}."))])
        };
        let import = |error: Diagnostic, module: &str| {
            let line = format!("from {module} import {name}");
            let error = error.help(format!("`{module}` exports it: add `import {module}`, or `{line}`"));
            error.fix(format!("add `{line}`"), self.add_import(here, &line))
        };
        let imported = graph[here].imported().filter_map(declares);
        let others = self.declarers(name).iter().copied().filter_map(declares);
        let reached = others.clone().filter(|(module, _)| self.names.reaches(here, *module));
        let library = (0..library::COUNT).map(ModuleId::new).filter(|&module| library::is_public(module));
        let exported = others.chain(library.filter_map(declares)).filter(|(_, entry)| entry.is_exported);
        if let Some((module, entry)) = imported.chain(reached).chain(exported).next() {
            return match self.qualifier(here, module) {
                _ if !entry.is_exported => self.missing_export(error, module, entry),
                Some(qualifier) => prefix(error, format!("write `{qualifier}.{name}`"), qualifier),
                None => import(error, graph[module].identity.label()),
            };
        }
        let mut trees = [here].into_iter().chain(graph[here].imported()).filter_map(|module| graph[module].file.tree());
        if let Some(owner) = trees.find_map(|tree| enum_with_member(tree, name)) {
            return prefix(error, format!("an enum's member is written `{owner}.{name}`"), owner);
        } else if let Some(module) = exporter_of(name) {
            return import(error, &module);
        }
        let imported = graph[here].imported().flat_map(|module| &graph[module].summary().entries);
        let declared = graph[here].summary().entries.iter().chain(imported.filter(|entry| entry.is_exported));
        let declared = declared.filter(wanted).filter(|entry| Namespace::OF_DECLARATIONS.contains(&entry.namespace));
        let headers = graph[here].targets(|form| *form == ImportForm::Plain).flat_map(|it| self.header_names(it));
        let near = declared.map(|entry| entry.name.as_str()).chain(near).map(str::to_owned);
        error.respell(at.source, at.span, near.chain(headers))
    }

    fn declarers(self, name: &str) -> &'g [ModuleId] {
        let list = || {
            let mut declarers: FxHashMap<_, SmallVec<_, _>> = FxHashMap::default();
            for (id, module) in self.names.graph.files() {
                module.summary().entries.iter().for_each(|it| declarers.entry(it.name.clone()).or_default().push(id));
            }
            declarers
        };
        self.names.declarers.get_or_init(list).get(name).map_or(&[], |modules| modules)
    }

    fn header_names(self, target: ImportTarget) -> Vec<String> {
        let header = if let ImportTarget::Header(id) = target { self.names.header(id) } else { None };
        header.map(|header| header.names()).unwrap_or_default()
    }

    fn missing_export(self, error: Diagnostic, module: ModuleId, entry: &Entry) -> Diagnostic {
        let label = self.names.graph[module].identity.label();
        self.add_export(error.help(format!("`{label}` has `{}`, but does not `export` it", entry.name)), module, entry)
    }

    fn add_export(self, error: Diagnostic, module: ModuleId, entry: &Entry) -> Diagnostic {
        let Some(tree) = self.names.graph[module].file.tree() else { return error };
        let decl = &tree.decls[entry.decl];
        let decl = decl.function().and_then(|function| function.owner).map_or(decl, |owner| &tree.decls[owner]);
        let error = error.related(tree.source.excerpt(decl.name), "put `export` before this");
        match tree.items.iter().rfind(|item| item.span.start <= decl.span.start) {
            Some(item) if !library::contains(module) => {
                error.fix("add `export`", [tree.source.insert(item.span.start, "export ")])
            }
            _ => error,
        }
    }

    /// Explains an `impl` that `here` does not see. `key` is a class's name, or `Class.method`; `mention` is a word
    /// that its first line must hold.
    pub fn unseen_impl(self, error: &Diagnostic, here: ModuleId, key: &str, mention: &str) -> Option<Diagnostic> {
        let namespace = if key.contains('.') { Namespace::ImplMethod } else { Namespace::Impl };
        let (module, entry) = self.declarers(key).iter().filter(|&&module| module != here).find_map(|&module| {
            let (declarer, tree) = (&self.names.graph[module], self.names.graph[module].file.tree()?);
            let is_meant = |entry: &&Entry| match tree.decls[entry.decl].kind {
                DeclKind::Impl { of, .. } => tree.text(tree[of].span).split(['.', '[']).any(|word| word == mention),
                _ => true,
            };
            Some((module, declarer.summary().find(namespace, key).iter().find(is_meant)?))
        })?;
        let (error, label) = (error.clone(), self.names.graph[module].identity.label());
        Some(if entry.is_exported {
            let line = format!("import {label}");
            let error = error.help(format!("`{label}` has an `impl` for that: add `{line}`"));
            error.fix(format!("add `{line}`"), self.add_import(here, &line))
        } else {
            let help = format!("`{label}` has an `impl` for that, which others see only if it says `export impl`");
            self.add_export(error.help(help), module, entry)
        })
    }

    /// `namespace` is `None` for the name in a `from`, which may be of any. `None` if the import is to blame.
    pub fn not_exported(self, target: ImportTarget, at: Mention, namespace: Option<Namespace>) -> Option<Diagnostic> {
        let name = &at.source[at.span];
        let what = namespace.map_or("nothing named".into(), |namespace| format!("no {}", namespace.noun()));
        Some(match target {
            ImportTarget::Module(id) => {
                let module = &self.names.graph[id];
                let error =
                    Diagnostic::error(format!("the module `{}` exports {what} `{name}`", module.identity.label()));
                let entries =
                    || module.summary().entries.iter().filter(|it| Namespace::OF_DECLARATIONS.contains(&it.namespace));
                match entries().find(|entry| entry.name == name) {
                    Some(entry) if !entry.is_exported => self.missing_export(error, id, entry),
                    Some(entry) => error.help(format!("its `{name}` is a {}", entry.namespace.noun())),
                    None => error.respell(at.source, at.span, entries().filter(|it| it.is_exported).map(|it| &it.name)),
                }
            }
            ImportTarget::Header(id) => Diagnostic::error(format!(
                "\"{}\" declares {what} `{name}`",
                self.header_spelling(id)
            ))
            .respell(at.source, at.span, self.header_names(target)),
            ImportTarget::Folder | ImportTarget::Missing => return None,
        })
    }
}

fn enum_with_member<'t>(tree: &'t Tree, name: &str) -> Option<&'t str> {
    tree.decls.iter().find_map(|decl| {
        let DeclKind::Enum(members) = &decl.kind else { return None };
        members.iter().any(|member| tree.text(member.name) == name).then(|| tree.text(decl.name))
    })
}

fn starts_with(path: &ImportPath, name: &str) -> bool {
    matches!(path, ImportPath::Module { dotted, .. } if dotted.split('.').next() == Some(name))
}
