//! Loops.

use super::binder::Parameters;
use crate::analysis::analyser::Analyser;
use crate::analysis::facts::{Callee, Fact, Meaning};
use crate::analysis::flow::Flow;
use crate::analysis::frame::{Construct, Context};
use crate::analysis::known::{BuiltIn, Known};
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::Namespace;
use crate::syntax::ast::{self, BinaryOp, ExprId, ExprKind, Stmt, UnaryOp};
use crate::types::{Type, TypeId};

impl<'g> Analyser<'g> {
    pub fn while_loop(&mut self, test: ExprId, body: &'g [Stmt], span: Span) -> bool {
        let first = self.frame.flow.clone();
        self.condition(test);
        let jumps = self.rounds(first, Some(test), body, span);
        let kind = self.nodes()[self.nodes().without_parentheses(test)].kind;
        !matches!(kind, ExprKind::Bool(true) | ExprKind::Invalid | ExprKind::Partial(_)) || jumps
    }

    /// The body of a loop that may end before each round. `first` is the flow before its `test`, which is analysed.
    /// Tells whether it has a `break`.
    fn rounds(&mut self, first: Flow, test: Option<ExprId>, body: &'g [Stmt], span: Span) -> bool {
        let mut after = if let Some(test) = test { self.fork(test, true) } else { first.clone() };
        let (_, jumps) = self.enclosed(Construct::Loop, |this| this.block(body));
        let mut again = std::mem::take(&mut self.frame.flow);
        again.join(jumps.at_continues);
        self.check_rounds(&first, &again, span);
        // What the test itself tells holds in any round.
        let stale =
            Vec::from_iter(after.narrowings().iter().filter(|it| it.since <= span.start).map(|it| it.chain.clone()));
        after.keep(|chain| !stale.contains(chain) || !again.doubts(chain));
        after.join(jumps.at_breaks);
        self.frame.flow = after;
        jumps.has_break
    }

    pub fn do_loop(&mut self, body: &'g [Stmt], test: ExprId, span: Span) -> bool {
        let first = self.frame.flow.clone();
        let (completes, jumps) = self.enclosed(Construct::Loop, |this| this.block(body));
        self.frame.flow.join(jumps.at_continues);
        self.condition(test);
        let again = self.fork(test, false);
        self.check_rounds(&first, &again, span);
        self.frame.flow.keep(|chain| first.find(chain).is_none() || !again.doubts(chain));
        self.frame.flow.join(jumps.at_breaks);
        completes || jumps.has_break || jumps.has_continue
    }

    pub fn for_loop(&mut self, it: &'g ast::For, span: Span) {
        let (pattern, name) = (it.variable.pattern, self.span(it.variable.pattern));
        let declares = matches!(self.nodes()[pattern].kind, ExprKind::Capture);
        if let Some(first) = self.frame.scopes.declared_here(self.text(name)).filter(|_| declares) {
            self.defined_twice(self.text(name), name, first);
        }
        self.scoped(span.end, |this| {
            let variable = if declares { this.variable(it.variable) } else { this.expr(pattern, Context::None) };
            let variable = this.assignable(variable, name);
            match variable.meaning {
                Meaning::Local(local) if declares => this.frame.locals[local].is_used = true,
                _ => it.variable.value.into_iter().for_each(|start| _ = this.expect(start, variable.ty)),
            }
            let first = this.frame.flow.clone();
            this.condition(it.test);
            this.for_step(it, variable, name);
            this.rounds(first, Some(it.test), &it.body, Span { start: this.span(it.test).start, ..span });
        });
    }

