//! Placing diagnostics.

use super::Checker;
use super::program::NodeId;
use super::types::TypeId;
use crate::diagnostic::{Diagnostic, Label, Span};
use crate::modules::library;

/// Of a long chain of instances, this many of the innermost are shown, and then the outermost.
const REQUESTS_SHOWN: usize = 3;

impl Checker<'_> {
    /// Points `diagnostic` at the text that is being checked, and in an instance, at what asked for it too.
    #[cold]
    pub(super) fn report(&mut self, span: Span, diagnostic: Diagnostic) {
        let env = &self.frame.env;
        if !diagnostic.is_error() && (env.module != self.program.module || env.request.is_some()) {
            return;
        }
        self.has_failed |= diagnostic.is_error();
        let mut diagnostic = diagnostic.at(env.tree.source.excerpt(span));
        let requests = std::iter::successors(env.request.as_deref(), |request| request.parent.as_deref());
        let mut requests: Vec<_> = requests.filter(|request| !library::contains(request.module)).collect();
        if requests.len() > REQUESTS_SHOWN {
            requests.drain(REQUESTS_SHOWN..requests.len() - 1);
        }
        // A mistake inside the standard library is its caller's.
        if library::contains(env.module) && !requests.is_empty() {
            let caller = requests.remove(0);
            let label = Label { excerpt: caller.tree.source.excerpt(caller.span), text: String::new() };
            // A line that only holds the message has nothing to add.
            let inside = diagnostic.primary.replace(label).filter(|it| !it.excerpt.text.contains("__fail["));
            diagnostic
                .related
                .extend(inside.map(|it| Label { text: format!("in `{}`", clipped(&caller.instance)), ..it }));
        }
        for request in requests {
            let excerpt = request.tree.source.excerpt(request.span);
            diagnostic =
                diagnostic.related(excerpt, format!("in `{}`, which is asked for here", clipped(&request.instance)));
        }
        self.diagnostics.push(diagnostic);
    }

    #[cold]
    pub(super) fn error(&mut self, span: Span, message: impl Into<String>) {
        self.report(span, Diagnostic::error(message));
    }

    /// Reports an error, and gives the node that stands for the faulty expression.
    #[cold]
    pub(super) fn fail(&mut self, span: Span, message: impl Into<String>) -> NodeId {
        self.reject(span, Diagnostic::error(message))
    }

    #[cold]
    pub(super) fn reject(&mut self, span: Span, diagnostic: Diagnostic) -> NodeId {
        self.report(span, diagnostic);
        self.invalid()
    }

    pub(super) fn defined_twice(&mut self, name: &str, second: Span, first: Span) {
        // A name is empty where the parser found none.
        if !name.is_empty() {
            let first = self.tree().source.excerpt(first);
            self.report(
                second,
                Diagnostic::error(format!("`{name}` is defined twice")).related(first, "it is first defined here"),
            );
        }
    }

    /// Hints search many names, and nobody reads them in a flood of errors.
    pub(super) fn wants_hints(&self) -> bool {
        self.diagnostics.len() < 50
    }

    /// In backticks.
    pub(super) fn show(&self, ty: TypeId) -> String {
        format!("`{}`", clipped(&self.program.types.name(ty)))
    }

    /// Two types, told apart by their modules if they are spelt alike.
    pub(super) fn show_both(&self, first: TypeId, second: TypeId) -> (String, String) {
        let full = |ty| format!("`{}`", clipped(&self.program.types.full_name(ty)));
        match (self.show(first), self.show(second)) {
            (one, other) if one == other && first != second => (full(first), full(second)),
            names => names,
        }
    }
}

fn clipped(text: &str) -> String {
    const LONGEST: usize = 100;
    if text.len() <= LONGEST { text.to_owned() } else { format!("{}...", &text[..text.floor_char_boundary(LONGEST)]) }
}
