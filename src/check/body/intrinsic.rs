//! What the standard library's generics may ask about a type. No other module sees these.
//!
//! - `__is[T]("signed")`, and likewise `unsigned`, `float32`, `float64`, `bool`, `enum`, `text` and `pointer`
//! - `__has[T]("method")`
//! - `__alignment[T]()`
//! - `__name[T]()`: the type's name
//! - `__member_name[T](value)`: an enum member's name, or `null`
//! - `__fail[T]("message")`: an error at the user's call, with the type in place of `{}`

use super::call::Site;
use crate::check::Checker;
use crate::check::program::NodeId;
use crate::check::types::{Type, TypeId};
use crate::syntax::ast::{BinaryOp, ExprKind};

impl Checker<'_> {
    pub(super) fn intrinsic(&mut self, name: &str, site: Site) -> Option<NodeId> {
        let (tree, span) = (self.tree(), site.span);
        let ty = self.resolve(*site.brackets.filter(|_| name.starts_with("__"))?.first()?);
        let text = match site.arguments.first().map(|&argument| tree[argument].kind) {
            Some(ExprKind::String(text)) => tree.string(text),
            _ => "",
        };
        Some(match (name, self.program.types[self.program.types.erased(ty)].clone()) {
            ("__is", it) => self.boolean(
                text == match it {
                    Type::Integer(integer) if integer.is_signed => "signed",
                    Type::Integer(_) => "unsigned",
                    Type::Float32 => "float32",
                    Type::Float64 => "float64",
                    Type::Bool => "bool",
                    Type::Enum(_) => "enum",
                    Type::Pointer(TypeId::INT8) => "text",
                    Type::Pointer(_) => "pointer",
                    _ => "other",
                },
            ),
            ("__has", _) => {
                let has = self.program.types.record(ty).is_some_and(|record| self.has_method(record, text, span));
                self.boolean(has)
            }
            ("__alignment", _) => {
                let align = self.extent(ty, span).map_or(1, |extent| extent.align);
                self.integer(align.into(), TypeId::INT)
            }
            ("__name", _) => self.string(&self.program.types.name(ty)),
            ("__member_name", Type::Enum(id)) => {
                let mut steps = Vec::new();
                let value = self.expect(*site.arguments.first()?, ty);
                let (value, mut chosen) = (self.remember(value, &mut steps), self.integer(0, TypeId::TEXT));
                for (member, number) in self.program.types.enums[id].members.clone().into_iter().rev() {
                    let (number, member) = (self.integer(number.into(), ty), self.string(&member));
                    let is_it = self.operate(BinaryOp::Equal, value.into(), number.into(), span);
                    chosen = self.choose(is_it, member, chosen);
                }
                self.sequence(steps, chosen)
            }
            ("__fail", _) => self.fail(span, text.replace("{}", &self.show(ty))),
            _ => return None,
        })
    }
}
