//! Errors about names, and what to suggest.
//!
//! Errors are never cached, so these may look at other modules without going through `ask`.

use super::{Item, Path};
use crate::check::Checker;
use crate::diagnostic::{Diagnostic, Span, nearest};
use crate::modules::{Entry, Found, ModuleId, Namespace, Scope, Target, library};
use crate::syntax::Tree;
use crate::syntax::ast::{DeclKind, ExprId, ImportForm, ImportPath, ImportRequest};

fn noun(namespace: Namespace) -> &'static str {
    match namespace {
        Namespace::Variable => "variable",
        Namespace::Function => "function",
        Namespace::Type => "type",
        _ => "module",
    }
}

impl<'g> Checker<'g> {
    /// Reports why `item`, which `path` gave, is of no use.
    pub(in crate::check) fn unusable(&mut self, path: Path, namespace: Namespace, item: Option<Item>) {
        let name = self.text(path.name);
        match item {
            None => self.unknown(path, namespace),
            Some(Item::Ambiguous(answer)) => {
                let error =
                    answer.iter().take(5).fold(Diagnostic::error(format!("`{name}` is ambiguous")), |error, found| {
                        self.add_origin(error, found)
                    });
                self.report(path.name, error);
            }
            Some(Item::C(_, crate::c::declaration::Declaration::Unsupported(reason))) => {
                self.report(
                    path.name,
                    Diagnostic::error(format!("pyxc cannot use the C declaration `{name}`")).note(reason),
                );
            }
            Some(Item::Broken) => self.has_failed = true,
            Some(_) => self.error(path.name, format!("`{name}` is not a {}", noun(namespace))),
        }
    }

    fn add_origin(&self, error: Diagnostic, found: &Found) -> Diagnostic {
        match found {
            Found::Decl(def, _) => {
                let (module, name) = (self.names.graph[def.module].identity.label(), self.name_of(*def));
                let help = match self.spelling(def.module) {
                    Some(qualifier) => format!("write `{qualifier}.{name}` for the one in `{module}`"),
                    None => format!("add `import {module}` and write `{module}.{name}` for the one in `{module}`"),
                };
                let excerpt = self.tree_of(*def).source.excerpt(self.decl(*def).name);
                error.related(excerpt, format!("`{module}` exports one")).help(help)
            }
            Found::C(header, name) => {
                let header = &self.names.graph.headers[*header].spelling;
                error.note(format!(
                    "\"{header}\" declares one; write `c.{name}` for it, after `import \"{header}\" as c`"
                ))
            }
            Found::Qualifier(_) | Found::Broken => error,
        }
    }

