//! Errors about names.

use super::lookup::{Path, Resolution};
use crate::analysis::analyser::Analyser;
use crate::analysis::frame::Role;
use crate::analysis::known::{BuiltIn, Known};
use crate::c_headers::declaration::Declaration;
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::{ImportTarget, LookupScope, Mention, Namespace};
use crate::syntax::ast::ExprId;

const TYPE_WORDS: [&str; 10] =
    ["int", "float", "bool", "int8", "int16", "int32", "uint8", "uint16", "uint32", "uint64"];

impl<'g> Analyser<'g> {
    /// Reports why `item`, which `path` gave, is of no use.
    pub fn unusable(&mut self, path: Path, namespace: Namespace, item: Option<Resolution>) {
        let name = self.text(path.name);
        let error = match item {
            _ if self.frame.is_partial => return,
            None => return self.unknown(path, namespace),
            Some(Resolution::Broken) => return self.has_failed = true,
            Some(Resolution::Ambiguous(answer)) => {
                let (hints, here) = (self.inquiry.hints(), self.frame.env.module);
                let error = Diagnostic::error(format!("`{name}` is ambiguous"));
                answer.iter().take(5).fold(error, |error, found| hints.origin(error, here, found))
            }
            Some(Resolution::C(_, Declaration::Unsupported(reason))) => {
                Diagnostic::error(format!("pyxc cannot use the C declaration `{name}`")).note(reason)
            }
            Some(_) => Diagnostic::error(format!("`{name}` is not a {}", namespace.noun())),
        };
        self.report(path.name, error);
    }

    fn mention(&self, span: Span) -> Mention<'g> {
        Mention { module: self.frame.env.module, source: &self.nodes().source, span }
    }

    fn unknown(&mut self, path: Path, namespace: Namespace) {
        let name = self.text(path.name);
        if let Some(target) = path.qualifier {
            return self.not_exported(target, path.name, Some(namespace));
        } else if name.is_empty() || self.inquiry.hints().is_excused(self.frame.env.module, name) {
            return self.has_failed = true;
        }
        let error = Diagnostic::error(format!("unknown {} `{name}`", namespace.noun()));
        let error = if self.wants_hints() { self.explain_unknown(error, path.name, namespace) } else { error };
        self.report(path.name, error);
    }

    fn explain_unknown(&mut self, error: Diagnostic, span: Span, namespace: Namespace) -> Diagnostic {
        let (hints, at, name) = (self.inquiry.hints(), self.mention(span), self.text(span));
        if let Role::Default(def) = self.frame.role
            && let Some(function) = self.decl(def).function()
            && (function.header.parameters.iter().any(|it| self.text(it.name) == name)
                || name == "self" && function.owner.is_some())
        {
            return error.help("a default sees no parameter: make it `None`, and work the value out in the body");
        } else if let Some(help) = hints.other_meaning(at, namespace, self.frame.scopes.get(name).is_some()) {
            return error.help(help);
        } else if self.frame.env.class.is_some_and(|class| self.member_names(class).contains(&name)) {
            let error = error.help(format!("a member is reached through `self`: write `self.{name}`"));
            return error.fix(format!("write `self.{name}`"), [at.source.insert(span.start, "self.")]);
        }
        let near = match namespace {
            Namespace::Variable => self.frame.scopes.names().chain(["True", "False", BuiltIn::Null.name()]).collect(),
            Namespace::Function => [BuiltIn::Print, BuiltIn::Len, BuiltIn::Range].map(BuiltIn::name).into(),
            _ => TYPE_WORDS.into_iter().chain(Known::COLLECTIONS.map(Known::name)).collect(),
        };
        hints.search(error, at, namespace, near, self.options.exporter_of)
    }

    /// The error for `a.b` before a dot, if `a` is no variable and some import starts with that name.
    pub fn unimported_module(&mut self, expr: ExprId) -> Option<Diagnostic> {
        let parts = self.dotted_parts(expr)?;
        let first = Path { qualifier: None, name: *parts.last()? };
        if [Namespace::Variable, Namespace::Type].into_iter().any(|it| self.item(first, it).is_some()) {
            return None;
        }
        let names: Vec<_> = parts.into_iter().rev().map(|part| self.text(part)).collect();
        let here = self.frame.env.module;
        let mut prefixes = (1..=names.len()).map(|count| names[..count].join("."));
        if prefixes.any(|prefix| !self.inquiry.find(LookupScope::Imported, here, Namespace::Module, &prefix).is_empty())
        {
            return None;
        }
        self.inquiry.hints().unimported_module(here, &names)
    }

    /// `namespace` is `None` for the name in a `from`, which may be of any.
    pub fn not_exported(&mut self, target: ImportTarget, name: Span, namespace: Option<Namespace>) {
        let error = match self.wants_hints() || !matches!(target, ImportTarget::Header(_)) {
            true => self.inquiry.hints().not_exported(target, self.mention(name), namespace),
            false => Some(Diagnostic::error(format!("the header does not declare `{}`", self.text(name)))),
        };
        match error {
            Some(error) => self.report(name, error),
            None => self.has_failed = true,
        }
    }
}
