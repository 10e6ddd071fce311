//! Constants and enums, whose values are found while compiling.

use indexmap::IndexMap;

use crate::analysis::analyser::Analyser;
use crate::analysis::declared::{Constant, Value};
use crate::analysis::facts::{Fact, Meaning};
use crate::analysis::frame::Context;
use crate::analysis::memos::Memo;
use crate::diagnostic::{Diagnostic, Span};
use crate::modules::Def;
use crate::syntax::ast::{Binding, EnumMember, ExprId, ExprKind};
use crate::types::{Enum, Type, TypeId};

impl Analyser<'_> {
    pub fn declared_constant(&mut self, def: Def, binding: Binding, span: Span) -> Option<Constant> {
        self.memoised(|memos| &mut memos.constants, def, span, |this, env| this.within(env, |it| it.evaluate(binding)))
    }

    pub fn evaluate(&mut self, binding: Binding) -> Option<Constant> {
        let expr = binding.value?;
        let fact = match binding.ty {
            Some(ty) => {
                let ty = self.resolve_sized(ty);
                self.expect(expr, ty)
            }
            // As in a cast, a literal may be too large for an `int`.
            None => self.value(expr, Context::Cast(TypeId::UINT64)),
        };
        self.frame.facts.set(binding.pattern, fact);
        let (ty, adapts) =
            (fact.ty, binding.ty.is_none() && (self.types.is_number(fact.ty) || self.types.is_str(fact.ty)));
        let value = match (self.constant_value(fact, expr, "a constant's value")?, self.nodes()[expr].kind) {
            (_, ExprKind::Float(narrow, wide)) if adapts => Value::Float(narrow, wide),
            (Value::Bits(bits), _) if adapts && ty.is_float() => {
                Value::Float(f64::from_bits(bits) as f32, f64::from_bits(bits))
            }
            (value, _) => value,
        };
        Some(Constant { value, ty, adapts })
    }

    /// Constants are folded as they are analysed, so an expression that is not yet one never will be.
    pub fn constant_value(&mut self, fact: Fact, expr: ExprId, what: &str) -> Option<Value> {
        match fact.meaning {
            Meaning::Constant(bits) => return Some(Value::Bits(bits)),
            Meaning::Text(text) => return Some(Value::Text(self.declared.texts[text].clone())),
            _ if self.types.is_open(fact.ty) || self.types.is_dependent(fact.ty) => return None,
            _ => {}
        }
        let whole = self.span(expr);
        let stop = self.certain_stops(|span| whole.start <= span.start && span.end <= whole.end).into_iter().next();
        let (span, error) = stop.unwrap_or_else(|| {
            let help = "it may use literals, operators, casts, `sizeof` and names declared with `const`";
            (whole, Diagnostic::error(format!("{what} must be known while compiling")).help(help))
        });
        // It is reported here, whether or not it would run.
        self.frame.unreached.push(span);
        self.report(span, error);
        None
    }

    pub fn constant_integer(&mut self, expr: ExprId, what: &str) -> Option<i128> {
        let fact = self.value(expr, Context::None);
        match (self.constant_value(fact, expr, what)?, self.types.integer(fact.ty)) {
            (Value::Bits(bits), Some(integer)) => {
                (!self.frame.misfits.contains_key(&expr)).then(|| integer.value(bits))
            }
            _ => {
                self.error(self.span(expr), format!("{what} must be an integer, and this is {}", self.show(fact.ty)));
                None
            }
        }
    }

    /// The type exists before its members do, so that one member's value may use an earlier one's.
    pub fn enum_type(&mut self, def: Def, members: &[EnumMember]) -> TypeId {
        if let Some(Memo::Done(Some(ty))) = self.memos.types.get(&def) {
            return *ty;
        }
        let home = self.inquiry.identity(def.module).name.clone();
        let id =
            self.types.enums.push(Enum { name: self.name_of(def).into(), home, def, members: IndexMap::default() });
        let ty = self.types.intern(Type::Enum(id));
        self.memos.types.insert(def, Memo::Done(Some(ty)));
        self.within(self.env_of(def), |this| {
            let mut next = 0;
            for member in members {
                let given = member.value.and_then(|expr| this.constant_integer(expr, "an enum member's value"));
                let (name, value) = (this.text(member.name), given.unwrap_or(next));
                let stored = i32::try_from(value).unwrap_or_else(|_| {
                    this.error(
                        member.name,
                        format!("`{name}` is {value}, which does not fit the `int32` that stores an enum"),
                    );
                    0
                });
                this.types.enums[id].members.entry(name.into()).or_insert(stored);
                next = i128::from(stored) + 1;
            }
        });
        ty
    }
}