    /// The qualifier under which this module has imported `module`.
    fn spelling(&self, module: ModuleId) -> Option<&'g str> {
        let importer = &self.names.graph[self.frame.env.module];
        let imports = importer.summary().imports.iter().zip(&importer.imports);
        imports.filter(|(_, resolved)| resolved.target == Target::Module(module)).find_map(|(request, _)| {
            match (&request.form, &request.path) {
                (ImportForm::As(name), _) | (ImportForm::Plain, ImportPath::Module { dotted: name, .. }) => {
                    Some(name.as_str())
                }
                _ => None,
            }
        })
    }

    fn unknown(&mut self, path: Path, namespace: Namespace) {
        let (name, module) = (self.text(path.name), self.frame.env.module);
        if let Some(target) = path.qualifier {
            return self.not_exported(target, name, path.name, Some(namespace));
        }
        if name.is_empty() || self.names.may_lack_names(module) || self.is_failed_import(name) {
            self.has_failed = true;
            return;
        }
        let mut error = Diagnostic::error(format!("unknown {} `{name}`", noun(namespace)));
        if self.wants_hints() {
            error = self.explain_unknown(error, name, namespace);
        }
        self.report(path.name, error);
    }

    /// The error for `a.b` before a dot, if `a` is no variable and some import starts with that name.
    pub(in crate::check) fn unimported_module(&mut self, expr: ExprId) -> Option<Diagnostic> {
        let parts: Vec<_> = self.dotted_parts(expr)?.into_iter().rev().collect();
        let imports = &self.names.graph[self.frame.env.module].summary().imports;
        let first = self.text(parts[0]);
        let is_declared = |this: &mut Self| {
            [Namespace::Variable, Namespace::Type]
                .into_iter()
                .any(|it| this.item(Path { qualifier: None, name: parts[0] }, it).is_some())
        };
        if is_declared(self) || !imports.iter().any(|request| starts_with(&request.path, first)) {
            return None;
        }
        let names: Vec<_> = parts.into_iter().map(|part| self.text(part)).collect();
        let module = self.frame.env.module;
        let is_imported =
            |count| !self.names.find(Scope::Imported, module, Namespace::Module, &names[..count].join(".")).is_empty();
        let name = (!(1..=names.len()).any(is_imported)).then(|| names.join("."))?;
        Some(
            Diagnostic::error(format!("`{name}` is not a module that is imported under that name"))
                .help(format!("add `import {name}`")),
        )
    }

    /// Whether a `from` asks for `name` in vain, which is reported there.
    fn is_failed_import(&self, name: &str) -> bool {
        let module = self.frame.env.module;
        let asks =
            |form: &ImportForm| matches!(form, ImportForm::Names(names) if names.iter().any(|it| it.ours == name));
        let mut namespaces = Namespace::OF_DECLARATIONS.into_iter().chain([Namespace::Module]);
        self.names.graph[module].targets(asks).next().is_some()
            && namespaces.all(|namespace| self.names.find(Scope::Imported, module, namespace, name).is_empty())
    }

    fn explain_unknown(&self, error: Diagnostic, name: &str, namespace: Namespace) -> Diagnostic {
        let (graph, here) = (self.names.graph, self.frame.env.module);
        let is_visible = |namespace| {
            [Scope::Own, Scope::Imported].iter().any(|&scope| !self.names.find(scope, here, namespace, name).is_empty())
        };
        let is_prefix = |request: &ImportRequest| starts_with(&request.path, name) && request.form == ImportForm::Plain;
        if namespace == Namespace::Variable && is_visible(namespace) {
            return error.help("top-level code sees a global only below its `var`");
        } else if namespace == Namespace::Function
            && (self.frame.scopes.get(name).is_some() || is_visible(Namespace::Variable))
        {
            return error.help(format!("`{name}` is a variable, and only a function pointer can be called"));
        } else if let Some(other) = Namespace::OF_DECLARATIONS.into_iter().find(|&other| is_visible(other)) {
            return error.help(format!("`{name}` is a {}", noun(other)));
        } else if is_visible(Namespace::Module) || graph[here].summary().imports.iter().any(is_prefix) {
            return error
                .help(format!("`{name}` only leads to the names in a module that is imported, and is never a value"));
        } else if self.frame.env.class.is_some_and(|class| self.has_member(class, name)) {
            return error.help(format!("a member is reached through `self`: write `self.{name}`"));
        }

        let wanted = |entry: &&Entry| {
            entry.namespace == namespace || namespace != Namespace::Type && entry.namespace != Namespace::Variable
        };
        let declares = |module: ModuleId| {
            let summary = graph[module].summary();
            Namespace::OF_DECLARATIONS.into_iter().flat_map(|namespace| summary.find(namespace, name)).find(wanted)
        };
        let imported = graph[here].imported().filter_map(|module| Some((module, declares(module)?)));
        let others = self.names.declarers(name).iter().filter_map(|&module| Some((module, declares(module)?)));
        let reached = others.clone().filter(|(module, _)| self.names.reaches(here, *module));
        let library = (0..library::COUNT).map(ModuleId::new).filter(|&module| library::is_public(module));
        let library = library.filter_map(|module| Some((module, declares(module)?)));
        match imported.chain(reached).chain(others.chain(library).filter(|(_, entry)| entry.is_exported)).next() {
            Some((module, entry)) if !entry.is_exported => return self.add_missing_export(error, module, entry),
            Some((module, _)) => {
                return error.help(match (self.spelling(module), graph[module].identity.label()) {
                    (Some(qualifier), _) => format!("write `{qualifier}.{name}`"),
                    (None, module) => import_advice(module, name),
                });
            }
            None => {}
        }
        let mut trees = [here].into_iter().chain(graph[here].imported()).filter_map(|module| graph[module].file.tree());
        if let Some(owner) = trees.find_map(|tree| enum_with_member(tree, name)) {
            return error.help(format!("an enum's member is written `{owner}.{name}`"));
        } else if let Some(module) = (self.options.exporter_of)(name) {
            return error.help(import_advice(&module, name));
        }

        let own = graph[here].summary().entries.iter();
        let exported = graph[here]
            .imported()
            .flat_map(|module| &graph[module].summary().entries)
            .filter(|entry| entry.is_exported);
        let mut near: Vec<&str> = own.chain(exported).filter(wanted).map(|entry| entry.name.as_str()).collect();
        near.extend(match namespace {
            Namespace::Variable => self.frame.scopes.names().chain(["True", "False", "null"]).collect(),
            Namespace::Function => vec!["print", "len", "range"],
            _ => vec![
                "int", "float", "bool", "int8", "int16", "int32", "uint8", "uint16", "uint32", "uint64", "List",
                "Dict", "Set",
            ],
        });
        let headers =
            graph[here].targets(|form| *form == ImportForm::Plain).flat_map(|target| self.header_names(target));
        error.suggest(name, near.into_iter().map(str::to_owned).chain(headers))
    }

    fn header_names(&self, target: Target) -> Vec<String> {
        let header = if let Target::Header(id) = target { self.names.header(id) } else { None };
        header.map(|header| header.names()).unwrap_or_default()
    }

    fn add_missing_export(&self, error: Diagnostic, module: ModuleId, entry: &Entry) -> Diagnostic {
        let module = &self.names.graph[module];
        let error = error.help(format!("`{}` has `{}`, but does not `export` it", module.identity.label(), entry.name));
        match module.file.tree() {
            Some(tree) => error.related(tree.source.excerpt(tree.decls[entry.decl].name), "put `export` before this"),
            None => error,
        }
    }

    /// `namespace` is `None` for the name in a `from`, which may be of any.
    pub(in crate::check) fn not_exported(
        &mut self,
        target: Target,
        name: &str,
        span: Span,
        namespace: Option<Namespace>,
    ) {
        let what = namespace.map_or("nothing named", noun);
        let what = if namespace.is_some() { format!("no {what}") } else { what.to_owned() };
        let error = match target {
            Target::Module(id) => {
                let module = &self.names.graph[id];
                let error =
                    Diagnostic::error(format!("the module `{}` exports {what} `{name}`", module.identity.label()));
                let entries =
                    || module.summary().entries.iter().filter(|it| Namespace::OF_DECLARATIONS.contains(&it.namespace));
                match entries().find(|entry| entry.name == name) {
                    Some(entry) if !entry.is_exported => self.add_missing_export(error, id, entry),
                    Some(entry) => error.help(format!("its `{name}` is a {}", noun(entry.namespace))),
                    None => error.suggest(name, entries().filter(|entry| entry.is_exported).map(|entry| &entry.name)),
                }
            }
            Target::Header(id) => {
                let error = Diagnostic::error(format!(
                    "\"{}\" declares {what} `{name}`",
                    self.names.graph.headers[id].spelling
                ));
                match nearest(name, if self.wants_hints() { self.header_names(target) } else { Vec::new() }) {
                    Some(near) => error.help(format!("did you mean `{near}`?")),
                    None => error,
                }
            }
            Target::Folder | Target::Missing => return self.has_failed = true,
        };
        self.report(span, error);
    }
}

fn enum_with_member<'t>(tree: &'t Tree, name: &str) -> Option<&'t str> {
    tree.decls.iter().find_map(|decl| {
        let DeclKind::Enum(members) = &decl.kind else { return None };
        members.iter().any(|member| tree.text(member.name) == name).then(|| tree.text(decl.name))
    })
}

fn import_advice(module: &str, name: &str) -> String {
    format!("`{module}` exports it: add `import {module}`, or `from {module} import {name}`")
}

fn starts_with(path: &ImportPath, name: &str) -> bool {
    matches!(path, ImportPath::Module { dotted, .. } if dotted.split('.').next() == Some(name))
}
