//! `is`, and what tests and assignments tell of optionals.
//!
//! A narrowed optional is checked again when it is read, so a call that empties it stops the program.

use crate::analysis::analyser::Analyser;
use crate::analysis::facts::{Fact, Meaning};
use crate::analysis::flow::{FieldPath, Flow, Root};
use crate::analysis::frame::Context;
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, UnaryOp};
use crate::syntax::with_stack;
use crate::types::TypeId;

impl Analyser<'_> {
    pub fn identity(&mut self, left: ExprId, right: ExprId, span: Span) -> Fact {
        let [one, other] = [left, right].map(|side| self.as_declared(side, Context::None).ty);
        let types = &self.types;
        let (plain, other_plain) = (types.present(one).unwrap_or(one), types.present(other).unwrap_or(other));
        let tested = if one == TypeId::ABSENT { Some(other) } else { (other == TypeId::ABSENT).then_some(one) };
        let error =
            match tested {
                _ if types.is_open(plain) || types.is_open(other_plain) => None,
                Some(ty) if types.present(ty).is_some() || self.frame.env.demand.is_some() => None,
                Some(ty) if types.pointee(ty).is_some() => {
                    Some(Diagnostic::error("a pointer is never `None`").help("compare it with `null`"))
                }
                Some(ty) => Some(
                    Diagnostic::error(format!("{} is never `None`", self.show(ty)))
                        .help(format!("if it may be, its type is `{} | None`", types.name(ty))),
                ),
                None if types.is_handle(one) && !types.is_str(plain) && types.may_equal(plain, other_plain) => None,
                None => {
                    let (one, other) = self.show_both(one, other);
                    let error = Diagnostic::error(format!("`is` cannot take {one} and {other}"));
                    Some(error.help(
                        "it compares two objects of one `ref class`, or a value with `None`; `==` compares values",
                    ))
                }
            };
        error.map_or(Fact::value(TypeId::BOOL, Meaning::Identity), |error| self.reject(span, error))
    }

    /// A variable or a field, as what is known here makes it.
    #[cold]
    pub fn narrowed(&mut self, expr: ExprId, fact: Fact) -> Fact {
        let Some(ty) = self.types.present(fact.ty) else { return fact };
        self.frame.facts.set(expr, fact);
        let Some(narrowing) = self.chain_of(expr).and_then(|chain| self.frame.flow.find(&chain)) else { return fact };
        self.frame.narrowed.push((expr, narrowing.clone()));
        Fact { ty, is_narrowed: true, ..fact }
    }

    /// A value for a use that suits an optional as well.
    #[inline]
    pub fn as_declared(&mut self, mut expr: ExprId, context: Context) -> Fact {
        let fact = self.value(expr, context);
        if !fact.is_narrowed {
            return fact;
        }
        let fact = Fact { ty: self.types.optional(fact.ty), is_narrowed: false, ..fact };
        loop {
            self.frame.facts.set(expr, fact);
            let ExprKind::Parenthesized(inner) = self.nodes()[expr].kind else { return fact };
            expr = inner;
        }
    }

    fn chain_of(&self, expr: ExprId) -> Option<FieldPath> {
        let (nodes, mut expr, mut fields) = (self.nodes(), expr, Vec::new());
        let root = loop {
            expr = nodes.without_parentheses(expr);
            match (nodes[expr].kind, self.frame.facts.get(expr)?.meaning) {
                (_, Meaning::Local(local)) => break Root::Local(local),
                (_, Meaning::Global(global)) => break Root::Global(global),
                (ExprKind::Member(whole, _), Meaning::Field(at)) => {
                    fields.push(at);
                    expr = whole;
                }
                (ExprKind::Assign { op: None, target, .. }, _) => expr = target,
                _ => return None,
            }
        };
        Some(FieldPath { root, fields: fields.into_iter().rev().collect() })
    }

    /// After `target` has got `value`.
    pub fn note_assignment(&mut self, target: ExprId, value: ExprId) {
        let Some(chain) = self.types.has_optionals.then(|| self.chain_of(target)).flatten() else { return };
        self.frame.flow.forget(&chain);
        let ty = |expr| self.frame.facts.get(expr).map_or(TypeId::UNKNOWN, |fact| fact.ty);
        let is_optional = |ty| ty == TypeId::ABSENT || self.types.present(ty).is_some();
        let is_known = self.chain_of(value).is_some_and(|it| it != chain && self.frame.flow.find(&it).is_some());
        if is_optional(ty(target)) && (!is_optional(ty(value)) || is_known) {
            self.frame.flow.add(chain, self.span(value).end);
        }
    }

    /// Takes the branch on which a condition, which is analysed, has this value. Gives the flow of the other.
    #[inline]
    pub fn fork(&mut self, condition: ExprId, value: bool) -> Flow {
        if !self.types.has_optionals {
            return self.frame.flow.clone();
        }
        let (taken, other) = self.outcomes(condition, value);
        let flow = std::mem::take(&mut self.frame.flow);
        self.frame.flow = flow.clone().and(taken);
        flow.and(other)
    }

    /// What a condition tells if it has this value, and what if it has the other.
    fn outcomes(&self, condition: ExprId, value: bool) -> (Flow, Flow) {
        let (nodes, within) = (self.nodes(), |part, value| with_stack(|| self.outcomes(part, value)));
        let ordered = |is_so: bool, if_so, if_not| if is_so == value { (if_so, if_not) } else { (if_not, if_so) };
        let (left, right, asks_same) = match nodes[condition].kind {
            ExprKind::Bool(written) => return ordered(written, Flow::start(), Flow::default()),
            ExprKind::Parenthesized(inner) => return within(inner, value),
            ExprKind::Unary(UnaryOp::Not, inner) => return within(inner, !value),
            kind @ (ExprKind::And(left, right) | ExprKind::Or(left, right)) => {
                // The value with which the left side leaves the answer to the right one.
                let goes_on = matches!(kind, ExprKind::And(..));
                let ((left_so, mut not_both), (right_so, right_not)) = (within(left, goes_on), within(right, goes_on));
                if !not_both.is_blank() {
                    not_both.join(left_so.clone().and(right_not));
                }
                return ordered(goes_on, left_so.and(right_so), not_both);
            }
            ExprKind::Is { left, right, negated } => (left, right, !negated),
            ExprKind::Binary(op @ (BinaryOp::Equal | BinaryOp::NotEqual), left, right) => {
                (left, right, op == BinaryOp::Equal)
            }
            _ => return (Flow::start(), Flow::start()),
        };
        let (mut if_true, mut if_false) = (Flow::start(), Flow::start());
        for (side, other) in [(left, right), (right, left)] {
            let is_optional = |expr| self.frame.facts.get(expr).is_some_and(|it| self.types.present(it.ty).is_some());
            if let Some(chain) = self.chain_of(side).filter(|_| is_optional(side) && !is_optional(other)) {
                let informed = if asks_same != nodes.is_none(other) { &mut if_true } else { &mut if_false };
                informed.add(chain, self.span(condition).end);
            }
        }
        ordered(true, if_true, if_false)
    }

    /// A loop was analysed as if each round began as the first does. `again` is how the later ones begin.
    pub fn check_rounds(&mut self, first: &Flow, again: &Flow, whole: Span) {
        if !first.narrowings().iter().any(|it| again.doubts(&it.chain)) {
            return;
        }
        let inside = self.frame.narrowed.iter().rev().take_while(|(expr, _)| self.span(*expr).start >= whole.start);
        let stale = inside.filter(|(expr, why)| {
            let is_relied_on = self.frame.facts.get(*expr).is_some_and(|fact| fact.is_narrowed);
            is_relied_on && first.find(&why.chain).is_some_and(|it| it.since == why.since) && again.doubts(&why.chain)
        });
        for span in Vec::from_iter(stale.map(|(expr, _)| self.span(*expr))) {
            let name = self.text(span);
            let error = Diagnostic::error(format!("`{name}` may be `None` here, in a later round of the loop"));
            self.report(span, error.help(format!("test it inside the loop, with `{name} is not None`")));
        }
    }

    /// Adds advice to an error about values of these types, if one is an optional.
    pub fn unless_none(&self, error: Diagnostic, types: &[TypeId]) -> Diagnostic {
        match types.iter().any(|&ty| self.types.present(ty).is_some()) {
            true => error.help("it may be `None`: keep it in a variable or a field, and test that with `is not None`"),
            false => error,
        }
    }
}
