//! Expressions, by kind, and names as values.
//!
//! Invariant: an expression is analysed once, and asking again gives what was found then. Only one that is made of
//! literals alone is worked out again for a new context, since it takes its type from that.

use crate::analysis::analyser::Analyser;
use crate::analysis::declarations::{Path, Resolution};
use crate::analysis::declared::FunctionId;
use crate::analysis::facts::{Fact, Meaning};
use crate::analysis::frame::{Bound, Context};
use crate::analysis::index::Definition;
use crate::analysis::known::{BuiltIn, Known};
use crate::c_headers::declaration::{Access, Declaration};
use crate::diagnostic::Diagnostic;
use crate::modules::Namespace;
use crate::syntax::ast::{BinaryOp, DeclKind, ExprId, ExprKind};
use crate::syntax::{TokenKind, with_stack};
use crate::types::TypeId;

impl Analyser<'_> {
    /// The result may be of type `None`.
    #[inline]
    pub fn expr(&mut self, expr: ExprId, context: Context) -> Fact {
        if let Some(fact @ Fact { is_literal: false, .. }) = self.frame.facts.get(expr) {
            return fact;
        }
        let fact = match self.nodes()[expr].kind {
            ExprKind::Name => self.named_value(Path { qualifier: None, name: self.span(expr) }, expr, context),
            ExprKind::Integer(value) => self.integer_literal(expr, value.into(), TypeId::INT, context),
            _ => with_stack(|| self.compound(expr, context)),
        };
        let fact = if fact.place.is_some() && !self.frame.flow.narrowings().is_empty() {
            self.narrowed(expr, fact)
        } else {
            fact
        };
        self.frame.facts.set(expr, fact);
        fact
    }

    fn compound(&mut self, expr: ExprId, whole: Context) -> Fact {
        let (nodes, span) = (self.nodes(), self.span(expr));
        // These two are about the expression itself, and not its operands.
        let context = match whole {
            Context::Place => Context::None,
            Context::Items => Context::Infer,
            other => other,
        };
        match nodes[expr].kind {
            ExprKind::Invalid | ExprKind::Capture | ExprKind::Field { .. } => Fact::UNKNOWN,
            ExprKind::Partial(inner) => {
                self.quietly(|this| _ = this.expr(inner, whole));
                Fact::UNKNOWN
            }
            ExprKind::Name | ExprKind::Integer(_) => self.expr(expr, context),
            ExprKind::Character(character) if matches!(context, Context::Type(ty) if self.types.is_str(ty)) => {
                self.string_literal(character.to_string().as_bytes().into(), context)
            }
            ExprKind::Character(character) => {
                self.integer_literal(expr, u32::from(character).into(), TypeId::INT32, context)
            }
            ExprKind::Float(narrow, wide) => self.float_literal(expr, narrow, wide, TypeId::FLOAT64, context),
            ExprKind::String(text) => self.string_literal(nodes.string(text).as_bytes().into(), context),
            ExprKind::Format(parts) => self.format_string(parts, span),
            ExprKind::Bool(value) => Fact::value(TypeId::BOOL, Meaning::Constant(value.into())),
            ExprKind::Parenthesized(inner) => self.expr(inner, whole),
            ExprKind::Unary(op, operand) => self.unary(op, operand, context, span),
            ExprKind::Binary(BinaryOp::Multiply, left, right) => self.product([left, right], context, span),
            ExprKind::Binary(op, left, right) => self.binary(op, [left, right], context, span),
            ExprKind::Is { left, right, .. } => self.identity(left, right, span),
            ExprKind::And(left, right) => self.logical(left, right, true),
            ExprKind::Or(left, right) => self.logical(left, right, false),
            ExprKind::Conditional { condition, then, otherwise } => {
                self.conditional(condition, [then, otherwise], context, span)
            }
            ExprKind::In { item, items, .. } => self.membership(item, items, span),
            ExprKind::Assign { op, target, value } => self.assignment(op, target, value, span),
            ExprKind::Named { .. } => self.misplaced_name(expr),
            ExprKind::Step { target, op, .. } => self.step(target, op, span),
            ExprKind::Call(callee, arguments) => self.call(callee, &nodes[arguments], context, span),
            ExprKind::Index(..) => self.index(expr, whole == Context::Place),
            ExprKind::Slice(object, parts) => self.slice(object, &nodes[parts], span),
            ExprKind::Member(base, name) => match self.path(expr, false) {
                Some(path) => self.named_value(path, expr, context),
                None => self.member(base, name),
            },
            ExprKind::Addr(place) => self.addr(place),
            ExprKind::Sizeof(ty) => {
                let resolved = self.resolve(ty);
                let extent = self.extent(resolved, self.span(ty)).filter(|_| !self.types.is_dependent(resolved));
                extent.map_or(Fact::UNKNOWN, |extent| Fact::value(TypeId::INT, Meaning::Constant(extent.size)))
            }
            ExprKind::Brackets(items) if whole == Context::Items && !self.spreads(&nodes[items]) => {
                self.inferred_array(&nodes[items], span)
            }
            ExprKind::Brackets(items) => self.brackets(expr, &nodes[items], context),
            ExprKind::Braces(entries) => self.braces(expr, &nodes[entries], context),
            ExprKind::Pair(..) => self.fail(span, "`key: value` belongs in a `Dict`, where every entry has a key"),
            ExprKind::Spread(_) => self.fail(span, "`*` spreads items only into a `List` or a `Set`"),
            ExprKind::Merge(_) => self.fail(span, "`**` merges only into a `Dict`"),
            ExprKind::TypeWord(TokenKind::None) => Fact::value(TypeId::ABSENT, Meaning::Constant(0)),
            ExprKind::TypeWord(_) | ExprKind::PointerType(_) | ExprKind::FunctionType { .. } => {
                self.fail(span, format!("`{}` is a type, not a value", self.text(span)))
            }
        }
    }

    #[inline]
    pub fn value(&mut self, expr: ExprId, context: Context) -> Fact {
        match self.expr(expr, context) {
            Fact { ty: TypeId::NONE, .. } => {
                self.fail(self.span(expr), "this call has no result, so it is not a value")
            }
            fact => fact,
        }
    }

    /// A value where one of type `ty` is wanted. Gives it as it is once converted.
    #[inline]
    pub fn expect(&mut self, expr: ExprId, ty: TypeId) -> Fact {
        let ty = self.types.of_value(ty);
        let context = self.wanting(ty);
        let fact =
            if self.types.present(ty).is_some() { self.as_declared(expr, context) } else { self.value(expr, context) };
        if fact.ty == ty { fact } else { self.convert(fact, ty, self.span(expr), Some(expr)) }
    }

    pub fn condition(&mut self, expr: ExprId) -> Fact {
        let fact = self.value(expr, Context::None);
        if fact.ty == TypeId::BOOL || self.types.is_open(fact.ty) {
            return fact;
        }
        let error = Diagnostic::error(format!("expected `bool`, found {}", self.show(fact.ty)));
        let compare = |this: &Self, error: Diagnostic, with: &str| match this.nodes()[expr].kind {
            ExprKind::Name | ExprKind::Member(..) | ExprKind::Index(..) | ExprKind::Call(..) => {
                this.wrap_fix(error, expr, "(", &format!(" != {with})"))
            }
            _ => this.wrap_fix(error, expr, "((", &format!(") != {with})")),
        };
        let error = match self.nodes()[expr].kind {
            ExprKind::Assign { op: None, .. } => error.help("`=` assigns; `==` compares"),
            _ if self.types.is_number(fact.ty) => {
                compare(self, error.help("a number has no truth value; compare it, as in `n != 0`"), "0")
            }
            _ if self.types.pointee(fact.ty).is_some() => {
                compare(self, error.help("a pointer has no truth value; compare it, as in `p != null`"), "null")
            }
            _ => self.unless_none(error, &[fact.ty]),
        };
        self.reject(self.span(expr), error)
    }

    /// Looks for mistakes in operands of something that is itself faulty, and gives the fact that stands for it.
    pub fn check_only(&mut self, operands: &[ExprId]) -> Fact {
        for &operand in operands {
            let parts = match self.nodes()[operand].kind {
                ExprKind::Pair(key, value) => vec![key, value],
                ExprKind::Named { value: inner, .. } | ExprKind::Spread(inner) | ExprKind::Merge(inner) => vec![inner],
                _ => vec![operand],
            };
            parts.into_iter().for_each(|part| _ = self.expr(part, Context::Type(TypeId::UNKNOWN)));
        }
        Fact::UNKNOWN
    }

    /// Notes a function that the language calls on behalf of `expr`.
    pub fn imply(&mut self, expr: ExprId, known: Known, function: Option<FunctionId>) {
        let key = (self.nodes().without_parentheses(expr), known);
        self.frame.facts.implicit.extend(function.map(|function| (key, function)));
    }

    /// A variable, a constant, a function or `null`. `expr` is the whole name.
    #[inline]
    fn named_value(&mut self, path: Path, expr: ExprId, context: Context) -> Fact {
        let Some(entry) = self.frame.scopes.get(self.text(path.name)).filter(|_| path.qualifier.is_none()) else {
            return self.declared_value(path, expr, context);
        };
        let declared_at = entry.span;
        let fact = match &entry.bound {
            &Bound::Local(local) => {
                self.frame.locals[local].is_used = true;
                self.place_fact(self.frame.locals[local].ty, Meaning::Local(local), Access::Plain)
            }
            Bound::Constant(constant) => self.constant(constant.clone(), expr, context),
        };
        self.note(path.name, |_| Some(Definition::Local(declared_at)));
        fact
    }

    fn declared_value(&mut self, path: Path, expr: ExprId, context: Context) -> Fact {
        let span = path.name;
        let item = match self.item(path, Namespace::Variable) {
            Some(Resolution::Source(def)) => {
                self.mark_used(def);
                if let DeclKind::Const(binding) = self.decl(def).kind {
                    let constant = self.declared_constant(def, binding, span);
                    return self.constant(constant, expr, context);
                }
                let Some(global) = self.global(def, span) else { return Fact::UNKNOWN };
                return self.place_fact(self.declared.globals[global].ty, Meaning::Global(global), Access::Plain);
            }
            Some(Resolution::C(header, Declaration::Variable { location, ty })) => {
                return self.c_variable(header, &location, &ty, span);
            }
            Some(Resolution::C(header, Declaration::Constant(constant))) => {
                let constant = self.c_constant(header, &constant);
                return self.constant(Some(constant), expr, context);
            }
            None => self.item(path, Namespace::Function),
            unusable => unusable,
        };
        match item {
            Some(Resolution::Source(def)) => self.function_value(def, None, context, span),
            Some(Resolution::C(header, Declaration::Function { location, signature })) => {
                self.c_function(header, &location, &signature, span)
            }
            None if path.qualifier.is_none() && self.built_in(span, &[]) == Some(BuiltIn::Null) => {
                Fact::value(TypeId::NULL, Meaning::Constant(0))
            }
            unusable => {
                self.unusable(path, Namespace::Variable, unusable);
                Fact::UNKNOWN
            }
        }
    }
}
