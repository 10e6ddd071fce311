//! `=`, `op=`, `++` and `--`.

use super::operator::Operand;
use super::subscript::Subscript;
use crate::analysis::analyser::Analyser;
use crate::analysis::facts::{Fact, Meaning};
use crate::analysis::frame::{Bound, Context};
use crate::analysis::known::Known;
use crate::diagnostic::Span;
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind};
use crate::types::{RecordId, Type, TypeId};

/// What is done to a target.
#[derive(Clone, Copy)]
enum WrittenChange {
    Set(ExprId),
    Combine(BinaryOp, ExprId),
    Step(BinaryOp),
}

impl Analyser<'_> {
    pub fn assignment(&mut self, op: Option<BinaryOp>, target: ExprId, value: ExprId, span: Span) -> Fact {
        self.change(target, op.map_or(WrittenChange::Set(value), |op| WrittenChange::Combine(op, value)), span)
    }

    pub fn step(&mut self, target: ExprId, op: BinaryOp, span: Span) -> Fact {
        self.change(target, WrittenChange::Step(op), span)
    }

    fn change(&mut self, target: ExprId, change: WrittenChange, span: Span) -> Fact {
        let (inner, target_span) = (self.nodes().without_parentheses(target), self.span(target));
        let (kind, name) = (self.nodes()[inner].kind, self.nodes().as_name(inner));
        if let ExprKind::Slice(..) = kind {
            self.check_only(&[target]);
            return self
                .fail(target_span, "a slice cannot be assigned to; make a new value, as in `s = s[:i] + new + s[j:]`");
        } else if let ExprKind::Index(..) = kind {
            let place = match self.subscript(inner) {
                Subscript::Done(fact) => fact,
                Subscript::Class { object, key, .. } if self.types.is_str(object.ty) => {
                    return self.refuse_change_of_text(key, span);
                }
                Subscript::Class { object, record, key } => {
                    let has = |this: &mut Self, method: Known| this.has_method(record, method.name(), span);
                    // Text grows in place only if nothing else holds it.
                    let is_appending = matches!(change, WrittenChange::Combine(BinaryOp::Add, _))
                        && self.collection_of(object.ty).is_some()
                        && self.types.records[record].arguments.last().is_some_and(|&ty| self.types.is_str(ty));
                    if has(self, Known::SetItem) && !is_appending || !has(self, Known::Ref) {
                        let changed = self.change_item(inner, record, key, change, span);
                        return changed.unwrap_or(Fact::UNKNOWN);
                    }
                    self.item_in_place(object, record, key, target_span)
                }
            };
            self.frame.facts.set(inner, place);
        }
        // Setting a variable is not a use of it.
        let unused =
            match name.filter(|_| matches!(change, WrittenChange::Set(_))).and_then(|it| self.frame.scopes.get(it)) {
                Some(entry) if let Bound::Local(local) = entry.bound => {
                    (!self.frame.locals[local].is_used).then_some(local)
                }
                _ => None,
            };
        let is_set = matches!(change, WrittenChange::Set(_));
        let place = if is_set { self.as_declared(target, Context::None) } else { self.value(target, Context::None) };
        unused.into_iter().for_each(|local| self.frame.locals[local].is_used = false);
        if let (Some(name), Meaning::Constant(_) | Meaning::Text(_)) = (name, place.meaning) {
            return self.fail(target_span, format!("`{name}` is a constant, so it cannot be assigned to"));
        }
        let ty = self.assignable(place, target_span).ty;
        let meaning = match change {
            WrittenChange::Set(value) => {
                self.expect_kept(value, ty);
                self.note_assignment(target, value);
                Meaning::Plain
            }
            WrittenChange::Combine(op, _) | WrittenChange::Step(op) => {
                let amount = self.amount(change, ty, span);
                self.update(ty, op, amount, span)
            }
        };
        if self.types.is_str(ty) {
            self.need(Known::AppendText, span);
        }
        Fact::value(ty, meaning)
    }

    pub fn assignable(&mut self, fact: Fact, span: Span) -> Fact {
        if fact.place.is_some() || fact.ty == TypeId::UNKNOWN {
            return fact;
        }
        self.fail(span, "only a variable, a field or an element can be assigned to, and this is only a value")
    }

    /// The right side of a change to a target of type `ty`.
    fn amount(&mut self, change: WrittenChange, ty: TypeId, span: Span) -> Operand {
        let one = |ty| Fact::value(ty, Meaning::Constant(1)).into();
        match change {
            WrittenChange::Combine(_, value) if self.types.record(ty).is_some() => self.operand(value, Context::None),
            WrittenChange::Set(value) | WrittenChange::Combine(_, value) => self.operand(value, self.wanting(ty)),
            WrittenChange::Step(_) if self.types.integer(ty).is_some() => one(ty),
            WrittenChange::Step(_) if ty.is_float() || self.types.is_open(ty) || self.types.pointee(ty).is_some() => {
                one(TypeId::INT)
            }
            WrittenChange::Step(op) => {
                self.refuse_as_number(ty, span, format!("`{0}{0}` takes a number or a pointer", op.sign())).into()
            }
        }
    }

    /// `op=` on a target of type `ty`. Gives what the operator means.
    pub fn update(&mut self, ty: TypeId, op: BinaryOp, amount: Operand, span: Span) -> Meaning {
        if matches!(self.types[ty], Type::Array(..)) && !self.types.is_open(amount.fact.ty) {
            return self.fail(span, format!("`{}=` cannot take {}", op.sign(), self.show(ty))).meaning;
        }
        let value = self.operate(op, Fact::value(ty, Meaning::Plain).into(), amount, span);
        self.convert(value, ty, span, None);
        value.meaning
    }

    /// `object[key] = value`, through `__setitem__`, and for the other changes `__getitem__` before it.
    fn change_item(
        &mut self,
        item: ExprId,
        record: RecordId,
        key: ExprId,
        change: WrittenChange,
        span: Span,
    ) -> Option<Fact> {
        let (setter, signature) = self.protocol(record, Known::SetItem, 2, span, "assigned to by index")?;
        let written_key = key;
        let (key, ty) = (self.expect_key(key, signature.parameters[1]), self.types.of_value(signature.parameters[2]));
        self.frame.facts.set(item, Fact::value(ty, Meaning::SetItem(setter)));
        let op = match change {
            WrittenChange::Set(value) => {
                if self.types.is_library(record) {
                    self.check_collected(written_key, key.ty);
                }
                return Some(Fact::value(self.expect_kept(value, ty).ty, Meaning::Plain));
            }
            WrittenChange::Combine(op, _) | WrittenChange::Step(op) => op,
        };
        let (getter, signature) = self.protocol(record, Known::GetItem, 1, span, "indexed")?;
        self.imply(item, Known::GetItem, Some(getter));
        self.convert(key, signature.parameters[1], span, None);
        let old = self.value_fact(signature.result, Meaning::Plain);
        let amount = self.amount(change, old.ty, span);
        let new = self.operate(op, old.into(), amount, span);
        Some(Fact::value(self.convert(new, ty, span, None).ty, new.meaning))
    }
}
