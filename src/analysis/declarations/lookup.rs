//! From a bare or qualified name to the declaration that it means.

use compact_str::CompactString;

use crate::analysis::analyser::Analyser;
use crate::analysis::frame::Role;
use crate::analysis::index::Definition;
use crate::analysis::known::{BuiltIn, Known};
use crate::c_headers::declaration::{Declaration, Location};
use crate::diagnostic::Span;
use crate::modules::{Answer, Def, Found, HeaderId, ImportTarget, LookupScope, ModuleId, Namespace, library};
use crate::syntax::ast::{DeclKind, ExprId, ExprKind};

/// No module's name has more parts, so a longer chain of dots is fields.
const LONGEST_QUALIFIER: usize = 64;

#[derive(Clone, Copy)]
pub struct Path {
    pub qualifier: Option<ImportTarget>,
    pub name: Span,
}

pub enum Resolution {
    Source(Def),
    C(HeaderId, Declaration),
    /// Not yet reported, since the name may still turn out to mean something in another namespace.
    Ambiguous(Answer),
    /// Its mistake is already reported.
    Broken,
}

impl<'g> Analyser<'g> {
    fn ask(&mut self, scope: LookupScope, module: ModuleId, namespace: Namespace, name: &str) -> Answer {
        let answer = self.inquiry.find(scope, module, namespace, name);
        self.has_failed |= answer.contains(&Found::Broken);
        answer
    }

    pub fn ask_defs(&mut self, scope: LookupScope, module: ModuleId, namespace: Namespace, name: &str) -> Vec<Def> {
        self.ask(scope, module, namespace, name).iter().filter_map(Found::def).collect()
    }

    /// A type or a function of the standard library.
    pub fn known(&mut self, known: Known) -> Option<Def> {
        let (module, namespace) = known.home();
        self.own(module, namespace, known.name())
    }

    /// What a bare name means by itself, unless the program gives it a meaning in one of `namespaces`.
    pub fn built_in(&mut self, name: Span, namespaces: &[Namespace]) -> Option<BuiltIn> {
        let built_in = BuiltIn::named(self.text(name))?;
        let is_hidden = namespaces.contains(&Namespace::Variable) && self.frame.scopes.get(self.text(name)).is_some()
            || namespaces.iter().any(|&namespace| self.item(Path { qualifier: None, name }, namespace).is_some());
        self.note(name, |_| (!is_hidden).then_some(Definition::BuiltIn));
        (!is_hidden).then_some(built_in)
    }

    /// `expr` as a name, if it is one. In a type, no variable hides a module.
    #[inline]
    pub fn path(&mut self, expr: ExprId, is_type: bool) -> Option<Path> {
        match self.nodes()[expr].kind {
            ExprKind::Name => Some(Path { qualifier: None, name: self.span(expr) }),
            ExprKind::Member(base, name) => Some(Path { qualifier: Some(self.qualifier(base, is_type)?), name }),
            _ => None,
        }
    }

    /// The parts of a chain such as `a.b.c`, last first.
    pub fn dotted_parts(&self, mut expr: ExprId) -> Option<Vec<Span>> {
        let mut parts = Vec::new();
        while let ExprKind::Member(base, name) = self.nodes()[expr].kind
            && parts.len() < LONGEST_QUALIFIER
        {
            parts.push(name);
            expr = base;
        }
        let first = self.nodes().as_name(expr)?;
        self.frame.scopes.get(first).is_none().then(|| parts.into_iter().chain([self.span(expr)]).collect())
    }

    pub fn qualifier(&mut self, expr: ExprId, is_type: bool) -> Option<ImportTarget> {
        let parts = match self.nodes().as_name(expr) {
            Some(_) if is_type => vec![self.span(expr)],
            _ => self.dotted_parts(expr)?,
        };
        if !is_type && self.item(Path { qualifier: None, name: *parts.last()? }, Namespace::Variable).is_some() {
            return None;
        }
        let (mut dotted, mut target) = (CompactString::default(), None);
        for &part in parts.iter().rev() {
            dotted.extend([if dotted.is_empty() { "" } else { "." }, self.text(part)]);
            let mut answer = self.ask(LookupScope::Imported, self.frame.env.module, Namespace::Module, &dotted);
            if let (true, Some(parent)) = (answer.is_empty(), target) {
                answer = self.inquiry.exports(parent, Namespace::Module, self.text(part));
            }
            target = match answer[..] {
                [] => None,
                [Found::Qualifier(target)] => Some(target),
                [_] => Some(ImportTarget::Missing),
                _ => {
                    self.error(part, format!("`{dotted}` names more than one imported module"));
                    Some(ImportTarget::Missing)
                }
            };
            self.note(part, |_| target.map(Definition::Module));
        }
        self.has_failed |= target.is_some_and(|target| self.inquiry.is_broken(target));
        target
    }

    pub fn item(&mut self, path: Path, namespace: Namespace) -> Option<Resolution> {
        let item = self.remembered_item(path, namespace);
        self.note(path.name, |this| match item.as_ref()? {
            Resolution::Source(def) => Some(Definition::Declaration(*def)),
            Resolution::C(..) => Some(Definition::C(this.text(path.name).into())),
            Resolution::Ambiguous(_) | Resolution::Broken => None,
        });
        item
    }

    fn remembered_item(&mut self, path: Path, namespace: Namespace) -> Option<Resolution> {
        let sees_all = namespace != Namespace::Variable || matches!(self.frame.role, Role::Function { .. });
        if path.qualifier.is_some() || !sees_all {
            return self.find_item(path, namespace);
        }
        let key = (self.frame.env.module, namespace, self.text(path.name));
        if let Some(def) = self.memos.items.get(&key) {
            return def.map(Resolution::Source);
        }
        let item = self.find_item(path, namespace);
        match item {
            None => self.memos.items.insert(key, None),
            Some(Resolution::Source(def)) => self.memos.items.insert(key, Some(def)),
            Some(_) => None,
        };
        item
    }

