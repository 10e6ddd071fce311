//! Placing diagnostics.

use super::analyser::Analyser;
use super::facts::Fact;
use crate::diagnostic::{Diagnostic, Label, Span};
use crate::modules::library;
use crate::syntax::ast::ExprId;
use crate::types::TypeId;

/// Of a long chain of instances, this many of the innermost are shown, and then the outermost.
const DEMANDS_SHOWN: usize = 3;

impl Analyser<'_> {
    /// Points `diagnostic` at the text that is being analysed, and in an instance, at what asked for it too.
    #[cold]
    pub fn report(&mut self, span: Span, diagnostic: Diagnostic) {
        self.place_diagnostic(span, diagnostic, true);
    }

    /// For the standard library's own verdict on its caller, whose line has nothing to add.
    #[cold]
    pub fn refuse(&mut self, span: Span, message: String) {
        self.place_diagnostic(span, Diagnostic::error(message), false);
    }

    fn place_diagnostic(&mut self, span: Span, diagnostic: Diagnostic, shows_library: bool) {
        if self.frame.is_partial || !diagnostic.is_error() && !self.is_own_text() {
            return;
        }
        self.has_failed |= diagnostic.is_error();
        let env = &self.frame.env;
        let mut diagnostic = diagnostic.at(env.nodes.source.excerpt(span));
        let demands = std::iter::successors(env.demand.as_deref(), |demand| demand.parent.as_deref());
        let mut demands: Vec<_> = demands.filter(|demand| !library::contains(demand.module)).collect();
        if demands.len() > DEMANDS_SHOWN {
            demands.drain(DEMANDS_SHOWN..demands.len() - 1);
        }
        // A mistake inside the standard library is its caller's.
        if library::contains(env.module) && !demands.is_empty() {
            let caller = demands.remove(0);
            let label = Label { excerpt: caller.nodes.source.excerpt(caller.span), text: String::new() };
            let inside = diagnostic.primary.replace(label).filter(|_| shows_library);
            let text = format!("in `{}`", clipped(&caller.instance));
            diagnostic.related.extend(inside.map(|it| Label { text, ..it }));
            diagnostic.fixes.clear();
        }
        for demand in demands {
            let excerpt = demand.nodes.source.excerpt(demand.span);
            diagnostic =
                diagnostic.related(excerpt, format!("in `{}`, which is asked for here", clipped(&demand.instance)));
        }
        self.diagnostics.push(diagnostic);
    }

    /// Adds the fix that puts `before` and `after` around an expression. In an instance it might not suit the others.
    pub fn wrap_fix(&self, diagnostic: Diagnostic, expr: ExprId, before: &str, after: &str) -> Diagnostic {
        let (source, span) = (&self.nodes().source, self.span(expr));
        let edits = [(span.start, before), (span.end, after)].into_iter();
        let edits = edits.filter(|(_, text)| !text.is_empty() && self.frame.env.demand.is_none());
        diagnostic.fix(format!("write `{before}...{after}`"), edits.map(|(offset, text)| source.insert(offset, text)))
    }

    #[cold]
    pub fn error(&mut self, span: Span, message: impl Into<String>) {
        self.report(span, Diagnostic::error(message));
    }

    /// Reports an error, and gives the fact that stands for the faulty expression.
    #[cold]
    pub fn fail(&mut self, span: Span, message: impl Into<String>) -> Fact {
        self.reject(span, Diagnostic::error(message))
    }

    #[cold]
    pub fn reject(&mut self, span: Span, diagnostic: Diagnostic) -> Fact {
        self.report(span, diagnostic);
        Fact::UNKNOWN
    }

    pub fn defined_twice(&mut self, name: &str, second: Span, first: Span) {
        // A name is empty where the parser found none.
        if !name.is_empty() {
            let first = self.nodes().source.excerpt(first);
            self.report(
                second,
                Diagnostic::error(format!("`{name}` is defined twice")).related(first, "it is first defined here"),
            );
        }
    }

    /// Hints search many names, and nobody reads them in a flood of errors.
    pub fn wants_hints(&self) -> bool {
        self.diagnostics.len() < 50
    }

    /// In backticks.
    pub fn show(&self, ty: TypeId) -> String {
        format!("`{}`", clipped(&self.types.name(ty)))
    }

    /// Two types, told apart by their modules if they are spelt alike.
    pub fn show_both(&self, first: TypeId, second: TypeId) -> (String, String) {
        let full = |ty| format!("`{}`", clipped(&self.types.full_name(ty)));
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
