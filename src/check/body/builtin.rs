//! `print`, `len`, `in`, `assert` and the REPL's echo, as calls into `stdlib/builtins.pyxc`.

use super::Context;
use super::call::Site;
use crate::check::Checker;
use crate::check::program::{NodeId, NodeKind};
use crate::check::types::{Type, TypeId};
use crate::diagnostic::{Source, Span};
use crate::modules::library;
use crate::syntax::ast::{ExprId, ExprKind, UnaryOp};
use crate::syntax::lex;

impl Checker<'_> {
    /// `None` if there is no built-in function of that name.
    pub(super) fn built_in_call(&mut self, name: &str, site: Site) -> Option<NodeId> {
        let Site { arguments, span, .. } = site;
        Some(match (name, site.brackets) {
            ("print", None) => self.print(arguments, span),
            ("len", None) => self.len(arguments, span),
            ("range" | "assert", None) => {
                self.check_only(arguments);
                let rule = if name == "range" {
                    "can only follow `for NAME in`"
                } else {
                    "is a statement, with a condition and perhaps a text"
                };
                self.fail(span, format!("`{name}` {rule}"))
            }
            _ if library::contains(self.frame.env.module) => self.intrinsic(name, site)?,
            _ => return None,
        })
    }

    fn print(&mut self, arguments: &[ExprId], span: Span) -> NodeId {
        let (mut steps, mut calls) = (Vec::new(), Vec::new());
        for (at, &argument) in arguments.iter().enumerate() {
            let (mut value, span) = (self.value(argument, Context::Infer), self.span(argument));
            match self.program.types[self.ty(value)] {
                Type::Array(TypeId::INT8, _) => value = self.first_element(value, TypeId::INT8),
                Type::Null => value = self.changed(value, TypeId::ADDRESS),
                _ => {}
            }
            let value = if arguments.len() == 1 { value } else { self.remember(value, &mut steps) };
            let end = self.integer(if at + 1 == arguments.len() { b'\n' } else { b' ' }.into(), TypeId::INT32);
            let function = self.builtin("print_value", vec![self.ty(value)], span);
            calls.push(self.call_function(function, &[value, end], span));
        }
        if calls.is_empty() {
            let function = self.builtin("print_nothing", Vec::new(), span);
            calls.push(self.call_function(function, &[], span));
        }
        self.node(NodeKind::Sequence([steps, calls].concat().into()), TypeId::NONE)
    }

    fn len(&mut self, arguments: &[ExprId], span: Span) -> NodeId {
        let &[argument] = arguments else {
            self.check_only(arguments);
            return self.fail(span, "`len` takes one argument");
        };
        let items = self.container(argument);
        if let Type::Array(_, length) = self.program.types[self.ty(items)] {
            let length = self.integer(length.into(), TypeId::INT);
            if matches!(self.kind(items), NodeKind::Local(_) | NodeKind::Global(_)) {
                return length;
            }
            let effects = self.address_of(items);
            return self.sequence(vec![effects], length);
        }
        let purpose = "measured by `len`";
        let Some((receiver, record)) = self.receiver(items, span, purpose) else { return self.invalid() };
        let method = self.protocol(record, "__len__", 0, span, purpose);
        self.call_function(method.map(|(function, _)| function), &[receiver], span)
    }

    pub(super) fn membership(&mut self, item: ExprId, items: ExprId, negated: bool, span: Span) -> NodeId {
        let tree = self.tree();
        let (probe, items) = match tree[tree.without_parentheses(items)].kind {
            // In `x in [1, 2]`, it is the literals that adapt.
            ExprKind::Brackets(inside) if !tree[inside].is_empty() && !self.spreads(&tree[inside]) => {
                let probe = self.probe(item);
                let element = probe.node.filter(|&node| !self.is_literal(node)).map(|node| self.ty(node));
                let array =
                    element.map(|element| self.program.types.intern(Type::Array(element, tree[inside].len() as u64)));
                (probe, array.map(|array| self.expect(items, array)).unwrap_or_else(|| self.container(items)))
            }
            _ => (super::collection::Probe { expr: item, node: None }, self.container(items)),
        };
        let purpose = "searched with `in`";
        let found = if let Type::Array(element, length) = self.program.types[self.ty(items)] {
            let arguments = [
                self.settle(probe, element),
                self.first_element(items, element),
                self.integer(length.into(), TypeId::INT),
            ];
            let function = self.builtin("array_contains", vec![element], span);
            self.call_function(function, &arguments, span)
        } else if let Some((receiver, record)) = self.receiver(items, span, purpose) {
            let found = self.call_with_key(receiver, record, "__contains__", item, span, purpose);
            self.convert(found, TypeId::BOOL, span)
        } else {
            self.abandon(&[probe])
        };
        if negated { self.apply_unary(UnaryOp::Not, found) } else { found }
    }

    pub(super) fn assert(&mut self, condition: ExprId, message: Option<ExprId>, span: Span) -> NodeId {
        let (test, quoted) = (self.condition(condition), self.quote(self.tree().without_parentheses(condition)));
        let why =
            message.map(|message| self.expect(message, TypeId::TEXT)).unwrap_or_else(|| self.integer(0, TypeId::TEXT));
        let file = self.string(&self.names.graph[self.frame.env.module].identity.short_path);
        let line = self.integer(self.tree().source.line(span.start).into(), TypeId::INT);
        let (function, quoted) = (self.builtin("assert_failed", Vec::new(), span), self.string(&quoted));
        let (failure, nothing) = (
            self.call_function(function, &[file, line, quoted, why], span),
            self.node(NodeKind::Sequence(Box::new([])), TypeId::NONE),
        );
        self.choose(test, nothing, failure)
    }

    /// An expression's text on one line, without comments, and with one space wherever it had any.
    fn quote(&self, expr: ExprId) -> String {
        let source = Source::new("", format!("({})", self.text(self.span(expr))));
        let tokens = lex(&source, &[]).tokens;
        let spaced = tokens
            .windows(2)
            .flat_map(|pair| [if pair[0].span.end < pair[1].span.start { " " } else { "" }, &source[pair[1].span]]);
        let mut text: String = spaced.collect();
        text.pop();
        text
    }

    pub(super) fn echo(&mut self, node: NodeId, expr: ExprId) -> NodeId {
        let (tree, span, ty) = (self.tree(), self.span(expr), self.ty(node));
        let is_shown =
            ty == TypeId::BOOL || self.program.types.is_number(ty) || matches!(self.program.types[ty], Type::Enum(_));
        if !is_shown || matches!(tree[tree.without_parentheses(expr)].kind, ExprKind::Assign { .. }) {
            return node;
        }
        let function = self.builtin("echo", vec![ty], span);
        self.call_function(function, &[node], span)
    }
}