    fn find_item(&mut self, path: Path, namespace: Namespace) -> Option<Resolution> {
        let (module, name) = (self.frame.env.module, self.text(path.name));
        let mut answer = match path.qualifier {
            Some(target) => self.inquiry.exports(target, namespace, name),
            None => match self.own(module, namespace, name).filter(|&def| !self.is_global_below(def, path.name)) {
                Some(def) => return Some(self.source_item(def)),
                None => self.ask(LookupScope::Imported, module, namespace, name),
            },
        };
        // The standard library declares parts of C, and gives way to a header's or a program's own word on them.
        let is_library = |found: &Found| matches!(found, Found::Decl(def, _) if library::contains(def.module));
        let declares_c =
            |found: &Found| !is_library(found) && !matches!(found, Found::Decl(def, _) if !self.decl(*def).is_extern());
        if answer.len() > 1 && answer.iter().any(declares_c) {
            answer.retain(|found| !is_library(found));
        }
        let Some(first) = answer.first() else {
            let known = Known::in_prelude(name, namespace).filter(|_| path.qualifier.is_none())?;
            return self.known(known).map(Resolution::Source);
        };
        let item = self.found_item(first, namespace);
        // C's `assert` is a macro, and importing it must not take away pyxc's.
        if matches!(item, Resolution::C(_, Declaration::Unsupported(_)))
            && path.qualifier.is_none()
            && BuiltIn::named(name).is_some()
        {
            return None;
        }
        let is_same = |other| {
            let other = self.found_item(other, namespace);
            self.are_one_definition(&item, &other, path.name)
        };
        Some(if answer[1..].iter().all(is_same) { item } else { Resolution::Ambiguous(answer) })
    }

    /// A module's own declaration of a name. A `def` is what an `extern def` beside it means.
    pub fn own(&mut self, module: ModuleId, namespace: Namespace, name: &str) -> Option<Def> {
        let answer = self.ask(LookupScope::Own, module, namespace, name);
        answer.iter().filter_map(Found::def).min_by_key(|&def| self.decl(def).is_extern())
    }

    fn is_global_below(&mut self, def: Def, used_at: Span) -> bool {
        match self.frame.role {
            _ if !matches!(self.decl(def).kind, DeclKind::Global(_)) => false,
            Role::TopLevel => self.decl(def).span.end > used_at.start,
            Role::Initialiser(user) => !self.inquiry.is_above(def, user),
            Role::Declaration | Role::Default(_) | Role::Function { .. } => false,
        }
    }

    fn source_item(&mut self, def: Def) -> Resolution {
        if matches!(self.decl(def).kind, DeclKind::Invalid) {
            self.has_failed = true;
            return Resolution::Broken;
        }
        Resolution::Source(def)
    }

    fn found_item(&mut self, found: &Found, namespace: Namespace) -> Resolution {
        match *found {
            Found::Decl(def, _) if self.decl(def).is_extern() => {
                let meant = self.own(def.module, namespace, self.name_of(def));
                self.source_item(meant.unwrap_or(def))
            }
            Found::Decl(def, _) => self.source_item(def),
            Found::C(id, ref name) => {
                let header = self.inquiry.header(id);
                let declaration = header
                    .and_then(|it| if namespace == Namespace::Type { it.type_named(name) } else { it.value(name) });
                declaration.map_or(Resolution::Broken, |declaration| Resolution::C(id, declaration))
            }
            Found::Qualifier(_) | Found::Broken => {
                self.has_failed = true;
                Resolution::Broken
            }
        }
    }

    /// Declarations of one thing in C are one definition, wherever they stand.
    fn are_one_definition(&mut self, first: &Resolution, second: &Resolution, span: Span) -> bool {
        use Declaration::{Function, Variable};
        match (first, second) {
            (Resolution::Broken, _) | (_, Resolution::Broken) => true,
            (Resolution::Source(one), Resolution::Source(other)) if one.module == other.module => {
                one == other || self.name_of(*one) == self.name_of(*other)
            }
            (Resolution::C(_, one), Resolution::C(_, other)) => match (one, other) {
                (Function { location: Location::Shim(a), .. }, Function { location: Location::Shim(b), .. })
                | (Variable { location: Location::Shim(a), .. }, Variable { location: Location::Shim(b), .. }) => {
                    a.definition == b.definition
                }
                _ => one == other,
            },
            _ => {
                let mut foreign = |item: &Resolution| match item {
                    Resolution::Source(def) if self.decl(*def).is_extern() => self.function(*def, Vec::new(), span),
                    Resolution::C(header, Function { location: Location::Symbol { name: symbol, .. }, signature }) => {
                        let signature = self.c_signature(*header, signature);
                        Some(self.foreign_function(symbol, signature))
                    }
                    _ => None,
                };
                let (Some(one), Some(other)) = (foreign(first), foreign(second)) else { return false };
                let [one, other] =
                    [one, other].map(|id| &self.declared.functions[id]).map(|it| (&it.name, self.types.erased(it.ty)));
                one == other
            }
        }
    }

    /// Notes a mention of `def`, for the warnings about unused declarations.
    pub fn mark_used(&mut self, def: Def) {
        let is_recursion = matches!(self.frame.role, Role::Function { def: inside, .. } if inside == def);
        if def.module == self.inquiry.module() && !is_recursion {
            self.used.insert(def);
        }
    }
}
