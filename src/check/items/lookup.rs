//! From a bare or qualified name to the declaration that it means.

use compact_str::CompactString;

use crate::c::declaration::{Declaration, Location};
use crate::check::Checker;
use crate::check::frame::Code;
use crate::diagnostic::Span;
use crate::modules::{Answer, Def, Found, HeaderId, ModuleId, Namespace, Scope, Target, library};
use crate::syntax::ast::{DeclKind, ExprId, ExprKind};

/// No module's name has more parts, so a longer chain of dots is fields.
const LONGEST_QUALIFIER: usize = 64;
const BUILT_IN_WORDS: [&str; 7] = ["assert", "defer", "len", "null", "pass", "print", "range"];

#[derive(Clone, Copy)]
pub struct Path {
    pub qualifier: Option<Target>,
    pub name: Span,
}

pub enum Item {
    Source(Def),
    C(HeaderId, Declaration),
    /// Not yet reported, since the name may still turn out to mean something in another namespace.
    Ambiguous(Answer),
    /// Its mistake is already reported.
    Broken,
}

impl<'g> Checker<'g> {
    /// The only way to learn what a module declares. What is asked of other modules is remembered.
    pub(in crate::check) fn ask(&mut self, scope: Scope, module: ModuleId, namespace: Namespace, name: &str) -> Answer {
        let names = self.names;
        if scope == Scope::Own && module == self.program.module {
            return names.find(scope, module, namespace, name);
        }
        let answer = self.answers.entry((scope, module, namespace, name.into())).or_insert_with(|| {
            let mut answer = names.find(scope, module, namespace, name);
            for found in &mut answer {
                if matches!(found, Found::Decl(def, _) if names.graph[def.module].file.tree().is_none()) {
                    *found = Found::Broken;
                }
            }
            answer
        });
        self.has_failed |= answer.contains(&Found::Broken);
        answer.clone()
    }

    pub(in crate::check) fn ask_defs(
        &mut self,
        scope: Scope,
        module: ModuleId,
        namespace: Namespace,
        name: &str,
    ) -> Vec<Def> {
        let answer = self.ask(scope, module, namespace, name);
        answer.iter().filter_map(|found| if let Found::Decl(def, _) = found { Some(*def) } else { None }).collect()
    }

    pub(in crate::check) fn exports_of(&mut self, target: Target, namespace: Namespace, name: &str) -> Answer {
        match target {
            Target::Module(module) => self.ask(Scope::Exports, module, namespace, name),
            _ if self.names.is_broken(target) => Answer::from_buf([Found::Broken]),
            // Whatever gave the header also gave its fingerprint, which covers all that is in it.
            _ => self.names.exports(target, namespace, name),
        }
    }

    /// `expr` as a name, if it is one. In a type, no variable hides a module.
    #[inline]
    pub(in crate::check) fn path(&mut self, expr: ExprId, is_type: bool) -> Option<Path> {
        match self.tree()[expr].kind {
            ExprKind::Name => Some(Path { qualifier: None, name: self.span(expr) }),
            ExprKind::Member(base, name) => Some(Path { qualifier: Some(self.qualifier(base, is_type)?), name }),
            _ => None,
        }
    }

    /// The parts of a chain such as `a.b.c`, last first.
    pub(in crate::check) fn dotted_parts(&self, mut expr: ExprId) -> Option<Vec<Span>> {
        let mut parts = Vec::new();
        while let ExprKind::Member(base, name) = self.tree()[expr].kind
            && parts.len() < LONGEST_QUALIFIER
        {
            parts.push(name);
            expr = base;
        }
        let first = self.tree().as_name(expr)?;
        self.frame.scopes.get(first).is_none().then(|| parts.into_iter().chain([self.span(expr)]).collect())
    }

    pub(in crate::check) fn qualifier(&mut self, expr: ExprId, is_type: bool) -> Option<Target> {
        let parts = match self.tree().as_name(expr) {
            Some(_) if is_type => vec![self.span(expr)],
            _ => self.dotted_parts(expr)?,
        };
        if !is_type && self.item(Path { qualifier: None, name: *parts.last()? }, Namespace::Variable).is_some() {
            return None;
        }
        let (mut dotted, mut target) = (CompactString::default(), None);
        for &part in parts.iter().rev() {
            dotted.extend([if dotted.is_empty() { "" } else { "." }, self.text(part)]);
            let mut answer = self.ask(Scope::Imported, self.frame.env.module, Namespace::Module, &dotted);
            if let (true, Some(parent)) = (answer.is_empty(), target) {
                answer = self.exports_of(parent, Namespace::Module, self.text(part));
            }
            target = match answer[..] {
                [] => None,
                [Found::Qualifier(target)] => Some(target),
                [_] => Some(Target::Missing),
                _ => {
                    self.error(part, format!("`{dotted}` names more than one imported module"));
                    Some(Target::Missing)
                }
            };
        }
        self.has_failed |= target.is_some_and(|target| self.names.is_broken(target));
        target
    }

