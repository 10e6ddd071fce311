//! `print`, `len`, `in`, `assert` and an enum member's name.

use compact_str::CompactString;
use indexmap::IndexMap;

use super::builder::Elaborator;
use super::program::{FunctionId, NodeId, NodeKind, StmtKind};
use crate::analysis::{BoundArgument, Known, Meaning};
use crate::diagnostic::Source;
use crate::syntax::ast::{ExprId, ExprKind};
use crate::syntax::lex;
use crate::types::{Type, TypeId};

impl Elaborator<'_> {
    /// Every argument is evaluated before any is written.
    pub fn print(&mut self, arguments: &[BoundArgument]) -> NodeId {
        let printers: Vec<_> = arguments.iter().map(|it| self.implicit(it.value, Known::PrintValue)).collect();
        let (declared, mut steps) = (self.declared, Vec::new());
        let shown = |(argument, &printer): (&BoundArgument, &FunctionId)| {
            (argument.value, Some(declared.functions[printer].signature.parameters[0]))
        };
        let operands = self.operands(arguments.iter().zip(&printers).map(shown));
        let values = if arguments.len() == 1 { operands.values } else { self.settle(operands, &mut steps) };
        for (at, (value, printer)) in values.into_iter().zip(printers).enumerate() {
            let end = self.integer(if at + 1 == arguments.len() { b'\n' } else { b' ' }.into(), TypeId::INT32);
            steps.push(self.call_function(printer, &[value, end]));
        }
        self.node(NodeKind::Sequence(steps.into()), TypeId::NONE)
    }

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
        let tokens = lex(&source, &[]).tokens;
        let spaced = tokens
            .windows(2)
            .flat_map(|pair| [if pair[0].span.end < pair[1].span.start { " " } else { "" }, &source[pair[1].span]]);
        let mut text: String = spaced.collect();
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
