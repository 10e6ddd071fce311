//! `a.b`, `a[i]` and `addr`, and what counts as a place.

use std::rc::Rc;

use super::Context;
use crate::check::Checker;
use crate::check::items::{Head, Item};
use crate::check::program::{FunctionId, NodeId, NodeKind};
use crate::check::types::{RecordId, Signature, Type, TypeId};
use crate::diagnostic::{Diagnostic, Span, counted};
use crate::modules::{Def, Namespace};
use crate::syntax::ast::{DeclKind, ExprId, ExprKind};
use crate::syntax::with_stack;

pub enum Subscript {
    Done(NodeId),
    /// `object[key]`, where the use decides which of the class's methods to call.
    Class {
        receiver: NodeId,
        record: RecordId,
        key: ExprId,
    },
}

impl Checker<'_> {
    pub(super) fn is_place(&self, mut node: NodeId) -> bool {
        loop {
            match *self.kind(node) {
                NodeKind::Element { base, .. } if self.program.types.pointee(self.ty(base)).is_some() => return true,
                NodeKind::Field(base, _) | NodeKind::Element { base, .. } => node = base,
                NodeKind::Local(_) | NodeKind::Global(_) | NodeKind::Dereference(_) => return true,
                _ => return false,
            }
        }
    }

    pub(super) fn address_of(&mut self, node: NodeId) -> NodeId {
        self.pointer_into(node, self.ty(node))
    }

    pub(super) fn addr(&mut self, expr: ExprId) -> NodeId {
        let node = self.base(expr);
        match self.kind(node) {
            _ if self.ty(node) == TypeId::UNKNOWN => node,
            NodeKind::Field(_, position) if position.bits.is_some() => {
                self.fail(self.span(expr), "a bit-field has no address")
            }
            _ if self.is_place(node) => self.address_of(node),
            _ => self.fail(self.span(expr), "`addr` takes a variable, a field or an element, and this is only a value"),
        }
    }

    /// What stands before `.` or `[`, or under `addr`, where a class's element is wanted in place.
    pub(super) fn base(&mut self, expr: ExprId) -> NodeId {
        let inner = self.tree().without_parentheses(expr);
        let node = match self.tree()[inner].kind {
            ExprKind::Index(..) => with_stack(|| self.index(inner, true)),
            _ => self.expr(expr, Context::None),
        };
        self.require_value(node, expr)
    }

    /// The declaration that `expr` names in `namespace`, unless a variable has that name.
    pub(super) fn unless_variable(&mut self, expr: ExprId, namespace: Namespace) -> Option<Def> {
        if self.tree().as_name(expr).is_some_and(|name| self.frame.scopes.get(name).is_some()) {
            return None;
        }
        let path = self.path(expr, false).filter(|&path| self.item(path, Namespace::Variable).is_none())?;
        if let Some(Item::Source(def)) = self.item(path, namespace) { Some(def) } else { None }
    }

    pub(super) fn member(&mut self, base: ExprId, name: Span) -> NodeId {
        self.enum_member(base, name).unwrap_or_else(|| {
            let object = self.object_before_dot(base);
            self.field(object, name, false)
        })
    }

    pub(super) fn object_before_dot(&mut self, expr: ExprId) -> NodeId {
        match self.unimported_module(expr) {
            Some(error) => self.reject(self.span(expr), error),
            None => self.base(expr),
        }
    }

    /// `None` if `base` names no enum.
    pub(super) fn enum_member(&mut self, base: ExprId, name: Span) -> Option<NodeId> {
        let ty =
            match self.frame.env.generics.iter().find(|(parameter, _)| Some(*parameter) == self.tree().as_name(base)) {
                Some(&(parameter, ty)) if self.frame.scopes.get(parameter).is_none() => ty,
                _ => {
                    let def = self.unless_variable(base, Namespace::Type);
                    let def =
                        def.filter(|&def| matches!(self.decl(def).kind, DeclKind::Enum(_) | DeclKind::Alias(_)))?;
                    let Head::Type(ty) = self.declared_type(def, self.span(base)) else { return None };
                    ty
                }
            };
        let Type::Enum(id) = self.program.types[ty] else { return (ty == TypeId::UNKNOWN).then(|| self.invalid()) };
        let (members, member) = (&self.program.types.enums[id].members, self.text(name));
        Some(match members.get(member) {
            Some(&value) => self.integer(value.into(), ty),
            None => {
                let error = Diagnostic::error(format!("the enum {} has no member `{member}`", self.show(ty)));
                self.reject(name, error.suggest(member, members.keys()))
            }
        })
    }

    /// The record that `.` reaches from a value of type `ty`, through at most one pointer.
    pub(super) fn record_behind(&self, ty: TypeId) -> Option<RecordId> {
        self.program.types.record(self.program.types.pointee(ty).unwrap_or(ty))
    }

    pub(super) fn field(&mut self, object: NodeId, span: Span, is_called: bool) -> NodeId {
        let (ty, name) = (self.ty(object), self.text(span));
        let what = if is_called { "method" } else { "field" };
        let Some(record) = self.record_behind(ty) else {
            return if ty == TypeId::UNKNOWN {
                object
            } else {
                self.fail(span, format!("{} has no {what} `{name}`", self.show(ty)))
            };
        };
        let Some(shape) = self.shape(record, span) else { return self.invalid() };
        let Some(&field) = shape.fields.get(name) else {
            let def = self.record_def(record);
            if def.and_then(|def| self.record_syntax(def)).is_some_and(|syntax| syntax.is_damaged) {
                return self.invalid();
            }
            let members = def.map(|def| self.member_names(def)).unwrap_or_default();
            let error = Diagnostic::error(format!(
                "{} has no {what} `{name}`",
                self.show(self.program.types.pointee(ty).unwrap_or(ty))
            ));
            let error = match members.contains(&name) {
                true => error.help(format!("it is a method: call it, as in `.{name}()`")),
                false => error.suggest(name, shape.fields.keys().map(|key| key.as_str()).chain(members)),
            };
            return self.reject(span, error);
        };
        self.check_access(record, name, field.is_private, span);
        // A C struct's fields are laid out only as they are used.
        if self.extent(field.ty, span).is_none() {
            return self.invalid();
        }
        let object =
            self.program.types.pointee(ty).map_or(object, |pointee| self.node(NodeKind::Dereference(object), pointee));
        self.node(NodeKind::Field(object, field.position), field.ty)
    }

    /// A pointer to `object`, to call a method on. `purpose` completes "cannot be".
    pub(super) fn receiver(&mut self, object: NodeId, span: Span, purpose: &str) -> Option<(NodeId, RecordId)> {
        let ty = self.ty(object);
        let record = self.record_behind(ty);
        if record.is_none() && ty != TypeId::UNKNOWN {
            let error = Diagnostic::error(format!("{} cannot be {purpose}", self.show(ty)));
            self.report(
                span,
                if ty == TypeId::TEXT { error.help("`stdlib.string` has the functions for strings") } else { error },
            );
        }
        Some((if self.program.types.pointee(ty).is_some() { object } else { self.address_of(object) }, record?))
    }

    /// The method that a built-in form calls, which must take `arity` arguments.
    pub(super) fn protocol(
        &mut self,
        record: RecordId,
        name: &str,
        arity: usize,
        span: Span,
        purpose: &str,
    ) -> Option<(FunctionId, Rc<Signature>)> {
        let function = self.special_method(record, name, span);
        let found = function.map(|function| (function, self.program.functions[function].signature.clone()));
        let found = found.filter(|(_, signature)| signature.parameters.len() == arity + 1);
        if found.is_none() {
            let class = self.program.types.intern(Type::Record(record));
            let error = Diagnostic::error(format!("{} cannot be {purpose}", self.show(class)));
            self.report(
                span,
                error.help(format!("that needs a class with a method `{name}` of {}", counted(arity, "parameter"))),
            );
        }
        found
    }

    pub(super) fn has_method(&mut self, record: RecordId, name: &str, span: Span) -> bool {
        self.record_def(record).and_then(|class| self.find_method(class, name, span)).is_some()
    }

    pub(super) fn index(&mut self, expr: ExprId, in_place: bool) -> NodeId {
        let subscript = self.subscript(expr);
        self.read_subscript(subscript, in_place, self.span(expr))
    }

    pub(super) fn read_subscript(&mut self, subscript: Subscript, in_place: bool, span: Span) -> NodeId {
        match subscript {
            Subscript::Done(node) => node,
            Subscript::Class { receiver, record, key } => {
                let has = |this: &mut Self, name| this.has_method(record, name, span);
                if has(self, "__ref__") && (in_place || !has(self, "__getitem__")) {
                    return self.item_in_place(receiver, record, key, span);
                }
                self.call_with_key(receiver, record, "__getitem__", key, span, "indexed")
            }
        }
    }

    pub(super) fn item_in_place(&mut self, receiver: NodeId, record: RecordId, key: ExprId, span: Span) -> NodeId {
        let pointer = self.call_with_key(receiver, record, "__ref__", key, span, "indexed");
        match self.program.types[self.ty(pointer)] {
            Type::Pointer(_) | Type::Unknown => {
                let element = self.element_of(self.ty(pointer), span);
                self.node(NodeKind::Dereference(pointer), element.unwrap_or(TypeId::UNKNOWN))
            }
            _ => self.fail(span, "`__ref__` must return a pointer to the element"),
        }
    }

    /// The key is evaluated before the object, as an array's index is.
    pub(super) fn call_with_key(
        &mut self,
        receiver: NodeId,
        record: RecordId,
        method: &str,
        key: ExprId,
        span: Span,
        purpose: &str,
    ) -> NodeId {
        let Some((function, signature)) = self.protocol(record, method, 1, span, purpose) else {
            return self.check_only(&[key]);
        };
        let (mut steps, mut key) = (Vec::new(), self.expect(key, signature.parameters[1]));
        let is_variable = |object| matches!(self.kind(object), NodeKind::Local(_) | NodeKind::Global(_));
        if !matches!(*self.kind(receiver), NodeKind::AddressOf(object) if is_variable(object)) {
            key = self.remember(key, &mut steps);
        }
        let call = self.call_function(Some(function), &[receiver, key], span);
        self.sequence(steps, call)
    }

    pub(super) fn subscript(&mut self, expr: ExprId) -> Subscript {
        let (tree, span) = (self.tree(), self.span(expr));
        let ExprKind::Index(base, inside) = tree[expr].kind else {
            return Subscript::Done(self.value(expr, Context::None));
        };
        if let Some(def) =
            self.unless_variable(base, Namespace::Function).filter(|&def| !self.decl(def).generics.is_empty())
        {
            return Subscript::Done(self.function_value(def, Some(&tree[inside]), Context::None, span));
        }
        let object = self.base(base);
        self.subscript_of(object, &tree[inside], span)
    }

    pub(super) fn subscript_of(&mut self, object: NodeId, inside: &[ExprId], span: Span) -> Subscript {
        let ty = self.ty(object);
        let &[key] = inside else {
            self.check_only(inside);
            return Subscript::Done(self.fail(span, "these brackets take one index; a grid is indexed as `a[i][j]`"));
        };
        let element = match self.program.types[ty] {
            Type::Record(record) => return Subscript::Class { receiver: self.address_of(object), record, key },
            Type::Array(element, _) => Some(element),
            Type::Pointer(_) | Type::Unknown => self.element_of(ty, span),
            _ => {
                self.error(span, format!("{} cannot be indexed", self.show(ty)));
                None
            }
        };
        let Some(element) = element else { return Subscript::Done(self.check_only(&[key])) };
        let index = self.value(key, Context::None);
        Subscript::Done(match self.program.types[self.ty(index)] {
            Type::Integer(_) | Type::Unknown => {
                let index = self.changed(index, TypeId::INT);
                self.node(NodeKind::Element { index, base: object }, element)
            }
            _ => self.fail(self.span(key), format!("an index is an integer, not {}", self.show(self.ty(index)))),
        })
    }
}