    pub(in crate::check) fn item(&mut self, path: Path, namespace: Namespace) -> Option<Item> {
        let (module, name) = (self.frame.env.module, self.text(path.name));
        let mut answer = match path.qualifier {
            Some(target) => self.exports_of(target, namespace, name),
            None => match self.own(module, namespace, name).filter(|&def| !self.is_global_below(def, path.name)) {
                Some(def) => return Some(self.source_item(def)),
                None => self.ask(Scope::Imported, module, namespace, name),
            },
        };
        // The standard library declares parts of C, and gives way to a header's or a program's own word on them.
        let is_library = |found: &Found| matches!(found, Found::Decl(def, _) if library::contains(def.module));
        let declares_c =
            |found: &Found| !is_library(found) && !matches!(found, Found::Decl(def, _) if !self.is_extern(*def));
        if answer.len() > 1 && answer.iter().any(declares_c) {
            answer.retain(|found| !is_library(found));
        }
        let Some(first) = answer.first() else {
            let is_collection =
                namespace == Namespace::Type && path.qualifier.is_none() && matches!(name, "List" | "Dict" | "Set");
            return is_collection.then(|| self.own(library::COLLECTIONS, namespace, name).map(Item::Source))?;
        };
        let item = self.found_item(first, namespace);
        // C's `assert` is a macro, and importing it must not take away pyxc's.
        if matches!(item, Item::C(_, Declaration::Unsupported(_)))
            && path.qualifier.is_none()
            && BUILT_IN_WORDS.contains(&name)
        {
            return None;
        }
        let is_same = |other| {
            let other = self.found_item(other, namespace);
            self.are_one_definition(&item, &other, path.name)
        };
        Some(if answer[1..].iter().all(is_same) { item } else { Item::Ambiguous(answer) })
    }

    /// A module's own declaration of a name. A `def` is what an `extern def` beside it means.
    pub(in crate::check) fn own(&mut self, module: ModuleId, namespace: Namespace, name: &str) -> Option<Def> {
        let answer = self.ask(Scope::Own, module, namespace, name);
        let defs = answer.iter().filter_map(|found| if let Found::Decl(def, _) = found { Some(*def) } else { None });
        defs.min_by_key(|&def| self.is_extern(def))
    }

    pub(in crate::check) fn is_extern(&self, def: Def) -> bool {
        matches!(&self.decl(def).kind, DeclKind::Function(function) if function.body.is_none())
    }

    fn is_global_below(&self, def: Def, used_at: Span) -> bool {
        self.frame.code == Code::TopLevel
            && matches!(self.decl(def).kind, DeclKind::Global(_))
            && self.decl(def).span.end > used_at.start
    }

    fn source_item(&mut self, def: Def) -> Item {
        if matches!(self.decl(def).kind, DeclKind::Invalid) {
            self.has_failed = true;
            return Item::Broken;
        }
        Item::Source(def)
    }

    fn found_item(&mut self, found: &Found, namespace: Namespace) -> Item {
        match *found {
            Found::Decl(def, _) if self.is_extern(def) => {
                let meant = self.own(def.module, namespace, self.name_of(def));
                self.source_item(meant.unwrap_or(def))
            }
            Found::Decl(def, _) => self.source_item(def),
            Found::C(id, ref name) => {
                let header = self.names.header(id);
                let declaration = header
                    .and_then(|it| if namespace == Namespace::Type { it.type_named(name) } else { it.value(name) });
                declaration.map_or(Item::Broken, |declaration| Item::C(id, declaration))
            }
            Found::Qualifier(_) | Found::Broken => {
                self.has_failed = true;
                Item::Broken
            }
        }
    }

    /// Declarations of one thing in C are one definition, wherever they stand.
    fn are_one_definition(&mut self, first: &Item, second: &Item, span: Span) -> bool {
        use Declaration::{Function, Variable};
        match (first, second) {
            (Item::Broken, _) | (_, Item::Broken) => true,
            (Item::Source(one), Item::Source(other)) if one.module == other.module => {
                one == other || self.name_of(*one) == self.name_of(*other)
            }
            (Item::C(_, one), Item::C(_, other)) => match (one, other) {
                (Function { location: Location::Shim(a), .. }, Function { location: Location::Shim(b), .. })
                | (Variable { location: Location::Shim(a), .. }, Variable { location: Location::Shim(b), .. }) => {
                    a.definition == b.definition
                }
                _ => one == other,
            },
            _ => {
                let mut foreign = |item: &Item| match item {
                    Item::Source(def) if self.is_extern(*def) => self.function(*def, Vec::new(), span),
                    Item::C(header, Function { location: Location::Symbol { name: symbol, .. }, signature }) => {
                        let signature = self.c_signature(*header, signature);
                        Some(self.foreign_function(symbol, signature))
                    }
                    _ => None,
                };
                let (Some(one), Some(other)) = (foreign(first), foreign(second)) else { return false };
                let [one, other] = [one, other].map(|id| {
                    let ty = self.program.types.function_pointer(self.program.functions[id].signature.clone());
                    (self.program.functions[id].name.clone(), self.program.types.erased(ty))
                });
                one == other
            }
        }
    }

    /// Notes a mention of `def`, for the warnings about unused declarations.
    pub(in crate::check) fn mark_used(&mut self, def: Def) {
        let is_recursion = matches!(self.frame.code, Code::Function { def: inside, .. } if inside == def);
        if def.module == self.program.module && !is_recursion {
            self.used.insert(def.decl);
        }
    }
}
