//! Expressions, by kind, and names as values.

use super::Context;
use crate::c::declaration::Declaration;
use crate::check::Checker;
use crate::check::frame::Meaning;
use crate::check::items::{Item, Path};
use crate::check::program::{NodeId, NodeKind};
use crate::check::types::TypeId;
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::Namespace;
use crate::syntax::ast::{DeclKind, ExprId, ExprKind};
use crate::syntax::with_stack;

impl Checker<'_> {
    /// The result may be of type `None`.
    #[inline]
    pub(super) fn expr(&mut self, expr: ExprId, context: Context) -> NodeId {
        match self.tree()[expr].kind {
            ExprKind::Name => self.named_value(Path { qualifier: None, name: self.span(expr) }, Some(expr), context),
            ExprKind::Integer(value) => self.integer_literal(expr, value.into(), TypeId::INT, context),
            _ => with_stack(|| self.compound(expr, context)),
        }
    }

    fn compound(&mut self, expr: ExprId, context: Context) -> NodeId {
        let (tree, span) = (self.tree(), self.span(expr));
        match tree[expr].kind {
            ExprKind::Invalid => self.invalid(),
            ExprKind::Name | ExprKind::Integer(_) => self.expr(expr, context),
            ExprKind::Character(character) => {
                self.integer_literal(expr, u32::from(character).into(), TypeId::INT32, context)
            }
            ExprKind::Float(narrow, wide) => self.float_literal(expr, narrow, wide, TypeId::FLOAT64, context),
            ExprKind::String(text) => self.string(tree.string(text)),
            ExprKind::Bool(value) => self.boolean(value),
            ExprKind::Parenthesized(inner) => self.expr(inner, context),
            ExprKind::Unary(op, operand) => self.unary(op, operand, context, span),
            ExprKind::Binary(op, left, right) => self.binary(op, left, right, context, span),
            ExprKind::And(left, right) => self.logical(left, right, true),
            ExprKind::Or(left, right) => self.logical(left, right, false),
            ExprKind::Conditional { condition, then, otherwise } => {
                self.conditional(condition, then, otherwise, context, span)
            }
            ExprKind::In { item, items, negated } => self.membership(item, items, negated, span),
            ExprKind::Assign { op, target, value } => self.assignment(op, target, value, span),
            ExprKind::Step { target, op, is_prefix } => self.step(target, op, is_prefix, span),
            ExprKind::Call(callee, arguments) => self.call(callee, &tree[arguments], context, span),
            ExprKind::Index(..) => self.index(expr, false),
            ExprKind::Member(base, name) => match self.path(expr, false) {
                Some(path) => self.named_value(path, Some(expr), context),
                None => self.member(base, name),
            },
            ExprKind::Addr(place) => self.addr(place),
            ExprKind::Sizeof(ty) => {
                let resolved = self.resolve(ty);
                let size = self.extent(resolved, self.span(ty)).map(|extent| extent.size);
                size.map(|size| self.integer(size.into(), TypeId::INT)).unwrap_or_else(|| self.invalid())
            }
            ExprKind::Brackets(elements) => self.brackets(&tree[elements], context, span),
            ExprKind::Braces(entries) => self.braces(&tree[entries], context, span),
            ExprKind::Pair(..) => self.fail(span, "`key: value` belongs in a `Dict`, where every entry has a key"),
            ExprKind::Spread(_) => self.fail(span, "`*` spreads items only into a `List` or a `Set`"),
            ExprKind::Merge(_) => self.fail(span, "`**` merges only into a `Dict`"),
            ExprKind::TypeWord(_) | ExprKind::PointerType(_) | ExprKind::FunctionType { .. } => {
                let error = Diagnostic::error(format!("`{}` is a type, not a value", self.text(span)));
                self.reject(
                    span,
                    if self.text(span) == "None" { error.help("the pointer to nothing is `null`") } else { error },
                )
            }
        }
    }

    #[inline]
    pub(in crate::check) fn value(&mut self, expr: ExprId, context: Context) -> NodeId {
        let node = self.expr(expr, context);
        self.require_value(node, expr)
    }

    #[inline]
    pub(super) fn require_value(&mut self, node: NodeId, expr: ExprId) -> NodeId {
        if self.ty(node) == TypeId::NONE {
            self.fail(self.span(expr), "this call has no result, so it is not a value")
        } else {
            node
        }
    }

    /// A value where one of type `ty` is wanted.
    #[inline]
    pub(in crate::check) fn expect(&mut self, expr: ExprId, ty: TypeId) -> NodeId {
        let ty = self.program.types.of_value(ty);
        let node = self.value(expr, Context::Type(ty));
        self.convert(node, ty, self.span(expr))
    }

    pub(super) fn condition(&mut self, expr: ExprId) -> NodeId {
        let node = self.value(expr, Context::None);
        let ty = self.ty(node);
        if ty == TypeId::BOOL || ty == TypeId::UNKNOWN {
            return node;
        }
        let error = Diagnostic::error(format!("expected `bool`, found {}", self.show(ty)));
        let error = match self.tree()[expr].kind {
            ExprKind::Assign { op: None, .. } => error.help("`=` assigns; `==` compares"),
            _ if self.program.types.is_number(ty) => {
                error.help("a number has no truth value; compare it, as in `n != 0`")
            }
            _ if self.program.types.pointee(ty).is_some() => {
                error.help("a pointer has no truth value; compare it, as in `p != null`")
            }
            _ => error,
        };
        self.reject(self.span(expr), error)
    }

    /// Looks for mistakes in operands of something that is itself faulty, and gives the node that stands for it.
    pub(super) fn check_only(&mut self, operands: &[ExprId]) -> NodeId {
        for &operand in operands {
            let parts = match self.tree()[operand].kind {
                // It may have been meant to name a field.
                ExprKind::Assign { op: None, target, value } if self.tree().as_name(target).is_some() => vec![value],
                ExprKind::Pair(key, value) => vec![key, value],
                ExprKind::Spread(inner) | ExprKind::Merge(inner) => vec![inner],
                _ => vec![operand],
            };
            parts.into_iter().for_each(|part| _ = self.expr(part, Context::Type(TypeId::UNKNOWN)));
        }
        self.invalid()
    }

    /// Whether the program gives a meaning to a bare name, and so hides the built-in one.
    pub(super) fn is_defined(&mut self, name: Span, namespaces: &[Namespace]) -> bool {
        namespaces.contains(&Namespace::Variable) && self.frame.scopes.get(self.text(name)).is_some()
            || namespaces.iter().any(|&namespace| self.item(Path { qualifier: None, name }, namespace).is_some())
    }

    /// A variable, a constant, a function or `null`. `expr` is the whole name, where it may be a literal's.
    #[inline]
    pub(super) fn named_value(&mut self, path: Path, expr: Option<ExprId>, context: Context) -> NodeId {
        match self.frame.scopes.get(self.text(path.name)).filter(|_| path.qualifier.is_none()) {
            Some(&Meaning::Local(id)) => {
                let local = &mut self.frame.body.locals[id];
                local.is_used = true;
                let ty = local.ty;
                self.node(NodeKind::Local(id), ty)
            }
            Some(Meaning::Constant(constant)) => self.constant(constant.clone(), expr, context),
            None => self.declared_value(path, expr, context),
        }
    }

    fn declared_value(&mut self, path: Path, expr: Option<ExprId>, context: Context) -> NodeId {
        let span = path.name;
        let item = match self.item(path, Namespace::Variable) {
            Some(Item::Source(def)) => {
                self.mark_used(def);
                if let DeclKind::Const(binding) = self.decl(def).kind {
                    let constant = self.declared_constant(def, binding, span);
                    return self.constant(constant, expr, context);
                }
                let Some(global) = self.global(def, span) else { return self.invalid() };
                return self.node(NodeKind::Global(global), self.program.globals[global].ty);
            }
            Some(Item::C(header, Declaration::Variable { location, ty })) => {
                return self.c_variable(header, &location, &ty, span);
            }
            Some(Item::C(header, Declaration::Constant(constant))) => {
                let constant = self.c_constant(header, &constant);
                return self.constant(Some(constant), expr, context);
            }
            None => self.item(path, Namespace::Function),
            unusable => unusable,
        };
        match item {
            Some(Item::Source(def)) => self.function_value(def, None, context, span),
            Some(Item::C(header, Declaration::Function { location, signature })) => {
                self.c_function(header, &location, &signature, span)
            }
            None if path.qualifier.is_none() && self.text(span) == "null" => {
                self.node(NodeKind::Constant(0), TypeId::NULL)
            }
            unusable => {
                self.unusable(path, Namespace::Variable, unusable);
                self.invalid()
            }
        }
    }
}