    fn for_step(&mut self, it: &ast::For, variable: Fact, name_span: Span) {
        let (nodes, name, span, ty) = (self.nodes(), self.text(name_span), self.span(it.step), variable.ty);
        let amount = match self.types[ty] {
            Type::Pointer(_) => self.value(it.step, Context::None),
            _ if self.types.is_number(ty) || self.types.is_open(ty) => self.expect(it.step, ty),
            _ => {
                let message = format!("a `for` counts with an integer, a float or a pointer, not {}", self.show(ty));
                return self.error(name_span, message);
            }
        };
        let assigns = |at: usize| match nodes[ExprId::new(at)].kind {
            ExprKind::Assign { target, .. } | ExprKind::Step { target, .. } => {
                let target = self.frame.facts.get(target).map(|fact| fact.meaning);
                matches!(target, Some(it @ (Meaning::Local(_) | Meaning::Global(_))) if it == variable.meaning)
            }
            _ => false,
        };
        let advice = || format!("the step is the amount added to `{name}`: write `1` to count by one");
        // The step's parts lie between it and the test.
        if (it.test.index() + 1..=it.step.index()).any(assigns) {
            return self.report(span, Diagnostic::error(format!("this step assigns to `{name}`")).help(advice()));
        }
        if let ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, left, right) =
            nodes[nodes.without_parentheses(it.step)].kind
            && [left, right].iter().any(|&operand| nodes.as_name(operand) == Some(name))
        {
            self.report(span, Diagnostic::warning(format!("this step adds `{name}` to itself")).help(advice()));
        }
        self.update(ty, BinaryOp::Add, amount.into(), span);
    }

    pub fn for_in_loop(&mut self, pattern: ExprId, items: ExprId, body: &'g [Stmt], span: Span) {
        let (nodes, inner) = (self.nodes(), self.nodes().without_parentheses(items));
        let item = match nodes[inner].kind {
            ExprKind::Call(callee, arguments)
                if nodes.as_name(callee) == Some(BuiltIn::Range.name())
                    && self.built_in(nodes[callee].span, &[Namespace::Function, Namespace::Type]).is_some() =>
            {
                let range = self.range(inner, &nodes[arguments]).unwrap_or(Fact::UNKNOWN);
                self.frame.facts.set(inner, range);
                range.ty
            }
            _ => self.item_type_of(items, self.span(items)).unwrap_or(TypeId::UNKNOWN),
        };
        self.scoped(span.end, |this| {
            this.capture(pattern, item, this.span(items).end);
            this.rounds(this.frame.flow.clone(), None, body, Span { start: this.span(items).end, ..span });
        });
    }

    /// What a loop over `items` gives.
    pub fn item_type_of(&mut self, items: ExprId, span: Span) -> Option<TypeId> {
        let fact = self.value(items, Context::Items);
        if let Type::Array(element, _) = self.types[fact.ty] {
            return Some(self.types.of_value(element));
        }
        let record = self.receiver(items, span, "looped over")?;
        // The library's collections have an iterator that leaves it to the loop to keep them alive.
        let has_walk = self.types.is_library(record) && self.has_method(record, Known::Walk.name(), span);
        let (start, signature) =
            self.protocol(record, if has_walk { Known::Walk } else { Known::Iter }, 0, span, "looped over")?;
        let record = self.record_to_call(signature.result, span, "used as an iterator")?;
        let (next, signature) = self.protocol(record, Known::Next, 1, span, "used as an iterator")?;
        let [out, result] = [signature.parameters[1], signature.result];
        let Some(element) = self.types.pointee(out).filter(|_| self.types.may_equal(result, TypeId::BOOL)) else {
            if !self.types.is_open(out) {
                self.error(span, "an iterator's method must be `__next__(out: ptr[T]) -> bool`");
            }
            return None;
        };
        self.stack_extent(element, span)?;
        self.imply(items, Known::Iter, Some(start));
        self.imply(items, Known::Next, Some(next));
        Some(self.types.of_value(element))
    }

    fn range(&mut self, call: ExprId, written: &[ExprId]) -> Option<Fact> {
        let (span, rule) = (self.span(call), "`range` takes `(stop)`, `(start, stop)` or `(start, stop, step)`");
        let arguments = self.bind_built_in(Parameters::between(1, 3), written, span, rule)?;
        written.iter().for_each(|&argument| _ = self.probe(argument));
        let ty = self.common_of(written, span).filter(|&ty| !self.types.is_open(ty))?;
        let Some(integer) = self.types.integer(ty) else {
            self.error(span, format!("`range` counts with integers, not {}", self.show(ty)));
            return None;
        };
        let values: Vec<_> = written.iter().map(|&argument| self.expect(argument, ty)).collect();
        if let Some(step) = values.get(2) {
            // An unsigned type holds no negative step, but `range(n, 0, -1)` plainly counts down.
            let is_negated = matches!(self.nodes()[written[2]].kind, ExprKind::Unary(UnaryOp::Negate, _));
            let goes_by_ones = step.constant() == Some(1) && (integer.is_signed || !is_negated)
                || step.constant() == Some(integer.wrap(-1)) && (integer.is_signed || is_negated);
            // A longer step could carry the counter past the end of its type, so the rounds are counted instead.
            let length = (!goes_by_ones).then(|| self.known_function(Known::RangeLength, vec![ty], span));
            self.imply(call, Known::RangeLength, length.flatten());
        }
        Some(self.call_fact(Callee::Range, arguments, ty))
    }
}
