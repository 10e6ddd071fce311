//! Unary, binary and logical operators.

use crate::analysis::analyser::Analyser;
use crate::analysis::facts::{Fact, Meaning};
use crate::analysis::frame::Context;
use crate::analysis::known::Known;
use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::ast::{BinaryOp, ExprId, ExprKind, UnaryOp};
use crate::types::{Type, TypeId, fold};

/// A value, with the text that can take another type if it is made of literals.
#[derive(Clone, Copy)]
pub struct Operand {
    pub fact: Fact,
    pub expr: Option<ExprId>,
}

impl From<Fact> for Operand {
    fn from(fact: Fact) -> Self {
        Self { fact, expr: None }
    }
}

impl Analyser<'_> {
    #[inline]
    pub fn operand(&mut self, expr: ExprId, context: Context) -> Operand {
        Operand { fact: self.value(expr, context), expr: Some(expr) }
    }

    pub fn unary(&mut self, op: UnaryOp, operand: ExprId, context: Context, span: Span) -> Fact {
        let fact = match (op, self.nodes()[operand].kind) {
            (UnaryOp::Not, _) => self.condition(operand),
            // Taken together, so that a signed type's minimum can be written.
            (UnaryOp::Negate, ExprKind::Integer(value)) if value <= 1 << 63 => {
                return self.integer_literal(operand, -i128::from(value), TypeId::INT, context);
            }
            (UnaryOp::Negate, ExprKind::Character(value)) => {
                return self.integer_literal(operand, -i128::from(u32::from(value)), TypeId::INT32, context);
            }
            _ => self.value(operand, context),
        };
        let ty = fact.ty;
        match op {
            _ if self.types.is_open(ty) => Fact::value(ty, Meaning::Plain),
            UnaryOp::Negate if !self.types.is_number(ty) => {
                self.fail(span, format!("`-` takes a number, not {}", self.show(ty)))
            }
            UnaryOp::Complement if self.types.integer(ty).is_none() => {
                self.fail(span, format!("`~` takes an integer, not {}", self.show(ty)))
            }
            _ => {
                let folded = fact.constant().and_then(|bits| fold::unary(&self.types, op, ty, bits));
                Fact {
                    is_literal: fact.is_literal,
                    ..Fact::value(ty, folded.map_or(Meaning::Plain, Meaning::Constant))
                }
            }
        }
    }

    /// Gives a side that is all literals the other's type, where the two are at odds.
    #[inline]
    fn reconcile(&mut self, left: Operand, right: Operand) -> [Fact; 2] {
        let (left_type, right_type) = (left.fact.ty, right.fact.ty);
        let differ = match (&self.types[left_type], &self.types[right_type]) {
            _ if left_type == right_type => return [left.fact, right.fact],
            (Type::Integer(left), Type::Integer(right)) => left.is_signed != right.is_signed,
            _ if self.types.is_open(left_type) || self.types.is_open(right_type) => true,
            (Type::Optional(_), _) | (_, Type::Optional(_)) => true,
            _ if self.types.is_str(left_type) || self.types.is_str(right_type) => true,
            _ => left_type.is_float() && right_type.is_float(),
        };
        let literal = |side: Operand| side.expr.filter(|_| differ && side.fact.is_literal);
        let left_gives_way =
            self.types.integer(left_type).is_some_and(|it| it.is_signed) || left_type == TypeId::FLOAT64;
        match (literal(left), literal(right)) {
            (Some(expr), other) if other.is_none() || left_gives_way => {
                [self.value(expr, self.wanting(right_type)), right.fact]
            }
            (_, Some(expr)) => [left.fact, self.value(expr, self.wanting(left_type))],
            _ => [left.fact, right.fact],
        }
    }

    /// The context that wants a value of type `ty`.
    #[inline]
    pub fn wanting(&self, ty: TypeId) -> Context {
        let ty = self.types.present(ty).unwrap_or(ty);
        Context::Type(if self.types.is_open(ty) { TypeId::UNKNOWN } else { ty })
    }

    pub fn binary(&mut self, op: BinaryOp, sides: [ExprId; 2], context: Context, span: Span) -> Fact {
        if let Some([left, right]) = op.is_comparison().then(|| self.beside_collection_literal(sides)).flatten() {
            return self.operate(op, left, right, span);
        }
        let is_text = |ty| self.types.pointee(ty).is_some() || self.types.is_str(ty);
        let Context::Type(wanted) = context else {
            let [left, right] = sides
                .map(|side| self.operand(side, if context == Context::Variadic { Context::None } else { context }));
            return self.operate(op, left, right, span);
        };
        let first = if is_text(wanted) { Context::None } else { context };
        let mut operands = sides.map(|side| self.operand(side, first));
        // As in `'-' * 40`.
        if self.types.is_str(wanted) && operands.iter().all(|it| it.fact.is_literal) {
            operands = sides.map(|side| self.operand(side, context));
        }
        self.operate(op, operands[0], operands[1], span)
    }

    /// In `names == []`, the literal takes the other side's type.
    fn beside_collection_literal(&mut self, sides: [ExprId; 2]) -> Option<[Operand; 2]> {
        let nodes = self.nodes();
        let is_literal = |side: &ExprId| matches!(nodes[*side].kind, ExprKind::Brackets(_) | ExprKind::Braces(_));
        let at = sides.iter().rposition(is_literal)?;
        let other = self.operand(sides[1 - at], Context::Infer);
        let literal = self.operand(sides[at], self.wanting(other.fact.ty));
        Some(if at == 0 { [literal, other] } else { [other, literal] })
    }

    pub fn operate(&mut self, op: BinaryOp, left: Operand, right: Operand, span: Span) -> Fact {
        let is_special =
            |side: &Operand| matches!(self.types[side.fact.ty], Type::Record(_) | Type::Optional(_) | Type::Absent);
        // A call may have emptied a global or a field since it was narrowed, and `==` can take that.
        let may_be_none = |side: &Operand| side.fact.is_narrowed && !matches!(side.fact.meaning, Meaning::Local(_));
        let is_equality = matches!(op, BinaryOp::Equal | BinaryOp::NotEqual);
        let is_optional = is_equality && left.fact.ty == right.fact.ty && (may_be_none(&left) || may_be_none(&right));
        if is_special(&left) || is_special(&right) || is_optional {
            let fact = self.overloaded(op, left, right, span);
            return fact.unwrap_or_else(|| self.not_overloaded(op, left, right, span));
        }
        let [left, right] = if op.is_shift() { [left.fact, right.fact] } else { self.reconcile(left, right) };
        let types = &self.types;
        let (left_type, right_type) = (&types[left.ty], &types[right.ty]);
        let are_integers = matches!((left_type, right_type), (Type::Integer(_), Type::Integer(_)));
        let operand_type = match op {
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight if are_integers => Some(left.ty),
            _ if are_integers => self.common_type(left.ty, right.ty),
            _ if types.is_open(left.ty) || types.is_open(right.ty) => return Fact::UNKNOWN,
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight | BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor => None,
            _ if types.is_number(left.ty) && types.is_number(right.ty) => self.common_type(left.ty, right.ty),
            BinaryOp::Add | BinaryOp::Subtract => return self.pointer_arithmetic(op, left, right, span),
            _ => match (left_type, right_type) {
                (Type::Pointer(_), Type::Pointer(_)) if op.is_comparison() => {
                    types.may_equal(left.ty, right.ty).then_some(left.ty)
                }
                (Type::Pointer(_) | Type::Null, Type::Null) if is_equality => Some(left.ty),
                (Type::Null, Type::Pointer(_)) if is_equality => Some(right.ty),
                (Type::Bool | Type::Enum(_), _) if is_equality => (left.ty == right.ty).then_some(left.ty),
                _ => None,
            },
        };
        let Some(ty) = operand_type else { return self.unsuited(op, left.ty, right.ty, span) };
        let folded = left.constant().and(right.constant()).and_then(|_| {
            let [left, right] = [left, right].map(|side| self.converted(side, ty).constant());
            fold::binary(types, op, ty, left?, right?)
        });
        self.note_right_operand(op, ty, right);
        let meaning = folded.map_or(Meaning::Operands(ty), Meaning::Constant);
        match op.is_comparison() {
            true => Fact::value(TypeId::BOOL, meaning),
            false => Fact { is_literal: left.is_literal && right.is_literal, ..Fact::value(ty, meaning) },
        }
    }

    fn not_overloaded(&mut self, op: BinaryOp, left: Operand, right: Operand, span: Span) -> Fact {
        let (text, other) = if self.types.is_str(left.fact.ty) { (left, right.fact.ty) } else { (right, left.fact.ty) };
        let is_item = text.expr.is_some_and(|expr| matches!(self.nodes()[expr].kind, ExprKind::Index(..)));
        // `s + n` and `s % n` may as well be meant to make text.
        let is_of_c = is_item || !matches!(op, BinaryOp::Add | BinaryOp::Remainder);
        let is_number =
            self.types.integer(other).is_some() || other == TypeId::NULL || is_item && other == text.fact.ty;
        if !(self.types.is_str(text.fact.ty) && is_of_c && is_number) {
            return self.unsuited(op, left.fact.ty, right.fact.ty, span);
        }
        self.reject(span, self.as_c_string(self.cannot_take(op, left.fact.ty, right.fact.ty), text.expr))
    }

    fn cannot_take(&self, op: BinaryOp, left: TypeId, right: TypeId) -> Diagnostic {
        let (one, other) = self.show_both(left, right);
        Diagnostic::error(format!("`{}` cannot take {one} and {other}", op.sign()))
    }

    fn unsuited(&mut self, op: BinaryOp, left: TypeId, right: TypeId, span: Span) -> Fact {
        let error = self.cannot_take(op, left, right);
        let is_bitwise = matches!(op, BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor);
        let error = match (&self.types[left], &self.types[right]) {
            (Type::Integer(_), Type::Integer(_)) => {
                error.help("signed and unsigned integers do not mix; cast one of them")
            }
            (Type::Bool, Type::Bool) if is_bitwise => error.help("use `and`, `or` or `!=` on `bool`s"),
            (Type::Integer(_), Type::Bool) if is_bitwise => {
                error.help("comparisons bind more tightly, as in C: write `(a & b) == c`")
            }
            (Type::Bool, _) if op.is_comparison() && right != TypeId::BOOL => {
                error.help("comparisons do not chain; join two with `and`")
            }
            (Type::Pointer(_), Type::Absent) | (Type::Absent, Type::Pointer(_)) => {
                error.help("the pointer to nothing is `null`")
            }
            (Type::Optional(_), _) | (_, Type::Optional(_)) => self.unless_none(error, &[left, right]),
            _ if op == BinaryOp::Add && (self.types.is_str(left) || self.types.is_str(right)) => error.help(
                "`str(...)` makes text of a value. To step through a C string, declare it: `var p: ptr[int8] = ...`",
            ),
            _ => error,
        };
        self.reject(span, error)
    }

    fn pointer_arithmetic(&mut self, op: BinaryOp, left: Fact, right: Fact, span: Span) -> Fact {
        let [one, other] = [left, right].map(|side| self.decay(side, span).ty);
        let (pointer, ty) = match (&self.types[one], &self.types[other]) {
            (Type::Unknown, _) | (_, Type::Unknown) => return Fact::UNKNOWN,
            (Type::Pointer(_), Type::Integer(_)) => (one, one),
            (Type::Integer(_), Type::Pointer(_)) if op == BinaryOp::Add => (other, other),
            (Type::Pointer(_), Type::Pointer(_)) if op == BinaryOp::Subtract && self.types.may_equal(one, other) => {
                (one, TypeId::INT)
            }
            _ => return self.unsuited(op, left.ty, right.ty, span),
        };
        self.element_of(pointer, span).map_or(Fact::UNKNOWN, |_| Fact::value(ty, Meaning::Plain))
    }

    /// What a pointer points at, which needs a size if the pointer is to be indexed or stepped.
    pub fn element_of(&mut self, pointer: TypeId, span: Span) -> Option<TypeId> {
        if pointer == TypeId::ADDRESS {
            self.error(span, "a `ptr[None]` cannot be indexed or stepped; cast it to a pointer to some type");
            return None;
        }
        let element = self.types.pointee(pointer)?;
        self.extent(element, span).map(|_| element)
    }

    pub fn logical(&mut self, left: ExprId, right: ExprId, is_and: bool) -> Fact {
        let (left, settled) = (self.condition(left), self.fork(left, is_and));
        let (right, rest) = (self.condition(right), self.span(right));
        self.frame.flow.join(settled);
        self.frame.unreached.extend(left.constant().filter(|&bits| (bits != 0) != is_and).map(|_| rest));
        match left.constant() {
            _ if left.ty != TypeId::BOOL || right.ty != TypeId::BOOL => Fact::UNKNOWN,
            Some(bits) => self.converted(if (bits != 0) == is_and { right } else { left }, TypeId::BOOL),
            None => Fact::value(TypeId::BOOL, Meaning::Plain),
        }
    }

    pub fn conditional(&mut self, condition: ExprId, arms: [ExprId; 2], context: Context, span: Span) -> Fact {
        let (condition, if_false) = (self.condition(condition), self.fork(condition, true));
        let untaken = condition.constant().map(|is_true| self.span(arms[usize::from(is_true != 0)]));
        self.frame.unreached.extend(untaken);
        let then = self.operand(arms[0], context);
        let after_then = std::mem::replace(&mut self.frame.flow, if_false);
        let otherwise = self.operand(arms[1], context);
        self.frame.flow.join(after_then);
        let may_be_none = |arm: Operand| arm.fact.ty == TypeId::ABSENT || self.types.present(arm.fact.ty).is_some();
        let is_optional = may_be_none(then) || may_be_none(otherwise);
        let [then, otherwise] = [then, otherwise].map(|arm| match arm.expr {
            Some(expr) if is_optional && arm.fact.is_narrowed => {
                Operand { fact: self.as_declared(expr, context), ..arm }
            }
            _ => arm,
        });
        let written = arms;
        let arms @ [Fact { ty: one, .. }, Fact { ty: other, .. }] = self.reconcile(then, otherwise);
        if condition.ty != TypeId::BOOL || one != other && (self.types.is_open(one) || self.types.is_open(other)) {
            return Fact::UNKNOWN;
        }
        // Arrays decay only if the arms do not agree as they are, or a pointer is wanted.
        let wanted = if let Context::Type(ty) = context { self.types.pointee(ty) } else { None };
        let [then, otherwise] =
            arms.map(|arm| if (one == other || is_optional) && wanted.is_none() { arm } else { self.decay(arm, span) });
        let Some(ty) = self.joined(then.ty, otherwise.ty) else {
            let (one, other) = self.show_both(one, other);
            return self.fail(span, format!("the arms of this conditional have no common type: {one} and {other}"));
        };
        if [then.ty, otherwise.ty].iter().any(|&arm| arm != ty && self.types.is_str(arm)) {
            self.need(Known::BytesOf, span);
        }
        for (_, written) in [then, otherwise].into_iter().zip(written).filter(|(arm, _)| arm.ty != ty) {
            self.check_new_pointer(written, ty);
        }
        let fact = match condition.constant().filter(|_| self.types.present(ty).is_none()) {
            Some(is_true) => self.converted(if is_true != 0 { then } else { otherwise }, ty),
            None => Fact::value(ty, Meaning::Plain),
        };
        Fact { is_literal: then.is_literal && otherwise.is_literal, ..fact }
    }
}
