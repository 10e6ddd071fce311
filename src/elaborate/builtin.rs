//! `len`, `in`, `assert` and an enum member's name.

use compact_str::CompactString;
use indexmap::IndexMap;

use super::builder::Elaborator;
use super::program::{FunctionId, NodeId, NodeKind, StmtKind};
use crate::analysis::{Known, Meaning};
use crate::diagnostic::{Source, Span};
use crate::syntax::ast::{ExprId, ExprKind};
use crate::syntax::lex;
use crate::types::{Type, TypeId};

impl Elaborator<'_> {
    /// `None` for anything but an array.
    pub fn length_of(&mut self, array: ExprId) -> Option<NodeId> {
        let Type::Array(_, length) = self.types[self.fact(array).ty] else { return None };
        Some(self.integer(length.into(), TypeId::INT))
    }

    pub fn array_length(&mut self, array: ExprId) -> NodeId {
        let (items, length) = (self.expr(array), self.length_of(array).expect("it is an array"));
        let effects = self.address_of(items);
        self.sequence(vec![effects], length)
    }

    pub fn membership(&mut self, item: ExprId, items: ExprId, function: FunctionId) -> NodeId {
        let Some(length) = self.length_of(items) else { return self.lookup(function, items, item) };
        let arguments = [self.expr(item), self.expr(items), length];
        self.call_function(function, &arguments)
    }

    pub fn assert(&mut self, condition: ExprId, message: Option<ExprId>) -> NodeId {
        let (condition, mut steps) = (self.syntax.without_parentheses(condition), Vec::new());
        let (report, test, sides) =
            match (self.implied(condition, Known::ReportComparison), self.syntax[condition].kind) {
                (Some(report), ExprKind::Binary(op, left, right)) => {
                    let sides = [left, right].map(|side| {
                        let value = self.expr(side);
                        self.remember(value, &mut steps)
                    });
                    let test = match self.fact(condition).meaning {
                        Meaning::Constant(_) => self.expr(condition),
                        meaning => self.operate(op, sides[0], sides[1], meaning),
                    };
                    (report, test, sides.to_vec())
                }
                _ => (self.implicit(condition, Known::ReportAssertion), self.expr(condition), Vec::new()),
            };
        let why = if let Some(message) = message { self.expr(message) } else { self.integer(0, TypeId::TEXT) };
        let arguments = [vec![self.string(&self.quote(condition)), why], sides].concat();
        let report = self.call_function(report, &arguments);
        let stop = self.call_function(self.implicit(condition, Known::EndStop), &[]);
        let failure = self.sequence(vec![report], stop);
        let nothing = self.node(NodeKind::Sequence(Box::new([])), TypeId::NONE);
        let check = self.choose(test, nothing, failure);
        self.after(steps, check)
    }

    /// An expression's text on one line, without comments, and with one space wherever it had any.
    fn quote(&self, expr: ExprId) -> String {
        let source = Source::new("", format!("({})", self.syntax.text(self.syntax[expr].span)));
        let (mut text, mut end) = (String::new(), 1);
        // The tokens inside an f-string lie within its own.
        for Span { start, end: next } in lex(&source, &[]).tokens.iter().map(|token| token.span) {
            if start >= end {
                text.extend([if start > end { " " } else { "" }, &source[Span { start, end: next }]]);
                end = next;
            }
        }
        text.pop();
        text
    }

    /// That of the first member with the value, or `null`.
    pub fn member_name(&mut self, subject: NodeId) -> NodeId {
        let (name, null) = (self.temporary(TypeId::TEXT), self.integer(0, TypeId::TEXT));
        let mut names = IndexMap::new();
        if let Type::Enum(id) = self.types[self.ty(subject)] {
            self.types.enums[id]
                .members
                .iter()
                .for_each(|(member, &value)| _ = names.entry(value).or_insert(member.clone()));
        }
        let arm = |this: &mut Self, text: NodeId| {
            let store = this.assign(name, text);
            vec![this.stmt(StmtKind::Evaluate(store))]
        };
        let case = |(value, member): (i32, CompactString)| {
            let text = self.string(&member);
            (vec![i64::from(value) as u64], arm(self, text))
        };
        let cases = names.into_iter().map(case).collect();
        let switch = StmtKind::Switch { subject, cases, default: arm(self, null), is_full: false };
        let switch = self.node(NodeKind::Statements(vec![self.stmt(switch)]), TypeId::NONE);
        self.sequence(vec![switch], name)
    }
}
