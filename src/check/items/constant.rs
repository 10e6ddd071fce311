//! Constants and enums, whose values are found while compiling.

use indexmap::IndexMap;

use super::Memo;
use crate::check::Checker;
use crate::check::body::Context;
use crate::check::program::{Constant, NodeId, NodeKind, Value};
use crate::check::types::{Enum, Type, TypeId};
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::Def;
use crate::syntax::ast::{BinaryOp, Binding, ExprId, ExprKind};

impl Checker<'_> {
    pub(in crate::check) fn declared_constant(&mut self, def: Def, binding: Binding, span: Span) -> Option<Constant> {
        self.memoised(|memos| &mut memos.constants, def, span, |this| this.evaluate(binding))
    }

    pub(in crate::check) fn evaluate(&mut self, binding: Binding) -> Option<Constant> {
        let expr = binding.value?;
        let node = match binding.ty {
            Some(ty) => {
                let ty = self.resolve_sized(ty);
                self.expect(expr, ty)
            }
            // As in a cast, a literal may be too large for an `int`.
            None => self.value(expr, Context::Cast(TypeId::UINT64)),
        };
        let (ty, adapts) = (self.ty(node), binding.ty.is_none() && self.program.types.is_number(self.ty(node)));
        let value = match (self.constant_value(node, expr, "a constant's value")?, self.tree()[expr].kind) {
            (_, ExprKind::Float(narrow, wide)) if adapts => Value::Float(narrow, wide),
            (Value::Bits(bits), _) if adapts && ty.is_float() => {
                Value::Float(f64::from_bits(bits) as f32, f64::from_bits(bits))
            }
            (value, _) => value,
        };
        Some(Constant { value, ty, adapts })
    }

    /// Nodes are folded as they are made, so one that is not yet a constant never will be.
    pub(in crate::check) fn constant_value(&mut self, node: NodeId, expr: ExprId, what: &str) -> Option<Value> {
        let is_constant = |node: &NodeId| matches!(self.kind(*node), NodeKind::Constant(_));
        let is_undefined = |kind: &NodeKind| match kind {
            NodeKind::Binary(_, left, right) => is_constant(left) && is_constant(right),
            _ => false,
        };
        let error = Diagnostic::error(format!("{what} must be known while compiling"));
        let error = match self.kind(node) {
            NodeKind::Constant(bits) => return Some(Value::Bits(*bits)),
            NodeKind::Text(text) => return Some(Value::Text(text.clone())),
            _ if self.ty(node) == TypeId::UNKNOWN => return None,
            kind @ NodeKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, ..) if is_undefined(kind) => {
                Diagnostic::error("this division has no value: it is by zero, or overflows")
            }
            kind if is_undefined(kind) => Diagnostic::error("this shift has no value: its count is out of range"),
            _ => error.help("it may use literals, operators, casts, `sizeof` and names declared with `const`"),
        };
        self.report(self.span(expr), error);
        None
    }

    pub(in crate::check) fn constant_integer(&mut self, expr: ExprId, ty: Option<TypeId>, what: &str) -> Option<i128> {
        let node = self.value(expr, ty.map_or(Context::None, Context::Type));
        match (self.constant_value(node, expr, what)?, self.program.types.integer(self.ty(node))) {
            (Value::Bits(bits), Some(integer)) => {
                Some(integer.value(bits)).filter(|_| !self.frame.misfits.contains_key(&expr))
            }
            _ => {
                self.error(
                    self.span(expr),
                    format!("{what} must be an integer, and this is {}", self.show(self.ty(node))),
                );
                None
            }
        }
    }

    /// The type exists before its members do, so that one member's value may use an earlier one's.
    pub(super) fn enum_type(&mut self, def: Def, members: &[Binding]) -> TypeId {
        if let Some(Memo::Done(Some(ty))) = self.memos.types.get(&def) {
            return *ty;
        }
        let home = self.names.graph[def.module].identity.name.clone();
        let id =
            self.program.types.enums.push(Enum { name: self.name_of(def).into(), home, members: IndexMap::default() });
        let ty = self.program.types.intern(Type::Enum(id));
        self.memos.types.insert(def, Memo::Done(Some(ty)));
        self.within(self.env_of(def), |this| {
            let mut next = 0;
            for member in members {
                let given = member.value.and_then(|expr| this.constant_integer(expr, None, "an enum member's value"));
                let (name, value) = (this.text(member.name), given.unwrap_or(next));
                let stored = i32::try_from(value).unwrap_or_else(|_| {
                    this.error(
                        member.name,
                        format!("`{name}` is {value}, which does not fit the `int32` that stores an enum"),
                    );
                    0
                });
                this.program.types.enums[id].members.entry(name.into()).or_insert(stored);
                next = i128::from(stored) + 1;
            }
        });
        ty
    }
}
